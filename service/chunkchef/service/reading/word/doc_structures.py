"""The structures of a Word 97-2003 file (MS-DOC): its text, styles, lists and properties."""

import struct
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from chunkchef.service.reading.office.compound_file import CompoundFile
from chunkchef.service.reading.word.list_numbers import ListLevel, WordLists

Properties = dict[int, bytes]
# Its style and properties, and what a quick save changed in them. Most paragraphs are stored alike.
StoredParagraph = tuple[bytes, bytes]

STYLE, TABLE_DEFINITION = 0x4600, 0xD608
_PARAGRAPH_STYLE, _CHARACTER_STYLE = 1, 2
_STORED_APART = (0x6646, 0x6645, 0x646B)
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_SECOND_TABLE = 0x0200
_LENGTHS_OFFSET, _BLOCKS_OFFSET = 0x4C, 0x9A
_ONE_BYTE_TEXT = 1 << 30
_PAGE_BYTES, _SECTION_BYTES = 512, 12
_FONT_NAME_OFFSET = 40
_LIST_STYLES = {
    1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 22: "decimalZero", 23: "bullet",
    255: "none",
}  # fmt: skip
_PLACEHOLDERS = {depth: f"%{depth + 1}" for depth in range(9)}
_HEADING_STYLES = {**{style: style - 1 for style in range(1, 10)}, 62: 0}
OUTLINE_LEVEL = 0x2640


class DocStructure(IntEnum):
    """The structures that the file's header points to, by their place in it."""

    STYLES = 1
    FOOTNOTE_MARKS = 2
    FOOTNOTES = 3
    COMMENTS = 5
    SECTIONS = 6
    MARGINS = 11
    CHARACTER_PAGES = 12
    PARAGRAPH_PAGES = 13
    FONTS = 15
    SETTINGS = 31
    PIECES = 33
    SHAPE_ANCHORS = 40
    MARGIN_SHAPE_ANCHORS = 41
    ENDNOTE_MARKS = 46
    ENDNOTES = 47
    DRAWINGS = 50
    TEXT_BOXES = 56
    MARGIN_TEXT_BOXES = 58
    LISTS = 73
    LIST_USES = 74


# After the body, the text holds these one after another. The third is never used.
_STORIES = (
    DocStructure.FOOTNOTES, DocStructure.MARGINS, None, DocStructure.COMMENTS,
    DocStructure.ENDNOTES, DocStructure.TEXT_BOXES, DocStructure.MARGIN_TEXT_BOXES,
)  # fmt: skip


class _TextPiece(NamedTuple):
    start: int
    end: int
    offset: int
    width: int
    # What a quick save changed in it.
    changes: bytes


def number(data: bytes, offset: int = 0, size: int = 2) -> int:
    return int.from_bytes(data[offset : offset + size], "little")


class WordFile:
    def __init__(self, main: bytes, container: CompoundFile) -> None:
        self.main = main
        self.data = container.stream("Data")
        self._table = container.stream("1Table" if number(self.main, 10) & _SECOND_TABLE else "0Table")
        ends = list(accumulate(struct.unpack_from("<8I", self.main, _LENGTHS_OFFSET)))
        self.body = range(ends[0])
        self._story_starts = dict(zip(_STORIES, ends, strict=False))
        self._pieces = list(self._read_pieces())
        if not self._pieces or not ends[0] <= self._pieces[-1].end <= len(self.main):
            raise ValueError("a part of its text is missing")
        self._piece_starts = [piece.start for piece in self._pieces]
        # One character for each of Word's positions, so a surrogate pair stands as two.
        self.text = "".join(map(self._piece_text, self._pieces))
        paragraphs = list(self._runs(DocStructure.PARAGRAPH_PAGES))
        self._paragraph_starts = [start for start, _, _ in paragraphs]
        # The first is for what lies before all of them.
        self._paragraphs = [b"", *(stored for _, _, stored in paragraphs)]
        # By their numbers. A paragraph's style has the properties of its characters too.
        self.styles = self._read_styles()
        self._fonts = list(self._read_fonts())
        self._known: dict[StoredParagraph, Properties] = {}

    def block(self, block: DocStructure) -> bytes:
        offset, size = self._place(block)
        return self._table[offset : offset + size]

    def listing(self, block: DocStructure, entry_bytes: int) -> list[tuple[range, bytes]]:
        """A table of stretches of the text, each with an entry."""
        start = self._story_starts.get(block, 0)
        return [
            (range(start + a, start + b), entry) for a, b, entry in stretches(self.block(block), entry_bytes)
        ]

    def paragraph_properties(self, mark: int) -> Properties:
        return self.decoded(self.stored_paragraph(mark))

    def stored_paragraph(self, mark: int) -> StoredParagraph:
        start, _, offset, width, changes = self._pieces[bisect_right(self._piece_starts, mark) - 1]
        return self._paragraphs[
            bisect_right(self._paragraph_starts, offset + (mark - start) * width)
        ], changes

    def decoded(self, key: StoredParagraph) -> Properties:
        if key not in self._known:
            stored, changes = key
            own = properties(stored[2:])
            for offset in [number(own[code], 0, 4) for code in _STORED_APART if code in own]:
                own |= properties(self.data[offset + 2 : offset + 2 + number(self.data, offset)])
            own |= properties(changes)
            self._known[key] = self.styles.get(number(own.get(STYLE, stored)), {}) | own
        return self._known[key]

    def character_runs(self) -> Iterator[tuple[range, Properties]]:
        runs = list(self._runs(DocStructure.CHARACTER_PAGES))
        ends = [end for _, end, _ in runs]
        decoded = cache(lambda stored, changes: properties(stored) | properties(changes))
        for piece in self._pieces:
            limit = piece.offset + (piece.end - piece.start) * piece.width
            for place in range(bisect_right(ends, piece.offset), len(runs)):
                start, end, stored = runs[place]
                if start >= limit:
                    break
                first = piece.start + max(start - piece.offset, 0) // piece.width
                last = piece.start + (min(end, limit) - piece.offset) // piece.width
                yield range(first, last), decoded(stored, piece.changes)

    def sections(self) -> Iterator[Properties]:
        for _, entry in self.listing(DocStructure.SECTIONS, _SECTION_BYTES):
            start = number(entry, 2, 4) + 2
            yield properties(self.main[start : start + number(self.main, start - 2)])

    def font(self, setting: bytes) -> str:
        return "".join(self._fonts[number(setting) : number(setting) + 1])

    def word_lists(self) -> WordLists:
        offset, size = self._place(DocStructure.LISTS)
        count = number(self._table, offset) if size else 0
        position = offset + 2 + 28 * count
        definitions: dict[bytes, dict[int, ListLevel]] = {}
        for key, flags in struct.iter_unpack("<4s22xBx", self._table[offset + 2 : position]):
            for depth in range(1 if flags & 1 else 9):
                definitions.setdefault(key, {})[depth], position = _level(self._table, position)
        lists, uses = WordLists(), self.block(DocStructure.LIST_USES)
        position = 4 + 16 * number(uses, 0, 4)
        for list_id, (key, overrides) in enumerate(struct.iter_unpack("<4s8xB3x", uses[4:position]), 1):
            levels = dict(definitions.get(key, {}))
            position += 4
            for _ in range(overrides):
                start, flags = number(uses, position, 4), number(uses, position + 4)
                position += 8
                if flags & 0x20:
                    levels[flags & 0xF], position = _level(uses, position)
                    start = levels[flags & 0xF].start
                if flags & 0x10:
                    lists.restarts[str(list_id), flags & 0xF] = start
            lists.lists[str(list_id)] = (key.hex(), levels)
        return lists

    def _place(self, block: DocStructure) -> tuple[int, int]:
        return struct.unpack_from("<II", self.main, _BLOCKS_OFFSET + 8 * block)

    def _read_pieces(self) -> Iterator[_TextPiece]:
        data, position, changes = self.block(DocStructure.PIECES), 0, []
        while data[position] == 1:
            size = number(data, position + 1)
            changes.append(data[position + 3 : position + 3 + size])
            position += 3 + size
        for start, end, entry in stretches(data[position + 5 :], 8):
            offset, change = struct.unpack("<2xIH", entry)
            place = ((offset - _ONE_BYTE_TEXT) // 2, 1) if offset & _ONE_BYTE_TEXT else (offset, 2)
            if end < start:
                raise ValueError("its text is out of order")
            yield _TextPiece(start, end, *place, changes[change >> 1] if change & 1 else b"")

    def _piece_text(self, piece: _TextPiece) -> str:
        length = piece.end - piece.start
        data = self.main[piece.offset : piece.offset + length * piece.width]
        if len(data) < length * piece.width:
            raise ValueError("a part of its text is missing")
        text = (
            data.decode("cp1252", "replace")
            if piece.width == 1
            else data.decode("utf-16-le", "surrogatepass")
        )
        return text if len(text) == length else "".join(map(chr, array("H", data)))

    def _runs(self, block: DocStructure) -> Iterator[tuple[int, int, bytes]]:
        """Stretches of the main stream with their stored properties."""
        is_paragraph = block is DocStructure.PARAGRAPH_PAGES
        for page_number in dict.fromkeys(number(entry, 0, 3) for _, entry in self.listing(block, 4)):
            page = self.main[page_number * _PAGE_BYTES : (page_number + 1) * _PAGE_BYTES]
            entry_bytes = 13 if is_paragraph else 1
            for start, end, entry in stretches(page[: 4 + page[-1] * (4 + entry_bytes)], entry_bytes):
                at = 2 * entry[0]
                size = page[at] if at else 0
                if is_paragraph and at:
                    at, size = (at, 2 * size - 1) if size else (at + 1, 2 * page[at + 1])
                yield start, end, page[at + 1 : at + 1 + size]

    def _read_fonts(self) -> Iterator[str]:
        data, position = self.block(DocStructure.FONTS), 4
        while position < len(data):
            name = data[position + _FONT_NAME_OFFSET : position + 1 + data[position]]
            yield name.decode("utf-16-le", "replace").partition("\0")[0]
            position += 1 + data[position]

    def _read_styles(self) -> dict[int, Properties]:
        data = self.block(DocStructure.STYLES)
        position, fixed_bytes = 2 + number(data), number(data, 4)
        own: dict[int, tuple[int, Properties]] = {}
        for index in range(number(data, 2)):
            style = data[position + 2 : position + 2 + number(data, position)]
            position += 2 + len(style)
            if (applies_to := number(style, 2) & 0xF) in (_PARAGRAPH_STYLE, _CHARACTER_STYLE):
                at, found = fixed_bytes + 4 + 2 * number(style, fixed_bytes), Properties()
                if applies_to == _PARAGRAPH_STYLE:
                    size = number(style, at)
                    found = properties(style[at + 4 : at + 2 + size])
                    at += 2 + size + size % 2
                found |= properties(style[at + 2 : at + 2 + number(style, at)])
                if (kind := number(style) & 0xFFF) in _HEADING_STYLES:
                    found[OUTLINE_LEVEL] = bytes([_HEADING_STYLES[kind]])
                own[index] = (number(style, 2) >> 4, found)
        styles: dict[int, Properties] = {}

        def resolved(index: int) -> Properties:
            if index in own:
                base, found = own.pop(index)
                styles[index] = resolved(base) | found
            return styles.get(index, {})

        return {index: resolved(index) for index in list(own)}


def properties(stored: bytes) -> Properties:
    found, position = {}, 0
    while position + 2 < len(stored):
        code = number(stored, position)
        position += 2
        size = _OPERAND_BYTES[code >> 13]
        if code == TABLE_DEFINITION:
            position, size = position + 2, max(number(stored, position) - 1, 0)
        elif not size:
            position, size = position + 1, stored[position]
        found[code] = stored[position : position + size]
        position += size
    return found


def stretches(data: bytes, entry_bytes: int) -> Iterator[tuple[int, int, bytes]]:
    count = (len(data) - 4) // (4 + entry_bytes)
    bounds = struct.unpack_from(f"<{count + 1}I", data) if count > 0 else ()
    for index in range(count):
        start = 4 * (count + 1) + index * entry_bytes
        yield bounds[index], bounds[index + 1], data[start : start + entry_bytes]


def _level(data: bytes, position: int) -> tuple[ListLevel, int]:
    start, style, first_bytes, second_bytes = struct.unpack_from("<iB19xBB", data, position)
    position += 28 + first_bytes + second_bytes
    end = position + 2 + 2 * number(data, position)
    pattern = data[position + 2 : end].decode("utf-16-le", "replace").translate(_PLACEHOLDERS)
    return ListLevel(start, _LIST_STYLES.get(style, "decimal"), pattern), end
