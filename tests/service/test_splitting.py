"""Dividing files into documents, and routing those to recipes."""

import csv
import json

import pytest

from chunkchef.service.jobs.dividing.windows import MAX_WINDOW_PAGES
from chunkchef.v1.answer_service_pb2 import CorrectAnswerRequest, GetAnswerRequest
from chunkchef.v1.job_service_pb2 import RetryJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_JOB
from chunkchef.v1.recipe_pb2 import Recipe
from tests.support import e_invoices, inbox, jobs
from tests.support import simulator_faults as faults
from tests.support.inbox import BLANK, LETTER, STATEMENT, TERMS, invoice_pages, is_dividing, pdf_of, stack
from tests.support.server import Server, eventually

BOTH = ["invoice", "bank_statement"]
THREE = [*invoice_pages("A-1"), *invoice_pages("A-2", pages=2), *invoice_pages("B-7", supplier="Birch Ltd")]
THREE_READ = [(1, 1, "A-1", "READY"), (2, 3, "A-2", "READY"), (4, 4, "B-7", "READY")]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("splitting")) as server:
        yield server


@pytest.fixture
def simulator(simulator):
    simulator.answer = inbox.clerk
    return simulator


def fields_for(node, simulator, files, neural=(), **fields):
    files = files if isinstance(files, dict) else {"post.pdf": pdf_of(files)}
    return {
        "source_urls": [node.upload(name, data) for name, data in files.items()],
        "recipes": ["invoice"],
        "neural": jobs.asking(simulator, "OPENAI", **dict(neural))["neural"],
    } | fields


def run(node, simulator, files, **fields):
    job = node.wait(node.create(**fields_for(node, simulator, files, **fields)).id)
    return job, node.answers_of(job.id)


def told(answers):
    """Of each: its pages, its number or else its recipe, its state and its findings."""
    return [
        (
            it.first_page,
            it.last_page,
            json.loads(it.content or "{}").get("number", it.recipe),
            *jobs.verdict_of(it),
        )
        for it in answers
    ]


def dividing(simulator):
    return [call for call in simulator.calls if is_dividing(call)]


def test_each_invoice_of_a_pdf_has_its_own_answer_rows_and_citations(node, simulator):
    job, answers = run(
        node, simulator, THREE, merge={"enabled": True}, neural={"prices": {"input": 1, "output": 2}}
    )
    assert (jobs.status_of(job), told(answers)) == ("COMPLETE", THREE_READ)
    assert (len(dividing(simulator)), job.progress.calls_done, job.progress.calls_total) == (1, 4, 4)
    assert sum(it.usage.cost_usd for it in answers) == pytest.approx(job.usage.cost_usd)
    assert sum(it.usage.model_calls for it in answers) == job.usage.model_calls == 4
    result = node.result(job.id)
    for rows in (result.llm, result.merged):
        assert [(it.first_page, it.last_page, it.recipe) for it in rows] == [
            (*it[:2], "invoice") for it in THREE_READ
        ]
    for answer in answers:
        citations = node.answers.GetAnswer(GetAnswerRequest(id=answer.id)).citations
        assert {it.page for it in citations} == set(range(answer.first_page, answer.last_page + 1))
        assert all(result.ocr[0].content[it.span.start : it.span.end] == it.quote for it in citations)
    lines = csv.DictReader(node.export(job.id).decode("utf-8-sig").splitlines())
    assert {(it["first_page"], it["number"]) for it in lines} == {("1", "A-1"), ("2", "A-2"), ("4", "B-7")}


def test_a_document_is_asked_just_as_if_it_were_a_file_of_its_own(node, simulator):
    """The second has no title that ends the first's, and a table with no header, like one that goes on."""
    first, [second] = invoice_pages("A-1", pages=2, lines=30, marks=False), invoice_pages("A-2", lines=30)
    first[-1].pop()
    second = second[6:]
    simulator.answer = inbox.slipping(lambda found, _: [*found, {"first_page": 3, "recipe": "invoice"}])
    small = {"neural": {"chunk_budget_tokens": 600}, "verify": {"mode": "VERIFY_MODE_OFF"}}
    run(node, simulator, [*first, second], **small)
    together = {call.chunk for call in simulator.calls if not is_dividing(call)}
    simulator.calls.clear()
    run(node, simulator, {"a.pdf": pdf_of(first), "b.pdf": pdf_of([second])}, split=False, **small)
    assert together == {call.chunk for call in simulator.calls}
    assert len(together) > 2


def test_a_scanned_tiff_is_divided(node, simulator):
    pages = [*invoice_pages("A-1"), *invoice_pages("B-7", supplier="Birch Ltd")]
    _, answers = run(node, simulator, {"fax.tiff": inbox.tiff_of(pages)})
    assert [it[:3] for it in told(answers)] == [(1, 1, "A-1"), (2, 2, "B-7")]


def test_a_letter_terms_and_blank_pages_become_no_invoice(node, simulator):
    pages = [BLANK, LETTER, *invoice_pages("A-1"), TERMS, BLANK, STATEMENT, *invoice_pages("A-2"), BLANK]
    simulator.answer = inbox.slipping(lambda found, _: [*found[1:], {"first_page": 8, "recipe": "invoice"}])
    job, answers = run(node, simulator, pages, recipes=BOTH)
    assert told(answers) == [
        (1, 2, "", "NEEDS_REVIEW", "NO_RECIPE"),
        (3, 5, "A-1", "READY"),
        (6, 6, "bank_statement", "READY"),
        (7, 8, "A-2", "READY"),
    ]
    assert (jobs.status_of(job), job.review.answers_to_review, simulator.count) == ("COMPLETE", 1, 4)


@pytest.mark.parametrize(
    ("files", "fields", "calls", "expected"),
    [
        (invoice_pages("A-1"), {}, 1, (1, 1, "A-1", "READY")),
        ([*invoice_pages("A-1"), BLANK], {}, 1, (1, 2, "A-1", "READY")),
        (invoice_pages("A-1", pages=2), {"split": False}, 1, (1, 2, "A-1", "READY")),
        (invoice_pages("A-1"), {"recipes": ["invoice", "invoice"]}, 1, (1, 1, "A-1", "READY")),
        ({"a.eml": inbox.mail_of("Invoice A-1\n\nTotal: 5.00", {})}, {}, 1, (1, 1, "A-1", "READY")),
        ([LETTER], {}, 1, (1, 1, "", "NEEDS_REVIEW", "NO_RECIPE")),
        ([LETTER], {"split": False}, 1, (1, 1, None, "READY")),
        ([LETTER], {"recipes": BOTH}, 1, (1, 1, "", "NEEDS_REVIEW", "NO_RECIPE")),
        ([STATEMENT], {"recipes": BOTH}, 2, (1, 1, "bank_statement", "READY")),
        ([LETTER, STATEMENT], {"recipes": BOTH, "split": False}, 2, (1, 2, "bank_statement", "READY")),
    ],
)
def test_a_call_is_made_only_where_there_is_something_to_decide(
    node, simulator, files, fields, calls, expected
):
    job, answers = run(node, simulator, files, **fields)
    assert (told(answers), simulator.count, jobs.status_of(job)) == ([expected], calls, "COMPLETE")


def test_a_covering_mail_is_no_invoice_and_a_mail_that_is_the_invoice_is_one(node, simulator):
    covering = inbox.mail_of(
        "Dear Quill,\n\nA-1 is attached.\n\nTotal: 99.00", {"a.pdf": pdf_of(invoice_pages("A-1"))}
    )
    billing = inbox.mail_of("Invoice B-7\n\nTotal: 5.00", {"terms.pdf": pdf_of([TERMS])})
    _, answers = run(node, simulator, {"a.eml": covering, "b.eml": billing})
    assert [(answer.name, *it[2:4]) for answer, it in zip(answers, told(answers), strict=True)] == [
        ("a.eml", "", "NEEDS_REVIEW"),
        ("a.eml#a.pdf", "A-1", "READY"),
        ("b.eml", "B-7", "READY"),
        ("b.eml#terms.pdf", "", "NEEDS_REVIEW"),
    ]
    assert not any("99.00" in call.chunk for call in simulator.calls if not is_dividing(call))


def test_an_attachment_that_one_job_named_is_a_source_for_the_next(node, simulator):
    attached = {"a.pdf": pdf_of(invoice_pages("A-1")), "a.pdf.txt": b"Invoice B-7"}
    _, (mail, attachment, _) = run(
        node, simulator, {"m.eml": inbox.mail_of("Hello", attached)}, recipes=["classify"]
    )
    _, [answer] = run(node, simulator, {}, source_urls=[attachment.file])
    assert (answer.file, *told([answer])) == (attachment.file, (1, 1, "A-1", "READY"))
    job, _ = run(node, simulator, {}, source_urls=[f"{mail.file}#b.pdf"])
    assert "holds no file b.pdf" in job.error


def test_an_e_invoice_is_neither_divided_nor_routed_but_other_invoices_in_its_pdf_are_a_finding(
    node, simulator
):
    files = {
        "a.xml": e_invoices.ubl(),
        "b.pdf": with_xml([*invoice_pages("R-77"), TERMS]),
        "c.pdf": with_xml(THREE),
    }
    _, answers = run(node, simulator, files, recipes=BOTH[::-1])
    assert [(it.recipe, "NOT_DIVIDED" in jobs.verdict_of(it)) for it in answers] == [
        ("invoice", False),
        ("invoice", False),
        ("invoice", True),
    ]
    assert not simulator.count


OWN = e_invoices.PAGE.split("\n")
POLISH = ["Faktura VAT nr FV/9/2026", "Wiertarka 1 200,00", "Razem 1 476,00"]


@pytest.mark.parametrize(
    ("pages", "strays"),
    [
        ([OWN, POLISH], [2]),
        ([POLISH, OWN, TERMS, POLISH], [1, 4]),
        ([OWN, *invoice_pages("A-1", marks=False)], [2]),
        ([OWN, ["Gutschrift G-4", "zu R-77", "Gesamtbetrag 119,00"]], [2]),
        ([OWN, ["Lenz GmbH", "Beleg R-78", *OWN[2:]]], [2]),
        ([OWN, ["Quill AB", "Att betala 119,00", "Page 1 of 1"]], [2]),
        ([OWN, ["Terms", "For each reminder that we have to send you we charge 7,50 EUR."]], []),
        ([OWN, ["Hours for R-77", "Monday 7,50"]], []),
        ([[*OWN, "Page 1 of 2"], ["Hours", "Monday 7,50", "Page 2 of 2"]], []),
        ([OWN[:4], ["Carried forward 61,00", OWN[4]], OWN[5:]], []),
        ([["Dear Sir,", "Please pay 119,00", "by 28.02.2026"], OWN], []),
    ],
)
def test_a_page_that_the_embedded_xml_does_not_account_for_is_a_finding(node, simulator, pages, strays):
    _, (answer,) = run(node, simulator, {"a.pdf": with_xml(pages)})
    assert [finding.page for finding in answer.findings] == strays
    assert (set(jobs.verdict_of(answer)), simulator.count) == (
        {"NEEDS_REVIEW", "NOT_DIVIDED"} if strays else {"READY"},
        0,
    )


@pytest.mark.parametrize(
    ("number", "old", "new"),
    [("200", "R-77", "200"), ("R-77", "119,00", "119"), ("R-77", "Gesamtbetrag", "Please pay " * 5)],
)
def test_a_short_number_or_a_plain_total_hides_no_other_invoice(node, simulator, number, old, new):
    pages = [[line.replace(old, new) for line in OWN], [*POLISH, "200 szt."]]
    _, (answer,) = run(node, simulator, {"a.pdf": with_xml(pages, number)})
    assert [finding.page for finding in answer.findings] == [2]


def with_xml(pages, number="R-77"):
    return e_invoices.embedded(pdf_of(pages), e_invoices.cii(number))


def test_own_prompts_are_asked_of_every_document(node, simulator):
    _, answers = run(node, simulator, [LETTER, *THREE], recipes=[], prompts=["One", "Two"], split=True)
    assert [(it.first_page, it.prompt_index, it.recipe) for it in answers] == [
        (page, prompt, "") for page in (1, 2, 3, 5) for prompt in (0, 1)
    ]
    assert all(it.content for it in answers)


@pytest.mark.parametrize("lengths", [[1], [3, 1, 7, 2]])
def test_a_long_stack_is_divided_side_by_side_for_little_and_no_document_is_cut(node, simulator, lengths):
    pages, expected = stack(3 * MAX_WINDOW_PAGES, lengths)
    simulator.latency = lambda call: 0.5 * is_dividing(call)
    job, answers = run(node, simulator, pages)
    assert told(answers) == expected
    calls = dividing(simulator)
    assert max(len(inbox.shown_pages(call)) for call in calls) == 42
    assert {call.number for call in calls} == set(range(len(calls)))
    spent = sum(call.input_tokens + call.output_tokens(json.dumps(inbox.clerk(call))) for call in calls)
    assert spent < 0.15 * (job.usage.input_tokens + job.usage.output_tokens - spent)


def test_a_document_longer_than_a_call_stays_whole_though_the_model_lists_nothing_there(node, simulator):
    simulator.answer = inbox.slipping(lambda found, _: [it for it in found if it["recipe"] != "other"])
    pages = [*invoice_pages("A-1", pages=2 * MAX_WINDOW_PAGES + 1, lines=3), *invoice_pages("A-2")]
    _, answers = run(node, simulator, pages)
    assert told(answers) == [(1, 81, "A-1", "READY"), (82, 82, "A-2", "READY")]


def test_pages_too_many_for_the_model_are_asked_in_halves(node, simulator):
    simulator.fault = lambda call: faults.context_overflow() if len(inbox.shown_pages(call)) > 3 else None
    assert told(run(node, simulator, THREE)[1]) == THREE_READ


def start(page, recipe="invoice"):
    return {"first_page": page, "recipe": recipe}


UNSOUND = {
    "prose": "There are three invoices.",
    "nothing": [],
    "from zero": [start(0), start(1), start(3)],
    "past the end": [start(1), start(5)],
    "without the first": [start(2), start(4)],
    "two on a page": [start(1), start(2), start(2, "other")],
    "unknown recipe": [start(1), start(2, "bill")],
    "no page": [{"recipe": "invoice"}],
}


@pytest.mark.parametrize("reply", UNSOUND.values(), ids=UNSOUND)
def test_an_unsound_reply_is_asked_for_again_and_then_is_a_finding(node, simulator, reply):
    simulator.answer = inbox.slipping(lambda found, call: found if call.is_repair else reply)
    assert told(run(node, simulator, THREE)[1]) == THREE_READ
    simulator.answer = inbox.slipping(lambda *_: reply)
    [whole] = told(run(node, simulator, THREE, verify={"mode": "VERIFY_MODE_OFF"})[1])
    assert whole == (1, 4, "A-1", "NEEDS_REVIEW", "NOT_DIVIDED")


def test_a_reply_that_is_only_untidy_is_taken(node, simulator):
    untidy = [start("4", " Invoice"), start(1), start(2.0)]
    simulator.answer = inbox.slipping(lambda *_: f"```json\n{json.dumps({'documents': untidy})}\n```")
    assert (told(run(node, simulator, THREE)[1]), simulator.count) == (THREE_READ, 4)


@pytest.mark.parametrize(
    ("pages", "starts", "doubted"),
    [
        ([*invoice_pages("A-1", marks=False), *invoice_pages("A-2", marks=False)], [1], [2]),
        ([*invoice_pages("A-1"), *invoice_pages("A-1")], [1], [2]),
        (THREE, [1, 2, 3, 4], [None, 3, 3, None]),
        (
            [[*invoice_pages(f"A-{at}", marks=False)[0], f"Page {at} of 2"] for at in (1, 2)],
            [1, 2],
            [None, None],
        ),
    ],
)
def test_pages_that_contradict_the_model_are_a_finding(node, simulator, pages, starts, doubted):
    simulator.answer = inbox.slipping(lambda *_: list(map(start, starts)))
    _, answers = run(node, simulator, pages)
    assert [
        next((it.page for it in answer.findings if "was taken" in it.message), None) for answer in answers
    ] == doubted


def test_a_call_that_fails_leaves_only_its_pages_in_doubt_and_a_retry_pays_for_no_other(node, simulator):
    pages, expected = stack(2 * MAX_WINDOW_PAGES + 2, [2])
    simulator.fault = lambda call: faults.refusal() if 60 in inbox.shown_pages(call) else None
    job, answers = run(node, simulator, pages, recipes=BOTH)
    assert jobs.status_of(job) == "PARTIAL"
    assert told(answers) == [
        *expected[:19],
        (39, 40, "A-19", "NEEDS_REVIEW", "NOT_DIVIDED"),
        (41, 80, "", "FAILED", "PART_FAILED", "NOT_DIVIDED"),
        expected[-1],
    ]
    simulator.fault = None
    again = node.wait(node.jobs.Retry(RetryJobRequest(id=job.id, api_key="sk-test")).id)
    assert (told(node.answers_of(again.id)), again.usage.model_calls) == (expected, 1 + 20)


@pytest.mark.parametrize("killed_at", [3, 6])
def test_a_crash_repeats_no_stored_call(tmp_path, simulator, killed_at):
    """It comes while the last window is asked, or the third document."""
    pages, expected = stack(2 * MAX_WINDOW_PAGES + 1, [20])
    simulator.fault = lambda call: faults.never_answer() if call.number == killed_at - 1 else None
    simulator.latency = 0.3
    with Server(tmp_path, provider_concurrency=1) as server:
        job = server.create(**fields_for(server, simulator, pages))
        simulator.wait_for_calls(killed_at)
        eventually(lambda: server.get(job.id).progress.calls_done >= killed_at - 1)
        server.kill()
        server.start()
        job = server.wait(job.id)
        assert told(server.answers_of(job.id)) == expected
    assert len(dividing(simulator)) == 3 + (killed_at == 3)
    assert job.progress.calls_done == job.progress.calls_total == simulator.count - 1


def test_files_with_the_same_bytes_are_asked_about_once(node, simulator):
    data = pdf_of(THREE)
    other = data.replace(b"ReportLab", b"ReportLib")
    _, answers = run(node, simulator, {"a.pdf": data, "b.zip": jobs.zip_of({"b.pdf": data}), "c.pdf": other})
    assert [it[:3] for it in told(answers)] == [it[:3] for it in THREE_READ] * 3
    assert [it.usage.model_calls for it in answers] == [2, 1, 1, 0, 0, 0, 2, 1, 1]
    assert (simulator.count, list(answers[3].warnings)) == (8, ["it has the same bytes as a.pdf"])


@pytest.mark.parametrize(
    ("pages", "recipes"),
    [(THREE, ["invoice"]), (stack(45, [1])[0], ["invoice"]), ([LETTER], BOTH), ([STATEMENT], BOTH)],
)
def test_a_dry_run_allows_for_dividing(node, simulator, pages, recipes):
    fields = {"recipes": recipes, "neural": {"reasoning_effort": "none", "prices": {"input": 1, "output": 2}}}
    estimate = run(node, simulator, pages, dry_run=True, **fields)[0].estimate
    assert not simulator.count
    usage = run(node, simulator, pages, **fields)[0].usage
    for name in ("model_calls", "input_tokens", "output_tokens", "cost_usd"):
        assert 0 < getattr(estimate, name).low <= getattr(usage, name) <= getattr(estimate, name).high, name


def test_a_spend_limit_holds_for_dividing_too(node, simulator):
    job, [answer] = run(node, simulator, THREE, spend_limit={"tokens": 50})
    assert (simulator.count, jobs.status_of(job), "NOT_DIVIDED" in jobs.verdict_of(answer)) == (
        0,
        "FAILED",
        True,
    )


def test_a_correction_is_held_to_the_answers_own_recipe(node, simulator):
    _, [answer] = run(node, simulator, [STATEMENT], recipes=BOTH)
    change = {"field": "closing_balance", "value": "1.00"}
    corrected = node.answers.Correct(CorrectAnswerRequest(id=answer.id, etag=answer.etag, changes=[change]))
    assert jobs.verdict_of(corrected)[:2] == ("NEEDS_REVIEW", "CHECK_FAILED")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"recipes": [], "split": True}, "split"),
        ({"split": True, "merge": {"scope": MERGE_SCOPE_JOB}}, "split"),
        ({"recipes": BOTH, "merge": {"scope": MERGE_SCOPE_JOB}}, "recipes"),
        ({"recipes": ["invoice"] * 33}, "recipes"),
    ],
)
def test_what_cannot_be_divided_or_routed_is_refused(node, simulator, fields, named):
    message = jobs.refusal("INVALID_ARGUMENT", node.create, **fields_for(node, simulator, [LETTER], **fields))
    assert message.startswith(named)


def test_no_recipe_is_called_other(node):
    assert "fits no recipe" in jobs.refusal(
        "INVALID_ARGUMENT", node.recipes.PutRecipe, Recipe(name="Other", prompt="Ask")
    )
