"""Group commit: whatever arrives during one write goes together into the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from chunkchef.service.errors import UnavailableError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MAX_BATCH = 200


class Batcher(Generic[Item, Outcome]):
    def __init__(self, handle: Callable[[list[Item]], Awaitable[Sequence[Outcome | Exception]]]) -> None:
        self._handle = handle
        self._waiting: list[tuple[Item, asyncio.Future[Outcome]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Outcome:
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:_MAX_BATCH], self._waiting[_MAX_BATCH:]
            outcomes = await self._outcomes([item for item, _ in batch])
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.done():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    async def _outcomes(self, items: list[Item]) -> Sequence[Outcome | Exception]:
        try:
            return await self._handle(items)
        except Exception as error:
            if len(items) == 1 or isinstance(error, UnavailableError):
                return [error] * len(items)
        # One bad item must not fail the others.
        return [(await self._outcomes([item]))[0] for item in items]
