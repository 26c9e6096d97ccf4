"""OpenDocument spreadsheets, streamed row by row. They store each value as it is displayed."""

import re
from bisect import bisect_right

from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.opendocument import CONTENT, ROW, OpenDocumentReader
from chunkchef.service.reading.office.opendocument_styles import DRAW, OFFICE, STYLE, TABLE
from chunkchef.service.reading.office.package import Element, Package, whole_number
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import plain_text
from chunkchef.service.reading.sheets.sheet_page import UNCALCULATED_WARNING, Sheet

MAX_COLUMNS = 16_384
_STYLES, _FORMS, _SHEET, _COLUMN = (
    f"{OFFICE}automatic-styles",
    f"{OFFICE}forms",
    f"{TABLE}table",
    f"{TABLE}table-column",
)
_STYLE_NAME, _VISIBILITY = f"{TABLE}style-name", f"{TABLE}visibility"
_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_LENGTH = re.compile(r"(\d*\.?\d+)(in|cm|mm|pt)")
_POINTS = {"in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pt": 1}


class _Ruler:
    """Finds the row, or the column, that lies at a distance from the sheet's edge."""

    def __init__(self) -> None:
        self.next_number = 1
        # Each run of like rows: where it starts, its first number and its rows' size.
        self._runs: list[tuple[float, int, float]] = []
        self._end = 0.0

    def add(self, count: int, size: float) -> None:
        if size:
            self._runs.append((self._end, self.next_number, size))
        self.next_number += count
        self._end += count * size

    def number_at(self, distance: float) -> int:
        if not self._runs:
            return self.next_number
        start, first, size = self._runs[bisect_right(self._runs, distance, key=lambda run: run[0]) - 1]
        return first + int((distance - start) / size)


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        content = OpenDocumentReader(package, in_sheet=True)
        styles: dict[str | None, Element] = {}
        # By style, the height of a row or the width of a column.
        sizes: dict[str | None, float] = {}
        sheet, rows, columns = Sheet("", CellGrid(opened)), _Ruler(), _Ruler()
        for element in package.elements(CONTENT, ROW, _COLUMN, _SHEET, _STYLES, _FORMS):
            tag, style = element.tag, element.get(_STYLE_NAME)
            size = sizes.get(style, 0) if element.get(_VISIBILITY, "visible") == "visible" else 0
            if tag == ROW:
                rows.add(_add_row(sheet, content, element, rows.next_number), size)
            elif tag == _COLUMN:
                columns.add(_add_column(sheet, content, element, columns.next_number), size)
            elif tag == _FORMS:
                content.blocks([element])
            elif tag == _STYLES:
                content.learn_styles(element)
                styles = {entry.get(f"{STYLE}name"): entry for entry in element}
                sizes = {name: _size_of(entry) for name, entry in styles.items()}
                continue
            else:
                for shape in element.iterfind(f"{TABLE}shapes/*"):
                    _add_shape(sheet, content, shape, rows, columns)
                _complete(sheet, content, element, styles.get(style))
                opened.add_page(sheet.blocks())
                sheet, rows, columns = Sheet("", CellGrid(opened)), _Ruler(), _Ruler()
                content.struck_columns.clear()
            element.clear()
        if content.has_uncalculated_formula:
            opened.warnings.append(UNCALCULATED_WARNING)


def _size_of(style: Element) -> float:
    return sum(_points(own.get(f"{STYLE}row-height") or own.get(f"{STYLE}column-width")) for own in style)


def _points(length: str | None) -> float:
    match = _LENGTH.fullmatch(length or "")
    return float(match[1]) * _POINTS[match[2]] if match else 0


def _add_shape(
    sheet: Sheet, content: OpenDocumentReader, shape: Element, rows: _Ruler, columns: _Ruler
) -> None:
    """A control, such as a tick box, goes into the cell that it stands over."""
    blocks = content.blocks([shape])
    if shape.tag != f"{DRAW}control":
        sheet.extras += blocks
        return
    left, top, height = (_points(shape.get(_SVG + name)) for name in ("x", "y", "height"))
    # The middle of the box itself, which is a square at the control's left.
    sheet.add_to_cell(
        rows.number_at(top + height / 2), columns.number_at(left + height / 2), plain_text(blocks)
    )


def _add_row(sheet: Sheet, content: OpenDocumentReader, row: Element, number: int) -> int:
    """Returns how often it is repeated."""
    repeats = content.add_row(sheet.grid, row, number)
    if row.get(_VISIBILITY, "visible") != "visible" and number in sheet.grid.rows:
        sheet.hidden_rows.update(range(number, number + repeats))
    if content.comments or content.floating:
        sheet.extras += content.floating
        for comment in content.comments:
            sheet.add_comment(number, -1, plain_text(comment))
        content.comments, content.floating = [], []
    return repeats


def _add_column(sheet: Sheet, content: OpenDocumentReader, column: Element, number: int) -> int:
    """Returns how often it is repeated."""
    repeats = max(whole_number(column.get(f"{TABLE}number-columns-repeated")), 1)
    columns = range(number, min(number + repeats, MAX_COLUMNS + 1))
    if column.get(_VISIBILITY, "visible") != "visible":
        sheet.hidden_columns.append(columns)
    if column.get(f"{TABLE}default-cell-style-name") in content.styles.struck:
        content.struck_columns.update(columns)
    return repeats


def _complete(sheet: Sheet, content: OpenDocumentReader, table: Element, style: Element | None) -> None:
    sheet.name = table.get(f"{TABLE}name", "")
    sheet.is_hidden = style is not None and style.find(f"*[@{TABLE}display='false']") is not None
    master = "" if style is None else style.get(f"{STYLE}master-page-name", "")
    sheet.headers, sheet.footers = content.margins("header", master), content.margins("footer", master)
