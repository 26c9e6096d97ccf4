"""Which lines of text are records, as in a log or a fixed-width report, and which are sums."""

from collections.abc import Iterable

from chunkchef.service.documents import Block, Markup, Paragraph, Role
from chunkchef.service.reading.outline.text_kinds import is_prose, names_sum

# Lines are judged this many at a time, since one short line says nothing: it may end a paragraph.
LINES_JUDGED_TOGETHER = 20


def mark_lines(blocks: Iterable[Block]) -> None:
    lines, text, record = [], Role.TEXT, Role.RECORD
    for block in blocks:
        if isinstance(block, Paragraph):
            lines += [row for row in block.rows if row.role is text]
        elif isinstance(block, Markup):
            for row in block.rows:
                if row.role is record and row.cells and names_sum(row.cells[0]):
                    row.role = Role.SUM
    size = LINES_JUDGED_TOGETHER
    prose = [is_prose(row.cells[0]) for row in lines]
    for start in range(0, len(lines), size):
        # The last few lines are judged together with those before them.
        judged = prose[max(min(start, len(lines) - size), 0) : start + size]
        is_list = len(judged) == size and 2 * sum(judged) < size
        for row, is_sentence in zip(lines[start : start + size], prose[start : start + size], strict=True):
            if not is_sentence and names_sum(row.cells[0]):
                row.role = Role.SUM
            elif is_list:
                row.role = record
