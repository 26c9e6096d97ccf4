"""The cells of a sheet or of a document's table, kept sparse, with their merges."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Sequence
from itertools import chain, groupby, repeat
from typing import NamedTuple

from chunkchef.service.documents import Block, Paragraph, Table
from chunkchef.service.reading.cells.kinds import CellKind, kind_of
from chunkchef.service.reading.cells.tables import CellArea, find_tables
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs, plain_text

# A cell with more than this holds a part of the page, not a value.
MAX_VALUE_CHARS = 1_500
MAX_NESTED_ROWS = 12
# About what a cell takes in memory.
CELL_BYTES = 64


class MergedCells(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int


class CellGrid:
    def __init__(self, opened: OpenFile) -> None:
        # Only cells that have text, which is trimmed.
        self.rows: dict[int, dict[int, str]] = {}
        self.merges: list[MergedCells] = []
        self.header: int | None = None
        # By row and column, the blocks of cells that hold more than one plain line.
        self._blocks: dict[tuple[int, int], list[Block]] = {}
        self._opened = opened
        self._copied_bytes = 0
        self._row = -1
        self._column = 0
        # By column: the first row that no cell from above reaches into.
        self._taken_until: dict[int, int] = {}
        # Where the merges of the open group of rows start.
        self._group_merges = 0

    def put(self, row: int, column: int, text: str, rows: int = 1, columns: int = 1) -> None:
        if text := text.strip():
            if row in self.rows:
                self.rows[row][column] = text
            else:
                self.rows[row] = {column: text}
            if rows > 1 or columns > 1:
                self.merges.append(MergedCells(row, column, rows, columns))

    def put_blocks(self, row: int, column: int, blocks: list[Block], rows: int = 1, columns: int = 1) -> None:
        if len(blocks) == 1 and type(only := blocks[0]) is Paragraph and len(only.rows) == 1:
            self.put(row, column, only.rows[0].cells[0], rows, columns)
        elif blocks:
            self._blocks[row, column] = blocks
            self.put(row, column, plain_text(blocks), rows, columns)

    def clear(self, row: int, column: int) -> None:
        if self.rows.get(row, {}).pop(column, None) and not self.rows[row]:
            del self.rows[row]

    def repeat_across(self, row: int, columns: range, text: str) -> None:
        self.expect_copies(len(columns), len(text))
        self.rows.setdefault(row, {}).update(dict.fromkeys(columns, text.strip()))

    def repeat_down(self, row: int, times: int) -> None:
        if cells := self.rows.get(row):
            self.expect_copies(times * (len(cells) + 1), max(map(len, cells.values())))
            self.rows.update({number: dict(cells) for number in range(row + 1, row + times)})

    def expect_copies(self, count: int, characters: int) -> None:
        self._copied_bytes += count * (characters + CELL_BYTES)
        self._opened.expect_text(self._copied_bytes)

    def start_row(self) -> int:
        self._row += 1
        self._column = 0
        return self._row

    def append(self, content: str | list[Block], rows: int = 1, columns: int = 1) -> None:
        """Adds a cell as HTML does: in the row's next place that no cell from above reaches into."""
        while self._taken_until and self._taken_until.get(self._column, 0) > self._row:
            self._column += 1
            self.expect_copies(1, 0)
        if isinstance(content, str):
            self.put(self._row, self._column, content, rows, columns)
        else:
            self.put_blocks(self._row, self._column, content, rows, columns)
        if rows > 1:
            self.expect_copies(columns, 0)
            self._taken_until.update(
                dict.fromkeys(range(self._column, self._column + columns), self._row + rows)
            )
        self._column += columns

    def end_row_group(self) -> None:
        """No cell reaches down into the next group of rows, whatever it says."""
        for place in range(self._group_merges, len(self.merges)):
            merge = self.merges[place]
            self.merges[place] = merge._replace(rows=min(merge.rows, self._row + 1 - merge.row))
        self._group_merges = len(self.merges)
        self._taken_until.clear()

    def take_rows(self, numbers: Iterable[int]) -> "CellGrid":
        """Moves these rows to a grid of their own."""
        taken = CellGrid(self._opened)
        taken.rows = {number: self.rows.pop(number) for number in numbers}
        return taken

    def continue_down(self, places: Iterable[tuple[int, int]]) -> None:
        """For formats that mark the covered cells: each of these, top first, belongs to the one above it."""
        tops: dict[tuple[int, int], int] = {}
        heights: dict[tuple[int, int], int] = {}
        for row, column in places:
            top = tops[row, column] = tops.get((row - 1, column), row - 1)
            heights[top, column] = row - top + 1
        self.merges += [MergedCells(row, column, rows, 1) for (row, column), rows in heights.items()]

    def as_sheet(self) -> list[Block]:
        """Rows and columns must have been put by their numbers in the sheet, from 1."""
        self._fill_down()
        return self._tables(sorted(self.rows), is_sheet=True)

    def as_table(self) -> list[Block]:
        """A document's table. Rows that only lay out the page give their cells' blocks, one after another."""
        numbers = sorted(self.rows)
        if all(len(cells) == 1 for cells in self.rows.values()) and self.header is None:
            return self._dissolved(numbers)
        layout_rows = {row for row, column in self._blocks if self._is_layout(row, column)}
        records = [number for number, cells in self.rows.items() if len(cells) > 1] if layout_rows else []
        if self.header is not None or 2 * len(layout_rows.intersection(records)) < len(records):
            layout_rows = {number for number in layout_rows if not self._flatten(number)}
        self._fill_down()
        return joined(
            self._dissolved(group) if is_layout else self._tables(list(group))
            for is_layout, group in groupby(numbers, layout_rows.__contains__)
        )

    def _dissolved(self, numbers: Iterable[int]) -> list[Block]:
        return joined(
            self._blocks.get((number, column)) or paragraphs(text)
            for number in numbers
            for column, text in sorted(self.rows[number].items())
        )

    def _nested_rows(self, row: int, column: int) -> int:
        return sum(
            len(block.rows) for block in self._blocks.get((row, column), ()) if isinstance(block, Table)
        )

    def _is_layout(self, row: int, column: int) -> bool:
        text = self.rows.get(row, {}).get(column, "")
        return self._nested_rows(row, column) > 0 or (len(text) > MAX_VALUE_CHARS and "\n" in text)

    def _flatten(self, row: int) -> bool:
        """Keeps a record in one row by writing its small nested tables as phrases: "S, 2; M, 5"."""
        cells = self.rows[row]
        nested = {column: count for column in cells if (count := self._nested_rows(row, column))}
        if len(cells) == 1 or any(count > MAX_NESTED_ROWS for count in nested.values()):
            return False
        for column in nested:
            cells[column] = cells[column].replace("\n", "; ")
            del self._blocks[row, column]
        return True

    def _fill_down(self) -> None:
        """Gives each row the label that is merged over it. An amount stands once, or it would count twice."""
        tall = [merge for merge in self.merges if merge.rows > 1]
        if not tall or not self.rows:
            return
        numbers = sorted(self.rows)
        first_column = min(map(min, self.rows.values()))
        for row, column, rows, _ in tall:
            text = self.rows.get(row, {}).get(column, "")
            is_key = column == first_column and text.isdecimal()
            if not text or self._is_layout(row, column) or (kind_of(text) is CellKind.AMOUNT and not is_key):
                continue
            covered = numbers[bisect_right(numbers, row) : bisect_left(numbers, row + rows)]
            self.expect_copies(len(covered), len(text))
            for number in covered:
                self.rows[number].setdefault(column, text)

    def _tables(self, numbers: Sequence[int], *, is_sheet: bool = False) -> list[Block]:
        sparse = [self.rows[number] for number in numbers]
        columns = sorted(set().union(*sparse))
        characters = sum(map(len, chain.from_iterable(map(dict.values, sparse))))
        self._opened.expect_text(len(sparse) * len(columns) + characters)
        rows: list[list[str]] = []
        places: dict[int, int] = {}
        sheet_rows: list[int] = []
        blanks = repeat("")
        for number, cells in zip(numbers, sparse, strict=True):
            if number - 1 not in places:
                rows.append([])
                sheet_rows.append(0)
            places[number] = len(rows)
            rows.append([*cells.values()] if [*cells] == columns else [*map(cells.get, columns, blanks)])
            sheet_rows.append(number)
        wide: dict[int, list[range]] = {}
        for row, column, _, width in self.merges:
            if width > 1 and row in places and column in self.rows[row]:
                span = range(bisect_left(columns, column), bisect_left(columns, column + width))
                if len(span) > 1 and not any(rows[places[row]][span.start + 1 : span.stop]):
                    wide.setdefault(places[row], []).append(span)
        header = None if self.header is None else places.get(self.header)
        area = CellArea(rows, wide=wide, header=header, gaps=self._gaps(columns, places))
        return find_tables(area._replace(sheet_rows=sheet_rows, sheet_columns=columns) if is_sheet else area)

    def _gaps(self, columns: Sequence[int], rows: Container[int]) -> frozenset[int]:
        """The places in `columns` that follow an empty column, which no cell but a title reaches into."""
        gaps = {place for place in range(1, len(columns)) if columns[place] > columns[place - 1] + 1}
        reaches = {
            (merge.column, merge.column + merge.columns)
            for merge in (self.merges if gaps else ())
            if merge.columns > 1 and merge.row in rows and len(self.rows[merge.row]) > 1
        }
        for start, end in reaches:
            gaps.difference_update(range(bisect_right(columns, start), bisect_right(columns, end)))
        return frozenset(gaps)
