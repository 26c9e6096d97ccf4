"""Reads what jobs have stored."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Column, Executable, Row, bindparam, select, tuple_

from chunkchef.service.errors import NotFoundError
from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.database import Database, Rows
from chunkchef.service.storage.tables import jobs, kept_requests, pieces, results, slices

# The position of what belongs to no one file. It sorts last, as a job-wide merge does.
WHOLE_JOB = 2**31 - 1
_NO_LIMIT = 2**63 - 1

_SUMMARIES = select(jobs.c.id, jobs.c.account_id, jobs.c.summary).where(
    jobs.c.id.in_(bindparam("ids", expanding=True))
)
_PIECES = select(pieces.c.key, pieces.c.data).where(
    pieces.c.job_id == bindparam("job_id"), pieces.c.position == bindparam("position")
)
_REUSABLE = select(pieces.c.fingerprint, pieces.c.data).where(
    pieces.c.job_id == bindparam("job_id"), pieces.c.fingerprint.in_(bindparam("wanted", expanding=True))
)


class JobReader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._summaries: Batcher[str, Row[Any] | None] = Batcher(self._read_summaries)
        self._reusable: Batcher[tuple[str, bytes], bytes | None] = Batcher(self._read_reusable)

    async def summary(self, account_id: str, job_id: str) -> bytes:
        row = await self._summaries.submit(job_id)
        if row is None or row.account_id != account_id:
            raise NotFoundError("no such job")
        return bytes(row.summary)

    async def _read_summaries(self, ids: list[str]) -> list[Row[Any] | None]:
        found = {row.id: row for row in await self._database.read(_SUMMARIES, {"ids": ids})}
        return [found.get(job_id) for job_id in ids]

    async def list_jobs(
        self,
        account_id: str,
        *,
        status: int,
        finished_after: int | None,
        words: Sequence[str],
        before: tuple[int, str] | None,
        count: int,
    ) -> Rows:
        query = select(jobs.c.created_at, jobs.c.id, jobs.c.summary).where(jobs.c.account_id == account_id)
        if status:
            query = query.where(jobs.c.status == status)
        if finished_after is not None:
            query = query.where(jobs.c.finished_at > finished_after)
        if words:
            held = (kept_requests.c.search_text.contains(word, autoescape=True) for word in words)
            query = query.join_from(jobs, kept_requests).where(*held)
        if before:
            query = query.where(tuple_(jobs.c.created_at, jobs.c.id) < before)
        return await self._database.read(
            query.order_by(jobs.c.created_at.desc(), jobs.c.id.desc()).limit(count)
        )

    async def pieces_of(self, job_id: str, position: int) -> dict[str, bytes]:
        rows = await self._database.read(_PIECES, {"job_id": job_id, "position": position})
        return {row.key: row.data for row in rows}

    async def pieces_named(self, job_id: str, key: str) -> dict[int, bytes]:
        query = select(pieces.c.position, pieces.c.data).where(pieces.c.job_id == job_id, pieces.c.key == key)
        return {row.position: row.data for row in await self._database.read(query)}

    async def slices(self, job_id: str, position: int, first_rows: Sequence[int]) -> list[bytes]:
        query = select(slices.c.data).where(
            slices.c.job_id == job_id, slices.c.position == position, slices.c.first_row.in_(first_rows)
        )
        return [row.data for row in await self._database.read(query.order_by(slices.c.first_row))]

    async def slice_starts(self, job_id: str, position: int) -> Rows:
        """Each slice's `first_row` and `start`, in order."""
        query = select(slices.c.first_row, slices.c.start).where(
            slices.c.job_id == job_id, slices.c.position == position
        )
        return await self._database.read(query.order_by(slices.c.first_row))

    async def reusable(self, job_id: str, fingerprint: bytes) -> bytes | None:
        return await self._reusable.submit((job_id, fingerprint))

    async def _read_reusable(self, wanted: list[tuple[str, bytes]]) -> list[bytes | None]:
        found = {}
        for job_id in {job_id for job_id, _ in wanted}:
            fingerprints = [fingerprint for owner, fingerprint in wanted if owner == job_id]
            for row in await self._database.read(_REUSABLE, {"job_id": job_id, "wanted": fingerprints}):
                found[job_id, row.fingerprint] = row.data
        return [found.get(key) for key in wanted]

    async def results(
        self, job_id: str, columns: Sequence[Column[Any]], *, file: str = "", after: int = -1, count: int = 0
    ) -> Rows:
        query = _results_query(tuple(column.name for column in columns), of_one_file=bool(file))
        wanted = {"job_id": job_id, "after": after, "file": file, "count": count or _NO_LIMIT}
        return await self._database.read(query, wanted)


@cache
def _results_query(names: tuple[str, ...], *, of_one_file: bool) -> Executable:
    query = select(results.c.position, *(results.c[name] for name in names)).where(
        results.c.job_id == bindparam("job_id"), results.c.position > bindparam("after")
    )
    if of_one_file:
        query = query.where(results.c.file == bindparam("file"))
    return query.order_by(results.c.position).limit(bindparam("count", type_=BigInteger))
