"""Checks response schemas in a worker, once each: most jobs bring one that we have seen."""

import asyncio
import hashlib

from chunkchef.service import answers
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.pools import WorkerError

_REMEMBERED = 10_000


class SchemaChecks:
    def __init__(self, resources: NodeResources) -> None:
        self._resources = resources
        self._checks: dict[bytes, asyncio.Task[None]] = {}

    async def check(self, account_id: str, schema: str) -> None:
        digest = hashlib.sha256(schema.encode()).digest()
        if digest not in self._checks:
            if len(self._checks) >= _REMEMBERED:
                self._checks.clear()
            limits = self._resources.settings.limits
            checking = self._resources.checkers.run(Owner(account_id), answers.check_schema, schema, limits)
            self._checks[digest] = asyncio.create_task(checking)
        try:
            await asyncio.shield(self._checks[digest])
        except Exception as error:
            self._checks.pop(digest, None)
            if isinstance(error, WorkerError):
                raise InvalidInputError(f"responseSchema: {error}") from None
            raise
