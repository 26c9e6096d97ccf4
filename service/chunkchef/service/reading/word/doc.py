"""Word 97-2003 documents, as they read with all tracked changes accepted."""

import re
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from chunkchef.service.documents import Block
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading import notation
from chunkchef.service.reading.office import compound_file, looks, officeart
from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.officeart import BinaryRecord
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs
from chunkchef.service.reading.symbol_fonts import symbols
from chunkchef.service.reading.types import PASSWORD_PROTECTED
from chunkchef.service.reading.word import word95
from chunkchef.service.reading.word.doc_looks import (
    CELL_END,
    ENDS_ROW,
    ON,
    PARAGRAPH_END,
    DocLooks,
    table_depth,
)
from chunkchef.service.reading.word.doc_structures import (
    OUTLINE_LEVEL,
    TABLE_DEFINITION,
    DocStructure,
    Properties,
    StoredParagraph,
    WordFile,
    number,
)
from chunkchef.service.reading.word.list_numbers import BODY_OUTLINE_LEVEL, ParagraphStyle, heading_of
from chunkchef.service.reading.word.marked_tables import BlockCollector

_ENCRYPTED, _WORD_97 = 0x0100, 0xC0
_DELETED = 0x0800
_DATA_OFFSET, _IS_FORM_DATA, _SYMBOL, _FONT = 0x6A03, 0x0806, 0x6A09, 0x4A4F
_ENDS_INNER_CELL, _ENDS_INNER_ROW = 0x244B, 0x244C
_LIST, _LIST_DEPTH = 0x460B, 0x260A

_PICTURE, _SHAPE = "\x01", "\x08"
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_FIELD_MARK = re.compile("[\x13-\x15]")
_ANCHOR = re.compile("[\x01\x08\x13]")
_CONTROLS = {**dict.fromkeys(range(32)), 9: "\t", 11: "\n", 14: "\n", 30: "-"}
_SYMBOL_CODE = re.compile("[\uf000-\uf0ff]")
_SURROGATE = re.compile("[\ud800-\udfff]")

_SHAPE_ID = 0xF00A
_ANCHOR_BYTES, _TEXT_BOX_BYTES, _CELL_BYTES = 26, 22, 20
# Each section has six: two headers, two footers, and the first page's header and footer.
_MARGINS_A_SECTION, _HEADER_PLACES = 6, (0, 1, 4)
_EVEN_PLACES, _FIRST_PLACES = (0, 2), (4, 5)
_HAS_EVEN_MARGINS, _HAS_FIRST_MARGINS = 0x01, 0x300A
_NAMED_PICTURE, _FORM_DATA_OFFSET = 0x66, 72


class _ParagraphKind(NamedTuple):
    style: ParagraphStyle = ParagraphStyle()
    # The number of tables that it stands in.
    depth: int = 0
    ends_inner_cell: bool = False
    # If it ends a row: the edges of the row's cells, and the places of those that belong to the cell above.
    row_shape: tuple[Sequence[int], Sequence[int]] | None = None


def read(opened: OpenFile) -> None:
    with compound_file.opened(opened.path, opened.folder) as container:
        main = container.stream("WordDocument")
        if number(main, 10) & _ENCRYPTED:
            raise UnreadableError(PASSWORD_PROTECTED)
        if number(main, 2) < _WORD_97:
            opened.add_page(word95.blocks(main, opened))
        else:
            opened.add_page(_DocReader(WordFile(main, container), container, opened).blocks())


class _DocReader:
    def __init__(self, file: WordFile, container: compound_file.CompoundFile, opened: OpenFile) -> None:
        self._container = container
        self._file = file
        self._opened = opened
        self._lists = file.word_lists()
        self._kind_of = cache(self._paragraph_kind)
        # What each position shows.
        self._shown = list(file.text)
        # The paragraph ends that are hidden.
        self._hidden_ends: set[int] = set()
        self._links: dict[int, list[str]] = {}
        self._picture_offsets: dict[int, int] = {}
        # The folders of embedded objects, by the position of their previews.
        self._objects: dict[int, str] = {}
        self._anchors = {
            at.start: entry[:4] for at, entry in file.listing(DocStructure.SHAPE_ANCHORS, _ANCHOR_BYTES)
        }
        # By shape, until it is written. Each listing ends with a spare box.
        self._boxes = {
            entry[14:18]: stretch
            for block in (DocStructure.TEXT_BOXES, DocStructure.MARGIN_TEXT_BOXES)
            for stretch, entry in file.listing(block, _TEXT_BOX_BYTES)[:-1]
            if not number(entry, 8)
        }
        self._floating = dict(self._floating_shapes())
        self._hide_field_instructions()
        doc_looks = DocLooks(file)
        for run, own in file.character_runs():
            if run and own:
                self._apply(run, own)
            for stretch, look in doc_looks.of(run, own):
                self._apply_look(stretch, look)

    def blocks(self) -> list[Block]:
        file = self._file
        notes = [
            (mark.start, stretch)
            for marks, texts in (
                (DocStructure.FOOTNOTE_MARKS, DocStructure.FOOTNOTES),
                (DocStructure.ENDNOTE_MARKS, DocStructure.ENDNOTES),
            )
            for (mark, _), (stretch, _) in zip(file.listing(marks, 2), file.listing(texts, 0), strict=False)
            if self._shown[mark.start]
        ]
        for label, (mark, _) in enumerate(notes, 1):
            self._shown[mark] = notation.note_mark(label)
        headers, footers = self._margins()
        body = [self._story(file.body)]
        # Shapes in groups and margins have no anchor in the body.
        body += map(self._shape, [*self._boxes, *self._floating])
        body += [notation.note(label, self._story(stretch)) for label, (_, stretch) in enumerate(notes, 1)]
        body += [
            notation.comment(self._story(stretch))
            for stretch, _ in file.listing(DocStructure.COMMENTS, 0)[:-1]
        ]
        return notation.between_margins(headers, joined(body), footers)

    def _margins(self) -> tuple[list[list[Block]], list[list[Block]]]:
        """Word keeps the headers and footers of first and even pages when they are switched off."""
        file, unused = self._file, list[int]()
        if not number(file.block(DocStructure.SETTINGS)) & _HAS_EVEN_MARGINS:
            unused += _EVEN_PLACES
        if not any(section.get(_HAS_FIRST_MARGINS) in ON for section in file.sections()):
            unused += _FIRST_PLACES
        headers: list[list[Block]] = []
        footers: list[list[Block]] = []
        for count, (stretch, _) in enumerate(file.listing(DocStructure.MARGINS, 0)[_MARGINS_A_SECTION:-1]):
            if (place := count % _MARGINS_A_SECTION) not in unused:
                (headers if place in _HEADER_PLACES else footers).append(self._story(stretch))
        return headers, footers

    def _hide_field_instructions(self) -> None:
        # For each open field: where it starts, or None once its result has begun.
        starts: list[int | None] = []
        for mark in _FIELD_MARK.finditer(self._file.text):
            if mark[0] == _FIELD_START:
                starts.append(mark.start())
                continue
            if starts and (start := starts[-1]) is not None:
                starts[-1] = None
                if len(starts) < 2 or starts[-2] is None:
                    self._links[start] = notation.field_links(self._file.text[start : mark.start()])
                    self._shown[start + 1 : mark.start()] = [""] * (mark.start() - start - 1)
            if starts and mark[0] == _FIELD_END:
                starts.pop()

    def _apply(self, stretch: range, own: Properties) -> None:
        shown, text, first = self._shown, self._file.text, stretch.start
        if own.get(_DELETED) in ON:
            shown[first : stretch.stop] = [""] * len(stretch)
        elif _DATA_OFFSET in own and text[first] == _PICTURE:
            offset = number(own[_DATA_OFFSET], 0, 4)
            if own.get(_IS_FORM_DATA) in ON:
                shown[first] = _form_field(self._file.data, offset + _FORM_DATA_OFFSET)
            else:
                self._picture_offsets |= dict.fromkeys(stretch, offset)
        elif _DATA_OFFSET in own and text[first] == _FIELD_RESULT:
            self._objects[first + 1] = f"ObjectPool/_{number(own[_DATA_OFFSET], 0, 4)}/"
        elif _SYMBOL in own and shown[first] == "(":
            shown[first] = symbols(chr(number(own[_SYMBOL], 2)), self._file.font(own[_SYMBOL]))
        elif _FONT in own and (len(stretch) == 1 or _SYMBOL_CODE.match(text, first)):
            font = self._file.font(own[_FONT])
            shown[first : stretch.stop] = (symbols(letter, font) for letter in shown[first : stretch.stop])

    def _apply_look(self, stretch: range, look: Look) -> None:
        for at in stretch:
            letter = self._file.text[at]
            if look["hidden"] and letter == "\r":
                self._hidden_ends.add(at)
            # The marks that hold pictures and fields have no colour, and cannot be struck out.
            elif self._shown[at] >= " " or (look["hidden"] and letter != _FIELD_START):
                is_repeated_blank = at > stretch.start and looks.is_unseen(look)
                self._shown[at] = "" if is_repeated_blank else looks.shown(self._shown[at], look)

    def _story(self, stretch: range) -> list[Block]:
        collector, start = BlockCollector(self._opened), stretch.start
        for mark in PARAGRAPH_END.finditer(self._file.text, stretch.start, stretch.stop):
            end = mark.start()
            is_gone = not self._shown[end] or (end in self._hidden_ends and not any(self._shown[start:end]))
            if is_gone and mark[0] != CELL_END:
                continue
            kind = self._kind_of(self._file.stored_paragraph(end))
            _, depth, ends_inner_cell, row_shape = kind
            if row_shape:
                collector.end_row(depth or 1, *row_shape)
            else:
                collector.add(depth, self._paragraph(start, end, kind))
                if depth and (ends_inner_cell if depth > 1 else mark[0] == CELL_END):
                    collector.end_cell(depth)
            start = end + 1
        collector.add(0, self._paragraph(start, stretch.stop, _ParagraphKind()))
        return collector.blocks()

    def _paragraph_kind(self, stored: StoredParagraph) -> _ParagraphKind:
        settings = self._file.decoded(stored)
        style = ParagraphStyle(
            heading=heading_of(number(settings.get(OUTLINE_LEVEL, bytes([BODY_OUTLINE_LEVEL])))),
            list_id=str(number(settings[_LIST])) if _LIST in settings else "",
            depth=number(settings.get(_LIST_DEPTH, b"")),
        )
        depth = table_depth(settings)
        ends_row = settings.get(_ENDS_INNER_ROW if depth > 1 else ENDS_ROW) in ON
        shape = _row_shape(settings.get(TABLE_DEFINITION, b"\0")) if ends_row else None
        return _ParagraphKind(style, depth, settings.get(_ENDS_INNER_CELL) in ON, shape)

    def _paragraph(self, start: int, end: int, kind: _ParagraphKind) -> list[Block]:
        text = notation.joined_runs(self._shown[start:end])
        if not text.isprintable():
            text = text.translate(_CONTROLS)
            if _SURROGATE.search(text):
                text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        links: list[str] = []
        anchored: list[Block] = []
        for anchor in _ANCHOR.finditer(self._file.text, start, end):
            if self._shown[at := anchor.start()]:
                links += self._links.get(at, ())
                if anchor[0] == _SHAPE:
                    anchored += self._shape(self._anchors.get(at, b""))
                elif at in self._picture_offsets:
                    anchored += self._object(at) or self._inline_picture(self._picture_offsets[at])
        return self._lists.paragraph(text, kind.style, links, in_cell=kind.depth > 0) + anchored

    def _object(self, preview: int) -> list[Block]:
        folder = self._objects.get(preview, "")
        # A linked object has only its preview in the file.
        is_stored = folder and self._container.has(folder.rstrip("/"))
        return self._container.document_in(folder, self._opened) if is_stored else []

    def _shape(self, shape_id: bytes) -> list[Block]:
        box, (words, entry) = self._boxes.pop(shape_id, range(0)), self._floating.pop(shape_id, ("", None))
        picture = officeart.picture(entry, self._opened, self._file.main) if entry else []
        return self._story(box) + paragraphs(words) + picture

    def _floating_shapes(self) -> Iterator[tuple[bytes, tuple[str, BinaryRecord | None]]]:
        """By id, those that show WordArt or a picture."""
        data, entries = memoryview(self._file.block(DocStructure.DRAWINGS)), list[BinaryRecord]()
        # The picture store, then each drawing after a byte that says where it is.
        while drawing := next(officeart.records(data), None):
            entries += drawing.descendants(officeart.PICTURE_ENTRY)
            for shape in drawing.descendants(officeart.SHAPE):
                if any(shown := (officeart.word_art(shape), officeart.picture_entry(shape, entries))):
                    yield bytes(next(shape.children(_SHAPE_ID)).body[:4]), shown
            data = data[8 + len(drawing.body) + 1 :]

    def _inline_picture(self, offset: int) -> list[Block]:
        data = self._file.data
        start, end = offset + number(data, offset + 4), offset + number(data, offset, 4)
        if number(data, offset + 6) == _NAMED_PICTURE:
            start += 1 + number(data, start, 1)
        entries = BinaryRecord(0, 0, True, memoryview(data)[start:end]).children(officeart.PICTURE_ENTRY)
        return joined(officeart.picture(entry, self._opened) for entry in entries)


def _row_shape(definition: bytes) -> tuple[tuple[int, ...], list[int]]:
    edges = struct.unpack_from(f"<{min(definition[0] + 1, (len(definition) - 1) // 2)}h", definition, 1)
    flags = definition[1 + 2 * len(edges) :: _CELL_BYTES]
    return edges, [place for place, flag in enumerate(flags) if flag >> 5 & 3 == 1]


def _form_field(data: bytes, offset: int) -> str:
    """What a checkbox or a drop-down list shows. Other fields have their value in the text."""
    flags = number(data, offset)
    kind, chosen = flags & 3, flags >> 2 & 0x1F
    if data[offset - 4 : offset] != b"\xff" * 4 or kind not in (
        notation.FORM_CHECKBOX,
        notation.FORM_DROP_DOWN,
    ):
        return ""
    offset += 6
    offset += 4 + 2 * number(data, offset)  # Its name.
    chosen = number(data, offset) if chosen == notation.FORM_UNSET else chosen
    if kind == notation.FORM_CHECKBOX:
        return notation.checkbox(bool(chosen))
    offset += 2
    for _ in range(5):  # Its format, two help texts and two macros.
        offset += 4 + 2 * number(data, offset)
    if chosen >= number(data, offset + 2):
        return ""
    offset += 6
    for _ in range(chosen):
        offset += 2 + 2 * number(data, offset)
    return data[offset + 2 : offset + 2 + 2 * number(data, offset)].decode("utf-16-le", "replace")
