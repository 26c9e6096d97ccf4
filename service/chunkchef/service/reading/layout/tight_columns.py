"""Phrases to cells, where a space runs down through a whole table and so is the border of two columns."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase, is_typed_space, phrase_of, words_of
from chunkchef.service.reading.layout.spelling import (
    has_cents,
    has_digit,
    has_letters,
    is_day_or_hour,
    is_value,
)
from chunkchef.service.reading.layout.words import Word

# The words on the two sides of a gap.
_Pair = tuple[Word, Word]


def with_tight_columns_cut(lines: list[Line], header_lines: int) -> list[Line]:
    """Copies of the lines that have a phrase across such a border, and the others as they are."""
    header = lines[:header_lines]
    rows = [line for line in lines[header_lines:] if line.has_value and len(line.phrases) > 1]
    if len(rows) < tol.MIN_LINED_UP_ROWS * (1 if header else 2):
        return lines
    # If some rows have a wide gap there, these show the columns anyway. So one row will do.
    borders = [
        _middle(gap)
        for phrase in rows[1].phrases
        for gap in pairwise(phrase.words)
        if _may_part_cells(gap, phrase, header) and _runs_down(gap, rows)
    ]
    if not borders:
        return lines
    own = {*header, *rows}
    return [
        replace(line, phrases=[piece for phrase in line.phrases for piece in _cut(phrase, borders)])
        if line in own
        else line
        for line in lines
    ]


def _middle(gap: _Pair) -> float:
    return (gap[0].right + gap[1].left) / 2


def _may_part_cells(gap: _Pair, phrase: Phrase, header: list[Line]) -> bool:
    end, start = gap
    if has_cents(end.text) and is_value(f"{end.text} {start.text}"):
        # "120.00 CR"
        return False
    is_wide = start.left - end.right > tol.NARROW_GAP_EMS * start.em
    if not header:
        # With no heads to go by, only a date or a code before a text is plain.
        return is_wide and bool(has_digit(end.text) and has_letters(start.text))
    # Only codes are of one length in every row. Names that are, are so by chance.
    is_code = has_digit(end.text) or (end.text.isupper() and len(end.text) <= tol.MAX_CODE_LETTERS)
    return bool(is_code or (is_wide and not is_typed_space(end, start))) and _parts_heads(gap, phrase, header)


def _parts_heads(gap: _Pair, phrase: Phrase, header: list[Line]) -> bool:
    """Whether each side of a gap in a phrase has a head of its own."""
    x, (end, start) = _middle(gap), gap
    if any(_covers(line, x) for line in header):
        return False
    heads = [head for line in header for head in line.phrases]
    words, slack = words_of(heads), tol.LEVEL_EMS * start.em
    return any(word.left < end.right and end.left < word.right for word in words) and (
        any(x < head.left < phrase.right for head in heads)
        or any(abs(word.left - start.left) < slack or abs(word.right - start.right) < slack for word in words)
    )


def _runs_down(gap: _Pair, rows: list[Line]) -> bool:
    x, start = _middle(gap), gap[1]
    pairs = [pair for line in rows if (pair := _pair_at(line, x))]
    flush = [pair for pair in pairs if abs(pair[1].left - start.left) < tol.LEVEL_EMS * start.em]
    # The last row may be the totals, whose label is set as it fits.
    is_clear = not any(_covers(line, x) for line in rows[:-1])
    # "INV 1234" and "INV 1235" line up as well, and so do "Mar 12" and "Apr 03".
    is_varied = all(len({pair[side].text for pair in flush}) > 1 for side in (0, 1))
    are_dates = all(is_day_or_hour(f"{one.text} {other.text}") for one, other in flush)
    return is_clear and len(flush) >= tol.MIN_LINED_UP_ROWS and is_varied and not are_dates


def _words_around(line: Line, x: float) -> list[Word]:
    return next((each.words for each in line.phrases if each.left < x < each.right), [])


def _covers(line: Line, x: float) -> bool:
    return any(word.left < x < word.right for word in _words_around(line, x))


def _pair_at(line: Line, x: float) -> _Pair | None:
    return next(
        (pair for pair in pairwise(_words_around(line, x)) if pair[0].right <= x <= pair[1].left), None
    )


def _cut(phrase: Phrase, borders: list[float]) -> Iterator[Phrase]:
    words, start = phrase.words, 0
    for index, (one, other) in enumerate(pairwise(words), 1):
        if any(one.right <= x <= other.left for x in borders):
            yield phrase_of(words[start:index])
            start = index
    yield phrase_of(words[start:]) if start else phrase
