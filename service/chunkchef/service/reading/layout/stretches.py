"""Finds where lines that share columns start and end: the candidates for tables."""

from chunkchef.service.reading.layout.lines import Line, Phrase, has_cents, has_digit
from chunkchef.service.reading.layout.rules import Rules

MAX_GAP_EMS = 4.5
# Lines of one paragraph or cell are no further apart.
WRAP_GAP_EMS = 0.75
OVERLAP_EMS = 0.15
MAX_LONE_LINES = 14
ALIGNED_EMS = 0.3
SETTLED_ROWS = 6
MAX_HEADER_LINES = 7
# More lines than this across the columns are a paragraph, not a note on a row.
MAX_NOTE_LINES = 3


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
        self.has_digits = _has_digits(line)
        self.has_header = is_header(line)
        self.most_phrases = len(line.phrases)
        self.heads = set() if self.has_digits else {phrase.text for phrase in line.phrases}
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

    def is_settled(self, line: Line, gap: float) -> bool:
        """Whether a line is plainly one more full row of a long table, and can teach nothing new."""
        return (
            self.rows > SETTLED_ROWS
            and line.has_value
            and len(line.phrases) == len(self.spans) > 2
            and gap <= self.usual_gap + 0.2
        )

    def takes(self, line: Line, hits: list[list[_Span]], gap: float, lone_lines: int) -> bool:
        """Whether `line` is a further row. `gap` is the widest since the last row."""
        count = len(hits)
        near = gap <= self.usual_gap + 0.45
        may_head = is_header(line)
        if near and not lone_lines and not may_head:
            return True
        aligned = [
            phrase
            for phrase, spans in zip(line.phrases, hits, strict=True)
            if any(_aligned(phrase, span.last, line.em) for span in spans)
        ]
        singles = [spans[0] for spans in hits if len(spans) == 1]
        clashes = sum(len(spans) > 1 for spans in hits) + len(singles) - len(set(singles))
        if may_head and self._is_ended_by(line, hits, len(aligned), gap > WRAP_GAP_EMS or lone_lines > 0):
            return False
        if near and not lone_lines:
            return True
        if not self.has_values and self.rows <= 3 and gap < (3.5 if self.has_header else 2.5) and count > 2:
            # Values need not be aligned as their header is.
            is_likely = self.has_header or 2 * len(aligned) >= count or abs(count - len(self.spans)) <= 1
            return is_likely and clashes <= (count + 1) // 4
        if (
            count > 2
            and clashes <= 1
            and any(phrase.is_value and has_cents(phrase.text) for phrase in aligned)
        ):
            return True
        if gap > 2.5 and not near:
            return count > 2 and len(aligned) >= count - 1 and not clashes
        if clashes:
            return clashes <= (count + 1) // 3 and 2 * len(aligned) > count
        return 3 * len(aligned) >= 2 * min(count, max(len(self.spans), 3)) or (
            len(singles) == count and (near or count > 2)
        )

    def _is_ended_by(self, header: Line, hits: list[list[_Span]], aligned: int, set_off: bool) -> bool:
        """Whether a line without digits is the header of another table."""
        count = len(hits)
        over_values = sum(any(span.last.is_value for span in spans) for spans in hits)
        if self.has_digits and 2 * sum(phrase.text in self.heads for phrase in header.phrases) > count:
            return True
        if header.bold > self.last.bold:
            # Two cells in a table with a header may be a group's label and a remark.
            return (
                aligned < count
                or not (self.has_header and self.has_values)
                or (over_values > 0 and count > 2)
            )
        if self.has_digits and not self.has_header and (count > self.most_phrases or 2 * aligned < count):
            return True
        if header.bold and self.rows == 1:
            return set_off and aligned < count
        return set_off and over_values > (count < len(self.spans))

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
        self.has_digits = self.has_digits or _has_digits(line)
        if not self.has_digits and self.rows <= MAX_HEADER_LINES:
            self.heads.update([phrase.text for phrase in line.phrases])
        self.most_phrases = max(self.most_phrases, len(line.phrases))


def is_header(line: Line) -> bool:
    if line.has_value or len(line.phrases) < (2 if line.bold else 3) or _has_digits(line):
        return False
    return all(len(phrase.text) > 1 for phrase in line.phrases[1:])


def _has_digits(line: Line) -> bool:
    return line.has_value or has_digit("".join([phrase.text for phrase in line.phrases])) is not None


def _aligned(one: Phrase, other: Phrase, em: float) -> bool:
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < ALIGNED_EMS * em


def stretch_at(lines: list[Line], first: int, floor: int, rules: Rules) -> tuple[int, int]:
    """The start and end of the stretch whose first line of several phrases is `first`; not above `floor`."""
    stretch = _Stretch(lines[first])
    last, widest = first, -1.0
    for index in range(first + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        gap = above.gap_to(line)
        if gap > stretch.usual_gap + 0.2 and _share_a_grid(above, line, stretch, rules):
            gap = stretch.usual_gap
        widest = max(widest, gap)
        if gap > MAX_GAP_EMS or index - last > MAX_LONE_LINES:
            break
        if stretch.is_settled(line, widest):
            stretch.last, last, widest = line, index, -1.0
            continue
        hits = stretch.hits(line)
        if len(hits) == 1:
            # A header is often in smaller type than what it heads.
            is_under_header = stretch.has_header and not (stretch.has_digits or line.bold)
            if line.em > 1.35 * stretch.last.em and gap > WRAP_GAP_EMS and not is_under_header:
                break
            lone = lines[last + 1 : index + 1]
            if len(lone) > MAX_NOTE_LINES < sum(len(stretch.hits(each)[0]) > 1 for each in lone):
                break
        elif widest > WRAP_GAP_EMS and _opens_totals(above, line, stretch):
            break
        elif stretch.takes(line, hits, widest, index - last - 1):
            stretch.add(line, hits, gap)
            last, widest = index, -1.0
        else:
            break
    end = last + 1
    while end < len(lines) and _hangs_on(lines[end], lines[end - 1], stretch, rules):
        end += 1
    start = first
    while (
        start > floor
        and first - start < MAX_LONE_LINES
        and _hangs_on(lines[start - 1], lines[start], stretch, rules)
    ):
        start -= 1
    return start, end


def _opens_totals(caption: Line, line: Line, stretch: _Stretch) -> bool:
    """Whether a lone caption starts a list of labels and amounts, which the heads above say nothing about."""
    return (
        len(caption.phrases) == 1
        and caption.phrases[0].text.endswith(":")
        and 2 * len(line.phrases) < len(stretch.spans)
        and stretch.has_values
        and line.left > caption.right
        and not line.phrases[0].is_value
    )


def _share_a_grid(above: Line, line: Line, stretch: _Stretch, rules: Rules) -> bool:
    """Whether one upright rule inside the table runs past both lines and the gap between them."""
    left, right = stretch.spans[0].right, stretch.spans[-1].left
    return bool(rules.upright) and all(
        rules.parts(left, right, above.middle + (line.middle - above.middle) * step / 6) for step in range(7)
    )


def _heads_a_group(line: Line, header: Line, rules: Rules) -> bool:
    """Whether the rule under a lone phrase runs over several heads, but not over the first."""
    covered = [
        rules.crosses(line.middle, header.middle, min(line.left, head.left), max(line.right, head.right))
        for head in header.phrases
    ]
    return not covered[0] and sum(covered) > 1


def _hangs_on(line: Line, neighbour: Line, stretch: _Stretch, rules: Rules) -> bool:
    """Whether a lone phrase just above or below the stretch is part of one of its cells."""
    if len(line.phrases) > 1:
        return False
    spans = stretch.hits(line)[0]
    above, below = (line, neighbour) if line.middle < neighbour.middle else (neighbour, line)
    gap = above.gap_to(below)
    is_under_header = line is below and neighbour is stretch.last and stretch.has_header and stretch.rows == 1
    if is_under_header and gap < 2 * WRAP_GAP_EMS and len(spans) == 1 and spans[0] is not stretch.spans[0]:
        return True
    if line is above and gap < 2 * WRAP_GAP_EMS and _heads_a_group(line, neighbour, rules):
        return True
    if gap > WRAP_GAP_EMS or line.em > 1.25 * neighbour.em:
        return _share_a_grid(above, below, stretch, rules)
    if not spans:
        return stretch.spans[0].left < line.left < stretch.spans[-1].right and line.bold == neighbour.bold
    # The boxes that OCR finds for lines in close succession overlap a little.
    if line is above and gap > (-OVERLAP_EMS if _has_digits(neighbour) else 0):
        is_alike = gap < 0.55 and abs(line.em - neighbour.em) < 0.02 * line.em and line.bold == neighbour.bold
        if is_alike and rules.crosses(above.middle, below.middle, line.left, line.right):
            return False
        if spans[0] is stretch.spans[0]:
            # Over the first column stands a title, unless it is set just like the header under it.
            return is_alike and len(spans) == 1 and (line.bold or neighbour.phrases[0].text.islower())
        return (is_alike and line.bold) or len(spans) == 1 or _share_a_grid(above, below, stretch, rules)
    phrase, first = line.phrases[0], spans[0]
    if len(spans) > 1:
        return first is not stretch.spans[0] and abs(phrase.left - first.left) < line.em
    return phrase.left > first.left - line.em or _aligned(phrase, first.last, line.em)
