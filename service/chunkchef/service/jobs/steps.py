"""Steps that join two stages in one trip to a worker process."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from chunkchef.service import chunking, reading
from chunkchef.service.documents import Document
from chunkchef.service.filetypes import FileType
from chunkchef.service.jobs.pieces import Plan
from chunkchef.service.reading import Reading, ReadOptions, Recognized, Split


def read_and_plan(path: Path, name: str, options: ReadOptions, budget: int | None) -> Plan | Reading | Split:
    """A plan, if the file needs neither OCR nor several workers."""
    read = reading.read(path, name, options)
    return read if isinstance(read, Split) or read.needs else plan_readings([read], {}, budget)


def plan_readings(
    readings: Sequence[Reading], recognized: Mapping[str, Recognized], budget: int | None
) -> Plan:
    document = reading.assemble(readings, recognized)
    return plan_document(document, budget, is_picture=readings[0].file_type is FileType.PICTURE)


def plan_document(document: Document, budget: int | None, *, is_picture: bool = False) -> Plan:
    """Without a budget, nothing will be asked and nothing is cut."""
    chunks = chunking.cut(document, budget) if budget and has_text(document) else ()
    return Plan(document=document, chunks=chunks, is_picture=is_picture)


def has_text(document: Document) -> bool:
    return any(page.text and not page.text.isspace() for page in document.pages)
