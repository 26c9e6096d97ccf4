"""The cells of a sheet or of a document's table, kept sparse, with their merges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, repeat
from typing import NamedTuple

from chunkchef.service.reading.markdown import join_blocks

from chunkchef.service.reading.cells.tables import Kind, kind_of, write_tables
from chunkchef.service.reading.open_file import OpenFile

# A cell with more than this holds a part of the page, not a value.
MAX_VALUE_CHARS = 1_500
MAX_NESTED_ROWS = 12
# About what a cell takes in memory.
CELL_BYTES = 64
_TABLE_RULE = "\n|---|"


class Merge(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int


class Grid:
    def __init__(self, opened: OpenFile) -> None:
        # Only cells that have text, which is trimmed.
        self.rows: dict[int, dict[int, str]] = {}
        self.merges: list[Merge] = []
        self.header: int | None = None
        self._opened = opened
        self._copied_bytes = 0
        self._row = -1
        self._column = 0
        self._taken_until: dict[int, int] = {}

    def put(self, row: int, column: int, text: str, rows: int = 1, columns: int = 1) -> None:
        if text := text.strip():
            self.rows.setdefault(row, {})[column] = text
            if rows > 1 or columns > 1:
                self.merges.append(Merge(row, column, rows, columns))

    def repeat_across(self, row: int, columns: range, text: str) -> None:
        self._expect_copies(len(columns), len(text))
        self.rows.setdefault(row, {}).update(dict.fromkeys(columns, text.strip()))

    def repeat_down(self, row: int, times: int) -> None:
        if cells := self.rows.get(row):
            self._expect_copies(times * (len(cells) + 1), max(map(len, cells.values())))
            self.rows.update({number: dict(cells) for number in range(row + 1, row + times)})

    def _expect_copies(self, count: int, characters: int) -> None:
        self._copied_bytes += count * (characters + CELL_BYTES)
        self._opened.expect_text(self._copied_bytes)

    def start_row(self) -> int:
        self._row += 1
        self._column = 0
        return self._row

    def append(self, text: str, rows: int = 1, columns: int = 1) -> None:
        """Adds a cell as HTML does: in the row's next place that no cell from above reaches into."""
        while self._taken_until.get(self._column, 0) > self._row:
            self._column += 1
            self._expect_copies(1, 0)
        self.put(self._row, self._column, text, rows, columns)
        if rows > 1:
            self._expect_copies(columns, 0)
            self._taken_until.update(
                dict.fromkeys(range(self._column, self._column + columns), self._row + rows)
            )
        self._column += columns

    def end_row_group(self) -> None:
        self._taken_until.clear()

    def continue_down(self, places: Iterable[tuple[int, int]]) -> None:
        """For formats that mark the covered cells: each of these, top first, belongs to the one above it."""
        tops: dict[tuple[int, int], int] = {}
        heights: dict[tuple[int, int], int] = {}
        for row, column in places:
            top = tops[row, column] = tops.get((row - 1, column), row - 1)
            heights[top, column] = row - top + 1
        self.merges += [Merge(row, column, rows, 1) for (row, column), rows in heights.items()]

    def as_sheet(self) -> str:
        self._fill_down()
        return self._written(sorted(self.rows))

    def as_table(self) -> str:
        """Like `as_sheet`, but cells hold Markdown, and a table that only lays out the page is dissolved."""
        numbers = sorted(self.rows)
        if all(len(cells) == 1 for cells in self.rows.values()) and self.header is None:
            return self._dissolved(numbers)
        holders = {number for number, cells in self.rows.items() if any(map(_is_layout, cells.values()))}
        records = [number for number, cells in self.rows.items() if len(cells) > 1]
        if self.header is not None or 2 * len(holders.intersection(records)) < len(records):
            holders = {number for number in holders if not self._flatten(self.rows[number])}
        self._fill_down()
        return join_blocks(
            self._dissolved(group) if is_layout else self._written(list(group))
            for is_layout, group in groupby(numbers, holders.__contains__)
        )

    def _dissolved(self, numbers: Iterable[int]) -> str:
        return join_blocks(text for number in numbers for _, text in sorted(self.rows[number].items()))

    @staticmethod
    def _flatten(cells: dict[int, str]) -> bool:
        """Keeps a record in one row by writing its small nested tables as phrases."""
        nested = {column: text for column, text in cells.items() if _TABLE_RULE in text}
        if len(cells) == 1 or any(text.count("\n|") > MAX_NESTED_ROWS for text in nested.values()):
            return False
        for column, text in nested.items():
            lines = (line for line in text.split("\n") if line.strip("|- "))
            cells[column] = "; ".join(map(_phrase, lines))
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
            if not text or _is_layout(text) or (kind_of(text) is Kind.AMOUNT and not is_key):
                continue
            covered = numbers[bisect_right(numbers, row) : bisect_left(numbers, row + rows)]
            self._expect_copies(len(covered), len(text))
            for number in covered:
                self.rows[number].setdefault(column, text)

    def _written(self, numbers: Sequence[int]) -> str:
        sparse = [self.rows[number] for number in numbers]
        columns = sorted(set().union(*sparse))
        characters = sum(map(len, chain.from_iterable(map(dict.values, sparse))))
        self._opened.expect_text(len(sparse) * len(columns) + characters)
        rows: list[list[str]] = []
        places: dict[int, int] = {}
        blanks = repeat("")
        for number, cells in zip(numbers, sparse, strict=True):
            if number - 1 not in places:
                rows.append([])
            places[number] = len(rows)
            rows.append(list(map(cells.get, columns, blanks)))
        wide: dict[int, list[range]] = {}
        for row, column, _, width in self.merges:
            if width > 1 and row in places and column in self.rows[row]:
                span = range(bisect_left(columns, column), bisect_left(columns, column + width))
                if len(span) > 1 and not any(rows[places[row]][span.start + 1 : span.stop]):
                    wide.setdefault(places[row], []).append(span)
        return write_tables(rows, wide, None if self.header is None else places.get(self.header))


def _is_layout(text: str) -> bool:
    return "\n" in text and (_TABLE_RULE in text or len(text) > MAX_VALUE_CHARS)


def _phrase(line: str) -> str:
    if not line.startswith("| "):
        return line
    return ", ".join(filter(None, map(str.strip, line[1:-1].split(" | ")))).replace("\\|", "|")
