"""Binary Excel workbooks (MS-XLSB): the package of an xlsx file, with records in place of XML.

The libraries for them give bare numbers, which lose an identifier's zeros, a percent sign and a currency.
"""

import struct
from collections.abc import Iterator, Sequence

from xlrd.biffh import error_text_from_code

from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid, MergedCells
from chunkchef.service.reading.office import drawingml
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, formatter
from chunkchef.service.reading.office.package import PackagePart
from chunkchef.service.reading.sheets.excel_drawings import add_drawings
from chunkchef.service.reading.sheets.sheet_page import CellStyle, Sheet, printed_margin

# The kinds of record.
_ROW, _SHORT_NUMBER, _SHARED_STRING = 0, 2, 7
_ERRORS, _BOOLEANS, _NUMBERS, _STRINGS = (3, 11), (4, 10), (5, 9), (6, 8)
_BLANK, _CELLS_START, _CELLS_END = 1, 145, 146
# Each of the kinds from 1 to 7 has a form without a column, for the cell that follows the last.
_CELLS, _NEXT_CELLS = range(1, 12), range(12, 19)
_STRING_ITEM, _FONT, _FORMAT, _STYLE, _COLUMNS, _RICH_CELL = 19, 43, 44, 47, 60, 62
_WORKBOOK_SETTINGS, _SHEET, _MERGE, _MARGINS, _LINK = 153, 156, 176, 479, 494
_CELL_STYLES_START, _COMMENT, _COMMENT_TEXT = 617, 635, 637

_HIDDEN_ROW, _STRUCK_FONT = 0x10, 0x08
_NO_STRING = 0xFFFFFFFF
_MARGIN_COUNT = 6
_COUNT, _PAIR, _BOUNDS, _DOUBLE = map(struct.Struct, ("<I", "<II", "<4I", "<d"))


def read_workbook(workbook: PackagePart) -> None:
    opened = workbook.package.opened
    records = list(_records(workbook))
    entries = [body for kind, body in records if kind == _SHEET]
    opened.expect_pages(len(entries))
    from_1904 = any(body[0] & 1 for kind, body in records if kind == _WORKBOOK_SETTINGS)
    styles = [style for part in workbook.parts("styles") for style in _styles(part, from_1904)]
    strings = [
        next(_strings(body, 1))
        for part in workbook.parts("sharedStrings")
        for kind, body in _records(part)
        if kind == _STRING_ITEM
    ]
    for entry in entries:
        texts = _strings(entry, 8)
        relation, name = next(texts), next(texts)
        if target := workbook.target(relation):
            sheet = Sheet(name, CellGrid(opened), is_hidden=entry[0] != 0)
            _fill(sheet, PackagePart(workbook.package, target), strings, styles)
            opened.add_page(sheet.blocks())
        else:
            opened.add_page([], f"the sheet {name} is missing from the file" if relation else "")


def _styles(part: PackagePart, from_1904: bool) -> Iterator[CellStyle]:
    codes, struck_fonts, is_of_cells = dict(BUILT_IN_CODES), list[bool](), False
    for kind, body in _records(part):
        if kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = next(_strings(body, 2))
        elif kind == _FONT:
            struck_fonts.append(bool(body[2] & _STRUCK_FONT))
        elif kind == _CELL_STYLES_START:
            is_of_cells = True
        elif kind == _STYLE and is_of_cells:
            code, font = struct.unpack_from("<2xHH", body)
            yield CellStyle(formatter(codes.get(code, ""), from_1904), any(struck_fonts[font : font + 1]))


def _fill(sheet: Sheet, part: PackagePart, strings: Sequence[str], styles: Sequence[CellStyle]) -> None:
    grid, records = sheet.grid, _records(part)
    for kind, body in records:
        if kind == _CELLS_START:
            _add_cells(sheet, records, strings, styles)
        elif kind == _COLUMNS and body[16] & 1:
            first, last = _PAIR.unpack_from(body)
            sheet.hidden_columns.append(range(first + 1, last + 2))
        elif kind == _MERGE:
            top, bottom, left, right = _BOUNDS.unpack_from(body)
            grid.merges.append(MergedCells(top + 1, left + 1, bottom - top + 1, right - left + 1))
        elif kind == _LINK:
            top, _, left, _ = _BOUNDS.unpack_from(body)
            sheet.add_link(top + 1, left + 1, part.address(next(_strings(body, _BOUNDS.size))))
        elif kind == _MARGINS:
            margins = [printed_margin(codes) for codes in _strings(body, 2)][:_MARGIN_COUNT]
            sheet.headers, sheet.footers = margins[::2], margins[1::2]
    add_drawings(sheet, part, {})
    for name in part.targets("oleObject", "package"):
        sheet.extras += drawingml.embedded_part(name, part)
    top = left = 0
    for kind, body in (record for comments in part.parts("comments") for record in _records(comments)):
        if kind == _COMMENT:
            top, _, left, _ = _BOUNDS.unpack_from(body, 4)
        elif kind == _COMMENT_TEXT:
            sheet.add_comment(top + 1, left + 1, next(_strings(body, 1)))


def _add_cells(
    sheet: Sheet, records: Iterator[tuple[int, bytes]], strings: Sequence[str], styles: Sequence[CellStyle]
) -> None:
    row = column = 0
    for kind, body in records:
        if kind in _NEXT_CELLS:
            kind, body = _CELLS[_NEXT_CELLS.index(kind)], _COUNT.pack(column + 1) + body
        if kind in _CELLS or kind == _RICH_CELL:
            column, flagged_style = _PAIR.unpack_from(body)
            style = styles[place] if (place := flagged_style & 0xFFFFFF) < len(styles) else CellStyle()
            text = "" if kind == _BLANK else _cell_text(kind, body, strings, style)
            sheet.grid.put(row, column + 1, notation.struck(text) if style.is_struck else text)
        elif kind == _ROW:
            row, column = _COUNT.unpack_from(body)[0] + 1, -1
            if body[11] & _HIDDEN_ROW:
                sheet.hidden_rows.add(row)
        elif kind == _CELLS_END:
            return
    raise ValueError("a sheet's rows do not end")


def _cell_text(kind: int, body: bytes, strings: Sequence[str], style: CellStyle) -> str:
    """Its value follows its column and style, also where it has a formula."""
    start = _PAIR.size
    if kind == _SHARED_STRING:
        return strings[int.from_bytes(body[start : start + 4], "little")]
    if kind == _SHORT_NUMBER:
        return style.show_number(_short_number(body[start : start + 4]))
    if kind in _NUMBERS:
        return style.show_number(_DOUBLE.unpack_from(body, start)[0])
    if kind in _BOOLEANS:
        return "TRUE" if body[start] else "FALSE"
    if kind in _ERRORS:
        return error_text_from_code.get(body[start], "#N/A")
    return next(_strings(body, start if kind in _STRINGS else start + 1))


def _short_number(data: bytes) -> float:
    """Thirty bits of a whole number or of a double's top, and a flag each for "whole" and "hundredths"."""
    bits = int.from_bytes(data, "little", signed=True)
    value: float = float(bits >> 2) if bits & 2 else _DOUBLE.unpack(struct.pack("<4xi", bits & ~3))[0]
    return value / 100 if bits & 1 else value


def _strings(body: bytes, position: int) -> Iterator[str]:
    """The strings that follow each other from there on."""
    while position + _COUNT.size <= len(body):
        (length,) = _COUNT.unpack_from(body, position)
        start = position + _COUNT.size
        position = start + (0 if length == _NO_STRING else 2 * length)
        yield body[start:position].decode("utf-16-le", "replace")


def _records(part: PackagePart) -> Iterator[tuple[int, bytes]]:
    """Each starts with its kind and size, seven bits to a byte."""
    data, position = part.package.read(part.name), 0
    while position < len(data):
        kind, position = _seven_bit_number(data, position)
        size, start = _seven_bit_number(data, position)
        position = start + size
        if position > len(data):
            raise ValueError("it ends early")
        yield kind, data[start:position]


def _seven_bit_number(data: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    number = 0
    for shift in (0, 7, 14, 21):
        byte = data[position]
        position += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number, position
