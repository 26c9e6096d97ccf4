"""A job from its sources to its last file. Each step skips what is already stored."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from msgspec import structs

from chunkchef.service import answers
from chunkchef.service.fair_semaphore import Owner, Shrink
from chunkchef.service.jobs import conclusion, pieces
from chunkchef.service.jobs.asking import Asking
from chunkchef.service.jobs.calls import ProviderAccess, model_endpoint, ocr_endpoint
from chunkchef.service.jobs.conclusion import Asked, Conclusion, ResultOptions, StoredFile
from chunkchef.service.jobs.counts import add_to
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.intake import collect_files
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import File, Plan, Tally
from chunkchef.service.jobs.planning import plan_file
from chunkchef.service.jobs.running_job import (
    GIVEN_UP,
    PAUSE_POLL_SECONDS,
    FilePieces,
    HaltedError,
    RunningJob,
)
from chunkchef.service.limits import KIB
from chunkchef.service.pools import WorkerPool
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.job_reader import WHOLE_JOB
from chunkchef.service.storage.tables import results
from chunkchef.v1.job_pb2 import JOB_STATUS_FILE_PROCESSING, JOB_STATUS_LLM, JOB_STATUS_OCR, Review

# A rough cost of a file in flight: its text, boxes, chunks and answers.
_MEMORY_PER_FILE = 256 * KIB
_MEMORY_PER_BYTE = 4
# Enough files in flight to keep the throttle full while others are read.
_FILES_PER_CALL_SLOT = 2
# Concluding less than this takes less time than sending it to a worker.
_INLINE_TEXT_CHARS = 32 * KIB
_INLINE_ANSWER_CHARS = 4 * KIB


def _memory_for(size: int) -> int:
    return _MEMORY_PER_FILE + _MEMORY_PER_BYTE * size


def _hold_nothing(_amount: int) -> None:
    """The `Shrink` of a halted job, which got no room."""


class Pipeline:
    def __init__(self, running: RunningJob, tallies: dict[int, Tally]) -> None:
        """`tallies` holds the files finished before, and gets the others as they finish."""
        self._running = running
        self._resources = running.resources
        self._tallies = tallies
        request = running.request
        self._options = ResultOptions(
            schema=request.response_schema, merge=request.merge, evidence=request.evidence.enabled
        )
        self._model = ProviderAccess(running, model_endpoint(request))
        self._ocr = ProviderAccess(running, ocr_endpoint(request))
        self._unread = 0
        self._has_chunks = False

    async def work(self) -> None:
        running, settings = self._running, self._resources.settings
        files = await self._manifest()
        running.job.progress.files_total = len(files)
        running.advance(JOB_STATUS_OCR)
        calls = sum(tally.calls for tally in self._tallies.values())
        running.plan_calls(calls)
        running.count_calls_done(calls)
        left = [(position, file) for position, file in enumerate(files) if position not in self._tallies]
        self._unread = len(left)
        at_once = _FILES_PER_CALL_SLOT * settings.provider_concurrency + settings.reader_workers
        await for_each(left, lambda each: self._finish_file(*each), at_once=at_once)
        # The merge of a job that was given up may be the very thing that kills nodes.
        if self._options.merges_job and WHOLE_JOB not in self._tallies and running.halted != GIVEN_UP:
            async with self._room_for(sum(file.size for file in files)):
                self._store(WHOLE_JOB, "", await self._merge_job())

    async def _manifest(self) -> list[File]:
        file_pieces = await FilePieces.open(self._running, WHOLE_JOB)
        files = file_pieces.take(pieces.MANIFEST, list[File])
        if files is None:
            async with self._running.unless_halted():
                self._running.advance(JOB_STATUS_FILE_PROCESSING)
                files = await collect_files(self._running)
            file_pieces.put(pieces.MANIFEST, files)
        return files

    async def _finish_file(self, position: int, file: File) -> None:
        if file.skipped or file.error:
            self._count_read()
            concluded = conclusion.conclude_unread(file, file.error)
        else:
            async with self._room_for(file.size) as shrink:
                try:
                    file_pieces = await FilePieces.open(self._running, position)
                    concluded = await self._process(file_pieces, file, shrink)
                except Exception as error:
                    concluded = conclusion.conclude_unread(file, cause_of(error))
        self._running.job.progress.files_done += 1
        self._store(position, file.file, concluded)

    @asynccontextmanager
    async def _room_for(self, size: int) -> AsyncIterator[Shrink]:
        memory = self._resources.memory.hold(self._running.owner, _memory_for(size))
        shrink: Shrink = _hold_nothing
        async with AsyncExitStack() as held:
            # A halted job only has to end, and must not wait for room to do so.
            with suppress(HaltedError):
                async with self._running.unless_halted():
                    shrink = await held.enter_async_context(memory)
                    while not self._resources.store.journal.has_room:  # noqa: ASYNC110 - rare, and has no event
                        await asyncio.sleep(PAUSE_POLL_SECONDS)
            yield shrink

    async def _process(self, file_pieces: FilePieces, file: File, shrink: Shrink) -> Conclusion:
        try:
            plan = await plan_file(file_pieces, file, self._ocr)
            self._has_chunks |= bool(plan.chunks)
        finally:
            self._count_read()
        if plan.chunks:
            # A scan of 4 MB waits for its model as a few KB of text.
            shrink(_memory_for(file_pieces.size))
        asking = Asking(file_pieces, plan, self._model)
        asked = await asking.ask_all()
        concluded = await self._conclude(file, plan, asked)
        if self._options.merges_job and asked:
            file_pieces.put(pieces.ASKED_CHUNKS, [each.chunk for each in asked])
        return structs.replace(concluded, tally=structs.replace(concluded.tally, calls=asking.calls))

    def _count_read(self) -> None:
        self._unread -= 1
        if not self._unread and self._has_chunks:
            self._running.advance(JOB_STATUS_LLM)

    async def _conclude(self, file: File, plan: Plan, asked: list[Asked]) -> Conclusion:
        answer_chars = sum(len(each.row.content) for each in asked)
        options = self._options
        is_small = (
            not options.evidence
            and len(plan.document.text) < _INLINE_TEXT_CHARS
            and answer_chars < _INLINE_ANSWER_CHARS
            and (not options.schema or answers.is_quick(options.schema, answer_chars))
        )
        conclude = partial(conclusion.conclude_file, file, plan, asked)
        try:
            return conclude(options) if is_small else await self._in_worker(conclude)
        except Exception as error:
            # The paid answers are kept in any case.
            return conclude(ResultOptions(), missing=f"the merge and evidence are missing: {cause_of(error)}")

    async def _in_worker(self, conclude: Callable[..., Conclusion]) -> Conclusion:
        return await conclude_in_worker(
            self._resources.checkers, self._running.owner, conclude, self._options
        )

    async def _merge_job(self) -> Conclusion:
        running, job_reader = self._running, self._resources.store.job_reader
        await running.saved()
        plans = await retry_outages(job_reader.pieces_named, running.job.id, pieces.PLAN)
        chunks = await retry_outages(job_reader.pieces_named, running.job.id, pieces.ASKED_CHUNKS)
        files = [
            StoredFile(file=row.file, plan=plans[row.position], chunks=chunks[row.position], llm=row.llm)
            for row in await retry_outages(
                job_reader.results, running.job.id, [results.c.file, results.c.llm]
            )
            if row.position in chunks
        ]
        is_whole = all(tally.is_whole for tally in self._tallies.values())
        return await self._in_worker(partial(conclusion.conclude_job, files, is_whole=is_whole))

    def _store(self, position: int, file: str, concluded: Conclusion) -> None:
        self._tallies[position] = concluded.tally
        add_to(self._running.job.review, Review.FromString(concluded.tally.review))
        self._running.save_result(
            position,
            file,
            tally=pieces.encode(concluded.tally),
            ocr=concluded.ocr,
            content=concluded.content,
            llm=concluded.llm,
            merged=concluded.merged,
        )


async def conclude_in_worker(
    pool: WorkerPool, owner: Owner, conclude: Callable[..., Conclusion], options: ResultOptions
) -> Conclusion:
    """Evidence takes longest. If it passes the worker's caps, the merge is made without it."""
    try:
        return await pool.run(owner, conclude, options)
    except Exception as error:
        if not (options.evidence and options.merge.enabled):
            raise
        missing = f"the evidence is missing: {cause_of(error)}"
        return await pool.run(owner, conclude, structs.replace(options, evidence=False), missing=missing)
