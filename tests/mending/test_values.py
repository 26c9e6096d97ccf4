"""Which values are doubted, and what may replace them. The models are simulated."""

import copy
import json

import pytest

from chunkchef.service import recipes
from chunkchef.service.answers import without_derived_marks
from chunkchef.service.grounding.paths import field_steps, value_at
from tests.support import ledgers
from tests.support.invoices import EIGHT_LINES, EIGHT_LINES_ANSWER, INVOICE_SCHEMA
from tests.support.mendings import mended
from tests.support.texts import pipe_table


def changed(answer, changes):
    answer = copy.deepcopy(answer)
    for field, value in changes.items():
        *parent, key = field_steps(field)
        value_at(answer, tuple(parent))[key] = value
    return answer


def invoice(changes, reply=None, text=EIGHT_LINES):
    return mended(text, changed(EIGHT_LINES_ANSWER, changes), reply, schema=INVOICE_SCHEMA)


@pytest.mark.parametrize(
    "changes",
    [
        {"total": 2228.36},
        {"total": 0},
        {"number": "INV-2026-0471"},
        {"date": "2026-03-15"},
        {"supplier.tax_id": "GB123456788"},
        {"items[2].amount": 74.1},
        {"items[2].amount": 518.0},
        {"items[2].amount": -74.7},
        {"items[2].amount": None},
        {"items[2].qty": 24.9, "items[2].price": 3},
        {"items[5].name": "Blackboard"},
        {"items[0].qty": 3, "items[7].price": 64.0, "total": 2223.63},
    ],
    ids=str,
)
def test_a_wrong_value_is_a_finding_until_the_model_gives_the_printed_one(changes):
    assert sorted(invoice(changes).doubts) == sorted(changes)
    ending = invoice(changes, EIGHT_LINES_ANSWER)
    assert (ending.value, ending.counts, ending.is_ready) == (EIGHT_LINES_ANSWER, (0, len(changes), 0), True)
    assert len(ending.follow_ups) == 1


def test_a_follow_up_names_the_path_and_not_the_doubted_value():
    [follow_up] = invoice({"supplier.tax_id": "GB123456788"}).follow_ups
    assert follow_up.endswith("\n- supplier.tax_id")


@pytest.mark.parametrize("offered", [2223.37, None, 518.0, 1852.8, [2223.36], True])
def test_a_lone_value_gives_way_only_to_what_it_misread_or_what_has_its_label(offered):
    ending = invoice({"total": 9000}, {"total": offered})
    assert (ending.value["total"], ending.doubts) == (9000, ["total"])


def test_only_doubted_values_are_replaced():
    reply = changed(
        EIGHT_LINES_ANSWER, {"items[2].name": "DESK LAMP", "total": 1852.8, "doc_type": "receipt"}
    )
    assert invoice({"items[2].amount": 74.1}, reply).value == EIGHT_LINES_ANSWER


@pytest.mark.parametrize("lines", [1, 2])
@pytest.mark.parametrize("amount", [630.0, 12345.0])
def test_a_short_list_is_held_to_the_names_of_the_columns(lines, amount):
    text = "\n".join(EIGHT_LINES.split("\n")[: 11 + lines])
    answer = {"items": changed(EIGHT_LINES_ANSWER, {"items[0].amount": amount})["items"][:lines]}
    assert mended(text, answer).doubts == ["items[0].amount"]


def test_a_list_of_which_nothing_is_printed_is_not_ready():
    items = [{"name": f"Thing {at}", "qty": 70 + at, "price": 1.11, "amount": 9.99} for at in range(4)]
    assert not invoice({"items": items}).is_ready


CREDIT_NOTE = EIGHT_LINES.replace("# Invoice", "# Credit note")
NEGATED = {f"items[{at}].amount": -it["amount"] for at, it in enumerate(EIGHT_LINES_ANSWER["items"])}


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (EIGHT_LINES, {"doc_type": "purchase_order", "supplier.name": "Northwind", "currency": "XXX"}),
        (EIGHT_LINES, {"terms": "30 days net", "is_paid": False, "shipping": 0, "line_count": 8}),
        (EIGHT_LINES + "Discount: -12.00\n", {"discount": 12}),
        (EIGHT_LINES.replace("Northwind Office Ltd", "Northwind\nOffice Ltd"), {}),
        (EIGHT_LINES.replace("| Whiteboard | 1 | 152.40 |", "| Whiteboard |  |  |"), {}),
        (EIGHT_LINES.replace("| Whiteboard | 1 |", "| Whiteboard | n/a |"), {"items[5].qty": None}),
        (CREDIT_NOTE, NEGATED | {"total": -2223.36}),
        (
            EIGHT_LINES,
            {f"items[{at}].name": name for at, name in enumerate(["Tisch", "Stuhl", "Lampe", "Kanal"])},
        ),
    ],
    ids=["chosen", "worked out", "discount", "wrapped", "blank", "no value", "credit note", "translated"],
)
def test_right_answers_raise_no_alarm(text, changes):
    assert invoice(changes, text=text).follow_ups == []
    assert invoice(changes, text=text).is_ready


def test_a_contracts_summaries_raise_no_alarm():
    text = (
        "# Services agreement\n\nThis agreement is between Alder Freight Ltd (the Carrier) and Birch "
        "Foods plc (the Shipper).\n\nThe Shipper shall pay EUR 48,000.00 a year.\n\nIt runs for twenty-four "
        "months. Either party may end it on ninety days' written notice."
    )
    answer = {
        "parties": [
            {"name": "Alder Freight Ltd", "role": "provider"},
            {"name": "Birch Foods plc", "role": "client"},
        ],
        "subject": "Freight services",
        "amount": {"value": 48000, "currency": "EUR"},
        "term": "24 months",
        "termination": "On 90 days' notice",
    }
    ending = mended(text, answer, schema=recipes.built_in()["contract"].response_schema)
    assert (ending.follow_ups, ending.is_ready) == ([], True)


def test_a_fare_that_is_repeated_on_one_day_is_no_copy():
    rows = [
        ("3 March 2026", "Bus", "2.80"),
        ("", "Bus", "2.80"),
        ("4 March 2026", "Tram", "3.10"),
        ("", "Bus", "2.80"),
    ]
    days = ["2026-03-03", "2026-03-03", "2026-03-04", "2026-03-04"]
    answer = [
        {"date": day, "mode": mode, "fare": float(fare)}
        for day, (_, mode, fare) in zip(days, rows, strict=True)
    ]
    ending = mended(pipe_table(("Date", "Mode", "Fare"), rows), answer)
    assert (ending.value, ending.follow_ups, ending.is_ready) == (answer, [], True)


def test_a_line_total_that_the_model_works_out_is_not_looked_up():
    rows = [{"item": f"Part {at}", "qty": 1 if at % 4 else 3, "price": 10.25 + at} for at in range(12)]
    assert mended(
        ledgers.as_markdown(rows), [it | {"total": it["qty"] * it["price"]} for it in rows]
    ).is_ready


def test_a_debit_without_the_minus_that_the_others_have_is_doubted():
    rows = [
        (f"Payee {at}", *(("", f"{at}7.50") if at % 3 == 0 else (f"{at}1.25", ""))) for at in range(1, 13)
    ]
    answer = [{"payee": name, "amount": float(paid_in or f"-{out}")} for name, out, paid_in in rows]
    text = pipe_table(("Payee", "Debit", "Credit"), rows)
    assert mended(text, answer).is_ready
    assert mended(text, changed(answer, {"[3].amount": 41.25})).doubts == ["[3].amount"]


def test_one_stands_in_for_a_blank_but_not_for_a_printed_zero():
    rows = [{"item": f"Part {at}", "qty": at % 4 * 7, "price": 10.25 + at} for at in range(12)]
    assert mended(ledgers.as_markdown(rows), changed(rows, {"[4].qty": 1})).doubts == ["[4].qty"]


def test_words_that_changed_columns_are_doubted():
    rows = ledgers.ledger(12)
    wrong = changed(rows, {"[4].payee": rows[4]["status"], "[4].status": rows[4]["payee"]})
    assert sorted(mended(ledgers.as_markdown(rows), wrong).doubts) == ["[4].payee", "[4].status"]


def test_a_value_from_the_next_column_is_doubted_where_its_own_has_zero():
    rows = [
        {"state": f"State {at}", "known": 100.5 + at, "unknown": 0.0 if at % 3 else 7.5 + at}
        for at in range(12)
    ]
    assert mended(ledgers.as_markdown(rows), changed(rows, {"[4].unknown": 104.5})).doubts == ["[4].unknown"]


@pytest.mark.parametrize(("words", "doubts"), [(12, ["[1].note"]), (13, [])])
def test_prose_is_not_looked_up(words, doubts):
    rows = [{"id": f"A{at}", "note": " ".join([f"word{at}"] * words)} for at in range(6)]
    assert mended(ledgers.as_markdown(rows), changed(rows, {"[1].note": "In short."})).doubts == doubts


DERIVED = {
    "properties": {
        "due": {"$ref": "#/$defs/worked_out"},
        "x-derived": {"type": "string"},
        "extra": {"x-derived": True},
        "items": {"items": {"properties": {"amount": {"type": "number", "x-derived": True}}}},
    },
    "$defs": {"worked_out": {"x-derived": True, "default": {"x-derived": 1.50}}},
}


def test_derived_fields_are_not_looked_up():
    answer = changed(
        EIGHT_LINES_ANSWER, {"due": "2026-04-13", "extra": {"risk": 0.37}, "items[1].amount": 7.77}
    )
    assert sorted(mended(EIGHT_LINES, answer).doubts) == ["due", "extra.risk", "items[1].amount"]
    assert mended(EIGHT_LINES, answer, schema=DERIVED).follow_ups == []


def test_the_keyword_leaves_the_schema_but_a_property_or_value_of_that_name_stays():
    assert json.loads(without_derived_marks(json.dumps(DERIVED))) == {
        "properties": {
            "due": {"$ref": "#/$defs/worked_out"},
            "x-derived": {"type": "string"},
            "extra": {},
            "items": {"items": {"properties": {"amount": {"type": "number"}}}},
        },
        "$defs": {"worked_out": {"default": {"x-derived": 1.5}}},
    }
    assert without_derived_marks(INVOICE_SCHEMA) == INVOICE_SCHEMA


def test_a_clauses_number_is_no_value_of_a_distant_record():
    clauses = "\n\n".join(f"00{at}. CLAUSE ON LIMITS" for at in range(5, 9))
    places = "\n\n".join(f"Location 00{at} is insured." for at in range(1, 4))
    covers = [
        {"cover": f"Cover {name}", "premium": 110 + 7 * at, "location": f"00{at % 3 + 1}"}
        for at, name in enumerate("ABCDEFGHIJ")
    ]
    table = ledgers.as_markdown([{"cover": it["cover"], "premium": it["premium"]} for it in covers])
    text = "\n\n".join([places, clauses, *["The terms apply."] * 50, table])
    assert mended(text, covers).is_ready
    assert mended(text, changed(covers, {"[4].location": "008"})).doubts == ["[4].location"]
