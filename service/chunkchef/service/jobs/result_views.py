"""Reads a job's result and pages back. Stored parts are joined as bytes, so size costs no parsing."""

from chunkchef.service import reading
from chunkchef.service.documents import Picture
from chunkchef.service.errors import InvalidInputError, NotFoundError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs import pieces
from chunkchef.service.jobs.pieces import Tally
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.storage.job_reader import WHOLE_JOB, JobReader
from chunkchef.service.storage.tables import results
from chunkchef.v1.job_pb2 import Job
from chunkchef.v1.job_service_pb2 import RESULT_VIEW_ANSWERS, RESULT_VIEW_MERGED, GetResultRequest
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


async def page_picture(resources: NodeResources, job: Job, file: str, page: int) -> Picture:
    if not file and job.progress.files_total > 1:
        raise InvalidInputError("file: the job has several files, so name one")
    rows = await resources.store.job_reader.results(job.id, [results.c.tally], file=file, count=1)
    if not rows:
        raise NotFoundError(_NO_SUCH_FILE)
    tally = pieces.decode(rows[0].tally, Tally)
    if page > len(tally.page_turns):
        raise NotFoundError(f"page: {len(tally.page_turns)} pages of the file were read")
    async with resources.store.blobs.local(tally.blob) as path:
        turn, limits = tally.page_turns[page - 1], resources.settings.limits
        return await resources.readers.run(
            Owner(job.account_id), reading.render_page, path, page, turn, limits
        )
