"""Takes one file from its bytes to its text and chunks."""

from pathlib import Path

from msgspec.structs import replace

from chunkchef.service import reading
from chunkchef.service.chunking import Budget
from chunkchef.service.filetypes import detect
from chunkchef.service.jobs import steps
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import PLAN, File, Plan
from chunkchef.service.jobs.recognition import Recognition
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.reading import Reading, ReadOptions, Split
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import (
    EXTRACTION_MODE_OCR_ALWAYS,
    NEURAL_CLIENT_TYPE_LOCAL,
    NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE,
)

# Long answers go wrong, not long questions. But a model on one's own server may have a small window.
HOSTED_BUDGET = Budget(tokens=48_000, record_tokens=8_000)
OWN_SERVER_BUDGET = Budget(tokens=8_000, record_tokens=8_000)
_OWN_SERVERS = (NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE, NEURAL_CLIENT_TYPE_LOCAL)
MIN_BUDGET_TOKENS = 256


async def plan_file(file_pieces: FilePieces, file: File, ocr: ProviderAccess) -> Plan:
    if stored := file_pieces.take(PLAN, Plan):
        return stored
    running = file_pieces.running
    async with running.unless_halted(), running.resources.store.blobs.local(file.blob) as path:
        plan = await _plan(file_pieces, file, path, ocr)
    running.save_slices(file_pieces.position, plan.slices)
    plan = replace(plan, slices=())
    if plan.chunks:
        file_pieces.put(PLAN, plan)
    return plan


def budget_of(request: CreateJobRequest) -> Budget | None:
    """None if nothing will be asked."""
    if not request.prompts:
        return None
    if wanted := request.neural.chunk_budget_tokens:
        return Budget(tokens=max(wanted, MIN_BUDGET_TOKENS), record_tokens=max(wanted, MIN_BUDGET_TOKENS))
    return default_budget(request)


def default_budget(request: CreateJobRequest) -> Budget:
    return OWN_SERVER_BUDGET if request.neural.type in _OWN_SERVERS else HOSTED_BUDGET


async def _plan(file_pieces: FilePieces, file: File, path: Path, ocr: ProviderAccess) -> Plan:
    running = file_pieces.running
    readers, budget = running.resources.readers, budget_of(running.request)
    options = ReadOptions(
        ocr_always=running.request.extraction_mode == EXTRACTION_MODE_OCR_ALWAYS,
        text_encoding=running.request.text_encoding,
        is_unpacked=file.is_unpacked,
        limits=running.resources.settings.limits,
        workers=readers.workers,
    )
    recognition = Recognition(file_pieces, path, ocr)
    if options.ocr_always and recognition.takes_files:
        file_type = await readers.run(running.owner, detect, path, file.name)
        if recognition.takes_whole(file_type):
            pages = 1
            if running.spending or running.request.dry_run:
                own = await readers.run(
                    running.owner, steps.plan_without_ocr, path, file.name, options, budget
                )
                if running.request.dry_run:
                    return own
                pages = own.pages_left
            read, recognized = await recognition.read_whole(file_type, pages)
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
    plan = await readers.run(running.owner, steps.plan_readings, readings, recognized, budget)
    pages_read = 0 if ocr.endpoint.provider else len(recognized)
    return replace(plan, pages_read=pages_read, pages_left=recognition.pages_left)
