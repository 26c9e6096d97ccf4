"""The blocks that readers make from plain strings."""

import re
from collections.abc import Iterable, Sequence

from chunkchef.service.documents import Block, Heading, Paragraph, Role, Row, Table

MAX_HEADING_LEVEL = 6
_BLANK_LINES = re.compile(r"\n\s*\n")


def heading(level: int, text: str) -> list[Block]:
    """No block if there is no text, as with the others."""
    words = " ".join(text.split())
    return [Heading([Row([words], Role.HEADING)], min(max(level, 1), MAX_HEADING_LEVEL))] if words else []


def paragraph(text: str) -> list[Block]:
    return [Paragraph([Row([line]) for line in text.split("\n")])] if text.strip() else []


def paragraphs(text: str) -> list[Block]:
    """A paragraph for each stretch between blank lines."""
    if "\n" not in text:
        return [Paragraph([Row([text])])] if text.strip() else []
    return [block for lines in _BLANK_LINES.split(text) for block in paragraph(lines.strip("\n"))]


def joined(parts: Iterable[Iterable[Block]]) -> list[Block]:
    return [block for part in parts for block in part]


def plain_text(blocks: Iterable[Block]) -> str:
    """A line for each row. A table's row becomes a phrase: "Bolt, 3, 0.40"."""
    lines = [", ".join(filter(None, row.cells)) for block in blocks for row in block.rows]
    return "\n".join(filter(None, lines))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[Block]:
    """`header` is empty for a table that has none. Cells must be trimmed; short rows are filled up."""
    made = [Row(list(header), Role.HEADER), *(Row(list(cells), Role.RECORD) for cells in rows)]
    width = max(len(row.cells) for row in made)
    for row in made:
        row.cells += [""] * (width - len(row.cells))
    return [Table(made)] if width else []
