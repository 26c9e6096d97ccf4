"""What one account's load costs another account's single invoice. The provider is simulated.

python -m bench.holdups [memory | throttle | webhooks | checkers ...]

Each scenario starts a server with default settings, and times the invoice from its upload to its result (or
its webhook), first idle and then several times under the load. Run it alone: it measures time.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from bench.deployments import report
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Caller, Server, eventually
from tests.support.simulator import Simulator
from tests.support.web import Web

INVOICE = Path(__file__).resolve().parents[1] / "examples" / "invoice.pdf"
TRIES = 10
SECONDS_BETWEEN_TRIES = 0.5
GIVE_UP_SECONDS = 60
# Only the throttle's scenario has a slow model, as there the calls' length is what makes the queue.
SHARED_MODEL_SECONDS = 2

# Puts the load on the server, and yields a check that it is still there.
Load = Callable[[Server, Simulator, float], AbstractContextManager[Callable[[], bool]]]


def _create_all(caller: Caller, count: int, **fields: Any) -> list[str]:
    with ThreadPoolExecutor(32) as threads:
        return list(threads.map(lambda _: caller.create(**fields).id, range(count)))


def _is_running(caller: Caller, job_id: str) -> bool:
    return not caller.get(job_id).HasField("finished_at")


@contextmanager
def memory(server: Server, _: Simulator, scale: float) -> Iterator[Callable[[], bool]]:
    """Two accounts with 80 jobs of 4 MB each on a provider that never answers."""
    text = "".join(
        f"Clause {number}. {'The tenant keeps the hall clean. ' * 30}\n\n" for number in range(4000)
    )
    with Simulator(fault=faults.always(faults.never_answer()), record=False) as silent:
        for account in ("first", "second"):
            caller = server.caller(account)
            fields = jobs.asking(silent, api_key=account) | {"source_urls": [caller.upload("a.txt", text)]}
            made = _create_all(caller, round(80 * scale), **fields)
        silent.wait_for_calls(64, timeout=300)
        yield lambda: _is_running(caller, made[-1])


@contextmanager
def throttle(server: Server, model: Simulator, scale: float) -> Iterator[Callable[[], bool]]:
    """600 jobs on the keyless model server that the invoice uses too."""
    caller = server.caller("busy")
    fields = jobs.asking(model, api_key="") | {"source_urls": [caller.upload("a.csv", jobs.table(3))]}
    made = _create_all(caller, round(600 * scale), **fields)
    yield lambda: any(_is_running(caller, job_id) for job_id in made[-32:])


@contextmanager
def webhooks(server: Server, _: Simulator, scale: float) -> Iterator[Callable[[], bool]]:
    """3,000 webhooks to a receiver that never answers."""
    caller = server.caller("busy")
    with Web() as silent:
        fields = {"source_urls": [caller.upload("a.txt", "text")], "webhook_url": silent.stall("/hook", 600)}
        made = _create_all(caller, round(3000 * scale), **fields)
        for job_id in made:
            caller.wait(job_id)
        yield lambda: True


@contextmanager
def checkers(server: Server, _: Simulator, scale: float) -> Iterator[Callable[[], bool]]:
    """A job of 50,000 rows with evidence for each checking worker."""
    caller = server.caller("busy")
    with Simulator(record=False) as model:
        fields = jobs.asking(model) | {"evidence": {"enabled": True}}
        sources = [caller.upload("rows.csv", jobs.table(round(50_000 * scale)))]
        made = _create_all(caller, len(psutil.Process().cpu_affinity()), source_urls=sources, **fields)

        def is_asked(job_id: str) -> bool:
            progress = caller.get(job_id).progress
            return 0 < progress.calls_total == progress.calls_done

        eventually(lambda: all(map(is_asked, made)), 300)
        yield lambda: any(_is_running(caller, job_id) for job_id in made)


SCENARIOS: dict[str, Load] = {load.__name__: load for load in (memory, throttle, webhooks, checkers)}


def _time_invoice(server: Server, model: Simulator, receiver: Web | None) -> float:
    started = time.monotonic()
    job = server.create(
        source_urls=[server.upload(INVOICE.name, INVOICE.read_bytes())],
        webhook_url=receiver.url if receiver else "",
        evidence={"enabled": True},
        **jobs.asking(model, api_key=""),
    )
    if not server.get(job.id, GIVE_UP_SECONDS).HasField("finished_at"):
        return float("inf")
    assert json.loads(server.result(job.id).merged[0].merged_json)["rows"]
    if receiver:
        eventually(
            lambda: any(event["job_id"] == job.id for event in receiver.events()), 10 * GIVE_UP_SECONDS
        )
    return time.monotonic() - started


def measure(name: str, scale: float) -> dict[str, Any]:
    latency = SHARED_MODEL_SECONDS if name == "throttle" else 0
    with (
        TemporaryDirectory() as folder,
        Server(folder, "service") as server,
        Simulator(latency=latency, record=False) as model,
        Web() as web,
    ):
        receiver = web if name == "webhooks" else None
        idle = min(_time_invoice(server, model, receiver) for _ in range(3))
        loaded: list[float] = []
        with SCENARIOS[name](server, model, scale) as is_loaded:
            while len(loaded) < TRIES and is_loaded() and sum(loaded) < GIVE_UP_SECONDS:
                loaded.append(_time_invoice(server, model, receiver))
                time.sleep(SECONDS_BETWEEN_TRIES)
            resident = psutil.Process(server.process.pid).memory_info().rss
    assert loaded, "the load was over before the first try"
    return {
        "one call": f"{latency} s",
        "idle": f"{idle:.2f} s",
        "tries under load": len(loaded),
        "median": f"{statistics.median(loaded):.2f} s",
        "worst": f"{max(loaded):.2f} s",
        "the service's memory": f"{resident >> 20} MiB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="all four if none is named")
    parser.add_argument("--scale", type=float, default=1, help="of each load's size, for a quick look")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    for name in options.scenarios or SCENARIOS:
        report(name, measure(name, options.scale))


if __name__ == "__main__":
    main()
