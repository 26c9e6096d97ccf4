"""The answers that a job stores: one for each document and prompt, however far the document got. Pure."""

from collections.abc import Sequence

from msgspec import Struct, structs

from chunkchef.service import answers
from chunkchef.service.answers import AnswerParts, ChunkAnswer, MergedAnswer, PackedAnswer, ReadFile
from chunkchef.service.counts import add_to
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.recipes import INVOICE
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.options_pb2 import MergeOptions
from chunkchef.v1.result_pb2 import LlmResult, MergedResult


class Combined(Struct, frozen=True, kw_only=True):
    """How the combining step ended for one prompt."""

    prompt_index: int
    content: str = ""
    fault: str = ""
    usage: Usage


def failed_answers(file: str, cause: str, options: ResultOptions) -> list[PackedAnswer]:
    """For a file, or with job scope the whole job, that the job ended without."""
    return [
        _packed(answers.failed_answer(file, cause, at), options) for at in range(options.prompt_count or 1)
    ]


def unasked_answers(
    file: str, files: Sequence[ReadFile], text: str, options: ResultOptions
) -> list[PackedAnswer]:
    """The text of a job that only reads, or why the files have no text to ask about."""
    merged = MergedResult(content=text)
    return [
        _packed(
            answers.answer_of(AnswerParts(file=file, files=files, prompt_index=at, merged=merged)), options
        )
        for at in range((options.prompt_count or 1) if files else 0)
    ]


def unfit_answer(read: ReadFile, why: str, rows: Sequence[LlmResult] = ()) -> PackedAnswer:
    """For a document with no recipe. `rows` are the calls that showed it to have none."""
    parts = AnswerParts(file=read.row.file, files=[read], chunks=rows, merged=MergedResult(), unfit=why)
    return answers.pack(answers.answer_of(parts), was_asked=False)


def with_usage(packed: PackedAnswer, usage: bytes) -> PackedAnswer:
    head = Answer.FromString(packed.head)
    add_to(head.usage, Usage.FromString(usage))
    return structs.replace(packed, head=head.SerializeToString())


def merged_answer(
    merge: MergedAnswer,
    chunk_answers: Sequence[ChunkAnswer],
    files: Sequence[ReadFile],
    rows: Sequence[LlmResult],
    options: ResultOptions,
    combined: Sequence[Combined],
    missing: str,
) -> PackedAnswer:
    merged = merge.result
    if options.recipe == INVOICE:
        answers.sign_credit_note(merged)
    at = merged.prompt_index
    combining = next(
        (each for each in combined if each.prompt_index == at), Combined(prompt_index=at, usage=Usage())
    )
    parts = AnswerParts(
        file=merged.file,
        files=files,
        prompt_index=at,
        chunks=[row for row in rows if row.prompt_index == at],
        merged=MergedResult(content=combining.content) if combining.content else merged,
        mismatches=merge.mismatches,
        differing=merge.differing,
        rivals=merge.rivals,
        faults=[*filter(None, (missing, combining.fault))],
        checks=options.checks,
    )
    answer = answers.answer_of(parts)
    add_to(answer.usage, combining.usage)
    return _packed(answer, options, was_asked=True, origins=_origins(answer, chunk_answers, options))


def chunk_answer(
    row: LlmResult, of_chunk: ChunkAnswer, file: ReadFile, options: ResultOptions, missing: str
) -> PackedAnswer:
    parts = AnswerParts(
        file=row.file,
        files=[file],
        prompt_index=row.prompt_index,
        chunks=[row],
        merged=answers.unmerged_result(row),
        mismatches=list(answers.mismatches_of_chunk(of_chunk)),
        differing=row.evidence.citations,
        faults=[missing] if missing else [],
    )
    answer = answers.answer_of(parts)
    answer.chunk_index = row.chunk_index
    return _packed(answer, options, was_asked=True, origins=_origins(answer, [of_chunk], options))


def _origins(answer: Answer, chunk_answers: Sequence[ChunkAnswer], options: ResultOptions) -> bytes:
    if not (options.verifies and answer.is_json) or options.evidence:
        return b""
    merge = MergeOptions() if options.by_chunk else options.merge
    return answers.pack_origins(chunk_answers, merge, options.schema)


def _packed(
    answer: Answer, options: ResultOptions, *, was_asked: bool = False, origins: bytes = b""
) -> PackedAnswer:
    answer.recipe = options.recipe
    return answers.pack(answer, was_asked=was_asked, origins=origins)
