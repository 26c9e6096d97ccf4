"""Starting, settings, logs, metrics and TLS, as an operator meets them."""

import json
import re
import stat
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from chunkchef.service.storage.postgres import connect_postgres
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support.backends import PgBouncer
from tests.support.server import Server, eventually, free_port


def start_and_fail(server, **settings):
    environment = server.environment | {
        f"CHUNKCHEF_{name.upper()}": str(value) for name, value in settings.items()
    }
    command = [sys.executable, "-m", "chunkchef.cli", "service"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode
    assert "Traceback" not in ended.stderr
    return ended.stderr


def test_a_second_service_is_refused_the_data_folder_and_the_port(server, tmp_path):
    assert "another ChunkChef service" in start_and_fail(server, grpc_addr="127.0.0.1:0")
    assert "CHUNKCHEF_GRPC_ADDR" in start_and_fail(server, data_dir=tmp_path)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"allowed_networks": "everything"}, "CHUNKCHEF_ALLOWED_NETWORKS"),
        ({"database_url": "postgresql://user:hidden@127.0.0.1/db"}, "CHUNKCHEF_SECRET_KEY"),
        ({"max_pages": "0"}, "CHUNKCHEF_MAX_PAGES"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, named):
    message = start_and_fail(Server(tmp_path), **settings)
    assert named in message
    assert "hidden" not in message


def test_keys_create_prints_the_key_alone_beside_a_running_server(server):
    command = [sys.executable, "-m", "chunkchef.cli", "keys", "create", "--account", "main"]
    [key] = subprocess.run(
        command, env=server.environment, capture_output=True, text=True
    ).stdout.splitlines()
    request = urllib.request.Request(
        f"{server.http_url}/v1/account", headers={"Authorization": f"Bearer {key}"}
    )
    with urllib.request.urlopen(request) as reply:
        assert json.load(reply)["name"] == "main"
    assert not any(key.encode() in path.read_bytes() for path in server.data_dir.glob("chunkchef.db*"))


def test_the_data_folder_is_private(server):
    paths = [server.data_dir, server.data_dir / "secret.key", server.data_dir / "chunkchef.db"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]


def test_logs_are_json_with_job_ids_and_metrics_count_the_work(tmp_path, simulator):
    address = f"127.0.0.1:{free_port()}"
    with Server(tmp_path, "service", metrics_addr=address) as server:
        job = server.run(source_urls=[server.upload("a.txt", "text")], **jobs.asking(simulator)).job
        eventually(lambda: job.id in server.log)
        with urllib.request.urlopen(f"http://{address}/metrics") as reply:
            metrics = reply.read().decode().splitlines()
        assert server.stop() == 0
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [line["status"] for line in lines if line.get("job_id") == job.id] == ["complete"]
    assert 'chunkchef_jobs_ended_total{status="complete"} 1.0' in metrics
    assert "chunkchef_model_calls_total 1.0" in metrics
    assert 'chunkchef_rpcs_total{code="OK",method="Create"} 1.0' in metrics


def test_a_node_with_another_secret_key_or_a_wrong_address_does_not_start(cluster):
    [node] = cluster.start()
    node.kill()
    assert "CHUNKCHEF_SECRET_KEY" in start_and_fail(node, secret_key="another key, mistyped")
    assert "CHUNKCHEF_STORAGE_URL" in start_and_fail(node, storage_url="s3://no-such-bucket")
    assert "does not exist" in start_and_fail(node, database_url=cluster.postgres.url("missing"))


def test_nodes_work_and_hear_each_other_behind_pgbouncer(cluster, web):
    with PgBouncer(cluster.postgres, "session") as pooler:
        [owner] = cluster.start(database_url=pooler.url(cluster.name))
        stuck = owner.create(source_urls=[web.stall("/slow")])
        eventually(lambda: web.visits)
        [other] = cluster.start(database_url=pooler.url(cluster.name))
        assert other.run(source_urls=[owner.upload("a.txt", "text")]).ocr[0].content == "text"

        # Only a notice from the owner can end this Watch.
        watch = other.jobs.Watch(pb.WatchJobRequest(id=stuck.id), timeout=30)
        assert not next(watch).HasField("finished_at")
        owner.jobs.Cancel(pb.CancelJobRequest(id=stuck.id))
        assert list(watch)[-1].error == "cancelled"


async def test_a_frozen_nodes_locks_still_time_out_behind_pgbouncer(postgres):
    with PgBouncer(postgres, "session") as pooler:
        connection = await connect_postgres(pooler.url("postgres"), 7)
        assert await connection.fetchval("SHOW idle_in_transaction_session_timeout") == "7s"
        await connection.close()


@pytest.mark.parametrize("pool_mode", ["transaction", "statement"])
def test_a_pooler_that_shares_sessions_is_refused_with_the_cure(postgres, tmp_path, pool_mode):
    with PgBouncer(postgres, pool_mode) as pooler:
        message = start_and_fail(Server(tmp_path), database_url=pooler.url("postgres"), secret_key="k" * 16)
    assert "set its pool_mode to session" in message


def test_the_compose_file_takes_any_password(postgres, tmp_path):
    values = {"POSTGRES_PASSWORD": "p@ss/w:rd#?%41 ü", "CHUNKCHEF_SECRET_KEY": "k" * 16}
    postgres.query("postgres", f"CREATE ROLE composed LOGIN PASSWORD '{values['POSTGRES_PASSWORD']}'")
    postgres.query("postgres", "CREATE DATABASE composed OWNER composed")
    rules = postgres.folder / "data" / "pg_hba.conf"
    rules.write_text("host all composed 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
    postgres.query("postgres", "SELECT pg_reload_conf()")

    compose = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())
    environment = {
        name: re.sub(r"\$\{(\w+).*?\}", lambda match: values[match[1]], value)
        .replace("//chunkchef", "//composed")
        .replace("@database/chunkchef", f"@127.0.0.1:{postgres.port}/composed")
        for name, value in compose["services"]["service"]["environment"].items()
    }
    assert "password" in start_and_fail(Server(tmp_path, environment=environment | {"PGPASSWORD": "wrong"}))
    with Server(tmp_path, "service", environment, key="unused") as server:
        assert server.is_healthy()
