"""The container of binary Office files and Outlook messages."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import olefile

from chunkchef.service.documents import Block
from chunkchef.service.filetypes import compound_type
from chunkchef.service.reading.open_file import OpenFile


class CompoundFile:
    def __init__(self, container: Any, folder: str) -> None:
        self._container = container
        self._folder = folder

    def has(self, name: str) -> bool:
        return bool(self._container.exists(self._folder + name))

    def stream(self, name: str) -> bytes:
        """Empty if there is no such stream."""
        if not self.has(name):
            return b""
        data: bytes = self._container.openstream(self._folder + name).read()
        if len(data) < self._container.get_size(self._folder + name):
            raise ValueError("it ends early")
        return data

    def folders(self, prefix: str) -> list[str]:
        return sorted(entry.name for entry in self._container.root.kids if entry.name.startswith(prefix))

    def document_in(self, folder: str, opened: OpenFile) -> list[Block]:
        """The blocks of an embedded object, which has a folder of streams instead of a file."""
        name = folder.rstrip("/")
        if package := self.stream(f"{folder}Package"):
            return opened.embedded(package, name)
        file_type = compound_type(lambda stream: self.has(folder + stream))
        return opened.inner_blocks(opened.path, name, file_type, self._folder + folder)


@contextmanager
def opened(source: Path | bytes, folder: str = "") -> Iterator[CompoundFile]:
    file = str(source) if isinstance(source, Path) else io.BytesIO(source)
    with olefile.OleFileIO(file) as container:  # type: ignore[no-untyped-call]
        yield CompoundFile(container, folder)
