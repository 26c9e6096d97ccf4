"""`chunkchef jobs`."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from chunkchef.cli.parameters import connect, given, options_for, output_options, server_options
from chunkchef.cli.terminal import local_time, say, write_columns, write_out
from chunkchef.client.options import RetryOptions

if TYPE_CHECKING:
    from chunkchef.client import Client
    from chunkchef.models.chunkchef.v1 import Job

STATUSES = ("new", "file_processing", "ocr", "llm", "complete", "partial", "failed")


@click.group()
def jobs() -> None:
    """Look at, retry, cancel and delete a server's jobs."""


@jobs.command("list")
@click.argument("words", nargs=-1)
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False))
@click.option(
    "--finished-after", type=datetime.fromisoformat, metavar="TIME", help="Such as 2026-06-24T12:00."
)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, metavar="N")
@click.option("--json", "as_json", is_flag=True, help="One job a line, as the API gives it.")
@server_options
def list_jobs(
    words: tuple[str, ...],
    status: str | None,
    finished_after: datetime | None,
    limit: int,
    as_json: bool,
    server: str | None,
    api_key: str | None,
) -> None:
    """List jobs, newest first; with WORDS, those that have each in their title or files' names."""
    from chunkchef.models.chunkchef.v1 import JobStatus

    with connect(server, api_key) as client:
        wanted = JobStatus[(status or "unspecified").upper()]
        found = client.list_jobs(
            status=wanted, finished_after=finished_after, query=" ".join(words), limit=limit + 1
        )
    if as_json:
        write_out("".join(_as_json(job) for job in found[:limit]))
    else:
        write_columns([("ID", "STATUS", "CREATED", "FILES", "REVIEW", "TITLE"), *map(_row, found[:limit])])
    if len(found) > limit:
        say("There are older jobs. Raise --limit to see them.")


@jobs.command()
@click.argument("job_id")
@server_options
def get(job_id: str, server: str | None, api_key: str | None) -> None:
    """Print a job's status, progress and usage as JSON."""
    with connect(server, api_key) as client:
        write_out(_as_json(client.get(job_id), is_indented=True))


@jobs.command()
@click.argument("job_id")
@output_options
@server_options
def result(job_id: str, server: str | None, api_key: str | None, **output: Any) -> int:
    """Wait for a job, and write its answers as `extract` does."""
    with connect(server, api_key) as client:
        return _collect(client, lambda: job_id, **output)


@jobs.command()
@click.argument("job_id")
@output_options
@options_for(RetryOptions)
@server_options
def retry(job_id: str, server: str | None, api_key: str | None, **options: Any) -> int:
    """Run a job again, paying only for what it lacks, and write all its answers."""
    keywords = given({name: options.pop(name) for name in RetryOptions.__annotations__})

    def start() -> str:
        job = client.retry(job_id, **keywords)
        if not options["quiet"]:
            say(f"Started job {job.id}. It goes on if you stop waiting.")
        return job.id

    with connect(server, api_key) as client:
        return _collect(client, start, **options)


def _collect(
    client: "Client",
    job_id: Callable[[], str],
    output: Path | None,
    format_name: str | None,
    quiet: bool,
    strict: bool,
) -> int:
    """`job_id` may start a job, so it is called once the output is known to be writable."""
    from chunkchef.cli.output import Destination
    from chunkchef.cli.progress import showing_progress
    from chunkchef.cli.report import deliver
    from chunkchef.cli.runs import Outcome

    destination, awaited = Destination(output, format_name), job_id()
    with showing_progress(quiet) as display:
        extraction = client.collect(awaited, allow_partial=True, on_progress=display.job)
    outcome = Outcome(client=client, extractions=[extraction], is_dry_run=extraction.job.estimate is not None)
    return deliver(outcome, destination, is_one_file=True, quiet=quiet, strict=strict)


@jobs.command()
@click.argument("job_ids", nargs=-1, required=True)
@server_options
def cancel(job_ids: tuple[str, ...], server: str | None, api_key: str | None) -> None:
    """Stop jobs, keeping what they have finished."""
    with connect(server, api_key) as client:
        for job_id in job_ids:
            job = client.wait(client.cancel(job_id).id)
            say(
                f"Cancelled job {job.id}." if job.error == "cancelled" else f"Job {job.id} had already ended."
            )


@jobs.command()
@click.argument("job_ids", nargs=-1, required=True)
@server_options
def delete(job_ids: tuple[str, ...], server: str | None, api_key: str | None) -> None:
    """Erase jobs with their text, answers and files."""
    with connect(server, api_key) as client:
        for job_id in job_ids:
            client.delete(job_id)
            say(f"Deleted job {job_id}.")


def _as_json(job: "Job", *, is_indented: bool = False) -> str:
    from chunkchef.cli.output import api_json
    from chunkchef.v1 import job_pb2

    return api_json(job_pb2.Job.FromString(bytes(job)), is_indented=is_indented)


def _row(job: "Job") -> tuple[str, ...]:
    files = f"{job.progress.files_done}/{job.progress.files_total}" if job.progress else ""
    to_review = job.review.answers_to_review if job.review else 0
    return job.id, job.status.name.lower(), local_time(job.created_at), files, str(to_review), job.title
