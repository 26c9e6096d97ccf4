"""Tar archives, and single files or tars that are compressed with gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import re
import tarfile
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import FileType
from chunkchef.service.sources.entries import (
    BLOCK_BYTES,
    DAMAGED,
    LINK,
    REST_IS_LOST,
    ArchiveEntry,
    failing_as,
)
from chunkchef.service.sources.names import encoding_of

_OPENERS: dict[FileType, Callable[[Path], BufferedIOBase]] = {
    FileType.TAR: lambda path: path.open("rb"),
    FileType.GZIP: gzip.GzipFile,
    FileType.BZIP2: bz2.BZ2File,
    FileType.XZ: lzma.LZMAFile,
}
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
_END_OF_TAR = bytes(tarfile.BLOCKSIZE)
_MOST_PADDING_BYTES = 4 * BLOCK_BYTES


class _WatchedStream:
    """Makes up for tarfile, which reads a header of any size and takes a damaged one for the end."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= BLOCK_BYTES:
            raise UnreadableError(REST_IS_LOST)
        self.last_read = self._stream.read(size)
        return self.last_read


def stream_entries(path: Path, name: str, file_type: FileType) -> Iterator[ArchiveEntry]:
    with _OPENERS[file_type](path) as stream, failing_as(REST_IS_LOST):
        head = stream.read(tarfile.BLOCKSIZE)
        stream.seek(0)
        if file_type is FileType.TAR or _is_tar(head, name):
            yield from _tar_entries(stream)
        else:
            yield ArchiveEntry(path=_COMPRESSION_SUFFIX.sub("", name), blocks=_blocks(stream))


def _is_tar(head: bytes, name: str) -> bool:
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "replace")
    except tarfile.HeaderError:
        # An empty tar is all zeros, so only its name tells.
        return head == _END_OF_TAR and re.search(r"\.(tar\.\w+|t[gbx]z2?)$", name.lower()) is not None
    return True


def _tar_entries(stream: BufferedIOBase) -> Iterator[ArchiveEntry]:
    watched = _WatchedStream(stream)
    with tarfile.TarFile(fileobj=cast(IO[bytes], watched), encoding="utf-8") as archive:
        for info in archive:
            raw_name = info.name.encode(errors="surrogateescape")
            name = raw_name.decode(encoding_of([raw_name]), "replace")
            if info.isdir():
                yield ArchiveEntry(path=f"{name}/")
            elif info.islnk() or info.issym() or (member := archive.extractfile(info)) is None:
                yield ArchiveEntry(path=name, error=LINK)
            else:
                yield ArchiveEntry(path=name, blocks=_blocks(member), is_in_the_way=True)
    # The padding is followed by the compression's checksum. A header in it is one that tarfile never reached.
    if watched.last_read != _END_OF_TAR or b"ustar" in stream.read(_MOST_PADDING_BYTES):
        raise UnreadableError(REST_IS_LOST)


def _blocks(stream: BufferedIOBase | IO[bytes]) -> Iterator[bytes]:
    with failing_as(DAMAGED):
        while block := stream.read(BLOCK_BYTES):
            yield block
