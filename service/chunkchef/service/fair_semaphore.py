"""Shares a scarce thing fairly: accounts take turns, and so do the jobs of one account."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple


class Owner(NamedTuple):
    account_id: str
    job_id: str = ""


class _Waiter(NamedTuple):
    amount: int
    granted: asyncio.Future[None]


class FairSemaphore:
    def __init__(self, capacity: int, *, account_share: float = 1.0) -> None:
        """`account_share` keeps room for others where a holder may wait on the outside for long."""
        self._free = capacity
        self._account_capacity = max(1, int(capacity * account_share))
        # What is kept for others must fit any one of them, or all would wait behind that one.
        self._largest = capacity - self._account_capacity or capacity
        self._held: Counter[str] = Counter()
        # Dicts keep order, so moving a key to the end sends it to the back of the line.
        self._lines: dict[str, dict[str, deque[_Waiter]]] = {}

    @asynccontextmanager
    async def hold(self, owner: Owner, amount: int = 1) -> AsyncIterator[None]:
        waiter = _Waiter(
            min(amount, self._largest, self._account_capacity), asyncio.get_running_loop().create_future()
        )
        self._lines.setdefault(owner.account_id, {}).setdefault(owner.job_id, deque()).append(waiter)
        self._grant()
        try:
            await waiter.granted
            yield
        finally:
            if not waiter.granted.cancelled():
                self._free += waiter.amount
                self._held[owner.account_id] -= waiter.amount
                if not self._held[owner.account_id]:
                    del self._held[owner.account_id]
            self._grant()

    def _grant(self) -> None:
        while (account := self._next_account()) is not None:
            jobs = self._lines.pop(account)
            job = next(iter(jobs))
            line = jobs.pop(job)
            waiter = line.popleft()
            if line:
                jobs[job] = line
            if jobs:
                self._lines[account] = jobs
            if not waiter.granted.cancelled():
                self._free -= waiter.amount
                self._held[account] += waiter.amount
                waiter.granted.set_result(None)

    def _next_account(self) -> str | None:
        for account, jobs in self._lines.items():
            waiter = next(iter(jobs.values()))[0]
            if waiter.granted.cancelled():
                return account
            if self._held[account] + waiter.amount <= self._account_capacity:
                # Nobody passes a waiter that needs more room, or it might never get any.
                return account if waiter.amount <= self._free else None
        return None
