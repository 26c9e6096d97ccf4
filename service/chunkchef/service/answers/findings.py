"""Why an answer is not ready, and its state."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from chunkchef.service.answers.disagreement_findings import differences
from chunkchef.service.answers.rules import failed_checks
from chunkchef.service.urls import shown_name
from chunkchef.v1 import answer_pb2 as pb
from chunkchef.v1 import result_pb2
from chunkchef.v1.answer_pb2 import Finding
from chunkchef.v1.recipe_pb2 import Check
from chunkchef.v1.result_pb2 import Citation, LlmResult, MergedResult, OcrResult

# A chunk of a split file has no `schema_errors`. Its faults are warnings that start with this.
BREAKS_THE_SCHEMA = "the answer breaks the schema"
INCOMPLETE_KINDS = (pb.FINDING_KIND_PART_UNREAD, pb.FINDING_KIND_PART_FAILED, pb.FINDING_KIND_SCHEMA_BROKEN)
CHUNKS_OVERLAP = (
    "the job was stored unmerged, in chunks that overlap: a record at a cut may stand twice, "
    "and the whole was not checked against a schema"
)


class PageDoubt(Struct, frozen=True, array_like=True):
    page: int
    message: str


class ReadFile(Struct, frozen=True):
    row: OcrResult
    # Why its text may have been read wrongly.
    doubts: Sequence[str] = ()
    # Why its pages may not be one whole document, and why dividing them failed.
    dividing_doubts: Sequence[PageDoubt] = ()
    dividing_fault: str = ""


class AnswerParts(Struct, frozen=True, kw_only=True):
    """All that one answer is made of."""

    # Empty for an answer over the whole job.
    file: str
    files: Sequence[ReadFile] = ()
    prompt_index: int = 0
    chunks: Sequence[LlmResult] = ()
    # Holds the content, be it merged, combined or the file's own text.
    merged: MergedResult
    # What verifying left open, and where the values stand on which chunks or runs differ.
    mismatches: Sequence[Finding] = ()
    differing: Sequence[Citation] = ()
    rivals: Sequence[Sequence[Citation]] = ()
    # What went wrong that no row shows, such as a merge that passed a worker's cap.
    faults: Sequence[str] = ()
    chunks_overlap: bool = False
    checks: Sequence[Check] = ()
    # Why the document has no recipe, if the job has some.
    unfit: str = ""

    def about(self, file: str, message: str) -> str:
        """Over a whole job, a message must say which file it is about."""
        return message if self.file else f"{shown_name(file)}: {message}"


def findings_of(parts: AnswerParts) -> list[Finding]:
    """What is missing, then what a person should look at."""
    missing = [*_unread(parts), *_of_chunks(parts), *_broken_schema(parts.merged.schema_errors)]
    faults = [*filter(None, (file.dividing_fault for file in parts.files)), *parts.faults]
    missing += [Finding(kind=pb.FINDING_KIND_PART_FAILED, message=fault) for fault in faults]
    if parts.merged.incomplete_chunks and not missing:
        numbers = ", ".join(str(chunk.chunk_index + 1) for chunk in parts.merged.incomplete_chunks)
        message = f"the answer of chunk {numbers} could not be merged with the others"
        missing.append(Finding(kind=pb.FINDING_KIND_PART_FAILED, message=message))
    # The schema faults of a file's only chunk are those of its merged answer too.
    distinct = {finding.message: finding for finding in missing}
    failed = (
        failed_checks(parts.checks, parts.merged.merged_json)
        if parts.merged.merged_json or not missing
        else ()
    )
    return [
        *distinct.values(),
        *_of_dividing(parts),
        *failed,
        *differences(parts.merged, parts.differing, parts.rivals),
        *parts.mismatches,
        *_doubts(parts),
    ]


def state_of(content: str, findings: Sequence[Finding]) -> pb.AnswerState.ValueType:
    if any(finding.kind in INCOMPLETE_KINDS for finding in findings):
        return pb.ANSWER_STATE_INCOMPLETE if content else pb.ANSWER_STATE_FAILED
    return pb.ANSWER_STATE_NEEDS_REVIEW if findings else pb.ANSWER_STATE_READY


def _unread(parts: AnswerParts) -> Iterator[Finding]:
    for row in (file.row for file in parts.files if file.row.error):
        yield Finding(
            kind=pb.FINDING_KIND_PART_UNREAD,
            message=parts.about(row.file, row.error),
            file=row.file,
            page=next((page.number for page in row.pages if page.error), 0),
        )


def _of_chunks(parts: AnswerParts) -> Iterator[Finding]:
    for chunk in parts.chunks:
        if chunk.status == result_pb2.JOB_LLM_STATUS_FAILED:
            found = [Finding(kind=pb.FINDING_KIND_PART_FAILED, message=chunk.error)]
        else:
            found = _broken_schema(chunk.schema_errors) or [
                Finding(kind=pb.FINDING_KIND_SCHEMA_BROKEN, message=warning)
                for warning in chunk.warnings
                if warning.startswith(BREAKS_THE_SCHEMA)
            ]
        place = f"chunk {chunk.chunk_index + 1} of {chunk.chunk_total}: " if chunk.chunk_total > 1 else ""
        for finding in found:
            finding.file, finding.message = chunk.file, parts.about(chunk.file, place + finding.message)
            yield finding


def _broken_schema(errors: Iterable[str]) -> list[Finding]:
    return [
        Finding(kind=pb.FINDING_KIND_SCHEMA_BROKEN, message=f"{BREAKS_THE_SCHEMA}: {error}")
        for error in errors
    ]


def _of_dividing(parts: AnswerParts) -> Iterator[Finding]:
    for file in parts.files:
        if parts.unfit:
            page = min((page.number for page in file.row.pages), default=0)
            yield Finding(kind=pb.FINDING_KIND_NO_RECIPE, message=parts.unfit, file=file.row.file, page=page)
        for doubt in file.dividing_doubts:
            yield Finding(
                kind=pb.FINDING_KIND_NOT_DIVIDED, message=doubt.message, file=file.row.file, page=doubt.page
            )


def _doubts(parts: AnswerParts) -> Iterator[Finding]:
    for file in parts.files:
        for doubt in file.doubts:
            message = parts.about(file.row.file, doubt)
            yield Finding(kind=pb.FINDING_KIND_DOUBTFUL_TEXT, message=message, file=file.row.file)
    if parts.chunks_overlap:
        yield Finding(kind=pb.FINDING_KIND_CHUNKS_OVERLAP, message=CHUNKS_OVERLAP)
