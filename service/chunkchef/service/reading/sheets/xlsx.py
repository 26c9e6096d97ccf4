"""Excel workbooks: a page for each sheet, hidden or not, with its values as displayed."""

import io
import re
from collections.abc import Iterator

from lxml import etree

from chunkchef.service.documents import Block
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading import notation
from chunkchef.service.reading.building import joined
from chunkchef.service.reading.cells.grid import CellGrid, MergedCells
from chunkchef.service.reading.office import drawingml
from chunkchef.service.reading.office.drawingml import R
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, Formatter, formatter
from chunkchef.service.reading.office.package import (
    Package,
    PackagePart,
    parse_xml,
    refuse_entities,
    whole_number,
)
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets.sheet_page import cell_comment, printed_margin, sheet_blocks
from chunkchef.service.reading.sheets.xlsx_cells import XlsxCells, place_of, text_of, unescaped
from chunkchef.service.reading.text.decoding import decode

_SHARED_STRING = re.compile(
    r"""<si><t(?:\ xml:space="preserve")?>([^<]*+)</t></si>
    |<(?:\w+:)?si(?:\s[^<>]*+|/)?>(?:(?<=/>)|((?:[^<]++|<(?!/?(?:\w+:)?si[\s/>]))*+))""",
    re.VERBOSE,
)
_PAGE_KINDS = ("odd", "even", "first")


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        workbook = package.main_part()
        if workbook.name.endswith(".bin"):
            raise UnreadableError("binary workbooks (xlsb) cannot be read; save the file as xlsx")
        root = workbook.xml()
        sheets = root.findall("{*}sheets/{*}sheet")
        opened.expect_pages(len(sheets))
        from_1904 = any(
            entry.get("date1904") in ("1", "true") for entry in root.iterchildren("{*}workbookPr")
        )
        data = XlsxCells(list(_shared_strings(workbook)), list(_formatters(workbook, from_1904)))
        for sheet in sheets:
            name = sheet.get("name", "")
            if target := workbook.target(sheet.get(f"{R}id")):
                opened.add_page(_sheet(name, PackagePart(package, target), data))
            else:
                opened.add_page(
                    [], f"the sheet {name} is missing from the file" if sheet.get(f"{R}id") else ""
                )
        if data.has_uncalculated:
            opened.warnings.append(
                "some formulas have never been calculated and are given as written; "
                "open and save the file in a spreadsheet to get their values"
            )


def _shared_strings(workbook: PackagePart) -> Iterator[str]:
    for name in workbook.targets("sharedStrings"):
        data = workbook.package.read(name)
        markup = decode(data) if b"\0" in data[:4] else data.decode(errors="replace")
        refuse_entities(data)
        for plain, rich in _SHARED_STRING.findall(markup):
            yield text_of(rich) if rich else unescaped(plain)


def _formatters(workbook: PackagePart, from_1904: bool) -> Iterator[Formatter]:
    for part in workbook.parts("styles"):
        styles = part.xml()
        codes = BUILT_IN_CODES | {
            whole_number(entry.get("numFmtId")): entry.get("formatCode", "")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        for style in styles.iterfind("{*}cellXfs/{*}xf"):
            yield formatter(codes.get(whole_number(style.get("numFmtId")), ""), from_1904)


def _sheet(name: str, part: PackagePart, data: XlsxCells) -> list[Block]:
    grid = CellGrid(part.package.opened)
    with part.package.open(part.name) as stream:
        root = parse_xml(data.read(stream, grid))
    if root.find("{*}sheetData/{*}row") is not None:
        # The part is not in UTF-8, so its rows were not found.
        data.read(io.BytesIO(etree.tostring(root, encoding="utf-8")), grid)
    for merge in root.iterfind("{*}mergeCells/{*}mergeCell"):
        first, _, last = merge.get("ref", "").partition(":")
        (top, left), (bottom, right) = place_of(first), place_of(last or first)
        grid.merges.append(MergedCells(top, left, bottom - top + 1, right - left + 1))
    for link in root.iterfind("{*}hyperlinks/{*}hyperlink"):
        row, column = place_of(link.get("ref", ""))
        if column in (cells := grid.rows.get(row, {})):
            cells[column] = notation.with_links(cells[column], [part.address(link.get(f"{R}id"))])
    headers, footers = (
        [
            printed_margin(root.findtext(f"{{*}}headerFooter/{{*}}{kind}{margin}") or "")
            for kind in _PAGE_KINDS
        ]
        for margin in ("Header", "Footer")
    )
    objects = {entry.get(f"{R}id"): entry for entry in root.iter("{*}oleObject")}
    extras = [
        *(drawingml.shape(drawing.xml(), drawing) for drawing in part.parts("drawing")),
        *(drawingml.embedded(entry, part) for entry in objects.values()),
        *_comments(part, grid),
    ]
    return sheet_blocks(name, grid, joined(extras), headers, footers)


def _comments(sheet: PackagePart, grid: CellGrid) -> Iterator[list[Block]]:
    threads = [
        entry for part in sheet.parts("threadedComment") for entry in part.xml().iter("{*}threadedComment")
    ]
    threaded = {entry.get("ref") for entry in threads}
    # Each thread has a stand-in among the plain comments, for older programs.
    notes = [entry for part in sheet.parts("comments") for entry in part.xml().iter("{*}comment")]
    for entry in [*(note for note in notes if note.get("ref") not in threaded), *threads]:
        text = "".join(piece.text or "" for piece in entry.iter("{*}t")) or entry.findtext("{*}text") or ""
        yield cell_comment(grid, *place_of(entry.get("ref", "A1")), text)
