"""The container of binary Office files and Outlook messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import olefile


class Compound:
    def __init__(self, container: Any) -> None:
        self._container = container

    def stream(self, name: str) -> bytes:
        """Empty if there is no such stream."""
        if not self._container.exists(name):
            return b""
        data: bytes = self._container.openstream(name).read()
        if len(data) < self._container.get_size(name):
            raise ValueError("it ends early")
        return data

    def folders(self, prefix: str) -> list[str]:
        return sorted(entry.name for entry in self._container.root.kids if entry.name.startswith(prefix))


@contextmanager
def opened(path: Path) -> Iterator[Compound]:
    with olefile.OleFileIO(str(path)) as container:  # type: ignore[no-untyped-call]
        yield Compound(container)
