"""A line of text has no columns, but the fields of its record have an order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chunkchef.service.answers.mending.fields import HABIT_SHARE, ListField
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, IndexedRow

MIN_LINES = 5
SAMPLED_LINES = 20


class _Arrangement(NamedTuple):
    names: tuple[str, ...]
    # Whether two fields are read from one place, as a date and its year are.
    overlaps: bool


def is_one_line(record: Record) -> bool:
    """Whether all its figures that are printed stand in its main row."""
    return all(it.hits[0].row is record.row or not DIGIT.search(it.key) for it in record.claims if it.hits)


def out_of_order(
    records: Sequence[Record], fields: Sequence[ListField], index: ExcerptIndex
) -> Iterator[tuple[Record, Claim]]:
    """The values of these fields that stand elsewhere in their line than they do in the others."""
    by_fields: defaultdict[frozenset[str], defaultdict[_Arrangement, list[tuple[IndexedRow, Record]]]]
    by_fields = defaultdict(lambda: defaultdict(list))
    names = {field.name for field in fields}
    spread = {record for field in fields for record, _ in field.elsewhere if not is_one_line(record)}
    for record in records:
        if (row := record.row) and not row.names and record not in spread:
            starts = sorted(
                [
                    (it.hits[0].start, it.name)
                    for it in record.claims
                    if it.hits and it.hits[0].row is row and it.name in names
                ]
            )
            order = tuple([name for _, name in starts])
            arrangement = _Arrangement(order, len(dict(starts)) < len(starts))
            by_fields[frozenset(order)][arrangement].append((row, record))
    for lines in by_fields.values():
        usual = max(lines, key=lambda arrangement: len(lines[arrangement]))
        count = sum(map(len, lines.values()))
        if count >= MIN_LINES and count > len(lines[usual]) >= count * HABIT_SHARE:
            # A sentence may name the same values in any order.
            shapes = {row.line_shape() for row, _ in lines.pop(usual)[:SAMPLED_LINES]}
            for arrangement, others in lines.items():
                moved = [name for name, it in zip(arrangement.names, usual.names, strict=True) if name != it]
                for row, record in others:
                    if row.line_shape() in shapes:
                        yield from ((record, it) for it in _misplaced(record, row, usual, moved, index))


def _misplaced(
    record: Record, row: IndexedRow, usual: _Arrangement, moved: list[str], index: ExcerptIndex
) -> list[Claim]:
    """None, if the line prints some of the values twice and so also has them in the usual order."""
    claims, at = {claim.name: claim for claim in record.claims}, 0
    for claim in (claims[name] for name in usual.names):
        starts = [hit.start for hit in (*claim.hits[:1], *index.hits(row, claim)) if hit.start >= at]
        if not starts:
            twins = [it.name for it in record.claims if it.hits == claim.hits]
            return [claims[name] for name in moved or twins if name in usual.names]
        at = min(starts) + (not usual.overlaps)
    return []
