"""Warm, killable process pools, so that no file or schema can stall or crash the service.

Each worker has a socket of its own. In pools whose workers share one pipe, a worker that is killed in the
middle of a message leaves the other tasks waiting for ever.
"""

import asyncio
import os
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, Self, TypeVar, cast

import structlog

from chunkchef.service import metrics
from chunkchef.service.errors import Bug, ChunkChefError
from chunkchef.service.fair_semaphore import FairSemaphore, Owner
from chunkchef.service.limits import MIB
from chunkchef.service.workers import CONTEXT, LENGTH, serve

P = ParamSpec("P")
T = TypeVar("T")

log = structlog.get_logger()

# A task and its reply of this size take ten to thirty times as much in the worker. Python gives little of
# that back, and a new worker starts in a small part of such a task's time.
LARGE_TASK_BYTES = 8 * MIB


class WorkerError(ChunkChefError):
    """A worker crashed, or passed its time or memory cap."""


class _Worker:
    def __init__(self, pid: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._pid = pid
        self._reader = reader
        self._writer = writer

    @classmethod
    async def start(cls, memory_bytes: int) -> Self:
        ours, theirs = socket.socketpair()

        def fork() -> int:
            with theirs:
                process = CONTEXT.Process(target=serve, args=(theirs, memory_bytes), daemon=True)
                process.start()
            return cast(int, process.pid)

        # The first fork waits for the fork server's imports.
        pid = await asyncio.to_thread(fork)
        return cls(pid, *await asyncio.open_unix_connection(sock=ours, limit=MIB))

    @property
    def is_alive(self) -> bool:
        return not (self._reader.at_eof() or self._writer.is_closing())

    async def exchange(self, task: bytes) -> bytes:
        self._writer.writelines([LENGTH.pack(len(task)), task])
        [size] = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
        return await self._reader.readexactly(size)

    def kill(self) -> None:
        # The whole group, so that a Tesseract that it started ends too. A dead worker's id may be reused.
        if self.is_alive:
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        self._writer.transport.abort()


class WorkerPool:
    def __init__(
        self, *, name: str, workers: int, timeout_seconds: float, memory_bytes: int, has_spares: bool = False
    ) -> None:
        """With `has_spares`, up to `workers` more start for other accounts while one keeps all busy, and
        one that had a large task is replaced."""
        self.workers = workers
        self._name = name
        self._has_spares = has_spares
        self._timeout_seconds = timeout_seconds
        self._memory_bytes = memory_bytes
        self._places = FairSemaphore(2 * workers if has_spares else workers, keeps_room=has_spares)
        # The last one used is the next, so a light load stays on one warm worker.
        self._idle: list[_Worker] = []
        self._unfinished = 0

    def cores_for_one_of(self, tasks: int) -> int:
        """A worker stands for a core. A task that can use several may have those that no other wants."""
        return max(1, self.workers // max(tasks, self._unfinished + 1))

    async def start(self) -> None:
        """Without this, workers start as they are needed."""
        for _ in range(self.workers):
            self._idle.append(await _Worker.start(self._memory_bytes))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().kill()

    async def run(self, owner: Owner, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        self._unfinished += 1
        try:
            async with self._places.hold(owner):
                task = pickle.dumps((function, args, kwargs))
                # Twice, as the worker may have been killed from outside, through no fault of this task.
                reply = await self._attempt(task) or await self._attempt(task)
        except TimeoutError:
            raise self._fault(
                f"took over {self._timeout_seconds:g} s (CHUNKCHEF_WORKER_TIMEOUT_SECONDS)"
            ) from None
        finally:
            self._unfinished -= 1
        if reply is None:
            raise self._fault("crashed")
        match outcome := pickle.loads(reply):
            case MemoryError():
                raise self._fault(f"needed over {self._memory_bytes:,} bytes (CHUNKCHEF_WORKER_MEMORY_BYTES)")
            case Bug(kind=kind, places=places):
                log.error("unexpected error", exception=kind, traceback=places)
                raise self._fault(f"failed with {kind}")
            case ChunkChefError():
                raise outcome
        return cast(T, outcome)

    async def _attempt(self, task: bytes) -> bytes | None:
        """None if the worker died."""
        self._idle = [worker for worker in self._idle if worker.is_alive]
        worker = self._idle.pop() if self._idle else await _Worker.start(self._memory_bytes)
        reply = None
        try:
            with suppress(EOFError, ConnectionError):
                async with asyncio.timeout(self._timeout_seconds):
                    reply = await worker.exchange(task)
        finally:
            if reply is None or (self._has_spares and len(task) + len(reply) > LARGE_TASK_BYTES):
                worker.kill()
            else:
                self._idle.append(worker)
        return reply

    def _fault(self, cause: str) -> WorkerError:
        metrics.WORKER_FAULTS.inc()
        return WorkerError(f"the {self._name} {cause}")
