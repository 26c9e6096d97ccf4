"""An HTML table while its tags are read: its rows, its header and its open cell."""

from collections.abc import Mapping

from chunkchef.service.documents import Block
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.package import whole_number

# The HTML standard's own bounds.
MAX_COLSPAN, MAX_ROWSPAN = 1_000, 65_534


class HtmlTable:
    def __init__(self, grid: CellGrid, outside: list[Block]) -> None:
        self.grid = grid
        # The blocks around the table.
        self.outside = outside
        # The rows and columns that the open cell spans.
        self.cell: tuple[int, int] | None = None
        # Of the open row.
        self.header_cells = 0
        self._data_cells = 0
        self._row: int | None = None
        self._in_head = False
        self._has_only_titles = True

    def enter_group(self, tag: str = "") -> None:
        """Without a tag, the rows that follow are in no group."""
        self._in_head = tag == "thead"
        self.grid.end_row_group()

    def start_cell(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._row is None:
            self._row = self.grid.start_row()
        if tag == "th" or self._in_head:
            self.header_cells += 1
        else:
            self._data_cells += 1
        self.cell = (1, 1)
        if attributes and ("rowspan" in attributes or "colspan" in attributes):
            rows, columns = (whole_number(attributes.get(name), 1) for name in ("rowspan", "colspan"))
            self.cell = (min(rows or MAX_ROWSPAN, MAX_ROWSPAN), min(max(columns, 1), MAX_COLSPAN))

    def end_row(self) -> None:
        # A row of header cells far down is a group's label or a total.
        if self._has_only_titles and self._row is not None:
            if self.header_cells > 1 and self._data_cells == 0:
                self.grid.header = self._row
            self._has_only_titles = self.grid.header is None and len(self.grid.rows.get(self._row, ())) <= 1
        self._row, self.header_cells, self._data_cells = None, 0, 0
