"""Sends one call: waits for a slot, makes the request, and tries again while that is worth it."""

import asyncio
import hashlib
import io
import random
import time
from collections import Counter
from typing import Protocol, TypeVar

import aiohttp
import msgspec

from chunkchef.service import outbound
from chunkchef.service.limits import MIB
from chunkchef.service.providers.endpoints import request_url, secrets_of
from chunkchef.service.providers.errors import (
    ProviderError,
    TimedOutError,
    TooLongError,
    UnusableEndpointError,
)
from chunkchef.service.providers.faults import CutOff, Fault, FaultKind, redacted
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.service.providers.reply_body import ReplyBody
from chunkchef.service.providers.throttle import KeySlots, Throttle
from chunkchef.service.providers.types import Caller, Endpoint, Load, Receipt
from chunkchef.service.providers.wire.common import HttpRequest, ReplyEvents
from chunkchef.v1.job_pb2 import Usage

MAX_WAIT_SECONDS = 600
# If one request in five fails, 12 attempts lose one call in 200 million. 20 outlast a minute's rate limit.
MOST_ATTEMPTS = {
    FaultKind.RATE_LIMITED: 20,
    FaultKind.PASSING: 12,
    FaultKind.UNREACHABLE: 6,
    FaultKind.COSTLY: 3,
    FaultKind.TIMED_OUT: 2,
    FaultKind.EMPTY: 2,
}
_MOST_DOUBLINGS = 4
# A request that ran this long before it failed was probably worked on, and charged for.
_COSTLY_SECONDS = 30
_STREAMED_BODY_BYTES = MIB
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=20)
_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)
_MAY_BLAME_AN_OPTION = (FaultKind.REJECTED, FaultKind.NOT_FOUND, FaultKind.UNKNOWN_MODEL)
_MAY_BE_CHARGED = (FaultKind.COSTLY, FaultKind.TIMED_OUT, FaultKind.EMPTY)
_ERRORS = {
    FaultKind.TOO_LONG: TooLongError,
    FaultKind.TIMED_OUT: TimedOutError,
    FaultKind.KEY_REFUSED: UnusableEndpointError,
    FaultKind.UNKNOWN_MODEL: UnusableEndpointError,
    FaultKind.NOT_FOUND: UnusableEndpointError,
}

Result = TypeVar("Result", covariant=True)


class ApiCall(Protocol[Result]):
    """The part of a call that depends on what is asked."""

    # What each request adds to `Usage.model_calls`.
    model_calls: int

    def load(self) -> Load: ...

    def request(self, endpoint: Endpoint) -> HttpRequest:
        """Called for each attempt once it has a slot, so that waiting calls hold no bodies."""

    async def result(self, events: ReplyEvents, receipt: Receipt) -> Result:
        """Reads the reply, fills in `receipt`, and raises a `Fault` unless it is a success."""

    def fall_back(self, fault: Fault) -> bool:
        """Drops an option that the provider rejected. False if there is none."""


class Route(Protocol):
    async def __call__(self, endpoint: Endpoint) -> tuple[aiohttp.ClientSession, Endpoint]:
        """The session and address by which the endpoint is reached now."""


def key_digest(endpoint: Endpoint) -> bytes:
    """Stands for the key at its address wherever something is kept about it."""
    # Without a key, a header is what tells one user of a gateway from another.
    key = endpoint.api_key or endpoint.headers
    identity = f"{endpoint.provider}\n{endpoint.base_url.rstrip('/')}\n{key}"
    return hashlib.blake2b(identity.encode(), digest_size=16).digest()


class Transport:
    def __init__(
        self, route: Route, *, concurrency: int, timeout_seconds: float, retry_base_seconds: float
    ) -> None:
        self._route = route
        self._concurrency = concurrency
        self._timeout_seconds = timeout_seconds
        self._retry_base_seconds = retry_base_seconds
        self._throttle = Throttle()

    async def call(
        self, endpoint: Endpoint, call: ApiCall[Result], caller: Caller, *, goes_first: bool = False
    ) -> Result:
        """`goes_first` puts the call ahead of those that its job has waiting."""
        digest = key_digest(endpoint)
        ceiling = PROFILES[endpoint.provider].most_calls_at_once or self._concurrency
        failures: Counter[FaultKind] = Counter()
        began_at = time.monotonic()
        first_sent_at = 0.0
        while True:
            slots = self._throttle.slots(digest, ceiling)
            await slots.acquire(caller.owner, first=goes_first or bool(first_sent_at))
            first_sent_at = first_sent_at or time.monotonic()
            keeps_place = False
            try:
                outcome = await self._attempt(endpoint, call, caller, slots)
                if not isinstance(outcome, Fault):
                    slots.note_answer()
                    return outcome
                if outcome.kind in _MAY_BLAME_AN_OPTION and call.fall_back(outcome):
                    continue
                failures[outcome.kind] += 1
                if outcome.kind is FaultKind.RATE_LIMITED:
                    slots.note_rate_limit()
                if _is_hopeless(outcome, failures, slots, began_at, first_sent_at):
                    raise _final_error(outcome, failures.total(), endpoint, slots)
                caller.will_retry(_described(outcome, endpoint))
                if outcome.kind is FaultKind.RATE_LIMITED:
                    # The slot stays empty meanwhile, or the calls behind would run into the same limit.
                    await self._back_off(outcome, failures)
                    keeps_place = True
                    continue
            finally:
                slots.release(soon=keeps_place)
            await self._back_off(outcome, failures)

    async def _back_off(self, fault: Fault, failures: Counter[FaultKind]) -> None:
        backoff_seconds = self._retry_base_seconds * 2 ** min(failures.total() - 1, _MOST_DOUBLINGS)
        jitter_seconds = random.uniform(0, backoff_seconds / 2)
        await asyncio.sleep(max(fault.wait_seconds, backoff_seconds / 2) + jitter_seconds)

    async def _attempt(
        self, endpoint: Endpoint, call: ApiCall[Result], caller: Caller, slots: KeySlots
    ) -> Result | Fault:
        session, endpoint = await self._route(endpoint)
        await caller.before_attempt(call.load())
        receipt = Receipt(usage=Usage(model_calls=call.model_calls))
        try:
            outcome = await self._exchange(session, endpoint, call, slots, receipt)
            if isinstance(outcome, Fault):
                receipt.is_free = not (
                    outcome.kind in _MAY_BE_CHARGED or isinstance(outcome, CutOff) or receipt.has_final_counts
                )
            return outcome
        finally:
            caller.spent(receipt)

    async def _exchange(
        self,
        session: aiohttp.ClientSession,
        endpoint: Endpoint,
        call: ApiCall[Result],
        slots: KeySlots,
        receipt: Receipt,
    ) -> Result | Fault:
        request = call.request(endpoint)
        sent_at = time.monotonic()
        body = None
        try:
            async with (
                slots.deadline(self._timeout_seconds),
                await _post(session, endpoint, request) as response,
            ):
                body = ReplyBody(response, PROFILES[endpoint.provider])
                result = await call.result(body, receipt)
            slots.note_reply()
            return result
        except Fault as raised:
            fault = raised
            if body and body.has_begun:
                slots.note_reply()
        except _NOT_CONNECTED as error:
            receipt.usage.model_calls = 0
            fault = _connection_fault(error)
        except TimeoutError:
            slots.note_timeout(sent_at, was_answering=bool(body and body.has_begun))
            limit = f"{self._timeout_seconds:g} s (CHUNKCHEF_PROVIDER_TIMEOUT_SECONDS)"
            fault = Fault(FaultKind.TIMED_OUT, f"timed out after {limit}")
        except (aiohttp.ClientError, OSError) as error:
            fault = Fault(FaultKind.PASSING, f"gave no answer: {outbound.describe(error)}")
        if fault.kind is FaultKind.PASSING and (
            receipt.usage.output_tokens or time.monotonic() - sent_at > _COSTLY_SECONDS
        ):
            fault.kind = FaultKind.COSTLY
        # The traceback would keep the request's body alive through the wait.
        fault.__context__ = None
        return fault.with_traceback(None)


async def _post(
    session: aiohttp.ClientSession, endpoint: Endpoint, request: HttpRequest
) -> aiohttp.ClientResponse:
    data = msgspec.json.encode(request.body)
    url = request_url(endpoint, request.path)
    return await session.post(
        url.update_query(request.query) if request.query else url,
        data=data if len(data) < _STREAMED_BODY_BYTES else io.BytesIO(data),
        headers={**dict(endpoint.headers), "Content-Type": "application/json", **request.headers},
        allow_redirects=False,
        timeout=_TIMEOUT,
    )


def _connection_fault(error: Exception) -> Fault:
    lasts = outbound.is_blocked(error) or isinstance(error, aiohttp.ClientSSLError | aiohttp.InvalidURL)
    return Fault(
        FaultKind.FINAL if lasts else FaultKind.UNREACHABLE, f"was not reached: {outbound.describe(error)}"
    )


def _is_hopeless(
    fault: Fault, failures: Counter[FaultKind], slots: KeySlots, began_at: float, first_sent_at: float
) -> bool:
    is_used_up = failures[fault.kind] >= MOST_ATTEMPTS.get(fault.kind, 1)
    if fault.kind is FaultKind.RATE_LIMITED:
        if is_used_up and slots.answered_at < first_sent_at:
            slots.exhausted_at = time.monotonic()
        # The calls queued on a key that answers nothing must not each sit through every retry in turn.
        is_used_up = is_used_up or slots.exhausted_at > max(began_at, slots.answered_at)
    return is_used_up or fault.wait_seconds > MAX_WAIT_SECONDS


def _described(fault: Fault, endpoint: Endpoint) -> str:
    return f"{PROFILES[endpoint.provider].name} {redacted(fault.cause, secrets_of(endpoint))}"


def _final_error(fault: Fault, attempts: int, endpoint: Endpoint, slots: KeySlots) -> ProviderError:
    message = _described(fault, endpoint)
    if fault.wait_seconds > MAX_WAIT_SECONDS:
        message += f" (it asks for a wait of {fault.wait_seconds:,.0f} s)"
    elif attempts > 1:
        message += f" (after {attempts} attempts)"
    if fault.kind is FaultKind.TIMED_OUT and slots.is_silent:
        # Halving the chunk again would only double the calls that time out.
        return ProviderError(message)
    return _ERRORS.get(fault.kind, ProviderError)(message)
