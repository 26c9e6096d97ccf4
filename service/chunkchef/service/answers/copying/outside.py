"""What the samples' answers say beside the tables' records: lone fields, and groups' own figures."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from chunkchef.service.answers.copying.records import RecordField, fields_of
from chunkchef.service.answers.copying.samples import Sample
from chunkchef.service.answers.copying.sources import is_empty
from chunkchef.service.answers.copying.tables import Survey
from chunkchef.service.answers.values import identity, members
from chunkchef.service.documents import Role
from chunkchef.service.grounding.paths import Path, Value, dotted_path
from chunkchef.service.grounding.records import Claim


class LoneField(NamedTuple):
    path: Path
    value: Value
    # The id of the row that prints it. None if it holds for the whole file, as a currency may.
    row: int | None


def lone_fields(
    survey: Survey, samples: Sequence[Sample], recorded: Container[int]
) -> list[LoneField] | None:
    """None if one may be worked out from the rows, such as their count, since no sample had them all.

    `recorded` are the ids of the long tables' rows that gave a record.
    """
    ends = {table.rows[at].id for table in survey.tables for at in (0, -1)}
    given: defaultdict[Path, list[tuple[Value, int | None, bool]]] = defaultdict(list)
    for sample in samples:
        claims = {claim.field: claim for claim in sample.claims.root.claims}
        for path, value in members(sample.value):
            if type(value) is not list and not is_empty(value):
                rows = list(_printing(sample, claims.get(dotted_path(path))))
                row = next((id_ for id_ in rows if id_ not in recorded), None)
                end = next((id_ for id_ in rows if id_ in ends), None)
                given[path].append((value, end if row is None else row, row is not None))
    fields = []
    for path, found in given.items():
        is_agreed = len({identity(value) for value, _, _ in found}) == 1
        for value, row, is_outside in found:
            is_shared = is_agreed and type(value) is str and len(found) > 1
            if not (is_outside or is_shared or (is_agreed and row is not None)):
                return None
            fields.append(LoneField(path, value, row if is_outside or not is_shared else None))
    return fields


def has_unused_list(samples: Sequence[Sample]) -> bool:
    lists = [(path, items) for it in samples for path, items in members(it.value) if type(items) is list]
    return bool({path for path, _ in lists} - {path for path, items in lists if items})


def _printing(sample: Sample, claim: Claim | None) -> Iterator[int]:
    if claim:
        yield from (hit.row.row.id for hit in claim.hits)
        rows = (sample.index.rows[at] for at in sorted(sample.index.holding(claim)))
        yield from (row.row.id for row in rows if sample.index.hits(row, claim))


def given_fields(samples: Sequence[Sample]) -> set[RecordField]:
    """The fields of groups that only their sums print. The model sees each sum, so it gives each of these."""
    are_sums: defaultdict[RecordField, list[bool]] = defaultdict(list)
    for sample in samples:
        for placed in sample.placed:
            if placed.is_group and placed.origin and (record := sample.record_at(placed.origin[1])):
                claims: Mapping[str, Claim] = {claim.name: claim for claim in record.claims}
                for (_, path), value in fields_of(placed.levels[-1:]).items():
                    rows = _printing(sample, claims.get(dotted_path(path)))
                    sums = {row.row.id for row in sample.index.rows if row.role is Role.SUM}
                    if not is_empty(value):
                        are_sums[len(placed.levels) - 1, path].append(
                            type(value) is not str and not sums.isdisjoint(rows)
                        )
    return {field for field, found in are_sums.items() if all(found)}
