"""Which place is cited where several print the same."""

import pytest

from tests.support.groundings import evidence_for, parsed
from tests.support.texts import pipe_table

PARTS = [["Bolt", 3], ["Nut", 5]]
RECORDS = [{"part": part, "qty": qty} for part, qty in PARTS]
RENT = pipe_table(["Account", "Jan", "Feb", "Mar"], [["Rent", 500, 500, 500], ["Power", 40, 55, 61]])


def starts(answer, text):
    document = parsed(text)
    return document.text, {it.field: it.span.start for it in evidence_for(answer, document).citations}


@pytest.mark.parametrize("names", [("ordered", "delivered"), ("delivered", "ordered"), ("first", "second")])
def test_two_lists_with_the_same_records_each_cite_their_own_table(names):
    table = pipe_table(["Part", "Qty"], PARTS)
    text, found = starts(dict.fromkeys(names, RECORDS), f"## Ordered\n\n{table}\n\n## Delivered\n\n{table}")
    below = {field.partition("[")[0] for field, start in found.items() if start > text.index("Delivered")}

    assert below == {"second" if "second" in names else "delivered"}
    assert len(set(found.values())) == len(found)


def test_a_list_is_cited_in_the_rows_that_have_its_name():
    table = pipe_table(["Type", "Item", "Price"], [["Sale", "Tea", "2.00"], ["Refund", "Tea", "2.00"]])
    text, found = starts({"refunds": [{"item": "Tea", "price": 2}]}, table)

    assert found["refunds[0].item"] == text.rindex("Tea")


@pytest.mark.parametrize("months", [("Jan", "Feb", "Mar"), ("Mar", "Jan", "Feb")])
def test_equal_amounts_of_one_row_are_each_cited_under_their_month(months):
    text, found = starts([{"account": "Rent", "month": it, "amount": 500} for it in months], RENT)
    cells = dict(zip(("Jan", "Feb", "Mar"), range(text.index("500"), len(text), len("500 | ")), strict=False))

    assert [found[f"[{at}].amount"] for at in range(3)] == [cells[it] for it in months]


def test_a_list_of_equal_amounts_cites_each_cell_once():
    _, found = starts([{"account": "Rent", "months": [500, 500, 500]}], RENT)

    assert len(set(found.values())) == 4


def test_a_lone_field_is_cited_under_the_year_in_its_name():
    text, found = starts({"rent_2026": 500}, pipe_table(["Account", "2025", "2026"], [["Rent", 500, 500]]))

    assert found["rent_2026"] == text.rindex("500")


def test_a_lone_field_is_cited_under_the_heading_in_its_name():
    text, found = starts({"buyer": {"city": "Leeds"}}, "## Seller\n\nCity: Leeds\n\n## Buyer\n\nCity: Leeds")

    assert found["buyer.city"] == text.rindex("Leeds")
