"""Accounts whose transactions run across chunks."""

import random

import pytest

from tests.support.answers import chunked, conflicts_of, cut_at, merged, parts_of, table, value_of

HEADER = ["Date", "Text", "Amount"]
SEEDS = 15
FEE = {"date": "2026-03-31", "text": "Monthly fee", "amount": -5.0}


def random_accounts(rng):
    accounts = []
    for number in range(8):
        rows = []
        for _ in range(rng.choice([1, 2, 5, 20, 70])):
            text = rng.choice(["Rent", "Card payment", "Transfer"])
            row = {
                "date": f"2026-03-{rng.randint(1, 28):02}",
                "text": text,
                "amount": rng.randint(1, 900) / 4,
            }
            rows += [rng.choice([row, row, FEE])] * rng.choice([1, 1, 1, 1, 3])
        accounts.append({"account": f"ACC-{number + 100}", "transactions": rows})
    return accounts


def statement(accounts):
    return "\n\n".join(
        f"## Account {account['account']}\n\n"
        + table(HEADER, [row.values() for row in account["transactions"]])
        for account in accounts
    )


def model(forgets_headings, skips):
    def answer(chunk):
        accounts = []
        for line in chunk.text.split("\n"):
            if line.startswith("## "):
                accounts.append({"account": line.split()[-1], "transactions": []})
            elif line.startswith("| 2026"):
                day, text, amount = line[2:-2].split(" | ")
                accounts[-1]["transactions"].append({"date": day, "text": text, "amount": float(amount)})
        if chunk.shared and forgets_headings:
            accounts[0]["account"] = None
        if chunk.shared and skips:
            del accounts[0]["transactions"][0]
        return {"accounts": accounts}

    return answer


@pytest.mark.parametrize("dedupe_by", [[], ["account"]])
@pytest.mark.parametrize(
    ("forgets_headings", "skips"), [(False, False), (True, False), (False, True), (True, True)]
)
def test_a_statement_merges_to_one_record_per_account(dedupe_by, forgets_headings, skips):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        accounts = random_accounts(rng)
        parts = chunked(statement(accounts), rng.choice([256, 400, 900]), model(forgets_headings, skips))
        result = merged(parts, dedupe_by=dedupe_by)
        assert value_of(result) == {"accounts": accounts}, seed
        assert not result.conflicts


def test_an_account_continues_through_chunks_that_hold_none_of_its_transactions():
    accounts = random_accounts(random.Random(0))[:2]
    notes = "\n\n".join(["Interest is worked out daily and is paid at the end of each quarter."] * 60)
    text = statement(accounts).replace("\n\n| Date", f"\n\n{notes}\n\n| Date") + f"\n\n{notes}"
    assert value_of(merged(chunked(text, 256, model(False, False)))) == {"accounts": accounts}


def account(name, *amounts, **more):
    return {"id": name, "rows": [{"amount": amount} for amount in amounts], **more}


def test_a_nameless_middle_chunk_does_not_join_two_accounts():
    parts = parts_of([account("A", 1)], [account(None, 2)], [account("B", 3)])
    assert value_of(merged(parts)) == [account("A", 1, 2), account("B", 3)]


def test_an_account_begun_with_a_null_list_continues():
    parts = parts_of([{"id": "A", "rows": None, "end": None}], [account(None, 2, end=9)])
    assert value_of(merged(parts)) == [account("A", 2, end=9)]


def test_over_a_failed_chunk_only_a_named_account_continues():
    assert value_of(merged(parts_of([account("A", 1)], None, [account("A", 2)]))) == [account("A", 1, 2)]
    apart = [account("A", 1), account(None, 2)]
    assert value_of(merged(parts_of(apart[:1], None, apart[1:]))) == apart


def test_totals_worked_out_per_chunk_keep_records_apart_but_not_their_shared_row():
    answers = [[account("A", 10, 20, total=30)], [account("A", 20, 40, total=60)]]
    parts = cut_at(["Amount"], [[10], [20], [40]], [1], answers)
    assert value_of(merged(parts)) == [account("A", 10, 20, total=30), account("A", 40, total=60)]
    result = merged(parts, dedupe_by=["id"])
    assert value_of(result) == [account("A", 10, 20, 40, total=30)]
    assert conflicts_of(result) == {"[0].total": [("30", 0), ("60", 1)]}


def test_accounts_that_the_model_gathered_from_mixed_rows_continue():
    rows = [["A", 10], ["B", 20], ["A", 30], ["A", 40]]
    answers = [[account("A", 10, 30), account("B", 20)], [account("A", 30, 40)]]
    result = merged(cut_at(["Account", "Amount"], rows, [2], answers))
    assert value_of(result) == [account("A", 10, 30, 40), account("B", 20)]


def test_records_continue_at_any_depth():
    answers = [[{"client": "Acme", "accounts": [account("A", *amounts)]}] for amounts in ([10, 20], [20, 40])]
    result = merged(cut_at(["Amount"], [[10], [20], [40]], [1], answers))
    assert value_of(result) == [{"client": "Acme", "accounts": [account("A", 10, 20, 40)]}]


def test_rows_that_are_bare_lists_of_cells_do_not_continue():
    rows = [{"cells": ["a", "b"]}, {"cells": ["c", "d"]}]
    assert value_of(merged(parts_of(rows[:1], rows[1:]))) == rows
