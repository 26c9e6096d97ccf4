"""`chunkchef recipes` and `chunkchef prompt`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chunkchef.cli.parameters import connect, given, options_for, server_options
from chunkchef.cli.terminal import say, write_columns, write_out
from chunkchef.client.errors import InputError
from chunkchef.client.options import ModelOptions

if TYPE_CHECKING:
    from chunkchef.models.chunkchef.v1 import Recipe

FOLDER = click.Path(path_type=Path)


@click.group(invoke_without_command=True)
@server_options
@click.pass_context
def recipes(context: click.Context, /, **where: str | None) -> None:
    """List, show, copy, save and delete recipes."""
    if not context.invoked_subcommand:
        context.invoke(list_recipes, **where)
    else:
        context.default_map = {context.invoked_subcommand: given(where)}


@recipes.command("list")
@server_options
def list_recipes(server: str | None, api_key: str | None) -> None:
    """List the built-in recipes and, with a server, those saved there."""
    from chunkchef.cli.runs import client_for

    with client_for(server, api_key) as client:
        write_columns([(recipe.name, recipe.description) for recipe in client.list_recipes()])


@recipes.command()
@click.argument("name")
@click.option(
    "-o", "--output", type=FOLDER, metavar="FOLDER", help="Copy it here, to edit and run with --recipe."
)
@server_options
def show(name: str, output: Path | None, server: str | None, api_key: str | None) -> None:
    """Print a recipe's prompt and schema, or copy them."""
    from chunkchef.cli.runs import client_for

    with client_for(server, api_key) as client:
        recipe = client.find_recipe(name)
    if output:
        _check_free(output)
        _save(recipe, output)
    else:
        _print(recipe)


@recipes.command()
@click.argument("folder", type=FOLDER)
@click.option("--name", default="", metavar="NAME", help="By default the folder's.")
@server_options
def save(folder: Path, name: str, server: str | None, api_key: str | None) -> None:
    """Put a recipe folder on a server, for all of your account's jobs."""
    with connect(server, api_key) as client:
        recipe = client.save_recipe(folder, name=name)
    say(f"Saved recipe {recipe.name}, version {recipe.version}.")


@recipes.command()
@click.argument("names", nargs=-1, required=True)
@server_options
def delete(names: tuple[str, ...], server: str | None, api_key: str | None) -> None:
    """Delete saved recipes. Jobs keep the version that they started with."""
    with connect(server, api_key) as client:
        for name in names:
            client.delete_recipe(name)
            say(f"Deleted recipe {name}.")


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
@options_for(ModelOptions)
@server_options
def prompt(
    description: str, shape: str, output: Path, server: str | None, api_key: str | None, **options: Any
) -> None:
    """Have your model draft a recipe from a description.

    \b
    chunkchef prompt "Bank statements: the IBAN, and each transaction's date and amount" \\
        --model openai/MODEL -o statement
    """
    from chunkchef.cli.costs import cost_line
    from chunkchef.cli.drafting import DRAFT_SCHEMA, drafting_prompt, usable_schema
    from chunkchef.cli.runs import client_for, say_what_to_expect, stopping_as_on_ctrl_c
    from chunkchef.client import File
    from chunkchef.client.recipes import write_folder
    from chunkchef.client.requests import create_request
    from chunkchef.models.chunkchef.v1 import Recipe

    if not description.strip():
        raise InputError(
            "The description is empty. Say which documents you have and what you want from them."
        )
    _check_free(output)
    keywords = given(options) | {"merge": "off", "verify": "off", "extraction_mode": "hybrid"}
    request = create_request(None, DRAFT_SCHEMA, keywords)
    say_what_to_expect(request, keywords)
    with stopping_as_on_ctrl_c(), client_for(server, api_key, request) as client:
        extraction = client.extract(
            File("description.txt", description.encode()),
            drafting_prompt(shape, client.get_recipe("invoice")),
            schema=DRAFT_SCHEMA,
            allow_partial=True,
            **keywords,
        )
    if cost := cost_line([extraction.job]):
        say(cost)
    if extraction.problems:
        raise InputError(f"The model drafted no recipe ({extraction.problems[0]}).")
    if len(extraction.answers) > 1:
        raise InputError("The description is too long for one call. Shorten it.")
    draft = extraction.data
    if not draft["prompt"].strip():
        raise InputError("The model drafted an empty prompt. Try again, or try a stronger model.")
    try:
        schema = usable_schema(draft["schema"]) if shape == "json" else ""
    except ValueError as error:
        write_folder(Recipe(prompt=draft["prompt"], response_schema=draft["schema"] or ""), output)
        raise InputError(
            f"The drafted schema is unusable ({error}). Mend {output / 'schema.json'}, or try another model."
        ) from None
    recipe = Recipe(prompt=draft["prompt"].strip(), response_schema=schema)
    _print(recipe)
    _save(recipe, output)


def _check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Give -o a new folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot make the folder {folder}. Give -o a place that you can write.")


def _save(recipe: "Recipe", folder: Path) -> None:
    from chunkchef.client.recipes import write_folder

    write_folder(recipe, folder)
    argument = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    say(f"Saved. Run it with: chunkchef extract FILE --recipe {argument} --model PROVIDER/NAME")


def _print(recipe: "Recipe") -> None:
    from chunkchef.client.recipes import files_of

    write_out("\n".join(f"==> {name} <==\n{text}\n" for name, text in files_of(recipe).items()))
