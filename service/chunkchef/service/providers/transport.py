"""Sends one call: waits for a slot, makes the request, and tries again while that is worth it."""

import asyncio
import hashlib
import io
import random
import time
from collections import Counter
from http import HTTPStatus
from typing import Protocol, TypeVar

import aiohttp
import msgspec

from chunkchef.service import outbound
from chunkchef.service.limits import MIB
from chunkchef.service.providers.endpoints import request_url
from chunkchef.service.providers.errors import KeyRefusedError, ProviderError, TooLongError
from chunkchef.service.providers.faults import Fault, Kind, http_fault, redacted
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.service.providers.throttle import Lane, Throttle
from chunkchef.service.providers.types import Caller, Endpoint
from chunkchef.service.providers.wire.messages import Request
from chunkchef.v1.job_pb2 import Usage

MAX_REPLY_BYTES = 64 * MIB
MAX_WAIT_SECONDS = 600
# If one request in five fails, 12 attempts lose one call in 200 million. 20 outlast a minute's rate limit.
MOST_ATTEMPTS = {Kind.RATE_LIMITED: 20, Kind.PASSING: 12, Kind.UNREACHABLE: 6, Kind.COSTLY: 3, Kind.EMPTY: 2}
_MOST_DOUBLINGS = 4
# A request that ran this long before it failed was probably worked on, and charged for.
_COSTLY_SECONDS = 30
_STREAMED_BODY_BYTES = MIB
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=20)
_ERRORS = {Kind.TOO_LONG: TooLongError, Kind.KEY_REFUSED: KeyRefusedError}

Result = TypeVar("Result", covariant=True)


class Exchange(Protocol[Result]):
    """The part of a call that depends on what is asked."""

    # What each request adds to `Usage.model_calls`.
    model_calls: int

    def request(self, endpoint: Endpoint) -> Request:
        """Called for each attempt once it has a slot, so that waiting calls hold no bodies."""

    def result(self, body: bytes, usage: Usage) -> Result:
        """Reads a reply with HTTP 200, fills in `usage`, and raises a `Fault` unless it is a success."""

    def adapt(self, fault: Fault) -> bool:
        """Drops an option that the provider rejected. False if there is none."""


class Route(Protocol):
    async def __call__(self, endpoint: Endpoint) -> tuple[aiohttp.ClientSession, Endpoint]:
        """The session and address by which the endpoint is reached now."""


def key_digest(endpoint: Endpoint) -> bytes:
    """Stands for the key at its address wherever something is kept about it."""
    identity = f"{endpoint.provider}\n{endpoint.base_url.rstrip('/')}\n{endpoint.api_key}"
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

    async def call(self, endpoint: Endpoint, exchange: Exchange[Result], caller: Caller) -> Result:
        digest = key_digest(endpoint)
        ceiling = PROFILES[endpoint.provider].most_calls_at_once or self._concurrency
        failures: Counter[Kind] = Counter()
        began_at = time.monotonic()
        first_sent_at = 0.0
        while True:
            lane = self._throttle.lane(digest, ceiling)
            await lane.acquire(caller.job_id, first=bool(first_sent_at))
            first_sent_at = first_sent_at or time.monotonic()
            keeps_place = False
            try:
                outcome = await self._attempt(endpoint, exchange, caller)
                if not isinstance(outcome, Fault):
                    lane.note_answer()
                    return outcome
                if outcome.kind is Kind.REJECTED and exchange.adapt(outcome):
                    continue
                failures[outcome.kind] += 1
                if outcome.kind is Kind.RATE_LIMITED:
                    lane.note_rate_limit()
                if _is_hopeless(outcome, failures, lane, began_at, first_sent_at):
                    raise _final_error(outcome, failures.total(), endpoint)
                if outcome.kind is Kind.RATE_LIMITED:
                    # The slot stays empty meanwhile, or the calls behind would run into the same limit.
                    await self._back_off(outcome, failures)
                    keeps_place = True
                    continue
            finally:
                lane.release(soon=keeps_place)
            await self._back_off(outcome, failures)

    async def _back_off(self, fault: Fault, failures: Counter[Kind]) -> None:
        backoff_seconds = self._retry_base_seconds * 2 ** min(failures.total() - 1, _MOST_DOUBLINGS)
        jitter_seconds = random.uniform(0, backoff_seconds / 2)
        await asyncio.sleep(max(fault.wait_seconds, backoff_seconds / 2) + jitter_seconds)

    async def _attempt(
        self, endpoint: Endpoint, exchange: Exchange[Result], caller: Caller
    ) -> Result | Fault:
        session, endpoint = await self._route(endpoint)
        caller.before_attempt()
        request = exchange.request(endpoint)
        usage = Usage(model_calls=exchange.model_calls)
        sent_at = time.monotonic()
        was_sent = True
        try:
            async with asyncio.timeout(self._timeout_seconds):
                body = await _post(session, endpoint, request)
            return exchange.result(body, usage)
        except Fault as raised:
            fault = raised
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            was_sent = False
            fault = _connection_fault(error)
        except TimeoutError:
            limit = f"{self._timeout_seconds:g} s (CHUNKCHEF_PROVIDER_TIMEOUT_SECONDS)"
            fault = Fault(Kind.COSTLY, f"timed out after {limit}")
        except (aiohttp.ClientError, OSError) as error:
            fault = Fault(Kind.PASSING, f"gave no answer: {outbound.describe(error)}")
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
            fault = Fault(Kind.COSTLY, "sent a reply that is not the JSON of its API")
        finally:
            if was_sent:
                caller.spent(usage)
        if fault.kind is Kind.PASSING and (
            usage.output_tokens or time.monotonic() - sent_at > _COSTLY_SECONDS
        ):
            fault.kind = Kind.COSTLY
        # The traceback would keep the request's body alive through the wait.
        fault.__context__ = None
        return fault.with_traceback(None)


async def _post(session: aiohttp.ClientSession, endpoint: Endpoint, request: Request) -> bytes:
    data = msgspec.json.encode(request.body)
    async with session.post(
        request_url(endpoint, request.path),
        data=data if len(data) < _STREAMED_BODY_BYTES else io.BytesIO(data),
        headers={"Content-Type": "application/json", **request.headers},
        allow_redirects=False,
        timeout=_TIMEOUT,
    ) as response:
        pieces, size = [], 0
        while piece := await response.content.readany():
            pieces.append(piece)
            size += len(piece)
            if size > MAX_REPLY_BYTES:
                raise Fault(Kind.FINAL, f"sent a reply of more than {MAX_REPLY_BYTES // MIB} MiB")
    body = b"".join(pieces)
    if response.status != HTTPStatus.OK:
        raise http_fault(response.status, response.headers, body, PROFILES[endpoint.provider])
    if not body or body.isspace():
        # DeepSeek ends its keep-alive blank lines this way when the model never began.
        raise Fault(Kind.PASSING, "sent an empty reply")
    return body


def _connection_fault(error: Exception) -> Fault:
    lasts = outbound.is_blocked(error) or isinstance(error, aiohttp.ClientSSLError | aiohttp.InvalidURL)
    return Fault(Kind.FINAL if lasts else Kind.UNREACHABLE, f"was not reached: {outbound.describe(error)}")


def _is_hopeless(
    fault: Fault, failures: Counter[Kind], lane: Lane, began_at: float, first_sent_at: float
) -> bool:
    is_used_up = failures[fault.kind] >= MOST_ATTEMPTS.get(fault.kind, 1)
    if fault.kind is Kind.RATE_LIMITED:
        if is_used_up and lane.answered_at < first_sent_at:
            lane.exhausted_at = time.monotonic()
        # The calls queued on a key that answers nothing must not each sit through every retry in turn.
        is_used_up = is_used_up or lane.exhausted_at > max(began_at, lane.answered_at)
    return is_used_up or fault.wait_seconds > MAX_WAIT_SECONDS


def _final_error(fault: Fault, attempts: int, endpoint: Endpoint) -> ProviderError:
    message = f"{PROFILES[endpoint.provider].name} {redacted(fault.cause, endpoint.api_key)}"
    if fault.wait_seconds > MAX_WAIT_SECONDS:
        message += f" (it asks for a wait of {fault.wait_seconds:,.0f} s)"
    elif attempts > 1:
        message += f" (after {attempts} attempts)"
    return _ERRORS.get(fault.kind, ProviderError)(message)
