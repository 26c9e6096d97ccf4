"""Takes one file from its bytes to its text and chunks."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from chunkchef.service import reading
from chunkchef.service.chunking import Budget
from chunkchef.service.filetypes import detect
from chunkchef.service.jobs import worker_steps
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.jobs.dividing.divider import Divider
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import PLAN, File, Plan
from chunkchef.service.jobs.recognition import Recognition
from chunkchef.service.jobs.replies import Replies
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.reading import PageRanges, Reading, ReadOptions, Recognized
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import (
    EXTRACTION_MODE_OCR_ALWAYS,
    NEURAL_CLIENT_TYPE_LOCAL,
    NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE,
)

T = TypeVar("T")

# Long answers go wrong, not long questions. But a model on one's own server may have a small window.
HOSTED_BUDGET = Budget(tokens=48_000, record_tokens=8_000)
OWN_SERVER_BUDGET = Budget(tokens=8_000, record_tokens=8_000)
_OWN_SERVERS = (NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE, NEURAL_CLIENT_TYPE_LOCAL)
MIN_BUDGET_TOKENS = 256


class _Read(NamedTuple):
    """A file whose text is all there, but not yet put together."""

    readings: Sequence[Reading]
    recognized: Mapping[str, Recognized]
    pages_read: int = 0
    pages_left: int = 0


async def plan_file(
    file_pieces: FilePieces, file: File, ocr: ProviderAccess, model: ProviderAccess, choices: Choices
) -> Plan:
    running = file_pieces.running
    if stored := file_pieces.take(PLAN, Plan):
        running.plan_calls(stored.dividing_calls)
        running.count_calls_done(stored.dividing_calls)
        return stored
    async with running.unless_halted(), running.resources.store.blobs.local(file.blob) as path:
        read = await _read(file_pieces, file, path, ocr, choices)
    plan = read if isinstance(read, Plan) else await _plan(file_pieces, read, model, choices)
    running.save_slices(file_pieces.position, plan.slices)
    plan = replace(plan, slices=())
    if plan.documents and not plan.documents[0].first_page:
        pages = (1, len(plan.document.pages)) if choices.is_sorting else (0, 0)
        whole = replace(
            plan.documents[0], recipe=choices.only_recipe, first_page=pages[0], last_page=pages[1]
        )
        plan = replace(plan, documents=(whole,))
    if plan.documents:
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


async def _plan(file_pieces: FilePieces, read: _Read, model: ProviderAccess, choices: Choices) -> Plan:
    running = file_pieces.running
    given = (read.readings, read.recognized, budget_of(running.request))

    async def in_worker(step: Callable[..., T], *more: object) -> T:
        async with running.unless_halted():
            return await running.resources.readers.run(running.owner, step, *given, *more)

    found = await in_worker(worker_steps.plan_or_inquire, choices)
    if isinstance(found, Plan):
        plan = found
    elif running.request.dry_run:
        plan = replace(await in_worker(worker_steps.plan_readings), undivided=found.undivided())
    else:
        replies = Replies(file_pieces, model, running.request)
        divider = Divider(replies, found)
        parts = [(it, choices.asks(it.recipe)) for it in await divider.documents()]
        plan = await in_worker(worker_steps.plan_readings, parts)
        plan = replace(plan, dividing_calls=replies.calls, dividing_usage=divider.usage.SerializeToString())
    return replace(plan, pages_read=read.pages_read, pages_left=read.pages_left)


async def _read(
    file_pieces: FilePieces, file: File, path: Path, ocr: ProviderAccess, choices: Choices
) -> Plan | _Read:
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
                    running.owner, worker_steps.plan_without_ocr, path, file.name, options, budget
                )
                if running.request.dry_run:
                    return own
                pages = own.pages_left
            read, recognized = await recognition.read_whole(file_type, pages)
            return _Read([read], recognized)

    async def read_range(pages: range) -> Reading:
        read = await readers.run(running.owner, reading.read, path, file.name, options, pages)
        assert isinstance(read, Reading)
        return read

    first = await readers.run(
        running.owner, worker_steps.read_and_plan, path, file.name, options, budget, choices
    )
    if isinstance(first, Plan):
        return first
    readings = await for_each(first.ranges, read_range) if isinstance(first, PageRanges) else [first]
    recognized = await recognition.recognize(
        [need for read in readings for need in read.needs], readings[0].file_type
    )
    return _Read(
        readings, recognized, 0 if ocr.endpoint.provider else len(recognized), recognition.pages_left
    )
