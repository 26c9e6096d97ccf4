"""What one job costs PostgreSQL, from which a cluster's limits follow: python -m bench.database_cost"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from bench.deployments import each_deployment, report
from bench.model import running_model
from bench.speed import fields
from tests.support import jobs
from tests.support.backends import Deployment

JOBS = 600
_COUNTS = "SELECT txid_current(), pg_current_wal_lsn() - '0/0'::pg_lsn, pg_database_size(current_database())"


def _spent(deployment: Deployment) -> list[float]:
    postmaster = psutil.Process(
        int((deployment.postgres.folder / "data/postmaster.pid").read_text().split()[0])
    )
    cpu = sum(sum(process.cpu_times()[:4]) for process in (postmaster, *postmaster.children()))
    return [cpu * 1000, *map(float, deployment.query(_COUNTS)[0])]


def measure(deployment: Deployment, latency_seconds: float, at_once: int) -> None:
    [node], invoice = deployment.nodes, Path("examples/invoice.pdf").read_bytes()

    def run(number: int) -> str:
        source = node.upload(f"{number}.pdf", invoice)
        return jobs.status_of(node.run(source_urls=[source], **fields(model, f"key{number % 8}")).job)

    with running_model(latency_seconds) as model, ThreadPoolExecutor(at_once) as threads:
        run(0)
        before, started = _spent(deployment), time.perf_counter()
        assert set(threads.map(run, range(JOBS))) == {"COMPLETE"}
        rate = JOBS / (time.perf_counter() - started)
    cpu, commits, log, size = (
        (now - then) / JOBS for now, then in zip(_spent(deployment), before, strict=True)
    )
    figures = {
        "jobs a second": rate,
        "CPU ms": cpu,
        "commits": commits,
        "WAL KB": log / 1000,
        "stored KB": size / 1000,
    }
    report(
        f"A one-invoice job, {at_once} at once", {name: round(value, 1) for name, value in figures.items()}
    )


def main() -> None:
    for _, deployment in each_deployment(sqlite=False):
        # Files go to a folder, so that the S3 stand-in does not take the cores.
        deployment.start(storage_url=deployment.folder / "files")
        measure(deployment, 0, 1)
        measure(deployment, 1, 128)


if __name__ == "__main__":
    main()
