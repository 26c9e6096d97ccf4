"""The sources as one list of rows: rows of tables, records of XML or JSON, and lines of text."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from chunkchef.service.answers.evidence.sheets import Sheet
from chunkchef.service.grounding.printed import Printed

MAX_LINE_CHARS = 600

_SENTENCE = re.compile(
    rf".{{1,{MAX_LINE_CHARS}}}?(?:(?<=[\w.,]{{4}})[.!?] (?=[^\W\da-z])|[。；]|; |$)"
    rf"|.{{1,{MAX_LINE_CHARS}}}[ ，]|.{{1,{MAX_LINE_CHARS}}}"
)
_LINE = re.compile(r"[^\n]+")
_RULE = re.compile(r"[ \t]*\|?(?: *:?-+:? *\|)+(?: *:?-+:?)?\s*")
_FIGURE_CELL = re.compile(r"\|[^\w|]*\d")
_NONZERO_DIGIT = re.compile(r"[^\D0０٠]")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class Role(Enum):
    LINE = auto()
    HEADER = auto()
    # A row of a table with only its first cell filled.
    LABEL = auto()
    DATA = auto()


class Table(Struct, eq=False, kw_only=True):
    """All the parts of a table that have the same header, on whichever pages."""

    # The header's cells; none for the records of XML or JSON, whose fields have no fixed places.
    names: list[str] | None


class Row(Struct, eq=False, kw_only=True, gc=False):
    index: int
    sheet: Sheet
    start: int
    printed: Printed
    role: Role = Role.LINE
    table: Table | None = None
    # The index of the first row of its paragraph, or of its part of the table.
    block: int
    # The index of the last row before it that is no data: perhaps the label of its group.
    label: int = -1

    def cells(self) -> list[str]:
        return cells_of(self.printed.text)

    def has_number_in(self, column: int) -> bool:
        """Zero is no number here: it fills the unused one of a debit and a credit column."""
        return bool(_NONZERO_DIGIT.search("".join(self.cells()[column : column + 1])))

    def column_at(self, offset: int) -> int:
        text = self.printed.text
        return text.count("|", 0, offset) - text.lstrip().startswith("|")


class Hit(Struct, frozen=True, gc=False):
    """A span of a row's text."""

    row: Row
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.row.printed.text[self.start : self.end]


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def rows_of(sheet: Sheet, first_index: int) -> Iterator[Row]:
    lines = list(_lines(sheet))
    records = sheet.view.records
    tables: dict[str, Table] = {}
    table: Table | None = None
    index = block = first_index
    label, end = -1, 0
    for at, (start, line) in enumerate(lines):
        is_adjacent, before, role = start == end + 1, table, Role.DATA
        previous_end, end = end, start + len(line)
        if start in records:
            table = tables.setdefault(records[start], Table(names=None))
        elif "|" not in line:
            table, role = None, Role.LINE
        elif "--" in line and _RULE.fullmatch(line):
            continue
        elif (is_ruled := _is_ruled(lines, at)) or not (table and is_adjacent):
            table, role = _new_table(tables, line, is_ruled)
            before = None
        elif not line.strip("| ").count("|") or line.lstrip("| ").startswith(
            table.names[0] if table.names else "|"
        ):
            role = _role_of(cells_of(line), table)
        if table is not before or (not table and _BLANK_LINE.search(sheet.raw, previous_end, start)):
            block = index
        printed = Printed(line, sheet.conventions)
        yield Row(
            index=index,
            sheet=sheet,
            start=start,
            printed=printed,
            role=role,
            table=table,
            block=block,
            label=label,
        )
        if role is Role.LINE or role is Role.LABEL:
            label = index
        index += 1


def _lines(sheet: Sheet) -> Iterator[tuple[int, str]]:
    """A very long line is taken sentence by sentence, so that each record in it has a row of its own."""
    for match in _LINE.finditer(sheet.view.text):
        start, line = match.start(), match[0]
        if (
            len(line) > MAX_LINE_CHARS
            and not line.lstrip().startswith("|")
            and start not in sheet.view.records
        ):
            yield from (
                (start + part.start(), part[0]) for part in _SENTENCE.finditer(line) if part[0].strip()
            )
        elif not line.isspace():
            yield start, line


def _is_ruled(lines: list[tuple[int, str]], at: int) -> bool:
    return at + 1 < len(lines) and "--" in (below := lines[at + 1][1]) and bool(_RULE.fullmatch(below))


def _new_table(tables: dict[str, Table], line: str, is_ruled: bool) -> tuple[Table | None, Role]:
    if not is_ruled and not line.lstrip().startswith("|"):
        return None, Role.LINE
    names = cells_of(line)
    if not is_ruled and _FIGURE_CELL.search(line):
        return Table(names=[""] * len(names)), Role.DATA
    table = Table(names=names)
    return tables.setdefault("|".join(names), table) if any(names) else table, Role.HEADER


def _role_of(cells: list[str], table: Table) -> Role:
    if cells == table.names:
        return Role.HEADER
    is_label = len(table.names or ()) > 1 and cells[0] and not any(cells[1:])
    return Role.LABEL if is_label else Role.DATA
