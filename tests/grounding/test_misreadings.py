"""What models get wrong must not be cited, and what they rightly reshape must be."""

import pytest

from chunkchef.service.documents import RowsById
from chunkchef.v1.result_pb2 import EVIDENCE_MATCH_NOT_FOUND
from tests.support.groundings import evidence_for, parsed
from tests.support.texts import pipe_table

NAMES = ["Item", "Qty", "Price", "Amount"]
ROWS = [("Desk", 4, 70, 280), ("Lamp", 2, 12.5, 25), ("Shelf", 3, 9, 27)]
INVOICE = f"Invoice 5\n\n{pipe_table(NAMES, [*ROWS, ('Total', '', '', 332)])}"
PAYMENTS = [("Rent", -900), ("Salary", 2500), ("Power", -80), ("Refund", 45), ("Toll", -7), ("Fuel", -45)]


def items(rows=ROWS):
    return [dict(zip(map(str.lower, NAMES), row, strict=True)) for row in rows]


def review(answer, text):
    """The fields that are not found, and the rows that are not cited."""
    evidence = evidence_for(answer, parsed(text))
    missing = [it.field for it in evidence.citations if it.match == EVIDENCE_MATCH_NOT_FOUND]
    return missing, [row.text for row in evidence.uncited_rows]


def statement(layout, names=("Debit", "Credit")):
    names = ["Text", *names, "Balance"]
    rows = [("Opening balance", "", "", "1000.00")] + [
        (text, f"{-amount}.00" * (amount < 0), f"{amount}.00" * (amount > 0), f"{3000 + at}.00")
        for at, (text, amount) in enumerate(PAYMENTS)
    ]
    if layout == "xml":
        entries = [
            "".join(f"<{name}>{cell}</{name}>" for name, cell in zip(names, row, strict=True) if cell)
            for row in rows
        ]
        return f"<all><entry>{'</entry><entry>'.join(entries)}</entry></all>"
    if layout == "spaces":
        return "\n".join("{:<20}{:>12}{:>12}{:>12}".format(*row) for row in [names, *rows])
    if layout == "marks":
        rows = [(text, abs(amount), "S" if amount < 0 else "H") for text, amount in PAYMENTS]
        return pipe_table(["Text", "Betrag", ""], rows)
    if layout == "sections":
        tables = [
            f"## {title}\n\n"
            + pipe_table(["Text", "Amount"], [(text, sign * it) for text, it in PAYMENTS if sign * it > 0])
            for title, sign in (("Deposits", 1), ("Withdrawals", -1))
        ]
        return "\n\n".join(tables)
    return pipe_table(names, rows)


def signed():
    return [{"text": text, "amount": amount} for text, amount in PAYMENTS]


@pytest.mark.parametrize("layout", ["table", "xml", "spaces", "marks", "sections"])
def test_a_debit_may_be_negative_and_a_credit_beside_it_may_not(layout):
    records = signed()
    assert review(records, statement(layout)) == ([], [])
    records[1]["amount"] *= -1
    assert review(records, statement(layout)) == (["[1].amount"], [])


@pytest.mark.parametrize("names", [("Paid out", "Paid in"), ("Soll", "Haben"), ("Расход", "Приход")])
def test_a_card_statement_may_count_credits_as_negative(names):
    records = [{"text": text, "amount": -amount} for text, amount in PAYMENTS]
    assert review(records, statement("table", names)) == ([], [])


def test_a_minus_that_nothing_explains_is_not_found():
    records = [{**item, "amount": -item["amount"]} for item in items()]
    assert review(records, INVOICE)[0] == [f"[{at}].amount" for at in range(3)]


def test_the_balance_is_not_the_amount():
    records = signed()
    records[2]["amount"] = 3002
    assert review(records, statement("table"))[0] == ["[2].amount"]


@pytest.mark.parametrize("layout", ["table", "xml", "spaces"])
def test_a_debit_given_as_a_credit_is_not_found(layout):
    records = [{"text": text, "debit" if it < 0 else "credit": abs(it)} for text, it in PAYMENTS]
    records[2] = {"text": "Power", "credit": 80}
    assert review(records, statement(layout))[0] == ["[2].credit"]


def test_swapped_columns_are_not_found_in_a_short_table_either():
    assert review(items([ROWS[0], ("Lamp", 2, 25, 12.5), ROWS[2]]), INVOICE)[0] == ["[1].price", "[1].amount"]


def test_a_sale_price_may_stand_in_for_the_price():
    table = pipe_table(
        ["Item", "Price", "Sale price"], [("A", 5, ""), ("B", 6, ""), ("C", 7, ""), ("D", 9, 8)]
    )
    assert review([{"item": item, "price": 5 + at} for at, item in enumerate("ABCD")], table) == ([], [])


def test_a_lone_record_takes_no_numbers_from_the_total_or_the_title():
    text = f"Invoice 5\n\n{pipe_table(NAMES, [ROWS[0], ('Total', '', '', 332)])}"
    assert review(items([("Desk", 5, 70, 332)]), text)[0] == ["[0].qty", "[0].amount"]


@pytest.mark.parametrize("extra", [ROWS[2], ("Chair", 8, 41.5, 332)])
def test_a_record_given_twice_or_invented_is_not_found(extra):
    assert review(items([*ROWS, extra]), INVOICE) == ([f"[3].{name.lower()}" for name in NAMES], [])


@pytest.mark.parametrize("layout", ["table", "lines"])
@pytest.mark.parametrize("customer", ["Northline", "Eastco"])
def test_an_order_does_not_take_its_neighbours_customer(layout, customer):
    customers = ["Northline", "Southway", "Eastco"]
    orders = [
        {"no": 71 + no, "customer": name, "lines": [{"sku": f"{sku}{no}", "qty": 5} for sku in "AB"]}
        for no, name in enumerate(customers)
    ]
    if layout == "table":
        rows = [(it["no"], it["customer"], *line.values()) for it in orders for line in it["lines"]]
        text = pipe_table(["Order", "Customer", "SKU", "Qty"], rows)
    else:
        text = "\n\n".join(
            f"Order {it['no']}\nCustomer: {it['customer']}\n\n"
            + pipe_table(["SKU", "Qty"], [line.values() for line in it["lines"]])
            for it in orders
        )
    assert review(orders, text) == ([], [])
    orders[1]["customer"] = customer
    assert review(orders, text) == (["[1].customer"], [])


def test_records_may_be_the_columns_of_a_table():
    rows = [("Revenue", 100, 120, 140), ("Cost", 70, 80, 90), ("Profit", 30, 40, 50)]
    years = [
        {"year": 2024 + at, "unit": "kEUR", **{name.lower(): values[at] for name, *values in rows}}
        for at in range(3)
    ]
    years[1]["cost"] = 90
    text = f"In kEUR\n\n{pipe_table(['', '2024', '2025', '2026'], rows)}"
    assert review(years, text) == (["[1].cost"], [])


def test_a_label_named_in_a_note_is_cited_where_it_was_printed():
    rows = [(f"Part P{at}", 118, at, at) for at in range(80)]
    document = parsed(pipe_table(NAMES, [("Unit 118", "", "", ""), *rows[:20]]), pipe_table(NAMES, rows[20:]))
    excerpt = RowsById(document.blocks).excerpt(row.id for row in document.blocks[-1].rows[-10:-5])
    assert evidence_for({"unit": 118}, document, excerpt).citations[0].page == 1
