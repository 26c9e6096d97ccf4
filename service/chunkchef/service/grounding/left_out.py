"""The rows that no record accounts for, in tables from which others were taken."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from chunkchef.service.documents import Role
from chunkchef.service.grounding.rows import IndexedRow
from chunkchef.service.grounding.steps import Grounding

# A row is compared with this many of those taken from its table.
MAX_SAMPLED_ROWS = 50
# A record was taken from its main row if that prints this share of its values.
MIN_PRINTED_SHARE = 1 / 3
# One word of a list may stand in any table. It takes this many to make that the list's source.
MIN_LONE_VALUES = 3
# Lines of text are a list if this many taken ones look alike.
MIN_ALIKE_LINES = 2


def rows_left_out(groundings: Sequence[Grounding]) -> list[IndexedRow]:
    """`groundings` are those of one file's chunks, in order."""
    cited = {row.row.id for grounding in groundings for row in grounding.cited_rows}
    rows = [row for grounding in groundings for row in grounding.own_rows]
    uncited = [row for row in rows if row.row.id not in cited and any(map(str.isalnum, "".join(row.cells)))]
    if not any(row.role in (Role.RECORD, Role.TEXT) for row in uncited):
        return []
    taken = _taken_rows(groundings)
    lines = set(_lines_like(taken.pop(None, []), groundings))
    samples = {table: found[:: len(found) // MAX_SAMPLED_ROWS + 1] for table, found in taken.items()}
    return [row for row in uncited if row in lines or any(map(row.is_like, samples.get(row.table, ())))]


def _taken_rows(groundings: Sequence[Grounding]) -> dict[Hashable, list[IndexedRow]]:
    """The main rows of records, by table."""
    taken: defaultdict[Hashable, dict[IndexedRow, int]] = defaultdict(dict)
    for record in (record for grounding in groundings for record in grounding.answer.records.values()):
        if (row := record.row) and row.role in (Role.RECORD, Role.TEXT):
            printed = sum([claim.hits[0].row is row for claim in record.claims if claim.hits])
            # A line with one value of several is a field, as "Count: 5" is.
            is_field = not row.table and printed == 1 < len(record.claims)
            if printed and printed >= len(record.claims) * MIN_PRINTED_SHARE and not is_field:
                taken[row.table][row] = taken[row.table].get(row, 0) + printed
    return {
        table: list(rows)
        for table, rows in taken.items()
        if table is None or len(rows) >= MIN_LONE_VALUES or max(rows.values()) > 1
    }


def _lines_like(taken: list[IndexedRow], groundings: Sequence[Grounding]) -> Iterator[IndexedRow]:
    """Lines shaped like taken ones: next to those, or in a chunk that gave no record."""
    counts = Counter(row.line_shape() for row in taken)
    shapes = {shape for shape, count in counts.items() if count >= MIN_ALIKE_LINES and "9" in shape}
    if not shapes:
        return
    unanswered = {row for it in groundings if not it.answer.root.children for row in it.own_rows}
    starts = {*taken, *(row for row in unanswered if row.role is Role.RECORD)}
    rows = [row for it in groundings for row in it.own_rows if row.role not in (Role.FURNITURE, Role.HEADER)]
    for shape, alike in groupby(rows, key=_shape_as_entry):
        if shape in shapes and not starts.isdisjoint(run := list(alike)):
            yield from run


def _shape_as_entry(row: IndexedRow) -> str:
    return row.line_shape() if row.table is None and row.role in (Role.RECORD, Role.TEXT) else ""
