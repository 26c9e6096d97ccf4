"""The one place where blocks become text. Nothing parses what it writes, so a cell may hold anything."""

from collections.abc import Iterable

from chunkchef.service.documents.blocks import Block, Heading, Row, Table

# One character for one, so that offsets in a cell hold in the text.
_ON_ONE_LINE = str.maketrans(dict.fromkeys("\n\r\t\v\f\x1c\x1d\x1e\x85\u2028\u2029", " "))
_ROW_START, _CELL_BORDER, _ROW_END = "| ", " | ", " |"


def write(blocks: Iterable[Block], *, record_starts: bool = False) -> str:
    """Markdown with pipe tables, and markup as it came. `record_starts` sets each `Row.start`."""
    pieces: list[str] = []
    size = 0
    for block in blocks:
        lines = lines_of(block)
        written = with_gaps(block, lines)
        if not pieces:
            written[0] = lines[0]
        pieces += written
        for row, line, piece in zip(block.rows, lines, written, strict=True) if record_starts else ():
            size += len(piece)
            row.start = size - len(line)
    return "".join(pieces)


def with_gaps(block: Block, lines: list[str]) -> list[str]:
    """Each line after what stands between it and the row before."""
    written = [
        ("\n" if row.gap is None else row.gap) + line for row, line in zip(block.rows, lines, strict=True)
    ]
    if block.rows[0].gap is None:
        written[0] = "\n" + written[0]
    return written


def lines_of(block: Block) -> list[str]:
    """Each row as it is written. A table's header includes the rule under it."""
    if isinstance(block, Table):
        lines = [f"{_ROW_START}{_CELL_BORDER.join(row.cells)}{_ROW_END}" for row in block.rows]
        # Few tables hold a pipe or a line break, and looking at all of one is much faster than at each cell.
        joined = "".join(lines)
        if joined.count("|") != len(lines) * (len(block.header.cells) + 1) or not joined.isprintable():
            lines = [_escaped_line(row.cells) for row in block.rows]
        lines[0] += "\n|" + "---|" * len(block.header.cells)
        return lines
    marker = _marker(block)
    return [row.verbatim.text if row.verbatim else marker + row.cells[0] for row in block.rows]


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


def _marker(block: Block) -> str:
    return "#" * block.level + " " if isinstance(block, Heading) else ""


def _escaped_line(cells: list[str]) -> str:
    line = _CELL_BORDER.join([cell.replace("|", "\\|") for cell in cells])
    return f"{_ROW_START}{line if line.isprintable() else line.translate(_ON_ONE_LINE)}{_ROW_END}"
