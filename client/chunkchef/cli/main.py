"""The `chunkchef` command."""

from typing import Annotated

import typer

from chunkchef.cli import servers

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
keys = typer.Typer(no_args_is_help=True)
app.add_typer(keys, name="keys")


@app.command()
def serve() -> None:
    """Run the service, its workers and the HTTP gateway."""
    servers.run_servers(service=True, gateway=True)


@app.command()
def service() -> None:
    """Run the gRPC service and its workers alone."""
    servers.run_servers(service=True, gateway=False)


@app.command()
def gateway() -> None:
    """Run the HTTP gateway and the dashboard alone."""
    servers.run_servers(service=False, gateway=True)


@keys.command()
def create(account: Annotated[str, typer.Option()]) -> None:
    """Make an API key, and the account if it is new."""
    typer.echo(servers.create_key(account))


def main() -> None:
    try:
        app(prog_name="chunkchef")
    except servers.ServerError as error:
        raise SystemExit(f"Error: {error}") from None
