"""Starting, settings, logs, metrics and TLS, as an operator meets them."""

import json
import stat
import subprocess
import sys
import urllib.request

import pytest

from tests.support import jobs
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
