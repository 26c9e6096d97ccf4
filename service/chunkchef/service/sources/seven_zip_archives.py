"""7z archives.

py7zr's own extraction stops at the first bad member and inflates 128 MB at a time, so the members
are pulled from its decoders instead.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import py7zr
from py7zr.exceptions import PasswordRequired, UnsupportedCompressionMethodError

from chunkchef.service.errors import UnreadableError
from chunkchef.service.limits import KIB
from chunkchef.service.sources.entries import (
    BLOCK_BYTES,
    DAMAGED,
    LINK,
    PROTECTED,
    REST_IS_LOST,
    ArchiveEntry,
    failing_as,
)

# Some decoders inflate all that they are fed.
_FEED_BYTES = 32 * KIB


def seven_zip_entries(path: Path) -> Iterator[ArchiveEntry]:
    with path.open("rb") as file, failing_as(REST_IS_LOST):
        try:
            archive: Any = py7zr.SevenZipFile(file)
        except PasswordRequired:
            raise UnreadableError(PROTECTED) from None
        starts = _solid_block_starts(archive)
        for member in archive.files:
            if member.is_directory:
                yield ArchiveEntry(path=f"{member.filename}/")
                continue
            if id(member.folder) in starts:
                file.seek(starts.pop(id(member.folder)))
            yield ArchiveEntry(
                path=member.filename,
                blocks=() if member.emptystream else _checked_blocks(file, member),
                error=LINK if member.is_symlink or member.is_junction else "",
                is_in_the_way=True,
            )


def _solid_block_starts(archive: Any) -> dict[int, int]:
    """Where each run of members that were compressed together starts, by the id of its `folder`."""
    tar_archives = archive.header.main_streams
    starts, index = {}, 0
    for folder in tar_archives.unpackinfo.folders if tar_archives else ():
        starts[id(folder)] = archive.worker.src_start + tar_archives.packinfo.packpositions[index]
        index += len(folder.packed_indices)
    return starts


def _checked_blocks(file: BinaryIO, member: Any) -> Iterator[bytes]:
    left, checksum = member.uncompressed, 0
    with failing_as(DAMAGED):
        try:
            decoder = member.folder.get_decompressor(member.compressed)
        except PasswordRequired:
            raise UnreadableError(PROTECTED) from None
        except UnsupportedCompressionMethodError:
            raise UnreadableError("its compression is not supported; pack it with LZMA2") from None
        decoder.block_size = _FEED_BYTES
        while left:
            position = file.tell()
            block = decoder.decompress(file, min(left, BLOCK_BYTES))
            if not block and file.tell() == position:
                raise UnreadableError(DAMAGED)
            left -= len(block)
            checksum = zlib.crc32(block, checksum)
            yield block
    if member.crc32 not in (None, checksum):
        raise UnreadableError(DAMAGED)
