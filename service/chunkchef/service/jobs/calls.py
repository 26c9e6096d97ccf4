"""The gate before every paid request: it may start only if its answer can still be stored."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from chunkchef.service import metrics
from chunkchef.service.counts import add_to
from chunkchef.service.jobs.running_job import PAUSE_POLL_SECONDS, RunningJob
from chunkchef.service.providers import Endpoint, UnusableEndpointError
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.job_service_pb2 import CreateJobRequest

T = TypeVar("T")


class _PausedError(Exception):
    """Gives up the throttle's slot while the job may not call."""


def model_endpoint(request: CreateJobRequest) -> Endpoint:
    neural = request.neural
    return Endpoint(
        provider=neural.type, model=neural.model, api_key=neural.api_key, base_url=neural.base_url
    )


def ocr_endpoint(request: CreateJobRequest) -> Endpoint:
    ocr = request.ocr
    return Endpoint(provider=ocr.provider, model=ocr.model, api_key=ocr.provider_key, base_url=ocr.base_url)


def count_usage(running: RunningJob, usage: Usage) -> None:
    add_to(running.job.usage, usage)
    metrics.MODEL_CALLS.inc(usage.model_calls)
    metrics.OCR_PAGES.inc(usage.ocr_pages)
    metrics.TOKENS.labels("input").inc(usage.input_tokens)
    metrics.TOKENS.labels("output").inc(usage.output_tokens)


class ProviderAccess:
    """A job's use of one provider. Once it refuses the key or the model, the remaining calls fail unsent."""

    def __init__(self, running: RunningJob, endpoint: Endpoint) -> None:
        self.running = running
        self.endpoint = endpoint
        self.refusal = ""


class Call:
    def __init__(self, access: ProviderAccess) -> None:
        self.owner = access.running.owner
        self.usage = Usage()
        self._access = access
        self._running = access.running

    async def make(self, send: Callable[[Endpoint, "Call"], Awaitable[T]]) -> T:
        """The caller must save the outcome before it next waits, or a graceful stop could lose it."""
        async with self._running.unless_halted():
            while True:
                while self._is_paused():  # noqa: ASYNC110 - rare, and a lease has no event
                    await asyncio.sleep(PAUSE_POLL_SECONDS)
                self._check_not_refused()
                try:
                    return await send(self._access.endpoint, self)
                except _PausedError:
                    continue
                except UnusableEndpointError as error:
                    self._access.refusal = str(error)
                    raise
                finally:
                    self._running.resources.calls_in_flight.discard(self)

    def _is_paused(self) -> bool:
        resources = self._running.resources
        return (
            resources.stopping.is_set() or resources.store.journal.is_failing or not self._running.lease.holds
        )

    def _check_not_refused(self) -> None:
        if self._access.refusal:
            raise UnusableEndpointError(self._access.refusal)

    def before_attempt(self) -> None:
        self._check_not_refused()
        if self._is_paused():
            raise _PausedError
        self._running.resources.calls_in_flight.add(self)

    def spent(self, usage: Usage) -> None:
        add_to(self.usage, usage)
        count_usage(self._running, usage)
