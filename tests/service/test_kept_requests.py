"""`Job.request`, retry, search, and uploads that are sent again."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from chunkchef.service.storage.blobs import FolderBlobs
from chunkchef.service.urls import shown_name
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server, eventually


def retry(node, job, **fields):
    return node.wait(node.jobs.Retry(pb.RetryJobRequest(id=job.id, **fields)).id)


def test_the_request_is_shown_by_get_and_create_and_not_by_list_watch_or_result(node, simulator):
    fields = {"source_urls": [node.upload("a.txt", "a")], "title": "Shown"} | jobs.asking(simulator)
    job = node.create(**fields)
    expected = pb.CreateJobRequest(**fields)
    expected.neural.api_key = ""
    assert job.request == node.wait(job.id).request == expected
    others = [node.result(job.id).job, *node.jobs.Watch(pb.WatchJobRequest(id=job.id))]
    assert not any(each.HasField("request") for each in (*others, *node.jobs.List(pb.ListJobsRequest()).jobs))


def test_the_request_holds_no_secret_and_a_retry_sends_the_urls_whole(running, node, simulator, web):
    def guarded(url):
        return url.replace("://", "://user:SECRET-password@")

    source = guarded(web.serve("/a.txt", b"text")) + "?signature=SECRET-signature"
    fields = jobs.asking(simulator, api_key="SECRET-key") | {
        "ocr": jobs.mistral_ocr(simulator, provider_key="SECRET-ocr"),
        "webhook_url": guarded(web.url) + "/hook?token=SECRET-token",
        "webhook_secret": "SECRET-signing",
    }
    simulator.fault = faults.first(1, faults.http_error(400))
    job = node.wait(node.create(source_urls=[source], **fields).id)
    assert b"SECRET" not in job.SerializeToString()
    assert job.request.source_urls == [web.url.replace("://", "://***@") + "/a.txt?***"]
    assert "SECRET" not in node.answers_of(job.id)[0].name
    assert b"SECRET" not in node.export(job.id, unsent_files=[{"name": source, "error": "cancelled"}])
    assert "SECRET" not in str(running.query(f"SELECT * FROM kept_requests WHERE job_id = '{job.id}'"))

    assert "use Retry" in jobs.refusal("INVALID_ARGUMENT", node.jobs.Create, job.request)

    secrets = {"api_key": "new-key", "ocr_provider_key": "new-ocr", "webhook_secret": "new-signing"}
    for name, shown in zip(secrets, ("apiKey", "ocrProviderKey", "webhookSecret"), strict=True):
        assert jobs.refusal("INVALID_ARGUMENT", retry, node, job, **secrets | {name: ""}).startswith(shown)
    retried = retry(node, job, **secrets)
    assert (jobs.status_of(retried), retried.request.reuse_job_id) == ("COMPLETE", job.id)
    assert node.result(retried.id).ocr[0].file == source
    eventually(lambda: sum("token=SECRET-token" in visit.path for visit in web.visits) == 2)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("id=17&author=me&design=2&key=2026/march/invoice-17.pdf&code=A", None),
        ("id=" + "a" * 32, None),
        (
            "X-Amz-Credential=AK&X-Amz-Signature=" + "a" * 16 + "beef",
            "X-Amz-Credential=***&X-Amz-Signature=***beef",
        ),
        ("sp=r&sig=" + "a" * 19 + "#in/a.pdf?sig=1", "sp=r&sig=***#in/a.pdf?sig=1"),
        ("access_token=a.b.c&apiKey=1&Password=x", "access_token=***&apiKey=***&Password=***"),
        ("rlkey=" + "a" * 21 + "1234&dl=1", "rlkey=***1234&dl=1"),
    ],
)
def test_a_name_hides_a_querys_secrets_and_keeps_what_tells_files_apart(query, shown):
    assert shown_name(f"https://example.com/a?{query}") == f"https://example.com/a?{shown or query}"
    assert shown_name(f"folder/a?{query}") == f"folder/a?{query}"


def test_a_retry_pays_for_what_failed_and_can_be_repeated(node, simulator):
    simulator.fault = lambda call: faults.http_error(400) if "row-59" in call.chunk else None
    fields = jobs.asking(simulator, chunk_budget_tokens=256) | {"idempotency_key": uuid.uuid4().hex}
    job = node.run(source_urls=[node.upload("a.csv", jobs.table(60))], **fields).job
    simulator.fault = None
    retried = retry(node, job, api_key="sk-test", idempotency_key=job.id)
    assert (jobs.status_of(retried), retried.usage.model_calls) == ("COMPLETE", 1)
    assert retry(node, job, api_key="sk-test", idempotency_key=job.id) == retried
    renewed = retry(node, retried, api_key="sk-test", source_urls=[node.upload("b.csv", jobs.table(60))])
    assert (node.answers_of(renewed.id)[0].name, renewed.usage.model_calls) == ("b.csv", 0)
    jobs.refusal("NOT_FOUND", retry, node.caller("no retry"), job)


def test_retries_that_stopped_short_lose_nothing_that_the_first_job_paid_for(node, simulator, web):
    simulator.fault = lambda call: faults.http_error(400) if "row-59" in call.chunk else None
    fields = jobs.asking(simulator, chunk_budget_tokens=256)
    job = node.run(source_urls=[web.serve("/a.csv", jobs.table(60))], **fields).job
    assert job.usage.model_calls > 1
    simulator.fault = None
    web.statuses("/a.csv", 403)
    for _ in range(2):
        job = retry(node, job, api_key="sk-test")
        assert jobs.status_of(job) == "FAILED"
    job = retry(node, job, api_key="sk-test", source_urls=[web.serve("/renewed.csv", jobs.table(60))])
    assert (jobs.status_of(job), job.usage.model_calls) == ("COMPLETE", 1)


def test_urls_that_were_sealed_with_another_key_are_not_retried(tmp_path, web):
    with Server(tmp_path, "service", secret_key="the first secret key") as server:
        signed, plain = (
            server.run(source_urls=[web.serve("/a.txt", "a") + end]).job for end in ("?sig=1", "")
        )
        server.stop()
        server.settings["secret_key"] = "the second secret key"
        server.start()
        assert server.get(signed.id).request.source_urls == [f"{web.url}/a.txt?***"]
        assert "whole URLs" in jobs.refusal("INVALID_ARGUMENT", retry, server, signed)
        assert jobs.status_of(retry(server, plain)) == "COMPLETE"


def test_a_running_job_is_not_retried(node, web):
    job = node.create(source_urls=[web.stall("/slow")])
    assert "has not ended" in jobs.refusal("INVALID_ARGUMENT", retry, node, job)
    node.jobs.Cancel(pb.CancelJobRequest(id=job.id))


def test_search_finds_every_word_in_titles_and_file_names(node):
    caller = node.caller("searcher")
    packed = caller.upload("inbox.zip", jobs.zip_of({"march/ÄRZTE.txt": "a"}))
    caller.run(title="Bills 100%", source_urls=[packed])
    caller.run(title="Bills 1000", source_urls=[caller.upload("Straße 5.txt", "b")])
    node.run(title="Bills of another account", source_urls=[node.upload("a.txt", "a")])
    for query, titles in {
        " bills ": ["Bills 1000", "Bills 100%"],
        "a\u0308rzte MARCH inbox": ["Bills 100%"],
        "STRASSE bills": ["Bills 1000"],
        "100%": ["Bills 100%"],
        "b_lls": [],
        "march straße": [],
        "'\0": [],
    }.items():
        assert [job.title for job in caller.jobs.List(pb.ListJobsRequest(query=query)).jobs] == titles


def test_the_same_upload_has_the_same_url_so_a_script_can_be_repeated(node):
    with ThreadPoolExecutor(8) as threads:
        [url] = set(threads.map(lambda _: node.upload("same.txt", "same"), range(8)))
    others = [node.upload("same.txt", "other"), node.upload("other.txt", "same")]
    others.append(node.caller("same bytes").upload("same.txt", "same"))
    assert len({each.split("/")[2] for each in (url, *others)}) == 4
    first, second = (
        node.run(source_urls=[node.upload("same.txt", "same")], idempotency_key="script") for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize("sent_before_the_job", [False, True])
def test_deleting_a_job_spares_an_upload_that_was_sent_again(node, sent_before_the_job):
    name = f"{uuid.uuid4().hex}.txt"
    url = node.upload(name, "again")
    if sent_before_the_job:
        node.upload(name, "again")
    older = node.run(source_urls=[url]).job
    if not sent_before_the_job:
        node.upload(name, "again")
    node.jobs.Delete(pb.DeleteJobRequest(id=older.id))
    newer = node.run(source_urls=[url])
    assert newer.ocr[0].content == "again"
    node.jobs.Delete(pb.DeleteJobRequest(id=newer.job.id))
    jobs.refusal("NOT_FOUND", node.create, source_urls=[url])
    assert node.run(source_urls=[node.upload(name, "again")]).ocr[0].content == "again"


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs a second file system")
async def test_a_file_sent_again_from_another_disk_does_not_disturb_its_reader(tmp_path):
    blobs = FolderBlobs(tmp_path)
    with TemporaryDirectory(dir="/dev/shm") as scratch:
        sent = Path(scratch, "sent")
        sent.write_text("first")
        await blobs.put({"uploads/a": sent})
        with (tmp_path / "uploads/a").open() as reader:
            sent.write_text("again")
            await blobs.put({"uploads/a": sent})
            assert reader.read() == "first"
    assert [path.read_text() for path in (tmp_path / "uploads").iterdir()] == ["again"]
