"""Records that are the columns of a table, as the years of a balance sheet are."""

from collections import Counter
from collections.abc import Sequence

from chunkchef.service.answers.evidence.fields import place_field
from chunkchef.service.answers.evidence.index import Index
from chunkchef.service.answers.evidence.labels import likeness
from chunkchef.service.answers.evidence.records import Record
from chunkchef.service.answers.evidence.rows import Hit, Table

MAX_RECORDS = 60
# Columns are tried only if the rows hold less than this share of the values.
MAX_IN_ROWS_SHARE = 0.67


def place_in_columns(records: Sequence[Record], index: Index) -> bool:
    """Whether columns hold the records better than the rows given to them do. If so, cites them there."""
    if not 1 < len(records) <= MAX_RECORDS or any(record.children or record.listed for record in records):
        return False
    rows = [(record.row, record) for record in records if record.row]
    in_rows = sum(claim.wanted.keys <= index.keys[row.index] for row, it in rows for claim in it.claims)
    is_short_of_values = in_rows < sum(len(record.claims) for record in records) * MAX_IN_ROWS_SHARE
    if not is_short_of_values or not any(row.table and row.table.names for row, _ in rows):
        return False
    columns = [_best_column(record, index) for record in records]
    if sum(map(len, columns)) <= max(in_rows, len(records)):
        return False
    found = Counter(name for column in columns for name in column)
    for record, column in zip(records, columns, strict=True):
        record.row = None
        for claim in record.claims:
            if hits := column.get(claim.name):
                claim.hits = (max(hits, key=lambda hit: likeness(claim.name, hit.row.cells()[0])),)
            elif 2 * found[claim.name] < len(records):
                place_field(claim, index, ())
    return True


def _best_column(record: Record, index: Index) -> dict[str, list[Hit]]:
    """Where each field stands in the column that has the most of them."""
    columns: dict[tuple[Table, int], dict[str, list[Hit]]] = {}
    for claim in record.claims:
        for hit in index.hits(claim.wanted, range(len(index.rows)), record.row.index if record.row else 0):
            if (table := hit.row.table) and table.names:
                column = columns.setdefault((table, hit.row.column_at(hit.start)), {})
                column.setdefault(claim.name, []).append(hit)
    return max(columns.values(), key=len, default={})
