"""Recipe folders: `prompt.md` and, as needed, `schema.json`, `combine.md` and `recipe.toml`."""

import os
import tomllib
from dataclasses import fields, replace
from pathlib import Path

import tomli_w
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from chunkchef.client.errors import InputError
from chunkchef.client.files import read_text
from chunkchef.client.options import RecipeName
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import recipe_pb2

FILE_OF_FIELD = {"prompt": "prompt.md", "response_schema": "schema.json", "combine_prompt": "combine.md"}
SETTINGS = "recipe.toml"


def is_recipe_folder(path: RecipeName) -> bool:
    names = (FILE_OF_FIELD["prompt"], FILE_OF_FIELD["response_schema"])
    return any(os.path.isfile(Path(path, name)) for name in names)  # noqa: PTH113 (never raises)


def read_folder(folder: RecipeName) -> v1.Recipe:
    """The recipe is named after the folder, unless `recipe.toml` has a name."""
    if not is_recipe_folder(folder):
        raise InputError(f"{folder} is not a recipe. Give a folder that holds a prompt.md.")
    recipe, settings = recipe_pb2.Recipe(name=Path(folder).resolve().name), Path(folder, SETTINGS)
    try:
        ParseDict(tomllib.loads(read_text(settings)) if settings.exists() else {}, recipe)
    except (ParseError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Mend {settings}: {error}") from None
    for field, name in FILE_OF_FIELD.items():
        if (path := Path(folder, name)).exists():
            setattr(recipe, field, read_text(path).strip())
    return v1.Recipe.parse(recipe.SerializeToString())


def files_of(recipe: v1.Recipe) -> dict[str, str]:
    """The texts of its folder, by file name."""
    own = replace(recipe, name="", version=0, built_in=False)
    parts = MessageToDict(recipe_pb2.Recipe.FromString(bytes(own)), preserving_proto_field_name=True)
    files = {name: parts.pop(field, "") for field, name in FILE_OF_FIELD.items()}
    return {name: text for name, text in (files | {SETTINGS: tomli_w.dumps(parts).strip()}).items() if text}


def write_folder(recipe: v1.Recipe, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files_of(recipe).items():
        (folder / name).write_text(text + "\n", encoding="utf-8")


def spelt_out(request: v1.CreateJobRequest, recipe: v1.Recipe) -> v1.CreateJobRequest:
    """The request with the parts of a recipe that the server does not hold. The request's own parts win."""
    shared = {field.name for field in fields(recipe)} & {field.name for field in fields(request)}
    if request.merge and request.merge.scope == v1.MergeScope.CHUNK:
        shared.discard("checks")
    if not recipe.split or (request.merge and request.merge.scope == v1.MergeScope.JOB):
        shared.discard("split")
    unset = [name for name in shared if getattr(request, name) in (None, "", [])]
    request = replace(request, **{name: getattr(recipe, name) for name in unset})
    request.prompts = [recipe.prompt] if recipe.prompt or not request.response_schema else []
    if request.response_schema:
        request.combine_prompt = ""
    if request.merge and request.merge.enabled and not request.merge.dedupe_by:
        request.merge = replace(request.merge, dedupe_by=recipe.dedupe_by)
    return request
