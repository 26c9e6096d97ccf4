"""Jobs of e-invoices, and duplicates among invoices."""

import json
import threading
from itertools import permutations

import pytest

from chunkchef.service.jobs.duplicates import Duplicates
from chunkchef.service.jobs.pieces import InvoiceMark
from chunkchef.v1.answer_service_pb2 import GetAnswerRequest
from tests.support import books, jobs
from tests.support import e_invoices as made
from tests.support.e_invoices import PAGE, hybrid
from tests.support.invoices import invoice_text, read_invoice
from tests.support.server import eventually

READY, DUPLICATE = ("READY",), ("NEEDS_REVIEW", "DUPLICATE")


def create(node, files, simulator=None, **fields):
    model = {"neural": jobs.asking(simulator)["neural"]} if simulator else {}
    urls = [node.upload(name, data) for name, data in files.items()]
    return node.create(source_urls=urls, recipes=["invoice"], **model, **fields)


def run(node, files, simulator=None, **fields):
    job = node.wait(create(node, files, simulator, **fields).id)
    return job, node.answers_of(job.id)


def citations(node, answer):
    return {each.field: each for each in node.answers.GetAnswer(GetAnswerRequest(id=answer.id)).citations}


def test_e_invoices_need_no_model_and_other_documents_say_that_they_do(server):
    batch = made.fattura(made.fattura_body("1"), made.fattura_body("2", code="TD04"))
    files = {"a.xml": made.ubl(), "b.xml": batch, "c.md": invoice_text(), "d.xml": made.cii()[:-200]}
    job, answers = run(server, files, merge={"enabled": True})
    failed = [("FAILED", "PART_FAILED"), ("FAILED", "PART_UNREAD")]
    assert [*map(jobs.verdict_of, answers)] == [READY, READY, READY, *failed]
    assert [json.loads(each.content)["total"] for each in answers[:3]] == [119, 122, -122]
    assert "needs a model" in answers[3].findings[0].message
    assert (jobs.status_of(job), job.usage.model_calls, job.review.answers_to_review) == ("PARTIAL", 0, 2)
    result, cited = server.result(job.id), citations(server, answers[0])["total"]
    assert result.ocr[0].content[cited.span.start : cited.span.end] == cited.quote == "119.00"
    assert [each.merged_json for each in result.merged[:3]] == [each.content for each in answers[:3]]


def test_a_pdf_and_its_xml_are_one_invoice_cited_on_the_page(server, simulator):
    job, (answer,) = run(server, {"a.pdf": hybrid(PAGE, made.cii(), made.ubl())}, simulator)
    assert (jobs.status_of(job), jobs.verdict_of(answer), simulator.count) == ("COMPLETE", READY, 0)
    cited = citations(server, answer)
    assert (cited["total"].quote, cited["total"].page, cited["total"].HasField("box")) == ("119,00", 1, True)
    assert (cited["due_date"].file, cited["due_date"].quote) == (f"{answer.file}#invoice0.xml", "20260228")


def test_embedded_invoices_that_share_only_their_number_are_all_answered(server):
    later = made.cii(supplier="Quill and Co").replace("20260131", "20260201")
    _, answers = run(server, {"a.pdf": hybrid(PAGE, made.cii(), made.cii(code=381), later)})
    assert [json.loads(each.content)["total"] for each in answers] == [119, -119, 119]


def test_the_pages_are_compared_across_chunks(server, simulator):
    terms = "".join(f"Term {number}: {'and so on ' * 20}\n" for number in range(12))
    url = server.upload("a.pdf", hybrid(PAGE.replace("Netto", terms + "Netto"), made.cii()))
    neural = jobs.asking(simulator, chunk_budget_tokens=256)["neural"]
    job = server.wait(server.create(source_urls=[url], recipes=["invoice"], neural=neural).id)
    assert ([*map(jobs.verdict_of, server.answers_of(job.id))], simulator.count) == ([READY], 0)


def test_a_dry_run_counts_no_call_for_an_e_invoice(server, simulator):
    job, _ = run(server, {"a.pdf": hybrid(PAGE, made.cii()), "b.xml": made.ubl()}, simulator, dry_run=True)
    assert (jobs.status_of(job), job.estimate.model_calls.high) == ("COMPLETE", 0)


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("DE89 3704 0044 0532 0130 00", "DE02 1203 0000 0000 2020 51", "iban"),
        ("DE89 3704 0044 0532 0130 00", "on request", "iban"),
        ("COBADEFF", f"COBADEFF\nOur new account: {made.OTHER_IBAN}", "iban"),
        ("COBADEFF", "COBADEFF\nReference RF18 5390 0754 7034", None),
        ("R-77", "R-771", "number"),
        ("R-77", "R-78\nReplaces R-77", "number"),
        ("119,00", "191,00", "total"),
        ("119,00", "191,00\nLast month 119,00", "total"),
        ("Loyalty", "Summe 60,45\nLoyalty", None),
    ],
)
def test_a_page_that_differs_from_its_xml_needs_review(server, old, new, field):
    _, (answer,) = run(server, {"a.pdf": hybrid(PAGE.replace(old, new), made.cii())})
    assert jobs.verdict_of(answer) == (("NEEDS_REVIEW", "DIFFERS_FROM_PAGE") if field else READY)
    assert [finding.field for finding in answer.findings] == ([field] if field else [])
    assert json.loads(answer.content)["iban"] == made.IBAN


def test_only_what_the_standard_requires_of_an_xml_is_a_finding(server):
    wrong_price, wrong_line = made.cii("1").replace("12.00", "13.00"), made.cii("2").replace("45.00", "54.00")
    _, (price, line) = run(server, {"a.xml": wrong_price, "b.xml": wrong_line})
    assert (jobs.verdict_of(price), len(price.warnings)) == (READY, 1)
    assert [finding.check for finding in line.findings] == ["lines add up"]


def test_a_profile_without_lines_gets_them_from_the_model(server, simulator):
    # The model misreads the number, which the XML has.
    read = books.invoice("""{"number": "R-71", "total": 119.00, "items": [
        {"name": "Bolts & nuts", "amount": 60.00}, {"name": "Drill", "amount": 45.00}],
        "allowances": [{"amount": 10.00}], "charges": [{"amount": 5.00}],
        "iban": "DE89370400440532013000"}""")
    simulator.answer = lambda call: books.encode(read).decode()
    files = {"a.pdf": hybrid(PAGE, made.cii(lines=""))}
    _, (answer,) = run(server, files, simulator, verify={"mode": "VERIFY_MODE_REPORT"})
    invoice = json.loads(answer.content)
    assert (jobs.verdict_of(answer), answer.usage.model_calls) == (READY, 1)
    assert (invoice["number"], invoice["net"], len(invoice["items"])) == ("R-77", 100, 2)
    assert citations(server, answer)["items[1].amount"].quote == "45,00"
    _, (answer,) = run(server, files)
    assert (jobs.verdict_of(answer), json.loads(answer.content)["total"]) == (
        ("INCOMPLETE", "PART_FAILED"),
        119,
    )


def test_a_pdf_with_a_broken_xml_is_read_by_the_model(server, simulator):
    simulator.answer = read_invoice
    _, (answer,) = run(server, {"a.pdf": hybrid("Invoice: 7", made.cii()[:-200])}, simulator)
    assert json.loads(answer.content)["number"] == "7"
    assert "invoice0.xml was not used" in answer.warnings[0]


def test_a_duplicate_has_the_same_supplier_number_and_series(server):
    files = {
        "first.xml": made.cii(),
        "other number.xml": made.cii("R-78"),
        "other supplier.xml": made.cii(supplier="Quill and Co"),
        "credit note.xml": made.cii(code=381),
        "same tax number.xml": made.cii("r-77", supplier="Lenz Holz"),
        "as UBL.xml": made.ubl(),
    }
    job, answers = run(server, files)
    assert [*map(jobs.verdict_of, answers)] == [READY] * 4 + [DUPLICATE] * 2
    assert all(each.findings[0].message.endswith("first.xml") for each in answers[4:])
    assert job.review.answers_to_review == 2


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_first_in_source_order_is_the_original_whichever_finishes_first(order):
    duplicates, messages, counted = Duplicates(), {}, 0
    for position in order:
        mark = InvoiceMark(number=0, keys=("a", "b"), name=f"file {position}", is_ready=True)
        for late, was_ready in duplicates.add(position, [mark]):
            messages[late.position] = late.finding.message[-6:]
            counted += was_ready
    assert (messages, counted) == ({1: "file 0", 2: "file 0"}, 2)


def test_copies_that_finished_before_a_crash_are_marked_when_their_original_ends(deployment, simulator):
    crashed = threading.Event()
    simulator.answer, simulator.latency = read_invoice, lambda call: 0 if crashed.is_set() else 600
    (node,) = deployment.start()
    files = {"a.md": invoice_text("R-77", "LENZ GMBH"), "b.xml": made.cii(), "c.xml": made.ubl()}
    job = create(node, files, simulator)
    eventually(lambda: len(node.answers_of(job.id)) == 2)
    assert [*map(jobs.verdict_of, node.answers_of(job.id))] == [READY, DUPLICATE]
    node.kill()
    crashed.set()
    node.start()
    assert node.wait(job.id).review.answers_to_review == 2
    answers = node.answers_of(job.id)
    assert [*map(jobs.verdict_of, answers)] == [READY, DUPLICATE, DUPLICATE]
    assert all(each.findings[0].message.endswith("a.md") for each in answers[1:])
