"""What the wire protocols have in common."""

import base64
from typing import Any

from msgspec import Struct

from chunkchef.service.documents import Picture
from chunkchef.service.providers.faults import Fault, Kind
from chunkchef.v1.job_pb2 import Usage

Json = dict[str, Any]

NO_EFFORT = "none"
_MOST_TOKENS = 2**31


class Chat(Struct, frozen=True, kw_only=True):
    """A request to a model, in no provider's terms."""

    # The user's message is `lead + text`. The lead is the same for every chunk, so it can be cached.
    lead: str
    text: str = ""
    picture: Picture | None = None
    system: str = ""
    # The model's turn and ours, by turns, after the user's message.
    later_turns: tuple[str, ...] = ()
    native_schema: str = ""
    is_strict: bool = False
    json_mode: bool = False
    effort: str = ""
    cap_tokens: int = 0
    marks_cache: bool = False

    def later_roles(self, model_role: str) -> list[tuple[str, str]]:
        return [("user" if index % 2 else model_role, text) for index, text in enumerate(self.later_turns)]

    def text_content(self) -> str | list[Json]:
        """The user's message as OpenAI and Anthropic both take it."""
        if not (self.marks_cache and self.text.strip()):
            return self.lead + self.text
        return [
            {"type": "text", "text": self.lead, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": self.text},
        ]


class Request(Struct, frozen=True, kw_only=True):
    path: str
    headers: dict[str, str]
    body: Json


class Reply(Struct, frozen=True, kw_only=True):
    """An answer that ended properly. It may still be empty."""

    text: str
    model: str
    # From Ollama, which cuts a long prompt to fit and says nothing.
    may_cut_input: bool = False


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def count_tokens(usage: Usage, sent: float, returned: float, cached: float) -> None:
    usage.input_tokens, usage.output_tokens, usage.cached_tokens = (
        int(min(max(count, 0), _MOST_TOKENS)) for count in (sent, returned, cached)
    )


def cut_off() -> Fault:
    return Fault(Kind.TOO_LONG, "cut off its answer at the output limit")


def refused(reason: str) -> Fault:
    return Fault(Kind.FINAL, f"refused to answer: {reason}")


def unfinished(reason: str | None) -> Fault:
    # With no reason at all, the stream from the model broke, which may pass.
    kind = Kind.FINAL if reason else Kind.COSTLY
    return Fault(kind, f"did not finish its answer (finish reason: {reason or 'none'})")
