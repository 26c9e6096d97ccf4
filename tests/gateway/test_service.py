"""Plain HTTP through a gateway to the real service."""

import io
import json
from pathlib import Path

import aiohttp
import jsonschema
import pytest

from chunkchef.gateway.openapi import build_document
from tests.support.gateways import gateway_session, raw_request
from tests.support.server import Server
from tests.support.simulator import Simulator

INVOICE = Path(__file__).resolve().parents[2] / "examples" / "invoice.pdf"
NO_JOB = "/v1/jobs/00000000-0000-4000-8000-000000000000"
UPLOAD_HEAD = ["POST /v1/jobs/upload HTTP/1.1", "Content-Type: multipart/form-data; boundary=edge"]
FILE_HEAD = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'


@pytest.fixture
async def http(server):
    async with gateway_session(server.grpc_address, server.key) as (session, _):
        yield session


@pytest.fixture
def simulator():
    with Simulator() as running:
        yield running


async def conforming(reply, schema_name):
    body = await reply.json()
    assert reply.status == 200, body
    jsonschema.validate(body, build_document() | {"$ref": f"#/components/schemas/{schema_name}"})
    return body


async def upload(http, name, data):
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("any", io.BytesIO(data), filename=name)
    return await http.post("/v1/jobs/upload", data=form)


async def create(http, simulator):
    stored = await (await upload(http, "invoice.pdf", INVOICE.read_bytes())).json()
    assert stored == {"url": stored["url"], "name": "invoice.pdf", "size_bytes": INVOICE.stat().st_size}
    request = {
        "source_urls": [stored["url"]],
        "prompts": ["List the rows."],
        "neural": {
            "type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE",
            "model": "m",
            "baseUrl": simulator.base_url,
        },
        "merge": {"enabled": True},
        "evidence": {"enabled": True},
    }
    return await conforming(await http.post("/v1/jobs", json=request), "Job")


async def test_upload_create_wait_result_page_and_delete(http, simulator):
    path = f"/v1/jobs/{(await create(http, simulator))['id']}"
    job = await conforming(await http.get(path, params={"waitSeconds": 60}), "Job")
    assert (job["status"], job["error"], job["webhook"]) == ("JOB_STATUS_COMPLETE", "", None)
    assert (job["usage"]["modelCalls"], type(job["usage"]["inputTokens"])) == (1, str)

    result = await conforming(await http.get(f"{path}/result"), "JobResult")
    assert json.loads(result["merged"][0]["content"])["rows"][1]["Item"] == "Oak cutting board"
    merged = await conforming(await http.get(f"{path}/result?view=RESULT_VIEW_MERGED"), "JobResult")
    assert (merged["ocr"], merged["merged"]) == ([], result["merged"])

    query = {"status": "JOB_STATUS_COMPLETE", "finished_after": "2020-01-01T00:00:00+02:00", "pageSize": 1}
    listed = await conforming(await http.get("/v1/jobs", params=query), "ListJobsResponse")
    assert [each["id"] for each in listed["jobs"]] == [job["id"]]

    page = await http.get(f"{path}/page?page=1")
    magic = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}[page.content_type]
    assert (await page.read()).startswith(magic)

    assert await (await http.delete(path)).json() == {}
    assert (await http.get(path)).status == 404


async def test_watch_sends_each_line_as_it_happens(http, simulator):
    simulator.latency = 600
    path = f"/v1/jobs/{(await create(http, simulator))['id']}"
    watch = await http.get(f"{path}/watch")
    assert json.loads(await watch.content.readline())["result"]["finishedAt"] is None
    await conforming(await http.post(f"{path}/cancel"), "Job")
    *_, last = [json.loads(line)["result"] async for line in watch.content]
    assert (last["status"], last["error"]) == ("JOB_STATUS_FAILED", "cancelled")


@pytest.mark.parametrize(
    ("request_line", "body", "status", "code", "message"),
    [
        ("GET /v1/nothing", None, 404, 5, "/v1/nothing"),
        ("PUT /v1/jobs", None, 405, 12, "GET,POST"),
        ("GET /v1/jobs/upload", None, 405, 12, "POST"),
        (f"GET {NO_JOB}", None, 404, 5, ""),
        (f"GET {NO_JOB}/watch", None, 404, 5, ""),
        (f"GET {NO_JOB}?wait=5", None, 400, 3, 'unknown query parameter "wait"'),
        (f"GET {NO_JOB}?waitSeconds=soon", None, 400, 3, "waitSeconds"),
        (f"GET {NO_JOB}/result?view=MERGED", None, 400, 3, 'unknown value "MERGED" for view'),
        (f"POST {NO_JOB}/cancel", '{"force": true}', 400, 3, 'unknown field "force"'),
        ("GET /v1/jobs?status=99", None, 400, 3, "unknown value"),
        ("GET /v1/jobs?finishedAfter=2026-02-30T00:00:00Z", None, 400, 3, "finishedAfter"),
        ("POST /v1/jobs?title=a", "{}", 400, 3, 'unknown query parameter "title"'),
        ("POST /v1/jobs", "{", 400, 3, "not valid JSON"),
        ("POST /v1/jobs", "{}", 400, 3, "sourceUrls"),
    ],
)
async def test_every_refusal_has_the_same_shape(http, request_line, body, status, code, message):
    reply = await http.request(*request_line.split(), data=body)
    error = await reply.json()
    assert (reply.status, error) == (status, {"code": code, "message": error["message"], "details": []})
    assert message in error["message"]


async def test_blank_filters_select_everything(http):
    await conforming(
        await http.get("/v1/jobs?status=&finishedAfter=&pageSize=&pageToken="), "ListJobsResponse"
    )


@pytest.mark.parametrize("key", ["wrong", "ключ"])
async def test_a_wrong_key_is_401_except_where_none_is_needed(server, key):
    async with gateway_session(server.grpc_address, key) as (http, _):
        for reply in (await http.get("/v1/jobs"), await http.get(f"{NO_JOB}/watch")):
            assert (reply.status, (await reply.json())["code"]) == (401, 16)
        for reply in (await upload(http, "a.txt", b"text"), await http.post("/v1/jobs/upload")):
            assert (reply.status, set(await reply.json())) == (401, {"code", "message"})
        for path in ("/healthz", "/openapi.json", "/"):
            assert (await http.get(path)).status == 200


@pytest.mark.parametrize("expect", [[], ["Expect: 100-continue"]])
async def test_a_wrong_key_is_refused_before_the_body_is_sent(server, expect):
    head = [*UPLOAD_HEAD, *expect, "Authorization: Bearer wrong", "Content-Length: 1000"]
    async with raw_request(server.http_url, head) as (reader, _):
        assert b" 401 " in await reader.readline()


async def test_the_services_reason_survives_a_refusal_in_mid_upload(http):
    for _ in range(20):
        reply = await upload(http, " ", bytes(3_000_000))
        assert (reply.status, "name" in (await reply.json())["message"]) == (400, True)


async def test_a_json_body_over_the_limit_is_refused_naming_it(server):
    async with gateway_session(server.grpc_address, server.key, max_recv_msg_bytes=100) as (http, _):
        reply = await http.post("/v1/jobs", json={"title": "a" * 100})
        assert (reply.status, "100 bytes" in (await reply.json())["message"]) == (429, True)


async def test_only_a_whole_upload_within_the_limit_is_stored(tmp_path):
    limit = 2 * 1024 * 1024

    def stored_sizes():
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        return [len(data) for path in files if (data := path.read_bytes()).startswith(b"payload")]

    with Server(tmp_path, max_recv_msg_bytes=limit) as server:
        async with gateway_session(server.grpc_address, server.key, max_recv_msg_bytes=limit) as (http, _):
            assert (await upload(http, "over.txt", b"payload".ljust(limit + 1))).status == 413
            for _ in range(10):
                reply = await http.post(
                    "/v1/jobs/upload",
                    data=FILE_HEAD + b"payload".ljust(limit // 3),
                    headers=dict([UPLOAD_HEAD[1].split(": ")]),
                )
                assert reply.status == 400
            exact = await upload(http, "exact.txt", b"payload".ljust(limit))
            assert (await exact.json())["size_bytes"] == limit
    assert stored_sizes() == [limit]
