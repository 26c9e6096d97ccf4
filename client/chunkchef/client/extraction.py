"""An ended job's answers, parsed. The server decides what is wrong with them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import unquote

from chunkchef.client.errors import ChunkChefError, InputError
from chunkchef.client.schemas import parse_as
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import result_pb2 as pb

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")

PROBLEMS_IN_A_MESSAGE = 5
INCOMPLETE_KINDS = {v1.FindingKind.PART_UNREAD, v1.FindingKind.PART_FAILED, v1.FindingKind.SCHEMA_BROKEN}


@dataclass(frozen=True, kw_only=True)
class Answer(Generic[T]):
    """One document's answer to one prompt; one chunk's with the merge off; the file's text with no prompt."""

    name: str
    """The path or URL that was given, with `#path/inside` for a member. Empty when merged over the job."""
    state: v1.AnswerState
    findings: tuple[v1.Finding, ...] = field(hash=False)
    id: str = ""
    etag: str = ""
    file: str = ""
    """The server's name for the file, as `result` and `render_page` take it."""
    recipe: str = ""
    first_page: int = 0
    last_page: int = 0
    prompt_index: int = 0
    chunk_index: int | None = None
    text: str = ""
    json: str = field(default="", repr=False)
    """The answer's JSON with its digits as the model wrote them; empty if it is not JSON."""
    data: T = field(default=None, repr=False)  # type: ignore[assignment]
    """The Pydantic model, else the parsed JSON, else the text. None if there is no such answer."""
    warnings: tuple[str, ...] = ()
    mended: v1.Mended = field(default_factory=v1.Mended, hash=False)
    usage: v1.Usage = field(default_factory=v1.Usage, hash=False, repr=False)

    @property
    def place(self) -> str:
        """`name`, with the first page of a document that is not its file's first."""
        return f"{self.name}, page {self.first_page}" if self.first_page > 1 else self.name

    @property
    def problems(self) -> tuple[str, ...]:
        """Why the answer is not whole."""
        return tuple(it.message for it in self.findings if it.kind in INCOMPLETE_KINDS)

    @property
    def review(self) -> tuple[str, ...]:
        """What a person should look at."""
        if self.state == v1.AnswerState.APPROVED:
            return ()
        return tuple(it.message for it in self.findings if it.kind not in INCOMPLETE_KINDS)


@dataclass(frozen=True, kw_only=True)
class Extraction(Generic[T]):
    job: v1.Job
    answers: tuple[Answer[T], ...]
    message: pb.JobResult = field(repr=False)
    """`result` as a protobuf message, which costs nothing to get."""

    @cached_property
    def result(self) -> v1.JobResult:
        """Every row, citation and box. Built on first use, as thousands of citations take a second."""
        return v1.JobResult.parse(self.message.SerializeToString())

    @property
    def skipped(self) -> tuple[str, ...]:
        """Files that `include` left out, and member pictures with no text."""
        return tuple(_shown(row.file) for row in self.message.ocr if row.status == pb.JOB_OCR_STATUS_SKIPPED)

    @property
    def problems(self) -> list[str]:
        """Empty only if the job is COMPLETE and every answer is whole."""
        found = [f"{it.place}: {text}" if it.name else text for it in self.answers for text in it.problems]
        if self.job.error and not any(self.job.error in problem for problem in found):
            found.insert(0, self.job.error)
        if not found and self.job.status != v1.JobStatus.COMPLETE:
            found.append(f"the job is {self.job.status.name}")
        return list(dict.fromkeys(found))

    @property
    def data(self) -> T:
        """The parsed answer of a job that has just one."""
        if self.job.estimate is not None:
            raise InputError("A dry run has no answers. Read `.job.estimate`.")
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


def extraction_of(
    job: v1.Job, answers: Sequence[v1.Answer], result: pb.JobResult, model: "type[BaseModel] | None"
) -> Extraction[Any]:
    return Extraction(job=job, answers=tuple(_parsed(answer, model) for answer in answers), message=result)


def _shown(file: str) -> str:
    url, mark, inside = file.partition("#")
    return unquote(url.split("/", 3)[-1]) + mark + inside if url.startswith("upload://") else file


def _parsed(sent: v1.Answer, model: "type[BaseModel] | None") -> Answer[Any]:
    answer: Answer[Any] = Answer(
        name=sent.name,
        state=sent.state,
        findings=tuple(sent.findings),
        id=sent.id,
        etag=sent.etag,
        file=sent.file,
        recipe=sent.recipe,
        first_page=sent.first_page,
        last_page=sent.last_page,
        prompt_index=sent.prompt_index,
        chunk_index=sent.chunk_index,
        text="\n\n".join(filter(None, (sent.content, sent.unmerged))),
        json=sent.content if sent.is_json else "",
        warnings=tuple(sent.warnings),
        mended=sent.mended or v1.Mended(),
        usage=sent.usage or v1.Usage(),
    )
    if not sent.is_json and (answer.problems or not (model and answer.text)):
        return replace(answer, data=None if model else answer.text or None)
    try:
        if not sent.is_json:
            raise ValueError("the answer is not JSON")
        return replace(answer, data=parse_as(model, answer.json) if model else json.loads(answer.json))
    except (ValueError, RecursionError) as error:
        # Only this program knows its Pydantic model.
        misfit = v1.Finding(kind=v1.FindingKind.SCHEMA_BROKEN, message=str(error))
        return replace(answer, state=v1.AnswerState.INCOMPLETE, findings=(*answer.findings, misfit))
