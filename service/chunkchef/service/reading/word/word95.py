"""Word 6 and Word 95 documents: their text and tables. Notes, headers and text boxes follow the body."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator

from chunkchef.service.documents import Block
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs
from chunkchef.service.reading.word.doc_structures import number, stretches
from chunkchef.service.reading.word.marked_tables import BlockCollector

_QUICK_SAVED, _WIDE_TEXT = 0x0004, 0x1000
_TEXT_BOUNDS, _PIECES = 0x18, 0x160
# Where the header lists the pages of properties, where it counts them, and the size of an entry in them.
_CHARACTER_PAGES, _PARAGRAPH_PAGES = (0xB8, 0x18E, 1), (0xC0, 0x190, 7)
_PAGE_BYTES = 512
_DELETED, _IN_TABLE, _ENDS_ROW = (b"\x41\x01", b"\x41\x81"), b"\x18\x01", b"\x18\x01\x19\x01"
_PARAGRAPH = re.compile(rb"[^\r\x07\x0c]*[\r\x07\x0c]?")
_WIDE_PARAGRAPH = re.compile(rb"(?:(?![\r\x07\x0c]\0)..)*+(?:..)?", re.DOTALL)
_FIELD_INSTRUCTION = re.compile("\x13[^\x13-\x15]*")
_CONTROLS = {**dict.fromkeys(range(32)), 9: "\t", 11: "\n", 30: "-"}


def blocks(main: bytes, opened: OpenFile) -> list[Block]:
    is_wide = bool(number(main, 10) & _WIDE_TEXT)
    pieces = list(_undeleted(main, _pieces(main, 1 + is_wide)))
    opened.expect_text(sum(map(len, pieces)))
    letters = b"".join(main[piece.start : piece.stop] for piece in pieces).translate(None, bytes(range(32)))
    encoding = "utf-16-le" if is_wide else opened.encoding_of(letters)
    runs = list(_runs(main, *_PARAGRAPH_PAGES))
    starts = [stretch.start for stretch, _ in runs]
    collector, words = BlockCollector(opened), ""
    for piece in pieces:
        for match in (_WIDE_PARAGRAPH if is_wide else _PARAGRAPH).finditer(main, piece.start, piece.stop):
            words += match[0].decode(encoding, "replace")
            if not words.endswith(("\r", "\x07", "\x0c")):
                continue
            settings = runs[bisect_right(starts, match.end() - 1) - 1][1] if runs else b""
            ends_cell = words.endswith("\x07")
            if ends_cell and _ENDS_ROW in settings:
                collector.end_row(1, (), ())
            else:
                collector.add(int(ends_cell or _IN_TABLE in settings), paragraphs(_shown(words)))
                if ends_cell:
                    collector.end_cell(1)
            words = ""
    collector.add(0, paragraphs(_shown(words)))
    return collector.blocks()


def _shown(words: str) -> str:
    return _FIELD_INSTRUCTION.sub("", words).translate(_CONTROLS).strip()


def _pieces(main: bytes, width: int) -> Iterator[range]:
    """Where the text is, in its order."""
    if not number(main, 10) & _QUICK_SAVED:
        yield range(*struct.unpack_from("<II", main, _TEXT_BOUNDS))
        return
    position = number(main, _PIECES, 4)
    while main[position] == 1:
        position += 3 + number(main, position + 1)
    for start, end, entry in stretches(main[position + 5 :][: number(main, position + 1, 4)], 8):
        yield range(number(entry, 2, 4), number(entry, 2, 4) + (end - start) * width)


def _undeleted(main: bytes, pieces: Iterator[range]) -> Iterator[range]:
    deleted = [stretch for stretch, look in _runs(main, *_CHARACTER_PAGES) if look.startswith(_DELETED)]
    ends = [stretch.stop for stretch in deleted]
    for piece in pieces:
        if piece.stop > len(main):
            raise ValueError("a part of its text is missing")
        start = piece.start
        for stretch in deleted[bisect_right(ends, start) : bisect_right(ends, piece.stop) + 1]:
            yield range(start, min(stretch.start, piece.stop))
            start = stretch.stop
        yield range(start, piece.stop)


def _runs(main: bytes, listed_at: int, counted_at: int, entry_bytes: int) -> Iterator[tuple[range, bytes]]:
    offset, size = struct.unpack_from("<II", main, listed_at)
    pages = [number(entry) for _, _, entry in stretches(main[offset : offset + size], 2)]
    # Pages that are counted but not listed follow the last listed one.
    while 0 < len(pages) < number(main, counted_at):
        pages.append(pages[-1] + 1)
    for place in dict.fromkeys(pages):
        page = main[place * _PAGE_BYTES : (place + 1) * _PAGE_BYTES]
        for start, end, entry in stretches(page[: 4 + page[-1] * (4 + entry_bytes)], entry_bytes):
            at = 2 * entry[0]
            # A paragraph's properties are counted in pairs of bytes.
            size = page[at] * (2 if entry_bytes > 1 else 1) if at else 0
            yield range(start, end), page[at + 1 : at + 1 + size]
