"""`chunkchef extract`."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from chunkchef.cli.parameters import given, options_for, output_options, server_options
from chunkchef.client.options import JobOptions

TITLE_CHARACTERS = 200
# A URL's user and query may hold secrets.
URL_PATH = re.compile(r"\w+://[^/?]*([^?]*)")


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE_OR_URL...")
@click.option("-p", "--prompt", "prompts", multiple=True, metavar="TEXT", help="What to ask. Repeatable.")
@click.option("--prompt-file", "prompt_files", multiple=True, metavar="FILE", help="A prompt in a file.")
@click.option("-s", "--schema", metavar="FILE_OR_JSON", help="A JSON Schema that answers must follow.")
@output_options
@options_for(JobOptions)
@server_options
def extract(
    sources: tuple[str, ...],
    prompts: tuple[str, ...],
    prompt_files: tuple[str, ...],
    output: Path | None,
    format_name: str | None,
    quiet: bool,
    strict: bool,
    **options: Any,
) -> int:
    """Read files, folders and URLs, and ask a model about them.

    With no prompt, schema or recipe it prints their text. Without --server it runs an embedded one and keeps
    nothing. `-` reads standard input. The exit status is 0 only if everything succeeded.
    """
    from chunkchef.cli.output import Destination
    from chunkchef.cli.report import deliver
    from chunkchef.cli.runs import Task, running
    from chunkchef.client.files import File, read_text

    destination = Destination(output, format_name)
    task = Task(
        sources=destination.apart_from(
            [File("stdin", sys.stdin.buffer.read()) if it == "-" else it for it in sources]
        ),
        prompts=[*prompts, *(read_text(Path(file)) for file in prompt_files)],
        schema=options.pop("schema"),
        server=options.pop("server"),
        api_key=options.pop("api_key"),
        options={"title": _title(sources)} | given(options),
        quiet=quiet,
    )
    is_one_file = len(sources) == 1 and not os.path.isdir(sources[0])  # noqa: PTH112 (a URL may be too long a path)
    with running(task) as outcome:
        return deliver(outcome, destination, is_one_file=is_one_file, quiet=quiet, strict=strict)


def _title(sources: tuple[str, ...]) -> str:
    """Tells the job apart in a list."""
    path = url[1] if (url := URL_PATH.match(sources[0])) else sources[0]
    name = Path(path).name[:TITLE_CHARACTERS].encode(errors="replace").decode()
    return f"{name} and {len(sources) - 1} more" if len(sources) > 1 else name
