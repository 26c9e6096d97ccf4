"""The chain of steps from a page's words to its blocks.

words ─→ lines ─┬→ boxed tables
                ├→ panels ─→ each from the start
                └→ stretches ─→ grid ─┬→ sides ─→ each from the start
                                      └→ header and rows
"""

from collections.abc import Callable, Iterable, Sequence

from chunkchef.service.documents import Block
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.blocks import PageBlocks
from chunkchef.service.reading.layout.boxed import lattice_to_tables
from chunkchef.service.reading.layout.grids import Cells, Grid, lines_to_grid
from chunkchef.service.reading.layout.lattices import rules_to_lattices
from chunkchef.service.reading.layout.lines import Line, words_to_lines
from chunkchef.service.reading.layout.panels import lines_to_panels
from chunkchef.service.reading.layout.phrases import words_of
from chunkchef.service.reading.layout.rows import grid_to_rows, with_labels_gathered
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.sides import grid_to_sides
from chunkchef.service.reading.layout.stretches import lines_to_stretches
from chunkchef.service.reading.layout.tiers import grid_to_header
from chunkchef.service.reading.layout.typed_rules import words_to_typed_rules
from chunkchef.service.reading.layout.words import Box, Word

# A box without height would make every distance in ems infinite.
_LEAST_HEIGHT = 1e-3


def lay_out(
    words: Sequence[Word],
    page_width: float,
    page_height: float,
    rules: Iterable[Box] = (),
    slope: float = 0.0,
) -> list[Block]:
    """`rules` are the bounds of drawn lines, in points. `slope` is dy/dx of the lines of a skewed scan."""

    def levelled(word: Word, text: str) -> Word:
        across, middle = slope * word.middle, word.middle - slope * (word.left + word.right) / 2
        half = max(word.em, _LEAST_HEIGHT) / 2
        return Word(text, word.left + across, middle - half, word.right + across, middle + half, word.bold)

    def place(word: Word) -> Box:
        middle = (word.middle + slope * (word.left + word.right) / 2) / (1 + slope**2)
        left, right = word.left - slope * middle, word.right - slope * middle
        top, bottom = middle - word.em / 2, middle + word.em / 2
        return left / page_width, top / page_height, right / page_width, bottom / page_height

    level = [levelled(word, text) for word in words if (text := " ".join(word.text.split()))]
    return arrange(level, rules, place)


def arrange(words: list[Word], rules: Iterable[Box], place: Callable[[Word], Box]) -> list[Block]:
    """Words must be level, trimmed and of some height. `place` gives one's box in fractions of the page."""
    words, typed_rules = words_to_typed_rules(words)
    if not words:
        return []
    made = PageBlocks(words, place)
    _PageLayout(made, Rules([*rules, *typed_rules])).add_words(words, 0)
    return made.blocks


class _PageLayout:
    """`depth` counts the panels and sides that the words are within."""

    def __init__(self, made: PageBlocks, rules: Rules) -> None:
        self._made, self._rules = made, rules
        self._lattices = rules_to_lattices(rules)

    def add_words(self, words: list[Word], depth: int) -> None:
        lines = words_to_lines(words, self._rules)
        done = 0
        for lattice in self._lattices:
            for table in lattice_to_tables(lattice, lines, done) if lattice.is_grid else ():
                self._add_panels(lines[done : table.start], depth)
                self._made.add_table(table.header, with_labels_gathered(table.rows))
                done = table.end
        self._add_panels(lines[done:], depth)

    def _add_panels(self, lines: list[Line], depth: int) -> None:
        done = 0
        may_cut = lines and depth < tol.MAX_NESTED_PANELS
        for panels in lines_to_panels(lines, self._rules, self._lattices) if may_cut else ():
            self._add_stretches(lines[done : panels.start], depth)
            words = words_of(phrase for line in lines[panels.start : panels.end] for phrase in line.phrases)
            left = [word for word in words if word.left < panels.gutter]
            self._add_sides(left, [word for word in words if word.left >= panels.gutter], depth)
            done = panels.end
        self._add_stretches(lines[done:], depth)

    def _add_sides(self, left: list[Word], right: list[Word], depth: int) -> None:
        for side in (right, left) if self._made.right_to_left else (left, right):
            self.add_words(side, depth + 1)

    def _add_stretches(self, lines: list[Line], depth: int) -> None:
        text: list[Line] = []
        for stretch in lines_to_stretches(lines, self._rules):
            grid = lines_to_grid(stretch, self._rules, opens_page=len(self._made.blocks) <= 1)
            sides = grid_to_sides(grid) if grid and depth < tol.MAX_NESTED_PANELS else None
            if grid and (sides or grid.is_table):
                self._made.add_text(text)
                text = []
                if sides:
                    self._add_sides(*sides, depth)
                else:
                    self._add_grid(grid)
            else:
                text += stretch
        self._made.add_text(text)

    def _add_grid(self, grid: Grid) -> None:
        rows = grid_to_rows(grid)
        if _are_fields(grid, rows):
            self._made.add_paragraph(grid.lines)
        else:
            self._made.add_table(grid_to_header(grid, self._rules), with_labels_gathered(rows))


def _are_fields(grid: Grid, rows: list[Cells]) -> bool:
    """Whether two columns are labels and their values, or too few pairs to show which lines are one."""
    if grid.header_lines or len(grid.columns) >= tol.MIN_ROW_CELLS:
        return False
    pairs = [row for row in rows if len(row) > 1]
    is_short = len(pairs) < tol.MIN_ROW_CELLS and not grid.columns[-1].holds_values
    return is_short or all(row[0][-1].is_label for row in pairs)
