"""What a finding says where chunks or runs differ."""

import json

from chunkchef.service.answers.disagreement_findings import differences
from chunkchef.v1 import options_pb2
from chunkchef.v1.result_pb2 import MergedResult
from tests.support import jobs
from tests.support.simulator import table_rows

REPORTING = {"verify": {"mode": options_pb2.VERIFY_MODE_REPORT}}


def findings_of(server, text, **fields):
    job = server.wait(server.create(source_urls=[server.upload("a.csv", text)], **REPORTING, **fields).id)
    return server.answers_of(job.id)[0].findings, server.result(job.id).ocr[0].content


def test_a_conflict_gives_the_places_of_its_first_six_values(server, simulator):
    simulator.answer = lambda call: {"first": table_rows(call.chunk)[0]["id"]}
    [conflict], text = findings_of(server, jobs.table(300), **jobs.asking(simulator, chunk_budget_tokens=256))
    assert len(conflict.alternatives) > 6
    printed = [text[place.span.start : place.span.end] for place in conflict.alternative_places]
    assert printed == [json.loads(value) for value in conflict.alternatives[:6]]
    assert conflict.span == conflict.alternative_places[0].span


def test_two_readings_of_one_row_are_one_finding(server, simulator):
    rows = jobs.records(5)
    runs = iter([rows, [*rows[:2], rows[2] | {"amount": "74.50"}, *rows[3:]]])
    simulator.answer = lambda call: {"rows": next(runs)}
    voting = {"response_schema": jobs.ROWS_SCHEMA, "consensus": {"mode": options_pb2.CONSENSUS_MODE_TWO_RUNS}}
    findings, text = findings_of(server, jobs.csv_of(rows), **jobs.asking(simulator), **voting)
    [finding] = [each for each in findings if each.alternatives]
    assert (finding.field, finding.both_kept) == ("rows[2]", True)
    assert sorted(json.loads(row)["amount"] for row in finding.alternatives) == ["14.50", "74.50"]
    assert '"14.50" or "74.50"' in finding.message or '"74.50" or "14.50"' in finding.message
    assert text[finding.span.start : finding.span.end] == "row-2"


def paired(rows):
    merged = MergedResult()
    for at, row in enumerate(rows):
        variants = [{"value": json.dumps(row), "runs": 1}, {"value": "null", "runs": 1}]
        merged.disagreements.add(field=f"rows[{at}]", variants=variants)
    return [finding.field for finding in differences(merged, [], []) if finding.both_kept]


def test_lone_rows_are_paired_only_if_they_are_alike_and_near():
    first, second = {"a": 1, "b": 2, "c": 3}, {"a": 1, "b": 2, "c": 4}
    others = [{"a": -number, "b": -number, "c": 3} for number in range(20)]
    assert paired([first, *others[:19], second]) == ["rows[0]"]
    assert paired([first, *others, second]) == []
    assert paired([first, first]) == []
