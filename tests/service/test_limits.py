"""Every limit, at its value and one past it. The small ones keep their defaults."""

import json
import threading
import time
import urllib.request

import pytest

from chunkchef.service.settings import Settings
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server

KIB, MIB = 1 << 10, 1 << 20
LOWERED = {
    "max_file_bytes": 50_000,
    "max_job_files": 4,
    "max_job_bytes": 100_000,
    "max_pages": 3,
    "max_pixels": 10_000,
    "max_job_calls": 4,
    "max_unfinished_jobs": 2,
    "download_timeout_seconds": 1,
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tight"), "service", **LOWERED) as server:
        yield server


def read(server, files, **fields):
    return server.run(source_urls=[server.upload(name, data) for name, data in files.items()], **fields)


def assert_passes(result):
    assert jobs.status_of(result.job) == "COMPLETE", result.job.error


def assert_fails(result, setting):
    assert jobs.status_of(result.job) == "FAILED"
    assert f"CHUNKCHEF_{setting}" in result.job.error


def test_the_defaults_are_the_contracts():
    settings = Settings()
    limits = settings.limits
    assert (settings.max_recv_msg_bytes, limits.max_file_bytes) == (20 * MIB, 200 * MIB)
    assert (limits.max_job_files, limits.max_job_bytes) == (1000, 2048 * MIB)
    assert (limits.max_pages, limits.max_pixels) == (5000, 200_000_000)
    assert (limits.max_job_calls, limits.max_unfinished_jobs) == (20_000, 10_000)


def test_one_grpc_message(server):
    def message(size):
        request = pb.UploadRequest(name="a", data=bytes(size - 8))
        assert request.ByteSize() == size
        return iter([request])

    assert server.jobs.Upload(message(20 * MIB)).size_bytes == 20 * MIB - 8
    assert str(20 * MIB) in jobs.refusal("RESOURCE_EXHAUSTED", server.jobs.Upload, message(20 * MIB + 1))


def test_one_http_upload(server):
    def post(size):
        head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.bin"\r\n\r\n'
        headers = {
            "Authorization": f"Bearer {server.key}",
            "Content-Type": "multipart/form-data; boundary=edge",
        }
        body = head + bytes(size) + b"\r\n--edge--\r\n"
        with urllib.request.urlopen(
            urllib.request.Request(f"{server.http_url}/v1/jobs/upload", body, headers)
        ) as reply:
            return json.load(reply)

    assert post(20 * MIB)["size_bytes"] == 20 * MIB
    with pytest.raises(urllib.error.HTTPError) as caught:
        post(20 * MIB + 1)
    assert "MAX_RECV_MSG_BYTES" in json.load(caught.value)["message"]


def test_one_file_by_stream(tight):
    assert_passes(read(tight, {"a.txt": "a" * 50_000}))
    assert "MAX_FILE_BYTES" in jobs.refusal("RESOURCE_EXHAUSTED", tight.upload, "a.txt", "a" * 50_001)


@pytest.mark.parametrize("announced", [True, False])
def test_one_file_by_url(tight, web, announced):
    def download(size):
        headers = {"Content-Length": str(size)} if announced else {}
        return tight.run(source_urls=[web.serve("/a.txt", lambda: (200, headers, b"a" * size))])

    assert_passes(download(50_000))
    assert_fails(download(50_001), "MAX_FILE_BYTES")


def test_a_downloads_time(tight, web):
    assert_fails(tight.run(source_urls=[web.stall("/slow")]), "DOWNLOAD_TIMEOUT_SECONDS")


def test_a_jobs_files(tight):
    def archive(count):
        return jobs.zip_of({f"{number}.txt": "text" for number in range(count)})

    assert_passes(read(tight, {"a.zip": archive(2), "b.zip": archive(2)}))
    for too_many in ({"a.zip": archive(5)}, {"a.zip": archive(2), "b.zip": archive(3)}):
        result = read(tight, too_many)
        assert_fails(result, "MAX_JOB_FILES")
        assert not result.ocr
    sources = [tight.upload(f"{number}.txt", "text") for number in range(5)]
    assert "MAX_JOB_FILES" in jobs.refusal("INVALID_ARGUMENT", tight.create, source_urls=sources)


def test_a_jobs_bytes(tight):
    files = {"a.txt": "a" * 50_000, "b.zip": jobs.zip_of({"b.txt": "b" * 50_000})}
    assert_passes(read(tight, files))
    assert_fails(read(tight, files | {"c.txt": "c"}), "MAX_JOB_BYTES")


def test_archive_depth(server):
    packed = {"a.txt": "text"}
    for _ in range(5):
        packed = {"a.zip": jobs.zip_of(packed)}
    assert_passes(read(server, packed))
    assert_fails(read(server, {"a.zip": jobs.zip_of(packed)}), "MAX_ARCHIVE_DEPTH")


def test_pages(tight):
    assert_passes(read(tight, {"a.pdf": jobs.pdf_of(*["text"] * 3)}))
    assert_fails(read(tight, {"a.pdf": jobs.pdf_of(*["text"] * 4)}), "MAX_PAGES")


def test_pixels(tight, simulator):
    ocr = jobs.mistral_ocr(simulator)
    assert_passes(read(tight, {"a.png": jobs.png_of("a", (100, 100))}, ocr=ocr))
    assert_fails(read(tight, {"a.png": jobs.png_of("a", (137, 73))}, ocr=ocr), "MAX_PIXELS")


def test_model_calls_are_refused_before_any_is_paid(tight, simulator):
    fields = jobs.asking(simulator)
    assert_passes(read(tight, {"a.txt": "text"}, **fields | {"prompts": list("abcd")}))
    assert_fails(read(tight, {"a.txt": "text"}, **fields | {"prompts": list("abcde")}), "MAX_JOB_CALLS")
    assert simulator.count == 4


def test_halves_count_as_model_calls(tight, simulator):
    simulator.fault = faults.always(faults.cut_off(0))
    assert_fails(read(tight, {"a.csv": jobs.table(50)}, **jobs.asking(simulator)), "MAX_JOB_CALLS")
    assert simulator.count == 3


def test_unfinished_jobs(tight, simulator):
    simulator.fault = faults.always(faults.never_answer())
    caller = tight.caller("busy")
    fields = jobs.asking(simulator) | {"source_urls": [caller.upload("a.txt", "text")]}
    first, _ = caller.create(**fields), caller.create(**fields)
    assert "MAX_UNFINISHED_JOBS" in jobs.refusal("RESOURCE_EXHAUSTED", caller.create, **fields)
    caller.jobs.Cancel(pb.CancelJobRequest(id=first.id))
    assert caller.create(**fields).id


def schema_of_depth(depth):
    return '{"items":' * (depth - 1) + "{}" + "}" * (depth - 1)


@pytest.mark.parametrize(
    ("setting", "limit", "fields"),
    [
        ("MAX_PROMPTS", 16, lambda count: {"prompts": ["ask"] * count}),
        ("MAX_PROMPT_BYTES", 64 * KIB, lambda size: {"prompts": ["é" + "a" * (size - 2)]}),
        ("MAX_SCHEMA_BYTES", 128 * KIB, lambda size: {"response_schema": "{}".ljust(size)}),
        ("MAX_SCHEMA_DEPTH", 64, lambda depth: {"response_schema": schema_of_depth(depth)}),
        (
            "MAX_SCHEMA_NODES",
            10_000,
            lambda count: {"response_schema": json.dumps({"enum": list(range(count - 2))})},
        ),
        (
            "MAX_DEDUPE_NAMES",
            32,
            lambda count: {"response_schema": "{}", "merge": {"enabled": True, "dedupe_by": ["a"] * count}},
        ),
    ],
)
def test_request_limits(server, simulator, setting, limit, fields):
    base = jobs.asking(simulator) | {"source_urls": [server.upload("a.txt", "text")]}
    assert server.run(**base | fields(limit)).llm[0].content
    assert setting in jobs.refusal("INVALID_ARGUMENT", server.create, **base | fields(limit + 1))


def test_a_node_makes_only_so_many_downloads_at_once(server, web):
    lock, active, peak = threading.Lock(), set(), []

    def slow():
        with lock:
            active.add(threading.get_ident())
            peak.append(len(active))
        time.sleep(0.3)
        active.remove(threading.get_ident())
        return 200, {}, b"text"

    url = web.serve("/a.txt", slow)
    made = [server.create(source_urls=[f"{url}?{number}" for number in range(10)]) for _ in range(8)]
    assert {jobs.status_of(server.wait(job.id)) for job in made} == {"COMPLETE"}
    assert max(peak) <= 32
