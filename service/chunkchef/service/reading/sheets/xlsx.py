"""Excel workbooks: a page for each sheet, hidden or not, with its values as displayed."""

import io
import re
from collections.abc import Iterator
from copy import copy
from itertools import product

from lxml import etree

from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid, MergedCells
from chunkchef.service.reading.decoding import decode
from chunkchef.service.reading.office import drawingml
from chunkchef.service.reading.office.drawingml import R
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, formatter
from chunkchef.service.reading.office.package import (
    Element,
    Package,
    PackagePart,
    parse_xml,
    refuse_entities,
    whole_number,
)
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets import xlsb
from chunkchef.service.reading.sheets.calculation import Calculator
from chunkchef.service.reading.sheets.excel_drawings import add_drawings
from chunkchef.service.reading.sheets.sheet_page import UNCALCULATED_WARNING, CellStyle, Sheet, printed_margin
from chunkchef.service.reading.sheets.table_formulas import formulas_in_full
from chunkchef.service.reading.sheets.xlsx_cells import OpenFormula, XlsxCells, place_of
from chunkchef.service.reading.symbol_fonts import symbol_font

_SHARED_STRING = re.compile(
    r"""<si><t(?:\ xml:space="preserve")?>([^<]*+)</t></si>
    |<(?:\w+:)?si(?:\s[^<>]*+|/)?>(?:(?<=/>)|((?:[^<]++|<(?!/?(?:\w+:)?si[\s/>]))*+))""",
    re.VERBOSE,
)
_PAGE_KINDS = ("odd", "even", "first")
_TRUE = ("1", "true")


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        workbook = package.main_part()
        if workbook.name.endswith(".bin"):
            xlsb.read_workbook(workbook)
        else:
            _read_workbook(workbook)


def _read_workbook(workbook: PackagePart) -> None:
    package, opened, root = workbook.package, workbook.package.opened, workbook.xml()
    entries = root.findall("{*}sheets/{*}sheet")
    opened.expect_pages(len(entries))
    from_1904 = any(entry.get("date1904") in _TRUE for entry in root.iterchildren("{*}workbookPr"))
    asks_to_calculate = any(entry.get("fullCalcOnLoad") in _TRUE for entry in root.iterchildren("{*}calcPr"))
    cells = XlsxCells(list(_shared_strings(workbook)), list(_styles(workbook, from_1904)))
    calculator = Calculator(package, _table_formulas(workbook, entries, copy(cells)))
    for entry in entries:
        name = entry.get("name", "")
        if not (target := workbook.target(entry.get(f"{R}id"))):
            opened.add_page([], f"the sheet {name} is missing from the file" if entry.get(f"{R}id") else "")
            continue
        sheet = Sheet(name, CellGrid(opened), is_hidden=entry.get("state", "visible") != "visible")
        part = PackagePart(package, target)
        settings = _read_cells(sheet, part, cells)
        for formula in cells.open_formulas:
            # Among formulas that have values, a 0 is a result, unless the file itself doubts it.
            if formula.has_zero and cells.has_calculated_formula and not asks_to_calculate:
                continue
            if not _calculate(sheet, formula, calculator) and (asks_to_calculate or not formula.has_zero):
                sheet.grid.put(formula.row, formula.column, f"={formula.text or '?'}")
                opened.warnings.append(UNCALCULATED_WARNING)
        _add_settings(sheet, part, settings)
        _add_comments(sheet, part)
        opened.add_page(sheet.blocks())


def _shared_strings(workbook: PackagePart) -> Iterator[tuple[str, str]]:
    for name in workbook.targets("sharedStrings"):
        data = workbook.package.read(name)
        markup = decode(data)[0] if b"\0" in data[:4] else data.decode(errors="replace")
        refuse_entities(data)
        yield from _SHARED_STRING.findall(markup)


def _styles(workbook: PackagePart, from_1904: bool) -> Iterator[CellStyle]:
    for part in workbook.parts("styles"):
        styles = part.xml()
        codes = BUILT_IN_CODES | {
            whole_number(entry.get("numFmtId")): entry.get("formatCode", "")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        fonts = list(enumerate(styles.iterfind("{*}fonts/{*}font")))
        struck_fonts = {
            place
            for place, font in fonts
            if any(strike.get("val", "1") in _TRUE for strike in font.iterchildren("{*}strike"))
        }
        names = {place: name.get("val", "") for place, font in fonts for name in font.iterchildren("{*}name")}
        for style in styles.iterfind("{*}cellXfs/{*}xf"):
            show = formatter(codes.get(whole_number(style.get("numFmtId")), ""), from_1904)
            font_id = whole_number(style.get("fontId"))
            is_tick_box = len(style) > 0 and next(style.iter("{*}xfComplement"), None) is not None
            yield CellStyle(show, font_id in struck_fonts, is_tick_box, symbol_font(names.get(font_id, "")))


def _read_cells(sheet: Sheet, part: PackagePart, cells: XlsxCells) -> Element:
    """Returns the rest of the sheet's XML."""
    with part.package.open(part.name) as stream:
        root = parse_xml(cells.read(stream, sheet))
    if root.find("{*}sheetData/{*}row") is not None:
        # The part is not in UTF-8, so its rows were not found.
        cells.read(io.BytesIO(etree.tostring(root, encoding="utf-8")), sheet)
    return root


def _table_formulas(
    workbook: PackagePart, entries: list[Element], cells: XlsxCells
) -> Iterator[tuple[str, OpenFormula]]:
    """The sheets with tables are read once more, since the first sheet may sum up a table on the last."""
    for entry in entries:
        if target := workbook.target(entry.get(f"{R}id")):
            part, name = PackagePart(workbook.package, target), entry.get("name", "")
            if tables := part.parts("table"):
                _read_cells(Sheet(name, CellGrid(workbook.package.opened)), part, cells)
            for table in tables:
                yield from ((name, it) for it in formulas_in_full(table.xml(), cells.open_formulas))


def _calculate(sheet: Sheet, formula: OpenFormula, calculator: Calculator) -> bool:
    """Whether the formula's cells now have their values."""
    rows, columns = range(formula.row, formula.last[0] + 1), range(formula.column, formula.last[1] + 1)
    sheet.grid.expect_copies(len(rows) * len(columns) - 1, 0)
    for row, column in product(rows, columns):
        value = calculator.value(sheet.name, row, column)
        if value is None:
            return False
        if isinstance(value, bool):
            value = "TRUE" if value else "FALSE"
        text = value if isinstance(value, str) else formula.style.show_number(value)
        sheet.grid.clear(row, column)
        sheet.grid.put(row, column, notation.struck(text) if formula.style.is_struck else text)
    return True


def _add_settings(sheet: Sheet, part: PackagePart, root: Element) -> None:
    """All that the sheet's XML holds besides its cells."""
    for merge in root.iterfind("{*}mergeCells/{*}mergeCell"):
        first, _, last = merge.get("ref", "").partition(":")
        (top, left), (bottom, right) = place_of(first), place_of(last or first)
        sheet.grid.merges.append(MergedCells(top, left, bottom - top + 1, right - left + 1))
    for link in root.iterfind("{*}hyperlinks/{*}hyperlink"):
        sheet.add_link(*place_of(link.get("ref", "")), part.address(link.get(f"{R}id")))
    sheet.hidden_columns = [
        range(whole_number(columns.get("min")), whole_number(columns.get("max")) + 1)
        for columns in root.iterfind("{*}cols/{*}col")
        if columns.get("hidden") in _TRUE
    ]
    sheet.headers, sheet.footers = (
        [printed_margin(root.findtext(f"{{*}}headerFooter/{{*}}{kind}{margin}", "")) for kind in _PAGE_KINDS]
        for margin in ("Header", "Footer")
    )
    controls = {entry.get("shapeId", ""): entry.get(f"{R}id", "") for entry in root.iter("{*}control")}
    add_drawings(sheet, part, controls)
    for entry in {entry.get(f"{R}id"): entry for entry in root.iter("{*}oleObject")}.values():
        sheet.extras += drawingml.embedded(entry, part)


def _add_comments(sheet: Sheet, part: PackagePart) -> None:
    threads = [
        entry for own in part.parts("threadedComment") for entry in own.xml().iter("{*}threadedComment")
    ]
    threaded = {entry.get("ref") for entry in threads}
    # Each thread has a stand-in among the plain comments, for older programs.
    notes = [entry for own in part.parts("comments") for entry in own.xml().iter("{*}comment")]
    for entry in [*(note for note in notes if note.get("ref") not in threaded), *threads]:
        text = "".join(piece.text or "" for piece in entry.iter("{*}t")) or entry.findtext("{*}text") or ""
        sheet.add_comment(*place_of(entry.get("ref", "A1")), text)
