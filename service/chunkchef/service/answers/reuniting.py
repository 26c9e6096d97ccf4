"""Finds the elements of several chunks' arrays that are one record.

Chunks share no row, so that is rare, and in doubt elements stay apart. There are three cases:
a record whose children continue across a cut, two halves of a record from distant places,
and a record that was made again from a heading or label that a chunk repeats.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from chunkchef.service.answers.chunk_answers import Version
from chunkchef.service.answers.values import dump, identity, members, own_cells, same
from chunkchef.service.documents import Block, Role, Row, Table
from chunkchef.service.grounding.paths import Path, Value, leaves
from chunkchef.service.grounding.printed import Printed
from chunkchef.service.grounding.printed.words import squeeze

# The versions of one record, in the order of the chunks.
Versions = list[Version]

_FIGURES = re.compile(r"\d+(?:[.,]\d+)*")


class Reunion:
    """`arrays` are what the chunks have at one path, in order. Nothing is united across files."""

    def __init__(self, arrays: Sequence[Version]) -> None:
        self.records: list[Versions] = []
        # How many elements only repeated a record that was there already.
        self.repeats = 0
        # Records that share an identifier and fill different fields, but contradict each other.
        self.unclear: list[tuple[Versions, Versions]] = []
        for _, of_file in groupby((array for array in arrays if array.value), lambda it: it.answer.file):
            self._add_file([_Elements(array) for array in of_file])

    def _add_file(self, arrays: list["_Elements"]) -> None:
        is_cut = len(arrays) > 1
        self._are_groups = is_cut and _are_groups(arrays)
        self._identifiers = _identifiers(arrays) if is_cut else []
        self._repeats_text = is_cut and any(array.repeated_text for array in arrays)
        if not (self._are_groups or self._identifiers or self._repeats_text):
            self.records += [[version] for array in arrays for version in array.versions]
            return
        self._arrays = {array.answer: array for array in arrays}
        self._known: defaultdict[Hashable, list[Versions]] = defaultdict(list)
        last = None
        for array in arrays:
            last = self._add_array(array, last)

    def _add_array(self, array: "_Elements", last: Versions | None) -> Versions:
        """`last` is the record that ends the array before. Returns the one that ends this."""
        keyed: list[tuple[list[Hashable], Versions]] = []
        for at, version in enumerate(array.versions):
            keys = self._keys(version.value)
            earlier = {id(known): known for key in keys for known in self._known.get(key, ())}
            record = last if not at and last and self._continues(last, version) else None
            record = record or (self._find_among(list(earlier.values()), version) if earlier else None)
            if record:
                record.append(version)
            else:
                self.records.append(record := [version])
                if earlier and (doubted := self._unclear_among(list(earlier.values()), version)):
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

    def _continues(self, last: Versions, first: Version) -> bool:
        """Whether the record that begins a chunk's answer goes on from the one that ends the chunk before."""
        if not (self._are_groups and _agree(last, first)):
            return False
        if not first.answer.follows(last[-1].answer) and _cells(last).keys().isdisjoint(
            own_cells(first.value)
        ):
            return False
        # The same children again under a heading of its own: a second copy of the document.
        return not (_begins_alike(last[0].value, first.value) and _has_own_heading(first))

    def _find_among(self, earlier: list[Versions], version: Version) -> Versions | None:
        agreeing = [record for record in earlier if record[-1].answer is not version.answer]
        agreeing = [
            record for record in agreeing if same(record[0].value, version.value) or _agree(record, version)
        ]
        if not agreeing:
            return None
        latest = max(agreeing, key=lambda record: record[-1].answer.chunk_index)
        if self._are_groups and _has_lists(version.value) and not _has_own_heading(version):
            return latest
        if self._is_printed_by_repeats(version):
            repeated = _row_ids(version)
            for record in agreeing:
                if any(repeated <= _row_ids(it) for it in record):
                    self.repeats += _filled(version.value) <= _filled_in(record)
                    return record
        halves = [record for record in agreeing if self._may_be_halves(record, version)]
        return halves[0] if len(halves) == 1 else None

    def _unclear_among(self, earlier: list[Versions], version: Version) -> Versions | None:
        for record in earlier:
            known, cells = _cells(record), own_cells(version.value)
            common = known.keys() & cells.keys()
            is_alike = 2 * sum(known[path] == cells[path] for path in common) >= len(common)
            if is_alike and self._may_be_halves(record, version):
                return record
        return None

    def _is_printed_by_repeats(self, version: Version) -> bool:
        """Whether the record stands in repeated rows alone. The words are tried first, as that is quicker."""
        text = self._arrays[version.answer].repeated_text
        printed = [squeeze(str(leaf)) in text for _, leaf in leaves(version.value)]
        if not any(printed) or _has_lists(version.value):
            return False
        rows = version.answer.grounding.rows_of(version.path)
        return bool(rows) and all(row.id in version.answer.excerpt.repeated for _, row in rows)

    def _may_be_halves(self, record: Versions, version: Version) -> bool:
        first, second = _filled_in(record), _filled(version.value)
        if first <= second or second <= first:
            return False
        # A debit and a credit fill different fields too, but those stand mixed in one list.
        before, after = self._arrays[record[-1].answer], self._arrays[version.answer]
        if second in before.fillings and first in after.fillings:
            return False
        # A number that the model gave each record itself identifies nothing.
        halves = record[-1], version
        shared = [name for name in self._identifiers if halves[0].value.get(name) == version.value.get(name)]
        if not any(all(_prints(half, half.value.get(name)) for half in halves) for name in shared):
            return False
        return _list_of(halves[0]) != _list_of(halves[1])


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

    @cached_property
    def repeated_text(self) -> str:
        """The headings and labels that the chunk repeats, squeezed."""
        excerpt = self.answer.excerpt
        rows = (row for block in excerpt.blocks for row in block.rows if row.id in excerpt.repeated)
        return squeeze(" ".join(cell for row in rows if row.role is not Role.HEADER for cell in row.cells))


def _identifiers(arrays: Sequence[_Elements]) -> list[str]:
    """The fields that tell each chunk's records apart. None are needed if all records fill the same."""
    fillings = set().union(*(array.fillings for array in arrays))
    if len(fillings) <= 1:
        return []

    def identifies(name: str, array: _Elements) -> bool:
        values = [record[name] for record in array.objects if record.get(name) is not None]
        return all(type(value) in (str, int) for value in values) and len(set(values)) == len(values)

    in_all = frozenset.intersection(*filter(None, fillings))
    return sorted(name for name in in_all if all(identifies(name, array) for array in arrays))


def _are_groups(arrays: Sequence[_Elements]) -> bool:
    """Whether the elements gather rows, as accounts do, and are not each a row with its tags or taxes."""
    parents = [version for array in arrays for version in array.versions if _has_lists(version.value)]
    # A bare list of cells under a key is a row.
    parents = [
        it
        for it in parents
        if any(type(item) is not list for _, item in members(it.value)) or any(_children(it))
    ]
    return any(not _is_one_row(parent) for parent in parents)


def _is_one_row(parent: Version) -> bool:
    row = _main_row(parent)
    if row is None or row[1].role is not Role.RECORD:
        return False
    if children := list(_children(parent)):
        return all((other := _main_row(child)) is None or other[1] is row[1] for child in children)
    # {"person": "Ann", "amounts": [4, 5]} gathers rows; {"item": "Bolt", "qty": 3, "tags": [...]} is one.
    listed = sum(len(item) for _, item in members(parent.value) if type(item) is list)
    return len(own_cells(parent.value)) > 1 or listed <= 1


def _has_own_heading(parent: Version) -> bool:
    """Whether the chunk's own text names the record, other than in the rows that it gathers."""
    row = _main_row(parent)
    if row is None or row[1].id in parent.answer.excerpt.repeated:
        return False
    children = list(_children(parent))
    if not children:
        return row[1].role is not Role.RECORD
    return not any((other := _main_row(child)) and other[1] is row[1] for child in children)


def _row_ids(version: Version) -> set[int]:
    return {row.id for _, row in version.answer.grounding.rows_of(version.path)}


def _main_row(version: Version) -> tuple[Block, Row] | None:
    return next(iter(version.answer.grounding.rows_of(version.path)), None)


def _prints(version: Version, value: Value) -> bool:
    rows = version.answer.grounding.rows_of(version.path) if value is not None else []
    text = " ".join(cell for _, row in rows for cell in row.cells)
    # A price of 12.00 does not print the identifier 12.
    return Printed(text).holds(value) if type(value) is str else str(value) in _FIGURES.findall(text)


def _list_of(version: Version) -> Hashable:
    """Equal for records from rows with the same columns or keys, and from lines with the same words."""
    block, row = version.answer.grounding.rows_of(version.path)[0]
    if isinstance(block, Table) and row.role is Role.RECORD:
        return frozenset(block.header.cells)
    if row.verbatim:
        return tuple(row.verbatim.names)
    return "".join(filter(str.isalpha, "".join(row.cells)))


def _children(parent: Version) -> Iterator[Version]:
    """The records in its lists."""
    for path, item in members(parent.value):
        if type(item) is list:
            array = Version(item, parent.answer, (*parent.path, *path))
            yield from (array.child(at) for at, child in enumerate(item) if type(child) in (dict, list))


def _has_lists(value: Value) -> bool:
    if type(value) is not dict or {list, dict}.isdisjoint(map(type, value.values())):
        return False
    return any(type(item) is list for _, item in members(value))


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


def _agree(record: Versions, version: Version) -> bool:
    known = _cells(record)
    return type(record[0].value) is type(version.value) is dict and all(
        known.get(path, cell) == cell for path, cell in own_cells(version.value).items()
    )


def _cells(record: Versions) -> dict[Path, Hashable]:
    return {path: cell for version in record for path, cell in own_cells(version.value).items()}


def _filled(value: Value) -> frozenset[str]:
    if type(value) is not dict:
        return frozenset()
    return frozenset([key for key, item in value.items() if item or item == 0])


def _filled_in(record: Versions) -> frozenset[str]:
    return frozenset().union(*(_filled(version.value) for version in record))
