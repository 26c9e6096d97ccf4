"""What a worker process is: where it is forked from, how it is kept in bounds, and its loop."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import resource
import signal
import socket
import struct
import threading
from multiprocessing import forkserver

from chunkchef.service.errors import Bug, ChunkChefError

# Forking the service itself would copy gRPC's threads and crash.
CONTEXT = multiprocessing.get_context("forkserver")
# Each message between the service and a worker starts with its size.
LENGTH = struct.Struct("<Q")
# Workers give way to the event loop, so the API stays quick while every core converts.
_NICENESS = 10
# A task keeps nearly all that it makes, so Python's search for garbage every 700 objects costs up to a third.
OBJECTS_PER_COLLECTION = 100_000


def start_fork_server() -> None:
    """Returns at once; called early, the workers' imports run beside the service's own."""
    CONTEXT.set_forkserver_preload(["chunkchef.service.jobs.preload"])
    # The fork server inherits this, so a Ctrl-C during its imports prints no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


def serve(connection: socket.socket, memory_bytes: int) -> None:
    _prepare(memory_bytes)
    with connection.makefile("rwb") as stream:
        while header := stream.read(LENGTH.size):
            reply = _perform(stream.read(LENGTH.unpack(header)[0]))
            stream.writelines([LENGTH.pack(len(reply)), reply])
            stream.flush()
            del reply


def _perform(task: bytes) -> bytes:
    try:
        function, args, kwargs = pickle.loads(task)
        # A long file's task and reply are tens of megabytes each, so each is freed once it is used.
        del task
        outcome = function(*args, **kwargs)
        del function, args, kwargs
        return pickle.dumps(outcome)
    except (ChunkChefError, MemoryError) as error:
        return pickle.dumps(error)
    except Exception as error:
        return pickle.dumps(Bug.of(error))


def _prepare(memory_bytes: int) -> None:
    os.nice(_NICENESS)
    gc.freeze()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    # There is a worker for each core already, and NumPy's own threads would only spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # A signal to the service's process group is for the service, which stops its workers in order.
    os.setpgid(0, 0)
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
