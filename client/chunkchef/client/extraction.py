"""What an ended job gave, as answers that each know whether they are whole."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import unquote

from chunkchef.client.errors import ChunkChefError, InputError
from chunkchef.client.schemas import parse_as
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import job_pb2
from chunkchef.v1 import result_pb2 as pb

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")

PROBLEMS_IN_A_MESSAGE = 5
BREAKS_THE_SCHEMA = "the answer breaks the schema"
# A row shows these faults only as warnings, yet they make the job PARTIAL.
FAULT_WARNINGS = (BREAKS_THE_SCHEMA, "merge and evidence are missing")


@dataclass(frozen=True, kw_only=True)
class Answer(Generic[T]):
    """One file's answer to one prompt; one chunk's with the merge off; the file's text with no prompt."""

    name: str
    """The path or URL that was given, with `#path/inside` for a member. Empty when merged over the job."""
    file: str = ""
    """The server's name for the file, as `result` and `render_page` take it."""
    prompt_index: int | None = None
    chunk_index: int | None = None
    text: str = ""
    json: str = field(default="", repr=False)
    """The answer's JSON with its digits as the model wrote them; empty if it is not JSON."""
    data: T = field(default=None, repr=False)  # type: ignore[assignment]
    """The Pydantic model, else the parsed JSON, else the text. None if there is no such answer."""
    parts: tuple[str, ...] = field(default=(), repr=False)
    """The answers of the chunks."""
    problems: tuple[str, ...] = ()
    """Why the answer is not whole."""
    warnings: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    """Conflicts, disagreements, values not found and rows not cited."""


@dataclass(frozen=True, kw_only=True)
class Extraction(Generic[T]):
    job: v1.Job
    answers: tuple[Answer[T], ...]
    skipped: tuple[str, ...]
    """Files that `include` left out, and member pictures with no text."""
    message: pb.JobResult = field(repr=False)
    """`result` as a protobuf message, which costs nothing to get."""
    combine_jobs: tuple[v1.Job, ...] = ()
    """The jobs that a recipe ran to make one answer of the chunks' answers."""

    @cached_property
    def result(self) -> v1.JobResult:
        """Every row, citation and box. Built on first use, as thousands of citations take a second."""
        return v1.JobResult.parse(self.message.SerializeToString())

    @property
    def problems(self) -> list[str]:
        """Empty only if the job is COMPLETE and every answer is whole."""
        found = [f"{it.name}: {text}" if it.name else text for it in self.answers for text in it.problems]
        if self.job.error and not any(self.job.error in problem for problem in found):
            found.insert(0, self.job.error)
        if not found and self.job.status != v1.JobStatus.COMPLETE:
            found.append(f"the job is {self.job.status.name}")
        return list(dict.fromkeys(found))

    @property
    def data(self) -> T:
        """The parsed answer of a job that has just one."""
        if len(self.answers) != 1:
            raise InputError(f"The job gave {len(self.answers)} answers, not one. Read them from `.answers`.")
        return self.answers[0].data

    def raise_if_incomplete(self) -> None:
        if problems := self.problems:
            more = len(problems) - PROBLEMS_IN_A_MESSAGE
            told = "; ".join(problems[:PROBLEMS_IN_A_MESSAGE]) + (f"; and {more} more" if more > 0 else "")
            raise IncompleteError(f"Job {self.job.id} gave no whole answer: {told}", self)


class IncompleteError(ChunkChefError):
    """The job ended without a whole answer. `extraction` holds what did succeed."""

    def __init__(self, message: str, extraction: Extraction[Any]) -> None:
        super().__init__(message, extraction)
        self.extraction = extraction

    def __str__(self) -> str:
        return str(self.args[0])


def read_result(
    result: pb.JobResult, names: Mapping[str, str], model: "type[BaseModel] | None"
) -> Extraction[Any]:
    """`names` holds what the user calls each uploaded URL."""
    reader = _Reader(result, names)
    return Extraction(
        job=v1.Job.parse(result.job.SerializeToString()),
        answers=tuple(_parsed(answer, model) for answer in reader.answers()),
        skipped=tuple(reader.name(row.file) for row in result.ocr if row.status == pb.JOB_OCR_STATUS_SKIPPED),
        message=result,
    )


class _Reader:
    def __init__(self, result: pb.JobResult, names: Mapping[str, str]) -> None:
        self._result = result
        self._names = names
        self._files = [row for row in result.ocr if row.status != pb.JOB_OCR_STATUS_SKIPPED]
        self._chunks: defaultdict[str, list[pb.LlmResult]] = defaultdict(list)
        for chunk in result.llm:
            self._chunks[chunk.file].append(chunk)
        self._merged: defaultdict[str, list[pb.MergedResult]] = defaultdict(list)
        for merged in result.merged:
            self._merged[merged.file].append(merged)

    def name(self, file: str) -> str:
        url, mark, inside = file.partition("#")
        if url not in self._names and url.startswith("upload://"):
            return unquote(url.split("/", 3)[-1]) + mark + inside
        return self._names.get(url, url) + mark + inside

    def answers(self) -> Iterator[Answer[Any]]:
        if over_the_job := self._merged[""]:
            yield from (self._of_merged(merged, self._files, self._result.llm) for merged in over_the_job)
            return
        for file in self._files:
            chunks = self._chunks[file.file]
            if self._merged[file.file]:
                yield from (self._of_merged(merged, [file], chunks) for merged in self._merged[file.file])
            elif chunks:
                yield from (self._of_chunk(file, chunk) for chunk in chunks)
            else:
                yield self._of_text(file)

    def _of_text(self, file: pb.OcrResult) -> Answer[Any]:
        job = self._result.job
        only_reads = not self._result.llm and job.status != job_pb2.JOB_STATUS_FAILED
        unanswered = [] if only_reads else [job.error or "the model was not asked"]
        return Answer(
            name=self.name(file.file),
            file=file.file,
            text=file.content if only_reads else "",
            problems=tuple(_reading_problems(file) or unanswered),
            warnings=tuple(file.warnings),
        )

    def _of_chunk(self, file: pb.OcrResult, chunk: pb.LlmResult) -> Answer[Any]:
        return Answer(
            name=self.name(file.file),
            file=file.file,
            prompt_index=chunk.prompt_index,
            chunk_index=chunk.chunk_index,
            text=chunk.content,
            json=chunk.content,
            problems=(*_reading_problems(file), *_chunk_problems(chunk)),
            warnings=(*file.warnings, *chunk.warnings),
            review=tuple(_review((), chunk.consensus.disagreements, chunk.evidence)),
        )

    def _of_merged(
        self, merged: pb.MergedResult, files: Sequence[pb.OcrResult], chunks: Iterable[pb.LlmResult]
    ) -> Answer[Any]:
        chunks = [chunk for chunk in chunks if chunk.prompt_index == merged.prompt_index]

        def placed(file: str, texts: Iterable[str]) -> list[str]:
            return [text if merged.file else f"{self.name(file)}: {text}" for text in texts]

        problems = [text for file in files for text in placed(file.file, _reading_problems(file))]
        problems += [text for chunk in chunks for text in placed(chunk.file, _chunk_problems(chunk))]
        problems += _schema_problems(merged)
        if merged.merge_incomplete and not problems:
            numbers = ", ".join(str(chunk.chunk_index + 1) for chunk in merged.incomplete_chunks)
            problems.append(f"the answer of chunk {numbers} could not be merged with the others")
        rows: list[pb.OcrResult | pb.LlmResult] = [*files, *chunks]
        return Answer(
            name=self.name(merged.file),
            file=merged.file,
            prompt_index=merged.prompt_index,
            text=merged.content,
            json=merged.merged_json,
            parts=tuple(chunk.content for chunk in chunks),
            problems=tuple(dict.fromkeys(problems)),
            warnings=tuple(dict.fromkeys(text for row in rows for text in placed(row.file, row.warnings))),
            review=tuple(_review(merged.conflicts, merged.disagreements, merged.evidence)),
        )


def _reading_problems(file: pb.OcrResult) -> list[str]:
    if file.status == pb.JOB_OCR_STATUS_COMPLETE:
        return []
    pages = [f"page {page.number}: {page.error}" for page in file.pages if page.error]
    return [file.error] if file.error else pages or ["the file could not be read"]


def _chunk_problems(chunk: pb.LlmResult) -> list[str]:
    problems = [chunk.error] if chunk.status == pb.JOB_LLM_STATUS_FAILED else _schema_problems(chunk)
    problems = problems or [text for text in chunk.warnings if text.startswith(FAULT_WARNINGS)]
    place = f"chunk {chunk.chunk_index + 1} of {chunk.chunk_total}: " if chunk.chunk_total > 1 else ""
    return [place + problem for problem in problems]


def _schema_problems(row: pb.LlmResult | pb.MergedResult) -> list[str]:
    return [f"{BREAKS_THE_SCHEMA}: {error}" for error in row.schema_errors]


def _review(
    conflicts: Iterable[pb.Conflict], disagreements: Iterable[pb.Disagreement], evidence: pb.Evidence
) -> Iterator[str]:
    for conflict in conflicts:
        values = dict.fromkeys(it.value for it in conflict.values)
        yield f"{conflict.field}: chunks differ ({' or '.join(values)})"
    for disagreement in disagreements:
        yield f"{disagreement.field}: runs differ ({' or '.join(it.value for it in disagreement.variants)})"
    for citation in evidence.citations:
        if citation.match == pb.EVIDENCE_MATCH_NOT_FOUND:
            yield f"{citation.field}: not found in the document"
    for row in evidence.uncited_rows:
        yield f"page {row.page}: no record for the row {row.text}"


def _parsed(answer: Answer[Any], model: "type[BaseModel] | None") -> Answer[Any]:
    try:
        data = json.loads(answer.json, parse_constant=_refuse)
    except (ValueError, RecursionError):
        if model:
            return replace(answer, json="", problems=answer.problems or ("the answer is not JSON",))
        return replace(answer, json="", data=answer.text or None)
    try:
        return replace(answer, data=parse_as(model, answer.json) if model else data)
    except ValueError as error:
        return replace(answer, problems=(*answer.problems, str(error)))


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
