"""Reads and transactions, alike on SQLite and PostgreSQL."""

import asyncio
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from typing import Any, Protocol, TypeVar

from sqlalchemy import Connection, Executable, Row, Table, exc, text
from sqlalchemy.dialects import sqlite

from chunkchef.service.errors import UnavailableError
from chunkchef.service.storage.sqlite_file import SqliteFile

T = TypeVar("T")
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Rows = Sequence[Row[*tuple[Any, ...]]]

RETRY_SECONDS = 0.5
# SQLite's default.
_SQLITE_CHECKPOINT_PAGES = 1_000
# SQLSTATE classes: connection, idle transaction, login, no such database, deadlock, resources, shutdown.
_TRANSIENT_STATES = ("08", "25", "28", "3D", "40", "53", "55", "57", "58")
# A full disk, and a database that is read-only.
_UNWRITABLE_STATES = ("53100", "25006")


class UnwritableError(UnavailableError):
    """The database is there but refuses writes. Mostly, its disk is full."""


def rows_of(connection: Connection, statement: Executable, parameters: Parameters) -> Rows:
    result = connection.execute(statement, parameters)
    return result.all() if result.returns_rows else []


class Transaction(ABC):
    def __init__(self) -> None:
        self.after_commit: list[Callable[[], None]] = []
        self.after_failure: list[Callable[[], None]] = []
        self.has_deleted = False

    async def execute(self, statement: Executable, parameters: Parameters = None) -> Rows:
        """Runs nothing for an empty list of parameters.

        A write may run as late as the commit: its error comes then, and its parameters must not change.
        """
        if parameters == []:
            return []
        self.has_deleted |= statement.is_delete
        return await self._execute(statement, parameters)

    async def _execute(self, statement: Executable, parameters: Parameters) -> Rows:
        return await self.run(rows_of, statement, parameters)

    @abstractmethod
    async def run(self, step: Callable[..., T], *args: Any) -> T:
        """Calls `step` with SQLAlchemy's blocking `Connection` and `args`."""


class Connections(Protocol):
    """How one kind of database is reached."""

    async def read(self, statement: Executable, parameters: Parameters) -> Rows: ...

    def begin(self) -> AbstractAsyncContextManager[Transaction]: ...

    async def close(self) -> None: ...


class Database:
    def __init__(self, connections: Connections, file: SqliteFile | None) -> None:
        self.file = file
        self.is_shared = file is None
        # SQLite's log may hold deleted rows. A crash leaves them there, hence true at the start.
        self.needs_scrub = True
        # A write was refused, as on a full disk. `probe_writes` finds out when that is over.
        self.is_unwritable = False
        self._connections = connections
        self._one_writer: AbstractAsyncContextManager[Any] = asyncio.Lock() if file else nullcontext()

    async def read(self, statement: Executable, parameters: Parameters = None) -> Rows:
        with transient_faults():
            # A caller that goes away must neither take a connection with it nor free one that is still busy.
            return await asyncio.shield(self._connections.read(statement, parameters))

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
                async with self._connections.begin() as transaction:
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
        await self._connections.close()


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
