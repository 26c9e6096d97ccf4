"""A grid to two sides, if it is blocks that merely stand side by side, such as two addresses, and no table.

Tearing a row apart is worse than merging two blocks, so each rule is narrow.
"""

from itertools import dropwhile, pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.grids import Grid
from chunkchef.service.reading.layout.phrases import Phrase, words_of
from chunkchef.service.reading.layout.spelling import has_digit, has_letters, is_address_line, is_labelled
from chunkchef.service.reading.layout.words import Word

# The first phrase of each cell in one column, by the index of its line.
_Entries = dict[int, Phrase]


def grid_to_sides(grid: Grid) -> tuple[list[Word], list[Word]] | None:
    """The words on the left and those on the right."""
    # A longer grid can only be cards, and the first of them show that.
    cells = grid.cells[: 2 * tol.MAX_BLOCK_LINES]
    columns = [
        {at: line[index][0] for at, line in enumerate(cells) if index in line}
        for index in range(len(grid.columns))
    ]
    is_short = all(0 < len(column) <= tol.MAX_BLOCK_LINES for column in columns) and len(cells) == len(
        grid.cells
    )
    for gutter in range(1, len(columns)):
        # No block starts with a column of figures or marks, and none ends with the labels of the next.
        if grid.columns[gutter].holds_values or not _is_text(columns[gutter]):
            continue
        is_gutter = _are_twins(grid, columns, gutter) or (is_short and _are_blocks(grid, columns, gutter))
        if is_gutter and not _holds_labels(columns[gutter - 1], columns[gutter]):
            placed = [
                (column, phrase) for line in grid.cells for column, cell in line.items() for phrase in cell
            ]
            left = words_of(phrase for column, phrase in placed if column < gutter)
            return left, words_of(phrase for column, phrase in placed if column >= gutter)
    return None


def _are_twins(grid: Grid, columns: list[_Entries], gutter: int) -> bool:
    """Whether both sides have the same labels on the same lines, as two cards of one form do."""
    pairs = [
        (one, columns[gutter][at])
        for at, one in columns[0].items()
        if at in columns[gutter] and not one.is_value
    ]
    labels = [label for one, other in pairs if (label := _label(one)) == _label(other)]
    if len(set(labels)) < 2:
        return False
    entries = [one for one, _ in pairs if is_labelled(one.text) or not one.is_prose]
    # In a table, a column may repeat the first: the payer is the insured.
    is_form = gutter > 1 and not grid.header_lines and len(columns) % gutter == 0
    return tol.most(len(labels), len(entries)) and (is_form or all(is_labelled(one.text) for one in entries))


def _are_blocks(grid: Grid, columns: list[_Entries], gutter: int) -> bool:
    left, right = columns[:gutter], columns[gutter:]
    if any(len(side) == 1 and _is_paragraph(side[0], grid) for side in (left, right)):
        return True
    ruled = sum(line.is_under_rule for line in grid.lines[2:])
    if (ruled > 1 and tol.most(ruled, len(grid.lines) - 2)) or (gutter == 1 and not _is_text(left[0])):
        return False
    if gutter == 1 and (_is_letterhead(grid, columns) or _is_beside_address(left[0], right)):
        return True
    if any(column.holds_values and column.has_head for column in grid.columns[1:]):
        return False
    is_form = len(right) < tol.MIN_ROW_CELLS or _starts_fields(right[2:]) or _starts_fields(left)
    return (is_form and _starts_fields(right)) or _are_staggered(grid, gutter)


def _is_text(column: _Entries) -> bool:
    texts = sum(bool(has_letters(each.text)) and not each.is_value for each in column.values())
    return tol.most(texts, len(column)) and not any(each.is_amount for each in column.values())


def _label(phrase: Phrase) -> str:
    return phrase.text.partition(":")[0]


def _holds_labels(column: _Entries, beside: _Entries) -> bool:
    """Whether its entries end in colons, or are bold beside plain values."""
    entries = {at: each for at, each in column.items() if at in beside or not each.is_prose}
    bolder = [at for at in entries if at in beside and column[at].bold > beside[at].bold]
    labels = sum(each.is_label or (at in bolder and not has_digit(each.text)) for at, each in entries.items())
    return labels > 1 and tol.most(labels, len(entries))


def _starts_fields(columns: list[_Entries]) -> bool:
    """Whether the first column names what follows. A label that recurs is a table's, once for each record."""
    first, second, *_ = *columns, _Entries(), _Entries()
    labelled = sum(bool(is_labelled(each.text)) for each in first.values())
    is_varied = tol.nearly_all(len(set(map(_label, first.values()))), len(first))
    return is_varied and ((labelled > 1 and tol.most(labelled, len(first))) or _holds_labels(first, second))


def _is_paragraph(column: _Entries, grid: Grid) -> bool:
    """Whether a column is one wrapped text, whose lines drift against those of the rest."""
    texts = {at: each for at, each in column.items() if not each.bold}
    if len(texts) < tol.MIN_PROSE_LINES or not tol.most(
        sum(each.is_prose for each in texts.values()), len(texts)
    ):
        return False
    pitches = [
        (below.words[0].top - above.words[0].top) / above.em for above, below in pairwise(texts.values())
    ]
    offsets = [
        (phrase.words[0].middle - other.words[0].middle) / phrase.em
        for at, phrase in texts.items()
        for other in (grid.lines[at].phrases[0], grid.lines[at].phrases[-1])
        if other.distance_to(phrase) > 0
    ]
    is_one_text = max(pitches) - min(pitches) < 2 * tol.EXACT_EMS and pitches[0] < 1 + tol.WRAP_GAP_EMS
    return is_one_text and max(offsets, default=0) - min(offsets, default=0) > tol.LEVEL_EMS


def _is_letterhead(grid: Grid, columns: list[_Entries]) -> bool:
    """A few lines with no values, in which a title stands beside smaller type."""
    sizes = [column[min(column)].em for column in columns]
    is_short = len(grid.lines) <= tol.MAX_NOTE_LINES + 1 and not any(line.has_value for line in grid.lines)
    return is_short and max(sizes) > tol.HEADING_SIZE * min(sizes)


def _is_beside_address(first: _Entries, rest: list[_Entries]) -> bool:
    """Whether an address stands beside more of them, beside other text, or beside labels and their values."""
    if len(rest) == 1 and len(first) != len(rest[0]):
        return _is_address(first) or (
            tol.most(len(first) - len(rest[0]), len(first)) and _is_address(rest[0])
        )
    others = list(dropwhile(_is_address, rest))
    if len(others) != 2:
        return not others and _is_address(first)
    # A table would start with a header, not with such a pair.
    pairs = [(label.text, others[1][at].text) for at, label in others[0].items() if at in others[1]]
    is_paired = tol.nearly_all(len(pairs), len(others[0])) and not any(has_digit(label) for label, _ in pairs)
    return is_paired and bool(has_digit(pairs[0][1])) and _is_address(first)


def _is_address(column: _Entries) -> bool:
    """A name, then a street and a town. In a table's column of addresses, every row has one."""
    entries = list(column.values())
    has_name = any(not (has_digit(each.text) or each.is_label) for each in entries)
    places = sum(bool(is_address_line(each.text)) and not each.is_value for each in entries[1:])
    return len(entries) > 2 and _is_text(column) and has_name and 1 <= places <= tol.MAX_NOTE_LINES


def _are_staggered(grid: Grid, gutter: int) -> bool:
    """Whether two closely set blocks each keep to lines of their own."""
    left = [line for line, cells in zip(grid.lines, grid.cells, strict=True) if min(cells) < gutter]
    right = [line for line, cells in zip(grid.lines, grid.cells, strict=True) if max(cells) >= gutter]
    fewer, shared = min(len(left), len(right)), len(left) + len(right) - len(grid.lines)
    # Cells that are centred beside wrapped ones keep to lines of their own too, but stand far apart.
    close = [
        [one.gap_to(other) < tol.WRAP_GAP_EMS for one, other in pairwise(side)] for side in (left, right)
    ]
    is_close = all(tol.most(sum(side), len(side)) for side in close)
    return fewer >= tol.MIN_PROSE_LINES and is_close and not tol.most(shared, fewer)
