"""Connections to SQLite, each with a thread of its own.

A trip to a thread costs more than most statements do. So BEGIN, and writes that return nothing, go along with
the next statement that returns rows, or with the commit.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Executable, NullPool, UpdateBase, create_engine, exc

from chunkchef.service.storage.database import Database, Parameters, Rows, Transaction, rows_of
from chunkchef.service.storage.sqlite_file import SqliteFile

T = TypeVar("T")

_READERS = 4
_BUSY_SECONDS = 30
# FULL, because an accepted job must survive a power cut. secure_delete overwrites what is deleted.
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class _ConnectionThread:
    """Steps run in the order that they were asked for, and one that has begun ends before the next."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._connection: Connection | None = None

    def run(self, step: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, self._run, step, args)

    def _run(self, step: Callable[..., T], args: tuple[Any, ...]) -> T:
        self._connection = self._connection or self._engine.connect()
        return step(self._connection, *args)

    async def close(self) -> None:
        if self._connection:
            await self.run(Connection.close)
        self._thread.shutdown(wait=False)


class _SqliteTransaction(Transaction):
    def __init__(self, thread: _ConnectionThread) -> None:
        super().__init__()
        self._thread = thread
        self._writes: list[tuple[Executable, Parameters]] = []

    async def _execute(self, statement: Executable, parameters: Parameters) -> Rows:
        if isinstance(statement, UpdateBase) and not statement.exported_columns:
            self._writes.append((statement, parameters))
            return []
        return await super()._execute(statement, parameters)

    async def run(self, step: Callable[..., T], *args: Any) -> T:
        writes, self._writes = self._writes, []

        def after_writes(connection: Connection) -> T:
            if not connection.in_transaction():
                connection.begin()
                _driver(connection).execute("BEGIN IMMEDIATE")
            for write in writes:
                connection.execute(*write)
            return step(connection, *args)

        return await self._thread.run(after_writes)


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _roll_back(connection: Connection) -> None:
    connection.rollback()
    # After a failed commit SQLAlchemy takes the transaction for ended, though SQLite may have kept it open.
    _driver(connection).rollback()


class _SqliteConnections:
    def __init__(self, engine: Engine) -> None:
        self._writer = _ConnectionThread(engine)
        self._readers = [_ConnectionThread(engine) for _ in range(_READERS)]
        self._turns = asyncio.Semaphore(_READERS)
        # The last one used is the next, as its cache is warm.
        self._idle = [*self._readers]

    async def read(self, statement: Executable, parameters: Parameters) -> Rows:
        async with self._turns:
            reader = self._idle.pop()
            try:
                return await reader.run(rows_of, statement, parameters)
            finally:
                self._idle.append(reader)

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Transaction]:
        """One at a time."""
        transaction = _SqliteTransaction(self._writer)
        try:
            yield transaction
            await transaction.run(Connection.commit)
        except BaseException:
            # The first error is the one to report.
            with suppress(exc.DBAPIError, sqlite3.Error):
                await asyncio.shield(self._writer.run(_roll_back))
            raise

    async def close(self) -> None:
        for thread in (*self._readers, self._writer):
            await thread.close()


def open_sqlite(path: Path) -> Database:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    path.touch(mode=0o600)
    engine = create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True)
    return Database(_SqliteConnections(engine), SqliteFile(path))
