"""The two things asked of a chat model: an answer about a chunk, and the text of a picture."""

import re
from collections.abc import Hashable

from chunkchef.service.documents import Picture
from chunkchef.service.providers import instructions, schemas
from chunkchef.service.providers.faults import NAMES_EFFORT, NAMES_FORMAT, Fault, Kind
from chunkchef.service.providers.memory import Memory
from chunkchef.service.providers.profiles import PROFILES, Native, Wire
from chunkchef.service.providers.schemas import Form
from chunkchef.service.providers.transport import key_digest
from chunkchef.service.providers.types import Answer, Endpoint, Question
from chunkchef.service.providers.wire import anthropic, gemini, openai
from chunkchef.service.providers.wire.messages import Chat, Request
from chunkchef.service.thinking import without_thinking
from chunkchef.v1.job_pb2 import Usage

SEPARATOR = "\n---\n"
# About 1,024 tokens. No provider caches less.
_SHORTEST_CACHED_CHARS = 4000
_REQUESTS = {Wire.OPENAI: openai.request, Wire.ANTHROPIC: anthropic.request, Wire.GEMINI: gemini.request}
_REPLIES = {Wire.OPENAI: openai.reply, Wire.ANTHROPIC: anthropic.reply, Wire.GEMINI: gemini.reply}
_EMPTY = "gave an empty answer"
_WINDOWS_TOKENS = [2**power for power in range(11, 19)]
_WINDOW_SLACK_TOKENS = 4
# Tokenizers cut at least at spaces and after three digits, so each of these takes a token or more.
_LEAST_TOKEN = re.compile(r"[0-9]{1,3}|[^\s0-9]+")


class QuestionExchange:
    """`refusals` holds the options that a key's model rejected; `prompts`, what it was lately asked."""

    model_calls = 1

    def __init__(self, endpoint: Endpoint, question: Question, refusals: Memory, prompts: Memory) -> None:
        self._question = question
        self._refusals = refusals
        self._prompts = prompts
        self._profile = PROFILES[endpoint.provider]
        self._model = endpoint.model
        self._key_digest = key_digest(endpoint)
        effort = question.reasoning_effort.strip().lower()
        self._wanted_effort = self._effort = self._profile.efforts.get(effort, effort)
        self._forms = schemas.forms(question.schema, self._profile.native) if question.schema else ()
        self._rejected: list[Hashable] = []

    def request(self, endpoint: Endpoint) -> Request:
        question, profile = self._question, self._profile
        self._drop_known_refusals()
        form = self._forms[0] if self._forms else None
        is_native = form is Form.NATIVE
        cap_tokens = question.max_output_tokens or profile.default_cap_tokens
        repair = question.repair
        chat = Chat(
            lead=question.prompt + SEPARATOR,
            text=question.chunk,
            system=instructions.schema_in_words(question.schema, question.whole) if self._is_in_words else "",
            later_turns=(repair.answer, instructions.complaint(repair)) if repair else (),
            native_schema=question.schema if is_native else "",
            is_strict=is_native and (profile.native is Native.ALWAYS or schemas.is_strict(question.schema)),
            json_mode=form is Form.JSON_MODE,
            effort=self._effort,
            cap_tokens=min(cap_tokens, profile.highest_cap_tokens or cap_tokens),
            # Writing to the cache costs extra, so a prompt is marked only once it has proved to recur.
            marks_cache=self._can_be_marked and self._prompt_fact in self._prompts,
        )
        return _REQUESTS[profile.wire](endpoint, profile, chat)

    def result(self, body: bytes, usage: Usage) -> Answer:
        reply = _REPLIES[self._profile.wire](body, self._profile, usage)
        if reply.may_cut_input and self._was_cut_to(usage.input_tokens):
            cause = f"cut the input to its context length of about {usage.input_tokens:,} tokens"
            raise Fault(Kind.TOO_LONG, cause)
        if not without_thinking(reply.text):
            raise Fault(Kind.EMPTY, _EMPTY)
        # Only an answer proves that the dropped options were what the provider objected to.
        for fact in self._rejected:
            self._refusals.add(fact)
        if self._can_be_marked:
            self._prompts.add(self._prompt_fact)
        warnings: tuple[str, ...] = ()
        if self._effort != self._wanted_effort:
            effort = self._question.reasoning_effort
            warnings = (f"{self._model} refused reasoningEffort {effort!r}, so it was asked without it",)
        model = reply.model or self._model
        repairable = bool(self._forms) and self._profile.native is not Native.ALWAYS
        return Answer(content=reply.text, model=model, repairable=repairable, warnings=warnings)

    def adapt(self, fault: Fault) -> bool:
        # A model's own name may hold a word such as "thinking".
        clues = re.sub(rf"(?<!\w){re.escape(self._model)}(?!\w)", "", fault.clues)
        if self._effort and NAMES_EFFORT.search(clues):
            self._rejected.append(self._fact(self._effort))
            self._effort = ""
        elif len(self._forms) > 1 and NAMES_FORMAT.search(clues):
            self._rejected.append(self._form_fact)
            self._forms = self._forms[1:]
        else:
            return False
        return True

    def _was_cut_to(self, input_tokens: int) -> bool:
        """A count that fills a window may be chance, and a low one a cached prefix. Both together are not."""
        if all(abs(input_tokens - window) > _WINDOW_SLACK_TOKENS for window in _WINDOWS_TOKENS):
            return False
        question = self._question
        texts = (question.prompt, question.chunk)
        return sum(len(_LEAST_TOKEN.findall(text)) for text in texts) > input_tokens

    def _drop_known_refusals(self) -> None:
        if self._effort and self._fact(self._effort) in self._refusals:
            self._effort = ""
        while len(self._forms) > 1 and self._form_fact in self._refusals:
            self._forms = self._forms[1:]

    def _fact(self, *about: Hashable) -> Hashable:
        return self._key_digest, self._model, hash(about)

    @property
    def _form_fact(self) -> Hashable:
        return self._fact(self._forms[0], self._question.schema)

    @property
    def _prompt_fact(self) -> Hashable:
        return self._fact(self._question.prompt, self._question.schema, self._question.whole)

    @property
    def _is_in_words(self) -> bool:
        if not self._forms:
            return False
        return self._forms[0] is not Form.NATIVE or self._profile.native is Native.WITH_WORDS

    @property
    def _can_be_marked(self) -> bool:
        prefix = self._profile.cache_mark_prefix
        fixed_chars = len(self._question.prompt) + len(self._question.schema)
        return prefix is not None and self._model.startswith(prefix) and fixed_chars >= _SHORTEST_CACHED_CHARS


class PictureExchange:
    model_calls = 0

    def __init__(self, endpoint: Endpoint, picture: Picture) -> None:
        self._profile = PROFILES[endpoint.provider]
        self._picture = picture
        self._was_empty = False

    def request(self, endpoint: Endpoint) -> Request:
        chat = Chat(
            lead=instructions.TRANSCRIPTION,
            picture=self._picture,
            cap_tokens=self._profile.default_cap_tokens,
        )
        return _REQUESTS[self._profile.wire](endpoint, self._profile, chat)

    def result(self, body: bytes, usage: Usage) -> str:
        reply = _REPLIES[self._profile.wire](body, self._profile, usage)
        text = without_thinking(reply.text)
        # Silence twice over is taken for a blank page. Thinking with no answer after it never is.
        if not text and (reply.text.strip() or not self._was_empty):
            self._was_empty = True
            raise Fault(Kind.EMPTY, _EMPTY)
        usage.ocr_pages = 1
        return instructions.transcribed(text)

    def adapt(self, fault: Fault) -> bool:
        return False
