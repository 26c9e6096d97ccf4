"""Takes the samples' answers apart: which record is which row's, and what else they say."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from chunkchef.service.answers.copying.state import CopySubject, SampleAnswer
from chunkchef.service.answers.copying.tables import NamedCells, table_of, table_rows
from chunkchef.service.answers.unwrapping import json_answer
from chunkchef.service.answers.values import members
from chunkchef.service.documents import Excerpt
from chunkchef.service.grounding.answer_grounding import ground_in
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, dotted_path
from chunkchef.service.grounding.records import Record
from chunkchef.service.grounding.rows import IndexedRow

# The keys that lead to a list, then those that lead from its elements to the next list, and so on.
ListKeys = tuple[Path, ...]


class Placed(Struct, frozen=True, gc=False):
    """An element of a list, with the groups that hold it."""

    # The id of the row that it stands at.
    row: int
    route: ListKeys
    # For each list of the route: its element. A group's own lists are empty.
    levels: tuple[Value, ...]
    # Whether the last level is a group too, which brings only its own fields.
    is_group: bool = False
    # For the model's own: the position of its sample, and its path there.
    origin: tuple[int, Path] | None = None


class Example(Struct, eq=False, gc=False):
    """A row of a long table as a sample showed it, with what the model made of it."""

    row: int
    cells: NamedCells
    records: list[Placed]
    # The rows that the sample showed.
    beside: frozenset[int]
    # A model that is asked again may oblige with a record that it rightly left out at first.
    is_first_hand: bool
    # Its record also has values of other rows of the table.
    is_joined: bool = False


class _SampledRecord(NamedTuple):
    route: ListKeys
    path: Path
    value: Value


class Sample:
    def __init__(self, position: int, answer: SampleAnswer, value: Value, beginning: str) -> None:
        self.position = position
        self.answer = answer
        self.value = value
        self.index = ExcerptIndex(Excerpt.unpack(answer.packed_excerpt), beginning)
        self.claims = ground_in(value, self.index).answer
        self.shown = frozenset(row.row.id for row in self.index.rows)
        self.own = self.shown - self.index.repeated
        self.placed: list[Placed] = []
        # An element that no row prints, outside the tables' lists, may be worked out from the rows shown.
        self.has_unprinted = False
        # In those lists it may be any row's record. These are the ids of the rows that such ones follow.
        self.before_strays: set[int] = set()

    def record_at(self, path: Path) -> Record | None:
        return self.claims.records.get(dotted_path(path))

    def row_at(self, path: Path) -> IndexedRow | None:
        if (record := self.record_at(path)) is None:
            return None
        return record.row or next((hit.row for claim in record.claims for hit in claim.hits), None)

    def place(self, routes: Sequence[ListKeys]) -> None:
        """`routes` are those of the long tables' records."""
        self._add(self.value, (), (), (), routes)

    def is_reordered(self, rows: Container[int]) -> bool:
        """Whether any list has the records of these rows in another order than they are printed in."""
        lists: defaultdict[Path, list[int]] = defaultdict(list)
        for placed in self.placed:
            if placed.origin and not placed.is_group and placed.row in rows:
                lists[placed.origin[1][:-1]].append(placed.row)
        return any(ids != sorted(ids) for ids in lists.values())

    def examples(self, table: Hashable) -> Iterator[Example]:
        by_row: defaultdict[int, list[Placed]] = defaultdict(list)
        joined: set[int] = set()
        for placed in self.placed:
            record = self.record_at(placed.origin[1]) if placed.origin and not placed.is_group else None
            if record and record.row:
                by_row[placed.row].append(placed)
                further = [it.row.id for it in record.further_rows if table_of(it) == table]
                joined.update(further and [placed.row, *further])
        for row, seen in table_rows(self.index.rows):
            if table_of(row) == table and seen.id in self.own:
                is_first_hand = seen.id not in self.answer.followed_up
                yield Example(
                    seen.id, seen.cells, by_row[seen.id], self.shown, is_first_hand, seen.id in joined
                )

    def _add(
        self, value: Value, path: Path, route: ListKeys, outer: tuple[Value, ...], routes: Sequence[ListKeys]
    ) -> None:
        for keys, items in members(value):
            inner = (*route, keys)
            is_group = any(len(it) > len(inner) and it[: len(inner)] == inner for it in routes)
            for at, item in enumerate(items) if type(items) is list else ():
                own_path, first = (*path, *keys, at), len(self.placed)
                holds_rows = is_group and type(item) is dict
                levels = (*outer, without_elements(item) if holds_rows else item)
                if holds_rows:
                    self._add(item, own_path, inner, levels, routes)
                if len(self.placed) > first:
                    row = self.placed[first].row
                elif (row := self._row_id(own_path, is_last=holds_rows)) is None:  # type: ignore[assignment]
                    self.has_unprinted |= inner not in routes
                    row = self.placed[-1].row if self.placed else min(self.own)
                    self.before_strays.add(row)
                self.placed.append(Placed(row, inner, levels, holds_rows, (self.position, own_path)))

    def _row_id(self, path: Path, *, is_last: bool) -> int | None:
        """A group without records stands at its last row, such as its sum."""
        record, row = self.record_at(path), self.row_at(path)
        hits = [hit.row.row.id for claim in record.claims for hit in claim.hits] if record and is_last else []
        return max(hits, default=row.row.id if row else None)


def read_samples(
    subject: CopySubject, answers: Sequence[SampleAnswer], tables: Sequence[Hashable]
) -> tuple[list[Sample], dict[Hashable, ListKeys]]:
    """The samples that were answered in JSON, and the route to each table's records, if it gave any."""
    samples = []
    for position, answer in enumerate(answers):
        parsed = json_answer(answer.content, subject.schema) if answer.content else None
        if parsed and type(parsed.value) in CONTAINERS:
            samples.append(Sample(position, answer, parsed.value, subject.beginning))
    routes = {table: route for table, route in _routes(samples).items() if table in tables}
    for sample in samples:
        sample.place(list(routes.values()))
    return samples, routes


def _routes(samples: Sequence[Sample]) -> Mapping[Hashable, ListKeys]:
    """For each table, the list that has the most of its rows. Groups of one row each lose to their rows."""
    rows: defaultdict[tuple[Hashable, ListKeys, bool], set[int]] = defaultdict(set)
    for sample in samples:
        for element in _elements(sample.value, (), ()):
            if (row := sample.row_at(element.path)) and (table := table_of(row)):
                rows[table, element.route, type(element.value) in CONTAINERS].add(row.row.id)
    ranked = sorted(rows, key=lambda key: (key[2], len(rows[key]), len(key[1])))
    return {table: route for table, route, _ in ranked}


def _elements(value: Value, path: Path, route: ListKeys) -> Iterator[_SampledRecord]:
    for keys, items in members(value):
        for at, item in enumerate(items) if type(items) is list else ():
            yield (element := _SampledRecord((*route, keys), (*path, *keys, at), item))
            if type(item) is dict:
                yield from _elements(item, element.path, element.route)


def without_elements(value: Value) -> Value:
    """A copy in which each list is empty."""
    if type(value) is dict:
        return {key: without_elements(item) for key, item in value.items()}
    return [] if type(value) is list else value
