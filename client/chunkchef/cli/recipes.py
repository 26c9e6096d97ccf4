"""`chunkchef recipes` and `chunkchef prompt`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chunkchef.cli.parameters import given, model_options, server_options
from chunkchef.cli.terminal import say, write_columns, write_out
from chunkchef.client.errors import InputError

if TYPE_CHECKING:
    from chunkchef.client import Recipe

FOLDER = click.Path(path_type=Path)
PURPOSES = {
    "classify": "One word: invoice, contract, receipt, letter or other.",
    "contract": "Parties, subject, amount, term and termination, as JSON.",
    "invoice": "Type, number, date, supplier, items, total and currency, as JSON.",
    "summary": "3 to 5 sentences.",
}


@click.group(invoke_without_command=True)
@click.pass_context
def recipes(context: click.Context) -> None:
    """List, show and copy the built-in recipes."""
    if not context.invoked_subcommand:
        context.invoke(list_recipes)


@recipes.command("list")
def list_recipes() -> None:
    """List the built-in recipes."""
    write_columns(list(PURPOSES.items()))


@recipes.command()
@click.argument("name")
@click.option(
    "-o", "--output", type=FOLDER, metavar="FOLDER", help="Copy it here, to edit and run with --recipe."
)
def show(name: str, output: Path | None) -> None:
    """Print a recipe's prompt and schema, or copy them."""
    from chunkchef.client.recipes import load_recipe

    recipe = load_recipe(name)
    if output:
        _check_free(output)
        _save(recipe, output)
    else:
        _print(recipe)


@click.command()
@click.argument("description")
@click.option(
    "--shape",
    type=click.Choice(["json", "csv", "markdown"], case_sensitive=False),
    default="json",
    show_default=True,
    help="What the recipe's answers are to be.",
)
@click.option("-o", "--output", type=FOLDER, default="my-recipe", show_default=True, metavar="FOLDER")
@model_options
@server_options
def prompt(
    description: str, shape: str, output: Path, server: str | None, api_key: str | None, **options: Any
) -> None:
    """Have your model draft a recipe from a description.

    \b
    chunkchef prompt "Bank statements: the IBAN, and each transaction's date and amount" \\
        --model openai/MODEL -o statement
    """
    from chunkchef.cli.report import failures
    from chunkchef.cli.runs import Task, running
    from chunkchef.client import File, Recipe
    from chunkchef.client.recipes.drafting import drafting_recipe, usable_schema

    if not description.strip():
        raise InputError(
            "The description is empty. Say which documents you have and what you want from them."
        )
    _check_free(output)
    request = File("description.txt", description.encode())
    options = given(options) | {"recipe": drafting_recipe(shape), "merge": "off", "extraction_mode": "hybrid"}
    with running(Task(sources=[request], options=options, server=server, api_key=api_key)) as outcome:
        if outcome.interrupted:
            raise click.Abort
    if problems := failures(outcome):
        raise InputError(f"The model drafted no recipe ({problems[0]}).")
    if len(outcome.answers) > 1:
        raise InputError("The description is too long for one call. Shorten it.")
    draft = outcome.answers[0].data
    if not draft["prompt"].strip():
        raise InputError("The model drafted an empty prompt. Try again, or try a stronger model.")
    try:
        recipe = Recipe(
            prompt=draft["prompt"].strip(), schema=usable_schema(draft["schema"]) if shape == "json" else ""
        )
    except ValueError as error:
        Recipe(prompt=draft["prompt"], schema=draft["schema"] or "").save(output)
        raise InputError(
            f"The drafted schema is unusable ({error}). Mend {output / 'schema.json'}, or try another model."
        ) from None
    _print(recipe)
    _save(recipe, output)


def _check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Give -o a new folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot make the folder {folder}. Give -o a place that you can write.")


def _save(recipe: "Recipe", folder: Path) -> None:
    recipe.save(folder)
    argument = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    say(f"Saved. Run it with: chunkchef extract FILE --recipe {argument} --model PROVIDER/NAME")


def _print(recipe: "Recipe") -> None:
    write_out("\n".join(f"==> {name} <==\n{text}\n" for name, text in recipe.files().items()))
