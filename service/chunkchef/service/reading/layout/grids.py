"""A candidate's lines to a grid, in which every phrase stands in a column."""

from bisect import bisect_right
from itertools import pairwise

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.columns import Column, lines_to_columns
from chunkchef.service.reading.layout.headers import count_header_lines
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.lines_to_table_candidates import Candidate
from chunkchef.service.reading.layout.phrases import Phrase, are_spread, is_typed_space, phrase_of
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import CURRENCY_SIGNS, is_list_marker
from chunkchef.service.reading.layout.tight_columns import with_tight_columns_cut
from chunkchef.service.reading.layout.words import Word

# The phrases of one line or row, by the index of their column.
Cells = dict[int, list[Phrase]]


class Grid(Struct, frozen=True):
    lines: list[Line]
    columns: list[Column]
    # For each line.
    cells: list[Cells]
    header_lines: int


def _has_gutters(lines: list[Line], columns: list[Column]) -> bool:
    """Unlike justified text, which is flush only at its margins."""
    split = [line.phrases for line in lines if len(line.phrases) > 1][: tol.SAMPLE_ROWS]
    if not split:
        # A label or an amount that is centred beside a text.
        return columns[-1].holds_values or columns[0].cells == 1
    if len(split) == 1:
        return len(split[0]) >= tol.MIN_ROW_CELLS and are_spread(split[0])
    borne_out = sum(any(_line_up(own, other) for other in split if other is not own) for own in split)
    return tol.most(borne_out, len(split) - 1)


def _line_up(own: list[Phrase], other: list[Phrase]) -> bool:
    last = own[-1]
    if any(abs(last.left - each.left) < tol.ALIGNED_EMS * last.em for each in other[1:]):
        return True
    return any(
        phrase.is_aligned_with(each) for phrase in own[1 : len(own) - 1 + last.is_value] for each in other[1:]
    )


def candidate_to_grid(candidate: Candidate, rules: Rules, *, opens_page: bool) -> Grid | None:
    """None if the lines are better left whole. A table that opens a page may go on from the page before."""
    lines = candidate.lines
    if all(line.is_lone or _is_list_item(line) for line in lines):
        return None
    count = candidate.header_lines or count_header_lines(lines, may_be_plain=not opens_page)
    if len(lines) == 1 and not count:
        return None
    lines = with_tight_columns_cut(lines, count)
    columns = lines_to_columns(lines[:count], lines[count:], rules)
    rights = [column.right for column in columns]
    cells = [_cells_of(line, columns, rights, is_header=at < count) for at, line in enumerate(lines)]
    return (
        Grid(lines, columns, cells, count)
        if len(columns) > 1 and (count or _has_gutters(lines, columns))
        else None
    )


def _is_list_item(line: Line) -> bool:
    return (
        len(line.phrases) == 2 and bool(is_list_marker(line.phrases[0].text)) and not line.phrases[1].is_value
    )


def _cells_of(line: Line, columns: list[Column], rights: list[float], *, is_header: bool) -> Cells:
    cells: Cells = {}
    count = len(columns)
    # The cell of the last phrase, if that was text across columns.
    sentence: list[Phrase] = []
    for phrase in line.phrases:
        first = end = bisect_right(rights, phrase.left)
        while end < count and columns[end].left < phrase.right:
            end += 1
        if sentence:
            if _goes_on(sentence[-1], phrase, columns[first:end], line):
                sentence.append(phrase)
                continue
            sentence = []
        if end - first == 1:
            cells.setdefault(first, []).append(phrase)
        elif pieces := _tight_cells(phrase, columns[first:end], line, is_header=is_header):
            for index, piece in enumerate(pieces, first):
                cells.setdefault(index, []).append(piece)
        else:
            near = range(first, end) or range(max(first - 1, 0), min(first + 1, count))
            free = [index for index in near if index not in cells] or [near[0]]
            cell = cells.setdefault(_home(phrase, free, columns, is_header=is_header), [])
            cell.append(phrase)
            sentence = [] if is_header or phrase.is_value or end == first else cell
    return cells


def _goes_on(before: Phrase, phrase: Phrase, under: list[Column], line: Line) -> bool:
    """Whether a sentence across columns goes on after a wide space."""
    is_flush = len(under) == 1 and abs(phrase.left - under[0].left) < tol.ALIGNED_EMS * line.em
    is_cell = (
        phrase.is_amount
        or (phrase.is_value and any(each.holds_values for each in under))
        or (line.has_value and is_flush)
    )
    return not is_cell and phrase.left - before.right < tol.BLANK_LINE_EMS * line.em


def _home(phrase: Phrase, free: list[int], columns: list[Column], *, is_header: bool) -> int:
    """The column of a phrase that runs across several, or that stands between two."""
    slack, start = tol.ALIGNED_EMS * phrase.em, columns[free[0]]
    is_text = not (is_header or phrase.is_value) and phrase.left < start.right
    if abs(phrase.left - start.left) < slack or (is_text and (free[0] == 0 or phrase.is_prose)):
        return free[0]
    flush_right = [index for index in free if abs(phrase.right - columns[index].right) < slack]
    if flush_right or is_text:
        return (flush_right or free)[0]
    return max(free, key=lambda at: min(phrase.right, columns[at].right) - max(phrase.left, columns[at].left))


def _tight_cells(phrase: Phrase, columns: list[Column], line: Line, *, is_header: bool) -> list[Phrase]:
    """One piece for each column, if the phrase is really cells that stand close; else nothing.

    It is all or nothing, so a sentence is not cut where one of its spaces happens to lie in a gutter.
    """
    # A line with few cells and no value is more likely a note.
    needed = (
        1
        if is_header or (line.has_value and not line.is_lone) or len(line.phrases) >= tol.MIN_ROW_CELLS
        else 2
    )
    words, pieces = phrase.words, []
    # "Debit Credit", but not "Unit price".
    are_heads = is_header and len(words) == len(columns) and (len(words) > 2 or words[-1].text[0].isupper())
    if are_heads and all(
        each.holds_values and word.left < each.right for word, each in zip(words, columns, strict=True)
    ):
        return [phrase_of([word]) for word in words]
    for pair in pairwise(columns):
        signs = [_signs_of_a_border(words, at, *pair, is_header=is_header) for at in range(1, len(words))]
        if max(signs, default=0) < needed:
            return []
        cut = signs.index(max(signs)) + 1
        pieces.append(phrase_of(words[:cut]))
        words = words[cut:]
    return pieces and [*pieces, phrase_of(words)]


def _are_flush_outside(heads: list[Word], before: Column, column: Column) -> bool:
    """As the head of a text and that of an amount are, unlike one that is centred over both."""
    slack = tol.EXACT_EMS * heads[0].em
    return abs(heads[0].left - before.left) < slack and abs(heads[-1].right - column.right) < slack


def _is_stretched(words: list[Word], gap: float) -> bool:
    """Whether they are a justified sentence, in which every space is as wide as this one."""
    least = gap - tol.LEVEL_EMS * words[0].em
    return len(words) > tol.MIN_PROSE_WORDS and all(
        it.left - one.right > least for one, it in pairwise(words)
    )


def _signs_of_a_border(
    words: list[Word], cut: int, before: Column, column: Column, *, is_header: bool
) -> int:
    """How many signs there are that the gap before `words[cut]` is the one between two columns."""
    end, start, em = words[cut - 1], words[cut], words[cut].em
    # Heads are less exactly flush with their values than these are with each other.
    slack = (2 * tol.ALIGNED_EMS if is_header else tol.LEVEL_EMS) * em
    if (
        end.text in CURRENCY_SIGNS
        or start.left < before.right - slack
        or end.right > column.left + slack + is_header * em
    ):
        return 0
    usual_gap = tol.ALIGNED_EMS if is_header and len(words) == 2 else tol.NARROW_GAP_EMS
    gap = start.left - end.right
    return sum(
        [
            gap > usual_gap * em and not (is_typed_space(end, start) or _is_stretched(words, gap)),
            not start.text[0].islower() and column.has_head and abs(start.left - column.left) < slack,
            before.holds_values
            and (phrase_of(words[:cut]).is_value or (is_header and abs(end.right - before.right) < slack)),
            is_header and len(words) == 2 and _are_flush_outside(words, before, column),
            column.holds_values and not is_header and phrase_of(words[cut:]).is_value,
        ]
    )
