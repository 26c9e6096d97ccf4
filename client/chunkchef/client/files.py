"""Local files, and what counts as a source."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from chunkchef.client.errors import InputError

URL = re.compile(r"(https?|upload)://", re.IGNORECASE)
# What file managers and open Office documents leave in a folder.
LITTER = re.compile(r"\..*|~\$.*|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class File:
    """A document held in memory."""

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


Source = str | os.PathLike[str] | File
Sources = Source | Iterable[Source]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def unreadable(path: object, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.")


def expand(sources: Sources) -> list[str | Path | File]:
    """Each URL (a `str`) and file once, in order, with folders replaced by the files under them."""
    found: dict[object, str | Path | File] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike | File) else sources:
        if isinstance(source, File) or (isinstance(source, str) and URL.match(source)):
            found[source] = source
        elif isinstance(source, str | os.PathLike) and os.fspath(source):
            for path in _files_at(Path(source)):
                found.setdefault(Path(os.path.realpath(path)), path)
        else:
            raise InputError(f"A source is a path, a URL or File(name, data), not {source!r:.40}.")
    if not found:
        raise InputError("There is nothing to read. Give a file, a folder or a URL.")
    return list(found.values())


def _files_at(path: Path) -> list[Path]:
    try:
        path.stat()
        files = list(_walk(path, set())) if path.is_dir() else [path]
    except OSError as error:
        raise unreadable(error.filename, error) from None
    if not files:
        raise InputError(f"The folder {path} holds no files. Check the path.")
    return files


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    for entry in sorted(folder.iterdir()):
        if LITTER.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry, visited)
        elif (
            entry.is_file() or not entry.exists()
        ):  # A dead link is reported; a socket or pipe is no document.
            yield entry
