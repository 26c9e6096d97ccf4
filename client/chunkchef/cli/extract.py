"""`chunkchef extract`."""

import gc
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from chunkchef.cli.parameters import given, model_options, output_options, server_options

# At Python's own threshold the collector spends a twentieth of a short run on what the imports make.
OBJECTS_PER_COLLECTION = 100_000
TITLE_CHARACTERS = 200
# A URL's user and query may hold secrets.
URL_PATH = re.compile(r"\w+://[^/?]*([^?]*)")


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="FILE_OR_URL...")
@click.option("-p", "--prompt", "prompts", multiple=True, metavar="TEXT", help="What to ask. Repeatable.")
@click.option("--prompt-file", "prompt_files", multiple=True, metavar="FILE", help="A prompt in a file.")
@click.option("-s", "--schema", metavar="FILE_OR_JSON", help="A JSON Schema that answers must follow.")
@click.option("-r", "--recipe", metavar="NAME_OR_FOLDER", help="See `chunkchef recipes`.")
@model_options
@output_options
@click.option("--evidence", is_flag=True, help="Look each value up in the document; costs no tokens.")
@click.option("--consensus", type=click.Choice([1, 2, 3, 5]), help="Ask this many times and vote.")
@click.option(
    "--merge", type=click.Choice(["file", "job", "off"]), help="One answer per file (default), job or chunk."
)
@click.option(
    "--conflict-policy",
    type=click.Choice(["first-non-null", "last-non-null", "majority"]),
    help="Where chunks differ.",
)
@click.option(
    "--dedupe-by", multiple=True, metavar="KEY", help="Collapse records equal in these keys. Repeatable."
)
@click.option("--chunk-budget-tokens", type=int, metavar="N", help="The most document tokens in one call.")
@click.option("--include", multiple=True, metavar="PATTERN", help="Read only names like '*.pdf'. Repeatable.")
@click.option("--text-encoding", metavar="NAME", help="Of text and CSV files, like windows-1252 (detected).")
@click.option("--extraction-mode", type=click.Choice(["hybrid", "ocr-always"]), help="When pages go to OCR.")
@click.option("--ocr-model", metavar="PROVIDER/NAME", help="Replaces the built-in OCR.")
@click.option("--ocr-key", metavar="KEY", help="Like --provider-key, for the OCR model.")
@click.option("--ocr-base-url", metavar="URL", help="Like --base-url, for the OCR model.")
@server_options
@click.option("--title", metavar="TEXT", help="Shown in the server's job list.")
@click.option("--reuse-job-id", metavar="ID", help="Pay only for what that job does not have.")
@click.option("--idempotency-key", metavar="KEY", help="The same key and URLs give the first job again.")
@click.option("--webhook-url", metavar="URL", help="Gets a POST when the job ends.")
@click.option("--webhook-secret", metavar="SECRET", help="Signs that POST.")
def extract(
    sources: tuple[str, ...],
    prompts: tuple[str, ...],
    prompt_files: tuple[str, ...],
    output: Path | None,
    format_name: str | None,
    quiet: bool,
    **options: Any,
) -> int:
    """Read files, folders and URLs, and ask a model about them.

    With no prompt, schema or recipe it prints their text. Without --server it runs an embedded one and keeps
    nothing. `-` reads standard input. The exit status is 0 only if everything succeeded.
    """
    gc.set_threshold(OBJECTS_PER_COLLECTION)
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
        return deliver(outcome, destination, is_one_file=is_one_file, quiet=quiet)


def _title(sources: tuple[str, ...]) -> str:
    """Tells the job apart in a list."""
    path = url[1] if (url := URL_PATH.match(sources[0])) else sources[0]
    name = Path(path).name[:TITLE_CHARACTERS].encode(errors="replace").decode()
    return f"{name} and {len(sources) - 1} more" if len(sources) > 1 else name
