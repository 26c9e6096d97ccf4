"""Lines to panels: the parts of a page that stand side by side. Each is then laid out by itself."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lattices import Lattice
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.sides import Side, are_blocks, may_be_blocks, sides_of


class Panels(Struct, frozen=True):
    """`lines[start:end]` make two panels, one on either side of `gutter`."""

    start: int
    end: int
    gutter: float
    width: float = math.inf


def lines_to_panels(
    lines: list[Line], tables: set[Line], rules: Rules, lattices: list[Lattice]
) -> list[Panels]:
    """From top to bottom; of two that share lines, the taller or wider. `tables` are the lines of tables."""
    if all(line.is_lone for line in lines):
        return []
    found = [
        *_of_prose(lines, tables, rules, lattices),
        *_of_boxes(lines, lattices),
        *_of_blocks(lines, tables),
    ]
    taken: list[Panels] = []
    for panels in sorted(found, key=lambda panels: (panels.start - panels.end, -panels.width)):
        if all(panels.end <= other.start or other.end <= panels.start for other in taken):
            taken.append(panels)
    return sorted(taken, key=lambda panels: panels.start)


def _is_clear(line: Line, gutter: float) -> bool:
    return not line.left < gutter < line.right or not any(
        each.left < gutter < each.right for each in line.phrases
    )


def _grown(lines: list[Line], start: int, end: int, gutter: float, gap: float) -> Panels:
    """With the lines above and below that are closer than `gap` and leave the gutter clear."""
    while start > 0 and lines[start].gap < gap and _is_clear(lines[start - 1], gutter):
        start -= 1
    while end < len(lines) and lines[end].gap < gap and _is_clear(lines[end], gutter):
        end += 1
    return Panels(start, end, gutter)


def _of_blocks(lines: list[Line], tables: set[Line]) -> Iterator[Panels]:
    """Follows each gap between two texts up and down, as far as it stays open."""
    followed: list[tuple[int, float]] = []
    for index, line in enumerate(lines):
        if line.is_lone or line in tables:
            continue
        followed = [(end, gutter) for end, gutter in followed if end > index]
        beside = [each for other in lines[index + 1 : index + 2] if other.gap < 0 for each in other.phrases]
        for before, phrase in pairwise(sorted(line.phrases + beside, key=attrgetter("left"))):
            left, right = before.right, phrase.left
            if (
                phrase.is_value
                or right - left < line.em
                or any(left < gutter < right for _, gutter in followed)
            ):
                continue
            ends = []
            for step in (-1, 1):
                at = index
                while 0 <= at + step < len(lines) and _is_attached(lines, at, step, right, tables):
                    if not (narrowed := _narrowed(lines[at + step], left, right)):
                        break
                    at, (left, right) = at + step, narrowed
                ends.append(at)
            start, end, gutter = ends[0], ends[1] + 1, (left + right) / 2
            followed.append((end, gutter))
            # Two pairs of blocks may follow each other closely.
            cuts = [start, *[at for at in range(start + 1, end) if lines[at].gap > tol.WRAP_GAP_EMS], end]
            for top, bottom in dict.fromkeys([(start, end), *pairwise(cuts)]):
                if 1 < bottom - top <= 2 * tol.MAX_BLOCK_LINES and are_blocks(lines[top:bottom], gutter):
                    yield Panels(top, bottom, gutter, right - left)


def _is_attached(lines: list[Line], index: int, step: int, gutter: float, tables: set[Line]) -> bool:
    lower = lines[max(index, index + step)]
    return (
        lower.gap < tol.BLANK_LINE_EMS
        and not (lower.is_under_rule and lower.left < gutter < lower.right)
        and lines[index + step] not in tables
    )


def _narrowed(line: Line, left: float, right: float) -> tuple[float, float] | None:
    """The widest part of a gap that a line leaves open, if that is an em or more."""
    edges = [
        left,
        *[
            x
            for each in line.phrases
            if left < each.right and each.left < right
            for x in (each.left, each.right)
        ],
        right,
    ]
    start, end = max(zip(edges[::2], edges[1::2], strict=True), key=lambda part: part[1] - part[0])
    return (start, end) if end - start >= line.em else None


def _of_boxes(lines: list[Line], lattices: list[Lattice]) -> Iterator[Panels]:
    """A box is read apart from another beside it, and from text that does not keep step with its lines."""
    for box in lattices:
        beside = [other for other in lattices if other.ys[0] < box.ys[-1] and box.ys[0] < other.ys[-1]]
        top, bottom = min(other.ys[0] for other in beside), max(other.ys[-1] for other in beside)
        start, end = (bisect_left(lines, y, key=attrgetter("middle")) for y in (top, bottom))
        run = lines[start:end]
        next_box = any(other.xs[0] > box.xs[-1] for other in beside)
        # Text may run over its box's side a little.
        after = min([each.left for line in run for each in line.phrases if each.left > box.xs[-1]], default=0)
        for gutter in [after] if next_box else [box.xs[0], after]:
            if sum(line.left < gutter for line in run) > 1 < sum(line.right > gutter for line in run):
                left, right = sides_of(run, gutter)
                is_in_step = tol.nearly_all(len(left) + len(right) - len(run), min(len(left), len(right)))
                is_apart = (
                    len(run) >= tol.MIN_PROSE_LINES
                    and (next_box or not is_in_step)
                    and may_be_blocks(left, right)
                )
                if is_apart and all(_is_clear(line, gutter) for line in run):
                    yield _grown(lines, start, end, gutter, 0 if next_box else tol.WRAP_GAP_EMS)


def _of_prose(
    lines: list[Line], tables: set[Line], rules: Rules, lattices: list[Lattice]
) -> Iterator[Panels]:
    """Tries a gutter just outside each edge that many lines of prose share, and at the sides of grids."""
    prose = [phrase for line in lines for phrase in line.phrases if not phrase.is_value and phrase.is_prose]
    if len(prose) < 2 * tol.MIN_PROSE_LINES:
        return
    em = prose[len(prose) // 2].em
    step, margin = tol.ALIGNED_EMS * em, tol.MIN_PROSE_EMS * em
    left, right = min(line.left for line in lines) + margin, max(line.right for line in lines) - margin
    edges = Counter([int(each.left / step) - 1 for each in prose if each.left > left])
    edges.update([int(each.right / step) + 2 for each in prose if each.right < right])
    gutters = [
        edge * step
        for edge, count in edges.most_common(tol.MAX_GUTTERS_TRIED)
        if count >= tol.MIN_PROSE_LINES
    ]
    gutters += [x for box in lattices if box.is_grid for x in (box.xs[0], box.xs[-1])][
        : tol.MAX_GUTTERS_TRIED
    ]
    for gutter in gutters:
        for start, end in _clear_runs(lines, gutter, rules):
            run = lines[start:end]
            if len(run) >= tol.MIN_PROSE_LINES and _are_columns(run, gutter):
                # A page's header and footer stand apart, and belong to neither column.
                with_prose = [
                    at for at, line in enumerate(run) if any(each.is_prose for each in line.phrases)
                ]
                stop = next(
                    (
                        at
                        for at in range(with_prose[-1] + 1, len(run))
                        if run[at] in tables and run[at - 1] not in tables
                    ),
                    None,
                )
                grown = _grown(run[:stop], with_prose[0], with_prose[-1] + 1, gutter, tol.BLANK_LINE_EMS)
                yield Panels(start + grown.start, start + grown.end, gutter)


def _clear_runs(lines: list[Line], gutter: float, rules: Rules) -> Iterator[tuple[int, int]]:
    """The runs of lines in which no text, rule or row of a wide table crosses the gutter."""
    start, is_in_row = 0, False
    for index, line in enumerate(lines):
        phrases, reach = line.phrases, tol.WIDEST_SPACE_EMS * line.em
        # Prose beside a table is on one side only. The lines close under a row are its wrapped cells.
        is_wide = line.has_value and len(phrases) >= tol.MIN_ROW_CELLS and line.left < gutter < line.right
        is_in_row = (is_in_row and line.gap < tol.SET_OFF_EMS) or (
            is_wide and phrases[0].is_prose == phrases[-1].is_prose
        )
        if is_in_row or not _is_clear(line, gutter):
            yield start, index
            start = index + 1
        elif index and rules.crosses(lines[index - 1].middle, line.middle, gutter - reach, gutter + reach):
            yield start, index
            start = index
    yield start, len(lines)


def _are_columns(lines: list[Line], gutter: float) -> bool:
    if not any(line.right > gutter for line in lines) or not any(line.left < gutter for line in lines):
        return False
    left, right = sides_of(lines, gutter)
    running = [_is_running_text(side) for side in (left, right)]
    if all(running) or not any(running):
        return all(running)
    # Beside prose stands a table or a side bar if it keeps lines of its own; else the prose is in cells.
    text, other = (left, right) if running[0] else (right, left)
    is_in_step = tol.nearly_all(len(left) + len(right) - len(lines), len(other))
    widths = [phrases[-1].right - phrases[0].left for phrases in text]
    is_full = tol.nearly_all(sum(tol.nearly_all(width, max(widths)) for width in widths), len(text))
    is_long = len(text) >= 2 * tol.MIN_PROSE_LINES and tol.nearly_all(len(other), len(text))
    return is_full and is_long and (not is_in_step or tol.most(_running_on(text), len(text)))


def _is_running_text(side: Side) -> bool:
    full = [phrases for phrases in side if all(each.is_prose for each in phrases)]
    return (
        len(full) >= tol.MIN_PROSE_LINES
        and tol.most(len(full) + 1, len(side))
        and tol.some(_running_on(full), len(full))
    )


def _running_on(side: Side) -> int:
    """Cells start with a capital or a digit; sentences run on over the end of a line."""
    return sum(phrases[0].text[0].isalpha() and not phrases[0].text[0].isupper() for phrases in side)
