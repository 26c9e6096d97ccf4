import json
import re
from pathlib import Path

import pytest

from chunkchef.cli.costs import cost_line
from chunkchef.client import InputError, verify_webhook
from chunkchef.models.chunkchef import v1
from tests.support.invoices import invoice_text, long_invoice_text, sign_in
from tests.support.server import Server, eventually
from tests.support.web import Web

INVOICE = ("--recipe", "invoice", "--model", "openai/simulated")
PRICES = ("--input-price", 100, "--output-price", 1000)


def test_the_last_line_has_calls_tokens_and_dollars(client, cli, invoice):
    assert cli("extract", invoice, *INVOICE).err.endswith(" out, cost unknown.\n")
    last = cli("extract", invoice, *INVOICE, *PRICES).err.splitlines()[-1]
    [answer] = client.collect(client.list_jobs(limit=1)[0].id).answers
    sent, returned = answer.usage.input_tokens, answer.usage.output_tokens
    assert last == f"1 model call, {sent:,} tokens in, {returned:,} out, ${sent / 1e4 + returned / 1e3:.4f}."


@pytest.mark.parametrize(
    ("usages", "ending"),
    [
        ([{"cost_usd": 1234.5}, {"cost_usd": 1.0}], " $1,235.50."),
        ([{"cost_usd": 1.0}, {}], " cost unknown."),
        ([{"cost_usd": 0.00001}], " $0.0001."),
        ([{"cost_usd": 0.0}], " $0.00."),
        ([{"cost_usd": 2.0, "uncounted_calls": 1}], " $2.00, plus 1 call that broke off uncounted."),
    ],
)
def test_a_cost_is_never_shown_as_less_than_is_known(usages, ending):
    assert cost_line([v1.Job(usage=v1.Usage(model_calls=1, **usage)) for usage in usages]).endswith(ending)


def test_a_dry_run_needs_no_key_and_leaves_the_output_alone(client, cli, invoice, sim, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    ran = cli("extract", invoice, *INVOICE, *PRICES, "--dry-run", "-o", "out.csv")
    assert (ran.status, sim.count, Path("out.csv").exists()) == (0, 0, False)
    assert re.fullmatch(
        r"Estimate: 1 to \d+ model calls, .* tokens in, .* out, \$[\d.]+ to \$[\d.]+\.\n", ran.out
    )
    assert cli("jobs", "result", client.list_jobs(limit=1)[0].id).out == ran.out
    Path("empty.md").touch()
    partly = cli("extract", invoice, "empty.md", *INVOICE, "--dry-run")
    assert (partly.status, "empty.md" in partly.err, "cost unknown" in partly.out) == (1, True, True)
    extraction = client.extract(invoice, recipe="invoice", model="openai/simulated", dry_run=True)
    assert extraction.job.estimate.model_calls.low == 1
    with pytest.raises(InputError, match="estimate"):
        _ = extraction.data


def test_a_capped_job_goes_on_with_a_higher_limit(client, cli, sim):
    Path("long.md").write_text(long_invoice_text(400))
    arguments = ("extract", "long.md", *INVOICE, *PRICES, "--chunk-budget-tokens", 256)
    ran = cli(*arguments, "--spend-limit", 5)
    assert (ran.status, "spendLimit.usd is 5" in ran.err, sim.count > 0) == (1, True, True)
    again = cli("jobs", "retry", client.list_jobs(limit=1)[0].id, "--spend-limit", 1000)
    assert (again.status, len(json.loads(again.out)["items"])) == (0, 400)
    assert len({call.chunk for call in sim.calls}) == sim.count


def test_a_limit_of_zero_is_not_taken_for_none(client, cli, invoice, sim):
    ran = cli("extract", invoice, *INVOICE, *PRICES, "--spend-limit", 0)
    assert (ran.status, sim.count, "above 0" in ran.err) == (1, 0, True)


def test_a_limit_covers_all_jobs_of_a_command(cli, tmp_path, monkeypatch, sim):
    Path("in").mkdir()
    for number in range(8):
        Path(f"in/{number}.md").write_text(invoice_text(number=str(number)))
    with Server(tmp_path / "server", max_job_files=1) as small:
        sign_in(monkeypatch, small)
        ran = cli("extract", "in", *INVOICE, "--token-limit", 4000)
    statuses = [record["status"] for record in json.loads(ran.out)]
    assert (ran.status, len(statuses), statuses[0], statuses[-1]) == (1, 8, "complete", "failed")
    assert sim.count == statuses.count("complete")


def test_a_tier_and_headers_reach_the_provider_and_a_retry_takes_them_again(client, cli, invoice, sim):
    header = ("--header", "X-Team: a:b")
    assert cli("extract", invoice, *INVOICE, "--service-tier", "flex", *header).status == 0
    job = client.extract(invoice, "Who?", model="openai/simulated", headers={"X-Team": "c"}).job
    assert [call.headers["x-team"] for call in sim.calls] == ["a:b", "c"]
    assert sim.calls[0].body["service_tier"] == "flex"
    assert "headers: the job had" in cli("jobs", "retry", job.id).err
    assert cli("jobs", "retry", job.id, *header).status == 0
    ran = cli("extract", invoice, *INVOICE, "--header", "secret")
    assert (ran.status, "Name: value" in ran.err, "secret" in ran.err) == (1, True, False)


def test_no_secret_need_stand_on_the_command_line(client, cli, invoice, sim, monkeypatch):
    Path("headers").write_bytes(b"X-Team: a:b\r\n\r\nX-Token: secret\r\n")
    monkeypatch.setenv("CHUNKCHEF_WEBHOOK_SECRET", "signing")
    assert cli("extract", invoice).status == 0
    with Web() as web:
        options = ("--header", "@headers", "--header", "X-More: c", "--webhook-url", web.url)
        assert cli("extract", invoice, *INVOICE, *options).status == 0
        assert [sim.calls[0].headers[name] for name in ("x-team", "x-token", "x-more")] == [
            "a:b",
            "secret",
            "c",
        ]
        assert cli("jobs", "retry", client.list_jobs(limit=1)[0].id, "--header", "@headers").status == 0
        eventually(lambda: len(web.visits) >= 2)
    assert all(verify_webhook(visit.body, visit.headers, "signing") for visit in web.visits)
    ran = cli("extract", invoice, *INVOICE, "--header", "@gone")
    assert (ran.status, "Cannot read gone" in ran.err) == (1, True)
