import json
from dataclasses import replace
from pathlib import Path

import pytest

from chunkchef.client import File, InputError
from chunkchef.client.recipes import read_folder, spelt_out, write_folder
from chunkchef.models.chunkchef import v1
from chunkchef.service.recipes import built_in
from tests.support import inbox
from tests.support.invoices import invoice_text, long_invoice_text

MODEL = ("--model", "openai/simulated")


def folder(name, **files):
    Path(name).mkdir()
    for file, text in files.items():
        Path(name, file.replace("_", ".")).write_text(text, encoding="utf-8-sig")
    return name


def test_the_built_in_recipes_are_listed_without_a_server(cli):
    assert [line.split()[0] for line in cli("recipes").out.splitlines()] == list(built_in())


@pytest.mark.parametrize("name", built_in())
def test_a_copy_holds_all_of_a_recipe(client, cli, name):
    recipe = client.get_recipe(name)
    assert recipe.prompt in cli("recipes", "show", name).out
    assert cli("recipes", "show", name, "-o", "mine").status == 0
    assert read_folder("mine") == replace(recipe, name="mine", version=0, built_in=False)
    assert "already exists" in cli("recipes", "show", name, "-o", "mine").err


def test_a_folder_is_saved_run_by_name_and_deleted(client, cli, invoice, sim):
    folder("draft", prompt_md="Who?", recipe_toml='description = "Senders"')
    for version in (1, 2):
        assert f"version {version}" in cli("recipes", "save", "draft", "--name", "senders").err
    assert cli("recipes").out.splitlines()[-1].split() == ["senders", "Senders"]
    [answer] = client.extract(invoice, recipe=["senders"], model=MODEL[1]).answers
    assert (answer.recipe, sim.calls[0].prompt) == ("senders", "Who?")
    assert cli("recipes", "delete", "senders").status == 0
    assert "no recipe 'senders'" in cli("extract", invoice, "-r", "senders", *MODEL).err
    assert "built in" in cli("recipes", "delete", "invoice").err


def test_the_server_may_be_named_before_the_subcommand(server, cli):
    where = ("--server", server.grpc_address, "--api-key", server.new_key("recipes"))
    assert cli("recipes", *where, "save", folder("own", prompt_md="Who?")).status == 0
    assert "own" in cli("recipes", *where).out.split()


def test_a_folder_brings_its_combining_step(client, sim):
    sim.answer = lambda call: "One." if call.prompt == "Join." else f"Number {call.number}."
    document = File("long.md", long_invoice_text(100).encode())
    recipe = Path(folder("own", prompt_md="Say.", combine_md="Join."))
    assert client.extract(document, recipe=recipe, model=MODEL[1], chunk_budget_tokens=256).data == "One."


def test_a_folder_brings_its_settings(client, cli):
    Path("twice.md").write_text(invoice_text(items=[("Bolts", "10.50")] * 2))
    folder("own", schema_json=built_in()["invoice"].response_schema, recipe_toml='dedupe_by = ["name"]')
    assert len(json.loads(cli("extract", "twice.md", "-r", "own", *MODEL).out)["items"]) == 1


def test_a_folders_checks_apply_and_survive_saving_and_copying(client, cli, invoice):
    checks = '[[checks]]\nname = "small"\nrule = "answer.total < 10"'
    folder("checked", schema_json=built_in()["invoice"].response_schema, recipe_toml=checks)
    cli("recipes", "save", "checked", "--name", "kept")
    cli("recipes", "show", "kept", "-o", "copy")
    for recipe in ("checked", "kept", "copy"):
        [answer] = client.extract(invoice, recipe=recipe, model=MODEL[1]).answers
        assert [finding.kind for finding in answer.findings] == [v1.FindingKind.CHECK_FAILED]
    client.delete_recipe("kept")


def test_a_request_can_turn_off_what_a_folder_turns_on():
    recipe = v1.Recipe(prompt="Rows?", copy_rows=True)
    assert spelt_out(v1.CreateJobRequest(), recipe).copy_rows is True
    assert spelt_out(v1.CreateJobRequest(copy_rows=False), recipe).copy_rows is False


@pytest.mark.parametrize("settings", ["dedupe = []", "dedupe_by = ["])
def test_a_mistake_in_a_folders_settings_is_named(client, cli, invoice, sim, settings):
    ran = cli("extract", invoice, "-r", folder("own", prompt_md="Who?", recipe_toml=settings), *MODEL)
    assert (ran.status, sim.count, "Mend own/recipe.toml" in ran.err) == (1, 0, True)


def test_a_schema_replaces_a_recipes_own(client, invoice, sim):
    schema = {"type": "object", "properties": {"number": {"type": "string"}}}
    assert client.extract(invoice, recipe="invoice", schema=schema, model=MODEL[1]).data == {"number": "0042"}
    assert sim.calls[0].prompt == built_in()["invoice"].prompt


def test_a_folder_named_like_a_built_in_recipe_is_never_passed_over(client):
    folder("invoice", prompt_md="Mine.")
    assert client.find_recipe("./invoice").prompt == "Mine."
    with pytest.raises(InputError, match=r"\./invoice"):
        client.find_recipe("invoice")


def test_several_recipes_all_reach_the_server(client, cli, invoice, monkeypatch):
    async def create(_, request):
        raise InputError(" and ".join(request.recipes))

    monkeypatch.setattr("chunkchef.client.calls.Calls.create", create)
    assert "invoice and contract" in cli("extract", invoice, "-r", "invoice", "-r", "contract", *MODEL).err
    own = folder("own", prompt_md="Who?")
    assert "recipes save" in cli("extract", invoice, "-r", own, "-r", "invoice", *MODEL).err


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (("-r", "invoice"), [None, "A-1", "A-2"]),
        (("-r", "invoice", "--no-split"), ["A-1"]),
        (("-r", "./mine"), [None, "A-1", "A-2"]),
        (("-r", "./mine", "--merge", "job"), ["A-1"]),
        (("--prompt", "Read it."), ["A-1"]),
        (("--prompt", "Read it.", "--split"), [None, "A-1", "A-2"]),
    ],
)
def test_a_file_is_split_as_the_recipe_or_the_option_says(client, cli, sim, options, numbers):
    sim.answer = inbox.clerk
    write_folder(client.get_recipe("invoice"), Path("mine"))
    pages = [inbox.LETTER, *inbox.invoice_pages("A-1"), *inbox.invoice_pages("A-2")]
    Path("post.pdf").write_bytes(inbox.pdf_of(pages))
    ran = cli("extract", "post.pdf", *options, *MODEL, "--format", "jsonl")
    assert [(json.loads(line)["answer"] or {}).get("number") for line in ran.out.splitlines()] == numbers


def test_routed_answers_have_their_pages_and_recipe(client, sim):
    sim.answer = inbox.clerk
    post = File(
        "post.pdf", inbox.pdf_of([*inbox.invoice_pages("A-1", pages=2), inbox.STATEMENT, inbox.LETTER])
    )
    answers = client.extract(post, recipe=["bank_statement", "invoice"], model=MODEL[1]).answers
    assert [(it.place, it.last_page, it.recipe, it.data is None) for it in answers] == [
        ("post.pdf", 2, "invoice", False),
        ("post.pdf, page 3", 3, "bank_statement", False),
        ("post.pdf, page 4", 4, "", True),
    ]
