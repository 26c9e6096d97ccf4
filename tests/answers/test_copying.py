"""The model is simulated and faultless. Copying must give just what it gives when asked about every row."""

import json
import random
import re

import pytest

from chunkchef.service.chunking import Budget
from tests.support import bank_exports, ledgers
from tests.support.careless import table_records, typed
from tests.support.copying import copy_rows
from tests.support.simulator import table_rows
from tests.support.texts import document_of, pipe_table, read_file, read_text

ROWS = 600
SMALL_CHUNKS = Budget(4_000, 4_000)


def table(rows):
    return pipe_table(list(rows[0]), [list(row.values()) for row in rows])


def entries(count=ROWS, seed=0):
    return [
        {name: f"{it:.2f}" if type(it) is float else str(it) for name, it in row.items()}
        for row in _paid(count, seed)
    ]


def _paid(count, seed):
    return [row | {"status": row["status"].replace("VOID", "paid")} for row in ledgers.ledger(count, seed)]


def free_text(rows):
    chance = random.Random(1)
    words = ["".join(chance.choices("bdfgklmnprstaeiou", k=7)).title() for _ in range(900)]
    return [row | {"payee": " ".join(chance.sample(words, 2))} for row in rows]


def each(change):
    """A model that makes `change` of each row's plain record, and leaves out those for which that is None."""
    return lambda text: {"rows": [record for row in table_records(text) if (record := change(row))]}


def run(rows, model=None, **options):
    outcome = copy_rows(
        document_of(rows if type(rows) is str else table(rows)), model or each(dict), **options
    )
    assert outcome.differences() == []
    return outcome


@pytest.mark.parametrize("name", ledgers.FORMATS)
def test_a_table_in_any_format_is_copied_after_one_round(name, tmp_path):
    write, read = ledgers.FORMATS[name]
    data = write(records := ledgers.ledger(ROWS))
    (tmp_path / name).write_bytes(data if type(data) is bytes else data.encode())
    outcome = copy_rows(read_file(tmp_path / name), lambda text: {"rows": read(text)})
    assert outcome.copied == ({"rows": records}, [])
    assert (outcome.rows_copied > 0.9 * ROWS, len(outcome.rounds)) == (True, 1)


def test_records_of_json_are_copied_into_a_bare_list():
    records = ledgers.ledger(ROWS)
    document = read_text("ledger.json", json.dumps({"entries": records}))
    outcome = copy_rows(document, lambda text: json.loads(text)["entries"])
    assert (outcome.copied[0], outcome.rows_copied > 0.9 * ROWS) == (records, True)


@pytest.mark.parametrize("style", bank_exports.STYLES)
def test_bank_exports(style):
    records = bank_exports.transactions(ROWS)
    outcome = run(bank_exports.rows_of(records, style), lambda text: {"rows": bank_exports.read(text)})
    assert outcome.copied[0]["rows"] == records
    assert (outcome.rows_copied > 0.9 * ROWS, len(outcome.rounds)) == (True, 1)


def test_a_short_table_is_not_sampled():
    assert run(entries(59)).rounds == []
    assert run(entries(60)).rounds


def test_no_sample_is_taken_if_it_would_be_much_of_the_table():
    rows = [
        row | {"amount": "$€£¥"[at % 4] + "1." + "5" * (1 + at % 7)} for at, row in enumerate(entries(90))
    ]
    assert run(rows).rounds == []


CHANGES = {
    "renamed and nested": lambda it: {
        "ref": it["id"],
        "sum": {"value": it["amount"]},
        "cells": [it["qty"], it["date"]],
    },
    "another date": lambda it: it | {"date": ".".join(reversed(it["date"].split("-")))},
    "a part of a cell": lambda it: it | {"id": int(it["id"][1:])},
    "cents": lambda it: it | {"amount": round(it["amount"] * 100)},
    "the other sign": lambda it: it | {"amount": -it["amount"]},
    "a number as a string": lambda it: it | {"qty": f"{it['qty']:.2f}"},
    "upper case": lambda it: it | {"payee": it["payee"].upper()},
    "a word for a word": lambda it: it | {"status": {"paid": "bezahlt", "open": "offen"}[it["status"]]},
    "a currency": lambda it: it | {"currency": "EUR"},
    "a column that the table lacks": lambda it: it | {"note": None},
    "the side": lambda it: it | {"amount": abs(it["amount"]), "side": "in" if it["amount"] > 0 else "out"},
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_a_mapping_can_say(name):
    assert run(entries(), each(CHANGES[name])).rows_copied > 0.8 * ROWS


JUDGEMENTS = {
    "a category": lambda it: it | {"category": "meals" if "Foods" in it["payee"] else "other"},
    "a size": lambda it: it | {"size": "large" if it["amount"] > 3_000 else "small"},
    "a rare size": lambda it: it | {"size": "huge" if it["amount"] > 3_985 else "usual"},
    "a rare size of one status": lambda it: (
        it | {"note": "chase" if it["status"] == "open" and it["amount"] > 3_960 else None}
    ),
    "a rare flag": lambda it: it | {"is_round": it["amount"] % 1 == 0},
    "a product": lambda it: it | {"each": round(it["amount"] / it["qty"], 2)},
    "a first name": lambda it: it | {"payee": it["payee"].split()[0]},
    "a choice of rows": lambda it: it if it["qty"] > 10 else None,
}


@pytest.mark.parametrize("name", JUDGEMENTS)
def test_a_field_that_needs_judgement_leaves_the_table_to_the_model(name):
    assert run(entries(), each(JUDGEMENTS[name])).rows_copied == 0


@pytest.mark.parametrize("usual", [None, "other", False])
def test_a_field_that_one_word_of_free_text_changes(usual):
    rows = free_text(entries())
    rows[411]["payee"] = "Grand Casino"
    run(
        rows, each(lambda it: it | {"risk": (usual is False or "high") if "Casino" in it["payee"] else usual})
    )


def test_a_list_for_the_rows_that_one_word_of_free_text_sets_apart():
    rows = free_text(entries())
    rows[411]["payee"] = "Grand Casino"

    def model(text):
        records = table_records(text)
        return {"rows": records, "risky": [it["id"] for it in records if "Casino" in it["payee"]]}

    assert run(rows, model).copied[0]["risky"] == [rows[411]["id"]]
    run(rows, each(lambda it: it | {"tags": ["risky"] * ("Casino" in it["payee"])}))


def test_a_derived_field_is_not_trusted_with_unseen_words():
    schema = {"properties": {"rows": {"items": {"properties": {"payee": {"x-derived": True}}}}}}
    assert run(free_text(entries()), schema=schema).rows_copied == 0


@pytest.mark.parametrize("every", [1_000, 20])
@pytest.mark.parametrize("treat", [lambda _: None, lambda it: it | {"amount": 0}], ids=["left out", "zero"])
@pytest.mark.parametrize(
    ("column", "mark", "prompt"),
    [
        ("status", "struck", ""),
        ("payee", "{} VOID", ""),
        ("payee", "{} *", ""),
        ("payee", "{} Wombat", "Skip wombats."),
    ],
)
def test_a_voided_row_that_first_appears_late(column, mark, prompt, treat, every):
    rows = free_text(entries(2_000))
    for row in rows[1_500::every]:
        row[column] = mark.format(row[column])
    model = each(lambda it: treat(it) if mark.format("") in it[column] else it)
    assert run(rows, model, prompt=prompt).rows_copied > 1_200


def test_a_rare_word_among_regular_ones_is_asked_about():
    chance = random.Random(0)
    rows = [
        row | {"payee": f"{chance.choice(ledgers.PAYEES)} {chance.choice(ledgers.PAYEES)}"}
        for row in entries()
    ]
    rows[411]["payee"] += " Probe"
    assert run(rows, each(lambda it: None if "Probe" in it["payee"] else it)).rows_copied > 0.9 * ROWS


def test_a_code_that_the_prompt_names_is_asked_about():
    rows = entries()
    model = each(lambda it: it | {"amount": 0} if it["id"] == rows[411]["id"] else it)
    assert run(rows, model, prompt=f"Entry {rows[411]['id']} was never booked.").rows_copied > 0.9 * ROWS


@pytest.mark.parametrize("word", ["Subtotal", "Month"])
def test_subtotal_rows(word):
    rows = entries()
    for at in range(ROWS, 0, -100):
        rows.insert(at, dict.fromkeys(rows[0], "") | {"payee": word, "qty": "900", "amount": f"{at}.10"})
    assert run(rows, each(lambda it: it["id"] and it)).rows_copied > 0.8 * ROWS


def test_a_number_of_very_many_digits_keeps_them_all():
    rows = entries()
    rows[411]["qty"] = "1234567890" * 3 + "1"
    assert run(rows).rows_copied > 0.9 * ROWS


def by_style(text):
    """Reads 1.234 as the amounts around it suggest."""
    records = []
    for row in table_rows(text):
        digits = re.sub(r"\D", "", row["qty"])
        is_whole = row["qty"][1] != row["amount"][-3]
        records.append({"id": row["id"], "qty": int(digits) / (1 if is_whole else 1_000)})
    return {"rows": records}


def test_numbers_with_two_readings_are_not_copied_where_the_style_changes():
    rows = [row | {"qty": f"1.{100 + at}"} for at, row in enumerate(entries())]
    assert run(rows, by_style).rows_copied > 0.9 * ROWS
    for row in rows[-3:]:
        row["amount"] = row["amount"].replace(".", ",")
    assert run(rows, by_style).rows_copied == 0


def test_a_leftover_row_with_an_ambiguous_date_is_shown_with_one_that_is_not():
    rows = bank_exports.rows_of(bank_exports.transactions(ROWS), bank_exports.trailing_minus)
    for row in rows[10:40:3]:
        row["Text"] = "VOID"

    def model(text):
        return {
            "rows": [it | {"amount": 0} if it["text"] == "VOID" else it for it in bank_exports.read(text)]
        }

    outcome = run(rows, model)
    assert (len(outcome.rounds), outcome.rows_copied > 0.9 * ROWS) == (2, True)


def test_columns_that_the_sample_cannot_tell_apart_are_sampled_until_it_can():
    rows = [row | {"booked": row["amount"]} for row in entries()]
    for row in rows[205:400:7]:
        row["booked"] = row["booked"][:-1] + str(9 - int(row["booked"][-1]))
    for name in ("amount", "booked"):
        assert (
            run(rows, each(lambda it, name=name: {"id": it["id"], "sum": it[name]})).rows_copied > 0.9 * ROWS
        )


def carrying(column):
    def model(text):
        records, last = table_records(text), re.search(r"Continued after: (.*)|$", text)[1]
        for record in records:
            record[column] = last = record[column] or last
        return {"rows": records}

    return model


@pytest.mark.parametrize("column", ["date", "payee"])
@pytest.mark.parametrize("blanks", [range(1, 5), [411]], ids=["most", "one"])
def test_a_blank_cell_that_stands_for_the_value_above(column, blanks):
    rows = [{"date": row["date"]} | row for row in entries()]
    for at, row in enumerate(rows):
        if at in blanks or at % 5 in blanks:
            row[column] = ""
    assert run(rows, carrying(column), budget=Budget(48_000, 48_000)).rows_copied > 0.8 * ROWS


def test_a_column_order_that_changes_between_sections():
    rows = entries()
    turned = [dict(reversed(row.items())) for row in rows[300:]]
    assert run(f"# First\n\n{table(rows[:300])}\n\n# Second\n\n{table(turned)}").rows_copied > 0.9 * ROWS


def test_a_row_that_goes_on_in_the_next_is_asked_with_it():
    rows = entries()
    for at in (411, 205):
        rows.insert(at, dict.fromkeys(rows[0], "") | {"payee": "and Sons"})

    def model(text):
        records = []
        for record in table_records(text):
            if record["id"]:
                records.append(record)
            else:
                records[-1]["payee"] += " " + record["payee"]
        return {"rows": records}

    assert run(rows, model).rows_copied > 0.9 * ROWS


def test_records_of_two_rows_each_are_not_copied():
    def model(text):
        records = table_records(text)
        pairs = [
            (one, other)
            for one, other in zip(records, [*records[1:], None], strict=True)
            if int(one["id"][1:]) % 2 == 0
        ]
        return {"rows": [one | {"other": other and other["amount"]} for one, other in pairs]}

    assert run(entries(), model).rows_copied == 0


def accounts(style):
    rows, parts = entries(), ["# Ledger\n\nCustomer: Alder Holding\n"]
    blank = dict.fromkeys(rows[0], "")
    for number in range(12):
        own, name = rows[number * 50 : number * 50 + 50], f"Account {4_000 + number}"
        own = [*own, blank | {"id": "Total", "amount": f"{sum(float(it['amount']) for it in own):.2f}"}]
        if style == "headings":
            parts.append(f"## {name}\n\n{table(own)}\n")
        else:
            lines = table([blank | {"id": name}, *own]).strip().split("\n")
            parts.append("\n".join(lines[2 if number else 0 :]))
    return "\n".join(parts)


def by_account(text):
    groups = []
    for line in text.split("\n"):
        cells = [typed(cell.strip()) for cell in line.split("|")[1:-1]]
        if match := re.search(r"Account (\d+)", line):
            groups.append({"account": match[1], "lines": [], "total": None})
        elif line.startswith("| Total"):
            groups[-1]["total"] = cells[-1]
        elif line.startswith("| T"):
            groups[-1]["lines"].append(dict(zip(ledgers.FIELDS, cells, strict=True)))
    return {"customer": re.search(r"Customer: (.*)|$", text)[1], "accounts": groups}


@pytest.mark.parametrize("style", ["headings", "labels"])
def test_records_nested_under_groups_with_their_sums(style):
    outcome = run(accounts(style), by_account, budget=SMALL_CHUNKS)
    assert [len(group["lines"]) for group in outcome.copied[0]["accounts"]] == [50] * 12
    assert outcome.rows_copied > 0.9 * ROWS


@pytest.mark.parametrize("column", ["date", "status"])
def test_records_nested_by_a_column(column):
    def model(text):
        groups = {}
        for record in table_records(text):
            groups.setdefault(record.pop(column), []).append(record)
        return {"groups": [{column: key, "rows": rows} for key, rows in groups.items()]}

    assert run(entries(), model, budget=Budget(48_000, 48_000)).rows_copied > 0.9 * ROWS


def test_a_heading_that_gives_the_sign():
    rows = [row | {"amount": row["amount"].lstrip("-")} for row in entries()]

    def model(text):
        deposits, _, withdrawals = text.partition("# Withdrawals")
        return {
            "rows": table_records(deposits)
            + [it | {"amount": -it["amount"]} for it in table_records(withdrawals)]
        }

    assert (
        run(f"# Deposits\n\n{table(rows[:400])}\n\n# Withdrawals\n\n{table(rows[400:])}", model).rows_copied
        > 0.9 * ROWS
    )


def test_a_value_from_the_text_before_a_short_part_of_the_table():
    rows, note = (
        entries(),
        "\n\nThe amounts that follow are all in {}, as agreed with the customer.\n\n".format,
    )
    text = (
        note("EUR") + table(rows[:410]) + note("USD") + table(rows[410:414]) + note("EUR") + table(rows[414:])
    )

    def model(text):
        parts = re.split(r"are all in (\w+)", text)
        return {
            "rows": [
                it | {"currency": code}
                for code, part in zip(parts[1::2], parts[2::2], strict=True)
                for it in table_records(part)
            ]
        }

    run(text, model, budget=Budget(48_000, 48_000))


WORKED_OUT = {
    "count": len,
    "sum": lambda records: round(sum(it["amount"] for it in records), 2),
    "largest": lambda records: max(records, key=lambda it: it["amount"])["id"],
    "top": lambda records: sorted(records, key=lambda it: it["amount"])[-2:],
    "flag": lambda records: any(it["amount"] % 1 == 0 for it in records),
    "rows": lambda records: sorted(records, key=lambda it: it["amount"]),
    "months": ledgers.monthly_sums,
}


@pytest.mark.parametrize("name", WORKED_OUT)
def test_nothing_is_copied_beside_a_field_that_is_worked_out_from_the_rows(name):
    def model(text):
        return {"rows": (records := table_records(text)), name: WORKED_OUT[name](records)}

    assert run(entries(), model).rows_copied == 0
    rows, one_chunk = entries(), Budget(48_000, 48_000)
    lesson = run(entries(seed=1), model, budget=one_chunk).answers
    assert run(rows, model, budget=one_chunk, lesson=lesson).rows_copied == 0


def test_text_outside_the_table_gives_its_fields_and_lists():
    fees = table([{"fee": "Postage", "cost": "4.50"}, {"fee": "Account keeping", "cost": "12.00"}])
    text = f"Statement no. 77/2026\n\n{table(entries())}\n\nClosing balance: 1,234.56\n\n{fees}"

    def model(text):
        records = table_records(text)
        return {
            "number": re.search(r"no\. (\S+)|$", text)[1],
            "rows": [it for it in records if "id" in it],
            "fees": [it for it in records if "fee" in it],
            "balance": typed(re.search(r"balance: (\S+)|$", text)[1]),
        }

    outcome = run(text, model, budget=SMALL_CHUNKS)
    assert list(outcome.copied[0]) == ["number", "rows", "fees", "balance"]
    assert (outcome.copied[0]["balance"], outcome.rows_copied > 0.9 * ROWS) == (1234.56, True)


@pytest.mark.parametrize(("wrong", "is_copied"), [(1, True), (3, False)])
def test_one_misread_digit_does_not_count_against_the_mapping_but_several_do(wrong, is_copied):
    rows = entries()
    ids = [row["id"] for row in rows[:wrong]]
    model = each(lambda it: it | {"qty": it["qty"] ^ 1} if it["id"] in ids else it)
    assert bool(run(rows, model).rows_copied) == is_copied


def test_a_file_with_a_lesson_is_checked_on_a_few_rows_of_its_own():
    first = run(entries())
    second = run(entries(seed=1), lesson=first.answers)
    assert first.rows_copied < ROWS - 15 <= second.rows_copied <= ROWS - 8


def test_a_lesson_does_not_settle_how_another_file_writes_dates():
    def model(text):
        return {"rows": bank_exports.read(text)}

    rows = bank_exports.rows_of(bank_exports.transactions(ROWS), bank_exports.trailing_minus)
    american = [row | {"Date": re.sub(r"(..)/(..)", r"\2/\1", row["Date"], count=1)} for row in rows]
    assert run(american, model, lesson=run(rows, model).answers).rows_copied > 0.9 * ROWS


EXCEPTIONS = (
    ("status", lambda _: "struck", lambda it: it["status"] == "struck"),
    ("payee", lambda cell: f"{cell} (cancelled)", lambda it: "cancelled" in it["payee"]),
    ("amount", lambda cell: f"({cell.lstrip('-')})", lambda _: False),
    ("qty", lambda _: "0", lambda it: it["qty"] == 0),
)
TREATMENTS = (
    lambda _: None,
    lambda it: dict.fromkeys(it) | {"id": "struck"},
    lambda it: it | {"remark": "see"},
)


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_and_mappings_give_what_the_model_would(seed):
    chance = random.Random(seed)
    rows = entries(chance.randint(150, 400), seed)
    rows = free_text(rows) if chance.random() < 0.3 else rows
    column, mark, is_special = chance.choice(EXCEPTIONS)
    for row in chance.sample(rows[len(rows) // 2 :], chance.choice((0, 1, 2, 5, 40))):
        row[column] = mark(row[column])
    order = chance.sample(ledgers.FIELDS, len(ledgers.FIELDS))
    changes = [it for name, it in CHANGES.items() if name != "a word for a word" or column != "status"]
    changes = [
        *chance.sample(changes, 2),
        *chance.sample(list(JUDGEMENTS.values())[:5], chance.random() < 0.2),
    ]
    treat, dropped = chance.choice(TREATMENTS), chance.choice(ledgers.FIELDS[1:4])

    def record_of(row):
        record = {name: it for name, it in row.items() if name != dropped}
        for change in changes:
            record |= {name: it for name, it in change(row).items() if name not in row or row[name] != it}
        return treat(record) if is_special(row) else record

    budget = chance.choice((SMALL_CHUNKS, Budget(1_000, 1_000), Budget(48_000, 48_000)))
    run([{name: row[name] for name in order} for row in rows], each(record_of), budget=budget)
