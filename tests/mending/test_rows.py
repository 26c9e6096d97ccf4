"""Rows that are left out, repeated or invented. The models are simulated."""

import json

import pytest

from chunkchef.service.answers import mending
from chunkchef.service.answers.mending.rounds import MAX_ROUNDS
from tests.support import ledgers
from tests.support.careless import Careless, table_records
from tests.support.invoices import EIGHT_LINES, EIGHT_LINES_ANSWER, INVOICE_SCHEMA
from tests.support.mendings import mended, mended_by, subject_of
from tests.support.texts import pipe_table, read_text

ROWS = ledgers.ledger(30)
TABLE = ledgers.as_markdown(ROWS)
TEXTS = ["ledger.csv", "ledger.xml", "ledger.txt"]


def without(*skipped, rows=ROWS):
    return [row for at, row in enumerate(rows) if at not in skipped]


def faultless(follow_up):
    return {"rows": table_records(follow_up)}


def ledger_as(name, count):
    write, read = ledgers.FORMATS[name]
    return read_text(name, write(rows := ledgers.ledger(count))), read, rows


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("count", [1, 2, 3, 8, 60])
def test_a_faultless_answer_is_asked_nothing_and_keeps_its_bytes(name, count):
    document, _, rows = ledger_as(name, count)
    content = f"```json\n{json.dumps({'rows': rows}, indent=3)}\n```"
    ending = mended(document, content)
    assert (ending.state.content, ending.follow_ups, ending.is_ready) == (content, [], True)


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    "slips",
    [
        {"skips": 0.1},
        {"misreads": 0.1},
        {"repeats": 0.1},
        {"swaps": 0.06},
        {"drops_sign": 0.4},
        {"stops_after": 20},
    ],
    ids=lambda slips: next(iter(slips)),
)
def test_slips_are_mended(name, slips):
    document, read, rows = ledger_as(name, 70)
    model = Careless(read, **slips)
    assert model.answer(document.text) != {"rows": rows}
    # The second time it is careful, apart from stopping.
    again = Careless(read, stops_after=model.stops_after)
    ending = mended(document, model.answer(document.text), lambda it: again.answer(document.text, it))
    assert (ending.value, ending.is_ready) == ({"rows": rows}, True)


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    "slips",
    [
        {"skips": 0.05},
        {"misreads": 0.05},
        {"invents": 0.05},
        {"swaps": 1},
        {"drops_sign": 1},
        {"misreads": 1},
    ],
    ids=str,
)
def test_the_same_mistake_every_time_is_not_ready(name, slips):
    document, read, rows = ledger_as(name, 70)
    model = Careless(read, is_stubborn=True, **slips)
    ending = mended_by(model, document)
    assert ending.value == model.answer(document.text) != {"rows": rows}
    assert not ending.is_ready
    assert len(ending.follow_ups) <= 1


def test_a_follow_up_shows_just_the_open_rows_under_their_label_and_header():
    rows = [("Unit 7", "", ""), ("Ohio", "12.5", "3"), ("Utah", "40.1", "9"), ("Unit 8", "", "")]
    text = pipe_table(("State", "Miles", "Stops"), [*rows, ("Iowa", "77.2", "4"), ("Texas", "5.6", "2")])
    first = [["7", "Ohio", 12.5, 3], ["7", "Utah", 40.1, 9], ["8", "Iowa", 77.2, 4]]
    [follow_up] = mended(text, first).follow_ups
    assert follow_up.endswith("Unit 8\n\n| State | Miles | Stops |\n|---|---|---|\n| Texas | 5.6 | 2 |")
    assert "Unit 7" not in follow_up


def test_only_records_of_asked_rows_are_taken_and_once_each():
    other = ROWS[9] | {"amount": 1.23}
    reply = [ROWS[3], ROWS[20], ROWS[20], other, ROWS[4], ROWS[0]]
    ending = mended(TABLE, {"rows": without(0, 4, 20)}, {"rows": reply})
    assert (ending.value, ending.counts, ending.is_ready) == ({"rows": ROWS}, (3, 0, 0), True)


def test_a_misread_new_record_is_not_taken_and_its_row_is_not_declined():
    ending = mended(TABLE, {"rows": ROWS[:2]}, {"rows": [ROWS[17] | {"amount": 1.23}]})
    assert ending.value == {"rows": ROWS[:2]}
    assert [ROWS[17]["id"] in row for row in ending.left_out] == [True]


@pytest.mark.parametrize("reply", [{"entries": [ROWS[4]]}, [ROWS[4]], ROWS[4]], ids=["key", "list", "record"])
def test_without_a_schema_a_reply_may_have_another_form(reply):
    assert mended(TABLE, {"rows": without(4)}, reply).value == {"rows": ROWS}


@pytest.mark.parametrize("reply", ["Sorry.", "7", '{"rows": [', ""])
def test_a_reply_that_is_no_use_leaves_every_row_open(reply):
    ending = mended(TABLE, {"rows": ROWS[:3]}, reply)
    assert (len(ending.left_out), len(ending.follow_ups)) == (27, 1)


def test_the_wrapping_of_a_mended_answer_stays():
    ending = mended(TABLE, f"Here:\n```json\n{json.dumps(without(4))}\n```", [ROWS[4]])
    assert ending.state.content == f"Here:\n```json\n{json.dumps(ROWS, separators=(',', ':'))}\n```"


@pytest.mark.parametrize(
    "order",
    [lambda rows: rows[::-1], lambda rows: sorted(rows, key=lambda it: -it["amount"])],
    ids=["back", "size"],
)
def test_a_new_record_goes_to_its_place_in_a_sorted_answer(order):
    assert mended(TABLE, {"rows": order(without(0, 7, 8, 29))}, faultless).value == {"rows": order(ROWS)}


def by_payee(rows):
    groups = {}
    for row in rows:
        groups.setdefault(row["payee"], []).append({key: row[key] for key in ("id", "qty", "amount")})
    return {"payees": [{"name": name, "entries": entries} for name, entries in groups.items()]}


@pytest.mark.parametrize("skipped", [(0,), (1, 29), (5, 6, 7, 8), range(12, 30)])
def test_a_nested_record_goes_under_its_parent_or_brings_it(skipped):
    ending = mended(TABLE, by_payee(without(*skipped)), lambda it: by_payee(table_records(it)))
    given, right = (
        {it["name"]: it["entries"] for it in each["payees"]} for each in (ending.value, by_payee(ROWS))
    )
    assert (given, len(ending.value["payees"]), ending.counts) == (right, len(right), (len(skipped), 0, 0))


def test_a_nested_reply_that_repeats_the_whole_answer_adds_only_what_was_missing():
    assert mended(TABLE, by_payee(without(*range(20, 30))), by_payee(ROWS)).value == by_payee(ROWS)


def test_a_row_that_is_printed_twice_gets_two_records_and_no_third():
    rows = [*ROWS[:5], ROWS[4], *ROWS[5:9]]
    text = ledgers.as_markdown(rows)
    assert mended(text, {"rows": ROWS[:9]}, faultless).value == {"rows": rows}
    ending = mended(text, {"rows": [*rows[:5], ROWS[4], *rows[5:]]})
    assert (ending.value, ending.counts, ending.follow_ups) == ({"rows": rows}, (0, 0, 1), [])


def test_a_copy_in_place_of_the_next_row_goes_once_that_row_has_its_record():
    first = {"rows": [*ROWS[:5], ROWS[4], *ROWS[6:]]}
    assert mended(TABLE, first, faultless).value == {"rows": ROWS}
    assert mended(TABLE, first, {"rows": []}).doubts == ["rows[5].id"]


def test_one_record_for_each_unit_is_no_copy():
    text = pipe_table(("Item", "Qty", "Price"), [("Bolt", 3, "1.50"), ("Nut", 1, "0.20"), ("Cog", 2, "7.00")])
    first = [
        {"item": name, "price": price}
        for name, price in [("Bolt", 1.5)] * 3 + [("Nut", 0.2)] + [("Cog", 7)] * 2
    ]
    ending = mended(text, first)
    assert (ending.value, ending.is_ready) == (first, True)


@pytest.mark.parametrize("kept", [(), ("date", "status")])
def test_an_invented_record_stays_as_a_finding_and_costs_no_call(kept):
    invented = {
        "id": "T9",
        "date": "2025-12-24",
        "payee": "Oak Ltd",
        "status": "due",
        "qty": 77,
        "amount": 1.23,
    }
    first = {"rows": [*ROWS[:4], invented | {key: ROWS[3][key] for key in kept}, *ROWS[4:]]}
    ending = mended(TABLE, first)
    assert (ending.value, ending.follow_ups) == (first, [])
    assert {field.partition(".")[0] for field in ending.doubts} == {"rows[4]"}


def test_a_misread_plain_value_gives_way_to_its_rows():
    ids = [row["id"] for row in ROWS]
    ending = mended(TABLE, {"ids": [*ids[:6], "T4918", *ids[7:]]}, {"ids": [ids[6]]})
    assert (ending.value, ending.counts) == ({"ids": ids}, (0, 1, 0))


@pytest.mark.parametrize("items", [[], None])
@pytest.mark.parametrize(
    "text",
    [
        EIGHT_LINES,
        EIGHT_LINES.replace("Description | Qty | Unit price | Amount", "Tuote | Kpl | Hinta | Yht"),
        EIGHT_LINES.replace("|---|---|---|---|\n", "").replace("|", " "),
    ],
    ids=["titled", "unknown titles", "lines"],
)
def test_an_invoice_of_eight_lines_with_no_items_is_not_ready(text, items):
    first = EIGHT_LINES_ANSWER | {"items": items}
    assert len(mended(text, first, schema=INVOICE_SCHEMA).left_out) == 8
    ending = mended(text, first, EIGHT_LINES_ANSWER | {"total": None}, schema=INVOICE_SCHEMA)
    assert (ending.value, ending.is_ready) == (EIGHT_LINES_ANSWER, True)


def test_without_a_schema_only_a_list_that_is_named_like_records_is_missed():
    assert len(mended(EIGHT_LINES, {"total": 2223.36, "items": []}).left_out) == 8
    assert not mended(EIGHT_LINES, {"total": 2223.36, "warnings": []}).follow_ups
    assert not mended(EIGHT_LINES, {"total": 2223.36}).follow_ups


def test_a_table_that_goes_on_under_other_titles_is_asked_about():
    text = (
        TABLE + "\n\nAnnex\n\n" + pipe_table("ABCDEF", [row.values() for row in ledgers.ledger(40, 1)[34:]])
    )
    [follow_up] = mended(text, {"rows": ROWS}).follow_ups
    assert len(table_records(follow_up)) == 6


def test_nothing_is_added_that_breaks_the_schema():
    item = {"properties": {"qty": {"type": "integer"}}, "required": ["date"]}
    schema = {"properties": {"rows": {"items": item}}}
    reply = [ROWS[1] | {"qty": str(ROWS[1]["qty"])}, ROWS[2], {"id": ROWS[3]["id"]}]
    assert mended(TABLE, {"rows": without(1, 2, 3)}, {"rows": reply}, schema=schema).value == {
        "rows": without(1, 3)
    }
    short = {"properties": {"rows": {"maxItems": 29}}}
    assert mended(TABLE, {"rows": without(1)}, faultless, schema=short).value == {"rows": without(1)}


def test_rounds_end_at_the_limit_and_the_rest_are_findings():
    ending = mended_by(Careless(stops_after=1), TABLE)
    assert len(ending.follow_ups) == MAX_ROUNDS == 16
    assert (ending.value, len(ending.left_out)) == ({"rows": ROWS[:17]}, 13)


def test_a_follow_up_that_was_too_long_is_asked_in_halves():
    subject = subject_of(TABLE)
    state = mending.ask_less(subject, mending.begin(subject, json.dumps({"rows": ROWS[:10]})))
    for _ in range(2):
        assert len(state.follow_up.rows) == 10
        state = mending.take_reply(subject, state, json.dumps(faultless(state.follow_up.text)))
    assert (json.loads(state.content), state.follow_up) == ({"rows": ROWS}, None)


def test_watched_places_move_with_their_records():
    first = {"rows": [*without(0, 1)[:10], ROWS[11], *ROWS[12:]]}
    ending = mended(TABLE, first, faultless, watched=[("rows", 3, "qty"), ("rows", 20), ("total",)])
    assert ending.state.watched == (("rows", 5, "qty"), ("rows", 21), ("total",))


def test_reporting_changes_nothing_and_asks_nothing():
    first = {"rows": [ROWS[0], ROWS[0], ROWS[1] | {"qty": 999}, *ROWS[3:]]}
    ending = mended(TABLE, first, may_mend=False)
    assert (ending.value, ending.follow_ups) == (first, [])
    assert (ending.doubts, len(ending.left_out)) == (["rows[1].id", "rows[2].qty"], 1)


@pytest.mark.parametrize("skipped", [(7,), (0, 29), range(12, 30)])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_records_that_are_blocks_of_lines_are_mended_too(skipped, gap):
    text = gap.join("\n".join(f"{name.title()}: {value}" for name, value in row.items()) for row in ROWS)

    def reader(follow_up):
        return [
            row for row in ROWS if any(f": {row[name]}\n" in f"{follow_up}\n" for name in ("id", "amount"))
        ]

    assert mended(text, ROWS).follow_ups == []
    assert not mended(text, without(*skipped)).is_ready
    assert mended(text, without(*skipped), reader).value == ROWS


def test_a_sum_is_left_out_only_where_the_answer_takes_sums():
    rows = [
        row
        for at in range(4)
        for row in ((f"Bolt {at}", 3.5 + at), (f"Nut {at}", 20), ("Subtotal", 23.5 + at))
    ]
    text, records = (
        pipe_table(("Item", "Amount"), rows),
        [{"item": item, "amount": amount} for item, amount in rows],
    )
    assert mended(text, [it for it in records if it["item"] != "Subtotal"]).follow_ups == []
    assert mended(text, without(5, rows=records), table_records).value == records


def test_lists_side_by_side_each_get_their_value():
    def columns(rows):
        return {name: [row[name] for row in rows] for name in ("id", "amount")}

    assert mended(TABLE, columns(without(5)), columns([ROWS[5]])).value == columns(ROWS)


def test_a_record_in_another_group_than_its_row_is_a_finding_and_is_not_added():
    def accounts(*groups):
        return [{"account": f"A{100 + at}", "entries": rows} for at, rows in enumerate(groups)]

    groups = [ROWS[:10], ROWS[10:20], ROWS[20:]]
    text = "".join(f"## Account A{100 + at}\n\n{ledgers.as_markdown(it)}\n\n" for at, it in enumerate(groups))
    assert mended(text, accounts(*groups)).is_ready
    assert mended(text, accounts(ROWS[:11], ROWS[11:20], ROWS[20:])).doubts == ["[0].entries[10].id"]
    first = accounts(ROWS[:9], *groups[1:])
    ending = mended(text, first, [{"account": "A102", "entries": [ROWS[9]]}])
    assert (ending.value, ending.is_ready) == (first, False)
    assert mended(text, first, accounts([ROWS[9]])).value == accounts(*groups)
