"""Recipes: a folder with `prompt.md` and, as needed, `schema.json` and `combine.md`."""

import os
from dataclasses import dataclass
from pathlib import Path

from chunkchef.client.errors import InputError
from chunkchef.client.files import read_text

BUILT_IN = Path(__file__).parent
FILE_OF_FIELD = {"prompt": "prompt.md", "schema": "schema.json", "combine": "combine.md"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    prompt: str
    schema: str = ""
    """A JSON Schema as text, if the answer is JSON."""
    combine: str = ""
    """A prompt that makes one answer of the text answers to a long document's chunks."""

    def files(self) -> dict[str, str]:
        return {name: text for field, name in FILE_OF_FIELD.items() if (text := getattr(self, field))}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.files().items():
            (folder / name).write_text(text + "\n", encoding="utf-8")


def all_recipes() -> dict[str, Recipe]:
    """The built-in recipes by name."""
    return {name: _read(BUILT_IN / name) for name in _built_in_names()}


def load_recipe(name_or_folder: str | os.PathLike[str]) -> Recipe:
    names = _built_in_names()
    is_folder = os.path.isfile(Path(name_or_folder, FILE_OF_FIELD["prompt"]))  # noqa: PTH113 (never raises)
    if name_or_folder in names and is_folder:
        raise InputError(
            f"'{name_or_folder}' is both a built-in recipe and a folder here. "
            f"Write ./{name_or_folder} for the folder, or rename it."
        )
    if name_or_folder not in names and not is_folder:
        raise InputError(
            f"There is no recipe '{name_or_folder}'. "
            f"Use one of {', '.join(names)}, or a folder that holds a prompt.md."
        )
    return _read(Path(name_or_folder) if is_folder else BUILT_IN / name_or_folder)


def _read(folder: Path) -> Recipe:
    paths = {field: folder / name for field, name in FILE_OF_FIELD.items()}
    return Recipe(**{field: read_text(path).strip() for field, path in paths.items() if path.exists()})


def _built_in_names() -> list[str]:
    return sorted(path.parent.name for path in BUILT_IN.glob("*/prompt.md"))
