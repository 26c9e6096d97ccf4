"""The program that fetches, loads and serves one local model. A crash in it costs the service nothing."""

import importlib
import os
import sys
import threading
from pathlib import Path
from typing import Any

import msgspec

from chunkchef.service.providers.errors import ProviderError
from chunkchef.service.providers.local.runtime import ModelToServe, StartOutcome

# Holds a chunk of the default budget with its prompt and answer. A model with a smaller window keeps its own.
MOST_CONTEXT_TOKENS = 32_768
# Small models can repeat themselves without end.
DEFAULT_CAP_TOKENS = 4096
_MAX_ERROR_CHARS = 500


def _exit_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def _serve(order: ModelToServe) -> Any:
    # OpenMP's threads spin while they wait for each other, which on a busy machine starves the one awaited.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # Imported here so that a missing library is reported, and before any download.
    xllamacpp = importlib.import_module("xllamacpp")
    from chunkchef.service.providers.local import weights

    path = weights.gguf_file(order.model, Path(order.models_dir))
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.model_alias = {order.model}
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [order.key]
    params.ui = False
    params.endpoint_slots = False
    params.warmup = False
    params.n_parallel = 1
    params.n_ctx = min(weights.context_tokens(path), MOST_CONTEXT_TOKENS)
    # Prompts kept aside for later would take up to 8 GiB.
    params.cache_ram_mib = 0
    params.n_predict = DEFAULT_CAP_TOKENS
    # Greedy decoding: small models copy values best that way, and a run can be repeated.
    params.sampling.temp = 0.0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise ProviderError(
            f"llama.cpp cannot load {path.name}: it is damaged, or too large for the memory"
        ) from None


def _explained(error: Exception) -> str:
    if isinstance(error, ImportError) and "libgomp" in str(error):
        return "the system library libgomp is missing; install libgomp1 (Debian, Ubuntu) or libgomp (Fedora)"
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed; install ChunkChef with its extra, as chunkchef[local]"
    cause = str(error) if isinstance(error, ProviderError) else f"{type(error).__name__}: {error}"
    return " ".join(cause.split())[:_MAX_ERROR_CHARS]


def main() -> None:
    # The libraries print as they please, so the report goes out by a descriptor of its own.
    reports = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=ModelToServe)
    watcher = threading.Thread(target=_exit_with_parent)
    watcher.start()
    try:
        server = _serve(order)
    except Exception as error:
        os.write(reports, msgspec.json.encode(StartOutcome(error=_explained(error))) + b"\n")
        os._exit(1)
    os.write(reports, msgspec.json.encode(StartOutcome(address=server.listening_address)) + b"\n")
    watcher.join()


if __name__ == "__main__":
    main()
