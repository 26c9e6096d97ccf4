"""The queue on PostgreSQL: PGQueuer, driven inside our own transactions.

Its worker loop is not used. That loop deletes a ticket whenever a handler returns, also on a node that
has lost the job, and it cannot take fewer jobs when memory is short.
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from pgqueuer.domain.types import QueueEntrypoint, QueueManagerId
from pgqueuer.ports.repository import EntrypointExecutionParameter
from pgqueuer.queries import Queries
from sqlalchemy import text

from chunkchef.service.storage.database import Transaction
from chunkchef.service.storage.events import Events, Topic
from chunkchef.service.storage.postgres import PostgresTransaction
from chunkchef.service.storage.queue import WEBHOOK_LANES, JobFilter, Ticket

_NEVER = timedelta(days=365)
# Steps through the index from lane to lane. DISTINCT would read every waiting ticket.
_LANES = text("""
    WITH RECURSIVE waiting (lane) AS (
        SELECT min(entrypoint) FROM pgqueuer WHERE status = 'queued'
        UNION ALL
        SELECT (SELECT min(entrypoint) FROM pgqueuer WHERE status = 'queued' AND entrypoint > lane)
        FROM waiting WHERE lane IS NOT NULL
    )
    SELECT lane FROM waiting WHERE lane IS NOT NULL
    UNION SELECT entrypoint FROM pgqueuer
    WHERE status = 'picked' AND heartbeat < now() - CAST(:silence AS interval)
""")
# A node that froze between preparing a statement and running it is active, so no timeout frees its locks.
_END_FROZEN_SESSIONS = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'chunkchef' AND datname = current_database() AND usename = current_user
    AND state = 'active' AND wait_event = 'ClientRead' AND state_change < now() - CAST(:silence AS interval)
""")
_DROP_DEAD_TICKETS = """
    DELETE FROM pgqueuer WHERE id IN (
        SELECT id FROM pgqueuer WHERE NOT starts_with(entrypoint, :webhooks)
        AND NOT EXISTS (SELECT FROM requests WHERE job_id = convert_from(payload, 'UTF8'))
        FOR UPDATE SKIP LOCKED
    )
"""


async def _queries(transaction: Transaction) -> Queries:
    assert isinstance(transaction, PostgresTransaction)
    connection = (await transaction.connection.get_raw_connection()).driver_connection
    assert connection is not None
    if not connection.is_in_transaction():
        # SQLAlchemy sends BEGIN only with its own first statement.
        await transaction.execute(text("SELECT 1"))
    return Queries.from_asyncpg_connection(connection)


async def install_queue(transaction: Transaction) -> None:
    queries = await _queries(transaction)
    if not await queries.schema_is_installed():
        await queries.install()


async def tidy_queue(transaction: Transaction) -> None:
    """Clears the log, and the tickets of jobs that were cancelled while they waited."""
    await transaction.execute(text("DELETE FROM pgqueuer_log"))
    await transaction.execute(text(_DROP_DEAD_TICKETS), {"webhooks": WEBHOOK_LANES})


class PostgresQueue:
    def __init__(self, events: Events, node_timeout_seconds: float) -> None:
        self._events = events
        self._node_timeout = timedelta(seconds=node_timeout_seconds)
        self._node = QueueManagerId(uuid.uuid4())

    async def put(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        if tickets:
            await (await _queries(transaction)).enqueue(
                [ticket.lane for ticket in tickets],
                [ticket.job_id.encode() for ticket in tickets],
                [ticket.priority() for ticket in tickets],
            )
            await self._events.announce(transaction, Topic.WORK)

    def may_have(self, wanted: JobFilter) -> bool:
        return True

    async def take(
        self, transaction: Transaction, wanted: JobFilter, count: int, *, stale: bool
    ) -> list[Ticket]:
        silence = self._node_timeout if stale else _NEVER
        if stale:
            # Half, since it may have frozen some time after its last heartbeat.
            await transaction.execute(_END_FROZEN_SESSIONS, {"silence": silence / 2})
        lanes = [lane for (lane,) in await transaction.execute(_LANES, {"silence": silence}) if wanted(lane)]
        if not lanes:
            return []
        entries = await (await _queries(transaction)).dequeue(
            batch_size=count,
            entrypoints={
                QueueEntrypoint(lane): EntrypointExecutionParameter(concurrency_limit=0) for lane in lanes
            },
            queue_manager_id=self._node,
            global_concurrency_limit=None,
            heartbeat_timeout=silence,
        )
        return [
            Ticket(lane=entry.entrypoint, job_id=(entry.payload or b"").decode(), entry=entry)
            for entry in entries
        ]

    async def keep(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        await (await _queries(transaction)).update_heartbeat([ticket.entry.id for ticket in tickets])

    async def drop(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        if tickets:
            ended = [(ticket.entry, "successful", None) for ticket in tickets]
            await (await _queries(transaction)).log_jobs(ended)  # type: ignore[arg-type]

    async def put_back(self, transaction: Transaction, ticket: Ticket, delay: float) -> None:
        await (await _queries(transaction)).retry_job(ticket.entry, timedelta(seconds=delay), None)
        await self._events.announce(transaction, Topic.WORK)
