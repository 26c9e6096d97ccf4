"""A job's options. One line here gives a field of Create its SDK keyword and its command-line option.

`--help` reads this file, so it imports nothing heavy.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin


@dataclass(frozen=True)
class Option:
    field: str
    """The path in CreateJobRequest. Empty for an option that `requests.py` works out by itself."""
    help: str
    metavar: str | None = None
    flags: str = ""
    """The command line's spellings, if not just the keyword with dashes."""
    sent_as: Callable[[Any], object] = lambda value: value
    """Turns the user's value into the field's, in the API's JSON."""


def _enum(prefix: str) -> Callable[[str], str]:
    return lambda word: prefix + word.upper().replace("-", "_")


def listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value or ())


def _by_name(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else (line.split(":", 1) for line in listed(given))
    return {name.strip(): value.strip() for name, value in pairs}


def _checks(given: Mapping[str, str] | Sequence[str]) -> list[dict[str, str]]:
    # One by one, so that a name that is given twice loses no rule.
    named = [given] if isinstance(given, Mapping) else listed(given)
    return [{"name": name, "rule": rule} for each in named for name, rule in _by_name(each).items()]


def _events(given: Sequence[str]) -> list[str]:
    return [*map(_enum("WEBHOOK_EVENT_"), listed(given))]


def _headers_option(field: str) -> Option:
    text = "Sent to the provider, as 'Name: value'. Repeatable. Safer as --header @FILE, with one a line."
    return Option(field, text, "HEADER", "--header", _by_name)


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
    model: Annotated[str, Option("", f"PROVIDER is {_PROVIDERS}.", "PROVIDER/NAME", "-m --model")]
    provider_key: Annotated[str, Option("", "Safer in its usual variable, such as OPENAI_API_KEY.", "KEY")]
    base_url: Annotated[str, Option("", "Replaces the provider's address (.../v1).", "URL")]
    reasoning_effort: Annotated[str, Option("neural.reasoning_effort", "Such as none, low or high.", "LEVEL")]
    max_output_tokens: Annotated[int, Option("neural.max_output_tokens", "The longest answer.", "N")]
    service_tier: Annotated[str, Option("neural.service_tier", "The provider's, such as flex.", "TIER")]
    headers: Annotated[Mapping[str, str] | Sequence[str], _headers_option("neural.headers")]
    input_price: Annotated[float, Option("neural.prices.input", "Dollars a million tokens sent.", "USD")]
    cached_input_price: Annotated[float, Option("neural.prices.cached_input", "The same, if cached.", "USD")]
    output_price: Annotated[float, Option("neural.prices.output", "The same, if returned.", "USD")]


class LimitOptions(TypedDict, total=False):
    spend_limit: Annotated[float, Option("spend_limit.usd", "Stop before spending more dollars.", "USD")]
    token_limit: Annotated[int, Option("spend_limit.tokens", "Stop before using more tokens.", "N")]


class JobOptions(ModelOptions, LimitOptions, total=False):
    """The keywords of `extract` and `submit`."""

    recipe: Annotated[
        Sequence[RecipeName] | RecipeName,
        Option("", "See `chunkchef recipes`. Several: the one that fits.", "NAME_OR_FOLDER", "-r --recipe"),
    ]
    split: Annotated[bool, Option("split", "An answer per document of a PDF.", flags="--split/--no-split")]
    dry_run: Annotated[bool, Option("dry_run", "Estimate calls, tokens and cost, and ask no provider.")]
    verify: Annotated[
        Literal["mend", "report", "off"],
        Option(
            "verify.mode",
            "What the document does not bear out is asked again (default), reported, or not looked for.",
            sent_as=_enum("VERIFY_MODE_"),
        ),
    ]
    checks: Annotated[
        Mapping[str, str] | Sequence[str],
        Option(
            "checks",
            "A CEL rule that answers must keep, as 'name: rule'. Repeatable.",
            "CHECK",
            "--check",
            _checks,
        ),
    ]
    copy_rows: Annotated[
        bool,
        Option(
            "copy_rows",
            "The prompt wants every row: ask about a sample of a long table, and copy the rest.",
            flags="--copy-rows/--no-copy-rows",
        ),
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
    webhook_secret: Annotated[
        str, Option("webhook_secret", "Signs that POST. Safer in CHUNKCHEF_WEBHOOK_SECRET.", "SECRET")
    ]
    webhook_events: Annotated[
        Sequence[str],
        Option("webhook_events", "Also POST on answer-approved.", "EVENT", "--webhook-event", _events),
    ]


class RetryOptions(LimitOptions, total=False):
    """The keywords of `retry`. Fields are those of RetryJobRequest."""

    provider_key: Annotated[str, Option("api_key", "By default from the provider's usual variable.", "KEY")]
    ocr_key: Annotated[str, Option("ocr_provider_key", "Like --provider-key, for the OCR model.", "KEY")]
    headers: Annotated[Mapping[str, str] | Sequence[str], _headers_option("headers")]
    webhook_secret: Annotated[
        str, Option("webhook_secret", "If the job had one. Safer in CHUNKCHEF_WEBHOOK_SECRET.", "SECRET")
    ]
    idempotency_key: Annotated[str, Option("idempotency_key", "The same key gives the same retry.", "KEY")]


def options_in(keywords: type) -> dict[str, tuple[Any, Option]]:
    """Each keyword's type and option."""
    return {name: get_args(hint) for name, hint in keywords.__annotations__.items()}


def choices_of(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) is Literal else ()
