"""Lines to stretches: the runs of lines that share columns, and so may be tables."""

from collections.abc import Iterator

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.headers import count_header_lines, heads_of
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules


class Stretch(Struct, frozen=True):
    """Lines that share columns, or else the lone lines between two such runs."""

    lines: list[Line]
    header_lines: int = 0

    def table_lines(self) -> list[Line]:
        """Those that are plainly a header over rows of figures, and so no blocks side by side."""
        header, body = self.lines[: self.header_lines], self.lines[self.header_lines :]
        rows = [line for line in body if len(line.phrases) > 1]
        if not (header and rows):
            return []
        heads, figures = heads_of(header), sum([line.has_value for line in rows])
        has_figures = figures if all(line.bold for line in header) else tol.nearly_all(figures, len(rows))
        # The names of the rows need no head. Two heads may as well be the captions of two blocks.
        columns = len(heads) + (rows[0].phrases[0].right < heads[0].left)
        if not has_figures or columns < tol.MIN_ROW_CELLS:
            return []
        # Beside the totals under its last full row, there is often a note or an address.
        end = len(body)
        for index in range(len(body) - 1, 0, -1):
            phrases = body[index].phrases
            if len(phrases) > tol.MIN_ROW_CELLS or sum([each.is_value for each in phrases]) > 1:
                return header + body[:end]
            if body[index].gap > max(body[index - 1].gap, tol.WRAP_GAP_EMS):
                end = index
        return header + body[: end if len(rows[0].phrases) > tol.MIN_ROW_CELLS else None]


class Stretches:
    """The stretches of some lines, from top to bottom."""

    def __init__(self, lines: list[Line], rules: Rules) -> None:
        self._lines, self._rules = lines, rules
        # By their first line. Most are asked for again, once the panels between them are known.
        self._grown: dict[int, _Growth] = {}

    def between(self, done: int, end: int) -> Iterator[Stretch]:
        """Those that `lines[done:end]` make."""
        lines, index = self._lines[:end], done
        while index < end:
            if lines[index].is_lone:
                index += 1
                continue
            growth = self._grown.get(index)
            if growth is None or growth.end >= end < len(self._lines):
                growth = self._grown[index] = _Growth(lines, index, self._rules)
            start = max(growth.start, done)
            header_lines = len(growth.header) + index - start if growth.header else 0
            yield Stretch(lines[done:start])
            yield Stretch(lines[start : growth.end], header_lines)
            done = index = growth.end
        yield Stretch(lines[done:])


def _header_at(lines: list[Line], index: int) -> list[Line]:
    if lines[index].has_figure:
        return []
    end, limit = index + 1, min(index + tol.MAX_HEADER_LINES + tol.SAMPLE_ROWS, len(lines))
    while end < limit and lines[end].gap <= tol.TABLE_GAP_EMS:
        end += 1
    return lines[index : index + count_header_lines(lines[index:end], may_be_plain=False)]


class _Growth:
    """A stretch as it grows downwards from a line of several phrases."""

    def __init__(self, lines: list[Line], first: int, rules: Rules) -> None:
        self._lines, self._first, self._rules = lines, first, rules
        self.header = _header_at(lines, first)
        self._heads = {phrase.text for line in self.header for phrase in line.phrases}
        # The last line so far that is part of it for sure, and the latest of those with the most phrases.
        self._last = first + max(len(self.header) - 1, 0)
        self._fullest = max(self.header or [lines[first]], key=lambda line: len(line.phrases))
        self._usual_gap = tol.WRAP_GAP_EMS
        self.start = first
        while self.start and self._holds_above(lines[self.start - 1], lines[self.start]):
            self.start -= 1
        self.end = self._take_rows()
        while self.end < len(lines) and self._holds_below(lines[self.end - 1], lines[self.end]):
            self.end += 1

    def _take_rows(self) -> int:
        """Takes each line that fits, and with it the lines above it that did not. Gives the end."""
        lines, widest = self._lines, 0.0
        for index in range(self._last + 1, len(lines)):
            above, line = lines[index - 1], lines[index]
            gap = (
                self._usual_gap if line.gap > self._usual_gap and self._share_walls(above, line) else line.gap
            )
            widest = max(widest, gap)
            if index - self._last > tol.MAX_LINES_BETWEEN_ROWS:
                break
            # A header is often in smaller type than its first row.
            is_larger = (
                line.em >= tol.HEADING_SIZE * lines[self._last].em and lines[self._last] not in self.header
            )
            if line.is_lone or (is_larger and not line.has_value):
                continue
            is_near = index == self._last + 1 and gap <= self._usual_gap + tol.SET_OFF_EMS
            keeps_step = widest <= self._usual_gap + tol.SET_OFF_EMS or lines[self._last] in self.header
            if self._opens_another(index, is_near=is_near, keeps_step=keeps_step):
                break
            if (
                line.phrases[0].is_label
                and not line.has_figure
                and len(self._heads) > tol.MIN_ROW_CELLS
                and gap > tol.WRAP_GAP_EMS
            ):
                # Fields, which are part of the table only if more rows follow.
                continue
            if (is_near and (line.has_value or gap <= tol.WRAP_GAP_EMS)) or self._fits(index, widest):
                self._last, self._usual_gap, widest = index, max(gap, tol.WRAP_GAP_EMS), 0.0
                if len(line.phrases) >= len(self._fullest.phrases):
                    self._fullest = line
        return self._last + 1

    def _opens_another(self, index: int, *, is_near: bool, keeps_step: bool) -> bool:
        """Whether a line is the header of another table, or starts another record or a list of totals."""
        above, line = self._lines[index - 1 : index + 1]
        count = len(line.phrases)
        if not self.header and line.gap > above.gap + tol.SET_OFF_EMS and self._repeats_field(index):
            return True
        if self.header and above.is_lone and above.phrases[0].is_label and count < tol.MIN_ROW_CELLS:
            return line.left > above.right
        if line.has_figure:
            return False
        if tol.most(sum(phrase.text in self._heads for phrase in line.phrases), count):
            return True
        if line.bold <= self._lines[self._last].bold:
            # The wrapped text of a row is close to it, or else aligned with text and not with figures.
            if (is_near and self.header) or (keeps_step and not line.bold and self._is_full_row(line)):
                return False
            values = [
                cell for cell in self._fullest.phrases + self._lines[self._last].phrases if cell.is_value
            ]
            is_over_values = any(each.distance_to(value) < 0 for each in line.phrases[1:] for value in values)
            is_text = self.header and not is_over_values and count < len(self._fullest.phrases)
            if (is_near or is_text) and not tol.most(count - len(self._aligned(line)), count):
                return False
        header = _header_at(self._lines, index)
        # Two cells in a table may be a group's label and a remark.
        is_plain = not self.header or line.gap > tol.BLANK_LINE_EMS
        return bool(header) and (is_plain or len(heads_of(header)) >= tol.MIN_ROW_CELLS)

    def _repeats_field(self, index: int) -> bool:
        """Whether a line starts a list of fields, with a label that the stretch has had."""
        labels = [line.phrases[0] for line in self._lines[index : index + 2]]
        are_labels = all((each.bold or each.is_label) and not each.is_value for each in labels)
        return are_labels and any(
            line.phrases[0].text == labels[0].text for line in self._lines[self._first : index]
        )

    def _fits(self, index: int, widest_gap: float) -> bool:
        """Whether a line that is set off is one more row. The further off, the better it must fit."""
        line, between = self._lines[index], self._lines[self._last + 1 : index]
        if widest_gap > tol.TABLE_GAP_EMS or any(each.em >= tol.HEADING_SIZE * line.em for each in between):
            return bool(self.header) and line.has_value and self._is_full_row(line)
        notes = sum(len(self._cells_at(each.phrases[0])) > 1 for each in between)
        if notes > tol.MAX_NOTE_LINES:
            return bool(self.header) and line.has_value and self._is_full_row(line)
        if not self.header and (notes or any(each.bold for each in between)):
            return line.has_value and self._is_full_row(line)
        # The first row's values need not be aligned as their heads are.
        is_first_row = self._last < self._first + len(self.header)
        follows_wrapped_cell = (
            bool(self.header) and line.has_value and not notes and widest_gap <= self._usual_gap
        )
        if is_first_row or follows_wrapped_cell:
            return True
        count, aligned = len(line.phrases), self._aligned(line)
        is_full_row = len(aligned) >= tol.MIN_ROW_CELLS and tol.nearly_all(len(aligned), count)
        if is_full_row or any(each.is_amount for each in aligned):
            return True
        is_close = widest_gap <= max(tol.BLANK_LINE_EMS, self._usual_gap + tol.SET_OFF_EMS)
        return len(aligned) > 1 and tol.most(len(aligned), count) and (is_close or line.has_value)

    def _holds_above(self, line: Line, top: Line) -> bool:
        """Whether a lone line just above the stretch is part of one of its cells."""
        if not line.is_lone or line.em >= tol.HEADING_SIZE * top.em:
            return False
        phrase, heads = line.phrases[0], top.phrases
        if self._share_walls(line, top) or (top.gap < tol.BLANK_LINE_EMS and self._heads_a_group(line, top)):
            return True
        is_alike = abs(line.em - top.em) < tol.EXACT_EMS * line.em and line.bold == top.bold
        if not is_alike or top.gap > tol.WRAP_GAP_EMS or top.is_under_rule:
            return False
        if phrase.left < self._fullest.phrases[0].right and not heads[0].is_value:
            # Over the first column stands a title, unless it is the start of the text under it.
            is_wrapped = top.gap < tol.SET_OFF_EMS and (line.bold or heads[0].text.islower())
            return is_wrapped and len(self._cells_at(phrase)) == 1
        return bool(self.header) or len(self._cells_at(phrase)) == 1

    def _heads_a_group(self, line: Line, top: Line) -> bool:
        """Whether the rule under a line runs over several heads, but not over the whole table."""
        reaches = [(min(line.left, head.left), max(line.right, head.right)) for head in top.phrases]
        underlined = [self._rules.crosses(line.middle, top.middle, *reach) for reach in reaches]
        return sum(underlined) > 1 and (not underlined[0] or top.phrases[0].is_value)

    def _holds_below(self, bottom: Line, line: Line) -> bool:
        """The same for a line just below it."""
        if not line.is_lone or self._share_walls(bottom, line):
            return line.is_lone
        if line.gap > tol.WRAP_GAP_EMS or line.em >= tol.HEADING_SIZE * bottom.em or line.is_under_rule:
            return False
        phrase, cells = line.phrases[0], self._cells_at(line.phrases[0])
        is_in_cell = len(cells) == 1 and phrase.left > cells[0].left - line.em
        # Across the columns, it is a paragraph unless it goes on with a text or is indented like another.
        goes_on = any(each.is_prose and each.is_aligned_with(phrase) for each in bottom.phrases)
        return (
            is_in_cell
            or goes_on
            or (phrase.left > self._fullest.left + line.em / 2 and bool(self._aligned(line)))
        )

    def _is_full_row(self, line: Line) -> bool:
        count = len(line.phrases)
        aligned = len(self._aligned(line)) if count >= tol.MIN_ROW_CELLS else 0
        return aligned >= tol.MIN_ROW_CELLS and tol.nearly_all(aligned, count)

    def _aligned(self, line: Line) -> list[Phrase]:
        """The phrases that are aligned with one of the stretch's last lines."""
        recent = self._lines[max(self._first, self._last - 2 * tol.NEIGHBOUR_LINES) : self._last + 1]
        others = [phrase for each in (self._fullest, *recent) for phrase in each.phrases]
        return [phrase for phrase in line.phrases if phrase.is_aligned_with(*others)]

    def _cells_at(self, phrase: Phrase) -> list[Phrase]:
        """The cells of a full line that stand over or under a phrase."""
        return [
            each for each in self._fullest.phrases if each.left < phrase.right and phrase.left < each.right
        ]

    def _share_walls(self, above: Line, line: Line) -> bool:
        """Whether an upright rule inside the table runs past both lines."""
        cells = self._fullest.phrases
        return self._rules.runs_past(cells[0].right, cells[-1].left, above.middle, line.middle)
