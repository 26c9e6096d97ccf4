"""Phrases to cells, where a space runs down through a whole table and so is the border of two columns."""

from itertools import pairwise

from msgspec.structs import replace

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase, cut_after, is_typed_space, words_of
from chunkchef.service.reading.layout.spelling import (
    has_cents,
    has_digit,
    has_letters,
    is_day_or_hour,
    is_value,
)
from chunkchef.service.reading.layout.words import Word

# The words on the two sides of a gap.
_Gap = tuple[Word, Word]


def with_tight_columns_cut(lines: list[Line], header_lines: int) -> list[Line]:
    """Copies of the lines that have a phrase across such a border, and the others as they are."""
    header = lines[:header_lines]
    rows = [line for line in lines[header_lines:] if line.has_value and len(line.phrases) > 1]
    # The label of a total is set as it fits.
    while len(rows) > 2 and len(rows[-1].phrases) == 2 < len(rows[0].phrases):
        rows.pop()
    if len(rows) < (2 if header else 2 * tol.MIN_LINED_UP_ROWS):
        return lines
    borders: list[float] = []
    for phrase, gap in _gaps_to_try(rows):
        x = (gap[0].right + gap[1].left) / 2
        is_new = not any(gap[0].right <= each <= gap[1].left for each in borders)
        is_plain = is_new and (_parts_heads(gap, x, phrase, header) if header else _follows_a_code(gap))
        is_clear = is_plain and not any(_covers(line, x) for line in rows[:-1])
        if is_clear and _parts_cells(gap, x, rows, header):
            borders.append(x)
    if not borders:
        return lines
    own = {*header, *rows}
    ends = {cut[0] for line in own for x in borders if (cut := _gap_at(line, x))}
    return [
        replace(line, phrases=[piece for phrase in line.phrases for piece in cut_after(phrase, ends)])
        if line in own
        else line
        for line in lines
    ]


def _gaps_to_try(rows: list[Line]) -> list[tuple[Phrase, _Gap]]:
    """One row will do for a gap that every row has. A wide one may be in any: that of the longest text."""
    longest = max(rows[: tol.NEIGHBOUR_LINES], key=lambda line: line.right - line.left)
    gaps = [(phrase, gap) for phrase in longest.phrases for gap in pairwise(phrase.words)]
    if not any(map(_is_wide, [gap for _, gap in gaps])):
        return [(phrase, gap) for phrase, gap in gaps if _is_code(gap[0])]
    sample = [phrase for line in rows[: tol.SAMPLE_ROWS] for phrase in line.phrases]
    return [(phrase, gap) for phrase in sample for gap in pairwise(phrase.words)]


def _is_wide(gap: _Gap) -> bool:
    return gap[1].left - gap[0].right > tol.NARROW_GAP_EMS * (gap[1].bottom - gap[1].top)


def _is_code(word: Word) -> bool:
    return bool(has_digit(word.text)) or (len(word.text) <= tol.MAX_CODE_LETTERS and word.text.isupper())


def _follows_a_code(gap: _Gap) -> bool:
    """With no heads to go by, only a date or a code before a text is plain."""
    return _is_wide(gap) and bool(has_digit(gap[0].text) and has_letters(gap[1].text))


def _parts_heads(gap: _Gap, x: float, phrase: Phrase, header: list[Line]) -> bool:
    """Whether each side of a gap in a phrase has a head of its own."""
    if any(_covers(line, x) for line in header):
        return False
    heads = [head for line in header for head in line.phrases]
    words, (end, start), slack = words_of(heads), gap, tol.LEVEL_EMS * phrase.em
    has_left = any(word.left < end.right and phrase.left < word.right for word in words)
    is_flush = any(
        abs(word.left - start.left) < slack or (x < word.left and abs(word.right - phrase.right) < slack)
        for word in words
    )
    return has_left and (is_flush or any(x < head.left < phrase.right for head in heads))


def _parts_cells(gap: _Gap, x: float, rows: list[Line], header: list[Line]) -> bool:
    """Whether the texts beside a clear strip are two columns, and not the parts of like cells."""
    end, start = gap
    if is_value(f"{end.text} {start.text}") and (has_cents(end.text) or not has_digit(end.text)):
        # "120.00 CR" and "$ 120.00"
        return False
    if header and (
        has_cents(end.text) or has_cents(start.text) or any(_has_wide_gap(line, gap, x) for line in rows)
    ):
        return True
    slack = tol.LEVEL_EMS * start.em
    flush = [own for line in rows if (own := _gap_at(line, x)) and abs(own[1].left - start.left) < slack]
    # Only codes are of one length in every row. Names that are, are so by chance.
    is_fixed = _is_code(end) or (_is_wide(gap) and not is_typed_space(end, start))
    # "INV 1234" and "INV 1235" line up as well, and so do "Mar 12" and "Apr 03".
    is_varied = all(len({own[side].text for own in flush}) > 1 for side in (0, 1))
    are_dates = all(is_day_or_hour(f"{one.text} {other.text}") for one, other in flush)
    return is_fixed and len(flush) >= tol.MIN_LINED_UP_ROWS and is_varied and not are_dates


def _has_wide_gap(line: Line, gap: _Gap, x: float) -> bool:
    """Whether a row has two phrases there, the second of them under the word after the gap."""
    return any(one.right <= x <= other.left < gap[1].right for one, other in pairwise(line.phrases))


def _words_around(line: Line, x: float) -> list[Word]:
    for phrase in line.phrases:
        if phrase.left < x < phrase.right:
            return phrase.words
    return []


def _covers(line: Line, x: float) -> bool:
    return any(word.left < x < word.right for word in _words_around(line, x))


def _gap_at(line: Line, x: float) -> _Gap | None:
    return next((gap for gap in pairwise(_words_around(line, x)) if gap[0].right <= x <= gap[1].left), None)
