"""Following, cancelling and deleting a job, whichever node runs it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from chunkchef.service.errors import UnavailableError
from chunkchef.service.jobs.dispatcher import Dispatcher
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.jobs.webhooks import event_body
from chunkchef.service.storage.database import UnwritableError
from chunkchef.v1.job_pb2 import JOB_STATUS_FAILED, Job

_CANCEL_ATTEMPTS = 10
_CANCEL_WAIT_SECONDS = 2


class JobControl:
    def __init__(self, resources: NodeResources, dispatcher: Dispatcher) -> None:
        self._resources = resources
        self._store = resources.store
        self._dispatcher = dispatcher

    async def get(self, account_id: str, job_id: str) -> Job:
        running = self._dispatcher.running_jobs.get(job_id)
        # In a cluster another node may have taken the job a moment ago, so only the table is sure.
        # And a deleted job, which has no lease, is among the running ones until its task has ended.
        is_ours = running and running.lease.holds and not self._store.database.is_shared
        if running and is_ours and running.job.account_id == account_id:
            return Job.FromString(running.stored_summary)
        return Job.FromString(await self._store.job_reader.summary(account_id, job_id))

    async def follow(self, account_id: str, job_id: str, *, each_change: bool) -> AsyncGenerator[Job]:
        """The job now, then on each change or only at its end."""
        with self._store.events.subscribe(job_id, to_changes=each_change) as subscription:
            job, last = await self.get(account_id, job_id), None
            while True:
                if job != last:
                    yield job
                if job.HasField("finished_at"):
                    return
                if not self._resources.stopping.is_set():
                    await subscription.woken.wait()
                if self._resources.stopping.is_set():
                    raise UnavailableError("the service is stopping; the job will go on, so ask again")
                subscription.woken.clear()
                last, summary = job, subscription.summary
                job = Job.FromString(summary) if summary else await self.get(account_id, job_id)

    async def wait(self, account_id: str, job_id: str, seconds: float | None) -> Job:
        with suppress(TimeoutError):
            async with (
                asyncio.timeout(seconds),
                aclosing(self.follow(account_id, job_id, each_change=False)) as jobs,
            ):
                async for job in jobs:
                    if job.HasField("finished_at"):
                        return job
        return await self.get(account_id, job_id)

    async def cancel(self, account_id: str, job_id: str) -> Job:
        job = await self.get(account_id, job_id)
        # Again, in case the job changed hands just as it was told.
        for _ in range(_CANCEL_ATTEMPTS):
            if job.HasField("finished_at"):
                break
            # A caller that hangs up must not leave a job marked as cancelled but running.
            await asyncio.shield(self._dispatcher.cancel(job_id))
            job = await self.wait(account_id, job_id, _CANCEL_WAIT_SECONDS)
        return job

    async def delete(self, account_id: str, job_id: str) -> None:
        job = await self.get(account_id, job_id)
        if self._store.can_write:
            with suppress(UnwritableError):
                job = await self.cancel(account_id, job_id)
        if job.HasField("finished_at"):
            await asyncio.shield(self._store.eraser.erase_jobs(account_id, [job_id]))
        elif not self._store.can_write:
            await asyncio.shield(self._erase_unfinished(job))
        else:
            raise UnavailableError("the job is cancelled but has not ended yet; delete it again in a moment")

    async def _erase_unfinished(self, job: Job) -> None:
        """On a full disk a job cannot store its end, and it may be the very one that filled it."""
        job.status = JOB_STATUS_FAILED
        job.finished_at.GetCurrentTime()
        events = [(job, event_body(job))] if job.HasField("webhook") else []
        await self._store.eraser.erase_jobs(job.account_id, [job.id], events)
        if running := self._dispatcher.running_jobs.get(job.id):
            running.abandon()
        self._store.events.wake(job.id, ended=True)
