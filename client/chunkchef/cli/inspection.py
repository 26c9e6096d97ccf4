"""`chunkchef inspect`."""

from pathlib import Path

import click

from chunkchef.cli.terminal import say


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--page", type=click.IntRange(min=1), default=1, show_default=True, metavar="N")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, metavar="FILE.png"
)
def inspect(file: Path, page: int, output: Path) -> int:
    """Draw the blocks, rows and cells that are found on a page.

    FILE is a PDF or a picture. It is read on this machine, and nothing is sent anywhere.
    """
    from chunkchef.cli import servers

    if output.suffix.lower() != ".png":
        raise click.BadParameter("The picture is a PNG, so its name must end in .png.", param_hint="--output")
    if output.exists() and output.samefile(file):
        raise click.BadParameter("It would overwrite the file that is read.", param_hint="--output")
    picture, error = servers.draw_layout(file, page)
    output.write_bytes(picture)
    if error:
        say(f"Error: {error}")
    return 1 if error else 0
