"""ChunkChef beside its peers, on the same files and the same simulated model. Run it on an idle machine.

make bench      or      python -m bench.speed DATA [WORKLOAD...]
"""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import psutil
import uvloop
from bpe_openai import get_encoding

from bench.model import BANK_MODEL, answer, running_model
from chunkchef.service import reading
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import bank_exports, jobs
from tests.support.server import Server
from tests.support.simulator import Simulator

PEERS_PYTHON = ".venv-peers/bin/python"
PEERS = {"usual": "markitdown", "fastest": "xberg"}
LONG_LIST = "longlists/ifta_mileage_by_vehicle_001.pdf"
ROUNDS = 5
BATCH_FILES = 500
AT_ONCE = 32
# As the SDK sends them.
UPLOADS_AT_ONCE = 8
MANY_ROWS = 100_000
MIB = 1 << 20
MB = 1_000_000
# Every cell of every record is checked.
_RECORD = {"type": "object", "additionalProperties": {"type": ["string", "null"]}}
SCHEMA = json.dumps(
    {"type": "object", "properties": {"rows": {"type": "array", "items": _RECORD}}, "required": ["rows"]}
)
_TRANSACTION = {
    "type": "object",
    "properties": {"date": {"type": "string"}, "text": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["date", "text", "amount"],
    "additionalProperties": False,
}
BANK_SCHEMA = json.dumps(
    {"type": "object", "properties": {"rows": {"type": "array", "items": _TRANSACTION}}, "required": ["rows"]}
)


def fields(base_url: str, key: str = "key") -> dict[str, Any]:
    neural = {
        "type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE",
        "model": "m",
        "base_url": base_url,
        "api_key": key,
    }
    return {
        "prompts": ["List the rows."],
        "neural": neural,
        "merge": {"enabled": True},
        "response_schema": SCHEMA,
    }


def processes_of(server: Server) -> list[psutil.Process]:
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(server: Server) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes_of(server))


def memory_of(server: Server) -> tuple[int, int]:
    """PSS, which counts once what the workers share since their fork, and RSS, which counts it in each."""
    infos = []
    for process in processes_of(server):
        # A worker ends after a large task.
        with suppress(psutil.NoSuchProcess):
            infos.append(process.memory_full_info())
    return sum(info.pss for info in infos), sum(info.rss for info in infos)


def many_rows(server: Server, base_url: str, count: int, **options: Any) -> tuple[float, int, int]:
    """The CPU, peak PSS and peak RSS of a bank's CSV, from its upload until the merged answer is read."""
    records = bank_exports.transactions(count)
    data = bank_exports.as_csv(bank_exports.rows_of(records, bank_exports.debit_and_credit))
    request = fields(base_url) | {"response_schema": BANK_SCHEMA} | options
    request["neural"]["model"] = BANK_MODEL

    def run() -> Any:
        job = server.wait(server.create(source_urls=[server.upload("bank.csv", data)], **request).id)
        return server.result(job.id, view=pb.RESULT_VIEW_MERGED)

    start, samples = cpu_seconds(server), []
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        while not wait([running], timeout=0.05).done:
            samples.append(memory_of(server))
    result, cpu = running.result(), cpu_seconds(server) - start
    assert jobs.status_of(result.job) == "COMPLETE", result.job
    assert jobs.merged_rows(result) == records
    return cpu, *map(max, zip(*samples, strict=True))


class Bench:
    def __init__(self, data: Path, server: Server, instant: str) -> None:
        self.server, self.instant, self.long_list = server, instant, data / LONG_LIST
        # One receipt has words in a picture, which we read by OCR and the peers leave out.
        pdfs = sorted((data / "corpus/invoices").glob("*.pdf"))
        self.invoices = [
            path for path in pdfs if not reading.read(path, path.name, reading.ReadOptions()).needs
        ]
        listed = server.run(source_urls=self.upload([self.long_list]), **fields(instant))
        self.chunk_chars = len(listed.ocr[0].content) // len(listed.llm)
        server.run(source_urls=self.upload(self.invoices), **fields(instant))

    def upload(self, paths: list[Path]) -> list[str]:
        with ThreadPoolExecutor(UPLOADS_AT_ONCE) as threads:
            # Files with the same bytes would be asked about once, so each ends in a PDF comment of its own.
            datas = [path.read_bytes() + b"\n%% %d\n" % number for number, path in enumerate(paths)]
            names = [f"{number}-{path.name}" for number, path in enumerate(paths)]
            return list(threads.map(self.server.upload, names, datas))

    def many(self, count: int) -> list[Path]:
        return list(islice(cycle(self.invoices), count))

    def peer(self, name: str, workload: str, base_url: str, paths: list[Path]) -> dict[str, float]:
        command = [PEERS_PYTHON, "-W", "ignore", "bench/peer.py", PEERS[name], workload, base_url]
        return json.loads(subprocess.check_output([*command, str(self.chunk_chars), *paths]))

    def finish(self, sources: list[str], base_url: str) -> Any:
        job = self.server.wait(self.server.create(source_urls=sources, **fields(base_url)).id)
        assert jobs.status_of(job) == "COMPLETE", job
        return self.server.result(job.id, view=pb.RESULT_VIEW_MERGED)

    def long(self) -> None:
        with running_model(1) as model:
            ours = []
            for _ in range(ROUNDS):
                sources, started = self.upload([self.long_list]), time.perf_counter()
                result = self.finish(sources, model)
                ours.append(time.perf_counter() - started)
            print(
                f"Long list, 1 s model: ours {median(ours):.2f} s, {len(jobs.merged_rows(result))} table rows"
            )
            for name in PEERS:
                runs = [self.peer(name, "together", model, [self.long_list]) for _ in range(3)]
                wall = median(run["wall"] for run in runs)
                ratio = (wall - 1) / (median(ours) - 1)
                print(
                    f"  {name} {wall:.2f} s, {runs[0]['records']} table rows: {ratio:.1f}x beyond the model"
                )

    def batch(self) -> None:
        paths, jobs_ms, uploads_ms = self.many(BATCH_FILES), [], []
        for _ in range(3):
            start = cpu_seconds(self.server)
            sources = self.upload(paths)
            uploaded = cpu_seconds(self.server)
            self.finish(sources, self.instant)
            uploads_ms.append((uploaded - start) * 1000 / BATCH_FILES)
            jobs_ms.append((cpu_seconds(self.server) - uploaded) * 1000 / BATCH_FILES)
        ours, upload = median(jobs_ms), median(uploads_ms)
        print(f"{BATCH_FILES} invoices, CPU a file: ours {ours:.1f} ms, and {upload:.1f} ms for its upload")
        for name in PEERS:
            runs = [
                self.peer(name, "together", self.instant, paths) for _ in range(3 if name == "fastest" else 1)
            ]
            theirs = median(run["cpu"] for run in runs) * 1000 / BATCH_FILES
            print(f"  {name} {theirs:.1f} ms: {theirs / ours:.1f}x, {theirs / (ours + upload):.2f}x with it")

    def http(self) -> aiohttp.ClientSession:
        headers = {"Authorization": f"Bearer {self.server.key}"}
        connector = aiohttp.TCPConnector(limit=0)
        return aiohttp.ClientSession(
            self.server.http_url, headers=headers, connector=connector, raise_for_status=True
        )

    async def http_job(
        self, http: aiohttp.ClientSession, name: str, data: bytes, request: dict[str, Any]
    ) -> None:
        form = aiohttp.FormData()
        form.add_field("file", data, filename=name)
        upload = await (await http.post("/v1/jobs/upload", data=form)).json()
        job = await (await http.post("/v1/jobs", json=request | {"sourceUrls": [upload["url"]]})).json()
        await (await http.get(f"/v1/jobs/{job['id']}?waitSeconds=60")).read()
        result = await (await http.get(f"/v1/jobs/{job['id']}/result")).json()
        assert result["job"]["status"] == "JOB_STATUS_COMPLETE", result["job"]

    def singles(self) -> None:
        async def run() -> None:
            left = iter(self.many(1000))

            async def client() -> None:
                for path in left:
                    await self.http_job(http, path.name, contents[path], fields(self.instant))

            async with self.http() as http:
                await asyncio.gather(*(client() for _ in range(AT_ONCE)))

        contents, started = {path: path.read_bytes() for path in self.invoices}, time.perf_counter()
        uvloop.run(run())
        ours = 1000 / (time.perf_counter() - started)
        print(f"One-invoice jobs, {AT_ONCE} at once, through the gateway: ours {ours:.0f} a second")
        rates = {
            name: 200 / self.peer(name, "singles", self.instant, self.many(200))["wall"] for name in PEERS
        }
        for name, rate in rates.items():
            print(f"  {name} {rate:.1f} a second: {ours / rate:.1f}x")

    def idle(self) -> None:
        times = []
        for source in self.upload([Path("examples/invoice.pdf")] * 50):
            time.sleep(0.05)
            started = time.perf_counter()
            self.server.wait(self.server.create(source_urls=[source], **fields(self.instant)).id)
            times.append((time.perf_counter() - started) * 1000)
        print(f"One page, idle server: median {median(times):.0f} ms")

    def busy(self) -> None:
        async def poll() -> None:
            async with self.http() as http:
                while True:
                    for job_id in (finished, running.id):
                        started = time.perf_counter()
                        job = await (await http.get(f"/v1/jobs/{job_id}")).json()
                        times.append((time.perf_counter() - started) * 1000)
                    if job["finishedAt"]:
                        return
                    await asyncio.sleep(0.01)

        finished, times = self.finish(self.upload(self.many(1)), self.instant).job.id, []
        sources = self.upload([self.long_list] * 20 + self.many(BATCH_FILES))
        running = self.server.create(source_urls=sources, **fields(self.instant))
        uvloop.run(poll())
        p99 = quantiles(times, n=100)[-1]
        figures = f"median {median(times):.1f} ms, p99 {p99:.0f} ms of {len(times)}"
        print(f"Get through the gateway while both cores convert: {figures}")

    def waiting(self) -> None:
        async def run(model: str) -> None:
            async with self.http() as http:
                work = asyncio.gather(
                    *(
                        self.http_job(http, path.name, contents[path], fields(model, f"key{number % 250}"))
                        for number, path in enumerate(self.many(1000))
                    )
                )
                while not (await asyncio.wait([work], timeout=0.5))[0]:
                    memory.append(sum(each.memory_info().rss for each in processes_of(self.server)) / MIB)
                await work

        contents, memory = {path: path.read_bytes() for path in self.invoices}, []
        with running_model(5) as model:
            started = time.perf_counter()
            uvloop.run(run(model))
            wall = time.perf_counter() - started
        figures = f"{wall:.1f} s, {max(memory):.0f} MiB in all processes"
        print(f"1,000 jobs, 5 s model, 250 keys: {figures}")

    def rows(self) -> None:
        variants = {"": {}, ", evidence": {"evidence": {"enabled": True}}, ", copied": {"copy_rows": True}}
        for name, options in variants.items():
            # A new server each time, since a process keeps much of the memory that it once needed.
            with TemporaryDirectory() as folder, Server(folder) as server:
                idle = memory_of(server)[0]
                cpu, pss, rss = many_rows(server, self.instant, MANY_ROWS, **options)
            figures = f"{cpu:.1f} CPU-s, {pss // MB} MB PSS ({idle // MB} idle), {rss // MB} MB RSS"
            print(f"{MANY_ROWS:,} rows, verified and merged{name}: {figures}")

    def tokens(self) -> None:
        count = get_encoding("o200k_base").encode
        for title, paths in (("an invoice", self.invoices), ("the long list", [self.long_list])):
            figures = {}
            for name in ("ours", *PEERS):
                with Simulator(answer=answer) as simulator:
                    if name == "ours":
                        self.finish(self.upload(paths), simulator.base_url)
                    else:
                        self.peer(name, "cold", simulator.base_url, paths)
                sent = sum(len(count(call.system + call.message)) for call in simulator.calls)
                figures[name] = f"{name} {sent // len(paths):,}"
            print(f"Tokens sent for {title}: {', '.join(figures.values())}")


def main() -> None:
    workloads = sys.argv[2:] or ["long", "batch", "singles", "idle", "busy", "waiting", "rows", "tokens"]
    sys.stdout.reconfigure(line_buffering=True)
    with TemporaryDirectory() as folder, Server(folder) as server, running_model(0) as instant:
        bench = Bench(Path(sys.argv[1]), server, instant)
        for workload in workloads:
            getattr(bench, workload)()


if __name__ == "__main__":
    main()
