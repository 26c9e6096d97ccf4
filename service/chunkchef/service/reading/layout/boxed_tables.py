"""A lattice to tables, where borders box in every cell. Elsewhere, spacing is the better guide."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise, takewhile
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.grids import Cells
from chunkchef.service.reading.layout.header_lines_to_row import repeated_groups
from chunkchef.service.reading.layout.headers import stands_out
from chunkchef.service.reading.layout.lattices import Lattice
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import are_column_numbers, phrase_of, words_of
from chunkchef.service.reading.layout.spelling import (
    has_cents,
    has_digit,
    is_footnote_mark,
    is_labelled,
    is_list_marker,
)

# Unlike "-" or a tick, they do not change what the cell beside them says.
_MARKS = "*†‡.,"


class BoxedTable(Struct, frozen=True):
    """The table that `lines[start:end]` make."""

    start: int
    end: int
    header: Cells
    rows: list[Cells]


class _Band(Struct, gc=False):
    """The text between two level borders."""

    index: int
    # The columns at which a box starts, other than the first.
    walls: set[int]
    lines: list[Line]
    # The cells of each line, and of all together.
    layers: list[Cells]
    cells: Cells


def lattice_to_tables(lattice: Lattice, lines: list[Line], floor: int) -> Iterator[BoxedTable]:
    """The tables in a lattice, from the lines that are not above `floor`."""
    top, bottom = (
        bisect_left(lines, y, floor, key=attrgetter("middle")) for y in (lattice.ys[0], lattice.ys[-1])
    )
    left, right = lattice.xs[0], lattice.xs[-1]
    beside = [it for line in lines[top:bottom] for it in line.phrases if it.right < left or it.left > right]
    # Text beside the grid is a column of the table, or of the page. A mark such as "*" goes with its cell.
    if any(each.text.strip(_MARKS) for each in beside):
        return
    end = top
    for bands in _sections(_bands(lines[top:bottom], lattice), lattice):
        start, end = end, end + sum(len(band.lines) for band in bands)
        if table := _table(bands, lattice, start, end):
            # Its header or first rows may stand above the boxes, and its rows may go on below them.
            width = max(len(band.cells) for band in bands)
            above = [] if table.header else _close_lines(lines, range(table.start - 1, floor - 1, -1))
            below = _close_lines(lines, range(table.end, len(lines))) if end == bottom else []
            rows_below = [line for line in below if not line.is_lone][:1]
            outside = above + [line for line in rows_below if line.has_value]
            if not any(not line.is_lone and tol.most(len(line.phrases), width) for line in outside):
                yield _with_groups_above(table, lines) if table.start > floor else table


def _with_groups_above(table: BoxedTable, lines: list[Line]) -> BoxedTable:
    """Heads over like groups of columns, such as years, may stand outside the boxes."""
    line = lines[table.start - 1]
    groups = repeated_groups(table.header, [each for each in line.phrases if not is_labelled(each.text)])
    if len(groups) < len(line.phrases) or lines[table.start].gap > tol.BLANK_LINE_EMS:
        return table
    headed = {column: [head, *table.header[column]] for head, span in groups.items() for column in span}
    return BoxedTable(table.start - 1, table.end, table.header | headed, table.rows)


def _close_lines(lines: list[Line], away: range) -> list[Line]:
    """The first few lines on the way from a table, up to a wide gap. Some may be the labels of groups."""
    near = away[: tol.NEIGHBOUR_LINES]
    close = takewhile(lambda at: lines[max(at, at - away.step)].gap < 2 * tol.BLANK_LINE_EMS, near)
    return [lines[at] for at in close]


def _bands(lines: list[Line], lattice: Lattice) -> list[_Band]:
    walls, floors = lattice.xs[1:-1], lattice.ys[1:-1]
    bands: list[_Band] = []
    for line in lines:
        index = bisect_right(floors, line.middle)
        if not bands or bands[-1].index < index:
            bands.append(_Band(index, set(lattice.starts[index][1:-1]), [], [], {}))
        band, layer = bands[-1], Cells()
        for phrase in line.phrases:
            column = bisect_right(walls, (phrase.left + phrase.right) / 2)
            # A merged cell's text goes in its first column. An amount or a second text goes where it stands.
            if (
                len(band.walls) < len(walls)
                and not phrase.is_amount
                and (first := lattice.span(index, column).start) not in layer
            ):
                column = first
            layer.setdefault(column, []).append(phrase)
        band.lines.append(line)
        band.layers.append(layer)
        band.cells |= (
            {at: band.cells.get(at, []) + cell for at, cell in layer.items()} if band.cells else layer
        )
    return bands


def _sections(bands: list[_Band], lattice: Lattice) -> list[list[_Band]]:
    """Boxes that touch make one lattice. A table ends at an empty strip, or where a new header starts."""
    sections = [bands[:1]] if bands else []
    for above, band in pairwise(bands):
        if band.walls != above.walls:
            is_after_strip = any(
                len(lattice.starts[index]) == 2 for index in range(above.index + 1, band.index)
            )
            is_header = (
                len(band.cells) >= tol.MIN_ROW_CELLS
                and not any(line.has_value for line in band.lines)
                and all(tol.most(len(band.walls ^ each.walls), len(band.walls)) for each in sections[-1])
                and any(has_digit(cell[0].text) for each in sections[-1][1:] for cell in each.cells.values())
            )
            sections += [[]] if is_header or is_after_strip else []
        sections[-1].append(band)
    return sections


def _table(bands: list[_Band], lattice: Lattice, start: int, end: int) -> BoxedTable | None:
    """None unless the bands share their columns, as those of a form do not, and each box is one cell."""
    # A title or a note within the frame is not a row.
    while bands and not bands[0].walls:
        start, bands = start + len(bands[0].lines), bands[1:]
    while bands and not bands[-1].walls and len(bands[-1].cells) == 1:
        end, bands = end - len(bands[-1].lines), bands[:-1]
    used = {column for band in bands for column in band.cells} - {0}
    irregular = sum(not tol.nearly_all(len(used & band.walls) + 1, len(used) + 1) for band in bands)
    has_paragraph = any(not band.walls and len(band.lines) > tol.MAX_NOTE_LINES for band in bands)
    if sum(len(band.cells) > 1 for band in bands) < 2 or tol.most(irregular, len(bands)) or has_paragraph:
        return None
    tiers = _count_header_bands(bands, lattice, opens_page=start <= 1)
    body = bands[tiers:]
    split = Counter([column for band in body for column in _split_cells(band)])
    if any(map(_holds_several_rows, body)) or tol.some(max(split.values(), default=0), len(body)):
        return None
    return BoxedTable(start, end, _header(bands[:tiers], used | {0}, lattice), _rows(body, lattice))


def _count_header_bands(bands: list[_Band], lattice: Lattice, *, opens_page: bool) -> int:
    tiers = 1
    while tiers < len(bands) - 1 and _is_lower_tier(bands[tiers - 1], bands[tiers], lattice):
        tiers += 1
    cells = {at: cell for band in bands[:tiers] for at, cell in band.cells.items()}
    body = bands[tiers : tiers + tol.SAMPLE_ROWS]
    heads = [phrase_of(words_of(cell)) for cell in cells.values()]
    below = [[band.cells[at][0] for band in body if at in band.cells] for at in cells]
    # One text is the label of a group. Years and dates head only figures.
    has_dates = any(
        head.is_value and tol.some(sum(it.is_value and not it.is_figure for it in own), len(own))
        for head, own in zip(heads, below, strict=True)
    )
    figures = [
        head
        for head, cell in zip(heads, cells.values(), strict=True)
        if head.is_figure and cell[-1].is_figure
    ]
    if len(heads) == 1 or has_dates or (figures and not are_column_numbers(figures, chain(*below))):
        return 0
    is_bolder = bands[0].lines[0].bold and not all(band.lines[0].bold for band in body)
    return tiers if stands_out(heads, below, is_bolder=is_bolder, may_be_plain=not opens_page) else 0


def _is_lower_tier(upper: _Band, band: _Band, lattice: Lattice) -> bool:
    """Whether a band parts the columns that a head above it spans."""
    if any(len(cell) == 1 and cell[0].is_figure for cell in band.cells.values()):
        return False
    is_parted = any(len(band.cells.keys() & lattice.span(upper.index, column)) > 1 for column in upper.cells)
    is_open = any(lattice.is_open_above(band.index, column) for column in {0, *band.walls})
    signs = is_open + (band.lines[0].bold == upper.lines[0].bold) + (0 not in band.cells)
    return bool(signs or 0 not in upper.cells) if is_parted else signs > 2


def _header(tiers: list[_Band], used: set[int], lattice: Lattice) -> Cells:
    """A head that spans several columns is written in each."""
    header: Cells = {}
    for band in tiers:
        for first, cell in band.cells.items():
            for column in used.intersection(lattice.span(band.index, first)):
                header[column] = header.get(column, []) + cell
    return header


def _holds_several_rows(band: _Band) -> bool:
    """Whether it has several lines of values, or several that fill its columns and start anew."""
    if len(band.layers) == 1:
        return False
    values = [
        (at, cell[0])
        for layer in band.layers
        for at, cell in layer.items()
        if len(cell) == 1 and cell[0].is_value
    ]
    amounts, numbers = (
        Counter([at for at, value in values if value.is_amount]),
        Counter([at for at, _ in values]),
    )
    full = sum(
        tol.nearly_all(len(layer), len(band.cells))
        and not any(cell[0].text[0].islower() for cell in layer.values())
        for layer in band.layers
    )
    has_full_lines = len(band.cells) > 1 and full > 1 + (len(band.cells) < tol.MIN_ROW_CELLS)
    return (
        has_full_lines
        or max(amounts.values(), default=0) > 1
        or sum(count > 1 for count in numbers.values()) > 1
    )


def _split_cells(band: _Band) -> list[int]:
    """The cells with a wide gap, as between columns that no rule parts. Justified text is longer."""
    return [
        column
        for column, cell in band.layers[0].items()
        if len(cell) > 1 < len(band.cells)
        and (cell[1].is_value or not is_list_marker(cell[0].text))
        and not is_footnote_mark(cell[1].text)
        and (cell[-1].is_value or sum(column in layer for layer in band.layers) <= tol.MAX_NOTE_LINES)
    ]


def _rows(bands: list[_Band], lattice: Lattice) -> list[Cells]:
    rows = [dict(band.cells) for band in bands]
    if all(len(lattice.ceilings[band.index]) == len(lattice.xs) - 1 for band in bands[1:]):
        return rows
    for column in range(len(lattice.xs) - 1):
        # The runs of rows that one box spans.
        runs = [rows[:1]]
        for (above, band), row in zip(pairwise(bands), rows[1:], strict=True):
            is_open = all(lattice.is_open_above(at + 1, column) for at in range(above.index, band.index))
            runs += [] if is_open else [[]]
            runs[-1].append(row)
        for run in runs:
            _spread(run, column)
    return [row for row in rows if row]


def _spread(rows: list[Cells], column: int) -> None:
    """Gives each row the text of a cell that spans them all. An amount must still count once."""
    parts = [row[column] for row in rows if column in row]
    # A column may merely lack rules between its entries.
    are_entries = tol.nearly_all(len(parts), len(rows)) and not any(
        part[0].text[0].islower() for part in parts
    )
    if not parts or are_entries or sum(part[0].is_value for part in parts) > 1:
        return
    cell = [phrase for part in parts for phrase in part]
    has_amount = cell[0].is_value or any(has_cents(word.text) for word in words_of(cell))
    is_name = not has_amount and sum(len(phrase.text) for phrase in cell) <= tol.MAX_REPEATED_CHARACTERS
    for row in rows:
        row.pop(column, None)
    for row in rows[:1] + [row for row in rows[1:] if row and is_name]:
        row[column] = cell
