"""Zip archives.

zipfile only lists the members: it inflates bzip2 and LZMA without bound, and reads nothing of an
archive whose end is missing.
"""

import bz2
import lzma
import mmap
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from chunkchef.service.errors import UnreadableError
from chunkchef.service.sources.entries import (
    BLOCK_BYTES,
    DAMAGED,
    LINK,
    PROTECTED,
    REST_IS_LOST,
    ArchiveEntry,
    failing_as,
)
from chunkchef.service.sources.names import encoding_of

_LOCAL_SIGNATURE = b"PK\x03\x04"
_DESCRIPTOR_SIGNATURE = b"PK\x07\x08"
_LOCAL_HEADER = struct.Struct("<6xHH4xIIIHH")
_DESCRIPTOR = struct.Struct("<4xII")
_LONGEST_DESCRIPTOR_BYTES = 24
_ENCRYPTED_FLAG, _DESCRIPTOR_FLAG, _UTF8_FLAG = 0x1, 0x8, 0x800
_ZIP64_FIELD, _UNICODE_PATH_FIELD = 0x0001, 0x7075
_SIZE_IS_IN_ZIP64_FIELD = 0xFFFFFFFF
_DEFLATE64 = 9
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _DEFLATE64, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
# Its decoder inflates all that it is fed, up to 30,000-fold.
_DEFLATE64_FEED_BYTES = 256
_END_SIGNATURE, _ZIP64_END_SIGNATURE = b"PK\x05\x06", b"PK\x06\x06"
_LONGEST_END_BYTES = 66_000
_ZIP64_END_BYTES = 76


def directory_bytes(path: Path) -> int:
    """The size of a zip's table of contents, without reading it. Any other file has none."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return 0
        file.seek(max(0, path.stat().st_size - _LONGEST_END_BYTES))
        before, found, end = file.read().rpartition(_END_SIGNATURE)
    zip64_end = before[-_ZIP64_END_BYTES:]
    size = zip64_end[40:48] if zip64_end.startswith(_ZIP64_END_SIGNATURE) else end[8:12]
    declared = int.from_bytes(size, "little")
    # In an archive cut short, the signature may turn up by chance.
    return declared if found and declared < path.stat().st_size else 0


def zip_entries(path: Path, most_entries: int) -> Iterator[ArchiveEntry]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        listed = _listed(path, data)
        members = list(islice(_found_from_the_start(data), most_entries + 1)) if listed is None else listed
        encoding = encoding_of([_raw_name(info) for info in members if not info.flag_bits & _UTF8_FLAG])
        for info in members:
            name = _name(info, encoding)
            if error := _fault(info):
                yield ArchiveEntry(path=name, error=error)
            else:
                yield ArchiveEntry(path=name, blocks=_checked_blocks(data, info))
    if listed is None:
        raise UnreadableError(REST_IS_LOST)


def _listed(path: Path, data: mmap.mmap) -> list[zipfile.ZipInfo] | None:
    """The archive's own table of contents, if that has survived."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return None
    # In an archive cut short, the last table of contents may be that of a zip stored inside it.
    if data[:4] == _LOCAL_SIGNATURE and all(info.header_offset for info in members):
        return None
    return members


def _found_from_the_start(data: mmap.mmap) -> Iterator[zipfile.ZipInfo]:
    """The members that can be reached by stepping from one's header to the next."""
    # The first part of a split archive starts with this mark.
    offset = 4 if data[:4] == _DESCRIPTOR_SIGNATURE else 0
    while data[offset : offset + 4] == _LOCAL_SIGNATURE and offset + _LOCAL_HEADER.size <= len(data):
        flags, method, checksum, size, _, name_size, extra_size = _LOCAL_HEADER.unpack_from(data, offset)
        name_end = offset + _LOCAL_HEADER.size + name_size
        start = name_end + extra_size
        name = data[name_end - name_size : name_end]
        info = zipfile.ZipInfo(name.decode("utf-8" if flags & _UTF8_FLAG else "cp437", "replace"))
        info.header_offset, info.flag_bits, info.compress_type = offset, flags, method
        info.extra = data[name_end:start]
        if flags & _DESCRIPTOR_FLAG:
            checksum, size = _described(data, start)
            end = start + size
            offset = data.find(_LOCAL_SIGNATURE, end, end + _LONGEST_DESCRIPTOR_BYTES + 4)
        else:
            if size == _SIZE_IS_IN_ZIP64_FIELD:
                size = int.from_bytes(_extra_field(info, _ZIP64_FIELD)[8:16], "little")
            offset = start + size
        info.CRC, info.compress_size = checksum, size
        yield info


def _described(data: mmap.mmap, start: int) -> tuple[int, int]:
    """The checksum and size that a streaming writer put after the member's data."""
    at = start
    while (at := data.find(_DESCRIPTOR_SIGNATURE, at, len(data) - _DESCRIPTOR.size + 4)) >= 0:
        checksum, size = _DESCRIPTOR.unpack_from(data, at)
        if size == at - start:
            return checksum, size
        at += 1
    return -1, len(data) - start


def _extra_field(info: zipfile.ZipInfo, wanted: int) -> bytes:
    at = 0
    while at + 4 <= len(info.extra):
        field, size = struct.unpack_from("<HH", info.extra, at)
        at += 4 + size
        if field == wanted:
            return info.extra[at - size : at]
    return b""


def _raw_name(info: zipfile.ZipInfo) -> bytes:
    return info.orig_filename.encode("cp437")


def _name(info: zipfile.ZipInfo, encoding: str) -> str:
    if info.flag_bits & _UTF8_FLAG:
        return info.orig_filename
    if unicode_name := _extra_field(info, _UNICODE_PATH_FIELD)[5:]:
        return unicode_name.decode(errors="replace")
    return _raw_name(info).decode(encoding, "replace")


def _fault(info: zipfile.ZipInfo) -> str:
    if stat.S_ISLNK(info.external_attr >> 16):
        return LINK
    if info.flag_bits & _ENCRYPTED_FLAG:
        return PROTECTED
    if info.compress_type not in _METHODS:
        return f"its compression (zip method {info.compress_type}) is not supported; zip it with Deflate"
    return ""


def _checked_blocks(data: mmap.mmap, info: zipfile.ZipInfo) -> Iterator[bytes]:
    checksum = 0
    with failing_as(DAMAGED):
        *_, name_size, extra_size = _LOCAL_HEADER.unpack_from(data, info.header_offset)
        start = info.header_offset + _LOCAL_HEADER.size + name_size + extra_size
        end = min(start + info.compress_size, len(data))
        packed = (data[at : min(at + BLOCK_BYTES, end)] for at in range(start, end, BLOCK_BYTES))
        for block in _inflated(packed, info.compress_type):
            checksum = zlib.crc32(block, checksum)
            yield block
    if checksum != info.CRC:
        raise UnreadableError(DAMAGED)


def _inflated(packed: Iterator[bytes], method: int) -> Iterator[bytes]:
    if method == zipfile.ZIP_STORED:
        yield from packed
    elif method == zipfile.ZIP_DEFLATED:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        for piece in packed:
            while piece and not inflater.eof:
                yield inflater.decompress(piece, BLOCK_BYTES)
                piece = inflater.unconsumed_tail
        yield inflater.flush()
    elif method == _DEFLATE64:
        yield from _inflated64(packed)
    else:
        is_lzma = method == zipfile.ZIP_LZMA
        decoder = lzma.LZMADecompressor(lzma.FORMAT_ALONE) if is_lzma else bz2.BZ2Decompressor()
        for index, piece in enumerate(packed):
            if is_lzma and index == 0:
                # Zip's header becomes that of an .lzma file: the same properties, and no known size.
                piece = piece[4:9] + b"\xff" * 8 + piece[9:]
            yield decoder.decompress(piece, BLOCK_BYTES)
            while not (decoder.needs_input or decoder.eof):
                yield decoder.decompress(b"", BLOCK_BYTES)


def _inflated64(packed: Iterator[bytes]) -> Iterator[bytes]:
    import inflate64

    inflater = inflate64.Inflater()
    # The library never lets go of what it is given, so it gets the same buffer each time.
    feed = bytearray(_DEFLATE64_FEED_BYTES)
    for piece in packed:
        for at in range(0, len(piece), len(feed)):
            feed[:] = piece[at : at + len(feed)].ljust(len(feed), b"\0")
            yield inflater.inflate(feed)
