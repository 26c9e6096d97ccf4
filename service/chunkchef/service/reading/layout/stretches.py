"""Finds where lines that share columns start and end: the candidates for tables."""

from chunkchef.service.reading.layout.lines import Line, Phrase
from chunkchef.service.reading.layout.rules import Rules

MAX_GAP_EMS = 4.5
# Lines of one paragraph or cell are no further apart.
WRAP_GAP_EMS = 0.75
MAX_LONE_LINES = 14
ALIGNED_EMS = 0.3


class _Span:
    """A column, as far as the lines so far show it."""

    __slots__ = ("last", "left", "right")

    def __init__(self, phrase: Phrase) -> None:
        self.left, self.right, self.last = phrase.left, phrase.right, phrase


class _Stretch:
    def __init__(self, line: Line) -> None:
        self.spans = [_Span(phrase) for phrase in line.phrases]
        self.last = line
        self.rows = 1
        self.has_values = line.has_value
        self.usual_gap = WRAP_GAP_EMS

    def hits(self, line: Line) -> list[list[_Span]]:
        """For each phrase, the columns that it overlaps."""
        spans, count, first = self.spans, len(self.spans), 0
        hits = []
        for phrase in line.phrases:
            while first < count and spans[first].right <= phrase.left:
                first += 1
            end = first
            while end < count and spans[end].left < phrase.right:
                end += 1
            hits.append(spans[first:end])
        return hits

    def takes(self, line: Line, hits: list[list[_Span]], gap: float, interrupted: bool) -> bool:
        """Whether `line` is a further row. `gap` is the widest since the last row."""
        count = len(hits)
        near = gap <= self.usual_gap + 0.45
        if near and not interrupted and (line.bold <= self.last.bold or line.has_value):
            return self.has_values or not _is_longer_header(line, self.last)
        aligned = sum(
            any(_aligned(phrase, span.last, line.em) for span in spans)
            for phrase, spans in zip(line.phrases, hits, strict=True)
        )
        singles = [spans[0] for spans in hits if len(spans) == 1]
        clashes = sum(len(spans) > 1 for spans in hits) + len(singles) - len(set(singles))
        if count > 2 and not line.has_value:
            heads_values = any(span.last.is_value for span in singles)
            if (self.has_values and heads_values) or (line.bold > self.last.bold and aligned < count):
                return False
        if self.rows == 1 and not self.has_values and not clashes and gap < 2.5:
            # Values need not be aligned as their header is.
            return 2 * aligned >= count or (count > 2 and abs(count - len(self.spans)) <= 1)
        if near:
            return clashes <= count // 3 and 2 * aligned >= count or (not clashes and len(singles) == count)
        if gap > 2.5:
            return count > 2 and aligned >= count - 1 and not clashes
        return not clashes and (3 * aligned >= 2 * count or len(singles) == count > 2)

    def add(self, line: Line, hits: list[list[_Span]], gap: float) -> None:
        grown = False
        before: list[_Span] = []
        for phrase, spans in zip(line.phrases, hits, strict=True):
            if len(spans) == 1:
                span = spans[0]
                if spans == before:
                    # What was taken for one column spanned several.
                    span.left, span.right = span.last.left, span.last.right
                    self.spans.append(_Span(phrase))
                    grown = True
                else:
                    span.last = phrase
                    if phrase.left < span.left:
                        span.left = phrase.left
                    if phrase.right > span.right:
                        span.right = phrase.right
            elif not spans:
                self.spans.append(_Span(phrase))
                grown = True
            before = spans
        if grown:
            self.spans.sort(key=lambda span: span.left)
        self.usual_gap = max(gap, WRAP_GAP_EMS)
        self.last = line
        self.rows += 1
        self.has_values = self.has_values or line.has_value


def _is_longer_header(line: Line, above: Line) -> bool:
    """A header right under two labelled facts, such as a date and a number."""
    return len(line.phrases) > 3 and len(above.phrases) == 2 and ":" in above.phrases[0].text


def _aligned(one: Phrase, other: Phrase, em: float) -> bool:
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < ALIGNED_EMS * em


def stretch_at(lines: list[Line], first: int, floor: int, rules: Rules) -> tuple[int, int]:
    """The start and end of the stretch whose first line of several phrases is `first`; not above `floor`."""
    stretch = _Stretch(lines[first])
    last, widest, interrupted = first, -1.0, False
    for index in range(first + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        gap = above.gap_to(line)
        if gap > stretch.usual_gap and _share_a_grid(above, line, stretch, rules):
            gap = stretch.usual_gap
        widest = max(widest, gap)
        if gap > MAX_GAP_EMS or index - last > MAX_LONE_LINES:
            break
        hits = stretch.hits(line)
        if len(hits) == 1:
            if line.em > 1.35 * stretch.last.em and gap > WRAP_GAP_EMS:
                break
            interrupted = interrupted or len(hits[0]) > 1
            if interrupted and index - last > 3 and len(hits[0]) > 1:
                break
        elif stretch.takes(line, hits, widest, interrupted):
            stretch.add(line, hits, gap)
            last, widest, interrupted = index, -1.0, False
        else:
            break
    end = last + 1
    while end < len(lines) and _hangs_on(lines[end], lines[end - 1], stretch, rules):
        end += 1
    start = first
    while start > floor and first - start < 3 and _hangs_on(lines[start - 1], lines[start], stretch, rules):
        start -= 1
    return start, end


def _share_a_grid(above: Line, line: Line, stretch: _Stretch, rules: Rules) -> bool:
    """Whether one upright rule inside the table runs past both lines and the gap between them."""
    left, right = stretch.spans[0].right, stretch.spans[-1].left
    return rules.has_upright and all(
        rules.parts(left, right, above.middle + (line.middle - above.middle) * step / 6) for step in range(7)
    )


def _hangs_on(line: Line, neighbour: Line, stretch: _Stretch, rules: Rules) -> bool:
    """Whether a lone phrase just above or below the stretch is part of one of its cells."""
    if len(line.phrases) > 1 or line.em > 1.2 * neighbour.em:
        return False
    spans = stretch.hits(line)[0]
    above, below = (line, neighbour) if line.middle < neighbour.middle else (neighbour, line)
    gap = above.gap_to(below)
    if gap > WRAP_GAP_EMS:
        return _share_a_grid(above, below, stretch, rules)
    if line is above and gap > 0:
        # Over the first column, or over all of them, stands a title.
        return (
            bool(spans)
            and stretch.spans[0] not in spans
            and (len(spans) == 1 or _share_a_grid(above, below, stretch, rules))
        )
    return len(spans) == 1
