"""Options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

import click

from chunkchef.client.options import Option, choices_of, options_in

if TYPE_CHECKING:
    from chunkchef.client import Client

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("text", "json", "jsonl", "csv", "xlsx", "raw")
# Not for a command that runs job after job, and needs an answer for each document.
ONE_JOB_OPTIONS = (
    "dry_run",
    "evidence",
    "merge",
    "reuse_job_id",
    "idempotency_key",
    "webhook_url",
    "webhook_secret",
    "webhook_events",
)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


server_options = together(
    click.option(
        "--server",
        envvar="CHUNKCHEF_SERVER",
        show_envvar=True,
        metavar="HOST:PORT",
        help="A server's gRPC address.",
    ),
    click.option("--api-key", metavar="KEY", help="Your key for that server. Safer in CHUNKCHEF_API_KEY."),
)


def options_for(keywords: type, without: Sequence[str] = ()) -> Callable[[Command], Command]:
    """An option for each of the SDK's keywords."""
    wanted = (name for name in options_in(keywords) if name not in without)
    return together(*(_click_option(name, *options_in(keywords)[name]) for name in wanted))


def _click_option(name: str, kind: Any, option: Option) -> Callable[[Any], Any]:
    choices = choices_of(kind)
    return click.option(
        *(option.flags.split() or [f"--{name.replace('_', '-')}"]),
        name,
        type=click.Choice(choices) if choices else kind if kind in (int, float) else None,
        is_flag=kind is bool or None,
        default=None,
        multiple=any(get_origin(it) is Sequence for it in (kind, *get_args(kind))),
        metavar=option.metavar,
        help=option.help,
        callback=_with_files_read if name == "headers" else None,
    )


def _with_files_read(_context: object, _option: object, headers: Sequence[str]) -> tuple[str, ...]:
    """`@FILE` keeps a secret out of the process list. No header's name starts with `@`."""
    from chunkchef.client.files import read_text

    texts = (read_text(Path(it[1:])).splitlines() if it.startswith("@") else [it] for it in headers)
    return tuple(line for lines in texts for line in lines if line.strip())


output_options = together(
    click.option(
        "-o",
        "--output",
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="Write here; .json, .jsonl, .csv, .xlsx, .txt or .md picks the format.",
    ),
    click.option(
        "-f", "--format", "format_name", type=click.Choice(FORMATS), help="raw is the API's whole result."
    ),
    click.option("-q", "--quiet", is_flag=True, help="Say only what failed or needs review."),
    click.option("--strict", is_flag=True, help="Exit with 3 if an answer needs review."),
)


def given(options: dict[str, Any]) -> Any:
    """The options that the user set, as the SDK's keywords."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def connect(server: str | None, api_key: str | None) -> "Client":
    from chunkchef.client import Client

    return Client(server, api_key)
