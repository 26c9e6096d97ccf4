"""Gives a table that runs over a page break its header again."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct, structs

from chunkchef.service.documents import Page, WordBox, pack_boxes, unpack_boxes
from chunkchef.service.reading.layout.writer import WIDE_GAP

# What may stand between two parts of a table: a page's footer, and the next one's header.
MAX_FURNITURE_LINES = 10
SAMPLE_ROWS = 25
# As a share of the page's width.
ALIGNED = 0.012

_TABLE = re.compile(r"^(\|.*\|)\n\|(?:-+\|)+((?:\n\|.*)*)", re.MULTILINE)
_CELL = re.compile(r"(?<=\|) ((?:\\\||[^|])*?) (?=\|)")
_LONE_ROW = re.compile(rf"^(?!\|).+{WIDE_GAP}.+{WIDE_GAP}.*\d.*$", re.MULTILINE)
_PHRASE = re.compile(r"(\S+(?: \S+)*)")

# Where a cell's text starts and ends; where a column's left and right edges are.
_Cell = tuple[int, int]
_Edges = tuple[float, float]


class _Part(Struct, frozen=True, kw_only=True):
    """A table, or a single row that was left as a line, in a page's text."""

    page: Page
    start: int
    end: int
    header: str
    body_start: int

    @property
    def has_header(self) -> bool:
        return bool(self.header.strip("| "))

    def rows(self) -> list[list[_Cell]]:
        text, position = self.page.text, self.body_start
        pattern = _CELL if self.header else _PHRASE
        rows = []
        for line in text[position : self.end].split("\n"):
            if line:
                rows.append([cell.span(1) for cell in pattern.finditer(text, position, position + len(line))])
            position += len(line) + 1
        return rows


def carry_headers(pages: Sequence[Page]) -> list[Page]:
    """The pages, with the header put on each table that goes on from the page before without one."""
    carried: list[Page] = []
    above: _Part | None = None
    edges: list[_Edges | None] = []
    for page in pages:
        parts = _parts(page) if len(pages) > 1 else []
        continued = None
        if above:
            for part in _opening(page, parts):
                edges = edges or _edges(above, with_header=True)
                if columns := _matched(part, above, edges):
                    continued = part
                    page = _with_header(part, above.header, columns)
                    break
        carried.append(page)
        closing = _closing(page, parts, continued)
        if closing is None or closing is not continued:
            above, edges = closing, []
    return carried


def _parts(page: Page) -> list[_Part]:
    return [
        _Part(page=page, start=table.start(), end=table.end(), header=table[1], body_start=table.start(2))
        for table in _TABLE.finditer(page.text)
    ]


def _lines(text: str) -> int:
    return sum(bool(line.strip("|- ")) for line in text.split("\n"))


def _opening(page: Page, parts: list[_Part]) -> list[_Part]:
    """What may go on from the page before: rows without a header, near the top and above any header."""
    end = next((part.start for part in parts if part.has_header), len(page.text))
    lone = [
        _Part(page=page, start=row.start(), end=row.end(), header="", body_start=row.start())
        for row in _LONE_ROW.finditer(page.text, 0, end)
    ]
    candidates = [part for part in parts if part.start < end] + lone
    return [
        part
        for part in candidates[:MAX_FURNITURE_LINES]
        if _lines(page.text[: part.start]) <= MAX_FURNITURE_LINES
    ]


def _closing(page: Page, parts: list[_Part], continued: _Part | None) -> _Part | None:
    last = next((part for part in reversed(parts) if part.has_header), continued)
    return last if last and _lines(last.page.text[last.end :]) <= MAX_FURNITURE_LINES else None


def _edges(part: _Part, *, with_header: bool) -> list[_Edges | None]:
    """For each column, the middle one of its cells' left edges and of their right edges."""
    boxes = unpack_boxes(part.page.boxes)
    starts = [box.start for box in boxes]
    rows = part.rows()
    rows = [row for row in rows if sum(start < end for start, end in row) > 1][:SAMPLE_ROWS]
    header = [
        cell.span(1) for cell in _CELL.finditer(part.page.text, part.start, part.start + len(part.header))
    ]
    edges: list[_Edges | None] = []
    for column in range(len(header) or len(rows[0])):
        cells = [row[column] for row in rows if column < len(row) and row[column][0] < row[column][1]]
        if not cells and with_header:
            cells = [header[column]]
        found = [
            words
            for start, end in cells
            if (words := boxes[bisect_left(starts, start) : bisect_left(starts, end)])
        ]
        lefts = sorted(min(word.x for word in words) for words in found)
        rights = sorted(max(word.x + word.width for word in words) for words in found)
        edges.append((lefts[len(found) // 2], rights[len(found) // 2]) if found else None)
    return edges


def _matched(part: _Part, above: _Part, edges: list[_Edges | None]) -> list[int]:
    """For each column of `part`, the one of `above` that it continues; nothing if it is another table."""
    if not part.page.boxes or not above.page.boxes:
        # A provider's OCR gives no positions.
        same_width = len(_CELL.findall(part.header)) == len(edges)
        return list(range(len(edges))) if same_width else []
    columns: list[int] = []
    aligned = 0
    for own in _edges(part, with_header=False):
        if own is None:
            columns.append(columns[-1] + 1 if columns else 0)
            continue
        distances = [(_distance(own, other), index) for index, other in enumerate(edges) if other]
        distance, index = min(distances, default=(1.0, 0))
        aligned += distance < ALIGNED
        columns.append(index)
    in_order = columns == sorted(set(columns)) and columns[-1] < len(edges)
    if in_order and 3 * aligned >= 2 * len(columns) and 2 * len(columns) > len(edges):
        return columns
    return []


def _distance(one: _Edges, other: _Edges) -> float:
    left, right = one[0] - other[0], one[1] - other[1]
    return min(abs(left), abs(right), abs(left + right) / 2)


def _with_header(part: _Part, header: str, columns: list[int]) -> Page:
    page, width = part.page, len(_CELL.findall(header))
    boxes = unpack_boxes(page.boxes)
    starts = [box.start for box in boxes]

    def moved(start: int, end: int, to: int) -> list[WordBox]:
        inside = boxes[bisect_left(starts, start) : bisect_left(starts, end)]
        return [WordBox(box.start + to - start, box.end + to - start, *box[2:]) for box in inside]

    before = page.text[: part.start].rstrip("\n")
    pieces = [f"{before}\n\n" if before else "", header, "\n|" + "---|" * width]
    size = sum(map(len, pieces))
    kept = moved(0, part.start, 0)
    for row in part.rows():
        cells = dict(zip(columns, row, strict=False))
        line = "\n|"
        for column in range(width):
            start, end = cells.get(column, (0, 0))
            kept += moved(start, end, size + len(line) + 1)
            line += f" {page.text[start:end]} |"
        pieces.append(line)
        size += len(line)
    if after := page.text[part.end :].lstrip("\n"):
        kept += moved(len(page.text) - len(after), len(page.text), size + 2)
        pieces.append(f"\n\n{after}")
    return structs.replace(page, text="".join(pieces), boxes=pack_boxes(kept))
