"""Waiting for a scarce thing: accounts take turns, and so do the jobs of one account."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from chunkchef.service.account_shares import AccountShares

# A larger amount counts as this part of the capacity, which is what one account always leaves room for.
_LARGEST_PART = 0.25

Shrink = Callable[[int], None]


class Owner(NamedTuple):
    account_id: str
    job_id: str = ""


@dataclass
class _Waiter:
    amount: int
    granted: asyncio.Future[None]


class FairSemaphore:
    def __init__(self, capacity: int, *, keeps_room: bool = True) -> None:
        """With `keeps_room`, no account gets more than `AccountShares` allows. Without, one may hold all."""
        self._shares = AccountShares(capacity)
        self._keeps_room = keeps_room
        self._largest = max(1, int(capacity * _LARGEST_PART))
        # By account, then by job. Dicts keep order, so a key that is put in again goes to the back.
        self._waiting: dict[str, dict[str, deque[_Waiter]]] = {}

    @asynccontextmanager
    async def hold(self, owner: Owner, amount: int = 1) -> AsyncIterator[Shrink]:
        """Yields a function that lowers the amount, for a holder that finds it needs less."""
        waiter = _Waiter(min(amount, self._largest), asyncio.get_running_loop().create_future())

        def shrink(to: int) -> None:
            if to < waiter.amount and not waiter.granted.cancelled():
                self._shares.give_back(owner.account_id, waiter.amount - to)
                waiter.amount = to
            self._grant()

        self._waiting.setdefault(owner.account_id, {}).setdefault(owner.job_id, deque()).append(waiter)
        self._grant()
        try:
            await waiter.granted
            yield shrink
        finally:
            shrink(0)

    def _grant(self) -> None:
        while (account := self._next_account()) is not None:
            jobs = self._waiting.pop(account)
            job = next(iter(jobs))
            waiters = jobs.pop(job)
            waiter = waiters.popleft()
            if waiters:
                jobs[job] = waiters
            if jobs:
                self._waiting[account] = jobs
            if not waiter.granted.cancelled():
                self._shares.take(account, waiter.amount)
                waiter.granted.set_result(None)

    def _next_account(self) -> str | None:
        # While an account that holds nothing waits for room for a large file, those behind it get their
        # first holding but no second. Otherwise a stream of small files would keep it waiting for ever.
        is_saving_up = False
        for account, jobs in self._waiting.items():
            waiter, holds_any = next(iter(jobs.values()))[0], self._shares.holds_any(account)
            if waiter.granted.cancelled():
                return account
            if not self._fits(account, waiter.amount):
                is_saving_up |= not holds_any
            elif not (is_saving_up and holds_any):
                return account
        return None

    def _fits(self, account: str, amount: int) -> bool:
        return self._shares.allows(account, amount) if self._keeps_room else amount <= self._shares.free
