"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from chunkchef.client import Client

Command = TypeVar("Command", bound=Callable[..., Any])

FORMATS = ("text", "json", "jsonl", "csv", "xlsx", "raw")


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

model_options = together(
    click.option(
        "-m",
        "--model",
        metavar="PROVIDER/NAME",
        help="PROVIDER is openai, anthropic, gemini, mistral, grok, deepseek, xiaomi, openrouter, "
        "openai-compatible or local.",
    ),
    click.option(
        "--provider-key",
        metavar="KEY",
        help="Safer in the provider's usual variable, such as OPENAI_API_KEY.",
    ),
    click.option("--base-url", metavar="URL", help="Replaces the provider's address (.../v1)."),
    click.option("--reasoning-effort", metavar="LEVEL", help="Such as none, low, medium or high."),
    click.option("--max-output-tokens", type=int, metavar="N", help="The most tokens in one answer."),
)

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
)


def given(options: dict[str, Any]) -> Any:
    """The options that the user set, as the SDK's keywords."""
    return {name: value for name, value in options.items() if value not in (None, (), False)}


def connect(server: str | None, api_key: str | None) -> "Client":
    from chunkchef.client import Client

    return Client(server, api_key)
