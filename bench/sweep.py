"""Times every format, OCR route and feature through each interface, and at ten times the size.

python -m bench.sweep [PART...]      prints Markdown tables of wall times, with an instant model

The parts are formats, features, stacks, ocr and others. `unverified`, which is run only if it is named, gives
the formats with verifying off.
"""

import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from google.protobuf.json_format import MessageToDict

from bench import samples
from bench.model import CLERK_MODEL, running_model
from bench.speed import SCHEMA, fields
from chunkchef.client import Client
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import inbox, jobs
from tests.support.backends import Deployment
from tests.support.server import Server

ROW_COUNTS = (20, 1_000, 10_000)
INTERFACES = ("gRPC", "JSON", "SDK", "CLI")
MODEL = "openai-compatible/m"
LISTED_JOBS = 100_000
FLAGS = {"checks": "--check"}
RULE = "answer.rows.all(row, size(row) > 0)"
VERIFYING_OFF = {"verify": {"mode": "VERIFY_MODE_OFF"}}, {"verify": "off"}


def seconds(work: Callable[[], object], rounds: int = 1) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return sorted(once() for _ in range(rounds))[(rounds - 1) // 2]


def line(title: str, *cells: object) -> None:
    print(
        "|",
        " | ".join(
            [title, *(f"{cell * 1000:,.0f}" if isinstance(cell, float) else str(cell) for cell in cells)]
        ),
        "|",
    )


def heading(*titles: str) -> None:
    print()
    line(*titles)
    print("|---" * len(titles) + "|")


def sample_folder(rows: int) -> Path:
    """Kept between runs, as LibreOffice takes minutes over the large ones."""
    folder = Path(gettempdir(), "chunkchef-samples", str(rows))
    if not folder.exists():
        samples.write_samples(rows, folder)
    return folder


class Sweep:
    def __init__(self, deployment: Deployment, model: str) -> None:
        self.deployment, self.model = deployment, model
        self.server: Server = deployment.start(command="serve")[0]
        self.client = Client(self.server.grpc_address, api_key=self.server.key)

    def http(self, path: str, body: bytes | None = None, content_type: str = "application/json") -> Any:
        headers = {"Authorization": f"Bearer {self.server.key}", "Content-Type": content_type}
        with urllib.request.urlopen(
            urllib.request.Request(self.server.http_url + path, body, headers)
        ) as reply:
            return json.load(reply)

    def command(self, *arguments: object, embedded: bool = False) -> None:
        where = {"CHUNKCHEF_SERVER": self.server.grpc_address, "CHUNKCHEF_API_KEY": self.server.key}
        command = [Path(sys.executable).with_name("chunkchef"), *map(str, arguments)]
        subprocess.run(
            command,
            env=self.server.environment | ({} if embedded else where),
            check=True,
            capture_output=True,
        )

    def timings(self, path: Path, request: dict[str, Any], options: dict[str, Any]) -> list[float]:
        """`request` changes a raw Create as `options` changes the SDK's and the command line's."""
        request = fields(self.model) | request
        usual = {"prompt": "List the rows.", "model": MODEL, "base_url": self.model, "schema": SCHEMA}
        options = {name: value for name, value in (usual | options).items() if value is not None}
        head = (
            f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'.encode()
        )

        def grpc() -> None:
            job = self.server.run(
                source_urls=[self.server.upload(path.name, path.read_bytes())], **request
            ).job
            assert jobs.status_of(job) == "COMPLETE", (path, job)

        def http() -> None:
            body = head + path.read_bytes() + b"\r\n--edge--\r\n"
            url = self.http("/v1/jobs/upload", body, "multipart/form-data; boundary=edge")["url"]
            create = MessageToDict(pb.CreateJobRequest(source_urls=[url], **request))
            job = self.http("/v1/jobs", json.dumps(create).encode())
            self.http(f"/v1/jobs/{job['id']}?waitSeconds=60")
            assert self.http(f"/v1/jobs/{job['id']}/result")["job"]["status"] == "JOB_STATUS_COMPLETE"

        def sdk() -> None:
            extraction = self.client.extract(path, **options)
            assert extraction.answers or extraction.job.estimate

        def cli() -> None:
            flags = [
                FLAGS.get(name, f"--{name.replace('_', '-')}") + ("" if value is True else f"={value}")
                for name, value in options.items()
            ]
            self.command("extract", path, *flags)

        rounds = 3 if seconds(grpc) < 1.5 else 1
        return [seconds(work, rounds) for work in (grpc, http, sdk, cli)]

    def row(self, title: str, paths: list[Path], request: dict[str, Any], options: dict[str, Any]) -> None:
        line(
            title,
            *(
                " / ".join(f"{each * 1000:,.0f}" for each in self.timings(path, request, options))
                for path in paths
            ),
        )

    def formats(self) -> None:
        self._formats("ms", {}, {})

    def unverified(self) -> None:
        self._formats("Verifying off, ms", *VERIFYING_OFF)

    def _formats(self, title: str, request: dict[str, Any], options: dict[str, Any]) -> None:
        heading(f"{title}: {' / '.join(INTERFACES)}", *(f"{count:,} rows" for count in ROW_COUNTS))
        for path in sorted(sample_folder(ROW_COUNTS[0]).iterdir()):
            paths = [sample_folder(count) / path.name for count in ROW_COUNTS]
            self.row(path.name.partition(".")[2], paths, request, options)

    def features(self) -> None:
        heading("On the CSV", *(f"{count:,} rows" for count in ROW_COUNTS))
        paths = [sample_folder(count) / "table.csv" for count in ROW_COUNTS]
        merge = {"enabled": True}
        for title, request, options in (
            ("No merge", {"merge": {}}, {"merge": "off"}),
            ("Job-wide merge", {"merge": merge | {"scope": "MERGE_SCOPE_JOB"}}, {"merge": "job"}),
            ("`dedupeBy`", {"merge": merge | {"dedupe_by": ["item"]}}, {"dedupe_by": "item"}),
            ("Three runs", {"consensus": {"mode": "CONSENSUS_MODE_THREE_RUNS"}}, {"consensus": 3}),
            ("Evidence", {"evidence": {"enabled": True}}, {"evidence": True}),
            ("Verifying off", *VERIFYING_OFF),
            ("A check on each record", {"checks": [{"name": "c", "rule": RULE}]}, {"checks": f"c: {RULE}"}),
            ("`copyRows`", {"copy_rows": True}, {"copy_rows": True}),
            ("A dry run", {"dry_run": True}, {"dry_run": True}),
        ):
            self.row(title, paths, request, options)

    def stacks(self) -> None:
        counts = (4, 40, 400)
        heading("A PDF of invoices", *(f"{count} pages" for count in counts))
        paths = [self.deployment.folder / f"stack{count}.pdf" for count in counts]
        for path, count in zip(paths, counts, strict=True):
            path.write_bytes(inbox.pdf_of(inbox.stack(count, [1, 3], 20)[0]))
        neural = fields(self.model)["neural"] | {"model": CLERK_MODEL}
        self.row(
            "Divided, by the `invoice` recipe",
            paths,
            {"recipes": ["invoice"], "neural": neural, "prompts": None, "response_schema": None},
            {
                "recipe": "invoice",
                "model": f"openai-compatible/{CLERK_MODEL}",
                "prompt": None,
                "schema": None,
            },
        )

    def ocr(self) -> None:
        heading("A scanned PDF", "1 page", "10 pages")
        paths = [self.deployment.folder / f"scan{pages}.pdf" for pages in (1, 10)]
        for path, pages in zip(paths, (1, 10), strict=True):
            path.write_bytes(samples.scan(pages))
        self.row("Built-in engine", paths, {}, {})
        for title, name in (("Mistral's endpoint", "mistral-ocr-latest"), ("A vision model", "vision")):
            ocr = {
                "provider": "NEURAL_CLIENT_TYPE_MISTRAL",
                "model": name,
                "provider_key": "key",
                "base_url": self.model,
            }
            self.row(
                title,
                paths,
                {"ocr": ocr},
                {"ocr_model": f"mistral/{name}", "ocr_key": "key", "ocr_base_url": self.model},
            )

    def others(self) -> None:
        heading("Other work", "ms")
        line("`chunkchef --help`", seconds(lambda: self.command("--help"), 5))
        extract = [
            "extract",
            "examples/invoice.pdf",
            "--prompt=List.",
            f"--model={MODEL}",
            f"--base-url={self.model}",
        ]
        line(
            "`chunkchef extract` with no server, from cold",
            seconds(lambda: self.command(*extract, embedded=True), 5),
        )
        for megabytes in (5, 50):
            self._large_result(megabytes)
        self._long_list_of_jobs()

    def _large_result(self, megabytes: int) -> None:
        job_id = self.server.run(
            source_urls=[self.server.upload("a.txt", "A line of text.\n" * (megabytes * 62_500))]
        ).job.id
        ways = (
            lambda: self.server.result(job_id),
            lambda: self.http(f"/v1/jobs/{job_id}/result"),
            lambda: self.client.result(job_id),
            lambda: self.command("jobs", "result", job_id),
        )
        line(f"A {megabytes} MB result", " / ".join(f"{seconds(way, 3) * 1000:,.0f}" for way in ways))

    def _long_list_of_jobs(self) -> None:
        self.deployment.query(
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {LISTED_JOBS}) "
            "INSERT INTO jobs "
            "(id, account_id, status, created_at, finished_at, epoch, stalls, cancelled, summary) "
            "SELECT printf('%036d', i), account_id, status, i, i, 1, 0, 0, summary "
            "FROM n, (SELECT * FROM jobs LIMIT 1)"
        )
        ways = (
            lambda: self.server.jobs.List(pb.ListJobsRequest()),
            lambda: self.http("/v1/jobs"),
            lambda: self.client.list_jobs(limit=50),
            lambda: self.command("jobs", "list"),
        )
        line(
            f"List's first page of {LISTED_JOBS:,} jobs",
            " / ".join(f"{seconds(way, 5) * 1000:,.0f}" for way in ways),
        )
        recent = pb.ListJobsRequest(finished_after={"seconds": int(time.time())})
        line(
            "The same with a `finishedAfter` that no job meets, gRPC",
            seconds(lambda: self.server.jobs.List(recent), 5),
        )

        def walk() -> None:
            request = pb.ListJobsRequest(page_size=1000)
            while token := self.server.jobs.List(request).next_page_token:
                request.page_token = token

        line("All its pages, gRPC", seconds(walk))


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    for count in ROW_COUNTS:
        sample_folder(count)
    with TemporaryDirectory() as folder, Deployment(folder) as deployment, running_model(0) as model:
        sweep = Sweep(deployment, model)
        for part in sys.argv[1:] or ["formats", "features", "stacks", "ocr", "others"]:
            getattr(sweep, part)()


if __name__ == "__main__":
    main()
