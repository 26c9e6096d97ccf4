"""SQLite on a real, small disk that its own jobs fill."""

import json
import random
import shutil
import sqlite3
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack, closing

import grpc
import pytest

from bench import outages
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support.server import Server, eventually

MIB = 1 << 20


@pytest.fixture
def server(tmp_path):
    with ExitStack() as stack:
        try:
            disk = stack.enter_context(outages.small_disk())
        except (subprocess.CalledProcessError, FileNotFoundError):
            pytest.skip("needs the right to mount a tmpfs")
        made = Server(tmp_path, data_dir=disk / "data")
        made.data_dir = disk / "data"
        yield stack.enter_context(made)


def http(server, method, path, body=None):
    data = body and json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {server.key}"}
    try:
        reply = urllib.request.urlopen(
            urllib.request.Request(server.http_url + path, data, headers, method=method)
        )
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, json.load(reply)


def words(size, mark="word"):
    dice = random.Random(size)
    return "\n\n".join(f"{mark} {dice.randbytes(45).hex()}" for _ in range(size // 100))


def run_until_full(server, **fields):
    """The ids of the jobs that were accepted. The last may be unfinished."""
    made = []
    while server.is_healthy():
        try:
            made.append(server.create(**fields).id)
        except grpc.RpcError:
            break
        eventually(lambda: server.get(made[-1]).HasField("finished_at") or not server.is_healthy())
    return made


def delete(server, job_id):
    server.jobs.Delete(pb.DeleteJobRequest(id=job_id))


def crash_and_start(server):
    """`start` would wait for health."""
    starts = server.log.count("gateway listening")
    server.kill()
    server.launch()
    eventually(lambda: server.log.count("gateway listening") > starts)
    eventually(lambda: server.jobs.List(pb.ListJobsRequest(), wait_for_ready=True))


def kept(server):
    return b"".join(path.read_bytes() for path in server.data_dir.glob("chunkchef.db*"))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("size", [500_000, 2 * MIB], ids=["small jobs", "jobs larger than the reserve"])
def test_delete_frees_a_disk_that_jobs_have_filled_again_and_again(server, size, restart):
    secret = server.run(source_urls=[server.upload("a.txt", words(size // 4, "hushhush"))]).job.id
    fields = {"source_urls": [server.upload("b.txt", words(size))]}
    keeper = server.run(**fields)
    for _ in range(2):
        made = run_until_full(server, **fields)
        if restart:
            crash_and_start(server)
        for job_id in filter(None, [secret, *made]):
            delete(server, job_id)
        secret = None
        assert b"hushhush" not in kept(server)
        eventually(lambda: http(server, "GET", "/healthz")[0] == 200)
        # What stays is the keeper's upload, text, answer and rows.
        assert shutil.disk_usage(server.data_dir).free > 27 * MIB - 4 * size
    assert server.result(keeper.job.id) == keeper
    assert jobs.status_of(server.run(source_urls=[server.upload("c.txt", "text")]).job) == "COMPLETE"
    with closing(sqlite3.connect(server.data_dir / "chunkchef.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_health_and_the_gateway_tell_of_a_full_disk_with_no_job_running(server):
    request = {"sourceUrls": [server.upload("a.txt", "text")]}
    # A delete empties the log, which would otherwise have room for a small job.
    delete(server, server.run(source_urls=[server.upload("b.txt", "other")]).job.id)
    eventually(lambda: not (server.data_dir / "chunkchef.db-wal").stat().st_size)
    with outages.filled(server.data_dir):
        status, error = http(server, "POST", "/v1/jobs", request)
        assert (status, error["message"]) == (503, "the database is unavailable: database or disk is full")
        eventually(lambda: http(server, "GET", "/healthz")[0] == 503)
    eventually(lambda: http(server, "GET", "/healthz")[0] == 200)
    assert http(server, "POST", "/v1/jobs", request)[0] == 200


def test_a_job_of_many_calls_is_deleted_on_a_disk_that_something_else_filled(server, simulator):
    simulator.answer = lambda call: "An answer. " * 250
    sources = [server.upload("a.txt", words(250_000))]
    result = server.run(
        source_urls=sources,
        **jobs.asking(simulator, chunk_budget_tokens=256) | {"merge": {}, "prompts": ["a", "b"]},
    )
    assert len(result.llm) > 1100, "their pages must outgrow the reserve"
    eventually(lambda: not (server.data_dir / "chunkchef.db-wal").stat().st_size)
    with outages.filled(server.data_dir):
        delete(server, result.job.id)
        assert shutil.disk_usage(server.data_dir).free > 6 * MIB


@pytest.mark.parametrize("restart", [False, True])
def test_the_running_job_that_fills_the_disk_can_be_deleted_and_its_webhook_comes(server, web, restart):
    source = web.serve("/a.txt", words(MIB))
    sources = [server.upload("a.zip", jobs.zip_of({f"{n}.txt": words(MIB) for n in range(12)})), source]
    job = server.create(source_urls=sources, webhook_url=f"{web.url}/hook")
    eventually(lambda: not server.is_healthy())
    if restart:
        crash_and_start(server)
        eventually(lambda: not server.is_healthy())
    watch = server.jobs.Watch(pb.WatchJobRequest(id=job.id))
    assert not next(watch).HasField("finished_at")
    delete(server, job.id)
    jobs.refusal("NOT_FOUND", list, watch)
    assert [event["status"] for event in eventually(web.events)] == ["failed"]
    eventually(server.is_healthy)
    assert jobs.status_of(server.run(source_urls=[source]).job) == "COMPLETE"


def test_a_finished_job_whose_pages_are_only_in_the_log_is_deleted(server):
    """The log takes the job's result, of 7 MiB, and then the file has no room to take that from it."""
    source = server.upload("a.txt", words(3_700_000))
    (server.data_dir / "other").write_bytes(bytes(12 * MIB))
    job = server.wait(server.create(source_urls=[source]).id)
    assert (server.data_dir / "chunkchef.db-wal").stat().st_size > 6 * MIB
    with outages.filled(server.data_dir):
        crash_and_start(server)
        delete(server, job.id)
        assert shutil.disk_usage(server.data_dir).free > 12 * MIB


def test_a_file_that_could_not_shrink_does_after_the_next_start(tmp_path):
    with Server(tmp_path, "service") as server:
        job = server.run(source_urls=[server.upload("a.txt", words(2 * MIB))]).job
        server.stop()
        file = server.data_dir / "chunkchef.db"
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript("PRAGMA auto_vacuum=NONE; VACUUM")
        server.start()
        assert file.stat().st_size > 2 * MIB
        delete(server, job.id)
        assert file.stat().st_size < MIB / 4
