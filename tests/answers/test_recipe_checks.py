"""The checks of the `invoice` and `bank_statement` recipes."""

import copy
from decimal import Decimal

import pytest

from chunkchef.service.answers.rules import failed_checks
from chunkchef.service.recipes import built_in
from tests.support import books


def failed(recipe, answer):
    return list(failed_checks(built_in()[recipe].checks, books.encode(answer).decode()))


def misreadings(answer, names, place):
    """The answer with one digit of one amount changed, for each amount."""
    changed = copy.deepcopy(answer)
    records = [changed, *(each for value in changed.values() if type(value) is list for each in value)]
    for record in records:
        for name in names:
            if (right := record.get(name)) is not None:
                digit = int(abs(right) / place) % 10
                record[name] = right + (place if digit < 9 else -place).copy_sign(right)
                yield name, changed
                record[name] = right


@pytest.mark.parametrize("place", map(Decimal, ["0.1", "1", "100"]))
@pytest.mark.parametrize("answer", [answer for _, answer in books.INVOICES])
def test_one_misread_digit_of_an_invoice_fails_a_check(answer, place):
    assert not failed("invoice", answer)
    names = ["price", "amount", "net", "tax", "tax_amount", "total", "prepaid_amount", "amount_due"]
    assert [
        name for name, changed in misreadings(answer, names, place) if not failed("invoice", changed)
    ] == []


def line(qty, price, amount, more=""):
    return f'{{"qty": {qty}, "price": {price}, "amount": {amount}{more}}}'


def lines(*amounts):
    return '"items": [' + ", ".join(f'{{"amount": {amount}}}' for amount in amounts) + "]"


@pytest.mark.parametrize(
    ("fields", "check"),
    [
        (f'"items": [{line(20, "2.77", "55.50")}]', None),
        (f'"items": [{line(20, "2.77", "55.51")}]', "quantity times price"),
        (f'"items": [{line(1, "2.77", "2.78")}]', "quantity times price"),
        (f'"items": [{line(1, 1, 100)}]', None),
        (f'"items": [{line(2, 1, 100)}]', "quantity times price"),
        ('"items": [' + line(3, 10, 25, ', "discount_amount": 5') + "]", None),
        ('"items": [' + line(3, 10, 24, ', "discount_amount": 2') + "]", None),
        ('"items": [' + line(3, 10, 26, ', "discount_amount": 5') + "]", "quantity times price"),
        ('"items": [' + line(2, 50, 119, ', "tax_rate": 19') + "]", None),
        ('"items": [' + line(2, 50, 118, ', "tax_rate": 19') + "]", "quantity times price"),
        (f'"items": [{line("1.5", 333, 500)}], "currency": "JPY"', None),
        (f'"items": [{line("1.5", 333, 500)}], "currency": "EUR"', "quantity times price"),
        (lines("8.40", "8.40", "8.40") + ', "net": 25.22', None),
        (lines("8.40", "8.40", "8.40") + ', "net": 25.23', "lines add up"),
        (lines(*[1] * 40) + ', "net": 40.09', None),
        (lines(*[1] * 40) + ', "net": 40.10', "lines add up"),
        (lines(100, "null", -30) + ', "total": 70', None),
        (lines(100) + ', "total": 119', "lines add up"),
        (lines(119) + ', "net": 100, "tax": 19, "total": 119', None),
        (lines(100) + ', "net": 100, "charges": [{"amount": 5}], "tax": 21, "total": 126', None),
        ('"net": 100, "tax": 19, "total": 119.01', None),
        ('"net": 100, "tax": 19, "total": 119.02', "net and tax give the total"),
        (lines(100) + ', "net": 100, "tax": 19, "total": 100', "net and tax give the total"),
        ('"tax_breakdown": [{"rate": 19, "tax_amount": 19}], "total": 100', "net and tax give the total"),
        ('"tax_breakdown": [{"rate": 19, "taxable_amount": 119, "tax_amount": 19}], "total": 119', None),
        ('"tax_breakdown": [{"rate": 19, "taxable_amount": 110, "tax_amount": 19}]', "tax by rate"),
        ('"net": 100, "tax": 8.12, "total": 108.10, "currency": "CHF"', None),
        ('"net": 100, "tax": 8.13, "total": 108.10, "currency": "CHF"', "net and tax give the total"),
        ('"total": 99.60, "rounding_amount": 0.40, "amount_due": 100', None),
        ('"total": 122, "withheld_amount": 20, "amount_due": 102', None),
        ('"total": 122, "amount_due": 102', "amount due"),
        ('"iban": "DE89370400440532013001"', "IBAN check digits"),
        ('"number": "1"', None),
    ],
)
def test_the_ways_in_which_an_invoice_adds_up(fields, check):
    found = failed("invoice", books.invoice(f"{{{fields}}}"))
    assert [finding.check for finding in found] == ([check] if check else [])
    assert not any("worked out" in finding.message for finding in found)


@pytest.mark.parametrize("answer", [answer for _, answer in books.STATEMENTS])
def test_one_misread_cent_of_a_statement_fails_a_check(answer):
    assert not failed("bank_statement", answer)
    changes = misreadings(
        answer, ["opening_balance", "amount", "balance", "closing_balance"], Decimal("0.01")
    )
    assert [name for name, changed in changes if not failed("bank_statement", changed)] == []


@pytest.mark.parametrize("has_balances", [True, False])
@pytest.mark.parametrize("newest_first", [False, True])
def test_the_first_row_at_which_the_running_balance_breaks_is_named(newest_first, has_balances):
    rows = [{"date": f"2026-03-0{day}", "amount": 10, "balance": 10 * day} for day in range(1, 8)]
    answer = {"transactions": rows[::-1] if newest_first else rows}
    answer |= {"opening_balance": 0, "closing_balance": 70} if has_balances else {}
    assert not failed("bank_statement", answer)
    del answer["transactions"][3]
    finding = failed("bank_statement", answer)[-1]
    assert (finding.check, finding.field) == ("running balance", "transactions[3]")


def test_long_documents_stay_within_the_rules_steps():
    item = {"name": "a", "qty": 2, "price": 50, "tax_rate": 19, "amount": 119}
    assert not failed("invoice", books.invoice(books.encode({"items": [item] * 3_000, "total": 357_000})))
    rows = [{"date": "2026-03-01", "amount": 1, "balance": at + 1} for at in range(5_000)]
    assert not failed(
        "bank_statement", {"opening_balance": 0, "transactions": rows, "closing_balance": 5_000}
    )
