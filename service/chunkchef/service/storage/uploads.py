"""Uploaded files: their rows and URLs."""

import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct, convert, structs
from sqlalchemy import bindparam, insert, select

from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.blobs import Blobs, upload_key
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.tables import job_uploads, now, uploads

SCHEME = "upload://"
_URL = re.compile(rf"{SCHEME}([0-9a-f]{{32}})(?:/[^#]*)?")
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

    @property
    def url(self) -> str:
        return f"{SCHEME}{self.id}/{quote(self.name, safe='')}"


def upload_id_of(url: str) -> str | None:
    match = _URL.fullmatch(url)
    return match[1] if match else None


async def uploads_of(transaction: Transaction, job_ids: Sequence[str]) -> dict[str, dict[str, Upload]]:
    found: dict[str, dict[str, Upload]] = {job_id: {} for job_id in job_ids}
    for row in await transaction.execute(_OF_JOBS, {"ids": job_ids}):
        found[row.job_id][row.id] = convert(row, Upload, from_attributes=True)
    return found


class Uploads:
    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        self._batcher: Batcher[Upload, None] = Batcher(self._insert)

    async def add(self, account_id: str, path: Path, *, name: str, size: int, may_hold_files: bool) -> Upload:
        upload = Upload(
            id=uuid.uuid4().hex,
            account_id=account_id,
            name=name,
            size=size,
            may_hold_files=may_hold_files,
            created_at=now(),
        )
        # The row comes first: a crash in between leaves a row for the clean-up, not a file that nobody knows.
        await self._batcher.submit(upload)
        await self._blobs.put({upload_key(upload.id): path})
        return upload

    async def _insert(self, batch: list[Upload]) -> list[None]:
        await self._database.write(insert(uploads), [structs.asdict(upload) for upload in batch])
        return [None] * len(batch)
