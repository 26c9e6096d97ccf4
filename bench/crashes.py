"""Kills nodes at random under many multi-file jobs, and checks that nothing is lost or paid for twice.

python -m bench.crashes [--jobs 200] [--kills 20]
"""

import argparse
import json
import random
import time
from collections import Counter
from typing import Any

from bench.deployments import each_deployment, report
from chunkchef.service.jobs import pieces
from chunkchef.service.reading import Recognized
from chunkchef.v1.options_pb2 import EXTRACTION_MODE_OCR_ALWAYS
from tests.support import jobs
from tests.support.backends import Deployment
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator, pages_read, rows_answer
from tests.support.web import Web

ROWS = 60
CLUSTER_NODES = 3
SETTINGS = {"node_timeout_seconds": 4, "provider_concurrency": 8, "webhook_retry_seconds": "0.5,1,2,4,8"}


def _request(node: Server, simulator: Simulator, web: Web, number: int) -> dict[str, Any]:
    scan = jobs.pdf_of(f"page {number}-1", f"page {number}-2")
    sources = [
        node.upload("a.csv", jobs.table(ROWS, f"a{number}")),
        web.serve(f"/{number}.zip", jobs.zip_of({"b.csv": jobs.table(ROWS, f"b{number}"), "c.pdf": scan})),
    ]
    return jobs.asking(simulator, chunk_budget_tokens=256) | {
        "source_urls": sources,
        "ocr": jobs.mistral_ocr(simulator),
        "extraction_mode": EXTRACTION_MODE_OCR_ALWAYS,
        "webhook_url": f"{web.url}/hook",
    }


def _answer(call: Any) -> str:
    """Unique to its chunk, so an answer in the database tells which question it was."""
    return json.dumps(rows_answer(call) | {"chunks": [call.chunk]})


def _stored(deployment: Deployment) -> set[str]:
    rows = deployment.query("SELECT key, data FROM pieces WHERE fingerprint IS NOT NULL")
    return {
        pieces.decode(data, Recognized).text
        if key.startswith("ocr/")
        else pieces.decode(data, pieces.Reply).content
        for key, data in rows
    }


def _check_result(node: Server, job_id: str, number: int) -> None:
    result = node.result(job_id)
    assert jobs.status_of(result.job) == "COMPLETE", result.job
    assert jobs.merged_rows(result, 0) == jobs.records(ROWS, f"a{number}")
    assert jobs.merged_rows(result, 1) == jobs.records(ROWS, f"b{number}")
    assert result.ocr[2].content == f"page {number}-1\n\npage {number}-2"
    for reading in result.ocr:
        chunks = [json.loads(row.content)["chunks"][0] for row in result.llm if row.file == reading.file]
        lines = [line for chunk in chunks for line in chunk.splitlines()]
        assert list(dict.fromkeys(lines)) == list(dict.fromkeys(reading.content.splitlines()))


def survive_crashes(deployment: Deployment, job_count: int, kills: int, seed: int = 1) -> dict[str, Any]:
    """On PostgreSQL, the node that is killed last never returns."""
    dice = random.Random(seed)
    nodes = deployment.start(CLUSTER_NODES if deployment.postgres else 1, **SETTINGS)
    with Simulator(answer=_answer, latency=0.25) as simulator, Web() as web:
        requests = [_request(nodes[0], simulator, web, number) for number in range(job_count)]
        ids = [dice.choice(nodes).create(**request).id for request in requests]
        # Two tables of some four chunks, a page's answer and its OCR; the kills are spread over most of that.
        calls_between_kills = job_count * 8 // kills
        snapshots = []
        for kill in range(1, kills + 1):
            simulator.wait_for_calls(kill * calls_between_kills - dice.randrange(calls_between_kills), 300)
            time.sleep(dice.uniform(0, 0.3))
            node = dice.choice(nodes)
            node.start()
            node.kill()
            snapshots.append((_stored(deployment), time.monotonic()))
            if deployment.postgres and kill == kills:
                nodes.remove(node)
            else:
                node.launch()
        for node in nodes:
            node.start()
        for number, job_id in enumerate(ids):
            nodes[0].wait(job_id)
            _check_result(nodes[-1], job_id, number)
        eventually(lambda: {event["job_id"] for event in web.events()} == set(ids))

    asked = [
        (call.time, text)
        for call in simulator.calls
        for text in (pages_read(call) if call.data else [_answer(call)])
    ]
    assert snapshots[-1][0] <= {text for _, text in asked}
    assert snapshots[-1][0], "nothing was stored before the last kill"
    again = [text for stored, at in snapshots for when, text in asked if when > at and text in stored]
    assert not again, f"{len(again)} stored answers or pages were asked for again"
    times = Counter(text for _, text in asked)
    return {
        "jobs complete": len(ids),
        "kills": kills,
        "answers and pages": len(times),
        "in flight at a kill, so asked again": times.total() - len(times),
        "stored and asked again": len(again),
        "webhooks received": len(web.events()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    for name, deployment in each_deployment():
        report(name, survive_crashes(deployment, options.jobs, options.kills))


if __name__ == "__main__":
    main()
