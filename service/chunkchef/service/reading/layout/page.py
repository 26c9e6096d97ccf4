"""Turns the words of a page into headings, paragraphs and tables, in reading order."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import median_low

from chunkchef.service.documents import Block
from chunkchef.service.reading.layout.blocks import gutter_between_blocks, staggered_blocks
from chunkchef.service.reading.layout.columns import Cells, cells_of, find_columns
from chunkchef.service.reading.layout.flows import find_flows
from chunkchef.service.reading.layout.headers import header_of
from chunkchef.service.reading.layout.lattices import find_lattices
from chunkchef.service.reading.layout.lines import Line, find_lines, is_list_marker, words_of
from chunkchef.service.reading.layout.prose import close_spaces, is_paragraph
from chunkchef.service.reading.layout.rows import Grid
from chunkchef.service.reading.layout.ruled import ruled_table
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.stretches import WRAP_GAP_EMS, is_header, stretch_at
from chunkchef.service.reading.layout.words import Box, Word
from chunkchef.service.reading.layout.writer import Writer

MAX_HEADING_CHARACTERS = 100
MAX_HEADING_LINES = 2
# A line with more is a row.
MAX_HEADING_PHRASES = 3
# Times the size of the page's usual type.
TITLE_SIZE = 1.6
HEADING_SIZE = 1.3
MAX_DEPTH = 8
# A box without height would make every distance in ems infinite.
MIN_HEIGHT = 1e-3
# A table that follows no more than this may go on from the page before.
PAGE_HEADER_BLOCKS = 1
FOOTER_LINES = 3
MIN_ROWS_TO_JOIN = 3

_has_letters = re.compile(r"[^\W\d]{2}").search


def lay_out(
    words: Sequence[Word],
    page_width: float,
    page_height: float,
    rules: Iterable[Box] = (),
    slope: float = 0.0,
) -> list[Block]:
    """The page's blocks.

    `rules` are the bounds of drawn lines, in points. `slope` is dy/dx of the lines of a skewed scan.
    """
    tidy = [
        Word(text, word.left, word.top, word.right, word.bottom, word.bold)
        for word in words
        if (text := " ".join(word.text.split()))
    ]
    levelled = [_levelled(word, slope) for word in tidy]
    source = {id(moved): word for moved, word in zip(levelled, tidy, strict=True)}

    def place(moved: Word) -> Box:
        word = source[id(moved)]
        return (
            word.left / page_width,
            word.top / page_height,
            word.right / page_width,
            word.bottom / page_height,
        )

    return arrange(levelled, rules, place)


def _levelled(word: Word, slope: float) -> Word:
    across = slope * (word.top + word.bottom) / 2
    middle = (word.top + word.bottom - slope * (word.left + word.right)) / 2
    half = max(word.bottom - word.top, MIN_HEIGHT) / 2
    return Word(word.text, word.left + across, middle - half, word.right + across, middle + half, word.bold)


def arrange(words: list[Word], rules: Iterable[Box], place: Callable[[Word], Box]) -> list[Block]:
    """Words must be level, trimmed and of some height. `place` gives one's box in fractions of the page."""
    if not words:
        return []
    page = _Page(words, Rules(rules), place)
    page.write_region(words, 0)
    return page.writer.blocks


class _Page:
    def __init__(self, words: list[Word], rules: Rules, place: Callable[[Word], Box]) -> None:
        self.rules = rules
        self.lattices = find_lattices(rules)
        self.writer = Writer(words, place)
        sample = words[:: len(words) // 60 + 1]
        self.usual_em = median_low([word.bottom - word.top for word in sample])
        self.mostly_bold = 2 * sum(word.bold for word in sample) > len(sample)

    def write_region(self, words: list[Word], depth: int) -> None:
        lines = find_lines(words, self.rules)
        done = 0
        for lattice in self.lattices:
            if table := ruled_table(lines, done, lattice):
                self._write_flows(lines[done : table.start], depth)
                self._write_table(table.header, table.rows)
                done = table.end
        self._write_flows(lines[done:], depth)

    def _write_flows(self, lines: list[Line], depth: int) -> None:
        if not lines:
            return
        close_spaces(lines, self.rules)
        sides = [x for lattice in self.lattices for x in (lattice.xs[0] - 1, lattice.xs[-1] + 1)]
        done = 0
        flows = (find_flows(lines, self.rules, sides) or staggered_blocks(lines)) if depth < MAX_DEPTH else []
        for flow in flows:
            self._write_lines(lines[done : flow.start], depth)
            inside = words_of(phrase for line in lines[flow.start : flow.end] for phrase in line.phrases)
            left = [word for word in inside if word.left < flow.gutter]
            self._write_sides(left, [word for word in inside if word.left >= flow.gutter], depth)
            done = flow.end
        self._write_lines(lines[done:], depth)

    def _write_sides(self, left: list[Word], right: list[Word], depth: int) -> None:
        for side in (right, left) if self.writer.right_to_left else (left, right):
            self.write_region(side, depth + 1)

    def _write_lines(self, lines: list[Line], depth: int) -> None:
        written = floor = index = 0
        while index < len(lines):
            if len(lines[index].phrases) == 1:
                index += 1
                continue
            start, index = stretch_at(lines, index, floor, self.rules)
            floor = index
            if grid := self._grid(lines[start:index]):
                self._write_text(lines[written:start])
                self._write_grid(grid, depth)
                written = index
            elif index - start == 1 and len(lines) - index <= FOOTER_LINES and _is_lone_header(lines[start]):
                self._write_text(lines[written:start])
                self._write_table({column: [head] for column, head in enumerate(lines[start].phrases)}, [])
                written = index
        self._write_text(lines[written:])

    def _grid(self, lines: list[Line]) -> Grid | None:
        """None if the lines are better left whole."""
        if len(lines) < 2:
            return None
        split = [line for line in lines if len(line.phrases) > 1]
        if all(_is_list_item(line) for line in split) or is_paragraph(lines):
            return None
        columns = find_columns(lines, self.rules)
        if len(columns) < 2:
            return None
        return Grid(lines, columns, cells_of(lines, columns, self.rules), self.rules)

    def _write_grid(self, grid: Grid, depth: int) -> None:
        if depth < MAX_DEPTH and (gutter := gutter_between_blocks(grid)):
            cells = [item for row in grid.cells for item in row.items()]
            left = words_of(phrase for column, cell in cells if column < gutter for phrase in cell)
            right = words_of(phrase for column, cell in cells if column >= gutter for phrase in cell)
            self._write_sides(left, right, depth)
            return
        if sum(len(row) > 1 for row in grid.cells) < 2 and len(grid.columns) < 3:
            self._write_text(grid.lines)
            return
        header_lines = grid.header_lines(opens_page=len(self.writer.blocks) <= PAGE_HEADER_BLOCKS)
        rows = grid.rows(header_lines)
        header = header_of(grid, header_lines, self.rules)
        if not header and len(grid.columns) == 2 and _are_plain_lines(grid, rows):
            self.writer.paragraph([line.phrases for line in grid.lines])
        else:
            self._write_table(header, rows)

    def _write_table(self, header: Cells, rows: list[Cells]) -> None:
        self.writer.table(header, _labels_gathered(rows))

    def _write_text(self, lines: list[Line]) -> None:
        start = 0
        for end in range(1, len(lines) + 1):
            if end == len(lines) or _parts_blocks(lines[end - 1], lines[end]):
                block = lines[start:end]
                if level := self._heading_level(block):
                    self.writer.heading(level, [line.phrases for line in block])
                else:
                    self.writer.paragraph([line.phrases for line in block])
                start = end

    def _heading_level(self, block: list[Line]) -> int:
        first = block[0]
        size = first.em / self.usual_em
        stands_out = size >= HEADING_SIZE or (first.bold and not self.mostly_bold and size > 0.95)
        if (
            not stands_out
            or len(first.phrases) > MAX_HEADING_PHRASES
            or len(block) > (MAX_HEADING_LINES if size >= HEADING_SIZE else 1)
        ):
            return 0
        phrases = [phrase for line in block for phrase in line.phrases]
        text = " ".join([phrase.text for phrase in phrases])
        if len(text) > MAX_HEADING_CHARACTERS or not _has_letters(text) or phrases[-1].is_value:
            return 0
        return 1 if size >= TITLE_SIZE else 2 if size >= HEADING_SIZE else 3


def _are_plain_lines(grid: Grid, rows: list[Cells]) -> bool:
    """Whether two columns are labels and their values, or too few rows to show which lines are one."""
    if all(row[0][-1].text.endswith(":") for row in rows if len(row) > 1):
        return True
    is_short = sum(len(cells) > 1 for cells in grid.cells) < MIN_ROWS_TO_JOIN
    return is_short and len(rows) < len(grid.lines) and not (any(grid.ruled) or grid.value_columns)


def _is_lone_header(line: Line) -> bool:
    """Whether a line at the foot of a page may head rows that start on the next."""
    return line.bold and len(line.phrases) > MAX_HEADING_PHRASES and is_header(line)


def _is_list_item(line: Line) -> bool:
    marker, text = line.phrases[:2]
    return len(line.phrases) == 2 and bool(is_list_marker(marker.text)) and not text.is_value


def _parts_blocks(above: Line, line: Line) -> bool:
    return (
        above.gap_to(line) > WRAP_GAP_EMS + 0.1
        or max(above.em, line.em)
        > (1.1 if above.bold and line.bold else HEADING_SIZE) * min(above.em, line.em)
        or (above.bold != line.bold and above.gap_to(line) > 0.45)
    )


def _labels_gathered(rows: list[Cells]) -> list[Cells]:
    """A group's label with a remark at the far end of its line becomes a row with one cell."""
    if not any(len(row) == 2 for row in rows) or max(map(len, rows)) < 3:
        return rows
    last = max(map(max, rows))
    ends = [row[last][0].is_value for row in rows if last in row]
    if last < 3 or 2 * sum(ends) < len(ends):
        return rows
    return [
        {0: row[0] + row[last]}
        if row.keys() == {0, last} and _is_remark(row[last][0].text) and not row[0][0].is_value
        else row
        for row in rows
    ]


def _is_remark(text: str) -> bool:
    return len(text) > 8 and not any(map(str.isdigit, text))
