"""Checks response schemas and rules in a worker, once each: most jobs bring ones that we have seen."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from chunkchef.service import answers
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs.pieces import fingerprint
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.pools import WorkerError
from chunkchef.v1.recipe_pb2 import Check

_REMEMBERED = 10_000


class SchemaChecks:
    def __init__(self, resources: NodeResources) -> None:
        self._resources = resources
        self._checks: dict[bytes, asyncio.Task[None]] = {}

    async def check(self, account_id: str, schema: str, checks: Sequence[Check]) -> None:
        if schema:
            checking = partial(answers.check_schema, schema, self._resources.settings.limits)
            await self._once(account_id, "responseSchema", fingerprint(schema), checking)
        if rules := [check.rule for check in checks]:
            await self._once(account_id, "checks", fingerprint(rules), partial(answers.check_rules, rules))

    async def _once(self, account_id: str, field: str, digest: bytes, checking: Callable[[], None]) -> None:
        if digest not in self._checks:
            if len(self._checks) >= _REMEMBERED:
                self._checks.clear()
            self._checks[digest] = asyncio.create_task(
                self._resources.checkers.run(Owner(account_id), checking)
            )
        try:
            await asyncio.shield(self._checks[digest])
        except Exception as error:
            self._checks.pop(digest, None)
            if isinstance(error, WorkerError):
                raise InvalidInputError(f"{field}: {error}") from None
            raise
