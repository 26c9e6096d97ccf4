"""Tells waiters on every node what changed. A notice is only a hint to look; the tables are the truth."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import Any

from sqlalchemy import func, select

from chunkchef.service.storage.database import Transaction

_CHANNEL = "chunkchef"
# A notice holds at most 8,000 bytes.
_IDS_PER_NOTICE = 200
_PROBE_SECONDS = 5
_RECONNECT_SECONDS = 0.5


class Topic(StrEnum):
    WORK = "work"
    CHANGED = "changed"
    ENDED = "ended"
    TAKEN = "taken"
    REVOKED = "revoked"


class Subscription:
    def __init__(self, *, to_changes: bool) -> None:
        self.to_changes = to_changes
        self.woken = asyncio.Event()
        # The stored Job, where the change was made on this node and so needs no reading.
        self.summary: bytes | None = None


class Events:
    def __init__(self, *, is_shared: bool) -> None:
        self.work = asyncio.Event()
        self.on_taken: Callable[[str], None] = lambda _job_id: None
        self.on_revoked: Callable[[], None] = lambda: None
        self._is_shared = is_shared
        self._node = uuid.uuid4().hex
        self._subscriptions: dict[str, set[Subscription]] = {}

    @contextmanager
    def subscribe(self, job_id: str, *, to_changes: bool) -> Iterator[Subscription]:
        subscription = Subscription(to_changes=to_changes)
        self._subscriptions.setdefault(job_id, set()).add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions[job_id].remove(subscription)
            if not self._subscriptions[job_id]:
                del self._subscriptions[job_id]

    def wake(self, job_id: str, *, ended: bool, summary: bytes | None = None) -> None:
        for subscription in self._subscriptions.get(job_id, ()):
            if ended or subscription.to_changes:
                subscription.summary = summary
                subscription.woken.set()

    def wake_all(self) -> None:
        for job_id in self._subscriptions:
            self.wake(job_id, ended=True)

    async def announce(self, transaction: Transaction, topic: Topic, ids: Sequence[str] = ("",)) -> None:
        """Tells the other nodes at the commit. Only new work is announced to this one too."""
        if topic is Topic.WORK:
            transaction.after_commit.append(self.work.set)
        if self._is_shared:
            for start in range(0, len(ids), _IDS_PER_NOTICE):
                notice = " ".join([self._node, topic, *ids[start : start + _IDS_PER_NOTICE]])
                await transaction.execute(select(func.pg_notify(_CHANNEL, notice)))

    async def listen(self, connect: Callable[[], Awaitable[Any]]) -> None:
        while True:
            # Whatever went wrong, the dispatcher meets it too and reports it.
            with suppress(Exception):
                await self._listen_until_closed(await connect())
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _listen_until_closed(self, connection: Any) -> None:
        closed = asyncio.Event()
        try:
            connection.add_termination_listener(lambda _connection: closed.set())
            await connection.add_listener(_CHANNEL, self._receive)
            # Notices sent while we were away are gone.
            self.work.set()
            self.on_revoked()
            self.wake_all()
            while not closed.is_set():
                await connection.execute("SELECT 1", timeout=_PROBE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(closed.wait(), _PROBE_SECONDS)
        finally:
            connection.terminate()

    def _receive(self, _connection: Any, _pid: int, _channel: str, notice: str) -> None:
        node, topic, *ids = notice.split()
        if node == self._node:
            return
        if topic == Topic.WORK:
            self.work.set()
        elif topic == Topic.REVOKED:
            self.on_revoked()
        for job_id in ids:
            if topic == Topic.TAKEN:
                self.on_taken(job_id)
            else:
                self.wake(job_id, ended=topic == Topic.ENDED)
