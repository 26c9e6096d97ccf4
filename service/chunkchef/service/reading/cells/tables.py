"""Finds the tables in rows of cells: where each starts, what is its title and which row is its header."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise, repeat
from typing import NamedTuple

from chunkchef.service.documents import Block, Paragraph, Role, Row, Table
from chunkchef.service.reading.cells.kinds import FIGURES, CellKind, CellTexts, filled, has_figure, kind_of
from chunkchef.service.reading.cells.side_by_side import are_separate
from chunkchef.service.reading.plain_blocks import joined, paragraphs

SAMPLE_ROWS = 100
MAX_PREAMBLE_ROWS = 30
MAX_TITLE_ROWS = 3
MAX_HEADER_ROWS = 3
MAX_GROUP_NAME_CHARS = 30
# Keeps the time linear. A sheet with more empty columns than this is a form or a calendar.
MAX_GAPS = 12
# A header has this many times the cells of any line such as "Account: 123" above it.
MIN_HEADER_GROWTH = 1.5


class CellArea(NamedTuple):
    """A rectangle of cells. Short rows end in empty cells."""

    rows: Sequence[CellTexts]
    # The number that each row and each column has in its spreadsheet, from 1. Empty outside a spreadsheet.
    sheet_rows: Sequence[int] = ()
    sheet_columns: Sequence[int] = ()
    # By row, the columns of cells that span several. None if the format cannot say.
    wide: Mapping[int, Sequence[range]] | None = None
    # The row that the file calls its header.
    header: int | None = None
    # The columns that follow an empty one which is not in `rows`.
    gaps: frozenset[int] = frozenset()

    def part(self, numbers: Sequence[int], columns: range) -> "CellArea":
        first, last = columns.start, columns.stop
        numbers = range(numbers[0], numbers[-1] + 1)
        wide = self.wide and {
            number - numbers[0]: [
                range(span.start - first, min(span.stop, last) - first)
                for span in self.wide[number]
                if span.start in columns
            ]
            for number in numbers
            if number in self.wide
        }
        return CellArea(
            [self.rows[number][first:last] for number in numbers],
            self.sheet_rows[numbers[0] : numbers[-1] + 1],
            self.sheet_columns[first:last],
            wide,
            None if self.header is None else self.header - numbers[0],
            frozenset(column - first for column in self.gaps),
        )


def find_tables(cells: CellArea) -> list[Block]:
    """The tables and titles in the cells: from left to right, and from the top down."""
    stacked = list(_stacked_tables(cells.rows))
    if len(stacked) > 1 and (sides := _sides(cells, range(len(cells.rows)))):
        return joined(map(find_tables, sides))
    return joined(
        joined(map(find_tables, sides))
        if (sides := _sides(cells, numbers))
        else _titled_table(cells, numbers)
        for numbers in stacked
    )


def _sides(cells: CellArea, numbers: Sequence[int]) -> list[CellArea]:
    """These rows in two parts, if an empty column stands between unrelated tables."""
    rows = [cells.rows[number] for number in numbers]
    width = max(map(len, rows))
    used = {column for column in range(width) if any(row[column] for row in rows if column < len(row))}
    if len(used) == width and not cells.gaps:
        return []
    for number in filter((cells.wide or {}).__contains__, numbers):
        if cells.wide and filled(cells.rows[number]) > 1:
            used.update(*cells.wide[number])
    gaps = [
        column for before, column in pairwise(sorted(used)) if column > before + 1 or column in cells.gaps
    ]
    for gap in gaps if len(gaps) <= MAX_GAPS else ():
        left, right = cells.part(numbers, range(gap)), cells.part(numbers, range(gap, width))
        if are_separate(left.rows, right.rows):
            return [left, right]
    return []


def _titled_table(cells: CellArea, numbers: list[int]) -> list[Block]:
    table = [cells.rows[number] for number in numbers]
    sheet_rows = [cells.sheet_rows[number] for number in numbers] if cells.sheet_rows else [0] * len(numbers)
    columns, wide = cells.sheet_columns, cells.wide
    if all(filled(row) == 1 for row in table):
        if len(table) > 1 and len({_reach(row) for row in table}) == 1:
            return [_table(table, not has_figure(table[0]), sheet_rows, columns)]
        return list(_titles(table, sheet_rows, columns))
    is_stated = cells.header is not None and cells.header in numbers
    start, has_header = (numbers.index(cells.header or 0), True) if is_stated else _find_header(table)
    if has_header:
        spans = [wide.get(number, ()) if wide else () for number in numbers[: start + MAX_HEADER_ROWS]]
        for place in range(max(start - 1, 0), min(start + 1, len(table) - 1)):
            if not spans[place]:
                spans[place] = _implied_spans(table[place], table[place + 1], could_merge=wide is not None)
        start, end = _header_rows(table, spans, start)
        table[start:end] = [_joined_header(table[start:end], spans[start:end])]
        del sheet_rows[start : end - 1]
    blocks: list[Block] = []
    above = zip(table[:start], sheet_rows, strict=False)
    for is_title, group in groupby(above, lambda entry: filled(entry[0]) == 1):
        lines, at = zip(*group, strict=True)
        blocks += _titles(lines, at, columns) if is_title else [_table(lines, False, at, columns)]
    return [*blocks, _table(table[start:], has_header, sheet_rows[start:], columns)]


def _stacked_tables(rows: Sequence[CellTexts]) -> Iterator[list[int]]:
    """The numbers of each table's rows. An empty row ends a table only if a new header follows."""
    numbers = [number for number, row in enumerate(rows) if any(row)]
    start = 0
    for place in [place for place, (a, b) in enumerate(pairwise(numbers), 1) if b - a > 1]:
        following = [rows[number] for number in numbers[place : place + MAX_TITLE_ROWS + 2]]
        while following and filled(following[0]) == 1:
            del following[0]
        if len(following) < 2 or has_figure(following[0]) or not has_figure(following[1]):
            continue
        labels, above = following[0], rows[numbers[place - 1]]
        under_figure = any(
            label and kind_of(cell) in FIGURES for label, cell in zip(labels, above, strict=False)
        )
        if under_figure and filled(labels) >= filled(following[1]) - 1 and _heads(labels, following[1]):
            yield numbers[start:place]
            start = place
    if numbers:
        yield numbers[start:]


def _find_header(table: Sequence[CellTexts]) -> tuple[int, bool]:
    """Where the table proper starts, below titles and lines like "Account: 123", and if that is a header."""
    widest = 0
    for place, (row, below) in enumerate(pairwise(table[:MAX_PREAMBLE_ROWS])):
        is_wider = widest > 1 and filled(row) >= MIN_HEADER_GROWTH * widest and filled(below) > widest
        if is_wider and not has_figure(row) and has_figure(below) and _heads(row, below):
            return place, True
        widest = max(widest, filled(row))
    sample = list(islice((row for row in table if filled(row) > 1), SAMPLE_ROWS))
    usual_reach, usual_count = _most_common(map(_reach, sample)), _most_common(map(filled, sample))
    full = (
        place
        for place, row in enumerate(table)
        if filled(row) > max(1, usual_count // 2) and _reach(row) >= usual_reach
    )
    start = next(full, 0)
    if table[start][0].endswith(":") and len(table[start]) == 2:
        return start, False
    if start + 1 == len(table):
        is_header = not has_figure(table[start])
    else:
        below = next((row for row in table[start + 1 : start + 2 + MAX_TITLE_ROWS] if filled(row) > 1), [])
        is_header = not has_figure(table[start]) or _heads(table[start], below)
    if not is_header:
        # A header that names only some of the columns.
        for place in reversed(range(start)):
            if any(table[place][1:]) and not has_figure(table[place]):
                return place, True
    return start, is_header


def _heads(row: CellTexts, below: CellTexts) -> bool:
    """Whether `row` differs from the row below as a header does from its data."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= 4]
    if len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers)):
        return True
    pairs = [(kind_of(a), kind_of(b)) for a, b in zip(row, below, strict=False) if a and b]
    if any(above is CellKind.AMOUNT and under is CellKind.AMOUNT for above, under in pairs):
        return False
    return any(
        above is not under and above is not CellKind.AMOUNT and under in FIGURES for above, under in pairs
    )


def _implied_spans(row: CellTexts, below: CellTexts, *, could_merge: bool) -> list[range]:
    """The cells that head several columns without being merged over them, as in CSV or a pivot table.

    The row below shows them: "2023,,2024," over "Units,Sum,Units,Sum", or "Item,Price," over ",Net,Gross".
    """
    if has_figure(row) or max(map(len, row)) > MAX_GROUP_NAME_CHARS:
        return []
    starts = [column for column, cell in enumerate(row) if cell]
    spans = [range(*bounds) for bounds in pairwise([*starts, max(_reach(row), _reach(below))])]
    wide = [span for span in spans if len(span) > 1]
    names = [below[span.start : span.stop] for span in wide]
    lone = [below[span.start : span.stop] for span in spans if len(span) == 1]
    is_filling_in = bool(lone) and not any(map(any, lone))
    # "Client,,Acme," may be a label and its value. In a format that has merges, groups must be plainer.
    are_groups = len(wide) > 1 and (not could_merge or not row[0] or names[-1] == names[-2])
    return wide if all(map(all, names)) and (are_groups or is_filling_in) else []


def _header_rows(
    table: Sequence[CellTexts], spans: Sequence[Sequence[range]], header: int
) -> tuple[int, int]:
    """A header has several rows where a cell, such as "2024", spans the names of the columns below it."""

    def groups_next(place: int) -> bool:
        row, below = table[place], table[place + 1]
        is_title = filled(row) == 1 and bool(row[0])
        # The header itself may name its columns by dates.
        is_above_data = place >= header and has_figure(below)
        if (
            is_title
            or is_above_data
            or any(kind_of(cell) is CellKind.AMOUNT or cell[-1:] == ":" for cell in row)
        ):
            return False
        return any(filled(below[span.start : span.stop]) > 1 for span in spans[place])

    start, end = header, header + 1
    while start > 0 and end - start < MAX_HEADER_ROWS and groups_next(start - 1):
        start -= 1
    while end + 1 < len(table) and end - start < MAX_HEADER_ROWS and groups_next(end - 1):
        end += 1
    if end > header + 1 and not any(map(has_figure, table[end : end + MAX_TITLE_ROWS])):
        end = header + 1
    return start, end


def _joined_header(rows: Sequence[CellTexts], spans: Sequence[Sequence[range]]) -> CellTexts:
    width = max(map(len, rows))
    names: list[list[str]] = [[] for _ in range(width)]
    for row, wide in zip(rows, spans, strict=True):
        spread = list(row)
        for span in wide:
            spread[span.start : span.stop] = [row[span.start]] * len(span)
        for name, cell in zip(names, spread, strict=False):
            if cell and cell not in name:
                name.append(cell)
    return [" ".join(name) for name in names]


def _titles(rows: Sequence[CellTexts], sheet_rows: Sequence[int], columns: Sequence[int]) -> Iterator[Block]:
    """Rows of one cell each, as paragraphs."""
    for cells, sheet_row in zip(rows, sheet_rows, strict=True):
        for block in paragraphs("".join(cells)):
            if columns and isinstance(block, Paragraph):
                block.sheet_columns = [columns[_reach(cells) - 1]]
                for row in block.rows:
                    row.sheet_row = sheet_row
            yield block


def _table(
    rows: Sequence[CellTexts], has_header: bool, sheet_rows: Sequence[int], columns: Sequence[int]
) -> Table:
    """A table without the columns that are empty throughout."""
    width = max(map(len, rows))
    if min(map(len, rows)) < width:
        rows = [row + [""] * (width - len(row)) for row in rows]
    used = [column for column in range(width) if any(row[column] for row in rows)]
    if len(used) < width:
        rows = [[row[column] for column in used] for row in rows]
    text = "".join(map("".join, rows))
    if "\n" in text or "\r" in text:
        rows = [[cell if cell.isprintable() else _without_blank_lines(cell) for cell in row] for row in rows]
    made = list(map(Row, rows, repeat(Role.RECORD), repeat(b""), sheet_rows))
    if has_header:
        made[0].role = Role.HEADER
    else:
        made.insert(0, Row([""] * len(used), Role.HEADER))
    return Table(made, [columns[column] for column in used] if columns else [])


def _without_blank_lines(cell: str) -> str:
    return "\n".join(filter(None, map(str.strip, cell.splitlines())))


def _reach(row: CellTexts) -> int:
    return next(column for column in range(len(row), 0, -1) if row[column - 1])


def _most_common(values: Iterator[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))
