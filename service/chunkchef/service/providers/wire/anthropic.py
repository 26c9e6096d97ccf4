"""Anthropic's Messages API."""

from typing import Any

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import CutOff, Fault, FaultKind
from chunkchef.service.providers.profiles import Profile
from chunkchef.service.providers.types import Endpoint, Receipt
from chunkchef.service.providers.wire import common
from chunkchef.service.providers.wire.common import (
    NO_EFFORT,
    ChatReply,
    ChatRequest,
    HttpRequest,
    Json,
    ReplyEvents,
    tokens,
)
from chunkchef.v1.job_pb2 import Usage

API_VERSION = "2026-10-21"


def request(endpoint: Endpoint, profile: Profile, chat: ChatRequest) -> HttpRequest:
    content = chat.text_content()
    if chat.picture:
        source = {"type": "base64", "media_type": chat.picture.media_type, "data": chat.picture.data}
        content = [{"type": "image", "source": source}, {"type": "text", "text": chat.message}]
    turns: list[Json] = [{"role": "user", "content": content}]
    turns += [{"role": role, "content": text} for role, text in chat.later_roles("assistant")]
    body: Json = {"model": endpoint.model, "max_tokens": chat.cap_tokens, "messages": turns}
    if chat.streams:
        body["stream"] = True
    if endpoint.service_tier:
        body["service_tier"] = endpoint.service_tier
    if chat.system:
        body["system"] = chat.system
    output: Json = {}
    if chat.effort == NO_EFFORT:
        # Several models refuse to have thinking switched off.
        output["effort"] = "low"
    elif chat.effort:
        output["effort"] = chat.effort
        body["thinking"] = {"type": "adaptive"}
    if chat.native_schema:
        output["format"] = {"type": "json_schema", "schema": msgspec.Raw(chat.native_schema)}
    if output:
        body["output_config"] = output
    headers = {"x-api-key": endpoint.api_key, "anthropic-version": API_VERSION}
    return HttpRequest(path="/messages", headers=headers, body=body)


class _AnthropicBlock(Struct):
    """A block of the answer, or in a stream the next piece of one, or of the message."""

    type: str = ""
    text: str = ""
    stop_reason: str | None = None


class _AnthropicEvent(Struct):
    """A whole message, or an event of a streamed one."""

    message: "_AnthropicEvent | None" = None
    content: list[_AnthropicBlock] | None = None
    content_block: _AnthropicBlock | None = None
    delta: _AnthropicBlock | None = None
    stop_reason: str | None = None
    model: str | None = None
    usage: Any = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_AnthropicEvent, strict=False)


async def reply(events: ReplyEvents, profile: Profile, receipt: Receipt) -> ChatReply:
    usage = receipt.usage
    texts: list[str] = []
    model, stop_reason = "", None
    async for data in events:
        event = common.decode(data, _DECODER)
        event = event.message or event
        model = event.model or model
        if event.usage:
            _record_tokens(event.usage, usage)
            receipt.service_tier = common.word(event.usage, "service_tier") or receipt.service_tier
        if event.error:
            raise common.error_in_reply(event.error, profile, had_output=any(texts))
        blocks = [*(event.content or ()), event.content_block, event.delta]
        texts += [block.text for block in blocks if block and block.type in ("text", "text_delta")]
        stop_reason = (event.delta or event).stop_reason or stop_reason
    receipt.has_final_counts = bool(stop_reason and usage.input_tokens)
    if stop_reason in ("max_tokens", "model_context_window_exceeded"):
        raise CutOff
    if stop_reason == "refusal":
        raise common.refused("content filter")
    if stop_reason == "schema_enforcement_failed":
        raise Fault(FaultKind.COSTLY, "could not keep its answer to the schema")
    if stop_reason not in ("end_turn", "stop_sequence"):
        raise common.unfinished(stop_reason)
    return ChatReply(text="".join(texts), model=model)


def _record_tokens(counts: Any, usage: Usage) -> None:
    cached = tokens(counts, "cache_read_input_tokens")
    written = tokens(counts, "cache_creation_input_tokens")
    sent, returned = tokens(counts, "input_tokens") + cached + written, tokens(counts, "output_tokens")
    common.record_tokens(usage, sent=sent, returned=returned, cached=cached, written=written)
