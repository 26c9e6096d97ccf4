"""The queue carries only job ids; all else is in our tables. This one is SQLite's, rebuilt at each start."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from chunkchef.service.storage.database import Transaction
from chunkchef.service.storage.events import Events

_PRIORITY_EPOCH_SECONDS = 1_767_225_600
# Each account's jobs wait in a lane named by its id, and its webhooks in another. So a node can pass over an
# account that has its share.
WEBHOOK_LANES = "webhooks"

JobFilter = Callable[[str], bool]


def webhook_lane(account_id: str) -> str:
    return f"{WEBHOOK_LANES}/{account_id}"


@dataclass(frozen=True, kw_only=True)
class Ticket:
    lane: str
    # In a webhook lane, the event's id.
    job_id: str
    # How many of the account's jobs are ahead of this one.
    behind: int = 0
    # PGQueuer's row, once the ticket is taken.
    entry: Any = None

    def priority(self) -> int:
        """Each job ahead counts as a second's later arrival, so accounts interleave and none starves."""
        return _PRIORITY_EPOCH_SECONDS - int(time.time()) - self.behind


class Queue(Protocol):
    """Each change takes effect with the transaction's commit."""

    async def put(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None: ...

    def may_have(self, wanted: JobFilter) -> bool: ...

    async def take(
        self, transaction: Transaction, wanted: JobFilter, count: int, *, stale: bool
    ) -> list[Ticket]:
        """With `stale`, also tickets whose node fell silent."""

    async def keep(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None: ...

    async def drop(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None: ...

    async def put_back(self, transaction: Transaction, ticket: Ticket, delay: float) -> None: ...


class MemoryQueue:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._ready: dict[str, list[tuple[int, int, Ticket]]] = {}
        self._order = itertools.count()

    def push(self, tickets: Sequence[Ticket], delay: float = 0) -> None:
        if delay > 0:
            asyncio.get_running_loop().call_later(delay, self.push, tickets)
            return
        for ticket in tickets:
            heapq.heappush(
                self._ready.setdefault(ticket.lane, []), (-ticket.priority(), next(self._order), ticket)
            )
        self._events.work.set()

    async def put(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        transaction.after_commit.append(lambda: self.push(tickets))

    def may_have(self, wanted: JobFilter) -> bool:
        return any(map(wanted, self._ready))

    async def take(
        self, transaction: Transaction, wanted: JobFilter, count: int, *, stale: bool
    ) -> list[Ticket]:
        tickets: list[Ticket] = []
        while len(tickets) < count and self.may_have(wanted):
            lane = min(filter(wanted, self._ready), key=lambda lane: self._ready[lane][0])
            tickets.append(heapq.heappop(self._ready[lane])[-1])
            if not self._ready[lane]:
                del self._ready[lane]
        transaction.after_failure.append(lambda: self.push(tickets))
        return tickets

    async def keep(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        """Nothing to do, as SQLite has no other node that could take them."""

    async def drop(self, transaction: Transaction, tickets: Sequence[Ticket]) -> None:
        """Nothing to do, as `take` removed them from the heap."""

    async def put_back(self, transaction: Transaction, ticket: Ticket, delay: float) -> None:
        transaction.after_commit.append(lambda: self.push([ticket], delay))
