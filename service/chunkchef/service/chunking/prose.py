"""Plain text: paragraphs, which split into lines, sentences, words and at last characters."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from chunkchef.service.chunking.units import Frame, Kind, Unit, trimmed

# A run without spaces is cut into pieces of this size, which fit the smallest budget in any script.
PIECE_CHARS = 12
MAX_HEADER_CHARS = 1_000

# From the best place to cut to the worst. Each matches up to the cut.
_BREAKS = (
    re.compile(r"\n\s*\n|\f"),
    re.compile(r"[\n\r]"),
    re.compile(r"[.!?…؟।][\"'”»)]*\s|[。！？][」』”）]*"),
    # Several words at a time, which makes an endless sentence quick to cut.
    re.compile(r"[\s，、；](?:.{0,60}[\s，、；])?"),
    re.compile(r"\s+|[，、；]"),
    re.compile(r"[;>}\]|]|,(?!\d)"),
)
_LINES = 1
# The column names of a report in fixed-width text, with the rule under them.
_RULED_HEADER = re.compile(r"(?:[^\n]*\n){1,3}?[ +|]*[-=]{3}[-=+| ]{5,}(?=\r?\n)")


def parse_text(text: str) -> Iterator[Unit]:
    return split_prose(text, Unit(kind=Kind.BLOCK, start=0, end=len(text)))


def split_prose(text: str, unit: Unit, level: int = 0) -> Iterator[Unit]:
    if level == len(_BREAKS):
        yield from _pieces(text, unit)
        return
    start, context = unit.start, unit.context
    if level == _LINES and (
        header := _RULED_HEADER.match(text, start, min(unit.end, start + MAX_HEADER_CHARS))
    ):
        yield replace(unit, kind=Kind.LEAD, end=header.end(), split=partial(split_prose, level=level + 1))
        start, context = header.end(), (*context, Frame(words=header[0]))
    split = partial(split_prose, level=level + 1)
    for end in _ends(text, start, unit.end, level):
        first, last = trimmed(text, start, end)
        if first < last:
            # A line keeps its indent, which says what column or level it is at.
            first = max(text.rfind("\n", start, first) + 1, start) if level <= _LINES else first
            yield Unit(
                kind=Kind.BLOCK, start=first, end=last, context=context, closing=unit.closing, split=split
            )
        start = end


def _ends(text: str, start: int, end: int, level: int) -> Iterator[int]:
    yield from (match.end() for match in _BREAKS[level].finditer(text, start, end))
    yield end


def _pieces(text: str, unit: Unit) -> Iterator[Unit]:
    start = unit.start
    while start < unit.end:
        end = min(start + PIECE_CHARS, unit.end)
        # An accent or vowel sign stays with its letter.
        while end < min(unit.end, start + 2 * PIECE_CHARS) and unicodedata.category(text[end])[0] == "M":
            end += 1
        yield Unit(kind=Kind.BLOCK, start=start, end=end, context=unit.context, closing=unit.closing)
        start = end
