"""Steps that join two stages in one trip to a worker process."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from chunkchef.service import chunking, reading
from chunkchef.service.chunking import Budget, Chunk
from chunkchef.service.documents import Block, Document, Page, Paragraph, Row, TextFormat, write
from chunkchef.service.documents.slices import slices_of
from chunkchef.service.filetypes import FileType
from chunkchef.service.jobs.pieces import OPENING_CHARS, Plan, PlannedDocument
from chunkchef.service.reading import Reading, ReadOptions, Recognized, Split

_CHARS_PER_PAGE = 2_000


def read_and_plan(
    path: Path, name: str, options: ReadOptions, budget: Budget | None
) -> Plan | Reading | Split:
    """A plan, if the file needs neither OCR nor several workers."""
    read = reading.read(path, name, options)
    return read if isinstance(read, Split) or read.needs else plan_readings([read], {}, budget)


def plan_without_ocr(path: Path, name: str, options: ReadOptions, budget: Budget | None) -> Plan:
    """Our own reading of an Office file, with the pages that an OCR provider is likely to make of it."""
    read = reading.read(path, name, options)
    assert isinstance(read, Reading)
    plan = plan_readings([read], {need.key: Recognized() for need in read.needs}, budget)
    pages = max(len(read.pages), math.ceil(len(plan.document.text) / _CHARS_PER_PAGE))
    return replace(plan, pages_left=pages, are_pages_guessed=True)


def plan_readings(
    readings: Sequence[Reading], recognized: Mapping[str, Recognized], budget: Budget | None
) -> Plan:
    document = reading.assemble(readings, recognized)
    return plan_document(document, budget, is_picture=readings[0].file_type is FileType.PICTURE)


def plan_document(document: Document, budget: Budget | None, *, is_picture: bool = False) -> Plan:
    """Without a budget, nothing will be asked and nothing is cut."""
    chunks = chunking.cut(document, budget) if budget else ()
    documents = (PlannedDocument(chunks=chunks, opening=document.text[:OPENING_CHARS]),) if chunks else ()
    pages = tuple(replace(page, blocks=[]) for page in document.pages)
    return Plan(
        document=replace(document, pages=pages),
        documents=documents,
        is_picture=is_picture,
        page_rows=tuple(sum(len(block.rows) for block in page.blocks) for page in document.pages),
        slices=slices_of(document),
    )


def cut_listing(texts: Sequence[str], budget: Budget) -> tuple[Chunk, ...]:
    """The chunks' text answers, numbered, as the combining prompt is asked about them. None is cut in two."""
    blocks: list[Block] = [
        Paragraph([Row([f"Part {at + 1}: {text}"], id=at, page=1)]) for at, text in enumerate(texts)
    ]
    text = write(blocks, record_starts=True)
    listing = Document(format=TextFormat.TEXT, pages=(Page(number=1, blocks=blocks),), text=text)
    return chunking.cut(listing, budget)
