"""The gateway's own CPU for a Get and for a large Result, and the longest stall that the Result causes.

The peer answers from memory, so the figures are the gateway's alone: `python bench/gateway_cost.py`.
"""

import asyncio
import multiprocessing
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPConnection

import grpc
import uvloop
from google.protobuf import json_format

from chunkchef.gateway.server import running_gateway
from chunkchef.gateway.settings import GatewaySettings
from chunkchef.v1.job_pb2 import JOB_STATUS_COMPLETE, Job
from chunkchef.v1.result_pb2 import EVIDENCE_MATCH_EXACT, JobResult

GETS = 2000
CITATIONS = 300_000
TEXT_BYTES = 10_000_000
JOB_ID = "3f2c1f0e-6a55-4a4b-9d0e-7a1b2c3d4e5f"

_peers: list[grpc.Server] = []


def build_job() -> Job:
    job = Job(id=JOB_ID, account_id=JOB_ID, status=JOB_STATUS_COMPLETE, progress={}, usage={}, review={})
    job.created_at.GetCurrentTime()
    job.finished_at.GetCurrentTime()
    return job


def build_result() -> JobResult:
    result = JobResult(job=build_job(), ocr=[{"content": "| a | 12 |\n" * (TEXT_BYTES // 11)}])
    citations = result.merged.add().evidence.citations
    for index in range(CITATIONS):
        citations.add(
            field=f"items[{index}].amount",
            match=EVIDENCE_MATCH_EXACT,
            file=f"upload://{JOB_ID}/statement.pdf",
            page=index // 200 + 1,
            quote="1,234.50",
            box={"x": 0.8123, "y": index % 200 / 200, "width": 0.0712, "height": 0.0123},
        )
    return result


def start_peer() -> tuple[int, int]:
    job, result = build_job().SerializeToString(), build_result().SerializeToString()
    handlers = {
        "Get": grpc.unary_unary_rpc_method_handler(lambda *_: job),
        "Result": grpc.unary_unary_rpc_method_handler(lambda *_: result),
    }
    service = grpc.method_handlers_generic_handler("chunkchef.v1.JobService", handlers)
    server = grpc.server(ThreadPoolExecutor(2), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    _peers.append(server)
    return port, len(result)


def get_jobs(address: str) -> None:
    connection = HTTPConnection(address)
    for _ in range(GETS):
        connection.request("GET", f"/v1/jobs/{JOB_ID}", headers={"Authorization": "Bearer key"})
        assert b"JOB_STATUS_COMPLETE" in connection.getresponse().read()


def get_result(address: str) -> int:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return len(opener.open(f"http://{address}/v1/jobs/{JOB_ID}/result").read())


async def longest_stall_seconds(work: asyncio.Future[int]) -> float:
    """In the loop's own CPU time, so that other programs on the machine do not count."""
    longest = 0.0
    while not work.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.thread_time() - before)
    return longest


async def main() -> None:
    loop = asyncio.get_running_loop()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as outside:
        port, wire_bytes = await loop.run_in_executor(outside, start_peer)
        settings = GatewaySettings(http_addr="127.0.0.1:0", grpc_addr=f"127.0.0.1:{port}")
        async with running_gateway(settings) as address:
            began = time.process_time()
            await loop.run_in_executor(outside, get_jobs, address)
            print(f"Get: {(time.process_time() - began) / GETS * 1000:.2f} ms of CPU")

            began = time.process_time()
            download = loop.run_in_executor(outside, get_result, address)
            stall = await longest_stall_seconds(download)
            print(
                f"Result, {wire_bytes / 1e6:.0f} MB as protobuf, {download.result() / 1e6:.0f} MB as JSON: "
                f"{time.process_time() - began:.2f} s of CPU, longest stall {stall * 1000:.0f} ms"
            )
    result = build_result()
    began = time.process_time()
    json_format.MessageToJson(result, indent=None, always_print_fields_with_no_presence=True)
    print(f"The same Result by json_format: {time.process_time() - began:.2f} s of CPU, in one stall")


if __name__ == "__main__":
    uvloop.run(main())
