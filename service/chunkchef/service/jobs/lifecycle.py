"""Runs a job that this node has taken to its end, whatever goes wrong on the way."""

import asyncio
from collections.abc import Collection

import structlog

from chunkchef.service import metrics
from chunkchef.service.counts import add_to
from chunkchef.service.jobs import pieces
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.pieces import Tally
from chunkchef.service.jobs.pipeline import Pipeline
from chunkchef.service.jobs.running_job import GIVEN_UP, RunningJob
from chunkchef.service.jobs.webhooks import event_body, status_word
from chunkchef.service.storage.claims import SUSPECT_STALLS
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.tables import SECOND, now, results
from chunkchef.v1.job_pb2 import JOB_STATUS_COMPLETE, JOB_STATUS_FAILED, JOB_STATUS_PARTIAL, JobStatus, Usage

_MAX_STALLS = SUSPECT_STALLS + 5
_SUSPECT_ALONE_SECONDS = 0.1

log = structlog.get_logger()


def outcome(tallies: Collection[Tally], *, has_prompts: bool, error: str) -> tuple[JobStatus.ValueType, str]:
    """The job's end and its error. `error` is what stopped the job as a whole, if anything did."""
    fault = error or next((tally.fault for tally in tallies if tally.fault), "")
    if not any(tally.answers if has_prompts else tally.has_text for tally in tallies):
        return JOB_STATUS_FAILED, fault or "nothing was read: every file was skipped"
    return JOB_STATUS_PARTIAL if fault else JOB_STATUS_COMPLETE, error


async def run_to_end(running: RunningJob, suspects_turn: asyncio.Lock) -> None:
    structlog.contextvars.bind_contextvars(job_id=running.job.id)
    log.debug("job taken", epoch=running.claim.epoch)
    tallies: dict[int, Tally] = {}
    pipeline = None
    try:
        running.request.ParseFromString(
            running.resources.store.sealer.open(running.claim.sealed_request, running.job.id)
        )
        running.reused_jobs = await retry_outages(
            running.resources.store.kept_requests.reused_jobs, running.request.reuse_job_id
        )
        if running.is_resumed:
            rows = await retry_outages(
                running.resources.store.job_reader.results, running.job.id, [results.c.tally]
            )
            tallies = {row.position: pieces.decode(row.tally, Tally) for row in rows}
        if running.claim.stalls >= _MAX_STALLS:
            running.halt(GIVEN_UP)
        elif running.claim.stalls >= SUSPECT_STALLS and not running.halted:
            await _start_alone(running, suspects_turn)
        pipeline = Pipeline(running, tallies)
        await pipeline.work()
        await _end(running, tallies, running.halted)
    except Exception as error:
        running.clear_write_error()
        cause = cause_of(error)
        await (pipeline or Pipeline(running, tallies)).fail_unanswered(cause)
        await _end(running, tallies, cause)


async def _start_alone(running: RunningJob, suspects_turn: asyncio.Lock) -> None:
    """Jobs that may be crashing their nodes start one at a time, so a crash counts against one, not all."""
    await suspects_turn.acquire()
    try:
        await retry_outages(running.resources.store.claims.count_stall, running.claim)
    finally:
        asyncio.get_running_loop().call_later(_SUSPECT_ALONE_SECONDS, suspects_turn.release)


async def _end(running: RunningJob, tallies: dict[int, Tally], error: str) -> None:
    job, ended_at = running.job, now()
    in_order = [tallies[position] for position in sorted(tallies)]
    has_prompts = bool(running.request.prompts) and not running.request.dry_run
    job.status, job.error = outcome(in_order, has_prompts=has_prompts, error=error or job.error)
    # A job that used nothing is known to cost nothing.
    add_to(job.usage, Usage())
    job.finished_at.FromMicroseconds(ended_at)
    running.entry().webhook_body = event_body(job) if job.HasField("webhook") else None
    await running.saved()
    status = status_word(job)
    seconds = (ended_at - job.created_at.ToMicroseconds()) / SECOND
    metrics.JOBS_ENDED.labels(status).inc()
    metrics.JOB_SECONDS.observe(seconds)
    log.info(
        "job ended",
        status=status,
        seconds=seconds,
        files=job.progress.files_total,
        calls=job.usage.model_calls,
    )
