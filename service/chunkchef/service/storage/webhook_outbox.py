"""Webhook events that wait for delivery."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, delete, select, update

from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.queue import Queue, Ticket, webhook_lane
from chunkchef.service.storage.tables import SECOND, jobs, now, webhooks
from chunkchef.v1.job_pb2 import WEBHOOK_STATE_PENDING, Job, WebhookDelivery

_UPDATE_EVENT = update(webhooks).where(webhooks.c.job_id == bindparam("job"))
_UPDATE_JOB = update(jobs).where(jobs.c.id == bindparam("job"))


class _Attempt(NamedTuple):
    ticket: Ticket
    delivery: WebhookDelivery
    retry_seconds: float


async def queue_events(transaction: Transaction, queue: Queue, events: Sequence[tuple[Job, bytes]]) -> None:
    """Each event is a job that has ended, and the body to send."""
    rows = [{"job": job.id, "body": body, "due_at": now()} for job, body in events]
    await transaction.execute(_UPDATE_EVENT, rows)
    await queue.put(
        transaction, [Ticket(lane=webhook_lane(job.account_id), job_id=job.id) for job, _ in events]
    )


class WebhookOutbox:
    def __init__(self, database: Database, queue: Queue) -> None:
        self._database = database
        self._queue = queue
        # Hundreds of attempts at a silent receiver end together. With a commit each, they would keep every
        # other account's writes waiting.
        self._reads: Batcher[str, Row[Any] | None] = Batcher(self._read_events)
        self._attempts: Batcher[_Attempt, None] = Batcher(self._store_attempts)

    async def event(self, ticket: Ticket) -> Row[Any] | None:
        """The ticket's event. If another node has delivered it, the ticket is dropped."""
        event = await self._reads.submit(ticket.job_id)
        if event is None:
            async with self._database.transaction() as transaction:
                await self._queue.drop(transaction, [ticket])
        return event

    async def record(self, ticket: Ticket, delivery: WebhookDelivery, retry_seconds: float) -> None:
        """Stores an attempt. The last one erases the URL and the secret."""
        await self._attempts.submit(_Attempt(ticket, delivery, retry_seconds))

    async def _read_events(self, ids: list[str]) -> list[Row[Any] | None]:
        rows = await self._database.read(select(webhooks).where(webhooks.c.job_id.in_(ids)))
        found = {row.job_id: row for row in rows}
        return [found.get(job_id) for job_id in ids]

    async def _store_attempts(self, attempts: list[_Attempt]) -> list[None]:
        by_job = {attempt.ticket.job_id: attempt for attempt in attempts}
        undelivered = select(webhooks.c.job_id).where(webhooks.c.job_id.in_(by_job))
        async with self._database.transaction() as transaction:
            rows = await transaction.execute(undelivered.order_by(webhooks.c.job_id).with_for_update())
            stored = {row.job_id: by_job[row.job_id] for row in rows}
            await _show_in_jobs(transaction, stored)
            pending = [each for each in stored.values() if each.delivery.state == WEBHOOK_STATE_PENDING]
            ended = [each.ticket for each in stored.values() if each.delivery.state != WEBHOOK_STATE_PENDING]
            await self._retry_later(transaction, pending)
            if ended:
                ids = [ticket.job_id for ticket in ended]
                await transaction.execute(delete(webhooks).where(webhooks.c.job_id.in_(ids)))
                await self._queue.drop(transaction, ended)
        return [None] * len(attempts)

    async def _retry_later(self, transaction: Transaction, attempts: list[_Attempt]) -> None:
        rows = [
            {"job": ticket.job_id, "attempts": delivery.attempts, "due_at": now() + int(seconds * SECOND)}
            for ticket, delivery, seconds in attempts
        ]
        await transaction.execute(_UPDATE_EVENT, rows)
        for ticket, _, seconds in attempts:
            await self._queue.put_back(transaction, ticket, seconds)


async def _show_in_jobs(transaction: Transaction, attempts: dict[str, _Attempt]) -> None:
    rows = []
    for row in await transaction.execute(select(jobs.c.summary).where(jobs.c.id.in_(attempts))):
        job = Job.FromString(row.summary)
        job.webhook.CopyFrom(attempts[job.id].delivery)
        rows.append({"job": job.id, "summary": job.SerializeToString()})
    await transaction.execute(_UPDATE_JOB, rows)
