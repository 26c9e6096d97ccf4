"""A long line as pieces that fit the smallest chunk."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from chunkchef.service.documents import Paragraph, Row, WordBox, pack_boxes, unpack_boxes

# In UTF-8 bytes, which follow tokens more closely than characters do.
MAX_LINE_BYTES = 600
MAX_PIECE_BYTES = 200

Span = tuple[int, int]

_MAX_CHARACTER_BYTES = 4
# One that is not blank, with its indent.
LINE = re.compile(r"(?<![^\n\f])[^\S\n\f]*+\S[^\n\f]*+|\S[^\n\f]*+")
# Not in "Mr. Smith", "No. 5" or "approx. ten".
_SENTENCE_END = re.compile(
    r"""[.!?…؟।](?<!\b[A-Z].)(?<!\b[A-Z][a-z].)["'”»)]*+(?= ++[^a-z\d ])|[。！？][」』”）]*+(?=.)"""
)
# The last place to cut: before a space, else after punctuation that is not within a number.
_WORD_ENDS = (re.compile(r".*\S(?=\s)", re.DOTALL), re.compile(r".*(?:[，、；;>}\]|]|,(?=\D))", re.DOTALL))
_UNFINISHED_ESCAPE = re.compile(r"(?:&#?\w{0,8}|\\+(?:u[0-9a-fA-F]{0,3})?)\Z")


def split_long_lines(block: Paragraph) -> Paragraph:
    """Changes the block in place. It is written as before."""
    for line in block.rows:
        if len(line.cells[0]) * _MAX_CHARACTER_BYTES > MAX_LINE_BYTES:
            block.rows = [piece for row in block.rows for piece in _split_row(row)]
            break
    return block


def _split_row(row: Row) -> list[Row]:
    line = row.cells[0]
    if not is_long(line):
        return [row]
    spans = list(_pieces(line, 0, len(line)))
    starts = [start for start, _ in spans]
    boxes: list[list[WordBox]] = [[] for _ in spans]
    for box in unpack_boxes(row.boxes):
        for at in range(bisect_right(starts, box.start) - 1, bisect_right(starts, box.end - 1)):
            start, end = spans[at]
            boxes[at].append(box._replace(start=max(box.start - start, 0), end=min(box.end, end) - start))
    return [
        replace(
            row,
            cells=[line[start:end]],
            boxes=pack_boxes(boxes[at]),
            gap=line[spans[at - 1][1] : start] if at else row.gap,
        )
        for at, (start, end) in enumerate(spans)
    ]


def is_long(line: str) -> bool:
    return len(line) > MAX_LINE_BYTES or len(_utf8(line)) > MAX_LINE_BYTES


def short_lines(text: str, start: int, end: int) -> Iterator[Span]:
    """The lines in `text[start:end]` that are not blank, the long ones in pieces."""
    for line in LINE.finditer(text, start, end):
        yield from _pieces(text, *line.span()) if is_long(line[0]) else [line.span()]


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    """Sentences, or parts of those that are long themselves. One space or nothing lies between two."""
    for stop in [*(found.end() for found in _SENTENCE_END.finditer(text, start, end)), end]:
        is_whole = not is_long(text[start:stop])
        while start < stop:
            cut = stop if is_whole else _piece_end(text, start, stop)
            yield start, cut
            start = cut + (cut + 1 < end and text[cut] == " ")


def _piece_end(text: str, start: int, end: int) -> int:
    fitting = _utf8(text[start : min(start + MAX_PIECE_BYTES, end)])[:MAX_PIECE_BYTES]
    limit = start + len(fitting.decode(errors="ignore"))
    if limit == end:
        return end
    if word := _WORD_ENDS[0].match(text, start, limit + 1) or _WORD_ENDS[1].match(text, start, limit):
        return word.end()
    if escape := _UNFINISHED_ESCAPE.search(text, start + 1, limit):
        return escape.start()
    # An accent or vowel sign stays with its letter.
    return next((at for at in range(limit, start, -1) if unicodedata.category(text[at])[0] != "M"), limit)


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
