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
    if all(len(line) > 1 and last in line and line[last][0].is_value for line in cells):
        return cells
    records = Records(grid)
    rows: list[Cells] = []
    start = 0
    for index, line in enumerate(cells):
        if rows and _continues(records, rows[-1], range(start, index)):
            for column, cell in line.items():
                rows[-1][column] = rows[-1].get(column, []) + cell
        else:
            rows.append(dict(line))
            start = index
    return rows


def _continues(records: Records, row: Cells, taken: range) -> bool:
    """Whether the next line belongs to the row that the `taken` lines have made."""
    index = taken.stop
    line, above, gap = records.cells[index], records.cells[index - 1], records.gaps[index]
    if records.lines[index].is_under_rule or _clashes(records, row, taken) or _is_field(records, row, line):
        return False
    has_amounts = any(map(records.has_amounts, taken))
    if gap < -tol.LEVEL_EMS and line.keys().isdisjoint(above):
        # Cells that are centred beside each other, unless all amounts stand half a line lower.
        is_next = index + 1 in records.anchors and records.gaps[index + 1] < -tol.LEVEL_EMS
        return not (is_next and has_amounts)
    if records.is_note(taken.start) and not has_amounts:
        return gap < tol.WRAP_GAP_EMS and _continues_note(above, line)
    is_under_text = all(at and at in row and not row[at][0].is_value for at in line)
    if records.is_note(index) and not (has_amounts and is_under_text):
        return False
    is_label = row.keys() == {0} and (row[0][-1].bold or row[0][-1].is_label)
    if _is_enclosed(records, index):
        if len(row) == 1 and not has_amounts and index in records.anchors:
            # Where the rule is under each record's first line, the text after it is of the record above.
            is_closer = gap < records.gaps[taken.start] - tol.TIGHTER_EMS
            is_wrapped = any(at in line and records.overflowed(row[at][-1], line[at][0], at) for at in row)
            return runs_on(row, line) or ((is_closer or is_wrapped) and are_alike(above, line))
        # Shading that changes from record to record passes over the labels of groups.
        is_label_below = line.keys() == {0} and _is_bolder(line, row)
        return gap < tol.BLANK_LINE_EMS and not is_label_below
    if has_amounts and index + 1 in records.anchors and runs_on(line, records.cells[index + 1]):
        # It starts the sentence of the next record.
        return False
    if _is_tight(records, index):
        is_doubtful = records.has_key(line) and records.may_trail(index - 1) and not runs_on(above, line)
        is_start = gap < tol.WRAP_GAP_EMS and are_alike(above, line) and not (is_label or is_doubtful)
        return has_amounts or is_start
    if gap > tol.WRAP_GAP_EMS or _is_tight(records, index + 1) or records.is_note(index):
        return False
    return _continues_evenly(records, row, index, has_amounts=has_amounts)


def _continues_note(above: Cells, line: Cells) -> bool:
    """A note never joins the record below it, but its own lines are one text."""
    if len(line) > 1 or line.keys() != above.keys():
        return False
    end, start = above[min(line)][-1], line[min(line)][0]
    return (
        (start.text[0].islower() or end.is_prose) and not is_labelled(start.text) and are_alike(above, line)
    )


def _clashes(records: Records, row: Cells, taken: range) -> bool:
    """Whether the row and the next line each have amounts of their own."""
    line, own = records.cells[taken.stop], records.amounts[taken.stop]
    amounts = {column for index in taken for column in records.amounts[index]}
    if taken.stop in records.anchors and not records.anchors.isdisjoint(taken):
        return not (own and line.keys().isdisjoint(row))
    # A second date under the first is no clash, beside amounts that stand once.
    return any(
        line[at][0].is_amount or not tol.most(len(amounts - own), len(amounts)) for at in own & amounts
    )


def _is_field(records: Records, row: Cells, line: Cells) -> bool:
    """Whether a line has a label and a value of its own, where the row has its."""
    shared = line.keys() & row.keys()
    # Between rules, a wrapped name and the wrapped cell beside it would pass for such a pair.
    may_be_pairs = not records.are_ruled or len(row) < tol.MIN_ROW_CELLS
    for at in shared:
        above, label = row[at][-1], line[at][0]
        # "Net: 10.00" over "Tax: 1.90"
        are_sums = ":" in label.text and has_cents(above.words[-1].text) and has_cents(label.words[-1].text)
        if are_sums or (len(line) > 1 and above.is_label and label.is_label):
            return True
        if may_be_pairs and at + 1 in shared and label.text[0].isupper():
            upper, value = row[at + 1][-1], line[at + 1][0]
            is_form = not records.has_header and (len(row) <= tol.MIN_ROW_CELLS or label.bold > value.bold)
            has_code = any(len(each.words) == 1 and has_digit(each.text) for each in (upper, value))
            if has_code or (is_form and not value.text[0].islower()):
                return True
    return False


def _is_bolder(line: Cells, row: Cells) -> bool:
    return any(line[at][0].bold > row[at][-1].bold for at in line if at in row)


def _is_enclosed(records: Records, index: int) -> bool:
    """Whether rules part the table's rows, and a line stands between two of them with just one record."""
    if not records.are_ruled:
        return False
    lines = records.lines
    start = next(at for at in range(index, -1, -1) if lines[at].is_under_rule or at == 0)
    end = next((at for at in range(index + 1, len(lines)) if lines[at].is_under_rule), len(lines))
    return len(records.anchors.intersection(range(start, end))) <= 1


def _is_tight(records: Records, index: int) -> bool:
    """Whether a line is closer to the one above than records are to each other."""
    if index == len(records.gaps) or index in records.widest or records.lines[index].is_under_rule:
        return False
    return records.gaps[index] < min(records.gap - tol.TIGHTER_EMS, tol.WRAP_GAP_EMS + tol.SET_OFF_EMS)


def _continues_evenly(records: Records, row: Cells, index: int, *, has_amounts: bool) -> bool:
    """The same as `_continues`, where neither rules nor spacing tell."""
    line = records.cells[index]
    if _is_bolder(line, row) or (has_amounts and records.has_amounts(index)):
        return False
    if runs_on(row, line):
        return True
    is_wrapped = all(at in row and records.overflowed(row[at][-1], cell[0], at) for at, cell in line.items())
    if records.has_key(line):
        return has_amounts and is_wrapped and len(line) < len(row) and not has_digit(line[min(line)][0].text)
    if not has_amounts:
        is_started = records.has_key(row) or (records.amounts_line == "last" and records.text_column > 0)
        is_next = records.has_amounts(index) or records.amounts_line != "first"
        return (
            is_started and is_next and records.text_column in row and records.amounts[index].isdisjoint(row)
        )
    # In the first column a line may be the label of a group, and one of several cells may be a row.
    is_plain = len(line) == 1 and 0 not in line and not records.columns[min(line)].holds_values
    return records.amounts_line == "first" and (is_plain or is_wrapped)


def with_labels_gathered(rows: list[Cells]) -> list[Cells]:
    """A group's label with a remark at the far end of its line becomes a row with one cell."""
    last = max(map(max, rows), default=0)
    ends = [row[last][0] for row in rows if last in row]
    if last < tol.MIN_ROW_CELLS or tol.most(sum(not end.is_value for end in ends), len(ends)):
        return rows

    def is_label(row: Cells) -> bool:
        if len(row) != 2 or row.keys() != {0, last} or row[0][0].is_value:
            return False
        return not has_digit(row[last][0].text) and any(map(str.islower, row[last][0].text))

    return [{0: row[0] + row[last]} if is_label(row) else row for row in rows]
