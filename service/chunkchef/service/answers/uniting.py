"""Builds the merged JSON: unites objects, joins arrays, settles scalars and collapses duplicates."""

from collections import Counter
from collections.abc import Hashable, Sequence

from chunkchef.service.answers.parts import Part, Version
from chunkchef.service.answers.stitching import Stitching
from chunkchef.service.answers.values import dump, identity
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, field_path, field_steps
from chunkchef.v1 import options_pb2, result_pb2

# An element of an answer: the `id` of its array, and its index.
_Place = tuple[int, int]


class Union:
    """The union of the answers. What is to be said about it is written into `result`."""

    def __init__(
        self, answers: Sequence[Version], options: options_pb2.MergeOptions, result: result_pb2.MergedResult
    ) -> None:
        self._result = result
        self._dedupe_by = tuple(options.dedupe_by)
        self._by_majority = options.conflict_policy == options_pb2.MERGE_CONFLICT_POLICY_MAJORITY
        self._tracks_moves = any(part.disagreements for _, part in answers)
        self._moves: dict[_Place, Path] = {}
        stitching = Stitching(answers)
        self._stitched = stitching.records
        self.value = self._unite(answers, (), None)
        result.dedupe_removed_technical = stitching.removed
        moved = [self._moved(found, answer) for answer, part in answers for found in part.disagreements]
        result.disagreements.extend(sorted(moved, key=lambda found: found.agreement))

    def _unite(self, versions: Sequence[Version], path: Path, outer_key: Hashable) -> Value:
        """`outer_key` is the `dedupeBy` key of the record that this value lies in."""
        given = [version for version in versions if version.value is not None]
        if len(given) == 1 and type(given[0].value) not in CONTAINERS:
            return given[0].value
        if not given:
            return None
        kind = type(given[0].value)
        if kind not in CONTAINERS or any(type(value) is not kind for value, _ in given):
            filled = [version for version in given if version.value not in ([], {})]
            if filled and len(filled) < len(given) and type(filled[0].value) in CONTAINERS:
                return self._unite(filled, path, outer_key)
            return self._settle(given, path)
        if kind is list:
            return self._join(given, path, outer_key)
        return {key: self._unite(items, (*path, key), outer_key) for key, items in _by_key(given).items()}

    def _settle(self, given: list[Version], path: Path) -> Value:
        identities = [identity(value) for value, _ in given]
        commonest, count = Counter(identities).most_common(1)[0]
        if count == len(given):
            return given[0].value
        conflict = self._result.conflicts.add(field=field_path(path))
        for value, part in given:
            conflict.values.add(value=dump(value), file=part.file, chunk_index=part.chunk_index)
        # Of a record in an array the first reading is kept under either policy.
        has_majority = self._by_majority and 2 * count > len(given) and int not in map(type, path)
        return given[identities.index(commonest) if has_majority else 0].value

    def _join(self, arrays: list[Version], path: Path, outer_key: Hashable) -> list[Value]:
        joined: list[Value] = []
        # The elements that cannot be taken as they are, by their index in `joined`.
        pending: dict[int, tuple[list[Version], Hashable]] = {}
        firsts: dict[Hashable, int] = {}
        for array, part in arrays:
            stitched = self._stitched.get(id(array), {})
            for index, element in enumerate(array):
                record = stitched.get(index)
                if not (record or self._dedupe_by or self._tracks_moves):
                    joined.append(element)
                    continue
                places = record.places if record else [(id(array), index)]
                if places[0] != (id(array), index):
                    continue
                versions = record.versions if record else [Version(element, part)]
                key = self._key(versions)
                # Children that only repeat their parent's key, as an account's rows may, are not duplicates.
                position = len(joined) if key in (None, outer_key) else firsts.setdefault(key, len(joined))
                if position == len(joined):
                    joined.append(element)
                    pending[position] = (list(versions), outer_key if key is None else key)
                else:
                    pending[position][0].extend(versions)
                    self._result.dedupe_removed_content += 1
                if self._tracks_moves:
                    self._moves.update(dict.fromkeys(places, (*path, position)))
        for position, (versions, key) in pending.items():
            if len(versions) > 1 or not _is_flat(versions[0].value):
                joined[position] = self._unite(versions, (*path, position), key)
        return joined

    def _key(self, versions: list[Version]) -> Hashable:
        """What `dedupeBy` knows the record by; None if it is to be kept in any case."""
        key = []
        for name in self._dedupe_by:
            for record, _ in versions:
                if type(record) is dict and (value := record.get(name)) is not None:
                    break
            else:
                return None
            if not value.strip() if type(value) is str else type(value) in CONTAINERS and not value:
                return None
            key.append(identity(value))
        return tuple(key) or None

    def _moved(self, disagreement: result_pb2.Disagreement, answer: Value) -> result_pb2.Disagreement:
        path: Path = ()
        for step in field_steps(disagreement.field):
            if isinstance(step, int):
                path = self._moves.get((id(answer), step), (*path, step))
                answer = answer[step] if type(answer) is list and step < len(answer) else None
            else:
                path = (*path, step)
                answer = answer.get(step) if type(answer) is dict else None
        return result_pb2.Disagreement(
            field=field_path(path), agreement=disagreement.agreement, variants=disagreement.variants
        )


def misfits(versions: Sequence[Version]) -> list[Part]:
    """The parts that have an object, an array or a scalar where most others have another of the three."""
    given = [version for version in versions if version.value is not None]
    if any(type(value) in CONTAINERS and value for value, _ in given):
        # An empty object or array only says that nothing was found.
        given = [version for version in given if version.value not in ([], {})]
    if len(given) <= 1 or all(type(value) not in CONTAINERS or not value for value, _ in given):
        return []
    kinds = [type(value) if type(value) in CONTAINERS else None for value, _ in given]
    counts = Counter(kinds)
    usual = max(counts, key=lambda kind: (counts[kind], kind is not None))
    found = [part for (_, part), kind in zip(given, kinds, strict=True) if kind is not usual]
    objects = [version for version in given if type(version.value) is usual is dict]
    return found + [part for items in _by_key(objects).values() for part in misfits(items)]


def _by_key(objects: list[Version]) -> dict[str, list[Version]]:
    by_key: dict[str, list[Version]] = {}
    for value, part in objects:
        for key, item in value.items():
            by_key.setdefault(key, []).append(Version(item, part))
    return by_key


def _is_flat(element: Value) -> bool:
    if type(element) is dict:
        return {dict, list}.isdisjoint(map(type, element.values()))
    return type(element) is not list
