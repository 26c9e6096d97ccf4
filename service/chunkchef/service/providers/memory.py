"""What was lately learnt about keys and models."""

import time
from collections import OrderedDict
from collections.abc import Hashable

_MOST_FACTS = 4096


class Memory:
    """A bounded set whose members expire."""

    def __init__(self, lifetime_seconds: float) -> None:
        self._lifetime_seconds = lifetime_seconds
        self._expiries: OrderedDict[Hashable, float] = OrderedDict()

    def __contains__(self, fact: Hashable) -> bool:
        return self._expiries.get(fact, 0.0) > time.monotonic()

    def add(self, fact: Hashable) -> None:
        self._expiries[fact] = time.monotonic() + self._lifetime_seconds
        self._expiries.move_to_end(fact)
        if len(self._expiries) > _MOST_FACTS:
            self._expiries.popitem(last=False)
