"""Lists and exports a job of 1,000 files and 100,000 records: python -m bench.answers [FILES]

The clients have their default limits, and the model is simulated. Meanwhile another account asks for a job.
"""

import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory

import grpc
import psutil

from bench.deployments import report
from tests.support import jobs
from tests.support.server import Caller, Server
from tests.support.simulator import Simulator

RECORDS_PER_FILE = 100
PROBE_SECONDS = 0.02


def _anonymous_mib(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        memory = process.memory_info()
        return (memory.rss - memory.shared) / 2**20
    return 0


def measure(name: str, work: Callable[[], object], server: Server, ask: Callable[[], object]) -> None:
    service = psutil.Process(server.process.pid)
    processes = [service, *service.children(recursive=True)]
    before = [*map(_anonymous_mib, processes)]
    peaks, waits, done = before, [], threading.Event()
    with ThreadPoolExecutor(1) as thread:
        started = time.perf_counter()
        outcome = thread.submit(work)
        outcome.add_done_callback(lambda _: done.set())
        while not waits or not done.wait(PROBE_SECONDS):
            asked = time.perf_counter()
            ask()
            waits.append(time.perf_counter() - asked)
            peaks = [*map(max, peaks, map(_anonymous_mib, processes))]
        seconds = time.perf_counter() - started
    growth = [peak - then for peak, then in zip(peaks, before, strict=True)]
    figures = {
        "got": outcome.result(),
        "seconds": round(seconds, 1),
        "service +MiB": round(growth[0]),
        "worker +MiB": round(max(growth[1:])),
        "slowest Get ms": round(max(waits) * 1000),
    }
    report(name, figures)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000
    with TemporaryDirectory() as folder, Simulator(record=False) as model, Server(folder) as server:
        files = {f"{number}.csv": jobs.table(RECORDS_PER_FILE, f"file{number}") for number in range(count)}
        job = server.create(source_urls=[server.upload("all.zip", jobs.zip_of(files))], **jobs.asking(model))
        assert jobs.status_of(server.wait(job.id)) == "COMPLETE"
        other = server.caller("other")
        ask = partial(other.get, other.run(source_urls=[other.upload("a.txt", "text")]).job.id)

        def download(format_name: str) -> str:
            url = f"{server.http_url}/v1/jobs/{job.id}/export?format=EXPORT_FORMAT_{format_name}"
            request = urllib.request.Request(url, headers={"Authorization": f"Bearer {server.key}"})
            with urllib.request.urlopen(request) as reply:
                return f"{len(reply.read()):,} bytes"

        with grpc.insecure_channel(server.grpc_address) as channel:
            default = Caller(channel, server.key)
            measure(
                "List, gRPC",
                lambda: f"{len(default.answers_of(job.id, page_size=1_000)):,} answers",
                server,
                ask,
            )
            measure("CSV, gRPC", lambda: f"{len(default.export(job.id).splitlines()):,} lines", server, ask)
        for format_name in ("CSV", "JSONL", "XLSX"):
            measure(f"{format_name}, HTTP", partial(download, format_name), server, ask)


if __name__ == "__main__":
    main()
