"""The built-in recipes, a folder each, and what a recipe does to a request."""

import json
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from chunkchef.v1.job_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_CHUNK, MERGE_SCOPE_JOB
from chunkchef.v1.recipe_pb2 import Recipe

# E-invoices, the sign of credit notes and duplicates are handled for this recipe alone.
INVOICE = "invoice"
GENERAL_PROMPT = (
    "Extract the fields of the JSON schema from the document that follows the line of dashes. You may be "
    "seeing only a part of it. List every record in this part, in order. Give null for what is not here: "
    "never guess, and never give a subtotal in place of a total."
)
# What a model calls a document that fits no recipe, so no recipe has this name.
OTHER = "other"
# The one recipe that a request may give a schema.
TABLE = "table"
_FILE_OF_FIELD = {"prompt": "prompt.md", "response_schema": "schema.json", "combine_prompt": "combine.md"}


@cache
def built_in() -> Mapping[str, Recipe]:
    """By name, in order."""
    return {path.parent.name: _read(path) for path in sorted(Path(__file__).parent.glob("*/recipe.toml"))}


def _read(settings: Path) -> Recipe:
    fields = tomllib.loads(settings.read_text("utf-8"))
    for field, name in _FILE_OF_FIELD.items():
        if (path := settings.with_name(name)).exists():
            fields[field] = path.read_text("utf-8").strip()
    return Recipe(name=settings.parent.name, built_in=True, **fields)


def filled_in(request: CreateJobRequest, recipe: Recipe | None) -> CreateJobRequest:
    """The request as its job runs it: with the recipe's parts, and a prompt if it has only a schema."""
    filled = CreateJobRequest()
    filled.CopyFrom(request)
    merges = request.merge.scope != MERGE_SCOPE_CHUNK
    if recipe:
        filled.recipes[:] = [recipe.name]
        filled.prompts.extend([recipe.prompt] if recipe.prompt else [])
        filled.response_schema = request.response_schema or recipe.response_schema
        filled.combine_prompt = request.combine_prompt or recipe.combine_prompt
        if recipe.copy_rows and not request.HasField("copy_rows"):
            filled.copy_rows = True
        if recipe.split and not request.HasField("split") and request.merge.scope != MERGE_SCOPE_JOB:
            filled.split = True
        if merges and not request.checks:
            filled.checks.extend(recipe.checks)
        if merges and recipe.dedupe_by and not request.merge.dedupe_by:
            filled.merge.dedupe_by.extend(recipe.dedupe_by)
    if not merges:
        filled.combine_prompt = ""
    if filled.response_schema and not filled.prompts:
        filled.prompts.append(GENERAL_PROMPT)
    return filled


def is_no_invoice(content: str) -> bool:
    """Whether an answer that keeps the schema of `invoice` says so, or holds nothing to book."""
    answer = json.loads(content, parse_int=str)
    is_empty = not any(answer.get(field) for field in ("doc_type", "number", "items", "total"))
    return is_empty or answer.get("doc_type") == "unknown"
