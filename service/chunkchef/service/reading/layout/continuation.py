"""Gives a table that runs over a page break its header again."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.documents import Block, Page, Paragraph, Role, Row, Table, pack_boxes, unpack_boxes

# What may stand between two parts of a table: a page's footer, and the next one's header.
MAX_FURNITURE_LINES = 10
FOOTER_COLUMNS = 3
SAMPLE_ROWS = 25
# As a share of the page's width.
ALIGNED = 0.012

_PHRASE = re.compile(r"\S+(?: \S+)*")

# A column's left and right edge.
_Edges = tuple[float, float]


class _Part(Struct, frozen=True, kw_only=True, dict=True):
    """A table, or a single row that was left as a line."""

    # Its block in the page, and its line if that is a paragraph.
    index: int
    line: int | None = None
    header: Row
    rows: list[Row]
    lines_above: int
    lines_below: int

    @property
    def has_header(self) -> bool:
        return any(self.header.cells)

    @property
    def is_small(self) -> bool:
        return len(self.rows) <= 1

    @cached_property
    def columns(self) -> list[list[Row]]:
        """The rows that fill each column, leaving out the labels of groups."""
        rows = [row for row in self.rows if sum(map(bool, row.cells)) > 1]
        return [
            [row for row in rows if row.cells[column]][:SAMPLE_ROWS]
            for column in range(len(self.header.cells))
        ]

    def numbers(self, column: int) -> float:
        """The share of a column's cells that have more digits than letters."""
        texts = [row.cells[column] for row in self.columns[column]]
        return sum(sum(map(str.isdigit, text)) > sum(map(str.isalpha, text)) for text in texts) / len(texts)

    @cached_property
    def edges(self) -> list[_Edges | None]:
        """For each column, the middle one of its cells' left edges and of their right edges."""
        boxes = {id(row): row for rows in [*self.columns, [self.header]] for row in rows}
        unpacked = {key: unpack_boxes(row.boxes) for key, row in boxes.items()}
        edges: list[_Edges | None] = []
        for column, rows in enumerate(self.columns):
            found = [
                words
                for row in rows or [self.header]
                if (words := [box for box in unpacked[id(row)] if box.cell == column])
            ]
            lefts = sorted(min(word.left for word in words) for words in found)
            rights = sorted(max(word.right for word in words) for words in found)
            edges.append((lefts[len(found) // 2], rights[len(found) // 2]) if found else None)
        return edges


def carry_headers(pages: Sequence[Page]) -> list[Page]:
    """The pages, with the header put on each table that goes on from the page before without one."""
    carried: list[Page] = []
    above: _Part | None = None
    for page in pages:
        parts = _parts(page)
        continued = None
        for part in _opening(page, parts) if above else ():
            assert above
            if part.rows and sorted(part.rows[0].cells) == sorted(above.header.cells):
                page = _with_table(page, part, [replace(part.rows[0], role=Role.HEADER), *part.rows[1:]])
                parts = _parts(page)
                break
            if columns := _matched(part, above):
                continued = part
                header = Row(list(above.header.cells), Role.HEADER)
                rows = [_in_columns(row, columns, len(header.cells)) for row in part.rows]
                page = _with_table(page, part, [header, *rows])
                break
        carried.append(page)
        closing = _closing(parts, continued)
        if closing is None or closing is not continued:
            above = closing
    return carried


def _lines(blocks: Sequence[Block]) -> int:
    return sum(any(row.cells) for block in blocks for row in block.rows)


def _parts(page: Page) -> list[_Part]:
    return [
        _Part(
            index=index,
            header=block.header,
            rows=block.rows[1:],
            lines_above=_lines(page.blocks[:index]),
            lines_below=_lines(page.blocks[index + 1 :]),
        )
        for index, block in enumerate(page.blocks)
        if isinstance(block, Table)
    ]


def _opening(page: Page, parts: list[_Part]) -> list[_Part]:
    """What may go on from the page before: rows without a header, near the top and above any header."""
    # A page's own header may have come out as a small table.
    end = next((part.index for part in parts if part.has_header and not part.is_small), len(page.blocks))
    lone = [
        _Part(
            index=index,
            line=line,
            header=Row([""] * len(cut.cells)),
            rows=[cut],
            lines_above=_lines(page.blocks[:index]) + line,
            lines_below=_lines(page.blocks[index:]) - line - 1,
        )
        for index, block in enumerate(page.blocks[: min(end, MAX_FURNITURE_LINES + 1)])
        if isinstance(block, Paragraph)
        for line, row in enumerate(block.rows[: MAX_FURNITURE_LINES + 1])
        if row.boxes and row.cells[0].count("  ") > 1 and (cut := _cut_at_gaps(row))
    ]
    candidates = [part for part in parts if part.index < end and not part.has_header] + lone
    return [part for part in candidates[:MAX_FURNITURE_LINES] if part.lines_above <= MAX_FURNITURE_LINES]


def _cut_at_gaps(line: Row) -> Row:
    phrases = list(_PHRASE.finditer(line.cells[0]))
    boxes = [
        box._replace(cell=cell, start=box.start - phrase.start(), end=box.end - phrase.start())
        for cell, phrase in enumerate(phrases)
        for box in unpack_boxes(line.boxes)
        if phrase.start() <= box.start < phrase.end()
    ]
    return Row([phrase[0] for phrase in phrases], Role.RECORD, pack_boxes(boxes))


def _closing(parts: list[_Part], continued: _Part | None) -> _Part | None:
    """The last table that may go on. What follows it may be a footer that came out as a small table."""
    headed = [part for part in parts if part.has_header and (not continued or part.index > continued.index)]
    widest = max([len(part.header.cells) for part in headed], default=0)
    large = [
        part for part in headed if not part.is_small or len(part.header.cells) == widest > FOOTER_COLUMNS
    ]
    last = large[-1] if large else continued or (headed[-1] if headed else None)
    return last if last and last.lines_below <= MAX_FURNITURE_LINES else None


def _matched(part: _Part, above: _Part) -> list[int]:
    """For each column of `part`, the one of `above` that it continues; nothing if it is another table."""
    width = len(above.columns)
    if any(part.edges) and any(above.edges):
        columns, aligned = _nearest_columns(part.edges, above.edges)
    elif part.line is None and len(part.columns) == width:
        # A provider's OCR gives no positions.
        columns, aligned = list(range(width)), [True] * width
    else:
        return []
    # The labels of totals make columns of their own, which prove nothing.
    main = [own for own, cells in enumerate(part.columns) if len(cells) > min(3, len(part.rows) / 2)]
    differs = any(
        len(above.columns[columns[own]]) > 0 and abs(part.numbers(own) - above.numbers(columns[own])) > 0.85
        for own in main
    )
    is_in_order = columns == sorted(columns) and len({columns[own] for own in main}) == len(main)
    is_aligned = 3 * sum(aligned[own] for own in main) >= 2 * len(main) and 2 * len(main) > width
    return columns if is_in_order and is_aligned and not differs else []


def _nearest_columns(own: list[_Edges | None], above: list[_Edges | None]) -> tuple[list[int], list[bool]]:
    columns, aligned = [0], []
    for edges in own:
        distances = [(_distance(edges, other), index) for index, other in enumerate(above) if edges and other]
        distance, column = min(distances, default=(1.0, columns[-1]))
        columns.append(column)
        aligned.append(distance < ALIGNED)
    return columns[1:], aligned


def _distance(one: _Edges, other: _Edges) -> float:
    left, right = one[0] - other[0], one[1] - other[1]
    return min(abs(left), abs(right), abs(left + right) / 2)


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


def _with_table(page: Page, part: _Part, rows: list[Row]) -> Page:
    blocks: list[Block] = [Table(rows)]
    if part.line is not None:
        lines = page.blocks[part.index].rows
        blocks = [Paragraph(lines[: part.line]), *blocks, Paragraph(lines[part.line + 1 :])]
    kept = [block for block in blocks if block.rows]
    return replace(page, blocks=[*page.blocks[: part.index], *kept, *page.blocks[part.index + 1 :]])
