"""Makes one answer of all that a job's files have stored."""

from functools import partial

from chunkchef.service.jobs import conclusion, pieces
from chunkchef.service.jobs.asking import Asking
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.combining import combine
from chunkchef.service.jobs.conclusion import Conclusion, StoredFile
from chunkchef.service.jobs.conclusion_workers import conclude_in_worker
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.jobs.running_job import FilePieces, RunningJob
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.job_reader import WHOLE_JOB
from chunkchef.service.storage.tables import results
from chunkchef.v1.result_pb2 import JobResult


async def merge_job(running: RunningJob, model: ProviderAccess, options: ResultOptions) -> Conclusion:
    job_reader = running.resources.store.job_reader
    await running.saved()
    plans = await retry_outages(job_reader.pieces_named, running.job.id, pieces.PLAN)
    chunks = await retry_outages(job_reader.pieces_named, running.job.id, pieces.ASKED_CHUNKS)
    verified = await retry_outages(job_reader.pieces_named, running.job.id, pieces.VERIFICATIONS)
    files = [
        StoredFile(
            ocr=row.ocr,
            llm=row.llm,
            plan=plans.get(row.position, b""),
            chunks=chunks.get(row.position, b""),
            verifications=verified.get(row.position, b""),
        )
        for row in await retry_outages(job_reader.results, running.job.id, [results.c.ocr, results.c.llm])
    ]
    combined = []
    if running.request.combine_prompt:
        asking = Asking(await FilePieces.open(running, WHOLE_JOB), model, running.request)
        rows = [row for file in files for row in JobResult.FromString(file.llm).llm]
        combined = await combine(running, asking, rows)
    return await conclude_in_worker(
        running.resources.checkers,
        running.owner,
        partial(conclusion.conclude_job, files, combined=combined),
        options,
    )
