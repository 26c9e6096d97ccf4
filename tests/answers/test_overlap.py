import random
import re
from datetime import date, timedelta

import pytest

from chunkchef.service.answers import Part
from chunkchef.service.documents import TextFormat
from tests.support.answers import as_content, chunked, conflicts_of, cut_at, merged, rows_in, table, value_of

HEADER = ["Date", "Item", "Qty", "Price"]
SEEDS = 15
NAMES = ["Bolt", "Nut", "Washer", "Hinge", "Rivet"]


def random_rows(rng, count, repeats):
    rows = []
    while len(rows) < count:
        day = date(2026, 1, 13) + timedelta(days=len(rows) // 6 % 15)
        price = f"{rng.randint(1, 3)}.{rng.choice(['000', '250'])},{rng.choice(['00', '50'])}"
        row = [f"{day:%d.%m.%Y}", rng.choice(NAMES), str(rng.randint(1, 4)), price]
        rows += [row] * (rng.choice([2, 3, 9, 40]) if rng.random() < repeats else 1)
    return rows


def price_of(row):
    return float(row[3].replace(".", "").replace(",", "."))


def normalised(row):
    return {
        "date": "-".join(row[0].split(".")[::-1]),
        "item": row[1],
        "qty": int(row[2]),
        "price": price_of(row),
    }


READINGS = {
    "as printed": lambda row: [dict(zip(HEADER, row, strict=True))],
    "normalised": lambda row: [normalised(row)],
    "computed and from a heading": lambda row: [
        normalised(row) | {"sum": price_of(row) * int(row[2]) + 0.125, "site": "North", "paid": True}
    ],
    "few values": lambda row: [{"item": row[1]}],
    "scalars": lambda row: [price_of(row)],
    "arrays": lambda row: [row],
    "with tags": lambda row: [normalised(row) | {"tags": ["hardware", row[1]]}],
    "two to a row": lambda row: [normalised(row) | {"kind": kind} for kind in ("order", "delivery")],
    "filtered": lambda row: [normalised(row)] if row[1] < "R" else [],
}


def read(rows, reading):
    return [record for row in rows for record in READINGS[reading](row)]


@pytest.mark.parametrize("leaves_out", ["nothing", "first", "last", "either"])
@pytest.mark.parametrize("reading", READINGS)
def test_any_chunking_of_a_table_gives_the_table_back(reading, leaves_out):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        rows = random_rows(rng, 40, repeats=0.15)
        cuts = sorted(rng.sample(range(2, len(rows) - 2, 3), rng.randint(1, 8)))
        sides = [
            rng.choice(["nothing", "first", "last"]) if leaves_out == "either" else leaves_out for _ in cuts
        ]
        starts = [0, *(at + (side == "first") for at, side in zip(cuts, sides, strict=True))]
        ends = [*(at + (side != "last") for at, side in zip(cuts, sides, strict=True)), len(rows)]
        answers = [read(rows[start:end], reading) for start, end in zip(starts, ends, strict=True)]
        result = merged(cut_at(HEADER, rows, cuts, answers))
        assert value_of(result) == read(rows, reading), seed
        assert result.dedupe_removed_technical == sum(map(len, answers)) - len(read(rows, reading))
        assert not result.conflicts


@pytest.mark.parametrize("budget", [256, 1000, 16_000])
@pytest.mark.parametrize("skips", [False, True])
def test_the_chunkers_chunks_of_a_long_table_give_it_back(budget, skips):
    rows = random_rows(random.Random(budget), 2000, repeats=0.05)
    parts = chunked(
        "# Deliveries\n\n" + table(HEADER, rows),
        budget,
        lambda chunk: {"items": read(rows_in(chunk.text)[skips and chunk.shared > 0 :], "normalised")},
    )
    assert any(part.shared_text for part in parts)
    assert value_of(merged(parts)) == {"items": read(rows, "normalised")}


@pytest.mark.parametrize("skips", [False, True])
def test_xml_records_over_several_lines_come_once(skips):
    rows = [row[1:3] for row in random_rows(random.Random(1), 200, repeats=0.2)]
    text = "".join(f"<line>\n <item>{item}</item>\n <qty>{qty}</qty>\n</line>\n" for item, qty in rows)
    parts = chunked(
        f"<order>\n{text}</order>",
        256,
        lambda chunk: re.findall(r"<item>(\w+)</item>\s*<qty>(\d)", chunk.text)[skips and chunk.shared > 0 :],
        TextFormat.XML,
    )
    assert any(part.shared_text for part in parts)
    assert value_of(merged(parts)) == rows


ROWS = [["Bolt", 3, "1.50"], ["Nut", 12, "0.25"], ["Pin", 7, "4.00"]]
BOLT, NUT, PIN = ({"name": name, "qty": qty, "price": float(price)} for name, qty, price in ROWS)


def around_the_nut(earlier, later, rows=ROWS):
    return merged(cut_at(["Name", "Qty", "Price"], rows, [1], [earlier, later]))


def test_a_shared_row_read_differently_is_kept_once_and_reported():
    result = around_the_nut([BOLT, NUT | {"price": None}], [NUT | {"qty": 72}, PIN])
    assert (value_of(result), result.dedupe_removed_technical) == ([BOLT, NUT, PIN], 1)
    assert conflicts_of(result) == {"[1].qty": [("12", 0), ("72", 1)]}


def test_a_misread_shared_row_among_identical_ones_costs_none_of_them():
    result = around_the_nut([NUT, NUT], [NUT | {"qty": 72}, NUT], [ROWS[1]] * 3)
    assert (value_of(result), list(conflicts_of(result))) == ([NUT] * 3, ["[1].qty"])


def test_a_scalar_read_differently_is_kept_once_and_reported():
    result = around_the_nut([1.5, 0.25], [0.26, 4])
    assert (value_of(result), list(conflicts_of(result))) == ([1.5, 0.25, 4], ["[1]"])


def test_a_row_that_is_merely_like_the_shared_one_survives():
    result = around_the_nut([BOLT, NUT], [NUT | {"qty": 7}], [*ROWS[:2], ["Nut", 7, "0.25"]])
    assert (value_of(result), result.conflicts) == ([BOLT, NUT, NUT | {"qty": 7}], [])


def test_equal_records_that_the_shared_row_does_not_explain_survive():
    assert value_of(around_the_nut([BOLT], [BOLT], [ROWS[0], ["Subtotal", 3, ""], ROWS[0]])) == [BOLT, BOLT]
    assert value_of(around_the_nut(["tools"], ["tools"])) == ["tools", "tools"]


def test_one_record_to_a_row_explains_values_that_are_not_printed():
    assert value_of(around_the_nut([False, True], [True, True])) == [False, True, True]


def test_the_shared_row_is_found_in_sorted_answers():
    assert value_of(around_the_nut([NUT, BOLT], [PIN, NUT])) == [NUT, BOLT, PIN]


def test_equal_values_from_one_row_go_together():
    rows = [["Bolt", 1, 2], ["Nut", 5, 5], ["Pin", 5, 9]]
    assert value_of(around_the_nut([1, 2, 5, 5], [5, 5, 5, 9], rows)) == [1, 2, 5, 5, 5, 9]
    assert value_of(around_the_nut([1, 5], [5, 5], rows)) == [1, 5, 5]


def test_records_of_one_row_that_only_one_chunk_gave_survive():
    bought, sold = {"name": "Nut", "unit": "kg", "value": 12}, {"name": "Nut", "unit": "kg", "value": 0.25}
    assert value_of(around_the_nut([bought, sold], [bought])) == [bought, sold]


def test_tags_of_a_shared_row_are_not_doubled():
    result = around_the_nut([BOLT, NUT | {"tags": ["metal"]}], [NUT | {"tags": ["small", "metal"]}, PIN])
    assert value_of(result)[1]["tags"] == ["metal", "small"]


def test_nothing_is_removed_over_a_failed_chunk():
    parts = cut_at(["Name", "Qty", "Price"], [ROWS[1]] * 4, [1, 2], [[NUT] * 2, None, [NUT] * 2])
    assert value_of(merged(parts)) == [NUT] * 4


def test_two_things_named_in_a_shared_sentence_are_not_one():
    shared = "Acme and Globex, both of Ohio, agree."
    answers = [[{"name": name, "state": "Ohio"}] for name in ("Acme", "Globex")]
    parts = [
        Part(file="a", chunk_index=0, content=as_content(answers[0]), chunk_text=f"Preamble.\n\n{shared}"),
        Part(
            file="a",
            chunk_index=1,
            content=as_content(answers[1]),
            chunk_text=f"{shared}\n\nEnd.",
            shared_text=shared,
        ),
    ]
    assert value_of(merged(parts)) == answers[0] + answers[1]


def test_neighbours_whose_values_the_shared_row_also_prints_survive():
    kinds = ["van", "bus", "cab", "van", "car", "van", "car", "bus", "cab", "bus"]
    rows = [[f"No {number}", "van" if number == 4 else "", kind] for number, kind in enumerate(kinds)]
    assert value_of(merged(cut_at(["Unit", "Tows", "Kind"], rows, [4], [kinds[:5], kinds[5:]]))) == kinds


def test_a_label_or_a_total_in_the_table_does_not_hide_a_misread_shared_row():
    rows = [["Depot North", "", ""], *[ROWS[1]] * 6, ["", "Total", "1.50"]]
    answers = [[NUT] * 3, [NUT | {"qty": 72}, NUT, NUT, NUT]]
    result = merged(cut_at(["Name", "Qty", "Price"], rows, [3], answers))
    assert (value_of(result), list(conflicts_of(result))) == ([NUT] * 6, ["[2].qty"])


def test_a_later_row_like_the_shared_one_is_no_sign_that_it_was_left_out():
    rows = [["Bolt", 3, "A"], ["Nut", 12, "A"], ["Pin", 7, ""], ["Nut", 12, "A"], ["Total", 34, ""]]
    records = [{"name": name, "qty": qty, "bin": where or "none"} for name, qty, where in rows[:-1]]
    result = merged(cut_at(["Name", "Qty", "Bin"], rows, [1], [records[:2], records[1:]]))
    assert value_of(result) == records


def test_records_in_step_with_their_rows_place_one_whose_amount_is_not_printed():
    rows = [["Rent", "9.00"], ["Pay", "7.00"], ["Fee", "-5.00"], ["Tax", "1.00"], ["Fee", "5.00"]]
    records = [{"text": text, "amount": abs(float(amount))} for text, amount in rows]
    parts = cut_at(["Text", "Amount"], [*rows, ["Total", "17.00"]], [2], [records[:3], records[2:]])
    assert value_of(merged(parts)) == records


def test_rows_with_lists_of_plain_values_do_not_continue_each_other():
    rows = [["Bolt", 3, "S1"], ["Nut", 12, "S2"], ["Nut", 12, "S3"], ["Pin", 7, "S4"]]
    records = [{"name": name, "qty": qty, "serials": [serial]} for name, qty, serial in rows]
    parts = cut_at(["Name", "Qty", "Serials"], rows, [1], [records[:2], records[2:]])
    assert value_of(merged(parts)) == records


def test_a_repeat_survives_a_skipped_row_although_totals_make_the_count_fit():
    total, label = ["", "Total", "9.00"], ["Depot North", "", ""]
    rows = [ROWS[0], *[ROWS[1]] * 2, total, label, ROWS[2], ROWS[0], total]
    parts = cut_at(["Name", "Qty", "Price"], rows, [1], [[BOLT, NUT], [NUT, PIN, BOLT]])
    assert value_of(merged(parts)) == [BOLT, NUT, NUT, PIN, BOLT]


def test_a_group_under_a_key_of_its_own_is_not_held_against_the_next_groups_rows():
    rows = [ROWS[0], *[ROWS[1]] * 2, ["Depot South", "", ""], ROWS[1], ROWS[2], ROWS[0]]
    answers = [{"North": [BOLT, NUT]}, {"North": [NUT, NUT], "South": [NUT, PIN, BOLT]}]
    result = merged(cut_at(["Name", "Qty", "Price"], rows, [1], answers))
    assert value_of(result) == {"North": [BOLT, NUT, NUT], "South": [NUT, PIN, BOLT]}
