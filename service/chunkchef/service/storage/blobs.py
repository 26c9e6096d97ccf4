"""Users' files, in a folder or an S3 bucket. Readers need a local path, which a folder gives for free."""

import asyncio
import errno
import os
import shutil
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Protocol

from chunkchef.service.errors import UnavailableError, UnreadableError

MISSING = "the stored file is gone; with several nodes, all need the same CHUNKCHEF_STORAGE_URL"


class Blobs(Protocol):
    async def check(self) -> None:
        """Finds a wrong address at the start, not at the first upload."""

    async def put(self, files: Mapping[str, Path]) -> None:
        """Stores scratch files durably under their keys, and may move them to do so."""

    def local(self, key: str) -> AbstractAsyncContextManager[Path]: ...

    async def remove(self, key: str) -> None:
        """Removes the file `key`, or all files under it if it ends with a slash."""


def upload_key(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def job_prefix(job_id: str) -> str:
    return f"jobs/{job_id}/"


def scratch_name(folder: Path) -> Path:
    return folder / uuid.uuid4().hex


@contextmanager
def disk_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"the file store is unavailable: {error.strerror}") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _replace(target: Path, path: Path) -> None:
    """In one step, as a job may be reading an upload that is sent again."""
    try:
        _sync(path)
        path.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy = scratch_name(target.parent)
        try:
            _replace(target, shutil.copyfile(path, copy))
        finally:
            copy.unlink(missing_ok=True)


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    async def check(self) -> None:
        await asyncio.to_thread(self._root.mkdir, mode=0o700, parents=True, exist_ok=True)

    async def put(self, files: Mapping[str, Path]) -> None:
        with disk_faults():
            await asyncio.to_thread(self._move_in, files)

    def _move_in(self, files: Mapping[str, Path]) -> None:
        targets = {self._root / key: path for key, path in files.items()}
        folders = {target.parent for target in targets}
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        for target, path in targets.items():
            _replace(target, path)
        for folder in folders:
            _sync(folder)

    @asynccontextmanager
    async def local(self, key: str) -> AsyncIterator[Path]:
        path = self._root / key
        if not path.exists():
            raise UnreadableError(MISSING)
        yield path

    async def remove(self, key: str) -> None:
        path = self._root / key
        with disk_faults():
            if not key.endswith("/"):
                await asyncio.to_thread(path.unlink, missing_ok=True)
            elif path.exists():
                await asyncio.to_thread(shutil.rmtree, path)
