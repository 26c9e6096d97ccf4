"""Right answers, in whatever order, nesting or layout, raise no alarm, and wrong ones beside them do."""

import random

import pytest

from chunkchef.service.documents import Excerpt, RowsById
from chunkchef.service.grounding.answer_grounding import ground_in
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import AnswerClaims
from chunkchef.v1.result_pb2 import EVIDENCE_MATCH_NOT_FOUND
from tests.support.groundings import evidence_for, grounded, parsed
from tests.support.texts import pipe_row, pipe_table


def review(answer, *pages):
    evidence = evidence_for(answer, parsed(*pages))
    missing = [it.field for it in evidence.citations if it.match == EVIDENCE_MATCH_NOT_FOUND]
    return missing, [row.text for row in evidence.uncited_rows]


def records_of(names, rows):
    return [dict(zip(names, row, strict=True)) for row in rows]


def cells_of(grounding, *path):
    return [row.cells for _, row in grounding.rows_of(path)]


@pytest.mark.parametrize("layout", ["column", "labels", "first row only"])
@pytest.mark.parametrize("shape", ["sorted", "grouped"])
def test_reordered_records_with_no_unique_cell_each_get_their_own_row(layout, shape):
    chance = random.Random(3)
    sales = [
        (f"Clerk {chance.choice('ABC')}", chance.randint(1, 6), chance.randint(1, 6)) for _ in range(300)
    ]
    rows = sales
    if layout != "column":
        sales, rows = sorted(sales, key=lambda sale: sale[0]), []
        for at, (person, *rest) in enumerate(sales):
            is_first = not at or person != sales[at - 1][0]
            rows += [(person, "", "")] * (is_first and layout == "labels")
            rows.append(("Sale" if layout == "labels" else person * is_first, *rest))
    text = pipe_table(["Person", "Qty", "Price"], rows)
    order = sorted(range(len(sales)), key=lambda at: (sales[at][0] * (shape == "grouped"), -sales[at][2]))
    answer = records_of(["person", "qty", "price"], [sales[at] for at in order])
    paths = [(at,) for at in range(len(sales))]
    if shape == "grouped":
        answer = [
            {
                "person": name,
                "sales": [{"qty": it["qty"], "price": it["price"]} for it in answer if it["person"] == name],
            }
            for name in ("Clerk A", "Clerk B", "Clerk C")
        ]
        paths = [(group, "sales", at) for group in range(3) for at in range(len(answer[group]["sales"]))]
    assert review(answer, text) == ([], [])
    document = parsed(text)
    grounding = grounded(answer, document)
    sale_of = dict(zip([row.id for row in document.blocks[0].rows[1:] if row.cells[1]], sales, strict=True))
    assert [sale_of.pop(grounding.rows_of(path)[0][1].id) for path in paths] == [sales[at] for at in order]


def test_a_row_of_dashes_silences_nothing():
    rows = [("Desk", 1, 70), ("Lamp", 2, 25), ("--", "--", "--"), ("Shelf", 3, 27), ("Stool", 4, 9)]
    names = ["item", "qty", "amount"]
    skipped = [pipe_row(*rows[1]), pipe_row(*rows[3])]
    assert review(records_of(names, [rows[0], rows[4]]), pipe_table(names, rows)) == ([], skipped)


def test_columns_with_nearly_the_same_numbers_are_told_apart():
    rows = [(f"State {at}", 1000 + at, 1000 + at - 500 * (at % 12 == 11)) for at in range(60)]
    records, text = records_of(["state", "b", "a"], rows), pipe_table(["State", "Miles", "Taxable"], rows)
    assert review(records, text) == ([], [])
    records[11]["a"] = records[11]["b"]
    assert review(records, text) == (["[11].a"], [])


def test_a_fare_repeated_on_one_day_is_two_records():
    rows = [
        ("05.03.2026", "Bus", "2,80"),
        ("", "Bus", "2,80"),
        ("06.03.2026", "Tea", "3,10"),
        ("", "Bus", "2,80"),
    ]
    fares = [(5, "Bus", 2.8), (5, "Bus", 2.8), (6, "Tea", 3.1), (6, "Bus", 2.8)]
    records = [{"date": f"2026-03-0{day}", "text": text, "amount": amount} for day, text, amount in fares]
    text = pipe_table(["Date", "Text", "Amount"], rows)
    assert review(records, text) == ([], [])
    assert review(records[1:], text)[1] == [pipe_row(*rows[1])]


def test_a_day_does_not_account_for_the_skipped_row_that_prints_its_date():
    rows = [("05.03.2026", "Rent", 900), ("", "Power", 80), ("", "Toll", 7), ("", "Fuel", 45)]
    days = [{"date": "2026-03-05", "lines": records_of(["text", "amount"], [row[1:] for row in rows[1:]])}]
    assert review(days, pipe_table(["Date", "Text", "Amount"], rows)) == ([], [pipe_row(*rows[0])])


def test_a_record_may_join_two_tables():
    people = [(f"E{at}", f"Clerk {chr(65 + at)}", 30 + at, 2000 + 7 * at, 100 + at) for at in range(12)]
    first = pipe_table(["Id", "Name", "Age"], [row[:3] for row in people])
    second = pipe_table(["Id", "Pay", "Bonus"], [(row[0], *row[3:]) for row in reversed(people)])
    records = records_of(["id", "name", "age", "pay", "bonus"], people)
    assert review(records, first, second) == ([], [])
    records[3]["pay"] = records[8]["pay"]
    assert review(records, first, second) == (["[3].pay"], [])


@pytest.mark.parametrize("every", [1, 10])
def test_a_record_may_go_on_in_a_note_below_its_row(every):
    claims = [(f"C-{100 + at}", f"Firm {chr(65 + at)}", 500 + at, 70 + at) for at in range(20)]
    rows = []
    for at, (*cells, paid) in enumerate(claims):
        noted = [(*cells, "see below"), (f"ledger: paid ${paid}.00", "", "", "")]
        rows += [(*cells, paid)] if at % every else noted
    records = records_of(["no", "firm", "reserve", "paid"], claims)
    text = pipe_table(["No", "Firm", "Reserve", "Paid"], rows)
    assert review(records, text) == ([], [])
    records[10]["paid"] = records[0]["paid"]
    assert review(records, text) == (["[10].paid"], [])


def test_a_record_may_take_two_full_rows():
    lines = [
        (f"A{at}", f"Part {chr(65 + at)}", 10 + at, f"B{at}", f"Lot {chr(75 + at)}", 90 + at)
        for at in range(8)
    ]
    text = pipe_table(["Code", "Text", "Sum"], [half for line in lines for half in (line[:3], line[3:])])
    records = records_of(["code", "part", "net", "batch", "lot", "tax"], lines)
    assert review(records, text) == ([], [])
    assert cells_of(grounded(records, parsed(text)), 2) == [["A2", "Part C", "12"], ["B2", "Lot M", "92"]]


def test_a_credit_note_may_be_booked_with_minus_signs():
    table = pipe_table(["Item", "Amount"], [("Desk", "70.00"), ("Lamp", "25.00")])
    answer = {"total": -95, "items": [{"item": "Desk", "amount": -70}, {"item": "Lamp", "amount": -25}]}
    assert review(answer, f"# Credit note 17\n\n{table}\n\nTotal 95.00") == ([], [])
    missing, _ = review(answer, f"# Invoice 17\n\nCredit note applied 12.00\n\n{table}\n\nTotal 95.00")
    assert missing == ["total", "items[0].amount", "items[1].amount"]


def test_a_list_of_plain_values_is_cited_in_its_own_parents_rows():
    rows = [("Ann", 4), ("Bob", 4), ("Ann", 5), ("Bob", 6), ("Ann", 4)]
    answer = [{"person": "Bob", "amounts": [4, 6]}, {"person": "Ann", "amounts": [4, 5]}]
    assert review(answer, pipe_table(["Person", "Amount"], rows)) == ([], [pipe_row("Ann", 4)])


def test_the_rows_of_parents_copies_and_inventions():
    rows = [("North", "Desk", 70), ("North", "Lamp", 25)]
    document = parsed(pipe_table(["Site", "Item", "Amount"], rows))
    lines = records_of(["item", "amount"], [("Desk", 70), ("Lamp", 25), ("Lamp", 25), ("Sofa", 1)])
    grounding = grounded([{"site": "North", "lines": lines}], document)
    desk, lamp = ([list(map(str, row))] for row in rows)
    assert cells_of(grounding, 0) == desk
    assert [cells_of(grounding, 0, "lines", at) for at in range(5)] == [desk, lamp, lamp, [], []]


def test_a_record_made_from_a_repeated_heading_has_that_row():
    document = parsed("# Invoice 8\n\n" + pipe_table(["Item", "Amount"], [("Desk", 70), ("Lamp", 25)]))
    excerpt = RowsById(document.blocks).excerpt([document.blocks[1].rows[2].id])
    [(_, row)] = grounded([{"number": 8, "total": None}], document, excerpt).rows_of((0,))
    assert row.cells == ["Invoice 8"]
    assert row.id in excerpt.repeated


def test_a_misread_record_keeps_to_the_row_of_its_own_group():
    rows = [("Unit 118", "", ""), ("Ohio", 40, 41), ("Utah", 7, 8), ("Unit 560", "", ""), ("Ohio", 90, 91)]
    records = [
        {"unit": "118", "state": "Ohio", "miles": 90, "total": 41},
        {"unit": "118", "state": "Utah", "miles": 7, "total": 8},
    ]
    assert review(records, pipe_table(["State", "Miles", "Total"], rows)) == (
        ["[0].miles"],
        [pipe_row(*rows[4])],
    )


@pytest.mark.parametrize(("printed", "is_held_to_its_row"), [(16, True), (15, False)])
def test_a_field_is_held_to_the_row_once_four_records_in_five_have_it_there(printed, is_held_to_its_row):
    rows = [(f"Part P{at}", 100 + at, "Oak" if at < printed else "as usual") for at in range(20)]
    records = [
        {"item": item, "qty": qty, "wood": wood.replace("as usual", "Pine")} for item, qty, wood in rows
    ]
    missing, _ = review(records, "We use pine, unless noted.\n\n" + pipe_table(["Item", "Qty", "Kind"], rows))
    assert len(missing) == (4 if is_held_to_its_row else 0)


def test_a_timestamp_may_stand_in_two_cells():
    rows = [("05.03.2026", "08:15", "Gate A"), ("05.03.2026", "17:40", "Gate B")]
    records = [
        {"at": "2026-03-05T08:15:00", "gate": "Gate A"},
        {"at": "2026-03-05T17:41:00", "gate": "Gate B"},
    ]
    assert review(records, pipe_table(["Day", "Time", "Gate"], rows)) == (["[1].at"], [])


def _places(answer, text):
    grounding = grounded(answer, parsed(text))
    return [record.row.cells for record in grounding.answer.root.children]


def test_a_list_as_long_as_its_table_but_in_another_order_finds_its_own_rows():
    rows = [[f"Part P{at}", str(10 + at)] for at in range(20)]
    swapped = [rows[0], rows[2], rows[1], *rows[3:]]
    assert _places(records_of(["item", "qty"], swapped), pipe_table(["Item", "Qty"], rows)) == swapped


def test_a_faultless_list_in_row_order_parses_no_cell_that_it_spells_alike():
    rows = [(f"Part P{at}", f"Lot L{at}") for at in range(200)]
    index = ExcerptIndex(Excerpt(parsed(pipe_table(["Item", "Lot"], rows)).blocks), "")
    assert all(claim.hits for claim in ground_in(records_of(["item", "lot"], rows), index).answer.claims)
    assert len(index.readings) < 20


def test_the_number_of_a_clause_below_is_not_a_records_figure():
    text = "\n".join(
        f"{at}. Terms\nSite Depot {chr(64 + at)} has {20 + at} bays.\nSee the plan." for at in range(1, 9)
    )
    records = [{"site": f"Depot {chr(64 + at)}", "bays": 20 + at} for at in range(1, 9)]
    records[2]["bays"] = 4
    assert review(records, text)[0] == ["[2].bays"]


def test_a_wrapped_value_is_not_the_end_of_a_longer_figure():
    index = ExcerptIndex(Excerpt(parsed("Limit  $125,000\n0 claims").blocks), "")
    assert not index.wrapped_in(index.rows, AnswerClaims({"code": "000"}).claims[0])


def _policy():
    """Records that gather their values from two schedules, and a summary that prints them again."""
    sites = [
        (f"Depot {chr(65 + at)}", 500 + 7 * at, 9000 + 50 * at, f"Zone {chr(75 + at)}") for at in range(8)
    ]
    lines = [
        [f"{name}: premium {premium}, limit {limit}" for name, premium, limit, _ in sites],
        ["The terms of the policy apply."] * 60,
        [f"{zone} is rated apart." for *_, zone in sites],
    ]
    return records_of(["site", "premium", "limit", "zone"], sites), lines


def test_a_line_that_prints_a_gathered_record_again_is_not_left_out():
    records, (schedule, terms, zones) = _policy()
    zones[3] = "Zone N has Depot D, at 521 for up to 9150."
    assert review(records, "\n".join([*schedule, *terms, *zones])) == ([], [])


def test_a_gathered_record_takes_no_figure_from_its_neighbours_line():
    records, parts = _policy()
    records[3]["premium"] = records[4]["premium"]
    assert review(records, "\n".join(line for part in parts for line in part))[0] == ["[3].premium"]


def test_a_number_in_one_records_note_does_not_hold_for_the_next_record():
    items = ["Bolt", "Nut", "Washer", "Screw", "Rivet", "Hinge", "Clamp", "Spring", "Dowel", "Hook"]
    rows = [[item, 20.5 + at, 40.25 + at] for at, item in enumerate(items)]
    answer = records_of(["item", "price", "fee"], rows)
    for at in (3, 4):
        rows[at][2], answer[at]["fee"] = "", 7.75
    rows.insert(4, ["", "plus a fee of 7.75", ""])

    assert review(answer, pipe_table(["Item", "Price", "Fee"], rows)) == (["[4].fee"], [])


def test_equal_rows_are_cited_under_their_own_labels_when_the_groups_are_swapped():
    bolt = ["Bolt", 1, 2.5]
    document = parsed(
        pipe_table(["Item", "Qty", "Price"], [["North", "", ""], bolt, ["South", "", ""], bolt])
    )
    lines = records_of(["item", "qty", "price"], [bolt])
    answer = [{"site": site, "lines": lines} for site in ("South", "North")]

    starts = {it.field: it.span.start for it in evidence_for(answer, document).citations}

    assert starts["[1].site"] < starts["[1].lines[0].item"] < starts["[0].site"] < starts["[0].lines[0].item"]
