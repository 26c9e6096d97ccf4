import asyncio
import json
import socket
from contextlib import closing
from ipaddress import ip_network

import pytest
from msgspec.structs import replace

from chunkchef.service.outbound import guarded_session
from chunkchef.service.providers import ProviderError
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import ONE_PER_PROTOCOL, REMOTE, TABLE_ANSWER, endpoint_at, question


def delta(content=None, finish=None, **fields):
    return {"choices": [{"delta": {"content": content, **fields}, "finish_reason": finish}]}


@pytest.mark.parametrize("provider", REMOTE)
async def test_every_call_is_streamed_and_still_counted(sim, ask, ledger, provider):
    assert (await ask(provider)).content == TABLE_ANSWER
    (call,), (usage,) = sim.calls, ledger.usages
    assert call.streams
    assert (usage.input_tokens, usage.output_tokens) == (call.input_tokens, 16)


@pytest.mark.parametrize(
    ("provider", "events"),
    [
        ("OPENROUTER", [b": OPENROUTER PROCESSING\n\n", delta("ans"), delta("wer", "stop")]),
        ("OPENAI", [{"choices": [], "prompt_filter_results": []}, delta("answer"), delta(finish="stop")]),
        ("DEEPSEEK", [b"\n\n", delta(reasoning_content="hm"), delta("answer", "stop"), delta()]),
        ("MISTRAL", [delta([{"type": "thinking", "thinking": []}]), delta("answer", "stop")]),
        (
            "ANTHROPIC",
            [
                {"delta": {"type": "thinking_delta", "thinking": "hm"}},
                {"delta": {"type": "text_delta", "text": "answer"}},
                {"delta": {"stop_reason": "end_turn"}},
            ],
        ),
    ],
)
async def test_the_answer_is_found_in_each_providers_stream(sim, ask, provider, events):
    sim.fault = faults.always(faults.events(*events))
    assert (await ask(provider)).content == "answer"


async def test_a_mislabelled_stream_that_comes_byte_by_byte_is_read(sim, providers, ledger):
    events = [json.dumps(each, ensure_ascii=False) for each in (delta("发"), delta("票", "stop"))]

    async def trickle(reader, writer):
        with closing(writer):
            await reader.read(65536)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n")
            for byte in f"data:{events[0]}\r\n\r\ndata: {events[1]}".encode():
                writer.write(bytes([byte]))
                await asyncio.sleep(0.001)

    async with await asyncio.start_server(trickle, "127.0.0.1") as server:
        endpoint = replace(
            endpoint_at(sim), base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        )
        assert (await providers.ask(endpoint, question(), ledger)).content == "发票"


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
async def test_a_stream_that_breaks_off_is_no_answer_and_is_paid_for_three_times_at_most(sim, ask, provider):
    sim.fault = faults.always(
        faults.broken_stream(events_left_out={"OPENAI": 3, "ANTHROPIC": 2}.get(provider, 1))
    )
    with pytest.raises(ProviderError, match="did not finish"):
        await ask(provider)
    assert sim.count == 3


async def test_an_error_after_some_output_gets_few_retries(sim, ask):
    sim.fault = faults.always(faults.events(delta("ans"), {"error": {"message": "Overloaded"}}))
    with pytest.raises(ProviderError, match="Overloaded"):
        await ask()
    assert sim.count == 3


@pytest.mark.parametrize("provider", ["OPENAI", "ANTHROPIC"])
async def test_a_whole_answer_is_kept_if_the_connection_breaks_after_it(sim, ask, provider):
    sim.fault = faults.always(faults.broken_stream(events_left_out=1))
    assert ((await ask(provider)).content, sim.count) == (TABLE_ANSWER, 1)


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("OPENAI", faults.http_error(400, "Your organization must be verified to stream this model.")),
        ("OPENAI_COMPATIBLE", faults.http_error(422, "Extra inputs are not permitted: stream_options")),
        ("GEMINI", faults.raw(404, b"Not Found")),
    ],
)
async def test_a_server_that_cannot_stream_is_asked_without_from_then_on(sim, ask, provider, refusal):
    sim.fault = lambda call: refusal if call.streams else None
    for _ in range(2):
        assert (await ask(provider)).content == TABLE_ANSWER
    assert [call.streams for call in sim.calls] == [True, False, False]


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="the option has another name here")
async def test_a_quiet_connection_is_kept_alive(sim):
    sim.fault = faults.always(faults.stalled_stream())
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "stream": True}
    async with (
        guarded_session([ip_network("127.0.0.0/8")]) as session,
        session.post(f"{sim.base_url}/chat/completions", json=body) as response,
    ):
        connection = response.connection.transport.get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30
