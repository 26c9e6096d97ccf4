"""Turns a file's text and answers into its stored result: rows, merge, evidence and tally. Pure."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import Struct, structs

from chunkchef.service import answers
from chunkchef.service.documents import Chunk, Document
from chunkchef.service.jobs import pieces
from chunkchef.service.jobs.pieces import File, Plan, Tally
from chunkchef.service.jobs.steps import has_text
from chunkchef.v1 import result_pb2
from chunkchef.v1.job_pb2 import Review
from chunkchef.v1.options_pb2 import MERGE_SCOPE_JOB, MergeOptions
from chunkchef.v1.result_pb2 import Evidence, JobResult, LlmResult, MergedResult, OcrResult, PageResult

_MAX_PAGE_ERRORS = 5


class Asked(Struct, frozen=True, kw_only=True):
    chunk: Chunk
    row: LlmResult
    fault: str = ""


class Wishes(Struct, frozen=True, kw_only=True):
    """The part of a request that the conclusion needs; workers never see a key."""

    schema: str
    merge: MergeOptions
    evidence: bool

    @property
    def merges_job(self) -> bool:
        return self.merge.enabled and self.merge.scope == MERGE_SCOPE_JOB


class Conclusion(Struct, frozen=True, kw_only=True):
    """A row of the results table."""

    tally: Tally
    # An OcrResult without its content, and one with its content alone.
    ocr: bytes = b""
    content: bytes = b""
    # JobResults with only these fields.
    llm: bytes = b""
    merged: bytes = b""


class StoredFile(Struct, frozen=True, kw_only=True):
    """A finished file, as a job-wide merge reads it back."""

    file: str
    plan: bytes
    chunks: bytes
    llm: bytes


class _Answered(Struct, frozen=True, kw_only=True):
    file: str
    document: Document
    asked: Sequence[Asked]


def conclude_unread(file: File, error: str) -> Conclusion:
    """A file that was skipped, if there is no error."""
    status = result_pb2.JOB_OCR_STATUS_FAILED if error else result_pb2.JOB_OCR_STATUS_SKIPPED
    row = OcrResult(file=file.file, name=file.name, status=status, error=error)
    tally = Tally(fault=error and file.about(error), is_whole=not error, blob=file.blob)
    return Conclusion(tally=tally, ocr=row.SerializeToString())


def conclude_file(file: File, plan: Plan, asked: Sequence[Asked], wishes: Wishes) -> Conclusion:
    document = plan.document
    reading = _reading_row(file, plan)
    rows = _numbered_rows(file, asked)
    if wishes.evidence:
        for each in asked:
            if each.row.status == result_pb2.JOB_LLM_STATUS_COMPLETE:
                source = answers.Source(file=file.file, document=document, chunk=each.chunk)
                each.row.evidence.CopyFrom(answers.cite(each.row.content, [source]))
    merged = []
    if wishes.merge.enabled and not wishes.merges_job:
        answered = _Answered(file=file.file, document=document, asked=asked)
        merged = _merged([answered], wishes, file=file.file, is_whole=not reading.error)
    faults = [reading.error, *(each.fault for each in asked), *map(_merge_fault, merged)]
    fault = next(filter(None, faults), "")
    tally = Tally(
        has_text=has_text(document),
        is_whole=not reading.error,
        answers=sum(row.status == result_pb2.JOB_LLM_STATUS_COMPLETE for row in rows),
        fault=fault and file.about(fault),
        review=_review(rows, merged, [row.evidence for row in (merged if wishes.merge.enabled else rows)]),
        blob=file.blob,
        page_turns=tuple(page.turn for page in document.pages),
    )
    return Conclusion(
        tally=tally,
        ocr=reading.SerializeToString(),
        content=OcrResult(content=document.text).SerializeToString(),
        llm=JobResult(llm=rows).SerializeToString(),
        merged=JobResult(merged=merged).SerializeToString(),
    )


def conclude_job(files: Sequence[StoredFile], wishes: Wishes, *, is_whole: bool) -> Conclusion:
    answered = []
    for file in files:
        chunks, rows = pieces.decode(file.chunks, list[Chunk]), JobResult.FromString(file.llm).llm
        asked = [Asked(chunk=chunk, row=row) for chunk, row in zip(chunks, rows, strict=True)]
        answered.append(
            _Answered(file=file.file, document=pieces.decode(file.plan, Plan).document, asked=asked)
        )
    merged = _merged(answered, wishes, file="", is_whole=is_whole)
    tally = Tally(
        fault=next(filter(None, map(_merge_fault, merged)), ""),
        review=_review([], merged, [each.evidence for each in merged]),
    )
    return Conclusion(tally=tally, merged=JobResult(merged=merged).SerializeToString())


def conclude_without_extras(file: File, plan: Plan, asked: Sequence[Asked], cause: str) -> Conclusion:
    """Keeps the paid answers when their merge or evidence could not be made."""
    fault = f"merge and evidence are missing: {cause}"
    for each in asked:
        each.row.warnings.append(fault)
    plain = conclude_file(file, plan, asked, Wishes(schema="", merge=MergeOptions(), evidence=False))
    return structs.replace(plain, tally=structs.replace(plain.tally, fault=file.about(fault)))


def _reading_row(file: File, plan: Plan) -> OcrResult:
    document = plan.document
    errors = [_page_error(page.number, page.error) for page in document.pages if page.error]
    if len(errors) > _MAX_PAGE_ERRORS:
        errors[_MAX_PAGE_ERRORS:] = [f"and {len(errors) - _MAX_PAGE_ERRORS} more pages"]
    if has_text(document):
        status = result_pb2.JOB_OCR_STATUS_PARTIAL if errors else result_pb2.JOB_OCR_STATUS_COMPLETE
    elif plan.is_picture and file.is_member and not errors:
        status = result_pb2.JOB_OCR_STATUS_SKIPPED
    else:
        status, errors = result_pb2.JOB_OCR_STATUS_FAILED, errors or ["the file has no text"]
    return OcrResult(
        file=file.file,
        name=file.name,
        status=status,
        format=document.format.value,
        error="; ".join(errors),
        warnings=document.warnings,
        pages=[
            PageResult(
                number=page.number,
                method=result_pb2.PAGE_METHOD_OCR if page.by_ocr else result_pb2.PAGE_METHOD_TEXT,
                error=page.error,
            )
            for page in document.pages
        ],
    )


def _page_error(number: int, error: str) -> str:
    return error if f"page {number}" in error else f"page {number}: {error}"


def _numbered_rows(file: File, asked: Sequence[Asked]) -> list[LlmResult]:
    rows = [each.row for each in asked]
    for _, group in groupby(rows, key=lambda row: row.prompt_index):
        of_prompt = list(group)
        for index, row in enumerate(of_prompt):
            row.file, row.chunk_index, row.chunk_total = file.file, index, len(of_prompt)
    return rows


def _merged(files: Sequence[_Answered], wishes: Wishes, *, file: str, is_whole: bool) -> list[MergedResult]:
    parts: dict[int, list[answers.Part]] = {}
    for answered in files:
        text = answered.document.text
        for each in answered.asked:
            parts.setdefault(each.row.prompt_index, []).append(_part(answered.file, text, each))
    results = []
    for prompt_index, of_prompt in parts.items():
        merged = answers.merge(of_prompt, wishes.merge, wishes.schema)
        merged.file, merged.prompt_index = file, prompt_index
        merged.merge_incomplete |= not is_whole
        if wishes.evidence:
            merged.evidence.CopyFrom(_merged_evidence(merged, files, wishes, len(of_prompt)))
        results.append(merged)
    return results


def _part(file: str, text: str, asked: Asked) -> answers.Part:
    row, chunk = asked.row, asked.chunk
    return answers.Part(
        file=file,
        chunk_index=row.chunk_index,
        content=row.content if row.status == result_pb2.JOB_LLM_STATUS_COMPLETE else None,
        shared_text=text[chunk.start : chunk.start + chunk.shared],
        disagreements=row.consensus.disagreements,
        chunk_text=chunk.text,
    )


def _merged_evidence(
    merged: MergedResult, files: Sequence[_Answered], wishes: Wishes, part_count: int
) -> Evidence:
    if part_count == 1:
        for each in files[0].asked:
            if each.row.content == merged.merged_json:
                return each.row.evidence
    sources = [answers.Source(file=answered.file, document=answered.document) for answered in files]
    return answers.cite(merged.merged_json, sources, tuple(wishes.merge.dedupe_by))


def _merge_fault(merged: MergedResult) -> str:
    if merged.merge_incomplete:
        return "the merge is incomplete"
    if merged.HasField("schema_valid") and not merged.schema_valid:
        return "the merged answer breaks the schema"
    return ""


def _review(rows: Iterable[LlmResult], merged: Iterable[MergedResult], evidence: Sequence[Evidence]) -> bytes:
    """Evidence is counted once: on the merged answer if there is one."""
    not_found = result_pb2.EVIDENCE_MATCH_NOT_FOUND
    return Review(
        conflicts=sum(len(each.conflicts) for each in merged),
        disagreements=sum(len(row.consensus.disagreements) for row in rows),
        values_not_found=sum(citation.match == not_found for each in evidence for citation in each.citations),
        uncited_rows=sum(len(each.uncited_rows) for each in evidence),
    ).SerializeToString()
