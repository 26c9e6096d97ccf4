import json
from pathlib import Path

import pytest

from chunkchef.models.chunkchef import v1
from tests.support.invoices import long_invoice_text, read_invoice

ARGUMENTS = ("extract", "long.md", "--recipe", "invoice", "--model", "openai/simulated", "--strict")


@pytest.fixture(autouse=True)
def a_model_that_skips_a_row_until_asked(sim):
    def answer(call):
        invoice = json.loads(read_invoice(call))
        is_follow_up = "--- follow-up ---" in call.message
        invoice["items"] = [it for it in invoice["items"] if (it["name"] == "Part 17") == is_follow_up]
        del invoice["items"][1 if is_follow_up else 40 :]
        return invoice

    sim.answer = answer
    Path("long.md").write_text(long_invoice_text(40))


def test_the_command_says_what_was_mended(client, cli):
    ran = cli(*ARGUMENTS)
    assert (ran.status, len(json.loads(ran.out)["items"])) == (0, 40)
    assert "Mended: 1 row added." in ran.err
    assert ran.err.splitlines()[-1].startswith("2 model calls (1 follow-up), ")


@pytest.mark.parametrize("merge", ["file", "job", "off"])
def test_the_command_says_what_is_left(client, cli, sim, merge):
    ran = cli(*ARGUMENTS, "--verify", "report", "--merge", merge)
    assert (ran.status, sim.count) == (3, 1)
    assert "Part 17" in ran.err
    assert "1 answer needs review." in ran.err


def test_verifying_can_be_turned_off(client, cli, sim):
    ran = cli(*ARGUMENTS, "--verify", "off")
    assert (len(json.loads(ran.out)["items"]), sim.count) == (39, 1)
    # The recipe's checks still run, and see that a line is missing.
    assert (ran.status, "Part 17" in ran.err, "lines add up" in ran.err) == (3, False, True)


def test_an_answer_counts_what_was_mended(client):
    [answer] = client.extract("long.md", recipe="invoice", model="openai/simulated").answers
    assert (answer.state, answer.mended.rows_added, answer.usage.follow_ups) == (v1.AnswerState.READY, 1, 1)
