import csv
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from chunkchef.client import Client, File
from tests.support import simulator_faults as faults
from tests.support.invoices import invoice_text
from tests.support.programs import need_program, skip_or_fail

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
TOOLS = str(Path(sys.executable).parent)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture(scope="session")
def node_example(tmp_path_factory):
    need_program("node")
    copy = tmp_path_factory.mktemp("node")
    shutil.copytree(EXAMPLES / "node", copy / "examples/node", ignore=shutil.ignore_patterns("node_modules"))
    (copy / "proto").symlink_to(ROOT / "proto")
    options = ("--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts", "--fetch-retries=0")
    installed = run(need_program("npm"), "ci", *options, cwd=copy / "examples/node")
    if installed.returncode:
        skip_or_fail(f"npm cannot install the example's packages: {installed.stderr}")
    return copy / "examples/node/extract.mjs"


@pytest.fixture(params=["grpcurl", "node"])
def example(request, monkeypatch):
    if request.param == "node":
        return ["node", request.getfixturevalue("node_example")]
    need_program("jq")
    monkeypatch.setenv("PATH", TOOLS + os.pathsep + os.environ["PATH"])
    return ["sh", EXAMPLES / f"{request.param}.sh"]


def test_an_example_uploads_a_file_of_several_pieces_and_prints_the_answer(example, sim, tmp_path):
    path = tmp_path / "an invoice.md"
    path.write_text(invoice_text().replace("Total:", "\n" * 300_000 + "Total:"))
    done = run(*example, path)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert (answer["number"], answer["total"]) == ("0042", 30.5)
    assert sim.calls[0].key == os.environ["OPENAI_API_KEY"]


def test_an_example_fails_when_its_job_does(example, sim):
    sim.fault = faults.always(faults.bad_key())
    done = run(*example, EXAMPLES / "README.md")
    assert done.returncode != 0
    assert not done.stdout
    assert "Incorrect API key" in done.stderr


def test_curl_alone_turns_an_invoice_into_csv(sim, tmp_path, monkeypatch):
    need_program("curl")
    path = tmp_path / "an invoice.md"
    path.write_text(invoice_text())

    def rows():
        done = run("sh", EXAMPLES / "curl.sh", path)
        assert done.returncode == 0, done.stderr
        return list(csv.DictReader(done.stdout.removeprefix("\ufeff").splitlines()))

    assert [(row["file"], row["status"], row["items.amount"]) for row in rows()] == [
        ("an invoice.md", "complete", "10.50"),
        ("an invoice.md", "complete", "20.00"),
    ]
    sim.fault = faults.always(faults.bad_key())
    [row] = rows()
    assert (row["status"], "Incorrect API key" in row["errors"]) == ("failed", True)
    monkeypatch.setenv("CHUNKCHEF_API_KEY", "wrong")
    refused = run("sh", EXAMPLES / "curl.sh", path)
    assert (refused.returncode, refused.stdout, '"code":16' in refused.stderr) == (1, "", True)


def test_the_python_example_prints_typed_invoices(tmp_path):
    (tmp_path / "a.md").write_text(invoice_text())
    done = run(sys.executable, EXAMPLES / "extract.py", "a.md", cwd=tmp_path)
    assert done.stdout.startswith("a.md: invoice 0042, 2 items, total 30.5"), done.stderr


def test_the_lock_file_names_no_registry():
    packages = json.loads((EXAMPLES / "node/package-lock.json").read_text())["packages"]
    assert "node_modules/@grpc/grpc-js" in packages
    assert not any("resolved" in package for package in packages.values())


def test_the_receiver_takes_the_servers_webhook_and_refuses_an_unsigned_one(monkeypatch):
    monkeypatch.setenv("WEBHOOK_SECRET", "sécret")
    command = [sys.executable, EXAMPLES / "webhook_receiver.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as receiver, Client() as client:
        try:
            url = receiver.stdout.readline().strip()
            job = client.submit(File("note.txt", b"Paid in full."), webhook_url=url, webhook_secret="sécret")
            assert receiver.stdout.readline().startswith(f"{job.id} note.txt: 'Paid in full.")
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.urlopen(url, json.dumps({"job_id": job.id}).encode())
        finally:
            receiver.terminate()


def test_buf_curl_lists_and_calls_the_service_through_reflection_alone(server, tmp_path):
    buf = [need_program("buf", TOOLS), "curl", "--protocol", "grpc", "--http2-prior-knowledge"]
    url = f"http://{server.grpc_address}"
    methods = run(*buf, "--list-methods", url, cwd=tmp_path).stdout.split()
    assert {"chunkchef.v1.JobService/Create", "chunkchef.v1.AccountService/GetAccount"} <= set(methods)
    key = f"authorization: Bearer {server.key}"
    account = run(*buf, "-H", key, f"{url}/chunkchef.v1.AccountService/GetAccount", cwd=tmp_path)
    with Client() as client:
        assert json.loads(account.stdout)["id"] == client.get_account().id


def test_the_snippets_of_the_sdk_page_run(sim, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pdf = Canvas("invoice.pdf")
    for place, line in enumerate(["Invoice: 0042", "Supplier: Northwind Ltd", "Total: 30.50"]):
        pdf.drawString(72, 720 - 80 * place, line)
    pdf.save()
    Path("invoices").mkdir()
    Path("invoices/a.md").write_text(invoice_text())
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/sdk.md").read_text(), re.DOTALL))
    assert set(re.findall(r'model="(\w+)/', code)) == {"openai"}, "only openai is aimed at the simulator"
    names = {"__name__": "snippets"}
    exec(code, names)
    names["client"].close()
    assert names["invoice"]["number"] == "0042"
    assert [answer.name for answer in names["good"]] == ["invoice.pdf"]
    assert "Northwind" in names["text"]
