"""Runs the real `chunkchef` servers as processes on loopback, for tests and benchmarks."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.account_service_pb2_grpc import AccountServiceStub
from chunkchef.v1.answer_service_pb2 import ExportFormat, ExportRequest, ListAnswersRequest
from chunkchef.v1.answer_service_pb2_grpc import AnswerServiceStub
from chunkchef.v1.job_service_pb2_grpc import JobServiceStub
from chunkchef.v1.recipe_service_pb2_grpc import RecipeServiceStub

START_SECONDS = 120
UPLOAD_BLOCK_BYTES = 1 << 20


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """Waits for `check` to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class _Authenticated:
    def __init__(self, stub, key):
        self._stub, self._metadata = stub, [("authorization", f"Bearer {key}")]

    def future(self, name, request):
        return getattr(self._stub, name).future(request, metadata=self._metadata)

    def __getattr__(self, name):
        method = getattr(self._stub, name)
        return lambda request, **options: method(request, metadata=self._metadata, **options)


class Caller:
    """Plain grpcio stubs with one key."""

    def __init__(self, channel, key):
        self.key = key
        self.jobs = _Authenticated(JobServiceStub(channel), key)
        self.answers = _Authenticated(AnswerServiceStub(channel), key)
        self.recipes = _Authenticated(RecipeServiceStub(channel), key)
        self.accounts = _Authenticated(AccountServiceStub(channel), key)

    def upload(self, name, data):
        data = data.encode() if isinstance(data, str) else data
        blocks = [data[at : at + UPLOAD_BLOCK_BYTES] for at in range(0, len(data), UPLOAD_BLOCK_BYTES)] or [
            b""
        ]
        requests = [pb.UploadRequest(data=block) for block in blocks]
        requests[0].name = name
        return self.jobs.Upload(iter(requests)).url

    def create(self, **fields):
        return self.jobs.Create(pb.CreateJobRequest(**fields))

    def get(self, job_id, wait_seconds=0):
        return self.jobs.Get(pb.GetJobRequest(id=job_id, wait_seconds=wait_seconds))

    def wait(self, job_id, seconds=240):
        return eventually(lambda: (job := self.get(job_id, 30)).HasField("finished_at") and job, seconds)

    def result(self, job_id, **fields):
        return self.jobs.Result(pb.GetResultRequest(id=job_id, **fields))

    def run(self, **fields):
        return self.result(self.wait(self.create(**fields).id).id)

    def answers_of(self, job_id="", **fields):
        """Those of every page."""
        request, found = ListAnswersRequest(job_id=job_id, **fields), []
        while True:
            page = self.answers.ListAnswers(request)
            found += page.answers
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def export(self, job_id, format_name="CSV", **fields):
        request = ExportRequest(
            job_id=job_id, format=ExportFormat.Value(f"EXPORT_FORMAT_{format_name}"), **fields
        )
        return b"".join(piece.data for piece in self.answers.Export(request))


class Server(Caller):
    """Settings are given in lower case without their prefix: `Server(folder, max_pages=3)`."""

    def __init__(self, folder, command="serve", environment=(), key=None, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.log_path = self.folder / "server.log"
        self.settings = {
            "data_dir": self.data_dir,
            "grpc_addr": f"127.0.0.1:{free_port()}",
            "http_addr": f"127.0.0.1:{free_port()}",
            "allowed_networks": "127.0.0.0/8",
            "provider_retry_seconds": 0.02,
            **settings,
        }
        self.grpc_address = self.settings["grpc_addr"]
        self.http_url = f"http://{self.settings['http_addr']}"
        self.process = None
        self._command, self._environment, self._key = command, dict(environment), key
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 100),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if certificate := settings.get("tls_cert"):
            trust = grpc.ssl_channel_credentials(Path(certificate).read_bytes())
            self.channel = grpc.secure_channel(self.grpc_address, trust, options)
        else:
            self.channel = grpc.insecure_channel(self.grpc_address, options)

    @property
    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CHUNKCHEF_")}
        ours = {f"CHUNKCHEF_{name.upper()}": str(value) for name, value in self.settings.items()}
        return inherited | ours | self._environment

    @property
    def log(self):
        return self.log_path.read_text()

    def __enter__(self):
        try:
            self.start()
            super().__init__(self.channel, self._key or self.new_key("main"))
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.channel.close()

    def launch(self):
        self._log_start = self.log_path.stat().st_size if self.log_path.exists() else 0
        with self.log_path.open("a") as log:
            command = [sys.executable, "-m", "chunkchef.cli", self._command]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def start(self):
        if not self.process or self.process.poll() is not None:
            self.launch()
        eventually(self._is_ready, START_SECONDS)

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        last = "service listening" if self._command == "service" else "gateway listening"
        return last in self.log[self._log_start :] and (self._command == "gateway" or self.is_healthy())

    def is_healthy(self):
        try:
            reply = health_pb2_grpc.HealthStub(self.channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.RpcError:
            return False
        return reply.status == reply.SERVING

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(START_SECONDS)

    def new_key(self, account):
        from concurrent.futures import ThreadPoolExecutor

        from chunkchef.service.settings import Settings
        from chunkchef.service.storage.store import create_key

        wanted = ("data_dir", "database_url", "secret_key")
        settings = Settings(**{name: self.settings.get(name) for name in wanted})
        # On a thread of its own, as the test may be running a loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, create_key(settings, account)).result()

    def caller(self, account):
        return Caller(self.channel, self.new_key(account))
