"""Checks, corrections and approvals through the SDK and the command line."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from chunkchef.client import InputError, StaleError, verify_webhook
from chunkchef.models.chunkchef import v1
from tests.support.server import eventually
from tests.support.web import Web

MODEL = "openai/simulated"
NEGATIVE = "answer.total < 0 ? true : false"


def test_the_sdk_corrects_approves_and_hears_of_it(client, invoice):
    with Web() as web:
        hook = {"webhook_url": web.url, "webhook_secret": "s", "webhook_events": ["answer-approved"]}
        extraction = client.extract(
            invoice, "Give the total.", model=MODEL, checks={"credit": NEGATIVE}, **hook
        )
        [first] = extraction.answers
        assert [finding.check for finding in first.findings] == ["credit"]
        assert [it.id for it in client.list_answers(extraction.job.id, to_review=True)] == [first.id]
        answer = client.correct(first, {"total": Decimal("-1.10"), "paid": {"on": [date(2026, 1, 2)]}})
        assert '"total":-1.10,' in answer.content
        assert json.loads(answer.content)["paid"] == {"on": ["2026-01-02"]}
        with pytest.raises(StaleError):
            client.approve(first)
        with pytest.raises(InputError, match="not JSON"):
            client.correct(answer, {"total": object()})
        client.approve(client.correct(answer, [v1.Change(field="total", value="1")]))
        [last] = client.collect(extraction.job.id).answers
        assert (last.state, last.data["total"], last.review) == (v1.AnswerState.APPROVED, 1, ())
        eventually(lambda: len(web.visits) == 2)
    events = [verify_webhook(visit.body, visit.headers, "s") for visit in web.visits]
    assert {(it.event, it.answer_id) for it in events} == {("", ""), ("answer_approved", first.id)}
    assert client.list_blocks(v1.ListBlocksRequest(id=extraction.job.id)).blocks


def test_the_command_line_takes_an_answer_from_a_failed_check_to_approval(client, cli, invoice):
    checks = ["--check", f"credit: {NEGATIVE}", "--check", "credit: true"]
    ran = cli("extract", invoice, "-p", "Give the total.", "-m", MODEL, "--strict", *checks)
    assert (ran.status, 'the check "credit" fails' in ran.err) == (3, True)
    job_id = client.list_jobs(limit=1)[0].id
    answer_id, etag, state, *_ = cli("answers", "list", job_id, "--to-review").out.splitlines()[1].split()
    assert state == "needs_review"
    assert cli("answers", "correct", answer_id, "--etag", etag, "set", "total").status == 2
    changes = ["set", "total", "-5.50", "insert", "tags[0]", '"credit"', "remove", "number"]
    answer = json.loads(cli("answers", "correct", answer_id, "--etag", etag, *changes).out)
    content = json.loads(answer["content"])
    assert (content["total"], content["tags"], "number" in content) == (-5.5, ["credit"], False)
    assert "has changed" in cli("answers", "approve", answer_id, "--etag", etag).err
    assert cli("answers", "approve", answer_id, "--etag", answer["etag"]).status == 0
    assert json.loads(cli("answers", "get", answer_id).out)["state"] == "ANSWER_STATE_APPROVED"
    assert "-5.50" in cli("jobs", "result", job_id, "--strict").out


def test_a_recipe_folders_checks_are_used_saved_and_left_out_without_a_merge(client, invoice):
    Path("credit").mkdir()
    Path("credit/prompt.md").write_text("Give the total.")
    Path("credit/recipe.toml").write_text(f'[[checks]]\nname = "credit"\nrule = "{NEGATIVE}"\n')
    assert client.extract(invoice, recipe="./credit", model=MODEL).answers[0].review
    assert not client.extract(invoice, recipe="./credit", model=MODEL, merge="off").answers[0].review
    assert client.save_recipe("./credit").checks == [v1.Check(name="credit", rule=NEGATIVE)]
    client.delete_recipe("credit")
