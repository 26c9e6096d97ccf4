"""A grid's lines to what they show, taken together, about where its records start and end."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import Literal

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.grids import Cells, Grid
from chunkchef.service.reading.layout.lines import wrap_gap_among


class Records:
    """Lines are counted from the first below the header.

    Left of the column with the most text stand a record's keys, such as its date; right of it, its amounts.
    """

    def __init__(self, grid: Grid) -> None:
        self.columns, self.has_header = grid.columns, grid.header_lines > 0
        self.lines, self.cells = grid.lines[grid.header_lines :], grid.cells[grid.header_lines :]
        letters: defaultdict[int, int] = defaultdict(int)
        for line in self.cells[: 2 * tol.SAMPLE_ROWS]:
            for at, cell in line.items():
                if not cell[0].is_value:
                    letters[at] += len(cell[0].text)
        self.text_column = text = max(letters, key=letters.__getitem__, default=0)
        of_values = {at for at, column in enumerate(grid.columns) if column.holds_values}
        of_amounts = {at for at in of_values if at > text} or of_values
        # For each line, the columns in which it has an amount, or a hyphen in place of one.
        self.amounts = [
            {
                at
                for at, cell in line.items()
                if (at in of_amounts and (cell[0].is_value or cell[0].text == "-"))
                or (at > text and cell[0].is_amount)
            }
            for line in self.cells
        ]
        # The white space above each line, in ems: in the column of text, if the line above has text too.
        self.gaps = [line.gap for line in self.lines]
        for index, (above, line) in enumerate(pairwise(self.cells), 1):
            if text in above and text in line:
                upper, lower = above[text][0].words[0], line[text][0].words[0]
                self.gaps[index] = 2 * (lower.top - upper.bottom) / (upper.em + lower.em)
        self.wrap_gap = wrap_gap_among(self.gaps[1:])
        # One line of each record.
        self.anchors = set(self._lines_with_amounts() or self._starts_of_wrapped_rows() or self._full_lines())
        between = [slice(one + 1, other + 1) for one, other in pairwise(sorted(self.anchors))]
        ruled = sum(any(line.is_under_rule for line in self.lines[part]) for part in between)
        self.are_ruled = tol.nearly_all(ruled, len(between))
        # The lines under the widest gap between two records, and how wide that usually is. For a single
        # record, the gap under the header must do.
        self.widest = {max(range(part.start, part.stop), key=self.gaps.__getitem__) for part in between}
        under_header = self.gaps[0] if self.has_header and any(self.amounts) else 0
        self.gap = median_low([self.gaps[index] for index in self.widest] or [under_header])

    def _lines_with_amounts(self) -> list[int]:
        counts = Counter([column for own in self.amounts for column in own])
        main = max(counts, key=lambda column: (counts[column], column), default=None)
        return [
            index
            for index, own in enumerate(self.amounts)
            if main in own or any(self.cells[index][column][0].is_amount for column in own)
        ]

    def _starts_of_wrapped_rows(self) -> list[int]:
        """The lines under a rule or a wider gap, if the lines between them read as their rest."""
        leading = min(self.gaps[1:], default=0)
        starts, rests = [0], []
        for index, (line, cells) in enumerate(zip(self.lines[1:], self.cells[1:], strict=True), 1):
            first = self.cells[starts[-1]]
            if line.is_under_rule or self.gaps[index] > leading + tol.TIGHTER_EMS:
                starts.append(index)
            else:
                rests.append(cells.keys() < first.keys())
        return starts if len(starts) > 1 and tol.nearly_all(sum(rests), len(rests)) else []

    def _full_lines(self) -> list[int]:
        fullest = max(map(len, self.cells), default=0)
        return [index for index, line in enumerate(self.cells) if tol.nearly_all(len(line), fullest)]

    def has_key(self, line: Cells) -> bool:
        return any(at < self.text_column and (at == 0 or cell[0].is_value) for at, cell in line.items())

    def has_amounts(self, index: int) -> bool:
        return index in self.anchors or bool(self.amounts[index])

    def is_note(self, index: int) -> bool:
        """Whether a line is a text that runs on under a later column."""
        return not self.has_amounts(index) and any(
            cell[-1].right > column.left + cell[-1].em and column.cells > 1
            for at, cell in self.cells[index].items()
            for column in self.columns[at + 1 :]
        )

    @cached_property
    def amounts_line(self) -> Literal["first", "last"] | None:
        """The line of a record on which its amounts stand, as the plain starts and ends of records show."""
        count, first, last = len(self.cells), 0, 0
        # Text that could be the rest of the record above, or the start of the one below.
        loose = {
            at
            for at in range(count)
            if not (self.has_amounts(at) or self.has_key(self.cells[at]) or self.is_note(at))
        }
        for index in range(count):
            following = next((at for at in range(index + 1, count) if at not in loose), count)
            if index in loose and index == 0:
                last += following in self.anchors and are_alike(self.cells[0], self.cells[following])
            elif index in loose:
                first += (
                    following == index + 1 and not self.lines[index].bold and self._starts_record(following)
                )
            elif (
                not self.has_amounts(index)
                and self.has_key(self.cells[index])
                and self.text_column in self.cells[index]
            ):
                last += following in self.anchors and not self._starts_record(following)
        # A bold first line may as well be the label of a group.
        if not first and (not last or self.lines[0].bold) and self._are_rests(loose):
            return "first"
        if first and last and 0 in loose and count - 1 in self.anchors:
            # It starts with text and ends with amounts, so each date may stand on its record's last line.
            return None
        return "first" if tol.nearly_all(first, first + last) else "last" if last and not first else None

    def _are_rests(self, loose: set[int]) -> bool:
        """Whether each follows a full line. One may do so by chance, as the label of a group."""
        plain = [at for at in loose if not self.lines[at].bold]
        if len(plain) < 2:
            return False
        wraps = [False, *(self.overflows(*pair, self.text_column) for pair in pairwise(self.cells)), False]
        # A text that is full as well may go on in the line under it.
        return all(wraps[at] for at in plain) and sum(not wraps[at + 1] for at in plain) > 1

    def overflows(self, upper: Cells, lower: Cells, column: int) -> bool:
        """Whether the lower cell starts with a word that had no room in the upper one."""
        if column not in upper or column not in lower:
            return False
        above, phrase = upper[column][-1], lower[column][0]
        slack, room = tol.ALIGNED_EMS * phrase.em, self.columns[column].right - above.right
        is_full = room < phrase.words[0].right - phrase.left + slack
        is_wide = above.right - above.left > tol.MIN_PROSE_EMS * phrase.em
        return is_full and is_wide and phrase.left > above.left - slack and not phrase.is_label

    def may_trail(self, index: int) -> bool:
        """Whether a line may end the record above: the table starts with amounts and ends with its like."""
        end = self._last_before_totals
        is_loose = not (self.has_amounts(end) or self.has_key(self.cells[end]))
        # If it stands close to its record, then spacing does show whose a line is.
        is_set_off = self.gaps[end] >= self.gap - tol.TIGHTER_EMS
        return 0 in self.anchors and is_loose and is_set_off and are_alike(self.cells[index], self.cells[end])

    @cached_property
    def _last_before_totals(self) -> int:
        end = len(self.cells) - 1
        while (
            end
            and self.has_amounts(end)
            and (self.lines[end].phrases[0].bold or self.text_column not in self.cells[end])
        ):
            end -= 1
        return end

    def _starts_record(self, index: int) -> bool:
        """Whether a line is surely not the rest of the one above, or the table has ended."""
        if index == len(self.cells) or self.lines[index].is_under_rule:
            return True
        line = self.cells[index]
        return index in self.anchors and (self.has_key(line) or self.lines[index].phrases[0].bold)

    def is_enclosed(self, index: int) -> bool:
        """Whether rules part the rows, and a line stands between two of them with just one record."""
        if not self.are_ruled:
            return False
        lines = self.lines
        start = next(at for at in range(index, -1, -1) if lines[at].is_under_rule or at == 0)
        end = next((at for at in range(index + 1, len(lines)) if lines[at].is_under_rule), len(lines))
        return len(self.anchors.intersection(range(start, end))) <= 1

    def is_tight(self, index: int) -> bool:
        """Whether a line is closer to the one above than records are to each other."""
        if index == len(self.gaps) or index in self.widest or self.lines[index].is_under_rule:
            return False
        return self.gaps[index] < min(self.gap - tol.TIGHTER_EMS, tol.WRAP_GAP_EMS + tol.SET_OFF_EMS)


def runs_on(upper: Cells, lower: Cells) -> bool:
    """Whether the lower line goes on with a sentence that a cell above has started."""
    pairs = [(upper[at], cell[0]) for at, cell in lower.items() if at in upper]
    return any(
        rest.text[0].islower() and cell[0].text[0].isupper() and not cell[-1].is_label for cell, rest in pairs
    )


def are_alike(upper: Cells, lower: Cells) -> bool:
    """Whether the texts that two lines have in the same columns are set as the lines of one cell are."""
    return not upper.keys().isdisjoint(lower) and all(
        below.em - above.em < 2 * tol.EXACT_EMS * above.em
        and above.bold >= below.bold
        and (above.is_aligned_with(below) or 0 < below.left - above.left < tol.WIDEST_SPACE_EMS * above.em)
        for above, below in [(upper[at][0], cell[0]) for at, cell in lower.items() if at in upper]
    )
