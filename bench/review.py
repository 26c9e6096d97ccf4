"""Corrects an answer of 10,000 records, and reads rows of a sheet of 100,000: python -m bench.review

The model is simulated. CPU time is the service's own, which others wait for, and its workers'.
"""

import json
import statistics
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory

import psutil

from bench.deployments import report
from chunkchef.v1.answer_service_pb2 import ApproveAnswerRequest, CorrectAnswerRequest
from chunkchef.v1.job_service_pb2 import ListBlocksRequest
from tests.support import jobs
from tests.support.server import Server
from tests.support.simulator import Simulator

RECORDS = 10_000
SHEET_ROWS = 100_000
CALLS = 20
CHECK = {"name": "amounts", "rule": "answer.rows.all(r, double(r.amount) > 0)"}


def measure(name: str, server: Server, call: Callable[[], object]) -> None:
    call()
    service = psutil.Process(server.process.pid)
    processes, seconds = [service, *service.children(recursive=True)], []
    before = [sum(each.cpu_times()[:2]) for each in processes]
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    used = [sum(each.cpu_times()[:2]) - then for each, then in zip(processes, before, strict=True)]
    figures = {
        "median ms": round(statistics.median(seconds) * 1000),
        "service CPU ms": round(used[0] / CALLS * 1000),
        "worker CPU ms": round(sum(used[1:]) / CALLS * 1000),
    }
    report(name, figures)


def review(server: Server, simulator: Simulator, checks: list[dict[str, str]]) -> None:
    sources = [server.upload("a.csv", jobs.table(RECORDS))]
    asking = jobs.asking(simulator) | {"response_schema": jobs.ROWS_SCHEMA, "checks": checks}
    [answer] = server.answers_of(server.run(source_urls=sources, **asking).job.id)
    assert len(json.loads(answer.content)["rows"]) == RECORDS

    def correct() -> None:
        changes = [{"field": f"rows[{RECORDS - 1}].amount", "value": f'"{answer.etag}"'}]
        request = CorrectAnswerRequest(id=answer.id, etag=answer.etag, changes=changes)
        answer.etag = server.answers.Correct(request).etag

    def correct_and_approve() -> None:
        correct()
        answer.etag = server.answers.Approve(ApproveAnswerRequest(id=answer.id, etag=answer.etag)).etag

    measure(f"Correct one value, {len(checks)} checks", server, correct)
    if not checks:
        measure("Correct and approve", server, correct_and_approve)


def main() -> None:
    with TemporaryDirectory() as folder, Simulator() as simulator, Server(folder, "service") as server:
        review(server, simulator, [])
        review(server, simulator, [CHECK])
        job = server.wait(server.create(source_urls=[server.upload("b.csv", jobs.table(SHEET_ROWS))]).id)
        for first in (0, SHEET_ROWS - 200):
            request = ListBlocksRequest(id=job.id, first_row=first)
            measure(
                f"200 rows from {first:,}", server, lambda request=request: server.jobs.ListBlocks(request)
            )


if __name__ == "__main__":
    main()
