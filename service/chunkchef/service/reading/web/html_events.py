"""Makes blocks from an HTML parser's events. A tree would lose what is nested too deeply."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.package import whole_number
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs
from chunkchef.service.reading.symbol_fonts import symbols
from chunkchef.service.reading.web import styles
from chunkchef.service.reading.web.html_tables import HtmlTable

_UNSEEN = frozenset(
    {"script", "style", "template", "xml", "datalist", "rp", "iframe", "annotation", "metadata"}
)
# A page may hide its whole body until it has loaded.
_NEVER_STYLED = _UNSEEN | {"html", "body"}
_BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog",
    "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "main",
    "nav", "p", "section", "summary", "title", "text",
})  # fmt: skip
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_TICKABLE = ("checkbox", "radio")
_STRUCK = frozenset({"s", "strike", "del"})
_LINE_BREAK = "\ufdd2"
_LINE_BREAKS = re.compile(f" ?{_LINE_BREAK} ?")

Attributes = Mapping[str, str]
Ending = Callable[[], object]


@dataclass
class _HtmlList:
    # "" for bullets.
    style: str = ""
    number: int = 1


class HtmlReader:
    def __init__(
        self, opened: OpenFile, picture_at: Callable[[str], str], page_styles: styles.PageStyles
    ) -> None:
        self.hidden_chars = 0
        self.has_script = False
        self._styles = page_styles
        self._opened = opened
        self._picture_at = picture_at
        self.blocks: list[Block] = []
        self._words: list[str] = []
        self._links: list[str] = []
        self._endings: list[Ending | None] = []
        self._tables: list[HtmlTable] = []
        self._lists: list[_HtmlList] = []
        self._level = 0
        self._marker = ""
        self._unseen = 0
        self._preformatted = 0
        self._flushes = 0
        self._elements = 0
        # While text is struck out: the piece of the paragraph from which on it is.
        self._struck_from: int | None = None
        # The parser calls this for each piece of text, so it is no method of ours.
        self.data = self._words.append
        self._starts: dict[str, Callable[[str, Attributes], Ending | None]] = {
            **dict.fromkeys(_BLOCKS, self._block),
            **dict.fromkeys(_UNSEEN, self._hide),
            **dict.fromkeys(_HEADINGS, self._heading),
            **dict.fromkeys(_STRUCK, self._strike),
            **dict.fromkeys(["ul", "ol", "menu"], self._list),
            **dict.fromkeys(["thead", "tbody", "tfoot"], self._row_group),
            **dict.fromkeys(["td", "th"], self._cell),
            **dict.fromkeys(["pre", "textarea"], self._verbatim),
            **dict.fromkeys(["img", "image"], self._picture),
            **dict.fromkeys(["button", "label"], lambda *_: self._space()),
            "sup": lambda *_: self._rewrite(notation.raised),
            "table": self._table,
            "tr": self._row,
            "li": self._item,
            "a": self._link,
            "br": lambda *_: self.data(_LINE_BREAK),
            "input": self._input,
            "select": self._select,
            "option": self._option,
        }
        self._options: list[tuple[bool, str]] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        self._elements += 1
        if self._unseen:
            self._endings.append(None)
        elif attributes and not self._styles.skips(attributes) and tag not in _NEVER_STYLED:
            self._endings.append(self._start_styled(tag, attributes))
        else:
            handle = self._starts.get(tag)
            self._endings.append(handle and handle(tag, attributes))

    def _start_styled(self, tag: str, attributes: Attributes) -> Ending | None:
        if tag == "input" and attributes.get("type", "").lower() in _TICKABLE:
            # Pages hide the browser's own box to draw a prettier one.
            return self._starts[tag](tag, attributes)
        declared = self._styles.of(tag, attributes)
        if styles.is_removed(declared, attributes):
            return self._hide(tag)
        handle = self._starts.get(tag)
        outer = handle and handle(tag, attributes)
        if not declared:
            return outer
        if styles.is_invisible(declared):
            inner: Ending | None = self._hide(tag)
        elif styles.is_struck(declared):
            inner = self._strike()
        elif self._styles.has_no_ink(declared):
            inner = self._blank_out()
        elif font := styles.symbol_font_of(declared):
            inner = self._rewrite(lambda text: symbols(text, font))
        else:
            return outer
        return lambda: [ending() for ending in (inner, outer) if ending]

    def end(self, _: str) -> None:
        if ending := self._endings.pop():
            ending()

    def close(self) -> None:
        while self._endings:
            self.end("")
        self._flush()

    def _flush(self, is_whole_cell: bool = False) -> str:
        """Ends the paragraph. One plain line that is all of a cell needs no block, and is returned."""
        self._flushes += 1
        if self._struck_from is not None:
            self._mark_struck()
            self._struck_from = 0
        if not self._words:
            return ""
        text = "".join(self._words)
        self._words.clear()
        if not self._preformatted:
            text = " ".join(text.split())
        if _LINE_BREAK in text:
            text = _LINE_BREAKS.sub("\n", text)
        if not text or text.isspace():
            return ""
        if self._level or self._marker or self._links or "~" in text or text[0] == "\n" or text[-1] == "\n":
            depth = len(self._lists) - 1
            self.blocks += notation.paragraph(
                text, level=self._level, marker=self._marker, depth=depth, links=self._links
            )
            self._marker = ""
            self._links.clear()
        elif is_whole_cell and "\n" not in text:
            return text
        else:
            self.blocks += paragraphs(text)
        return ""

    def _taken(self, start: int) -> str:
        """Removes and returns the paragraph's text from its piece number `start` on."""
        text = "".join(self._words[start:])
        del self._words[start:]
        return text

    def _block(self, _tag: str = "", _: object = None) -> Ending:
        self._flush()
        return self._flush

    def _space(self) -> Ending:
        self.data(" ")
        return lambda: self.data(" ")

    def _hide(self, tag: str, *_: object) -> Ending:
        start = len(self._words)
        self._unseen += 1
        self.has_script |= tag == "script"

        def end() -> None:
            self._unseen -= 1
            text = self._taken(start)
            self.hidden_chars += 0 if tag in _UNSEEN else len("".join(text.split()))

        return end

    def _blank_out(self) -> Ending:
        """Only if the element holds nothing but text, as one within it may set its own size and colour."""
        start, elements = len(self._words), self._elements

        def end() -> None:
            if elements == self._elements:
                self._words[start:] = [" "]

        return end

    def _heading(self, tag: str, _: Attributes) -> Ending:
        self._flush()
        self._level = 0 if self._tables and self._tables[-1].header_cells else _HEADINGS[tag]

        def end() -> None:
            self._flush()
            self._level = 0

        return end

    def _rewrite(self, shown: Callable[[str], str]) -> Ending:
        start, flushes = len(self._words), self._flushes
        return lambda: self.data(shown(self._taken(start if flushes == self._flushes else 0)))

    def _strike(self, *_: object) -> Ending | None:
        if self._struck_from is not None:
            return None
        self._struck_from = len(self._words)

        def end() -> None:
            self._mark_struck()
            self._struck_from = None

        return end

    def _mark_struck(self) -> None:
        if text := self._taken(self._struck_from or 0):
            self.data(notation.struck(text))

    def _verbatim(self, *_: object) -> Ending:
        self._flush()
        self._preformatted += 1

        def end() -> None:
            self._flush()
            self._preformatted -= 1

        return end

    def _link(self, _: str, attributes: Attributes) -> None:
        if address := attributes.get("href"):
            self._links.append(address.strip())

    def _picture(self, _: str, attributes: Attributes) -> None:
        source = attributes.get("src") or attributes.get("xlink:href") or attributes.get("href", "")
        if text := f"{attributes.get('alt', '')} {self._picture_at(source)}".strip():
            self.data(f" {text} ")

    def _input(self, _: str, attributes: Attributes) -> None:
        kind = attributes.get("type", "").lower()
        if kind in _TICKABLE:
            self.data(f" {notation.checkbox('checked' in attributes)}")
        elif kind not in ("hidden", "password"):
            self.data(f" {attributes.get('value', '')} ")

    def _select(self, *_: object) -> Ending:
        options: list[tuple[bool, str]] = []
        self._options = options

        def end() -> None:
            shown = [text for chosen, text in options if chosen] or [text for _, text in options[:1]]
            self.data(f" {', '.join(shown)} ")

        return end

    def _option(self, _: str, attributes: Attributes) -> Ending:
        start = len(self._words)
        return lambda: self._options.append(("selected" in attributes, self._taken(start)))

    def _list(self, tag: str, attributes: Attributes) -> Ending:
        self._flush()
        style = attributes.get("type", "1") if tag == "ol" else ""
        self._lists.append(_HtmlList(style, whole_number(attributes.get("start"), 1)))

        def end() -> None:
            self._flush()
            self._lists.pop()

        return end

    def _item(self, _: str, attributes: Attributes) -> Ending:
        self._flush()
        items = self._lists[-1] if self._lists else _HtmlList()
        number = whole_number(attributes.get("value"), items.number)
        items.number = number + 1
        self._marker = f"{notation.ordinal(number, items.style)}." if items.style else notation.BULLET

        def end() -> None:
            self._flush()
            self._marker = ""

        return end

    def _table(self, *_: object) -> Ending:
        self._flush()
        self._marker = ""
        self._tables.append(HtmlTable(CellGrid(self._opened), self.blocks))
        return self._end_table

    def _end_table(self) -> None:
        self._end_row()
        self.blocks += self._tables.pop().grid.as_table()

    def _row_group(self, tag: str, _: Attributes) -> Ending | None:
        if not self._tables:
            return None
        self._end_row()
        self._tables[-1].enter_group(tag)
        return self._tables[-1].enter_group

    def _row(self, *_: object) -> Ending:
        if not self._tables:
            return self._block()
        self._end_row()
        return self._end_row

    def _end_row(self) -> None:
        self._end_cell()
        self._tables[-1].end_row()

    def _cell(self, tag: str, attributes: Attributes) -> Ending:
        if not self._tables:
            return self._space()
        table = self._tables[-1]
        if table.cell or self._words:
            self._end_cell()
        table.start_cell(tag, attributes)
        self.blocks = []
        return self._end_cell

    def _end_cell(self) -> None:
        table = self._tables[-1]
        line = self._flush(table.cell is not None and not self.blocks)
        if table.cell:
            rows, columns = table.cell
            table.grid.append(line or self.blocks, rows, columns)
            table.cell, self.blocks = None, table.outside
