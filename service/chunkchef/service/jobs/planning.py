"""Takes one file from its bytes to its text and chunks."""

from pathlib import Path

from chunkchef.service import reading
from chunkchef.service.filetypes import detect
from chunkchef.service.jobs import steps
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import PLAN, File, Plan
from chunkchef.service.jobs.recognition import Recognition
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.reading import Reading, ReadOptions, Split
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import EXTRACTION_MODE_OCR_ALWAYS

DEFAULT_BUDGET_TOKENS = 8_000
MIN_BUDGET_TOKENS = 256


async def plan_file(file_pieces: FilePieces, file: File, ocr: ProviderAccess) -> Plan:
    if stored := file_pieces.take(PLAN, Plan):
        return stored
    running = file_pieces.running
    async with running.unless_halted(), running.resources.store.blobs.local(file.blob) as path:
        plan = await _plan(file_pieces, file, path, ocr)
    if plan.chunks:
        file_pieces.put(PLAN, plan)
    return plan


def _budget(request: CreateJobRequest) -> int | None:
    wanted = request.neural.chunk_budget_tokens or DEFAULT_BUDGET_TOKENS
    return max(wanted, MIN_BUDGET_TOKENS) if request.prompts else None


async def _plan(file_pieces: FilePieces, file: File, path: Path, ocr: ProviderAccess) -> Plan:
    running = file_pieces.running
    readers, budget = running.resources.readers, _budget(running.request)
    options = ReadOptions(
        ocr_always=running.request.extraction_mode == EXTRACTION_MODE_OCR_ALWAYS,
        limits=running.resources.settings.limits,
        workers=readers.workers,
    )
    recognition = Recognition(file_pieces, path, ocr)
    if options.ocr_always and recognition.takes_files:
        file_type = await readers.run(running.owner, detect, path, file.name)
        if whole := await recognition.read_whole(file_type):
            read, recognized = whole
            return await readers.run(running.owner, steps.plan_readings, [read], recognized, budget)

    async def read_range(pages: range) -> Reading:
        read = await readers.run(running.owner, reading.read, path, file.name, options, pages)
        assert isinstance(read, Reading)
        return read

    first = await readers.run(running.owner, steps.read_and_plan, path, file.name, options, budget)
    if isinstance(first, Plan):
        return first
    readings = await for_each(first.ranges, read_range) if isinstance(first, Split) else [first]
    recognized = await recognition.recognize(
        [need for read in readings for need in read.needs], readings[0].file_type
    )
    return await readers.run(running.owner, steps.plan_readings, readings, recognized, budget)
