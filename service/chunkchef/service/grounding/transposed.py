"""Records that are the columns of a table, as the years of a balance sheet are."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from chunkchef.service.documents import Table
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import likeness
from chunkchef.service.grounding.lone_fields import hits_anywhere, place_lone_field
from chunkchef.service.grounding.records import Record
from chunkchef.service.grounding.rows import Hit

MAX_RECORDS = 60
# Columns are tried only if the rows hold less than this share of the values.
MAX_IN_ROWS_SHARE = 0.67
# Records that are blocks of rows have their values in one column too. More than this share need their own.
MIN_SIDE_BY_SIDE_SHARE = 0.5
# A field that this share of the columns print is looked for nowhere else.
MIN_IN_COLUMNS_SHARE = 0.5


def place_transposed(records: Sequence[Record], index: ExcerptIndex) -> bool:
    """Whether columns hold the records better than their main rows do. If so, places them there."""
    if not 1 < len(records) <= MAX_RECORDS or any(record.children for record in records):
        return False
    claims = [claim for record in records for claim in record.claims]
    in_rows = sum(bool(claim.hits) for claim in claims)
    if in_rows >= len(claims) * MAX_IN_ROWS_SHARE:
        return False
    columns = [_best_column(record, index) for record in records]
    found = Counter(name for _, column in columns for name in column)
    are_side_by_side = len({key for key, _ in columns}) > len(records) * MIN_SIDE_BY_SIDE_SHARE
    if found.total() <= max(in_rows, len(records)) or not are_side_by_side:
        return False
    for record, (_, column) in zip(records, columns, strict=True):
        record.unplace()
        for claim in record.claims:
            if hits := column.get(claim.name):
                claim.hits = (max(hits, key=lambda hit: likeness(claim.name, hit.row.cells[0])),)
            elif found[claim.name] < len(records) * MIN_IN_COLUMNS_SHARE:
                place_lone_field(claim, index, ())
    return True


def _best_column(record: Record, index: ExcerptIndex) -> tuple[Hashable, dict[str, list[Hit]]]:
    """The column that has the most of its fields, and where each stands in it."""
    columns: defaultdict[Hashable, dict[str, list[Hit]]] = defaultdict(dict)
    for claim in record.claims:
        for hit in hits_anywhere(claim, index):
            if isinstance(hit.row.block, Table):
                columns[hit.row.table, hit.cell].setdefault(claim.name, []).append(hit)
    return max(columns.items(), key=lambda column: len(column[1]), default=(None, {}))
