"""Bank statements through the running service, read by models that behave as real ones do."""

import json
import random
import re
from collections import Counter

import pytest

from chunkchef.v1 import options_pb2
from chunkchef.v1.job_service_pb2 import CancelJobRequest
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import REMOTE, strict_object
from tests.support.texts import pipe_table

HEADER = ["Date", "Details", "Ref", "Amount"]
FEE = ["31/03/2026", "Monthly fee", "", "-5.00"]
THREE_RUNS = {"mode": options_pb2.CONSENSUS_MODE_THREE_RUNS}
TEXT, NUMBER = {"type": ["string", "null"]}, {"type": ["number", "null"]}
ENTRY = strict_object(day=TEXT, text=TEXT, ref=TEXT, amount=NUMBER)
ACCOUNT = strict_object(account=TEXT, closing=NUMBER, entries={"type": "array", "items": ENTRY})
SCHEMA = json.dumps(strict_object(accounts={"type": "array", "items": ACCOUNT}))


def random_rows(rng, count):
    rows = []
    while len(rows) < count:
        text = rng.choice(["Rent", "Card payment", "Transfer"])
        row = [
            f"{rng.randint(1, 28):02}/03/2026",
            text,
            f"R{rng.getrandbits(30)}",
            f"{rng.random() * 3e3:,.2f}",
        ]
        rows += [FEE] * rng.choice([1, 2, 14]) if rng.random() < 0.1 else [row]
    return rows


def statement(layout="headings", sizes=(1, 60, 2, 25, 90, 7)):
    rng = random.Random(len(sizes))
    accounts = {f"GB{number + 70}": random_rows(rng, size) for number, size in enumerate(sizes)}
    if layout == "labels":
        labelled = ([[f"Account {name}", "", "", ""], *rows] for name, rows in accounts.items())
        return pipe_table(HEADER, [row for rows in labelled for row in rows])
    return "\n\n".join(
        f"## Account {name}\n\n{pipe_table(HEADER, rows)}\n\nClosing balance: {len(rows)}.25"
        for name, rows in accounts.items()
    )


def read(text):
    """Typed numbers, ISO dates, nulls, keys of its own and a field from the heading."""
    accounts = []
    for line in text.split("\n"):
        if named := re.search(r"Account (\w+)", line):
            accounts.append({"account": named[1], "closing": None, "entries": []})
        elif line.startswith("Closing"):
            accounts[-1]["closing"] = float(line.split()[-1])
        elif "/2026" in line:
            day, details, ref, amount = line[2:-2].split(" | ")
            entry = {"day": "-".join(day.split("/")[::-1]), "text": details, "ref": ref or None}
            accounts[-1]["entries"].append(entry | {"amount": float(amount.replace(",", ""))})
    return {"accounts": accounts}


def run(server, simulator, text, provider="OPENAI", budget=256, dedupe_by=(), **fields):
    return server.run(
        source_urls=[server.upload("statement.md", text)],
        response_schema=SCHEMA,
        **jobs.asking(simulator, provider, chunk_budget_tokens=budget)
        | {"merge": {"enabled": True, "dedupe_by": dedupe_by}, **fields},
    )


def merged_value(result):
    assert jobs.status_of(result.job) == "COMPLETE", result.job.error
    return json.loads(result.merged[0].content)


@pytest.fixture
def model(simulator):
    simulator.answer = lambda call: read(call.chunk)
    return simulator


@pytest.mark.parametrize("dedupe_by", [[], ["account"], ["ref"]])
@pytest.mark.parametrize("layout", ["headings", "labels"])
@pytest.mark.parametrize("budget", [256, 700, 2000])
def test_a_statement_merges_to_one_record_per_account_with_every_entry(
    server, model, budget, layout, dedupe_by
):
    text = statement(layout)
    result = run(server, model, text, budget=budget, dedupe_by=dedupe_by)
    assert merged_value(result) == read(text)
    assert len(result.llm) > 1
    assert (result.merged[0].conflicts, result.merged[0].dedupe_removed_content) == ([], 0)


@pytest.mark.parametrize("budget", [500, 8000])
def test_halving_retries_and_consensus_together_lose_nothing(server, model, budget):
    runs = Counter()

    def misread(call):
        answer = read(call.chunk)
        # Chunks of fees alone can be equal, so their runs cannot be told apart.
        if not re.search(r"\bR\d", call.chunk):
            return answer
        runs[call.chunk] += 1
        key = ("day", "text", "amount")[runs[call.chunk] % 3]
        for account in answer["accounts"]:
            for entry in account["entries"][::4]:
                entry[key] = 0 if key == "amount" else "smudge"
        return answer

    passing = faults.share(0.2)
    model.answer, model.fault = misread, lambda call: passing(call) or faults.cut_off(12)
    text = statement()
    result = run(server, model, text, budget=budget, consensus=THREE_RUNS)
    value = merged_value(result)
    assert value == read(text)
    assert len(result.merged[0].disagreements) == result.job.review.disagreements > 0
    for found in result.merged[0].disagreements:
        account, entry, key = re.fullmatch(
            r"accounts\[(\d+)\]\.entries\[(\d+)\]\.(\w+)", found.field
        ).groups()
        assert value["accounts"][int(account)]["entries"][int(entry)][key] == json.loads(
            found.variants[0].value
        )


def test_five_runs_of_every_chunk_are_in_flight_together(server, model):
    model.latency = 1
    five = {"mode": options_pb2.CONSENSUS_MODE_FIVE_RUNS}
    result = run(server, model, statement(sizes=[15]), consensus=five)
    assert model.peak == model.count == 5 * len(result.llm) > 5


@pytest.mark.parametrize("provider", REMOTE)
def test_a_draft_in_a_thinking_block_gives_way_to_the_fenced_answer(server, model, provider):
    draft = '<think>Perhaps ```json\n{"accounts": []}\n``` will do.</think>'
    model.answer = lambda call: f"{draft}\n```json\n{json.dumps(read(call.chunk))}\n```"
    text = statement(sizes=[3])
    [row] = run(server, model, text, provider, budget=8000).llm
    assert (json.loads(row.content), row.schema_valid, model.count) == (read(text), True, 1)


@pytest.mark.parametrize("provider", REMOTE)
def test_a_broken_answer_earns_a_repair_call_except_in_strict_mode(server, model, provider):
    model.answer = lambda call: read(call.chunk) if call.is_repair else {"accounts": "none"}
    [row] = run(server, model, statement(sizes=[3]), provider, budget=8000).llm
    is_in_words = provider in ("DEEPSEEK", "XIAOMI", "OPENAI_COMPATIBLE")
    assert ("closing" in model.calls[0].system) == is_in_words
    is_repaired = provider not in ("OPENAI", "GROK")
    assert row.schema_valid == is_repaired
    assert row.usage.model_calls == model.count == 1 + is_repaired


def test_a_small_job_does_not_wait_for_a_large_one_on_its_key(server, model):
    model.latency = lambda call: 0.5 if "GB" in call.chunk else 0
    fields = jobs.asking(model, chunk_budget_tokens=256)
    large = server.create(source_urls=[server.upload("large.md", statement(sizes=[10_000]))], **fields)
    model.wait_for_calls(32)
    small = server.run(source_urls=[server.upload("small.txt", "Nothing was booked.")], **fields)
    progress = server.jobs.Cancel(CancelJobRequest(id=large.id)).progress
    assert jobs.status_of(small.job) == "COMPLETE"
    assert 2 * model.count < progress.calls_total


def test_the_throttle_opens_again_after_rate_limits(server, model):
    model.fault = faults.first(40, faults.rate_limited())
    model.latency = lambda call: 0.5 if call.number > 200 else 0
    at_once = []

    def answer(call):
        at_once.append(model.active)
        return read(call.chunk)

    model.answer = answer
    text = statement(sizes=[2500])
    assert merged_value(run(server, model, text)) == read(text)
    assert at_once[0] < 16 < max(at_once)
