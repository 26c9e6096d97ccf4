"""`chunkchef answers`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from chunkchef.cli.parameters import connect, server_options
from chunkchef.cli.terminal import write_columns, write_out

if TYPE_CHECKING:
    from chunkchef.models.chunkchef.v1 import Answer, Change

_etag_option = click.option("--etag", required=True, help="The answer's, as `list` or `get` showed it.")


@click.group()
def answers() -> None:
    """Look at, correct and approve a server's answers."""


@answers.command("list")
@click.argument("job_id", default="")
@click.option("--to-review", is_flag=True, help="Only those that are neither ready nor approved.")
@server_options
def list_answers(job_id: str, to_review: bool, server: str | None, api_key: str | None) -> None:
    """List a job's answers, or the whole account's."""
    with connect(server, api_key) as client:
        found = client.list_answers(job_id, to_review=to_review)
    rows = [(it.id, it.etag, it.state.name.lower(), str(len(it.findings)), it.name) for it in found]
    write_columns([("ID", "ETAG", "STATE", "FINDINGS", "FILE"), *rows])


@answers.command()
@click.argument("answer_id")
@server_options
def get(answer_id: str, server: str | None, api_key: str | None) -> None:
    """Print an answer with its findings, corrections and citations as JSON."""
    from chunkchef.cli.output import api_json

    with connect(server, api_key) as client:
        write_out(api_json(client.get_answer_message(answer_id), is_indented=True))


# So that a negative number is not taken for an option.
@answers.command(context_settings={"ignore_unknown_options": True})
@click.argument("answer_id")
@click.argument("changes", nargs=-1, required=True)
@_etag_option
@server_options
def correct(
    answer_id: str, changes: tuple[str, ...], etag: str, server: str | None, api_key: str | None
) -> None:
    """Change an answer. CHANGES, in order, are `set FIELD JSON`, `insert FIELD JSON` and `remove FIELD`.

    \b
    chunkchef answers correct ID --etag 1 set total 120.50 remove 'items[3]'
    """
    from chunkchef.models.chunkchef.v1 import Answer

    wanted = list(_changes(iter(changes)))
    with connect(server, api_key) as client:
        _show(client.correct(Answer(id=answer_id, etag=etag), wanted))


@answers.command()
@click.argument("answer_id")
@_etag_option
@server_options
def approve(answer_id: str, etag: str, server: str | None, api_key: str | None) -> None:
    """Say that an answer can be used as it stands."""
    from chunkchef.models.chunkchef.v1 import Answer

    with connect(server, api_key) as client:
        _show(client.approve(Answer(id=answer_id, etag=etag)))


def _changes(words: Iterator[str]) -> Iterator["Change"]:
    from chunkchef.models.chunkchef.v1 import Change

    for action in words:
        field = next(words, None)
        text = "" if action == "remove" else next(words, None)
        if action not in ("set", "insert", "remove") or field is None or text is None:
            raise click.UsageError(
                f"At '{action}': write `set FIELD JSON`, `insert FIELD JSON` or `remove FIELD`."
            )
        if action == "remove":
            yield Change(field=field, remove=True)
        else:
            yield Change(field=field, value=text) if action == "set" else Change(field=field, insert=text)


def _show(answer: "Answer") -> None:
    from chunkchef.cli.output import api_json
    from chunkchef.v1 import answer_pb2

    write_out(api_json(answer_pb2.Answer.FromString(bytes(answer)), is_indented=True))
