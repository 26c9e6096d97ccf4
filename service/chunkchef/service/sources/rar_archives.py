"""RAR archives. The library hands members over whole, so they are asked for in batches of bounded size."""

import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rars

from chunkchef.service.errors import UnreadableError
from chunkchef.service.limits import Limits
from chunkchef.service.sources.entries import (
    DAMAGED,
    LINK,
    PROTECTED,
    REST_IS_LOST,
    Entry,
    failing_as,
    oversized,
)

_DAMAGE_OFFSET = re.compile(r"at archive offset (0x[0-9a-f]+)")
_library: Any = rars


def rar_entries(path: Path, limits: Limits) -> Iterator[Entry]:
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
                yield Entry(path=f"{info.filename}/")
            elif error:
                yield Entry(path=info.filename, error=error)
            else:
                batch.append(info)
                batch_bytes += info.file_size
        yield from _read(archive, batch, limits)
    if not is_whole:
        raise UnreadableError(REST_IS_LOST)


def _opened(path: Path) -> tuple[Any, bool]:
    """The archive, or the part of it before the damage; and whether it is whole."""
    try:
        return _library.RarFile(path), True
    except _library.PasswordRequired:
        raise UnreadableError(PROTECTED) from None
    except _library.BadRarFile as error:
        if not (damage := _DAMAGE_OFFSET.search(str(error))):
            raise
        with path.open("rb") as file:
            return _library.RarFile(file.read(int(damage[1], 16))), False


def _fault(info: Any, limits: Limits) -> str:
    if stat.S_ISLNK(info.file_attr & 0xFFFF):
        return LINK
    if info.is_encrypted:
        return PROTECTED
    if info.is_split_before or info.is_split_after:
        return "part of it is in another volume of the archive"
    # The library never inflates a member past its declared size.
    return oversized(limits) if info.file_size > limits.max_file_bytes else ""


def _read(archive: Any, batch: list[Any], limits: Limits) -> Iterator[Entry]:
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
            yield Entry(path=batch[0].filename, error=DAMAGED)
        else:
            yield from _read(archive, batch[: len(batch) // 2], limits)
            yield from _read(archive, batch[len(batch) // 2 :], limits)
    else:
        for info, content in zip(batch, contents, strict=True):
            yield Entry(path=info.filename, blocks=(content,), is_in_the_way=True)
