"""Finds what is printed twice, as for a shadow: words, and letters that PDFium shuffles to "77,,000000"."""

import math
import re
from itertools import pairwise

from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.tokens import TokenIndex

# The second of "ll" or "ff" moves on by more.
MAX_SHIFT_EMS = 0.15
# Few words have two pairs in a row, or a pair of signs.
_looks_doubled = re.compile(r"(\S)\1(?:(?!\1)(\S)\2|(?<=[-,$])\d)").search
_PAIR = re.compile(r"(\S)(?=\1)")


def doubled_letters(text_page: PagePointer, text: str, index: TokenIndex) -> set[int]:
    """The second of each pair."""

    def doubles(first: int, end: int) -> set[int]:
        pairs = _PAIR.finditer(text, first, end)
        return {pair.end() for pair in pairs if _is_double(text_page, pair.end(), index)}

    if not _looks_doubled(" ".join([token[0].text for token, _, _ in index.pieced])) or not any(
        doubles(first, last + 1) for (word, first, last), _, _ in index.pieced if _looks_doubled(word.text)
    ):
        return set()
    return {at for _, first, last in index.tokens for at in doubles(first, last + 1)}


def _is_double(text_page: PagePointer, at: int, index: TokenIndex) -> bool:
    # The letters of a ligature share one box, and one object.
    if fast_calls.text_object(text_page, at - 1) == fast_calls.text_object(text_page, at):
        return False
    one, other = (index.frame.box(*fast_calls.letter_box(text_page, each)) for each in (at - 1, at))
    return abs(other[0] - one[0]) < min(MAX_SHIFT_EMS * (one[3] - one[1]), (one[2] - one[0]) / 2)


def may_touch(words: list[Word]) -> bool:
    """False if each stands clear of all others at its height, as on most generated pages."""
    # For each run of words that follow each other on a line: its top, its ends, and what is near that top.
    runs: list[list[float]] = []
    top = bottom = reach = near = math.nan
    for word in words:
        if word.top != top or word.bottom != bottom or word.left <= reach:
            top, bottom, near = word.top, word.bottom, MAX_SHIFT_EMS * (word.bottom - word.top)
            runs.append([top, word.left - near, reach, max(near, 1.0)])
        reach = runs[-1][2] = word.right + near
    # Runs whose tops are near each other get one level.
    spans, level, floor = [], 0, -math.inf
    for top, left, right, near in sorted(runs):
        level, floor = level + (top - near > floor), max(floor, top + near)
        spans.append((level, left, right))
    return any(one[0] == other[0] and other[1] <= one[2] for one, other in pairwise(sorted(spans)))


def without_doubles(words: list[Word]) -> list[Word]:
    """Drops words that are printed again a hair away, for a bold look or a shadow."""
    seen: dict[tuple[str, float, float], list[Word]] = {}
    kept = []
    for word in words:
        if (same := seen.get(place := (word.text, word.top // 64, word.left // 256))) is None:
            seen[place] = [word]
            kept.append(word)
            continue
        near = MAX_SHIFT_EMS * (word.bottom - word.top)
        for other in same:
            if -near < word.left - other.left < near and -near < word.top - other.top < near:
                break
        else:
            same.append(word)
            kept.append(word)
    return kept
