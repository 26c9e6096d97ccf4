"""Steps that join two stages in one trip to a worker process."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from chunkchef.service import chunking, reading
from chunkchef.service.chunking import Budget
from chunkchef.service.documents import Document
from chunkchef.service.filetypes import FileType
from chunkchef.service.jobs.pieces import Plan
from chunkchef.service.reading import Reading, ReadOptions, Recognized, Split


def read_and_plan(
    path: Path, name: str, options: ReadOptions, budget: Budget | None
) -> Plan | Reading | Split:
    """A plan, if the file needs neither OCR nor several workers."""
    read = reading.read(path, name, options)
    return read if isinstance(read, Split) or read.needs else plan_readings([read], {}, budget)


def plan_readings(
    readings: Sequence[Reading], recognized: Mapping[str, Recognized], budget: Budget | None
) -> Plan:
    document = reading.assemble(readings, recognized)
    return plan_document(document, budget, is_picture=readings[0].file_type is FileType.PICTURE)


def plan_document(document: Document, budget: Budget | None, *, is_picture: bool = False) -> Plan:
    """Without a budget, nothing will be asked and nothing is cut."""
    chunks = chunking.cut(document, budget) if budget else ()
    pages = tuple(replace(page, blocks=[]) for page in document.pages)
    return Plan(document=replace(document, pages=pages), chunks=chunks, is_picture=is_picture)
