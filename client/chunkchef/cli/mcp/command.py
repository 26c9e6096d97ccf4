"""`chunkchef mcp`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from chunkchef.cli.parameters import ONE_JOB_OPTIONS, given, options_for, server_options
from chunkchef.client.options import JobOptions


@click.command()
@click.argument(
    "folders",
    nargs=-1,
    required=True,
    metavar="FOLDER...",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@options_for(JobOptions, without=("recipe", "title", *ONE_JOB_OPTIONS))
@server_options
def mcp(folders: tuple[Path, ...], server: str | None, api_key: str | None, **options: Any) -> None:
    """Let an agent read and extract the files in these folders, as an MCP server on stdio.

    The options hold for each job, and the agent cannot change them. Without --server it runs an embedded one.
    """
    if not find_spec("mcp"):
        raise click.ClickException("This needs the MCP SDK. Install chunkchef-client with its extra [mcp].")
    from chunkchef.cli.mcp.folders import Folders
    from chunkchef.cli.mcp.tools import Tools, serve
    from chunkchef.cli.runs import connection_for, stopping_as_on_ctrl_c
    from chunkchef.client import AsyncClient
    from chunkchef.client.requests import create_request

    chosen = given(options)
    # A missing key shows now, and an embedded server learns which addresses it may reach.
    sample = create_request("Any prompt" if "model" in chosen else None, None, chosen)
    with stopping_as_on_ctrl_c(), connection_for(server, api_key, sample) as connection:
        serve(Tools(AsyncClient(**connection), Folders(folders), chosen))
