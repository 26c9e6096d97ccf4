"""The disk space of a SQLite database: a reserve for deleting, and giving deleted pages back.

To delete, SQLite first writes to its log. So on a disk that it has filled, it could not delete without a
reserve. And its file never shrinks unless it is told to.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import structlog

from chunkchef.service.limits import KIB, MIB

_RESERVE_BYTES = 16 * MIB
_MAX_RESERVE_PART_OF_DISK = 1 / 8
_BYTES_TO_START = 128 * KIB
_PAGES_PER_SHRINK = 128
_INCREMENTAL = 2
# Writes wait meanwhile, so a long reader such as a backup puts the emptying of the log off until later.
_WAIT_FOR_READERS_SECONDS = 0.05

log = structlog.get_logger()


class SqliteFile:
    """Every method blocks. The caller sees to it that nothing else of this process writes meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reserve = path.with_name(f"{path.name}.reserve")

    def can_shrink(self) -> bool:
        with self._connect() as connection:
            return bool(connection.execute("PRAGMA auto_vacuum").fetchone()[0] == _INCREMENTAL)

    def make_shrinkable(self) -> None:
        """Rewrites the file, once: when it is new, or at the first start after the upgrade from 0.1.0."""
        if self.can_shrink():
            return
        try:
            with self._connect() as connection:
                connection.executescript(f"PRAGMA auto_vacuum={_INCREMENTAL}; VACUUM")
        except sqlite3.OperationalError as error:
            log.warning("the database file cannot shrink until a start with more free disk", cause=str(error))

    def shrink_a_little(self) -> bool:
        """Whether another step would give more pages back."""
        with self._connect() as connection:
            [before] = connection.execute("PRAGMA freelist_count").fetchone()
            if not before:
                return False
            connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_SHRINK})")
            [after] = connection.execute("PRAGMA freelist_count").fetchone()
        self.empty_log()
        return bool(0 < after < before)

    def shrink_on_reserve(self) -> None:
        """Shrinks as far as it can, and then takes the reserve again."""
        self.release_reserve()
        # While the log cannot be emptied each step adds to it, and the next delete needs room too.
        to_leave = shutil.disk_usage(self.path).free // 2
        with suppress(sqlite3.OperationalError):
            while self.shrink_a_little() and shutil.disk_usage(self.path).free > to_leave:
                pass
        self.empty_log()
        self.keep_reserve()

    def empty_log(self) -> bool:
        """Whether it could. Until then, the log holds what was deleted."""
        with suppress(sqlite3.OperationalError), self._connect(_WAIT_FOR_READERS_SECONDS) as connection:
            [size] = connection.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
            # An attempt that does not fit would take the disk's last bytes, and free none.
            if size - self.path.stat().st_size <= shutil.disk_usage(self.path).free:
                return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def keep_reserve(self) -> None:
        """Takes as much of it as the disk has."""
        with suppress(OSError), self._reserve.open("ab") as file:
            disk = shutil.disk_usage(self.path)
            size = min(_RESERVE_BYTES, int(disk.total * _MAX_RESERVE_PART_OF_DISK), file.tell() + disk.free)
            if size > file.tell() and hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def make_room_to_start(self) -> None:
        """On a full disk, gives up the little of the reserve that the start itself writes."""
        with suppress(OSError):
            if shutil.disk_usage(self.path).free < _BYTES_TO_START:
                os.truncate(self._reserve, max(0, self._reserve.stat().st_size - _BYTES_TO_START))

    def _connect(self, wait_seconds: float = 30) -> "closing[sqlite3.Connection]":
        connection = sqlite3.connect(self.path, timeout=wait_seconds, isolation_level=None)
        connection.executescript("PRAGMA secure_delete=ON; PRAGMA wal_autocheckpoint=0")
        return closing(connection)
