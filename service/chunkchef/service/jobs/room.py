"""Makes a file wait until the node has memory for it, and the journal has room."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from chunkchef.service.fair_semaphore import Shrink
from chunkchef.service.jobs.running_job import PAUSE_POLL_SECONDS, HaltedError, RunningJob
from chunkchef.service.limits import KIB

# A rough cost of a file in flight: its text, boxes, chunks and answers.
_MEMORY_PER_FILE = 256 * KIB
_MEMORY_PER_BYTE = 4


def memory_for(size: int) -> int:
    return _MEMORY_PER_FILE + _MEMORY_PER_BYTE * size


def _hold_nothing(_amount: int) -> None:
    """The `Shrink` of a halted job, which got no room."""


@asynccontextmanager
async def room_for(running: RunningJob, size: int) -> AsyncIterator[Shrink]:
    memory = running.resources.memory.hold(running.owner, memory_for(size))
    shrink: Shrink = _hold_nothing
    async with AsyncExitStack() as held:
        # A halted job only has to end, and must not wait for room to do so.
        with suppress(HaltedError):
            async with running.unless_halted():
                shrink = await held.enter_async_context(memory)
                while not running.resources.store.journal.has_room:  # noqa: ASYNC110 - rare, and has no event
                    await asyncio.sleep(PAUSE_POLL_SECONDS)
        yield shrink
