"""Which of the rows that were left out now have a record by a person."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from chunkchef.service.answers.values import identity, load
from chunkchef.service.documents import Excerpt, Paragraph, Role, Row
from chunkchef.service.grounding import ground
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, value_at
from chunkchef.service.grounding.records import Record
from chunkchef.service.grounding.rows import IndexedRow
from chunkchef.v1.answer_pb2 import Correction

_DIGIT = re.compile(r"\d")


def peoples_records(root: Value, corrections: Iterable[tuple[Correction, Path]]) -> list[Value]:
    """The records that people added or changed. Each correction comes with the place that it has now."""
    records: dict[Path, Value] = {}
    for correction, path in corrections:
        in_lists = [size for size, step in enumerate(path, 1) if isinstance(step, int)]
        if in_lists:
            records[path[: in_lists[-1]]] = value_at(root, path[: in_lists[-1]])
        # A list that was set whole holds the model's records too.
        old = load(correction.old_value) if correction.old_value else None
        before = Counter(identity(record) for _, record in _records_in(old, ()))
        for place, record in _records_in(value_at(root, path), path):
            before[key := identity(record)] -= 1
            if before[key] < 0:
                records[place] = record
    return [_without_lists(record) for record in records.values()]


def rows_with_a_record(rows: Sequence[str], records: list[Value]) -> set[int]:
    """The indexes of those rows. A record answers for one row, so of two equal rows one stays left out."""
    lines = [Row([text], Role.RECORD, id=at, page=1) for at, text in enumerate(rows)]
    [(_, of_list)] = ground(records, Excerpt([Paragraph(lines)])).answer.record_lists()[-1:]
    return {record.row.row.id for record in of_list if record.row and _is_from(record, record.row)}


def _is_from(record: Record, row: IndexedRow) -> bool:
    """Rows share dates and names, so either the row has all its figures, or it has all the row's."""
    found = [claim for claim in record.claims if claim.hits and all(hit.row is row for hit in claim.hits)]
    if 2 * len(found) < len(record.claims):
        return False
    if all(claim in found for claim in record.claims if _DIGIT.search(claim.key)):
        return 2 * len(found) > len(record.claims) or any(_DIGIT.search(claim.key) for claim in found)
    taken = {at for claim in found for hit in claim.hits for at in range(hit.start, hit.end)}
    figures = {digit.start() for digit in _DIGIT.finditer(row.cells[0])}
    return bool(figures) and figures <= taken


def _records_in(value: Value, path: Path) -> Iterator[tuple[Path, Value]]:
    if type(value) in CONTAINERS:
        for step, item in value.items() if type(value) is dict else enumerate(value):
            if type(value) is list:
                yield (*path, step), item
            if type(value) is dict or type(item) is dict:
                yield from _records_in(item, (*path, step))


def _without_lists(record: Value) -> Value:
    return (
        {key: item for key, item in record.items() if type(item) is not list}
        if type(record) is dict
        else record
    )
