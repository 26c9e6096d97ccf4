"""Retention, unused uploads, deleted rows in SQLite's log, and the end of a full disk."""

import asyncio
import time

import structlog

from chunkchef.service.errors import UnavailableError
from chunkchef.service.storage.store import Store
from chunkchef.service.storage.write_probe import probe_writes

_SCRUB_SECONDS = 1

log = structlog.get_logger()


async def clean_up_forever(store: Store, sweep_seconds: float) -> None:
    next_sweep = time.monotonic()
    while True:
        await asyncio.sleep(min(_SCRUB_SECONDS, sweep_seconds))
        try:
            if store.database.is_unwritable:
                await probe_writes(store.database)
            if store.database.needs_scrub:
                await store.database.scrub()
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + sweep_seconds
                await _sweep(store)
        except UnavailableError as error:
            log.warning("the clean-up is put off", cause=str(error))
        except Exception as error:
            log.error("unexpected error", exc_info=error)


async def _sweep(store: Store) -> None:
    await store.eraser.sweep()
    if store.database.is_shared:
        from chunkchef.service.storage.postgres_queue import tidy_queue

        async with store.database.transaction() as transaction:
            await tidy_queue(transaction)
