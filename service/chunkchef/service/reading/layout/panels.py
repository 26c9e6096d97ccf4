"""Lines to panels: the parts of a page that stand side by side. Each is then laid out by itself."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.gutter_to_blocks import (
    Side,
    are_blocks,
    are_out_of_step,
    is_table_beside_totals,
    may_be_blocks,
    sides_of,
    tears_off_amounts,
)
from chunkchef.service.reading.layout.gutter_to_tables import are_tables
from chunkchef.service.reading.layout.lattices import Lattice
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.lines_to_table_candidates import Candidate
from chunkchef.service.reading.layout.rules import Rules


class Panels(Struct, frozen=True):
    """`lines[start:end]` make two panels, one on either side of `gutter`."""

    start: int
    end: int
    gutter: float
    width: float = math.inf


def lines_to_panels(
    lines: list[Line], candidates: list[Candidate], rules: Rules, lattices: list[Lattice]
) -> list[Panels]:
    """From top to bottom; of two that share lines, the taller or wider."""
    tables = {line for candidate in candidates for line in candidate.table_lines()}
    found = [*_of_prose(lines, tables, rules, lattices), *_of_boxes(lines, lattices)]
    found += [*_of_blocks(lines, tables), *_of_totals(lines), *_of_tables(lines, candidates, rules)]
    # A surer sign has shown where other panels begin and end.
    found += [it for it in _of_ruled_sides(lines, rules) if not any(_juts_out(other, it) for other in found)]
    taken: list[Panels] = []
    for panels in sorted(found, key=lambda panels: (panels.start - panels.end, -panels.width)):
        is_free = not any(_share_lines(panels, other) for other in taken)
        if is_free and not tears_off_amounts(lines[panels.start : panels.end], panels.gutter):
            taken.append(panels)
    return sorted(taken, key=lambda panels: panels.start)


def _share_lines(one: Panels, other: Panels) -> bool:
    return one.start < other.end and other.start < one.end


def _juts_out(panels: Panels, around: Panels) -> bool:
    return _share_lines(panels, around) and (panels.start < around.start or around.end < panels.end)


def _is_clear(line: Line, gutter: float) -> bool:
    return not [each for each in line.phrases if each.left < gutter < each.right]


def _grown(lines: list[Line], start: int, end: int, gutter: float, gap: float) -> Panels:
    """With the lines above and below that are closer than `gap` and leave the gutter clear."""
    while start > 0 and lines[start].gap < gap and _is_clear(lines[start - 1], gutter):
        start -= 1
    while end < len(lines) and lines[end].gap < gap and _is_clear(lines[end], gutter):
        end += 1
    return Panels(start, end, gutter)


def _of_blocks(lines: list[Line], tables: set[Line]) -> Iterator[Panels]:
    """Follows each gap between two texts up and down, and asks what stands on its sides."""
    followed: list[Panels] = []
    for index, line in enumerate(lines):
        if line.is_lone or line in tables:
            continue
        followed = [each for each in followed if each.end > index]
        phrases = line.phrases
        if index + 1 < len(lines) and lines[index + 1].gap < 0:
            phrases = sorted(phrases + lines[index + 1].phrases, key=attrgetter("left"))
        for before, phrase in pairwise(phrases):
            left, right = before.right, phrase.left
            if phrase.is_value or right - left < line.em:
                continue
            if not any(left < each.gutter < right for each in followed):
                followed.append(gap := _followed(lines, index, left, right, tables))
                yield from _parts_that(are_blocks, lines, gap)


def _of_totals(lines: list[Line]) -> Iterator[Panels]:
    """Follows the gap in "20.00 | Total | 120.00", which may part a table of tax rates from the totals."""
    done = 0
    for index, line in enumerate(lines):
        if index >= done and len(line.phrases) > tol.MIN_ROW_CELLS:
            before, label, amount = line.phrases[-3:]
            if not label.is_value and before.is_amount and amount.is_amount:
                gap = _followed(lines, index, before.right, label.left, set())
                yield from _parts_that(is_table_beside_totals, lines, gap)
                done = gap.end


def _of_tables(lines: list[Line], candidates: list[Candidate], rules: Rules) -> Iterator[Panels]:
    """Follows the gaps in "120.00 | Medicare" and "120.00 | 03/14", with which one table may end."""
    for start, body, end in _parts_of(candidates):
        tried: list[float] = []
        for line in lines[body : min(body + 2 * tol.NEIGHBOUR_LINES, end)]:
            for before, phrase in pairwise(line.phrases[1:]) if line.has_figure else ():
                is_end = before.is_sum and not phrase.is_sum and phrase.left - before.right > line.em
                if is_end and not any(before.right < each < phrase.left for each in tried):
                    gap = _down_a_table(lines, start, end, before.right, phrase.left)
                    tried.append(gap.gutter)
                    is_whole = gap.end >= end - tol.MAX_NOTE_LINES
                    if is_whole and are_tables(lines[start : gap.end], gap.gutter, gap.width, rules):
                        yield _with_captions(lines, gap)
                        break


def _parts_of(candidates: list[Candidate]) -> Iterator[tuple[int, int, int]]:
    """Where each starts, its body starts, and it ends. One without a header is cut at blank lines."""
    end = 0
    for candidate in candidates:
        start, end, lines = end, end + len(candidate.lines), candidate.lines
        if candidate.header_lines:
            yield start, start + candidate.header_lines, end
        elif len(lines) > 1:
            # The last line may be a total.
            cuts = [
                at for at in range(2, len(lines) - 1) if lines[at].gap > lines[at - 1].gap + tol.WRAP_GAP_EMS
            ]
            for first, last in pairwise([0, *cuts, len(lines)]):
                yield start + first, start + first, start + last


def _down_a_table(lines: list[Line], start: int, end: int, left: float, right: float) -> Panels:
    """The lines that leave an em of a gap open, up to one such as "Net pay | 900.00" that reaches over it."""
    for index, line in enumerate(lines[start:end], start):
        opening = _widest_opening(line, left, right)
        if opening[1] - opening[0] < line.em or any(
            label.left < opening[1] <= amount.left and amount.is_sum and not label.is_value
            for label, amount in pairwise(line.phrases)
        ):
            end = index
            break
        left, right = opening
    return Panels(start, end, (left + right) / 2, right - left)


def _with_captions(lines: list[Line], tables: Panels) -> Panels:
    """With the line above, if it has a text over each table."""
    above = lines[max(tables.start - 1, 0) : tables.start]
    is_near = lines[tables.start].gap < tol.BLANK_LINE_EMS
    if is_near and all(sides_of(above, tables.gutter)) and _is_clear(above[0], tables.gutter):
        return replace(tables, start=tables.start - (not above[0].has_value))
    return tables


def _parts_that(
    hold: Callable[[list[Line], float], bool], lines: list[Line], gap: Panels
) -> Iterator[Panels]:
    """The whole and its pieces are tried, since two pairs of blocks may follow each other closely."""
    cuts = [at for at in range(gap.start + 1, gap.end) if lines[at].gap > tol.WRAP_GAP_EMS]
    for start, end in {(gap.start, gap.end), *pairwise([gap.start, *cuts, gap.end])}:
        if 1 < end - start <= 2 * tol.MAX_BLOCK_LINES and hold(lines[start:end], gap.gutter):
            yield Panels(start, end, gap.gutter, gap.width)


def _followed(lines: list[Line], index: int, left: float, right: float, tables: set[Line]) -> Panels:
    """The lines around `index` that leave an em of a gap open, up to a blank line, a rule or a table."""
    ends = []
    for step in (-1, 1):
        at = index
        while 0 <= at + step < len(lines) and (line := lines[at + step]) not in tables:
            lower = lines[max(at, at + step)]
            if lower.gap >= tol.BLANK_LINE_EMS or (lower.is_under_rule and lower.left < right < lower.right):
                break
            start, stop = _widest_opening(line, left, right)
            if stop - start < line.em:
                break
            at, left, right = at + step, start, stop
        ends.append(at)
    return Panels(ends[0], ends[1] + 1, (left + right) / 2, right - left)


def _widest_opening(line: Line, left: float, right: float) -> tuple[float, float]:
    """The widest part of the space between `left` and `right` in which a line has no text."""
    openings: list[tuple[float, float]] = []
    for phrase in line.phrases:
        if left < phrase.right and phrase.left < right:
            # An amount is the end of the block at its left.
            openings = [] if phrase.is_amount else [*openings, (left, phrase.left)]
            left = phrase.right
    return max([*openings, (left, right)], key=lambda part: part[1] - part[0]) if openings else (left, right)


def _of_boxes(lines: list[Line], lattices: list[Lattice]) -> Iterator[Panels]:
    """A box is read apart from another beside it, and from text that does not keep step with its lines."""
    for box in lattices:
        beside = [other for other in lattices if other.ys[0] < box.ys[-1] and box.ys[0] < other.ys[-1]]
        top, bottom = min([other.ys[0] for other in beside]), max([other.ys[-1] for other in beside])
        start, end = (bisect_left(lines, y, key=attrgetter("middle")) for y in (top, bottom))
        if len(run := lines[start:end]) < tol.MIN_PROSE_LINES:
            continue
        next_box = any(other.xs[0] > box.xs[-1] for other in beside)
        # Text may run over its box's side a little.
        after = min([each.left for line in run for each in line.phrases if each.left > box.xs[-1]], default=0)
        for gutter in [after] if next_box else [box.xs[0], after]:
            has_sides = sum(line.left < gutter for line in run) > 1 < sum(line.right > gutter for line in run)
            if has_sides and all(_is_clear(line, gutter) for line in run):
                left, right = sides_of(run, gutter)
                is_in_step = tol.nearly_all(len(left) + len(right) - len(run), min(len(left), len(right)))
                if (next_box or not is_in_step) and may_be_blocks(left, right):
                    yield _grown(lines, start, end, gutter, 0 if next_box else tol.WRAP_GAP_EMS)


def _of_ruled_sides(lines: list[Line], rules: Rules) -> Iterator[Panels]:
    """Tries a gutter where many rules end or begin. What stands beyond them keeps a step of its own."""
    margin = tol.MIN_PROSE_EMS * lines[len(lines) // 2].em
    left, right = min([line.left for line in lines]) + margin, max([line.right for line in lines]) - margin
    ends: defaultdict[int, list[float]] = defaultdict(list)
    for y, start, end in rules.level:
        for x in (start - tol.SAME_RULE_POINTS, end + tol.SAME_RULE_POINTS):
            if end - start > margin and left < x < right and lines[0].middle < y < lines[-1].middle:
                ends[round(x)].append(y)
    shared = {x: levels for x, levels in ends.items() if len(levels) >= tol.MIN_LINED_UP_ROWS}
    for gutter in nlargest(tol.MAX_GUTTERS_TRIED, shared, key=lambda x: len(shared[x])):
        for start, end in _clear_runs(lines, gutter, rules):
            own = sum(lines[start].middle < y < lines[end - 1].middle for y in shared[gutter])
            if own >= tol.MIN_LINED_UP_ROWS and are_out_of_step(lines[start:end], gutter):
                yield Panels(start, end, gutter)


def _of_prose(
    lines: list[Line], tables: set[Line], rules: Rules, lattices: list[Lattice]
) -> Iterator[Panels]:
    """Tries a gutter just outside each edge that many lines of prose share, and at the sides of grids."""
    least = tol.MIN_PROSE_EMS
    wide = [each for line in lines for each in line.phrases if each.right - each.left >= least * each.em]
    prose = [each for each in wide if each.is_prose]
    if len(prose) < 2 * tol.MIN_PROSE_LINES:
        return
    em = prose[len(prose) // 2].em
    step, margin = tol.ALIGNED_EMS * em, tol.MIN_PROSE_EMS * em
    left, right = min(line.left for line in lines) + margin, max(line.right for line in lines) - margin
    edges = Counter([int(each.left / step) - 1 for each in prose if each.left > left])
    edges.update([int(each.right / step) + 2 for each in prose if each.right < right])
    shared = edges.most_common(tol.MAX_GUTTERS_TRIED)
    gutters = [edge * step for edge, count in shared if count >= tol.MIN_PROSE_LINES]
    box_sides = [x for box in lattices if box.is_grid for x in (box.xs[0], box.xs[-1])]
    for gutter in gutters + box_sides[: tol.MAX_GUTTERS_TRIED]:
        for start, end in _clear_runs(lines, gutter, rules, _rows_across(lines, gutter)):
            if _are_columns(lines[start:end], gutter):
                # A page's header and footer, and a table that follows, belong to neither column.
                own = [at for at in range(start, end) if any(each.is_prose for each in lines[at].phrases)]
                grown = _grown(lines[:end], own[0], own[-1] + 1, gutter, tol.BLANK_LINE_EMS)
                after = [at for at in range(own[-1] + 1, grown.end) if lines[at] in tables]
                is_followed = after and lines[own[-1]] not in tables
                yield Panels(max(grown.start, start), after[0] if is_followed else grown.end, gutter)


def _rows_across(lines: list[Line], gutter: float) -> set[Line]:
    """Those of a wide table, with the wrapped cells under them. Prose beside a table is on one side only."""
    rows, is_in_row = set(), False
    for line in lines:
        phrases = line.phrases
        is_wide = line.has_value and len(phrases) >= tol.MIN_ROW_CELLS and line.left < gutter < line.right
        is_row = is_wide and phrases[0].is_prose == phrases[-1].is_prose
        if is_in_row := is_row or (is_in_row and line.gap < tol.SET_OFF_EMS):
            rows.add(line)
    return rows


def _clear_runs(
    lines: list[Line], gutter: float, rules: Rules, across: Container[Line] = ()
) -> list[tuple[int, int]]:
    """The runs of three or more lines in which no text or rule crosses the gutter, nor one of `across`."""
    runs, start = [], 0
    for index, line in enumerate(lines):
        reach = tol.WIDEST_SPACE_EMS * line.em
        if line in across or not _is_clear(line, gutter):
            runs.append((start, index))
            start = index + 1
        elif index and rules.crosses(lines[index - 1].middle, line.middle, gutter - reach, gutter + reach):
            runs.append((start, index))
            start = index
    return [(start, end) for start, end in (*runs, (start, len(lines))) if end - start >= tol.MIN_PROSE_LINES]


def _are_columns(lines: list[Line], gutter: float) -> bool:
    left, right = sides_of(lines, gutter)
    if not (left and right):
        return False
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
    is_prose = len(full) >= tol.MIN_PROSE_LINES and tol.most(len(full) + 1, len(side))
    return is_prose and tol.some(_running_on(full), len(full))


def _running_on(side: Side) -> int:
    """Cells start with a capital or a digit; sentences run on over the end of a line."""
    return sum(phrases[0].text[0].isalpha() and not phrases[0].text[0].isupper() for phrases in side)
