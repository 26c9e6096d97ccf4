"""Finds out whether a database that refused a write has room for jobs again."""

import os
from contextlib import suppress

from sqlalchemy import delete, insert

from chunkchef.service.errors import UnavailableError
from chunkchef.service.limits import KIB
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.tables import webhooks

# About what a small job writes. A row or two may still fit on a disk that takes no job.
_PROBE_BYTES = 256 * KIB


async def probe_writes(database: Database) -> None:
    # SQLite's log can use its space again only once it is emptied.
    await database.scrub()
    # Any table would do, as nobody ever sees the row. This one has no foreign key.
    row = {"event_id": os.urandom(16).hex(), "sealed": os.urandom(_PROBE_BYTES), "attempts": 0}
    with suppress(UnavailableError):
        async with database.transaction() as transaction:
            await transaction.execute(insert(webhooks), row)
            await transaction.execute(delete(webhooks).where(webhooks.c.event_id == row["event_id"]))
        database.is_unwritable = False
