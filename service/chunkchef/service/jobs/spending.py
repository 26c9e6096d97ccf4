"""Holds a job to its spend limit.

Calls run side by side only while the most that each may use still fits. Nearer the limit they go one at a
time, while their likely size fits. So the limit is passed by no more than the last call's surprise.
"""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from chunkchef.service.counts import COST_PLACES
from chunkchef.service.errors import ChunkChefError
from chunkchef.v1.cost_pb2 import Spend
from chunkchef.v1.job_pb2 import Job


class SpendLimitError(ChunkChefError):
    """The job starts no more calls. Those in flight finish and are kept."""


class Outlay(NamedTuple):
    usd: float = 0
    tokens: int = 0

    def plus(self, other: "Outlay") -> "Outlay":
        return Outlay(self.usd + other.usd, self.tokens + other.tokens)

    def minus(self, other: "Outlay") -> "Outlay":
        return Outlay(self.usd - other.usd, self.tokens - other.tokens)


class Spending:
    def __init__(self, job: Job, limit: Spend) -> None:
        self._job = job
        self._limit = limit
        # After a crash this includes the calls that were in flight, which were paid for and are asked again.
        self._settled = Outlay(job.spend.usd, job.spend.tokens)
        self._in_flight = self._reserved = Outlay()
        self._reservations: dict[object, Outlay] = {}
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()
        self._show()

    @property
    def refusal(self) -> str:
        """Why calls are refused, once they are. It is the job's error, and so outlasts a crash."""
        return self._job.error

    def try_reserve(self, call: object, most: Outlay) -> bool:
        """False if the call must first `wait_to_reserve`."""
        return call in self._reservations or (not self._queue.locked() and self._reserve(call, most))

    async def wait_to_reserve(self, call: object, most: Callable[[], Outlay]) -> None:
        """`most` is asked anew each time, as each reply improves the forecast."""
        async with self._queue:
            while not (self.refusal or self._reserve(call, most())):
                self._released.clear()
                await self._released.wait()

    def release(self, call: object) -> None:
        self._reserved = self._reserved.minus(self._reservations.pop(call, Outlay()))
        self._released.set()

    def start(self, likely: Outlay) -> None:
        """Counts a request as in flight, or refuses it and all after it."""
        # Smaller calls are refused too. One about a half-read file would be paid for again in the retry.
        if passed := self._passed(self._settled.plus(self._in_flight).plus(likely)):
            self._job.error = self.refusal or (
                f"the job stopped at its spend limit ({passed}); retry it with a higher one to go on"
            )
        self.check_not_refused()
        self._in_flight = self._in_flight.plus(likely)
        self._show()

    def settle(self, likely: Outlay, real: Outlay) -> None:
        self._in_flight = self._in_flight.minus(likely)
        self._settled = self._settled.plus(real)
        self._show()

    def check_not_refused(self) -> None:
        if self.refusal:
            raise SpendLimitError(self.refusal)

    def _reserve(self, call: object, most: Outlay) -> bool:
        if self._reservations and self._passed(self._settled.plus(self._reserved).plus(most)):
            return False
        self._reservations[call] = most
        self._reserved = self._reserved.plus(most)
        return True

    def _passed(self, total: Outlay) -> str:
        limit = self._limit
        if limit.HasField("usd") and round(total.usd, COST_PLACES) > limit.usd:
            return f"spendLimit.usd is {limit.usd:g}"
        if limit.HasField("tokens") and total.tokens > limit.tokens:
            return f"spendLimit.tokens is {limit.tokens:,}"
        return ""

    def _show(self) -> None:
        total = self._settled.plus(self._in_flight)
        if self._limit.HasField("usd"):
            self._job.spend.usd = abs(round(total.usd, COST_PLACES))
        if self._limit.HasField("tokens"):
            self._job.spend.tokens = total.tokens
