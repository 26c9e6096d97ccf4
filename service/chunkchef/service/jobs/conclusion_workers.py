"""Runs a conclusion at once if it is small, and otherwise in a worker."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import structs

from chunkchef.service import answers
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs import conclusion
from chunkchef.service.jobs.conclusion import Asked, Conclusion
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.pieces import File, Plan
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.jobs.running_job import RunningJob
from chunkchef.service.limits import KIB
from chunkchef.service.pools import WorkerError, WorkerPool

# Concluding less than this takes less time than sending it to a worker.
_INLINE_TEXT_CHARS = 32 * KIB
_INLINE_ANSWER_CHARS = 4 * KIB


async def join_documents(
    running: RunningJob, file: File, plan: Plan, documents: list[Conclusion], options: ResultOptions
) -> Conclusion:
    conclude = partial(conclusion.conclude_file, file, plan, documents, options)
    if not documents and len(plan.document.text) >= _INLINE_TEXT_CHARS:
        with suppress(WorkerError):
            return await running.resources.checkers.run(running.owner, conclude)
    return conclude()


async def conclude_asked(
    running: RunningJob, conclude: Callable[..., Conclusion], asked: list[Asked], options: ResultOptions
) -> Conclusion:
    answer_chars = sum(len(each.row.content) for each in asked)
    is_small = (
        not options.evidence
        and not options.checks
        and sum(len(each.chunk.text) for each in asked) < _INLINE_TEXT_CHARS
        and answer_chars < _INLINE_ANSWER_CHARS
        and (not options.schema or answers.is_quick(options.schema, answer_chars))
    )
    try:
        if is_small:
            return conclude(options)
        return await conclude_in_worker(running.resources.checkers, running.owner, conclude, options)
    except Exception as error:
        # The paid answers are kept in any case.
        missing = f"the merge and evidence are missing: {cause_of(error)}"
        return conclude(structs.replace(options.without_evidence(), can_merge=False), missing=missing)


async def conclude_in_worker(
    pool: WorkerPool, owner: Owner, conclude: Callable[..., Conclusion], options: ResultOptions
) -> Conclusion:
    """Evidence takes longest. If it passes the worker's caps, the merge is made without it."""
    try:
        return await pool.run(owner, conclude, options)
    except Exception as error:
        if not options.evidence:
            raise
        missing = f"the evidence is missing: {cause_of(error)}"
        return await pool.run(owner, conclude, options.without_evidence(), missing=missing)
