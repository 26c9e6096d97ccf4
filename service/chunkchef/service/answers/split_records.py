"""Finds the elements of several chunks' arrays that are one record.

Chunks share no row, so that is rare, and in doubt elements stay apart. There are three cases:
a record whose children continue across a cut, two halves of a record from distant places,
and a record that was made again from a heading or label that a chunk repeats.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import groupby

from chunkchef.service.answers.chunk_answers import Version, Versions
from chunkchef.service.answers.record_rows import (
    children_of,
    has_lists,
    has_own_heading,
    is_named_anew,
    is_one_row,
    list_of,
    prints,
    row_ids,
    text_of,
)
from chunkchef.service.answers.values import are_flat, dump, identity, members, own_cells, same
from chunkchef.service.documents import Role
from chunkchef.service.grounding.paths import Path, Value, leaves
from chunkchef.service.grounding.printed import Printed, want
from chunkchef.service.grounding.printed.words import squeeze

_NUMBER = (int, Decimal)


class _Gathered(Versions):
    """The versions of one record so far, with the scalars and fields that any of them fills."""

    @cached_property
    def cells(self) -> dict[Path, Hashable]:
        return _own_cells(self[0])

    @cached_property
    def filled(self) -> frozenset[str]:
        return _filled(self[0].value)

    def add(self, version: Version) -> None:
        self.append(version)
        self.cells |= _own_cells(version)
        self.filled |= _filled(version.value)


class JoinedArrays:
    """`arrays` are what the chunks have at one path, in order. Nothing is united across files."""

    def __init__(self, arrays: Sequence[Version]) -> None:
        self.records: list[Versions] = []
        # How many elements only repeated a record that was there already.
        self.repeats = 0
        # Records that seem to be halves of one, but contradict each other.
        self.unclear: list[tuple[Versions, Versions]] = []
        for _, of_file in groupby((array for array in arrays if array.value), lambda it: it.answer.file):
            self._add_file([_Elements(array) for array in of_file])

    def _add_file(self, arrays: list["_Elements"]) -> None:
        is_cut = len(arrays) > 1
        self._are_groups = is_cut and _are_groups(arrays)
        self._identifiers = _identifiers(arrays) if is_cut else []
        self._repeats_text = is_cut and _may_repeat_text(arrays)
        if not (self._are_groups or self._identifiers or self._repeats_text):
            self.records += [[version] for array in arrays for version in array.versions]
            return
        self._arrays = {array.answer: array for array in arrays}
        self._known: defaultdict[Hashable, list[_Gathered]] = defaultdict(list)
        last = None
        for array in arrays:
            last = self._add_array(array, last)

    def _add_array(self, array: "_Elements", last: _Gathered | None) -> _Gathered:
        """`last` is the record that ends the array before. Returns the one that ends this."""
        keyed: list[tuple[list[Hashable], _Gathered]] = []
        for at, version in enumerate(array.versions):
            keys = self._keys(version.value)
            earlier = {id(known): known for key in keys for known in self._known.get(key, ())}
            record = last if not at and last and self._continues(last, version) else None
            record = record or (self._find_among(list(earlier.values()), version) if earlier else None)
            if record:
                record.add(version)
            else:
                self.records.append(record := _Gathered([version]))
                if not at and last and self._are_groups and _differs_in_computed_figures(last, version):
                    self.unclear.append((last, record))
                elif earlier and (doubted := self._unclear_among(list(earlier.values()), version)):
                    self.unclear.append((doubted, record))
            keyed.append((keys, record))
        # Noted only now, since two elements of one answer are never one record.
        for keys, record in keyed:
            for key in keys:
                self._known[key] = [*(it for it in self._known[key][-1:] if it is not record), record]
        return keyed[-1][1]

    def _keys(self, value: Value) -> list[Hashable]:
        """What a record is looked up by. Under each key, the last two records are kept."""
        keys: list[Hashable] = [dump(value)] if self._repeats_text else []
        if type(value) is dict:
            keys += [(name, value[name]) for name in self._identifiers if value.get(name) is not None]
            if self._are_groups and (cells := own_cells(value)):
                keys.append(frozenset(cells.items()))
        return keys

    def _continues(self, last: _Gathered, first: Version) -> bool:
        """Whether the record that begins a chunk's answer goes on from the one that ends the chunk before."""
        if not (self._are_groups and _agree(last, first)):
            return False
        shared = last.cells.keys() & _own_cells(first).keys()
        if not (shared or first.answer.follows(last[-1].answer)):
            return False
        # A value that other records have too, as a currency is, does not show that the two are one.
        others = [*self._arrays[last[-1].answer].versions[-2:-1], *self._arrays[first.answer].versions[1:2]]
        common = {
            path for other in others for path, _ in _own_cells(other).items() & _own_cells(first).items()
        }
        if shared <= common and any(children_of(last[-1])) and is_named_anew(first, last.cells):
            return False
        # The same children again under a heading of its own: a second copy of the document.
        return not (_begins_alike(last[0].value, first.value) and has_own_heading(first))

    def _find_among(self, earlier: list[_Gathered], version: Version) -> _Gathered | None:
        others = [record for record in earlier if record[-1].answer is not version.answer]
        agreeing = [it for it in others if same(it[0].value, version.value) or _agree(it, version)]
        if not agreeing:
            return None
        latest = max(agreeing, key=lambda record: record[-1].answer.chunk_index)
        if self._are_groups and has_lists(version.value) and not has_own_heading(version):
            return latest
        if repeated := self._repeats_that_name(version):
            for record in agreeing:
                adds_field = not _filled(version.value) <= record.filled
                is_from_same_rows = any(repeated <= row_ids(it) for it in record)
                if is_from_same_rows and (adds_field or repeated == row_ids(version)):
                    self.repeats += not adds_field
                    return record
        halves = [record for record in agreeing if self._may_be_halves(record, version)]
        return halves[0] if len(halves) == 1 else None

    def _unclear_among(self, earlier: list[_Gathered], version: Version) -> _Gathered | None:
        for record in earlier:
            known, cells = record.cells, own_cells(version.value)
            common = known.keys() & cells.keys()
            is_alike = 2 * sum(known[path] == cells[path] for path in common) >= len(common)
            if is_alike and self._may_be_halves(record, version):
                return record
        return None

    def _repeats_that_name(self, version: Version) -> set[int]:
        """The repeated rows that print the record, unless it is a list's entry and they only label it."""
        # The words are tried first, as that is quicker.
        if not self._arrays[version.answer].repeats_part_of(version.value) or has_lists(version.value):
            return set()
        repeated = version.answer.repeated
        is_entry = any(row.role is Role.RECORD and row.id not in repeated for _, row in version.rows())
        return set() if is_entry else row_ids(version) & repeated.keys()

    def _may_be_halves(self, record: _Gathered, version: Version) -> bool:
        first, second = record.filled, _filled(version.value)
        if first <= second or second <= first:
            return False
        # A debit and a credit fill different fields too, but those stand mixed in one list.
        before, after = self._arrays[record[-1].answer], self._arrays[version.answer]
        if second in before.fillings and first in after.fillings:
            return False
        # A number that the model gave each record itself identifies nothing.
        halves = record[-1], version
        shared = [name for name in self._identifiers if halves[0].value.get(name) == version.value.get(name)]
        if not any(all(prints(half, half.value.get(name)) for half in halves) for name in shared):
            return False
        return list_of(halves[0]) != list_of(halves[1])


class _Elements:
    """One chunk's array."""

    def __init__(self, array: Version) -> None:
        self.answer = array.answer
        self.versions = [array.child(at) for at in range(len(array.value))]
        self.objects = [element for element in array.value if type(element) is dict]

    @cached_property
    def fillings(self) -> set[frozenset[str]]:
        """The different sets of fields that its records fill."""
        return set(map(_filled, self.objects))

    def repeats_part_of(self, value: Value) -> bool:
        """Whether the chunk repeats one of its scalars. A header counts, as it may be a first row of data."""
        return any(squeeze(str(leaf)) in self._repeated_text for _, leaf in leaves(value))

    @cached_property
    def _repeated_text(self) -> str:
        return squeeze(" ".join(cell for row in self.answer.repeated.values() for cell in row.cells))


def _may_repeat_text(arrays: Sequence[_Elements]) -> bool:
    """Whether an element equals one of an earlier chunk, and may be made from what its own chunk repeats."""
    earlier: set[str] = set()
    for array in arrays:
        elements = {dump(version.value): version.value for version in array.versions}
        if any(array.repeats_part_of(elements[text]) for text in earlier.intersection(elements)):
            return True
        earlier.update(elements)
    return False


def _identifiers(arrays: Sequence[_Elements]) -> list[str]:
    """The fields that tell each chunk's records apart. None are needed if all records fill the same."""
    fillings = set().union(*(array.fillings for array in arrays))
    if len(fillings) <= 1:
        return []

    def identifies(name: str, array: _Elements) -> bool:
        values = [record[name] for record in array.objects if record.get(name) is not None]
        are_keys = all(type(value) in (str, int) for value in values) and len(set(values)) == len(values)
        # A deposit and a withdrawal of one day are two records.
        return are_keys and not any(want(value).dates for value in values[:1])

    in_all = frozenset.intersection(*filter(None, fillings))
    return sorted(name for name in in_all if all(identifies(name, array) for array in arrays))


def _are_groups(arrays: Sequence[_Elements]) -> bool:
    """Whether the elements gather rows, as accounts do, and are not each a row with its tags or taxes."""
    nested = (array for array in arrays if not are_flat(array.objects))
    parents = [version for array in nested for version in array.versions if has_lists(version.value)]
    # A bare list of cells under a key is a row.
    parents = [
        it
        for it in parents
        if any(type(item) is not list for _, item in members(it.value)) or any(children_of(it))
    ]
    return any(not is_one_row(parent) for parent in parents)


def _differs_in_computed_figures(last: _Gathered, first: Version) -> bool:
    """Two parts of one group that differ only in a sum or count that the model made for its chunk."""
    cells = _own_cells(first)
    pairs = [(last.cells[path], cell) for path, cell in cells.items() if last.cells.get(path, cell) != cell]
    figures = [(old, new) for old, new in pairs if isinstance(old, _NUMBER) and isinstance(new, _NUMBER)]
    if not figures or figures != pairs or not has_lists(first.value) or has_own_heading(first):
        return False
    before, after = Printed(text_of(last[-1])), Printed(text_of(first))
    is_printed = any(before.holds(old) and after.holds(new) for old, new in figures)
    return not is_printed and bool(row_ids(first) & row_ids(last[-1]))


def _begins_alike(first: Value, second: Value) -> bool:
    lists = dict(members(first))
    return any(
        type(item) is list
        and item
        and type(other := lists.get(path)) is list
        and other
        and all(identity(one) == identity(two) for one, two in zip(item, other, strict=False))
        for path, item in members(second)
    )


def _agree(record: _Gathered, version: Version) -> bool:
    known = record.cells
    return type(record[0].value) is type(version.value) is dict and all(
        known.get(path, cell) == cell for path, cell in _own_cells(version).items()
    )


def _own_cells(version: Version) -> dict[Path, Hashable]:
    """A model that may not answer null says "" for what its chunk does not print."""
    return {path: cell for path, cell in own_cells(version.value).items() if cell != ""}


def _filled(value: Value) -> frozenset[str]:
    if type(value) is not dict:
        return frozenset()
    return frozenset([key for key, item in value.items() if item or item == 0])
