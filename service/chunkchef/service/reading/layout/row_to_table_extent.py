"""How far a candidate reaches: it grows downwards from a line of several phrases, row by row."""

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.headers import (
    are_labels_over_values,
    header_at,
    heads_of,
    is_under_letterhead,
)
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.lone_lines_to_cells import (
    cells_at,
    holds_above,
    holds_below,
    share_walls,
)
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import is_footnote_mark


class TableExtent:
    """The candidate that grows from `lines[first]` is `lines[start:end]`."""

    def __init__(self, lines: list[Line], first: int, rules: Rules, headers: dict[int, list[Line]]) -> None:
        """`headers` keeps what starts at each line, for the one that ends a candidate starts the next."""
        self._lines, self._first, self._rules, self._headers = lines, first, rules, headers
        self.header = header = self._header_at(first)
        self._heads = {phrase.text for line in header for phrase in line.phrases}
        # The last line so far that is part of it for sure, and the latest of those with the most phrases.
        self._last = first + max(len(header) - 1, 0)
        self._fullest = max(header, key=lambda line: len(line.phrases)) if header else lines[first]
        # The gap above its last row, and the widest since.
        self._row_gap, self._widest_gap = tol.WRAP_GAP_EMS, 0.0
        self._recent_at = -1
        self._recent_phrases: list[Phrase] = []
        start = first
        while start and holds_above(
            lines[start - 1], lines[start], self._fullest, rules, is_headed=bool(header)
        ):
            start -= 1
        self._take_rows()
        end = self._last + 1
        while end < len(lines) and (
            holds_below(lines[end - 1], lines[end], self._fullest, self._recent(), rules)
            or self._is_like_earlier_line(lines[end])
        ):
            end += 1
        self.start, self.end = start, end

    def _is_like_earlier_line(self, line: Line) -> bool:
        """Whether a lone line is set as one between the last rows is, however wide the table's spacing."""
        if not line.is_lone or line.is_under_rule or line.left < self._fullest.phrases[0].right:
            return False
        earlier = self._lines[max(self._first + len(self.header), self._last - tol.SAMPLE_ROWS) : self._last]
        return any(
            it.is_lone and max(abs(it.left - line.left) / line.em, abs(it.gap - line.gap)) < tol.EXACT_EMS
            for it in earlier
        )

    def _header_at(self, index: int) -> list[Line]:
        if index not in self._headers:
            self._headers[index] = header_at(self._lines, index)
        return self._headers[index]

    def _take_rows(self) -> None:
        """Takes each line that fits, and with it the lines above it that did not."""
        lines = self._lines
        for index in range(self._last + 1, len(lines)):
            if index - self._last > tol.MAX_LINES_BETWEEN_ROWS:
                return
            line, gap = lines[index], lines[index].gap
            if gap > self._row_gap and share_walls(lines[index - 1], line, self._fullest, self._rules):
                gap = self._row_gap
            if gap > self._widest_gap:
                self._widest_gap = gap
            if self._widest_gap > tol.TABLE_GAP_EMS and not self.header and index > self._last + 1:
                return
            if line.is_lone or self._is_footnote(line) or (not line.has_value and self._is_heading(line)):
                continue
            is_next = index == self._last + 1 and gap <= self._row_gap + tol.SET_OFF_EMS
            if self._starts_fields(index) or (
                not line.has_figure and self._heads_another(index, is_next=is_next)
            ):
                return
            if not line.has_figure and self._is_field_line(line, gap):
                continue
            if (is_next and (line.has_value or gap <= tol.WRAP_GAP_EMS)) or self._fits(index):
                self._last, self._widest_gap = index, 0.0
                self._row_gap = gap if gap > tol.WRAP_GAP_EMS else tol.WRAP_GAP_EMS
                if len(line.phrases) >= len(self._fullest.phrases):
                    self._fullest = line

    def _is_heading(self, line: Line) -> bool:
        """A header is often in smaller type than its first row, so that does not count."""
        return line.em >= tol.HEADING_SIZE * self._lines[self._last].em and not self._has_only_header()

    def _has_only_header(self) -> bool:
        return self._last < self._first + len(self.header)

    def _is_field_line(self, line: Line, gap: float) -> bool:
        """A line of labels that is set off is part of a wide table only if more rows follow."""
        return gap > tol.WRAP_GAP_EMS and len(self._heads) > tol.MIN_ROW_CELLS and line.phrases[0].is_label

    def _starts_fields(self, index: int) -> bool:
        """Whether a line starts the totals under a caption, or the fields of one more record."""
        above, line = self._lines[index - 1], self._lines[index]
        if self.header:
            return (
                line.left > above.right
                and len(line.phrases) < tol.MIN_ROW_CELLS
                and above.is_lone
                and above.phrases[0].is_label
            )
        if line.gap <= above.gap + tol.SET_OFF_EMS:
            return False
        labels = [each.phrases[0] for each in self._lines[index : index + 2]]
        earlier = [each.phrases[0].text for each in self._lines[self._first : index]]
        return all(each.bold or each.is_label for each in labels) and labels[0].text in earlier

    def _heads_another(self, index: int, *, is_next: bool) -> bool:
        """Whether a line without figures is the header of another table."""
        line = self._lines[index]
        if is_next and self._has_only_header() and are_labels_over_values(self._lines[index - 1], line):
            return False
        if self._heads and tol.most(
            sum([each.text in self._heads for each in line.phrases]), len(line.phrases)
        ):
            return True
        for below in self._lines[index + 1 : index + 2]:
            # In type of one size, it may be a row of words over the totals.
            if below.em - line.em > tol.EXACT_EMS * line.em and are_labels_over_values(line, below):
                return True
        is_row = not self._stands_out(index) and self._is_row_of_words(line, is_next=is_next)
        if is_row and not is_under_letterhead(self._lines, self._first, index):
            return False
        header = self._header_at(index)
        # Two cells in a table may be a group's label and a remark.
        is_plain = not self.header or line.gap > tol.BLANK_LINE_EMS
        return bool(header) and (is_plain or len(heads_of(header)) >= tol.MIN_ROW_CELLS)

    def _stands_out(self, index: int) -> bool:
        """Whether a line is bolder than the rows before the total, or each of its cells is underlined."""
        line, following = self._lines[index], self._lines[index + 1 : index + 2]
        if line.bold:
            return not all(
                each.bold for each in self._lines[max(self._first, self._last - 1) : self._last + 1]
            )
        return bool(self._rules.level) and any(
            not below.is_under_rule
            and all(
                self._rules.crosses(line.middle, below.middle, each.left + line.em, each.right - line.em)
                for each in line.phrases
            )
            for below in following
        )

    def _is_row_of_words(self, line: Line, *, is_next: bool) -> bool:
        """Such a row, or the wrapped text of one, keeps the table's spacing or stands under text only."""
        if is_next and self.header:
            return True
        count = len(line.phrases)
        is_set_off = count >= tol.MIN_ROW_CELLS and line.gap > max(
            tol.BLANK_LINE_EMS, self._row_gap + tol.SET_OFF_EMS
        )
        may_be_wrapped = self.header and count < len(self._fullest.phrases) and not is_set_off
        if is_next or (may_be_wrapped and not self._is_under_values(line)):
            return 2 * len(self._aligned(line)) >= count
        keeps_step = self._widest_gap <= self._row_gap + tol.SET_OFF_EMS
        return keeps_step and not line.bold and self._is_full_row(line)

    def _is_under_values(self, line: Line) -> bool:
        values = [cell for cell in self._fullest.phrases + self._lines[self._last].phrases if cell.is_value]
        return any(each.distance_to(value) < 0 for each in line.phrases[1:] for value in values)

    def _fits(self, index: int) -> bool:
        """Whether a line that is set off is one more row. The further off, the better it must fit."""
        line, between = self._lines[index], self._lines[self._last + 1 : index]
        notes = sum([len(cells_at(each.phrases[0], self._fullest)) > 1 for each in between])
        has_heading = any(each.em >= tol.HEADING_SIZE * line.em for each in between)
        has_paragraph = notes > tol.MAX_NOTE_LINES or (notes > 1 and self._is_paragraph(between, line))
        if self._widest_gap > tol.TABLE_GAP_EMS or has_paragraph or has_heading:
            return bool(self.header) and line.has_value and self._is_full_row(line)
        if not self.header and (notes or any(each.bold for each in between)):
            return line.has_value and self._is_full_row(line)
        follows_wrapped_cell = line.has_value and not notes and self._widest_gap <= self._row_gap
        # The first row's values need not be aligned as their heads are.
        if self._has_only_header() or (self.header and (follows_wrapped_cell or self._fills_a_column(line))):
            return True
        aligned = self._aligned(line)
        if any(each.is_amount for each in aligned):
            return True
        is_close = self._widest_gap <= max(tol.BLANK_LINE_EMS, self._row_gap + tol.SET_OFF_EMS)
        is_row = len(aligned) > 1 and tol.most(len(aligned), len(line.phrases))
        return is_row and (is_close or line.has_value or self._is_full_row(line))

    def _is_paragraph(self, between: list[Line], row: Line) -> bool:
        """Whether the lines before a row are set off, and run from the first column into its last."""
        start, end = self._fullest.phrases[0].right, row.phrases[-1].left
        is_across = any(line.left < start and end < line.right for line in between)
        return is_across and self._widest_gap > tol.BLANK_LINE_EMS

    def _fills_a_column(self, line: Line) -> bool:
        """Whether it has the first amount under a head, as after the name and number of a card's holder."""
        last = line.phrases[-1]
        if not last.is_sum:
            return False
        head, body = (
            last.nearest(self.header[-1].phrases),
            self._lines[self._first + len(self.header) : self._last + 1],
        )
        return last.distance_to(head) < 0 and all(each.right < head.left for each in body)

    def _is_full_row(self, line: Line) -> bool:
        count = len(line.phrases)
        return count >= tol.MIN_ROW_CELLS and tol.nearly_all(len(self._aligned(line)), count)

    def _aligned(self, line: Line) -> list[Phrase]:
        recent = self._recent()
        return [phrase for phrase in line.phrases if phrase.is_aligned_with(*recent)]

    def _recent(self) -> list[Phrase]:
        """The phrases that show where the columns are."""
        if self._recent_at != self._last:
            lines = self._lines[max(self._first, self._last - 2 * tol.NEIGHBOUR_LINES) : self._last + 1]
            self._recent_at = self._last
            self._recent_phrases = [phrase for line in (self._fullest, *lines) for phrase in line.phrases]
        return self._recent_phrases

    def _is_footnote(self, line: Line) -> bool:
        """Under two heads, "(1)" and a sentence are a row."""
        if len(line.phrases) != 2 or (self.header and len(self._fullest.phrases) == 2):
            return False
        return bool(is_footnote_mark(line.phrases[0].text)) and line.phrases[1].is_prose
