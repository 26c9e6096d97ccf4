"""Reads a job's result and pages back. Stored parts are joined as bytes, so size costs no parsing."""

from bisect import bisect_right
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import accumulate
from pathlib import Path

from chunkchef.service import reading
from chunkchef.service.documents import Picture
from chunkchef.service.errors import InvalidInputError, NotFoundError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs import block_views, pieces
from chunkchef.service.jobs.pieces import Tally
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.storage.job_reader import WHOLE_JOB, JobReader
from chunkchef.service.storage.tables import results
from chunkchef.v1.job_pb2 import Job
from chunkchef.v1.job_service_pb2 import (
    RESULT_VIEW_ANSWERS,
    RESULT_VIEW_MERGED,
    GetResultRequest,
    ListBlocksRequest,
    ListBlocksResponse,
)
from chunkchef.v1.result_pb2 import JobResult

_NO_SUCH_FILE = "file: the job has no such finished file"
_COLUMNS = {
    RESULT_VIEW_MERGED: [results.c.merged],
    RESULT_VIEW_ANSWERS: [results.c.ocr, results.c.merged, results.c.llm],
}
_ALL_COLUMNS = [*_COLUMNS[RESULT_VIEW_ANSWERS], results.c.content]
_OCR_FIELD_TAG = bytes([JobResult.OCR_FIELD_NUMBER << 3 | 2])


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)


async def encoded_result(job_reader: JobReader, job: Job, request: GetResultRequest, after: int) -> bytes:
    """A JobResult. Protobuf messages written one after another parse as their union."""
    size, columns = request.page_size, _COLUMNS.get(request.view, _ALL_COLUMNS)
    rows = await job_reader.results(job.id, columns, file=request.file, after=after, count=size and size + 1)
    is_running = not job.HasField("finished_at")
    if not rows and not is_running and after < 0 and (request.file or job.progress.files_done):
        raise NotFoundError(_NO_SUCH_FILE if request.file else "no such job")
    head = JobResult(job=job)
    if size and not request.file:
        page = [row for row in rows[:size] if row.position != WHOLE_JOB]
        if is_running:
            # Files finish out of order, and a token must not pass over one that is still running.
            page = [row for at, row in enumerate(page, after + 1) if row.position == at]
        if is_running or any(row.position != WHOLE_JOB for row in rows[size:]):
            rows, head.next_page_token = page, str(page[-1].position if page else after)
    parts = [head.SerializeToString()]
    for row in rows:
        stored = row._asdict()
        if ocr := stored.get("ocr"):
            content = stored.get("content", b"")
            parts += [_OCR_FIELD_TAG, _varint(len(ocr) + len(content)), ocr, content]
        parts += [stored.get("llm", b""), row.merged]
    return b"".join(parts)


async def _finished_file(job_reader: JobReader, job: Job, file: str, page: int) -> tuple[int, Tally]:
    """Its position and tally, if it has that page."""
    if not file and job.progress.files_total > 1:
        raise InvalidInputError("file: the job has several files, so name one")
    rows = await job_reader.results(job.id, [results.c.tally], file=file, count=1)
    if not rows:
        raise NotFoundError(_NO_SUCH_FILE)
    tally = pieces.decode(rows[0].tally, Tally)
    if page > len(tally.page_turns):
        raise NotFoundError(f"page: {len(tally.page_turns)} pages of the file were read")
    return rows[0].position, tally


@asynccontextmanager
async def stored_file(resources: NodeResources, job: Job, file: str) -> AsyncIterator[Path]:
    _, tally = await _finished_file(resources.store.job_reader, job, file, page=0)
    if not tally.blob:
        raise NotFoundError("file: it was skipped, or could not be fetched or unpacked, so it is not kept")
    async with resources.store.blobs.local(tally.blob) as path:
        yield path


async def page_picture(resources: NodeResources, job: Job, file: str, page: int) -> Picture:
    _, tally = await _finished_file(resources.store.job_reader, job, file, page)
    async with resources.store.blobs.local(tally.blob) as path:
        turn, limits = tally.page_turns[page - 1], resources.settings.limits
        return await resources.readers.run(
            Owner(job.account_id), reading.render_page, path, page, turn, limits
        )


async def page_blocks(resources: NodeResources, job: Job, request: ListBlocksRequest, limit: int) -> bytes:
    """A ListBlocksResponse. Only the slices that hold the wanted rows are read."""
    job_reader, owner = resources.store.job_reader, Owner(job.account_id)
    page, first = request.page or 1, request.first_row
    position, tally = await _finished_file(job_reader, job, request.file, page)
    if not tally.page_rows:
        raise NotFoundError("file: version 0.1.0 kept only its text, which is in `ocr[].content` of Result")
    page_starts = [0, *accumulate(tally.page_rows)]
    starts = await job_reader.slice_starts(job.id, position)
    if request.HasField("around") and starts:
        holder = starts[max(bisect_right([each.start for each in starts], request.around) - 1, 0)]
        for data in await job_reader.slices(job.id, position, [holder.first_row]):
            row = await resources.checkers.run(owner, block_views.row_at, data, request.around)
            page = bisect_right(page_starts, row)
            first = max(row - page_starts[page - 1] - limit // 2, 0)
    rows = range(page_starts[page - 1], page_starts[page])
    wanted = rows[first : first + limit]
    head = ListBlocksResponse(page=page, page_count=len(tally.page_rows), row_count=len(rows))
    if not wanted:
        return head.SerializeToString()
    first_rows = [each.first_row for each in starts]
    holders = first_rows[bisect_right(first_rows, wanted[0]) - 1 : bisect_right(first_rows, wanted[-1])]
    slices = await job_reader.slices(job.id, position, holders)
    return head.SerializeToString() + await resources.checkers.run(
        owner, block_views.listed_blocks, slices, rows, wanted
    )
