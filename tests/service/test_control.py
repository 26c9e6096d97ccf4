"""Auth, request checks, idempotency, and following, listing, cancelling and deleting jobs."""

import queue
import uuid
from contextlib import suppress

import grpc
import pytest

from chunkchef.v1 import account_service_pb2 as accounts_pb
from chunkchef.v1 import job_pb2, options_pb2
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.backends import Deployment
from tests.support.server import Caller, eventually

MODEL = {
    "type": options_pb2.NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE,
    "model": "m",
    "base_url": "http://127.0.0.1:9/v1",
}
DAY_MICROSECONDS = 86_400 * 10**6


def read_text(caller, text="text", **fields):
    return caller.run(source_urls=[caller.upload("a.txt", text)], **fields).job


@pytest.mark.parametrize("key", ["", "cck_wrong"])
def test_a_missing_or_wrong_key_is_unauthenticated(node, key):
    assert "API key" in jobs.refusal("UNAUTHENTICATED", Caller(node.channel, key).get, str(uuid.uuid4()))
    jobs.refusal("UNAUTHENTICATED", Caller(node.channel, key).upload, "a.txt", "text")


def test_another_accounts_job_and_upload_are_not_found(node):
    source = node.upload("a.txt", "private")
    job, stranger = node.run(source_urls=[source]).job, node.caller("stranger")
    for method, request in {
        "Get": pb.GetJobRequest,
        "Result": pb.GetResultRequest,
        "Cancel": pb.CancelJobRequest,
        "Delete": pb.DeleteJobRequest,
        "RenderPage": pb.RenderPageRequest,
    }.items():
        for job_id in (job.id, "not an id\0"):
            assert (
                jobs.refusal("NOT_FOUND", getattr(stranger.jobs, method), request(id=job_id)) == "no such job"
            )
    jobs.refusal("NOT_FOUND", list, stranger.jobs.Watch(pb.WatchJobRequest(id=job.id)))
    assert "sourceUrls[0]" in jobs.refusal("NOT_FOUND", stranger.create, source_urls=[source])
    own = [stranger.upload("b.txt", "own")]
    assert "reuseJobId" in jobs.refusal("NOT_FOUND", stranger.create, source_urls=own, reuse_job_id=job.id)
    assert not stranger.jobs.List(pb.ListJobsRequest()).jobs


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"source_urls": []}, "sourceUrls"),
        ({"source_urls": ["file:///a.pdf"]}, "sourceUrls[0]"),
        ({"source_urls": ["http://"]}, "sourceUrls[0]"),
        ({"source_urls": ["http://127.0.0.1:99999/a"]}, "sourceUrls[0]"),
        ({"prompts": ["ask"]}, "neural.type"),
        ({"prompts": [" "], "neural": MODEL}, "prompts[0]"),
        ({"prompts": ["ask"], "neural": MODEL | {"base_url": ""}}, "neural.baseUrl"),
        (
            {"prompts": ["ask"], "neural": MODEL | {"type": options_pb2.NEURAL_CLIENT_TYPE_OPENAI}},
            "neural.apiKey",
        ),
        (
            {"prompts": ["ask"], "neural": {"type": options_pb2.NEURAL_CLIENT_TYPE_LOCAL, "model": "m"}},
            "neural.model",
        ),
        ({"ocr": {"model": "m"}}, "ocr.provider"),
        ({"extraction_mode": 9}, "extractionMode"),
        ({"merge": {"scope": 9}}, "merge.scope"),
        ({"response_schema": "{"}, "responseSchema"),
        ({"response_schema": '{"type": "nothing"}'}, "responseSchema"),
        ({"response_schema": '{"$ref": "other.json"}'}, "responseSchema"),
        ({"consensus": {"mode": options_pb2.CONSENSUS_MODE_TWO_RUNS}}, "consensus"),
        ({"merge": {"enabled": True, "dedupe_by": ["id"]}}, "merge.dedupeBy"),
        ({"webhook_url": "mailto:hooks@example.com"}, "webhookUrl"),
        ({"webhook_secret": "secret"}, "webhookSecret"),
    ],
)
def test_create_refuses_what_is_known_to_be_wrong(server, web, fields, named):
    assert named in jobs.refusal("INVALID_ARGUMENT", server.create, **{"source_urls": [web.url]} | fields)
    assert not web.visits


def test_a_field_from_a_newer_client_is_refused_not_dropped(server):
    request = pb.CreateJobRequest.FromString(b"\xa0\x06\x01")
    assert "unknown field number 100" in jobs.refusal("INVALID_ARGUMENT", server.jobs.Create, request)


def test_an_idempotency_key_gives_the_first_job_again_unless_anything_changed(node, simulator):
    fields = {"source_urls": [node.upload("a.txt", "text")], "idempotency_key": str(uuid.uuid4())}
    first = node.run(**fields, **jobs.asking(simulator)).job
    assert node.create(**fields, **jobs.asking(simulator)) == node.get(first.id)
    changed = jobs.asking(simulator, api_key="another")
    assert "idempotencyKey" in jobs.refusal("INVALID_ARGUMENT", node.create, **fields, **changed)
    assert read_text(node.caller("second"), idempotency_key=fields["idempotency_key"]).id != first.id


def test_a_cancelled_upload_is_not_stored(running, node):
    caller = node.caller("hangs up")
    for _ in range(20):
        blocks = queue.Queue()
        blocks.put(pb.UploadRequest(name="half.txt", data=b"half"))
        upload = caller.jobs.future("Upload", iter(blocks.get, None))
        eventually(blocks.empty)
        caller.upload("whole.txt", "whole")
        upload.cancel()
        blocks.put(None)
    caller.upload("whole.txt", "whole")
    assert not running.query("SELECT id FROM uploads WHERE name = 'half.txt'")


def test_get_waits_for_the_end_or_its_time(node, simulator):
    simulator.fault = faults.always(faults.never_answer())
    job = node.create(source_urls=[node.upload("a.txt", "text")], **jobs.asking(simulator))
    simulator.wait_for_calls(1)
    assert jobs.status_of(node.get(job.id, 1)) == "LLM"
    waiting = node.jobs.future("Get", pb.GetJobRequest(id=job.id, wait_seconds=60))
    node.jobs.Cancel(pb.CancelJobRequest(id=job.id))
    assert jobs.status_of(waiting.result(30)) == "FAILED"
    assert "waitSeconds" in jobs.refusal("INVALID_ARGUMENT", node.get, job.id, 61)


def test_watch_shows_a_status_that_never_goes_back(node, simulator):
    simulator.latency = lambda call: 0.3 + 0.1 * call.number
    sources = [node.upload("a.csv", jobs.table(60)), node.upload("b.csv", jobs.table(2))]
    job = node.create(source_urls=sources, **jobs.asking(simulator, chunk_budget_tokens=256))
    seen = [
        (each.status, each.progress.calls_done) for each in node.jobs.Watch(pb.WatchJobRequest(id=job.id))
    ]
    assert seen == sorted(seen)
    assert {job_pb2.JOB_STATUS_LLM, job_pb2.JOB_STATUS_COMPLETE} <= {status for status, _ in seen}
    assert list(node.jobs.Watch(pb.WatchJobRequest(id=job.id))) == [node.result(job.id).job]


def test_cancel_keeps_what_is_finished_and_marks_the_rest(node, simulator, web):
    simulator.fault = lambda call: faults.never_answer() if "slow" in call.chunk else None
    sources = [node.upload("a.txt", "quick"), node.upload("b.txt", "slow")]
    job = node.create(source_urls=sources, webhook_url=web.url, **jobs.asking(simulator))
    eventually(lambda: [row.file for row in node.result(job.id).llm] == sources[:1] and simulator.count == 2)
    ended = node.jobs.Cancel(pb.CancelJobRequest(id=job.id))
    assert (jobs.status_of(ended), ended.error) == ("PARTIAL", "cancelled")
    assert [row.error for row in node.result(job.id).llm] == ["", "cancelled"]
    eventually(lambda: not simulator.active and web.events())
    finished = read_text(node)
    assert node.jobs.Cancel(pb.CancelJobRequest(id=finished.id)) == node.get(finished.id)


def test_delete_cancels_first_and_an_upload_goes_with_its_last_job(node, web):
    source = node.upload("shared.txt", "text")
    first, second = node.create(source_urls=[source, web.stall("/slow")]), node.run(source_urls=[source]).job
    eventually(lambda: web.visits)
    node.jobs.Delete(pb.DeleteJobRequest(id=first.id))
    jobs.refusal("NOT_FOUND", node.get, first.id)
    third = node.run(source_urls=[source]).job
    assert jobs.status_of(third) == "COMPLETE"
    for job in (second, third):
        node.jobs.Delete(pb.DeleteJobRequest(id=job.id))
    jobs.refusal("NOT_FOUND", node.create, source_urls=[source])


def test_result_views_files_and_pages(node, simulator):
    sources = [node.upload(f"{name}.txt", name * 200) for name in "abc"]
    whole_job = {"merge": {"enabled": True, "scope": options_pb2.MERGE_SCOPE_JOB}}
    full = node.run(source_urls=sources, **jobs.asking(simulator) | whole_job)
    answers = node.result(full.job.id, view=pb.RESULT_VIEW_ANSWERS)
    assert ([row.content for row in answers.ocr], answers.llm, answers.merged) == (
        [""] * 3,
        full.llm,
        full.merged,
    )
    merged = node.result(full.job.id, view=pb.RESULT_VIEW_MERGED)
    assert (len(merged.ocr), len(merged.llm), merged.merged) == (0, 0, full.merged)
    assert list(node.result(full.job.id, file=sources[1]).ocr) == [full.ocr[1]]
    jobs.refusal("NOT_FOUND", node.result, full.job.id, file="nothing")

    first = node.result(full.job.id, page_size=2)
    last = node.result(full.job.id, page_size=1, page_token=first.next_page_token)
    assert [*first.ocr, *last.ocr] == list(full.ocr)
    assert (len(first.merged), last.merged, last.next_page_token) == (0, full.merged, "")
    assert "pageToken" in jobs.refusal("INVALID_ARGUMENT", node.result, full.job.id, page_token="x")


def test_list_is_newest_first_with_filters_and_pages(node):
    caller = node.caller("job lister")
    made = [read_text(caller, text) for text in ("one", "", "three")]

    def listed(**fields):
        return caller.jobs.List(pb.ListJobsRequest(**fields))

    first = listed(page_size=2)
    last = listed(page_size=2, page_token=first.next_page_token)
    assert ([*first.jobs, *last.jobs], last.next_page_token) == (made[::-1], "")
    assert list(listed(status=job_pb2.JOB_STATUS_FAILED).jobs) == [made[1]]
    assert list(listed(finished_after=made[1].finished_at).jobs) == [made[2]]


def test_an_account_changes_only_what_is_sent_and_manages_its_keys(node):
    caller = node.caller("settings")
    caller.accounts.UpdateAccount(accounts_pb.UpdateAccountRequest(retention_days=30))
    account = caller.accounts.UpdateAccount(accounts_pb.UpdateAccountRequest(name="renamed"))
    assert (account.name, account.retention_days) == ("renamed", 30)
    assert account == caller.accounts.GetAccount(accounts_pb.GetAccountRequest())
    for change in ({"name": "main"}, {"retention_days": -1}, {"id": "other"}):
        jobs.refusal(
            "INVALID_ARGUMENT", caller.accounts.UpdateAccount, accounts_pb.UpdateAccountRequest(**change)
        )

    made = caller.accounts.CreateKey(accounts_pb.CreateKeyRequest(name="second"))
    second = Caller(node.channel, made.key)
    keys = second.accounts.ListKeys(accounts_pb.ListKeysRequest()).keys
    assert [(key.name, key.HasField("key")) for key in keys] == [("", False), ("second", False)]
    jobs.refusal("NOT_FOUND", node.accounts.RevokeKey, accounts_pb.RevokeKeyRequest(id=made.id))
    caller.accounts.RevokeKey(accounts_pb.RevokeKeyRequest(id=made.id))
    jobs.refusal("UNAUTHENTICATED", second.accounts.GetAccount, accounts_pb.GetAccountRequest())


def test_retention_and_the_clean_up_of_unused_uploads(running, node):
    caller = node.caller("forgetful")
    caller.accounts.UpdateAccount(accounts_pb.UpdateAccountRequest(retention_days=2))
    expired, recent, kept = read_text(caller), read_text(caller), read_text(node)
    unused, young = caller.upload("unused.txt", "a"), caller.upload("young.txt", "b")
    for job, days in ((recent, 1), (kept, 400), (expired, 3)):
        running.query(
            f"UPDATE jobs SET finished_at = finished_at - {days * DAY_MICROSECONDS} WHERE id = '{job.id}'"
        )
    for name, days in (("young.txt", 6), ("unused.txt", 8)):
        running.query(
            f"UPDATE uploads SET created_at = created_at - {days * DAY_MICROSECONDS} WHERE name = '{name}'"
        )

    eventually(lambda: not any(unused.split("/")[2] in path for path in running.stored_files()))
    eventually(lambda: [job.id for job in caller.jobs.List(pb.ListJobsRequest()).jobs] == [recent.id])
    jobs.refusal("NOT_FOUND", caller.create, source_urls=[unused])
    assert caller.run(source_urls=[young]).ocr[0].content == "b"
    assert node.result(kept.id).ocr[0].content == "text"


def test_an_expired_upload_and_a_revoked_key_leave_no_name(tmp_path):
    with Deployment(tmp_path) as deployment:
        [node] = deployment.start(housekeeping_seconds=0.1)
        node.upload("dismissal of Anna.txt", "text")
        assert b"dismissal" in deployment.everything_kept()
        deployment.query(f"UPDATE uploads SET created_at = created_at - {8 * DAY_MICROSECONDS}")
        eventually(lambda: b"dismissal" not in deployment.everything_kept(), 20)

        key = node.accounts.CreateKey(accounts_pb.CreateKeyRequest(name="for the takeover"))
        node.accounts.RevokeKey(accounts_pb.RevokeKeyRequest(id=key.id))
        eventually(lambda: b"takeover" not in deployment.everything_kept(), 20)


def test_a_cancel_whose_caller_hangs_up_still_ends_the_job(running, node, web):
    source = web.stall("/slow")
    for number in range(30):
        with suppress(grpc.RpcError):
            node.jobs.Cancel(
                pb.CancelJobRequest(id=node.create(source_urls=[source]).id), timeout=number / 2000
            )
    eventually(lambda: not running.query("SELECT id FROM jobs WHERE cancelled AND finished_at IS NULL"), 10)
    for job in node.jobs.List(pb.ListJobsRequest(page_size=30)).jobs:
        assert node.jobs.Cancel(pb.CancelJobRequest(id=job.id)).error == "cancelled"


def test_paging_a_running_job_never_passes_over_a_file(node, simulator):
    simulator.fault = lambda call: faults.never_answer() if "slow" in call.chunk else None
    sources = [node.upload("a.txt", text) for text in ("slow", "quick", "quicker")]
    job = node.create(source_urls=sources, **jobs.asking(simulator))
    eventually(lambda: len(node.result(job.id).ocr) == 2)
    pages = [node.result(job.id, page_size=1)]
    node.jobs.Cancel(pb.CancelJobRequest(id=job.id))
    while token := pages[-1].next_page_token:
        pages.append(node.result(job.id, page_size=1, page_token=token))
    assert [row.file for page in pages for row in page.ocr] == sources
