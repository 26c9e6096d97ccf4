"""What the gateway does when its peer or its client fails."""

import asyncio
import io
import json
import logging

import grpc
import pytest

from chunkchef.gateway.errors import HTTP_STATUS
from chunkchef.v1.job_pb2 import Job
from chunkchef.v1.result_pb2 import JobResult
from tests.support.gateways import gateway_session, raw_request, scripted_peer


async def test_every_grpc_error_keeps_its_code_and_gets_its_status():
    async def fail(request, context):
        await context.abort(grpc.StatusCode[request.id], "because ü")

    seen = {}
    async with scripted_peer(Get=fail) as peer, gateway_session(peer) as (http, _):
        for code in set(grpc.StatusCode) - {grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE}:
            reply = await http.get(f"/v1/jobs/{code.name}")
            assert await reply.json() == {"code": code.value[0], "message": "because ü", "details": []}
            assert reply.status == HTTP_STATUS[code]
            seen[code.name] = reply.status
    assert (seen["RESOURCE_EXHAUSTED"], seen["FAILED_PRECONDITION"], seen["INTERNAL"]) == (429, 400, 500)


async def test_a_service_that_is_down_gives_503_until_it_is_back():
    async with scripted_peer() as peer:
        pass
    async with gateway_session(peer) as (http, _):
        for path in ("/v1/account", "/v1/jobs/a/watch", "/healthz"):
            reply = await http.get(path)
            assert (reply.status, (await reply.json())["code"]) == (503, 14)
            assert peer not in await reply.text()
        upload = await http.post("/v1/jobs/upload", data={"file": io.BytesIO(b"text")})
        assert (upload.status, set(await upload.json())) == (503, {"code", "message"})
        assert (await http.get("/")).status == 200

        async with scripted_peer(port=int(peer.split(":")[1])):
            while (await http.get("/v1/account")).status == 503:
                await asyncio.sleep(0.02)
            assert (await (await http.get("/v1/account")).json())["name"] == "scripted"


async def test_only_the_services_own_cause_of_a_503_is_passed_on():
    async def fail(request, context):
        trailers = (("chunkchef-error", "1"),) if request.id == "own" else ()
        await context.abort(grpc.StatusCode.UNAVAILABLE, "the disk is full", trailers)

    async with scripted_peer(Get=fail) as peer, gateway_session(peer) as (http, _):
        own, proxys = [await (await http.get(f"/v1/jobs/{whose}")).json() for whose in ("own", "proxys")]
    assert own["message"] == "the disk is full"
    assert "disk" not in proxys["message"]


async def test_an_error_in_mid_stream_is_the_last_line():
    async def watch(request, context):
        yield Job(id=request.id)
        await context.abort(grpc.StatusCode.NOT_FOUND, "deleted")

    async with scripted_peer(Watch=watch) as peer, gateway_session(peer) as (http, _):
        reply = await http.get("/v1/jobs/a/watch")
        first, last = [json.loads(line) async for line in reply.content]
    assert (reply.status, first["result"]["id"]) == (200, "a")
    assert last == {"error": {"code": 5, "message": "deleted", "details": []}}


@pytest.mark.parametrize("path", ["/v1/jobs/a?waitSeconds=60", "/v1/jobs/a/watch"])
async def test_a_client_that_leaves_cancels_its_call(path):
    began, cancelled = asyncio.Event(), asyncio.Event()

    async def wait(request, context):
        began.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    async def watch(request, context):
        yield Job()
        await wait(request, context)

    async with scripted_peer(Get=wait, Watch=watch) as peer, gateway_session(peer) as (_, address):
        async with raw_request(address, [f"GET {path} HTTP/1.1"]):
            await began.wait()
            assert not cancelled.is_set()
        await asyncio.wait_for(cancelled.wait(), 30)


async def test_a_result_far_over_grpcs_default_size_comes_whole():
    text = "Ünïcode | row\n" * 1_500_000

    async def result(request, context):
        return JobResult(ocr=[{"content": text}], merged=[{"evidence": {"citations": [{"page": 3}] * 5000}}])

    async with scripted_peer(Result=result) as peer, gateway_session(peer) as (http, _):
        reply = await (await http.get("/v1/jobs/a/result")).json()
    assert reply["ocr"][0]["content"] == text
    assert [citation["page"] for citation in reply["merged"][0]["evidence"]["citations"]] == [3] * 5000


async def test_a_malformed_request_leaves_no_key_in_the_log(caplog):
    caplog.set_level(logging.DEBUG)
    head = ["GET /v1/account?key=sk-secret HTTP/1.1", "Authorization: Bearer sk-secret\x01"]
    async with scripted_peer() as peer, gateway_session(peer) as (http, address):
        await http.get("/v1/account")
        async with raw_request(address, head) as (reader, _):
            assert b" 400 " in await reader.readline()
    assert "sk-secret" not in caplog.text
