import contextlib
import csv
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import openpyxl
import pytest

from chunkchef.client import Client, ServerError
from tests.support import simulator_faults as faults
from tests.support.invoices import invoice_text, long_invoice_text, sign_in
from tests.support.jobs import records, table
from tests.support.server import Server
from tests.support.simulator import rows_answer

MODEL = ("--model", "openai/simulated")
INVOICE = ("--recipe", "invoice", *MODEL)
COMMAND = (sys.executable, "-m", "chunkchef.cli")


@pytest.fixture
def folder():
    Path("in/sub").mkdir(parents=True)
    Path("in/a.md").write_text(invoice_text(supplier="Müller & Söhne"))
    Path("in/broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    Path("in/sub/c.md").write_text(invoice_text(number="7", items=[("=1+1", "-5.00")], total="-5.00"))
    return "in"


@pytest.mark.parametrize(
    ("arguments", "copies"),
    [
        (("--prompt", "List the rows.", "--copy-rows"), True),
        (("--prompt", "List the rows."), False),
        (("--recipe", "table"), True),
        (("--recipe", "table", "--no-copy-rows"), False),
    ],
)
def test_rows_are_copied_by_flag_or_recipe(client, cli, sim, arguments, copies):
    sim.answer = rows_answer
    Path("rows.csv").write_text(table(200))
    ran = cli("extract", "rows.csv", *arguments, *MODEL)
    assert (ran.status, json.loads(ran.out)["rows"]) == (0, records(200))
    assert ("rows copied" in ran.err.splitlines()[-1]) == copies


def test_the_answer_alone_is_on_stdout_with_its_digits(client, cli, invoice):
    ran = cli("extract", invoice, *INVOICE)
    assert ran.status == 0
    assert json.loads(ran.out, parse_float=str)["total"] == "30.50"
    assert "1 of 1 answer complete." in ran.err
    assert ran.err.splitlines()[-1].startswith("1 model call, ")
    assert "\x1b" not in ran.err
    assert cli("extract", invoice, *INVOICE, "--quiet").err == ""


def test_no_prompt_prints_the_text(client, cli, invoice):
    assert cli("extract", invoice).out.strip() == invoice_text().strip()


def test_a_folder_becomes_a_workbook_in_which_failed_files_show(client, cli, folder):
    ran = cli("extract", folder, *INVOICE, "-o", "in/all.XLSX")
    assert (ran.status, ran.out) == (1, "")
    assert "Failed: in/broken.pdf: " in ran.err
    cli("extract", folder, *INVOICE, "-o", "in/all.XLSX")  # The first run's output is no source.
    header, *rows = openpyxl.load_workbook("in/all.XLSX").active.values
    wanted = [header.index(name) for name in ("file", "status", "number", "items.name", "items.amount")]
    assert [[row[column] for column in wanted] for row in rows] == [
        ["in/a.md", "complete", "0042", "Bolts", 10.5],
        ["in/a.md", "complete", "0042", "Nuts", 20],
        ["in/broken.pdf", "failed", None, None, None],
        ["in/sub/c.md", "complete", "7", "=1+1", -5],
    ]
    assert rows[2][header.index("errors")]


def test_a_csv_file_tells_excel_that_it_is_utf8(client, cli, folder):
    cli("extract", folder, *INVOICE, "-o", "all.csv")
    assert Path("all.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")
    with Path("all.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["supplier.name"] == "Müller & Söhne"


def test_json_lines_name_members_and_prompts(client, cli, sim):
    sim.answer = lambda call: call.prompt
    with zipfile.ZipFile("all #1.zip", "w") as archive:
        archive.writestr("x/a #2.md", "Text")
        archive.writestr("b.txt", "Left out")
    Path("prompt.md").write_text("Second")
    ran = cli(
        "extract",
        "all #1.zip",
        "-p",
        "First",
        "--prompt-file",
        "prompt.md",
        *MODEL,
        "--include",
        "*.md",
        "-f",
        "jsonl",
    )
    assert [json.loads(line) for line in ran.out.splitlines()] == [
        {"file": "all #1.zip#x/a #2.md", "prompt": number, "status": "complete", "answer": prompt}
        for number, prompt in enumerate(["First", "Second"], 1)
    ]
    assert "1 file skipped" in ran.err


def test_a_folder_of_one_file_still_gives_a_list(client, cli, folder):
    assert [record["file"] for record in json.loads(cli("extract", "in/sub", *INVOICE).out)] == [
        "in/sub/c.md"
    ]


def test_the_merge_can_cover_a_file_the_job_or_nothing(client, cli, invoice, sim):
    Path("long.md").write_text(long_invoice_text(100))
    arguments = ("extract", "long.md", *INVOICE, "--chunk-budget-tokens", 256)
    assert len(json.loads(cli(*arguments).out)["items"]) == 100
    chunks = sim.count
    assert [it["chunk"] for it in json.loads(cli(*arguments, "--merge", "off").out)] == [
        *range(1, chunks + 1)
    ]
    [record] = json.loads(cli(*arguments, invoice, "--merge", "job").out)
    assert len(record["answer"]["items"]) == 102


def test_a_failed_chunk_is_named_and_the_hint_pays_only_for_it(client, cli, sim):
    Path("long.md").write_text(long_invoice_text(100))
    sim.fault = faults.first(1, faults.refusal())
    arguments = ("extract", "long.md", *INVOICE, "--chunk-budget-tokens", 256)
    ran = cli(*arguments)
    assert ran.status == 1
    assert "Failed: long.md: chunk " in ran.err
    assert 0 < len(json.loads(ran.out)["items"]) < 100
    before = sim.count
    job_id = ran.err.partition("chunkchef jobs retry ")[2].split()[0]
    again = cli(*arguments, "--reuse-job-id", job_id)
    assert (again.status, sim.count) == (0, before + 1)
    assert cli("jobs", "retry", job_id, "-o", "missing/out.csv").status == 1
    retried = cli("jobs", "retry", job_id)
    assert (retried.status, retried.out, sim.count) == (0, again.out, before + 2)


def test_an_answer_that_cannot_be_merged_is_kept(client, cli, sim):
    Path("long.md").write_text(long_invoice_text(100))
    sim.answer = lambda call: "No JSON here." if "Total:" in call.chunk else {"rows": [call.number]}
    ran = cli("extract", "long.md", "-p", "Rows?", *MODEL, "--chunk-budget-tokens", 256, "-f", "jsonl")
    record = json.loads(ran.out)
    assert (ran.status, record["status"], record["unmerged"]) == (1, "partial", "No JSON here.")


def test_the_options_reach_the_provider_and_review_counts_are_reported(client, cli, invoice, sim):
    sim.answer = lambda call: {"total": 999 if call.number else 998}
    schema = '{"type": "object", "properties": {"total": {"type": "number"}}}'
    options = ("--consensus", 3, "--evidence", "--reasoning-effort", "low", "--max-output-tokens", 77)
    ran = cli(
        "extract",
        invoice,
        "--schema",
        schema,
        *MODEL,
        "--provider-key",
        "typed",
        "--base-url",
        sim.base_url,
        *options,
    )
    assert (ran.status, json.loads(ran.out)) == (0, {"total": 999})
    assert "Review: invoice.md: total: runs differ" in ran.err
    assert "1 answer needs review." in ran.err
    assert "Review: invoice.md: total: 999 is not in the document" in ran.err
    call = sim.calls[0]
    assert (call.key, call.body["reasoning_effort"], call.body["max_completion_tokens"]) == (
        "typed",
        "low",
        77,
    )


def test_a_refused_key_leaves_an_earlier_output_alone(client, cli, invoice, sim):
    sim.fault = faults.always(faults.bad_key())
    Path("old.csv").write_text("earlier")
    ran = cli("extract", invoice, *INVOICE, "-o", "old.csv")
    assert (ran.status, Path("old.csv").read_text()) == (1, "earlier")
    assert "Incorrect API key" in ran.err


def test_files_are_all_named_unless_all_failed(client, cli, sim):
    for number in range(6):
        Path(f"{number}.md").write_text(invoice_text(number=f"N{number}"))
    sim.fault = lambda call: None if "N5" in call.chunk else faults.refusal()
    assert "Failed: 0.md, 1.md, 2.md, 3.md, 4.md: " in cli("extract", ".", *INVOICE).err
    sim.fault = faults.always(faults.refusal())
    assert "Failed: 0.md, 1.md, 2.md and 3 more: " in cli("extract", ".", *INVOICE).err


def test_a_partial_job_fails_the_command(client, cli, sim):
    Path("long.md").write_text(long_invoice_text(100))
    sim.answer = lambda call: {"total": "none" if "Total:" in call.chunk else 1}
    schema = '{"type": "object", "properties": {"total": {"type": "number"}}}'
    arguments = ("extract", "long.md", "-s", schema, *MODEL, "--chunk-budget-tokens", 256, "-f", "jsonl")
    ran = cli(*arguments)
    assert (ran.status, json.loads(ran.out)["status"]) == (1, "partial")


def test_plain_progress_ends_at_the_last_count(client, cli, folder):
    assert [line for line in cli("extract", folder).err.splitlines() if "Files" in line][-1] == "Files: 3/3"


def test_a_model_with_no_prompt_is_pointed_out(client, cli, invoice):
    assert "the model is not asked" in cli("extract", invoice, *MODEL).err
    assert "Warning" not in cli("extract", invoice).err


def test_a_local_models_download_is_announced(client, cli, invoice):
    """The server lists no local model, so nothing is fetched."""
    assert "downloaded" in cli("extract", invoice, "-p", "Total?", "-m", "local/owner/name").err
    assert "downloaded" not in cli("extract", invoice, "-p", "Total?", "-m", "local/own.gguf").err


def test_a_job_is_titled_after_its_sources_without_a_urls_secrets(client, cli, invoice, sim):
    url = f"http://user:secret@127.0.0.1:{sim.port}/files/a.pdf?token=se/cret"
    for arguments, title in [((url, invoice), "a.pdf and 1 more"), ((invoice, "--title", "March"), "March")]:
        cli("extract", *arguments)
        assert client.list_jobs(limit=1)[0].title == title


def test_an_idempotency_key_needs_a_server(cli, invoice, sim):
    ran = cli("extract", invoice, *INVOICE, "--idempotency-key", "march")
    assert (ran.status, sim.count) == (1, 0)
    assert "Add --server" in ran.err


def test_a_command_repeated_under_one_idempotency_key_is_paid_once(client, cli, invoice, sim):
    first, again = (cli("extract", invoice, *INVOICE, "--idempotency-key", "local-file") for _ in range(2))
    assert (again.status, again.out, sim.count) == (0, first.out, 1)


def test_strict_fails_only_when_an_answer_needs_review(client, cli, invoice, sim):
    arguments = ("extract", invoice, "-s", '{"type": "object"}', *MODEL, "--evidence", "--strict")
    sim.answer = lambda call: {"number": "0042"}
    assert cli(*arguments).status == 0
    sim.answer = lambda call: {"number": "0043"}
    ran = cli(*arguments)
    assert (ran.status, json.loads(ran.out)) == (3, {"number": "0043"})
    assert cli(*arguments[:-1]).status == 0
    Path("empty.md").touch()
    assert cli(*arguments, "empty.md").status == 1


@pytest.mark.parametrize("merge", ["file", "job", "off"])
def test_a_jobs_csv_is_the_same_from_the_command_line_and_the_api(client, cli, server, folder, merge):
    cli("extract", folder, *INVOICE, "--merge", merge, "-o", "first.csv")
    [job] = client.list_jobs(limit=1)
    cli("jobs", "result", job.id, "-o", "later.csv")
    url = f"{server.http_url}/v1/jobs/{job.id}/export?format=EXPORT_FORMAT_CSV"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {server.key}"})
    with urllib.request.urlopen(request) as reply:
        exported = reply.read()
    assert b"Bolts" in exported
    assert exported == Path("first.csv").read_bytes() == Path("later.csv").read_bytes()
    assert exported == client.export(job.id)


def test_equal_files_of_one_name_in_two_folders_both_have_an_answer(client, cli):
    for path in map(Path, ("note/a/x.md", "note/b/x.md", "note/note.md")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Text")
    records = json.loads(cli("extract", "note", "-f", "json").out)
    assert [record["file"] for record in records] == ["note/a/x.md", "note/b/x.md", "note/note.md"]
    assert "2 files skipped" in cli("extract", "note", "--include", "note*").err


def test_a_file_that_reaches_no_job_has_a_failed_row(client, cli):
    Path("in").mkdir()
    Path("in/gone.pdf").symlink_to("nowhere")
    ran = cli("extract", "in", "-f", "jsonl")
    record = json.loads(ran.out)
    assert (ran.status, record["file"], record["status"]) == (1, "in/gone.pdf", "failed")


def test_answers_are_still_written_when_the_server_cannot_export(client, cli, invoice, monkeypatch):
    def export(*_, **__):
        raise ServerError("no space")

    monkeypatch.setattr(Client, "export", export)
    ran = cli("extract", invoice, *INVOICE, "-o", "out.csv")
    assert (ran.status, "0042" in ran.out, "no space" in ran.err) == (1, True, True)


def test_the_gateways_address_in_place_of_the_services_is_recognized(client, cli, server):
    assert "it speaks HTTP, not gRPC" in cli("jobs", "list", "--server", server.http_url).err


def test_answers_are_saved_before_the_embedded_server_waits_for_a_webhook(invoice):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hook = ("--webhook-url", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        command = [*COMMAND, "extract", invoice, *INVOICE, *hook, "-f", "jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            line = process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert b"webhook" not in process.stderr.read()
    assert json.loads(line)["answer"]["number"] == "0042"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_answers_that_cannot_be_saved_go_to_stdout(client, cli, invoice):
    ran = cli("extract", invoice, *INVOICE, "-o", "/dev/full", "-f", "csv")
    assert (ran.status, json.loads(ran.out)["answer"]["number"]) == (1, "0042")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*INVOICE, "-o", "missing/out.csv"), "Cannot write missing/out.csv"),
        ((*INVOICE, "-o", "."), "Cannot write ."),
        ((*INVOICE, "-o", "out.xls"), "--format"),
        ((*INVOICE, "-o", "invoice.md"), "both a source and the output"),
        ((*INVOICE, "missing.pdf", "-o", "out.csv"), "Cannot read missing.pdf"),
        (("--recipe", "contract"), "needs a model"),
        (("--recipe", "bill", *MODEL), "classify, contract, invoice, summary"),
        (("--schema", "invoice.md", *MODEL), "invoice.md is not JSON"),
        (("--schema", '{"type": 5}', *MODEL), "responseSchema"),
        (("--schema", '{"total": "number"}', *MODEL), "any answer would pass"),
        (("--recipe", "summary", *MODEL, "--consensus", 3), "needs responseSchema"),
        ((*INVOICE, "--api-key", "wrong"), "refused the API key"),
        ((*INVOICE, "--server", "host:port"), "HOST:PORT"),
    ],
)
def test_a_mistake_is_one_sentence_and_costs_nothing(client, cli, invoice, sim, arguments, message):
    ran = cli("extract", invoice, *arguments)
    assert (ran.status, ran.out, sim.count) == (1, "", 0)
    assert ran.err.splitlines()[-1].startswith("Error: ")
    assert message in ran.err
    assert [path.name for path in Path().iterdir()] == [invoice]


def test_names_and_answers_cannot_drive_the_terminal(client, cli, sim):
    Path("[red]\x1b[2J\n.md").write_text("Text")
    sim.fault = faults.always(faults.http_error(400, "\x1b]0;title\x07[/bold]"))
    ran = cli("extract", ".", *INVOICE)
    assert "Failed: [red]\\u001b[2J .md: " in ran.err
    assert "[/bold]" in ran.err
    assert not {"\x1b", "\x07"} & set(ran.err)


def test_more_files_than_a_job_takes_are_split_and_one_too_large_costs_no_other(
    cli, tmp_path, monkeypatch, sim
):
    Path("in").mkdir()
    for number in range(6):
        Path(f"in/{number}.md").write_text(invoice_text(number=str(number)))
    Path("in/3.txt").write_text("x" * 5_000)
    with zipfile.ZipFile("in/9.zip", "w") as archive:
        for number in range(6, 9):
            archive.writestr(f"{number}.md", invoice_text(number=str(number)))
    with Server(tmp_path / "server", max_job_files=3, max_file_bytes=4_000) as small:
        sign_in(monkeypatch, small)
        ran = cli("extract", "in", *INVOICE)
    assert [it["answer"] and it["answer"]["number"] for it in json.loads(ran.out)] == [
        *"012345678",
        None,
    ]
    assert (ran.status, sim.count) == (1, 9)
    assert "CHUNKCHEF_MAX_FILE_BYTES" in ran.err


def test_a_source_whose_whole_job_fails_has_a_failed_row(cli, tmp_path, monkeypatch, invoice):
    with zipfile.ZipFile("many.zip", "w") as archive:
        for number in range(3):
            archive.writestr(f"{number}.md", "Text")
    with Server(tmp_path / "server", max_job_files=2) as small:
        sign_in(monkeypatch, small)
        ran = cli("extract", "many.zip", invoice)
        records = json.loads(cli("extract", "many.zip", invoice, "-f", "json").out)
    assert [(it["file"], it["status"]) for it in records] == [("many.zip", "failed"), (invoice, "complete")]
    assert (ran.status, "Failed: many.zip: " in ran.err) == (1, True)


@pytest.mark.parametrize("where", ["server", "embedded"])
def test_ctrl_c_cancels_the_job_and_writes_what_was_finished(request, invoice, sim, where):
    client = request.getfixturevalue("client") if where == "server" else None
    Path("slow.md").write_text(invoice_text(number="slow"))
    sim.fault = lambda call: faults.never_answer() if "slow" in call.chunk else None
    command = [*COMMAND, "extract", invoice, "slow.md", *INVOICE]
    terminal, stderr = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "NO_COLOR": "1"}
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "env": environment, "start_new_session": True}
    with subprocess.Popen(command, **options) as process, os.fdopen(terminal, "rb", buffering=0) as screen:
        os.close(stderr)
        shown = b""
        while not re.search(rb"Files [^\n]*1/2", shown):  # The bar says that one file is finished.
            shown += screen.read(4096)
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        with contextlib.suppress(OSError):  # A terminal ends with an error.
            while piece := screen.read(4096):
                shown += piece
        out = process.stdout.read()
    assert process.returncode == 130, shown
    assert [record["status"] for record in json.loads(out)] == ["complete", "failed"]
    assert b"Traceback" not in shown
    if client:
        assert client.list_jobs(limit=1)[0].error == "cancelled"


def test_without_a_server_an_embedded_one_reads_standard_input():
    done = subprocess.run(
        [*COMMAND, "extract", "-", *INVOICE], input=invoice_text(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["number"] == "0042"


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "extract", "--help"],
        capture_output=True,
        text=True,
    )
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--recipe" in done.stdout
    assert "click" in modules
    assert not modules & {"asyncio", "grpc", "pydantic", "rich", "betterproto2", "aiohttp", "sqlalchemy"}
