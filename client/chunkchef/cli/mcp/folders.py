"""The folders that an agent may read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from chunkchef.client import InputError
from chunkchef.client.files import LITTER


class Folders:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._roots = [folder.resolve() for folder in folders]

    def __str__(self) -> str:
        return ", ".join(map(str, self._roots)).encode(errors="replace").decode()

    def file_at(self, path: str) -> Path:
        """A relative path is looked for in each folder in turn."""
        for root in self._roots:
            if file := self._allowed(root / path):
                return file
        # One message for all causes, so that it does not tell what exists elsewhere.
        raise InputError(
            f"{path!r} is not a file in {self}. URLs, hidden files and links that lead out are not read. "
            "Call list_files to see what there is."
        )

    def files(self) -> Iterator[Path]:
        for root in self._roots:
            for folder, subfolders, names in os.walk(root):
                subfolders[:] = sorted(name for name in subfolders if not LITTER.fullmatch(name))
                yield from (Path(folder, name) for name in sorted(names) if self._allowed(Path(folder, name)))

    def _allowed(self, path: Path) -> Path | None:
        with suppress(OSError, ValueError):
            # Unless strict, it gives up at a loop of links and leaves the later ones unresolved.
            real = Path(os.path.realpath(path, strict=True))
            insides = (real.relative_to(root) for root in self._roots if real.is_relative_to(root))
            # Hidden files, such as .env, hold keys.
            if any(not any(map(LITTER.fullmatch, inside.parts)) for inside in insides) and real.is_file():
                return real
        return None
