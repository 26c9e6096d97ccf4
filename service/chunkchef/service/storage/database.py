"""Connections and transactions, alike on SQLite and PostgreSQL."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import aiosqlite
from sqlalchemy import AsyncAdaptedQueuePool, Connection, Executable, Row, Table, event, exc
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from chunkchef.service.errors import UnavailableError

T = TypeVar("T")
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Rows = Sequence[Row[*tuple[Any, ...]]]

RETRY_SECONDS = 0.5
_SQLITE_READERS = 4
_SQLITE_BUSY_SECONDS = 30
_SCRUB_WAIT_MS = 50
# FULL, because an accepted job must survive a power cut. secure_delete overwrites what is deleted.
_SQLITE_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_POSTGRES_CONNECTIONS = 10
_POSTGRES_CONNECT_SECONDS = 10
_POSTGRES_STATEMENT_SECONDS = 120
# SQLSTATE classes: connection, idle transaction, login, no such database, deadlock, resources, shutdown.
_PASSING_STATES = ("08", "25", "28", "3D", "40", "53", "55", "57", "58")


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
    def __init__(self, writer: AsyncEngine, reader: AsyncEngine, *, is_shared: bool) -> None:
        self.is_shared = is_shared
        # Secrets were deleted since the last scrub.
        self.has_erased = False
        self._writer = writer
        self._reader = reader
        self._one_writer: AbstractAsyncContextManager[Any] = nullcontext() if is_shared else asyncio.Lock()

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
        callbacks: list[Callable[[], None]] = []
        try:
            with transient_faults():
                async with self._one_writer, self._writer.begin() as connection:
                    transaction = Transaction(connection)
                    callbacks = transaction.after_failure
                    yield transaction
            callbacks = transaction.after_commit
            self.has_erased |= transaction.has_deleted
        finally:
            for callback in callbacks:
                callback()

    async def write(self, statement: Executable, parameters: Parameters = None) -> Rows:
        async with self.transaction() as transaction:
            return await transaction.execute(statement, parameters)

    def insert_new(self, table: Table) -> Executable:
        """An insert that skips rows already there, so it can be repeated after a commit in doubt."""
        if self.is_shared:
            from sqlalchemy.dialects import postgresql

            return postgresql.insert(table).on_conflict_do_nothing()
        return sqlite.insert(table).on_conflict_do_nothing()

    async def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which still holds deleted rows."""
        self.has_erased = False
        if self.is_shared:
            return
        with transient_faults():
            async with self._one_writer, self._reader.connect() as connection:
                # Writes wait meanwhile, so a long reader such as a backup puts this off until later.
                await connection.exec_driver_sql(f"PRAGMA busy_timeout={_SCRUB_WAIT_MS}")
                try:
                    was_busy = (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar()
                finally:
                    await connection.exec_driver_sql(f"PRAGMA busy_timeout={_SQLITE_BUSY_SECONDS * 1000}")
        self.has_erased |= bool(was_busy)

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
        if (
            isinstance(cause, OSError | sqlite3.OperationalError | exc.TimeoutError)
            or str(getattr(cause, "sqlstate", "")).startswith(_PASSING_STATES)
            or type(cause).__name__ == "InterfaceError"
            or getattr(error, "connection_invalidated", False)
        ):
            reason = str(cause).partition("\n")[0] or "it did not answer in time"
            raise UnavailableError(f"the database is unavailable: {reason}") from error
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
    return Database(writer, reader, is_shared=False)


async def connect_postgres(url: str, node_timeout_seconds: float) -> Any:
    import asyncpg

    # A frozen node must not keep its row locks for longer than its jobs.
    idle_ms = str(int(node_timeout_seconds * 1000))
    return await asyncpg.connect(
        url,
        timeout=_POSTGRES_CONNECT_SECONDS,
        command_timeout=_POSTGRES_STATEMENT_SECONDS,
        server_settings={"idle_in_transaction_session_timeout": idle_ms, "application_name": "chunkchef"},
    )


def open_postgres(url: str, node_timeout_seconds: float) -> Database:
    def engine(**options: Any) -> AsyncEngine:
        return create_async_engine(
            "postgresql+asyncpg://",
            async_creator=lambda: connect_postgres(url, node_timeout_seconds),
            pool_size=_POSTGRES_CONNECTIONS // 2,
            max_overflow=0,
            hide_parameters=True,
            **options,
        )

    # Two pools, so that a flood of reads cannot hold up a heartbeat.
    return Database(engine(), engine(isolation_level="AUTOCOMMIT"), is_shared=True)
