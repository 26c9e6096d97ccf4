"""Anthropic's Messages API."""

from typing import Any

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import Fault, Kind, inner_fault
from chunkchef.service.providers.profiles import Profile
from chunkchef.service.providers.types import Endpoint
from chunkchef.service.providers.wire import messages
from chunkchef.service.providers.wire.messages import NO_EFFORT, Chat, Json, Reply, Request
from chunkchef.v1.job_pb2 import Usage

API_VERSION = "2026-10-21"


def request(endpoint: Endpoint, profile: Profile, chat: Chat) -> Request:
    content = chat.text_content()
    if chat.picture:
        source = {"type": "base64", "media_type": chat.picture.media_type, "data": chat.picture.data}
        content = [{"type": "image", "source": source}, {"type": "text", "text": chat.lead}]
    turns: list[Json] = [{"role": "user", "content": content}]
    turns += [{"role": role, "content": text} for role, text in chat.later_roles("assistant")]
    body: Json = {"model": endpoint.model, "max_tokens": chat.cap_tokens, "messages": turns}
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
    return Request(path="/messages", headers=headers, body=body)


class _Block(Struct):
    type: str = ""
    text: str = ""


class _Usage(Struct):
    input_tokens: float | None = None
    output_tokens: float | None = None
    cache_read_input_tokens: float | None = None
    cache_creation_input_tokens: float | None = None


class _Message(Struct):
    content: list[_Block] | None = None
    stop_reason: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_Message, strict=False)


def reply(body: bytes, profile: Profile, usage: Usage) -> Reply:
    message = _DECODER.decode(body)
    counts = message.usage or _Usage()
    cached = counts.cache_read_input_tokens or 0
    sent = (counts.input_tokens or 0) + cached + (counts.cache_creation_input_tokens or 0)
    messages.count_tokens(usage, sent, counts.output_tokens or 0, cached)
    if message.error:
        raise inner_fault(message.error, profile)
    if message.stop_reason in ("max_tokens", "model_context_window_exceeded"):
        raise messages.cut_off()
    if message.stop_reason == "refusal":
        raise messages.refused("content filter")
    if message.stop_reason == "schema_enforcement_failed":
        raise Fault(Kind.COSTLY, "could not keep its answer to the schema")
    if message.stop_reason not in ("end_turn", "stop_sequence"):
        raise messages.unfinished(message.stop_reason)
    text = "".join(block.text for block in message.content or () if block.type == "text")
    return Reply(text=text, model=message.model or "")
