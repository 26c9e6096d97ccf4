"""The chain of steps from a page's words to its blocks.

words ─→ phrases ─→ lines ─┬→ boxed tables
                           ├→ panels side by side ─→ each from the start
                           └→ candidates ─→ columns ─→ grid ─→ header and rows

`blocks` then makes each the document's `Row`, in which every word keeps its box.
"""

from collections.abc import Iterable, Sequence

from chunkchef.service.documents import Block
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.blocks import OnPage, PageBlocks
from chunkchef.service.reading.layout.boxed_tables import lattice_to_tables
from chunkchef.service.reading.layout.grids import Cells, Grid, candidate_to_grid
from chunkchef.service.reading.layout.gutter_to_blocks import sides_of
from chunkchef.service.reading.layout.header_lines_to_row import grid_to_header
from chunkchef.service.reading.layout.lattices import rules_to_lattices
from chunkchef.service.reading.layout.lines import Line, words_to_lines
from chunkchef.service.reading.layout.lines_to_table_candidates import Candidate, Candidates
from chunkchef.service.reading.layout.panels import lines_to_panels
from chunkchef.service.reading.layout.phrases import words_of
from chunkchef.service.reading.layout.rows import grid_to_rows, with_labels_gathered
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import has_reference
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

    def on_page(word: Word) -> Word:
        middle = (word.middle + slope * (word.left + word.right) / 2) / (1 + slope**2)
        left, right = word.left - slope * middle, word.right - slope * middle
        top, bottom = middle - word.em / 2, middle + word.em / 2
        return Word(word.text, left, top, right, bottom)

    level = [levelled(word, text) for word in words if (text := " ".join(word.text.split()))]
    return arrange(level, rules, (page_width, page_height), on_page)


def arrange(
    words: list[Word], rules: Iterable[Box], size: tuple[float, float], on_page: OnPage | None = None
) -> list[Block]:
    """Words must be level, trimmed and of some height. `size` is the page's width and height."""
    words, typed_rules = words_to_typed_rules(words)
    if not words:
        return []
    page_blocks = PageBlocks(words, size, on_page)
    _PageLayout(page_blocks, Rules([*rules, *typed_rules])).add_words(words, 0)
    return page_blocks.blocks


class _PageLayout:
    """`depth` counts the panels that the words are within."""

    def __init__(self, page_blocks: PageBlocks, rules: Rules) -> None:
        self._page_blocks, self._rules = page_blocks, rules
        self._lattices = rules_to_lattices(rules)

    def add_words(self, words: list[Word], depth: int) -> None:
        lines = words_to_lines(words, self._rules)
        done = 0
        for lattice in self._lattices:
            for table in lattice_to_tables(lattice, lines, done) if lattice.is_grid else ():
                self._add_panels(lines[done : table.start], depth)
                self._page_blocks.add_table(table.header, with_labels_gathered(table.rows))
                done = table.end
        self._add_panels(lines[done:], depth)

    def _add_panels(self, lines: list[Line], depth: int) -> None:
        if all(line.is_lone for line in lines):
            self._page_blocks.add_text(lines)
            return
        rules, done = self._rules, 0
        found = Candidates(lines, rules)
        candidates = list(found.between(0, len(lines)))
        may_nest = depth < tol.MAX_NESTED_PANELS
        for panels in lines_to_panels(lines, candidates, rules, self._lattices) if may_nest else ():
            self._add_candidates(found.between(done, panels.start))
            sides = sides_of(lines[panels.start : panels.end], panels.gutter)
            for side in reversed(sides) if self._page_blocks.right_to_left else sides:
                self.add_words(words_of(phrase for phrases in side for phrase in phrases), depth + 1)
            done = panels.end
        self._add_candidates(found.between(done, len(lines)) if done else candidates)

    def _add_candidates(self, candidates: Iterable[Candidate]) -> None:
        page_blocks, text = self._page_blocks, list[Line]()
        for candidate in candidates:
            grid = candidate_to_grid(candidate, self._rules, opens_page=len(page_blocks.blocks) <= 1)
            if grid is None:
                text += candidate.lines
                continue
            page_blocks.add_text(text)
            text, rows = [], grid_to_rows(grid)
            if _are_fields(grid, rows):
                page_blocks.add_paragraph(grid.lines)
            else:
                page_blocks.add_table(grid_to_header(grid, self._rules), with_labels_gathered(rows))
        page_blocks.add_text(text)


def _are_fields(grid: Grid, rows: list[Cells]) -> bool:
    """Whether two columns are labels and their values, or too few pairs to show which lines are one."""
    is_centred = any(line.gap < -tol.LEVEL_EMS for line in grid.lines[1:]) and len(rows) == 1
    # "Invoice | No. 471102" over a list of fields is a title.
    heads = [phrase.text for line in grid.lines[: grid.header_lines] for phrase in line.phrases]
    is_titled = any(map(has_reference, heads))
    columns = sum(column.cells > 0 for column in grid.columns) if is_titled else len(grid.columns)
    if (grid.header_lines and not is_titled) or is_centred or columns >= tol.MIN_ROW_CELLS:
        return False
    pairs = [row for row in rows if len(row) > 1]
    is_short = len(pairs) < tol.MIN_ROW_CELLS and not grid.columns[-1].holds_values
    return is_short or all(row[0][-1].is_label for row in pairs)
