"""The program's entry. Each worker process of a server imports it too, so it loads nothing until it runs."""

import gc
import os
import sys


def main() -> None:
    # gRPC's own log lines would repeat what our errors say.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from chunkchef.cli.terminal import INTERRUPTED

    try:
        from chunkchef.cli.commands import exit_status

        sys.exit(exit_status())
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        # Otherwise Python searches all that was imported for garbage, several times, before it exits.
        gc.freeze()
