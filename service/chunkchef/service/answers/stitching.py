"""Finds, in the answers of neighbouring chunks, the array elements that are one and the same record."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from chunkchef.service.answers.overlap import Seam
from chunkchef.service.answers.parts import Part, Version
from chunkchef.service.answers.values import identity, members, own_cells, same
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value


class _Element(NamedTuple):
    value: Value
    part: Part
    array: list[Value]
    position: int
    parent: "_Element | None"


class Record:
    """The elements that make one record. It stands where the first of them does."""

    def __init__(self, element: _Element) -> None:
        self.versions = [Version(element.value, element.part)]
        self.places = [(id(element.array), element.position)]
        self.cells = own_cells(element.value)


class Stitching:
    def __init__(self, answers: Sequence[Version]) -> None:
        # By the `id` of an array and then by index. An element that is not here stays as it is.
        self.records: defaultdict[int, dict[int, Record]] = defaultdict(dict)
        self.removed = 0
        self._skipped: set[tuple[int, Path]] = set()
        latest: dict[tuple[str, Path], list[_Element]] = {}
        for answer, part in answers if len(answers) > 1 else ():
            seam = None
            for path, array in _arrays(answer).items():
                later = _elements(array, part, None)
                if earlier := latest.get((part.file, path)):
                    before = earlier[0].part
                    if part.follows(before):
                        seam = seam or Seam(before, part)
                    self._stitch(earlier, later, seam if part.follows(before) else None, path)
                latest[part.file, path] = later

    def _stitch(self, earlier: list[_Element], later: list[_Element], seam: Seam | None, path: Path) -> None:
        """Takes all elements at one depth, whatever their parents, since rows follow each other so.

        There is no seam where a chunk between the two failed or had no such elements.
        """
        last, first = earlier[-1], later[0]
        has_children = _has_children(last.value) or _has_children(first.value)
        is_row = not has_children or (seam is not None and _are_tagged_rows(earlier, later, seam))
        may_be_rows = (
            is_row
            or _may_be_one_row(last.value, first.value)
            or (seam and seam.has_record_per_row(len(earlier), len(later)))
        )
        if seam and may_be_rows and self._remove_overlap(earlier, later, seam, path):
            return
        if is_row and not (seam and _await_children(last.value, first.value, seam)):
            return
        if self._continues(last, first, seam):
            self._unite(last, first)
        for child_path in _arrays(first.value) if type(first.value) is dict else ():
            if children := _children(earlier, child_path):
                self._stitch(children, _children(later, child_path), seam, (*path, 0, *child_path))

    def _remove_overlap(self, earlier: list[_Element], later: list[_Element], seam: Seam, path: Path) -> bool:
        overlap = seam.overlap(
            [element.value for element in earlier],
            [element.value for element in later],
            (id(earlier[0].part), path) in self._skipped,
        )
        if overlap.later_skipped:
            self._skipped.add((id(later[0].part), path))
        removed = self.removed
        for first, second in overlap.pairs:
            kept, again = earlier[first], later[second]
            # Parents that differ, as in a total worked out per chunk, stay apart; their shared row need not.
            if self._unite_parents(kept, again) or (
                again.parent
                and type(again.value) is dict
                and not seam.next_row_fits_better(_scalars(again.parent.value))
            ):
                self._fuse(kept, again)
                self.removed += 1
        return self.removed > removed

    def _continues(self, last: _Element, first: _Element, seam: Seam | None) -> bool:
        if not (self._agree(last, first) and self._have_one_parent(last, first)):
            return False
        if seam is None:
            is_named = not self._record(last).cells.keys().isdisjoint(own_cells(first.value))
            return is_named and not same(last.value, first.value)
        # Equal records that the row prints in their own scalars, more than in their children, are a repeat.
        return not (
            same(last.value, first.value)
            and _may_be_one_row(last.value, first.value)
            and _is_mostly_its_own(last.value, seam)
        )

    def _agree(self, first: _Element, second: _Element) -> bool:
        known = self._record(first).cells
        return type(first.value) is type(second.value) is dict and all(
            known.get(path, cell) == cell for path, cell in own_cells(second.value).items()
        )

    def _have_one_parent(self, first: _Element, second: _Element) -> bool:
        return not (first.parent and second.parent) or self._record(first.parent) is self._record(
            second.parent
        )

    def _unite_parents(self, first: _Element, second: _Element) -> bool:
        if self._have_one_parent(first, second):
            return True
        assert first.parent is not None
        assert second.parent is not None
        is_free = len(self._record(second.parent).versions) == 1
        if (
            is_free
            and self._agree(first.parent, second.parent)
            and self._unite_parents(first.parent, second.parent)
        ):
            self._unite(first.parent, second.parent)
            return True
        return False

    def _record(self, element: _Element) -> Record:
        """Also makes the records of its ancestors, so that what changes inside them is seen."""
        records = self.records[id(element.array)]
        if element.position not in records:
            records[element.position] = Record(element)
            if element.parent:
                self._record(element.parent)
        return records[element.position]

    def _unite(self, first: _Element, second: _Element) -> None:
        record, other = self._record(first), self._record(second)
        record.versions += other.versions
        record.places += other.places
        record.cells = other.cells | record.cells
        self.records[id(second.array)][second.position] = record

    def _fuse(self, first: _Element, second: _Element) -> None:
        """Unites two readings of one row, whose child arrays are therefore not to be joined end to end."""
        self._unite(first, second)
        arrays = _arrays(first.value)
        for path, array in _arrays(second.value).items():
            kept = _elements(arrays.get(path, []), first.part, first)
            for pair in _counterparts(kept, _elements(array, second.part, second)):
                self._fuse(*pair)


def _counterparts(kept: list[_Element], again: list[_Element]) -> Iterator[tuple[_Element, _Element]]:
    """Equal elements; then, if both have as many others, those in order."""
    free: defaultdict[Hashable, deque[_Element]] = defaultdict(deque)
    for element in kept:
        free[identity(element.value)].append(element)
    unmatched = []
    for element in again:
        if equal := free.get(identity(element.value)):
            yield equal.popleft(), element
        else:
            unmatched.append(element)
    left = sorted([element for equal in free.values() for element in equal], key=lambda one: one.position)
    if len(left) == len(unmatched):
        yield from zip(left, unmatched, strict=True)


def _arrays(value: Value) -> dict[Path, list[Value]]:
    return {path: item for path, item in members(value) if type(item) is list and item}


def _scalars(record: Value) -> list[Value]:
    return [item for _, item in members(record) if type(item) is not list]


def _elements(array: list[Value], part: Part, parent: _Element | None) -> list[_Element]:
    return [_Element(value, part, array, position, parent) for position, value in enumerate(array)]


def _children(parents: list[_Element], path: Path) -> list[_Element]:
    return [
        child
        for parent in parents
        for child in _elements(_arrays(parent.value).get(path, []), parent.part, parent)
    ]


def _has_children(record: Value) -> bool:
    """A bare list of cells, even under a key, is a row and not a record that could continue."""
    if type(record) is not dict:
        return False
    arrays = _arrays(record).values()
    return bool(arrays) and (bool(_scalars(record)) or any(type(array[0]) is dict for array in arrays))


def _await_children(last: Value, first: Value, seam: Seam) -> bool:
    """Whether both have only empty arrays, as an account has in the pages of notes about its table."""
    return all(
        type(record) is dict and [] in record.values() and not _arrays(record) for record in (last, first)
    ) and not seam.in_last_row(_scalars(last))


def _are_tagged_rows(earlier: list[_Element], later: list[_Element], seam: Seam) -> bool:
    """Whether each record is one row with lists of plain values, such as an item with its serial numbers."""
    last, first = earlier[-1].value, later[0].value
    return (
        all(type(array[0]) not in CONTAINERS for value in (last, first) for array in _arrays(value).values())
        and seam.goes_row_for_row(len(earlier), len(later))
        and _is_mostly_its_own(last, seam)
    )


def _is_mostly_its_own(last: Value, seam: Seam) -> bool:
    """Whether the row before the cut prints as many of the record's own scalars as of any last child."""
    in_children = [seam.in_last_row(array[-1]) for array in _arrays(last).values()]
    return seam.in_last_row(_scalars(last)) >= max([1, *in_children])


def _may_be_one_row(first: Value, second: Value) -> bool:
    """Child arrays that end as they begin may be equal just because their rows repeat."""
    arrays, others = _arrays(first), _arrays(second)
    return arrays.keys() == others.keys() and all(
        same(array, others[path]) and (len(array) == 1 or not same(array[0], array[-1]))
        for path, array in arrays.items()
    )
