"""Lines to panels: the parts of a page that stand side by side as columns of prose, or in boxes.

Each panel is then laid out as a page of its own. Blocks with no such sign are found in `sides`.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Set
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lattices import Lattice
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import has_letters

# The phrases that each line has on one side of a gutter, leaving out the lines that have none.
_Side = list[list[Phrase]]


class Panels(Struct, frozen=True):
    """`lines[start:end]` make two panels, one on either side of `gutter`."""

    start: int
    end: int
    gutter: float


def lines_to_panels(lines: list[Line], rules: Rules, lattices: list[Lattice]) -> list[Panels]:
    """From top to bottom. Of two that share lines, the taller is taken."""
    found = [*_beside_prose(lines, rules, lattices), *_beside_boxes(lines, lattices)]
    taken: list[Panels] = []
    for panels in sorted(found, key=lambda panels: panels.start - panels.end):
        if all(panels.end <= other.start or other.end <= panels.start for other in taken):
            taken.append(panels)
    return sorted(taken, key=lambda panels: panels.start)


def _sides(lines: list[Line], gutter: float) -> tuple[_Side, _Side]:
    left = [own for line in lines if (own := [each for each in line.phrases if each.left < gutter])]
    return left, [own for line in lines if (own := [each for each in line.phrases if each.left >= gutter])]


def _is_clear(line: Line, gutter: float) -> bool:
    return not any(phrase.left < gutter < phrase.right for phrase in line.phrases)


def _beside_boxes(lines: list[Line], lattices: list[Lattice]) -> Iterator[Panels]:
    """A box is read apart from another beside it, and from text that does not keep step with its lines."""
    for box in lattices[: tol.SAMPLE_ROWS**2]:
        beside = [other for other in lattices if other.ys[0] < box.ys[-1] and box.ys[0] < other.ys[-1]]
        top, bottom = min(other.ys[0] for other in beside), max(other.ys[-1] for other in beside)
        start, end = (bisect_left(lines, y, key=attrgetter("middle")) for y in (top, bottom))
        run = lines[start:end]
        next_box = min([other.xs[0] for other in beside if other.xs[0] > box.xs[-1]], default=None)
        for gutter in [next_box] if next_box else [box.xs[0], box.xs[-1]]:
            if len(run) < tol.MIN_PROSE_LINES or not min(each.left for each in run) < gutter < max(
                each.right for each in run
            ):
                continue
            left, right = _sides(run, gutter)
            is_in_step = tol.nearly_all(len(left) + len(right) - len(run), min(len(left), len(right)))
            are_labels = tol.most(sum(phrases[-1].is_label for phrases in left), len(left))
            is_apart = (next_box or not is_in_step) and not are_labels and _is_text(left) and _is_text(right)
            if is_apart and all(_is_clear(line, gutter) for line in run):
                yield _grown(lines, start, end, gutter, 0 if next_box else tol.WRAP_GAP_EMS)


def _is_text(side: _Side) -> bool:
    """Whether its lines start with words, and not with the figures of the other side's."""
    texts = sum(bool(has_letters(phrases[0].text)) and not phrases[0].is_value for phrases in side)
    return len(side) > 1 and tol.most(texts, len(side))


def _grown(lines: list[Line], start: int, end: int, gutter: float, gap: float) -> Panels:
    """With the lines above and below that are closer than `gap` and leave the gutter clear."""
    while start > 0 and lines[start].gap < gap and _is_clear(lines[start - 1], gutter):
        start -= 1
    while end < len(lines) and lines[end].gap < gap and _is_clear(lines[end], gutter):
        end += 1
    return Panels(start, end, gutter)


def _beside_prose(lines: list[Line], rules: Rules, lattices: list[Lattice]) -> Iterator[Panels]:
    prose = {
        phrase: None for line in lines for phrase in line.phrases if not phrase.is_value and phrase.is_prose
    }.keys()
    if len(prose) < 2 * tol.MIN_PROSE_LINES:
        return
    box_sides = [x for box in lattices if box.is_grid for x in (box.xs[0], box.xs[-1])]
    for gutter in _gutters(lines, prose) + box_sides[: tol.MAX_GUTTERS_TRIED]:
        for start, end in _clear_runs(lines, gutter, prose, rules):
            run = lines[start:end]
            if len(run) >= tol.MIN_PROSE_LINES and _are_columns(run, gutter, prose):
                # A page's header and footer stand apart, and belong to neither column.
                with_prose = [at for at, line in enumerate(run) if not prose.isdisjoint(line.phrases)]
                grown = _grown(run, with_prose[0], with_prose[-1] + 1, gutter, tol.BLANK_LINE_EMS)
                yield Panels(start + grown.start, start + grown.end, gutter)


def _gutters(lines: list[Line], prose: Set[Phrase]) -> list[float]:
    """Places just outside the edges that many lines of prose share."""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    em = lines[len(lines) // 2].em
    step = tol.ALIGNED_EMS * em
    edges: Counter[int] = Counter()
    for phrase in prose:
        if phrase.left - left > tol.MIN_PROSE_EMS * em:
            edges[int(phrase.left / step) - 1] += 1
        if right - phrase.right > tol.MIN_PROSE_EMS * em:
            edges[int(phrase.right / step) + 2] += 1
    return [
        edge * step
        for edge, count in edges.most_common(tol.MAX_GUTTERS_TRIED)
        if count >= tol.MIN_PROSE_LINES
    ]


def _clear_runs(
    lines: list[Line], gutter: float, prose: Set[Phrase], rules: Rules
) -> Iterator[tuple[int, int]]:
    """The runs of lines in which no text, rule or row of a wide table crosses the gutter."""
    start = 0
    for index, line in enumerate(lines):
        is_row = line.has_value and len(line.phrases) >= tol.MIN_ROW_CELLS and prose.isdisjoint(line.phrases)
        reach = tol.WIDEST_SPACE_EMS * line.em
        if line.left < gutter < line.right and (is_row or not _is_clear(line, gutter)):
            yield start, index
            start = index + 1
        elif index and rules.crosses(lines[index - 1].middle, line.middle, gutter - reach, gutter + reach):
            yield start, index
            start = index
    yield start, len(lines)


def _are_columns(lines: list[Line], gutter: float, prose: Set[Phrase]) -> bool:
    left, right = _sides(lines, gutter)
    running = [_is_running_text(side, prose) for side in (left, right)]
    if all(running) or not any(running):
        return all(running)
    # Beside prose stands a table or a side bar if it keeps lines of its own; else the prose is in cells.
    text, other = (left, right) if running[0] else (right, left)
    is_in_step = tol.nearly_all(len(left) + len(right) - len(lines), len(other))
    widths = [phrases[-1].right - phrases[0].left for phrases in text]
    widest = max(widths)
    return (
        len(text) >= 2 * tol.MIN_PROSE_LINES
        and tol.nearly_all(len(other), len(text))
        and (not is_in_step or tol.most(_running_on(text), len(text)))
        and tol.nearly_all(sum(tol.nearly_all(width, widest) for width in widths), len(text))
    )


def _is_running_text(side: _Side, prose: Set[Phrase]) -> bool:
    full = [phrases for phrases in side if all(each in prose for each in phrases)]
    return (
        len(full) >= tol.MIN_PROSE_LINES
        and tol.most(len(full) + 1, len(side))
        and tol.some(_running_on(full), len(full))
    )


def _running_on(side: _Side) -> int:
    """Cells start with a capital or a digit; sentences run on over the end of a line."""
    return sum(phrases[0].text[0].isalpha() and not phrases[0].text[0].isupper() for phrases in side)
