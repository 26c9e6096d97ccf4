"""A job's options. One line here gives a field of Create its SDK keyword and its command-line option.

`--help` reads this file, so it imports nothing heavy.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin


@dataclass(frozen=True)
class Option:
    field: str
    """The path in CreateJobRequest. Empty for an option that `requests.py` works out by itself."""
    help: str
    metavar: str | None = None
    short: str = ""
    sent_as: Callable[[Any], object] = lambda value: value
    """Turns the user's value into the field's, in the API's JSON."""


def _enum(prefix: str) -> Callable[[str], str]:
    return lambda word: prefix + word.upper().replace("-", "_")


def listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value or ())


_RUNS = {2: "CONSENSUS_MODE_TWO_RUNS", 3: "CONSENSUS_MODE_THREE_RUNS", 5: "CONSENSUS_MODE_FIVE_RUNS"}
_MERGES = {
    "file": {"enabled": True, "scope": "MERGE_SCOPE_FILE"},
    "job": {"enabled": True, "scope": "MERGE_SCOPE_JOB"},
    "off": {"enabled": False, "scope": "MERGE_SCOPE_CHUNK"},
}
_PROVIDERS = (
    "openai, anthropic, gemini, mistral, grok, deepseek, xiaomi, openrouter, openai-compatible or local"
)
RecipeName = str | os.PathLike[str]


class ModelOptions(TypedDict, total=False):
    model: Annotated[str, Option("", f"PROVIDER is {_PROVIDERS}.", "PROVIDER/NAME", "-m")]
    provider_key: Annotated[str, Option("", "Safer in its usual variable, such as OPENAI_API_KEY.", "KEY")]
    base_url: Annotated[str, Option("", "Replaces the provider's address (.../v1).", "URL")]
    reasoning_effort: Annotated[str, Option("neural.reasoning_effort", "Such as none, low or high.", "LEVEL")]
    max_output_tokens: Annotated[int, Option("neural.max_output_tokens", "The longest answer.", "N")]


class JobOptions(ModelOptions, total=False):
    """The keywords of `extract` and `submit`."""

    recipe: Annotated[
        Sequence[RecipeName] | RecipeName,
        Option("", "See `chunkchef recipes`. Repeatable.", "NAME_OR_FOLDER", "-r"),
    ]
    evidence: Annotated[bool, Option("evidence.enabled", "Cite each value's place; costs no tokens.")]
    consensus: Annotated[
        Literal[1, 2, 3, 5], Option("consensus.mode", "Ask this many times and vote.", sent_as=_RUNS.get)
    ]
    merge: Annotated[
        Literal["file", "job", "off"],
        Option("merge", "One answer per file (default), job or chunk.", sent_as=_MERGES.get),
    ]
    conflict_policy: Annotated[
        Literal["first-non-null", "last-non-null", "majority"],
        Option("merge.conflict_policy", "Where chunks differ.", sent_as=_enum("MERGE_CONFLICT_POLICY_")),
    ]
    dedupe_by: Annotated[
        Sequence[str],
        Option("merge.dedupe_by", "Collapse records equal in these keys. Repeatable.", "KEY", sent_as=listed),
    ]
    chunk_budget_tokens: Annotated[
        int, Option("neural.chunk_budget_tokens", "The most document tokens in one call.", "N")
    ]
    include: Annotated[
        Sequence[str],
        Option("include", "Read only names like '*.pdf'. Repeatable.", "PATTERN", sent_as=listed),
    ]
    text_encoding: Annotated[str, Option("text_encoding", "Of text and CSV files (detected).", "NAME")]
    extraction_mode: Annotated[
        Literal["hybrid", "ocr-always"],
        Option("extraction_mode", "When pages go to OCR.", sent_as=_enum("EXTRACTION_MODE_")),
    ]
    ocr_model: Annotated[str, Option("", "Replaces the built-in OCR.", "PROVIDER/NAME")]
    ocr_key: Annotated[str, Option("", "Like --provider-key, for the OCR model.", "KEY")]
    ocr_base_url: Annotated[str, Option("", "Like --base-url, for the OCR model.", "URL")]
    title: Annotated[str, Option("title", "Shown in the server's job list.", "TEXT")]
    reuse_job_id: Annotated[str, Option("reuse_job_id", "Pay only for what that job does not have.", "ID")]
    idempotency_key: Annotated[
        str, Option("idempotency_key", "The same key and files give the first job again.", "KEY")
    ]
    webhook_url: Annotated[str, Option("webhook_url", "Gets a POST when the job ends.", "URL")]
    webhook_secret: Annotated[str, Option("webhook_secret", "Signs that POST.", "SECRET")]


class RetryOptions(TypedDict, total=False):
    """The keywords of `retry`. Fields are those of RetryJobRequest."""

    provider_key: Annotated[str, Option("api_key", "By default from the provider's usual variable.", "KEY")]
    ocr_key: Annotated[str, Option("ocr_provider_key", "Like --provider-key, for the OCR model.", "KEY")]
    webhook_secret: Annotated[str, Option("webhook_secret", "Needed if the job had one.", "SECRET")]
    idempotency_key: Annotated[str, Option("idempotency_key", "The same key gives the same retry.", "KEY")]


def options_in(keywords: type) -> dict[str, tuple[Any, Option]]:
    """Each keyword's type and option."""
    return {name: get_args(hint) for name, hint in keywords.__annotations__.items()}


def choices_of(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) is Literal else ()
