"""Reads a table by its borders, where they box in every cell. Elsewhere, spacing is the better guide."""

from bisect import bisect_left, bisect_right
from collections import Counter
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout.columns import Cells
from chunkchef.service.reading.layout.lattices import Lattice
from chunkchef.service.reading.layout.lines import (
    Line,
    Phrase,
    has_cents,
    is_list_marker,
    phrase_of,
    words_of,
)
from chunkchef.service.reading.layout.rows import SAMPLE_ROWS, is_period, stands_out

MAX_HEADER_BANDS = 4
MAX_LABEL_LINES = 3
# A cell that spans rows is written in each of them, if it is no longer than a name.
MAX_REPEATED_CHARACTERS = 60
NEAR_EMS = 2.5
# More lines than this with text beside the grid, and that text is a column of the table or of the page.
STRAY_SHARE = 0.05
# A table that follows no more than this may go on from the page before.
PAGE_HEADER_LINES = 1


class RuledTable(Struct, frozen=True, kw_only=True):
    """The table that `lines[start:end]` make."""

    start: int
    end: int
    header: Cells
    rows: list[Cells]


class _Band(Struct, gc=False):
    index: int
    lines: list[Line]
    # The cells of each line, and of all together.
    layers: list[Cells]
    cells: Cells


def ruled_table(lines: list[Line], floor: int, lattice: Lattice) -> RuledTable | None:
    """The table in a lattice, from the lines that are not above `floor`."""
    start, end = (
        bisect_left(lines, y, floor, key=attrgetter("middle")) for y in (lattice.ys[0], lattice.ys[-1])
    )
    left, right = lattice.xs[0], lattice.xs[-1]
    beside = sum(line.phrases[0].right < left or line.phrases[-1].left > right for line in lines[start:end])
    if beside > STRAY_SHARE * (end - start):
        return None
    bands = _bands(lines[start:end], lattice)
    # A title or a note within the frame is not a row.
    while bands and len(lattice.starts[bands[0].index]) == 2:
        start += len(bands.pop(0).lines)
    while bands and len(lattice.starts[bands[-1].index]) == 2 and len(bands[-1].cells) == 1:
        end -= len(bands.pop().lines)
    if len(bands) < 2 or not _is_regular(bands, lattice):
        return None
    tiers = _header_bands(bands, lattice, start <= PAGE_HEADER_LINES)
    body = bands[tiers:]
    split = Counter([column for band in body for column in _split_cells(band)])
    if any(map(_holds_several_rows, body)) or 3 * max(split.values(), default=0) > len(body):
        return None
    width = max(len(band.cells) for band in bands)
    if _goes_on(lines[end - 1 : end + 3], width, as_data=True) or (
        not tiers and _goes_on(lines[max(start - 3, floor) : start + 1][::-1], width, as_data=False)
    ):
        return None
    rows = _rows(body, lattice)
    return RuledTable(start=start, end=end, header=_header(bands[:tiers], rows, lattice), rows=rows)


def _bands(lines: list[Line], lattice: Lattice) -> list[_Band]:
    """Those that hold text."""
    walls, floors = lattice.xs[1:-1], lattice.ys[1:-1]
    bands: list[_Band] = []
    for line in lines:
        index = bisect_right(floors, line.middle)
        is_merged = len(lattice.starts[index]) < len(lattice.xs)
        layer: Cells = {}
        for phrase in line.phrases:
            column = bisect_right(walls, (phrase.left + phrase.right) / 2)
            layer.setdefault(lattice.span(index, column).start if is_merged else column, []).append(phrase)
        if bands and bands[-1].index >= index:
            band = bands[-1]
            band.lines.append(line)
            band.layers.append(layer)
            band.cells = band.cells | {key: band.cells.get(key, []) + cell for key, cell in layer.items()}
        else:
            bands.append(_Band(index, [line], [layer], dict(layer)))
    for band in bands:
        if len(lattice.starts[band.index]) < len(lattice.xs):
            _place_in_spans(band, lattice)
    return bands


def _place_in_spans(band: _Band, lattice: Lattice) -> None:
    """A merged cell's text goes in its first column; an amount, or several texts, go where they stand."""
    for first, cell in list(band.cells.items()):
        span = lattice.span(band.index, first)
        layers = [layer for layer in band.layers if first in layer]
        if len(span) == 1 or len(layers) > 1:
            continue
        columns = [
            bisect_right(lattice.xs, (phrase.left + phrase.right) / 2, first + 1, span.stop) - 1
            for phrase in cell
        ]
        is_label = len(span) == len(lattice.xs) - 1 and len(cell) == 2 and not cell[-1].is_value
        if not is_label and (len(cell) > 1 or (cell[0].is_value and has_cents(cell[0].text))):
            for cells in (band.cells, layers[0]):
                del cells[first]
                for column, phrase in zip(columns, cell, strict=True):
                    cells.setdefault(column, []).append(phrase)


def _is_regular(bands: list[_Band], lattice: Lattice) -> bool:
    """Whether the bands share their columns, as those of a form do not."""
    starts = [lattice.starts[band.index] for band in bands]
    if any(
        len(own) == 2 and len(band.lines) > MAX_LABEL_LINES for band, own in zip(bands, starts, strict=True)
    ):
        return False
    used = {column for band in bands for column in band.cells}
    full = sum(4 * len(used.intersection(own)) >= 3 * len(used) for own in starts)
    return sum(len(band.cells) > 1 for band in bands) > 1 and 2 * full >= len(bands)


def _joined(cells: Cells) -> dict[int, Phrase]:
    return {
        column: cell[0] if len(cell) == 1 else phrase_of(words_of(cell)) for column, cell in cells.items()
    }


def _header_bands(bands: list[_Band], lattice: Lattice, opens_page: bool) -> int:
    tiers = 1
    while tiers < min(MAX_HEADER_BANDS, len(bands) - 1) and _is_lower_tier(
        bands[tiers], bands[:tiers], lattice
    ):
        tiers += 1
    head = _header(bands[:tiers], [], lattice)
    body = bands[tiers : tiers + SAMPLE_ROWS]
    rows = [_joined(band.cells) for band in body]
    for column, phrase in _joined(head).items():
        if phrase.is_value and (
            not is_period(phrase.text) or any(is_period(row[column].text) for row in rows if column in row)
        ):
            return 0
    is_bolder = bands[0].lines[0].bold and not all(band.lines[0].bold for band in body)
    firsts = {column: cell[0] for column, cell in head.items()}
    return tiers if stands_out(firsts, rows, is_bolder=is_bolder, may_be_plain=not opens_page) else 0


def _is_lower_tier(band: _Band, upper: list[_Band], lattice: Lattice) -> bool:
    """Whether a band parts the columns that a head above it spans."""
    if any(phrase.is_value and not is_period(phrase.text) for phrase in _joined(band.cells).values()):
        return False
    above = upper[-1].index
    spans = [lattice.span(above, column) for column in upper[-1].cells]
    parted = any(sum(column in span for column in band.cells) > 1 for span in spans)
    is_open = any(lattice.is_open_above(band.index, column) for column in lattice.starts[band.index][:-1])
    is_alike = band.lines[0].bold == upper[-1].lines[0].bold
    return (parted and (is_open or is_alike or 0 not in band.cells)) or (
        is_open and is_alike and 0 not in band.cells
    )


def _header(tiers: list[_Band], rows: list[Cells], lattice: Lattice) -> Cells:
    """A head that spans several columns is written in each."""
    used = {column for cells in [*rows, *[band.cells for band in tiers]] for column in cells}
    header: Cells = {}
    for band in tiers:
        for first, cell in band.cells.items():
            span = lattice.span(band.index, first)
            is_alone = sum(column in span for column in band.cells) == 1
            for column in used.intersection(span) if is_alone else [first]:
                header[column] = header.get(column, []) + cell
    return header


def _holds_several_rows(band: _Band) -> bool:
    if len(band.layers) == 1:
        return False
    values = [
        (column, cell[0].text)
        for layer in band.layers
        for column, cell in layer.items()
        if _is_lone_value(cell)
    ]
    amounts = Counter([column for column, text in values if has_cents(text)])
    numbers = Counter([column for column, _ in values])
    full = [
        layer
        for layer in band.layers
        if 4 * len(layer) >= 3 * len(band.cells)
        and not any(cell[0].text[0].islower() for cell in layer.values())
    ]
    return (
        any(count > 1 for count in amounts.values())
        or sum(count > 1 for count in numbers.values()) > 1
        or (len(band.cells) > 1 and len(full) > (1 if len(band.cells) > 2 else 2))
    )


def _is_lone_value(cell: list[Phrase]) -> bool:
    return len(cell) == 1 and cell[0].is_value


def _split_cells(band: _Band) -> list[int]:
    """The cells with a wide gap, as between columns that no rule parts. Justified text is longer."""
    return [
        column
        for column, cell in band.layers[0].items()
        if len(cell) > 1
        and len(band.cells) > 1
        and (cell[1].is_value or not is_list_marker(cell[0].text))
        and (cell[-1].is_value or sum(column in layer for layer in band.layers) <= MAX_LABEL_LINES)
    ]


def _goes_on(lines: list[Line], width: int, *, as_data: bool) -> bool:
    """Whether the lines after the first, which is at an edge of the lattice, belong to the same table."""
    for index in range(1, len(lines)):
        line = lines[index]
        if abs(line.middle - lines[index - 1].middle) > (NEAR_EMS + 1) * line.em:
            break
        if 2 * len(line.phrases) > width and len(line.phrases) > 1:
            return line.has_value or not as_data
    return False


def _rows(bands: list[_Band], lattice: Lattice) -> list[Cells]:
    rows = [dict(band.cells) for band in bands]
    # For each column, the runs of bands that one cell spans.
    runs: dict[tuple[int, int], list[int]] = {}
    tops: dict[tuple[int, int], int] = {}
    for number, band in enumerate(bands[1:], 1):
        if len(lattice.ceilings[band.index]) == len(lattice.xs) - 1:
            continue
        for column in lattice.starts[band.index][:-1]:
            between = range(bands[number - 1].index + 1, band.index + 1)
            if all(lattice.is_open_above(index, column) for index in between):
                top = tops[column, number] = tops.get((column, number - 1), number - 1)
                runs.setdefault((column, top), [top]).append(number)
    for (column, _), run in runs.items():
        _spread([rows[number] for number in run], column)
    return [row for row in rows if row]


def _spread(rows: list[Cells], column: int) -> None:
    """Gives each row the text of a cell that spans them all. An amount must still count once."""
    parts = [row[column] for row in rows if column in row]
    cell = [phrase for part in parts for phrase in part]
    if not cell or _are_entries(parts, len(rows)):
        return
    has_amount = cell[0].is_value or any(has_cents(word.text) for word in words_of(cell))
    is_name = not has_amount and sum(len(phrase.text) for phrase in cell) <= MAX_REPEATED_CHARACTERS
    for row in rows:
        row.pop(column, None)
    for row in rows[:1] + [row for row in rows[1:] if row and is_name]:
        row[column] = cell


def _are_entries(parts: list[list[Phrase]], rows: int) -> bool:
    """Whether a column merely lacks rules between its rows."""
    values = sum(part[0].is_value for part in parts)
    return values > 1 or (4 * len(parts) > 3 * rows and not any(part[0].text[0].islower() for part in parts))
