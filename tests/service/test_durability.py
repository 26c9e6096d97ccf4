"""The quick forms of the durability benchmarks, and what else a node's death or stop must not break."""

import asyncio
import resource
import sys
from contextlib import contextmanager

import psutil
import pytest

from bench import crashes, hygiene, outages
from chunkchef.service.storage.postgres import connect_postgres
from chunkchef.v1 import account_service_pb2 as accounts_pb
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.backends import Deployment
from tests.support.server import eventually


def test_random_kills_lose_nothing_and_repeat_no_stored_call(deployment):
    assert crashes.survive_crashes(deployment, job_count=8, kills=2)["stored and asked again"] == 0


def test_a_database_restart_costs_no_call(cluster):
    assert outages.restart_database(cluster, rows=600)["status"] == "COMPLETE"


def test_a_thawed_node_starts_no_call_for_a_job_it_has_lost(cluster):
    assert outages.freeze_node(cluster, rows=600)["status"] == "COMPLETE"


async def test_a_node_that_froze_in_mid_statement_loses_its_locks(cluster):
    [node] = cluster.start(**outages.SETTINGS)
    frozen = await connect_postgres(node.environment["CHUNKCHEF_DATABASE_URL"], outages.NODE_TIMEOUT_SECONDS)
    await frozen.execute("BEGIN; SELECT FROM accounts FOR UPDATE")
    await frozen.prepare("SELECT 1")
    await asyncio.to_thread(eventually, frozen.is_closed, 30)


@contextmanager
def no_file_may_grow(node):
    process = psutil.Process(node.process.pid)
    limits = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_jobs_pause_on_a_full_disk_and_then_resume(tmp_path):
    with Deployment(tmp_path) as deployment:
        assert outages.fill_disk(deployment, 600, no_file_may_grow)["status"] == "COMPLETE"


def test_a_provider_that_never_answers_fails_the_job_with_that_cause(tmp_path):
    with Deployment(tmp_path) as deployment:
        assert outages.silence_provider(deployment)["calls"] <= 3


def test_simultaneous_creates_with_one_key_make_one_job(node):
    assert hygiene.create_at_once([node])["jobs"] == 1


def test_keys_and_deleted_jobs_leave_no_trace(running, node):
    assert hygiene.leave_no_trace(running, node)["sealed secrets erased"] == 2


def test_a_streamed_upload_is_never_held_whole(node):
    assert hygiene.stream_upload(node, 80)["MiB added"] < 50


def test_memory_is_level_over_many_jobs(node):
    assert hygiene.run_many_jobs(node, 100)["jobs"] == 100


def test_a_graceful_stop_stores_the_calls_in_flight(deployment, simulator):
    # The node timeout is far longer than the test, so the job must be handed back, not taken over.
    [node] = deployment.start(provider_concurrency=4, node_timeout_seconds=3600)
    simulator.latency = 0.5
    sources = [node.upload("rows.csv", jobs.table(300))]
    job = node.create(source_urls=sources, **jobs.asking(simulator, chunk_budget_tokens=256))
    simulator.wait_for_calls(4)
    assert node.stop() == 0
    asked_before = simulator.count
    simulator.latency = 0
    node.start()
    result = node.result(node.wait(job.id).id)
    assert jobs.merged_rows(result) == jobs.records(300)
    assert asked_before < simulator.count == len(result.llm) == result.job.usage.model_calls


def test_any_node_answers_for_any_job(cluster, simulator):
    [owner] = cluster.start()
    simulator.fault = faults.always(faults.never_answer())
    stuck = owner.create(source_urls=[owner.upload("a.csv", jobs.table(2))], **jobs.asking(simulator))
    simulator.wait_for_calls(1)
    [other] = cluster.start()
    assert hygiene.create_at_once([owner, other])["jobs"] == 1

    watch = owner.jobs.Watch(pb.WatchJobRequest(id=stuck.id))
    assert jobs.status_of(next(watch)) == "LLM"
    assert other.jobs.Cancel(pb.CancelJobRequest(id=stuck.id)).error == "cancelled"
    assert list(watch)[-1].error == "cancelled"
    eventually(lambda: not simulator.active)
    assert simulator.count == 1

    key = owner.caller("leaving")
    elsewhere = type(key)(other.channel, key.key)
    [only] = elsewhere.accounts.ListKeys(accounts_pb.ListKeysRequest()).keys
    key.accounts.RevokeKey(accounts_pb.RevokeKeyRequest(id=only.id))
    # Sooner than the other node's cache would forget the key by itself.
    jobs.refusal("UNAUTHENTICATED", eventually, lambda: not elsewhere.jobs.List(pb.ListJobsRequest()), 3)


def test_a_job_that_keeps_killing_its_node_is_given_up(tmp_path, simulator):
    with Deployment(tmp_path) as deployment:
        [node] = deployment.start()
        simulator.fault = faults.always(faults.never_answer())
        job = node.create(source_urls=[node.upload("a.csv", jobs.table(2))], **jobs.asking(simulator))
        simulator.wait_for_calls(1)
        eventually(lambda: deployment.query("SELECT 1 FROM pieces WHERE key = 'plan'"))
        node.kill()
        deployment.query("UPDATE jobs SET stalls = 7")
        node.start()
        simulator.wait_for_calls(2)
        node.kill()
        node.start()
        ended = node.wait(job.id)
    assert jobs.status_of(ended) == "FAILED"
    assert "given up" in ended.error
    assert simulator.count == 2


def test_workers_do_not_outlive_a_killed_service(tmp_path):
    with Deployment(tmp_path) as deployment:
        [node] = deployment.start()
        workers = psutil.Process(node.process.pid).children(recursive=True)
        assert workers
        node.kill()
        eventually(lambda: all(not each.is_running() or each.status() == "zombie" for each in workers))


def test_one_accounts_backlog_does_not_starve_another(deployment, simulator):
    [node] = deployment.start(max_running_jobs=48)
    simulator.fault = lambda call: faults.never_answer() if call.key == "stuck" else None
    source = node.upload("a.csv", jobs.table(2))
    backlog = [
        node.create(source_urls=[source], **jobs.asking(simulator, api_key="stuck")) for _ in range(80)
    ]
    other = node.caller("other")
    fields = jobs.asking(simulator) | {"source_urls": [other.upload("b.csv", jobs.table(2))]}
    others = [other.create(**fields) for _ in range(50)]
    assert {jobs.status_of(other.wait(job.id)) for job in others} == {"COMPLETE"}
    # The node took no more than it has room for, and a job that still waits can be cancelled.
    assert jobs.status_of(node.get(backlog[-1].id)) == "NEW"
    assert node.jobs.Cancel(pb.CancelJobRequest(id=backlog[-1].id)).error == "cancelled"
