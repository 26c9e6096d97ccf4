"""How many calls run at once on each provider key, and whose turn is next."""

import asyncio
import time
from collections import OrderedDict, deque

IDLE_SECONDS = 300.0
# A 429 takes one slot away and four answers bring one back. So a burst above the provider's limit drops
# straight to that limit, while stray 429s, up to one request in five, cost no speed.
_SLOTS_PER_ANSWER = 0.25


class Lane:
    """The slots of one key. Jobs that wait for one take turns."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self._taken = 0
        self._waiting: OrderedDict[str, deque[asyncio.Future[None]]] = OrderedDict()
        # These three are by `time.monotonic`.
        self.used_at = time.monotonic()
        self.answered_at = 0.0
        # When a call last ran out of retries on 429s while no other was answered.
        self.exhausted_at = 0.0

    @property
    def is_busy(self) -> bool:
        return self._taken > 0

    async def acquire(self, job_id: str, *, first: bool = False) -> None:
        """Waits for a slot. `first` is for a retry, which goes ahead of its job's other calls."""
        if self._taken < int(self._limit):
            self._taken += 1
            return
        turn = asyncio.get_running_loop().create_future()
        queue = self._waiting.setdefault(job_id, deque())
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

    def note_answer(self) -> None:
        self.answered_at = time.monotonic()
        self._limit = min(self._ceiling, self._limit + _SLOTS_PER_ANSWER)
        self._grant()

    def note_rate_limit(self) -> None:
        self._limit = max(1.0, self._limit - 1)

    def _grant(self) -> None:
        while self._waiting and self._taken < int(self._limit):
            job_id, queue = next(iter(self._waiting.items()))
            turn = queue.popleft()
            if not queue:
                del self._waiting[job_id]
            elif not turn.cancelled():
                self._waiting.move_to_end(job_id)
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)


class Throttle:
    """The lanes of all keys in use, each under a digest of its key."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._lanes: OrderedDict[bytes, Lane] = OrderedDict()

    def lane(self, key_digest: bytes, ceiling: int) -> Lane:
        """The key's lane. An idle one may be forgotten, so ask again after any wait without a slot."""
        self._forget_idle()
        lane = self._lanes.get(key_digest)
        if lane is None:
            lane = self._lanes[key_digest] = Lane(ceiling)
        self._lanes.move_to_end(key_digest)
        return lane

    def _forget_idle(self) -> None:
        while self._lanes:
            key_digest, lane = next(iter(self._lanes.items()))
            if lane.is_busy:
                self._lanes.move_to_end(key_digest)
                return
            if time.monotonic() - lane.used_at < self._idle_seconds:
                return
            del self._lanes[key_digest]
