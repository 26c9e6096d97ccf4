"""One summary or label for a long document, where the merge can only put its chunks' texts in a row."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from chunkchef.client.errors import ChunkChefError
from chunkchef.client.extraction import Answer, Extraction
from chunkchef.client.files import File
from chunkchef.client.options import Plan
from chunkchef.models.chunkchef import v1

# The chunks' answers to a book do not fit one call, so they are combined in rounds.
MOST_ROUNDS = 4

RunJob = Callable[[list[File], v1.CreateJobRequest], Awaitable[Extraction[Any]]]


async def combine(extraction: Extraction[Any], plan: Plan, run: RunJob) -> Extraction[Any]:
    assert plan.request.neural
    request = v1.CreateJobRequest(
        title=f"Combining the answers of job {extraction.job.id}",
        prompts=[plan.combine_prompt],
        neural=replace(plan.request.neural, chunk_budget_tokens=0),
        extraction_mode=v1.ExtractionMode.HYBRID,
        merge=v1.MergeOptions(enabled=True),
    )
    answers = [_settled(answer) for answer in extraction.answers]
    jobs = [extraction.job]
    cause = "they are too long"
    for _ in range(MOST_ROUNDS):
        files = {f"{index}.txt": index for index, answer in enumerate(answers) if _is_in_parts(answer)}
        if not files or jobs[-1].error == "cancelled":
            break
        try:
            outcome = await run(
                [File(name, _listing(answers[index])) for name, index in files.items()], request
            )
        except ChunkChefError as error:  # The chunks' answers are paid for, and are still handed over.
            cause = str(error)
            break
        jobs.append(outcome.job)
        for combined in outcome.answers:
            index = files[combined.name]
            answers[index] = _with_outcome(answers[index], combined)
    cause = jobs[-1].error or cause
    answers = [_failed(answer, cause) if _is_in_parts(answer) else answer for answer in answers]
    return replace(extraction, answers=tuple(answers), combine_jobs=tuple(jobs[1:]))


def _is_in_parts(answer: Answer[Any]) -> bool:
    return len(answer.parts) > 1 and not answer.problems


def _listing(answer: Answer[Any]) -> bytes:
    return "\n\n".join(f"Part {number}: {part}" for number, part in enumerate(answer.parts, 1)).encode()


def _settled(answer: Answer[Any]) -> Answer[Any]:
    """Chunks that all say the same need no further call."""
    if _is_in_parts(answer) and len({part.strip() for part in answer.parts}) == 1:
        text = answer.parts[0].strip()
        return replace(answer, text=text, data=text, parts=(text,))
    return answer


def _with_outcome(answer: Answer[Any], combined: Answer[Any]) -> Answer[Any]:
    if combined.problems:
        return _failed(answer, combined.problems[0])
    return _settled(replace(answer, text=combined.text, data=combined.text, json="", parts=combined.parts))


def _failed(answer: Answer[Any], cause: str) -> Answer[Any]:
    return replace(answer, problems=(f"the chunks' answers could not be combined: {cause}",))
