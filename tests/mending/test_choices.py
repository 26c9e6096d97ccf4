"""Prompts that do not want every row as it stands. The models are simulated."""

import pytest

from tests.support import ledgers
from tests.support.careless import Careless, table_records
from tests.support.mendings import mended, mended_by
from tests.support.texts import read_text


def sums_by_payee(rows):
    names = dict.fromkeys(row["payee"] for row in rows)
    return [
        {"payee": it, "amount": round(sum(row["amount"] for row in rows if row["payee"] == it), 2)}
        for it in names
    ]


def named_months(rows):
    names = ("January", "February", "March", "April", "May", "June")
    return [it | {"month": names[int(it["month"][5:]) - 1]} for it in ledgers.monthly_sums(rows)]


CHOICES = ledgers.CHOICES | {
    "The sum for each payee.": sums_by_payee,
    "The sum for each month, by name.": named_months,
    "Each payee once.": lambda rows: [{"payee": it} for it in dict.fromkeys(row["payee"] for row in rows)],
    "No refunds.": lambda rows: [row for row in rows if row["amount"] > 0],
    "From ten pieces on.": lambda rows: [row for row in rows if row["qty"] > 9],
    "The first half of the year, without June.": lambda rows: [it for it in rows if it["date"] < "2026-06"],
    "Amounts in cents.": lambda rows: [row | {"amount": round(row["amount"] * 100)} for row in rows],
    "Amounts in whole euros.": lambda rows: [row | {"amount": round(row["amount"])} for row in rows],
    "Amounts without a sign.": lambda rows: [
        row | {"amount": abs(row["amount"]), "side": "in" if row["amount"] > 0 else "out"} for row in rows
    ],
    "Numbered.": lambda rows: [{"position": at, **row} for at, row in enumerate(rows, 1)],
}


@pytest.mark.parametrize("name", ["ledger.csv", "ledger.xml", "ledger.txt"])
@pytest.mark.parametrize("count", [25, 200])
@pytest.mark.parametrize("prompt", CHOICES)
def test_it_comes_back_unchanged_and_ready_for_at_most_one_follow_up(prompt, count, name):
    write, read = ledgers.FORMATS[name]
    document, model = read_text(name, write(ledgers.ledger(count, 3))), Careless(read, choose=CHOICES[prompt])
    ending = mended_by(model, document, prompt=prompt)
    assert (ending.value, ending.doubts, ending.left_out) == (model.answer(document.text), [], [])
    assert len(ending.follow_ups) <= 1


ROWS = ledgers.ledger(100)
TABLE = ledgers.as_markdown(ROWS)
VOIDED = [row for row in ROWS if row["status"] == "VOID"]


@pytest.mark.parametrize("first", range(0, 400, 70))
def test_a_month_is_not_taken_for_a_day(first):
    rows = ledgers.ledger(500)[first : first + 150]
    ending = mended(ledgers.as_markdown(rows), ledgers.monthly_sums(rows))
    assert (ending.follow_ups, ending.is_ready) == ([], True)


def test_sums_as_lone_fields_are_ready():
    sums = {it["month"]: it["amount"] for it in ledgers.monthly_sums(ROWS)}
    assert mended(TABLE, {"sums": sums, "count": 100}).follow_ups == []
    assert mended(TABLE, {"sums": sums | {"2026-02": 1234.56}}).doubts == ["sums.2026-02"]


def test_a_chosen_row_that_was_skipped_is_added():
    model = Careless(choose=ledgers.CHOICES["Only the voided rows."])
    ending = mended(TABLE, {"rows": VOIDED[:2] + VOIDED[3:]}, lambda it: model.answer(TABLE, it))
    assert (ending.value, ending.is_ready) == ({"rows": VOIDED}, True)


@pytest.mark.parametrize("prompt", ["Only the voided rows.", "The three largest."])
def test_an_obliging_model_does_not_undo_its_choice(prompt):
    first = {"rows": ledgers.CHOICES[prompt](ROWS)}
    ending = mended(TABLE, first, lambda it: {"rows": table_records(it)}, prompt=prompt)
    assert (ending.value, ending.is_ready) == (first, False)


def test_a_row_like_the_others_is_a_finding_among_rows_left_out_on_purpose():
    [row] = mended(TABLE, {"rows": [it for it in ROWS if it not in VOIDED and it is not ROWS[50]]}).left_out
    assert ROWS[50]["id"] in row


@pytest.mark.parametrize(("taken", "is_ready"), [(9, True), (10, False), (60, False)])
def test_a_model_that_stops_and_goes_no_further_is_not_ready(taken, is_ready):
    assert mended(TABLE, {"rows": ROWS[:taken]}, {"rows": []}).is_ready == is_ready


@pytest.mark.parametrize(("step", "is_ready"), [(4, True), (5, False)])
def test_declined_rows_are_findings_only_if_nearly_all_were_taken(step, is_ready):
    assert mended(TABLE, {"rows": [it for at, it in enumerate(ROWS) if at % step != 2]}).is_ready == is_ready


def test_a_word_that_the_prompt_names_sets_a_single_row_apart():
    words = ("ash", "elm", "fir", "oak", "yew")
    rows = [{"item": f"Part {word}", "amount": 10.5 + at} for at, word in enumerate(words)]
    text = ledgers.as_markdown([*rows[:2], {"item": "Part box, returned", "amount": 12.75}, *rows[2:]])
    assert mended(text, rows, prompt="All lines but returns.").is_ready
    assert not mended(text, rows, prompt="All lines.").is_ready
