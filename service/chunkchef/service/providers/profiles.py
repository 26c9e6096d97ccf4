"""The one table of how providers differ."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from msgspec import Struct
from yarl import URL

from chunkchef.v1 import options_pb2


class Wire(Enum):
    OPENAI = auto()
    ANTHROPIC = auto()
    GEMINI = auto()


class SchemaSupport(Enum):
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


class CacheStyle(Enum):
    """How a breakpoint is written, for the models that cache nothing without one."""

    ANTHROPIC = auto()
    OPENAI = auto()


# GPT-5.6 and later. Azure writes GPT-3.5 as "gpt-35".
_GPT_WITH_BREAKPOINTS = re.compile(r"gpt-(?:5\.[6-9]|[6-9]|[12]\d)")


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    base_url: str
    schemas: SchemaSupport
    wire: Wire = Wire.OPENAI
    # Its id in the price list, if it is there.
    listed_as: str = ""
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
    # The models whose names match cache only at breakpoints. The others cache by themselves, at no charge.
    cache_styles: tuple[tuple[re.Pattern[str], CacheStyle], ...] = ()
    # An enum beside a list of types, or with null in it, is refused and must become an `anyOf`.
    splits_enums: bool = False
    # A stream holds the token counts only if they are asked for.
    takes_stream_options: bool = True
    is_router: bool = False
    refusal_as_content: str = ""
    most_calls_at_once: int = 0


PROFILES: Mapping[int, Profile] = {
    options_pb2.NEURAL_CLIENT_TYPE_OPENAI: Profile(
        name="OpenAI",
        listed_as="openai",
        base_url="https://api.openai.com/v1",
        schemas=SchemaSupport.ALWAYS,
        cache_styles=((_GPT_WITH_BREAKPOINTS, CacheStyle.OPENAI),),
    ),
    options_pb2.NEURAL_CLIENT_TYPE_GROK: Profile(
        name="Grok",
        listed_as="x-ai",
        base_url="https://api.x.ai/v1",
        schemas=SchemaSupport.ALWAYS,
        efforts={"minimal": "low", "max": "xhigh"},
        # Its completion_tokens leaves reasoning out.
        counts_reasoning_apart=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_DEEPSEEK: Profile(
        name="DeepSeek",
        listed_as="deepseek",
        base_url="https://api.deepseek.com",
        # It has JSON mode only.
        schemas=SchemaSupport.NEVER,
        # It ignores max_completion_tokens.
        cap_field="max_tokens",
        efforts={"minimal": "low", "medium": "high", "xhigh": "high"},
        # It has no effort "none": thinking is switched off apart.
        has_thinking_switch=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_XIAOMI: Profile(
        name="Xiaomi",
        base_url="https://api.xiaomimimo.com/v1",
        schemas=SchemaSupport.NEVER,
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
        listed_as="openrouter",
        base_url="https://openrouter.ai/api/v1",
        schemas=SchemaSupport.STRICT_SUBSET,
        # Its hosts list only this field, so with `require_parameters` the newer one finds no host.
        cap_field="max_tokens",
        cache_styles=(
            (re.compile("^anthropic/"), CacheStyle.ANTHROPIC),
            (_GPT_WITH_BREAKPOINTS, CacheStyle.OPENAI),
        ),
        # It passes the schema on to Anthropic and Gemini as it is.
        splits_enums=True,
        # Unless told not to, it drops the middle of a long prompt and picks hosts that ignore the schema.
        # Its 403 is about one request's content, not the key.
        is_router=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_MISTRAL: Profile(
        name="Mistral",
        listed_as="mistral",
        base_url="https://api.mistral.ai/v1",
        schemas=SchemaSupport.STRICT_SUBSET,
        # Any field that it does not know is a 422.
        cap_field="max_tokens",
        takes_stream_options=False,
        # Its models have two efforts.
        efforts={"minimal": "none", "low": "high", "medium": "high", "xhigh": "high", "max": "high"},
        # It caches a prefix only under a key.
        takes_cache_key=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_ANTHROPIC: Profile(
        name="Anthropic",
        listed_as="anthropic",
        base_url="https://api.anthropic.com/v1",
        wire=Wire.ANTHROPIC,
        schemas=SchemaSupport.ANTHROPIC_SUBSET,
        # A cap is required. Every current model allows this one.
        default_cap_tokens=32_000,
        efforts={"minimal": "low"},
        cache_styles=((re.compile(""), CacheStyle.ANTHROPIC),),
        splits_enums=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_GEMINI: Profile(
        name="Gemini",
        listed_as="google",
        base_url="https://generativelanguage.googleapis.com/v1beta",
        wire=Wire.GEMINI,
        schemas=SchemaSupport.GEMINI_SUBSET,
        efforts={"max": "xhigh"},
        splits_enums=True,
    ),
    options_pb2.NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE: Profile(
        name="The model server",
        base_url="",
        schemas=SchemaSupport.WITH_WORDS,
        needs_key=False,
        # The one that llama.cpp, Ollama, vLLM and Together all obey.
        cap_field="max_tokens",
    ),
    options_pb2.NEURAL_CLIENT_TYPE_LOCAL: Profile(
        name="The local model",
        base_url="",
        schemas=SchemaSupport.WITH_WORDS,
        needs_key=False,
        cap_field="max_tokens",
        # One call takes every core, and a call that waited inside the runtime would use up its deadline.
        most_calls_at_once=1,
    ),
}


# The operator's proxy is trusted to look these up, as no user controls what they resolve to.
PROVIDER_HOSTS = tuple(host for profile in PROFILES.values() if (host := URL(profile.base_url).host))


def cache_style(profile: Profile, model: str) -> CacheStyle | None:
    return next((style for names, style in profile.cache_styles if names.search(model)), None)
