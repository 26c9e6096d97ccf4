"""Gives a table that runs over a page break its header again."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct, structs

from chunkchef.service.documents import Page, WordBox, pack_boxes, unpack_boxes
from chunkchef.service.reading.layout.writer import WIDE_GAP

# What may stand between two parts of a table: a page's footer, and the next one's header.
MAX_FURNITURE_LINES = 10
FOOTER_COLUMNS = 3
SAMPLE_ROWS = 25
# As a share of the page's width.
ALIGNED = 0.012

_TABLE = re.compile(r"^(\|.*\|)\n\|(?:-+\|)+((?:\n\|.*)*)", re.MULTILINE)
_CELL = re.compile(r"(?<=\|) ((?:\\\||[^|])*?) (?=\|)")
_LONE_ROW = re.compile(rf"^(?!\|)(?:\S++(?: \S++)*+{WIDE_GAP}){{2}}.+", re.MULTILINE)
_PHRASE = re.compile(r"(\S+(?: \S+)*)")

# Where a cell's text starts and ends; where a column's left and right edges are.
_Cell = tuple[int, int]
_Edges = tuple[float, float]


class _Part(Struct, frozen=True, kw_only=True, dict=True):
    """A table, or a single row that was left as a line, in a page's text."""

    page: Page
    start: int
    end: int
    header: str
    body_start: int

    @property
    def has_header(self) -> bool:
        return bool(self.header.strip("| "))

    @property
    def is_small(self) -> bool:
        return self.page.text.count("\n", self.body_start, self.end) <= 1

    @cached_property
    def columns(self) -> list[list[_Cell]]:
        """The filled cells of each column, leaving out the labels of groups."""
        rows = [row for row in self.rows if sum(start < end for start, end in row) > 1]
        width = len(_CELL.findall(self.header)) or len(self.rows[0])
        return [
            [cell for row in rows for cell in row[column : column + 1] if cell[0] < cell[1]]
            for column in range(width)
        ]

    def numbers(self, column: int) -> float:
        """The share of a column's cells that have more digits than letters."""
        texts = [self.page.text[start:end] for start, end in self.columns[column][:SAMPLE_ROWS]]
        return sum(sum(map(str.isdigit, text)) > sum(map(str.isalpha, text)) for text in texts) / len(texts)

    @cached_property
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
                if _repeats_header(part, above):
                    page = _with_own_header(part)
                    parts = _parts(page)
                    break
                edges = edges or _edges(above)
                if columns := _matched(part, above, edges):
                    continued = part
                    page = _with_header(part, above.header, columns)
                    break
        carried.append(page)
        closing = _closing(parts, continued)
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
    # A page's own header may have come out as a small table.
    end = next((part.start for part in parts if part.has_header and not part.is_small), len(page.text))
    lone = [
        _Part(page=page, start=row.start(), end=row.end(), header="", body_start=row.start())
        for row in _LONE_ROW.finditer(page.text, 0, end)
    ]
    candidates = [part for part in parts if part.start < end and not part.has_header] + lone
    return [
        part
        for part in candidates[:MAX_FURNITURE_LINES]
        if _lines(page.text[: part.start]) <= MAX_FURNITURE_LINES
    ]


def _closing(parts: list[_Part], continued: _Part | None) -> _Part | None:
    """The last table that may go on. What follows it may be a footer that came out as a small table."""
    headed = [part for part in parts if part.has_header and (not continued or part.start > continued.start)]
    widest = max([part.header.count(" |") for part in headed], default=0)
    large = [
        part for part in headed if not part.is_small or part.header.count(" |") == widest > FOOTER_COLUMNS
    ]
    last = large[-1] if large else continued or (headed[-1] if headed else None)
    return last if last and _lines(last.page.text[last.end :]) <= MAX_FURNITURE_LINES else None


def _repeats_header(part: _Part, above: _Part) -> bool:
    """Whether the first row is the header again, in any order, but with nothing to tell it from the rows."""
    first = part.page.text[part.body_start + 1 : part.end].partition("\n")[0]
    return sorted(_CELL.findall(first)) == sorted(_CELL.findall(above.header))


def _with_own_header(part: _Part) -> Page:
    text = part.page.text
    rule = text[part.start + len(part.header) : part.body_start]
    first, newline, rest = text[part.body_start + 1 : part.end].partition("\n")
    first_end = part.body_start + 1 + len(first)

    def moved(box: WordBox) -> WordBox:
        shift = 0 if box.start < part.start else len(part.header) + 1 + len(rule) * (box.start < first_end)
        return box._replace(start=box.start - shift, end=box.end - shift)

    return structs.replace(
        part.page,
        text=f"{text[: part.start]}{first}{rule}{newline}{rest}{text[part.end :]}",
        boxes=pack_boxes(map(moved, unpack_boxes(part.page.boxes))),
    )


def _edges(part: _Part) -> list[_Edges | None]:
    """For each column, the middle one of its cells' left edges and of their right edges."""
    boxes = unpack_boxes(part.page.boxes)
    starts = [box.start for box in boxes]
    header = [cell.span(1) for cell in _CELL.finditer(part.page.text, part.start, part.body_start)]
    edges: list[_Edges | None] = []
    for column, cells in enumerate(part.columns):
        found = [
            words
            for start, end in cells[:SAMPLE_ROWS] or header[column : column + 1]
            if (words := boxes[bisect_left(starts, start) : bisect_left(starts, end)])
        ]
        lefts = sorted(min(word.x for word in words) for words in found)
        rights = sorted(max(word.x + word.width for word in words) for words in found)
        edges.append((lefts[len(found) // 2], rights[len(found) // 2]) if found else None)
    return edges


def _matched(part: _Part, above: _Part, edges: list[_Edges | None]) -> list[int]:
    """For each column of `part`, the one of `above` that it continues; nothing if it is another table."""
    if part.page.boxes and above.page.boxes:
        columns, aligned = _nearest_columns(_edges(part), edges)
    elif part.header and len(part.columns) == len(edges):
        # A provider's OCR gives no positions.
        columns, aligned = list(range(len(edges))), [True] * len(edges)
    else:
        return []
    # The labels of totals make columns of their own, which prove nothing.
    main = [own for own, cells in enumerate(part.columns) if len(cells) > min(3, len(part.rows) / 2)]
    differs = any(
        len(above.columns[columns[own]]) > 0 and abs(part.numbers(own) - above.numbers(columns[own])) > 0.85
        for own in main
    )
    is_in_order = columns == sorted(columns) and len({columns[own] for own in main}) == len(main)
    is_aligned = 3 * sum(aligned[own] for own in main) >= 2 * len(main) and 2 * len(main) > len(edges)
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
    for row in part.rows:
        line = "\n|"
        for column in range(width):
            filled = [
                cell for at, cell in zip(columns, row, strict=False) if at == column and cell[0] < cell[1]
            ]
            for start, end in filled or [(0, 0)]:
                kept += moved(start, end, size + len(line) + 1)
                line += f" {page.text[start:end]}"
            line += " |"
        pieces.append(line)
        size += len(line)
    if after := page.text[part.end :].lstrip("\n"):
        kept += moved(len(page.text) - len(after), len(page.text), size + 2)
        pieces.append(f"\n\n{after}")
    return structs.replace(page, text="".join(pieces), boxes=pack_boxes(kept))
