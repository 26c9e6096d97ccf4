"""Puts the text that OCR found in a document's pictures where the pictures stand."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from chunkchef.service.documents import Block, Heading, Paragraph, Row, Table

# Unicode sets these two aside for a program's own use. Between them stands the key of a picture's need.
_MARK_START, _MARK_END = "\ufdd0", "\ufdd1"
_MARK = re.compile(f"{_MARK_START}([\\w-]+){_MARK_END}")


def picture_mark(key: str) -> str:
    """Holds a picture's place in a cell or line until its own text is known."""
    return f"{_MARK_START}{key}{_MARK_END}"


def with_picture_text(
    blocks: Sequence[Block], keys: Iterable[str], blocks_of: Callable[[str], Sequence[Block]]
) -> list[Block]:
    """A page's blocks, with each picture's blocks in the place of its mark.

    `keys` are those of the page's own pictures: one that has no mark goes last. `blocks_of` also knows those
    of other pages, as a logo on every slide is read once.
    """
    placer = _PicturePlacer(blocks_of)
    placed = [made for block in blocks for made in placer.blocks_for(block)]
    return placed + [block for key in keys if key not in placer.seen for block in placer.copy_of(key)]


class _PicturePlacer:
    def __init__(self, blocks_of: Callable[[str], Sequence[Block]]) -> None:
        self._blocks_of = blocks_of
        self.seen: set[str] = set()

    def copy_of(self, key: str) -> list[Block]:
        """A picture may stand in several places, and each row gets an id of its own."""
        self.seen.add(key)
        return [
            replace(block, rows=[replace(row, cells=list(row.cells), boxes=b"") for row in block.rows])
            for block in self._blocks_of(key)
        ]

    def blocks_for(self, block: Block) -> list[Block]:
        if not any(_MARK_START in cell for row in block.rows for cell in row.cells):
            return [block]
        if isinstance(block, Table):
            return self._table(block)
        return self._lines(block) if isinstance(block, Heading | Paragraph) else [block]

    def _table(self, table: Table) -> list[Block]:
        """A picture of one line goes into its cell, and a longer one below the table."""
        below: list[Block] = []

        def text_of(mark: re.Match[str]) -> str:
            found = self.copy_of(mark[1])
            if len(found) == 1 and len(found[0].rows) == 1:
                return " ".join(found[0].rows[0].cells)
            below.extend(found)
            return ""

        rows = [
            replace(row, cells=[_MARK.sub(text_of, cell).strip() for cell in row.cells]) for row in table.rows
        ]
        return [replace(table, rows=rows), *below]

    def _lines(self, block: Heading | Paragraph) -> list[Block]:
        """The block is cut in two at each picture that has text."""
        made: list[Block] = []
        lines: list[Row] = []

        def add_line(row: Row, text: str) -> None:
            if text.strip():
                lines.append(replace(row, cells=[text.rstrip() if lines or not made else text.strip()]))

        def end_block() -> None:
            if lines:
                made.append(replace(block, rows=lines.copy()))
                lines.clear()

        for row in block.rows:
            text, *rest = _MARK.split(row.cells[0])
            for key, after in zip(rest[::2], rest[1::2], strict=True):
                if found := self.copy_of(key):
                    add_line(row, text)
                    end_block()
                    made += found
                    text = ""
                text += after
            add_line(row, text)
        end_block()
        return made
