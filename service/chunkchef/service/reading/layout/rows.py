"""Joins the lines of a table into its header and its rows."""

import re
from collections import Counter
from itertools import pairwise
from statistics import median_low

from chunkchef.service.reading.layout.columns import Cells, Column
from chunkchef.service.reading.layout.lines import Line, Phrase, has_cents, has_digit
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.stretches import MAX_HEADER_LINES, WRAP_GAP_EMS

SAMPLE_ROWS = 12
MAX_FIELDS = 8
# A gap this much narrower than the one between rows lies inside a row.
TIGHTER_EMS = 0.11

_is_code = re.compile(r"(?=\D*\d)\S{3,}").fullmatch
# The number of an article or a document, unlike PM10 or FY2025.
_has_reference = re.compile(r"\b[A-Z](?:[A-Z-]*\d{5}|(?![A-Z-]*(?:19|20)\d\d)(?:[A-Z-]*\d){3})").search
_ends_in_amount = re.compile(r" \D{0,3}(?:\d+[.,'])+\d\d$").search
is_period = re.compile(r"(?:\d\d?[./-]){0,2}(?:19|20)\d\d(?:[/-]\d{2,4})?|\d{1,3} ?- ?\d{1,3}").fullmatch


class Grid:
    """The lines of a table, cut into cells."""

    def __init__(self, lines: list[Line], columns: list[Column], cells: list[Cells], rules: Rules) -> None:
        self.lines, self.columns, self.cells = lines, columns, cells
        # Item n of these lies between line n and the line above.
        self.gaps = [0.0, *[above.gap_to(line) for above, line in pairwise(lines)]]
        self.ruled = [False, *[_is_ruled(above, line, rules) for above, line in pairwise(lines)]]
        with_value = [[index for index, cell in row.items() if cell[0].is_value] for row in cells]
        first = next((index for index, row in enumerate(with_value) if row), 0)
        filled = Counter([index for row in cells[first:] for index in row])
        numbers = Counter([index for row in with_value for index in row])
        self.value_columns = {index for index, count in numbers.items() if 2 * count >= filled[index]}
        # For each line, the columns of values in which it has one.
        self.values = [self.value_columns.intersection(row) for row in with_value]

    def header_lines(self, opens_page: bool) -> int:
        """How many lines the header has; 0 if the table starts with data."""
        first = next(
            index for index, row in enumerate(self.cells) if len(row) > 1 or index == len(self.cells) - 1
        )
        if not all(map(self._may_head, range(first + 1))):
            return 0
        end = first + 1
        while end < min(len(self.lines), MAX_HEADER_LINES) and self._continues_header(end):
            end += 1
        if end == len(self.lines):
            if (
                len(self.columns) > 3
                and all(line.bold for line in self.lines)
                and not any(has_digit(cell[0].text) for cell in self.cells[0].values())
            ):
                # Its rows start on the next page.
                return end
            # Rows without values after all.
            end = first + 1
        return end if self._stands_out(end, opens_page) else 0

    def _may_head(self, index: int) -> bool:
        for column, cell in self.cells[index].items():
            if cell[0].is_value:
                # Years and dates head columns of amounts; anywhere else they are data.
                below = [row[column][0] for row in self.cells[index + 1 : index + 5] if column in row]
                if not is_period(cell[0].text) or not any(phrase.is_value for phrase in below):
                    return False
                if any(is_period(phrase.text) for phrase in below):
                    return False
        return True

    def _continues_header(self, index: int) -> bool:
        line, above, row = self.lines[index], self.lines[index - 1], self.cells[index]
        if not self._may_head(index):
            return False
        gap = self.gaps[index]
        if gap < 0:
            return True
        if above.bold and not line.bold and (gap > 0.4 or self.ruled[index] or (0 in row and len(row) > 1)):
            return False
        named = {column for earlier in self.cells[:index] for column in earlier}
        if row.keys() - named and len(row) > 1 and (line.bold or self.value_columns & row.keys()):
            # The lower tier of a header with groups of columns.
            return gap < 2 * WRAP_GAP_EMS and (line.bold or 0 not in row or len(row) > len(named))
        if self.ruled[index] or gap > WRAP_GAP_EMS:
            return False
        if any(self.ruled[index + 1 : index + 4]) and not any(
            self.values[index : self.ruled.index(True, index)]
        ):
            return gap < 0.55 or line.bold
        if row.keys() == {0}:
            return line.bold and index + 1 < len(self.lines) and gap < self.gaps[index + 1] - TIGHTER_EMS
        return (line.bold and above.bold) or bool(self.value_columns & row.keys())

    def _stands_out(self, end: int, opens_page: bool) -> bool:
        head = {column: cell[0] for row in reversed(self.cells[:end]) for column, cell in row.items()}
        body = slice(end, end + SAMPLE_ROWS)
        rows = [{column: cell[0] for column, cell in row.items()} for row in self.cells[body]]
        is_bolder = self.lines[end - 1].bold and not all(line.bold for line in self.lines[body])
        return bool(rows) and stands_out(head, rows, is_bolder=is_bolder, may_be_plain=not opens_page)

    def rows(self, start: int) -> list[Cells]:
        """The rows that the lines from `start` on make."""
        values = self.values[start:]
        if values and set.intersection(*values) - {0} and min(map(len, self.cells[start:])) > 1:
            return self.cells[start:]
        return _RowJoiner(self, start).rows()


def stands_out(
    head: dict[int, Phrase], rows: list[dict[int, Phrase]], *, is_bolder: bool, may_be_plain: bool
) -> bool:
    """Whether `head` differs from the rows under it as a header does."""
    labels = sum(phrase.text.endswith(":") for phrase in head.values())
    if labels and labels < len(head) <= 2 * labels + 1:
        return False
    if is_bolder:
        return True
    if _has_reference(head[min(head)].text):
        return False
    for column, phrase in head.items():
        below = [row[column] for row in rows if column in row]
        if not has_digit(phrase.text) or is_period(phrase.text):
            numeric = sum(cell.is_value if len(head) == 2 else bool(has_digit(cell.text)) for cell in below)
            if 3 * numeric >= 2 * len(below) > 0:
                return True
    return may_be_plain and len(head) > 2 and not any(has_digit(phrase.text) for phrase in head.values())


class _RowJoiner:
    def __init__(self, grid: Grid, start: int) -> None:
        self.grid, self.start = grid, start
        between = [slice(one + 1, other + 1) for one, other in pairwise(self._anchors())]
        ruled = sum(any(grid.ruled[part]) for part in between)
        self.rules_part_rows = ruled >= 0.7 * len(between) > 0
        widest = [max(grid.gaps[part]) for part in between]
        self.row_gap = (
            median_low(widest) if widest else grid.gaps[start] if 0 < start < len(grid.gaps) else 0.0
        )
        self.values_come_last = False

    def _anchors(self) -> list[int]:
        """Lines of different rows: they have a value or a code in the same column, or are full."""
        grid, body = self.grid, range(self.start, len(self.grid.lines))
        marks = grid.values
        if 6 * sum(map(bool, marks)) < len(body) or sum(map(bool, marks)) < 3:
            marks = [{column for column, cell in row.items() if _is_code(cell[0].text)} for row in grid.cells]
        if counts := Counter([column for index in body for column in marks[index]]):
            key = max(counts, key=lambda column: (counts[column], column))
            if counts[key] > 1:
                return [index for index in body if key in marks[index]]
        fullest = max(map(len, grid.cells[self.start :]), default=0)
        return [index for index in body if len(grid.cells[index]) >= fullest - (fullest > 3)]

    def rows(self) -> list[Cells]:
        grid = self.grid
        rows: list[Cells] = []
        values: set[int] = set()
        for index in range(self.start, len(grid.lines)):
            if rows and self._continues(rows[-1], values, index):
                for column, cell in grid.cells[index].items():
                    rows[-1][column] = rows[-1].get(column, []) + cell
                values |= grid.values[index]
            else:
                rows.append(dict(grid.cells[index]))
                values = set(grid.values[index])
        return rows

    def _is_tight(self, index: int) -> bool:
        """Whether a line is closer to the one above than rows are to each other."""
        grid = self.grid
        if index == len(grid.lines) or grid.ruled[index]:
            return False
        return grid.gaps[index] < max(min(self.row_gap - TIGHTER_EMS, WRAP_GAP_EMS + 0.25), -0.1)

    def _continues(self, row: Cells, row_values: set[int], index: int) -> bool:
        grid = self.grid
        cells, values, gap = grid.cells[index], grid.values[index], grid.gaps[index]
        if grid.ruled[index]:
            return False
        tight = self._is_tight(index)
        if clashing := values & row_values:
            # A second date under the first, or a number that wrapped, beside amounts that stand once.
            enclosed = tight or self.rules_part_rows
            return enclosed and max(row_values) not in clashing and 2 * len(clashing) < len(row_values)
        if _repeats(row, cells) or self._is_field(row, cells):
            return False
        if not self.rules_part_rows and self._stands_alone(index):
            return False
        if tight:
            return True
        if self.rules_part_rows:
            return gap < 2 * WRAP_GAP_EMS and not (values and row_values and 0 in cells and 0 in row)
        if _starts_alike(row, cells) or self._runs_across(row, index):
            return False
        if gap > WRAP_GAP_EMS or (grid.lines[index].bold != grid.lines[index - 1].bold and 0 in cells):
            return False
        if self._is_tight(index + 1) and (
            grid.values[index + 1] or grid.gaps[index + 1] < 0 or gap >= self.row_gap - TIGHTER_EMS / 2
        ):
            return False
        has_amount = bool(row_values - {0})
        if values:
            completes = not has_amount and 0 not in cells and (len(row) > 1 or 0 not in row)
            self.values_come_last |= completes
            return completes
        if self.values_come_last:
            return not has_amount and 0 not in cells
        if cells.keys() & row_values:
            return False
        if 0 not in cells and 2 * len(cells) <= len(row):
            return True
        first = min(cells)
        if first in row and row[first][0].text[0].isupper() and cells[first][0].text[0].islower():
            return cells.keys() <= row.keys()
        return len(cells) < len(row) and all(
            column in grid.cells[index - 1] and self._overflowed(row[column][-1], cell[0], column, index)
            for column, cell in cells.items()
        )

    def _stands_alone(self, index: int) -> bool:
        """Whether a line cannot be the rest of the one above, however close it is."""
        grid = self.grid
        above, cells, em = grid.cells[index - 1], grid.cells[index], grid.lines[index].em
        if len(cells) == 1:
            [(column, [phrase, *_])] = cells.items()
            if phrase.is_value or column not in above or not _ends_in_amount(phrase.text):
                return False
            upper = above[column][0]
            return bool(_ends_in_amount(upper.text)) or phrase.left - upper.left > em / 2
        if not grid.lines[index].has_value:
            return False
        if len(above) == len(cells) == 2 and 0 in above and 0 in cells and grid.lines[index - 1].has_value:
            return not self.start
        column = max(above)
        upper = above[column][-1]
        covered = sum(other > column and cell[0].left < upper.right for other, cell in cells.items())
        # Text that runs over the cells below is a note, or as much a part of the row before.
        is_even = index - 1 > self.start and abs(grid.gaps[index] - grid.gaps[index - 1]) < TIGHTER_EMS
        return covered > (0 if is_even else 1)

    def _is_field(self, row: Cells, cells: Cells) -> bool:
        """Whether a line is one more label and its value, in a short list of such."""
        return (
            not self.start
            and len(self.grid.lines) <= MAX_FIELDS
            and cells.keys() == {0, 1} <= row.keys()
            and cells[0][0].text[0].isupper()
            and not cells[1][0].text[0].islower()
        )

    def _runs_across(self, row: Cells, index: int) -> bool:
        """Whether a line is a note under its row: it runs on beneath another of the row's cells."""
        line, first = self.grid.lines[index], min(self.grid.cells[index])
        return len(line.phrases) == 1 and any(
            column > first and cell[0].left + line.em < line.right for column, cell in row.items()
        )

    def _overflowed(self, above: Phrase, phrase: Phrase, column: int, index: int) -> bool:
        """Whether `phrase` starts with a word that had no room on the line above."""
        if phrase.text[0].islower():
            return True
        room = self.grid.columns[column].right - above.right
        first_word = (phrase.right - phrase.left) * len(phrase.text.split()[0]) / len(phrase.text)
        em = self.grid.lines[index].em
        if room < -em and len(self.grid.cells[index - 1]) > 1:
            # It was not held to the column's width.
            return False
        return (
            room < first_word + em / 4
            and above.right - above.left > 8 * em
            and phrase.left > above.left - em / 4
        )


def _is_amount(phrase: Phrase) -> bool:
    return phrase.is_value and has_cents(phrase.text) is not None


def _repeats(row: Cells, cells: Cells) -> bool:
    """Whether a line has a label and a value of its own where the row has its."""
    shared = [(row[column][-1], cell[0]) for column, cell in cells.items() if column in row]
    has_amount = len(cells) > 1 and any(_is_amount(cell[0]) for cell in cells.values())
    if has_amount and any(_is_amount(above) or _is_amount(phrase) for above, phrase in shared):
        return True
    if len(shared) < 2:
        return False
    if any(above.text.endswith(":") and phrase.text.endswith(":") for above, phrase in shared):
        return True
    return len(shared) == len(row) and (
        shared[-1][1].is_value
        or any(_is_code(above.text) and _is_code(phrase.text) for above, phrase in shared)
    )


def _starts_alike(row: Cells, cells: Cells) -> bool:
    """Whether a line starts with a code like the row's own, and has more."""
    if len(cells) < 2 or 0 not in cells or 0 not in row:
        return False
    above, code = row[0][0].text, cells[0][0].text
    return len(above) == len(code) and bool(_is_code(above) and _is_code(code))


def _is_ruled(above: Line, line: Line, rules: Rules) -> bool:
    # Wider than the text, so not just an underline.
    phrase = line.phrases[-1]
    return rules.crosses(above.middle, line.middle, phrase.left, phrase.right) and rules.crosses(
        above.middle,
        line.middle,
        min(above.left, phrase.left) if len(line.phrases) == 1 else line.left,
        phrase.right,
    )
