"""Refuses what can be known to be wrong, naming the field as JSON spells it."""

import codecs
import re
from collections.abc import Sequence

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from yarl import URL

from chunkchef.service import recipes
from chunkchef.service.errors import InvalidInputError, NotFoundError
from chunkchef.service.jobs.calls import model_endpoint, ocr_endpoint
from chunkchef.service.limits import Limits
from chunkchef.service.providers import check_endpoint
from chunkchef.service.recipes import INVOICE
from chunkchef.service.storage.uploads import upload_id_of
from chunkchef.service.urls import UPLOAD_SCHEME, has_hidden_part
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_CHUNK, MERGE_SCOPE_JOB
from chunkchef.v1.recipe_pb2 import Check, Recipe

BAD_TOKEN = "pageToken: not a token that this call returned"
MAX_TITLE_CHARS = 4_096
MAX_URL_CHARS = 8_192
MAX_INCLUDE_PATTERNS = 256
MAX_RECIPES = 32
MAX_CHECKS = 64
MAX_RULE_CHARS = 4_096
_MAX_NAME_CHARS = 1_024
# Python has these among its encodings, but no file is saved in them.
_ESCAPE_CODECS = ("punycode", "unicode-escape", "raw-unicode-escape", "charmap")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def check_known(message: Message, path: str = "") -> None:
    """A field or enum value from a newer client must not be dropped silently."""
    if len(unknown := UnknownFieldSet(message)):
        raise InvalidInputError(f"{path or 'request'}: unknown field number {unknown[0].field_number}")
    for field, value in message.ListFields():
        name = f"{path}.{field.json_name}" if path else field.json_name
        if field.enum_type:
            for number in value if field.is_repeated else [value]:
                require(number in field.enum_type.values_by_number, name, f"unknown value {number}")
        if field.message_type and field.message_type.GetOptions().map_entry:
            continue
        if field.message_type and field.is_repeated:
            for index, item in enumerate(value):
                check_known(item, f"{name}[{index}]")
        elif field.message_type:
            check_known(value, name)


def checked_id(value: str, what: str) -> str:
    """What is not one of our ids names nothing, and must not reach the database."""
    if not _UUID.fullmatch(value.lower()):
        raise NotFoundError(f"no such {what}")
    return value.lower()


def require(holds: object, field: str, problem: str) -> None:
    if not holds:
        raise InvalidInputError(f"{field}: {problem}")


def check_name(name: str, field: str) -> None:
    require(len(name) <= _MAX_NAME_CHARS, field, f"longer than {_MAX_NAME_CHARS:,} characters")


def check_recipe_names(request: CreateJobRequest) -> None:
    require(len(request.recipes) <= MAX_RECIPES, "recipes", f"more than {MAX_RECIPES}")
    if request.merge.scope == MERGE_SCOPE_JOB:
        problem = "MERGE_SCOPE_JOB makes one answer of all documents"
        require(len(set(request.recipes)) <= 1, "recipes", f"{problem}; give one recipe")
        require(not request.split, "split", f"{problem}; leave out one of the two")
    schema = "" if set(request.recipes) == {recipes.TABLE} else request.response_schema
    for field, value in (("prompts", request.prompts), ("responseSchema", schema)):
        require(
            not (request.recipes and value), "recipes", f"stands in place of {field}; give one of the two"
        )


def check_recipe(recipe: Recipe, limits: Limits) -> None:
    """All but the name and the schema's own check."""
    require(
        len(recipe.description) <= MAX_TITLE_CHARS,
        "description",
        f"longer than {MAX_TITLE_CHARS:,} characters",
    )
    require(recipe.prompt or recipe.response_schema, "prompt", "is required without responseSchema")
    if recipe.prompt:
        _check_prompt(recipe.prompt, "prompt", limits)
    _check_answer_parts(recipe.response_schema, recipe.combine_prompt, recipe.dedupe_by, "dedupeBy", limits)
    _check_checks(recipe.checks)


def check_create(request: CreateJobRequest, limits: Limits, local_models: Sequence[str]) -> None:
    """Takes the request with its recipe filled in. Leaves out the model, and the schema's own, slow check."""
    _check_sources(request, limits)
    require(len(request.title) <= MAX_TITLE_CHARS, "title", f"longer than {MAX_TITLE_CHARS:,} characters")
    if request.text_encoding:
        _check_encoding(request.text_encoding)
    if request.ocr.ByteSize():
        require(
            request.ocr.provider, "ocr.provider", "is required; leave `ocr` unset for the built-in engine"
        )
        _check_whole(request.ocr.base_url, "ocr.baseUrl")
        check_endpoint(ocr_endpoint(request), "ocr", local_models, needs_key=not request.dry_run)
    if request.prompts:
        _check_prompts(request, limits)
    schema = request.response_schema
    require(schema or not request.consensus.mode, "consensus", "needs responseSchema")
    require(request.prompts or not request.combine_prompt, "combinePrompt", "needs prompts")
    require(request.prompts or not request.copy_rows, "copyRows", "needs prompts")
    require(request.prompts or not request.split, "split", "needs prompts")
    if request.merge.scope == MERGE_SCOPE_CHUNK:
        merges = request.merge.enabled or request.merge.dedupe_by
        require(not merges, "merge.scope", "MERGE_SCOPE_CHUNK merges nothing; leave out enabled and dedupeBy")
        require(not request.checks, "checks", "are about the merged answer, and MERGE_SCOPE_CHUNK has none")
    _check_answer_parts(schema, request.combine_prompt, request.merge.dedupe_by, "merge.dedupeBy", limits)
    require(request.prompts or not request.checks, "checks", "need prompts or responseSchema")
    _check_checks(request.checks)
    if request.webhook_url:
        _check_http_url(request.webhook_url, "webhookUrl")
    require(request.webhook_url or not request.webhook_secret, "webhookSecret", "needs webhookUrl")
    require(request.webhook_url or not request.webhook_events, "webhookEvents", "need webhookUrl")
    require(all(request.webhook_events), "webhookEvents", "WEBHOOK_EVENT_UNSPECIFIED names no event")
    if request.reuse_job_id and not _UUID.fullmatch(request.reuse_job_id):
        raise NotFoundError("reuseJobId: no such job")


def check_model(request: CreateJobRequest, local_models: Sequence[str]) -> None:
    reads_e_invoices_alone = INVOICE in request.recipes and not request.neural.ByteSize()
    if request.prompts and not reads_e_invoices_alone:
        _check_whole(request.neural.base_url, "neural.baseUrl")
        check_endpoint(model_endpoint(request), "neural", local_models, needs_key=not request.dry_run)
        require(request.neural.max_output_tokens >= 0, "neural.maxOutputTokens", "must not be negative")


def _check_sources(request: CreateJobRequest, limits: Limits) -> None:
    require(request.source_urls, "sourceUrls", "at least one is required")
    limits.check("max_job_files", len(set(request.source_urls)), "sourceUrls: too many files")
    checked: set[str] = set()
    for index, url in enumerate(request.source_urls):
        if url not in checked:
            checked.add(url)
            _check_source(url, f"sourceUrls[{index}]")
    require(
        len(request.include) <= MAX_INCLUDE_PATTERNS, "include", f"more than {MAX_INCLUDE_PATTERNS} patterns"
    )
    for index, pattern in enumerate(request.include):
        require(pattern.strip(), f"include[{index}]", "is empty")
        check_name(pattern, f"include[{index}]")


def _check_encoding(name: str) -> None:
    try:
        # Unlike a look-up, this refuses codecs such as base64, which do not give text.
        b"text".decode(name, "replace")
        is_known = name.isprintable() and codecs.lookup(name).name not in _ESCAPE_CODECS
    except (LookupError, ValueError):
        is_known = False
    require(is_known, "textEncoding", "is not a known encoding, such as utf-8, windows-1252 or shift_jis")


def _check_source(url: str, field: str) -> None:
    if not url.startswith(UPLOAD_SCHEME):
        _check_http_url(url, field)
    elif not (upload_id_of(url) and url.isprintable()):
        raise NotFoundError(f"{field}: no such upload")


def _check_http_url(url: str, field: str) -> None:
    require(len(url) <= MAX_URL_CHARS, field, f"longer than {MAX_URL_CHARS:,} characters")
    try:
        parsed = URL(url)
        is_usable = parsed.scheme in ("http", "https") and bool(parsed.host) and url.isprintable()
    except ValueError:
        is_usable = False
    require(is_usable and url == url.strip(), field, "must be an http(s) URL")
    _check_whole(url, field)


def _check_whole(url: str, field: str) -> None:
    require(not has_hidden_part(url), field, "holds the *** of Job.request; give the whole URL, or use Retry")


def _check_prompts(request: CreateJobRequest, limits: Limits) -> None:
    limits.check("max_prompts", len(request.prompts), "prompts: too many")
    for index, prompt in enumerate(request.prompts):
        _check_prompt(prompt, f"prompts[{index}]", limits)


def _check_prompt(prompt: str, field: str, limits: Limits) -> None:
    require(prompt.strip(), field, "is empty")
    limits.check("max_prompt_bytes", len(prompt.encode()), f"{field}: too many bytes")


def _check_answer_parts(
    schema: str, combine_prompt: str, dedupe_by: Sequence[str], dedupe_field: str, limits: Limits
) -> None:
    """What a request and a recipe have in common."""
    limits.check("max_schema_bytes", len(schema.encode()), "responseSchema: too many bytes")
    if combine_prompt:
        require(not schema, "combinePrompt", "is for text answers; with responseSchema they are merged")
        _check_prompt(combine_prompt, "combinePrompt", limits)
    require(schema or not dedupe_by, dedupe_field, "needs responseSchema")
    limits.check("max_dedupe_names", len(dedupe_by), f"{dedupe_field}: too many names")
    for index, name in enumerate(dedupe_by):
        require(name.strip(), f"{dedupe_field}[{index}]", "is empty")
        check_name(name, f"{dedupe_field}[{index}]")


def _check_checks(checks: Sequence[Check]) -> None:
    """All but whether the rules compile."""
    require(len(checks) <= MAX_CHECKS, "checks", f"more than {MAX_CHECKS}")
    for index, check in enumerate(checks):
        check_name(check.name, f"checks[{index}].name")
        field = f"checks[{index}].rule"
        require(check.rule.strip(), field, "is empty")
        require(len(check.rule) <= MAX_RULE_CHARS, field, f"longer than {MAX_RULE_CHARS:,} characters")
