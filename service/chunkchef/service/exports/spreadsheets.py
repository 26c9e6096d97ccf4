"""Sheets as CSV and xlsx, in which text stays text and numbers keep their digits."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from chunkchef.service.errors import LimitError
from chunkchef.service.exports.cells import JSON_NUMBER, Cell, Digits
from chunkchef.service.exports.entries import Entries
from chunkchef.service.exports.recipe_sheets import recipe_sheets
from chunkchef.service.exports.sheets import ExportSheet, FilesSheet, SheetColumn

FORMULA_STARTS = ("=", "+", "-", "@")
EXCEL_DIGITS = 15
EXCEL_DECIMALS = 30
EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
# Excel's limit is 32,767 UTF-16 units, and one character can take two.
CELL_CHARACTERS = 16_383
WIDEST_COLUMN = 50
COLUMN_MARGIN = 3
ROWS_THAT_SET_WIDTHS = 200
SHEET_NAME_CHARS = 31
# Excel counts a 29 February 1900, so programs disagree on the days before it.
FIRST_EXCEL_DAY = "1900-03-01"

_NOT_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f\ud800-\U0010ffff]")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_IDENTIFIER = re.compile(r"(?:^|_)(?:number|id|reference|code)$", re.IGNORECASE)
_ExcelCell = Cell | date


def write_csv(entries: Entries, path: Path) -> None:
    sheet = ExportSheet(entries)
    # Without a byte order mark, Excel reads the file in the system's legacy encoding.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_csv_cell, sheet.header))
        writer.writerows(map(_csv_cell, row) for row in sheet.rows())


def _csv_cell(cell: Cell) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    if cell is None or isinstance(cell, Digits) or not cell.lstrip().startswith(FORMULA_STARTS):
        return cell
    return cell if JSON_NUMBER.fullmatch(cell) else f"'{cell}"


def write_xlsx(entries: Entries, path: Path) -> None:
    """`Rows`; `Files`, if that repeats files; and each recipe's sheets."""
    from xlsxwriter import Workbook

    sheets = {"Rows": ExportSheet(entries)}
    if sheets["Rows"].row_count > entries.count:
        sheets["Files"] = FilesSheet(entries)
    for name, sheet in recipe_sheets(entries):
        sheets[_sheet_name(name, sheets)] = sheet
    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
        book.set_properties({"created": entries.made_at})
        writer = _SheetWriter(book)
        for name, sheet in sheets.items():
            writer.add(name, sheet)


def _sheet_name(wanted: str, others: Iterable[str]) -> str:
    """Excel refuses some characters and the name History, and tells no upper case from lower."""
    taken = {name.casefold() for name in (*others, "Files", "History")}
    plain = _NOT_IN_SHEET_NAMES.sub("_", wanted)
    # The end tells a recipe's lists apart.
    name = short = (
        plain if len(plain) <= SHEET_NAME_CHARS else f"{plain[:12]}…{plain[13 - SHEET_NAME_CHARS :]}"
    )
    for number in count(2):
        if name.casefold() not in taken:
            break
        name = f"{short[: SHEET_NAME_CHARS - len(str(number)) - 1]} {number}"
    return name


def _may_hold_dates(column: SheetColumn) -> bool:
    """An invoice's number may be 2026-03-01 too."""
    return isinstance(column, tuple) and not (column and _IDENTIFIER.search(column[-1]))


def _with_dates(source: ExportSheet) -> Iterator[list[_ExcelCell]]:
    dated = [at for at, column in enumerate(source.columns) if _may_hold_dates(column)]
    for row in source.rows():
        cells: list[_ExcelCell] = [*row]
        for at in dated:
            if type(text := row[at]) is str and _ISO_DATE.fullmatch(text) and text >= FIRST_EXCEL_DAY:
                with suppress(ValueError):
                    cells[at] = date.fromisoformat(text)
        yield cells


def _within_cell_limit(source: ExportSheet) -> tuple[list[str], Iterator[list[_ExcelCell]]]:
    """The header and the rows, with text that is too long for a cell going on in further columns."""
    further = {
        column: range(CELL_CHARACTERS, longest, CELL_CHARACTERS)
        for column, longest in reversed(list(enumerate(source.longest)))
        if longest > CELL_CHARACTERS
    }
    header = list(source.header)
    for column, starts in further.items():
        header[column + 1 : column + 1] = [f"{header[column]} ({part})" for part, _ in enumerate(starts, 2)]

    def spread(row: list[_ExcelCell]) -> list[_ExcelCell]:
        for column, starts in further.items():
            text = cell if isinstance(cell := row[column], str) else ""
            row[column + 1 : column + 1] = [text[start : start + CELL_CHARACTERS] for start in starts]
            if len(text) > CELL_CHARACTERS:
                row[column] = text[:CELL_CHARACTERS]
        return row

    return header, map(spread, _with_dates(source))


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._style = cache(lambda name, value: book.add_format({name: value}))

    def add(self, name: str, source: ExportSheet) -> None:
        header, rows = _within_cell_limit(source)
        if source.row_count >= EXCEL_ROWS or len(header) > EXCEL_COLUMNS:
            raise LimitError("format: the table is larger than an Excel sheet; export CSV or JSON Lines")
        sheet = self._book.add_worksheet(name)
        for column, label in enumerate(header):
            self._write_text(sheet, 0, column, label, self._style("bold", True))
        widths = [*map(len, header)]
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                self._write(sheet, number, column, cell)
            if number <= ROWS_THAT_SET_WIDTHS:
                widths = [max(width, len(str(cell or ""))) for width, cell in zip(widths, row, strict=True)]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(width + COLUMN_MARGIN, WIDEST_COLUMN))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, source.row_count, len(header) - 1)

    def _write(self, sheet: Any, row: int, column: int, cell: _ExcelCell) -> None:
        if isinstance(cell, date):
            sheet.write_datetime(row, column, cell, self._style("num_format", "yyyy-mm-dd"))
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif isinstance(cell, Digits) and (number_format := _number_format(cell)):
            sheet.write_number(row, column, float(cell), self._style("num_format", number_format))
        elif cell:
            # The quote prefix keeps the cell text even after it is edited.
            is_mistakable = cell.startswith(FORMULA_STARTS) or cell.isdigit()
            self._write_text(sheet, row, column, cell, self._style("quote_prefix", is_mistakable))

    def _write_text(self, sheet: Any, row: int, column: int, text: str, style: Any) -> None:
        text = text.encode(errors="replace").decode()
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this through as XML.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)


def _number_format(number: Digits) -> str | None:
    """Shows the digits as written. None if Excel would change them, as in a long id."""
    if not JSON_NUMBER.fullmatch(number):  # It has an exponent.
        return "General" if 1e-300 < abs(float(number)) < 1e300 and len(number) <= EXCEL_DIGITS else None
    whole, _, decimals = number.lstrip("-").partition(".")
    if len((whole + decimals.rstrip("0")).lstrip("0")) > EXCEL_DIGITS or len(decimals) > EXCEL_DECIMALS:
        return None
    return "0." + "0" * len(decimals) if decimals else "0"
