"""Votes, field by field, on the answers that several runs gave for one chunk."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from chunkchef.service.answers.consensus_rows import line_up
from chunkchef.service.answers.schema_graph import Shape, shape_of
from chunkchef.service.answers.unwrapping import parse
from chunkchef.service.answers.values import NotJsonError, dump, identity
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, field_path
from chunkchef.v1 import result_pb2

MIN_VOTES = 2
MAX_FIELDS_IN_WARNING = 5


class Vote(Struct, frozen=True, kw_only=True):
    content: str
    consensus: result_pb2.Consensus
    warnings: tuple[str, ...] = ()


def vote(runs: Sequence[str | None], schema: str) -> Vote:
    """`runs` holds None for a run that failed, and at least one answer."""
    answers = [run for run in runs if run is not None]
    votable = []
    for answer in answers:
        with suppress(NotJsonError):
            votable.append(parse(answer))
    consensus = result_pb2.Consensus(runs=len(runs), votable_runs=len(votable))
    if len(votable) < MIN_VOTES:
        return Vote(content=votable[0].text if votable else answers[0], consensus=consensus)
    ballot = _Ballot(len(votable))
    if all(other.text == votable[0].text for other in votable):
        agreed = _without_optional_nulls(votable[0].value, shape_of(schema))
    else:
        agreed = ballot.decide([answer.value for answer in votable], shape_of(schema), ())
    consensus.disagreements.extend(sorted(ballot.disagreements, key=lambda found: found.agreement))
    consensus.min_agreement = consensus.disagreements[0].agreement if consensus.disagreements else 1
    return Vote(content=dump(agreed), consensus=consensus, warnings=ballot.warnings())


class _Ballot:
    def __init__(self, voters: int) -> None:
        self._voters = voters
        self._keeps_all = voters == MIN_VOTES
        self._doubled: list[Path] = []
        self.disagreements: list[result_pb2.Disagreement] = []

    def decide(self, values: list[Value], shape: Shape, path: Path) -> Value:
        """The agreed value. Objects vote as one camp and then among themselves; so do arrays."""
        by_kind: dict[object, list[Value]] = {}
        for value in values:
            kind = type(value) if type(value) in CONTAINERS else identity(value)
            by_kind.setdefault(kind, []).append(value)
        camps = sorted(by_kind.values(), key=len, reverse=True)
        if self._keeps_all and by_kind.keys() == {None, list}:
            camps = [by_kind[list], by_kind[None]]
        winners = camps[0]
        agreed = winners[0]
        if type(agreed) is dict:
            agreed = self._decide_object(winners, shape, path)
        elif type(agreed) is list:
            agreed = self._decide_array(winners, shape.member(None), path)
        if len(camps) > 1:
            self._report(path, [(agreed, len(winners)), *((camp[0], len(camp)) for camp in camps[1:])])
        return agreed

    def warnings(self) -> tuple[str, ...]:
        if not self._doubled:
            return ()
        fields = ", ".join(field_path(path) or "the answer" for path in self._doubled[:MAX_FIELDS_IN_WARNING])
        more = " and others" if len(self._doubled) > MAX_FIELDS_IN_WARNING else ""
        return (
            f"Two runs gave different elements in {fields}{more}. All were kept, so a row may stand there "
            "in both versions; three runs can settle this.",
        )

    def _decide_object(self, objects: list[dict[str, Value]], shape: Shape, path: Path) -> dict[str, Value]:
        agreed = {}
        for key in dict.fromkeys(key for given in objects for key in given):
            member = shape.member(key)
            value = self.decide([given.get(key) for given in objects], member, (*path, key))
            # A null that no run wrote stands for a missing key, and must not break the field's type.
            if value is not None or (
                key in shape.required
                and (member.allows_null or any(given.get(key, ...) is None for given in objects))
            ):
                agreed[key] = value
        return agreed

    def _decide_array(self, arrays: list[list[Value]], shape: Shape, path: Path) -> list[Value]:
        agreed: list[Value] = []
        alone: set[int] = set()
        for row in line_up(arrays, fuse_versions=not self._keeps_all):
            versions = [arrays[run][index] for run, index in row.places.items()]
            absent = self._voters - len(versions)
            if absent >= len(versions) and not self._keeps_all:
                self._report(path, [(None, absent), (versions[0], len(versions))])
                continue
            place = (*path, len(agreed))
            if row.is_exact:
                agreed.append(_without_optional_nulls(versions[0], shape))
            else:
                agreed.append(self._decide_row(versions, shape, place))
            if len(versions) < len(arrays):
                self._report(place, [(agreed[-1], len(versions)), (None, absent)])
                alone.update(row.places)
        if self._keeps_all and len(alone) > 1:
            self._doubled.append(path)
        return agreed

    def _decide_row(self, versions: list[Value], shape: Shape, path: Path) -> Value:
        if all(type(version) is list and len(version) == len(versions[0]) for version in versions):
            # In a row written as an array, a cell's place is its meaning.
            columns = enumerate(zip(*versions, strict=True))
            return [self.decide(list(cells), shape.member(None), (*path, index)) for index, cells in columns]
        return self.decide(versions, shape, path)

    def _report(self, path: Path, variants: list[tuple[Value, int]]) -> None:
        """The first of `variants` has won."""
        disagreement = result_pb2.Disagreement(
            field=field_path(path), agreement=max(runs for _, runs in variants) / self._voters
        )
        for place, (value, runs) in enumerate(variants):
            disagreement.variants.add(value=dump(value), runs=runs, included=place == 0)
        self.disagreements.append(disagreement)


def _without_optional_nulls(value: Value, shape: Shape) -> Value:
    if type(value) is list:
        element = shape.member(None)
        return [_without_optional_nulls(item, element) for item in value]
    if type(value) is not dict:
        return value
    return {
        key: _without_optional_nulls(item, shape.member(key)) if type(item) in CONTAINERS else item
        for key, item in value.items()
        if item is not None or key in shape.required
    }
