"""Verifying and mending in a running service. The models are simulated."""

import json
import re

import pytest

from chunkchef.v1.answer_service_pb2 import GetAnswerRequest
from chunkchef.v1.job_pb2 import Mended
from tests.support import jobs, ledgers
from tests.support import simulator_faults as faults
from tests.support.careless import Careless, table_records
from tests.support.invoices import EIGHT_LINES, EIGHT_LINES_ANSWER, invoice_answer
from tests.support.server import Server, eventually

ROWS = ledgers.ledger(90)
LEDGER = ledgers.as_csv(ROWS)
# The ledger makes three chunks or more.
BUDGET = 1_000


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mending"), "service") as server:
        yield server


def request(
    node, simulator, data=LEDGER, name="a.csv", provider="OPENAI_COMPATIBLE", budget=BUDGET, **fields
):
    asking = jobs.asking(simulator, provider, chunk_budget_tokens=budget)
    return asking | {"source_urls": [node.upload(name, data)]} | fields


def answered(node, simulator, *args, **fields):
    result = node.run(**request(node, simulator, *args, **fields))
    [answer] = node.answers_of(result.job.id)
    return result, answer


def follow_ups(simulator):
    return [call for call in simulator.calls if call.follow_up]


def careless_at_first(**slips):
    return lambda call: (Careless() if call.follow_up else Careless(**slips))(call)


def test_a_careless_answer_is_mended_by_default(service, simulator):
    simulator.answer = careless_at_first(skips=0.1, misreads=0.1, repeats=0.1, stops_after=20)
    result, answer = answered(service, simulator)
    assert (json.loads(answer.content), jobs.verdict_of(answer)) == ({"rows": ROWS}, ("READY",))
    assert [record for row in result.llm for record in json.loads(row.content)["rows"]] == ROWS
    assert not result.llm[0].HasField("evidence")

    job, asked = result.job, follow_ups(simulator)
    assert job.usage.follow_ups == answer.usage.follow_ups == len(asked) == len(result.llm)
    assert job.usage.model_calls == job.progress.calls_done == job.progress.calls_total == 2 * len(asked)
    assert job.mended == answer.mended
    for count in ("rows_added", "values_replaced", "records_removed"):
        assert getattr(job.mended, count) == sum(getattr(row.mended, count) for row in result.llm) > 0
    firsts = {call.message for call in simulator.calls if not call.follow_up}
    assert {call.message.partition("\n--- follow-up ---\n")[0] for call in asked} == firsts

    citations = service.answers.GetAnswer(GetAnswerRequest(id=answer.id)).citations
    assert [it.cell for it in citations if it.field.endswith(".amount")] == [f"F{at + 2}" for at in range(90)]


def test_a_faultless_answer_costs_no_call(service, simulator):
    simulator.answer = lambda call: json.dumps(Careless()(call), indent=1)
    result, answer = answered(service, simulator)
    assert [row.content for row in result.llm] == sorted(
        map(simulator.answer, simulator.calls), key=lambda it: json.loads(it)["rows"][0]["id"]
    )
    assert (jobs.verdict_of(answer), result.job.usage.follow_ups, answer.mended) == (("READY",), 0, Mended())


def with_two_slips(call):
    records = [
        it | {"qty": 777} if it == ROWS[70] else it for it in table_records(call.chunk) if it != ROWS[40]
    ]
    return {"rows": records}


@pytest.mark.parametrize(
    ("mode", "scope", "calls"),
    [("MEND", "FILE", 2), ("REPORT", "FILE", 0), ("REPORT", "JOB", 0), ("OFF", "FILE", 0)],
)
def test_what_stays_wrong_is_a_finding_with_a_path_into_the_merged_answer(
    service, simulator, mode, scope, calls
):
    simulator.answer = with_two_slips
    fields = {"verify": {"mode": f"VERIFY_MODE_{mode}"}, "merge": {"scope": f"MERGE_SCOPE_{scope}"}}
    result, answer = answered(service, simulator, **fields)
    review = result.job.review
    assert (jobs.status_of(result.job), len(follow_ups(simulator))) == ("COMPLETE", calls)
    if mode == "OFF":
        assert (jobs.verdict_of(answer), review.values_not_found) == (("READY",), 0)
        assert not service.answers.GetAnswer(GetAnswerRequest(id=answer.id)).citations
        return
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "VALUE_NOT_FOUND", "ROW_LEFT_OUT")
    wrong, left_out = answer.findings
    assert wrong.message == f'rows[69].qty: 777, but its row has "{ROWS[70]["qty"]}"'
    assert (wrong.field, wrong.page, ROWS[40]["id"] in left_out.message) == ("rows[69].qty", 1, True)
    assert (review.values_not_found, review.uncited_rows, review.answers_to_review) == (1, 1, 1)


def test_each_chunks_own_answer_has_its_findings(service, simulator):
    simulator.answer = with_two_slips
    job = service.wait(service.create(**request(service, simulator, merge={"scope": "MERGE_SCOPE_CHUNK"})).id)
    kinds = [kind for answer in service.answers_of(job.id) for kind in jobs.verdict_of(answer)[1:]]
    assert (kinds, job.review.answers_to_review) == (["ROW_LEFT_OUT", "VALUE_NOT_FOUND"], 2)


@pytest.mark.parametrize("name", ledgers.FORMATS)
@pytest.mark.parametrize("is_stubborn", [False, True])
def test_a_chunk_that_gave_nothing_is_asked_again(service, simulator, name, is_stubborn):
    write, read = ledgers.FORMATS[name]
    simulator.answer = Careless(read, skips_chunk_with=ROWS[45]["id"], is_stubborn=is_stubborn)
    _, answer = answered(service, simulator, write(ROWS), name)
    assert len(follow_ups(simulator)) == 1
    assert (
        (json.loads(answer.content) == {"rows": ROWS})
        == (jobs.verdict_of(answer) == ("READY",))
        != is_stubborn
    )


def test_a_file_whose_chunks_all_gave_nothing_is_not_ready(service, simulator):
    simulator.answer = lambda call: {"rows": []}
    result, answer = answered(service, simulator)
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", *["ROW_LEFT_OUT"] * len(ROWS))
    assert len(follow_ups(simulator)) == len(result.llm)


@pytest.mark.parametrize("prompt", ledgers.CHOICES)
def test_a_prompt_that_chooses_keeps_its_answer_for_at_most_twice_the_calls(service, simulator, prompt):
    simulator.answer = Careless(choose=ledgers.CHOICES[prompt])
    result, answer = answered(service, simulator, prompts=[prompt], budget=400)
    assert (jobs.verdict_of(answer), answer.mended) == (("READY",), Mended())
    assert simulator.count <= 2 * len(result.llm)


def test_a_failed_follow_up_fails_nothing_and_a_retry_pays_for_it_alone(service, simulator):
    simulator.answer = careless_at_first(stops_after=20)
    simulator.fault = lambda call: faults.http_error(400) if ROWS[25]["id"] in call.follow_up else None
    first, answer = answered(service, simulator)
    assert jobs.status_of(first.job) == "COMPLETE"
    assert set(jobs.verdict_of(answer)) == {"NEEDS_REVIEW", "ROW_LEFT_OUT"}
    assert [warning.startswith("a follow-up failed: ") for warning in answer.warnings] == [True]

    simulator.fault, before = None, simulator.count
    second, answer = answered(service, simulator, reuse_job_id=first.job.id)
    assert (json.loads(answer.content), simulator.count - before) == ({"rows": ROWS}, 1)
    assert (second.job.usage.model_calls, second.job.usage.follow_ups) == (1, 1)


def test_a_reply_that_is_cut_off_is_asked_for_fewer_rows(service, simulator):
    simulator.answer = careless_at_first(stops_after=10)
    simulator.fault = lambda call: faults.cut_off() if len(table_records(call.follow_up)) > 25 else None
    _, answer = answered(service, simulator, budget=8_000)
    assert (json.loads(answer.content), list(answer.warnings)) == ({"rows": ROWS}, [])


def test_follow_ups_count_against_the_call_limit(tmp_path, simulator):
    simulator.answer = Careless(stops_after=20)
    with Server(tmp_path, "service", max_job_calls=3) as server:
        result, answer = answered(server, simulator, budget=8_000)
    assert (simulator.count, jobs.status_of(result.job)) == (3, "COMPLETE")
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", *["ROW_LEFT_OUT"] * 30)


def test_a_kill_between_rounds_repeats_no_stored_call(tmp_path, simulator):
    simulator.answer = lambda call: Careless(stops_after=20, misreads=0 if call.follow_up else 0.2)(call)
    simulator.fault = lambda call: faults.never_answer() if call.number == 3 else None
    with Server(tmp_path, "service") as server:
        job = server.create(**request(server, simulator, budget=8_000))
        simulator.wait_for_calls(4)
        eventually(lambda: server.get(job.id).progress.calls_done == 3)
        server.kill()
        server.start()
        job = server.wait(job.id)
        [answer] = server.answers_of(job.id)
    messages = [call.message for call in simulator.calls]
    assert [messages.count(message) for message in messages[:4]] == [1, 1, 1, 2]
    assert json.loads(answer.content) == {"rows": ROWS}
    assert job.usage.follow_ups == answer.usage.follow_ups == len(messages) - 2


def test_follow_ups_come_once_after_the_vote_and_disagreements_move_with_their_records(service, simulator):
    def answer(call):
        if call.follow_up:
            return Careless()(call)
        return {
            "rows": [it | {"qty": 777} if it == ROWS[9] and call.number == 0 else it for it in ROWS[2:12]]
        }

    simulator.answer = answer
    fields = {"response_schema": jobs.ROWS_SCHEMA, "consensus": {"mode": "CONSENSUS_MODE_THREE_RUNS"}}
    _, answer = answered(service, simulator, ledgers.as_csv(ROWS[:12]), **fields)
    assert (json.loads(answer.content), simulator.count) == ({"rows": ROWS[:12]}, 4)
    assert [(finding.field, finding.page) for finding in answer.findings] == [("rows[9].qty", 1)]


def test_an_invoice_with_no_items_is_not_ready(service, simulator):
    simulator.answer = lambda call: invoice_answer(**EIGHT_LINES_ANSWER | {"items": []})
    _, answer = answered(service, simulator, EIGHT_LINES, "a.md", prompts=[], recipes=["invoice"])
    assert jobs.verdict_of(answer).count("ROW_LEFT_OUT") == 8


@pytest.mark.parametrize("provider", ["OPENAI", "DEEPSEEK", "ANTHROPIC", "GEMINI"])
def test_providers_never_see_x_derived(service, simulator, provider):
    properties = {"due": {"type": "string", "x-derived": True}}
    schema = {"type": "object", "properties": properties, "required": ["due"], "additionalProperties": False}
    simulator.answer = lambda call: {"due": "2026-04-13"}
    _, answer = answered(
        service, simulator, EIGHT_LINES, "a.md", provider, response_schema=json.dumps(schema)
    )
    [body] = [json.dumps(call.body) for call in simulator.calls]
    assert ("due" in body, "derived" in body, jobs.verdict_of(answer)) == (True, False, ("READY",))


def test_an_empty_object_is_not_ready(service, simulator):
    simulator.answer = lambda call: {}
    _, answer = answered(service, simulator, "Invoice no.: A-17\n\nTotal: 119.00", "a.md")
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "VALUE_NOT_FOUND")


def test_a_printed_field_that_no_chunk_gave_is_a_finding(service, simulator):
    simulator.answer = lambda call: {"kind": "bill", "total": None}
    _, answer = answered(service, simulator, statement("Dear Ann,", "Total: 119.00"), "a.md", budget=600)
    assert [finding.field for finding in answer.findings] == ["total"]


def statement(first, last):
    return f"{first}\n\n{ledgers.as_markdown(ROWS[:40])}\n\n{last}\n"


def reads_fields(picks):
    """It takes the first number and amount that it sees. Asked again, it `picks` among those shown."""

    def answer(call):
        found = {
            "number": re.findall(r"no\.: (\S+)", call.follow_up or call.chunk),
            "total": [float(it) for it in re.findall(r"[tT]otal: (\S+)", call.follow_up or call.chunk)],
        }
        pick = picks(call) if call.follow_up else 0
        return {name: values[pick] if values else None for name, values in found.items()}

    return answer


@pytest.mark.parametrize(
    ("picks", "total", "verdict"),
    [
        (lambda call: -1, 119.0, ("READY",)),
        (lambda call: 0 if "Subtotal" in call.chunk else -1, 100.0, ("NEEDS_REVIEW", "CONFLICT")),
    ],
    ids=["agree", "each keeps its own"],
)
def test_a_conflict_is_settled_only_if_all_agree(service, simulator, picks, total, verdict):
    simulator.answer = reads_fields(picks)
    _, answer = answered(
        service, simulator, statement("Subtotal: 100.00", "Total: 119.00"), "a.md", budget=600
    )
    assert (json.loads(answer.content)["total"], jobs.verdict_of(answer)) == (total, verdict)
    assert answer.mended.values_replaced == (verdict == ("READY",))
    assert all(finding.page == 1 for finding in answer.findings)
    shown = [
        ("Subtotal: 100.00" in call.follow_up, "Total: 119.00" in call.follow_up)
        for call in follow_ups(simulator)
    ]
    assert shown == [(True, True)] * 2


def test_two_invoices_in_one_file_never_become_one(service, simulator):
    simulator.answer = reads_fields(lambda call: 0)
    text = statement("Invoice no.: A-17\nTotal: 100.00", "Invoice no.: A-18\nTotal: 119.00")
    _, answer = answered(service, simulator, text, "a.md", budget=600)
    assert (jobs.verdict_of(answer), follow_ups(simulator)) == (("NEEDS_REVIEW", "CONFLICT", "CONFLICT"), [])


def test_an_answer_that_could_not_be_verified_is_not_ready(tmp_path, simulator):
    simulator.answer = lambda call: {"rows": [{"id": f"T{at}", "note": [[at]]} for at in range(150_000)]}
    with Server(tmp_path, "service", worker_memory_bytes=200 << 20) as server:
        result = server.run(**request(server, simulator, budget=8_000, merge={}))
        [answer] = server.answers_of(result.job.id, allow_large=True)
    assert ("NOT_VERIFIED" in jobs.verdict_of(answer), jobs.status_of(result.job)) == (True, "COMPLETE")
