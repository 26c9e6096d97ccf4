"""Counts of things that happened lately, such as a model refusing an option."""

import time
from collections import OrderedDict
from collections.abc import Hashable

_MOST_KEYS = 16_384


class RecentCounts:
    """A bounded counter. A key is forgotten once nothing has been added to it for the lifetime."""

    def __init__(self, lifetime_seconds: float) -> None:
        self._lifetime_seconds = lifetime_seconds
        self._counts: OrderedDict[Hashable, tuple[int, float]] = OrderedDict()

    def count(self, key: Hashable) -> int:
        count, expires_at = self._counts.get(key, (0, 0.0))
        return count if expires_at > time.monotonic() else 0

    def add(self, key: Hashable) -> None:
        self._counts[key] = self.count(key) + 1, time.monotonic() + self._lifetime_seconds
        self._counts.move_to_end(key)
        if len(self._counts) > _MOST_KEYS:
            self._counts.popitem(last=False)
