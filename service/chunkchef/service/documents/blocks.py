"""A document is pages of blocks, a block is rows, and a row is cells.

A heading and a line of a paragraph are rows too, with one cell, so every piece of text has a row id.
Blocks are stored as MessagePack arrays: a change other than a last field with a default needs a migration.
"""

from enum import IntEnum, StrEnum
from itertools import takewhile
from operator import not_

from msgspec import Struct

from chunkchef.service.documents.encoding_doubt import EncodingDoubt

NO_ROW = -1


class TextFormat(StrEnum):
    MARKDOWN = "markdown"
    XML = "xml"
    TEXT = "text"


class Role(IntEnum):
    """What a row is to the rows around it. `reading.outline` decides where the file does not say."""

    # Running text, or anything else that is none of the below.
    TEXT = 0
    HEADING = 1
    # The names of a table's columns.
    HEADER = 2
    # An entry of a list: a table's row, a record of XML or JSON, a line among lines like it.
    RECORD = 3
    # Names the group of rows below it: "Unit 118", above a table or as a row of its own.
    LABEL = 4
    # "Subtotal", "Balance carried forward".
    SUM = 5
    # A table's row that fills too few columns to be a record: the rest of a wrapped row, or a note.
    FRAGMENT = 6
    # A running header or footer, or a page number.
    FURNITURE = 7
    # `<Invoice>`, `"items": [` or a code fence, and what ends each.
    OPENING = 8
    CLOSING = 9


class Verbatim(Struct, array_like=True, omit_defaults=True, gc=False):
    """A row of `Markup` as it came. Its cells are the values in it, with escapes undone."""

    text: str
    # For each cell: the element, attribute, key or label that holds it, and its start and end in `text`.
    names: list[str] = []
    spans: list[tuple[int, int]] = []
    # The same for all records of one list, such as "Invoice/InvoiceLine".
    path: str = ""
    # Of an opening: what closes it, and how an excerpt repeats it if not as `text` (without namespaces).
    closing: str = ""
    repeat: str = ""


class Row(Struct, array_like=True, omit_defaults=True, gc=False):
    # Plain text, never escaped. In a table they are trimmed, and there is one for each column.
    cells: list[str]
    role: Role = Role.TEXT
    # Its words' boxes on the page, from `places.pack_boxes`; empty where the reader knows none.
    boxes: bytes = b""
    # Its number in a spreadsheet, from 1.
    sheet_row: int = 0
    # What is written between the row before and this one, if not the usual: a line break within a block,
    # a blank line between blocks. The sentences of one long line, for example, are rows with a gap of " ".
    gap: str | None = None
    verbatim: Verbatim | None = None

    # The rest is set when the document is assembled, not by its reader.
    # Rows are numbered from 0 in the order of the text.
    id: int = NO_ROW
    page: int = 0
    # Its offset in `Document.text`.
    start: int = 0
    # The nearest heading, label or opening that it stands under; that row stands under the next, and so on.
    # Where a table prints a date or name once for several rows, they stand under the row that has it.
    under: int = NO_ROW

    # Set by the layout, for a row that a page break cuts: where in each cell the next page's text starts.
    page_breaks: list[int] = []


class Heading(Struct, array_like=True, tag=0):
    # Always one row; a list, so that all blocks have `rows`.
    rows: list[Row]
    level: int = 1


class Paragraph(Struct, array_like=True, omit_defaults=True, tag=1):
    # Its lines.
    rows: list[Row]
    # In a spreadsheet, the column that it stands in, from 1.
    sheet_columns: list[int] = []


class Table(Struct, array_like=True, omit_defaults=True, tag=2):
    """A table, or the part of one that stands on one page."""

    # The first is the header. Its cells are empty if the table has none.
    rows: list[Row]
    # In a spreadsheet, the number of each column, from 1.
    sheet_columns: list[int] = []

    # The rest is set when the document is assembled.
    # The parts of a table that goes on over pages have one id: that of the first part's header.
    id: int = NO_ROW
    # The column that prints a date once for all the rows of that day, if one does.
    day_column: int | None = None

    @property
    def header(self) -> Row:
        return self.rows[0]

    def leading_blanks(self, row: Row) -> int:
        """2 for `| | | Bolt | 3 |`. With a `day_column`, they are counted from there."""
        return len(list(takewhile(not_, row.cells[self.day_column :])))


class Markup(Struct, array_like=True, tag=3):
    """XML, JSON, fenced code, or the records of a form or receipt. Each row has its `verbatim`."""

    rows: list[Row]


Block = Heading | Paragraph | Table | Markup


class Page(Struct, frozen=True, kw_only=True):
    """A page, sheet or slide. A format without pages has one."""

    number: int
    # None of them is without rows.
    blocks: list[Block] = []
    by_ocr: bool = False
    error: str = ""
    # Degrees clockwise that the file's own picture of the page must be turned to stand upright.
    turn: int = 0


class Document(Struct, frozen=True, kw_only=True):
    format: TextFormat
    pages: tuple[Page, ...]
    # All blocks as the serializer writes them.
    text: str
    warnings: tuple[str, ...] = ()
    doubts: tuple[EncodingDoubt, ...] = ()

    @property
    def has_text(self) -> bool:
        return bool(self.text) and not self.text.isspace()

    @property
    def blocks(self) -> list[Block]:
        return [block for page in self.pages for block in page.blocks]


class Picture(Struct, frozen=True, kw_only=True):
    data: bytes
    media_type: str
