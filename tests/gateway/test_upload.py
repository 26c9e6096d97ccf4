"""The multipart upload, against a peer that records each stream and whether it was closed or cancelled."""

import asyncio
import io
import json
import random
from types import SimpleNamespace

import pytest

from chunkchef.v1.job_service_pb2 import UploadResponse
from tests.support.gateways import gateway_session, raw_request, scripted_peer

LIMIT_BYTES = 1024 * 1024
HEAD = ["POST /v1/jobs/upload HTTP/1.1", "Content-Type: multipart/form-data; boundary=edge"]
CLOSING = b"--edge--\r\n"


def part(data, disposition='name="any"; filename="a.txt"'):
    return b"--edge\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % (disposition.encode(), data)


@pytest.fixture
async def gateway():
    seen = SimpleNamespace(streams=asyncio.Queue())

    async def upload(messages, context):
        stream = SimpleNamespace(name="", data=b"", ended=asyncio.Event())
        context.add_done_callback(lambda _: stream.ended.set())
        seen.streams.put_nowait(stream)
        async for message in messages:
            stream.name, stream.data = stream.name or message.name, stream.data + message.data
        return UploadResponse(url="upload://id/name", name=stream.name, size_bytes=len(stream.data))

    async def post(body, chunked=False, **query):
        async def pieces():
            yield body

        headers = dict([HEAD[1].split(": ")])
        data = pieces() if chunked else io.BytesIO(body)
        reply = await seen.http.post("/v1/jobs/upload", data=data, headers=headers, params=query)
        return reply.status, await reply.json()

    async with (
        scripted_peer(Upload=upload) as peer,
        gateway_session(peer, max_recv_msg_bytes=LIMIT_BYTES, max_file_bytes=2 * LIMIT_BYTES) as (
            seen.http,
            seen.address,
        ),
    ):
        seen.post = post
        yield seen


@pytest.mark.parametrize("size", [0, 1, 256 * 1024, LIMIT_BYTES])
@pytest.mark.parametrize("chunked", [False, True])
async def test_a_file_of_up_to_the_limit_arrives_byte_for_byte(gateway, size, chunked):
    data = (b"\r\n--edg\r\n" + random.Random(size).randbytes(size))[:size]
    body = part(b"a note", 'name="note"') + part(data) + part(b"more", 'name="after"') + CLOSING
    reply = await gateway.post(body, chunked)
    assert reply == (200, {"url": "upload://id/name", "name": "a.txt", "size_bytes": size})
    assert gateway.streams.get_nowait().data == data


@pytest.mark.filterwarnings("ignore::aiohttp.BadContentDispositionHeader")
@pytest.mark.parametrize("name", ["счёт №5.pdf", "a; b; c=d.pdf", "100% (copy).pdf", "a,b.pdf"])
async def test_the_files_name_is_kept(gateway, name):
    _, reply = await gateway.post(part(b"text", f'name="file"; filename="{name}"') + CLOSING)
    assert reply["name"] == name


async def test_an_encoded_name_wins_over_its_ascii_stand_in(gateway):
    disposition = "name=file; filename=f_r.pdf; filename*=utf-8''f%C3%BCr.pdf"
    _, reply = await gateway.post(part(b"text", disposition) + CLOSING)
    assert reply["name"] == "für.pdf"


@pytest.mark.parametrize("chunked", [False, True])
async def test_one_byte_more_is_refused_naming_the_limit(gateway, chunked):
    status, error = await gateway.post(part(bytes(LIMIT_BYTES + 1)) + CLOSING, chunked)
    assert (status, error["code"], set(error)) == (413, 8, {"code", "message"})
    assert f"{LIMIT_BYTES} bytes (CHUNKCHEF_MAX_RECV_MSG_BYTES)" in error["message"]


@pytest.mark.parametrize("chunked", [False, True])
async def test_allow_large_raises_the_limit_to_that_of_any_file(gateway, chunked):
    _, reply = await gateway.post(part(bytes(2 * LIMIT_BYTES)) + CLOSING, chunked, allowLarge="true")
    assert reply["size_bytes"] == 2 * LIMIT_BYTES
    status, error = await gateway.post(part(bytes(2 * LIMIT_BYTES + 1)) + CLOSING, chunked, allowLarge="true")
    assert status == 413
    assert f"{2 * LIMIT_BYTES} bytes (CHUNKCHEF_MAX_FILE_BYTES)" in error["message"]


@pytest.mark.parametrize("expect", [[], ["Expect: 100-continue"]])
async def test_a_declared_size_over_the_limit_is_refused_before_the_body(gateway, expect):
    async with raw_request(gateway.address, [*HEAD, *expect, f"Content-Length: {2**40}"]) as (reader, _):
        assert b" 413 " in await reader.readline()
    assert gateway.streams.empty()


async def test_a_client_that_waits_for_100_continue_gets_it(gateway):
    body = part(b"text") + CLOSING
    head = [*HEAD, "Expect: 100-continue", f"Content-Length: {len(body)}", "Connection: close"]
    async with raw_request(gateway.address, head) as (reader, writer):
        assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
        writer.write(body)
        assert json.loads((await reader.read()).split(b"\r\n\r\n")[1])["size_bytes"] == 4


async def test_the_file_is_passed_on_while_it_still_comes_and_dropped_if_the_client_leaves(gateway):
    async with raw_request(gateway.address, [*HEAD, f"Content-Length: {LIMIT_BYTES}"], part(bytes(900_000))):
        stream = await asyncio.wait_for(gateway.streams.get(), 30)
        assert not stream.ended.is_set()
    await asyncio.wait_for(stream.ended.wait(), 30)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "malformed or broken off"),
        (part(b"cut off")[:-2], "malformed or broken off"),
        (part(b"cut off"), "malformed or broken off"),
        (part(b"cut off") + b"--edge", "malformed or broken off"),
        (part(b"cut off") + b"--edge\r\n", "malformed or broken off"),
        (part(b"cut off") + b"--edge\r\nContent-Dispos", "malformed or broken off"),
        (CLOSING, "no file"),
        (part(b"text", 'name="file"') + CLOSING, "no file"),
        (part(b"one") + part(b"two") + CLOSING, "more than one file"),
    ],
    ids=range(9),
)
async def test_a_body_that_is_not_one_whole_file_is_refused(gateway, body, message):
    status, error = await gateway.post(body)
    assert (status, error["code"]) == (400, 3)
    assert message in error["message"]
    assert gateway.streams.empty()


async def test_a_body_that_is_not_multipart_is_told_how_to_be(gateway):
    reply = await gateway.http.post("/v1/jobs/upload", data=b"%PDF")
    assert (reply.status, "multipart/form-data" in (await reply.json())["message"]) == (400, True)
