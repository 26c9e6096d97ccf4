"""A job's options, and the request that they stand for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

from chunkchef.client.errors import InputError
from chunkchef.client.providers import PROVIDERS, endpoint_of, provider_of
from chunkchef.client.recipes import Recipe, load_recipe
from chunkchef.client.schemas import JsonSchema, schema_text
from chunkchef.models.chunkchef import v1

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T")

LARGEST_INT32 = 2**31 - 1
PROMPT_FOR_A_SCHEMA = (
    "Extract the fields of the JSON schema from the document that follows the line of dashes. You may be "
    "seeing only a part of it. List every record in this part, in order. Give null for what is not here: "
    "never guess, and never give a subtotal in place of a total."
)
EXTRACTION_MODES = {
    None: v1.ExtractionMode.UNSPECIFIED,
    "hybrid": v1.ExtractionMode.HYBRID,
    "ocr-always": v1.ExtractionMode.OCR_ALWAYS,
}
MERGE_SCOPES = {"file": v1.MergeScope.FILE, "job": v1.MergeScope.JOB, "off": None}
CONFLICT_POLICIES = {
    "first-non-null": v1.MergeConflictPolicy.FIRST_NON_NULL,
    "last-non-null": v1.MergeConflictPolicy.LAST_NON_NULL,
    "majority": v1.MergeConflictPolicy.MAJORITY,
}
CONSENSUS_MODES = {
    1: None,
    2: v1.ConsensusMode.TWO_RUNS,
    3: v1.ConsensusMode.THREE_RUNS,
    5: v1.ConsensusMode.FIVE_RUNS,
}


class JobOptions(TypedDict, total=False):
    """The keywords of `extract` and `submit`."""

    recipe: str | os.PathLike[str] | Recipe
    model: str
    provider_key: str
    base_url: str
    reasoning_effort: str
    chunk_budget_tokens: int
    max_output_tokens: int
    ocr_model: str
    ocr_key: str
    ocr_base_url: str
    extraction_mode: Literal["hybrid", "ocr-always"]
    include: Sequence[str]
    text_encoding: str
    merge: Literal["file", "job", "off"]
    conflict_policy: Literal["first-non-null", "last-non-null", "majority"]
    dedupe_by: Sequence[str]
    consensus: Literal[1, 2, 3, 5]
    evidence: bool
    title: str
    webhook_url: str
    webhook_secret: str
    idempotency_key: str
    reuse_job_id: str


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: v1.CreateJobRequest
    """Still without its sources."""
    combine_prompt: str


def plan_job(
    prompt: str | Sequence[str] | None, schema: "JsonSchema | type[BaseModel] | None", options: JobOptions
) -> Plan:
    """Raises for whatever is wrong with the options, so that it is known before any upload."""
    if unknown := options.keys() - JobOptions.__annotations__.keys():
        raise TypeError(
            f"unknown option {min(unknown)!r}; the options are {', '.join(JobOptions.__annotations__)}"
        )
    prompts, response_schema, combine_prompt = (
        _listed(prompt),
        "" if schema is None else schema_text(schema),
        "",
    )
    if (recipe := options.get("recipe")) is not None:
        if prompts:
            raise InputError("A recipe brings its own prompt. Give a recipe or a prompt, not both.")
        recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
        prompts, response_schema = [recipe.prompt], response_schema or recipe.schema
        combine_prompt = "" if response_schema else recipe.combine
    if response_schema and not prompts:
        prompts = [PROMPT_FOR_A_SCHEMA]
    consensus = _chosen(options, "consensus", CONSENSUS_MODES, 1)
    merge = _merge(options, asks=bool(prompts))
    if not response_schema and (consensus or options.get("dedupe_by")):
        raise InputError(
            "Consensus and deduplication work on fields. Give a schema, or a recipe that has one."
        )
    request = v1.CreateJobRequest(
        title=options.get("title", ""),
        include=_listed(options.get("include")),
        text_encoding=options.get("text_encoding", ""),
        prompts=prompts,
        ocr=_ocr(options),
        neural=_neural(options) if prompts else None,
        extraction_mode=_chosen(options, "extraction_mode", EXTRACTION_MODES, None),
        response_schema=response_schema,
        merge=merge,
        consensus=v1.ConsensusOptions(mode=consensus) if consensus else None,
        evidence=v1.EvidenceOptions(enabled=True) if options.get("evidence") else None,
        webhook_url=options.get("webhook_url", ""),
        webhook_secret=options.get("webhook_secret", ""),
        idempotency_key=options.get("idempotency_key", ""),
        reuse_job_id=options.get("reuse_job_id", ""),
    )
    return Plan(request=request, combine_prompt=combine_prompt)


def _listed(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _chosen(options: Mapping[str, object], name: str, choices: Mapping[Any, T], default: object) -> T:
    value = options.get(name, default)
    if value not in choices:
        raise InputError(f"{name} is one of {', '.join(repr(it) for it in choices if it)}, not {value!r}.")
    return choices[value]


def _tokens(count: int) -> int:
    if not 0 <= count <= LARGEST_INT32:
        raise InputError(f"{count} is not a number of tokens. Give one from 0 to {LARGEST_INT32:,}.")
    return count


def _neural(options: JobOptions) -> v1.NeuralConfig:
    model = options.get("model") or ""
    if not model:
        raise InputError(
            f"A prompt needs a model. Name one as PROVIDER/NAME, with one of {', '.join(PROVIDERS)}."
        )
    endpoint = endpoint_of(model, options.get("provider_key", ""), options.get("base_url", ""))
    if not endpoint.model:
        raise InputError(f"'{model}' names no model. Write {model.rstrip('/')}/NAME.")
    return v1.NeuralConfig(
        type=endpoint.type,
        model=endpoint.model,
        api_key=endpoint.key,
        base_url=endpoint.base_url,
        reasoning_effort=options.get("reasoning_effort", ""),
        chunk_budget_tokens=_tokens(options.get("chunk_budget_tokens", 0)),
        max_output_tokens=_tokens(options.get("max_output_tokens", 0)),
    )


def _ocr(options: JobOptions) -> v1.OcrConfig | None:
    key, base_url = options.get("ocr_key", ""), options.get("ocr_base_url", "")
    if not (ocr_model := options.get("ocr_model")):
        if key or base_url:
            raise InputError("An OCR key or base URL needs an OCR model. Name one as PROVIDER/NAME.")
        return None
    model = options.get("model")
    if not (key or base_url) and (not model or provider_of(model) == provider_of(ocr_model)):
        # A key belongs with its address, so the two are shared together or not at all.
        key, base_url = options.get("provider_key", ""), options.get("base_url", "")
    endpoint = endpoint_of(ocr_model, key, base_url)
    return v1.OcrConfig(
        provider=endpoint.type, model=endpoint.model, provider_key=endpoint.key, base_url=endpoint.base_url
    )


def _merge(options: JobOptions, *, asks: bool) -> v1.MergeOptions | None:
    scope = _chosen(options, "merge", MERGE_SCOPES, "file")
    policy = _chosen(options, "conflict_policy", CONFLICT_POLICIES, "first-non-null")
    dedupe_by = _listed(options.get("dedupe_by"))
    if scope and asks:
        return v1.MergeOptions(enabled=True, scope=scope, conflict_policy=policy, dedupe_by=dedupe_by)
    if dedupe_by:
        raise InputError("Records are deduplicated while merging. Give a schema and leave the merge on.")
    return None
