"""Findings for the values on which chunks or consensus runs differ."""

from collections.abc import Iterator, Sequence

from chunkchef.service.answers.values import dump, load
from chunkchef.service.grounding.paths import Path, Value, field_path, field_steps, leaves
from chunkchef.v1 import answer_pb2 as pb
from chunkchef.v1.answer_pb2 import Finding
from chunkchef.v1.result_pb2 import Citation, Disagreement, MergedResult

# Two runs' readings of one row stand at most this many lone rows apart.
TWIN_REACH = 20

_LoneRow = tuple[Disagreement, dict[Path, Value]]


def differences(
    merged: MergedResult, cited: Sequence[Citation], rivals: Sequence[Sequence[Citation]]
) -> Iterator[Finding]:
    """`rivals` has, for each conflict, the places of its different values."""
    found = [*_conflicts(merged, rivals), *_disagreements(merged.disagreements)]
    places: dict[str, Citation] = {}
    for citation in cited if found else ():
        places[citation.field] = citation
        if citation.page:
            # A record stands where its values do.
            places.setdefault(citation.field[: citation.field.rfind("]") + 1], citation)
    for finding in found:
        if place := places.get(finding.field):
            finding.file, finding.page, finding.cell = place.file, place.page, place.cell
            if place.HasField("span"):
                finding.span.CopyFrom(place.span)
            if place.HasField("box"):
                finding.box.CopyFrom(place.box)
        yield finding


def _conflicts(merged: MergedResult, rivals: Sequence[Sequence[Citation]]) -> Iterator[Finding]:
    for at, conflict in enumerate(merged.conflicts):
        values = [*dict.fromkeys(each.value for each in conflict.values)]
        yield Finding(
            kind=pb.FINDING_KIND_CONFLICT,
            field=conflict.field,
            message=f"{conflict.field}: chunks differ ({' or '.join(values)})",
            alternatives=values,
            alternative_places=rivals[at] if rivals else (),
        )


def _disagreements(disagreements: Sequence[Disagreement]) -> Iterator[Finding]:
    twins = dict(_twins(disagreements))
    seconds = {twin.field for twin in twins.values()}
    for each in disagreements:
        values = [variant.value for variant in each.variants]
        finding = Finding(kind=pb.FINDING_KIND_DISAGREEMENT, field=each.field, alternatives=values)
        if twin := twins.get(each.field):
            finding.alternatives[1], finding.both_kept = twin.variants[0].value, True
            finding.message = f"{each.field}: runs differ ({_contrast(each, twin)}); both rows are kept"
        else:
            finding.message = f"{each.field}: runs differ ({' or '.join(values)})"
        if each.field not in seconds:
            yield finding


def _twins(disagreements: Sequence[Disagreement]) -> Iterator[tuple[str, Disagreement]]:
    """With two runs, a row that they read differently is kept twice, each time as one run's lone row."""
    by_list: dict[Path, dict[Value, _LoneRow]] = {}
    for each in disagreements:
        steps, votes = field_steps(each.field), [(it.runs, it.value == "null") for it in each.variants]
        if steps and type(steps[-1]) is int and votes == [(1, False), (1, True)]:
            by_list.setdefault(steps[:-1], {})[steps[-1]] = (each, _cells(each))
    for of_list in by_list.values():
        waiting: list[_LoneRow] = []
        for _, (each, cells) in sorted(of_list.items()):
            shared = [len(cells.items() & other.items()) for _, other in waiting]
            # Most of a row is the same in both readings.
            if shared and len(cells) <= 2 * max(shared) < 2 * len(cells):
                yield waiting.pop(shared.index(max(shared)))[0].field, each
            else:
                waiting = [*waiting[1 - TWIN_REACH :], (each, cells)]


def _cells(lone_row: Disagreement) -> dict[Path, Value]:
    return dict(leaves(load(lone_row.variants[0].value)))


def _contrast(first: Disagreement, second: Disagreement) -> str:
    one, other = _cells(first), _cells(second)
    return ", ".join(
        f"{field_path(path)}: {dump(one.get(path))} or {dump(other.get(path))}"
        for path in one | other
        if one.get(path) != other.get(path)
    )
