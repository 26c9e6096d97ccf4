"""Charts of Microsoft Graph (MS-OGRAPH), as Office 2003 and older embed them."""

import struct

from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.number_formats import BUILT_IN_CODES, formatter
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs

# In the first record, where a workbook has its version.
VERSION = b"\x80\x06"
_NUMBER, _LABEL, _FORMAT, _SETTINGS_1904, _CHART_TEXT = 0x03, 0x04, 0x41E, 0x22, 0x100D
# A text belongs to the series or the title that began last. The names of series may be stale.
_SERIES, _TITLE = 0x1003, 0x1025
_HEADER, _CELL = struct.Struct("<HH"), struct.Struct("<HHxH")


def read(stream: bytes, opened: OpenFile) -> None:
    """The chart's titles, and the sheet of its values."""
    grid, codes, texts = CellGrid(opened), dict(BUILT_IN_CODES), list[str]()
    position, from_1904, is_title = 0, False, False
    while position + _HEADER.size <= len(stream):
        kind, size = _HEADER.unpack_from(stream, position)
        position += _HEADER.size + size
        body = stream[position - size : position]
        if kind == _SETTINGS_1904:
            from_1904 = any(body)
        elif kind == _FORMAT:
            codes[int.from_bytes(body[:2], "little")] = _string(body[4:])
        elif kind in (_SERIES, _TITLE):
            is_title = kind == _TITLE
        elif kind == _CHART_TEXT and is_title:
            texts.append(_string(body[3:]))
        elif kind in (_NUMBER, _LABEL):
            (row, column, code), value = _CELL.unpack_from(body), body[_CELL.size :]
            show = formatter(codes.get(code, ""), from_1904)
            grid.put(row, column, _string(value[1:]) if kind == _LABEL else show(*struct.unpack("<d", value)))
    opened.add_page(joined(map(paragraphs, texts)) + grid.as_table())


def _string(data: bytes) -> str:
    """Its first byte says whether it is wide."""
    return data[1:].decode("utf-16-le" if data[:1] == b"\x01" else "latin-1", "replace")
