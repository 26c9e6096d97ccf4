"""Exports ended jobs. The rows pass through scratch files, so memory does not grow with a job."""

import asyncio
import shutil
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import UTC
from pathlib import Path

from google.api.httpbody_pb2 import HttpBody

from chunkchef.service import exports
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs.export_steps import (
    SpooledAnswer,
    SpooledFailure,
    add_to_spool,
    write_export,
)
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.limits import KIB
from chunkchef.service.storage.blobs import disk_faults, scratch_name
from chunkchef.service.urls import shown_name
from chunkchef.v1 import answer_service_pb2 as pb
from chunkchef.v1.job_pb2 import Job

_PIECE_BYTES = 256 * KIB
_FORMATS = {
    pb.EXPORT_FORMAT_CSV: (exports.write_csv, "text/csv; charset=utf-8"),
    pb.EXPORT_FORMAT_XLSX: (
        exports.write_xlsx,
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ),
    pb.EXPORT_FORMAT_JSONL: (exports.write_json_lines, "application/x-ndjson"),
}


async def exported(
    resources: NodeResources, account_id: str, jobs: Sequence[Job], request: pb.ExportRequest
) -> AsyncGenerator[HttpBody]:
    """The file is whole before its first piece is sent, so a fault in making it is the call's own error."""
    store = resources.store
    write, media_type = _FORMATS[request.format or pb.EXPORT_FORMAT_CSV]
    folder = scratch_name(store.scratch)
    spool, target = folder / "rows", folder / "export"
    with disk_faults():
        folder.mkdir()
    try:
        for job in jobs:
            async for rows in store.answers.pages_of(job):
                spooled = [SpooledAnswer(row.head, row.body, row.was_asked, row.state) for row in rows]
                await asyncio.to_thread(add_to_spool, spool, spooled)
            # Raises if the job was deleted meanwhile, which would have cut its rows short.
            await store.job_reader.summary(job.account_id, job.id)
        unsent = [SpooledFailure(shown_name(file.name), file.error) for file in request.unsent_files]
        await asyncio.to_thread(add_to_spool, spool, unsent)
        owner = Owner(account_id, request.job_id)
        made_at = max((job.finished_at.ToDatetime(UTC) for job in jobs), default=exports.NO_TIME)
        await resources.readers.run(owner, write_export, write, spool, target, made_at)
        async with aclosing(pieces_of(target, media_type)) as pieces:
            async for piece in pieces:
                yield piece
    finally:
        await asyncio.shield(asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True))


async def pieces_of(path: Path, media_type: str) -> AsyncGenerator[HttpBody]:
    with path.open("rb") as file:
        yield HttpBody(content_type=media_type, data=await asyncio.to_thread(file.read, _PIECE_BYTES))
        while data := await asyncio.to_thread(file.read, _PIECE_BYTES):
            yield HttpBody(data=data)
