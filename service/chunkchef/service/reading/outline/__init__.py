"""Finds what each row is and what it stands under, the same way for every format."""

from collections.abc import Sequence

from chunkchef.service.documents import Document, Page, TextFormat, write


def document_of(
    pages: Sequence[Page],
    text_format: TextFormat,
    warnings: tuple[str, ...] = (),
    *,
    is_printed: bool = False,
) -> Document:
    """Completes the pages' rows in place. `is_printed`: a page ends where the paper does, as in a PDF."""
    rows = [(page, row) for page in pages for block in page.blocks for row in block.rows]
    for number, (page, row) in enumerate(rows):
        row.id, row.page = number, page.number
    text = write((block for page in pages for block in page.blocks), record_starts=True)
    return Document(format=text_format, pages=tuple(pages), text=text, warnings=warnings)
