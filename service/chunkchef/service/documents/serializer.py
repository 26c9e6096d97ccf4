"""The one place where blocks become text. Nothing parses what it writes, so a cell may hold anything."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice

from chunkchef.service.documents.blocks import Block, Heading, Row, Table

_BREAKS = "\n\r\t\v\f\x1c\x1d\x1e\x85\u2028\u2029"
# One character for one, so that offsets in a cell hold in the text.
_ON_ONE_LINE = str.maketrans(dict.fromkeys(_BREAKS, " "))
_ROW_START, _CELL_BORDER, _ROW_END = "| ", " | ", " |"


def write(blocks: Iterable[Block], *, record_starts: bool = False) -> str:
    """Markdown with pipe tables, and markup as it came. `record_starts` sets each `Row.start`."""
    blocks = list(blocks)
    text, starts = text_and_starts(blocks)
    for block in blocks if record_starts else ():
        for row in block.rows:
            row.start = next(starts)
    return text


def text_and_starts(blocks: Sequence[Block]) -> tuple[str, Iterator[int]]:
    """The text, and where in it each row starts."""
    lines = lines_of(blocks)
    # Each line comes after its gap.
    pieces = [""] * (2 * len(lines))
    pieces[1::2], pieces[2::2] = lines, _gaps(blocks)[1:]
    return "".join(pieces), islice(accumulate(map(len, pieces)), 0, None, 2)


def lines_of(blocks: Iterable[Block]) -> list[str]:
    """Each row as it is written. A table's header includes the rule under it."""
    lines: list[str] = []
    for block in blocks:
        if type(block) is Table:
            lines += _table_lines(block)
            continue
        marker = _marker(block)
        for row in block.rows:
            lines.append(row.verbatim.text if row.verbatim else marker + row.cells[0])
    return lines


def span_of(block: Block, row: Row, cell: int, start: int, end: int) -> tuple[int, int]:
    """Where `row.cells[cell][start:end]` stands in the document's text."""
    text = row.cells[cell]
    if row.verbatim:
        first, last = row.verbatim.spans[cell]
        # With escapes such as &amp; in it, only the whole value has a known place.
        if last - first == len(text):
            first, last = first + start, first + end
        return row.start + first, row.start + last
    if not isinstance(block, Table):
        at = row.start + len(_marker(block))
        return at + start, at + end
    before = "".join(row.cells[:cell]) + text[:start]
    at = row.start + len(_ROW_START) + cell * len(_CELL_BORDER) + len(before) + before.count("|")
    return at, at + end - start + text.count("|", start, end)


def row_span_of(block: Block, row: Row) -> tuple[int, int]:
    """Where the whole row stands in the document's text, without the rule under a header."""
    if isinstance(block, Table):
        return row.start, row.start + len(_escaped_line(row.cells))
    return row.start, row.start + len(row.verbatim.text if row.verbatim else _marker(block) + row.cells[0])


def on_one_line(cell: str) -> str:
    """A table's cell as a model sees it."""
    return cell.translate(_ON_ONE_LINE)


def _gaps(blocks: Iterable[Block]) -> list[str]:
    gaps = []
    for block in blocks:
        usual = "\n\n"
        for row in block.rows:
            gaps.append(usual if row.gap is None else row.gap)
            usual = "\n"
    return gaps


def _table_lines(table: Table) -> list[str]:
    lines = [f"{_ROW_START}{_CELL_BORDER.join(row.cells)}{_ROW_END}" for row in table.rows]
    # Few tables hold a pipe or a line break, and looking at all of one is much faster than at each cell.
    joined, width = "".join(lines), len(table.header.cells)
    if joined.count("|") != len(lines) * (width + 1) or any(map(joined.__contains__, _BREAKS)):
        lines = [_escaped_line(row.cells) for row in table.rows]
    lines[0] += "\n|" + "---|" * width
    return lines


def _marker(block: Block) -> str:
    return "#" * block.level + " " if isinstance(block, Heading) else ""


def _escaped_line(cells: list[str]) -> str:
    line = _CELL_BORDER.join([cell.replace("|", "\\|") for cell in cells])
    return f"{_ROW_START}{line if line.isprintable() else line.translate(_ON_ONE_LINE)}{_ROW_END}"
