"""From files to answers, through the running service."""

import json
from collections import Counter

import pytest

from chunkchef.v1 import options_pb2, result_pb2
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.simulator import rows_answer

THREE_RUNS = {"mode": options_pb2.CONSENSUS_MODE_THREE_RUNS}
TOTAL_SCHEMA = json.dumps(
    {
        "type": "object",
        "properties": {"total": {"type": "number"}},
        "required": ["total"],
        "additionalProperties": False,
    }
)


def run_table(node, simulator, rows, provider="OPENAI_COMPATIBLE", budget=256, **fields):
    sources = [node.upload("rows.csv", jobs.csv_of(rows))]
    return node.run(
        source_urls=sources, **jobs.asking(simulator, provider, chunk_budget_tokens=budget) | fields
    )


def test_upload_create_wait_and_result(node, simulator):
    source = node.upload("note.pdf", jobs.pdf_of("The total is 12.50"))
    simulator.answer = lambda call: f'```json\n{{"total": {call.chunk.split()[-1]}}}\n```'
    result = node.run(source_urls=[source, source], response_schema=TOTAL_SCHEMA, **jobs.asking(simulator))
    assert jobs.status_of(result.job) == "COMPLETE"
    assert [(row.file, row.name, row.content) for row in result.ocr] == [
        (source, "note.pdf", "The total is 12.50")
    ]
    assert [(row.content, row.schema_valid, row.chunk_total) for row in result.llm] == [
        ('{"total": 12.50}', True, 1)
    ]
    assert [call.message for call in simulator.calls] == ["List the rows.\n---\nThe total is 12.50"]
    assert result.job.usage == result.llm[0].usage
    assert not result.llm[0].HasField("consensus")


def test_rows_come_by_source_then_prompt_then_chunk(node, simulator):
    simulator.latency = lambda call: 0.2 if "first" in call.chunk else 0
    sources = [node.upload(f"{tag}.csv", jobs.table(40, tag)) for tag in ("first", "second")]
    result = node.run(
        source_urls=sources, **jobs.asking(simulator, chunk_budget_tokens=1) | {"prompts": ["a", "b"]}
    )
    order = [(sources.index(row.file), row.prompt_index, row.chunk_index) for row in result.llm]
    assert order == sorted(set(order))
    assert [(row.file, row.prompt_index) for row in result.merged] == [
        (url, at) for url in sources for at in (0, 1)
    ]
    progress = result.job.progress
    assert (progress.files_done, progress.calls_done, progress.calls_total) == (2, len(order), len(order))


def with_runs_of_identical_rows(count):
    return [row for at, row in enumerate(jobs.records(count)) for _ in range(40 if at % 100 == 7 else 1)][
        :count
    ]


@pytest.mark.parametrize("budget", [256, 1000, 4000, 16000])
@pytest.mark.parametrize("trouble", ["none", "cut off", "429 and 503"])
def test_a_long_table_comes_back_exactly(server, simulator, budget, trouble):
    simulator.fault = {"cut off": faults.always(faults.cut_off(120)), "429 and 503": faults.share(0.2)}.get(
        trouble
    )
    rows = with_runs_of_identical_rows(5000)
    result = run_table(server, simulator, rows, budget=budget, response_schema=jobs.ROWS_SCHEMA)
    assert jobs.status_of(result.job) == "COMPLETE"
    assert jobs.merged_rows(result) == rows
    assert [row.chunk_index for row in result.llm] == list(range(result.llm[0].chunk_total))
    assert sum(row.usage.model_calls for row in result.llm) == result.job.usage.model_calls == simulator.count


def test_an_answer_that_is_always_cut_off_fails_with_that_cause(node, simulator):
    simulator.fault = faults.always(faults.cut_off(0))
    result = run_table(node, simulator, jobs.records(500), budget=8000)
    assert jobs.status_of(result.job) == "FAILED"
    assert all("cut off" in row.error for row in result.llm)
    assert simulator.count <= 127


def test_all_runs_are_halved_alike(node, simulator):
    simulator.fault = faults.first(1, faults.context_overflow())
    result = run_table(
        node, simulator, jobs.records(10), budget=8000, response_schema=jobs.ROWS_SCHEMA, consensus=THREE_RUNS
    )
    assert [(row.chunk_total, row.consensus.votable_runs) for row in result.llm] == [(2, 3), (2, 3)]
    assert jobs.merged_rows(result) == jobs.records(10)
    assert not result.llm[0].HasField("schema_valid")


def test_runs_go_side_by_side_and_outvote_each_others_misreadings(node, simulator):
    rows = [{"item": f"item {at}", "qty": str(at), "price": f"{at}.10", "unit": "box"} for at in range(4)]

    def misread(call):
        answer = rows_answer(call)
        answer["rows"][2][["item", "qty", "price"][call.number]] = "wrong"
        return answer

    simulator.answer, simulator.latency = misread, 0.5
    result = run_table(node, simulator, rows, response_schema=jobs.ROWS_SCHEMA, consensus=THREE_RUNS)
    assert jobs.merged_rows(result) == rows
    assert {each.field for each in result.merged[0].disagreements} == {
        "rows[2].item",
        "rows[2].qty",
        "rows[2].price",
    }
    assert (simulator.peak, result.job.review.disagreements) == (3, 3)


def test_a_broken_emulated_answer_gets_one_repair(node, simulator):
    simulator.answer = lambda call: {"total": 8 if call.is_repair else "five"}
    result = run_table(node, simulator, jobs.records(2), "DEEPSEEK", response_schema=TOTAL_SCHEMA)
    assert (result.llm[0].content, result.llm[0].schema_valid) == ('{"total":8}', True)
    assert result.llm[0].usage.model_calls == simulator.count == 2


@pytest.mark.parametrize(("provider", "calls"), [("DEEPSEEK", 2), ("OPENAI", 1)])
def test_an_answer_that_stays_broken_is_returned_as_it_came(node, simulator, provider, calls):
    simulator.answer = lambda call: '```json\n{"total": "five"}\n```'
    result = run_table(node, simulator, jobs.records(2), provider, response_schema=TOTAL_SCHEMA)
    [row] = result.llm
    assert (jobs.status_of(result.job), row.content, simulator.count) == (
        "PARTIAL",
        simulator.answer(None),
        calls,
    )
    assert row.HasField("schema_valid")
    assert not row.schema_valid
    assert "total" in row.schema_errors[0]


def test_a_chunk_may_lack_fields_but_not_break_them(node, simulator):
    fields = {"response_schema": TOTAL_SCHEMA, "merge": {}}
    simulator.answer = lambda call: {}
    assert jobs.status_of(run_table(node, simulator, jobs.records(60), **fields).job) == "COMPLETE"
    simulator.answer = lambda call: {"total": "five"}
    result = run_table(node, simulator, jobs.records(60), **fields)
    assert jobs.status_of(result.job) == "PARTIAL"
    assert all(
        "breaks the schema" in row.warnings[-1] and not row.HasField("schema_valid") for row in result.llm
    )


def test_empty_credit_is_not_retried_and_fails_the_remaining_calls_unsent(node, simulator):
    simulator.fault = faults.always(faults.out_of_credit())
    result = run_table(node, simulator, jobs.records(3000))
    assert jobs.status_of(result.job) == "FAILED"
    assert all("quota" in row.error for row in result.llm)
    assert max(Counter(call.chunk for call in simulator.calls).values()) == 1
    assert simulator.count <= 32 < len(result.llm)


def test_reuse_asks_only_for_what_failed(node, simulator):
    cut_off = faults.cut_off(10)
    simulator.fault = lambda call: (
        faults.refusal() if "row-33 " in call.chunk and "row-20 " not in call.chunk else cut_off
    )
    rows = jobs.records(100)
    first = run_table(node, simulator, rows, response_schema=jobs.ROWS_SCHEMA)
    assert (jobs.status_of(first.job), first.merged[0].merge_incomplete) == ("PARTIAL", True)
    assert len(first.merged[0].incomplete_chunks) == 1

    simulator.fault, calls = None, simulator.count
    second = run_table(node, simulator, rows, response_schema=jobs.ROWS_SCHEMA, reuse_job_id=first.job.id)
    assert simulator.count - calls == second.job.usage.model_calls == 1
    assert [row.reused for row in second.llm] == [not row.error for row in first.llm]
    assert jobs.merged_rows(second) == rows

    third = run_table(node, simulator, rows, response_schema=jobs.ROWS_SCHEMA, reuse_job_id=second.job.id)
    assert (third.job.usage.model_calls, jobs.merged_rows(third)) == (0, rows)
    changed = run_table(node, simulator, rows, prompts=["Another prompt."], reuse_job_id=third.job.id)
    assert not any(row.reused for row in changed.llm)


def test_reuse_does_not_copy_an_answer_that_breaks_the_schema(node, simulator):
    simulator.answer = lambda call: {"total": "five"}
    first = run_table(node, simulator, jobs.records(2), response_schema=TOTAL_SCHEMA)
    simulator.answer = lambda call: {"total": 5}
    second = run_table(
        node, simulator, jobs.records(2), response_schema=TOTAL_SCHEMA, reuse_job_id=first.job.id
    )
    assert (second.llm[0].reused, second.llm[0].schema_valid) == (False, True)


def test_a_job_wide_merge_joins_files_and_notes_an_unread_one(node, simulator):
    sources = [node.upload("a.csv", jobs.table(60, "a")), node.upload("b.csv", jobs.table(2, "b"))]
    fields = jobs.asking(simulator, chunk_budget_tokens=256) | {
        "merge": {"enabled": True, "scope": options_pb2.MERGE_SCOPE_JOB},
        "evidence": {"enabled": True},
    }
    result = node.run(source_urls=sources, **fields)
    [merged] = result.merged
    assert (jobs.status_of(result.job), merged.file) == ("COMPLETE", "")
    assert jobs.merged_rows(result) == jobs.records(60, "a") + jobs.records(2, "b")
    assert Counter(citation.file for citation in merged.evidence.citations) == {
        sources[0]: 120,
        sources[1]: 4,
    }
    assert (
        node.run(source_urls=[*sources, node.upload("c.pdf", b"%PDF-1.7 ")], **fields)
        .merged[0]
        .merge_incomplete
    )


def test_evidence_counts_wrong_values_and_skipped_rows(node, simulator):
    def careless(call):
        rows = [row for row in rows_answer(call)["rows"] if row["id"] != "row-5"]
        return {"rows": [row | {"amount": "999.99"} if row["id"] == "row-9" else row for row in rows]}

    simulator.answer = careless
    result = run_table(node, simulator, jobs.records(60), evidence={"enabled": True})
    evidence = result.merged[0].evidence
    assert [
        each.field for each in evidence.citations if each.match == result_pb2.EVIDENCE_MATCH_NOT_FOUND
    ] == ["rows[8].amount"]
    assert ["row-5" in row.text for row in evidence.uncited_rows] == [True]
    assert (result.job.review.values_not_found, result.job.review.uncited_rows) == (1, 1)
    assert all(row.evidence.citations for row in result.llm)
