"""Steps that join two stages in one trip to a worker process."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service import chunking, reading
from chunkchef.service.answers.copying import ComposedChunk, CopySubject, SampleAnswer, next_step
from chunkchef.service.chunking import Budget, Chunk
from chunkchef.service.documents import Block, Document, Page, Paragraph, Row, TextFormat, write
from chunkchef.service.documents.slices import slices_of
from chunkchef.service.filetypes import FileType
from chunkchef.service.jobs.dividing.boundaries import as_e_invoice
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.jobs.dividing.glimpses import glimpses_of
from chunkchef.service.jobs.dividing.windows import Inquiry
from chunkchef.service.jobs.pieces import BEGINNING_CHARS, Plan, PlannedDocument
from chunkchef.service.reading import PageRanges, Reading, ReadOptions, Recognized
from chunkchef.service.reading.einvoice import may_be_e_invoice
from chunkchef.service.recipes import INVOICE

_CHARS_PER_PAGE = 2_000


def read_and_plan(
    path: Path, name: str, options: ReadOptions, budget: Budget | None, choices: Choices
) -> Plan | Reading | PageRanges:
    """A plan, if the file needs no OCR, no call that divides it, and only one worker."""
    read = reading.read(path, name, options)
    if isinstance(read, PageRanges) or read.needs or choices.are_open(read.file_type, len(read.pages)):
        return read
    return plan_readings([read], {}, budget)


def plan_or_inquire(
    readings: Sequence[Reading], recognized: Mapping[str, Recognized], budget: Budget | None, choices: Choices
) -> Plan | Inquiry:
    """A plan, if there is nothing for a model to decide."""
    file_type, count = readings[0].file_type, sum(len(read.pages) for read in readings)
    is_open = choices.are_open(file_type, count)
    read_pages = reading.pages_of(readings, recognized) if is_open else []
    glimpses = glimpses_of(read_pages, choices)
    pages = sum(glimpse.has_text for glimpse in glimpses)
    if not choices.are_open(file_type, pages):
        return plan_readings(readings, recognized, budget)
    inquiry = Inquiry(choices=choices, divides=choices.divides(file_type, pages), glimpses=glimpses)
    if choices.e_invoices or (INVOICE in choices.recipes and readings[0].format is TextFormat.XML):
        plan = plan_readings(readings, recognized, budget, [(as_e_invoice(inquiry, read_pages), True)])
        if choices.e_invoices or may_be_e_invoice(plan.document.text):
            return plan
    return inquiry


def plan_without_ocr(path: Path, name: str, options: ReadOptions, budget: Budget | None) -> Plan:
    """Our own reading of an Office file, with the pages that an OCR provider is likely to make of it."""
    read = reading.read(path, name, options)
    assert isinstance(read, Reading)
    plan = plan_readings([read], {need.key: Recognized() for need in read.needs}, budget)
    pages = max(len(read.pages), math.ceil(len(plan.document.text) / _CHARS_PER_PAGE))
    return replace(plan, pages_left=pages, are_pages_guessed=True)


def plan_readings(
    readings: Sequence[Reading],
    recognized: Mapping[str, Recognized],
    budget: Budget | None,
    parts: Sequence[tuple[PlannedDocument, bool]] = (),
) -> Plan:
    """`parts` are the file's documents, if it was divided or routed, each with whether it is asked about."""
    document = reading.assemble(readings, recognized, [part.first_page for part, _ in parts])
    is_picture = readings[0].file_type is FileType.PICTURE
    if not (parts and budget):
        return plan_document(document, budget, is_picture=is_picture)
    documents = tuple(
        _with_chunks(part, _pages_of(document, part), budget) if is_asked else part
        for part, is_asked in parts
    )
    return replace(plan_document(document, None, is_picture=is_picture), documents=documents)


def _pages_of(document: Document, part: PlannedDocument) -> Document:
    pages = document.pages[part.first_page - 1 : part.last_page]
    return replace(document, pages=pages, text=write(block for page in pages for block in page.blocks))


def _with_chunks(planned: PlannedDocument, document: Document, budget: Budget) -> PlannedDocument:
    return replace(planned, chunks=chunking.cut(document, budget), beginning=document.text[:BEGINNING_CHARS])


def plan_document(document: Document, budget: Budget | None, *, is_picture: bool = False) -> Plan:
    """Without a budget, nothing will be asked and nothing is cut."""
    documents = (_with_chunks(PlannedDocument(), document, budget),) if budget and document.has_text else ()
    pages = tuple(replace(page, blocks=[]) for page in document.pages)
    return Plan(
        document=replace(document, pages=pages),
        documents=documents,
        is_picture=is_picture,
        page_rows=tuple(sum(len(block.rows) for block in page.blocks) for page in document.pages),
        slices=slices_of(document),
    )


class CutStep(Struct, frozen=True):
    """A `CopyStep` whose samples are chunks that fit the budget."""

    samples: list[Chunk]
    tables: tuple[str, ...]
    composed: Mapping[int, ComposedChunk]


def copy_step(
    subject: CopySubject,
    budget: Budget,
    answers: Sequence[SampleAnswer] = (),
    rounds: int = 0,
    lesson: Sequence[SampleAnswer] = (),
) -> CutStep:
    step = next_step(subject, answers, rounds, lesson)
    chunks = [chunk for excerpt in step.samples for chunk in chunking.cut_excerpt(excerpt, budget)]
    return CutStep(chunks, step.tables, step.composed)


def cut_listing(texts: Sequence[str], budget: Budget) -> tuple[Chunk, ...]:
    """The chunks' text answers, numbered, as the combining prompt is asked about them. None is cut in two."""
    blocks: list[Block] = [
        Paragraph([Row([f"Part {at + 1}: {text}"], id=at, page=1)]) for at, text in enumerate(texts)
    ]
    text = write(blocks, record_starts=True)
    listing = Document(format=TextFormat.TEXT, pages=(Page(number=1, blocks=blocks),), text=text)
    return chunking.cut(listing, budget)
