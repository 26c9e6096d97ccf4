"""Copying rows in whole jobs. The models are simulated."""

import json
import re

import pytest

from tests.support import bank_exports, ledgers
from tests.support import simulator_faults as faults
from tests.support.careless import Careless, table_records, typed
from tests.support.jobs import ROWS_SCHEMA, asking, merged_rows, refusal, status_of, verdict_of
from tests.support.server import Server, eventually
from tests.support.texts import pipe_table

ROWS = 400
PRICES = {"input": 1, "output": 5}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("copying"), "service") as started:
        yield started


def request(server, simulator, *files, **fields):
    urls = [server.upload(f"ledger{at}.csv", bank_exports.as_csv(rows)) for at, rows in enumerate(files)]
    fixed = asking(simulator, chunk_budget_tokens=4_000, prices=PRICES)
    return fixed | {"source_urls": urls, "copy_rows": True} | fields


def run(server, simulator, *files, **fields):
    return server.wait(server.create(**request(server, simulator, *files, **fields)).id)


def records_of(server, job):
    return [json.loads(answer.content)["rows"] for answer in server.answers_of(job.id)]


def test_copied_records_stand_in_their_chunks_with_citations_at_a_tenth_of_the_cost(server, simulator):
    simulator.answer, records = Careless(), ledgers.ledger(ROWS)
    jobs = [run(server, simulator, records, copy_rows=it, evidence={"enabled": True}) for it in (False, True)]
    typed, copied = (server.result(job.id) for job in jobs)
    assert merged_rows(copied) == records
    assert [json.loads(row.content) for row in copied.llm] == [json.loads(row.content) for row in typed.llm]
    spans = [
        [(it.field, it.span) for it in result.merged[0].evidence.citations] for result in (typed, copied)
    ]
    assert (len(spans[1]), spans[0] == spans[1]) == (6 * ROWS, True)
    [answer], usage = server.answers_of(jobs[1].id), jobs[1].usage
    assert verdict_of(answer) == ("READY",)
    assert answer.usage == usage
    assert usage.rows_copied == sum(row.usage.rows_copied for row in copied.llm) > 0.9 * ROWS
    assert usage.cost_usd < jobs[0].usage.cost_usd / 10
    assert jobs[1].progress.calls_done == jobs[1].progress.calls_total == usage.model_calls


@pytest.mark.parametrize("seed", range(3))
def test_a_careless_models_sample_is_mended_first(server, simulator, seed):
    records = bank_exports.transactions(ROWS, seed)
    first = bank_exports.model(skips=0.1, misreads=0.1, repeats=0.05, seed=seed)
    simulator.answer = lambda call: (bank_exports.model() if call.follow_up else first)(call)
    job = run(server, simulator, bank_exports.rows_of(records, bank_exports.debit_and_credit))
    assert records_of(server, job) == [records]
    assert (job.usage.follow_ups > 0, job.usage.rows_copied > 0.8 * ROWS) == (True, True)
    assert job.review.answers_to_review == 0


def test_a_short_table_costs_the_same(server, simulator):
    off, on = (run(server, simulator, ledgers.ledger(40), copy_rows=it) for it in (False, True))
    assert off.usage == on.usage


@pytest.mark.parametrize("count", [40, ROWS])
def test_a_declined_row_is_a_finding(server, simulator, count):
    records = ledgers.ledger(count)
    simulator.answer = Careless(choose=ledgers.CHOICES["All but the cancelled rows."])
    job = run(server, simulator, records)
    kept = [it for it in records if it["status"] != "VOID"]
    assert records_of(server, job) == [kept]
    assert verdict_of(server.answers_of(job.id)[0])[:2] == ("NEEDS_REVIEW", "ROW_LEFT_OUT")
    assert job.review.uncited_rows == count - len(kept)
    assert bool(job.usage.rows_copied) == (count == ROWS)


def test_files_of_one_job_share_a_sample_and_a_retry_pays_for_nothing(server, simulator):
    simulator.answer, files = Careless(), [ledgers.ledger(ROWS, seed) for seed in range(4)]
    alone, job = run(server, simulator, files[0]), run(server, simulator, *files)
    assert records_of(server, job) == files
    assert job.usage.cost_usd < 3.2 * alone.usage.cost_usd
    assert all(answer.usage.rows_copied <= ROWS - 6 for answer in server.answers_of(job.id))
    again = run(server, simulator, *reversed(files), reuse_job_id=job.id)
    assert (again.usage.model_calls, again.usage.rows_copied) == (0, job.usage.rows_copied)


def test_a_crash_pays_for_no_sample_twice(tmp_path, simulator):
    records = ledgers.ledger(ROWS)
    simulator.answer = Careless(
        choose=lambda rows: [it | {"qty": 0} if it["status"] == "VOID" else it for it in rows]
    )
    simulator.latency = lambda call: 3600 * (call.chunk.count("VOID") > 3)
    with Server(tmp_path, "service") as node:
        job = node.create(**request(node, simulator, records, verify={"mode": "VERIFY_MODE_OFF"}))
        eventually(
            lambda: (
                simulator.active
                and 0 < node.get(job.id).usage.model_calls == simulator.count - simulator.active
            )
        )
        answered = {call.chunk for call in simulator.calls if not simulator.latency(call)}
        node.kill()
        simulator.latency, simulator.calls = 0, []
        node.start()
        job = node.wait(job.id)
        assert records_of(node, job) == [simulator.answer.choose(records)]
    assert answered.isdisjoint(call.chunk for call in simulator.calls)
    assert 0.8 * ROWS < job.usage.rows_copied < ROWS


def test_a_sample_that_fails_loses_nothing(server, simulator):
    simulator.answer, records = Careless(), ledgers.ledger(ROWS)
    simulator.fault = lambda call: faults.Fault("refusal") if call.number == 0 else None
    job = run(server, simulator, records)
    assert (status_of(job), records_of(server, job)) == ("COMPLETE", [records])
    assert server.answers_of(job.id)[0].usage == job.usage


def test_runs_that_disagree_in_a_sample_do_so_in_the_answer(server, simulator):
    records, seen = ledgers.ledger(ROWS), []

    def model(call):
        rows = table_records(call.chunk)
        if rows[-1] == records[-1] and not seen:
            seen.append(rows[-1].update(payee="Someone Else"))
        return {"rows": rows}

    simulator.answer = model
    job = run(
        server,
        simulator,
        records,
        response_schema=ROWS_SCHEMA,
        consensus={"mode": "CONSENSUS_MODE_THREE_RUNS"},
    )
    assert (records_of(server, job), job.usage.rows_copied > 0.9 * ROWS) == ([records], True)
    assert [it.field for it in server.result(job.id).merged[0].disagreements] == [f"rows[{ROWS - 1}].payee"]


def test_a_dry_runs_range_holds_the_job_that_copies_and_the_one_that_cannot(server, simulator):
    records = ledgers.ledger(ROWS)
    fields = {"response_schema": ROWS_SCHEMA}
    estimate = run(server, simulator, records, dry_run=True, **fields).estimate
    for choose in (None, ledgers.CHOICES["All rows, each with a category."]):
        simulator.answer = Careless(choose=choose)
        usage = run(server, simulator, records, **fields).usage
        assert bool(usage.rows_copied) == (choose is None)
        for name in ("model_calls", "input_tokens", "output_tokens", "cost_usd"):
            assert getattr(estimate, name).low <= getattr(usage, name) <= getattr(estimate, name).high


@pytest.mark.parametrize("schema", ["", ROWS_SCHEMA])
def test_the_table_recipe_copies_unless_told_not_to(server, simulator, schema):
    simulator.answer, records = Careless(), ledgers.ledger(ROWS)
    fields = {"prompts": [], "recipes": ["table"], "response_schema": schema}
    job = run(server, simulator, records, copy_rows=None, **fields)
    assert (records_of(server, job), job.usage.rows_copied > 0.9 * ROWS) == ([records], True)
    assert server.result(job.id).merged[0].schema_valid == bool(schema)
    assert run(server, simulator, records, copy_rows=False, **fields).usage.rows_copied == 0


@pytest.mark.parametrize("has_balances", [True, False])
def test_a_copied_bank_statement_reconciles(server, simulator, has_balances):
    records, balance = bank_exports.transactions(ROWS), 1_000_000
    rows = bank_exports.rows_of(records, bank_exports.debit_and_credit)
    for row, record in zip(rows, records, strict=True):
        balance = round(balance + record["amount"], 2)
        row |= {"Balance": bank_exports.english(balance)} if has_balances else {}
    table = pipe_table(list(rows[0]), [list(row.values()) for row in rows])
    text = f"# Statement\n\nOpening balance: 1,000,000.00\n\n{table}\n\nClosing balance: {balance:,.2f}\n"

    def model(call):
        transactions = [
            {"date": it["date"], "description": it["text"], "amount": it["amount"]}
            | {"balance": row.get("balance")}
            for it, row in zip(bank_exports.read(call.chunk), table_records(call.chunk), strict=True)
        ]
        return dict.fromkeys(("bank", "holder", "account", "currency", "period_start", "period_end")) | {
            "opening_balance": typed(re.search(r"Opening balance: (\S+)|$", call.chunk)[1]),
            "transactions": transactions,
            "closing_balance": typed(re.search(r"Closing balance: (\S+)|$", call.chunk)[1]),
        }

    simulator.answer = model
    fields = {"source_urls": [server.upload("a.md", text)], "prompts": [], "recipes": ["bank_statement"]}
    job = run(server, simulator, copy_rows=None, **fields)
    [answer] = server.answers_of(job.id)
    assert (verdict_of(answer), job.usage.rows_copied > 0.9 * ROWS) == (("READY",), True)
    assert json.loads(answer.content)["closing_balance"] == balance


def test_copying_needs_a_prompt(server, simulator):
    fields = request(server, simulator, ledgers.ledger(3), prompts=[])
    assert "copyRows" in refusal("INVALID_ARGUMENT", server.create, **fields)
