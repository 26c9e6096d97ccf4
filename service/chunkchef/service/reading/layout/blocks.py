"""Tells blocks that merely stand side by side, such as two addresses, from the columns of a table."""

import re
from collections.abc import Callable
from itertools import dropwhile, pairwise

from chunkchef.service.reading.layout.flows import Flow
from chunkchef.service.reading.layout.lines import Line, Phrase, has_cents, has_digit
from chunkchef.service.reading.layout.rows import Grid
from chunkchef.service.reading.layout.stretches import OVERLAP_EMS

MAX_BLOCK_LINES = 14
MAX_BLOCK_COLUMNS = 5
MAX_BLOCK_GAP_EMS = 1.8
MIN_GUTTER_EMS = 4.0

_is_labelled = re.compile(r"[^\d:：]{2,40}(?::(?: |$)|：)").match
# A house number or a postal code, beside a name.
_is_address_line = re.compile(
    r"\d{1,6}\w{0,2},? \D{4}.*|[^\d:]{4,} \d{1,6} ?\w?,?|.*\b\d{4,6}\b,? \D{3,}|\D+,.* \d{5}(?:-\d{4})?"
    r"|.*\b[A-Z]{1,2}\d\w? \d[A-Z]{2}"
).fullmatch


def gutter_between_blocks(grid: Grid) -> int | None:
    """The first column of a second block, if the lines are not rows at all."""
    count = len(grid.columns)
    if (
        len(grid.lines) > MAX_BLOCK_LINES * 2
        or count > MAX_BLOCK_COLUMNS
        or sum(grid.ruled[2:]) > 1 + 2 * _staggered(grid)
    ):
        return None
    columns = [[row[index][0] for row in grid.cells if index in row] for index in range(count)]
    if not all(columns) or max(map(len, columns)) > MAX_BLOCK_LINES:
        return None
    if _is_letterhead(grid, columns):
        return 1
    for index in range(1, count):
        left, right = columns[index - 1], columns[index]
        if _holds_labels(left) or (index - 1 in grid.value_columns and index == 1):
            continue
        # Amounts that no label of their own precedes belong to the text at their left.
        rest = columns[index:]
        has_labels = (len(right) > 1 and _share(right, _is_labelled) > 0.6) or _holds_labels(right)
        if has_labels and (len(rest) <= 2 or _holds_labels(rest[2])):
            return index
        if index == 1 and _is_address(left):
            others = list(dropwhile(_is_address, rest))
            if not others or (len(others) == 2 and _are_paired(grid, count - 2)):
                return index
            if len(rest) == 1 and _is_text(right) and len(right) != len(left):
                return index
        is_apart = count == 2 and (_staggered(grid) or (len(left) > 2 * len(right) and _is_address(right)))
        if is_apart and _is_text(left) and _is_text(right):
            return index
    return None


def staggered_blocks(lines: list[Line]) -> list[Flow]:
    """Labelled blocks whose lines fall between each other's, and would be shuffled if read from the top."""
    flows: list[Flow] = []
    floor = 0
    for index, (above, line) in enumerate(pairwise(lines)):
        if index < floor or (above.left < line.right and line.left < above.right):
            continue
        left, right = (above, line) if above.left < line.left else (line, above)
        if above.gap_to(line) > -OVERLAP_EMS or right.left - left.right < MIN_GUTTER_EMS * line.em:
            continue
        gutter = right.left - line.em
        start, end = index, index + 2
        while start > floor and _is_beside(lines[start - 1], gutter, lines[start - 1].gap_to(lines[start])):
            start -= 1
        while end < len(lines) and _is_beside(lines[end], gutter, lines[end - 1].gap_to(lines[end])):
            end += 1
        if _are_blocks(lines[start:end], gutter):
            flows.append(Flow(start=start, end=end, gutter=gutter))
        floor = end
    return flows


def _is_beside(line: Line, gutter: float, gap: float) -> bool:
    return gap < MAX_BLOCK_GAP_EMS and not any(each.left < gutter < each.right for each in line.phrases)


def _are_blocks(lines: list[Line], gutter: float) -> bool:
    """Whether the left is one column of labels with their values, and the right no column of amounts."""
    lefts = [side for line in lines if (side := [each for each in line.phrases if each.left < gutter])]
    rights = [side for line in lines if (side := [each for each in line.phrases if each.left >= gutter])]
    left = [side[0] for side in lefts]
    return (
        len(lines) <= 2 * MAX_BLOCK_LINES
        and len(rights) > 2
        and all(len(side) == 1 for side in lefts)
        and all(len(side) <= 2 and not side[0].is_value for side in rights)
        and sum(bool(has_cents(side[-1].text)) for side in rights) <= 1
        and sum(bool(_is_labelled(phrase.text)) for phrase in left) > 1
        and not _holds_labels(left)
    )


def _is_letterhead(grid: Grid, columns: list[list[Phrase]]) -> bool:
    """A few lines with no values, in which a title stands beside smaller type."""
    sizes = [column[0].words[0].bottom - column[0].words[0].top for column in columns]
    return (
        len(grid.lines) <= 4
        and max(sizes) > 1.45 * min(sizes)
        and not any(line.has_value for line in grid.lines)
    )


def _share(column: list[Phrase], test: Callable[[str], object]) -> float:
    return sum(bool(test(phrase.text)) for phrase in column) / len(column)


def _holds_labels(column: list[Phrase]) -> bool:
    return len(column) > 1 and _share(column, lambda text: text.endswith((":", "："))) > 0.6


def _is_text(column: list[Phrase]) -> bool:
    values = [phrase.text for phrase in column if phrase.is_value]
    return 4 * len(values) <= len(column) and not any(map(has_cents, values))


def _is_address(column: list[Phrase]) -> bool:
    """A name, then a street and a town. In a table's column of addresses, every row has one."""
    names = [phrase for phrase in column if not has_digit(phrase.text) and not phrase.text.endswith(":")]
    places = sum(bool(_is_address_line(phrase.text)) for phrase in column[1:])
    return len(column) > 2 and _is_text(column) and bool(names) and 1 <= places <= 3


def _are_paired(grid: Grid, labels: int) -> bool:
    """Whether a column holds labels for the next, and starts with such a pair instead of a header."""
    labelled = [row for row in grid.cells if labels in row]
    pairs = [row for row in labelled if labels + 1 in row]
    # A longer list may have a title and a note.
    return (
        (len(pairs) == len(labelled) or len(pairs) > max(3, len(labelled) / 2))
        and not any(has_digit(row[labels][0].text) for row in pairs)
        and bool(has_digit(pairs[0][labels + 1][0].text))
    )


def _staggered(grid: Grid) -> bool:
    """Whether the first and last column each keep to lines of their own."""
    last = len(grid.columns) - 1
    left, right = (sum(index in row for row in grid.cells) for index in (0, last))
    shared = sum(0 in row and last in row for row in grid.cells)
    return min(left, right) > 2 and 2 * shared <= min(left, right) and 2 * min(left, right) > max(left, right)
