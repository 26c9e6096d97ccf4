"""Deletes jobs and uploads for good: on request, by retention, and after a crash in between."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, select

from chunkchef.service.storage.accounts import lock_accounts
from chunkchef.service.storage.blobs import Blobs, job_prefix, upload_key
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.tables import DAY, SECOND, accounts, job_uploads, jobs, now, trash, uploads

UNUSED_UPLOAD_DAYS = 7
# Times 1,000 uploads a job, this stays within a statement's parameters.
_JOBS_PER_TRANSACTION = 20
_ROWS_PER_SWEEP = 1_000
# A node that has just lost a deleted job may still be writing its files, so they are removed again later.
_SECOND_LOOK = 600 * SECOND
_UNUSED = ~exists().where(job_uploads.c.upload_id == uploads.c.id)


class Eraser:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        # Deletes queue on their account's row, and must not take all connections with them.
        self._one_at_a_time = asyncio.Lock()

    async def erase_jobs(self, account_id: str, job_ids: Sequence[str]) -> None:
        used = select(job_uploads.c.upload_id).where(job_uploads.c.job_id.in_(job_ids))
        async with self._one_at_a_time, self._database.transaction() as transaction:
            await lock_accounts(transaction, {account_id})
            upload_ids = {row.upload_id for row in await transaction.execute(used)}
            await transaction.execute(delete(jobs).where(jobs.c.id.in_(job_ids)))
            keys = await _delete_unused(transaction, uploads.c.id.in_(upload_ids))
            keys += map(job_prefix, job_ids)
            await self._note(transaction, keys)
        await self._remove(keys)
        await self._database.scrub()

    async def sweep(self) -> None:
        for account_id, days in await self._database.read(select(accounts.c.id, accounts.c.retention_days)):
            if days:
                await self._erase_expired(account_id, days)
            await self._erase_unused_uploads(account_id)
        due = select(trash.c.key).where(trash.c.due_at < now()).limit(_ROWS_PER_SWEEP)
        while keys := [row.key for row in await self._database.read(due)]:
            await self._remove(keys)
            await self._database.write(delete(trash).where(trash.c.key.in_(keys)))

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
            async with self._database.transaction() as transaction:
                await lock_accounts(transaction, {account_id})
                keys = await _delete_unused(transaction, uploads.c.id.in_([row.id for row in rows]))
                await self._note(transaction, keys)
            await self._remove(keys)

    async def _note(self, transaction: Transaction, keys: list[str]) -> None:
        rows = [{"key": key, "due_at": now() + _SECOND_LOOK} for key in keys]
        await transaction.execute(self._database.insert_new(trash), rows)

    async def _remove(self, keys: list[str]) -> None:
        for key in keys:
            await self._blobs.remove(key)


async def _delete_unused(transaction: Transaction, among: ColumnElement[bool]) -> list[str]:
    rows = await transaction.execute(delete(uploads).where(among, _UNUSED).returning(uploads.c.id))
    return [upload_key(row.id) for row in rows]
