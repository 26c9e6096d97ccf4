"""OpenAI's chat completions, which most providers speak."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import Fault, Kind, inner_fault
from chunkchef.service.providers.profiles import Profile
from chunkchef.service.providers.types import Endpoint
from chunkchef.service.providers.wire import messages
from chunkchef.service.providers.wire.messages import NO_EFFORT, Chat, Json, Reply, Request
from chunkchef.v1.job_pb2 import Usage

_DONE = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_CUT_OFF = ("length", "model_length", "max_tokens", "repetition_truncation")
_BROKEN_OFF = ("error", "insufficient_system_resource", "aborted")


def request(endpoint: Endpoint, profile: Profile, chat: Chat) -> Request:
    content = chat.text_content()
    if chat.picture:
        url = messages.data_url(chat.picture.data, chat.picture.media_type)
        content = [{"type": "text", "text": chat.lead}, {"type": "image_url", "image_url": {"url": url}}]
    turns: list[Json] = [{"role": "system", "content": chat.system}] if chat.system else []
    turns.append({"role": "user", "content": content})
    turns += [{"role": role, "content": text} for role, text in chat.later_roles("assistant")]
    body: Json = {"model": endpoint.model, "messages": turns}
    if chat.cap_tokens:
        body[profile.cap_field] = chat.cap_tokens
    if chat.effort:
        body |= _effort_fields(chat.effort, profile)
    if chat.native_schema:
        schema = {"name": "answer", "strict": chat.is_strict, "schema": msgspec.Raw(chat.native_schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif chat.json_mode:
        body["response_format"] = {"type": "json_object"}
    if profile.takes_cache_key:
        body["prompt_cache_key"] = hashlib.blake2b(
            (chat.system + chat.lead).encode(), digest_size=16
        ).hexdigest()
    if profile.is_router:
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
        if chat.native_schema:
            body["provider"] = {"require_parameters": True}
    return Request(path="/chat/completions", headers=messages.bearer(endpoint.api_key), body=body)


def _effort_fields(effort: str, profile: Profile) -> Json:
    fields: Json = {"reasoning_effort": effort} if profile.takes_effort else {}
    if not profile.has_thinking_switch:
        return fields
    return (
        {"thinking": {"type": "disabled"}}
        if effort == NO_EFFORT
        else {"thinking": {"type": "enabled"}} | fields
    )


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    # Mistral's reasoning models give a list of thinking and text parts.
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(Struct):
    cached_tokens: float | None = None
    reasoning_tokens: float | None = None


class _Usage(Struct):
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    prompt_cache_hit_tokens: float | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Completion(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_Completion, strict=False)


def reply(body: bytes, profile: Profile, usage: Usage) -> Reply:
    completion = _DECODER.decode(body)
    _count(completion.usage or _Usage(), profile, usage)
    if completion.error or not completion.choices:
        raise inner_fault(completion.error or msgspec.json.decode(body), profile)
    choice = completion.choices[0]
    if choice.error:
        raise inner_fault(choice.error, profile)
    message = choice.message or _Message()
    text = message.content or ""
    if not isinstance(text, str):
        text = "".join(part.text for part in text if part.type == "text")
    if message.refusal or choice.finish_reason == "content_filter":
        raise messages.refused(message.refusal or "content filter")
    if profile.refusal_as_content and text.startswith(profile.refusal_as_content):
        raise messages.refused(profile.refusal_as_content)
    if choice.finish_reason in _CUT_OFF:
        raise messages.cut_off()
    if choice.finish_reason in _BROKEN_OFF:
        raise Fault(Kind.PASSING, f"broke off its answer (finish reason: {choice.finish_reason})")
    if choice.finish_reason not in _DONE:
        raise messages.unfinished(choice.finish_reason)
    is_ollama = completion.system_fingerprint == "fp_ollama"
    return Reply(text=text, model=completion.model or "", may_cut_input=is_ollama)


def _count(counts: _Usage, profile: Profile, usage: Usage) -> None:
    returned = counts.completion_tokens or 0
    if profile.counts_reasoning_apart:
        returned += (counts.completion_tokens_details or _Details()).reasoning_tokens or 0
    cached = (counts.prompt_tokens_details or _Details()).cached_tokens or counts.prompt_cache_hit_tokens
    messages.count_tokens(usage, counts.prompt_tokens or 0, returned, cached or 0)
