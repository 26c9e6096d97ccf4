"""An answer after a person's changes.

Its findings are worked out from those that the job gave it and from all its corrections. So a finding that
was settled by an added record is back when that record is removed.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from chunkchef.service.answers.correcting.added_rows import peoples_records, rows_with_a_record
from chunkchef.service.answers.correcting.changes import ABSENT, changed
from chunkchef.service.answers.correcting.trail import Trail, standing
from chunkchef.service.answers.findings import INCOMPLETE_KINDS, state_of
from chunkchef.service.answers.rules import failed_checks
from chunkchef.service.answers.schemas import schema_errors
from chunkchef.service.answers.stored_answer import PackedAnswer, pack
from chunkchef.service.answers.values import MAX_DEPTH, dump, extent, identity, load
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import Path, Value, field_path, field_steps, value_at
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.limits import MIB
from chunkchef.v1 import answer_pb2 as pb
from chunkchef.v1.answer_pb2 import Answer, Correction, Finding
from chunkchef.v1.answer_service_pb2 import CorrectAnswerRequest
from chunkchef.v1.job_pb2 import CreateJobRequest

MAX_CORRECTION_BYTES = 64 * MIB
# These may be about the whole content, whose path is empty.
_ABOUT_A_VALUE = (pb.FINDING_KIND_CONFLICT, pb.FINDING_KIND_DISAGREEMENT, pb.FINDING_KIND_VALUE_NOT_FOUND)


class Revision(Struct, frozen=True):
    # Without citations, which stay as the job stored them.
    packed: PackedAnswer
    # An Answer with only the findings that it had before its first correction.
    first_findings: bytes


def revise(
    stored: bytes,
    first_findings: bytes | None,
    request: CorrectAnswerRequest,
    job: CreateJobRequest,
    stamp: Correction,
) -> Revision:
    """`stored` is an Answer. `job` gives the schema and checks, and `stamp` the time and the key's name."""
    answer = Answer.FromString(stored)
    first = Answer(findings=answer.findings) if first_findings is None else Answer.FromString(first_findings)
    root: Value = load(answer.content) if answer.is_json else answer.content or ABSENT
    for at, change in enumerate(request.changes):
        root, correction = changed(root, change, f"changes[{at}]")
        correction.MergeFrom(stamp)
        answer.corrections.append(correction)
    if sum(correction.ByteSize() for correction in answer.corrections) > MAX_CORRECTION_BYTES:
        raise InvalidInputError(
            f"changes: the answer's corrections would pass {MAX_CORRECTION_BYTES // MIB} MiB"
        )
    _check_conformance(root, job.response_schema, answer)
    answer.is_json = answer.is_json or bool(job.response_schema) or type(root) is not str
    answer.content = dump(root) if answer.is_json else root

    trail = Trail.of(answer.corrections)
    places = dict(trail.places())
    for number, correction in enumerate(answer.corrections):
        correction.ClearField("current_field")
        if number in places:
            correction.current_field = field_path(places[number])
    # What could not be merged is still missing, however well the rest conforms.
    is_schema_kept = bool(job.response_schema) and not answer.unmerged
    findings = list(
        _still_open(first.findings, root, answer.corrections, trail, is_schema_kept=is_schema_kept)
    )
    findings = _without_added_rows(findings, root, answer.corrections, places)
    at = sum(finding.kind in INCOMPLETE_KINDS for finding in findings)
    findings[at:at] = failed_checks(job.checks, answer.content if answer.is_json else "")
    for name in ("findings", "approved_at", "approved_by", "webhook"):
        answer.ClearField(name)
    answer.findings.extend(findings)
    answer.state = state_of(answer.content, findings)
    return Revision(pack(answer, was_asked=True), first.SerializeToString())


def moved_citations(citations: bytes, corrections: Sequence[Correction]) -> bytes:
    """Takes and gives an Answer with only citations. A value that a person changed has none."""
    trail, moved = Trail.of(corrections, with_confirmations=False), Answer()
    for citation in Answer.FromString(citations).citations:
        old = field_steps(citation.field)
        if (path := trail.moved(old)) is not None:
            if path != old:
                citation.field = field_path(path)
            moved.citations.append(citation)
    return moved.SerializeToString()


def _check_conformance(root: Value, schema: str, answer: Answer) -> None:
    if extent(root).depth > MAX_DEPTH:
        raise InvalidInputError(f"changes: the result would be nested more than {MAX_DEPTH} deep")
    # A chunk's answer need not hold every field, unless the lack of one may be its very finding.
    is_broken = any(finding.kind == pb.FINDING_KIND_SCHEMA_BROKEN for finding in answer.findings)
    if schema and (errors := schema_errors(root, schema, is_broken or not answer.HasField("chunk_index"))):
        raise InvalidInputError(f"changes: the result would break the schema: {'; '.join(errors)}")


def _still_open(
    findings: Sequence[Finding],
    root: Value,
    corrections: Sequence[Correction],
    trail: Trail,
    *,
    is_schema_kept: bool,
) -> Iterator[Finding]:
    touched = {path[:size] for _, path in trail.places() for size in range(len(path))}
    removed = {identity(load(each.old_value)) for _, each in standing(corrections) if not each.new_value}
    added = Counter(
        (path[:-1], identity(load(corrections[number].new_value)))
        for number, path in trail.places()
        if path and type(path[-1]) is int and not corrections[number].old_value
    )
    for first in findings:
        if first.kind == pb.FINDING_KIND_CHECK_FAILED:
            continue
        if first.kind == pb.FINDING_KIND_SCHEMA_BROKEN and is_schema_kept:
            continue
        finding = Finding()
        finding.CopyFrom(first)
        if first.kind == pb.FINDING_KIND_DUPLICATE:
            # To confirm the number is no reason to pay twice.
            if _has_another(first.field, root, corrections):
                continue
        elif first.field or first.kind in _ABOUT_A_VALUE:
            path = trail.moved(field_steps(first.field))
            if path is None:
                continue
            if first.both_kept:
                # The row stands twice until one of its readings is removed.
                if _has_an_alternative(first, removed):
                    continue
            # Where runs differ on a whole record, a person settles it by setting the one cell.
            elif path in touched and _has_an_alternative(first, {identity(value_at(root, path))}):
                continue
            # A row that too few runs gave is a finding on its list, until a person adds it.
            elif first.alternatives[:1] == ["null"] and added[row := (path, _second(first))]:
                added[row] -= 1
                continue
            finding.field = field_path(path)
            if first.message.startswith(first.field):
                finding.message = finding.field + first.message.removeprefix(first.field)
        yield finding


def _has_another(key: str, root: Value, corrections: Sequence[Correction]) -> bool:
    """Whether a key of the whole content differs from the model's by more than its spelling."""
    if not (first := next((each for each in corrections if each.field in (key, "")), None)):
        return False
    before = {key: load(first.old_value)} if first.field else load(first.old_value)
    old, new = (squeeze(str(it.get(key) or "")) if type(it) is dict else "" for it in (before, root))
    return bool(new) and new != old


def _second(finding: Finding) -> Hashable:
    return identity(load(finding.alternatives[1]))


def _has_an_alternative(finding: Finding, among: set[Hashable]) -> bool:
    return any(identity(load(text)) in among for text in finding.alternatives)


def _without_added_rows(
    findings: list[Finding], root: Value, corrections: Sequence[Correction], places: dict[int, Path]
) -> list[Finding]:
    left_out = [at for at, each in enumerate(findings) if each.kind == pb.FINDING_KIND_ROW_LEFT_OUT]
    changes = [(corrections[number], path) for number, path in places.items()]
    changes = [(each, path) for each, path in changes if each.old_value != each.new_value]
    if not (left_out and (records := peoples_records(root, changes))):
        return findings
    added = {left_out[at] for at in rows_with_a_record([findings[at].quote for at in left_out], records)}
    return [finding for at, finding in enumerate(findings) if at not in added]
