"""A job's cost, its dry run and its spend limit."""

import io
import json

import docx
import pytest
import requests

from bench import cost
from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.options_pb2 import (
    CONSENSUS_MODE_THREE_RUNS,
    EXTRACTION_MODE_OCR_ALWAYS,
    NEURAL_CLIENT_TYPE_OPENAI,
)
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server
from tests.support.simulator import rows_answer

SECRET = "gateway-secret-0123"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("cost"), provider_concurrency=16) as started:
        yield started


def table_job(server, simulator, rows=200, provider="OPENAI_COMPATIBLE", **neural):
    neural = {"chunk_budget_tokens": 500, "prices": cost.PRICES} | neural
    return {"source_urls": [server.upload("rows.csv", jobs.table(rows))]} | jobs.asking(
        simulator, provider, **neural
    )


def scan_job(server, simulator, pages):
    pdf = jobs.pdf_of(*(jobs.picture_of(f"Page {page}", (300, 400)) for page in range(pages)))
    return {"source_urls": [server.upload("scan.pdf", pdf)], "ocr": jobs.mistral_ocr(simulator)}


def ended(server, **fields):
    return server.wait(server.create(**fields).id)


def tokens_billed(simulator):
    """Also for the calls whose answers never arrived."""
    answers = (json.dumps(rows_answer(call), separators=(",", ":")) for call in simulator.calls)
    return sum(
        call.input_tokens + call.output_tokens(text)
        for call, text in zip(simulator.calls, answers, strict=True)
    )


def test_rows_add_up_to_the_jobs_cost_and_reused_ones_cost_nothing(server, simulator):
    simulator.fault = faults.share(0.3)
    fields = table_job(
        server, simulator, provider="OPENAI", model="gpt-6-luna", prices=None, service_tier="flex"
    )
    result = server.run(**fields)
    usage = result.job.usage
    assert usage.cost_usd == pytest.approx((usage.input_tokens * 0.05 + usage.output_tokens * 0.25) / 1e6)
    assert sum(row.usage.cost_usd for row in result.llm) == pytest.approx(usage.cost_usd)
    again = server.run(reuse_job_id=result.job.id, **fields)
    assert {(each.usage.HasField("cost_usd"), each.usage.cost_usd) for each in [again.job, *again.llm]} == {
        (True, 0)
    }


def test_priced_ocr_with_an_unpriced_model_has_no_cost(server, simulator):
    fields = scan_job(server, simulator, 3)
    assert ended(server, **fields).usage.cost_usd == pytest.approx(3 * 0.004)
    usage = ended(server, **fields, **jobs.asking(simulator)).usage
    assert (usage.ocr_pages, usage.model_calls, usage.HasField("cost_usd")) == (3, 1, False)


@pytest.mark.parametrize(
    ("neural", "more"),
    [
        ({}, {}),
        ({"chunk_budget_tokens": 0}, {"response_schema": jobs.ROWS_SCHEMA}),
        ({}, {"response_schema": jobs.ROWS_SCHEMA, "consensus": {"mode": CONSENSUS_MODE_THREE_RUNS}}),
        ({}, {"prompts": ["List the rows.", "List them again."]}),
    ],
)
def test_a_dry_run_calls_nobody_and_its_ranges_hold(server, simulator, neural, more):
    fields = table_job(server, simulator, 600, reasoning_effort="none", **neural) | more
    dry = ended(server, dry_run=True, **fields)
    assert (jobs.status_of(dry), simulator.count, dry.usage.model_calls) == ("COMPLETE", 0, 0)
    assert (dry.review.answers_to_review, len(server.result(dry.id).llm)) == (0, 0)
    real = ended(server, **fields)
    assert not real.HasField("estimate")
    assert cost.missed(dry.estimate, real.usage) == []
    assert dry.estimate.model_calls.low == real.usage.model_calls
    assert dry.estimate.cost_usd.high < 6 * real.usage.cost_usd
    if "response_schema" in more:
        assert dry.estimate.model_calls.high > real.usage.model_calls
        assert dry.estimate.cost_usd.low > real.usage.cost_usd / 6


def test_a_dry_run_allows_for_halving_at_the_output_cap(server, simulator):
    fields = table_job(server, simulator, 100, chunk_budget_tokens=0, max_output_tokens=300)
    simulator.fault = faults.always(faults.cut_off(rows=30))
    real = ended(server, **fields)
    assert real.usage.model_calls == 7
    assert cost.missed(ended(server, dry_run=True, **fields).estimate, real.usage) == []


@pytest.mark.parametrize("ocr", [{}, {"provider": NEURAL_CLIENT_TYPE_OPENAI, "model": "gpt-6-luna"}])
def test_a_dry_run_counts_scans_without_sending_them_and_needs_no_key(server, simulator, ocr):
    fields = scan_job(server, simulator, 3) | jobs.asking(simulator, "OPENAI", model="gpt-6-luna", api_key="")
    fields["ocr"] |= ocr | {"provider_key": ""}
    dry = ended(server, dry_run=True, **fields)
    estimate = dry.estimate
    assert (jobs.status_of(dry), simulator.count) == ("COMPLETE", 0)
    assert (estimate.ocr_pages.low, estimate.ocr_pages.high, estimate.model_calls.low) == (3, 3, 1)
    assert (0 if ocr else 0.012) < estimate.cost_usd.low < estimate.cost_usd.high < 0.03


def test_a_dry_run_sends_no_office_file_to_ocr(server, simulator):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("A sentence of the contract. " * 200)
    document.save(saved)
    fields = {"source_urls": [server.upload("a.docx", saved.getvalue())], "ocr": jobs.mistral_ocr(simulator)}
    dry = ended(server, dry_run=True, extraction_mode=EXTRACTION_MODE_OCR_ALWAYS, **fields)
    assert (jobs.status_of(dry), simulator.count) == ("COMPLETE", 0)
    assert dry.estimate.ocr_pages.low < 3 < dry.estimate.ocr_pages.high


def test_a_dry_run_that_fails_leaves_no_answer_to_review(server, simulator, web):
    dry = ended(server, dry_run=True, source_urls=[f"{web.url}/gone"], **jobs.asking(simulator))
    assert (jobs.status_of(dry), "HTTP 404" in dry.error) == ("FAILED", True)
    assert (server.answers_of(dry.id), dry.review.answers_to_review) == ([], 0)


def test_an_estimate_without_a_price_has_no_cost(server, simulator):
    estimate = ended(server, dry_run=True, **table_job(server, simulator, prices=None)).estimate
    assert estimate.input_tokens.low > 0
    assert not estimate.HasField("cost_usd")


@pytest.mark.parametrize(("unit", "most_thinking"), [("usd", 0), ("tokens", 0), ("usd", 8_000)])
def test_a_capped_job_keeps_to_its_limit_and_its_rest_pays_nothing_twice(
    server, simulator, unit, most_thinking
):
    simulator.thinking, simulator.latency = cost.thinking(most_thinking), 0.1
    figures = cost.capped_job(server, simulator, 4_000, 0.7, unit)
    assert 0.9 < figures["share of limit"] <= 1.1
    assert figures["calls at once"] >= 8
    assert figures["calls paid twice"] == 0


def test_an_answer_whose_repair_the_limit_refused_is_not_asked_again(server, simulator):
    simulator.answer = lambda call: rows_answer(call) if call.is_repair else {"wrong": "x" * 4000}
    fields = table_job(server, simulator, 5) | {"response_schema": jobs.ROWS_SCHEMA}
    job = ended(server, spend_limit={"tokens": 1_500}, **fields)
    assert (jobs.status_of(job), simulator.count) == ("PARTIAL", 1)
    assert jobs.status_of(ended(server, reuse_job_id=job.id, **fields)) == "COMPLETE"
    assert [call.is_repair for call in simulator.calls] == [False, True]


def test_a_retry_takes_the_headers_again_and_keeps_the_limit_unless_given_one(server, simulator):
    fields = table_job(server, simulator, headers={"X-Gateway": SECRET})
    job = ended(server, spend_limit={"tokens": 100}, **fields)
    assert job.request.spend_limit.tokens == 100
    assert SECRET not in str(job)
    retry = pb.RetryJobRequest(id=job.id, api_key="sk-test")
    assert "headers" in jobs.refusal("INVALID_ARGUMENT", server.jobs.Retry, retry)
    retry.headers["X-Gateway"] = "renewed"
    assert "spendLimit.tokens is 100" in server.wait(server.jobs.Retry(retry).id).error
    retry.spend_limit.usd = 1
    assert jobs.status_of(server.wait(server.jobs.Retry(retry).id)) == "COMPLETE"
    assert {call.headers["x-gateway"] for call in simulator.calls} == {"renewed"}


def test_a_roomy_limit_holds_no_call_back(server, simulator):
    simulator.latency = 1
    job = ended(server, spend_limit={"usd": 10}, **table_job(server, simulator, 1000))
    assert (jobs.status_of(job), simulator.peak) == ("COMPLETE", 16)
    assert job.spend.usd == pytest.approx(job.usage.cost_usd)


def test_a_limit_below_the_first_call_sends_nothing(server, simulator):
    job = ended(server, spend_limit={"tokens": 100}, **table_job(server, simulator))
    assert (jobs.status_of(job), simulator.count) == ("FAILED", 0)
    assert "spendLimit.tokens is 100" in job.error


def test_ocr_is_held_to_the_limit_and_a_half_read_file_is_not_asked_about(server, simulator):
    fields = scan_job(server, simulator, 40) | jobs.asking(simulator, prices=cost.PRICES)
    job = ended(server, spend_limit={"usd": 0.1}, **fields)
    assert 0 < job.usage.cost_usd <= 0.1
    assert job.usage.model_calls == 0
    assert "spendLimit.usd is 0.1" in job.error
    assert ended(server, reuse_job_id=job.id, **fields).usage.ocr_pages == 40 - job.usage.ocr_pages


def test_replies_that_break_off_count_against_the_limit(server, simulator):
    simulator.fault = faults.always(faults.broken_stream(4))
    job = ended(server, spend_limit={"tokens": 5_000}, **table_job(server, simulator, 1000))
    assert "spendLimit" in job.error
    assert 0 < tokens_billed(simulator) <= 5_500
    assert job.usage.uncounted_calls == simulator.count
    assert not job.usage.HasField("cost_usd")


def test_a_call_that_waits_for_room_can_be_cancelled(server, simulator):
    simulator.fault = faults.always(faults.never_answer())
    job = server.create(spend_limit={"tokens": 5_000}, **table_job(server, simulator))
    simulator.wait_for_calls(1)
    server.jobs.Cancel(pb.CancelJobRequest(id=job.id))
    assert (server.wait(job.id).error, simulator.count) == ("cancelled", 1)


def test_calls_lost_in_a_crash_count_against_the_limit_and_headers_stay_sealed(deployment, simulator):
    [node] = deployment.start(provider_concurrency=16, node_timeout_seconds=2)
    simulator.fault = lambda call: faults.never_answer() if 2 <= call.number < 12 else None
    fields = table_job(node, simulator, 4_000, headers={"X-Gateway": SECRET})
    job = node.create(spend_limit={"tokens": 35_000}, **fields)
    simulator.wait_for_calls(12)
    node.kill()
    assert SECRET.encode() not in deployment.everything_kept()
    node.start()
    assert jobs.status_of(node.wait(job.id)) == "PARTIAL"
    assert 0.9 < tokens_billed(simulator) / 35_000 <= 1.05
    assert {call.headers["x-gateway"] for call in simulator.calls} == {SECRET}


@pytest.mark.parametrize(
    ("neural", "more", "cause"),
    [
        ({"prices": None}, {"spend_limit": {"usd": 1}}, "spendLimit.usd: no price is known for 'simulated'"),
        (
            {"prices": None, "provider": "OPENAI", "model": "gpt-6-luna", "service_tier": "scale"},
            {"spend_limit": {"usd": 1}},
            "in the tier 'scale'",
        ),
        (
            {},
            {
                "spend_limit": {"usd": 1},
                "ocr": {"provider": NEURAL_CLIENT_TYPE_OPENAI, "model": "m", "provider_key": "k"},
            },
            "OCR model 'm'",
        ),
        ({}, {"spend_limit": {}}, "needs usd or tokens"),
        ({}, {"spend_limit": {"usd": float("nan")}}, "above 0"),
        ({}, {"spend_limit": {"tokens": 0}}, "above 0"),
        ({"prices": {"input": 1}}, {}, "needs input and output"),
        ({"prices": {"input": 1, "output": -1}}, {}, "neural.prices.output"),
        ({"service_tier": "a b"}, {}, "neural.serviceTier"),
        ({"headers": {"Host": "a"}}, {}, "neural.headers"),
    ],
)
def test_what_cannot_work_is_refused(server, simulator, neural, more, cause):
    assert cause in jobs.refusal(
        "INVALID_ARGUMENT", server.create, **table_job(server, simulator, **neural) | more
    )


def test_over_json(server, simulator):
    fields = table_job(server, simulator, headers={"X-Gateway": SECRET}) | {
        "spendLimit": {"usd": 0.5, "tokens": "900000"}
    }

    def post(body):
        return requests.post(
            f"{server.http_url}/v1/jobs", json=body, headers={"Authorization": f"Bearer {server.key}"}
        )

    job = server.wait(post(fields).json()["id"])
    shown = requests.get(
        f"{server.http_url}/v1/jobs/{job.id}", headers={"Authorization": f"Bearer {server.key}"}
    )
    assert shown.json()["usage"]["costUsd"] == job.usage.cost_usd > 0
    assert simulator.calls[0].headers["x-gateway"] == SECRET
    assert SECRET not in shown.text + server.log
    assert "spendLimit.usd must be a number" in post(fields | {"spendLimit": {"usd": True}}).text
    assert "neural.headers must be a string" in post(fields | {"neural": {"headers": {"X-A": 1}}}).text
