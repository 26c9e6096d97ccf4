"""Lists too short to show their habits, and statements with two sides. The models are simulated."""

import pytest

from tests.mending.test_values import changed
from tests.support.mendings import mended
from tests.support.texts import pipe_table, read_text

NAMES = [
    "Oak desk",
    "Steel lamp",
    "Paper A4",
    *(f"{a} {b}" for a in ("Red", "Blue", "Grey") for b in "ABCDEFGHI"),
]
TITLES = ("Description", "Qty", "Price", "Amount")


def invoice(count, is_plain):
    items = [
        {"description": name, "qty": at % 3 + 1, "price": 10.25 + at, "amount": (at % 3 + 1) * (10.25 + at)}
        for at, name in enumerate(NAMES[:count])
    ]
    rows = [(it["description"], it["qty"], f"{it['price']:.2f}", f"{it['amount']:.2f}") for it in items]
    total = sum(it["amount"] for it in items) + 4
    head, answer = "Invoice no. INV-2041\n\n", {"number": "INV-2041", "items": items, "total": total}
    if not is_plain:
        return head + pipe_table(TITLES, [*rows, ("Total", "", "", f"{total:.2f}")]), answer
    lines = "\n".join("{:<16}{:>5}{:>10}{:>10}".format(*row) for row in (TITLES, *rows))
    return read_text("a.txt", f"{head}{lines}\n\nTotal {total:.2f}\n"), answer


def assert_mended(text, wrong, right):
    assert mended(text, right).follow_ups == []
    assert not mended(text, wrong, may_mend=False).is_ready
    ending = mended(text, wrong, right)
    assert (ending.value, ending.is_ready) == (right, True)


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize(
    "slip",
    [
        lambda items: [],
        lambda items: items[1:],
        lambda items: changed(items, {"[0].amount": None}),
        lambda items: changed(items, {"[0].amount": 777.77}),
        lambda items: [it | {"amount": None} for it in items],
        lambda items: [*items, items[-1]],
    ],
    ids=["empty", "skipped", "null", "wrong", "always null", "repeated"],
)
def test_an_invoice_of_any_length_is_mended(slip, count, is_plain):
    text, answer = invoice(count, is_plain)
    assert_mended(text, answer | {"items": slip(answer["items"])}, answer)


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("count", [2, 4, 30])
def test_the_description_of_the_line_above_is_mended(count, is_plain):
    text, answer = invoice(count, is_plain)
    at = min(count - 1, 3)
    assert_mended(text, changed(answer, {f"items[{at}].description": NAMES[at - 1]}), answer)


@pytest.mark.parametrize(("printed", "is_ready"), [("Stk", True), ("Kilo", False)])
def test_a_short_word_may_be_another_spelling_of_the_others(printed, is_ready):
    rows = [("Bolt", "pcs", "1.50"), ("Nut", "pcs", "2.50"), ("Cog", printed, "3.50")]
    answer = [{"item": item, "unit": "pcs", "price": float(price)} for item, _, price in rows]
    assert mended(pipe_table(("Item", "Unit", "Price"), rows), answer).is_ready == is_ready


def statement(count):
    amounts = [(41.25 + at) * (1 if at % 3 == 1 else -1) for at in range(count)]
    rows = [(name, *((-it, "") if it < 0 else ("", it))) for name, it in zip(NAMES, amounts, strict=False)]
    return pipe_table(("Payee", "Debit", "Credit"), rows), rows


@pytest.mark.parametrize(
    ("count", "changes"),
    [
        (1, {"[0].amount": -77.77}),
        (3, {"[0].amount": 41.25}),
        (3, {"[1].amount": None}),
        (30, {"[1].amount": None}),
    ],
)
def test_an_amount_is_held_to_both_the_debit_and_the_credit_column(count, changes):
    text, rows = statement(count)
    answer = [{"payee": name, "amount": credit or -debit, "note": None} for name, debit, credit in rows]
    assert_mended(text, changed(answer, changes), answer)


@pytest.mark.parametrize("count", [1, 2, 3, 30])
def test_a_debit_that_was_given_as_a_credit_is_moved(count):
    text, rows = statement(count)
    answer = [
        {"payee": name, "debit": debit or None, "credit": credit or None} for name, debit, credit in rows
    ]
    assert_mended(text, changed(answer, {"[0].debit": None, "[0].credit": 41.25}), answer)
