"""Starts a local model's process on first use, and again if it has died."""

import asyncio
import secrets
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import aiohttp
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.providers.errors import ProviderError
from chunkchef.service.providers.types import Endpoint

_HOST_PROGRAM = "chunkchef.service.providers.local.host"
# A model that failed to load is not tried again for each of a job's chunks.
_FAILURE_LIFETIME_SECONDS = 30


class ModelToServe(Struct, frozen=True, kw_only=True):
    """The line that the model's process reads. It goes by pipe, as any user can see a command line."""

    model: str
    models_dir: str
    key: str


class StartOutcome(Struct, frozen=True, kw_only=True):
    """The line that the model's process writes once it serves, or cannot."""

    address: str = ""
    error: str = ""


class _ModelProcess:
    """One model's process. It ends when its input closes, so it cannot outlive the service."""

    def __init__(self, model: str, models_dir: Path) -> None:
        self.order = ModelToServe(model=model, models_dir=str(models_dir), key=secrets.token_urlsafe())
        self._process: asyncio.subprocess.Process | None = None
        self._failed_at = 0.0
        self.report = asyncio.create_task(self._start())

    @property
    def is_spent(self) -> bool:
        if self._failed_at:
            return time.monotonic() - self._failed_at > _FAILURE_LIFETIME_SECONDS
        return self.report.done() and self._process is not None and self._process.returncode is not None

    async def _start(self) -> StartOutcome:
        try:
            report = await self._spawn()
        except OSError as error:
            report = StartOutcome(error=f"its process did not start: {error.strerror}")
        if report.error:
            self._failed_at = time.monotonic()
        return report

    async def _spawn(self) -> StartOutcome:
        # -P keeps the working folder, which may hold anybody's files, off the import path.
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", _HOST_PROGRAM),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        process.stdin.write(msgspec.json.encode(self.order) + b"\n")
        if line := await process.stdout.readline():
            return msgspec.json.decode(line, type=StartOutcome)
        return StartOutcome(
            error=f"its process ended with status {await process.wait()}; is there enough memory?"
        )

    async def stop(self) -> None:
        self.report.cancel()
        await asyncio.wait([self.report])
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()


class LocalModels:
    def __init__(self, listed: Sequence[str], models_dir: Path) -> None:
        self._listed = listed
        self._models_dir = models_dir
        self._hosts: dict[str, _ModelProcess] = {}
        # Not the guarded session: this one reaches loopback, and only ever at our own processes' ports.
        self._session: aiohttp.ClientSession | None = None

    async def route(self, endpoint: Endpoint) -> tuple[aiohttp.ClientSession, Endpoint]:
        model = endpoint.model
        if model not in self._listed:
            raise ProviderError(f"The local model {model} is not in this node's CHUNKCHEF_LOCAL_MODELS")
        host = self._hosts.get(model)
        if host is None or host.is_spent:
            host = self._hosts[model] = _ModelProcess(model, self._models_dir)
        # Cancelling one job must not abort a download that the next one needs.
        report = await asyncio.shield(host.report)
        if report.error:
            raise ProviderError(f"The local model {model} cannot be loaded: {report.error}")
        self._session = self._session or aiohttp.ClientSession()
        return self._session, replace(endpoint, base_url=f"{report.address}/v1", api_key=host.order.key)

    async def close(self) -> None:
        while self._hosts:
            await self._hosts.popitem()[1].stop()
        if self._session:
            await self._session.close()
