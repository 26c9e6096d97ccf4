"""Any set of a document's rows, under the headings, labels and header that they stand under."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec import Struct, msgpack
from msgspec.structs import replace

from chunkchef.service.documents.blocks import (
    NO_ROW,
    Block,
    Heading,
    Markup,
    Paragraph,
    Role,
    Row,
    Table,
    Verbatim,
)
from chunkchef.service.documents.serializer import write

# A chunk that starts within the group `| Unit 118 | | |` opens with "Continued after: Unit 118".
# Repeated as a table's row, the label might be taken for a record and come twice.
LABEL_NOTE = "Continued after: "


class Excerpt(Struct, frozen=True, array_like=True):
    """Its rows keep their ids and places, so it can be cut further and cited without its document."""

    # The rows that were asked for and those that they stand under, in the document's order.
    blocks: list[Block]
    # The ids of the rows that are here only because others stand under them.
    repeated: frozenset[int] = frozenset()

    def own_rows(self) -> Iterator[tuple[Block, Row]]:
        return ((block, row) for block in self.blocks for row in block.rows if row.id not in self.repeated)

    def text(self, max_repeat_chars: int | None = None) -> str:
        """What a model is shown. Repeated headings and labels end in "…" after `max_repeat_chars`."""
        return write(_ShownBlocks(self, max_repeat_chars).blocks)

    def pack(self) -> bytes:
        return msgpack.encode(self)

    @staticmethod
    def unpack(packed: bytes) -> "Excerpt":
        return msgpack.decode(packed, type=Excerpt)


class RowsById:
    """The rows of a document, or of an excerpt, by their ids."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.rows: dict[int, Row] = {}
        self.blocks: dict[int, Block] = {}
        for block in blocks:
            for row in block.rows:
                self.rows[row.id], self.blocks[row.id] = row, block

    def above(self, row: Row) -> Iterator[Row]:
        """What the row stands under, the nearest first. Its table's header is not among them."""
        while row.under != NO_ROW:
            row = self.rows[row.under]
            yield row

    def excerpt(self, ids: Iterable[int]) -> Excerpt:
        own = set(ids)
        shown = set(own)
        for under in {self.rows[id_].under for id_ in own}:
            while under != NO_ROW and under not in shown:
                shown.add(under)
                under = self.rows[under].under
        blocks: list[Block] = []
        source = None
        for id_ in sorted(shown):
            if (block := self.blocks[id_]) is not source:
                source, rows = block, []
                if isinstance(block, Table) and block.header.id != id_:
                    rows.append(block.header)
                    shown.add(block.header.id)
                blocks.append(replace(block, rows=rows))
            rows.append(self.rows[id_])
        return Excerpt(blocks, frozenset(shown - own))


class _ShownBlocks:
    """An excerpt's blocks as they are shown: repeats in their short form, and all that is open closed."""

    def __init__(self, excerpt: Excerpt, max_repeat_chars: int | None) -> None:
        self.blocks: list[Block] = []
        self._repeated = excerpt.repeated
        self._max_repeat_chars = max_repeat_chars
        # Rows that print a value once for the rows below them, until the first of those comes.
        self._carried: list[Row] = []
        for block in excerpt.blocks:
            if isinstance(block, Table):
                self._add_table(block)
            elif isinstance(block, Markup):
                self.blocks.append(Markup(list(self._closed(block.rows))))
            else:
                self._add_lines(block)

    def _add_lines(self, block: Heading | Paragraph) -> None:
        rows = [Row([self._short(row.cells[0])]) if row.id in self._repeated else row for row in block.rows]
        if rows[0].gap is not None:
            rows[0] = replace(rows[0], gap=None)
        self.blocks.append(replace(block, rows=rows))

    def _add_table(self, table: Table) -> None:
        header, rows = table.header, None
        if header.id not in self._repeated and len(table.rows) == 1:
            self.blocks.append(table)
        for row in table.rows[1:]:
            if row.id in self._repeated:
                self._carried.append(row)
                continue
            if self._carried:
                notes, row = self._notes_for(row, table)
                if notes:
                    self.blocks += notes
                    rows = None
            if rows is None and row.role is Role.HEADER:
                continue
            if rows is None:
                rows = [header]
                self.blocks.append(Table(rows))
            rows.append(row)

    def _notes_for(self, row: Row, table: Table) -> tuple[list[Block], Row]:
        """Names the labels and values that the row stands under. A day's date goes into its own cell."""
        notes: list[Block] = []
        # "Balance carried forward" may come first, and stands under the labels but under no day.
        is_held = row.under == self._carried[-1].id
        due = [above for above in self._carried if is_held or above.role is Role.LABEL]
        self._carried = [] if is_held else [above for above in self._carried if above.role is not Role.LABEL]
        for above, below in pairwise([*due, row]):
            cells, day = above.cells, table.day_column
            if above.role is not Role.LABEL:
                cells = cells[day:][: table.leading_blanks(below)]
                if day is not None and cells and cells[0]:
                    row = replace(row, cells=[*row.cells[:day], cells.pop(0), *row.cells[day + 1 :]])
            if words := ", ".join(filter(None, cells)):
                notes.append(Paragraph([Row([LABEL_NOTE + self._short(" ".join(words.split()))])]))
        return notes, row

    def _closed(self, rows: list[Row]) -> Iterator[Row]:
        """The rows, with a closing for each opening whose own is not among them."""
        opened: list[Row] = []
        inside: dict[int, int] = {}
        previous, record = None, Role.RECORD
        for row in rows:
            depth = inside.get(row.under, 0)
            while len(opened) > depth:
                previous = _closing_of(opened.pop())
                yield previous
            if previous and previous.role is row.role is record and row.id not in self._repeated:
                yield (previous := row)
                continue
            yield self._shown(row, previous)
            previous = row
            if row.role is Role.OPENING:
                opened.append(row)
            elif row.role is Role.CLOSING and opened:
                opened.pop()
            if row.role in (Role.OPENING, Role.LABEL):
                inside[row.id] = len(opened)
        yield from map(_closing_of, reversed(opened))

    def _shown(self, row: Row, previous: Row | None) -> Row:
        if row.id in self._repeated and row.verbatim:
            row = replace(row, verbatim=Verbatim(row.verbatim.repeat or row.verbatim.text))
        if previous is None:
            return replace(row, gap=None)
        # In JSON the comma is part of the gap, and none belongs after an opening bracket.
        if previous.role is Role.OPENING and row.gap and "," in row.gap:
            return replace(row, gap=row.gap.replace(",", ""))
        return row

    def _short(self, text: str) -> str:
        most = self._max_repeat_chars
        return text if most is None or len(text) <= most else text[:most] + "…"


def _closing_of(opening: Row) -> Row:
    return Row([], Role.CLOSING, verbatim=Verbatim(opening.verbatim.closing if opening.verbatim else ""))
