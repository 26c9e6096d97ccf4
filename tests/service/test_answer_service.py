"""Answers, their findings and their export."""

import csv
import io
import json
import time

import grpc
import openpyxl
import pytest

from chunkchef.service.answers import ReadFile
from chunkchef.service.chunking import Chunk
from chunkchef.service.jobs.conclusion import Asked, conclude_document
from chunkchef.service.jobs.pieces import File, PlannedDocument
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.v1 import answer_pb2, options_pb2
from chunkchef.v1 import answer_service_pb2 as pb
from chunkchef.v1.job_service_pb2 import CancelJobRequest, DeleteJobRequest
from chunkchef.v1.result_pb2 import JOB_LLM_STATUS_COMPLETE, LlmResult, OcrResult
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Caller, eventually

WHOLE_JOB = {"scope": options_pb2.MERGE_SCOPE_JOB}


def unmerged(simulator, **fields):
    return jobs.asking(simulator, chunk_budget_tokens=256) | {"merge": None} | fields


def answered(node, *files, **fields):
    result = node.run(source_urls=[node.upload(name, data) for name, data in files], **fields)
    return result, node.answers_of(result.job.id)


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_content_and_citations_can_be_left_out(node, simulator):
    _, [listed] = answered(
        node, ("a.csv", jobs.table(3)), **jobs.asking(simulator), evidence={"enabled": True}
    )
    assert node.answers.GetAnswer(pb.GetAnswerRequest(id=listed.id)).citations
    assert node.answers.GetAnswer(pb.GetAnswerRequest(id=listed.id, omit_citations=True)) == listed
    listed.content = ""
    assert node.answers_of(listed.job_id, omit_content=True) == [listed]


@pytest.mark.parametrize(
    ("text", "records"),
    [("id,sum\n007,1.50\nb,", '[{"id":"007","sum":1.50},{"id":"b","sum":""}]'), ("Two rows, no more.", "")],
)
def test_a_text_that_is_a_table_can_be_had_as_records(node, simulator, text, records):
    simulator.answer = lambda call: text
    _, [listed] = answered(node, ("a.csv", jobs.table(2)), **jobs.asking(simulator))
    assert node.answers.GetAnswer(pb.GetAnswerRequest(id=listed.id, with_records=True)).records == records


def test_an_answer_is_merged_although_the_result_is_not(node, simulator):
    result, [answer] = answered(node, ("a b.csv", jobs.table(60)), **unmerged(simulator))
    assert len(result.llm) > 1
    assert not result.merged
    assert json.loads(answer.content) == {"rows": jobs.records(60)}
    assert jobs.verdict_of(answer) == ("READY",)
    assert (answer.job_id, answer.file, answer.name) == (result.job.id, result.ocr[0].file, "a b.csv")
    assert (answer.is_json, answer.first_page, answer.last_page) == (True, 1, 1)
    assert answer.usage == result.job.usage
    assert answer.etag
    assert result.job.review.answers_to_review == 0
    fetched = node.answers.GetAnswer(pb.GetAnswerRequest(id=answer.id))
    assert (len(fetched.citations), fetched.citations[-1].cell) == (120, "B61")
    fetched.ClearField("citations")
    assert fetched == answer


def test_a_merged_answer_that_breaks_the_schema_leaves_an_unmerged_jobs_status(node, simulator):
    schema = json.dumps({"type": "object", "required": ["total"]})
    result, [answer] = answered(
        node, ("a.csv", jobs.table(60)), **unmerged(simulator, response_schema=schema)
    )
    assert jobs.status_of(result.job) == "COMPLETE"
    assert jobs.verdict_of(answer) == ("INCOMPLETE", "SCHEMA_BROKEN")
    assert result.job.review.answers_to_review == 1


def test_conflicts_and_disagreements_name_their_field_and_values(node, simulator):
    simulator.answer = lambda call: {"total": 1 if "row-0 " in call.chunk else 2}
    _, [answer] = answered(node, ("a.csv", jobs.table(60)), **unmerged(simulator))
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "CONFLICT")
    assert (answer.findings[0].field, answer.findings[0].alternatives) == ("total", ["1", "2"])

    totals = iter([5, 5, 6])
    simulator.answer = lambda call: {"total": next(totals)}
    voting = {
        "response_schema": '{"type": "object"}',
        "consensus": {"mode": options_pb2.CONSENSUS_MODE_THREE_RUNS},
    }
    _, [answer] = answered(node, ("a.txt", "Total 5"), **unmerged(simulator, **voting))
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "DISAGREEMENT")
    assert (answer.findings[0].field, sorted(answer.findings[0].alternatives)) == ("total", ["5", "6"])


def test_evidence_gives_findings_and_only_get_gives_citations(node, simulator):
    rows = jobs.records(8)
    simulator.answer = lambda call: {"rows": [*rows[:2], rows[2] | {"amount": "987.65"}, *rows[3:7]]}
    _, [answer] = answered(
        node, ("a.csv", jobs.csv_of(rows)), **unmerged(simulator, evidence={"enabled": True})
    )
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "VALUE_NOT_FOUND", "ROW_LEFT_OUT")
    wrong, left_out = answer.findings
    assert (wrong.field, left_out.page) == ("rows[2].amount", 1)
    assert "row-7" in left_out.message
    assert not answer.citations
    assert len(node.answers.GetAnswer(pb.GetAnswerRequest(id=answer.id)).citations) == 14


def test_a_failed_or_unmergeable_chunk_makes_the_answer_incomplete(node, simulator):
    simulator.fault = lambda call: faults.http_error(400) if "row-59" in call.chunk else None
    _, [answer] = answered(node, ("a.csv", jobs.table(60)), **unmerged(simulator))
    assert jobs.verdict_of(answer) == ("INCOMPLETE", "PART_FAILED")
    assert json.loads(answer.content)["rows"][0]["id"] == "row-0"

    simulator.fault = None
    simulator.answer = lambda call: "I cannot say." if "row-59" in call.chunk else {"rows": []}
    unverified = unmerged(simulator, verify={"mode": "VERIFY_MODE_OFF"})
    _, [answer] = answered(node, ("a.csv", jobs.table(60)), **unverified)
    assert jobs.verdict_of(answer) == ("INCOMPLETE", "PART_FAILED")
    assert (json.loads(answer.content), answer.unmerged) == ({"rows": []}, "I cannot say.")


def test_an_unread_page_is_a_finding_with_its_number(node, simulator):
    simulator.fault = faults.always(faults.http_error(400))
    scan = jobs.pdf_of("The first page has text.", jobs.picture_of("Scan"))
    _, [answer] = answered(node, ("scan.pdf", scan), ocr=jobs.mistral_ocr(simulator))
    assert jobs.verdict_of(answer) == ("INCOMPLETE", "PART_UNREAD")
    assert (answer.findings[0].page, answer.last_page) == (2, 2)
    assert "The first page has text." in answer.content


def test_doubtful_text_needs_review(node):
    data = "Größe und Maße, für alle Fälle: ".encode() + b"caf\xe9"
    result, [answer] = answered(node, ("a.txt", data), text_encoding="utf-8")
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "DOUBTFUL_TEXT")
    assert "textEncoding" in answer.findings[0].message
    assert jobs.status_of(result.job) == "COMPLETE"


def test_each_file_and_prompt_has_an_answer_unless_it_was_skipped(node, simulator):
    packed = jobs.zip_of({"jan/a.txt": "One", "notes.md": "Left out", "feb/a.txt": " "})
    fields = unmerged(simulator, prompts=["First", "Second"], include=["*.txt"])
    result, answers = answered(node, ("all.zip", packed), **fields)
    assert [(each.name, each.prompt_index, *jobs.verdict_of(each)) for each in answers] == [
        ("all.zip#jan/a.txt", 0, "READY"),
        ("all.zip#jan/a.txt", 1, "READY"),
        ("all.zip#feb/a.txt", 0, "FAILED", "PART_UNREAD"),
        ("all.zip#feb/a.txt", 1, "FAILED", "PART_UNREAD"),
    ]
    assert result.job.review.answers_to_review == 2
    rows = csv_rows(node.export(result.job.id))
    assert [(row["prompt"], row["status"]) for row in rows] == [
        ("1", "complete"),
        ("2", "complete"),
        ("", "failed"),
    ]


@pytest.mark.parametrize("enabled", [False, True])
def test_job_scope_gives_one_answer_that_names_the_unread_file(node, simulator, enabled):
    files = [("a.csv", jobs.table(2, "a")), ("empty.txt", " "), ("b.csv", jobs.table(2, "b"))]
    result, [answer] = answered(node, *files, **unmerged(simulator, merge=WHOLE_JOB | {"enabled": enabled}))
    assert len(result.merged) == enabled
    assert json.loads(answer.content)["rows"] == jobs.records(2, "a") + jobs.records(2, "b")
    assert (answer.file, *jobs.verdict_of(answer)) == ("", "INCOMPLETE", "PART_UNREAD")
    assert answer.findings[0].message.startswith("empty.txt: ")
    citations = node.answers.GetAnswer(pb.GetAnswerRequest(id=answer.id)).citations
    assert [citation.file[-5:] for citation in citations] == ["a.csv"] * 4 + ["b.csv"] * 4


@pytest.mark.parametrize(("merge", "count"), [(None, 2), (WHOLE_JOB, 1)])
def test_a_job_that_fetched_nothing_has_failed_answers(node, simulator, web, merge, count):
    sources = [f"{web.url}/missing-{number}" for number in range(2)]
    job = node.run(source_urls=sources, **unmerged(simulator, merge=merge)).job
    answers = node.answers_of(job.id)
    assert [jobs.verdict_of(each) for each in answers] == [("FAILED", "PART_FAILED")] * count
    assert answers[0].findings[0].message == job.error
    assert job.review.answers_to_review == count


def test_the_accounts_answers_are_listed_by_age_and_state_in_pages(node):
    caller = node.caller("lister")
    for batch in "ab":
        answered(caller, *((f"{batch}{number}.txt", " " if number == 1 else "text") for number in range(3)))
    assert [each.name for each in caller.answers_of(page_size=2)] == [
        f"{b}{n}.txt" for b in "ab" for n in range(3)
    ]
    failed = caller.answers_of(page_size=1, state=answer_pb2.ANSWER_STATE_FAILED)
    assert [each.name for each in failed] == ["a1.txt", "b1.txt"]
    assert [each.name for each in caller.answers_of(failed[1].job_id, page_size=1)] == [
        "b0.txt",
        "b1.txt",
        "b2.txt",
    ]
    assert "pageToken" in jobs.refusal("INVALID_ARGUMENT", caller.answers_of, page_token="1_x")
    assert "pageSize" in jobs.refusal("INVALID_ARGUMENT", caller.answers_of, page_size=-1)


def test_answers_are_their_accounts_alone_and_go_with_their_job(running, node):
    result, [answer] = answered(node, ("private.txt", "private"))
    job_id, stranger = result.job.id, node.caller("curious")
    own = stranger.run(source_urls=[stranger.upload("own.txt", "own")]).job.id

    def is_hidden_from(caller):
        jobs.refusal("NOT_FOUND", caller.answers.GetAnswer, pb.GetAnswerRequest(id=answer.id))
        jobs.refusal("NOT_FOUND", caller.answers_of, job_id)
        jobs.refusal("NOT_FOUND", caller.export, job_id)
        return answer.id not in [each.id for each in caller.answers_of(allow_large=True)]

    assert is_hidden_from(stranger)
    jobs.refusal("NOT_FOUND", stranger.export, own, more_job_ids=[job_id])
    jobs.refusal("NOT_FOUND", node.answers.GetAnswer, pb.GetAnswerRequest(id="no id\0"))
    node.jobs.Delete(DeleteJobRequest(id=job_id))
    assert is_hidden_from(node)
    for table in ("answers", "kept_requests"):
        assert not running.query(f"SELECT job_id FROM {table} WHERE job_id = '{job_id}'")


def test_a_default_client_gets_pages_that_fit_and_is_told_of_an_answer_that_does_not(node):
    texts = [
        (f"{size}.txt", (f"{size} " + "word " * 200 + "\n\n") * size) for size in (1_500, 1_501, 4_500, 1_502)
    ]
    caller = node.caller("large")
    job_id = caller.wait(caller.create(source_urls=[caller.upload(*each) for each in texts]).id).id
    with grpc.insecure_channel(node.grpc_address) as channel:
        default = Caller(channel, caller.key)
        answers = default.answers_of(job_id)
        assert [(bool(each.content), "allowLarge" in each.omitted) for each in answers] == [
            (size != 4_500, size == 4_500) for size in (1_500, 1_501, 4_500, 1_502)
        ]
        large = pb.GetAnswerRequest(id=answers[2].id)
        assert "use Export" in jobs.refusal("RESOURCE_EXHAUSTED", default.answers.GetAnswer, large)
        exported = json.loads(default.export(job_id, "JSONL").splitlines()[2])["answer"]
    large.allow_large = True
    assert caller.answers.GetAnswer(large).content == exported
    assert exported.count("word") == 200 * 4_500
    assert caller.answers_of(job_id, allow_large=True)[2].content == exported


def test_a_running_job_lists_what_is_finished_and_its_export_waits(node, simulator):
    simulator.fault = lambda call: faults.never_answer() if "slow" in call.chunk else None
    sources = [node.upload("slow.txt", "slow"), node.upload("quick.csv", jobs.table(2))]
    job = node.create(source_urls=sources, **unmerged(simulator))
    export = node.answers.Export(pb.ExportRequest(job_id=job.id))
    assert [each.name for each in eventually(lambda: node.answers_of(job.id))] == ["quick.csv"]
    assert node.answers.ListAnswers(pb.ListAnswersRequest(job_id=job.id)).job_running
    node.jobs.Cancel(CancelJobRequest(id=job.id))
    rows = csv_rows(b"".join(piece.data for piece in export))
    assert [(row["file"], row["errors"]) for row in rows] == [
        ("slow.txt", "cancelled"),
        *[("quick.csv", "")] * 2,
    ]


def test_an_export_joins_jobs_and_unsent_files_and_leaves_no_scratch_file(node, simulator):
    first, second = (
        answered(node, (f"{tag}.csv", jobs.table(2, tag)), **unmerged(simulator))[0].job.id for tag in "ab"
    )
    fields = {"more_job_ids": [second], "unsent_files": [{"name": "=c.pdf", "error": "no such file"}]}
    book = openpyxl.load_workbook(io.BytesIO(node.export(first, "XLSX", **fields)))
    assert [row[2] for row in book["Rows"].values] == ["rows.id", "a-0", "a-1", "b-0", "b-1", None]
    assert list(book["Files"].values)[-1] == ("=c.pdf", "failed", "no such file")
    assert book["Files"]["A4"].data_type == "s"
    eventually(lambda: not list(node.data_dir.rglob("rows")))


def test_with_chunk_scope_each_chunk_has_its_own_answer(node, simulator):
    fields = unmerged(simulator) | {"merge": {"scope": "MERGE_SCOPE_CHUNK"}}
    result, _ = answered(node, ("a.csv", jobs.table(60)), ("empty.txt", " "), **fields)
    *lines, unread = map(json.loads, node.export(result.job.id, "JSONL").splitlines())
    assert [(line["chunk"], line["answer"]) for line in lines] == [
        (row.chunk_index + 1, json.loads(row.content)) for row in result.llm
    ]
    assert (unread["file"], unread["chunk"], unread["status"]) == ("empty.txt", None, "failed")


@pytest.mark.parametrize("enabled", [False, True])
def test_a_merge_that_failed_keeps_the_paid_answers_and_is_a_fault_only_if_it_was_asked_for(enabled):
    file, read = File(file="a", name="a"), ReadFile(OcrResult(file="a"))
    rows = [LlmResult(status=JOB_LLM_STATUS_COMPLETE, content=content) for content in ("[1]", "[2]")]
    asked = [Asked(chunk=Chunk("text", b""), row=row) for row in rows]
    options = ResultOptions(prompt_count=1, merge=options_pb2.MergeOptions(enabled=enabled), can_merge=False)
    concluded = conclude_document(file, PlannedDocument(), read, asked, options, missing="no merge")
    assert (bool(concluded.tally.fault), b"no merge" in concluded.llm, concluded.merged) == (
        enabled,
        enabled,
        b"",
    )
    [packed] = concluded.answers
    answer = answer_pb2.Answer.FromString(packed.body)
    assert (packed.state, answer.content) == (answer_pb2.ANSWER_STATE_INCOMPLETE, "[1]\n\n[2]")
    assert [finding.message for finding in answer.findings] == ["no merge"]


def test_a_workbook_bears_its_jobs_time_so_two_exports_are_the_same(node):
    job = node.run(source_urls=[node.upload("a.txt", "a")]).job
    first = node.export(job.id, "XLSX")
    exported_at = int(time.time())
    eventually(lambda: time.time() > exported_at + 1)
    assert node.export(job.id, "XLSX") == first
    created = openpyxl.load_workbook(io.BytesIO(first)).properties.created
    assert created == job.finished_at.ToDatetime().replace(microsecond=0)
