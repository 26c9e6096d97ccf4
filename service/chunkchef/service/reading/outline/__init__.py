"""Finds what each row is and what it stands under, the same way for every format."""

from collections.abc import Sequence
from itertools import pairwise

from chunkchef.service.documents import Document, Page, Paragraph, TextFormat, write
from chunkchef.service.reading.long_lines import split_long_lines
from chunkchef.service.reading.outline.furniture import mark_furniture
from chunkchef.service.reading.outline.line_roles import mark_lines
from chunkchef.service.reading.outline.nesting import nest
from chunkchef.service.reading.outline.text_records import with_text_records


def document_of(
    pages: Sequence[Page],
    text_format: TextFormat,
    warnings: tuple[str, ...] = (),
    *,
    is_printed: bool = False,
    first_pages: Sequence[int] = (),
) -> Document:
    """Completes the pages' rows in place. `is_printed`: a page ends where the paper does, as in a PDF."""
    for paragraph in (it for page in pages for it in page.blocks if isinstance(it, Paragraph)):
        split_long_lines(paragraph)
    outlined: list[Page] = []
    count = 0
    for run in page_runs(pages, first_pages):
        if is_printed:
            mark_furniture(run)
        mark_lines(block for page in run for block in page.blocks)
        joined = with_text_records(run)
        for page in joined:
            for block in page.blocks:
                for row in block.rows:
                    row.id, row.page = count, page.number
                    count += 1
        nest(joined, is_printed=is_printed)
        outlined += joined
    text = write([block for page in outlined for block in page.blocks], record_starts=True)
    return Document(format=text_format, pages=tuple(outlined), text=text, warnings=warnings)


def page_runs(pages: Sequence[Page], first_pages: Sequence[int]) -> list[Sequence[Page]]:
    """The pages of each document in a file. Without `first_pages` it is one."""
    cuts = [0, *(number - 1 for number in first_pages if number > 1), len(pages)]
    return [pages[start:end] for start, end in pairwise(cuts)]
