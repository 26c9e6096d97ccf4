"""Changes to an answer. They all name places of the same old answer, so any of them can be left out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from chunkchef.service.grounding.paths import Path, Value


class Slot(Struct, frozen=True):
    """A place in an array: before the element that had the index `before`."""

    array: Path
    before: int
    # Orders what comes to the same place.
    rank: tuple[Value, ...] = ()


class Edit(Struct, eq=False, kw_only=True):
    """`old` takes an element out of its array, `slot` puts one in, and both together move or replace one."""

    # New scalars, by their paths.
    values: dict[Path, Value] = {}
    old: Path | None = None
    slot: Slot | None = None
    # What is put in, if not the old element.
    new: Value = None


class Edited:
    """The old answer is left as it is, and shares with the new what no edit touches."""

    def __init__(self, value: Value, edits: Sequence[Edit]) -> None:
        self._values = {path: new for edit in edits for path, new in edit.values.items()}
        self._gone = {edit.old for edit in edits if edit.old is not None}
        self._arrivals: defaultdict[Path, list[tuple[Slot, Edit]]] = defaultdict(list)
        for edit in edits:
            if edit.slot:
                self._arrivals[edit.slot.array].append((edit.slot, edit))
        self._touched: defaultdict[Path, dict[str | int, None]] = defaultdict(dict)
        for path in (*self._values, *self._gone, *self._arrivals):
            for size, step in enumerate(path):
                self._touched[path[:size]][step] = None
        self._indexes: dict[Path | Edit, int] = {}
        self.value = self._rebuilt(value, ())

    def path_of(self, old: Path) -> Path:
        """Where a place of the old answer is now."""
        return tuple([self._indexes.get(old[: size + 1], step) for size, step in enumerate(old)])

    def arrival_of(self, edit: Edit) -> Path | None:
        return (*self.path_of(edit.slot.array), self._indexes[edit]) if edit.slot else None

    def _rebuilt(self, value: Value, path: Path) -> Value:
        if path in self._values:
            return self._values[path]
        if path not in self._touched and path not in self._arrivals:
            return value
        if type(value) is list or path in self._arrivals:
            return list(self._elements(value or [], path))
        members = value or {}
        return members | {key: self._rebuilt(members.get(key), (*path, key)) for key in self._touched[path]}

    def _elements(self, old: list[Value], path: Path) -> Iterable[Value]:
        arrivals: defaultdict[int, list[Edit]] = defaultdict(list)
        for slot, edit in sorted(self._arrivals.get(path, ()), key=lambda arrival: arrival[0].rank):
            arrivals[slot.before].append(edit)
        count = 0
        for at in range(len(old) + 1):
            for edit in arrivals.get(at, ()):
                self._indexes[edit] = count
                if edit.old:
                    self._indexes[edit.old] = count
                is_moved = edit.old and edit.new is None
                yield self._rebuilt(old[int(edit.old[-1])], edit.old) if edit.old and is_moved else edit.new
                count += 1
            if at < len(old):
                self._indexes.setdefault((*path, at), count)
                if (*path, at) not in self._gone:
                    yield self._rebuilt(old[at], (*path, at))
                    count += 1
