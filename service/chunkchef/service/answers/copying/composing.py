"""Puts a chunk's answer together from copied records and the model's own, in the order of their rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import pairwise

from chunkchef.service.answers.copying.outside import LoneField
from chunkchef.service.answers.copying.records import RecordField, fields_of, with_value
from chunkchef.service.answers.copying.samples import ListKeys, Placed, Sample, without_elements
from chunkchef.service.answers.copying.sources import is_empty, is_same
from chunkchef.service.answers.copying.state import ComposedChunk
from chunkchef.service.answers.schema_graph import Shape
from chunkchef.service.answers.values import dump, identity, members
from chunkchef.service.grounding.paths import Path, Value, field_path, field_steps, value_at


class _UnclearError(Exception):
    """The samples do not show what the model would answer."""


class Composer:
    def __init__(self, samples: Sequence[Sample], shape: Shape, given: Set[RecordField]) -> None:
        self._samples = samples
        self._given = given
        # An answer that found nothing.
        self._blank: dict[Path, Value] = {}
        for path, value in (member for sample in samples for member in members(sample.value)):
            if type(value) is list or is_empty(value):
                self._blank.setdefault(path, without_elements(value))
            elif _may_be_null(shape, path):
                self._blank.setdefault(path, None)
        # The lists whose groups the model was seen to give several rows, and rows that stand apart.
        self._joining: set[ListKeys] = set()
        self._gathering: set[ListKeys] = set()
        for sample in samples:
            self._note_groups(sorted((it for it in sample.placed if not it.is_group), key=lambda it: it.row))

    def compose(self, placed: Iterable[Placed], lone: Iterable[LoneField]) -> ComposedChunk | None:
        """None if the model must be asked about the whole chunk."""
        self._root: Value = None
        for path, value in sorted(self._blank.items(), key=lambda it: it[1] is not None and bool(it[0])):
            self._root = with_value(self._root, path, value)
        self._root = _in_order(self._root, self._samples[0].value)
        # By the path of each list of groups: the position of each group's key, and those that have records.
        self._groups: defaultdict[Path, dict[Hashable, int]] = defaultdict(dict)
        self._filled: set[Path] = set()
        moves: dict[tuple[int, Path], Path] = {}
        copied = 0
        try:
            for field in lone:
                self._root = _filled_in(self._root, field.path, field.value)
            for each in sorted(placed, key=lambda it: it.row):
                path = self._add(each)
                copied += each.origin is None
                if each.origin:
                    moves[each.origin] = path
        except _UnclearError:
            return None
        disputed = self._disputed(moves, {field.path for field in lone})
        return ComposedChunk(content=dump(self._root), rows_copied=copied, disputed=disputed)

    def _note_groups(self, records: Sequence[Placed]) -> None:
        places: defaultdict[tuple[ListKeys, Path], list[int]] = defaultdict(list)
        for at, placed in enumerate(records):
            size = 0
            for depth, keys in enumerate(placed.route[:-1] if placed.origin else ()):
                size += len(keys) + 1
                places[placed.route[: depth + 1], placed.origin[1][:size] if placed.origin else ()].append(at)
        for (route, _), found in places.items():
            self._joining.update([route] if len(found) > 1 else [])
            self._gathering.update(route for one, other in pairwise(found) if other > one + 1)

    def _add(self, placed: Placed) -> Path:
        path: Path = ()
        for depth, (keys, element) in enumerate(zip(placed.route, placed.levels, strict=True)):
            path = (*path, *keys)
            if type(items := value_at(self._root, path)) is not list:
                self._root = with_value(self._root, path, [])
                items = value_at(self._root, path)
            if depth + 1 == len(placed.levels) and not placed.is_group:
                items.append(element)
                return (*path, len(items) - 1)
            path = (*path, self._group(items, path, placed, depth))
        return path

    def _group(self, groups: list[Value], path: Path, placed: Placed, depth: int) -> int:
        """The position of the record's group, which is added if it is new."""
        element, route = placed.levels[depth], placed.route[: depth + 1]
        fields = {it: value for (_, it), value in fields_of([element]).items() if not is_empty(value)}
        key = frozenset(
            (it, identity(value)) for it, value in fields.items() if (depth, it) not in self._given
        )
        at = self._groups[path].get(key)
        if at is None:
            at = self._groups[path][key] = len(groups)
            groups.append(without_elements(element))
        seen = self._joining if at == len(groups) - 1 else self._gathering
        if not placed.is_group and (*path, at) in self._filled and route not in seen:
            raise _UnclearError
        for field, value in fields.items():
            _filled_in(groups[at], field, value)
        if not placed.is_group:
            self._filled.add((*path, at))
        return at

    def _disputed(self, moves: dict[tuple[int, Path], Path], lone: Set[Path]) -> dict[tuple[int, str], str]:
        """What is disputed of a record that is not in this chunk is left to the chunk that has it."""
        found = {}
        for sample in self._samples:
            for field in sample.answer.disputed:
                steps = field_steps(field)
                size = max((at + 1 for at, step in enumerate(steps) if isinstance(step, int)), default=0)
                moved = moves.get((sample.position, steps[:size]))
                if moved or (not size and (steps in lone or any(it[0] == sample.position for it in moves))):
                    found[sample.position, field] = field_path((*(moved or ()), *steps[size:]))
        return found


def _filled_in(holder: Value, path: Path, value: Value) -> Value:
    if not is_empty(old := value_at(holder, path)) and not is_same(old, value):
        raise _UnclearError
    return with_value(holder, path, value)


def _in_order(value: Value, example: Value) -> Value:
    """With its keys in the order of the model's."""
    if type(value) is not dict or type(example) is not dict:
        return value
    return {key: _in_order(value[key], example.get(key)) for key in (*example, *value) if key in value}


def _may_be_null(shape: Shape, path: Path) -> bool:
    for key in path:
        shape = shape.member(str(key))
    return shape.allows_null or not shape.types
