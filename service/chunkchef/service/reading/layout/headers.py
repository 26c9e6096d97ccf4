"""Joins the lines of a header into one row, writing a head that spans several columns in each of them."""

from itertools import pairwise

from chunkchef.service.reading.layout.columns import Cells
from chunkchef.service.reading.layout.lines import Phrase
from chunkchef.service.reading.layout.rows import Grid
from chunkchef.service.reading.layout.rules import Rules


def header_of(grid: Grid, lines: int, rules: Rules) -> Cells:
    header: Cells = {}
    for index in range(lines):
        for column, cell in _tier(grid, index, lines, rules).items():
            header.setdefault(column, []).extend(cell)
    return header


def _tier(grid: Grid, index: int, end: int, rules: Rules) -> Cells:
    """The cells of one line. Only columns with heads of their own further down can be spanned."""
    phrases = grid.lines[index].phrases
    named = sorted({column for row in grid.cells[index + 1 : end] for column in row})
    if len(phrases) >= len(named):
        return grid.cells[index]
    spans = [_span(phrase, named, grid, index, end, rules) for phrase in phrases]
    if not all(spans) and index == 0:
        centred = [span or _centred(phrase, named, grid) for phrase, span in zip(phrases, spans, strict=True)]
        # Heads of one line each that merely stand close together are not on a line of their own.
        spans = centred if all(centred) else spans
    claimed = [column for span in spans for column in span]
    if len(claimed) > len(set(claimed)):
        return grid.cells[index]
    spanning = {phrase: span for phrase, span in zip(phrases, spans, strict=True) if len(span) > 1}
    moved = {id(word) for phrase in spanning for word in phrase.words}
    tier = {
        column: [phrase for phrase in cell if id(phrase.words[0]) not in moved]
        for column, cell in grid.cells[index].items()
    }
    for phrase, span in spanning.items():
        for column in span:
            tier.setdefault(column, []).append(phrase)
    return {column: cell for column, cell in tier.items() if cell}


def _span(phrase: Phrase, named: list[int], grid: Grid, index: int, end: int, rules: Rules) -> list[int]:
    """The columns in a head's box, else those over the rule under it."""
    level, below, lowest = (grid.lines[at].middle for at in (index, index + 1, end - 1))
    centre = (phrase.left + phrase.right) / 2
    middles = {column: (grid.columns[column].left + grid.columns[column].right) / 2 for column in named}
    reaches = {column: (min(middle, centre), max(middle, centre)) for column, middle in middles.items()}
    boxed = [column for column in named if not rules.parts(*reaches[column], level)]
    if boxed and len(boxed) < len(named):
        return boxed if rules.parts(middles[boxed[0]], middles[boxed[-1]], lowest) else []
    underlined = [column for column in named if rules.crosses(level, below, *reaches[column])]
    return underlined if 1 < len(underlined) < len(grid.columns) else []


def _centred(phrase: Phrase, named: list[int], grid: Grid) -> list[int]:
    """The two neighbouring columns that a head is centred on, if it is."""
    em = grid.lines[0].em
    for pair in pairwise(named):
        one, other = (grid.columns[column] for column in pair)
        bridges = phrase.right > one.right + em / 2 and phrase.left < other.left - em / 2
        if bridges and abs(one.left + other.right - phrase.left - phrase.right) < 3 * em:
            return list(pair)
    return []
