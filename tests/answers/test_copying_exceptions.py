"""Rows that a simulated, faultless model treats otherwise, though they look much like the sample."""

import re
from itertools import product

import pytest

from chunkchef.service.answers.copying.tables import Survey
from chunkchef.service.answers.copying.traits import WORD, ColumnTraits
from chunkchef.service.chunking import Budget, cut
from tests.answers.test_copying import ROWS, each, entries, free_text, run, table
from tests.support.careless import table_records
from tests.support.texts import document_of

LATE = 411
ONE_CHUNK = Budget(48_000, 48_000)


def assert_only_the_late_row_is_left_out(rows, **options):
    outcome = run(rows, each(lambda it: None if it["id"] == rows[LATE]["id"] else it), **options)
    assert (len(outcome.copied[0]["rows"]), outcome.rows_copied > 0.85 * ROWS) == (ROWS - 1, True)


def test_a_new_status_made_of_known_words():
    rows = [row | {"status": ("paid", "not due", "due")[at % 3]} for at, row in enumerate(entries())]
    rows[LATE]["status"] = "not paid"
    assert_only_the_late_row_is_left_out(rows)


@pytest.mark.parametrize("word", ["Total", "Balance", "Void"])
def test_a_telling_word_alone_that_was_seen_in_names(word):
    rows = free_text(entries())
    for row in rows[5::40]:
        row["payee"] += f" {word}"
    rows[LATE]["payee"] = word
    assert_only_the_late_row_is_left_out(rows)


@pytest.mark.parametrize(
    ("mark", "prompt"),
    [
        (" XX", "Skip rows marked XX."),
        (" Fees", "Skip any fee."),
        (" Tax", "Skip taxes."),
        (" Wombling", "Skip wombats."),
        ("测试", "跳过测试交易"),
        ("作废", ""),
        (" ungültig", ""),
        (" Rückbuchung", ""),
        (" NSF", ""),
    ],
)
def test_a_short_or_foreign_word_in_free_text(mark, prompt):
    rows = free_text(entries())
    rows[LATE]["payee"] += mark
    assert_only_the_late_row_is_left_out(rows, prompt=prompt)


@pytest.mark.parametrize("cell", ["10.00", ""], ids=["both", "neither"])
def test_a_row_with_both_a_debit_and_a_credit_or_neither(cell):
    rows = entries()
    for at, row in enumerate(rows):
        amount = row.pop("amount").lstrip("-")
        row |= {"debit": amount * (at % 2), "credit": amount * (1 - at % 2)}
    rows[LATE] |= {"debit": cell, "credit": cell}
    assert_only_the_late_row_is_left_out(rows)


def test_a_row_with_more_blanks_than_any_other_where_they_vary_much():
    rows = [
        row | {f"extra {it}": "" if it in (at % 5, at // 5 % 5) else f"{at}.50" for it in range(5)}
        for at, row in enumerate(entries())
    ]
    rows[LATE] |= {f"extra {it}": "" for it in range(4)}
    assert_only_the_late_row_is_left_out(rows)


@pytest.mark.parametrize("date", ["9999-12-31", "1900-01-01"])
def test_a_date_that_stands_for_none(date):
    rows = entries()
    rows[LATE]["date"] = date
    assert (
        run(rows, each(lambda it: it | {"date": None} if it["date"] == date else it)).rows_copied > 0.9 * ROWS
    )


@pytest.mark.parametrize("count", [4, 12])
@pytest.mark.parametrize("notice", ["The following entries were cancelled.", "## Pending"])
def test_a_few_rows_that_the_text_before_them_takes_out(notice, count):
    rows, booked = entries(), "The following entries were booked."
    parts = (rows[:410], rows[410 : 410 + count], rows[410 + count :])
    text = "\n\n".join(
        f"{it}\n\n{table(part)}" for it, part in zip((booked, notice, booked), parts, strict=True)
    )

    def model(text):
        return {"rows": table_records(re.sub(f"(?s){notice}.*?({booked}|$)", "", text))}

    outcome = run(text, model, budget=ONE_CHUNK)
    assert (len(outcome.copied[0]["rows"]), outcome.rows_copied > 0.85 * ROWS) == (ROWS - count, True)


@pytest.mark.parametrize("usual", ["GL-4000", "4000"])
def test_a_constant_code_that_the_file_does_not_print(usual):
    rows = free_text(entries())
    rows[LATE]["payee"] = "Grand Casino"
    run(rows, each(lambda it: it | {"account": "6666" if "Casino" in it["payee"] else usual}))


def test_a_constant_code_that_the_file_prints_is_copied():
    text = f"This is the statement for DE89 3704 0044.\n\n{table(free_text(entries()))}"
    assert run(text, each(lambda it: it | {"account": "DE8937040044"})).rows_copied > 0.9 * ROWS


def test_a_usual_currency_that_the_file_does_not_print():
    rows = free_text(entries())
    rows[LATE]["payee"] = "Boston Diner"
    run(rows, each(lambda it: it | {"currency": "USD" if "Boston" in it["payee"] else "EUR"}))


@pytest.mark.parametrize(
    ("above", "title", "sign"),
    [("All in EUR.", "amount", ""), ("", "amount (€)", ""), ("", "amount", "€")],
    ids=["above", "in a title", "in the cells"],
)
def test_a_currency_that_the_file_prints_is_copied(above, title, sign):
    rows = [{"id": it["id"], "payee": it["payee"], title: sign + it["amount"]} for it in free_text(entries())]
    outcome = run(f"{above}\n\n{table(rows)}", each(lambda it: {"id": it["id"], "currency": "EUR"}))
    assert outcome.rows_copied > 0.9 * ROWS


@pytest.mark.parametrize(("marks", "is_copied"), [({"x-derived": "sign"}, True), ({}, False)])
def test_an_amount_that_has_no_column_and_that_one_text_prints(marks, is_copied):
    rows = [row | {"payee": f"{row['payee']} {at}"} for at, row in enumerate(free_text(entries()))]
    rows[LATE]["payee"] += ".50"
    record = {"properties": {"rest": {"type": ["number", "null"], **marks}}}
    model = each(lambda it: it | {"rest": 411.5 if it["payee"].endswith(".50") else None})
    outcome = run(rows, model, schema={"properties": {"rows": {"items": record}}})
    assert (outcome.rows_copied > 0.9 * ROWS) == is_copied


@pytest.mark.parametrize(
    "layout", ["{note}\n\n{table}", "{table}\n\nThank you.\n\n{note}"], ids=["above", "below"]
)
@pytest.mark.parametrize(
    ("column", "cell"), [("id", "84711"), ("amount", "7654.32"), ("payee", "Order RE-84711")]
)
def test_a_row_that_a_distant_note_names(layout, column, cell):
    rows = [row | {"payee": f"Order RE-{10_000 + at}"} for at, row in enumerate(entries())]
    rows[LATE][column] = cell
    text = layout.format(note=f"Entry {cell} was cancelled.", table=table(rows))

    def model(text):
        cancelled = re.findall(r"Entry (.+) was cancelled", text)
        return {"rows": [it for it in table_records(text) if str(it[column]) not in cancelled]}

    outcome = run(text, model, budget=ONE_CHUNK)
    assert (len(outcome.copied[0]["rows"]), outcome.rows_copied > 0.85 * ROWS) == (ROWS - 1, True)


@pytest.mark.parametrize(("in_table", "in_notes", "is_named"), [(3, 3, True), (4, 1, False), (1, 4, False)])
def test_a_number_names_up_to_three_rows(in_table, in_notes, is_named):
    rows = entries()
    for row in rows[LATE : LATE + in_table]:
        row["id"] = "84711"
    document = document_of("See 84711.\n\n" * in_notes + table(rows))
    survey = Survey([chunk.excerpt for chunk in cut(document, ONE_CHUNK)])
    assert survey.tables[0].rows[LATE].is_entangled == is_named


def test_notices_that_differ_only_in_their_scale():
    rows, notice = entries(), "\n\nThe quantities that follow are to be multiplied by {}.\n\n".format
    text = notice(1) + table(rows[:410]) + notice(1000) + table(rows[410:422]) + notice(1) + table(rows[422:])

    def model(text):
        parts = re.split(r"multiplied by (\d+)", text)
        scaled = zip(parts[1::2], map(table_records, parts[2::2]), strict=True)
        return {"rows": [it | {"qty": it["qty"] * int(scale)} for scale, records in scaled for it in records]}

    run(text, model, budget=ONE_CHUNK)


@pytest.mark.parametrize(("cell", "is_asked"), [("999", False), ("9999", True)])
def test_a_number_of_only_nines(cell, is_asked):
    rows = entries()
    rows[LATE]["qty"] = cell
    assert was_asked(rows) == is_asked


def test_a_new_pair_of_values_that_the_prompt_names():
    rows = [
        row | {"kind": ("card", "wire", "cash")[at % 3], "status": "paid" if at % 6 else "open"}
        for at, row in enumerate(entries())
    ]
    rows[LATE] |= {"kind": "wire", "status": "open"}
    assert_only_the_late_row_is_left_out(rows, prompt="An open wire is not booked yet.")


def was_asked(rows, **options):
    """Whether the model is shown the late row, in a table that is copied."""
    outcome = run(rows, **options)
    assert outcome.rows_copied > 0.8 * ROWS
    return any(rows[LATE]["id"] in text for texts in outcome.rounds for text in texts)


@pytest.mark.parametrize(("word", "is_asked"), [("Womzzz", False), ("Wombzz", True)])
def test_a_word_is_named_by_its_first_four_letters(word, is_asked):
    rows = free_text(entries())
    rows[LATE]["payee"] += f" {word}"
    assert was_asked(rows, prompt="Mind the wombats.") == is_asked


@pytest.mark.parametrize(
    ("texts", "usual_rows", "is_few"), [(24, 540, True), (25, 540, False), (24, 539, False)]
)
def test_a_column_has_few_words_if_24_texts_fill_nine_tenths(texts, usual_rows, is_few):
    words = ["".join(it) for it in product("bdfgk", repeat=4)]
    cells = [words[at % texts] if at < usual_rows else words[at] for at in range(ROWS)]
    traits = ColumnTraits("payee", cells, set(), set()).of(cells[-1])
    assert (("payee", WORD, cells[-1]) in traits) == is_few


@pytest.mark.parametrize(("count", "is_common"), [(89, False), (90, True)])
def test_among_many_words_one_is_common_if_15_in_100_rows_have_it(count, is_common):
    words = ["".join(it) for it in product("bdfgk", repeat=4)]
    cells = [words[at] + " gmbh" * (at < count) for at in range(ROWS)]
    assert (("payee", WORD, "gmbh") in ColumnTraits("payee", cells, set(), set()).of(cells[0])) == is_common


@pytest.mark.parametrize(("usual", "is_rare"), [(7, False), (8, True)])
def test_among_many_words_a_lone_one_is_rare_if_the_rest_come_eight_times(usual, is_rare):
    cells = [*["".join(it) for it in product("bdfg", repeat=4)] * usual, "probe"]
    assert (("payee", WORD, "probe") in ColumnTraits("payee", cells, set(), set()).of("probe")) == is_rare


@pytest.mark.parametrize(("count", "is_choice"), [(6, True), (7, False)])
def test_a_choice_has_up_to_six_values(count, is_choice):
    assert ColumnTraits("status", list("abcdefg"[:count]), set(), set()).is_choice == is_choice


def test_a_rare_text_made_of_the_words_of_regular_ones():
    rows = entries()
    rows[LATE]["payee"] = "Foods Freight"
    assert_only_the_late_row_is_left_out(rows)


def test_regular_texts_need_not_each_be_shown():
    rows = entries()
    shown = "".join(run(rows).rounds[0])
    assert any(row["payee"] not in shown for row in rows)
