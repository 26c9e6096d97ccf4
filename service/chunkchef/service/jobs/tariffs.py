"""Finds a model's tariff. The price list is read in a worker, so the node neither loads it nor waits."""

import asyncio
import time
from datetime import UTC, datetime

from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.pools import WorkerError, WorkerPool
from chunkchef.service.providers import Endpoint
from chunkchef.service.providers.price_list import ListedModel, listing_of, look_up
from chunkchef.service.providers.prices import FREE, UNKNOWN, Tariff, tariff_from
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_LOCAL

# DeepSeek's prices change with the time of day, on the hour or half hour.
_PERIOD_SECONDS = 1800
_MOST_KEPT = 1024


class Tariffs:
    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool
        self._period = 0
        self._found: dict[ListedModel, asyncio.Task[Tariff]] = {}

    async def of(self, endpoint: Endpoint, owner: Owner) -> Tariff:
        found = self.start(endpoint, owner)
        return found if isinstance(found, Tariff) else await asyncio.shield(found)

    def start(self, endpoint: Endpoint, owner: Owner) -> Tariff | asyncio.Task[Tariff]:
        """Called early, it has the answer ready when the first file is read."""
        if endpoint.prices:
            return tariff_from(endpoint.prices)
        # No provider means the built-in OCR engine.
        if not endpoint.provider or endpoint.provider == NEURAL_CLIENT_TYPE_LOCAL:
            return FREE
        listing = listing_of(endpoint)
        if listing is None:
            return UNKNOWN
        period = int(time.time() // _PERIOD_SECONDS)
        if period != self._period or len(self._found) > _MOST_KEPT:
            self._period, self._found = period, {}
        if listing not in self._found:
            self._found[listing] = asyncio.create_task(self._look_up(listing, owner))
        return self._found[listing]

    async def _look_up(self, listing: ListedModel, owner: Owner) -> Tariff:
        try:
            return await self._pool.run(owner, look_up, listing, datetime.now(UTC))
        except WorkerError:
            self._found.pop(listing, None)
            return UNKNOWN
