"""Finds running text that is set in several columns, which is read column by column."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout.lines import Line, Phrase
from chunkchef.service.reading.layout.rules import Rules

MIN_PROSE_EMS = 8.0
MIN_PROSE_WORDS = 4
MIN_PROSE_LINES = 3
MAX_GUTTERS_TRIED = 6
_FIRST_IDEOGRAPH = "\u2e80"

_left_of = attrgetter("left")


class Flow(Struct, frozen=True, kw_only=True):
    """`lines[start:end]` stand in columns, on either side of `gutter`."""

    start: int
    end: int
    gutter: float


def find_flows(lines: list[Line], rules: Rules, table_sides: list[float]) -> list[Flow]:
    """The stretches in columns, from top to bottom."""
    prose = {phrase for line in lines for phrase in line.phrases if _is_prose(phrase, line.em)}
    if len(prose) < 2 * MIN_PROSE_LINES:
        return []
    found = [
        flow
        for gutter in _gutters(lines, prose) + table_sides[:MAX_GUTTERS_TRIED]
        for start, end in _clear_stretches(lines, gutter, prose, rules)
        if (flow := _flow(lines, start, end, gutter, prose))
    ]
    flows: list[Flow] = []
    for flow in sorted(found, key=lambda flow: flow.start - flow.end):
        if all(flow.end <= other.start or other.end <= flow.start for other in flows):
            flows.append(flow)
    return sorted(flows, key=lambda flow: flow.start)


def _is_prose(phrase: Phrase, em: float) -> bool:
    if phrase.right - phrase.left < MIN_PROSE_EMS * em or phrase.is_value:
        return False
    text = phrase.text
    return text.count(" ") >= MIN_PROSE_WORDS - 1 or text[len(text) // 2] >= _FIRST_IDEOGRAPH


def _gutters(lines: list[Line], prose: set[Phrase]) -> list[float]:
    """Places just outside the edges that many lines of prose share."""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    em = lines[len(lines) // 2].em
    step = em / 4
    edges: Counter[int] = Counter()
    for line in lines:
        for phrase in line.phrases:
            if phrase in prose:
                if phrase.left - left > MIN_PROSE_EMS * em:
                    edges[int(phrase.left / step) - 1] += 1
                if right - phrase.right > MIN_PROSE_EMS * em:
                    edges[int(phrase.right / step) + 2] += 1
    return [edge * step for edge, count in edges.most_common(MAX_GUTTERS_TRIED) if count >= MIN_PROSE_LINES]


def _sides(line: Line, gutter: float) -> tuple[list[Phrase], list[Phrase]]:
    count = bisect_left(line.phrases, gutter, key=_left_of)
    return line.phrases[:count], line.phrases[count:]


def _clear_stretches(
    lines: list[Line], gutter: float, prose: set[Phrase], rules: Rules
) -> Iterator[tuple[int, int]]:
    """Stretches in which no text, rule or row of a wide table crosses the gutter."""
    start = 0
    for index, line in enumerate(lines):
        left, right = _sides(line, gutter)
        is_row = (
            left and right and line.has_value and len(line.phrases) > 2 and prose.isdisjoint(line.phrases)
        )
        if is_row or (left and left[-1].right > gutter):
            yield start, index
            start = index + 1
        elif index and rules.crosses(
            lines[index - 1].middle, line.middle, gutter - 2 * line.em, gutter + 2 * line.em
        ):
            yield start, index
            start = index
    yield start, len(lines)


def _flow(lines: list[Line], start: int, end: int, gutter: float, prose: set[Phrase]) -> Flow | None:
    if end - start < MIN_PROSE_LINES:
        return None
    sides = [_sides(line, gutter) for line in lines[start:end]]
    left, right = ([pair[side] for pair in sides if pair[side]] for side in (0, 1))
    running = [_is_running_text(side, prose) for side in (left, right)]
    if not any(running):
        return None
    if not all(running):
        # Beside prose stands a table or a side bar if it keeps lines of its own; else the prose is in cells.
        text, other = (left, right) if running[0] else (right, left)
        shared = len(left) + len(right) - len(sides)
        is_in_step = shared > 0.85 * len(other) and 2 * _running_on(text) < len(text)
        if len(text) < 2 * MIN_PROSE_LINES or len(other) < 0.7 * len(text) or is_in_step:
            return None
        widths = [phrases[-1].right - phrases[0].left for phrases in text]
        full = 0.85 * max(widths)
        if sum(width > full for width in widths) < 0.7 * len(text):
            return None
    # A page's header and footer stand apart, and belong to neither column.
    with_prose = [index for index in range(start, end) if not prose.isdisjoint(lines[index].phrases)]
    first, last = with_prose[0], with_prose[-1]
    while first > start and lines[first - 1].gap_to(lines[first]) < 1.5:
        first -= 1
    while last + 1 < end and lines[last].gap_to(lines[last + 1]) < 1.5:
        last += 1
    return Flow(start=first, end=last + 1, gutter=gutter)


def _is_running_text(side: list[list[Phrase]], prose: set[Phrase]) -> bool:
    full = [phrases for phrases in side if prose.issuperset(phrases)]
    return len(full) >= max(MIN_PROSE_LINES, 0.4 * len(side)) and _running_on(full) >= 0.25 * len(full)


def _running_on(side: list[list[Phrase]]) -> int:
    """Cells start with a capital or a digit; sentences run on over the end of a line."""
    return sum(phrases[0].text[0].isalpha() and not phrases[0].text[0].isupper() for phrases in side)
