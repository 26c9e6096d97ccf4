import json
from pathlib import Path

import pytest

from chunkchef.client import Client
from chunkchef.service.recipes import built_in
from tests.support import simulator_faults as faults

MODEL = ("--model", "openai/simulated")
LOOSE_SCHEMA = {"type": "object", "properties": {"number": {"type": "string"}}}


def test_jobs_can_be_listed_read_and_deleted(client, cli, invoice):
    job = client.submit(invoice, recipe="invoice", model="openai/simulated", title="May \x1b[2J")
    assert json.loads(cli("jobs", "result", job.id).out)["number"] == "0042"
    assert cli("jobs", "result", job.id, "-f", "csv").out.splitlines()[1].startswith("invoice.md,complete,")
    assert json.loads(cli("jobs", "result", job.id, "-f", "raw").out)["llm"][0]["chunkIndex"] == 0
    assert json.loads(cli("jobs", "get", job.id).out)["status"] == "JOB_STATUS_COMPLETE"
    row = cli("jobs", "list", "--status", "complete").out.splitlines()[1].split()
    assert (row[:2], row[-1]) == ([job.id, "complete"], "\\u001b[2J")
    assert json.loads(cli("jobs", "list", "--json", "--limit", 1).out)["id"] == job.id
    assert cli("jobs", "delete", job.id).status == 0
    assert cli("jobs", "get", job.id).status == 1


def test_a_cancelled_jobs_result_is_a_failure(client, cli, invoice, sim):
    sim.fault = faults.always(faults.never_answer())
    job = client.submit(invoice, "Who?", model="openai/simulated")
    assert "Cancelled" in cli("jobs", "cancel", job.id).err
    ran = cli("jobs", "result", job.id)
    assert (ran.status, ran.out) == (1, "")
    assert "cancelled" in ran.err


def test_keys_can_be_listed_and_revoked(server, cli):
    own_key = server.new_key("cli-keys")
    where = ("--server", server.grpc_address, "--api-key", own_key)
    with Client(server.grpc_address, own_key) as client:
        key = client.create_key("spare")
    listing = cli("keys", "list", *where).out
    assert key.id in listing
    assert key.key not in listing
    assert cli("keys", "revoke", key.id, *where).status == 0
    assert key.id not in cli("keys", "list", *where).out


def test_jobs_are_found_by_words(client, cli):
    Path("Quarterly zebra.md").write_text("Text")
    job = client.submit("Quarterly zebra.md", title="Audit")
    client.submit("Quarterly zebra.md", title="Other")
    assert [line.split()[0] for line in cli("jobs", "list", "ZEBRA", "audit").out.splitlines()[1:]] == [
        job.id
    ]


def test_a_drafted_recipe_is_made_strict_and_runs(client, cli, invoice, sim):
    reading = sim.answer
    sim.answer = lambda call: {"prompt": "Give the number.", "schema": json.dumps(LOOSE_SCHEMA)}
    assert cli("prompt", "Just the $number", *MODEL, "-o", "numbers").status == 0
    assert sim.calls[0].chunk.strip() == "Just the $number"
    assert built_in()["invoice"].prompt in sim.calls[0].message
    sim.answer = reading
    assert json.loads(cli("extract", invoice, "--recipe", "numbers", *MODEL).out) == {"number": "0042"}
    assert (sim.calls[1].prompt, sim.calls[1].schema["required"]) == ("Give the number.", ["number"])


@pytest.mark.parametrize(("shape", "words"), [("csv", "must be CSV"), ("markdown", "must be Markdown")])
def test_a_draft_for_a_table_has_no_schema(client, cli, sim, shape, words):
    sim.answer = lambda call: {"prompt": "List the rows.", "schema": "{}"}
    assert cli("prompt", "Rows", "--shape", shape, *MODEL).status == 0
    assert words in sim.calls[0].message
    assert [path.name for path in Path("my-recipe").iterdir()] == ["prompt.md"]


@pytest.mark.parametrize("schema", ['{"type": "thing"}', "{", None])
def test_a_draft_with_a_broken_schema_fails_but_is_kept(client, cli, sim, schema):
    sim.answer = lambda call: {"prompt": "Give the number.", "schema": schema}
    ran = cli("prompt", "The number", *MODEL)
    assert ran.status == 1
    assert "Mend my-recipe/schema.json" in ran.err
    assert Path("my-recipe/prompt.md").exists()


def test_a_draft_that_could_not_be_saved_is_not_paid_for(client, cli, invoice, sim):
    ran = cli("prompt", "The number", *MODEL, "-o", f"{invoice}/recipe")
    assert (ran.status, sim.count) == (1, 0)
