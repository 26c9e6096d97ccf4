"""Takes as much work from the queue as this node has room for, and keeps other nodes off it."""

import asyncio
import contextvars
import math
import time
from contextlib import suppress

import structlog

from chunkchef.service import metrics
from chunkchef.service.account_shares import AccountShares
from chunkchef.service.errors import UnavailableError
from chunkchef.service.jobs.lifecycle import run_to_end
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.jobs.running_job import CANCELLED, PAUSE_POLL_SECONDS, Lease, RunningJob
from chunkchef.service.jobs.webhooks import deliver
from chunkchef.service.storage.claims import JobClaim
from chunkchef.service.storage.database import RETRY_SECONDS
from chunkchef.service.storage.queue import WEBHOOK_LANES, Ticket

# Few at a time, so that nodes share a burst of jobs.
_TAKEN_AT_ONCE = 32
_MAX_DELIVERIES = 1_024
# The share of the memory budget for running jobs' requests. A large request takes several places.
_REQUEST_MEMORY_SHARE = 0.25
# On PostgreSQL, nothing announces that a ticket fell due or that its node fell silent.
_POLL_SECONDS = 0.5
_HEARTBEATS_PER_TIMEOUT = 5
# A lease ends well before another node may take over, which leaves room for a request to go out.
_LEASE_SHARE = 0.8
_LAST_WRITES_SECONDS = 5

log = structlog.get_logger()


def _count_to_take(places: AccountShares) -> int:
    """Small, as shares are checked once for each batch and it may be all one account's."""
    return max(1, min(_TAKEN_AT_ONCE, places.free // (4 * (places.holders + 1))))


class Dispatcher:
    def __init__(self, resources: NodeResources) -> None:
        self.running_jobs: dict[str, RunningJob] = {}
        self._resources = resources
        self._store = resources.store
        self._node_timeout = resources.settings.node_timeout_seconds
        self._deliveries: dict[str, tuple[Ticket, asyncio.Task[None]]] = {}
        self._job_places = AccountShares(resources.settings.max_running_jobs)
        self._delivery_places = AccountShares(_MAX_DELIVERIES)
        self._suspects_turn = asyncio.Lock()
        self._beat_now = asyncio.Event()
        self._database_failed_at = float("-inf")
        self._loops: list[asyncio.Task[None]] = []
        self._store.events.on_taken = self._lose
        metrics.JOBS_RUNNING.set_function(lambda: len(self.running_jobs))

    @property
    def is_healthy(self) -> bool:
        has_just_failed = time.monotonic() < self._database_failed_at + 2 * RETRY_SECONDS
        return self._store.can_write and not (has_just_failed or self._resources.stopping.is_set())

    def start(self) -> None:
        self._loops.append(asyncio.create_task(self._take_forever()))
        if self._store.database.is_shared:
            self._loops.append(asyncio.create_task(self._beat_forever()))

    async def stop(self) -> None:
        """Lets calls in flight finish and be stored, then hands the jobs back."""
        self._resources.stopping.set()
        self._store.events.wake_all()
        self._store.events.work.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._resources.settings.stop_grace_seconds):
                await self._loops[0]
                while self._resources.calls_in_flight or self._deliveries:  # noqa: ASYNC110 - once, at the stop
                    await asyncio.sleep(PAUSE_POLL_SECONDS)
        running_jobs = list(self.running_jobs.values())
        tasks = [*self._loops, *(task for _, task in self._deliveries.values())]
        tasks += [running.task for running in running_jobs if running.task]
        for task in tasks:
            task.cancel()
        with suppress(TimeoutError, UnavailableError):
            async with asyncio.timeout(_LAST_WRITES_SECONDS):
                await asyncio.wait(tasks)
                await self._store.journal.flush()
                await self._store.claims.release([running.claim for running in running_jobs])

    async def cancel(self, job_id: str) -> None:
        lease = self._new_lease()
        claim = await self._store.claims.mark_cancelled(job_id, take=job_id not in self.running_jobs)
        if claim:
            self._start(claim, lease)
        elif running := self.running_jobs.get(job_id):
            running.halt(CANCELLED)

    def _new_lease(self) -> Lease:
        """Starts before the transaction that takes jobs, as the node may freeze right after the commit."""
        return Lease(self._node_timeout * _LEASE_SHARE) if self._store.database.is_shared else Lease()

    def _places_for(self, running: RunningJob) -> int:
        settings = self._resources.settings
        place_bytes = settings.memory_budget_bytes * _REQUEST_MEMORY_SHARE / settings.max_running_jobs
        return math.ceil(len(running.claim.sealed_request) / place_bytes)

    def _has_room_for_job(self, lane: str) -> bool:
        return not lane.startswith(WEBHOOK_LANES) and self._job_places.allows(lane)

    def _has_room_for_webhook(self, lane: str) -> bool:
        return lane.startswith(WEBHOOK_LANES) and self._delivery_places.allows(lane)

    def _give_back(self, places: AccountShares, lane: str, count: int) -> None:
        if places.is_crowded:
            self._store.events.work.set()
        places.give_back(lane, count)

    async def _take_forever(self) -> None:
        work = self._store.events.work
        while not self._resources.stopping.is_set():
            work.clear()
            try:
                await self._take_jobs()
                await self._take_webhooks()
            except Exception as error:
                self._note_fault(error)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await work.wait()

    @property
    def _may_take_over(self) -> bool:
        # No node could renew its jobs while the database was away, so each gets a node timeout to do that.
        return time.monotonic() > self._database_failed_at + self._node_timeout

    async def _take_jobs(self) -> None:
        store = self._store
        if not store.queue.may_have(self._has_room_for_job):
            return
        count = _count_to_take(self._job_places)
        lease = self._new_lease()
        async with store.database.transaction() as transaction:
            tickets = await store.queue.take(
                transaction, self._has_room_for_job, count, stale=self._may_take_over
            )
            claims = await store.claims.claim(
                transaction, [each for each in tickets if not self._holds(each)]
            )
        for claim in claims:
            self._start(claim, lease)
        if len(tickets) == count:
            store.events.work.set()

    async def _take_webhooks(self) -> None:
        store, count = self._store, _count_to_take(self._delivery_places)
        if not store.queue.may_have(self._has_room_for_webhook):
            return
        async with store.database.transaction() as transaction:
            tickets = await store.queue.take(
                transaction, self._has_room_for_webhook, count, stale=self._may_take_over
            )
        for ticket in tickets:
            self._deliver(ticket)
        if len(tickets) == count:
            store.events.work.set()

    def _holds(self, ticket: Ticket) -> bool:
        """After a freeze, the queue offers a node its own jobs as stale."""
        running = self.running_jobs.get(ticket.job_id)
        return running is not None and running.claim.ticket is not None

    def _start(self, claim: JobClaim, lease: Lease) -> None:
        if held := self.running_jobs.get(claim.job_id):
            if held.claim.epoch > claim.epoch:
                return
            held.abandon()
        running = self.running_jobs[claim.job_id] = RunningJob(self._resources, claim, lease)
        self._job_places.take(running.job.account_id, self._places_for(running))
        running.task = asyncio.create_task(
            run_to_end(running, self._suspects_turn), context=contextvars.Context()
        )
        running.task.add_done_callback(lambda task: self._forget(running, task))

    def _forget(self, running: RunningJob, task: asyncio.Task[None]) -> None:
        if self.running_jobs.get(running.job.id) is running:
            del self.running_jobs[running.job.id]
        self._give_back(self._job_places, running.job.account_id, self._places_for(running))
        # Breaks the cycle through the task, so the request and its keys are freed now.
        running.task = None
        if not task.cancelled() and (error := task.exception()):
            log.error("the job's end could not be stored", job_id=running.job.id, exc_info=error)

    def _lose(self, job_id: str) -> None:
        """Another node announced that it took the job. The notice may be old, so the tables decide."""
        if running := self.running_jobs.get(job_id):
            running.lease = Lease(0)
            self._beat_now.set()

    def _deliver(self, ticket: Ticket) -> None:
        def forget(done: asyncio.Task[None]) -> None:
            if self._deliveries.get(ticket.job_id) == (ticket, done):
                del self._deliveries[ticket.job_id]
            self._give_back(self._delivery_places, ticket.lane, 1)

        self._delivery_places.take(ticket.lane)
        task = asyncio.create_task(deliver(self._resources, ticket))
        self._deliveries[ticket.job_id] = (ticket, task)
        task.add_done_callback(forget)

    async def _beat_forever(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._node_timeout / _HEARTBEATS_PER_TIMEOUT):
                    await self._beat_now.wait()
            self._beat_now.clear()
            try:
                await self._beat()
            except Exception as error:
                self._note_fault(error)
                await asyncio.sleep(RETRY_SECONDS)
                self._beat_now.set()

    async def _beat(self) -> None:
        running_jobs, lease = list(self.running_jobs.values()), self._new_lease()
        tickets = [ticket for ticket, _ in self._deliveries.values()]
        if not running_jobs and not tickets:
            return
        held = set(await self._store.claims.renew([running.claim for running in running_jobs], tickets))
        for running in running_jobs:
            if running.claim in held:
                running.lease = lease
            elif not running.job.HasField("finished_at"):
                log.info("job lost to another node", job_id=running.job.id)
                running.abandon()

    def _note_fault(self, error: Exception) -> None:
        if not isinstance(error, UnavailableError):
            log.error("unexpected error", exc_info=error)
        elif self.is_healthy:
            log.error("the queue is out of reach", cause=str(error))
        self._database_failed_at = time.monotonic()
