"""Warm, killable process pools, so that no file or schema can stall or crash the service."""

import asyncio
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from typing import ParamSpec, TypeVar

from pebble import ProcessExpired, ProcessPool

from chunkchef.service import metrics
from chunkchef.service.errors import ChunkChefError
from chunkchef.service.turns import Owner, Turns
from chunkchef.service.workers import CONTEXT, prepare_worker

P = ParamSpec("P")
T = TypeVar("T")

# One task waits behind each running one, so a worker never idles while the event loop is busy.
_TASKS_PER_WORKER = 2


class WorkerError(ChunkChefError):
    """A worker crashed, or passed its time or memory cap."""


class Pool:
    def __init__(self, *, name: str, workers: int, timeout_seconds: float, memory_bytes: int) -> None:
        self.workers = workers
        self._name = name
        self._timeout_seconds = timeout_seconds
        self._memory_bytes = memory_bytes
        self._turns = Turns(workers * _TASKS_PER_WORKER)
        self._starting = asyncio.Lock()
        self._pool: ProcessPool | None = None

    async def start(self) -> ProcessPool:
        async with self._starting:
            if self._pool is None:
                pool = ProcessPool(self.workers, 0, prepare_worker, [self._memory_bytes], CONTEXT)
                # Asking starts the workers, which waits for the fork server's imports.
                await asyncio.to_thread(lambda: pool.active)
                self._pool = pool
            return self._pool

    async def run(self, owner: Owner, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._turns.hold(owner):
            try:
                try:
                    return await self._attempt(function, *args, **kwargs)
                except (ProcessExpired, BrokenProcessPool):
                    # The worker may have been killed from outside, which is no fault of this task.
                    metrics.WORKER_FAULTS.inc()
                    return await self._attempt(function, *args, **kwargs)
            except (ProcessExpired, BrokenProcessPool):
                cause = "crashed"
            except TimeoutError:
                cause = f"took over {self._timeout_seconds:g} s (CHUNKCHEF_WORKER_TIMEOUT_SECONDS)"
            except MemoryError:
                cause = f"needed over {self._memory_bytes:,} bytes (CHUNKCHEF_WORKER_MEMORY_BYTES)"
        metrics.WORKER_FAULTS.inc()
        raise WorkerError(f"the {self._name} {cause}")

    async def _attempt(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if self._pool is not None and not self._pool.active:
            await self.close()
        pool = self._pool or await self.start()
        return await asyncio.wrap_future(pool.schedule(function, args, kwargs, self._timeout_seconds))

    async def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.stop()
            await asyncio.to_thread(pool.join)
