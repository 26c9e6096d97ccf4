"""Pages to pages, on which a table that runs over a page break has its header again."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import median_low

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.documents import Block, Page, Paragraph, Role, Row, Table, pack_boxes, unpack_boxes
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.blocks import WIDE_GAP
from chunkchef.service.reading.layout.cut_rows import mend_cut_rows
from chunkchef.service.reading.layout.spelling import is_value

_PHRASE = re.compile(r"\S+(?: \S+)*")

# A column's left and right edge.
_Edges = tuple[float, float]


class _TablePart(Struct, frozen=True, dict=True):
    """A table on one page, or a single row that was left as a line of a paragraph."""

    table: Table
    # The index of its block in the page, and of its line if that is a paragraph.
    block: int
    line: int | None = None

    @property
    def has_header(self) -> bool:
        return any(self.table.header.cells)

    @property
    def is_small(self) -> bool:
        """A page's own header or footer may have come out as such a table."""
        return len(self.table.rows) <= 2

    @cached_property
    def sample(self) -> list[Row]:
        """Without the labels of groups."""
        return [row for row in self.table.rows[1 : 2 * tol.SAMPLE_ROWS] if sum(map(bool, row.cells)) > 1]

    def texts(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.sample if row.cells[column]]

    @cached_property
    def edges(self) -> list[_Edges | None]:
        """For each column, where most of its cells start and end. For an empty one, where its head does."""
        cells = list(map(_cell_edges, self.sample))
        heads = _cell_edges(self.table.header)
        edges: list[_Edges | None] = []
        for column in range(len(self.table.header.cells)):
            found = [row[column] for row in cells if column in row]
            lefts, rights = [left for left, _ in found], [right for _, right in found]
            edges.append((median_low(lefts), median_low(rights)) if found else heads.get(column))
        return edges


def carry_headers(pages: Sequence[Page]) -> list[Page]:
    """The pages, with the header put on each table that goes on from the page before without one.

    A row or a merged cell that the break cuts is made whole. The pages that are given stay as they are.
    """
    carried = [replace(page, blocks=[_copy(block) for block in page.blocks]) for page in pages]
    # The last table so far that has a header of its own, and its part on the page before.
    headed: _TablePart | None = None
    above: Table | None = None
    for page in carried:
        continued = _continue(page.blocks, headed) if headed else None
        if (
            above
            and continued
            and not mend_cut_rows(above, continued.table)
            and not continued.table.header.boxes
        ):
            del page.blocks[continued.block]
            continued = None
        closing = _closing(page.blocks, continued)
        above = closing.table if closing else None
        if not (closing and closing is continued) or closing.table.header.boxes:
            headed = closing
    return carried


def _copy(block: Block) -> Block:
    return replace(block, rows=list(block.rows)) if isinstance(block, Table) else block


def _count_lines(blocks: Sequence[Block]) -> int:
    return sum(any(row.cells) for block in blocks for row in block.rows[: tol.MAX_FURNITURE_LINES + 2])


def _continue(blocks: list[Block], above: _TablePart) -> _TablePart | None:
    """Finds the table that goes on from `above` at the top of a page, and gives it its header in `blocks`."""
    heads = above.table.header.cells
    for part in _openings(blocks):
        header, *rows = part.table.rows
        if part.has_header:
            if header.cells == heads:
                return part
            if part.is_small:
                continue
            return None
        if rows and sorted(rows[0].cells) == sorted(heads):
            # The header again, perhaps in another order, but with nothing to tell it from the rows.
            return _put(blocks, part, [replace(rows[0], role=Role.HEADER), *rows[1:]])
        if columns := _matched(part, above):
            rows = [_in_columns(row, columns, len(heads)) for row in rows]
            return _put(blocks, part, [Row(list(heads), Role.HEADER), *rows])
    return None


def _openings(blocks: list[Block]) -> Iterator[_TablePart]:
    """What may go on from the page before: the tables and lone rows near the top."""
    lines = 0
    for index, block in enumerate(blocks):
        if isinstance(block, Table):
            yield _TablePart(block, index)
        elif isinstance(block, Paragraph):
            for line, row in enumerate(block.rows[: tol.MAX_FURNITURE_LINES + 1 - lines]):
                if row.boxes and row.cells[0].count(WIDE_GAP) + 1 >= tol.MIN_ROW_CELLS:
                    cut = _cut_at_gaps(row)
                    yield _TablePart(Table([Row([""] * len(cut.cells)), cut]), index, line)
        lines += _count_lines([block])
        if lines > tol.MAX_FURNITURE_LINES:
            return


def _closing(blocks: list[Block], continued: _TablePart | None) -> _TablePart | None:
    """The last table that may go on."""
    start = continued.block + 1 if continued else 0
    parts = [
        _TablePart(block, at) for at, block in enumerate(blocks[start:], start) if isinstance(block, Table)
    ]
    headed = [part for part in parts if part.has_header]
    large = [part for part in headed if not part.is_small or len(part.table.header.cells) > tol.MIN_ROW_CELLS]
    last = large[-1] if large else continued or (headed[-1] if headed else None)
    return last if last and _count_lines(blocks[last.block + 1 :]) <= tol.MAX_FURNITURE_LINES else None


def _matched(part: _TablePart, above: _TablePart) -> list[int]:
    """For each column of `part`, the one of `above` that it continues; nothing if it is another table."""
    width = len(above.edges)
    if any(part.edges) and any(above.edges):
        columns, aligned = _nearest_columns(part.edges, above.edges)
    elif part.line is None and len(part.edges) == width:
        # A provider's OCR gives no positions.
        columns, aligned = list(range(width)), [True] * width
    else:
        return []
    # The labels of totals make columns of their own, which prove nothing.
    main = [
        own
        for own in range(len(columns))
        if len(part.texts(own)) >= min(tol.MIN_ROW_CELLS + 1, len(part.sample) / 2) > 0
    ]
    is_in_order = columns == sorted(columns) and len({columns[own] for own in main}) == len(main)
    is_aligned = tol.nearly_all(sum(aligned[own] for own in main), len(main)) and tol.most(
        sum(aligned), width
    )
    is_alike = not any(_differ(part.texts(own), above.texts(columns[own])) for own in main)
    return columns if is_in_order and is_aligned and is_alike else []


def _differ(one: list[str], other: list[str]) -> bool:
    """Whether one column holds only values, and the other none."""
    kinds = [{is_value(text) is not None for text in texts} for texts in (one, other)]
    return all(kinds) and kinds[0].isdisjoint(kinds[1])


def _cell_edges(row: Row) -> dict[int, _Edges]:
    edges: dict[int, _Edges] = {}
    for box in unpack_boxes(row.boxes):
        left, right = edges.get(box.cell, (box.left, box.right))
        edges[box.cell] = min(left, box.left), max(right, box.right)
    return edges


def _nearest_columns(own: list[_Edges | None], above: list[_Edges | None]) -> tuple[list[int], list[bool]]:
    """For each of `own`, the nearest of `above`, and whether the two are aligned."""
    columns, aligned = [0], []
    for edges in own:
        distances = [(_distance(edges, other), index) for index, other in enumerate(above) if edges and other]
        distance, column = min(distances, default=(1.0, columns[-1]))
        columns.append(column)
        aligned.append(distance < tol.SAME_COLUMN_SHARE)
    return columns[1:], aligned


def _distance(one: _Edges, other: _Edges) -> float:
    left, right = one[0] - other[0], one[1] - other[1]
    return min(abs(left), abs(right), abs(left + right) / 2)


def _cut_at_gaps(line: Row) -> Row:
    phrases = list(_PHRASE.finditer(line.cells[0]))
    boxes = [
        box._replace(cell=cell, start=box.start - phrase.start(), end=box.end - phrase.start())
        for cell, phrase in enumerate(phrases)
        for box in unpack_boxes(line.boxes)
        if phrase.start() <= box.start < phrase.end()
    ]
    return Row([phrase[0] for phrase in phrases], Role.RECORD, pack_boxes(boxes))


def _in_columns(row: Row, columns: list[int], width: int) -> Row:
    if columns == list(range(width)):
        return row
    cells, starts = [""] * width, []
    for text, column in zip(row.cells, columns, strict=True):
        cells[column] += " " if text and cells[column] else ""
        starts.append(len(cells[column]))
        cells[column] += text
    boxes = [
        box._replace(
            cell=columns[box.cell], start=box.start + starts[box.cell], end=box.end + starts[box.cell]
        )
        for box in unpack_boxes(row.boxes)
    ]
    return Row(cells, Role.RECORD, pack_boxes(boxes))


def _put(blocks: list[Block], part: _TablePart, rows: list[Row]) -> _TablePart:
    """Puts a table of these rows in the part's place."""
    table, lines = Table(rows), blocks[part.block].rows
    before, after = ([], []) if part.line is None else (lines[: part.line], lines[part.line + 1 :])
    made: list[Block] = [Paragraph(before), table, Paragraph(after)]
    blocks[part.block : part.block + 1] = [block for block in made if block.rows]
    return _TablePart(table, part.block + bool(before))
