import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from chunkchef.client import Client, UnavailableError, connection
from chunkchef.models.chunkchef import v1
from tests.support import simulator_faults as faults
from tests.support.programs import need_program
from tests.support.server import Server


class Dropped(grpc.RpcError):
    def code(self):
        return grpc.StatusCode.UNAVAILABLE

    def details(self):
        return "the connection was reset"


def test_lost_replies_are_asked_for_again_and_start_no_second_job(server, invoice, sim, monkeypatch):
    real_reply, replies = connection._reply, []

    async def every_other_reply(call):
        replies.append(await real_reply(call))
        if len(replies) % 2:
            raise Dropped
        return replies[-1]

    monkeypatch.setattr(connection, "_reply", every_other_reply)
    with Client(server.grpc_address, server.new_key("lost-replies")) as client:
        assert client.extract(invoice, recipe="invoice", model="openai/simulated").data["number"] == "0042"
        assert (len(client.list_jobs()), sim.count) == (1, 1)
        with pytest.raises(UnavailableError):
            client.create_key()


def self_signed(folder):
    certificate, key = folder / "server.pem", folder / "server.key"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=chunkchef -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [need_program("openssl"), *request.split(), "-out", certificate, "-keyout", key], check=True
    )
    return certificate, key


def test_waits_over_tls_outlast_a_killed_server(tmp_path, invoice, sim):
    certificate, key = self_signed(tmp_path)
    sim.fault = faults.first(1, faults.never_answer())
    with (
        Server(tmp_path / "server", "service", tls_cert=certificate, tls_key=key) as server,
        Client(f"grpcs://{server.grpc_address}", server.key, tls_ca=certificate) as client,
        ThreadPoolExecutor() as pool,
    ):
        job = client.submit(invoice, recipe="invoice", model="openai/simulated")
        watching = threading.Event()
        waits = [
            pool.submit(client.collect, job.id),
            pool.submit(client.collect, job.id, on_progress=lambda _: watching.set()),
        ]
        sim.wait_for_calls(1)
        assert watching.wait(60)
        server.kill()
        server.start()
        assert [wait.result().job.status for wait in waits] == [v1.JobStatus.COMPLETE] * 2
        for address in (server.grpc_address, f"grpcs://{server.grpc_address}"):  # No TLS; no trust.
            with Client(address, server.key, retry_seconds=0) as other, pytest.raises(UnavailableError):
                other.get_account()
