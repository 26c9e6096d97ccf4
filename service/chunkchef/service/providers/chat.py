"""The two things asked of a chat model: an answer about a chunk, and the text of a picture."""

from msgspec.structs import replace

from chunkchef.service.documents import Picture
from chunkchef.service.providers import instructions, schemas
from chunkchef.service.providers.fallbacks import ChatOptions
from chunkchef.service.providers.faults import Fault, FaultKind
from chunkchef.service.providers.optional_fields import with_nulls
from chunkchef.service.providers.profiles import PROFILES, SchemaSupport, Wire
from chunkchef.service.providers.prompt_cache import PromptCache
from chunkchef.service.providers.recent_counts import RecentCounts
from chunkchef.service.providers.schemas import SchemaForm
from chunkchef.service.providers.types import Endpoint, Load, ModelAnswer, Question, Receipt
from chunkchef.service.providers.wire import anthropic, gemini, openai
from chunkchef.service.providers.wire.common import (
    Breakpoints,
    ChatReply,
    ChatRequest,
    HttpRequest,
    ReplyEvents,
)
from chunkchef.service.thinking import without_thinking
from chunkchef.v1.job_pb2 import Usage

SEPARATOR = "\n---\n"
FOLLOW_UP_SEPARATOR = "\n--- follow-up ---\n"
_REQUESTS = {Wire.OPENAI: openai.request, Wire.ANTHROPIC: anthropic.request, Wire.GEMINI: gemini.request}
_REPLIES = {Wire.OPENAI: openai.reply, Wire.ANTHROPIC: anthropic.reply, Wire.GEMINI: gemini.reply}
_EMPTY = "gave an empty answer"


class ChatCall:
    """What both kinds of call share. `chat` and `usage` are those of the latest attempt."""

    model_calls = 1

    def __init__(self, endpoint: Endpoint, options: ChatOptions) -> None:
        self.endpoint = endpoint
        self.chat = ChatRequest(prompt="")
        self.usage = Usage()
        self.is_ollama = False
        self._profile = PROFILES[endpoint.provider]
        self._options = options

    def load(self) -> Load:
        raise NotImplementedError

    def request(self, endpoint: Endpoint) -> HttpRequest:
        options = self._options
        options.skip_known_refusals()
        self.chat = replace(self._chat(), streams=options.stream.value, cache_style=options.cache_style.value)
        return _REQUESTS[self._profile.wire](endpoint, self._profile, self.chat)

    async def result(self, events: ReplyEvents, receipt: Receipt) -> ChatReply:
        self.usage = receipt.usage
        reply = await _REPLIES[self._profile.wire](events, self._profile, receipt)
        self.is_ollama = reply.is_from_ollama
        self._accept(reply)
        self._options.remember_refusals()
        return reply

    def fall_back(self, fault: Fault) -> bool:
        return self._options.fall_back(fault)

    def _chat(self) -> ChatRequest:
        raise NotImplementedError

    def _accept(self, reply: ChatReply) -> None:
        """Raises a `Fault` if the reply holds no answer."""
        raise NotImplementedError


class QuestionCall(ChatCall):
    def __init__(
        self, endpoint: Endpoint, question: Question, refusals: RecentCounts, cache: PromptCache
    ) -> None:
        super().__init__(
            endpoint, ChatOptions(endpoint, refusals, question.reasoning_effort, question.schema)
        )
        self._question = question
        self._cache = cache
        self._breakpoints: Breakpoints | None = None

    def load(self) -> Load:
        question = self._question
        repair = question.repair.answer if question.repair else ""
        return Load(
            instructions=question.prompt + question.schema + question.follow_up + repair,
            chunk=question.chunk,
            is_follow_up=bool(question.follow_up),
            cap_tokens=question.max_output_tokens or self._profile.default_cap_tokens,
        )

    def answer(self, reply: ChatReply) -> ModelAnswer:
        schema = self._question.schema
        omits_nulls = (
            self.chat.native_schema and schemas.within_union_limit(schema, self._profile.schemas) != schema
        )
        return ModelAnswer(
            content=with_nulls(reply.text, schema) if omits_nulls else reply.text,
            model=reply.model or self.endpoint.model,
            repairable=bool(self._question.schema) and self._profile.schemas is not SchemaSupport.ALWAYS,
            warnings=(*self._effort_warnings(), *self._schema_warnings()),
        )

    def _chat(self) -> ChatRequest:
        question, profile, options = self._question, self._profile, self._options
        schema, form, repair = question.schema, options.schema_form.value, question.repair
        is_native = form is SchemaForm.NATIVE
        is_in_words = schema and (not is_native or profile.schemas is SchemaSupport.WITH_WORDS)
        if options.cache_style.value and self._breakpoints is None:
            self._breakpoints = self._cache.breakpoints(options.model_key, question)
        native_schema = schemas.within_union_limit(schema, profile.schemas) if is_native else schema
        if is_native and profile.splits_enums:
            native_schema = schemas.with_enums_split(native_schema)
        cap_tokens = question.max_output_tokens or profile.default_cap_tokens
        return ChatRequest(
            prompt=question.prompt + SEPARATOR,
            chunk=question.chunk,
            follow_up=question.follow_up and FOLLOW_UP_SEPARATOR + question.follow_up,
            system=instructions.schema_in_words(schema, question.whole) if is_in_words else "",
            later_turns=(repair.answer, instructions.repair_request(repair)) if repair else (),
            native_schema=native_schema if is_native else "",
            is_strict=is_native and (profile.schemas is SchemaSupport.ALWAYS or schemas.is_strict(schema)),
            json_mode=form is SchemaForm.JSON_MODE,
            effort=options.effort.value,
            cap_tokens=min(cap_tokens, profile.highest_cap_tokens or cap_tokens),
            breakpoints=self._breakpoints or Breakpoints(),
        )

    def _accept(self, reply: ChatReply) -> None:
        if not without_thinking(reply.text):
            raise Fault(FaultKind.EMPTY, _EMPTY)
        if self._options.cache_style.value:
            self._cache.note_answer(self._options.model_key, self._question)

    def _effort_warnings(self) -> list[str]:
        effort = self._options.effort
        if not effort.was_refused:
            return []
        instead = f"with {effort.value!r}" if effort.value else "without it"
        wanted = self._question.reasoning_effort
        return [f"{self.endpoint.model} refused reasoningEffort {wanted!r}, so it was asked {instead}"]

    def _schema_warnings(self) -> list[str]:
        schema = self._question.schema
        if self._options.schema_form.was_refused:
            return [f"{self.endpoint.model} refused the schema as structured output, so it went in words"]
        if excess := schema and schemas.passed_limit(schema, self._profile.schemas):
            return [f"the schema has {excess}, so it went to {self._profile.name} in words"]
        return []


class TranscriptionCall(ChatCall):
    # It counts as an OCR page.
    model_calls = 0

    def __init__(self, endpoint: Endpoint, picture: Picture, refusals: RecentCounts) -> None:
        super().__init__(endpoint, ChatOptions(endpoint, refusals))
        self._picture = picture
        self._was_empty = False

    def load(self) -> Load:
        return Load(pages=1, cap_tokens=self._profile.default_cap_tokens)

    def _chat(self) -> ChatRequest:
        cap_tokens = self._profile.default_cap_tokens
        return ChatRequest(prompt=instructions.TRANSCRIPTION, picture=self._picture, cap_tokens=cap_tokens)

    def _accept(self, reply: ChatReply) -> None:
        # Silence twice over is taken for a blank page. Thinking with no answer after it never is.
        if not without_thinking(reply.text) and (reply.text.strip() or not self._was_empty):
            self._was_empty = True
            raise Fault(FaultKind.EMPTY, _EMPTY)
        self.usage.ocr_pages = 1
