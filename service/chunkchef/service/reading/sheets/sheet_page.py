"""A spreadsheet's sheet as a page."""

import re
from collections.abc import Iterable

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation
from chunkchef.service.reading.building import heading, paragraphs
from chunkchef.service.reading.cells.grid import CellGrid

_PRINT_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|.)', re.DOTALL)
_PRINT_SECTION = re.compile(r"(?<!&)&[LCR]")
_PAGE_NUMBER = re.compile(r"(?:\w+ ?)?&P(?: ?\S+ ?&N)?")


def sheet_blocks(
    name: str,
    grid: CellGrid,
    extras: list[Block],
    headers: Iterable[list[Block]],
    footers: Iterable[list[Block]],
) -> list[Block]:
    """An empty sheet has no text, not even its name."""
    body = grid.as_sheet() + extras
    return body and heading(1, name) + notation.between_margins(headers, body, footers)


def printed_margin(codes: str) -> list[Block]:
    """The words of a header or footer, without Excel's codes for fonts and page numbers."""
    sections = (
        _PRINT_CODE.sub(lambda code: "&" if code[0] == "&&" else "", _PAGE_NUMBER.sub("", section)).strip()
        for section in _PRINT_SECTION.split(codes)
    )
    return paragraphs("\n".join(filter(None, sections)))


def cell_comment(grid: CellGrid, row: int, column: int, text: str) -> list[Block]:
    """The output has no cell addresses, so a comment names its row's first cell and its own."""
    cells = grid.rows.get(row, {})
    names = dict.fromkeys(cells[place] for place in (min(cells, default=0), column) if place in cells)
    return notation.comment(
        paragraphs(text.strip()), " / ".join(f'"{" ".join(name.split())}"' for name in names)
    )
