"""Connections and transactions, alike on SQLite and PostgreSQL."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
from sqlalchemy import AsyncAdaptedQueuePool, Connection, Executable, Row, Table, event, exc, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from chunkchef.service.errors import UnavailableError
from chunkchef.service.storage.sqlite_file import SqliteFile

T = TypeVar("T")
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Rows = Sequence[Row[*tuple[Any, ...]]]

RETRY_SECONDS = 0.5
_SQLITE_READERS = 4
_SQLITE_BUSY_SECONDS = 30
# SQLite's default.
_SQLITE_CHECKPOINT_PAGES = 1_000
# FULL, because an accepted job must survive a power cut. secure_delete overwrites what is deleted.
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
# SQLSTATE classes: connection, idle transaction, login, no such database, deadlock, resources, shutdown.
_TRANSIENT_STATES = ("08", "25", "28", "3D", "40", "53", "55", "57", "58")
# A full disk, and a database that is read-only.
_UNWRITABLE_STATES = ("53100", "25006")


class UnwritableError(UnavailableError):
    """The database is there but refuses writes. Mostly, its disk is full."""


class Transaction:
    def __init__(self, connection: AsyncConnection) -> None:
        self.connection = connection
        self.after_commit: list[Callable[[], None]] = []
        self.after_failure: list[Callable[[], None]] = []
        self.has_deleted = False

    async def execute(self, statement: Executable, parameters: Parameters = None) -> Rows:
        """Runs nothing for an empty list of parameters."""
        if parameters == []:
            return []
        self.has_deleted |= statement.is_delete
        result = await self.connection.execute(statement, parameters)
        return result.all() if result.returns_rows else []


class Database:
    def __init__(self, writer: AsyncEngine, reader: AsyncEngine, file: SqliteFile | None) -> None:
        self.file = file
        self.is_shared = file is None
        # SQLite's log may hold deleted rows. A crash leaves them there, hence true at the start.
        self.needs_scrub = True
        # A write was refused, as on a full disk. `probe_writes` finds out when that is over.
        self.is_unwritable = False
        self._writer = writer
        self._reader = reader
        self._one_writer: AbstractAsyncContextManager[Any] = asyncio.Lock() if file else nullcontext()

    async def read(self, statement: Executable, parameters: Parameters = None) -> Rows:
        # A caller that goes away must not take the connection with it.
        return await asyncio.shield(self._read(statement, parameters))

    async def _read(self, statement: Executable, parameters: Parameters) -> Rows:
        async def attempt() -> Rows:
            async with self._reader.connect() as connection:
                return (await connection.execute(statement, parameters)).all()

        with transient_faults():
            try:
                return await attempt()
            except exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
            # The pool's connections were from before a restart, and it has dropped them now.
            return await attempt()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._one_writer, self._begin() as transaction:
            yield transaction

    @asynccontextmanager
    async def transaction_on_reserve(self) -> AsyncIterator[Transaction]:
        """For deleting on a full disk. No other write comes between, as it would use the reserve up."""
        file = self.file
        assert file
        async with self._one_writer:
            try:
                with transient_faults():
                    can_shrink = await asyncio.to_thread(file.can_shrink)
                    await asyncio.to_thread(file.empty_log)
                    await asyncio.to_thread(file.release_reserve)
                # Overwriting a job logs as many bytes as it has, so its pages are cut off the file instead.
                # SQLite's own checkpoint would use the reserve up to copy pages that we are about to drop.
                await self._set_pragmas(secure_delete="FAST" if can_shrink else "ON", wal_autocheckpoint=0)
                async with self._begin() as transaction:
                    yield transaction
            finally:
                await asyncio.to_thread(file.shrink_on_reserve)
                await self._set_pragmas(secure_delete="ON", wal_autocheckpoint=_SQLITE_CHECKPOINT_PAGES)

    async def _set_pragmas(self, **pragmas: object) -> None:
        async with self._begin() as transaction:
            for name, value in pragmas.items():
                await transaction.execute(text(f"PRAGMA {name}={value}"))

    @asynccontextmanager
    async def _begin(self) -> AsyncIterator[Transaction]:
        callbacks: list[Callable[[], None]] = []
        try:
            with transient_faults():
                async with self._writer.begin() as connection:
                    transaction = Transaction(connection)
                    callbacks = transaction.after_failure
                    yield transaction
            callbacks = transaction.after_commit
            self.needs_scrub |= transaction.has_deleted
        except UnwritableError:
            self.is_unwritable = True
            raise
        finally:
            for callback in callbacks:
                callback()

    async def write(self, statement: Executable, parameters: Parameters = None) -> Rows:
        async with self.transaction() as transaction:
            return await transaction.execute(statement, parameters)

    def insert(self, table: Table) -> Any:
        """An insert that can say what to do about a row that is already there."""
        if self.is_shared:
            from sqlalchemy.dialects import postgresql

            return postgresql.insert(table)
        return sqlite.insert(table)

    def insert_new(self, table: Table) -> Executable:
        """An insert that skips rows already there, so it can be repeated after a commit in doubt."""
        statement: Executable = self.insert(table).on_conflict_do_nothing()
        return statement

    async def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which still holds deleted rows."""
        if self.file:
            async with self._one_writer:
                self.needs_scrub = not await asyncio.to_thread(self.file.empty_log)

    async def shrink(self) -> None:
        """Gives SQLite's free pages back to the disk, in steps that let other writes through."""
        has_more = True
        while self.file and has_more:
            async with self._one_writer:
                try:
                    has_more = await asyncio.to_thread(self.file.shrink_a_little)
                except sqlite3.OperationalError:
                    await asyncio.to_thread(self.file.shrink_on_reserve)
                    break
        await self.scrub()

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


@contextmanager
def transient_faults() -> Iterator[None]:
    """Turns the faults that may pass into UnavailableError. The others are our own mistakes."""
    try:
        yield
    except Exception as error:
        cause = error.orig if isinstance(error, exc.DBAPIError) else error
        state = str(getattr(cause, "sqlstate", ""))
        if (
            isinstance(cause, OSError | sqlite3.OperationalError | exc.TimeoutError)
            or state.startswith(_TRANSIENT_STATES)
            or type(cause).__name__ == "InterfaceError"
            or getattr(error, "connection_invalidated", False)
        ):
            reason = str(cause).partition("\n")[0] or "it did not answer in time"
            is_refusal = isinstance(cause, sqlite3.OperationalError) or state in _UNWRITABLE_STATES
            kind = UnwritableError if is_refusal else UnavailableError
            raise kind(f"the database is unavailable: {reason}") from error
        raise


async def retry_outages(step: Callable[..., Awaitable[T]], *args: Any) -> T:
    """Waits out a database fault. For a job, giving up would throw away its calls in flight."""
    while True:
        try:
            return await step(*args)
        except UnavailableError:
            await asyncio.sleep(RETRY_SECONDS)


def open_sqlite(path: Path) -> Database:
    def engine(size: int, **options: Any) -> AsyncEngine:
        made = create_async_engine(
            "sqlite+aiosqlite:///",
            async_creator=connect,
            poolclass=AsyncAdaptedQueuePool,
            pool_size=size,
            max_overflow=0,
            hide_parameters=True,
            **options,
        )
        event.listen(made.sync_engine, "connect", set_pragmas)
        return made

    async def connect() -> aiosqlite.Connection:
        return await aiosqlite.connect(path, timeout=_SQLITE_BUSY_SECONDS, isolation_level=None)

    def set_pragmas(connection: Any, _record: Any) -> None:
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    path.touch(mode=0o600)
    writer = engine(1)
    event.listen(writer.sync_engine, "begin", begin)
    reader = engine(_SQLITE_READERS, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True)
    return Database(writer, reader, SqliteFile(path))
