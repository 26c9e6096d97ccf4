"""A database restart, a frozen node, a full disk and a silent provider: jobs resume or name the cause.

python -m bench.outages      (the full disk is a small tmpfs, which takes root to mount)
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import job_mix
from bench.deployments import each_deployment, report
from bench.job_mix import Work
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.backends import Deployment
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator

NODE_TIMEOUT_SECONDS = 3
CALLS_AT_ONCE = 4
SETTINGS = {"node_timeout_seconds": NODE_TIMEOUT_SECONDS, "provider_concurrency": CALLS_AT_ONCE}


def _create(node: Server, simulator: Simulator, rows: int) -> dict[str, Work]:
    works = [kind(node, simulator, "row") for kind in (job_mix.copied, job_mix.divided)]
    works.append(job_mix.mended(node, simulator, "row", rows))
    return {node.create(**work.request).id: work for work in works}


def _finish(node: Server, simulator: Simulator, works: dict[str, Work]) -> dict[str, Any]:
    for job_id, work in works.items():
        work.check(node, job_id)
    return {
        "status": "COMPLETE",
        "calls": simulator.count,
        "repeated calls": job_mix.repeated_calls(simulator),
    }


def restart_database(deployment: Deployment, rows: int) -> dict[str, Any]:
    """It is away for longer than the node timeout, and yet no node may take another's job."""
    nodes = deployment.start(2, **SETTINGS)
    with Simulator(answer=job_mix.answer, latency=0.1) as simulator, job_mix.reviewing(nodes, simulator):
        works = _create(nodes[0], simulator, rows)
        simulator.wait_for_calls(2 * CALLS_AT_ONCE)
        deployment.postgres.stop()
        try:
            eventually(lambda: not nodes[0].is_healthy())
            time.sleep(NODE_TIMEOUT_SECONDS + 1)
        finally:
            deployment.postgres.start()
        eventually(lambda: all(node.is_healthy() for node in nodes))
        figures = _finish(nodes[1], simulator, works)
    assert figures["repeated calls"] == 0
    return figures


def freeze_node(deployment: Deployment, rows: int) -> dict[str, Any]:
    [frozen] = deployment.start(**SETTINGS)
    with Simulator(answer=job_mix.answer) as simulator, job_mix.reviewing([frozen], simulator):
        before, simulator.latency = simulator.count, 2
        works = _create(frozen, simulator, rows)
        simulator.wait_for_calls(before + CALLS_AT_ONCE)
        frozen.process.send_signal(signal.SIGSTOP)
        simulator.latency = 0.02
        [other] = deployment.start(**SETTINGS)
        in_flight = simulator.count - before
        simulator.wait_for_calls(simulator.count + 2 * CALLS_AT_ONCE)
        frozen.process.send_signal(signal.SIGCONT)
        eventually(frozen.is_healthy)
        _finish(other, simulator, works)
        # The thawed node is alive and well, so its silence was its own choice.
        other.kill()
        figures = _finish(frozen, simulator, works)
    assert figures["repeated calls"] <= in_flight, "only the calls in flight at the freeze are repeated"
    return figures


def fill_disk(
    deployment: Deployment, rows: int, full: Callable[[Server], AbstractContextManager]
) -> dict[str, Any]:
    [node] = deployment.start(**SETTINGS)
    with Simulator(answer=job_mix.answer, latency=0.1) as simulator, job_mix.reviewing([node], simulator):
        works = _create(node, simulator, rows)
        simulator.wait_for_calls(2 * CALLS_AT_ONCE)
        with full(node):
            eventually(lambda: not node.is_healthy() and not simulator.active)
            calls = simulator.count
            refused = jobs.refusal("UNAVAILABLE", node.upload, "more.txt", "more " * 1000)
            assert not node.get([*works][-1], 1).HasField("finished_at")
            assert simulator.count == calls, "calls were paid for that could not be stored"
        figures = _finish(node, simulator, works)
    assert figures["repeated calls"] == 0
    return figures | {"an upload meanwhile": refused}


def silence_provider(deployment: Deployment) -> dict[str, Any]:
    [node] = deployment.start(provider_timeout_seconds=0.5)
    with Simulator(fault=faults.always(faults.never_answer())) as simulator:
        job = node.wait(node.create(**job_mix.mended(node, simulator, "row", 3).request).id)
    assert jobs.status_of(job) == "FAILED"
    assert "0.5 s" in job.error
    return {"status": "FAILED", "error": job.error, "calls": simulator.count}


@contextmanager
def small_disk() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder: Path) -> Iterator[None]:
    filler = folder / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    try:
        yield
    finally:
        filler.unlink()


def main() -> None:
    for _, deployment in each_deployment(sqlite=False):
        report("PostgreSQL restarted", restart_database(deployment, 5000))
    for _, deployment in each_deployment(sqlite=False):
        report("A node frozen and thawed", freeze_node(deployment, 5000))
    for name, deployment in each_deployment():
        report(f"A silent provider, {name}", silence_provider(deployment))
    if os.geteuid() == 0:
        with small_disk() as folder, Deployment(folder) as deployment:
            report("A full disk", fill_disk(deployment, 5000, lambda node: filled(node.folder)))
    else:
        print("A full disk: not run, as mounting one takes root")


if __name__ == "__main__":
    main()
