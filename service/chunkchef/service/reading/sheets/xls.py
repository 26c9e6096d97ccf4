"""Workbooks of Excel 2003 and older. xlrd reads the cells; what it passes over is taken from the records."""

import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import olefile
import xlrd
from xlrd import biffh

from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import unlocked
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid, MergedCells
from chunkchef.service.reading.office import compound_file, officeart
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, formatter
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs
from chunkchef.service.reading.sheets import graph
from chunkchef.service.reading.sheets.sheet_page import (
    UNCALCULATED_WARNING,
    CellStyle,
    Sheet,
    TickBox,
    printed_margin,
)
from chunkchef.service.reading.symbol_fonts import symbol_font, symbols
from chunkchef.service.reading.types import PASSWORD_PROTECTED

_STARTS = (0x009, 0x209, 0x409, 0x809)
_END, _CONTINUED, _PASSWORD, _SHEET, _FORMAT, _HEADER, _FOOTER = 0x0A, 0x3C, 0x2F, 0x85, 0x41E, 0x14, 0x15
_OBJECT, _TEXT_BOX, _NOTE, _CHART_TEXT, _PICTURE_STORE, _DRAWING = 0x5D, 0x1B6, 0x1C, 0x100D, 0xEB, 0xEC
_NAME, _LINK, _FORMULA, _CALCULATED_BY = 0x18, 0x1B8, 0x06, 0x1C1
# xlrd gives up on the whole workbook over a flaw in one of these, so it is not shown them.
_WITHHELD = frozenset({_OBJECT, _TEXT_BOX, _NOTE, _NAME, _LINK})
_WANTED = _WITHHELD | {
    _PASSWORD, _SHEET, _FORMAT, _HEADER, _FOOTER, _CHART_TEXT, _PICTURE_STORE, _DRAWING, _FORMULA,
    _CALCULATED_BY,
}  # fmt: skip
_WANTED_IN_CHART = frozenset({_TEXT_BOX, _CHART_TEXT})
_UNUSED_KIND = b"\xff\x7f"
_NO_CELL = (biffh.XL_CELL_EMPTY, biffh.XL_CELL_BLANK)
_WORKSHEET, _CHART = 0, 2
_EXCEL_5, _EXCEL_97 = 50, 80
# What programs that cannot calculate store as a formula's value: 0, or the empty text.
_NO_VALUES = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")
# In a link's record, this id comes before the length and the letters of an address.
_WEB_LINK = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")
_CHECK_BOX, _OPTION_BUTTON = 0x0B, 0x0C
# LibreOffice writes only the first of the two. Where Excel writes both, the second counts.
_TICK_STATES = (0x0A, 0x12)
# The record that says over which cells a shape lies, and the unit of its offsets within a row.
_ANCHOR_HEADER, _STEPS_IN_ROW = b"\0\0\x10\xf0\x12\0\0\0", 256

# Each record is its body followed by its continuations.
_Records = list[tuple[int, list[bytes]]]


def read(opened: OpenFile) -> None:
    stream = _workbook_stream(opened)
    if stream[4:6] == graph.VERSION:
        graph.read(bytes(stream), opened)
        return
    shared = _records(stream, 0)
    if _bodies(shared, _PASSWORD):
        stream = _unlocked_stream(opened)
        shared = _records(stream, 0)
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
    styles = _styles(book, shared)
    is_uncalculated = book.biff_version >= _EXCEL_97 and _is_uncalculated(shared, parts)
    store = _joined(shared, _PICTURE_STORE)
    pictures = [entry for root in store for entry in root.descendants(officeart.PICTURE_ENTRY)]
    # Before Excel 5 a file was one sheet.
    kinds = [entry[5] for entry in entries] or [_WORKSHEET] * book.nsheets
    sheets = iter(range(book.nsheets))
    for place, kind in enumerate(kinds):
        if kind == _WORKSHEET:
            sheet = _sheet(book.sheet_by_index(index := next(sheets)), styles, opened)
            book.unload_sheet(index)
        else:
            sheet = Sheet(_string(entries[place][7:], book), CellGrid(opened))
        own = parts[place] if parts else shared
        if is_uncalculated:
            _write_formulas(sheet, own, book, opened)
        shapes = (shape for root in _joined(own, _DRAWING) for shape in root.descendants(officeart.SHAPE))
        shown = filter(None, (officeart.picture_entry(shape, pictures) for shape in shapes))
        _add_objects(sheet, own, book)
        _add_links(sheet, own)
        sheet.extras += joined(officeart.picture(entry, opened) for entry in shown)
        skipped = 2 if book.biff_version >= _EXCEL_97 else 1
        sheet.headers, sheet.footers = (
            [printed_margin(_string(body[skipped:], book)) for body in _bodies(own, margin)]
            for margin in (_HEADER, _FOOTER)
        )
        opened.add_page(sheet.blocks())


def _workbook_stream(opened: OpenFile) -> bytearray:
    """The oldest files, and those of some exporters, have no container around it."""
    if not olefile.isOleFile(str(opened.path)):  # type: ignore[no-untyped-call]
        return bytearray(opened.path.read_bytes())
    with compound_file.opened(opened.path, opened.folder) as container:
        return bytearray(container.stream("Workbook") or container.stream("Book"))


def _unlocked_stream(opened: OpenFile) -> bytearray:
    if opened.folder or not (plain := unlocked(opened.path)):
        raise UnreadableError(PASSWORD_PROTECTED)
    with compound_file.opened(plain) as container:
        return bytearray(container.stream("Workbook"))


def _styles(book: Any, shared: _Records) -> list[CellStyle]:
    # xlrd fills in American codes, dollars and all, for those that the file does not spell out.
    spelled = {int.from_bytes(body[:2], "little") for body in _bodies(shared, _FORMAT)}
    codes = BUILT_IN_CODES | {
        key: entry.format_str or ""
        for key, entry in book.format_map.items()
        if key in spelled or book.biff_version < _EXCEL_5
    }
    struck_fonts = {place for place, font in enumerate(book.font_list) if font.struck_out}
    symbol_fonts = {place: symbol_font(font.name) for place, font in enumerate(book.font_list)}
    return [
        CellStyle(
            formatter(codes.get(style.format_key, ""), bool(book.datemode)),
            is_struck=style.font_index in struck_fonts,
            symbol_font=symbol_fonts.get(style.font_index, ""),
        )
        for style in book.xf_list
    ]


def _sheet(source: Any, styles: Sequence[CellStyle], opened: OpenFile) -> Sheet:
    """xlrd numbers rows and columns from 0."""
    grid = CellGrid(opened)
    rich_texts = source.rich_text_runlist_map
    is_text_plain = not (rich_texts or any(style.is_struck or style.symbol_font for style in styles))
    for row in range(source.nrows):
        for column, (kind, value) in enumerate(
            zip(source.row_types(row), source.row_values(row), strict=True)
        ):
            if kind == biffh.XL_CELL_TEXT and is_text_plain:
                grid.put(row + 1, column + 1, value)
            elif kind not in _NO_CELL:
                place = source.cell_xf_index(row, column)
                style = styles[place] if place < len(styles) else CellStyle()
                if kind == biffh.XL_CELL_TEXT and (runs := rich_texts.get((row, column))):
                    text = _rich_text(value, runs, style, source.book.font_list)
                else:
                    text = _cell_text(kind, value, style)
                    text = symbols(text, style.symbol_font) if style.symbol_font else text
                    text = notation.struck(text) if style.is_struck else text
                grid.put(row + 1, column + 1, text)
    grid.merges += [
        MergedCells(top + 1, left + 1, below - top, beyond - left)
        for top, below, left, beyond in source.merged_cells
    ]
    return Sheet(
        source.name,
        grid,
        is_hidden=bool(source.visibility),
        hidden_rows={row + 1 for row, info in source.rowinfo_map.items() if info.hidden},
        hidden_columns=[
            range(column + 1, column + 2) for column, info in source.colinfo_map.items() if info.hidden
        ],
    )


def _cell_text(kind: int, value: Any, style: CellStyle) -> str:
    if kind in (biffh.XL_CELL_NUMBER, biffh.XL_CELL_DATE):
        return style.show_number(float(value))
    if kind == biffh.XL_CELL_BOOLEAN:
        return "TRUE" if value else "FALSE"
    return biffh.error_text_from_code.get(value, "#N/A") if kind == biffh.XL_CELL_ERROR else str(value)


def _rich_text(text: str, runs: Sequence[tuple[int, int]], style: CellStyle, fonts: Sequence[Any]) -> str:
    """`runs` say where each font starts. Before the first, the cell's own holds."""
    first = text[: runs[0][0]]
    pieces = [notation.struck(first) if style.is_struck else first]
    for (start, place), (end, _) in pairwise([*runs, (len(text), 0)]):
        piece = text[start:end]
        for font in fonts[place : place + 1]:
            piece = notation.raised(piece) if font.escapement == 1 else piece
            piece = notation.struck(piece) if font.struck_out else piece
        pieces.append(piece)
    return notation.joined_runs(pieces)


def _is_uncalculated(shared: _Records, parts: Sequence[_Records]) -> bool:
    """No spreadsheet has signed the file, and no formula has a value."""
    values = (body[6:14] for part in parts for body in _bodies(part, _FORMULA))
    return not _bodies(shared, _CALCULATED_BY) and all(value in _NO_VALUES for value in values)


def _write_formulas(sheet: Sheet, records: _Records, book: Any, opened: OpenFile) -> None:
    for body in _bodies(records, _FORMULA):
        row, column, size = struct.unpack_from("<HH16xH", body)
        text = None
        # xlrd knows most of the formulas' syntax, and raises anything at the rest.
        with suppress(Exception):
            text = xlrd.formula.decompile_formula(  # type: ignore[no-untyped-call]
                book, body[22:], size, xlrd.formula.FMLA_TYPE_CELL, row, column
            )
        sheet.grid.put(row + 1, column + 1, f"={text or '?'}")
        opened.warnings.append(UNCALCULATED_WARNING)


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
            if kind in _STARTS:
                depth += 1
            elif kind == _END and not (depth := depth - 1):
                return found
    raise ValueError("it ends early")


def _bodies(records: _Records, wanted: int) -> list[bytes]:
    return [pieces[0] for kind, pieces in records if kind == wanted]


def _joined(records: _Records, wanted: int) -> Iterator[officeart.BinaryRecord]:
    data = b"".join(piece for kind, pieces in records if kind == wanted for piece in pieces)
    return officeart.records(memoryview(data))


def _add_objects(sheet: Sheet, records: _Records, book: Any) -> None:
    """Charts' titles, text boxes, tick boxes and comments. An object's text is in the record after it."""
    texts: list[str] = []
    # By an object's id, its place in `texts`.
    places: dict[bytes, int] = {}
    tick_boxes: dict[int, TickBox] = {}
    comments: list[tuple[int, int, str]] = []
    drawing = b""
    for kind, (body, *continuations) in records:
        if kind == _OBJECT:
            if book.biff_version >= _EXCEL_97 and (box := _tick_box(body, drawing)):
                tick_boxes[len(texts)] = box
            places[body[6:8]] = len(texts)
            texts.append("")
        elif kind == _TEXT_BOX and texts:
            texts[-1] = f"{texts[-1]}\n\n{''.join(_box_text(body, continuations, book))}".strip()
        elif kind == _NOTE:
            row, column = struct.unpack_from("<HH", body)
            text = _string(body[6:], book) if book.biff_version < _EXCEL_97 else ""
            if not text and (place := places.get(body[6:8])) is not None:
                text, texts[place] = texts[place], ""
            comments.append((row + 1, column + 1, text))
        # In a long drawing, the next shape comes as a continuation of whatever record was last.
        drawing = b"".join([body, *continuations])
    sheet.tick_boxes = [box._replace(label=texts[place]) for place, box in tick_boxes.items()]
    titles = [_string(body[3:], book) for body in _bodies(records, _CHART_TEXT)]
    boxes = [text for place, text in enumerate(texts) if place not in tick_boxes]
    sheet.extras += joined(map(paragraphs, dict.fromkeys([*titles, *boxes])))
    for comment in comments:
        sheet.add_comment(*comment)


def _add_links(sheet: Sheet, records: _Records) -> None:
    for body in _bodies(records, _LINK):
        if address := body.partition(_WEB_LINK)[2][4:].decode("utf-16-le", "replace").partition("\0")[0]:
            row, column = struct.unpack_from("<H2xH", body)
            sheet.add_link(row + 1, column + 1, address)


def _tick_box(body: bytes, drawing: bytes) -> TickBox | None:
    """`drawing` is the record before the object's, which places it."""
    _, is_placed, anchor = drawing.rpartition(_ANCHOR_HEADER)
    if body[4] not in (_CHECK_BOX, _OPTION_BUTTON) or not is_placed:
        return None
    left, top, bottom, bottom_steps = struct.unpack_from("<2xH2xH6xHH", anchor)
    position, is_ticked = 0, False
    while position + 4 < len(body):
        kind, size = struct.unpack_from("<HH", body, position)
        if kind in _TICK_STATES:
            is_ticked = body[position + 4] == 1
        position += 4 + size
    return TickBox(top + 1, bottom + 1, bottom_steps / _STEPS_IN_ROW, left + 1, is_ticked, "")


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
