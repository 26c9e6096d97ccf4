"""The built-in recipes on whole documents, with a simulated model that gives the right answer."""

import json

import pytest

from tests.support import books, jobs


def answer_to(server, simulator, recipe, text, answer):
    def model(call):
        return "{}" if "--- follow-up ---" in call.message else books.encode(answer).decode()

    simulator.answer = model
    neural = jobs.asking(simulator)["neural"]
    job = server.create(source_urls=[server.upload("a.md", text)], recipes=[recipe], neural=neural)
    server.wait(job.id)
    (given,) = server.answers_of(job.id)
    return given


@pytest.mark.parametrize(
    ("recipe", "document"),
    [
        *(("invoice", each) for each in books.INVOICES),
        *(("bank_statement", each) for each in books.STATEMENTS),
        ("contract", books.CONTRACT),
    ],
)
def test_a_right_answer_is_ready_and_unchanged(server, simulator, recipe, document):
    answer = answer_to(server, simulator, recipe, *document)
    assert [finding.message for finding in answer.findings] == []
    assert answer.content == books.encode(document[1]).decode()
    assert simulator.count == 1


@pytest.mark.parametrize("signs", [("", ""), ("-", "-"), ("", "-")])
def test_a_credit_notes_amounts_are_negative_however_they_are_printed(server, simulator, signs):
    answer = answer_to(server, simulator, "invoice", *books.credit_note(*signs))
    assert (jobs.verdict_of(answer), simulator.count) == (("READY",), 1)
    note = json.loads(answer.content, parse_float=str)
    assert [(it["qty"], it["price"], it["amount"]) for it in note["items"]] == [
        (2, "-60.00", "-120.00"),
        (4, "-7.50", "-30.00"),
    ]
    totals = [
        note["allowances"][0]["amount"],
        note["net"],
        note["tax_breakdown"][0]["tax_amount"],
        note["total"],
    ]
    assert totals == ["-10.00", "-140.00", "-28.00", "-168.00"]


def test_a_digit_that_is_wrong_in_both_text_and_answer_fails_a_check(server, simulator):
    text, right = books.MONTH_END
    misread = json.loads(books.encode(right).decode().replace("77.50", "71.50"))
    answer = answer_to(server, simulator, "invoice", text.replace("77.50", "71.50"), misread)
    assert [(finding.check, finding.field) for finding in answer.findings] == [
        ("quantity times price", "items[3]"),
        ("lines add up", "net"),
    ]
