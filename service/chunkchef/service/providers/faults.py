"""What a failed request means, and so what to do next."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from http import HTTPStatus
from urllib.parse import quote

import msgspec

from chunkchef.service.providers.profiles import Profile

MAX_MESSAGE_CHARS = 600
_MAX_ERROR_BYTES = 64 * 1024
_MAX_ERROR_DEPTH = 8
# A shorter key is a placeholder such as "x", which also occurs inside ordinary words.
_SHORTEST_REAL_KEY_CHARS = 8


class FaultKind(Enum):
    RATE_LIMITED = auto()
    PASSING = auto()
    # A passing fault, but the provider may have charged for the attempt.
    COSTLY = auto()
    TIMED_OUT = auto()
    # A finished answer with nothing in it. It was charged for, and may well come again.
    EMPTY = auto()
    UNREACHABLE = auto()
    TOO_LONG = auto()
    KEY_REFUSED = auto()
    UNKNOWN_MODEL = auto()
    # A 404 that does not say what is missing: the model, the path, or a host with the options asked for.
    NOT_FOUND = auto()
    # The request is wrong; without some option it may work.
    REJECTED = auto()
    FINAL = auto()


class Fault(Exception):
    """One failed attempt. `cause` follows the provider's name in a sentence and is not yet redacted."""

    def __init__(self, kind: FaultKind, cause: str, *, clues: str = "", wait_seconds: float = 0.0) -> None:
        super().__init__(kind)
        self.kind = kind
        self.cause = cause
        # All that the provider said: its message, codes and details.
        self.clues = clues
        self.wait_seconds = wait_seconds


class CutOff(Fault):
    def __init__(self) -> None:
        super().__init__(FaultKind.TOO_LONG, "cut off its answer at the output limit")


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_NO_CREDIT = _any_of(
    "insufficient_quota",
    "insufficient.(?:account.)?(?:balance|credits)",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit_(?:exceeded|reached)",
    "usage_limit_exceeded",
    "used all available credits",
    "you have reached your specified",
    "key limit exceeded",
    "quota exhausted",
    "(?-i:PerDay)",
)
# Gemini and xAI refuse a key with a 400.
_BAD_KEY = _any_of("api_key_invalid", "(?:incorrect|invalid).api.key", "api key (?:not valid|expired)")
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size",
    "maximum (?:context|prompt) length",
    "prompt.(?:is.)?too.long",
    "input token count",
    "(?:longer|greater) than the (?:model's )?context length",
    "exceeds? (?:the )?(?:available )?context (?:size|window|limit|length)",
    # LM Studio's engines each have their own words.
    "context length of only",
    "reached context length",
    "context size has been exceeded",
    "cannot truncate prompt",
)
_UNKNOWN_MODEL = _any_of(
    "model_(?:not_found|decommissioned)",
    r"\bmodel:? (?:\S+ )?(?:does not exist|not exist|not found)",
    "(?:unknown|invalid|unsupported).model",
    "not a valid model",
    "supported api model names",
    "is not found for api version",
    # Models that OpenAI serves only through its Responses API.
    "only supported in v1/responses",
    "not a chat model",
)
# OpenAI's 429 for one request above the whole allowance of a minute.
_OVER_ALLOWANCE = _any_of("request too large")
_FILTERED = _any_of("content_policy_violation", "content exists risk", "content_filter", "moderation")
# Ollama and llama.cpp report a schema that they cannot compile as their own failure.
_UNUSABLE_SCHEMA = _any_of("json schema", "grammar")
NAMES_EFFORT = _any_of("effort", "thinking", "reasoning (?:is|mode|param)", "support reasoning")
NAMES_CACHE = _any_of("prompt_cache", "cache_control")
NAMES_STREAM = _any_of(r"\bstream", "include_usage")
NAMES_FORMAT = _any_of(
    "schema",
    "response.?(?:format|mime)",
    r"output_config\.format",
    "output.format",
    "structured.output",
    "json.(?:mode|object)",
    "grammar",
    # OpenRouter, when no host of the model has structured output.
    "requested parameters",
    # Gemini, for a schema that is too complex.
    "contains an invalid argument",
)
_REJECTIONS: Mapping[int, FaultKind] = {
    HTTPStatus.BAD_REQUEST: FaultKind.REJECTED,
    HTTPStatus.UNPROCESSABLE_ENTITY: FaultKind.REJECTED,
    HTTPStatus.NOT_FOUND: FaultKind.NOT_FOUND,
}
_CAUSES = {
    FaultKind.TOO_LONG: "found the input too long",
    FaultKind.KEY_REFUSED: "refused the key or its credit",
    FaultKind.UNKNOWN_MODEL: "does not serve this model",
}
_RETRY_DELAY = re.compile(rb'"retryDelay"\s*:\s*"([\d.]+)s"')
_ENCODED_DATA = re.compile(r"data:[\w/.+-]+;base64,\S*|[A-Za-z0-9+/]{80,}=*")


def http_fault(status: int, headers: Mapping[str, str], body: bytes, profile: Profile) -> Fault:
    try:
        error = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        error = body[:_MAX_ERROR_BYTES].decode(errors="replace")
    clues = " ".join(_texts(error))[:_MAX_ERROR_BYTES]
    wait_seconds = _wait_seconds(headers, body)
    kind = _kind(status, clues, headers, profile)
    if kind in (FaultKind.RATE_LIMITED, FaultKind.PASSING) and headers.get("x-should-retry") == "false":
        kind = FaultKind.FINAL
    cause = f"{_CAUSES[kind]} (HTTP {status})" if kind in _CAUSES else f"answered HTTP {status}"
    is_redirect = HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST
    said = "redirects are not followed; check baseUrl" if is_redirect else _message(error) or clues
    return Fault(kind, f"{cause}: {said}" if said else cause, clues=clues, wait_seconds=wait_seconds)


def inner_fault(error: object, profile: Profile) -> Fault:
    """An error that came with HTTP 200, because the status was sent before the model began."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status = int(code) if re.fullmatch(r"[45]\d\d", code) else HTTPStatus.BAD_GATEWAY
    clues = " ".join(_texts(error))[:_MAX_ERROR_BYTES]
    kind = _kind(status, clues, {}, profile)
    return Fault(kind, f"gave no answer: {_message(error) or 'it did not say why'}", clues=clues)


def _kind(status: int, clues: str, headers: Mapping[str, str], profile: Profile) -> FaultKind:
    if status == HTTPStatus.PAYMENT_REQUIRED:
        # OpenRouter adds a wait if the credit is only reserved for calls in flight, and so will come back.
        return FaultKind.RATE_LIMITED if "retry-after" in headers else FaultKind.KEY_REFUSED
    if status == HTTPStatus.UNAUTHORIZED or _NO_CREDIT.search(clues):
        return FaultKind.KEY_REFUSED
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return FaultKind.TOO_LONG if _is_over_whole_allowance(clues, headers) else FaultKind.RATE_LIMITED
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or _OVERFLOW.search(clues):
        return FaultKind.TOO_LONG
    if _FILTERED.search(clues) or status == HTTPStatus.NOT_IMPLEMENTED:
        return FaultKind.FINAL
    if status == HTTPStatus.INTERNAL_SERVER_ERROR and _UNUSABLE_SCHEMA.search(clues):
        return FaultKind.REJECTED
    if status == HTTPStatus.REQUEST_TIMEOUT or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return FaultKind.PASSING
    if _UNKNOWN_MODEL.search(clues):
        return FaultKind.UNKNOWN_MODEL
    if _BAD_KEY.search(clues) or (status == HTTPStatus.FORBIDDEN and not profile.is_router):
        return FaultKind.KEY_REFUSED
    return _REJECTIONS.get(status, FaultKind.FINAL)


def _is_over_whole_allowance(clues: str, headers: Mapping[str, str]) -> bool:
    """Whether the prompt is too large for any minute. Mistral then refuses with the minute unused."""
    limit = headers.get("x-ratelimit-limit-tokens-minute")
    return bool(_OVER_ALLOWANCE.search(clues)) or (
        "1300" in clues and limit is not None and limit == headers.get("x-ratelimit-remaining-tokens-minute")
    )


def _texts(value: object, depth: int = 0) -> Iterator[str]:
    if depth > _MAX_ERROR_DEPTH:
        return
    if isinstance(value, dict):
        # These two echo what was sent, which is the user's document.
        value = [child for name, child in value.items() if name not in ("input", "flagged_input")]
    if isinstance(value, list):
        for child in value:
            yield from _texts(child, depth + 1)
    elif value is not None:
        yield str(value)


def _message(error: object) -> str:
    """The part of an error that is meant for people, in any provider's shape."""
    if isinstance(error, dict) and error.get("error"):
        error = error["error"]
    if not isinstance(error, dict):
        return " ".join(_texts(error))
    metadata = error.get("metadata")
    # Xiaomi gives the reason in `param`, and OpenRouter its host's in `metadata.raw`.
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    parts = [error.get("message"), error.get("detail"), error.get("param"), raw]
    return "; ".join(filter(None, (" ".join(_texts(part)) for part in parts)))


def _wait_seconds(headers: Mapping[str, str], body: bytes) -> float:
    retry_after = headers.get("retry-after", "")
    delay = _RETRY_DELAY.search(body, 0, _MAX_ERROR_BYTES)
    hints = [
        (headers.get("retry-after-ms", ""), 0.001),
        (retry_after, 1),
        (delay[1].decode() if delay else "", 1),
    ]
    for amount, unit_seconds in hints:
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", amount):
            return float(amount) * unit_seconds
    try:
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
    except (ValueError, OverflowError):
        return 0.0


def redacted(text: str, secrets: Iterable[str]) -> str:
    """A provider's words made fit to store and show: short, without a secret or an encoded document."""
    # The longest first, as one may hold another.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_REAL_KEY_CHARS:
            text = text.replace(secret, "[key]").replace(quote(secret, safe=""), "[key]")
        elif secret:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
    text = " ".join(_ENCODED_DATA.sub("[data]", text[:_MAX_ERROR_BYTES]).split())
    text = "".join(filter(str.isprintable, text[: MAX_MESSAGE_CHARS + 1]))
    return text if len(text) <= MAX_MESSAGE_CHARS else text[:MAX_MESSAGE_CHARS] + "…"
