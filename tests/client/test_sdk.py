import asyncio
import os
import pickle
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel
from reportlab.pdfgen.canvas import Canvas

from chunkchef.client import (
    AsyncClient,
    AuthenticationError,
    Client,
    File,
    IncompleteError,
    InputError,
    NotFoundError,
    UnavailableError,
    WaitTimeoutError,
    async_client,
    calls,
    connection,
)
from chunkchef.models.chunkchef import v1
from tests.support import simulator_faults as faults
from tests.support.invoices import invoice_text, long_invoice_text

MODEL = "openai/simulated"


class Item(BaseModel):
    name: str
    amount: Decimal


class Invoice(BaseModel):
    number: str
    items: list[Item]
    total: Decimal
    currency: str = "EUR"


def test_a_file_and_a_recipe_give_a_parsed_answer(client, invoice):
    data = client.extract(invoice, recipe="invoice", model=MODEL).data
    assert (data["number"], data["supplier"]["name"], data["total"]) == ("0042", "Northwind Ltd", 30.5)


def test_a_prompt_gives_text_and_no_prompt_gives_the_document(client, invoice, sim):
    sim.answer = lambda call: f"You asked: {call.prompt}"
    assert client.extract(invoice, "Who?", model=MODEL).data.strip() == "You asked: Who?"
    assert client.extract(File("a.json", b'{"a": 1}')).data.strip() == '{"a": 1}'


def test_a_long_document_gives_one_pydantic_model_though_most_chunks_lack_its_required_fields(client, sim):
    document = File("long.md", long_invoice_text(200).encode())
    invoice = client.extract(document, schema=Invoice, model=MODEL, chunk_budget_tokens=256).data
    assert sim.count > 3
    assert (invoice.number, invoice.total, invoice.currency) == ("0042", Decimal("19950"), "EUR")
    assert [item.name for item in invoice.items] == [f"Part {number}" for number in range(200)]


def test_a_required_field_that_the_document_lacks_is_an_error(client):
    with pytest.raises(IncompleteError, match=r"note\.txt: .*total: Field required"):
        client.extract(File("note.txt", b"Invoice: 7"), schema=Invoice, model=MODEL)


def test_a_partial_job_is_an_error_that_carries_what_succeeded(client, sim):
    sim.fault = lambda call: faults.refusal() if "| Part 100 |" in call.chunk else None
    document = File("long.md", long_invoice_text(200).encode())
    with pytest.raises(IncompleteError, match=r"long\.md: chunk \d+ of \d+") as raised:
        client.extract(document, recipe="invoice", model=MODEL, chunk_budget_tokens=256)
    extraction = pickle.loads(pickle.dumps(raised.value)).extraction
    assert extraction.result.job.status == v1.JobStatus.PARTIAL
    assert 100 < len(extraction.data["items"]) < 200


def test_a_chunk_that_breaks_the_schema_is_a_problem_of_its_own_file(client, sim):
    sim.answer = lambda call: {"total": "much" if "Total:" in call.chunk else 1}
    schema = {"type": "object", "properties": {"total": {"type": "number"}}}
    files = [File("long.md", long_invoice_text(100).encode()), File("short.md", b"Text")]
    extraction = client.extract(
        files, schema=schema, model=MODEL, chunk_budget_tokens=256, allow_partial=True
    )
    assert [bool(answer.problems) for answer in extraction.answers] == [True, False]


def test_many_files_come_back_in_order_through_several_pages(client, monkeypatch):
    monkeypatch.setattr(async_client, "FILES_A_PAGE", 5)
    monkeypatch.setattr(calls, "MOST_ANSWERS_A_PAGE", 5)
    files = [File("same.md", invoice_text(number=str(number)).encode()) for number in range(12)]
    extraction = client.extract(files, recipe="invoice", model=MODEL)
    assert [answer.data["number"] for answer in extraction.answers] == [str(number) for number in range(12)]
    with pytest.raises(InputError, match="12 answers"):
        _ = extraction.data


def test_a_result_over_four_megabytes_arrives_whole(client):
    text = "\n\n".join(f"Paragraph {number} " + "word " * 200 + "end." for number in range(5_000))
    extraction = client.extract(File("large.txt", text.encode()))
    assert len(text) > 4 * 2**20
    assert extraction.data.strip() == text
    assert client.result(extraction.job.id).ocr[0].content == extraction.data


def test_an_answer_has_its_state_and_typed_findings(client, invoice, sim):
    sim.answer = lambda call: {"number": "0042", "total": 999}
    [answer] = client.extract(invoice, schema={"type": "object"}, model=MODEL, evidence=True).answers
    assert (answer.state, answer.problems) == (v1.AnswerState.NEEDS_REVIEW, ())
    assert [(it.kind, it.field) for it in answer.findings] == [(v1.FindingKind.VALUE_NOT_FOUND, "total")]
    assert answer.review == (answer.findings[0].message,)
    assert [citation.field for citation in client.get_answer(answer.id).citations] == ["number", "total"]
    assert [it.field for it in client.get_answer_message(answer.id).citations] == ["number", "total"]
    assert answer.id in [it.id for it in client.list_answers(state=v1.AnswerState.NEEDS_REVIEW)]


def test_an_answer_that_does_not_fit_its_model_is_not_ready(client):
    [answer] = client.extract(
        File("a.txt", b"Invoice: 7"), schema=Invoice, model=MODEL, allow_partial=True
    ).answers
    assert (answer.state, answer.data) == (v1.AnswerState.INCOMPLETE, None)


def test_a_job_that_is_collected_later_is_combined_or_left_in_chunks_as_it_was_asked(client, sim):
    sim.answer = lambda call: "One." if call.chunk.startswith("Part 1:") else f"Number {call.number}."
    options = {"recipe": "summary", "model": MODEL, "chunk_budget_tokens": 256}
    document = File("long.md", long_invoice_text(100).encode())
    answers = client.collect(client.submit(document, merge="off", **options).id).answers
    assert [answer.chunk_index for answer in answers] == [*range(sim.count)] != [0]
    assert client.collect(client.submit(document, **options).id).data == "One."


def test_a_pipe_is_a_source(client):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_text, args=["Sent through a pipe."]).start()
    assert client.extract("pipe").data.strip() == "Sent through a pipe."


def test_a_missing_file_stops_the_job_before_it_starts(client, invoice, sim):
    with pytest.raises(InputError, match=r"Cannot read missing\.pdf"):
        client.extract([invoice, "missing.pdf"], recipe="invoice", model=MODEL)
    assert sim.count == 0


async def test_both_clients_work_inside_a_running_loop(client, invoice):
    async with AsyncClient() as other:
        extractions = await asyncio.gather(
            *(other.extract(invoice, schema=Invoice, model=MODEL) for _ in "abc")
        )
    assert [extraction.data.number for extraction in extractions] == ["0042"] * 3
    assert client.get(extractions[0].job.id).status == v1.JobStatus.COMPLETE


def test_one_client_serves_many_threads(client):
    with ThreadPoolExecutor(6) as pool:
        texts = pool.map(lambda text: client.extract(File("a.txt", text.encode())).data.strip(), "abcdef")
    assert "".join(texts) == "abcdef"


async def test_cancelling_the_task_cancels_the_job(client, invoice, sim):
    sim.fault = faults.always(faults.never_answer())
    seen = []
    async with AsyncClient() as other:
        task = asyncio.create_task(other.extract(invoice, "Who?", model=MODEL, on_progress=seen.append))
        while not (sim.count and seen):
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await other.wait(seen[0].id)).error == "cancelled"


def test_a_wait_can_time_out_and_leaves_the_job_running(client, invoice, sim):
    sim.fault = faults.always(faults.never_answer())
    job = client.submit(invoice, "Who?", model=MODEL)
    with pytest.raises(WaitTimeoutError, match=job.id):
        client.collect(job.id, timeout=0.05)
    assert client.get(job.id).finished_at is None
    client.cancel(job.id)
    with pytest.raises(IncompleteError, match="cancelled"):
        client.collect(job.id)


def test_a_watch_outlasts_its_streams(client, invoice, sim, monkeypatch):
    monkeypatch.setattr(connection, "STREAM_SECONDS", 0.1)
    sim.latency = 0.5
    seen = []
    client.extract(invoice, recipe="invoice", model=MODEL, on_progress=seen.append)
    assert seen[0].finished_at is None
    assert seen[-1].status == v1.JobStatus.COMPLETE


@pytest.mark.parametrize(
    ("chunk_says", "combining_calls", "label"), [(None, 0, "invoice"), ("other", 1, "receipt")]
)
def test_a_long_document_gets_one_label(client, sim, chunk_says, combining_calls, label):
    def answer(call):
        if call.chunk.startswith("Part 1: invoice"):
            return "receipt"
        return "invoice" if "Invoice:" in call.chunk else chunk_says or "invoice"

    sim.answer = answer
    document = File("long.md", long_invoice_text(100).encode())
    extraction = client.extract(document, recipe="classify", model=MODEL, chunk_budget_tokens=256)
    assert extraction.data.strip() == label
    assert sim.count == len(extraction.result.llm) + combining_calls > 2


def test_summaries_that_cannot_be_combined_are_kept_and_are_an_error(client, sim):
    sim.answer = lambda call: f"It has {len(call.chunk)} characters."
    sim.fault = lambda call: faults.refusal() if call.chunk.startswith("Part 1:") else None
    document = File("long.md", long_invoice_text(100).encode())
    with pytest.raises(IncompleteError, match="could not be combined") as raised:
        client.extract(document, recipe="summary", model=MODEL, chunk_budget_tokens=256)
    assert raised.value.extraction.data.count("It has") > 1


def test_jobs_can_be_listed_rendered_and_deleted(server, monkeypatch):
    monkeypatch.setattr(calls, "MOST_JOBS_A_PAGE", 2)
    pdf = Canvas("page.pdf")
    pdf.drawString(72, 720, "One page of text.")
    pdf.save()
    with Client(server.grpc_address, server.new_key("sdk-jobs")) as client:
        url = client.upload("page.pdf").url
        ids = [client.wait(client.submit(url, idempotency_key=key).id).id for key in "abca"]
        assert [job.id for job in client.list_jobs()] == ids[2::-1]
        assert len(client.list_jobs(status=v1.JobStatus.COMPLETE, limit=1)) == 1
        assert client.list_jobs(finished_after=datetime.now() + timedelta(minutes=1)) == []
        assert client.render_page(ids[0]).content_type.startswith("image/")
        client.delete(ids[0])
        with pytest.raises(NotFoundError):
            client.get(ids[0])


def test_the_account_and_its_keys_can_be_managed(server):
    with Client(server.grpc_address, server.new_key("sdk-account")) as client:
        assert client.update_account(retention_days=7).retention_days == 7
        assert client.update_account(retention_days=0) == client.get_account()
        assert client.get_account().retention_days == 0
        key = client.create_key("second")
        assert client.list_keys()[-1].name == "second"
        client.revoke_key(key.id)
    with (
        Client(server.grpc_address, key.key) as revoked,
        pytest.raises(AuthenticationError, match="keys create"),
    ):
        revoked.get_account()


def test_an_address_with_no_server_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with (
            Client(address, "key", retry_seconds=0.1) as client,
            pytest.raises(UnavailableError, match=address),
        ):
            client.get_account()


def test_the_blocking_client_has_every_method_of_the_async_one():
    assert {it for it in dir(Client) if it[0] != "_"} == {it for it in dir(AsyncClient) if it[0] != "_"}


def test_importing_the_sdk_loads_nothing_of_the_server():
    code = "import sys; from chunkchef.client import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "chunkchef.client.sync_client" in modules
    unwanted = ("chunkchef.service", "chunkchef.gateway", "chunkchef.cli.", "aiohttp", "sqlalchemy")
    assert [module for module in modules if module.startswith(unwanted)] == []
