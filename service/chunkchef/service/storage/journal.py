"""Stores running jobs' progress. All jobs share each commit, and one job's writes keep their order.

Nothing is dropped while the database is away: what was paid for waits here until it can be stored.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import structlog
from sqlalchemy import bindparam, case, delete, update

from chunkchef.service.errors import UnavailableError
from chunkchef.service.limits import MIB
from chunkchef.service.storage.claims import JobClaim, still_held
from chunkchef.service.storage.database import RETRY_SECONDS, Database, Transaction
from chunkchef.service.storage.events import Events, Topic
from chunkchef.service.storage.queue import Queue
from chunkchef.service.storage.stored_answers import LateFinding, add_finding
from chunkchef.service.storage.tables import answers, jobs, kept_requests, pieces, requests, results, slices
from chunkchef.service.storage.webhook_outbox import queue_events
from chunkchef.v1.job_pb2 import Job

# A commit costs a third of the CPU of a whole one-invoice job, so the next waits this long for more to store.
_COMMIT_GAP_SECONDS = 0.025
_MAX_WAITING_BYTES = 64 * MIB

_IDS: Any = bindparam("ids", expanding=True)
_UPDATE_JOB = (
    update(jobs)
    .where(jobs.c.id == bindparam("job_id"))
    .values(stalls=case((bindparam("progressed", type_=jobs.c.cancelled.type), 0), else_=jobs.c.stalls))
)
_UPDATE_SEARCH_TEXT = update(kept_requests).where(kept_requests.c.job_id == bindparam("id"))
_ERASE_REQUESTS = delete(requests).where(requests.c.job_id.in_(_IDS))
_DROP_WORKING_PIECES = delete(pieces).where(pieces.c.job_id.in_(_IDS), pieces.c.fingerprint.is_(None))

Settled = Callable[["JournalEntry", bytes | Exception], None]

log = structlog.get_logger()


class LostJobError(Exception):
    """Another node has the job now, or it was deleted."""


@dataclass(kw_only=True, eq=False)
class JournalEntry:
    """One job's changes since the last commit began."""

    claim: JobClaim
    job: Job
    # Gets the stored Job, or why it was not stored.
    settled: Settled
    pieces: list[dict[str, Any]] = field(default_factory=list)
    slices: list[dict[str, Any]] = field(default_factory=list)
    results: list[dict[str, Any]] = field(default_factory=list)
    answers: list[dict[str, Any]] = field(default_factory=list)
    findings: list[LateFinding] = field(default_factory=list)
    search_text: str = ""
    webhook_body: bytes | None = None


class Journal:
    def __init__(self, database: Database, queue: Queue, events: Events) -> None:
        self._database = database
        self._queue = queue
        self._events = events
        self._insert_pieces = database.insert_new(pieces)
        self._insert_slices = database.insert_new(slices)
        self._insert_results = database.insert_new(results)
        self._insert_answers = database.insert_new(answers)
        self._waiting: dict[JobClaim, JournalEntry] = {}
        self._waiting_bytes = 0
        self._writing: asyncio.Task[None] | None = None
        self._awaited = asyncio.Event()
        self.is_failing = False

    @property
    def has_room(self) -> bool:
        return not self.is_failing and self._waiting_bytes < _MAX_WAITING_BYTES

    def entry(self, claim: JobClaim, job: Job, settled: Settled, size: int) -> JournalEntry:
        """The entry to add to. The job is stored as it stands when the commit begins."""
        if claim not in self._waiting:
            self._waiting[claim] = JournalEntry(claim=claim, job=job, settled=settled)
        self._waiting_bytes += size
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_waiting())
        return self._waiting[claim]

    def hurry(self) -> None:
        """Skips the gap before the next commit, as a job is waiting for it."""
        self._awaited.set()

    async def flush(self) -> None:
        self.hurry()
        if self._writing:
            await asyncio.shield(self._writing)

    async def close(self) -> None:
        if self._writing:
            self._writing.cancel()
            await asyncio.wait([self._writing])

    async def _write_waiting(self) -> None:
        structlog.contextvars.clear_contextvars()
        while self._waiting:
            entries, self._waiting, self._waiting_bytes = self._waiting.values(), {}, 0
            self._awaited.clear()
            await self._write({entry: _job_row(entry) for entry in entries})
            with suppress(TimeoutError):
                async with asyncio.timeout(_COMMIT_GAP_SECONDS):
                    await self._awaited.wait()

    async def _write(self, rows: dict[JournalEntry, dict[str, Any]]) -> None:
        try:
            stored = await self._commit_when_possible(rows)
        except Exception as error:
            # One job's bad row must not cost the others theirs.
            for entry, row in rows.items():
                if len(rows) > 1:
                    await self._write({entry: row})
                else:
                    # The job's later writes are dropped too, or it could end COMPLETE with a file missing.
                    self._waiting.pop(entry.claim, None)
                    entry.settled(entry, error)
            return
        for entry, row in rows.items():
            entry.settled(entry, row["summary"] if entry in stored else LostJobError())
            ended = row["finished_at"] is not None
            self._events.wake(entry.claim.job_id, ended=ended, summary=stored.get(entry, {}).get("summary"))

    async def _commit_when_possible(
        self, rows: dict[JournalEntry, dict[str, Any]]
    ) -> dict[JournalEntry, dict[str, Any]]:
        try:
            while True:
                try:
                    async with self._database.transaction() as transaction:
                        return await self._store(transaction, rows)
                except UnavailableError as error:
                    if not self.is_failing:
                        log.error("jobs are paused until their progress can be stored", cause=str(error))
                    self.is_failing = True
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            self.is_failing = False

    async def _store(
        self, transaction: Transaction, rows: dict[JournalEntry, dict[str, Any]]
    ) -> dict[JournalEntry, dict[str, Any]]:
        held = set(await still_held(transaction, [entry.claim for entry in rows], lock=True))
        rows = {entry: row for entry, row in rows.items() if entry.claim in held}
        ended = [entry for entry, row in rows.items() if row["finished_at"] is not None]
        running = [entry.claim.job_id for entry, row in rows.items() if row["finished_at"] is None]
        await transaction.execute(_UPDATE_JOB, list(rows.values()))
        await transaction.execute(self._insert_pieces, [piece for entry in rows for piece in entry.pieces])
        await transaction.execute(self._insert_slices, [each for entry in rows for each in entry.slices])
        await transaction.execute(
            self._insert_results, [result for entry in rows for result in entry.results]
        )
        await transaction.execute(
            self._insert_answers, [answer for entry in rows for answer in entry.answers]
        )
        for entry in rows:
            for late in entry.findings:
                await add_finding(transaction, entry.claim.job_id, late)
        await transaction.execute(
            _UPDATE_SEARCH_TEXT,
            [
                {"id": entry.claim.job_id, "search_text": entry.search_text}
                for entry in rows
                if entry.search_text
            ],
        )
        await self._events.announce(transaction, Topic.CHANGED, running)
        if ended:
            await self._end(transaction, ended)
        return rows

    async def _end(self, transaction: Transaction, entries: list[JournalEntry]) -> None:
        ids = [entry.claim.job_id for entry in entries]
        await transaction.execute(_ERASE_REQUESTS, {"ids": ids})
        await transaction.execute(_DROP_WORKING_PIECES, {"ids": ids})
        events = [(entry.job, entry.webhook_body) for entry in entries if entry.webhook_body]
        await queue_events(transaction, self._queue, events)
        await self._queue.drop(transaction, [entry.claim.ticket for entry in entries if entry.claim.ticket])
        await self._events.announce(transaction, Topic.ENDED, ids)


def _job_row(entry: JournalEntry) -> dict[str, Any]:
    job = entry.job
    return {
        "job_id": job.id,
        "status": job.status,
        "finished_at": job.finished_at.ToMicroseconds() if job.HasField("finished_at") else None,
        "summary": job.SerializeToString(),
        "progressed": bool(entry.pieces or entry.results),
    }
