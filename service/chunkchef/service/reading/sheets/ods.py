"""OpenDocument spreadsheets, streamed row by row. They store each value as it is displayed."""

from chunkchef.service.documents import Block
from chunkchef.service.reading.building import plain_text
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.opendocument import (
    CONTENT,
    OFFICE,
    ROW,
    STYLE,
    TABLE,
    OpenDocumentReader,
)
from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets.sheet_page import cell_comment, sheet_blocks

_STYLES, _SHEET = f"{OFFICE}automatic-styles", f"{TABLE}table"


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        content = OpenDocumentReader(package, in_sheet=True)
        masters: dict[str | None, str] = {}
        grid, number = CellGrid(opened), 1
        extras: list[Block] = []
        for element in package.elements(CONTENT, ROW, _SHEET, _STYLES):
            if element.tag == ROW:
                repeats = content.add_row(grid, element, number)
                if content.comments or content.floating:
                    extras += content.floating
                    for comment in content.comments:
                        extras += cell_comment(grid, number, -1, plain_text(comment))
                    content.comments, content.floating = [], []
                number += repeats
            elif element.tag == _STYLES:
                masters = {
                    style.get(f"{STYLE}name"): style.get(f"{STYLE}master-page-name", "") for style in element
                }
            else:
                extras += content.blocks(element.iterchildren(f"{TABLE}shapes"))
                master = masters.get(element.get(f"{TABLE}style-name"), "")
                margins = content.margins("header", master), content.margins("footer", master)
                opened.add_page(sheet_blocks(element.get(f"{TABLE}name", ""), grid, extras, *margins))
                grid, number, extras = CellGrid(opened), 1, []
            element.clear()
