"""`chunkchef mcp`, through the official client."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from chunkchef.cli.mcp import tools
from chunkchef.cli.mcp.folders import Folders
from chunkchef.client import AsyncClient
from tests.support.invoices import invoice_text, long_invoice_text
from tests.support.web import Web

MODEL = "openai/simulated"
COMMAND = ["-m", "chunkchef.cli", "mcp", "inbox", "--model", MODEL]


@pytest.fixture(autouse=True)
def inbox(sim):
    Path("inbox").mkdir()
    Path("inbox/a.md").write_text(invoice_text())


def in_process(**options):
    return Client(tools.server_of(tools.Tools(AsyncClient(), Folders([Path("inbox")]), options)))


async def call(agent, tool, **arguments):
    reply = await agent.call_tool(tool, arguments)
    head, *text = (block.text for block in reply.content)
    assert not reply.is_error, head
    return json.loads(head), "".join(text)


async def refusal(agent, tool, **arguments):
    reply = await agent.call_tool(tool, arguments)
    assert reply.is_error
    return reply.content[0].text


async def pages_of(agent, tool, **arguments):
    pages, offset = [], 0
    while offset is not None:
        head, text = await call(agent, tool, offset=offset, **arguments)
        pages.append(text)
        offset = head["next_offset"]
    return pages


@pytest.mark.parametrize("where", ["embedded", "server"])
async def test_the_official_client_extracts_an_invoice(where, request, sim):
    if where == "server":
        request.getfixturevalue("client")
    command = StdioServerParameters(command=sys.executable, args=COMMAND, env=dict(os.environ))
    async with Client(command) as agent:
        inputs = {
            name for tool in (await agent.list_tools()).tools for name in tool.input_schema["properties"]
        }
        assert inputs == {"path", "paths", "offset", "recipe", "json_schema", "prompt", "job_id"}
        assert '{"name": "invoice"' in (await call(agent, "list_recipes"))[1]
        head, text = await call(agent, "extract", paths=["a.md"], recipe="invoice")
        assert await call(agent, "get_answers", job_id=head["job_id"]) == (head, text)
    line = json.loads(text)
    assert (head["status"], line["state"], line["answer"]["number"]) == ("COMPLETE", "READY", "0042")
    assert '"total":30.50' in text
    assert sim.count == 1


async def test_nothing_outside_the_folders_is_read(client, sim):
    Path("inbox2").mkdir()
    for name in ("inbox2/prompt.md", "inbox/.env"):
        Path(name).write_text("private")
    links = {"out.md": "../inbox2/prompt.md", "out": "../inbox2", "loop": "loop", "in.md": "a.md"}
    for name, target in links.items():
        Path("inbox", name).symlink_to(target)
    outside = str(Path("inbox2/prompt.md").resolve())
    paths = ["../inbox2/prompt.md", outside, "out.md", "out/prompt.md", "loop/../out.md", ".env", ".", "a\0"]
    async with in_process(model=MODEL) as agent:
        with Web() as web:
            for path in (*paths, f"file://{outside}", web.url, client.upload(outside).url):
                assert "is not a file in" in await refusal(agent, "read_document", path=path)
                assert "is not a file in" in await refusal(agent, "extract", paths=["a.md", path], prompt="?")
            assert not web.visits
        assert "recipe" in await refusal(agent, "extract", paths=["a.md"], recipe="inbox2")
        assert "json_schema" in await refusal(agent, "extract", paths=["a.md"], json_schema=outside)
        for job_id in ("", client.extract(outside).job.id):
            assert "not a job that was started here" in await refusal(agent, "get_answers", job_id=job_id)
        assert [Path(it).name for it in (await call(agent, "list_files"))[1].splitlines()] == [
            "a.md",
            "in.md",
        ]
        assert "Northwind" in (await call(agent, "read_document", path="in.md"))[1]
    assert not sim.calls


async def test_long_text_and_answers_come_in_pages(client):
    Path("inbox/long.md").write_text(long_invoice_text(1000))
    async with in_process(model=MODEL) as agent:
        before = len(client.list_jobs())
        pages = await pages_of(agent, "read_document", path="long.md")
        assert len(client.list_jobs()) == before + 1
        assert "".join(pages) == client.extract("inbox/long.md").data
        assert (len(pages), pages[0][-2:]) == (2, "|\n")
        assert 19_900 < len(pages[0]) <= 20_000
        assert "offset is from 0" in await refusal(agent, "read_document", path="long.md", offset=-1)
        head, _ = await call(agent, "extract", paths=["long.md"], recipe="invoice")
        pages = await pages_of(agent, "get_answers", job_id=head["job_id"])
    assert len(pages) > 1
    assert len(json.loads("".join(pages))["answer"]["items"]) == 1000


async def test_a_slow_job_goes_on_and_a_repeated_call_is_paid_once(client, sim, monkeypatch):
    asked = {"paths": ["a.md"], "json_schema": {"properties": {"number": {"type": "string"}}}}
    sim.latency = 0.5
    async with in_process(model=MODEL) as agent:
        with monkeypatch.context() as patched:
            patched.setattr(tools, "WAIT_SECONDS", 0.01)
            first, _ = await call(agent, "extract", **asked)
        again, text = await call(agent, "extract", **asked)
        assert (first["status"], again["job_id"], sim.count) == ("RUNNING", first["job_id"], 1)
        assert json.loads(text)["answer"] == {"number": "0042"}
        Path("inbox/a.md").write_text(invoice_text("7"))
        assert json.loads((await call(agent, "extract", **asked))[1])["answer"] == {"number": "7"}


async def test_the_users_options_hold_for_extracting_and_do_not_hinder_reading(client, sim):
    prices = {"spend_limit": 1, "input_price": 1, "output_price": 1}
    async with in_process(model=MODEL, consensus=3, checks=["credit: answer.total < 0"], **prices) as agent:
        assert "Northwind" in (await call(agent, "read_document", path="a.md"))[1]
        head, text = await call(agent, "extract", paths=["a.md"], recipe="invoice")
    assert ([it["kind"] for it in json.loads(text)["findings"]], sim.count) == (["CHECK_FAILED"], 3)
    assert head["cost_usd"] > 0


async def test_what_failed_is_said(client, sim):
    Path("inbox/empty.pdf").touch()
    async with in_process() as agent:
        assert "empty" in await refusal(agent, "read_document", path="empty.pdf")
        assert "--model" in await refusal(agent, "extract", paths=["a.md"], prompt="Who?")
    async with in_process(model=MODEL) as agent:
        for _ in range(2):
            head, text = await call(agent, "extract", paths=["a.md", "empty.pdf"], recipe="invoice")
    assert (head["status"], len(head["problems"]), sim.count) == ("PARTIAL", 1, 1)
    assert [json.loads(line)["state"] for line in text.splitlines()] == ["READY", "FAILED"]


@pytest.mark.parametrize("status", [0, 130])
def test_it_leaves_nothing_when_stdin_ends_or_on_sigterm(status, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, *COMMAND], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as mcp:
        mcp.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        mcp.stdin.flush()
        assert json.loads(mcp.stdout.readline())["id"] == 1
        assert list(tmp_path.glob("chunkchef-*"))
        mcp.send_signal(signal.SIGTERM) if status else mcp.stdin.close()
        assert mcp.wait(30) == status
    assert not list(tmp_path.glob("chunkchef-*"))
