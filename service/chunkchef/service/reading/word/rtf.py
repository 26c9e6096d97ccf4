"""Rich Text, as it reads with all tracked changes accepted."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation
from chunkchef.service.reading.metafile import bitmap_file
from chunkchef.service.reading.office import looks
from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs, plain_text
from chunkchef.service.reading.symbol_fonts import field_symbol
from chunkchef.service.reading.web import html
from chunkchef.service.reading.word.list_numbers import heading_of
from chunkchef.service.reading.word.marked_tables import BlockCollector
from chunkchef.service.reading.word.rtf_colours import RtfColours
from chunkchef.service.reading.word.rtf_equations import equation
from chunkchef.service.reading.word.rtf_tokens import CLOSE, OPEN, TEXT, WORD, tokens

_HEAD_BYTES = 1024

_SKIPPED = frozenset(
    {"fonttbl", "colortbl", "info", "xe", "tc", "txe", "rxe", "nonshppict", "shprslt", "nonesttables", "pn"}
    | {"ftnsep", "ftnsepc", "aftnsep", "aftnsepc", "sn", "listtable", "revtbl", "filetbl"}
)
# Groups that are marked as optional, and that we look into.
_OPTIONAL = frozenset({"shppict", "shpinst", "nesttableprops", "ud", "do", "shpgrp", "shp"})
_HEADERS, _FOOTERS = (
    {f"{margin}{pages}" for pages in ("", "l", "r", "f")} for margin in ("header", "footer")
)
# Word keeps the headers and footers of first and even pages when they are switched off.
_MARGIN_SWITCHES = {
    "headerf": rb"\titlepg",
    "footerf": rb"\titlepg",
    "headerl": rb"\facingp",
    "footerl": rb"\facingp",
}
_STORIES = frozenset(
    {*_HEADERS, *_FOOTERS, "footnote", "annotation", "shptxt", "dptxbxtext", "fldinst", "pict", "listtext"}
    | {"pntext", "stylesheet", "sv", "formfield", "ffl"}
)
_LOOK_WORDS = ("plain", "deleted", "v", "strike", "striked", "super", "sub", "nosupersub", "cf")
_SHADING_WORDS = ("highlight", "cb", "chcbpat", "chcfpat", "cbpat", "cfpat")
_CELL_SHADING_WORDS = ("clcbpat", "clcbpatraw", "clcfpat", "clshdng")
_ROW_SHADING_WORDS = ("trcbpat", "trcfpat", "trshdng")
_HEADING_STYLE = re.compile(r"heading (\d)", re.IGNORECASE)


@dataclass
class _RtfStory:
    """A flow of text: the body, a header, a note."""

    kind: str
    collector: BlockCollector
    words: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    anchored: list[Block] = field(default_factory=list)
    marker: str = ""
    # The row's definition, which may come before its cells, after them, or not again.
    edges: list[int] = field(default_factory=lambda: [0])
    covered: list[int] = field(default_factory=list)
    shaded: set[int] = field(default_factory=set)
    is_shaded_row: bool = False
    # The open row's white runs: each one's number in the file, and its cell's place.
    white_runs: list[tuple[int, int]] = field(default_factory=list)


class _RtfState(Struct):
    story: _RtfStory
    deleted: bool = False
    # Replaced, never changed: groups share it.
    look: Look = {}
    is_shaded_paragraph: bool = False
    style: int = 0
    level: int = 0
    list_depth: int = 0
    table_depth: int = 0


def read(opened: OpenFile) -> None:
    opened.add_page(blocks_of(opened.path.read_bytes(), opened))


def blocks_of(data: bytes, opened: OpenFile) -> list[Block]:
    if b"\\fromhtml" in data[:_HEAD_BYTES]:
        return html.blocks_of(_wrapped_html(data), opened)
    reader = _RtfReader(data, opened)
    blocks = reader.blocks()
    # A row may say only at its end that a cell is not shaded, when the cell's white text is written already.
    return _RtfReader(data, opened, reader.unseen_runs).blocks() if reader.unseen_runs else blocks


def _wrapped_html(data: bytes) -> str:
    """The HTML that Outlook keeps inside a message's RTF."""
    pieces, hidden, is_optional = [], [False], False
    for token, word, number in tokens(data, {"par", "htmlrtf", "htmltag", "stylesheet", *_SKIPPED}):
        if token == OPEN:
            hidden.append(hidden[-1])
        elif token == CLOSE:
            hidden.pop()
        elif token == TEXT or word == "par":
            pieces.append("" if hidden[-1] else word if token == TEXT else "\n")
        elif word in ("htmlrtf", "htmltag"):
            hidden[-1] = word == "htmlrtf" and number != 0
        elif is_optional or word in _SKIPPED or word == "stylesheet":
            hidden[-1] = True
        is_optional = token == WORD and word == "*"
    return "".join(pieces)


class _RtfReader:
    def __init__(self, data: bytes, opened: OpenFile, left_out: Container[int] = ()) -> None:
        """`left_out` are the `unseen_runs` of an earlier reading."""
        # The white runs in tables are numbered. These stand in cells that are not shaded.
        self.unseen_runs: set[int] = set()
        self._left_out = left_out
        self._white_runs = 0
        self._colours = RtfColours(data)
        self._opened = opened
        self._state = _RtfState(_RtfStory("", BlockCollector(opened)))
        self._stack: list[_RtfState] = []
        self._headers: list[list[Block]] = []
        self._footers: list[list[Block]] = []
        self._has_word = cache(data.__contains__)
        self._notes: list[list[Block]] = []
        self._comments: list[list[Block]] = []
        # The settings and the choices of the form field being read.
        self._form: dict[str, int] = {}
        self._choices: list[str] = []
        self._style_levels: dict[int, int] = {}
        self._actions: dict[str, Callable[[str, int | None], None]] = {
            **dict.fromkeys(("par", "sect", "page"), lambda *_: self._end_paragraph()),
            **dict.fromkeys(("cell", "nestcell"), self._end_cell),
            **dict.fromkeys(("row", "nestrow"), self._end_row),
            **dict.fromkeys(("trowd", "trleft", "cellx", "clvmrg"), self._define_row),
            **dict.fromkeys(_LOOK_WORDS, self._set_look),
            **dict.fromkeys(_SHADING_WORDS, self._set_shading),
            **dict.fromkeys((*_CELL_SHADING_WORDS, *_ROW_SHADING_WORDS), self._shade_cells),
            "mmath": self._add_equation,
            **dict.fromkeys(("pard", "intbl", "itap", "s", "outlinelevel", "ilvl"), self._set_paragraph),
            **dict.fromkeys(_STORIES, self._start_story),
            **dict.fromkeys(("fftype", "ffres", "ffdefres"), self._set_form),
            "dibitmap": lambda word, _: setattr(self._state.story, "marker", word),
        }
        self._tokens = tokens(data, {*self._actions, *_SKIPPED})

    def blocks(self) -> list[Block]:
        body = self._state.story
        skipped_depth, is_optional = 0, False
        for token, word, number in self._tokens:
            if skipped_depth:
                skipped_depth += (token == OPEN) - (token == CLOSE)
                if not skipped_depth:
                    self._close_group()
            elif token == WORD:
                if word in _SKIPPED or (is_optional and word not in _OPTIONAL and word not in _STORIES):
                    skipped_depth = 1
                elif word in self._actions:
                    self._actions[word](word, number)
            elif token == TEXT:
                self._write(word)
            elif token == OPEN:
                self._stack.append(replace(self._state))
            else:
                self._close_group()
            is_optional = word == "*" and token == WORD
        return notation.between_margins(
            self._headers, joined([body.collector.blocks(), *self._notes, *self._comments]), self._footers
        )

    def _write(self, text: str) -> None:
        state = self._state
        if state.story.kind == "stylesheet":
            if named := _HEADING_STYLE.match(text.strip()):
                self._style_levels[state.style] = int(named[1])
        elif not state.deleted:
            look = state.look
            if look.get("white") and not look.get("backdrop") and self._may_have_backdrop():
                look = look | Look(backdrop=True)
            state.story.words.append(looks.shown(text, look) if look else text)

    def _may_have_backdrop(self) -> bool:
        state = self._state
        if state.is_shaded_paragraph or self._colours.has_floating_shape:
            return True
        if state.table_depth != 1 or self._colours.has_shaded_table_style:
            return state.table_depth > 0
        self._white_runs += 1
        state.story.white_runs.append((self._white_runs, state.story.collector.ended_cells()))
        return self._white_runs not in self._left_out

    def _add_equation(self, *_: object) -> None:
        self._write(equation(self._tokens))
        self._close_group()

    def _set_look(self, word: str, number: int | None) -> None:
        state, is_on = self._state, number != 0
        match word:
            case "plain":
                state.deleted, state.look = False, {}
            case "deleted":
                state.deleted = is_on
            case "v":
                state.look = state.look | Look(hidden=is_on)
            case "strike" | "striked":
                state.look = state.look | Look(struck=is_on)
            case "cf":
                if (is_white := number in self._colours.whites) or state.look:
                    state.look = state.look | Look(white=is_white)
            case _:
                state.look = state.look | Look(raised=word == "super" and is_on)

    def _set_shading(self, word: str, colour: int | None) -> None:
        if self._colours.shades(word, colour):
            if word in ("cbpat", "cfpat"):
                self._state.is_shaded_paragraph = True
            else:
                self._state.look = self._state.look | Look(backdrop=True)

    def _shade_cells(self, word: str, number: int | None) -> None:
        if self._colours.shades(word, number):
            story = self._state.story
            story.shaded.add(len(story.edges) - 1)
            story.is_shaded_row |= word in _ROW_SHADING_WORDS

    def _set_paragraph(self, word: str, number: int | None) -> None:
        state, value = self._state, number if number and number > 0 else 0
        match word:
            case "pard":
                state.style = state.level = state.list_depth = state.table_depth = 0
                state.is_shaded_paragraph = False
            case "intbl":
                state.table_depth = state.table_depth or 1
            case "itap":
                state.table_depth = value
            case "s":
                state.style = value
            case "ilvl":
                state.list_depth = value
            case "outlinelevel":
                state.level = heading_of(value)

    def _set_form(self, word: str, number: int | None) -> None:
        self._form[word] = number or 0

    def _end_form_field(self) -> None:
        """A checkbox or drop-down list has its value among its settings, not in the text."""
        kind, chosen = self._form.get("fftype"), self._form.get("ffres", notation.FORM_UNSET)
        chosen = self._form.get("ffdefres", 0) if chosen == notation.FORM_UNSET else chosen
        story = next(
            state.story for state in [self._state, *self._stack[::-1]] if state.story.kind != "fldinst"
        )
        story.words += (
            [notation.checkbox(bool(chosen))]
            if kind == notation.FORM_CHECKBOX
            else self._choices[chosen:][:1]
        )
        self._form, self._choices = {}, []

    def _start_story(self, word: str, _: int | None) -> None:
        # A field's instruction may be hidden while its result shows.
        is_gone = self._state.deleted or (word != "fldinst" and self._state.look.get("hidden", False))
        self._state = _RtfState(_RtfStory(word, BlockCollector(self._opened)), deleted=is_gone)

    def _close_group(self) -> None:
        story, outer = self._state.story, self._stack.pop()
        if story is outer.story and self._stack:
            self._state = outer
            return
        self._state.table_depth = 0
        self._end_paragraph()
        self._state = outer
        blocks, around = story.collector.blocks(), outer.story
        if story.kind in _MARGIN_SWITCHES and not self._has_word(_MARGIN_SWITCHES[story.kind]):
            return
        if story.kind in _HEADERS:
            self._headers.append(blocks)
        elif story.kind in _FOOTERS:
            self._footers.append(blocks)
        elif story.kind == "footnote" and blocks:
            self._notes.append(notation.note(len(self._notes) + 1, blocks))
            around.words.append(notation.note_mark(len(self._notes)))
        elif story.kind == "annotation":
            self._comments.append(notation.comment(blocks))
        elif story.kind == "ffl":
            self._choices.append(plain_text(blocks))
        elif story.kind == "formfield":
            self._end_form_field()
        elif story.kind == "fldinst":
            around.links += notation.field_links(plain_text(blocks))
            around.words.append(looks.shown(field_symbol(plain_text(blocks)), outer.look))
        elif story.kind in ("listtext", "pntext"):
            text = plain_text(blocks)
            around.marker = text if any(map(str.isalnum, text)) and text != "o" else text and notation.BULLET
        elif story.kind in ("shptxt", "dptxbxtext", "sv", "pict"):
            around.anchored += blocks

    def _end_paragraph(self, table_depth: int | None = None) -> None:
        state, story = self._state, self._state.story
        text = "".join(story.words)
        if story.kind == "pict":
            digits = "".join(text.split())
            data = bytes.fromhex(digits[: len(digits) // 2 * 2])
            story.collector.add(
                0, paragraphs(self._opened.picture(bitmap_file(data) if story.marker else data))
            )
            return
        if story.kind == "sv":
            # A shape's setting, which is no text but may be a picture.
            text = ""
        level = state.level or self._style_levels.get(state.style, 0)
        blocks = notation.paragraph(
            text, level=level, marker=story.marker, depth=state.list_depth, links=story.links
        )
        story.collector.add(
            state.table_depth if table_depth is None else table_depth, blocks + story.anchored
        )
        story.words, story.links, story.anchored, story.marker = [], [], [], ""

    def _table_of(self, word: str) -> int:
        return max(self._state.table_depth, 2) if word in ("nestcell", "nestrow") else 1

    def _end_cell(self, word: str, _: int | None) -> None:
        depth = self._table_of(word)
        self._end_paragraph(depth)
        self._state.story.collector.end_cell(depth)

    def _define_row(self, word: str, number: int | None) -> None:
        story = self._state.story
        if word == "trowd":
            story.edges, story.covered, story.shaded, story.is_shaded_row = [0], [], set(), False
        elif word == "trleft":
            story.edges[0] = number or 0
        elif word == "cellx":
            story.edges.append(number or 0)
        else:
            story.covered.append(len(story.edges) - 1)

    def _end_row(self, word: str, _: int | None) -> None:
        story = self._state.story
        story.collector.end_row(self._table_of(word), story.edges, story.covered)
        if word == "nestrow":
            # The inner row's definition has taken the place of the outer's.
            story.is_shaded_row = True
            return
        if story.white_runs and not story.is_shaded_row:
            self.unseen_runs.update(run for run, cell in story.white_runs if cell not in story.shaded)
        story.white_runs = []
