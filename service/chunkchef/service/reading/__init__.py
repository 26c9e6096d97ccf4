"""Turns a file into a `Document`: `read` it, have its needs recognized, then `assemble`."""

from chunkchef.service.reading.assembly import assemble, pages_of
from chunkchef.service.reading.dispatch import (
    pdf_of_pages,
    picture_of,
    read,
    recognize,
    render_page,
    uncopyable_pages,
)
from chunkchef.service.reading.text.markdown import markdown_blocks
from chunkchef.service.reading.types import OcrNeed, PageRanges, Reading, ReadOptions, Recognized

__all__ = [
    "OcrNeed",
    "PageRanges",
    "ReadOptions",
    "Reading",
    "Recognized",
    "assemble",
    "markdown_blocks",
    "pages_of",
    "pdf_of_pages",
    "picture_of",
    "read",
    "recognize",
    "render_page",
    "uncopyable_pages",
]
