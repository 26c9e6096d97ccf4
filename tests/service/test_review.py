"""Correcting and approving answers, on real nodes."""

import hashlib
import hmac
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import requests

from chunkchef.v1 import answer_service_pb2 as pb
from chunkchef.v1 import job_pb2
from chunkchef.v1.account_service_pb2 import CreateKeyRequest
from chunkchef.v1.job_service_pb2 import CancelJobRequest, DeleteJobRequest
from chunkchef.v1.recipe_pb2 import Recipe
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Caller, eventually

ROWS = jobs.records(40)
APPROVALS = {"webhook_events": ["WEBHOOK_EVENT_ANSWER_APPROVED"]}


def answered(node, simulator, files=1, **fields):
    sources = [node.upload(f"{at}.csv", jobs.csv_of(ROWS)) for at in range(files)]
    job = node.run(source_urls=sources, **jobs.asking(simulator) | fields).job
    return job, *node.answers_of(job.id)


def correct(node, answer, *changes, **fields):
    return node.answers.Correct(
        pb.CorrectAnswerRequest(id=answer.id, etag=answer.etag, changes=changes, **fields)
    )


def approve(node, answer):
    return node.answers.Approve(pb.ApproveAnswerRequest(id=answer.id, etag=answer.etag))


def get(node, answer):
    return node.answers.GetAnswer(pb.GetAnswerRequest(id=answer.id))


def amount(at, text):
    return {"field": f"rows[{at}].amount", "value": json.dumps(text)}


def test_a_person_takes_an_answer_from_findings_to_approval(node, simulator):
    said = [*ROWS[:5], *ROWS[6:20], ROWS[20] | {"amount": "987.65"}, *ROWS[21:]]
    simulator.answer = lambda call: {"rows": said}
    job, answer = answered(node, simulator, verify={"mode": "VERIFY_MODE_REPORT"})
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "VALUE_NOT_FOUND", "ROW_LEFT_OUT")
    text = node.result(job.id).ocr[0].content
    assert [text[it.span.start : it.span.end] for it in answer.findings] == ["140.50", "| row-5 | 35.50 |"]
    assert [it.id for it in node.answers_of(job.id, to_review=True)] == [answer.id]
    anna = Caller(node.channel, node.accounts.CreateKey(CreateKeyRequest(name="desk 2")).key)

    answer = correct(anna, answer, {"field": "rows[5]", "insert": json.dumps(ROWS[5])})
    assert [finding.field for finding in answer.findings] == ["rows[20].amount"]
    assert node.get(job.id).review.answers_to_review == 1
    answer = correct(anna, answer, amount(20, "140.50"))
    assert (jobs.verdict_of(answer), json.loads(answer.content)) == (("READY",), {"rows": ROWS})
    last = answer.corrections[-1]
    assert (last.old_value, last.new_value, last.key_name) == ('"987.65"', '"140.50"', "desk 2")
    assert last.time.ToMicroseconds() > job.finished_at.ToMicroseconds()
    assert {it.field: it.quote for it in answer.citations}["rows[39].id"] == "row-39"
    assert get(node, answer) == answer
    assert node.get(job.id).review.answers_to_review == 0
    assert not node.answers_of(job.id, to_review=True)

    approved = approve(anna, answer)
    assert (jobs.verdict_of(approved), approved.approved_by) == (("APPROVED",), "desk 2")
    assert approve(node, approved) == approved
    assert json.loads(node.export(job.id, "JSONL"))["answer"] == {"rows": ROWS}
    assert jobs.merged_rows(node.result(job.id)) == said
    again = correct(node, approved, amount(0, "1"), omit_citations=True)
    assert (jobs.verdict_of(again), again.HasField("approved_at"), again.citations) == (("READY",), False, [])


def test_the_count_follows_checks_and_approvals_by_the_recipe_that_the_job_had(node, simulator):
    checks = [{"name": "forty", "rule": "size(answer.rows) == 40"}]
    node.recipes.PutRecipe(Recipe(name="forty", response_schema=jobs.ROWS_SCHEMA, checks=checks))
    job, answer = answered(node, simulator, prompts=[], recipes=["forty"])
    node.recipes.PutRecipe(Recipe(name="forty", prompt="Anything."))
    change = {"field": "rows", "value": "1"}
    assert "would break the schema" in jobs.refusal(
        "INVALID_ARGUMENT", correct, node, answer, amount(0, "1"), change
    )
    assert get(node, answer).content == answer.content

    answer = correct(node, answer, {"field": "rows[0]", "remove": True})
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "CHECK_FAILED")
    assert (node.get(job.id).review.answers_to_review, b"forty" in node.export(job.id)) == (1, True)
    answer = approve(node, answer)
    assert jobs.verdict_of(answer) == ("APPROVED", "CHECK_FAILED")
    assert (node.get(job.id).review.answers_to_review, b"forty" in node.export(job.id)) == (0, False)
    correct(node, answer, amount(0, "1"))
    assert node.get(job.id).review.answers_to_review == 1


def test_what_cannot_be_changed_is_refused(node, simulator):
    _, answer = answered(node, simulator)
    stranger = node.caller("stranger")
    assert jobs.refusal("NOT_FOUND", correct, stranger, answer, amount(0, "1")) == "no such answer"
    assert jobs.refusal("NOT_FOUND", approve, stranger, answer) == "no such answer"
    assert "changes: at least one" in jobs.refusal("INVALID_ARGUMENT", correct, node, answer)
    assert "more than 10,000" in jobs.refusal(
        "INVALID_ARGUMENT", correct, node, answer, *[amount(0, "1")] * 10_001
    )
    correct(node, answer, amount(0, "1"))
    jobs.refusal("ABORTED", correct, node, answer, amount(1, "1"))
    jobs.refusal("ABORTED", approve, node, answer)
    answer.etag = ""
    assert "etag: is required" in jobs.refusal("INVALID_ARGUMENT", approve, node, answer)

    simulator.fault = lambda call: faults.never_answer() if "slow" in call.chunk else None
    sources = [node.upload("a.csv", jobs.table(3)), node.upload("b.txt", " "), node.upload("c.txt", "slow")]
    job = node.create(source_urls=sources, **jobs.asking(simulator))
    first, failed = eventually(lambda: len(found := node.answers_of(job.id)) == 2 and found)
    assert "has not ended" in jobs.refusal("INVALID_ARGUMENT", approve, node, first)
    assert not node.answers_of(job.id, to_review=True)
    node.jobs.Cancel(CancelJobRequest(id=job.id))
    assert "no content to approve" in jobs.refusal("INVALID_ARGUMENT", approve, node, failed)
    assert jobs.verdict_of(approve(node, first)) == ("APPROVED",)


def test_what_a_person_types_for_an_unread_file_is_exported(node, simulator):
    fields = jobs.asking(simulator) | {"prompts": ["One", "Two"]}
    job = node.run(source_urls=[node.upload("blank.txt", " ")], **fields).job
    approve(node, correct(node, node.answers_of(job.id)[1], {"value": '{"total": 7}'}))
    line = json.loads(node.export(job.id, "JSONL").splitlines()[-1])
    assert (line["prompt"], line["answer"], line["status"]) == (2, {"total": 7}, "partial")


def test_people_who_correct_at_once_lose_nothing_and_it_lasts_until_delete(deployment, simulator):
    nodes = deployment.start(2 if deployment.postgres else 1)
    checks = [{"rule": "answer.rows.exists(r, r.amount.startsWith('fixed'))"}]
    job, *answers = answered(nodes[0], simulator, files=2, checks=checks)
    assert job.review.answers_to_review == 2

    def fix(at):
        node = nodes[at // 2 % len(nodes)]
        while True:
            try:
                return correct(node, get(node, answers[at % 2]), amount(at, f"fixed-{at}"))
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.ABORTED:
                    raise

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(fix, range(12)))
    node = nodes[0]
    approve(node, get(node, answers[0]))
    node.kill()
    node.start()
    for first, answer in enumerate(node.answers_of(job.id)):
        fixed = [row["amount"] for row in json.loads(answer.content)["rows"] if "fixed" in row["amount"]]
        assert fixed == [f"fixed-{at}" for at in range(first, 12, 2)]
        assert (len(answer.corrections), jobs.verdict_of(answer)) == (6, ("READY" if first else "APPROVED",))
    assert node.get(job.id).review.answers_to_review == 0
    assert b"fixed-" in deployment.everything_kept()
    node.jobs.Delete(DeleteJobRequest(id=job.id))
    jobs.refusal("NOT_FOUND", approve, node, answers[1])
    assert not any(word in deployment.everything_kept() for word in (b"fixed-", b"row-39"))
    assert not deployment.query("SELECT job_id FROM slices")


def test_each_approval_is_sent_signed_and_retried(node, simulator, web):
    url = web.statuses("/hook", 200, 503, 200)
    job, *answers = answered(node, simulator, files=2, webhook_url=url, webhook_secret="s", **APPROVALS)
    eventually(lambda: node.get(job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    assert approve(node, answers[0]).webhook.state == job_pb2.WEBHOOK_STATE_PENDING
    eventually(lambda: get(node, answers[0]).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    assert (get(node, answers[0]).webhook.attempts, node.get(job.id).webhook.attempts) == (2, 1)
    approve(node, get(node, answers[0]))
    approve(node, correct(node, get(node, answers[0]), amount(0, "1")))
    approve(node, answers[1])
    eventually(lambda: all(get(node, it).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED for it in answers))
    ended, *events = web.events()
    assert events[0] == ended | {"answer_id": answers[0].id, "event": "answer_approved"}
    assert sorted(event["answer_id"] for event in events) == [answers[0].id] * 3 + [answers[1].id]
    assert len({visit.headers["X-Chunkchef-Event-Id"] for visit in web.visits[1:]}) == 3
    for visit in web.visits:
        signed = visit.headers["X-Chunkchef-Timestamp"].encode() + b"." + visit.body
        assert (
            visit.headers["X-Chunkchef-Signature"][7:] == hmac.new(b"s", signed, hashlib.sha256).hexdigest()
        )


def test_approvals_are_sent_only_when_asked_for(node, simulator, web):
    _, answer = answered(node, simulator, webhook_url=web.url)
    assert not approve(node, answer).HasField("webhook")
    fields = {"source_urls": [answer.file]}
    assert "need webhookUrl" in jobs.refusal("INVALID_ARGUMENT", node.create, **fields, **APPROVALS)
    for event in (0, 7):
        assert "webhookEvents" in jobs.refusal(
            "INVALID_ARGUMENT", node.create, **fields, webhook_url=web.url, webhook_events=[event]
        )
    eventually(lambda: web.visits)
    assert ["event" in event for event in web.events()] == [False]


def test_an_approval_is_delivered_after_a_crash(deployment, simulator, web):
    [node] = deployment.start(node_timeout_seconds=2)
    job, answer = answered(node, simulator, webhook_url=f"{web.url}/hook", **APPROVALS)
    eventually(lambda: node.get(job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    web.stall("/hook")
    approve(node, answer)
    eventually(lambda: len(web.visits) == 2)
    node.kill()
    del web.pages["/hook"]
    node.start()
    eventually(lambda: get(node, answer).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    assert [event.get("answer_id") for event in web.events()] == [None, answer.id, answer.id]


def test_the_reply_about_a_large_answer_leaves_out_what_is_slow_or_does_not_fit(node, simulator):
    _, answer = answered(node, simulator)
    room = 100_000 - len(correct(node, answer, amount(0, "")).content)
    assert correct(node, get(node, answer), amount(0, "x" * room)).citations
    answer = correct(node, get(node, answer), amount(0, "x" * (room + 1)))
    assert (bool(answer.citations), bool(get(node, answer).citations)) == (False, True)
    answer = correct(node, answer, amount(0, "x" * 2_200_000))
    assert (answer.content, "allowLarge" in answer.omitted) == ("", True)
    assert "x" * 2_200_000 in correct(node, answer, amount(1, "1"), allow_large=True).content


def test_over_http_a_stale_etag_is_a_conflict(server, simulator):
    job, answer = answered(server, simulator)
    with requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, f"Bearer {server.key}"
        url = f"{server.http_url}/v1/answers/{answer.id}"
        body = {"etag": answer.etag, "changes": [amount(0, "1"), {"field": "rows[1]", "remove": True}]}
        corrected = session.post(f"{url}/correct", json=body).json()
        assert len(corrected["corrections"]) == 2
        assert session.post(f"{url}/correct", json=body).status_code == 409
        approved = session.post(f"{url}/approve", json={"etag": corrected["etag"]}).json()
        assert approved["state"] == "ANSWER_STATE_APPROVED"
        assert session.get(f"{server.http_url}/v1/jobs/{job.id}/blocks?around=0").json()["rowCount"] == 41
