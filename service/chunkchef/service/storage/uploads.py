"""Uploaded files: their rows and URLs."""

import hashlib
import re
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct, convert, structs
from sqlalchemy import bindparam, select

from chunkchef.service.storage.accounts import lock_accounts
from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.blobs import Blobs, upload_key
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.tables import job_uploads, now, uploads
from chunkchef.service.urls import UPLOAD_SCHEME

_URL = re.compile(rf"{UPLOAD_SCHEME}([0-9a-f]{{32}})(?:/[^#]*)?(?:#.+)?")
_OF_JOBS = (
    select(job_uploads.c.job_id, uploads)
    .join_from(job_uploads, uploads)
    .where(job_uploads.c.job_id.in_(bindparam("ids", expanding=True)))
)


class Upload(Struct, frozen=True, kw_only=True):
    id: str
    account_id: str
    name: str
    size: int
    # False if it is surely no archive or mail, so the job need not have a worker unpack it.
    may_hold_files: bool
    created_at: int

    def url(self, shown_name: str) -> str:
        return f"{UPLOAD_SCHEME}{self.id}/{quote(shown_name, safe='')}"


def upload_id_of(url: str) -> str | None:
    match = _URL.fullmatch(url)
    return match[1] if match else None


async def uploads_of(transaction: Transaction, job_ids: Sequence[str]) -> dict[str, dict[str, Upload]]:
    found: dict[str, dict[str, Upload]] = {job_id: {} for job_id in job_ids}
    for row in await transaction.execute(_OF_JOBS, {"ids": job_ids}):
        found[row.job_id][row.id] = convert(row, Upload, from_attributes=True)
    return found


class _Sent(Struct, frozen=True):
    upload: Upload
    digest: bytes


class Uploads:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        self._batcher: Batcher[_Sent, str] = Batcher(self._insert)
        new = database.insert(uploads)
        self._insert_or_renew = new.on_conflict_do_update(
            index_elements=[uploads.c.digest],
            set_={
                "created_at": new.excluded.created_at,
                "unclaimed": uploads.c.unclaimed + new.excluded.unclaimed,
            },
        ).returning(uploads.c.digest, uploads.c.id)

    async def add(
        self,
        account_id: str,
        path: Path,
        *,
        name: str,
        shown_name: str,
        size: int,
        digest: bytes,
        may_hold_files: bool,
    ) -> Upload:
        """`digest` is that of the bytes. With the same names, they give the same upload while it is kept."""
        upload = Upload(
            id=uuid.uuid4().hex,
            account_id=account_id,
            name=name,
            size=size,
            may_hold_files=may_hold_files,
            created_at=now(),
        )
        sent = _Sent(upload, hashlib.sha256(digest + f"{account_id}/{name}\0{shown_name}".encode()).digest())
        # The row comes first: a crash in between leaves a row for the clean-up, not a file that nobody knows.
        upload = structs.replace(upload, id=await self._batcher.submit(sent))
        await self._blobs.put({upload_key(upload.id): path})
        return upload

    async def _insert(self, batch: list[_Sent]) -> list[str]:
        times = Counter(sent.digest for sent in batch)
        rows = {
            sent.digest: structs.asdict(sent.upload)
            | {"digest": sent.digest, "unclaimed": times[sent.digest]}
            for sent in batch
        }
        async with self._database.transaction() as transaction:
            if self._database.is_shared:
                # Create and Delete change the same rows, in another order.
                await lock_accounts(transaction, {sent.upload.account_id for sent in batch})
            stored = await transaction.execute(self._insert_or_renew, list(rows.values()))
        ids = {row.digest: row.id for row in stored}
        return [ids[sent.digest] for sent in batch]
