"""The one table of how providers differ."""

from collections.abc import Mapping
from enum import Enum, auto

from msgspec import Struct

from chunkchef.v1 import options_pb2


class Wire(Enum):
    OPENAI = auto()
    ANTHROPIC = auto()
    GEMINI = auto()


class Native(Enum):
    """Which schemas go to the provider's own structured output. The others go in words."""

    # Every schema, and the provider's refusal of one is final.
    ALWAYS = auto()
    NEVER = auto()
    # For the rest, a refusal is followed by the schema in words.
    STRICT_SUBSET = auto()
    ANTHROPIC_SUBSET = auto()
    GEMINI_SUBSET = auto()
    # Every schema, and in words too: these servers only mask tokens, so the model never sees the schema.
    WITH_WORDS = auto()


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    base_url: str
    native: Native
    wire: Wire = Wire.OPENAI
    needs_key: bool = True
    # The field of an OpenAI-style request that caps the answer.
    cap_field: str = "max_completion_tokens"
    default_cap_tokens: int = 0
    highest_cap_tokens: int = 0
    # Efforts that the provider lacks, and its nearest. Any other is passed on, as the sets change often.
    efforts: Mapping[str, str] = {}
    takes_effort: bool = True
    has_thinking_switch: bool = False
    counts_reasoning_apart: bool = False
    takes_cache_key: bool = False
    # Models under this prefix cache only what is marked. None: no model does.
    cache_mark_prefix: str | None = None
    is_router: bool = False
    refusal_as_content: str = ""
    most_calls_at_once: int = 0


PROFILES: Mapping[int, Profile] = {
    options_pb2.NEURAL_CLIENT_TYPE_OPENAI: Profile(
        name="OpenAI", base_url="https://api.openai.com/v1", native=Native.ALWAYS
    ),
    options_pb2.NEURAL_CLIENT_TYPE_GROK: Profile(
        name="Grok",
        base_url="https://api.x.ai/v1",
        native=Native.ALWAYS,
        efforts={"minimal": "low", "max": "xhigh"},
        # Its completion_tokens leaves reasoning out.
        counts_reasoning_apart=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_DEEPSEEK: Profile(
        name="DeepSeek",
        base_url="https://api.deepseek.com",
        # It has JSON mode only.
        native=Native.NEVER,
        # It ignores max_completion_tokens.
        cap_field="max_tokens",
        efforts={"minimal": "low", "medium": "high", "xhigh": "max"},
        # It has no effort "none": thinking is switched off apart.
        has_thinking_switch=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_XIAOMI: Profile(
        name="Xiaomi",
        base_url="https://api.xiaomimimo.com/v1",
        native=Native.NEVER,
        # A higher cap is refused.
        highest_cap_tokens=131_072,
        # Thinking is on or off; an effort does nothing or fails.
        takes_effort=False,
        has_thinking_switch=True,
        # Its filter can answer in the model's place, with an ordinary finish reason.
        refusal_as_content="The request was rejected because it was considered high risk",
    ),
    options_pb2.NEURAL_CLIENT_TYPE_OPENROUTER: Profile(
        name="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        native=Native.STRICT_SUBSET,
        cache_mark_prefix="anthropic/",
        # Unless told not to, it drops the middle of a long prompt and picks hosts that ignore the schema.
        # Its 403 is about one request's content, not the key.
        is_router=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_MISTRAL: Profile(
        name="Mistral",
        base_url="https://api.mistral.ai/v1",
        native=Native.STRICT_SUBSET,
        # Any field that it does not know is a 422.
        cap_field="max_tokens",
        # Its models have two efforts.
        efforts={"minimal": "none", "low": "high", "medium": "high", "xhigh": "high", "max": "high"},
        # It caches a prefix only under a key.
        takes_cache_key=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_ANTHROPIC: Profile(
        name="Anthropic",
        base_url="https://api.anthropic.com/v1",
        wire=Wire.ANTHROPIC,
        native=Native.ANTHROPIC_SUBSET,
        # A cap is required. Every current model allows this one.
        default_cap_tokens=32_000,
        efforts={"minimal": "low"},
        cache_mark_prefix="",
    ),
    options_pb2.NEURAL_CLIENT_TYPE_GEMINI: Profile(
        name="Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta",
        wire=Wire.GEMINI,
        native=Native.GEMINI_SUBSET,
        efforts={"max": "xhigh"},
    ),
    options_pb2.NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE: Profile(
        name="The model server",
        base_url="",
        native=Native.WITH_WORDS,
        needs_key=False,
        # The one that llama.cpp, Ollama, vLLM and Together all obey.
        cap_field="max_tokens",
    ),
    options_pb2.NEURAL_CLIENT_TYPE_LOCAL: Profile(
        name="The local model",
        base_url="",
        native=Native.WITH_WORDS,
        needs_key=False,
        cap_field="max_tokens",
        # One call takes every core, and a call that waited inside the runtime would use up its deadline.
        most_calls_at_once=1,
    ),
}
