"""Kills nodes at random under jobs of every kind, and checks that nothing is lost or paid for twice.

python -m bench.crashes [--jobs 200] [--kills 20]
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from typing import Any

from bench import job_mix
from bench.deployments import each_deployment, report
from bench.job_mix import Work
from chunkchef.service.jobs import pieces
from chunkchef.service.reading import Recognized
from chunkchef.v1.options_pb2 import EXTRACTION_MODE_OCR_ALWAYS
from tests.support import jobs
from tests.support.backends import Deployment
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator, pages_read
from tests.support.web import Web

# A stored reply: the model, which is each job's own, and what it said.
Paid = tuple[str, str]

OCR = "ocr"
ROWS = 60
# On average. The kills are spread over these.
FEWEST_CALLS_A_JOB = 6
CLUSTER_NODES = 3
SETTINGS = {"node_timeout_seconds": 4, "provider_concurrency": 8, "webhook_retry_seconds": "0.5,1,2,4,8"}


def _scanned(node: Server, simulator: Simulator, web: Web, tag: str) -> Work:
    """An upload, and a fetched archive with a scan in it."""
    work = job_mix.mended(node, simulator, tag, ROWS)
    members = {"b.csv": jobs.table(ROWS, f"b{tag}"), "c.pdf": jobs.pdf_of(f"page {tag}-1", f"page {tag}-2")}
    work.request["source_urls"].append(web.serve(f"/{tag}.zip", jobs.zip_of(members)))
    work.request |= {"ocr": jobs.mistral_ocr(simulator), "extraction_mode": EXTRACTION_MODE_OCR_ALWAYS}
    work.right += [jobs.records(ROWS, f"b{tag}"), []]
    return work


def _stored(deployment: Deployment) -> Counter[Paid]:
    rows = deployment.query("SELECT key, data FROM pieces WHERE key LIKE 'call/%' OR key LIKE 'ocr/%'")
    return Counter(
        (OCR, pieces.decode(data, Recognized).text)
        if key.startswith("ocr/")
        else ((reply := pieces.decode(data, pieces.Reply)).model, reply.content)
        for key, data in rows
    )


def _questions(calls: Iterable[Any]) -> list[tuple[Paid, str]]:
    """What each call's reply is stored as, and what was asked."""
    return [
        question
        for call in calls
        for question in (
            [((OCR, text), text) for text in pages_read(call)]
            if call.data
            else [((call.model, job_mix.answer(call)), call.message)]
        )
    ]


def _replies(calls: Iterable[Any]) -> Counter[Paid]:
    return Counter(reply for reply, _ in set(_questions(calls)))


def survive_crashes(deployment: Deployment, job_count: int, kills: int, seed: int = 1) -> dict[str, Any]:
    """On PostgreSQL, the node that is killed last never returns."""
    dice = random.Random(seed)
    nodes = deployment.start(CLUSTER_NODES if deployment.postgres else 1, **SETTINGS)
    with (
        Simulator(answer=job_mix.answer, latency=0.25) as simulator,
        Web() as web,
        job_mix.reviewing(nodes, simulator) as corrections,
    ):
        kinds = cycle([lambda node, model, tag: _scanned(node, model, web, tag), *job_mix.KINDS])
        works = [next(kinds)(nodes[0], simulator, f"j{number}") for number in range(job_count)]
        ids = [dice.choice(nodes).create(**work.request, webhook_url=f"{web.url}/hook").id for work in works]
        calls_between_kills = job_count * FEWEST_CALLS_A_JOB // kills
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
        for work, job_id in zip(works, ids, strict=True):
            work.check(nodes[-1], job_id)
        usages = [nodes[0].get(job_id).usage for job_id in ids]
        eventually(lambda: {event["job_id"] for event in web.events()} == set(ids))

    needed = _replies(simulator.calls)
    assert snapshots[-1][0] <= needed
    assert snapshots[-1][0], "nothing was stored before the last kill"
    # Two questions can have one reply, such as an empty list, so they are counted.
    again = sum(
        (stored + _replies(call for call in simulator.calls if call.time > at) - needed).total()
        for stored, at in snapshots
    )
    assert not again, f"{again} stored answers or pages were asked for again"
    follow_ups, rows_copied = sum(it.follow_ups for it in usages), sum(it.rows_copied for it in usages)
    assert follow_ups
    assert rows_copied
    return {
        "jobs complete": len(ids),
        "kills": kills,
        "answers and pages": needed.total(),
        "follow-ups among them": follow_ups,
        "rows copied": rows_copied,
        "in flight at a kill, so asked again": len(_questions(simulator.calls)) - needed.total(),
        "stored and asked again": again,
        "corrections kept": len(corrections),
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
