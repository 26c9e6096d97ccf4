"""Tells a table's records from its group labels, its sums and the fragments of wrapped rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from chunkchef.service.documents import Role, Row, Table
from chunkchef.service.reading.outline.text_kinds import (
    is_numbered,
    may_be_label,
    may_name_sum,
    mentions_sum,
    names_sum,
    names_sum_of,
    shape_of,
)

MAX_SAMPLED_ROWS = 200
# A group, its subgroup and one more. A longer run of rows with one cell is a list or a wrapped text.
MAX_LABELS = 3
# Where this share of the rows has an amount, one without is the rest of a record, which may take three lines.
MIN_SHARE_WITH_FIGURES = 0.3
# A date is printed once a day if this share of the records lack it, and at most this share repeat it.
MIN_UNDATED_SHARE = 0.1
MAX_REPEATED_DATES_SHARE = 0.2
# A running number may stand before the date.
MAX_DAY_COLUMN = 1

_FIGURE_CELL = re.compile(r"\W{0,3}(?:[A-Z]{3} )?\d")
_DATE_CELL = re.compile(
    r"\d{1,4}[./年-]\d\d?(?:[./月-]\d{0,4}日?)?"
    r"|(?:[^\W\d]+,? )?(?:\d\d?\w{0,2}[. -]*[^\W\d]{3,9}|[^\W\d]{3,9}\.? \d\d?)\.?(?:,?[ -]?\d{2,4})?"
)

# What a row is by the cells that it fills, and what its name must pass to make it a sum instead.
_Filling = tuple[Role, Callable[[str], bool] | None]


def mark_table(parts: Sequence[Table]) -> None:
    """`parts` are one table's, page by page, and are judged together."""
    record = Role.RECORD
    rows = [row for part in parts for row in part.rows[1:] if row.role is record]
    if not rows:
        return
    usual = _UsualRecord(rows[:: len(rows) // MAX_SAMPLED_ROWS + 1])
    header = parts[0].header.cells
    is_plain = True
    for row in rows:
        cells = row.cells
        if cells == header:
            row.role, is_plain = Role.HEADER, False
        elif "" in cells or may_name_sum(cells[0]):
            row.role = usual.role_of(cells)
            is_plain = is_plain and row.role is record and all(cells[: MAX_DAY_COLUMN + 1])
    if is_plain:
        return
    if Role.FRAGMENT in [row.role for row in rows]:
        _mark_labels(rows, usual)
        _unmark_notes_in_groups(rows)
        _mark_labels_after_sums(rows)
    columns = range(min(len(header), MAX_DAY_COLUMN + 1))
    day_column = next((column for column in columns if _prints_each_day_once(rows, column)), None)
    for part in parts:
        part.day_column = day_column


def is_dated_sum(row: Row, column: int | None) -> bool:
    """As in "2 May | Balance brought forward": its date holds for the rows below, as a record's does."""
    return row.role is Role.SUM and column is not None and bool(_DATE_CELL.fullmatch(row.cells[column]))


class _UsualRecord:
    def __init__(self, sample: Sequence[Row]) -> None:
        counts = sorted(_filled(row.cells) for row in sample)
        # The upper quartile, since wrapped lines may well be most of the rows.
        self.filled = counts[3 * len(counts) // 4]
        full = [row.cells for row in sample if _filled(row.cells) >= self.filled]
        self.first_cell_shapes = {shape_of(cells[0]) for cells in full if cells[0]}
        self._figure_columns = [
            column
            for column, cells in enumerate(zip(*(row.cells for row in sample), strict=False))
            if column and 2 * sum(map(bool, map(_FIGURE_CELL.match, cells))) > _filled(cells)
        ]
        with_figures = sum(any(row.cells[column] for column in self._figure_columns) for row in sample)
        self._has_figures = with_figures >= len(sample) * MIN_SHARE_WITH_FIGURES
        self._always_filled = [
            column for column, cells in enumerate(zip(*full, strict=False)) if "" not in cells
        ]
        self._known: dict[tuple[bool, ...], _Filling] = {}

    def role_of(self, cells: list[str]) -> Role:
        # A bank's rows have a debit or a credit, so a long table has few ways to be filled.
        if (filling := self._known.get(filled := tuple(map(bool, cells)))) is None:
            filling = self._known[filled] = self._filling(filled)
        role, is_sum = filling
        for cell in cells:
            if cell and not cell[0].isdigit():
                return Role.SUM if is_sum and is_sum(cell) else role
        return role

    def _filling(self, cells: tuple[bool, ...]) -> _Filling:
        filled = sum(cells)
        if filled == len(cells):
            return Role.RECORD, names_sum
        has_figure = any(cells[column] for column in self._figure_columns)
        is_lacking = filled < self.filled and not all(cells[column] for column in self._always_filled)
        is_sparse = filled < self.filled and (filled == 1 or 2 * filled < self.filled)
        is_fragment = is_sparse or (self._has_figures and not has_figure and filled <= self.filled)
        is_sum = mentions_sum if is_lacking and has_figure else names_sum
        return Role.FRAGMENT if is_fragment else Role.RECORD, is_sum if filled > 1 else None


def _mark_labels(rows: Sequence[Row], usual: _UsualRecord) -> None:
    """A row with only its first cell filled is a label, unless it looks like the records around it."""
    label_shapes: set[str] = set()
    runs = _lone_first_cells(rows)
    if _are_notes(runs, rows):
        return
    for first, run in runs:
        # "North" among names of firms can be told only by its place.
        opens_group = first == 0 or rows[first - 1].role is Role.SUM
        for row in run if len(run) <= MAX_LABELS else ():
            text = row.cells[0]
            shape = shape_of(text)
            is_unlike_records = shape in label_shapes or shape not in usual.first_cell_shapes
            opens_group = (
                may_be_label(text)
                and not text.split()[0].islower()
                and (is_unlike_records or (opens_group and not is_numbered(shape)))
            )
            if opens_group:
                row.role = Role.LABEL
                label_shapes.add(shape)


def _are_notes(runs: Sequence[tuple[int, list[Row]]], rows: Sequence[Row]) -> bool:
    """Labels stand before their records. Here a record comes first, and most have a lone cell below."""
    records = sum(row.role is Role.RECORD for row in rows)
    return rows[0].role is Role.RECORD and 2 * len(runs) > records


def _unmark_notes_in_groups(rows: Sequence[Row]) -> None:
    """Between "North" and "Total North", a lone "Delivered late" does not end the group."""
    opening: Row | None = None
    later: list[Row] = []
    for before, row in zip((None, *rows), rows, strict=False):
        if row.role is Role.LABEL:
            if before is None or before is opening or before.role is Role.SUM:
                opening, later = row, []
            else:
                later.append(row)
        elif row.role is Role.SUM and opening and later:
            text = " ".join(row.cells)
            if [it for it in (opening, *later) if names_sum_of(text, it.cells[0])] == [opening]:
                for note in later:
                    note.role = Role.FRAGMENT
            opening = None


def _mark_labels_after_sums(rows: Sequence[Row]) -> None:
    """Fragments that fill the same columns are labels if one opens the table and the others follow sums.

    A ledger has such: "4000 | Sales", its entries, "Total", "5000 | Rent".
    """
    places: defaultdict[tuple[bool, ...], list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        if row.role is Role.FRAGMENT and may_be_label("".join(row.cells)):
            places[tuple(map(bool, row.cells))].append(at)
    for alike in places.values():
        if len(alike) > 1 and alike[0] == 0 and all(rows[at - 1].role is Role.SUM for at in alike[1:]):
            for at in alike:
                rows[at].role = Role.LABEL


def _lone_first_cells(rows: Sequence[Row]) -> list[tuple[int, list[Row]]]:
    """Each run of fragments that have only a first cell, with the index of its first."""
    runs: list[tuple[int, list[Row]]] = []
    for at, row in enumerate(rows):
        if row.role is Role.FRAGMENT and row.cells[0] and not any(row.cells[1:]):
            if not runs or runs[-1][0] + len(runs[-1][1]) < at:
                runs.append((at, []))
            runs[-1][1].append(row)
    return runs


def _prints_each_day_once(rows: Sequence[Row], column: int) -> bool:
    if all(row.cells[column] for row in rows):
        return False
    entries = (row for row in rows if row.role in (Role.RECORD, Role.FRAGMENT))
    dates = [row.cells[column] for row in entries if row.cells[column]]
    records = [row for row in rows if row.role is Role.RECORD]
    return (
        (bool(dates) or any(is_dated_sum(row, column) for row in rows))
        and sum(not row.cells[column] for row in records) >= max(len(records) * MIN_UNDATED_SHARE, 1)
        and sum(one == other for one, other in pairwise(dates)) <= len(dates) * MAX_REPEATED_DATES_SHARE
        and all(map(_DATE_CELL.fullmatch, dates))
        and (column == 0 or _follows_running_number(records, column))
    )


def _follows_running_number(records: Sequence[Row], column: int) -> bool:
    """Beside a name, or as "Paid on", a blank date means none."""
    return bool(records[0].cells[column]) and all(row.cells[0].rstrip(".").isdigit() for row in records)


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")
