"""One summary or label for a long document, where the merge can only put its chunks' texts in a row."""

from collections.abc import Sequence

from chunkchef.service import answers
from chunkchef.service.counts import add_to
from chunkchef.service.jobs import worker_steps
from chunkchef.service.jobs.asking import Asking
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.job_answers import Combined
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.planning import default_budget
from chunkchef.service.jobs.running_job import RunningJob
from chunkchef.service.pools import WorkerError
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.result_pb2 import LlmResult

# The chunks' answers to a book do not fit one call, so they are combined in rounds.
MOST_ROUNDS = 4


async def combine(running: RunningJob, asking: Asking, rows: Sequence[LlmResult]) -> list[Combined]:
    """For each prompt with several chunks. If one of them failed, combining waits for the retry."""
    if not asking.combine_prompt:
        return []
    by_prompt: dict[int, list[LlmResult]] = {}
    for row in rows:
        by_prompt.setdefault(row.prompt_index, []).append(row)
    wanted = [group for group in by_prompt.values() if len(group) > 1 and not any(row.error for row in group)]
    return await for_each(wanted, lambda group: _in_rounds(running, asking, group))


async def _in_rounds(running: RunningJob, asking: Asking, rows: Sequence[LlmResult]) -> Combined:
    request, prompt_index, usage = running.request, rows[0].prompt_index, Usage()
    texts, cause = [answers.unwrapped(row.content) for row in rows], ""
    for number in range(MOST_ROUNDS):
        if cause or len(set(texts)) == 1:
            break
        try:
            chunks = await running.resources.checkers.run(
                running.owner, worker_steps.cut_listing, texts, default_budget(request)
            )
        except WorkerError as error:
            cause = cause_of(error)
            break
        asked = await asking.ask_further(prompt_index, asking.combine_prompt, chunks, f"combine{number}")
        for each in asked:
            add_to(usage, each.row.usage)
        texts = [answers.unwrapped(each.row.content) for each in asked]
        cause = next((each.fault for each in asked if each.fault), "")
    if cause or len(set(texts)) > 1:
        fault = f"the chunks' answers could not be combined: {cause or 'they are too long'}"
        return Combined(prompt_index=prompt_index, fault=fault, usage=usage)
    return Combined(prompt_index=prompt_index, content=texts[0], usage=usage)
