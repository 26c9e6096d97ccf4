"""Gemini's generateContent."""

from typing import Any
from urllib.parse import quote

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

_BLOCKED = ("SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "LANGUAGE")
# Models before Gemini 3 have a budget in place of levels.
_BUDGET_TOKENS = {NO_EFFORT: 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576}


def request(endpoint: Endpoint, profile: Profile, chat: ChatRequest) -> HttpRequest:
    model = endpoint.model.removeprefix("models/")
    parts: list[Json] = [{"text": chat.message}]
    if chat.picture:
        parts.insert(0, {"inlineData": {"mimeType": chat.picture.media_type, "data": chat.picture.data}})
    turns: list[Json] = [{"role": "user", "parts": parts}]
    turns += [{"role": role, "parts": [{"text": text}]} for role, text in chat.later_roles("model")]
    body: Json = {"contents": turns}
    if endpoint.service_tier:
        body["serviceTier"] = endpoint.service_tier
    if chat.system:
        body["systemInstruction"] = {"parts": [{"text": chat.system}]}
    config: Json = {}
    if chat.cap_tokens:
        config["maxOutputTokens"] = chat.cap_tokens
    if chat.effort:
        config["thinkingConfig"] = _thinking(model, chat.effort)
    if chat.native_schema or chat.json_mode:
        config["responseMimeType"] = "application/json"
    if chat.native_schema:
        config["responseJsonSchema"] = msgspec.Raw(chat.native_schema)
    if config:
        body["generationConfig"] = config
    method, query = ("streamGenerateContent", {"alt": "sse"}) if chat.streams else ("generateContent", {})
    path = f"/models/{quote(model, safe='')}:{method}"
    return HttpRequest(path=path, query=query, headers={"x-goog-api-key": endpoint.api_key}, body=body)


def _thinking(model: str, effort: str) -> Json:
    if model.startswith("gemini-2") and effort in _BUDGET_TOKENS:
        return {"thinkingBudget": _BUDGET_TOKENS[effort]}
    return {"thinkingLevel": "MINIMAL" if effort == NO_EFFORT else effort.upper()}


class _GeminiPart(Struct):
    text: str = ""
    thought: bool = False


class _GeminiContent(Struct):
    parts: list[_GeminiPart] = []


class _GeminiCandidate(Struct, rename="camel"):
    content: _GeminiContent | None = None
    finish_reason: str | None = None


class _GeminiFeedback(Struct, rename="camel"):
    block_reason: str = ""


class _GeminiEvent(Struct, rename="camel"):
    """A whole response, or a piece of a streamed one."""

    candidates: list[_GeminiCandidate] | None = None
    prompt_feedback: _GeminiFeedback | None = None
    usage_metadata: Any = None
    model_version: str | None = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_GeminiEvent, strict=False)


async def reply(events: ReplyEvents, profile: Profile, receipt: Receipt) -> ChatReply:
    usage = receipt.usage
    texts: list[str] = []
    model, finish_reason = "", None
    async for data in events:
        event = common.decode(data, _DECODER)
        model = event.model_version or model
        _record_tokens(event.usage_metadata, usage)
        receipt.service_tier = common.word(event.usage_metadata, "serviceTier") or receipt.service_tier
        if event.error:
            raise common.error_in_reply(event.error, profile, had_output=any(texts))
        if event.prompt_feedback and event.prompt_feedback.block_reason:
            raise common.refused(event.prompt_feedback.block_reason)
        candidate = event.candidates[0] if event.candidates else _GeminiCandidate()
        texts += [part.text for part in (candidate.content or _GeminiContent()).parts if not part.thought]
        finish_reason = candidate.finish_reason or finish_reason
    receipt.has_final_counts = bool(finish_reason and usage.input_tokens)
    if finish_reason in ("MAX_TOKENS", "CONTINUATION"):
        raise CutOff
    if finish_reason == "RECITATION":
        # The filter against quoting published text strikes by chance: the same page often passes next time.
        raise Fault(FaultKind.COSTLY, "refused to answer: RECITATION")
    if finish_reason in _BLOCKED:
        raise common.refused(finish_reason)
    if finish_reason != "STOP":
        raise common.unfinished(finish_reason)
    return ChatReply(text="".join(texts), model=model)


def _record_tokens(counts: Any, usage: Usage) -> None:
    returned = tokens(counts, "candidatesTokenCount") + tokens(counts, "thoughtsTokenCount")
    cached = tokens(counts, "cachedContentTokenCount")
    common.record_tokens(usage, sent=tokens(counts, "promptTokenCount"), returned=returned, cached=cached)
