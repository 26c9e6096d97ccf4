"""An excerpt's rows in one list, whether they are rows of tables, records of XML or JSON, or lines."""

import re
from collections.abc import Hashable

from msgspec import Struct

from chunkchef.service.documents import Block, Excerpt, Role, Row, Spot, Table, spot_of, spot_of_row

# A row is like a record's if it lacks at most this share of the words and figures that one has.
MAX_LACKING_SHARE = 0.4

DIGIT = re.compile(r"\d")
# Two spaces part the columns of a line: "Oak desk  1  70.00" has three pieces.
PIECE = re.compile(r"\S+(?: \S+)*")
_FIGURES = re.compile(r"\S*\d\S*")
_WORDS = re.compile(r"[^9\s]+(?:\s+[^9\s]+)*")


class IndexedRow(Struct, eq=False, gc=False):
    """A document's `Row`, with its block and the names of its columns."""

    # Its index in `ExcerptIndex.rows`. Its id in the whole document is `row.id`.
    at: int
    block: Block
    row: Row
    cells: list[str]
    role: Role
    # Equal for the rows of tables with the same columns, or of one list in XML or JSON. None for a line.
    table: Hashable
    # The name of each cell's column, element or key. A line has none.
    names: tuple[str, ...]

    def spot(self) -> Spot:
        return spot_of_row(self.block, self.row)

    def filling(self) -> dict[int, bool]:
        """The columns that it fills, and whether with figures."""
        return {column: bool(DIGIT.search(cell)) for column, cell in enumerate(self.cells) if cell}

    def line_shape(self) -> str:
        """The order of words and figures: `w999` for `Oak desk 1 70.00 70.00`."""
        return "".join(_WORDS.sub("w", _FIGURES.sub("9", " ".join(self.cells))).split())

    def is_like(self, other: "IndexedRow") -> bool:
        """Whether it looks like another entry of the list that `other` is in."""
        if self.table != other.table:
            return False
        if self.table is None:
            shape = self.line_shape()
            return self.role is other.role and "9" in shape and shape == other.line_shape()
        if self.role is not Role.RECORD or self.names != other.names:
            return self.role is Role.RECORD
        own, wanted = self.filling(), other.filling()
        # A credit has its figure in another column than a debit.
        has_one_moved = len(own) > 1 and len(own.keys() - wanted.keys()) == 1
        if has_one_moved and sorted(own.values()) == sorted(wanted.values()):
            return True
        lacking = sum(column not in own or figures > own[column] for column, figures in wanted.items())
        return lacking <= len(wanted) * MAX_LACKING_SHARE


class Hit(Struct, frozen=True, gc=False):
    """Where a value is printed: `row.cells[cell][start:end]`."""

    row: IndexedRow
    cell: int
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.row.cells[self.cell][self.start : self.end]

    @property
    def column_name(self) -> str:
        return self.row.names[self.cell] if self.row.names else ""

    def spot(self) -> Spot:
        return spot_of(self.row.block, self.row.row, self.cell, self.start, self.end)


def rows_in(excerpt: Excerpt) -> list[IndexedRow]:
    rows: list[IndexedRow] = []
    for block in excerpt.blocks:
        table: Hashable = None
        names: tuple[str, ...] = ()
        if isinstance(block, Table):
            names = tuple(block.header.cells)
            table = frozenset(names) - {""} or f"table {block.id}"
        for row in block.rows:
            if row.verbatim:
                table = row.verbatim.path or None
                names = tuple(row.verbatim.names) if table else ()
            rows.append(IndexedRow(len(rows), block, row, row.cells, row.role, table, names))
    return rows
