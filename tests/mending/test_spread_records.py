"""Records that take several lines or rows, or join other passages. The models are simulated."""

import pytest

from tests.support.mendings import mended
from tests.support.sweep import FAULTS, sweep
from tests.support.texts import pipe_table

SITES = {"Mill Lane": (150_000, 500), "Dock Road": (250_000, 1_000), "Abbey Street": (90_000, 2_500)}


@pytest.mark.parametrize(
    ("layout", "size"),
    [("form.txt", 2), ("till.txt", 8), ("wrapped.md", 3), ("cards.md", 3), ("pairs.md", 2)],
)
def test_no_single_slip_is_ready(layout, size):
    outcomes = [it for it in sweep([layout], [size]) if "nested" not in it[1]]
    assert [it for it in outcomes if it[2] in FAULTS] == []


@pytest.mark.parametrize("layout", ["shop.txt", "line.txt", "stacked.md", "sections.md"])
def test_right_answers_pass_and_lost_rows_and_misread_amounts_do_not(layout):
    slips = (
        "none",
        "skips a row",
        "stops halfway",
        "leaves a list empty",
        "misreads a digit",
        "turns a sign",
    )
    outcomes = [it for it in sweep([layout], [3]) if it[0] in slips]
    assert {slip for slip, _, _ in outcomes} == {*slips}
    assert [it for it in outcomes if it[2] in FAULTS] == []


def test_a_skipped_credit_is_noticed_among_debits():
    text = pipe_table(
        ("Payee", "Out", "In"), [("Rent", "400.00", ""), ("Ann", "", "75.50"), ("Gas", "30.00", "")]
    )
    ending = mended(text, [{"payee": "Rent", "amount": -400}, {"payee": "Gas", "amount": -30}])
    assert "| Ann |" in ending.follow_ups[0]


def test_records_of_several_rows_all_lead_with_the_row_of_their_id():
    claims = [
        {"id": "C-17", "by": "Ann", "state": "Open", "loss": "2026-03-01", "paid": 10.5, "agent": "Bo"},
        {"id": "C-18", "by": "Cy", "state": "Closed", "loss": "2026-03-04", "paid": 7.25, "agent": "Di"},
        {"id": "C-19", "by": None, "state": "Open", "loss": "2026-03-09", "paid": 31.5, "agent": "Ed"},
    ]
    rows = [
        row
        for it in claims
        for row in [
            (it["id"], it["by"] or "?", it["state"]),
            (f"by {it['agent']}", f"on {it['loss']}", f"paid {it['paid']}"),
        ]
    ]
    ending = mended(pipe_table(("File", "Claimant", "State"), rows), claims)
    assert (ending.follow_ups, ending.is_ready) == ([], True)


def test_a_corrected_record_does_not_pass_one_that_stays_in_doubt():
    rows = [("Oak", 10.25), ("Elm", 20.25), ("Ash", 30.25), ("Fir", 40.25)]
    right = [{"name": name, "amount": amount} for name, amount in rows]
    wrong = [right[0], right[1] | {"amount": 21.25}, right[2] | {"amount": 31.25}, right[3]]
    ending = mended(pipe_table(("Name", "Amount"), rows), wrong, [wrong[1], right[2]])
    assert ending.value == [right[0], wrong[1], *right[2:]]


def policy(clauses):
    """Each site's figures are printed once, far from the clauses about it."""
    schedule = [f"At {site} the limit is ${it[0]:,} and the excess ${it[1]:,}." for site, it in SITES.items()]
    records = [
        {"clause": f"{word} at {site}", "limit": limit, "excess": excess}
        for site, (limit, excess) in SITES.items()
        for word in ("Fire", "Flood", "Theft", "Storm")[: clauses if site == "Mill Lane" else None]
    ]
    return "\n\n".join([*schedule, *(f"We cover {it['clause']}." for it in records)]), records


@pytest.mark.parametrize(("clauses", "doubts"), [(3, ["[0].limit"]), (2, [])])
def test_a_figure_that_is_printed_for_another_is_outvoted_by_two_records(clauses, doubts):
    text, right = policy(clauses)
    assert mended(text, right).follow_ups == []
    wrong = [right[0] | {"limit": 250_000}, *right[1:]]
    assert mended(text, wrong).doubts == doubts


@pytest.mark.parametrize(("name", "is_ready"), [("deposits", True), ("items", False)])
def test_a_lists_name_may_choose_a_group(name, is_ready):
    def payments(first):
        return [(f"2026-01-{day:02}", "Ann Lee", day + 0.25) for day in range(first, first + 12)]

    groups = {"Deposits": payments(1), "Withdrawals": payments(13)}
    text = "\n\n".join(
        f"## {title}\n\n{pipe_table(('Day', 'Payee', 'Sum'), it)}" for title, it in groups.items()
    )
    answer = {
        name: [{"day": day, "payee": payee, "sum": amount} for day, payee, amount in groups["Deposits"]]
    }
    assert mended(text, answer, {name: []}).is_ready == is_ready
