"""Webhook events that wait for delivery."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, delete, insert, select, update

from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.queue import Queue, Ticket, webhook_lane
from chunkchef.service.storage.stored_answers import AnswerPlace
from chunkchef.service.storage.tables import SECOND, answers, jobs, kept_requests, now, webhooks
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.job_pb2 import WEBHOOK_STATE_PENDING, Job, WebhookDelivery

_UPDATE_EVENT = update(webhooks).where(webhooks.c.event_id == bindparam("job"))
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


async def queue_approval(
    transaction: Transaction, queue: Queue, job: Job, answer_id: str, revision: int, body: bytes
) -> None:
    event_id = f"{answer_id}/{revision}"
    sealed = select(kept_requests.c.sealed_webhook).where(kept_requests.c.job_id == job.id).scalar_subquery()
    await transaction.execute(
        insert(webhooks).values(event_id=event_id, sealed=sealed, body=body, due_at=now(), attempts=0)
    )
    await queue.put(transaction, [Ticket(lane=webhook_lane(job.account_id), job_id=event_id)])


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
        rows = await self._database.read(select(webhooks).where(webhooks.c.event_id.in_(ids)))
        found = {row.event_id: row for row in rows}
        return [found.get(event_id) for event_id in ids]

    async def _store_attempts(self, attempts: list[_Attempt]) -> list[None]:
        by_event = {attempt.ticket.job_id: attempt for attempt in attempts}
        undelivered = select(webhooks.c.event_id).where(webhooks.c.event_id.in_(by_event))
        async with self._database.transaction() as transaction:
            rows = await transaction.execute(undelivered.order_by(webhooks.c.event_id).with_for_update())
            stored = {row.event_id: by_event[row.event_id] for row in rows}
            await _show_in_jobs(transaction, stored)
            await _show_in_answers(transaction, stored)
            pending = [each for each in stored.values() if each.delivery.state == WEBHOOK_STATE_PENDING]
            ended = [each.ticket for each in stored.values() if each.delivery.state != WEBHOOK_STATE_PENDING]
            await self._retry_later(transaction, pending)
            if ended:
                ids = [ticket.job_id for ticket in ended]
                await transaction.execute(delete(webhooks).where(webhooks.c.event_id.in_(ids)))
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
    # A correction on another node changes the summary too.
    summaries = select(jobs.c.summary).where(jobs.c.id.in_(attempts)).order_by(jobs.c.id).with_for_update()
    for row in await transaction.execute(summaries):
        job = Job.FromString(row.summary)
        job.webhook.CopyFrom(attempts[job.id].delivery)
        rows.append({"job": job.id, "summary": job.SerializeToString()})
    await transaction.execute(_UPDATE_JOB, rows)


async def _show_in_answers(transaction: Transaction, attempts: dict[str, _Attempt]) -> None:
    """An answer that was corrected since shows nothing of this approval."""
    for event_id, attempt in sorted(attempts.items()):
        answer_id, _, revision = event_id.partition("/")
        if place := AnswerPlace.of_id(answer_id):
            approved = (*place.conditions, answers.c.revision == int(revision))
            for row in await transaction.execute(select(answers.c.head).where(*approved)):
                head = Answer.FromString(row.head)
                head.webhook.CopyFrom(attempt.delivery)
                size = answers.c.size + head.ByteSize() - len(row.head)
                await transaction.execute(
                    update(answers).where(*approved).values(head=head.SerializeToString(), size=size)
                )
