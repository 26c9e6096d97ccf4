"""Runs the README's snippets as they stand, with the simulator in OpenAI's place."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest

from tests.support.invoices import invoice_answer
from tests.support.programs import need_program
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def snippet(holding):
    [block] = [block for block in re.findall(r"```\w+\n(.*?)```", README, re.DOTALL) if holding in block]
    return block


def invoice(call):
    number = re.search(r"[A-Z]+-\d[\d-]+", call.chunk)[0]
    return invoice_answer(doc_type="invoice", number=number, total=len(call.chunk))


@pytest.fixture
def newcomer(tmp_path):
    """The simulator, the server that the snippets will start, and the options to run them with."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    server = Server(tmp_path)
    with Simulator(answer=invoice) as simulator:
        environment = server.environment | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OPENAI_BASE_URL": simulator.base_url,
            "OPENAI_API_KEY": "sk-test",
        }
        yield simulator, server, {"cwd": tmp_path, "env": environment, "text": True}


def test_an_invoice_becomes_json(newcomer):
    simulator, _, options = newcomer
    after_installing = snippet("make install").partition("\n")[2]
    printed = subprocess.check_output(["bash", "-ec", after_installing], **options)
    assert json.loads(printed)["number"] == invoice(simulator.calls[0])["number"]


def test_the_server_starts_and_a_program_and_curl_use_it(newcomer, tmp_path):
    need_program("curl")
    simulator, server, options = newcomer

    def dashboard():
        with suppress(OSError), urllib.request.urlopen(server.http_url) as reply:
            return reply.read()

    command = ["bash", "-ec", snippet("chunkchef serve")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options) as serving:
        try:
            options["env"] |= {
                "CHUNKCHEF_API_KEY": serving.stdout.readline().strip(),
                "CHUNKCHEF_SERVER": server.grpc_address,
                "CHUNKCHEF_URL": server.http_url,
            }
            assert b"ChunkChef" in eventually(dashboard, 120)
            printed = subprocess.check_output([sys.executable, "-c", snippet("Client()")], **options)
            subprocess.run(["sh", "-ec", snippet("curl -")], check=True, **options)
        finally:
            os.killpg(serving.pid, signal.SIGKILL)
    assert int(printed) == invoice(simulator.calls[0])["total"]
    header, row = openpyxl.load_workbook(tmp_path / "invoice.xlsx").active.values
    assert row[header.index("number")] == invoice(simulator.calls[1])["number"]


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", ROOT / "examples/README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > 20
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_one_hosted_model_is_named_and_only_in_the_readmes():
    """Providers retire models, and each place that names one then has a command that cannot work."""
    patterns = [
        "*.md",
        "docs/*.md",
        "examples/*.*",
        "examples/node/*.mjs",
        "client/**/*.py",
        "gateway/**/*.js",
    ]
    named = {
        (path.name, model)
        for pattern in patterns
        for path in ROOT.glob(pattern)
        for model in re.findall(rb"gpt-[\d.]+-[a-z]+", path.read_bytes())
    }
    assert [name for name, _ in named] == ["README.md"]
