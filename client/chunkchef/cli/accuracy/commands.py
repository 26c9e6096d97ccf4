"""`chunkchef eval` and `chunkchef labels`."""

from pathlib import Path
from typing import Any

import click

from chunkchef.cli.parameters import ONE_JOB_OPTIONS, connect, given, options_for, server_options
from chunkchef.cli.terminal import INTERRUPTED, say
from chunkchef.client.options import JobOptions


@click.command("eval")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-m", "--model", "models", multiple=True, required=True, metavar="PROVIDER/NAME", help="Repeatable."
)
@click.option("-p", "--prompt", metavar="TEXT", help="What to ask, in place of a recipe.")
@click.option("-s", "--schema", metavar="FILE_OR_JSON", help="A JSON Schema that answers must follow.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores and every mistake as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@options_for(JobOptions, without=("model", *ONE_JOB_OPTIONS))
@server_options
def evaluate(
    folder: Path,
    models: tuple[str, ...],
    prompt: str | None,
    schema: str | None,
    as_json: bool,
    quiet: bool,
    server: str | None,
    api_key: str | None,
    **options: Any,
) -> int:
    """Measure models on the files that have the right answer beside them: a.json for a.pdf.

    \b
    chunkchef eval labelled/ --recipe invoice --model openai/MODEL --model anthropic/MODEL
    """
    from chunkchef.cli.accuracy.folders import read_labels
    from chunkchef.cli.accuracy.scoring import score_of
    from chunkchef.cli.accuracy.showing import write_json, write_tables
    from chunkchef.cli.report import failures
    from chunkchef.cli.runs import Task, running
    from chunkchef.client import ChunkChefError
    from chunkchef.client.providers import provider_of
    from chunkchef.client.requests import create_request

    options = given(options)
    if not (schema or prompt or "recipe" in options):
        raise click.UsageError("Say what to ask, with --recipe, --schema or --prompt.")
    if len(set(map(provider_of, models))) > 1 and options.keys() & {"provider_key", "base_url", "headers"}:
        raise click.UsageError(
            "--provider-key, --base-url and --header would go to each of these providers. "
            "Use their variables, or run the command once for each."
        )
    labelled = read_labels(folder)
    tasks = {
        model: Task(
            sources=list(labelled),
            prompts=[prompt] if prompt else [],
            schema=schema,
            options=given({"title": f"eval of {model}", **options, "model": model}),
            server=server,
            api_key=api_key,
            quiet=quiet,
        )
        for model in models
    }
    # A later model's missing key is known before the first is paid for.
    for task in tasks.values():
        create_request(task.prompts, task.schema, task.options)
    scores, status = [], 0
    for model, task in tasks.items():
        try:
            with running(task) as outcome:
                if outcome.interrupted:
                    status = INTERRUPTED
                    break
                scores.append(score_of(model, labelled, outcome))
                problems = failures(outcome)
        except ChunkChefError as error:
            problems = [str(error)]
        for problem in problems:
            say(f"Failed with {model}: {problem}")
            status = 1
    if scores:
        (write_json if as_json else write_tables)(scores)
    return status


@click.command()
@click.argument("job_id")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="A new or empty folder.",
)
@click.option("-r", "--recipe", metavar="NAME", help="Only this recipe's answers.")
@server_options
def labels(job_id: str, output: Path, recipe: str | None, server: str | None, api_key: str | None) -> int:
    """Write a job's approved answers, with their files, as a folder for `chunkchef eval`."""
    from chunkchef.cli.accuracy.folders import write_labels

    with connect(server, api_key) as client:
        return write_labels(client, job_id, output, recipe)
