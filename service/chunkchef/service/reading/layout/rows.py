"""A grid's lines to rows.

A line is a row of its own unless the table shows otherwise. It can show that by rules between its rows, by
more space between rows than inside them, or by the end of its records at which their amounts stand.
"""

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.grids import Cells, Grid
from chunkchef.service.reading.layout.records import Records, are_alike, runs_on
from chunkchef.service.reading.layout.spelling import has_cents, has_digit, is_labelled


def grid_to_rows(grid: Grid) -> list[Cells]:
    cells = grid.cells[grid.header_lines :]
    last = len(grid.columns) - 1
    if all(last in line and line[last][0].is_value for line in cells):
        # Each line has its own amount.
        return cells
    if all(line.is_under_rule for line in grid.lines[grid.header_lines + 1 :]):
        return cells
    records = Records(grid)
    rows: list[Cells] = []
    start = 0
    for index, line in enumerate(cells):
        if (
            rows
            and not records.lines[index].is_under_rule
            and _NextLine(records, rows[-1], start, index).joins()
        ):
            for column, cell in line.items():
                rows[-1][column] = rows[-1].get(column, []) + cell
        else:
            rows.append(dict(line))
            start = index
    return rows


class _NextLine:
    """Line `index`, under the row that the lines from `start` on have made."""

    def __init__(self, records: Records, row: Cells, start: int, index: int) -> None:
        self._records, self._row, self._start, self._index = records, row, start, index
        self._line, self._above, self._gap = (
            records.cells[index],
            records.cells[index - 1],
            records.gaps[index],
        )
        self._row_has_amounts = any(map(records.has_amounts, range(start, index)))

    def joins(self) -> bool:
        """The first kind of evidence that the table has decides."""
        records, index = self._records, self._index
        if self._has_amounts_of_its_own() or self._is_field():
            return False
        if (self._row_has_amounts and (_names_a_group(self._line) or self._is_bold_label())) or (
            _names_a_group(self._row) and 0 in self._line and self._line[0][0].text[0].isupper()
        ):
            return False
        if self._gap < -tol.LEVEL_EMS and self._line.keys().isdisjoint(self._above):
            return self._joins_centred()
        if records.is_note(self._start):
            return self._goes_on_with_note()
        if records.is_note(index) and not self._is_under_text():
            return False
        if records.is_enclosed(index):
            return self._joins_between_rules()
        if (
            index + 1 in records.anchors
            and runs_on(self._line, records.cells[index + 1])
            and self._row_has_amounts
        ):
            # It starts the sentence of the next record.
            return False
        if records.is_tight(index):
            return self._joins_by_spacing()
        is_even = self._gap <= records.wrap_gap and (
            not records.is_tight(index + 1) or (len(self._row) == 1 and runs_on(self._row, self._line))
        )
        return is_even and not records.is_note(index) and self._joins_evenly_spaced()

    def _has_amounts_of_its_own(self) -> bool:
        records, taken = self._records, range(self._start, self._index)
        own = records.amounts[self._index]
        if self._index in records.anchors and not records.anchors.isdisjoint(taken):
            return not (own and self._line.keys().isdisjoint(self._row))
        amounts = {column for index in taken for column in records.amounts[index]}
        # A second date under the first is no clash, beside amounts that stand once.
        is_most_once = tol.most(len(amounts - own), len(amounts))
        return any(self._line[at][0].is_amount or not is_most_once for at in own & amounts)

    def _is_field(self) -> bool:
        """Whether it has a label and a value of its own, where the row has its."""
        row, line = self._row, self._line
        shared = line.keys() & row.keys()
        # Between rules, a wrapped name and the wrapped cell beside it would pass for such a pair.
        may_be_pairs = not self._records.are_ruled or len(row) < tol.MIN_ROW_CELLS
        for at in shared:
            above, label = row[at][-1], line[at][0]
            # "Net: 10.00" over "Tax: 1.90"
            are_sums = (
                ":" in label.text and has_cents(above.words[-1].text) and has_cents(label.words[-1].text)
            )
            if are_sums or (above.is_label and label.is_label):
                return True
            if may_be_pairs and at + 1 in shared and label.text[0].isupper():
                upper, value = row[at + 1][-1], line[at + 1][0]
                is_form = not self._records.has_header and (
                    len(row) <= tol.MIN_ROW_CELLS or label.bold > value.bold
                )
                has_code = any(len(each.words) == 1 and has_digit(each.text) for each in (upper, value))
                if has_code or (is_form and not value.text[0].islower()):
                    return True
        return False

    def _is_bold_label(self) -> bool:
        """Rules, shading and padding are often a record's alone, and pass over the labels of groups."""
        cell = self._line.get(0)
        if len(self._line) > 1 or not (cell and cell[0].bold) or cell[0].text[0].islower():
            return False
        is_rest = self._overflowed(0) or self._gap < -tol.LEVEL_EMS
        return self._is_bolder() or (self._records.lines[self._start].bold and not is_rest)

    def _joins_centred(self) -> bool:
        """Cells that are centred beside each other, unless all amounts stand half a line lower."""
        after = self._index + 1
        is_of_next = after in self._records.anchors and self._records.gaps[after] < -tol.LEVEL_EMS
        return not (is_of_next and self._row_has_amounts)

    def _goes_on_with_note(self) -> bool:
        """A note never joins the record below it, but its own lines are one text."""
        above, line = self._above, self._line
        if self._gap >= tol.WRAP_GAP_EMS or len(line) > 1 or line.keys() != above.keys():
            return False
        column = min(line)
        return above[column][-1].is_prose and not is_labelled(line[column][0].text) and are_alike(above, line)

    def _is_under_text(self) -> bool:
        """Under a record's text, and not in the first column, where the label of a group stands."""
        row = self._row
        return self._row_has_amounts and all(
            at and at in row and not row[at][0].is_value for at in self._line
        )

    def _joins_between_rules(self) -> bool:
        if len(self._row) == 1 and not self._row_has_amounts:
            # Where the rule is under each record's first line, the text after it is of the record above.
            is_closer = self._gap < self._records.gaps[self._start] - tol.TIGHTER_EMS
            is_wrapped = any(map(self._overflowed, self._line))
            return (is_closer or is_wrapped) and are_alike(self._above, self._line)
        return self._gap < tol.BLANK_LINE_EMS

    def _joins_by_spacing(self) -> bool:
        if self._row_has_amounts:
            return True
        row = self._row
        is_label = row.keys() == {0} and (row[0][-1].bold or row[0][-1].is_label)
        may_end_another = self._records.may_trail(self._index - 1) and not runs_on(self._above, self._line)
        return (
            self._gap < tol.WRAP_GAP_EMS
            and are_alike(self._above, self._line)
            and not (is_label or may_end_another)
        )

    def _joins_evenly_spaced(self) -> bool:
        records, row, line = self._records, self._row, self._line
        if self._is_bolder() or (self._row_has_amounts and records.has_amounts(self._index)):
            return False
        if runs_on(row, line):
            return True
        is_wrapped = all(map(self._overflowed, line))
        if records.has_key(line):
            return self._row_has_amounts and is_wrapped and not has_digit(line[min(line)][0].text)
        if not self._row_has_amounts:
            is_started = records.has_key(row) or (records.amounts_line == "last" and records.text_column > 0)
            is_free = records.text_column in row and records.amounts[self._index].isdisjoint(row)
            is_label = records.lines[self._start].bold > records.lines[self._index].bold
            return is_started and is_free and not is_label and records.amounts_line != "first"
        # In the first column a line may be the label of a group, and one of several cells may be a row.
        is_plain = len(line) == 1 and 0 not in line and not records.columns[min(line)].holds_values
        return records.amounts_line == "first" and (is_plain or is_wrapped)

    def _is_bolder(self) -> bool:
        return any(
            cell[0].bold > self._row[at][-1].bold for at, cell in self._line.items() if at in self._row
        )

    def _overflowed(self, column: int) -> bool:
        return self._records.overflows(self._row, self._line, column)


def _names_a_group(line: Cells) -> bool:
    """Such as "Adjustments:"."""
    return len(line) == 1 and 0 in line and line[0][-1].is_label and line[0][0].text[0].isupper()


def with_labels_gathered(rows: list[Cells]) -> list[Cells]:
    """A group's label with a remark at the far end of its line becomes a row with one cell."""
    if 2 not in map(len, rows):
        return rows
    last = max(map(max, rows))
    ends = [row[last][0] for row in rows if last in row]
    if last < tol.MIN_ROW_CELLS or tol.most(sum(not end.is_value for end in ends), len(ends)):
        return rows

    def is_label(row: Cells) -> bool:
        if len(row) != 2 or row.keys() != {0, last} or row[0][0].is_value:
            return False
        return not has_digit(row[last][0].text) and any(map(str.islower, row[last][0].text))

    return [{0: row[0] + row[last]} if is_label(row) else row for row in rows]
