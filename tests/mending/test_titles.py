"""What titles, labels and the prompt settle where the records show no habit. The models are simulated."""

import json

import pytest

from chunkchef.service import recipes
from chunkchef.service.answers import mending
from chunkchef.service.answers.mending import prompts
from tests.mending.test_values import changed
from tests.support.mendings import mended, subject_of
from tests.support.sweep import schema_of
from tests.support.texts import pipe_table

HEAD = {"number": "INV-7", "supplier": "Alder Ltd", "total": 60}
SCHEMA = schema_of(HEAD)
INVOICE = "Invoice no. INV-7\n\nSupplier: Alder Ltd\n\nSubtotal: 50.00\n\nTotal: 60.00"


@pytest.mark.parametrize("changes", [{"number": None}, {"supplier": ""}, {"total": None}, {"total": 50}])
def test_a_lone_field_gets_what_stands_behind_its_label(changes):
    assert mended(INVOICE, HEAD | changes).doubts == [*changes]
    ending = mended(INVOICE, HEAD | changes, HEAD)
    assert (ending.value, ending.is_ready) == (HEAD, True)


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("Rechnungsnummer: 4471", "invoice_number", "4471"),
        ("Belegnummer: 4471", "number", "4471"),
        ("# Facture FA-17", "number", "FA-17"),
        ("Date: 2026-03-14", "invoice_date", "2026-03-14"),
        ("Rechnungsbetrag: 60,00", "total", 60),
    ],
)
def test_a_label_may_be_one_word_or_name_the_kind_of_document(line, field, value):
    assert mended(f"Paid: 12.00\n\n{line}", {"paid": 12, field: None}, {field: value}).value[field] == value


@pytest.mark.parametrize("total", [None, 50])
def test_the_net_plus_the_tax_is_the_total_whatever_its_label(total):
    text, right = "Základ: 50,00\n\nDPH: 10,50\n\nCelkem: 60,50", {"net": 50, "vat": 10.5, "total": 60.5}
    assert mended(text, right).follow_ups == []
    assert mended(text, right | {"total": total}).doubts == ["total"]
    assert mended(text, right | {"total": total}, right).value == right


@pytest.mark.parametrize("title", ["Nettobetrag", "Total", "Line total"])
def test_a_lines_amount_stands_under_any_title_for_a_total(title):
    text, right = (
        pipe_table(("Item", "Qty", title), [("Oak desk", 2, "140.50")]),
        {"item": "Oak desk", "amount": 140.5},
    )
    assert mended(text, [right | {"amount": None}], [right]).value == [right]


@pytest.mark.parametrize(
    ("line", "field"),
    [
        ("Customer no. 4471", "number"),
        ("Delivery date: 2026-03-14", "date"),
        ("Due date: on receipt", "due_date"),
        ("Subtotal: 50.00", "net"),
        (pipe_table(("Supplier", "Remark"), [("", "none")]), "supplier"),
        ("Discount: 0.00", "discount"),
        ("Kundennummer: 4471", "invoice_number"),
        ("Invoice no. 4471", "receipt_number"),
        ("Invoice: 14.03.2026", "number"),
        ("Invoice: $12.50", "number"),
    ],
)
def test_null_is_right_where_the_label_is_anothers_or_has_no_value(line, field):
    ending = mended(f"Paid: 12.00\n\n{line}", {"paid": 12, field: None})
    assert (ending.follow_ups, ending.is_ready) == ([], True)


@pytest.mark.parametrize(("text", "is_ready"), [(INVOICE, False), ("Dear Ann, see you on Monday.", True)])
@pytest.mark.parametrize("answer", [{}, dict.fromkeys(HEAD)])
def test_an_answer_without_values_is_ready_only_if_the_text_names_none_of_its_fields(answer, text, is_ready):
    assert mended(text, answer, schema=SCHEMA).is_ready == is_ready


@pytest.mark.parametrize(("other", "doubts"), [(60, []), (None, [".total"])])
def test_a_chunks_null_is_a_finding_only_if_no_other_chunk_has_the_field(other, doubts):
    subjects = [subject_of(text, whole=False) for text in (INVOICE, "Pay 60.00 soon.")]
    answers = [HEAD | {"total": None}, {"total": other}]
    states = [mending.begin(it, json.dumps(answer)) for it, answer in zip(subjects, answers, strict=True)]
    assert [it.follow_up for it in states] == [None, None]
    assert [it.field for each in mending.verifications(subjects, states) for it in each.doubts] == doubts


def test_a_field_that_only_the_schema_has_is_asked_for_under_a_title_like_its_name():
    rows = [("Oak desk", 70.25), ("Lamp", 12.5)]
    text, right = pipe_table(("Description", "Amount"), rows), [{"name": a, "amount": b} for a, b in rows]
    first = [{"amount": it["amount"]} for it in right]
    assert mended(text, first, schema=schema_of(right)).doubts == ["[0].name", "[1].name"]
    assert mended(text, first, right, schema=schema_of(right)).value == right


@pytest.mark.parametrize(
    ("given", "is_ready"),
    [(["Alder", "Birch"], True), (["Alder", None], False), ([None, None], True)],
    ids=["merged cells", "one filled in", "blank"],
)
def test_blank_cells_take_the_word_above_all_or_none(given, is_ready):
    rows = [("A1", "Alder", 1.5), ("A2", "", 2.5), ("A3", "Birch", 3.5), ("A4", "", 4.5)]
    names = ["Alder", given[0], "Birch", given[1]]
    answer = [{"id": it[0], "payee": name, "amount": it[2]} for it, name in zip(rows, names, strict=True)]
    assert mended(pipe_table(("Id", "Payee", "Amount"), rows), answer).is_ready == is_ready


STATEMENT = pipe_table(("Payee", "Debit", "Credit"), [("Alder", "41.25", ""), ("Birch", "", "52.75")])
UNSIGNED = [{"payee": "Alder", "amount": 41.25}, {"payee": "Birch", "amount": 52.75}]
TYPED = [it | {"type": side} for it, side in zip(UNSIGNED, ("debit", "credit"), strict=True)]


@pytest.mark.parametrize(
    ("answer", "prompt", "is_ready"),
    [
        (UNSIGNED, "List the rows.", False),
        (UNSIGNED, "List the rows, without a sign.", True),
        (UNSIGNED, "Credits are positive, debits negative.", False),
        (UNSIGNED[:1], "List the withdrawals.", True),
        (TYPED, "List the rows.", True),
        (changed(TYPED, {"[0].amount": 41.26}), "List the rows.", False),
    ],
)
def test_a_debit_needs_its_minus_unless_the_prompt_or_another_field_says_so(answer, prompt, is_ready):
    assert mended(STATEMENT, answer, prompt=prompt).is_ready == is_ready


def test_amounts_whose_sign_another_field_carries_are_still_looked_up():
    text = pipe_table(("Payee", "Amount"), [("Alder", "-41.25"), ("Elm", "-7.50"), ("Birch", "52.75")])
    answer = [TYPED[0], {"payee": "Elm", "amount": 7.5, "type": "debit"}, TYPED[1]]
    assert mended(text, answer).is_ready
    assert mended(text, changed(answer, {"[2].amount": 52.76})).doubts == ["[2].amount"]


SALES = [("Alder", 30.5), ("Birch", 12.25), ("Alder", 44.0), ("Cedar", 71.75), ("Maple", 58.5)]


@pytest.mark.parametrize(
    ("prompt", "records", "is_ready"),
    [
        ("The sum for each name.", [("Alder", 74.5), SALES[1], *SALES[3:]], True),
        ("The sum for each name.", [("Alder", 74.6), SALES[1], *SALES[3:]], False),
        ("The four largest.", [SALES[0], *SALES[2:]], True),
        ("Amounts over 20.", [SALES[0], *SALES[2:]], True),
        ("The first 4 rows.", SALES[:4], True),
        ("The first 5 rows.", SALES[:4], False),
        ("All rows.", SALES[:4], False),
        ("All rows, in German.", [("Erle", 30.5), *SALES[1:3]], True),
    ],
)
def test_the_prompt_tells_a_choice_from_a_slip(prompt, records, is_ready):
    answer = [{"name": name, "amount": amount} for name, amount in records]
    ending = mended(pipe_table(("Name", "Amount"), SALES), answer, [], prompt=prompt)
    assert (ending.value, ending.is_ready) == (answer, is_ready)


@pytest.mark.parametrize("name", ["invoice", "bank_statement"])
def test_the_built_in_recipes_are_not_taken_to_choose_sum_or_reword(name):
    recipe = recipes.built_in()[name]
    text = recipe.prompt
    assert not prompts.counts_asked_for(text)
    assert not any(
        it.search(text + recipe.response_schema) for it in (prompts.SUMS, prompts.BOUNDS, prompts.REWORDS)
    )
