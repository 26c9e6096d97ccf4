"""The Markdown that all readers write."""

from collections.abc import Iterable, Sequence

_LINE_BREAKS = "\n\r\t\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_TO_SPACES = str.maketrans(dict.fromkeys(_LINE_BREAKS, " "))


def cell_text(text: str) -> str:
    """`text` as it stands in a pipe table."""
    if not text.isprintable():
        text = " ".join(filter(None, map(str.strip, text.splitlines()))).translate(_TO_SPACES)
    return text.strip().replace("|", "\\|")


def pipe_table(rows: Sequence[Sequence[str]], *, has_header: bool = True) -> str:
    """A table whose first row is its header, or else with an empty header. Short rows are filled up."""
    width = max(map(len, rows), default=0)
    if not width:
        return ""
    lines = [] if has_header else ["|" + "  |" * width]
    for row in rows:
        line = " | ".join(map(str.strip, row))
        # Few rows need more than that, and looking at the whole line is much faster than at each cell.
        if line.count("|") >= len(row) or not line.isprintable():
            line = " | ".join(map(cell_text, row))
        lines.append(
            f"| {line} |" if len(row) == width else f"| {line} |" + "  |" * (width - (len(row) or 1))
        )
    lines.insert(1, "|" + "---|" * width)
    return "\n".join(lines)


def heading(level: int, text: str) -> str:
    words = " ".join(text.split())
    return f"{'#' * min(max(level, 1), 6)} {words}" if words else ""


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join([block for block in blocks if block and not block.isspace()])
