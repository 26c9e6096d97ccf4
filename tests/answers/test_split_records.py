"""Which records of different chunks are one, and that no others are."""

import re
from itertools import product
from string import ascii_uppercase

import pytest

from tests.support.answers import chunked, conflicts_of, cut_before, cut_table, merged, value_of
from tests.support.merge_fuzz import fault_of
from tests.support.texts import pipe_table, rows_in

SEEDS_A_TEST = 55


@pytest.mark.parametrize("first", range(0, 8 * SEEDS_A_TEST, SEEDS_A_TEST))
def test_random_lists_in_every_format_merge_exactly_whatever_the_models_habit(first):
    assert list(filter(None, map(fault_of, range(first, first + SEEDS_A_TEST)))) == []


def test_a_table_with_a_spaced_rule_comes_back_row_for_row():
    rows = [[f"Part {number // 3}", "4.50"] for number in range(150)]
    text = pipe_table(["Item", "Price"], rows).replace("|---|---|", "| --- | --- |")
    answers = chunked(text, 256, rows_in)
    assert (value_of(merged(answers)), len(answers) > 3) == (rows, True)


SITES = "\n\n".join(
    [
        "# Sites",
        pipe_table(["Site", "Address"], [["S1", "Mill Lane"], ["S2", "Dock Road"]]),
        "# Fees",
        pipe_table(["Site", "Fee"], [["S2", 280], ["S1", 480]]),
    ]
)
ADDRESSES = [{"site": "S1", "address": "Mill Lane", "fee": None}, {"site": "S2", "address": "Dock Road"}]
FEES = [{"site": "S2", "address": None, "fee": 280}, {"site": "S1", "fee": 480}]


def test_halves_that_share_an_identifier_and_fill_different_fields_are_united():
    result = merged(cut_before(SITES, ["Fees"], [ADDRESSES, FEES]))
    assert value_of(result) == [ADDRESSES[0] | {"fee": 480}, ADDRESSES[1] | {"fee": 280}]
    assert (result.conflicts, result.dedupe_removed_technical) == ([], 0)


def test_halves_that_contradict_each_other_stay_apart_and_are_reported():
    first, second = [it | {"size": 1} for it in ADDRESSES], [FEES[0] | {"size": 1}, FEES[1] | {"size": 9}]
    result = merged(cut_before(SITES, ["Fees"], [first, second]))
    assert value_of(result) == [first[0], first[1] | {"fee": 280}, second[1]]
    assert [chunk for _, chunk in conflicts_of(result)["[2]"]] == [0, 1]


def test_halves_are_not_united_across_files():
    answers = cut_before(SITES, ["Fees"], [ADDRESSES, FEES])
    answers[1].file = "b"
    assert value_of(merged(answers)) == ADDRESSES + FEES


def test_a_payment_and_its_refund_are_two_rows_and_not_halves():
    answers = [[{"ref": "R7", "debit": 50, "credit": None}], [{"ref": "R7", "debit": None, "credit": 50}]]
    result = merged(cut_table(["Ref", "Debit", "Credit"], [[["R7", 50, ""]], [["R7", "", 50]]], answers))
    assert (value_of(result), result.conflicts) == (answers[0] + answers[1], [])


CHAPTER = (
    "# Payment terms\n\nInvoices are due in a month.\n\nInterest is charged.\n\n# Law\n\nEnglish law applies."
)


@pytest.mark.parametrize("again", [{"title": "Payment terms", "due": "a month"}, {"title": "Payment terms"}])
def test_a_record_made_again_from_a_repeated_heading_is_removed_and_counted(again):
    first, last = {"title": "Payment terms", "due": "a month"}, {"title": "Law"}
    result = merged(cut_before(CHAPTER, ["Interest is charged."], [[first], [again, last]]))
    assert (value_of(result), result.dedupe_removed_technical) == ([first, last], 1)


def test_a_heading_that_really_stands_twice_gives_two_records():
    text = CHAPTER.replace("# Law", "## Payment terms").replace("Interest is charged.\n\n", "Late.\n\n")
    answers = cut_before(text, ["Late."], [["Payment terms"], ["Payment terms", "Payment terms"]])
    assert value_of(merged(answers)) == ["Payment terms"] * 2


def test_equal_rows_that_print_their_headings_words_all_stay():
    text = f"# Taxi\n\n{pipe_table(['Kind', 'Fare'], [['Taxi', 9], ['Taxi', '9.0']])}"
    answers = cut_before(text, ["9.0"], [[{"kind": "Taxi"}]] * 2)
    assert value_of(merged(answers)) == [{"kind": "Taxi"}] * 2


def lines(*names):
    return [{"item": name, "price": len(name) * 10} for name in names]


def bill(number, *names):
    rows = [list(line.values()) for line in lines(*names)]
    return f"Invoice {number}\n\n{pipe_table(['Item', 'Price'], rows)}"


BILLS = (
    f"{bill('A-1', 'Pin', 'Hook', 'Screw', 'Washer')}\n\nTotal 180\n\n{bill('A-2', 'Anchors', 'Brackets')}"
)
BEGUN = {"no": "A-1", "total": None, "lines": lines("Pin", "Hook")}
ENDED = {"no": "A-1", "total": 180, "lines": lines("Screw", "Washer")}
WHOLE = ENDED | {"lines": BEGUN["lines"] + ENDED["lines"]}
NEXT = {"no": "A-2", "total": None, "lines": lines("Anchors", "Brackets")}


def test_a_record_without_children_gets_its_total_from_the_chunk_that_repeats_its_number():
    begun, ended, following = ({"no": it["no"], "total": it["total"]} for it in (BEGUN, ENDED, NEXT))
    assert value_of(merged(cut_before(BILLS, ["Screw"], [[begun], [ended, following]]))) == [ended, following]


def test_entries_under_one_repeated_label_stay_apart_though_they_fill_different_fields():
    answers = [[{"no": "A-1", "small": "Pin"}], [{"no": "A-1", "large": "Screw"}]]
    text = bill("A-1", "Pin", "Screw")
    assert value_of(merged(cut_before(text, ["Screw"], answers))) == answers[0] + answers[1]


def test_a_blank_string_contradicts_nothing():
    result = merged(cut_before(BILLS, ["Screw"], [[BEGUN | {"due": ""}], [ENDED | {"no": "", "due": "May"}]]))
    assert (value_of(result), result.conflicts) == ([WHOLE | {"due": "May"}], [])


@pytest.mark.parametrize("common", [{}, {"currency": "EUR"}])
def test_an_invoice_whose_number_was_missed_does_not_take_the_next_ones(common):
    first, second = [WHOLE | {"no": None} | common], [NEXT | common, {"no": "A-3", "lines": []} | common]
    assert value_of(merged(cut_before(BILLS, ["Invoice A-2"], [first, second]))) == first + second


@pytest.mark.parametrize(("before", "after"), [({"total": 70}, {}), ({"place": 7}, {"place": 1})])
def test_a_figure_worked_out_per_chunk_keeps_a_record_apart_and_is_reported(before, after):
    result = merged(cut_before(BILLS, ["Screw"], [[BEGUN | before], [ENDED | after]]))
    assert (len(value_of(result)), list(conflicts_of(result))) == (2, ["[1]"])


def test_groups_that_differ_in_a_printed_figure_are_not_reported():
    def groups(*names):
        return [{"no": "A-1", "price": len(name) * 10, "items": [{"item": name}]} for name in names]

    result = merged(cut_before(BILLS, ["Screw"], [groups("Pin", "Hook"), groups("Screw", "Washer")]))
    assert (len(value_of(result)), result.conflicts) == (4, [])


def test_lines_under_one_header_of_a_plain_report_are_not_halves():
    text = "PERSON  ITEM    PRICE\n------  ------  -----\nDee     Taxi     4.50\nAnn     Taxi    12.00"
    answers = [[{"item": "Taxi", "person": "Dee"}], [{"item": "Taxi", "price": 12}]]
    assert value_of(merged(cut_before(text, [text.split("\n")[-1]], answers))) == answers[0] + answers[1]


def objects_in(text, names):
    return [dict(zip(names, row, strict=True)) for row in rows_in(text)]


@pytest.mark.parametrize("odd_row", [["Total", "", "660.00"], ["", "Tip", ""]])
def test_a_total_or_a_sparse_row_does_not_make_groups_of_records_with_tags(odd_row):
    names, rows = (
        ["Item", "Note", "Price"],
        [*[["Taxi", "cash", "4.50"], ["Lunch", "card", "12.00"]] * 40, odd_row],
    )
    answers = chunked(
        pipe_table(names, rows), 256, lambda text: [it | {"tags": []} for it in objects_in(text, names)]
    )

    assert (len(value_of(merged(answers))), len(answers) > 1) == (81, True)


@pytest.mark.parametrize(
    "other", [["Cap", "blue", "large"], ["Cap", "red", "large"], ["Shirt", "red", "large"]]
)
def test_records_that_list_the_cells_of_their_row_are_not_united(other):
    rows = [other, ["Shirt", "red", "small"], ["Shirt", "red", "small"]] * 40
    text = pipe_table(["Item", "Colour", "Size"], rows)
    answers = chunked(text, 256, lambda text: [{"item": it[0], "options": it[1:]} for it in rows_in(text)])

    assert value_of(merged(answers)) == [{"item": it[0], "options": it[1:]} for it in rows]


def test_a_deposit_and_a_withdrawal_of_one_day_stay_two_records():
    days = [f"2026-03-{day:02}" for day in range(1, 4)]
    tables = {
        side: [[day, f"{base + at}.00"] for at, day in enumerate(days)]
        for side, base in (("In", 100), ("Out", 20))
    }
    text = "\n\n".join(f"# {side}\n\n{pipe_table(['Date', side], rows)}" for side, rows in tables.items())
    given = [[{"date": day, side: amount} for day, amount in rows] for side, rows in tables.items()]

    assert value_of(merged(cut_before(text, ["Out"], given))) == [*given[0], *given[1]]


def test_a_first_row_that_was_taken_for_the_header_comes_once():
    people = [[f"{first} {last}", "Leeds"] for first, last in product(["Ann", "Bob", "Cyd"], ascii_uppercase)]
    answers = chunked(
        pipe_table(people[0], people[1:]), 256, lambda text: re.findall(r"\| (\w+ \w+) \|", text)
    )
    named = chunked(
        pipe_table(people[0], people[1:]),
        256,
        lambda text: [{"name": it} for it in re.findall(r"\| (\w+ \w+) \|", text)],
    )

    assert (value_of(merged(answers)), len(answers) > 1) == ([name for name, _ in people], True)
    assert value_of(merged(named)) == [{"name": name} for name, _ in people]
