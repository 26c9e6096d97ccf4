"""A header's lines to one row. A head over several columns is written in each of them."""

from itertools import pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.grids import Cells, Grid
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules


def grid_to_header(grid: Grid, rules: Rules) -> Cells:
    header: Cells = {}
    for index in reversed(range(grid.header_lines)):
        spans, tier = _spans(grid, index, rules, header), Cells()
        spanning = {id(word) for phrase in spans for word in phrase.words}
        placed = [(column, each) for column, cell in grid.cells[index].items() for each in cell]
        placed = [(column, each) for column, each in placed if id(each.words[0]) not in spanning]
        for column, phrase in placed + [(column, each) for each, span in spans.items() for column in span]:
            tier.setdefault(column, []).append(phrase)
        header |= {column: cell + header.get(column, []) for column, cell in tier.items()}
    return header


def _spans(grid: Grid, index: int, rules: Rules, below: Cells) -> dict[Phrase, list[int]]:
    """The columns of those heads of a line that span several. `below` is the header under that line."""
    line = grid.lines[index]
    lower = [
        grid.cells[at]
        for at in range(index + 1, grid.header_lines)
        if line.gap_to(grid.lines[at]) > -tol.LEVEL_EMS
    ]
    named = sorted({column for cells in lower for column in cells if grid.columns[column].has_head})
    if len(line.phrases) >= len(named):
        return {}
    # A head with cells of its own and no head under it is just a short one.
    short = [cell[0] for at, cell in grid.cells[index].items() if at not in named and grid.columns[at].cells]
    groups = repeated_groups(below, line.phrases) or repeated_groups(max(lower, key=len), line.phrases)
    heads = [
        it
        for it in line.phrases
        if it not in short and (it in groups or not _is_word_to_a_head(it, lower[0]))
    ]
    ruled = {head: _ruled(head, named, grid, index, rules) for head in heads}
    # One rule under several heads shows the reach of none.
    ruled = ruled if _are_apart(ruled) else {}
    spans = {head: groups.get(head) or ruled.get(head) or _centred(head, named, grid) for head in heads}
    return {head: span for head, span in spans.items() if len(span) > 1} if _are_apart(spans) else {}


def _are_apart(spans: dict[Phrase, list[int]]) -> bool:
    claimed = [column for span in spans.values() for column in span]
    return len(claimed) == len(set(claimed))


def _is_word_to_a_head(phrase: Phrase, lower: Cells) -> bool:
    """Whether it is the first words of several heads, each flush with the rest of its own."""
    slack = tol.EXACT_EMS * phrase.em
    return len(phrase.words) > 1 and all(
        any(
            min(abs(word.left - head.left), abs(word.right - head.right)) < slack
            for head, *_ in lower.values()
        )
        for word in phrase.words
    )


def repeated_groups(lower: Cells, phrases: list[Phrase]) -> dict[Phrase, list[int]]:
    """The columns of each head, if the heads below come in like groups: "2026 2025 2026 2025"."""
    columns = sorted(lower)
    texts = [[each.text for each in lower[column]] for column in columns]
    start = next((at for at, text in enumerate(texts) if text in texts[at + 2 :]), None)
    if start is None:
        return {}
    size = texts.index(texts[start], start + 2) - start
    spans: dict[Phrase, list[int]] = {}
    for at in range(start, len(columns), size):
        if texts[at : at + size] == texts[start : start + size]:
            left, right = lower[columns[at]][-1].left, lower[columns[at + size - 1]][-1].right
            over = [phrase for phrase in phrases if phrase.left < right and left < phrase.right]
            if len(over) == 1 and over[0].left < (left + right) / 2 and not _goes_on_below(over[0], lower):
                spans[over[0]] = columns[at : at + size]
    return spans if len(spans) > 1 else {}


def _goes_on_below(phrase: Phrase, lower: Cells) -> bool:
    """As "Occupied" does in "housing units", the one head under it."""
    under = [head for head, *_ in lower.values() if head.distance_to(phrase) < 0]
    is_rest = len(under) == 1 and under[0].text[0].islower() and under[0].is_aligned_with(phrase)
    return is_rest and not phrase.is_value


def _ruled(phrase: Phrase, named: list[int], grid: Grid, index: int, rules: Rules) -> list[int]:
    """The columns in a head's box, else those over the rule under it."""
    level, below, lowest = (grid.lines[at].middle for at in (index, index + 1, grid.header_lines - 1))
    centre = (phrase.left + phrase.right) / 2
    middles = {column: (grid.columns[column].left + grid.columns[column].right) / 2 for column in named}
    reaches = {column: (min(middle, centre), max(middle, centre)) for column, middle in middles.items()}
    boxed = [column for column in named if not rules.parts(*reaches[column], level)]
    if boxed and len(boxed) < len(named):
        return boxed if rules.parts(middles[boxed[0]], middles[boxed[-1]], lowest) else boxed[:1]
    underlined = [column for column in named if rules.crosses(level, below, *reaches[column])]
    return underlined if len(underlined) < len(grid.columns) else []


def _centred(phrase: Phrase, named: list[int], grid: Grid) -> list[int]:
    """The columns that a head is centred on: all that it overlaps, or two that it stands between."""
    columns, half = grid.columns, phrase.em / 2
    overlapped = [at for at in named if columns[at].left < phrase.right and phrase.left < columns[at].right]
    pairs = [[one, other] for one, other in pairwise(named) if columns[one].right + half < phrase.right]
    bridged = [pair for pair in pairs if phrase.left + half < columns[pair[1]].left]
    for span in [overlapped] if len(overlapped) > 1 else bridged:
        if (
            abs(columns[span[0]].left + columns[span[-1]].right - phrase.left - phrase.right)
            < 2 * tol.BLANK_LINE_EMS * phrase.em
        ):
            return span
    return []
