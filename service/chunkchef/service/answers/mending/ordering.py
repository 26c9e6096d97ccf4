"""Where in an array the record of a row belongs."""

from bisect import bisect_right
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

from chunkchef.service.answers.mending.edits import Slot
from chunkchef.service.answers.values import own_cells
from chunkchef.service.grounding.paths import Path, Value, value_at

# An array is in the document's order if this share of its steps go forward.
MIN_FORWARD_SHARE = 0.9
# Fewer records are often sorted by some field by chance.
MIN_SORTED_RECORDS = 4

_SortKey = tuple[int | Decimal, ...]
# The index and the row of each element.
_Places = Sequence[tuple[int, int]]


class ArrayOrder:
    """`settled` are the elements that are beyond doubt, and `misread` those with a wrong value."""

    def __init__(self, path: Path, elements: Sequence[Value], settled: _Places, misread: _Places) -> None:
        self._path = path
        self._elements = elements
        self._settled = settled
        steps = [second - first for (_, first), (_, second) in pairwise(settled)]
        self.follows_rows = sum(step >= 0 for step in steps) >= len(steps) * MIN_FORWARD_SHARE
        self._is_reversed = sum(step <= 0 for step in steps) >= len(steps) * MIN_FORWARD_SHARE
        self._sorted_by = None if self.follows_rows or self._is_reversed else self._sorting()
        in_place = [it for it in misread if self.follows_rows and _is_between(settled, it)]
        self._by_row = sorted((row, at) for at, row in (*settled, *in_place))

    def slot_for(self, row: int, record: Value) -> Slot:
        """Behind the record of the nearest row before it, unless the prompt had the records sorted."""
        if self._sorted_by:
            field, direction, keys = self._sorted_by
            key = _sort_key(value_at(record, field), direction)
            passed = bisect_right(keys, key)
            return Slot(self._path, self._settled[passed - 1][0] + 1 if passed else 0, (key, row))
        passed = bisect_right(self._by_row, (row, len(self._elements)))
        if not self.follows_rows and self._is_reversed:
            return Slot(self._path, self._by_row[passed - 1][1] if passed else len(self._elements), (-row,))
        return Slot(self._path, self._by_row[passed - 1][1] + 1 if passed else 0, (row,))

    def _sorting(self) -> tuple[Path, int, list[_SortKey]] | None:
        """The field that the elements are sorted by, the direction, and their keys."""
        records = [self._elements[at] for at, _ in self._settled]
        for field in own_cells(records[0]) if len(records) >= MIN_SORTED_RECORDS else ():
            for direction in (1, -1):
                keys = [_sort_key(value_at(record, field), direction) for record in records]
                if keys[0] < keys[-1] and keys == sorted(keys):
                    return field, direction, keys
        return None


def _is_between(settled: _Places, place: tuple[int, int]) -> bool:
    """Whether its row lies between those of its settled neighbours."""
    after = bisect_right(settled, place)
    before, following = settled[max(after - 1, 0) : after], settled[after : after + 1]
    return all(row < place[1] for _, row in before) and all(place[1] < row for _, row in following)


def _sort_key(value: Value, direction: int) -> _SortKey:
    if type(value) in (int, Decimal):
        return (direction * value,)
    return (*(direction * ord(char) for char in str(value).casefold()), 0)
