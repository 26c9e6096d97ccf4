"""What a worker process is: where it is forked from and how it is kept in bounds."""

import contextlib
import multiprocessing
import os
import resource
import signal
import threading
from multiprocessing import forkserver

# Forking the service itself would copy gRPC's threads and crash.
CONTEXT = multiprocessing.get_context("forkserver")
# Workers give way to the event loop, so the API stays quick while every core converts.
_NICENESS = 10


def start_fork_server() -> None:
    """Returns at once; called early, the workers' imports run beside the service's own."""
    CONTEXT.set_forkserver_preload(["chunkchef.service.jobs.preload"])
    # It inherits this, so a Ctrl-C during its imports prints no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


def prepare_worker(memory_bytes: int) -> None:
    os.nice(_NICENESS)
    # A signal to the service's process group is for the service, which stops its workers in order.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # Libraries print what they cannot parse, and document text must stay out of the log and off stdout.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit, and so does Linux if a lower one is already set.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    threading.Thread(target=_exit_with_service, daemon=True).start()


def _exit_with_service() -> None:
    if service := multiprocessing.parent_process():
        service.join()
        os.killpg(0, signal.SIGKILL)
