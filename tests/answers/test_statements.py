"""Accounts whose transactions run across chunks."""

import random

import pytest

from tests.support.answers import chunked, conflicts_of, cut_before, cut_table, merged, value_of, without_text
from tests.support.texts import pipe_table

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
        + pipe_table(HEADER, [row.values() for row in account["transactions"]])
        for account in accounts
    )


def model(forgets_headings):
    seen = set()

    def answer(text):
        accounts = []
        for line in text.split("\n"):
            if line.startswith("## "):
                accounts.append({"account": line.split()[-1], "transactions": []})
            elif line.startswith("| 2026"):
                day, words, amount = line[2:-2].split(" | ")
                accounts[-1]["transactions"].append({"date": day, "text": words, "amount": float(amount)})
        names = {account["account"] for account in accounts}
        if forgets_headings and accounts[0]["account"] in seen:
            accounts[0]["account"] = None
        seen.update(names)
        return {"accounts": accounts}

    return answer


@pytest.mark.parametrize("dedupe_by", [[], ["account"]])
@pytest.mark.parametrize("forgets_headings", [False, True])
def test_a_statement_merges_to_one_record_per_account(dedupe_by, forgets_headings):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        accounts = random_accounts(rng)
        parts = chunked(statement(accounts), rng.choice([256, 400, 900]), model(forgets_headings))
        result = merged(parts, dedupe_by=dedupe_by)
        assert value_of(result) == {"accounts": accounts}, seed
        assert not result.conflicts


def test_an_account_continues_through_chunks_that_hold_none_of_its_transactions():
    accounts = random_accounts(random.Random(0))[:2]
    notes = "\n\n".join(["Interest is worked out daily and is paid at the end of each quarter."] * 60)
    text = statement(accounts).replace("\n\n| Date", f"\n\n{notes}\n\n| Date") + f"\n\n{notes}"
    assert value_of(merged(chunked(text, 256, model(False)))) == {"accounts": accounts}


def account(name, *amounts, **more):
    return {"id": name, "rows": [{"amount": amount} for amount in amounts], **more}


def test_a_nameless_middle_chunk_does_not_join_two_accounts():
    parts = without_text([account("A", 1)], [account(None, 2)], [account("B", 3)])
    assert value_of(merged(parts)) == [account("A", 1, 2), account("B", 3)]


def test_an_account_begun_with_a_null_list_continues():
    parts = without_text([{"id": "A", "rows": None, "end": None}], [account(None, 2, end=9)])
    assert value_of(merged(parts)) == [account("A", 2, end=9)]


def test_over_a_failed_chunk_only_a_named_account_continues():
    assert value_of(merged(without_text([account("A", 1)], None, [account("A", 2)]))) == [account("A", 1, 2)]
    apart = [account("A", 1), account(None, 2)]
    assert value_of(merged(without_text(apart[:1], None, apart[1:]))) == apart


def test_totals_worked_out_per_chunk_keep_records_apart():
    answers = [[account("A", 10, 20, total=30)], [account("A", 40, total=60)]]
    parts = cut_table(["Amount"], [[[10], [20]], [[40]]], answers)
    assert value_of(merged(parts)) == [account("A", 10, 20, total=30), account("A", 40, total=60)]
    result = merged(parts, dedupe_by=["id"])
    assert value_of(result) == [account("A", 10, 20, 40, total=30)]
    assert conflicts_of(result) == {"[0].total": [("30", 0), ("60", 1)]}


def test_accounts_that_the_model_gathered_from_mixed_rows_continue():
    rows = [["A", 10], ["B", 20], ["A", 30], ["A", 40]]
    answers = [[account("A", 10, 30), account("B", 20)], [account("A", 40)]]
    result = merged(cut_table(["Account", "Amount"], [rows[:3], rows[3:]], answers))
    assert value_of(result) == [account("A", 10, 30, 40), account("B", 20)]


def test_records_continue_at_any_depth():
    answers = [[{"client": "Acme", "accounts": [account("A", *amounts)]}] for amounts in ([10, 20], [40])]
    result = merged(cut_table(["Amount"], [[[10], [20]], [[40]]], answers))
    assert value_of(result) == [{"client": "Acme", "accounts": [account("A", 10, 20, 40)]}]


def test_rows_that_are_bare_lists_of_cells_do_not_continue():
    rows = [{"cells": ["a", "b"]}, {"cells": ["c", "d"]}]
    assert value_of(merged(without_text(rows[:1], rows[1:]))) == rows


def test_two_copies_of_an_invoice_stay_two_although_the_cut_falls_between_them():
    invoice = f"# Invoice A-7\n\n{pipe_table(['Item', 'Amount'], [['Bolt', 10], ['Nut', 20]])}"
    answers = cut_before(f"{invoice}\n\n{invoice}", ["Invoice A-7"], [[account("A-7", 10, 20)]] * 2)
    assert value_of(merged(answers)) == [account("A-7", 10, 20)] * 2
    assert value_of(merged(answers, dedupe_by=["id"])) == [account("A-7", 10, 20)]


def test_equal_runs_of_equal_rows_under_one_heading_are_no_copy():
    text = f"# Account A-7\n\n{pipe_table(['Item', 'Amount'], [['Fee', 5]] * 2 + [['Fee', '5.0']] * 2)}"
    answers = cut_before(text, ["5.0"], [[account("A-7", 5, 5)]] * 2)
    assert value_of(merged(answers, dedupe_by=["id"])) == [account("A-7", 5, 5, 5, 5)]
