"""The data folder's locks, and this process's scratch space in it."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from chunkchef.service.errors import ChunkChefError


@contextmanager
def _locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """The system drops the lock when its process dies, however it dies."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def sole_service(database: Path) -> Iterator[None]:
    """SQLite's jobs are queued in memory, so only one service may run them."""
    lock = database.with_name(f"{database.name}.lock")
    lock.touch()
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(lock))
        except BlockingIOError:
            raise ChunkChefError(
                f"another ChunkChef service is using {database}; stop it or set CHUNKCHEF_DATA_DIR"
            ) from None
        yield


@contextmanager
def scratch_folder(data_dir: Path) -> Iterator[Path]:
    """A folder of our own. Those of dead processes are removed, as they hold users' files."""
    root = data_dir / "scratch"
    root.mkdir(mode=0o700, exist_ok=True)
    ours = root / uuid.uuid4().hex
    with ExitStack() as stack:
        with _locked(root, wait=True):
            for other in root.iterdir():
                with suppress(OSError), _locked(other):
                    shutil.rmtree(other)
            ours.mkdir()
            stack.enter_context(_locked(ours))
        stack.callback(shutil.rmtree, ours, ignore_errors=True)
        yield ours
