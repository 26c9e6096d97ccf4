"""Whether a server is installed with the command line. Every command loads this, so it is kept light."""

from importlib.util import find_spec


class ServerError(Exception):
    """A server could not start. The message is a sentence for the user."""


def is_installed() -> bool:
    """The distribution `chunkchef-client` has no server."""
    return find_spec("chunkchef.service") is not None


def require_installed() -> None:
    if not is_installed():
        raise ServerError(
            "This is chunkchef-client, which has no server of its own. To run a job, name one with "
            "--server or CHUNKCHEF_SERVER. For all else, install chunkchef in its place."
        )
