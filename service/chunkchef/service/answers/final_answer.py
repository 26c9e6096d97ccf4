"""Puts the Answer that a user gets together from the rows of a result."""

from contextlib import suppress

from chunkchef.service.answers.findings import AnswerParts, findings_of, state_of
from chunkchef.service.answers.unwrapping import parse
from chunkchef.service.answers.values import NotJsonError
from chunkchef.service.counts import add_to
from chunkchef.service.urls import shown_name
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.job_pb2 import Mended, Usage
from chunkchef.v1.result_pb2 import LlmResult, MergedResult, OcrResult


def answer_of(parts: AnswerParts) -> Answer:
    """Without what only the job knows: its id, job, recipe and etag."""
    merged, findings = parts.merged, findings_of(parts)
    rows: list[OcrResult | LlmResult] = [*(file.row for file in parts.files), *parts.chunks]
    # A doubt is a finding here, and need not be said twice.
    doubts = {doubt for file in parts.files for doubt in file.doubts}
    warnings = [parts.about(row.file, text) for row in rows for text in row.warnings if text not in doubts]
    pages = [page.number for file in parts.files for page in file.row.pages] if parts.file else []
    answer = Answer(
        file=parts.file,
        name=shown_name(parts.file),
        first_page=min(pages, default=0),
        last_page=max(pages, default=0),
        prompt_index=parts.prompt_index,
        state=state_of(merged.content, findings),
        content=merged.merged_json or merged.content,
        is_json=bool(merged.merged_json),
        unmerged=merged.content.removeprefix(merged.merged_json).strip() if merged.merged_json else "",
        findings=findings,
        warnings=dict.fromkeys(warnings),
        usage=Usage(),
        mended=Mended(),
        citations=merged.evidence.citations,
    )
    for chunk in parts.chunks:
        add_to(answer.usage, chunk.usage)
        add_to(answer.mended, chunk.mended)
    return answer


def failed_answer(file: str, cause: str, prompt_index: int = 0) -> Answer:
    """For a file, or a whole job, that has no rows."""
    return answer_of(AnswerParts(file=file, prompt_index=prompt_index, merged=MergedResult(), faults=[cause]))


def unmerged_result(chunk: LlmResult) -> MergedResult:
    """A chunk's answer as it stands, in the form of a merged one."""
    merged = MergedResult(
        content=chunk.content, disagreements=chunk.consensus.disagreements, evidence=chunk.evidence
    )
    with suppress(NotJsonError):
        if parse(chunk.content).text == chunk.content.strip():
            merged.merged_json = chunk.content
    return merged
