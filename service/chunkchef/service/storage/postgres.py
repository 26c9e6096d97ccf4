"""Connections to PostgreSQL, direct or through a pooler."""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from sqlalchemy import Executable, exc
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.storage.database import Database, Parameters, Rows, Transaction, transient_faults

T = TypeVar("T")

_CONNECTIONS = 10
_CONNECT_SECONDS = 10
_STATEMENT_SECONDS = 120


async def connect_postgres(url: str, node_timeout_seconds: float) -> Any:
    import asyncpg

    connection = await asyncpg.connect(
        url,
        timeout=_CONNECT_SECONDS,
        command_timeout=_STATEMENT_SECONDS,
        server_settings={"application_name": "chunkchef"},
    )
    try:
        # A frozen node must not keep its row locks for longer than its jobs. This is no startup parameter,
        # as PgBouncer refuses those that it does not know.
        await connection.execute(
            f"SET idle_in_transaction_session_timeout = {int(node_timeout_seconds * 1000)}"
        )
    except BaseException:
        connection.terminate()
        raise
    return connection


async def refuse_transaction_pooling(url: str, node_timeout_seconds: float) -> None:
    """In that mode LISTEN hears nothing, so Watch would hang. It shows as two connections in one session."""
    with transient_faults():
        async with AsyncExitStack() as stack:
            first = await connect_postgres(url, node_timeout_seconds)
            stack.push_async_callback(first.close)
            second = await connect_postgres(url, node_timeout_seconds)
            stack.push_async_callback(second.close)
            mark = uuid.uuid4().hex
            await first.execute(f"SET chunkchef.mark = '{mark}'")
            has_mark = f"SELECT WHERE current_setting('chunkchef.mark', true) = '{mark}'"
            seen = [await connection.execute(has_mark) for connection in (first, second)]
    if seen != ["SELECT 1", "SELECT 0"]:
        raise ChunkChefError(
            "CHUNKCHEF_DATABASE_URL leads to a pooler that shares sessions; set its pool_mode to session"
        )


class PostgresTransaction(Transaction):
    def __init__(self, connection: AsyncConnection) -> None:
        super().__init__()
        self.connection = connection

    async def run(self, step: Callable[..., T], *args: Any) -> T:
        return await self.connection.run_sync(step, *args)


class _PostgresConnections:
    def __init__(self, writer: AsyncEngine, reader: AsyncEngine) -> None:
        self._writer = writer
        self._reader = reader

    async def read(self, statement: Executable, parameters: Parameters) -> Rows:
        async def attempt() -> Rows:
            async with self._reader.connect() as connection:
                return (await connection.execute(statement, parameters)).all()

        try:
            return await attempt()
        except exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        # The pool's connections were from before a restart, and it has dropped them now.
        return await attempt()

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Transaction]:
        async with self._writer.begin() as connection:
            yield PostgresTransaction(connection)

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def open_postgres(url: str, node_timeout_seconds: float) -> Database:
    def engine(**options: Any) -> AsyncEngine:
        return create_async_engine(
            "postgresql+asyncpg://",
            async_creator=lambda: connect_postgres(url, node_timeout_seconds),
            pool_size=_CONNECTIONS // 2,
            max_overflow=0,
            hide_parameters=True,
            **options,
        )

    # Two pools, so that a flood of reads cannot hold up a heartbeat.
    return Database(_PostgresConnections(engine(), engine(isolation_level="AUTOCOMMIT")), file=None)
