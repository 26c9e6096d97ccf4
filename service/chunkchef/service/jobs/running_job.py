"""One job while this node holds it: its state, its stored progress, and the ways that it stops."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, TypeVar

from msgspec import structs

from chunkchef.service.answers import PackedAnswer
from chunkchef.service.documents.slices import Slice
from chunkchef.service.errors import ChunkChefError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs import pieces
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.jobs.spending import Spending
from chunkchef.service.storage.claims import JobClaim
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.journal import JournalEntry, LostJobError
from chunkchef.service.storage.stored_answers import is_to_review, new_answer_row
from chunkchef.v1.job_pb2 import Job, JobStatus
from chunkchef.v1.job_service_pb2 import CreateJobRequest

T = TypeVar("T")

CANCELLED = "cancelled"
GIVEN_UP = "the job was given up: the service stopped each time that it took it"
PAUSE_POLL_SECONDS = 0.1


class HaltedError(ChunkChefError):
    """The job starts nothing more. The message is why."""


class Lease:
    """Until when no other node can have the job. Two clocks, as the monotonic one stops in a suspend."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._monotonic_end = time.monotonic() + seconds
        self._wall_end = time.time() + seconds

    @property
    def holds(self) -> bool:
        return time.monotonic() < self._monotonic_end and time.time() < self._wall_end


class RunningJob:
    def __init__(self, resources: NodeResources, claim: JobClaim, lease: Lease) -> None:
        self.resources = resources
        self.claim = claim
        self.lease = lease
        self.job = Job.FromString(claim.summary)
        self.job.waiting_for = ""
        self.owner = Owner(self.job.account_id, self.job.id)
        self.request = CreateJobRequest()
        # The ids of the jobs to borrow from, newest first.
        self.reused_jobs: Sequence[str] = ()
        # What Get shows. It lags behind `job` until the commit, so that a crash undoes nothing that was seen.
        self.stored_summary = claim.summary
        self.halted = CANCELLED if claim.cancelled else ""
        self.task: asyncio.Task[None] | None = None
        self._calls_planned = self._calls_done = 0
        self._retry_causes: dict[object, str] = {}
        self._interruptible: set[asyncio.Timeout] = set()
        self._settled = asyncio.Event()
        self._unsettled: set[JournalEntry] = set()
        self._write_error: Exception | None = None

    @property
    def is_resumed(self) -> bool:
        return self.claim.epoch > 1

    @cached_property
    def spending(self) -> Spending | None:
        """None without a spend limit."""
        request = self.request
        return Spending(self.job, request.spend_limit) if request.HasField("spend_limit") else None

    def abandon(self) -> None:
        """Drops the job at once, storing nothing more: it is another node's now."""
        self.lease = Lease(0)
        if self.task:
            self.task.cancel()

    def halt(self, reason: str) -> None:
        """Breaks off all waiting. What is left is marked as failed, and the job ends."""
        if not self.halted:
            self.halted = reason
            for section in self._interruptible:
                section.reschedule(0)

    @asynccontextmanager
    async def unless_halted(self) -> AsyncIterator[None]:
        if self.halted:
            raise HaltedError(self.halted)
        try:
            async with asyncio.timeout(None) as section:
                self._interruptible.add(section)
                yield
        except TimeoutError:
            if section.expired():
                raise HaltedError(self.halted) from None
            raise
        finally:
            self._interruptible.discard(section)

    def advance(self, status: JobStatus.ValueType) -> None:
        if status > self.job.status:
            self.job.status = status
            self.entry()

    def note_retry(self, call: object, cause: str) -> None:
        """An empty `cause` says that the call has ended."""
        self._retry_causes.pop(call, None)
        if cause:
            self._retry_causes[call] = cause
        latest = next(reversed(self._retry_causes.values()), "")
        if latest != self.job.waiting_for:
            self.job.waiting_for = latest
            if not self._write_error:
                self.entry()

    def plan_calls(self, count: int) -> None:
        """Refuses before anything is paid, if the calls would pass the job's limit."""
        self.resources.settings.limits.check(
            "max_job_calls", self._calls_planned + count, "too many model calls"
        )
        self._calls_planned += count
        self.job.progress.calls_total = max(self.job.progress.calls_total, self._calls_planned)

    def count_calls_done(self, count: int) -> None:
        # A resumed job counts from zero again, and progress must not go back.
        self._calls_done += count
        self.job.progress.calls_done = max(self.job.progress.calls_done, self._calls_done)

    def entry(self, size: int = 0) -> JournalEntry:
        """Queues the job for the journal's next commit, and returns the entry to add rows to."""
        if self._write_error:
            raise self._write_error
        entry = self.resources.store.journal.entry(self.claim, self.job, self._settle, size)
        self._unsettled.add(entry)
        return entry

    def save_piece(self, position: int, key: str, data: bytes, fingerprint: bytes | None) -> None:
        row = {
            "job_id": self.job.id,
            "position": position,
            "key": key,
            "fingerprint": fingerprint,
            "data": data,
        }
        self.entry(len(data)).pieces.append(row)

    def save_slices(self, position: int, slices: Sequence[Slice]) -> None:
        for each in slices:
            row = {"job_id": self.job.id, "position": position, **structs.asdict(each)}
            self.entry(len(each.data)).slices.append(row)

    def save_result(self, position: int, file: str, **columns: bytes) -> None:
        row: dict[str, Any] = {"job_id": self.job.id, "position": position, "file": file, **columns}
        self.entry(sum(map(len, columns.values()))).results.append(row)

    def save_answers(self, position: int, answers: Sequence[PackedAnswer]) -> None:
        job = self.job
        for number, answer in enumerate(answers):
            row = new_answer_row(job, position, number, structs.asdict(answer))
            self.entry(row["size"] + len(answer.citations) + len(answer.origins)).answers.append(row)
            job.review.answers_to_review += is_to_review(answer.state)

    async def saved(self) -> None:
        self.resources.store.journal.hurry()
        while self._unsettled:
            self._settled.clear()
            await self._settled.wait()
        if self._write_error:
            raise self._write_error

    def clear_write_error(self) -> None:
        self._write_error = None

    def _settle(self, entry: JournalEntry, outcome: bytes | Exception) -> None:
        if isinstance(outcome, bytes):
            self.stored_summary = outcome
            self._unsettled.discard(entry)
        else:
            self._write_error = outcome
            self._unsettled.clear()
            if isinstance(outcome, LostJobError):
                self.abandon()
        self._settled.set()


class FilePieces:
    """One file's pieces: those stored before a crash, those of the job to reuse, and new ones."""

    def __init__(self, running: RunningJob, position: int, stored: dict[str, bytes]) -> None:
        self.running = running
        self.position = position
        self._stored = stored
        # The jobs whose pieces it may take over.
        self.lenders = [*running.reused_jobs]
        # The bytes of all pieces so far.
        self.size = sum(map(len, stored.values()))

    @classmethod
    async def open(cls, running: RunningJob, position: int) -> "FilePieces":
        job_reader = running.resources.store.job_reader
        return cls(
            running,
            position,
            await retry_outages(job_reader.pieces_of, running.job.id, position) if running.is_resumed else {},
        )

    def take(self, key: str, kind: type[T]) -> T | None:
        data = self._stored.pop(key, None)
        return None if data is None else pieces.decode(data, kind)

    async def borrow(self, fingerprint: bytes, kind: type[T]) -> T | None:
        for job_id in self.lenders:
            data = await retry_outages(self.running.resources.store.job_reader.reusable, job_id, fingerprint)
            if data is not None:
                return pieces.decode(data, kind)
        return None

    def put(self, key: str, piece: object, fingerprint: bytes | None = None) -> None:
        data = pieces.encode(piece)
        self.size += len(data)
        self.running.save_piece(self.position, key, data, fingerprint)
