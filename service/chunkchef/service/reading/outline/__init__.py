"""Finds what each row is and what it stands under, the same way for every format."""

from collections.abc import Sequence
from itertools import pairwise

from chunkchef.service.documents import Document, Page, Paragraph, TextFormat, write
from chunkchef.service.reading.long_lines import split_long_lines
from chunkchef.service.reading.outline.furniture import mark_furniture
from chunkchef.service.reading.outline.line_roles import mark_lines
from chunkchef.service.reading.outline.nesting import nest


def document_of(
    pages: Sequence[Page],
    text_format: TextFormat,
    warnings: tuple[str, ...] = (),
    *,
    is_printed: bool = False,
    first_pages: Sequence[int] = (),
) -> Document:
    """Completes the pages' rows in place. `is_printed`: a page ends where the paper does, as in a PDF."""
    blocks = [block for page in pages for block in page.blocks]
    count = 0
    for page in pages:
        for block in page.blocks:
            if isinstance(block, Paragraph):
                split_long_lines(block)
            for row in block.rows:
                row.id, row.page = count, page.number
                count += 1
    for run in page_runs(pages, first_pages):
        if is_printed:
            mark_furniture(run)
        mark_lines(block for page in run for block in page.blocks)
        nest(run, is_printed=is_printed)
    text = write(blocks, record_starts=True)
    return Document(format=text_format, pages=tuple(pages), text=text, warnings=warnings)


def page_runs(pages: Sequence[Page], first_pages: Sequence[int]) -> list[Sequence[Page]]:
    """The pages of each document in a file. Without `first_pages` it is one."""
    cuts = [0, *(number - 1 for number in first_pages if number > 1), len(pages)]
    return [pages[start:end] for start, end in pairwise(cuts)]
