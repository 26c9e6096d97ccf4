"""What the wire protocols have in common."""

import base64
import json
import math
from collections.abc import AsyncIterable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from chunkchef.service.documents import Picture
from chunkchef.service.providers.faults import Fault, FaultKind, inner_fault
from chunkchef.service.providers.profiles import CacheStyle, Profile
from chunkchef.v1.job_pb2 import Usage

Json = dict[str, Any]
# The JSON documents of one reply: each event of a stream, or the whole body.
ReplyEvents = AsyncIterable[bytes]
T = TypeVar("T")

NO_EFFORT = "none"
ANY_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
_MOST_TOKENS = 2**31
_BREAKPOINT_FIELDS = {
    CacheStyle.ANTHROPIC: {"cache_control": {"type": "ephemeral"}},
    CacheStyle.OPENAI: {"prompt_cache_breakpoint": {"mode": "explicit"}},
}


class Breakpoints(Struct, frozen=True, kw_only=True):
    """Where in the user's message a cached prefix ends."""

    after_prompt: bool = False
    after_chunk: bool = False


class ChatRequest(Struct, frozen=True, kw_only=True):
    """A request to a model, in no provider's terms."""

    # The user's message is these three, joined. Each begins or ends with its own separator.
    prompt: str
    chunk: str = ""
    follow_up: str = ""
    picture: Picture | None = None
    system: str = ""
    # After the user's message: the model's turn, then ours, and so on.
    later_turns: tuple[str, ...] = ()
    native_schema: str = ""
    is_strict: bool = False
    json_mode: bool = False
    effort: str = ""
    cap_tokens: int = 0
    streams: bool = False
    cache_style: CacheStyle | None = None
    breakpoints: Breakpoints = Breakpoints()

    @property
    def message(self) -> str:
        return self.prompt + self.chunk + self.follow_up

    @property
    def has_breakpoints(self) -> bool:
        # A blank part is refused.
        return bool(self.cache_style and self.breakpoints != Breakpoints() and self.chunk.strip())

    def later_roles(self, model_role: str) -> list[tuple[str, str]]:
        return [("user" if index % 2 else model_role, text) for index, text in enumerate(self.later_turns)]

    def text_content(self) -> str | list[Json]:
        """The user's message as OpenAI and Anthropic both take it."""
        if not (self.cache_style and self.has_breakpoints):
            return self.message
        mark = _BREAKPOINT_FIELDS[self.cache_style]
        parts = [
            (self.prompt, self.breakpoints.after_prompt),
            (self.chunk, self.breakpoints.after_chunk),
            (self.follow_up, False),
        ]
        return [{"type": "text", "text": text, **(mark if marked else {})} for text, marked in parts if text]


class HttpRequest(Struct, frozen=True, kw_only=True):
    path: str
    headers: dict[str, str]
    body: Json
    query: dict[str, str] = {}


class ChatReply(Struct, frozen=True, kw_only=True):
    """An answer that ended properly. It may still be empty."""

    text: str
    model: str
    is_from_ollama: bool = False


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def decode(event: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        try:
            return decoder.decode(event)
        except msgspec.DecodeError:
            # Servers written in Python send NaN and Infinity, which are not JSON. This makes them null.
            return decoder.decode(msgspec.json.encode(json.loads(event)))
    except (ValueError, RecursionError):
        raise Fault(FaultKind.COSTLY, "sent a reply that is not the JSON of its API") from None


def tokens(counts: Any, *path: str) -> int:
    """The figure at a path in a reply's usage. One that is missing or unusable is 0, and costs no answer."""
    return min(int(amount(counts, *path) or 0), _MOST_TOKENS)


def amount(counts: Any, *path: str) -> float | None:
    """The same with its fraction, and None if it is missing or unusable."""
    try:
        for name in path:
            counts = counts[name]
        figure = float(counts)
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    return figure if 0 <= figure < math.inf else None


def word(counts: Any, name: str) -> str:
    value = counts.get(name) if isinstance(counts, dict) else None
    return value if isinstance(value, str) else ""


def record_tokens(usage: Usage, *, sent: int, returned: int, cached: int, written: int = 0) -> None:
    """A stream may give its counts more than once, as they grow."""
    usage.input_tokens = max(usage.input_tokens, sent)
    usage.output_tokens = max(usage.output_tokens, returned)
    usage.cached_tokens = max(usage.cached_tokens, cached)
    usage.cache_write_tokens = max(usage.cache_write_tokens, written)


def error_in_reply(error: object, profile: Profile, *, had_output: bool) -> Fault:
    """A model that had begun to write is probably charged for, so it gets few retries."""
    fault = inner_fault(error, profile)
    if had_output and fault.kind in (FaultKind.PASSING, FaultKind.RATE_LIMITED):
        fault.kind = FaultKind.COSTLY
    return fault


def refused(reason: str) -> Fault:
    return Fault(FaultKind.FINAL, f"refused to answer: {reason}")


def unfinished(reason: str | None) -> Fault:
    # With no reason at all, the stream from the model broke, which may pass.
    kind = FaultKind.FINAL if reason else FaultKind.COSTLY
    return Fault(kind, f"did not finish its answer (finish reason: {reason or 'none'})")
