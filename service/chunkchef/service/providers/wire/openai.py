"""OpenAI's chat completions, which most providers speak."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import CutOff, Fault, FaultKind
from chunkchef.service.providers.profiles import CacheStyle, Profile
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

_GROK_TICKS_PER_USD = 10**10
_DONE = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_CUT_OFF = ("length", "model_length", "max_tokens", "repetition_truncation")
_BROKEN_OFF = ("error", "insufficient_system_resource", "aborted")


def request(endpoint: Endpoint, profile: Profile, chat: ChatRequest) -> HttpRequest:
    content = chat.text_content()
    if chat.picture:
        url = common.data_url(chat.picture.data, chat.picture.media_type)
        content = [{"type": "text", "text": chat.message}, {"type": "image_url", "image_url": {"url": url}}]
    turns: list[Json] = [{"role": "system", "content": chat.system}] if chat.system else []
    turns.append({"role": "user", "content": content})
    turns += [{"role": role, "content": text} for role, text in chat.later_roles("assistant")]
    body: Json = {"model": endpoint.model, "messages": turns}
    if chat.cap_tokens:
        body[profile.cap_field] = chat.cap_tokens
    if endpoint.service_tier:
        body["service_tier"] = endpoint.service_tier
    if chat.effort:
        body |= _effort_fields(chat.effort, profile)
    if chat.native_schema:
        schema = {"name": "answer", "strict": chat.is_strict, "schema": msgspec.Raw(chat.native_schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif chat.json_mode:
        body["response_format"] = {"type": "json_object"}
    if chat.streams:
        body["stream"] = True
        if profile.takes_stream_options:
            body["stream_options"] = {"include_usage": True}
    if chat.cache_style is CacheStyle.OPENAI:
        # Otherwise OpenAI writes each whole message to its cache, at a surcharge, and none is read again.
        body["prompt_cache_options"] = {"mode": "explicit"}
    if profile.takes_cache_key or (chat.cache_style is CacheStyle.OPENAI and chat.has_breakpoints):
        body["prompt_cache_key"] = hashlib.blake2b(
            (chat.system + chat.prompt).encode(), digest_size=16
        ).hexdigest()
    if profile.is_router:
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
        if chat.native_schema:
            body["provider"] = {"require_parameters": True}
    return HttpRequest(path="/chat/completions", headers=common.bearer(endpoint.api_key), body=body)


def _effort_fields(effort: str, profile: Profile) -> Json:
    fields: Json = {"reasoning_effort": effort} if profile.takes_effort else {}
    if not profile.has_thinking_switch:
        return fields
    return (
        {"thinking": {"type": "disabled"}}
        if effort == NO_EFFORT
        else {"thinking": {"type": "enabled"}} | fields
    )


class _OpenAiPart(Struct):
    type: str = "text"
    text: str = ""


class _OpenAiMessage(Struct):
    # Mistral's reasoning models give a list of thinking and text parts.
    content: str | list[_OpenAiPart] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _OpenAiChoice(Struct):
    message: _OpenAiMessage | None = None
    delta: _OpenAiMessage | None = None
    finish_reason: str | None = None
    error: Any = None


class _OpenAiEvent(Struct):
    """A whole completion, or a piece of a streamed one."""

    choices: list[_OpenAiChoice] | None = None
    model: str | None = None
    usage: Any = None
    service_tier: Any = None
    system_fingerprint: str | None = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_OpenAiEvent, strict=False)


async def reply(events: ReplyEvents, profile: Profile, receipt: Receipt) -> ChatReply:
    usage = receipt.usage
    texts: list[str] = []
    refusal = model = ""
    finish_reason = None
    is_from_ollama = has_choice = False
    data = b"null"
    async for data in events:
        event = common.decode(data, _DECODER)
        model = event.model or model
        is_from_ollama |= event.system_fingerprint == "fp_ollama"
        if event.usage:
            _record_tokens(event.usage, profile, usage)
            _record_cost(event.usage, usage)
        # Mistral names the tier among its counts.
        tier = event.service_tier if isinstance(event.service_tier, str) else ""
        receipt.service_tier = tier or common.word(event.usage, "service_tier") or receipt.service_tier
        choice = event.choices[0] if event.choices else None
        if error := event.error or (choice and choice.error):
            raise common.error_in_reply(error, profile, had_output=any(texts))
        if choice:
            has_choice = True
            message = choice.delta or choice.message or _OpenAiMessage()
            texts.append(message.text)
            refusal += message.refusal or ""
            finish_reason = choice.finish_reason or finish_reason
    receipt.has_final_counts = bool(finish_reason and usage.input_tokens)
    if not has_choice:
        # Mistral and LM Studio do not put their errors under "error".
        raise common.error_in_reply(common.decode(data, common.ANY_JSON), profile, had_output=False)
    text = "".join(texts)
    if refusal or finish_reason == "content_filter":
        raise common.refused(refusal or "content filter")
    if profile.refusal_as_content and text.startswith(profile.refusal_as_content):
        raise common.refused(profile.refusal_as_content)
    if finish_reason in _CUT_OFF:
        raise CutOff
    if finish_reason in _BROKEN_OFF:
        kind = FaultKind.COSTLY if text else FaultKind.PASSING
        raise Fault(kind, f"broke off its answer (finish reason: {finish_reason})")
    if finish_reason not in _DONE:
        raise common.unfinished(finish_reason)
    return ChatReply(text=text, model=model, is_from_ollama=is_from_ollama)


def _record_tokens(counts: Any, profile: Profile, usage: Usage) -> None:
    returned = tokens(counts, "completion_tokens")
    if profile.counts_reasoning_apart:
        returned += tokens(counts, "completion_tokens_details", "reasoning_tokens")
    cached = tokens(counts, "prompt_tokens_details", "cached_tokens") or tokens(
        counts, "prompt_cache_hit_tokens"
    )
    sent = tokens(counts, "prompt_tokens")
    written = tokens(counts, "prompt_tokens_details", "cache_write_tokens")
    common.record_tokens(usage, sent=sent, returned=returned, cached=cached, written=written)


def _record_cost(counts: Any, usage: Usage) -> None:
    if (ticks := common.amount(counts, "cost_in_usd_ticks")) is not None:
        usage.cost_usd = ticks / _GROK_TICKS_PER_USD
    elif (cost := common.amount(counts, "cost")) is not None:
        # With the user's own key at the model's host, OpenRouter's `cost` is only its fee.
        hosts = (
            common.amount(counts, "cost_details", "upstream_inference_cost") if counts.get("is_byok") else 0
        )
        if hosts is not None:
            usage.cost_usd = cost + hosts
