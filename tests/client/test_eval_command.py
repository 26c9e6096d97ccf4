"""`chunkchef labels` and `chunkchef eval`, with simulated models."""

import json
import random
from pathlib import Path

import pytest

from chunkchef.client import Client, File, NotFoundError
from tests.support.archives import zip_of
from tests.support.careless import Careless, table_records
from tests.support.e_invoices import cii, fattura, fattura_body, hybrid
from tests.support.inbox import LETTER, clerk, invoice_pages, mail_of, pdf_of, slipping
from tests.support.invoices import invoice_text

MODEL = "openai/simulated"
INVOICES = ("-r", "invoice", "-m", MODEL)


def scores(cli, *arguments):
    ran = cli("eval", *arguments, "--json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def approved(client, sources, but=(), **options):
    extraction = client.extract(sources, model=MODEL, **(options or {"recipe": "invoice"}))
    for answer in extraction.answers:
        if answer.json and answer.data.get("number") not in but:
            client.approve(answer)
    return extraction.job.id


def printed(*numbers):
    return pdf_of([page for number in numbers for page in invoice_pages(number, pages=2)])


def test_approved_answers_score_in_full_with_a_faultless_model(client, cli, sim):
    sim.answer = clerk
    sources = [
        File("scan.pdf", printed("A-1", "A-2", "A-3")),
        File("a.zip", zip_of({"jan/a.pdf": printed("B-1"), "feb/a.pdf": printed("B-2")}.items())),
        File("mail.eml", mail_of("\n".join(LETTER), {"../../d.pdf": printed("D-1")})),
        File("../up #1.pdf", printed("E-1")),
        File("same.pdf", printed("F-1")),
        File("same.pdf", printed("F-2")),
    ]
    assert cli("labels", approved(client, sources, but=["A-2"]), "-o", "out/set").status == 0
    stems = ("a_zip_jan_a", "a_zip_feb_a", "mail_eml_d", "up_1", "same", "same-2")
    assert {str(path) for path in Path().rglob("*") if path.is_file()} == {
        *(f"out/set/{stem}.{suffix}" for stem in stems for suffix in ("pdf", "json")),
        *(f"out/set/scan.{end}" for end in ("pdf", "pages-1-2.json", "pages-5-6.json")),
    }
    assert Path("out/set/mail_eml_d.pdf").read_bytes() == printed("D-1")
    [score] = scores(cli, Path("out").resolve(), *INVOICES, "--input-price", 1, "--output-price", 2)
    assert (score["documents"], score["exact"], score["records"], score["wrong"]) == (8, 8, 64, [])
    assert score["fields"]["items[].amount"] == {"right": 64, "compared": 64}
    assert score["cost_usd"] == client.get(score["job_ids"][0]).usage.cost_usd > 0
    assert score["seconds"] > 0


def test_a_careless_model_shows_its_true_rates(cli, sim):
    careless = Careless(skips=0.1, misreads=0.1, repeats=0.05, is_stubborn=True)
    sim.answer = lambda call: (careless if call.model == "careless" else Careless())(call)
    chance, truth = random.Random(3), {"missed": 0, "invented": 0, "wrong": 0}
    Path("set").mkdir()
    for name in "abc":
        lines = (
            f"| {name}{at} | {chance.randrange(1000, 9999)} | {chance.randrange(100, 999)}.25 |\n"
            for at in range(40)
        )
        text = "| Ref | Qty | Amount |\n|---|---|---|\n" + "".join(lines)
        Path(f"set/{name}.md").write_text(text)
        Path(f"set/{name}.json").write_text(json.dumps({"rows": table_records(text)}))
        for record in table_records(text):
            given = Careless(**vars(careless) | {"read": lambda _, it=record: [it]}).answer("")["rows"]
            truth["missed"] += not given
            truth["invented"] += len(given) == 2
            truth["wrong"] += bool(given) and given[0] != record
    options = ("-s", '{"type": "object"}', "--verify", "off", "-m", MODEL, "-m", "openai/careless")
    good, bad = scores(cli, "set", *options)
    assert (good["exact"], good["wrong_but_ready"], good["cost_usd"]) == (3, 0, None)
    assert min(truth.values()) > 0
    assert truth == {
        "missed": bad["records_missed"],
        "invented": bad["records_invented"],
        "wrong": sum(it["compared"] - it["right"] for it in bad["fields"].values()),
    }
    assert (bad["exact"], bad["records"], bad["wrong_but_ready"]) == (0, 120, 3)


def test_a_correction_is_in_the_label_and_the_report_names_file_and_field(client, cli, invoice):
    extraction = client.extract(invoice, recipe="invoice", model=MODEL)
    assert "no approved answer" in cli("labels", extraction.job.id, "-o", "set").err
    client.approve(client.correct(extraction.answers[0], {"number": "43"}))
    assert cli("labels", extraction.job.id, "-o", "set").status == 0
    assert "not empty" in cli("labels", extraction.job.id, "-o", "set").err
    lines = [" ".join(line.split()) for line in cli("eval", "set", *INVOICES).out.splitlines()]
    assert {"Exact documents 0.0% (0/1)", "Wrong but READY 100.0% (1/1)", "total 100.0% (1/1)"} < set(lines)
    assert lines[-2:] == ["set/invoice.md (READY; set/invoice.json)", 'number: "0042", not "43"']


def test_documents_that_are_divided_wrongly_are_wrong(client, cli, sim):
    sim.answer = clerk
    cli("labels", approved(client, File("scan.pdf", printed("A-1", "A-2"))), "-o", "set")
    sim.answer = slipping(lambda documents, _: documents[:1])
    [score] = scores(cli, "set", *INVOICES, "--verify", "off")
    assert [(it["label"], it["state"]) for it in score["wrong"]][-1] == (
        "set/scan.pages-3-4.json",
        "NO_ANSWER",
    )
    sim.answer = slipping(lambda documents, _: [*documents, {"first_page": 4, "recipe": "invoice"}])
    [score] = scores(cli, "set", *INVOICES, "--verify", "off")
    assert (score["exact"], score["records_missed"], score["records_invented"]) == (1, 4, 4)


def test_a_mails_body_and_a_json_file_keep_their_own_labels(client, cli):
    sources = [
        File("mail.eml", mail_of(invoice_text("1"), {"b.md": invoice_text("2").encode()})),
        File("data.json", b'{"a": 1}'),
    ]
    schema = '{"properties": {"number": {"type": ["string", "null"]}}}'
    assert cli("labels", approved(client, sources, schema=schema), "-o", "set").status == 0
    [score] = scores(cli, "set", "-s", schema, "-m", MODEL)
    assert (score["documents"], score["exact"], score["wrong"]) == (3, 3, [])


def test_e_invoices_on_the_same_page_get_a_label_each(client, cli):
    batch = File("batch.xml", fattura(fattura_body("1"), fattura_body("2")).encode())
    both = File("both.pdf", hybrid("Rechnung R-77", cii()))
    assert cli("labels", approved(client, [batch, both]), "-o", "set").status == 0
    [score] = scores(cli, "set", *INVOICES)
    assert (score["documents"], score["exact"], score["wrong"], score["cost_usd"]) == (3, 3, [], 0)
    ran = cli("labels", approved(client, batch, but=["2"]), "-o", "half")
    assert (ran.status, "same pages" in ran.err, list(Path("half").iterdir())) == (1, True, [])


def test_a_file_that_fails_is_wrong_and_fails_the_command(client, cli):
    Path("a.pdf").write_bytes(b"")
    Path("a.json").write_text('{"total": 1}')
    ran = cli("eval", ".", *INVOICES, "--json")
    assert (ran.status, json.loads(ran.out)[0]["exact"], "empty" in ran.err) == (1, 0, True)


def test_mistakes_are_known_before_anything_is_paid(cli, sim, invoice):
    assert "has a label" in cli("eval", ".", *INVOICES).err
    Path("invoice.json").write_text("{")
    assert "invoice.json is not JSON" in cli("eval", ".", *INVOICES).err
    Path("invoice.json").write_text("{}")
    assert "MISTRAL_API_KEY" in cli("eval", ".", *INVOICES, "-m", "mistral/b").err
    assert cli("eval", ".", *INVOICES, "-m", "mistral/b", "--provider-key", "k").status == 2
    assert not sim.calls


def test_a_file_is_downloaded_whole_and_by_its_own_account_alone(client, server):
    data = random.Random(1).randbytes(5_000_000)
    job_id = client.extract(File("a.bin", data), allow_partial=True).job.id
    assert client.download(job_id) == data
    with Client(api_key=server.new_key("other")) as other, pytest.raises(NotFoundError):
        other.download(job_id)
    with pytest.raises(NotFoundError):
        client.download(job_id, "another")
