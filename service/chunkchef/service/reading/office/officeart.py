"""The nested records of binary Office files (MS-ODRAW, MS-PPT), and the pictures in them."""

import struct
import zlib
from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from chunkchef.service.documents import Block
from chunkchef.service.reading.metafile import bitmap_file
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs

SHAPE, PICTURE_ENTRY = 0xF004, 0xF007
_PICTURE_OPTION, _WORD_ART_OPTION, _HAS_DATA = 0x104, 0xC0, 0x8000
# The flag, and the bit that says that it is set.
_GROUP_FLAGS, _HIDDEN = 0x3BF, 0x20002
_HEADER = struct.Struct("<HHI")
_CONTAINER = 0xF
_OPTION_TABLES = (0xF00B, 0xF122)
_ENTRY_BYTES = 36
_METAFILES, _BITMAP = (0xF01A, 0xF01B), 0xF01F
_PICTURE_FILES = (0xF01D, 0xF01E, 0xF029, 0xF02A)
_ID_BYTES = 16
_METAFILE_HEADER_BYTES = 34


class BinaryRecord(Struct):
    kind: int
    instance: int
    is_container: bool
    body: memoryview

    def children(self, *kinds: int) -> "Iterator[BinaryRecord]":
        return records(self.body, kinds)

    def descendants(self, *kinds: int) -> "Iterator[BinaryRecord]":
        for child in records(self.body, kinds, with_containers=True):
            if child.kind in kinds:
                yield child
            else:
                yield from child.descendants(*kinds)

    def number(self, offset: int = 0) -> int:
        return int.from_bytes(self.body[offset : offset + 4], "little")

    def options(self) -> dict[int, int]:
        """A shape's properties, by their ids."""
        return {
            key & 0x3FFF: value
            for table in self.children(*_OPTION_TABLES)
            for key, value in struct.iter_unpack("<HI", table.body[: 6 * table.instance])
        }


def records(
    data: memoryview, kinds: Container[int] = (), *, with_containers: bool = False
) -> Iterator[BinaryRecord]:
    """Those of the `kinds`, or all."""
    end = 0
    while (start := end + _HEADER.size) <= len(data):
        flags, kind, size = _HEADER.unpack_from(data, end)
        end, is_container = start + size, flags & 0xF == _CONTAINER
        if kind in kinds or not kinds or (with_containers and is_container):
            yield BinaryRecord(kind, flags >> 4, is_container, data[start:end])


def is_hidden(shape: BinaryRecord) -> bool:
    """A group's settings are those of its first shape."""
    own = shape if shape.kind == SHAPE else next(shape.children(SHAPE), shape)
    # Of the two tables that may hold the flags, each sets only some.
    return any(
        key == _GROUP_FLAGS and value & _HIDDEN == _HIDDEN
        for table in own.children(*_OPTION_TABLES)
        for key, value in struct.iter_unpack("<HI", table.body[: 6 * table.instance])
    )


def word_art(shape: BinaryRecord) -> str:
    for table in shape.children(*_OPTION_TABLES):
        # The options' data follow them, in their order.
        position = 6 * table.instance
        for key, size in struct.iter_unpack("<HI", table.body[:position]):
            if key & _HAS_DATA:
                if key & 0x3FFF == _WORD_ART_OPTION:
                    return str(table.body[position : position + size], "utf-16-le", "replace").strip("\0")
                position += size
    return ""


def picture_entry(shape: BinaryRecord, store: Sequence[BinaryRecord]) -> BinaryRecord | None:
    number = shape.options().get(_PICTURE_OPTION, 0) if store else 0
    return store[number - 1] if 0 < number <= len(store) else None


def unpacked(data: memoryview, size: int, opened: OpenFile) -> bytes:
    opened.limits.check("max_file_bytes", size, "too many bytes in a picture or object")
    try:
        return zlib.decompressobj().decompress(data, size or 1)
    except zlib.error:
        opened.warnings.append("a damaged picture or embedded object was not read")
        return b""


def picture(entry: BinaryRecord, opened: OpenFile, stream: bytes = b"") -> list[Block]:
    """What stands for the picture of a store's entry, which holds it or points into `stream`."""
    data = _picture_file(entry, opened, stream)
    return paragraphs(opened.picture(data)) if data else []


def _picture_file(entry: BinaryRecord, opened: OpenFile, stream: bytes) -> bytes:
    inside = (
        entry.body[_ENTRY_BYTES + entry.body[33] :] if len(entry.body) >= _ENTRY_BYTES else entry.body[:0]
    )
    blip = next(records(inside or memoryview(stream)[entry.number(28) :]), None)
    if blip is None:
        return b""
    data = blip.body[_ID_BYTES * (1 + blip.instance % 2) :]
    if blip.kind in _METAFILES:
        size = int.from_bytes(data[:4], "little")
        is_packed, data = data[_METAFILE_HEADER_BYTES - 2] == 0, data[_METAFILE_HEADER_BYTES:]
        return unpacked(data, size, opened) if is_packed else bytes(data)
    if blip.kind == _BITMAP:
        return bitmap_file(bytes(data[1:]))
    return bytes(data[1:]) if blip.kind in _PICTURE_FILES else b""
