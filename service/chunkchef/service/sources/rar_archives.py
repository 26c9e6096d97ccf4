"""RAR archives. The library hands members over whole, so they are asked for in batches of bounded size."""

import re
import stat
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rars

from chunkchef.service.errors import UnreadableError
from chunkchef.service.limits import Limits
from chunkchef.service.sources.entries import (
    BLOCK_BYTES,
    DAMAGED,
    LINK,
    PROTECTED,
    REST_IS_LOST,
    ArchiveEntry,
    failing_as,
    oversized,
)

_DAMAGE_OFFSET = re.compile(r"at archive offset (0x[0-9a-f]+)")
_SIGNATURE = b"Rar!\x1a\x07\1\0"
_END_HEADER = re.compile(rb"\x03\x05[\0\4][\0\1]\s*\0*\Z")
_OLD_SIGNATURE = b"Rar!\x1a\x07\0"
_OLD_BLOCK = struct.Struct("<2xBHHI")
_END_BLOCK, _HAS_DATA_FLAG = 0x7B, 0x8000
_library: Any = rars


def rar_entries(path: Path, limits: Limits) -> Iterator[ArchiveEntry]:
    with failing_as(REST_IS_LOST):
        archive, is_whole = _opened(path)
        batch: list[Any] = []
        batch_bytes = 0
        for info in archive.infolist():
            error = _fault(info, limits)
            if error or batch_bytes + info.file_size > limits.max_file_bytes:
                yield from _read(archive, batch, limits)
                batch, batch_bytes = [], 0
            if info.is_dir():
                yield ArchiveEntry(path=f"{info.filename}/")
            elif error:
                yield ArchiveEntry(path=info.filename, error=error)
            else:
                batch.append(info)
                batch_bytes += info.file_size
        yield from _read(archive, batch, limits)
    if not is_whole:
        raise UnreadableError(REST_IS_LOST)


def _opened(path: Path) -> tuple[Any, bool]:
    """The archive, or the part of it before the damage; and whether it is whole."""
    intact_bytes = _intact_bytes_of_old_format(path)
    try:
        return _library.RarFile(path), intact_bytes is None and not _lacks_end_header(path)
    except _library.PasswordRequired:
        raise UnreadableError(PROTECTED) from None
    except _library.BadRarFile as error:
        damage = _DAMAGE_OFFSET.search(str(error))
        with path.open("rb") as file:
            return _library.RarFile(file.read(int(damage[1], 16) if damage else intact_bytes)), False


def _lacks_end_header(path: Path) -> bool:
    """A whole RAR 5 archive has an end mark. The library opens one that was cut short without a word."""
    with path.open("rb") as file:
        is_rar5 = file.read(len(_SIGNATURE)) == _SIGNATURE
        file.seek(max(0, path.stat().st_size - BLOCK_BYTES))
        return is_rar5 and not _END_HEADER.search(file.read())


def _intact_bytes_of_old_format(path: Path) -> int | None:
    """Where the last whole block ends, if an archive from before RAR 5 is cut short."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(_OLD_SIGNATURE)) != _OLD_SIGNATURE:
            return None
        while (start := file.tell()) < size:
            header = file.read(_OLD_BLOCK.size).ljust(_OLD_BLOCK.size, b"\xff")
            kind, flags, header_bytes, data_bytes = _OLD_BLOCK.unpack(header)
            end = start + header_bytes + (data_bytes if flags & _HAS_DATA_FLAG else 0)
            if not start < end <= size:
                return start
            file.seek(size if kind == _END_BLOCK else end)
    return None


def _fault(info: Any, limits: Limits) -> str:
    if stat.S_ISLNK(info.file_attr & 0xFFFF):
        return LINK
    if info.is_encrypted:
        return PROTECTED
    if info.is_split_before or info.is_split_after:
        return "part of it is in another volume of the archive"
    # The library never inflates a member past its declared size.
    return oversized(limits) if info.file_size > limits.max_file_bytes else ""


def _read(archive: Any, batch: list[Any], limits: Limits) -> Iterator[ArchiveEntry]:
    """Halves a batch that fails, so that a bad member costs no other."""
    if not batch:
        return
    # In a solid archive the total takes in all the members before the batch.
    options = _library.ReadOptions(max_total_output_bytes=limits.max_job_bytes)
    try:
        contents = archive.read_many(batch, options=options)
    except MemoryError:
        raise limits.passed("max_job_bytes", "too many bytes after unpacking") from None
    except (_library.Error, OSError, ValueError):
        if len(batch) == 1:
            yield ArchiveEntry(path=batch[0].filename, error=DAMAGED)
        else:
            yield from _read(archive, batch[: len(batch) // 2], limits)
            yield from _read(archive, batch[len(batch) // 2 :], limits)
    else:
        for info, content in zip(batch, contents, strict=True):
            yield ArchiveEntry(path=info.filename, blocks=(content,), is_in_the_way=True)
