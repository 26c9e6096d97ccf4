"""`chunkchef keys`."""

import click

from chunkchef.cli.parameters import connect, server_options
from chunkchef.cli.terminal import local_time, say, write_columns, write_out


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.option("--account", required=True, metavar="NAME", help="It is made if it is new.")
def create(account: str) -> None:
    """Make a key and print it.

    Run this where the server runs, with its CHUNKCHEF_* settings. The server may be running or not.
    """
    from chunkchef.cli import servers

    write_out(servers.create_key(account) + "\n")


@keys.command("list")
@server_options
def list_keys(server: str | None, api_key: str | None) -> None:
    """List the keys of your account on a running server."""
    with connect(server, api_key) as client:
        rows = [(key.id, key.prefix, local_time(key.created_at), key.name) for key in client.list_keys()]
    write_columns([("ID", "PREFIX", "CREATED", "NAME"), *rows])


@keys.command()
@click.argument("key_id")
@server_options
def revoke(key_id: str, server: str | None, api_key: str | None) -> None:
    """Revoke a key, by its id in `keys list`."""
    with connect(server, api_key) as client:
        client.revoke_key(key_id)
    say(f"Revoked key {key_id}.")
