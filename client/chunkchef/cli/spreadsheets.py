"""Tables as CSV and xlsx, in which text stays text and numbers keep their digits."""

import csv
import io
from collections.abc import Sequence
from functools import cache
from typing import Any

from chunkchef.cli.tables import JSON_NUMBER, Cell, Number, Table, table_of
from chunkchef.client import Answer, InputError

FORMULA_STARTS = ("=", "+", "-", "@")
EXCEL_DIGITS = 15
EXCEL_DECIMALS = 30
EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
# Excel's limit is 32,767 UTF-16 units, and one character can take two.
CELL_CHARACTERS = 16_383
WIDEST_COLUMN = 50
ROWS_THAT_SET_WIDTHS = 200


def csv_text(table: Table) -> str:
    text = io.StringIO()
    rows: list[Sequence[Cell]] = [table.header, *table.rows]
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue()


def _csv_cell(cell: Cell) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    if cell is None or isinstance(cell, Number) or JSON_NUMBER.fullmatch(cell):
        return cell
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell


def xlsx_bytes(answers: Sequence[Answer[Any]]) -> bytes:
    """A sheet with a row for each record and, if that repeats files, one with a row for each file."""
    from xlsxwriter import Workbook

    content = io.BytesIO()
    tables = {"Rows": table_of(answers)}
    if len(tables["Rows"].rows) > len(answers):
        tables["Files"] = table_of(answers, with_records=False)
    with Workbook(content, {"in_memory": True}) as book:
        writer = _SheetWriter(book)
        for name, table in tables.items():
            writer.add(name, _within_cell_limit(table))
    return content.getvalue()


def _within_cell_limit(table: Table) -> Table:
    """Text that is too long for a cell goes on in further columns."""
    header, rows = list(table.header), [list(row) for row in table.rows]
    for column in reversed(range(len(header))):
        longest = max((len(cell) for row in rows if isinstance(cell := row[column], str)), default=0)
        starts = range(CELL_CHARACTERS, longest, CELL_CHARACTERS)
        header[column + 1 : column + 1] = [f"{header[column]} ({part})" for part, _ in enumerate(starts, 2)]
        for row in rows if starts else ():
            text = cell if isinstance(cell := row[column], str) else ""
            row[column + 1 : column + 1] = [text[start : start + CELL_CHARACTERS] for start in starts]
            if len(text) > CELL_CHARACTERS:
                row[column] = text[:CELL_CHARACTERS]
    return Table(header, rows)


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._style = cache(lambda **properties: book.add_format(properties))

    def add(self, name: str, table: Table) -> None:
        if len(table.rows) >= EXCEL_ROWS or len(table.header) > EXCEL_COLUMNS:
            raise InputError("The table is larger than an Excel sheet. Write CSV or JSON Lines instead.")
        sheet = self._book.add_worksheet(name)
        for column, label in enumerate(table.header):
            self._write_text(sheet, 0, column, label, self._style(bold=True))
            cells = [label, *(row[column] for row in table.rows[:ROWS_THAT_SET_WIDTHS])]
            sheet.set_column(column, column, min(max(len(str(it or "")) for it in cells) + 3, WIDEST_COLUMN))
        for number, row in enumerate(table.rows, 1):
            for column, cell in enumerate(row):
                self._write(sheet, number, column, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table.rows), len(table.header) - 1)

    def _write(self, sheet: Any, row: int, column: int, cell: Cell) -> None:
        if isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif isinstance(cell, Number) and (number_format := _number_format(cell)):
            sheet.write_number(row, column, float(cell), self._style(num_format=number_format))
        elif cell:
            # The quote prefix keeps the cell text even after it is edited.
            is_mistakable = cell.startswith(FORMULA_STARTS) or cell.isdigit()
            self._write_text(sheet, row, column, cell, self._style(quote_prefix=is_mistakable))

    def _write_text(self, sheet: Any, row: int, column: int, text: str, style: Any) -> None:
        text = text.encode(errors="replace").decode()
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this through as XML.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)


def _number_format(number: Number) -> str | None:
    """Shows the digits as written. None if Excel would change them, as in a long id."""
    if not JSON_NUMBER.fullmatch(number):  # It has an exponent.
        return "General" if 1e-300 < abs(float(number)) < 1e300 and len(number) <= EXCEL_DIGITS else None
    whole, _, decimals = number.lstrip("-").partition(".")
    if len((whole + decimals.rstrip("0")).lstrip("0")) > EXCEL_DIGITS or len(decimals) > EXCEL_DECIMALS:
        return None
    return "0." + "0" * len(decimals) if decimals else "0"
