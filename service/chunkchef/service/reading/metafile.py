"""Text and bitmaps of Windows metafiles (EMF, WMF), which is how Office stores a pasted table or scan."""

import struct
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

_PLACEABLE_WMF = b"\xd7\xcd\xc6\x9a"
_PLACEABLE_HEADER_BYTES = 22
_WMF_HEADER_BYTES = 18
_EMF_TEXT = 84
# By record type: where it says at which offsets the bitmap's header and bits are.
_EMF_BITMAPS = {76: 84, 77: 84, 80: 48, 81: 48, 114: 84}
_GLYPH_INDEXES = 0x10
_WMF_TEXT, _WMF_EXTENDED_TEXT = 0x0521, 0x0A32
_HAS_RECTANGLE = 0x06
# By record type: where its bitmap starts.
_WMF_BITMAPS = {0x0940: 22, 0x0B41: 26, 0x0F43: 28}
_BITMAP_HEADER_BYTES = 40

_Label = tuple[int, int, str]


class Metafile(Struct, frozen=True, kw_only=True):
    text: str
    bitmaps: tuple[bytes, ...]


def contents(data: bytes) -> Metafile | None:
    """None if `data` is no metafile."""
    if data.startswith(b"\x01\0\0\0") and data[40:44] == b" EMF":
        parts = _emf_parts(data)
    elif data.startswith(_PLACEABLE_WMF):
        parts = _wmf_parts(data[_PLACEABLE_HEADER_BYTES:])
    elif data.startswith((b"\x01\0\x09\0", b"\x02\0\x09\0")):
        parts = _wmf_parts(data)
    else:
        return None
    found = list(parts)
    labels = sorted({part for part in found if isinstance(part, tuple) and part[2].strip()})
    lines = [
        " ".join(label[2].strip() for label in line) for _, line in groupby(labels, lambda label: label[0])
    ]
    return Metafile(text="\n".join(lines), bitmaps=tuple(part for part in found if isinstance(part, bytes)))


def bitmap_file(bitmap: bytes) -> bytes:
    """A BMP file of a bitmap that is stored without the file header."""
    if len(bitmap) < _BITMAP_HEADER_BYTES:
        return b""
    header_bytes, depth, compression, colours = struct.unpack_from("<I10xHI12xI", bitmap)
    masks = 3 if compression == 3 and header_bytes == _BITMAP_HEADER_BYTES else 0
    start = 14 + header_bytes + 4 * (masks + (colours or (1 << depth if depth <= 8 else 0)))
    return struct.pack("<2sI4xI", b"BM", 14 + len(bitmap), min(start, len(bitmap))) + bitmap


def _emf_parts(data: bytes) -> Iterator[_Label | bytes]:
    position = 0
    while position + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, position)
        record = data[position : position + size]
        position += max(size, 8)
        if kind == _EMF_TEXT and len(record) >= 56:
            x, y, length, start, options = struct.unpack_from("<iiIII", record, 36)
            if not options & _GLYPH_INDEXES:
                yield y, x, record[start : start + 2 * length].decode("utf-16-le", "replace")
        elif kind in _EMF_BITMAPS and len(record) >= _EMF_BITMAPS[kind] + 16:
            header, header_bytes, bits, bits_bytes = struct.unpack_from("<4I", record, _EMF_BITMAPS[kind])
            yield bitmap_file(record[header : header + header_bytes] + record[bits : bits + bits_bytes])


def _wmf_parts(data: bytes) -> Iterator[_Label | bytes]:
    position = _WMF_HEADER_BYTES
    while position + 6 <= len(data):
        words, kind = struct.unpack_from("<IH", data, position)
        record = data[position : position + 2 * words]
        position += max(2 * words, 6)
        if kind == _WMF_EXTENDED_TEXT and len(record) >= 14:
            y, x, length, options = struct.unpack_from("<hhHH", record, 6)
            start = 22 if options & _HAS_RECTANGLE else 14
            yield y, x, record[start : start + length].decode("cp1252", "replace")
        elif kind == _WMF_TEXT and len(record) >= 12:
            (length,) = struct.unpack_from("<H", record, 6)
            y, x = struct.unpack("<hh", record[-4:])
            yield y, x, record[8 : 8 + length].decode("cp1252", "replace")
        elif kind in _WMF_BITMAPS:
            yield bitmap_file(record[_WMF_BITMAPS[kind] :])
