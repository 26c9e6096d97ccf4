"""Which node runs which job. Taking a job raises its epoch, and a write under an older one is refused."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import bindparam, case, select, update

from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.events import Events, Topic
from chunkchef.service.storage.queue import MemoryQueue, Queue, Ticket, webhook_lane
from chunkchef.service.storage.tables import SECOND, jobs, now, requests, webhooks
from chunkchef.service.storage.uploads import Upload, uploads_of

# A stall is a start of the job that stored nothing. After this many, the job may be what crashes its nodes.
SUSPECT_STALLS = 3

_IDS: Any = bindparam("ids", expanding=True)
_UNFINISHED = (jobs.c.id.in_(_IDS), jobs.c.finished_at.is_(None))
_SEALED = select(requests.c.sealed).where(requests.c.job_id == jobs.c.id).scalar_subquery()
_CLAIM = (
    update(jobs)
    .where(*_UNFINISHED)
    .values(
        epoch=jobs.c.epoch + 1,
        stalls=case((jobs.c.stalls < SUSPECT_STALLS, jobs.c.stalls + 1), else_=jobs.c.stalls),
    )
    .returning(jobs.c.id, jobs.c.epoch, jobs.c.stalls, jobs.c.cancelled, jobs.c.summary, _SEALED)
)
_EPOCHS = select(jobs.c.id, jobs.c.epoch).where(*_UNFINISHED).order_by(jobs.c.id)
_LOCKED_EPOCHS = _EPOCHS.with_for_update(key_share=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class JobClaim:
    job_id: str
    epoch: int
    stalls: int
    cancelled: bool
    summary: bytes
    sealed_request: bytes
    uploads: dict[str, Upload]
    # None for a job that was taken out of turn, to be cancelled.
    ticket: Ticket | None


async def still_held(transaction: Transaction, claims: Sequence[JobClaim], *, lock: bool) -> list[JobClaim]:
    query = _LOCKED_EPOCHS if lock else _EPOCHS
    rows = await transaction.execute(query, {"ids": [claim.job_id for claim in claims]})
    epochs = {row.id: row.epoch for row in rows}
    return [claim for claim in claims if epochs.get(claim.job_id) == claim.epoch]


class JobClaims:
    def __init__(self, database: Database, queue: Queue, events: Events) -> None:
        self._database = database
        self._queue = queue
        self._events = events

    async def claim(self, transaction: Transaction, tickets: Sequence[Ticket]) -> list[JobClaim]:
        claims = await self._claim(transaction, {ticket.job_id: ticket for ticket in tickets})
        claimed = {claim.job_id for claim in claims}
        await self._queue.drop(transaction, [ticket for ticket in tickets if ticket.job_id not in claimed])
        return claims

    async def _claim(self, transaction: Transaction, tickets: dict[str, Ticket | None]) -> list[JobClaim]:
        if not tickets:
            return []
        rows = await transaction.execute(_CLAIM, {"ids": list(tickets)})
        uploads = await uploads_of(transaction, list(tickets))
        await self._events.announce(transaction, Topic.TAKEN, [row.id for row in rows if row.epoch > 1])
        return [
            JobClaim(
                job_id=job_id,
                epoch=epoch,
                stalls=stalls,
                cancelled=cancelled,
                summary=summary,
                sealed_request=sealed,
                uploads=uploads[job_id],
                ticket=tickets[job_id],
            )
            for job_id, epoch, stalls, cancelled, summary, sealed in rows
        ]

    async def mark_cancelled(self, job_id: str, *, take: bool) -> JobClaim | None:
        """With `take`, this node ends the job itself and need not wait for the queue or a silent owner."""
        async with self._database.transaction() as transaction:
            await transaction.execute(
                update(jobs).where(*_UNFINISHED).values(cancelled=True), {"ids": [job_id]}
            )
            claims = await self._claim(transaction, {job_id: None} if take else {})
        return claims[0] if claims else None

    async def renew(self, claims: Sequence[JobClaim], others: Sequence[Ticket]) -> list[JobClaim]:
        """Keeps other nodes off these jobs for another node timeout. Returns those still ours."""
        async with self._database.transaction() as transaction:
            # First, so that a takeover in progress has committed by the time that we look.
            await self._queue.keep(
                transaction, [*(claim.ticket for claim in claims if claim.ticket), *others]
            )
            return await still_held(transaction, claims, lock=False)

    async def count_stall(self, claim: JobClaim) -> None:
        await self._database.write(
            update(jobs).where(jobs.c.id == claim.job_id).values(stalls=jobs.c.stalls + 1)
        )

    async def release(self, claims: Sequence[JobClaim]) -> None:
        """Hands jobs back at a graceful stop, so that another node need not wait for them."""
        async with self._database.transaction() as transaction:
            held = await still_held(transaction, claims, lock=True)
            ids = [claim.job_id for claim in held]
            await transaction.execute(update(jobs).where(*_UNFINISHED).values(stalls=0), {"ids": ids})
            for claim in held:
                if claim.ticket:
                    await self._queue.put_back(transaction, claim.ticket, 0)


async def refill(queue: MemoryQueue, database: Database) -> None:
    """Queues what the service that ran before left unfinished."""
    ahead: Counter[str] = Counter()
    unfinished = select(jobs.c.id, jobs.c.account_id).join_from(requests, jobs).order_by(jobs.c.created_at)
    for job_id, account_id in await database.read(unfinished):
        queue.push([Ticket(lane=account_id, job_id=job_id, behind=ahead[account_id])])
        ahead[account_id] += 1
    due = select(webhooks.c.event_id, webhooks.c.body, webhooks.c.due_at).where(
        webhooks.c.due_at.is_not(None)
    )
    for event_id, body, due_at in await database.read(due):
        # The job may be deleted by now, so only the event itself knows the account.
        lane = webhook_lane(json.loads(body)["account_id"])
        queue.push([Ticket(lane=lane, job_id=event_id)], (due_at - now()) / SECOND)
