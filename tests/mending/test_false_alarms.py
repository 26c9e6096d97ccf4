"""Right answers that resemble a slip, and the slips that they resemble. The models are simulated."""

import pytest

from tests.support.mendings import mended
from tests.support.sweep import schema_of
from tests.support.texts import pipe_table


def is_left_alone(text, answer, **options):
    ending = mended(text, answer, **options)
    return ending.is_ready and not ending.follow_ups


def test_a_field_whose_name_fits_two_titles_may_stand_under_either():
    rows = [("AL", 70.25, 70.25), ("AZ", 12.5, 13.75), ("CA", 31.5, 31.5), ("DE", 44.25, 45.5)]
    rows = [(*row, 900 + at) for at, row in enumerate(rows)]
    names = ("state", "tax_due_refund", "total_due_refund", "total_miles")
    answer = [dict(zip(names, row, strict=True)) for row in rows]
    assert is_left_alone(pipe_table(("State", "Tax due / refund", "Total", "Total mi."), rows), answer)


GOODS = [("Oak desk", 70.25, 140.5), ("Lamp", 12.5, 37.5), ("Shelf", 8.25, 33.0)]


@pytest.mark.parametrize(("columns", "doubts"), [((2, 2), []), ((2, 1), ["[1].amount"])])
def test_a_number_from_a_column_that_no_field_has(columns, doubts):
    answer = [{"name": row[0], "amount": row[at]} for row, at in zip(GOODS[:2], columns, strict=True)]
    assert mended(pipe_table(("Name", "Price", "Amount"), GOODS[:2]), answer).doubts == doubts


@pytest.mark.parametrize("step", ["VAT: 10.00", "Tip: 10.00", "Shipping: 15.00\n\nDiscount: 5.00"])
def test_a_total_that_another_amount_follows_is_a_subtotal(step):
    text = f"Total: 50.00\n\n{step}\n\nPaid: 60.00"
    assert is_left_alone(text, {"total": 60, "paid": 60})


def test_a_total_that_repeats_another_field_gets_its_own_labels_value():
    text = "Goods: 50.00\n\nTotal: 60.00"
    assert mended(text, {"net": 50, "total": 50}).doubts == ["total"]


RECEIPT = (
    "Corner Shop\n\nCoffee beans\n2 x 4.50\n9.00\n\nOat milk\nwas 2.10\n\nRye bread 3.20\n\nTotal: 14.30"
)


def test_an_empty_list_is_not_ready_where_amounts_are_scattered_over_lines():
    schema = schema_of({"items": [{"name": "", "amount": 0}], "total": 0})
    assert not mended(RECEIPT, {"items": [], "total": 14.3}, schema=schema).is_ready


def test_a_discount_read_from_a_tables_foot_does_not_excuse_its_empty_list():
    text = pipe_table(("Name", "Price", "Amount"), [*GOODS, ("Voucher", "", 5.5)])
    schema = schema_of({"items": [{"name": "", "amount": 0}], "voucher": 0})
    assert not mended(text, {"items": [], "voucher": 5.5}, schema=schema).is_ready


DAYS = [(f"2026-03-{day:02}", name, 10.5 + day) for day, name in zip(range(11, 17), "ABCDEF", strict=True)]


@pytest.mark.parametrize(
    ("prompt", "taken", "is_ready"),
    [
        ("Rows after 11 March.", DAYS[1:], True),
        ("Rows until March 15.", DAYS[:-1], True),
        ("Rows after 11 March.", DAYS[:2] + DAYS[3:], False),
        ("All but the smallest.", DAYS[1:], True),
        ("All rows.", DAYS[1:], False),
    ],
)
def test_a_period_in_the_prompt_sets_the_rows_beyond_it_apart(prompt, taken, is_ready):
    answer = [{"date": a, "payee": f"Firm {b}", "amount": c} for a, b, c in taken]
    text = pipe_table(("Date", "Payee", "Amount"), [(a, f"Firm {b}", c) for a, b, c in DAYS])
    assert mended(text, answer, [], prompt=prompt).is_ready == is_ready


def test_a_count_that_a_row_prints_by_chance_is_still_a_count():
    rows = [("Alder", 2, 30.5), ("Birch", 7, 12.25), ("Alder", 5, 44.0), ("Birch", 8, 9.5)]
    rows += [("Cedar", 4, 3.5), ("Cedar", 6, 8.75), ("Cedar", 9, 1.25)]
    answer = [{"payee": "Alder", "count": 2}, {"payee": "Birch", "count": 2}, {"payee": "Cedar", "count": 3}]
    assert is_left_alone(
        pipe_table(("Payee", "Qty", "Amount"), rows), answer, prompt="Count the rows per payee."
    )


def test_the_second_of_two_lines_is_not_counted_by_its_position():
    text = pipe_table(("Pos", "Name", "Qty", "Amount"), [(1, "Lamp", 1, 12.5), (2, "Desk", 1, 70.25)])
    right = [{"name": "Lamp", "amount": 12.5}, {"name": "Desk", "amount": 70.25}]
    assert mended(text, [*right, right[1]]).value == right


@pytest.mark.parametrize(("given", "doubts"), [("0", []), ("000", ["[2].site"])])
def test_a_code_of_zeros_is_no_word_for_a_blank(given, doubts):
    rows = [("Alder", "001", 1.5), ("Birch", "002", 2.5), ("Cedar", "", 3.5), ("Maple", "003", 4.5)]
    answer = [{"name": a, "site": b or given, "fee": c} for a, b, c in rows]
    assert mended(pipe_table(("Name", "Site", "Fee"), rows), answer).doubts == doubts


def goods_with(title, cell):
    return pipe_table(("Description", "Amount", title), [(name, amount, cell) for name, _, amount in GOODS])


@pytest.mark.parametrize(
    ("field", "title", "cell", "is_right"),
    [
        ("unit", "Unit price", "4.25", True),
        ("order", "Order date", "2026-01-02", True),
        ("customer", "Customer no.", "771", True),
        ("discount", "Discount", "0,00 EUR", True),
        ("discount", "Discount", "1,50 EUR", False),
        ("unit", "Unit", "kg", False),
    ],
)
def test_a_field_that_no_record_has_needs_its_very_title_and_a_value_there(field, title, cell, is_right):
    answer = [{"description": name, "amount": amount, field: None} for name, _, amount in GOODS]
    doubts = [] if is_right else [f"[{at}].{field}" for at in range(len(GOODS))]
    assert mended(goods_with(title, cell), answer).doubts == doubts


def test_an_item_code_is_no_description_where_a_column_has_that_title():
    answer = [{"name": name, "description": None, "amount": amount} for name, _, amount in GOODS]
    assert is_left_alone(goods_with("Item", "A-11"), answer)


def test_a_value_may_share_a_cell_with_the_field_whose_title_it_has():
    rows = [(f"AB-{at}7 {name}", f"{at + 2} kg", price, "T1") for at, (name, price, _) in enumerate(GOODS)]
    answer = [
        {"code": f"AB-{at}7", "description": name, "qty": at + 2, "unit": "kg", "price": price}
        for at, (name, price, _) in enumerate(GOODS)
    ]
    assert is_left_alone(pipe_table(("Description", "Qty", "Unit price", "Tax code"), rows), answer)


@pytest.mark.parametrize(
    ("field", "kind", "label", "nothing", "something"),
    [
        ("order_number", "", "Order no.", "pending", "A-17"),
        ("iban", "", "IBAN", "DE** **** 1234", "DE02120300000000202051"),
        ("card", "", "Card", "XXXX 4782", "Visa"),
        ("name", "", "Name", "(please print)", "Alder Ltd"),
        ("discount", 0, "Discount", "EUR 0.00", "EUR 0.50"),
        ("shipping", 0, "Delivery", "2026-01-05", "4.90"),
    ],
)
def test_a_null_is_right_where_its_label_has_no_value_for_it(field, kind, label, nothing, something):
    answer, schema = {field: None, "total": 5}, schema_of({field: kind, "total": 0})
    assert is_left_alone(f"{label}: {nothing}\n\nTotal: 5.00", answer, schema=schema)
    assert mended(f"{label}: {something}\n\nTotal: 5.00", answer, schema=schema).doubts == [field]


@pytest.mark.parametrize("name", ["total", "total_amount", "totalAmount"])
@pytest.mark.parametrize("label", ["Total", "Total amount"])
def test_a_total_amount_is_a_total(name, label):
    text = f"Subtotal: 50.00\n\nVAT: 10.00\n\n{label}: 60.00"
    assert mended(text, {name: 50}, {name: 60}).value == {name: 60}


def test_a_withdrawal_without_its_minus_is_its_own_rows_although_the_small_print_has_that_number():
    rows = [
        ("2026-03-11", "Alder rent", -150.25),
        ("2026-03-12", "Birch refund", 41.5),
        ("2026-03-12", "Cedar fuel", -60),
        ("2026-03-13", "Maple cafe", -12.75),
        ("2026-03-14", "Rowan wages", 900.25),
    ]
    answer = [
        {"date": date, "payee": payee, "amount": abs(amount), "type": "debit" if amount < 0 else "credit"}
        for date, payee, amount in rows
    ]
    text = pipe_table(("Date", "Payee", "Amount"), rows) + "\n\nTell us of any error within 60 days."
    assert is_left_alone(text, answer)


def test_a_misread_record_keeps_the_row_of_its_id_though_another_has_the_ids_words():
    right = [{"id": f"A-{number}", "amount": f"{number * 7}.50"} for number in range(12)]
    first = [it | {"amount": "49.00"} if it["id"] == "A-7" else it for it in right if it["id"] != "A-1"]
    ending = mended(pipe_table(("id", "amount"), [it.values() for it in right]), first, right)
    assert (ending.value, ending.is_ready) == (right, True)


@pytest.mark.parametrize(("amount", "doubts"), [(22, []), (23, ["[0].amount"])])
def test_a_single_line_is_held_to_the_amount_that_ends_it(amount, doubts):
    text = pipe_table(("Ware", "Einzel", "Wert"), [("Steak", "5,50", "22,00")])
    assert mended(text, [{"name": "Steak", "price": 5.5, "amount": amount}]).doubts == doubts


def test_a_quantity_that_equals_its_lines_number_is_held_to_its_title():
    rows = [(1, "Base fare", "1 pc", "3.90"), (2, "Distance", "6.5 km", "2.00")]
    first = {"name": "Base fare", "qty": 1, "unit": "pc", "price": 3.9}
    answer = [first, {"name": "Distance", "qty": 2, "unit": "km", "price": 2}]
    assert mended(pipe_table(("Pos", "Name", "Qty", "Price"), rows), answer).doubts == ["[1].qty"]


def test_withdrawals_without_their_minus_find_their_own_rows():
    rows = [("3 May", "Card payment", f"-{10 + at}.50") for at in range(8)]
    answer = [{"text": text, "amount": -float(amount)} for _, text, amount in reversed(rows)]
    text = pipe_table(("Date", "Text", "Amount"), rows)
    assert is_left_alone(text, answer, prompt="List the withdrawals as positive amounts.")


@pytest.mark.parametrize(("amount", "is_ready"), [(211, True), (212, False)])
def test_a_single_record_may_hold_a_columns_sum(amount, is_ready):
    text = pipe_table(("Year", "Name", "Amount"), [(2026, name, amount) for name, _, amount in GOODS])
    assert mended(text, [{"year": 2026, "amount": amount}], []).is_ready == is_ready
