"""The gate before every paid request: its job must be able to afford it, and to store its answer."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from chunkchef.service import metrics
from chunkchef.service.counts import add_to
from chunkchef.service.jobs.forecast import Forecast, Guess, guess_of
from chunkchef.service.jobs.running_job import PAUSE_POLL_SECONDS, RunningJob
from chunkchef.service.jobs.spending import Outlay, Spending, SpendLimitError
from chunkchef.service.providers import Endpoint, Load, Receipt, UnusableEndpointError, has_ocr_endpoint
from chunkchef.service.providers.prices import UNKNOWN, priced
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.job_service_pb2 import CreateJobRequest

T = TypeVar("T")


class _PausedError(Exception):
    """Gives up the throttle's slot while the job may not call."""


def model_endpoint(request: CreateJobRequest) -> Endpoint:
    neural = request.neural
    return Endpoint(
        provider=neural.type,
        model=neural.model,
        api_key=neural.api_key,
        base_url=neural.base_url,
        service_tier=neural.service_tier,
        headers=tuple(sorted(neural.headers.items())),
        prices=neural.prices if neural.HasField("prices") else None,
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
        self.tariff = UNKNOWN
        self.forecast = Forecast()
        # A provider that reports its own cost may charge more than the list says.
        self._listed_usd = self._charged_usd = 0.0

    async def update_tariff(self) -> None:
        self.tariff = await self.running.resources.tariffs.of(self.endpoint, self.running.owner)

    def outlay_of(self, usage: Usage) -> Outlay:
        listed = self.tariff.cost_of(usage, self.endpoint.service_tier) or 0
        markup = self._charged_usd / self._listed_usd if self._listed_usd else 1
        usd = usage.cost_usd if usage.HasField("cost_usd") else listed * markup
        return Outlay(usd, usage.input_tokens + usage.output_tokens)

    def learn(self, guess: Guess, usage: Usage) -> None:
        self.forecast.learn(guess, usage)
        if usage.HasField("cost_usd"):
            self._listed_usd += self.tariff.cost_of(usage, self.endpoint.service_tier) or 0
            self._charged_usd += usage.cost_usd


class Call:
    def __init__(self, access: ProviderAccess) -> None:
        self.owner = access.running.owner
        self.usage = Usage()
        self._access = access
        self._running = access.running
        self._spending = access.running.spending
        # Of the latest request, if the job has a spend limit.
        self._guess: Guess | None = None
        self._likely = Outlay()

    async def make(self, send: Callable[[Endpoint, "Call"], Awaitable[T]]) -> T:
        """The caller must save the outcome before it next waits, or a graceful stop could lose it."""
        async with self._running.unless_halted():
            while True:
                while self._is_paused():  # noqa: ASYNC110 - rare, and a lease has no event
                    await asyncio.sleep(PAUSE_POLL_SECONDS)
                self._check_not_refused()
                try:
                    await self._access.update_tariff()
                    if self._spending and self._guess:
                        await self._spending.wait_to_reserve(self, self._most)
                        self._check_not_refused()
                    return await send(self._access.endpoint, self)
                except _PausedError:
                    continue
                except UnusableEndpointError as error:
                    self._access.refusal = str(error)
                    raise
                finally:
                    self._running.resources.calls_in_flight.discard(self)
                    if self._spending:
                        self._spending.release(self)
                    self._running.note_retry(self, "")

    def _is_paused(self) -> bool:
        resources = self._running.resources
        return (
            resources.stopping.is_set() or resources.store.journal.is_failing or not self._running.lease.holds
        )

    def _check_not_refused(self) -> None:
        if self._access.refusal:
            raise UnusableEndpointError(self._access.refusal)
        if self._spending:
            self._spending.check_not_refused()

    async def before_attempt(self, load: Load) -> None:
        self._check_not_refused()
        if self._is_paused():
            raise _PausedError
        if self._spending:
            await self._start_spending(self._spending, load)
        self._running.resources.calls_in_flight.add(self)

    async def _start_spending(self, spending: Spending, load: Load) -> None:
        access = self._access
        if self._running.request.spend_limit.HasField("usd") and not access.tariff.knows(
            access.endpoint.service_tier
        ):
            raise SpendLimitError("spendLimit.usd cannot be kept: the model's price is no longer known")
        self._guess = guess_of(
            load, is_charged_by_page=bool(load.pages) and has_ocr_endpoint(access.endpoint)
        )
        if not spending.try_reserve(self, self._most()):
            raise _PausedError
        self._likely = access.outlay_of(access.forecast.likely(self._guess))
        spending.start(self._likely)
        try:
            # Stored before it is sent, so that a crash cannot forget it.
            self._running.entry()
            await self._running.saved()
            if self._is_paused():
                raise _PausedError
        except BaseException:
            spending.settle(self._likely, Outlay())
            raise

    def _most(self) -> Outlay:
        assert self._guess
        return self._access.outlay_of(self._access.forecast.most(self._guess))

    def will_retry(self, cause: str) -> None:
        self._running.note_retry(self, cause)

    def spent(self, receipt: Receipt) -> None:
        access = self._access
        usage = priced(receipt, access.tariff, access.endpoint.service_tier)
        add_to(self.usage, usage)
        count_usage(self._running, usage)
        if self._spending and self._guess:
            self._spending.settle(
                self._likely, self._likely if usage.uncounted_calls else access.outlay_of(usage)
            )
            if receipt.has_final_counts:
                access.learn(self._guess, usage)
