"""Where a cell's text stands on its page or sheet."""

from collections.abc import Iterable
from itertools import starmap
from struct import Struct as Packing
from typing import NamedTuple

from msgspec import Struct

from chunkchef.service.documents.blocks import Block, Paragraph, Row, Table
from chunkchef.service.documents.serializer import row_span_of, span_of

_WORD_BOX = Packing("<3I4f")
_LETTERS = 26

# Left, top, right and bottom, in fractions of the upright page from its top left.
Edges = tuple[float, float, float, float]


class WordBox(NamedTuple):
    """Where `Row.cells[cell][start:end]` stands, in fractions of the upright page from its top left."""

    cell: int
    start: int
    end: int
    left: float
    top: float
    right: float
    bottom: float


class Spot(Struct, frozen=True, array_like=True, gc=False):
    """Where a person should look. Stored as it is: fields may only be added, at the end."""

    page: int = 0
    box: Edges | None = None
    # In a spreadsheet, such as "B7".
    cell: str = ""
    # In the document's text.
    span: tuple[int, int] | None = None


def spot_of(block: Block, row: Row, cell: int, start: int, end: int) -> Spot:
    """Of `row.cells[cell][start:end]`."""
    page, box = page_of(row, cell, start), box_of(row, cell, start, end)
    return Spot(page, box, sheet_cell_of(block, row, cell), span_of(block, row, cell, start, end))


def spot_of_row(block: Block, row: Row) -> Spot:
    """In a sheet, it has the row's first filled cell. Its box is on the page where the row begins."""
    words = _WORD_BOX.iter_unpack(row.boxes)
    box = enclosing([word[3:] for word in words if page_of(row, word[0], word[1]) == row.page])
    first = next((at for at, cell in enumerate(row.cells) if cell), 0) if row.sheet_row else 0
    return Spot(row.page, box, sheet_cell_of(block, row, first), row_span_of(block, row))


def pack_boxes(boxes: Iterable[tuple[int, int, int, float, float, float, float]]) -> bytes:
    """Packs the `WordBox` values of one row."""
    return b"".join(starmap(_WORD_BOX.pack, boxes))


def unpack_boxes(packed: bytes) -> list[WordBox]:
    return list(map(WordBox._make, _WORD_BOX.iter_unpack(packed)))


def page_of(row: Row, cell: int, start: int) -> int:
    """The page on which `row.cells[cell][start]` stands: the row's own, unless a page break cuts the row."""
    return row.page + 1 if row.page_breaks and start >= row.page_breaks[cell] else row.page


def box_of(row: Row, cell: int, start: int, end: int) -> Edges | None:
    """The box around the whole words that `row.cells[cell][start:end]` touches, on `page_of` its start."""
    if row.page_breaks and start < row.page_breaks[cell]:
        end = min(end, row.page_breaks[cell])
    return enclosing(
        [
            box[3:]
            for box in _WORD_BOX.iter_unpack(row.boxes)
            if box[0] == cell and start < box[2] and box[1] < end
        ]
    )


def enclosing(boxes: list[Edges]) -> Edges | None:
    if len(boxes) <= 1:
        return boxes[0] if boxes else None
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def sheet_cell_of(block: Block, row: Row, cell: int) -> str:
    """Such as "B7"; empty outside a spreadsheet."""
    if not (row.sheet_row and isinstance(block, Table | Paragraph) and block.sheet_columns):
        return ""
    letters, column = "", block.sheet_columns[cell]
    while column:
        column, letter = divmod(column - 1, _LETTERS)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row.sheet_row}"
