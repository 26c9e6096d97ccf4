"""A spreadsheet's sheet as a page."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from chunkchef.service.documents import Block, Table
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.number_formats import Formatter, general
from chunkchef.service.reading.plain_blocks import heading, paragraphs

HIDDEN_MARK = "(hidden)"
HIDDEN_ROWS_TITLE = "Hidden rows:"
UNCALCULATED_WARNING = (
    "some formulas have never been calculated and are given as written; "
    "open and save the file in a spreadsheet to get their values"
)
_FONT_CODE = re.compile(r'(&&)|&(?:"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|[BIU])')
_PRINT_CODE = re.compile(r"&(?:(&)|.)", re.DOTALL)
_PRINT_SECTION = re.compile(r"(?<!&)&[LCR]")
_PAGE_NUMBER = re.compile(r"(?:\w+ ?)?&P(?: ?\S+ ?&N)?")


class CellStyle(NamedTuple):
    show_number: Formatter = general
    is_struck: bool = False
    # Since 2024, Excel can show a cell's TRUE or FALSE as a tick box.
    is_tick_box: bool = False
    symbol_font: str = ""


class TickBox(NamedTuple):
    """A check box or option button, which floats over the cells."""

    # The rows of its top and bottom edges, and how far it reaches into the second, as a share of a row.
    top: int
    bottom: int
    bottom_share: float
    column: int
    is_ticked: bool
    label: str

    @property
    def row(self) -> int:
        """That of its middle: a box drawn by hand often starts a little above its row."""
        return (self.top + self.bottom + (self.bottom_share > 1 / 2)) // 2


@dataclass
class Sheet:
    """Rows and columns are numbered from 1."""

    name: str
    grid: CellGrid
    is_hidden: bool = False
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    tick_boxes: list[TickBox] = field(default_factory=list)
    # Pictures, charts, text boxes and comments.
    extras: list[Block] = field(default_factory=list)
    headers: list[list[Block]] = field(default_factory=list)
    footers: list[list[Block]] = field(default_factory=list)

    def add_to_cell(self, row: int, column: int, text: str) -> None:
        self.grid.put(row, column, f"{self.grid.rows.get(row, {}).get(column, '')} {text}")

    def add_link(self, row: int, column: int, address: str) -> None:
        if column in (cells := self.grid.rows.get(row, {})):
            cells[column] = notation.with_links(cells[column], [address])

    def add_comment(self, row: int, column: int, text: str) -> None:
        """The text has no cell addresses, so a comment names its row's first cell and its own."""
        cells = self.grid.rows.get(row, {})
        names = dict.fromkeys(cells[place] for place in (min(cells, default=0), column) if place in cells)
        place = " / ".join(f'"{" ".join(name.split())}"' for name in names)
        self.extras += notation.comment(paragraphs(text.strip()), place)

    def blocks(self) -> list[Block]:
        """An empty sheet has no text, not even its name."""
        for box in self.tick_boxes:
            self.add_to_cell(
                box.row, box.column, notation.checkbox(box.is_ticked) + " ".join(box.label.split())
            )
        body = self._cell_blocks() + self.extras
        name = f"{self.name} {HIDDEN_MARK}" if self.is_hidden else self.name
        return body and heading(1, name) + notation.between_margins(self.headers, body, self.footers)

    def _cell_blocks(self) -> list[Block]:
        """What is hidden is often data that a filter has put away, so it is set apart, not left out."""
        if not self.hidden_rows and not self.hidden_columns:
            return self.grid.as_sheet()
        # Hidden rows at the top, such as an export's field codes, must not pass for the header.
        leading = self.grid.take_rows(takewhile(self.hidden_rows.__contains__, sorted(self.grid.rows)))
        shown: list[Block] = []
        hidden = leading.as_sheet()
        for block in self.grid.as_sheet():
            if not isinstance(block, Table):
                (hidden if block.rows[0].sheet_row in self.hidden_rows else shown).append(block)
                continue
            header, *rows = block.rows
            for place, column in enumerate(block.sheet_columns):
                if any(column in columns for columns in self.hidden_columns):
                    header.cells[place] = f"{header.cells[place]} {HIDDEN_MARK}".strip()
            if put_away := [row for row in rows if row.sheet_row in self.hidden_rows]:
                hidden.append(replace(block, rows=[replace(header), *put_away]))
                block.rows = [header, *(row for row in rows if row.sheet_row not in self.hidden_rows)]
            shown.append(block)
        return shown + (hidden and paragraphs(HIDDEN_ROWS_TITLE) + hidden)


def printed_margin(codes: str) -> list[Block]:
    """The words of a header or footer, without Excel's codes for fonts and page numbers."""
    sections = (
        _PRINT_CODE.sub(r"\1", _PAGE_NUMBER.sub("", _FONT_CODE.sub(r"\1", section))).strip()
        for section in _PRINT_SECTION.split(codes)
    )
    return paragraphs("\n".join(filter(None, sections)))
