"""Builds the merged JSON: unites objects, joins arrays, settles scalars and collapses duplicates."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby

from msgspec.structs import replace

from chunkchef.service.answers.chunk_answers import ChunkAnswer, Moves, Version, Versions
from chunkchef.service.answers.duplicate_children import add_duplicate, without_copies
from chunkchef.service.answers.split_records import JoinedArrays
from chunkchef.service.answers.values import dump, identity, is_flat
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, field_path, field_steps
from chunkchef.v1 import options_pb2, result_pb2


class UnitedAnswers:
    """The union of the answers. What is to be said about it is written into `result`."""

    def __init__(
        self, answers: Sequence[Version], options: options_pb2.MergeOptions, result: result_pb2.MergedResult
    ) -> None:
        self._result = result
        self._dedupe_by = tuple(options.dedupe_by)
        self._policy = options.conflict_policy
        self.moves: Moves = []
        # The versions behind each of `result.conflicts`.
        self.rivals: list[Sequence[Version]] = []
        # Where the array elements went, of the answers whose runs disagreed.
        self._new_paths: dict[tuple[ChunkAnswer, Path], Path] = {}
        self.value = self._unite(self._with_duplicate_files(answers), (), None)
        moved = [self._moved(found, it.answer) for it in answers for found in it.answer.disagreements]
        result.disagreements.extend(sorted(moved, key=lambda found: found.agreement))

    def _with_duplicate_files(self, answers: Sequence[Version]) -> Sequence[Version]:
        """Where each file's answer is itself one record, and all have one key, they collapse like any."""
        files = [list(of_file) for _, of_file in groupby(answers, lambda it: it.answer.file)]
        keys = set(map(self._key, files)) if self._dedupe_by else set()
        if len(keys) != 1 or None in keys:
            return answers
        self._result.dedupe_removed_content += len(files) - 1
        return [replace(it, duplicate=at) for at, of_file in enumerate(files) for it in of_file]

    def _unite(self, versions: Sequence[Version], path: Path, outer_key: Hashable) -> Value:
        """`outer_key` is the `dedupeBy` key of the record that this value lies in."""
        given = versions if len(versions) == 1 else [it for it in versions if it.value is not None]
        if not given:
            return None
        if len(given) == 1 and (not self._dedupe_by or is_flat(given[0].value)):
            return self._take(given[0], path)
        kind = type(given[0].value)
        if kind not in CONTAINERS or any(type(version.value) is not kind for version in given):
            filled = [version for version in given if version.value not in ([], {})]
            if filled and len(filled) < len(given) and type(filled[0].value) in CONTAINERS:
                return self._unite(filled, path, outer_key)
            return self._take(self._settle(given, path), path)
        if kind is list:
            return self._join(given, path, outer_key)
        return {key: self._unite(items, (*path, key), outer_key) for key, items in _by_key(given).items()}

    def _take(self, version: Version, path: Path) -> Value:
        self.moves.append((path, version))
        return version.value

    def _settle(self, given: Sequence[Version], path: Path) -> Version:
        if int in map(type, path):
            # In a record, as in `split_records`, "" says no more than null.
            given = [version for version in given if version.value != ""] or given
        identities = [identity(version.value) for version in given]
        commonest, count = Counter(identities).most_common(1)[0]
        if count == len(given):
            return given[0]
        self._add_conflict(path, given)
        # Of a record in an array the first reading is kept under any policy.
        policy = None if int in map(type, path) else self._policy
        if policy == options_pb2.MERGE_CONFLICT_POLICY_MAJORITY and 2 * count > len(given):
            return given[identities.index(commonest)]
        return given[-1] if policy == options_pb2.MERGE_CONFLICT_POLICY_LAST_NON_NULL else given[0]

    def _add_conflict(self, path: Path, versions: Sequence[Version]) -> None:
        self.rivals.append(versions)
        conflict = self._result.conflicts.add(field=field_path(path))
        for it in versions:
            conflict.values.add(value=dump(it.value), file=it.answer.file, chunk_index=it.answer.chunk_index)

    def _join(self, arrays: Sequence[Version], path: Path, outer_key: Hashable) -> list[Value]:
        joined = [JoinedArrays(list(group)) for _, group in groupby(arrays, lambda array: array.duplicate)]
        records = self._collapsed(without_copies([each.records for each in joined]), outer_key)
        self._result.dedupe_removed_technical += sum(each.repeats for each in joined)
        if unclear := [pair for each in joined for pair in each.unclear]:
            positions = {id(versions): position for position, (versions, _) in enumerate(records)}
            for first, second in unclear:
                if id(second) in positions:
                    self._add_conflict((*path, positions[id(second)]), [*first, *second])
        if any(array.answer.disagreements for array in arrays):
            for position, (versions, _) in enumerate(records):
                self._new_paths.update({(it.answer, it.path): (*path, position) for it in versions})
        return [self._unite(versions, (*path, at), key) for at, (versions, key) in enumerate(records)]

    def _collapsed(self, records: list[Versions], outer_key: Hashable) -> list[tuple[Versions, Hashable]]:
        """The records that `dedupeBy` leaves, each with its key."""
        kept: list[tuple[Versions, Hashable]] = []
        firsts: dict[Hashable, Versions] = {}
        for versions in records:
            key = self._key(versions) if self._dedupe_by else None
            # Children that only repeat their parent's key, as an account's rows may, are not duplicates.
            first = versions if key in (None, outer_key) else firsts.setdefault(key, versions)
            if first is versions:
                kept.append((versions, outer_key if key is None else key))
            else:
                add_duplicate(first, versions)
                self._result.dedupe_removed_content += 1
        return kept

    def _key(self, versions: Versions) -> Hashable:
        """What `dedupeBy` knows the record by; None if it is to be kept in any case."""
        key = []
        for name in self._dedupe_by:
            for version in versions:
                if type(version.value) is dict and (value := version.value.get(name)) is not None:
                    break
            else:
                return None
            if not value.strip() if type(value) is str else type(value) in CONTAINERS and not value:
                return None
            key.append(identity(value))
        return tuple(key)

    def _moved(self, disagreement: result_pb2.Disagreement, answer: ChunkAnswer) -> result_pb2.Disagreement:
        steps = field_steps(disagreement.field)
        size = next(
            (size for size in range(len(steps), 0, -1) if (answer, steps[:size]) in self._new_paths), 0
        )
        return result_pb2.Disagreement(
            field=field_path((*self._new_paths.get((answer, steps[:size]), ()), *steps[size:])),
            agreement=disagreement.agreement,
            variants=disagreement.variants,
        )


def misfits(versions: Sequence[Version]) -> list[ChunkAnswer]:
    """The answers that have an object, an array or a scalar where most others have another of the three."""
    given = [version for version in versions if version.value is not None]
    if any(type(it.value) in CONTAINERS and it.value for it in given):
        # An empty object or array only says that nothing was found.
        given = [version for version in given if version.value not in ([], {})]
    if len(given) <= 1 or all(type(it.value) not in CONTAINERS or not it.value for it in given):
        return []
    kinds = [type(it.value) if type(it.value) in CONTAINERS else None for it in given]
    counts = Counter(kinds)
    usual = max(counts, key=lambda kind: (counts[kind], kind is not None))
    found = [version.answer for version, kind in zip(given, kinds, strict=True) if kind is not usual]
    objects = [version for version in given if type(version.value) is usual is dict]
    return found + [answer for items in _by_key(objects).values() for answer in misfits(items)]


def _by_key(objects: Sequence[Version]) -> dict[str, list[Version]]:
    by_key: dict[str, list[Version]] = {}
    for version in objects:
        for key in version.value:
            by_key.setdefault(key, []).append(version.child(key))
    return by_key
