"""Makes whole what a page break cuts in a table: a row, or a cell that is merged over several."""

from itertools import pairwise, takewhile

from msgspec.structs import replace

from chunkchef.service.documents import Row, Table, WordBox, pack_boxes, unpack_boxes
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.spelling import is_value
from chunkchef.service.reading.outline.text_kinds import names_sum


def mend_cut_rows(above: Table, below: Table) -> bool:
    """Changes the rows of two parts of a table. False if that takes the last row from `below`."""
    if len(above.rows) == 1 or len(below.rows) == 1:
        return True
    _return_lines_past_carried_sum(above, below)
    for _ in range(_count_rest_of_row(above, below)):
        above.rows[-1] = _joined(above.rows[-1], below.rows.pop(1))
    for column, name in enumerate(above.rows[-1].cells):
        end = next((at for at, row in enumerate(below.rows) if at and row.cells[column]), len(below.rows))
        blank = below.rows[1:end]
        if name and blank and any(_has_merged_cells(table, column) for table in (above, below)):
            # As on its own page, the name is written in each row. Its words have their boxes there.
            below.rows[1:end] = [
                replace(row, cells=[*row.cells[:column], name, *row.cells[column + 1 :]]) for row in blank
            ]
    return len(below.rows) > 1


def _return_lines_past_carried_sum(above: Table, below: Table) -> None:
    """What stands under "Balance brought forward" is the rest of the record before "carried forward"."""
    *_, record, carried = above.rows
    brought = below.rows[1]
    differing = [at for at, cell in enumerate(brought.cells) if cell != carried.cells[at]]
    if record is above.header or record.page_breaks or len(differing) != 1 or not _has_value(carried):
        return
    [column] = differing
    name, _, rest = brought.cells[column].partition("\n")
    is_own_text = rest[:1].islower() or names_sum(brought.cells[column]) or "\n" in carried.cells[column]
    if rest and not is_own_text and names_sum(name) and names_sum(carried.cells[column]):
        start, boxes = len(name) + 1, list(unpack_boxes(brought.boxes))
        moved = [box for box in boxes if box.cell == column and box.start >= start]
        lines = replace(
            brought,
            cells=[rest if at == column else "" for at in range(len(brought.cells))],
            boxes=pack_boxes([it._replace(start=it.start - start, end=it.end - start) for it in moved]),
        )
        above.rows[-2] = _joined(record, lines)
        brought.cells[column], brought.boxes = name, pack_boxes([it for it in boxes if it not in moved])


def _has_value(row: Row) -> bool:
    """Other than in the first column, where a date or a number starts the row."""
    return any(is_value(cell) for cell in row.cells[1:] if cell)


def _count_rest_of_row(above: Table, below: Table) -> int:
    """How many rows after the break are the rest of the one before it, in a table of otherwise whole rows."""
    last, first = above.rows[-1], below.rows[1]
    # The first column starts a row or names a group, unless its sentence goes on.
    if (
        last.page_breaks
        or _has_value(last) == _has_value(first)
        or (first.cells[0] and not first.cells[0][0].islower())
    ):
        return 0
    count = 1 + len(list(takewhile(lambda row: not (row.cells[0] or _has_value(row)), below.rows[2:])))
    pairs = zip(last.cells, first.cells, strict=True)
    goes_on = all(upper and not is_value(upper) for upper, lower in pairs if lower and not is_value(lower))
    others = [*above.rows[1:-1][-tol.SAMPLE_ROWS :], *below.rows[1 + count : tol.SAMPLE_ROWS]]
    # Where other rows are like the half without values, lines were left apart for a reason.
    is_keyed = bool((first if _has_value(last) else last).cells[0])
    are_whole = bool(others) and all(_has_value(row) or bool(row.cells[0]) != is_keyed for row in others)
    return count if goes_on and are_whole else 0


def _joined(row: Row, rest: Row) -> Row:
    pairs = list(zip(row.cells, rest.cells, strict=True))
    starts = [len(upper) + bool(upper and lower) for upper, lower in pairs]
    moved = [
        box._replace(start=box.start + starts[box.cell], end=box.end + starts[box.cell])
        for box in unpack_boxes(rest.boxes)
    ]
    cells = ["\n".join(filter(None, pair)) for pair in pairs]
    return replace(
        row, cells=cells, boxes=row.boxes + pack_boxes(moved), page_breaks=row.page_breaks or starts
    )


def _has_merged_cells(table: Table, column: int) -> bool:
    """A merged cell's name is written in each of its rows, and has the same box in each."""

    def boxes(row: Row) -> list[WordBox]:
        return [box for box in unpack_boxes(row.boxes) if box.cell == column]

    return any(
        one.cells[column] == other.cells[column] != "" and boxes(one) == boxes(other) != []
        for one, other in pairwise(table.rows[1:])
    )
