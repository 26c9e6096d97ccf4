"""One job per idempotency key, level memory, streamed uploads, and nothing left of keys or deleted jobs.

python -m bench.hygiene
"""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psutil

from bench import job_mix
from bench.deployments import each_deployment, report
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support.backends import Deployment
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator
from tests.support.web import Web

MIB = 1 << 20
MAX_UPLOAD_GROWTH_MIB = 50
MAX_JOB_GROWTH_MIB = 15


def create_at_once(nodes: list[Server], count: int = 50) -> dict[str, Any]:
    title = uuid.uuid4().hex
    request = {"source_urls": [nodes[0].upload("a.txt", "text")], "title": title, "idempotency_key": title}
    together = threading.Barrier(count)

    def create(number: int) -> str:
        together.wait()
        return nodes[number % len(nodes)].create(**request).id

    with ThreadPoolExecutor(count) as threads:
        ids = set(threads.map(create, range(count)))
    made = [job.id for job in nodes[0].jobs.List(pb.ListJobsRequest()).jobs if job.title == title]
    assert len(made) == 1
    assert ids == set(made)
    return {"Creates": count, "jobs": len(made)}


def _resident_mib(node: Server) -> float:
    return psutil.Process(node.process.pid).memory_info().rss / MIB


def run_many_jobs(node: Server, count: int) -> dict[str, Any]:
    """The service's memory after each fifth of the jobs; the first fifth warms it up."""
    levels = []
    with Simulator(answer=job_mix.answer, record=False) as simulator, ThreadPoolExecutor(16) as threads:

        def run(number: int) -> None:
            kind = job_mix.KINDS[number % len(job_mix.KINDS)]
            work = kind(node, simulator, f"j{number}")
            work.request["neural"]["api_key"] = f"k{number}"
            answers = work.check(node, node.create(**work.request).id)
            if kind is job_mix.mended:
                job_mix.correct(node, answers[0], "1.00")

        for fifth in range(5):
            list(threads.map(run, range(fifth * count // 5, (fifth + 1) * count // 5)))
            levels.append(round(_resident_mib(node), 1))
    assert levels[-1] - levels[0] < MAX_JOB_GROWTH_MIB, levels
    return {"jobs": count, "MiB after each fifth": levels}


def stream_upload(node: Server, size_mib: int) -> dict[str, Any]:
    before, peak = _resident_mib(node), 0.0
    block = pb.UploadRequest(name="large.bin", data=bytes(range(256)) * (MIB // 256))
    upload = node.jobs.future("Upload", iter([block] * size_mib))
    while not upload.done():
        peak = max(peak, _resident_mib(node))
    assert upload.result().size_bytes == size_mib * MIB
    assert peak - before < MAX_UPLOAD_GROWTH_MIB
    return {"upload MiB": size_mib, "MiB added": round(peak - before, 1)}


def leave_no_trace(deployment: Deployment, node: Server) -> dict[str, Any]:
    key, secret, query, text = (uuid.uuid4().hex for _ in range(4))
    files_before = set(deployment.stored_files())
    with Simulator(answer=job_mix.answer, latency=0.3) as simulator, Web() as web:
        sources = [
            node.upload("a.csv", jobs.table(3, text)),
            web.serve("/b.zip", jobs.zip_of({"b.txt": text})),
        ]
        job = node.create(
            source_urls=[sources[0], f"{sources[1]}?token={query}"],
            title=text,
            webhook_url=f"{web.url}/hook?token={query}",
            webhook_secret=secret,
            **jobs.asking(simulator, api_key=key),
        )
        simulator.wait_for_calls(1)
        sealed = [row[0] for table in ("requests", "webhooks") for row in _rows(deployment, table, job.id)]
        secrets = [key.encode(), secret.encode()]
        assert not any(each in deployment.everything_kept() for each in secrets)
        node.wait(job.id)
        # Not even the sealed forms stay.
        eventually(lambda: not any(each in deployment.everything_kept() for each in (*secrets, *sealed)))
        simulator.latency = 0
        works = [kind(node, simulator, text) for kind in job_mix.KINDS]
        others = [node.create(**work.request).id for work in works]
        answers = [work.check(node, job_id) for work, job_id in zip(works, others, strict=True)]
        job_mix.correct(node, answers[0][0], text)
    assert text.encode() in deployment.everything_kept()
    assert not any(each in node.log for each in (text, query))
    assert job.id in node.log

    for job_id in (job.id, *others):
        node.jobs.Delete(pb.DeleteJobRequest(id=job_id))
    assert not any(each.encode() in deployment.everything_kept() for each in (text, query))
    assert set(deployment.stored_files()) <= files_before
    jobs.refusal("NOT_FOUND", node.result, job.id)
    jobs.refusal("NOT_FOUND", node.create, source_urls=sources[:1])
    return {"sealed secrets erased": len(sealed), "traces after Delete": 0}


def _rows(deployment: Deployment, table: str, job_id: str) -> list[tuple[bytes]]:
    key = "event_id" if table == "webhooks" else "job_id"
    return deployment.query(f"SELECT sealed FROM {table} WHERE {key} = '{job_id}'")


def main() -> None:
    for name, deployment in each_deployment():
        nodes = deployment.start(3 if deployment.postgres else 1)
        report(f"Idempotency, {name}", create_at_once(nodes))
        report(f"Erasure, {name}", leave_no_trace(deployment, _alone(nodes)))
        report(f"Upload, {name}", stream_upload(nodes[0], 200))
        report(f"Memory, {name}", run_many_jobs(nodes[0], 5000))


def _alone(nodes: list[Server]) -> Server:
    for other in nodes[1:]:
        other.stop()
    return nodes[0]


if __name__ == "__main__":
    main()
