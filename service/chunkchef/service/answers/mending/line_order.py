"""A line of text has no columns, but the fields of its record have an order."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from chunkchef.service.answers.mending.fields import HABIT_SHARE
from chunkchef.service.answers.mending.line_titles import titles_above
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, likeness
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
    records: Sequence[Record], names: Container[str], index: ExcerptIndex
) -> Iterator[tuple[Record, Claim]]:
    """The values of these fields that stand elsewhere in their line than they do in the others."""
    by_fields: defaultdict[frozenset[str], defaultdict[_Arrangement, list[tuple[IndexedRow, Record]]]]
    by_fields = defaultdict(lambda: defaultdict(list))
    for record in records:
        if (row := record.row) and not row.names and is_one_line(record):
            claims = [it for it in record.claims if it.hits and it.hits[0].row is row and it.name in names]
            starts = sorted([(claim.hits[0].start, claim.name) for claim in claims])
            order = tuple([name for _, name in starts])
            by_fields[frozenset(order)][_Arrangement(order, len(dict(starts)) < len(starts))].append(
                (row, record)
            )
    for lines in by_fields.values():
        commonest = max(lines, key=lambda arrangement: len(lines[arrangement]))
        count = sum(map(len, lines.values()))
        usual = commonest._replace(names=_as_titled(commonest.names, lines[commonest][0][0], index))
        if usual != commonest or (count >= MIN_LINES and len(lines[commonest]) >= count * HABIT_SHARE):
            # A sentence may name the same values in any order.
            shapes = (
                {row.line_shape() for row, _ in lines[commonest][:SAMPLED_LINES]} if len(lines) > 1 else set()
            )
            for arrangement in (it for it in lines if it != usual):
                pairs = zip(arrangement.names, usual.names, strict=True)
                moved = [name for name, other in pairs if name != other]
                for row, record in lines[arrangement]:
                    if arrangement == commonest or row.line_shape() in shapes:
                        yield from ((record, it) for it in _misplaced(record, row, usual, moved, index))


def _as_titled(order: tuple[str, ...], first: IndexedRow, index: ExcerptIndex) -> tuple[str, ...]:
    """The fields in the order of the line of titles above the list, as far as it names them."""
    for titles in titles_above(first, index):
        places = {
            name: it.start() for name in order for it in titles if likeness(name, it[0]) >= FULL_LIKENESS
        }
        if len(set(places.values())) == len(places) > 1:
            named = iter(sorted(places, key=places.__getitem__))
            return tuple(next(named) if name in places else name for name in order)
    return order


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
