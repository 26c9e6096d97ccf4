"""Deletes jobs and uploads for good: on request, by retention, and after a crash in between."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from sqlalchemy import ColumnElement, Table, and_, delete, exists, select, tuple_

from chunkchef.service.storage.accounts import lock_accounts
from chunkchef.service.storage.blobs import Blobs, job_prefix, upload_key
from chunkchef.service.storage.database import Database, Transaction, UnwritableError
from chunkchef.service.storage.queue import Queue
from chunkchef.service.storage.tables import (
    DAY,
    SECOND,
    accounts,
    job_uploads,
    jobs,
    now,
    pieces,
    slices,
    trash,
    uploads,
)
from chunkchef.service.storage.webhook_outbox import queue_events
from chunkchef.v1.job_pb2 import Job

# Deletes rows, and returns the keys of their files.
_DeleteRows = Callable[[Transaction], Awaitable[list[str]]]

UNUSED_UPLOAD_DAYS = 7
# Times 1,000 uploads a job, this stays within a statement's parameters.
_JOBS_PER_TRANSACTION = 20
_ROWS_PER_SWEEP = 1_000
# Each may change a page of 4 KiB, and the reserve must hold them all.
_ROWS_PER_TRANSACTION = 200
# A node that has just lost a deleted job may still be writing its files, so they are removed again later.
_REMOVE_AGAIN_AFTER = 600 * SECOND
_UNUSED = ~exists().where(job_uploads.c.upload_id == uploads.c.id)


class Eraser:
    def __init__(self, database: Database, blobs: Blobs, queue: Queue) -> None:
        self._database = database
        self._blobs = blobs
        self._queue = queue
        # Deletes wait for the lock on their account's row, and each would hold a connection meanwhile.
        self._one_at_a_time = asyncio.Lock()

    async def erase_jobs(
        self, account_id: str, job_ids: Sequence[str], events: Sequence[tuple[Job, bytes]] = ()
    ) -> None:
        """`events` are the webhooks of those jobs whose end could not be stored."""

        async def delete_rows(transaction: Transaction) -> list[str]:
            used = select(job_uploads.c.upload_id).where(job_uploads.c.job_id.in_(job_ids))
            upload_ids = {row.upload_id for row in await transaction.execute(used)}
            deleted = await transaction.execute(
                delete(jobs).where(jobs.c.id.in_(job_ids)).returning(jobs.c.id, jobs.c.finished_at)
            )
            unfinished = {row.id for row in deleted if row.finished_at is None}
            await queue_events(
                transaction, self._queue, [each for each in events if each[0].id in unfinished]
            )
            return [
                *await _delete_unused(transaction, uploads.c.id.in_(upload_ids) & (uploads.c.unclaimed == 0)),
                *map(job_prefix, job_ids),
            ]

        await self._erase(account_id, delete_rows, job_ids)

    async def sweep(self) -> None:
        for account_id, days in await self._database.read(select(accounts.c.id, accounts.c.retention_days)):
            if days:
                await self._erase_expired(account_id, days)
            await self._erase_unused_uploads(account_id)
        due = select(trash.c.key).where(trash.c.due_at < now()).limit(_ROWS_PER_SWEEP)
        while keys := [row.key for row in await self._database.read(due)]:
            await self._remove(keys)
            await self._database.write(delete(trash).where(trash.c.key.in_(keys)))
        # A crash may have come between a delete and its shrinking.
        if not self._database.is_unwritable:
            await self._database.shrink()

    async def _erase_expired(self, account_id: str, days: int) -> None:
        expired = select(jobs.c.id).where(
            jobs.c.account_id == account_id, jobs.c.finished_at < now() - days * DAY
        )
        while rows := await self._database.read(expired.limit(_JOBS_PER_TRANSACTION)):
            await self.erase_jobs(account_id, [row.id for row in rows])

    async def _erase_unused_uploads(self, account_id: str) -> None:
        old = (uploads.c.account_id == account_id, uploads.c.created_at < now() - UNUSED_UPLOAD_DAYS * DAY)
        while rows := await self._database.read(
            select(uploads.c.id).where(*old, _UNUSED).limit(_ROWS_PER_SWEEP)
        ):
            # Their age is checked again, as one may have been sent anew meanwhile.
            among = and_(uploads.c.id.in_([row.id for row in rows]), *old)
            await self._erase(account_id, partial(_delete_unused, among=among))

    async def _erase(self, account_id: str, delete_rows: _DeleteRows, job_ids: Sequence[str] = ()) -> None:
        async def delete_and_note(transaction: Transaction) -> list[str]:
            await lock_accounts(transaction, {account_id})
            keys = await delete_rows(transaction)
            rows = [{"key": key, "due_at": now() + _REMOVE_AGAIN_AFTER} for key in keys]
            await transaction.execute(self._database.insert_new(trash), rows)
            return keys

        async with self._one_at_a_time:
            try:
                async with self._database.transaction() as transaction:
                    keys = await delete_and_note(transaction)
            except UnwritableError:
                if self._database.is_shared:
                    raise
                for table in (pieces, slices):
                    await self._delete_on_reserve(table, job_ids)
                async with self._database.transaction_on_reserve() as transaction:
                    keys = await delete_and_note(transaction)
        await self._remove(keys)
        await self._database.shrink()

    async def _delete_on_reserve(self, table: Table, job_ids: Sequence[str]) -> None:
        """A job may have too many rows for one go. No result shows them, so the job stays whole meanwhile."""
        key = table.primary_key.columns
        some = select(*key).where(table.c.job_id.in_(job_ids)).limit(_ROWS_PER_TRANSACTION)
        while await self._database.read(some):
            async with self._database.transaction_on_reserve() as transaction:
                await transaction.execute(delete(table).where(tuple_(*key).in_(some)))

    async def _remove(self, keys: list[str]) -> None:
        for key in keys:
            await self._blobs.remove(key)


async def _delete_unused(transaction: Transaction, among: ColumnElement[bool]) -> list[str]:
    rows = await transaction.execute(delete(uploads).where(among, _UNUSED).returning(uploads.c.id))
    return [upload_key(row.id) for row in rows]
