"""Webhook events that wait for delivery."""

from typing import Any

from sqlalchemy import Row, delete, select, update

from chunkchef.service.storage.database import Database
from chunkchef.service.storage.queue import Queue, Ticket
from chunkchef.service.storage.tables import SECOND, jobs, now, webhooks
from chunkchef.v1.job_pb2 import WEBHOOK_STATE_PENDING, Job, WebhookDelivery


class WebhookOutbox:
    def __init__(self, database: Database, queue: Queue) -> None:
        self._database = database
        self._queue = queue

    async def event(self, ticket: Ticket) -> Row[Any] | None:
        """The ticket's event. If another node has delivered it, the ticket is dropped."""
        rows = await self._database.read(select(webhooks).where(webhooks.c.job_id == ticket.job_id))
        if rows:
            return rows[0]
        async with self._database.transaction() as transaction:
            await self._queue.drop(transaction, [ticket])
        return None

    async def record(self, ticket: Ticket, delivery: WebhookDelivery, retry_seconds: float) -> None:
        """Stores an attempt. The last one erases the URL and the secret."""
        this_event = webhooks.c.job_id == ticket.job_id
        this_job = jobs.c.id == ticket.job_id
        retries = delivery.state == WEBHOOK_STATE_PENDING
        due_at = now() + int(retry_seconds * SECOND)
        change = (
            update(webhooks).values(attempts=delivery.attempts, due_at=due_at)
            if retries
            else delete(webhooks)
        )
        async with self._database.transaction() as transaction:
            if not await transaction.execute(change.where(this_event).returning(webhooks.c.job_id)):
                return
            for row in await transaction.execute(select(jobs.c.summary).where(this_job)):
                job = Job.FromString(row.summary)
                job.webhook.CopyFrom(delivery)
                await transaction.execute(
                    update(jobs).where(this_job).values(summary=job.SerializeToString())
                )
            if retries:
                await self._queue.put_back(transaction, ticket, retry_seconds)
            else:
                await self._queue.drop(transaction, [ticket])
        self._database.has_erased |= not retries
