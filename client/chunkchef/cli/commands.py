"""The `chunkchef` command. Commands import what they need when they run, which keeps `--help` quick."""

import gc

import click

from chunkchef.cli.accuracy.commands import evaluate, labels
from chunkchef.cli.answers import answers
from chunkchef.cli.extract import extract
from chunkchef.cli.inspection import inspect
from chunkchef.cli.installation import ServerError, is_installed
from chunkchef.cli.jobs import jobs
from chunkchef.cli.keys import keys
from chunkchef.cli.mcp.command import mcp
from chunkchef.cli.recipes import prompt, recipes
from chunkchef.cli.terminal import INTERRUPTED, say
from chunkchef.client.errors import ChunkChefError

# At Python's own threshold the collector spends a twentieth of a short run on what the imports make.
OBJECTS_PER_COLLECTION = 100_000
# These run for days. The service does too, but sets a threshold of its own once it has started.
LASTING_COMMANDS = ("gateway", "mcp")


@click.group(
    commands=[answers, evaluate, extract, inspect, jobs, keys, labels, mcp, prompt, recipes],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="chunkchef" if is_installed() else "chunkchef-client")
@click.pass_context
def chunkchef(context: click.Context) -> None:
    """Files and prompts in, checked answers out.

    \b
    chunkchef extract report.pdf
    chunkchef extract invoices/ --recipe invoice --model openai/MODEL -o invoices.xlsx
    """
    if context.invoked_subcommand not in LASTING_COMMANDS:
        gc.set_threshold(OBJECTS_PER_COLLECTION)


@chunkchef.command()
def serve() -> None:
    """Run the service, its workers and the HTTP gateway.

    Settings come from CHUNKCHEF_* environment variables.
    """
    from chunkchef.cli import servers

    servers.run_servers(service=True, gateway=True)


@chunkchef.command()
def service() -> None:
    """Run the gRPC service and its workers alone."""
    from chunkchef.cli import servers

    servers.run_servers(service=True, gateway=False)


@chunkchef.command()
def gateway() -> None:
    """Run the HTTP gateway and the dashboard alone."""
    from chunkchef.cli import servers

    servers.run_servers(service=False, gateway=True)


def exit_status() -> int:
    """Runs the command, which may return a status, and turns its errors into sentences."""
    try:
        return chunkchef.main(prog_name="chunkchef", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except (ChunkChefError, ServerError) as error:
        say(f"Error: {error}")
    except UnicodeEncodeError:
        say("Error: An argument is not valid text. Check that the terminal is set to UTF-8.")
    except OSError as error:
        say(f"Error: {error}. Check the path, its permissions and the free space.")
    return 1
