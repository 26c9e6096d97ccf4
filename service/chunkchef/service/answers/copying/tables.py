"""A file's long tables, row by row, and what stands around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.answers.copying.cells import figures_of
from chunkchef.service.documents import Block, Excerpt, Markup, Role, RowsById, Table
from chunkchef.service.documents.serializer import on_one_line
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.rows import DIGIT, PIECE, IndexedRow, rows_in

# A shorter table is not worth a sample.
MIN_TABLE_ROWS = 60
# A sample is shown with this much of the document's beginning, and of the text that leads to its rows.
MAX_CONTEXT_CHARS = 1_000
MINPIECES = 3
# A number, date or amount names a row if no more rows than this have it, in the tables and outside them.
MAX_NAMED_ROWS = 3
CACHED_HEADERS = 256

# A row's cells by their columns, such as "cell 0 Amount". The number tells equal names apart. What the row
# stands under are further columns: "label 0 0" is the first cell of the nearest label.
NamedCells = dict[str, str]
OWN = "cell"
# For a blank cell, "above cell 0 Date" holds the nearest value above it.
ABOVE = "above "
# Stands for a value above that belongs to another group, and so may or may not hold.
BEYOND_GROUP = "\0"
# The columns' names in their printed order; of a line, where its cells stand.
ORDER = "order"

_LINES = "lines"
_BLANKS = frozenset(("", '"', "''", "〃", "”", "ditto"))
# 4711, RE-4711, 03.04.2026 or 1,200.50, but not 12.
_REFERENCE = re.compile(r"\d[\d.,/-]+\d")
_SCALE = re.compile(r"100|1?000+")
_PAGE_NUMBER = re.compile(r"(?<![\w./-])\d{1,4}(?= (?:of|von|/) \d|\W*$)")


class TableRow(Struct, eq=False, gc=False):
    id: int
    cells: NamedCells
    # The ids of the text before its part of the table, and of any that names it.
    lead: tuple[int, ...] = ()
    # The words of that text, without running headers, and of its figures only such as 1000.
    notice: str = ""
    # Other rows may complete its record, or a note may name it, so the model must see it among them.
    is_entangled: bool = False


@dataclass(eq=False)
class LongTable:
    # From `table_of`.
    key: Hashable
    rows: list[TableRow] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "|".join(sorted(self.key)) if isinstance(self.key, frozenset) else str(self.key)


def is_own(column: str) -> bool:
    return column.startswith(OWN)


def title_of(column: str) -> str:
    return column.split(" ", 2)[2] if is_own(column) else ""


def table_of(row: IndexedRow) -> Hashable:
    """None unless it is a record of a table, or a line of figures and words set in columns."""
    if row.role is not Role.RECORD or row.table or row.row.verbatim:
        return row.table if row.role is Role.RECORD else None
    is_in_columns = len(PIECE.findall(row.cells[0])) >= MINPIECES and DIGIT.search(row.cells[0])
    return _LINES if is_in_columns else None


def table_rows(rows: Sequence[IndexedRow]) -> Iterator[tuple[IndexedRow, TableRow]]:
    """Each record of a table, with the cells that a reader of just these rows would take it to have."""
    by_id = {row.row.id: row for row in rows}
    groups: dict[int, NamedCells] = {}
    last: defaultdict[Hashable, dict[str, tuple[str, NamedCells]]] = defaultdict(dict)
    for row in rows:
        if not (table := table_of(row)):
            continue
        if (group := groups.get(row.row.under)) is None:
            group = groups[row.row.under] = _group_cells(row, by_id)
        own, (columns, order) = row.cells, _columns(row.names)
        if table == _LINES:
            found = list(PIECE.finditer(row.cells[0]))
            own, columns = [it[0] for it in found], _columns(("",) * len(found))[0]
            # Only its place tells a debit from a credit. Figures are set flush right, and text flush left.
            order = " ".join(str(it.end() if figures_of(it[0]) else it.start()) for it in found)
        cells, above = {ORDER: order, **group}, last[table]
        for column, cell in zip(columns, own, strict=True):
            cells[column] = cell = cell if row.row.verbatim or cell.isprintable() else on_one_line(cell)
            if cell not in _BLANKS:
                above[column] = cell, group
            elif column in above:
                value, its_group = above[column]
                cells[ABOVE + column] = value if its_group == group else BEYOND_GROUP
        yield row, TableRow(row.row.id, cells)


@lru_cache(maxsize=CACHED_HEADERS)
def _columns(names: tuple[str, ...]) -> tuple[list[str], str]:
    return [f"{OWN} {names[:at].count(name)} {name}" for at, name in enumerate(names)], "|".join(names)


def _group_cells(row: IndexedRow, by_id: dict[int, IndexedRow]) -> NamedCells:
    cells: NamedCells = {}
    seen: Counter[Role] = Counter()
    while outer := by_id.get(row.row.under):
        row = outer
        if row.role is not Role.RECORD:
            for at, cell in enumerate(row.cells):
                if cell:
                    cells[f"{row.role.name.lower()} {seen[row.role]} {at}"] = on_one_line(cell)
            if not row.cells and row.row.verbatim:
                cells[f"{row.role.name.lower()} {seen[row.role]} 0"] = row.row.verbatim.text.strip()
            seen[row.role] += 1
    return cells


class Survey:
    """A whole file, put together again from its chunks."""

    def __init__(self, packed_excerpts: Sequence[bytes]) -> None:
        excerpts = [Excerpt.unpack(packed) for packed in packed_excerpts]
        self.chunk_of = {row.id: at for at, excerpt in enumerate(excerpts) for _, row in excerpt.own_rows()}
        blocks = _joined(excerpts)
        self.index = RowsById(blocks)
        rows = rows_in(Excerpt(blocks))
        found: dict[Hashable, LongTable] = {}
        for row, table_row in table_rows(rows):
            key = table_of(row)
            (found.get(key) or found.setdefault(key, LongTable(key))).rows.append(table_row)
        self.tables = [table for table in found.values() if len(table.rows) >= MIN_TABLE_ROWS]
        self.rows = {row.id: row for table in self.tables for row in table.rows}
        # The ids of the rows outside the long tables that the model must see, and of the first of them.
        self.outside: set[int] = set()
        self.beginning: tuple[int, ...] = ()
        if self.tables:
            self._add_surroundings(rows)
            self._mark_named_rows()
            for table in self.tables:
                _mark_partial_rows(table)

    def text_of(self, ids: Iterable[int]) -> str:
        return " ".join(cell for id_ in ids for cell in self.index.rows[id_].cells)

    def _add_surroundings(self, rows: Sequence[IndexedRow]) -> None:
        lead: tuple[int, ...] = ()
        notice = ""
        text: list[IndexedRow] = []
        previous: TableRow | None = None
        for row in self._telling(rows):
            if current := self.rows.get(row.row.id):
                if text:
                    ids = [it.row.id for it in text]
                    if previous is None:
                        self.beginning = self._fitting(ids)
                    only_furniture = all(it.role is Role.FURNITURE for it in text)
                    lead = self._fitting([*(lead if only_furniture else ()), *ids][::-1])[::-1]
                    said = self.text_of(it for it in lead if self.index.rows[it].role is not Role.FURNITURE)
                    notice = " ".join(it for it in words_of(said) if not it.isdigit() or _SCALE.fullmatch(it))
                current.lead, current.notice, previous, text = lead, notice, current, []
                continue
            self.outside.add(row.row.id)
            is_first = all(it.role is Role.FURNITURE for it in text)
            is_line = not row.table and row.role in (Role.TEXT, Role.RECORD)
            if previous and is_first and (is_line or row.role is Role.FRAGMENT):
                previous.is_entangled = True
            if row.role not in (Role.SUM, Role.FRAGMENT):
                text.append(row)

    def _mark_named_rows(self) -> None:
        """A note such as "entry 4711 was cancelled" is shown with its row, wherever it stands."""
        notes: defaultdict[str, list[int]] = defaultdict(list)
        for id_ in sorted(self.outside):
            if self.index.rows[id_].role in (Role.TEXT, Role.LABEL, Role.RECORD):
                for reference in set(_REFERENCE.findall(self.text_of([id_]))):
                    notes[reference].append(id_)
        named: defaultdict[str, list[TableRow]] = defaultdict(list)
        for row in self.rows.values() if notes else ():
            for reference in notes.keys() & _REFERENCE.findall(" ".join(self.index.rows[row.id].cells)):
                named[reference].append(row)
        for reference, rows in named.items():
            if max(len(rows), len(notes[reference])) <= MAX_NAMED_ROWS:
                for row in rows:
                    row.lead, row.is_entangled = tuple(sorted({*row.lead, *notes[reference]})), True

    def _telling(self, rows: Sequence[IndexedRow]) -> Iterator[IndexedRow]:
        """Without what an excerpt brings along by itself, and without running headers that repeat."""
        unders = {self.index.rows[id_].under: id_ for id_ in self.rows}
        above = {outer.id for id_ in unders.values() for outer in self.index.above(self.index.rows[id_])}
        last_pages: dict[str, int] = {}
        for row in rows:
            block, id_ = row.block, row.row.id
            if row.role is Role.FURNITURE:
                words = " ".join(_PAGE_NUMBER.sub("", cell) for cell in row.cells)
                is_repeat = last_pages.get(words, -2) >= row.row.page - 1
                last_pages[words] = row.row.page
            elif isinstance(block, Table) and block.header is row.row:
                is_repeat = len(block.rows) > 1
            else:
                is_group = id_ in above and isinstance(block, Table | Markup) and id_ not in self.rows
                is_repeat = is_group or row.role is Role.CLOSING
            if not is_repeat:
                yield row

    def _fitting(self, ids: Iterable[int]) -> tuple[int, ...]:
        kept, size = [], 0
        for id_ in ids:
            size += sum(map(len, self.index.rows[id_].cells))
            if size > MAX_CONTEXT_CHARS:
                break
            kept.append(id_)
        return tuple(kept)


def _joined(excerpts: Sequence[Excerpt]) -> list[Block]:
    """A header that comes again inside a table, in any order, begins a table of its own."""
    blocks: list[Block] = []
    for excerpt in excerpts:
        for block in excerpt.blocks:
            own = [row for row in block.rows if row.id not in excerpt.repeated]
            goes_on = isinstance(block, Table | Markup) and len(own) < len(block.rows)
            if own and not (goes_on and type(blocks[-1]) is type(block)):
                blocks.append(replace(block, rows=[]))
            titles = set(block.header.cells) if isinstance(block, Table) else set()
            for row in own:
                if (
                    len(titles) > 1
                    and blocks[-1].rows
                    and row.cells[0] in titles
                    and set(row.cells) == titles
                ):
                    blocks.append(replace(block, rows=[replace(row, role=Role.HEADER)]))
                else:
                    blocks[-1].rows.append(row)
    return blocks


def _mark_partial_rows(table: LongTable) -> None:
    """A row that fills few columns, or alone has no figure, may go on from a neighbour."""
    own = {column for column in set().union(*(row.cells for row in table.rows)) if is_own(column)}
    filled = [[cell for column, cell in row.cells.items() if cell and column in own] for row in table.rows]
    has_figures = [bool(DIGIT.search("".join(cells))) for cells in filled]
    usual, are_figures_usual = median(map(len, filled)), 2 * sum(has_figures) > len(filled)
    for at, cells in enumerate(filled):
        if 2 * len(cells) < usual or has_figures[at] < are_figures_usual:
            for row in table.rows[max(at - 1, 0) : at + 2]:
                row.is_entangled = True
