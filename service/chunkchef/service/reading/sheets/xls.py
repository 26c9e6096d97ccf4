"""Workbooks of Excel 2003 and older. xlrd reads the cells; what it passes over is taken from the records."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import olefile
import xlrd
from xlrd import biffh

from chunkchef.service.documents import Block
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.building import joined, paragraphs
from chunkchef.service.reading.cells.grid import CellGrid, MergedCells
from chunkchef.service.reading.office import compound_file, officeart
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, Formatter, formatter, general
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets.sheet_page import cell_comment, printed_margin, sheet_blocks
from chunkchef.service.reading.types import PASSWORD_PROTECTED

_STARTS = (0x009, 0x209, 0x409, 0x809)
_END, _CONTINUED, _PASSWORD, _SHEET, _FORMAT, _HEADER, _FOOTER = 0x0A, 0x3C, 0x2F, 0x85, 0x41E, 0x14, 0x15
_OBJECT, _TEXT_BOX, _NOTE, _CHART_TEXT, _PICTURE_STORE, _DRAWING = 0x5D, 0x1B6, 0x1C, 0x100D, 0xEB, 0xEC
_NAME, _LINK = 0x18, 0x1B8
# xlrd gives up on the whole workbook over a flaw in one of these, so it is not shown them.
_WITHHELD = frozenset({_OBJECT, _TEXT_BOX, _NOTE, _NAME, _LINK})
_WANTED = _WITHHELD | {_PASSWORD, _SHEET, _FORMAT, _HEADER, _FOOTER, _CHART_TEXT, _PICTURE_STORE, _DRAWING}
_WANTED_IN_CHART = frozenset({_TEXT_BOX, _CHART_TEXT})
_UNUSED_KIND = b"\xff\x7f"
_WORKSHEET, _CHART = 0, 2
_EXCEL_5, _EXCEL_97 = 50, 80

# Each record is its body followed by its continuations.
_Records = list[tuple[int, list[bytes]]]


def read(opened: OpenFile) -> None:
    stream = _workbook_stream(opened)
    shared = _records(stream, 0)
    if _bodies(shared, _PASSWORD):
        raise UnreadableError(PASSWORD_PROTECTED)
    entries = [entry for entry in _bodies(shared, _SHEET) if entry[5] in (_WORKSHEET, _CHART)]
    opened.expect_pages(len(entries))
    parts = [_records(stream, int.from_bytes(entry[:4], "little")) for entry in entries]
    book = xlrd.open_workbook(  # type: ignore[no-untyped-call]
        file_contents=bytes(stream),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        logfile=io.StringIO(),
    )
    formatters = _formatters(book, shared)
    store = _joined(shared, _PICTURE_STORE)
    pictures = [entry for root in store for entry in root.descendants(officeart.PICTURE_ENTRY)]
    # Before Excel 5 a file was one sheet.
    kinds = [entry[5] for entry in entries] or [_WORKSHEET] * book.nsheets
    sheets = iter(range(book.nsheets))
    for place, kind in enumerate(kinds):
        if kind == _WORKSHEET:
            sheet = book.sheet_by_index(index := next(sheets))
            name, grid = sheet.name, _grid(sheet, formatters, opened)
            book.unload_sheet(index)
        else:
            name, grid = _string(entries[place][7:], book), CellGrid(opened)
        own = parts[place] if parts else shared
        shapes = (shape for root in _joined(own, _DRAWING) for shape in root.descendants(officeart.SHAPE))
        shown = filter(None, (officeart.picture_entry(shape, pictures) for shape in shapes))
        extras = _remarks(own, grid, book) + joined(officeart.picture(entry, opened) for entry in shown)
        skipped = 2 if book.biff_version >= _EXCEL_97 else 1
        headers, footers = (
            [printed_margin(_string(body[skipped:], book)) for body in _bodies(own, margin)]
            for margin in (_HEADER, _FOOTER)
        )
        opened.add_page(sheet_blocks(name, grid, extras, headers, footers))


def _workbook_stream(opened: OpenFile) -> bytearray:
    """The oldest files, and those of some exporters, have no container around it."""
    if not olefile.isOleFile(str(opened.path)):  # type: ignore[no-untyped-call]
        return bytearray(opened.path.read_bytes())
    with compound_file.opened(opened.path, opened.folder) as container:
        return bytearray(container.stream("Workbook") or container.stream("Book"))


def _formatters(book: Any, shared: _Records) -> list[Formatter]:
    # xlrd fills in American codes, dollars and all, for those that the file does not spell out.
    spelled = {int.from_bytes(body[:2], "little") for body in _bodies(shared, _FORMAT)}
    codes = BUILT_IN_CODES | {
        key: entry.format_str or ""
        for key, entry in book.format_map.items()
        if key in spelled or book.biff_version < _EXCEL_5
    }
    return [formatter(codes.get(style.format_key, ""), bool(book.datemode)) for style in book.xf_list]


def _grid(sheet: Any, formatters: Sequence[Formatter], opened: OpenFile) -> CellGrid:
    grid = CellGrid(opened)
    for row in range(1, sheet.nrows + 1):
        cells = zip(sheet.row_types(row - 1), sheet.row_values(row - 1), strict=True)
        for column, (kind, value) in enumerate(cells, 1):
            if kind == biffh.XL_CELL_TEXT:
                grid.put(row, column, value)
            elif kind in (biffh.XL_CELL_NUMBER, biffh.XL_CELL_DATE):
                style = sheet.cell_xf_index(row - 1, column - 1)
                grid.put(
                    row, column, (formatters[style] if style < len(formatters) else general)(float(value))
                )
            elif kind == biffh.XL_CELL_BOOLEAN:
                grid.put(row, column, "TRUE" if value else "FALSE")
            elif kind == biffh.XL_CELL_ERROR:
                grid.put(row, column, biffh.error_text_from_code.get(value, "#N/A"))
    grid.merges += [
        MergedCells(top + 1, left + 1, below - top, beyond - left)
        for top, below, left, beyond in sheet.merged_cells
    ]
    return grid


def _records(stream: bytearray, position: int) -> _Records:
    """What we need of the workbook's or a sheet's part. Blanks out in `stream` what xlrd is not to see."""
    found: _Records = []
    pieces: list[bytes] | None = None
    depth = 0
    unpack = struct.Struct("<HH").unpack_from
    while position + 4 <= len(stream):
        kind, size = unpack(stream, position)
        start, position = position + 4, position + 4 + size
        if kind in (_WANTED if depth == 1 else _WANTED_IN_CHART):
            found.append((kind, pieces := [bytes(stream[start:position])]))
            if kind in _WITHHELD:
                stream[start - 4 : start - 2] = _UNUSED_KIND
        elif kind == _CONTINUED and pieces:
            pieces.append(bytes(stream[start:position]))
        else:
            pieces = None
            # A chart is a part within its sheet's.
            depth += (kind in _STARTS) - (kind == _END)
            if kind == _END and not depth:
                return found
    raise ValueError("it ends early")


def _bodies(records: _Records, wanted: int) -> list[bytes]:
    return [pieces[0] for kind, pieces in records if kind == wanted]


def _joined(records: _Records, wanted: int) -> Iterator[officeart.BinaryRecord]:
    data = b"".join(piece for kind, pieces in records if kind == wanted for piece in pieces)
    return officeart.records(memoryview(data))


def _remarks(records: _Records, grid: CellGrid, book: Any) -> list[Block]:
    """Charts' titles, text boxes and comments. A comment's text is the box of the object that it names."""
    titles = [_string(body[3:], book) for body in _bodies(records, _CHART_TEXT)]
    boxes: list[str] = []
    places: dict[bytes, int] = {}
    comments: list[Block] = []
    for kind, (body, *continuations) in records:
        if kind == _OBJECT:
            places[body[6:8]] = len(boxes)
            boxes.append("")
        elif kind == _TEXT_BOX and boxes:
            boxes[-1] = f"{boxes[-1]}\n\n{''.join(_box_text(body, continuations, book))}".strip()
        elif kind == _NOTE:
            row, column = struct.unpack_from("<HH", body)
            text = _string(body[6:], book) if book.biff_version < _EXCEL_97 else ""
            if not text and (place := places.get(body[6:8])) is not None:
                text, boxes[place] = boxes[place], ""
            comments += cell_comment(grid, row + 1, column + 1, text)
    return joined(map(paragraphs, dict.fromkeys([*titles, *boxes]))) + comments


def _string(data: bytes, book: Any) -> str:
    """Since Excel 97, a string's first byte says whether it is wide."""
    if book.biff_version < _EXCEL_97:
        return data.decode(book.encoding, "replace")
    return data[1:].decode("utf-16-le" if data[:1] == b"\x01" else "latin-1", "replace")


def _box_text(body: bytes, continuations: Sequence[bytes], book: Any) -> Iterator[str]:
    left = int.from_bytes(body[10:12], "little")
    for piece in continuations:
        if left > 0:
            left -= len(piece[1:]) // (2 if piece[:1] == b"\x01" else 1)
            yield _string(piece, book)
