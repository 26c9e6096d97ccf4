"""Turns a file's text and answers into its stored result: rows, merge, evidence, answers and tally. Pure."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from chunkchef.service import answers
from chunkchef.service.answers import ChunkAnswer, MergedAnswer, PackedAnswer, ReadFile, Verification
from chunkchef.service.chunking import Chunk
from chunkchef.service.counts import total_of
from chunkchef.service.documents import Document, Page
from chunkchef.service.grounding import evidence_of
from chunkchef.service.jobs import pieces
from chunkchef.service.jobs.job_answers import (
    Combined,
    chunk_answer,
    merged_answer,
    unasked_answers,
    unfit_answer,
    with_usage,
)
from chunkchef.service.jobs.pieces import File, Plan, PlannedDocument, Tally
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.recipes import INVOICE, is_no_invoice
from chunkchef.service.urls import shown_name
from chunkchef.v1 import answer_pb2, result_pb2
from chunkchef.v1.job_pb2 import Mended, Review
from chunkchef.v1.result_pb2 import Evidence, JobResult, LlmResult, MergedResult, OcrResult, PageResult

_MAX_PAGE_ERRORS = 5
_NO_INVOICE = "it is not an invoice, credit note, purchase order or receipt"


class Asked(Struct, frozen=True, kw_only=True):
    chunk: Chunk
    row: LlmResult
    fault: str = ""
    verification: Verification = Verification()


class Conclusion(Struct, frozen=True, kw_only=True):
    """A row of the results table, or one document's share of it, and the answers that are stored with it."""

    tally: Tally
    # An OcrResult without its content, and one with its content alone.
    ocr: bytes = b""
    content: bytes = b""
    # JobResults with only these fields.
    llm: bytes = b""
    merged: bytes = b""
    answers: Sequence[PackedAnswer] = ()


class StoredFile(Struct, frozen=True, kw_only=True):
    """A finished file, as a job-wide merge reads it back."""

    ocr: bytes
    llm: bytes
    # These are empty if the model was not asked about it.
    plan: bytes
    chunks: bytes
    verifications: bytes = b""


def conclude_unread(file: File, error: str, options: ResultOptions) -> Conclusion:
    """A file that was skipped, if there is no error."""
    status = result_pb2.JOB_OCR_STATUS_FAILED if error else result_pb2.JOB_OCR_STATUS_SKIPPED
    row = OcrResult(file=file.file, name=file.name, status=status, error=error)
    if file.is_alternative and file.blob and not error:
        row.warnings.append("it says the same as the PDF that holds it, so only that was read")
    tally = Tally(fault=error and file.about(error), is_whole=not error, blob=file.blob)
    packed = _text_answers(ReadFile(row), "", options)
    return Conclusion(tally=tally, ocr=row.SerializeToString(), answers=packed)


def conclude_document(
    file: File,
    document: PlannedDocument,
    read: ReadFile,
    asked: Sequence[Asked],
    options: ResultOptions,
    *,
    combined: Sequence[Combined] = (),
    missing: str = "",
) -> Conclusion:
    """`read` is about the document's own pages. `missing` says what `options` had to leave out."""
    reading = read.row
    rows = _numbered_rows(file, asked)
    chunk_answers = [_chunk_answer(each.row, each.chunk, document, each.verification) for each in asked]
    merges = []
    if not (options.merges_job or options.by_chunk):
        merges = _merged(rows, chunk_answers, options, file=file.file, is_whole=not reading.error)
    for row, answer in zip(rows, chunk_answers, strict=True):
        if options.evidence and row.status == result_pb2.JOB_LLM_STATUS_COMPLETE:
            row.evidence.CopyFrom(evidence_of(answer.grounding, file.file) if answer.parsed else Evidence())
        answer.forget()
    packed = [merged_answer(*each, [read], rows, options, combined, missing) for each in merges]
    if packed and options.splits and not _is_of_its_recipe(packed[0], options.recipe):
        packed = [unfit_answer(read, _NO_INVOICE, rows)]
    # The result and the job's status show only what the request asked for.
    merged = [merge.result for merge, _ in merges if options.merge.enabled and options.can_merge]
    missing = missing if options.merge.enabled or options.lost_evidence else ""
    for row in rows if missing else ():
        row.warnings.append(missing)
    mismatches = [finding for merge, _ in merges for finding in merge.mismatches]
    if options.by_chunk:
        packed = [
            chunk_answer(*each, read, options, missing) for each in zip(rows, chunk_answers, strict=True)
        ]
        mismatches = [finding for each in chunk_answers for finding in answers.mismatches_of_chunk(each)]
    results: list[LlmResult | MergedResult] = [*rows, *merged]
    for result in results:
        result.first_page, result.last_page = document.first_page, document.last_page
        result.recipe = options.recipe
    faults = [
        missing,
        document.fault,
        *(each.fault for each in asked),
        *map(_merge_fault, merged),
        *(each.fault for each in combined),
    ]
    tally = Tally(
        answers=sum(row.status == result_pb2.JOB_LLM_STATUS_COMPLETE for row in rows),
        fault=next(filter(None, faults), ""),
        review=_review(rows, merged, mismatches, options),
        mended=total_of(Mended, [row.mended.SerializeToString() for row in rows]).SerializeToString(),
        rows_copied=sum(row.usage.rows_copied for row in rows),
    )
    return Conclusion(
        tally=tally,
        # Row by row, so that a long file's rows are not all copied at once.
        llm=b"".join(JobResult(llm=[row]).SerializeToString() for row in rows),
        merged=JobResult(merged=merged).SerializeToString(),
        answers=packed,
    )


def conclude_unasked(document: PlannedDocument, read: ReadFile, recipes: Sequence[str]) -> Conclusion:
    """A document that fits no recipe, or of which not enough is known to say."""
    is_unfit = not (document.fault or document.recipe) and bool(recipes)
    why = f"it fits none of the recipes ({', '.join(recipes)})" if is_unfit else ""
    tally = Tally(answers=is_unfit, fault=document.fault)
    return Conclusion(tally=tally, answers=[unfit_answer(read, why)])


def _is_of_its_recipe(answer: PackedAnswer, recipe: str) -> bool:
    """A letter of one page is not routed, so only its answer shows that it is no invoice."""
    is_whole = answer.state in (answer_pb2.ANSWER_STATE_READY, answer_pb2.ANSWER_STATE_NEEDS_REVIEW)
    return not (
        recipe == INVOICE and is_whole and is_no_invoice(answer_pb2.Answer.FromString(answer.body).content)
    )


def conclude_file(
    file: File, plan: Plan, documents: Sequence[Conclusion], options: ResultOptions
) -> Conclusion:
    """Joins the conclusions of its documents. Without any, its answer is its text, or why it has none."""
    document, read = plan.document, read_file(file, plan)
    packed = [answer for each in documents for answer in each.answers]
    if not documents:
        packed = _text_answers(read, document.text if document.has_text else "", options)
    elif plan.dividing_usage and packed:
        # The answers must add up to the job, so the first bears the cost of dividing.
        packed[0] = with_usage(packed[0], plan.dividing_usage)
    tallies = [each.tally for each in documents]
    fault = next(filter(None, [read.row.error, *(each.fault for each in tallies)]), "")
    tally = Tally(
        has_text=document.has_text,
        is_whole=not read.row.error,
        answers=sum(each.answers for each in tallies),
        fault=fault and file.about(fault),
        calls=plan.dividing_calls + sum(each.calls for each in tallies),
        review=total_of(Review, [each.review for each in tallies]).SerializeToString(),
        mended=total_of(Mended, [each.mended for each in tallies]).SerializeToString(),
        rows_copied=sum(each.rows_copied for each in tallies),
        blob=file.blob,
        page_turns=tuple(page.turn for page in document.pages),
        page_rows=plan.page_rows,
    )
    return Conclusion(
        tally=tally,
        ocr=read.row.SerializeToString(),
        content=OcrResult(content=document.text).SerializeToString(),
        llm=b"".join(each.llm for each in documents),
        merged=b"".join(each.merged for each in documents),
        answers=packed,
    )


def read_file(file: File, plan: Plan, part: PlannedDocument | None = None) -> ReadFile:
    """How the file was read, or only the pages of one of its documents."""
    part, pages = part or PlannedDocument(), plan.document.pages
    if part.first_page:
        pages = pages[part.first_page - 1 : part.last_page]
    return ReadFile(_reading_row(file, plan, pages), _doubts(plan.document), part.doubts, part.fault)


def conclude_job(
    files: Sequence[StoredFile],
    options: ResultOptions,
    *,
    combined: Sequence[Combined] = (),
    missing: str = "",
) -> Conclusion:
    read: list[ReadFile] = []
    rows: list[LlmResult] = []
    chunk_answers = []
    for file in files:
        reading = OcrResult.FromString(file.ocr)
        if file.chunks:
            plan, chunks = pieces.decode(file.plan, Plan), pieces.decode(file.chunks, list[Chunk])
            verified = pieces.decode(file.verifications, list[Verification]) if file.verifications else []
            read.append(ReadFile(reading, _doubts(plan.document)))
            for at, (row, chunk) in enumerate(zip(JobResult.FromString(file.llm).llm, chunks, strict=True)):
                rows.append(row)
                chunk_answers.append(
                    _chunk_answer(row, chunk, plan.documents[0], verified[at] if verified else Verification())
                )
        elif reading.error:
            read.append(ReadFile(reading))
    merges = _merged(rows, chunk_answers, options, file="", is_whole=not any(it.row.error for it in read))
    packed = [merged_answer(*each, read, rows, options, combined, missing) for each in merges]
    packed = packed or unasked_answers("", read, "", options)
    merged, missing = ([merge.result for merge, _ in merges], missing) if options.merge.enabled else ([], "")
    faults = [missing, *map(_merge_fault, merged), *(each.fault for each in combined)]
    tally = Tally(
        fault=next(filter(None, faults), ""),
        review=_review([], merged, [it for merge, _ in merges for it in merge.mismatches], options),
    )
    return Conclusion(tally=tally, merged=JobResult(merged=merged).SerializeToString(), answers=packed)


def _text_answers(read: ReadFile, text: str, options: ResultOptions) -> list[PackedAnswer]:
    has_none = read.row.status == result_pb2.JOB_OCR_STATUS_SKIPPED or options.merges_job
    return [] if has_none else unasked_answers(read.row.file, [read], text, options)


def _doubts(document: Document) -> list[str]:
    return [doubt.message for doubt in document.doubts]


def _reading_row(file: File, plan: Plan, pages: Sequence[Page]) -> OcrResult:
    document = plan.document
    errors = [_page_error(page.number, page.error) for page in pages if page.error]
    if len(errors) > _MAX_PAGE_ERRORS:
        errors[_MAX_PAGE_ERRORS:] = [f"and {len(errors) - _MAX_PAGE_ERRORS} more pages"]
    if document.has_text:
        status = result_pb2.JOB_OCR_STATUS_PARTIAL if errors else result_pb2.JOB_OCR_STATUS_COMPLETE
    elif plan.is_picture and file.is_member and not errors:
        status = result_pb2.JOB_OCR_STATUS_SKIPPED
    else:
        status, errors = result_pb2.JOB_OCR_STATUS_FAILED, errors or ["the file has no text"]
    same = [f"it has the same bytes as {shown_name(file.same_as)}"] if file.same_as else []
    return OcrResult(
        file=file.file,
        name=file.name,
        status=status,
        format=document.format.value,
        error="; ".join(errors),
        warnings=[*same, *document.warnings, *(doubt.message for doubt in document.doubts)],
        pages=[
            PageResult(
                number=page.number,
                method=result_pb2.PAGE_METHOD_OCR if page.by_ocr else result_pb2.PAGE_METHOD_TEXT,
                error=page.error,
            )
            for page in pages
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


def _chunk_answer(
    row: LlmResult, chunk: Chunk, document: PlannedDocument, verification: Verification
) -> ChunkAnswer:
    return ChunkAnswer(
        file=row.file,
        chunk_index=row.chunk_index,
        content=row.content if row.status == result_pb2.JOB_LLM_STATUS_COMPLETE else None,
        packed_excerpt=chunk.excerpt,
        beginning=document.beginning,
        verification=verification,
        disagreements=row.consensus.disagreements,
    )


def _merged(
    rows: Sequence[LlmResult],
    chunk_answers: Sequence[ChunkAnswer],
    options: ResultOptions,
    *,
    file: str,
    is_whole: bool,
) -> list[tuple[MergedAnswer, list[ChunkAnswer]]]:
    """For each prompt, with what it was merged from."""
    by_prompt: dict[int, list[ChunkAnswer]] = {}
    for row, answer in zip(rows, chunk_answers, strict=True):
        by_prompt.setdefault(row.prompt_index, []).append(answer)
    results = []
    for prompt_index, of_prompt in by_prompt.items():
        if options.can_merge:
            merge = answers.merge_for_review(
                of_prompt, options.merge, options.schema, evidence=options.evidence
            )
        else:
            merge = MergedAnswer(
                MergedResult(content="\n\n".join(filter(None, (it.content for it in of_prompt))))
            )
        merged = merge.result
        merged.file, merged.prompt_index = file, prompt_index
        merged.merge_incomplete |= not is_whole
        results.append((merge, of_prompt))
    return results


def _merge_fault(merged: MergedResult) -> str:
    if merged.merge_incomplete:
        return "the merge is incomplete"
    if merged.HasField("schema_valid") and not merged.schema_valid:
        return "the merged answer breaks the schema"
    return ""


def _review(
    rows: Sequence[LlmResult],
    merged: Sequence[MergedResult],
    mismatches: Sequence[answer_pb2.Finding],
    options: ResultOptions,
) -> bytes:
    """`merged` are those that the result shows."""
    kinds = Counter(finding.kind for finding in mismatches)
    review = Review(
        conflicts=sum(len(each.conflicts) for each in merged),
        disagreements=sum(len(row.consensus.disagreements) for row in rows),
        values_not_found=kinds[answer_pb2.FINDING_KIND_VALUE_NOT_FOUND],
        uncited_rows=kinds[answer_pb2.FINDING_KIND_ROW_LEFT_OUT],
    )
    # Without findings the evidence is counted, and once: on the merged answer if there is one.
    for each in () if options.verifies else merged if options.merge.enabled else rows:
        matches = [citation.match for citation in each.evidence.citations]
        review.values_not_found += matches.count(result_pb2.EVIDENCE_MATCH_NOT_FOUND)
        review.uncited_rows += len(each.evidence.uncited_rows)
    return review.SerializeToString()
