"""The jobs of the durability benchmarks, the simulated model that answers them, and a person who reviews."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, cycle
from typing import Any

import grpc

from chunkchef.v1 import answer_service_pb2 as pb
from chunkchef.v1.answer_pb2 import ANSWER_STATE_APPROVED, Answer
from tests.support import inbox, jobs
from tests.support.careless import Careless
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator, table_rows

COPIED_ROWS = 300
# Two ids that are misread as each other's need a person, and these jobs must all end READY.
_SKIPPING = Careless(read=table_rows, skips=0.1, misreads=0.05, reads_right=("id",))
_FAULTLESS = Careless(read=table_rows)


def answer(call: Any) -> str:
    """It slips on tables, and is right when it is asked again."""
    if call.prompt != "List the rows.":
        given = inbox.clerk(call)
    else:
        given = (_FAULTLESS if call.follow_up else _SKIPPING)(call)
    return given if isinstance(given, str) else json.dumps(given)


def repeated_calls(simulator: Simulator) -> int:
    return len(simulator.calls) - len({(call.model, call.message, call.data) for call in simulator.calls})


@dataclass
class Work:
    """A job's Create, and the right answers: of each, the part that `read` takes."""

    request: dict[str, Any]
    right: list[Any]
    read: Callable[[Any], Any] = lambda content: content["rows"]

    def check(self, node: Server, job_id: str) -> list[Answer]:
        job = node.wait(job_id)
        assert jobs.status_of(job) == "COMPLETE", job
        answers: list[Answer] = node.answers_of(job_id)
        assert [self.read(json.loads(each.content)) for each in answers] == self.right, answers
        assert {jobs.verdict_of(each) for each in answers} == {("READY",)}, answers
        return answers


def mended(node: Server, simulator: Simulator, tag: str, rows: int = 60) -> Work:
    request = jobs.asking(simulator, model=f"m-{tag}", chunk_budget_tokens=256)
    sources = [node.upload("rows.csv", jobs.table(rows, tag))]
    return Work(request | {"source_urls": sources}, [jobs.records(rows, tag)])


def copied(node: Server, simulator: Simulator, tag: str) -> Work:
    request = jobs.asking(simulator, model=f"c-{tag}", chunk_budget_tokens=1_000) | {"copy_rows": True}
    sources = [node.upload("rows.csv", jobs.table(COPIED_ROWS, tag))]
    return Work(request | {"source_urls": sources}, [jobs.records(COPIED_ROWS, tag)])


def divided(node: Server, simulator: Simulator, tag: str) -> Work:
    pages = [
        *inbox.invoice_pages("A-1"),
        *inbox.invoice_pages("A-2", pages=2),
        *inbox.invoice_pages("B-7", supplier="Birch Ltd"),
    ]
    pages[0].append(f"Order {tag}")
    request = {
        "source_urls": [node.upload("post.pdf", inbox.pdf_of(pages))],
        "recipes": ["invoice"],
        "split": True,
        "neural": jobs.asking(simulator, "OPENAI", model=f"d-{tag}")["neural"],
    }
    return Work(request, ["A-1", "A-2", "B-7"], lambda content: content["number"])


KINDS: tuple[Callable[[Server, Simulator, str], Work], ...] = (mended, copied, divided)


def correct(node: Server, answer: Answer, text: str) -> Answer:
    change = {"field": "rows[0].amount", "value": json.dumps(text)}
    request = pb.CorrectAnswerRequest(id=answer.id, etag=answer.etag, changes=[change], omit_citations=True)
    return node.answers.Correct(request, timeout=5)


def current(node: Server, answer: Answer) -> Answer:
    return node.answers.GetAnswer(pb.GetAnswerRequest(id=answer.id), timeout=5)


@contextmanager
def reviewing(nodes: Sequence[Server], simulator: Simulator) -> Iterator[list[str]]:
    """Corrects and approves one answer over and over, on each node in turn, whatever befalls them.

    Yields the corrections that were acknowledged. At the end each must be kept, once and in order.
    """
    work = mended(nodes[0], simulator, "reviewed", rows=5)
    [answer] = work.check(nodes[0], nodes[0].create(**work.request).id)
    acknowledged: list[str] = []
    done = threading.Event()

    def review(node: Server, text: str) -> None:
        corrected = correct(node, current(node, answer), text)
        acknowledged.append(text)
        node.answers.Approve(pb.ApproveAnswerRequest(id=answer.id, etag=corrected.etag), timeout=5)

    def keep_reviewing() -> None:
        for number, node in zip(count(), cycle(list(nodes))):
            with suppress(grpc.RpcError):
                review(node, f"{number}.01")
            if done.wait(0.2):
                return

    review(nodes[0], "first")
    thread = threading.Thread(target=keep_reviewing)
    thread.start()
    try:
        yield acknowledged
    finally:
        done.set()
        thread.join()
    alive = eventually(lambda: next((node for node in nodes if node.is_healthy()), None))
    review(alive, "last")
    kept = current(alive, answer)
    values = [json.loads(each.new_value) for each in kept.corrections]
    # One whose reply was lost with its node may be there too.
    assert [value for value in values if value in acknowledged] == acknowledged
    assert (kept.state, json.loads(kept.content)["rows"][0]["amount"]) == (ANSWER_STATE_APPROVED, "last")
