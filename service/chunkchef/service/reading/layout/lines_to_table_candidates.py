"""Lines to candidates: the runs of lines that share columns, and so may be tables."""

from collections.abc import Iterator

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.headers import heads_of
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.row_to_table_extent import TableExtent
from chunkchef.service.reading.layout.rules import Rules


class Candidate(Struct, frozen=True):
    """Lines that share columns, or else the lone lines between two such runs."""

    lines: list[Line]
    header_lines: int = 0

    def table_lines(self) -> list[Line]:
        """Those that are plainly a header over rows of figures, and so no blocks side by side."""
        header, body = self.lines[: self.header_lines], self.lines[self.header_lines :]
        if not (header and (rows := [line for line in body if len(line.phrases) > 1])):
            return []
        if all(row.phrases[0].text in [each.text for each in row.phrases[2:]] for row in rows):
            # Cards side by side, each with the same labels.
            return []
        heads, figures = heads_of(header), sum([line.has_value for line in rows])
        has_figures = figures if all(line.bold for line in header) else tol.nearly_all(figures, len(rows))
        # The names of the rows need no head. Two heads may as well be the captions of two blocks.
        columns = len(heads) + (rows[0].phrases[0].right < heads[0].left)
        return header + _without_foot(body) if has_figures and columns >= tol.MIN_ROW_CELLS else []


def _without_foot(body: list[Line]) -> list[Line]:
    """What is set off under a table's last full row is its totals, often with a note beside them."""
    end = len(body)
    for index, line in reversed(list(enumerate(body))):
        if len(line.phrases) > tol.MIN_ROW_CELLS or sum([each.is_value for each in line.phrases]) > 1:
            return body[:end]
        if line.gap > max(body[index - 1].gap, tol.WRAP_GAP_EMS):
            end = index
    return body


class Candidates:
    """The candidates of some lines, from top to bottom."""

    def __init__(self, lines: list[Line], rules: Rules) -> None:
        self._lines, self._rules = lines, rules
        # By their first line. Most are asked for again, once the panels between them are known.
        self._grown: dict[int, TableExtent] = {}

    def between(self, done: int, end: int) -> Iterator[Candidate]:
        """Those that `lines[done:end]` make."""
        lines, headers = self._lines[:end], dict[int, list[Line]]()
        for index in range(done, end):
            if index < done or lines[index].is_lone:
                continue
            extent = self._grown.get(index)
            if extent is None or extent.end >= end < len(self._lines):
                extent = self._grown[index] = TableExtent(lines, index, self._rules, headers)
            start = max(extent.start, done)
            if done < start:
                yield Candidate(lines[done:start])
            yield Candidate(
                lines[start : extent.end], len(extent.header) + index - start if extent.header else 0
            )
            done = extent.end
        if done < end:
            yield Candidate(lines[done:])
