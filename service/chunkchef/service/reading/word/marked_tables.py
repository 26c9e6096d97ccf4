"""Builds tables the way RTF and binary Word files give them: paragraphs, marks that end cells and rows."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from chunkchef.service.documents import Block
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined

# Edges that are this close, in twentieths of a point, are one column's.
EDGE_TOLERANCE_TWIPS = 60
MAX_TABLE_DEPTH = 32


class _MarkedRow(Struct):
    cells: list[list[Block]]
    # The left edge of each cell, and the right edge of the last.
    edges: Sequence[int]
    # The places of the cells that belong to the cell above.
    covered: Sequence[int]


@dataclass
class _OpenTable:
    rows: list[_MarkedRow] = field(default_factory=list)
    cells: list[list[Block]] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


class BlockCollector:
    """`depth` is the number of tables that something stands in."""

    def __init__(self, opened: OpenFile) -> None:
        self._opened = opened
        # The text outside all tables, then each open table.
        self._open = [_OpenTable()]

    def add(self, depth: int, blocks: Iterable[Block]) -> None:
        self._at(depth).blocks.extend(blocks)

    def end_cell(self, depth: int) -> None:
        table = self._at(depth)
        table.cells.append(table.blocks)
        table.blocks = []

    def ended_cells(self) -> int:
        """Of the open row of the outermost table."""
        return len(self._open[1].cells) if len(self._open) > 1 else 0

    def end_row(self, depth: int, edges: Sequence[int], covered: Sequence[int]) -> None:
        table = self._at(depth)
        count = len(table.cells)
        table.rows.append(_MarkedRow(table.cells, edges[: count + 1], covered[:count]))
        table.cells = []

    def blocks(self) -> list[Block]:
        return self._at(0).blocks

    def _at(self, depth: int) -> _OpenTable:
        if depth + 1 != len(self._open):
            depth = min(max(depth, 0), MAX_TABLE_DEPTH)
            self._open += [_OpenTable() for _ in range(depth + 1 - len(self._open))]
            while len(self._open) > depth + 1:
                table = self._open.pop()
                self._open[-1].blocks += joined([self._table(table.rows), *table.cells, table.blocks])
        return self._open[-1]

    def _table(self, rows: Sequence[_MarkedRow]) -> list[Block]:
        grid = CellGrid(self._opened)
        covered: list[tuple[int, int]] = []
        for number, (row, columns) in enumerate(zip(rows, _columns_of(rows), strict=True)):
            for blocks, column, end in zip(row.cells, columns, columns[1:], strict=False):
                grid.put_blocks(number, column, blocks, 1, end - column)
            covered += [(number, columns[place]) for place in row.covered if place < len(row.cells)]
        grid.continue_down(covered)
        return grid.as_table()


def _columns_of(rows: Sequence[_MarkedRow]) -> Sequence[Sequence[int]]:
    """For each row, the column in which each of its cells starts, and the one after its last."""
    if len({len(row.cells) for row in rows}) == 1:
        return [range(len(rows[0].cells) + 1)] * len(rows)
    edges = list(map(_rising_edges, rows))
    lefts: list[int] = []
    for left in sorted({edge for own in edges for edge in own[:-1]}):
        if not lefts or left - lefts[-1] > EDGE_TOLERANCE_TWIPS:
            lefts.append(left)
    return [[bisect_left(lefts, edge - EDGE_TOLERANCE_TWIPS) for edge in own] for own in edges]


def _rising_edges(row: _MarkedRow) -> list[int]:
    rising = list(row.edges) or [0]
    while len(rising) <= len(row.cells):
        rising.append(rising[-1])
    for place in range(1, len(rising)):
        rising[place] = max(rising[place], rising[place - 1] + 2 * EDGE_TOLERANCE_TWIPS + 1)
    return rising
