"""Gemini's generateContent."""

from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import inner_fault
from chunkchef.service.providers.profiles import Profile
from chunkchef.service.providers.types import Endpoint
from chunkchef.service.providers.wire import messages
from chunkchef.service.providers.wire.messages import NO_EFFORT, Chat, Json, Reply, Request
from chunkchef.v1.job_pb2 import Usage

_BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "LANGUAGE")
# Models before Gemini 3 have a budget in place of levels.
_BUDGET_TOKENS = {NO_EFFORT: 0, "minimal": 512, "low": 1024, "medium": 8192, "high": 24576, "xhigh": 24576}


def request(endpoint: Endpoint, profile: Profile, chat: Chat) -> Request:
    model = endpoint.model.removeprefix("models/")
    parts: list[Json] = [{"text": chat.lead + chat.text}]
    if chat.picture:
        parts.insert(0, {"inlineData": {"mimeType": chat.picture.media_type, "data": chat.picture.data}})
    turns: list[Json] = [{"role": "user", "parts": parts}]
    turns += [{"role": role, "parts": [{"text": text}]} for role, text in chat.later_roles("model")]
    body: Json = {"contents": turns}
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
    path = f"/models/{quote(model, safe='')}:generateContent"
    return Request(path=path, headers={"x-goog-api-key": endpoint.api_key}, body=body)


def _thinking(model: str, effort: str) -> Json:
    if model.startswith("gemini-2") and effort in _BUDGET_TOKENS:
        return {"thinkingBudget": _BUDGET_TOKENS[effort]}
    return {"thinkingLevel": "MINIMAL" if effort == NO_EFFORT else effort.upper()}


class _Part(Struct):
    text: str = ""
    thought: bool = False


class _Content(Struct):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str = ""


class _Usage(Struct, rename="camel"):
    prompt_token_count: float = 0
    cached_content_token_count: float = 0
    candidates_token_count: float = 0
    thoughts_token_count: float = 0


class _Response(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Usage | None = None
    model_version: str | None = None
    error: Any = None


_DECODER = msgspec.json.Decoder(_Response, strict=False)


def reply(body: bytes, profile: Profile, usage: Usage) -> Reply:
    response = _DECODER.decode(body)
    counts = response.usage_metadata or _Usage()
    returned = counts.candidates_token_count + counts.thoughts_token_count
    messages.count_tokens(usage, counts.prompt_token_count, returned, counts.cached_content_token_count)
    if response.error:
        raise inner_fault(response.error, profile)
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        raise messages.refused(response.prompt_feedback.block_reason)
    candidate = response.candidates[0] if response.candidates else _Candidate()
    if candidate.finish_reason in ("MAX_TOKENS", "CONTINUATION"):
        raise messages.cut_off()
    if candidate.finish_reason in _BLOCKED:
        raise messages.refused(candidate.finish_reason)
    if candidate.finish_reason != "STOP":
        raise messages.unfinished(candidate.finish_reason)
    text = "".join(part.text for part in (candidate.content or _Content()).parts if not part.thought)
    return Reply(text=text, model=response.model_version or "")
