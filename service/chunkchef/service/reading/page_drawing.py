"""Draws the blocks, rows and cells that were found on a picture of their page."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from chunkchef.service.documents import Block, Page, Role, Row, Table, unpack_boxes
from chunkchef.service.documents.places import Edges, enclosing
from chunkchef.service.limits import Limits
from chunkchef.service.reading.assembly import assemble
from chunkchef.service.reading.dispatch import read, recognize
from chunkchef.service.reading.pictures import render_page
from chunkchef.service.reading.types import PageRanges, Reading, ReadOptions, Recognized

_BLOCK_COLOUR = (40, 40, 40)
_OTHER_COLOUR = (110, 110, 110)
_ROLE_COLOURS = {
    Role.HEADING: (150, 40, 190),
    Role.HEADER: (20, 90, 220),
    Role.RECORD: (0, 140, 70),
    Role.LABEL: (220, 120, 0),
    Role.SUM: (210, 30, 40),
    Role.FRAGMENT: (0, 150, 170),
    Role.FURNITURE: (140, 100, 60),
}
_TINT = 36
_LABEL_PX, _NUMBER_PX = 17, 13
# Each side gets a margin for the rows' roles, as two blocks may stand side by side.
_MARGIN_PX = 150
# The smallest a page is shown, so that the labels of a receipt's rows have room.
_MIN_LONGEST_SIDE_PX = 1600


def draw_layout(path: Path, number: int, limits: Limits) -> tuple[bytes, str]:
    """A PNG of the page with this number, and the page's error if it has one."""
    # A file without pictures of its pages, or without this page, is refused before it is read.
    render_page(path, number, 0, limits)
    page = _page_as_read(path, number, limits)
    with Image.open(io.BytesIO(render_page(path, number, page.turn, limits).data)) as paper:
        scale = max(1.0, _MIN_LONGEST_SIDE_PX / max(paper.size))
        drawing = _LayoutDrawing(paper.resize((round(paper.width * scale), round(paper.height * scale))))
    for place, block in enumerate(page.blocks, 1):
        drawing.add_block(place, block)
    drawing.picture.save(saved := io.BytesIO(), "PNG")
    return saved.getvalue(), page.error


def _page_as_read(path: Path, number: int, limits: Limits) -> Page:
    """All pages are read, as running headers and long tables show only so. OCR reads just this one."""
    options = ReadOptions(limits=limits)
    first = read(path, path.name, options)
    parts = (
        [read(path, path.name, options, pages) for pages in first.ranges]
        if isinstance(first, PageRanges)
        else [first]
    )
    readings = [part for part in parts if isinstance(part, Reading)]
    recognized = {
        need.key: recognize(path, need, limits) if need.page == number else Recognized()
        for reading in readings
        for need in reading.needs
    }
    return assemble(readings, recognized).pages[number - 1]


class _LayoutDrawing:
    def __init__(self, paper: Image.Image) -> None:
        self._width, self._height = paper.size
        self.picture = Image.new("RGB", (paper.width + 2 * _MARGIN_PX, paper.height), (242, 242, 242))
        self.picture.paste(paper, (_MARGIN_PX, 0))
        self._pen = ImageDraw.Draw(self.picture, "RGBA")
        self._font, self._small_font = ImageFont.load_default(_LABEL_PX), ImageFont.load_default(_NUMBER_PX)

    def add_block(self, place: int, block: Block) -> None:
        rows = [(row, edges) for row in block.rows if (edges := enclosing([box for _, box in _cells(row)]))]
        if not (edges := enclosing([edges for _, edges in rows])):
            return
        left, top, _, _ = frame = self._pixels(edges, 6)
        self._pen.rectangle(frame, outline=_BLOCK_COLOUR, width=2)
        for row, row_edges in rows:
            # A table's rows are drawn across the whole table.
            across = (
                (edges[0], row_edges[1], edges[2], row_edges[3]) if isinstance(block, Table) else row_edges
            )
            self._add_row(place, row, across, has_cells=isinstance(block, Table))
        name = f"{place} {type(block).__name__.lower()}"
        self._pen.text(
            (left, top), name, _BLOCK_COLOUR, self._small_font, "lb", stroke_width=2, stroke_fill="white"
        )

    def _add_row(self, place: int, row: Row, edges: Edges, *, has_cells: bool) -> None:
        colour = _ROLE_COLOURS.get(row.role, _OTHER_COLOUR)
        _, top, _, bottom = band = self._pixels(edges, 0)
        self._pen.rectangle(band, fill=(*colour, _TINT))
        x, anchor = (_MARGIN_PX - 6, "rm") if edges[0] < 0.5 else (_MARGIN_PX + self._width + 6, "lm")
        if row.role is not Role.TEXT:
            self._pen.text(
                (x, (top + bottom) / 2), f"{place} {row.role.name.lower()}", colour, self._font, anchor
            )
        for column, cell in _cells(row) if has_cells else ():
            self._pen.rectangle(box := self._pixels(cell, 1), outline=colour)
            self._pen.text((box[2] + 2, box[1]), str(column + 1), colour, self._small_font)

    def _pixels(self, edges: Edges, margin: int) -> Edges:
        left, right = sorted(_MARGIN_PX + x * self._width for x in edges[::2])
        top, bottom = sorted(y * self._height for y in edges[1::2])
        return left - margin, top - margin, right + margin, bottom + margin


def _cells(row: Row) -> Iterator[tuple[int, Edges]]:
    """The column and the box of each cell that has words on this page."""
    words = unpack_boxes(row.boxes)
    for column in range(len(row.cells)):
        if edges := enclosing([word[3:] for word in words if word.cell == column]):
            yield column, edges
