"""Excel 97-2003 workbooks. xlrd reads the cells; what it passes over is taken from the records."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import xlrd
from xlrd import biffh

from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.formats import compound, officeart
from chunkchef.service.reading.formats.draft import Draft
from chunkchef.service.reading.formats.grid import Grid, Merge
from chunkchef.service.reading.formats.numberformat import BUILT_IN_CODES, Formatter, formatter, general
from chunkchef.service.reading.formats.sheets import cell_comment, printed_margin, sheet_text
from chunkchef.service.reading.types import PASSWORD_PROTECTED

_START, _END, _CONTINUED, _PASSWORD, _SHEET, _FORMAT = 0x809, 0x0A, 0x3C, 0x2F, 0x85, 0x41E
_HEADER, _FOOTER, _TEXT_BOX, _PICTURE_STORE, _DRAWING = 0x14, 0x15, 0x1B6, 0xEB, 0xEC
_WORKSHEET = 0
_EXCEL_97 = 80


def read(draft: Draft) -> None:
    with compound.opened(draft.path) as container:
        stream = container.stream("Workbook") or container.stream("Book")
    shared = _grouped(stream, 0)
    if _PASSWORD in shared:
        raise UnreadableError(PASSWORD_PROTECTED)
    book = xlrd.open_workbook(  # type: ignore[no-untyped-call]
        file_contents=stream, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
    )
    draft.expect_pages(book.nsheets)
    # xlrd fills in American codes, dollars and all, for those that the file does not spell out.
    spelled = {int.from_bytes(record[:2], "little") for record, *_ in shared[_FORMAT]}
    codes = BUILT_IN_CODES | {
        key: entry.format_str or "" for key, entry in book.format_map.items() if key in spelled
    }
    formatters = [formatter(codes.get(style.format_key, ""), bool(book.datemode)) for style in book.xf_list]
    store = b"".join(piece for pieces in shared[_PICTURE_STORE] for piece in pieces)
    pictures = [
        entry
        for root in officeart.records(memoryview(store))
        for entry in root.descendants(officeart.PICTURE_ENTRY)
    ]
    starts = [int.from_bytes(entry[:4], "little") for entry, *_ in shared[_SHEET] if entry[5] == _WORKSHEET]
    for index, start in enumerate(starts):
        sheet = book.sheet_by_index(index)
        grid = _grid(sheet, formatters, draft)
        own = _grouped(stream, start) if book.biff_version >= _EXCEL_97 else defaultdict(list)
        notes = {place: note.text for place, note in sheet.cell_note_map.items()}
        boxes = dict.fromkeys("".join(_box_text(pieces)) for pieces in own[_TEXT_BOX])
        for text in notes.values():
            boxes.pop(text, None)
        extras = [
            *boxes,
            *(officeart.picture(entry, draft) for entry in _shown(own[_DRAWING], pictures)),
            *(cell_comment(grid, row, column, text) for (row, column), text in notes.items()),
        ]
        headers, footers = (
            [printed_margin(_string(record[2:])) for record, *_ in own[kind]] for kind in (_HEADER, _FOOTER)
        )
        draft.add_page(sheet_text(sheet.name, grid, extras, headers, footers))
        book.unload_sheet(index)


def _grid(sheet: Any, formatters: Sequence[Formatter], draft: Draft) -> Grid:
    grid = Grid(draft)
    for row in range(sheet.nrows):
        for column, (kind, value) in enumerate(zip(sheet.row_types(row), sheet.row_values(row), strict=True)):
            if kind == biffh.XL_CELL_TEXT:
                grid.put(row, column, value)
            elif kind in (biffh.XL_CELL_NUMBER, biffh.XL_CELL_DATE):
                style = sheet.cell_xf_index(row, column)
                grid.put(
                    row, column, (formatters[style] if style < len(formatters) else general)(float(value))
                )
            elif kind == biffh.XL_CELL_BOOLEAN:
                grid.put(row, column, "TRUE" if value else "FALSE")
            elif kind == biffh.XL_CELL_ERROR:
                grid.put(row, column, biffh.error_text_from_code.get(value, "#N/A"))
    grid.merges += [
        Merge(top, left, below - top, beyond - left) for top, below, left, beyond in sheet.merged_cells
    ]
    return grid


def _grouped(stream: bytes, position: int) -> defaultdict[int, list[list[bytes]]]:
    """The records that we need of the workbook's or a sheet's part: by kind, each with its continuations."""
    wanted = {_PASSWORD, _SHEET, _FORMAT, _HEADER, _FOOTER, _TEXT_BOX, _PICTURE_STORE, _DRAWING}
    found: defaultdict[int, list[list[bytes]]] = defaultdict(list)
    pieces: list[bytes] | None = None
    depth = 0
    unpack = struct.Struct("<HH").unpack_from
    while position + 4 <= len(stream):
        kind, size = unpack(stream, position)
        position += 4 + size
        if kind in wanted and depth == 1:
            found[kind].append(pieces := [stream[position - size : position]])
        elif kind == _CONTINUED and pieces:
            pieces.append(stream[position - size : position])
        else:
            pieces = None
            # A chart is a part within its sheet's.
            depth += (kind == _START) - (kind == _END)
            if kind == _END and not depth:
                break
    return found


def _string(flagged: bytes) -> str:
    return flagged[1:].decode("utf-16-le" if flagged[:1] == b"\x01" else "latin-1", "replace")


def _box_text(pieces: list[bytes]) -> Iterator[str]:
    left = int.from_bytes(pieces[0][10:12], "little")
    for piece in pieces[1:]:
        if left > 0:
            text = _string(piece)
            left -= len(piece[1:]) // (2 if piece[:1] == b"\x01" else 1)
            yield text


def _shown(drawing: list[list[bytes]], pictures: Sequence[officeart.Record]) -> Iterator[officeart.Record]:
    data = memoryview(b"".join(piece for pieces in drawing for piece in pieces))
    for root in officeart.records(data):
        for shape in root.descendants(officeart.SHAPE):
            if entry := officeart.picture_entry(shape, pictures):
                yield entry
