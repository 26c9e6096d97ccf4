"""The queue carries only job ids; all else is in our tables. This one is SQLite's, rebuilt at each start."""

import asyncio
import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from chunkchef.service.storage.database import Transaction
from chunkchef.service.storage.events import Events

_PRIORITY_EPOCH_SECONDS = 1_767_225_600


class Lane(StrEnum):
    JOBS = "job"
    # Jobs of an account that has many unfinished. They may not fill a node.
    BACKLOG = "backlog"
    WEBHOOKS = "webhook"


@dataclass(frozen=True, kw_only=True)
class Ticket:
    lane: Lane
    job_id: str
    # How many of the account's jobs are ahead of this one.
    behind: int = 0
    # The queue's own record of a ticket that was taken.
    entry: Any = None

    def priority(self) -> int:
        """Each job ahead counts as a second's later arrival, so accounts interleave and none starves."""
        return _PRIORITY_EPOCH_SECONDS - int(time.time()) - self.behind


class Queue(Protocol):
    """Each change takes effect with the transaction's commit."""

    async def put(self, transaction: Transaction, tickets: Sequence[Ticket], delay: float = 0) -> None: ...

    def may_have(self, lane: Lane) -> bool: ...

    async def take(self, transaction: Transaction, lane: Lane, count: int, *, stale: bool) -> list[Ticket]:
        """With `stale`, also tickets whose node fell silent."""

    async def keep(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None: ...

    async def drop(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None: ...

    async def put_back(self, transaction: Transaction, ticket: Ticket, delay: float) -> None: ...


class MemoryQueue:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._ready: dict[Lane, list[tuple[int, int, Ticket]]] = defaultdict(list)
        self._order = itertools.count()

    def push(self, tickets: Sequence[Ticket], delay: float = 0) -> None:
        if delay > 0:
            asyncio.get_running_loop().call_later(delay, self.push, tickets)
            return
        for ticket in tickets:
            heapq.heappush(self._ready[ticket.lane], (-ticket.priority(), next(self._order), ticket))
        self._events.work.set()

    async def put(self, transaction: Transaction, tickets: Sequence[Ticket], delay: float = 0) -> None:
        transaction.after_commit.append(lambda: self.push(tickets, delay))

    def may_have(self, lane: Lane) -> bool:
        return bool(self._ready[lane])

    async def take(self, transaction: Transaction, lane: Lane, count: int, *, stale: bool) -> list[Ticket]:
        ready = self._ready[lane]
        tickets = [heapq.heappop(ready)[-1] for _ in range(min(count, len(ready)))]
        transaction.after_failure.append(lambda: self.push(tickets))
        return tickets

    async def keep(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        """No other node could take them."""

    async def drop(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        """Taking them removed them."""

    async def put_back(self, transaction: Transaction, ticket: Ticket, delay: float) -> None:
        await self.put(transaction, [ticket], delay)
