"""How many calls run at once on each provider key, whose turn is next, and how long a call may take."""

import asyncio
import time
from collections import OrderedDict, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chunkchef.service.fair_semaphore import Owner

IDLE_SECONDS = 300.0
# A 429 takes one slot away and four answers bring one back. So a burst above the provider's limit drops
# straight to that limit, while stray 429s, up to one request in five, cost no speed.
_SLOTS_PER_ANSWER = 0.25
# A chunk, its halves and its quarters have each timed out twice by then, so length is not the cause.
MOST_SILENT_TIMEOUTS = 6

_Turn = asyncio.Future[None]


class KeySlots:
    """The slots of one key. Waiting accounts take turns, and so do the jobs of one account."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self._taken = 0
        self._waiting: OrderedDict[str, OrderedDict[str, deque[_Turn]]] = OrderedDict()
        self._replies = 0
        self._silent_timeouts = 0
        # All times are by `time.monotonic`.
        self._replied_at = self._slowed_at = self._silent_at = 0.0
        self.used_at = time.monotonic()
        self.answered_at = 0.0
        # When a call last ran out of retries on 429s while no other was answered.
        self.exhausted_at = 0.0

    @property
    def is_busy(self) -> bool:
        return self._taken > 0

    @property
    def is_silent(self) -> bool:
        """Whether request after request has timed out without a word from the provider."""
        return self._silent_timeouts >= MOST_SILENT_TIMEOUTS

    async def acquire(self, owner: Owner, *, first: bool = False) -> None:
        """Waits for a slot. `first` is for a retry, which goes ahead of its job's other calls."""
        if self._taken < int(self._limit):
            self._taken += 1
            return
        turn = asyncio.get_running_loop().create_future()
        queue = self._waiting.setdefault(owner.account_id, OrderedDict()).setdefault(owner.job_id, deque())
        (queue.appendleft if first else queue.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            # A cancelled turn stays queued and is skipped later. One already granted must be passed on.
            if not turn.cancelled():
                self.release()
            raise

    def release(self, *, soon: bool = False) -> None:
        """Frees a slot. With `soon`, only after the caller has had the chance to queue again."""
        if soon:
            asyncio.get_running_loop().call_soon(self.release)
            return
        self._taken -= 1
        self.used_at = time.monotonic()
        self._grant()

    @asynccontextmanager
    async def deadline(self, seconds: float) -> AsyncIterator[None]:
        """A request's timeout, which does not count the wait in a server that takes one call at a time.

        The time starts again with each reply to another request, for as many as can have been ahead of it.
        """
        loop, sent_at, replies_before = asyncio.get_running_loop(), time.monotonic(), self._replies
        timer: asyncio.TimerHandle

        def expire_or_extend() -> None:
            nonlocal timer
            seconds_left = self._replied_at + seconds - time.monotonic()
            if seconds_left > 0 and 0 < self._replies - replies_before < self._ceiling:
                self._halve_slots(sent_at)
                timer = loop.call_later(seconds_left, expire_or_extend)
            else:
                timeout.reschedule(loop.time())

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(seconds, expire_or_extend)
            try:
                yield
            finally:
                timer.cancel()

    def note_reply(self) -> None:
        """The model finished with a request, whether or not its answer is of use."""
        self._replies += 1
        self._replied_at = time.monotonic()
        self._silent_timeouts = 0

    def note_answer(self) -> None:
        self.answered_at = time.monotonic()
        self._limit = min(self._ceiling, self._limit + _SLOTS_PER_ANSWER)
        self._grant()

    def note_rate_limit(self) -> None:
        self._limit = max(1.0, self._limit - 1)

    def note_timeout(self, sent_at: float, *, was_answering: bool) -> None:
        """A slow server gets fewer calls. With a dead one, that would only put off the failure."""
        if was_answering or self._replied_at > sent_at:
            self._silent_timeouts = 0
            self._halve_slots(sent_at)
        elif sent_at > self._silent_at:
            # Requests that were in flight together count as one.
            self._silent_timeouts += 1
            self._silent_at = time.monotonic()

    def _halve_slots(self, sent_at: float) -> None:
        # A request from before the last halving says nothing about the present limit.
        if sent_at > self._slowed_at:
            self._limit = max(1.0, min(self._limit, self._taken) / 2)
            self._slowed_at = time.monotonic()

    def _grant(self) -> None:
        while self._waiting and self._taken < int(self._limit):
            account_id, jobs = next(iter(self._waiting.items()))
            job_id, queue = next(iter(jobs.items()))
            turn = queue.popleft()
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)
                jobs.move_to_end(job_id)
                self._waiting.move_to_end(account_id)
            if not queue:
                del jobs[job_id]
            if not jobs:
                del self._waiting[account_id]


class Throttle:
    """The slots of all keys in use, each under a digest of its key."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._keys: OrderedDict[bytes, KeySlots] = OrderedDict()

    def slots(self, key_digest: bytes, ceiling: int) -> KeySlots:
        """An idle key may be forgotten, so ask again after any wait without a slot."""
        self._forget_idle()
        slots = self._keys.get(key_digest)
        if slots is None:
            slots = self._keys[key_digest] = KeySlots(ceiling)
        self._keys.move_to_end(key_digest)
        return slots

    def _forget_idle(self) -> None:
        while self._keys:
            key_digest, slots = next(iter(self._keys.items()))
            if slots.is_busy:
                self._keys.move_to_end(key_digest)
                return
            if time.monotonic() - slots.used_at < self._idle_seconds:
                return
            del self._keys[key_digest]
