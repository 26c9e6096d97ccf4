"""Where each record takes several rows of a table, its main row is the one with its amount or id.

Any of its rows may have the most values, but only rows of one kind have their columns in common.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence

from chunkchef.service.documents import Role
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

# The rows of one record are at most this far from its main row.
MAX_ROWS_TO_MAIN = 3
SAMPLED_RECORDS = 16

_Placed = list[tuple[Record, IndexedRow]]


def leave_fragments(records: Sequence[Record], index: ExcerptIndex) -> None:
    """A form's record that a page break cuts stands where it begins, although the rest may hold more."""
    taken = {record.row for record in records}
    for record in records:
        rest = record.row
        if rest and rest.role is Role.FRAGMENT and (start := index.starts_of_cut_records.get(rest)):
            claims = [it for it in record.claims if start not in taken or not index.hits(rest, it)]
            # A number may be a part of any cell by chance.
            if any((index.hits if type(it.value) is str else index.cell_hits)(start, it) for it in claims):
                record.row = start


def lead_by_one_field(records: Sequence[Record], index: ExcerptIndex) -> None:
    taken = {record.row for record in records}
    free = {row for row in index.rows if row.names and row.role is Role.RECORD and row not in taken}
    tables: defaultdict[Hashable, _Placed] = defaultdict(list)
    for record in records if free else ():
        if record.row and record.row.names:
            tables[record.row.table].append((record, record.row))
    for table in {row.table for row in free} & tables.keys():
        _lead(tables[table], free, index)


def _lead(placed: _Placed, free: set[IndexedRow], index: ExcerptIndex) -> None:
    # The different figures that each field has in each column. Among equals, the last amount leads.
    figures: defaultdict[tuple[bool, int, str], set[str]] = defaultdict(set)
    for record, row in placed[:: len(placed) // SAMPLED_RECORDS + 1]:
        for claim in (it for it in record.claims if DIGIT.search(it.key)):
            for hit in _cells_near(row, claim, free, index):
                figures[not isinstance(claim.value, str), hit.cell, claim.name].add(claim.key)
    *_, leading = max(figures, key=lambda field: (len(figures[field]), field), default=[""])
    for record, row in placed:
        for claim in (it for it in record.claims if it.name == leading and not index.cell_hits(row, it)):
            others = [hit.row for hit in _cells_near(row, claim, free, index)]
            # A row like its own is another record's, which the model skipped.
            if unlike := [it for it in others if not (it.is_like(row) and row.is_like(it))]:
                record.row = min(unlike, key=lambda it: abs(it.at - row.at))
                free.remove(record.row)


def _cells_near(row: IndexedRow, claim: Claim, free: Container[IndexedRow], index: ExcerptIndex) -> list[Hit]:
    near = index.rows[max(row.at - MAX_ROWS_TO_MAIN, 0) : row.at + MAX_ROWS_TO_MAIN + 1]
    rows = [it for it in near if it is row or (it in free and it.table == row.table)]
    return [hit for it in rows for hit in index.cell_hits(it, claim)]
