import json
import random
import re
import sys

import pytest

from chunkchef.service.chunking import Budget, cut
from chunkchef.service.documents import Excerpt, RowsById
from chunkchef.service.grounding import merged_evidence
from chunkchef.v1.result_pb2 import (
    EVIDENCE_MATCH_EXACT,
    EVIDENCE_MATCH_NORMALIZED,
    EVIDENCE_MATCH_NOT_FOUND,
    EVIDENCE_MATCH_UNSPECIFIED,
)
from tests.support.groundings import STEP, evidence_for, grounded, parsed, typed
from tests.support.texts import pipe_row, pipe_table

NAMES = ["Item", "Qty", "Price", "Amount"]
KEYS = ["item", "qty", "price", "amount"]
ROWS = [("Desk", 1, "70.00", "70.00"), ("Lamp", 2, "12.50", "25.00"), ("Shelf", 3, "9.00", "27.00")]
TABLE = pipe_table(NAMES, ROWS)


def records_of(rows):
    return [
        dict(zip(KEYS, (item, qty, float(price), float(amount)), strict=True))
        for item, qty, price, amount in rows
    ]


def many_rows(count):
    chance = random.Random(5)
    prices = [chance.randrange(100, 99_999) / 100 for _ in range(count)]
    return [
        (f"Part P{at}", at % 7 + 2, f"{price:.2f}", f"{price * (at % 7 + 2):.2f}")
        for at, price in enumerate(prices)
    ]


class Cited:
    def __init__(self, answer, document, excerpt=None):
        evidence = evidence_for(answer, document, excerpt)
        self.of = {citation.field: citation for citation in evidence.citations}
        self.missing = [
            field for field, citation in self.of.items() if citation.match == EVIDENCE_MATCH_NOT_FOUND
        ]
        self.uncited = [row.text for row in evidence.uncited_rows]
        self.uncited_rows = evidence.uncited_rows

    def line(self, field):
        return round(self.of[field].box.y / STEP)

    def column(self, field):
        return round(self.of[field].box.x / STEP)


def test_each_string_and_number_gets_a_verdict_page_quote_and_box():
    answer = {"no": "A-7", "total": 1234.5, "po": "B-9", "note": "", "paid": True, "due": None}
    cited = Cited(answer, typed("Invoice A-7", "Terms\nTotal 1.234,50"))
    assert [(field, it.match, it.file, it.page, it.quote) for field, it in cited.of.items()] == [
        ("no", EVIDENCE_MATCH_EXACT, "a.pdf", 1, "A-7"),
        ("total", EVIDENCE_MATCH_NORMALIZED, "a.pdf", 2, "1.234,50"),
        ("po", EVIDENCE_MATCH_NOT_FOUND, "", 0, ""),
        ("note", EVIDENCE_MATCH_UNSPECIFIED, "", 0, ""),
    ]
    box = cited.of["total"].box
    assert (box.x, box.y, box.width, box.height) == pytest.approx((6 * STEP, STEP, 8 * STEP, STEP))


def test_without_positions_there_is_no_box():
    citation = Cited({"no": "A-7"}, parsed("Cover", "Invoice A-7")).of["no"]
    assert (citation.page, citation.HasField("box")) == (2, False)


def test_a_cell_is_cited_in_its_own_column():
    cited = Cited(records_of(ROWS), typed(TABLE))
    assert (cited.column("[0].price"), cited.column("[0].amount")) == (13, 21)


def test_equal_records_cite_a_row_each_and_a_missing_twin_is_reported():
    rows = [ROWS[1], ROWS[0], ROWS[1], ROWS[1]]
    document = typed(pipe_table(NAMES, rows))
    assert [Cited(records_of(rows), document).line(f"[{at}].amount") for at in range(4)] == [2, 3, 4, 5]
    assert Cited(records_of(rows[:3]), document).uncited == [pipe_row(*ROWS[1])]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_an_amount_from_another_row_is_not_found(count):
    records = records_of(ROWS[:count])
    records[0]["amount"] = 25
    assert Cited(records, typed(f"{TABLE}\n\nDeposit 25.00" if count > 1 else TABLE)).missing == [
        "[0].amount"
    ]


def test_an_amount_from_another_column_is_not_found():
    rows = many_rows(30)
    records = records_of(rows)
    records[4]["amount"] = records[4]["price"]
    assert Cited(records, typed(pipe_table(NAMES, rows))).missing == ["[4].amount"]


def test_one_field_may_come_from_a_debit_or_a_credit_column():
    rows = [(f"Payment {at}", f"{at}.50", "0.00") for at in range(100, 130)] + [("Refund", "0.00", "9.75")]
    records = [{"text": text, "amount": float(debit) or float(credit)} for text, debit, credit in rows]
    assert not Cited(records, typed(pipe_table(["Text", "Debit", "Credit"], rows))).missing


def test_records_in_another_order_and_with_no_rare_value_find_their_rows():
    rows = [(f"Depot {chr(65 + a)}", b, c) for a in range(12) for b in range(20, 32) for c in range(50, 53)]
    order = random.Random(1).sample(range(len(rows)), len(rows))
    cited = Cited([rows[at] for at in order], typed(pipe_table(["Depot", "Bay", "Slot"], rows)))
    assert [cited.line(f"[{at}][2]") - 2 for at in range(len(rows))] == order


@pytest.mark.parametrize(
    ("text", "field", "line"),
    [
        ("Subtotal 70.00\nTotal 70.00\nPaid 70.00", "total", 1),
        ("Netto 70,00\nGesamtbetrag 70,00", "totalAmount", 1),
        ("| Deposit | Tax |\n|---|---|\n| 70 | 5 |\n| 9 | 70 |", "tax", 3),
        ("Order no\n70\nInvoice no\n70", "invoice_number", 3),
    ],
)
def test_a_lone_field_is_cited_beside_its_label(text, field, line):
    assert Cited({field: 70}, typed(text)).line(field) == line


@pytest.mark.parametrize("style", ["row", "line", "heading"])
def test_a_value_from_the_group_label_must_be_that_of_its_own_group(style):
    groups = {118: ROWS, 560: [(f"Big {item}", *rest) for item, *rest in ROWS]}
    if style == "row":
        text = pipe_table(
            NAMES, [row for unit in groups for row in [(f"Unit {unit}", "", "", ""), *groups[unit]]]
        )
    else:
        mark = "## " if style == "heading" else ""
        text = "\n\n".join(f"{mark}Unit {unit}\n\n{pipe_table(NAMES, rows)}" for unit, rows in groups.items())
    records = [
        {"unit": str(unit), "fleet": "North", **record}
        for unit in groups
        for record in records_of(groups[unit])
    ]
    records[5]["unit"] = "118"
    cited = Cited(records, typed(f"Fleet North\n\n{text}"))
    assert (cited.missing, cited.uncited) == (["[5].unit"], [])
    assert cited.line("[0].fleet") < cited.line("[2].unit") < cited.line("[2].item") < cited.line("[4].unit")


def test_nested_records_are_cited_under_their_own_parent():
    text = "\n\n".join(
        f"Account {number}\nHolder Northline\n\n{TABLE}\n\nBalance 122.00" for number in (71, 72)
    )
    accounts = [
        {"number": number, "holder": {"name": "Northline"}, "lines": records_of(ROWS), "balance": 122}
        for number in (71, 72)
    ]
    cited = Cited({"accounts": accounts}, typed(text))
    fields = ["number", "holder.name", "lines[0].item", "lines[2].amount", "balance"]
    assert [cited.line(f"accounts[{at}].{field}") for at in (0, 1) for field in fields] == [
        *(0, 1, 5, 7, 9),
        *(11, 12, 16, 18, 20),
    ]


def test_a_currency_printed_only_with_the_total_serves_every_record():
    table = pipe_table(NAMES, [*ROWS, ("Total", "", "", "€ 122.00")])
    records = [{**record, "currency": "EUR"} for record in records_of(ROWS)]
    records[1]["currency"] = "USD"
    assert Cited(records, typed(table)).missing == ["[1].currency"]


def test_a_date_printed_once_serves_the_rows_below_it():
    rows = [
        ("05.03.2026", "Rent", "9,00"),
        ("", "Power", "4,00"),
        ("06.03.2026", "Fuel", "3,00"),
        ("", "Toll", "2,00"),
    ]
    days = {"Rent": 5, "Power": 5, "Fuel": 6, "Toll": 5}
    records = [
        {"date": f"2026-03-0{days[text]}", "text": text, "amount": int(amount[0])} for _, text, amount in rows
    ]
    assert Cited(records, typed(pipe_table(["Datum", "Text", "Betrag"], rows))).missing == ["[3].date"]


def test_values_inside_a_cell_across_cells_and_with_an_escaped_pipe():
    rows = [("SKU 4471 Oak desk \\| large", "North", "Yard"), ("SKU 4480 Lamp", "South", "Dock")]
    records = [{"sku": 4471, "name": "Oak desk | large", "site": "North Yard", "tags": ["oak", "large"]}]
    cited = Cited(records, typed(pipe_table(["Item", "Area", "Site"], rows)))
    assert not cited.missing
    assert (cited.of["[0].name"].match, cited.of["[0].name"].quote) == (
        EVIDENCE_MATCH_EXACT,
        "Oak desk | large",
    )


def test_a_value_wrapped_in_its_column_is_found_and_its_rest_is_no_skipped_row():
    rows = [ROWS[0], ("Reading lamp with", 2, "12.50", "25.00"), ("brass foot", "", "", ""), ROWS[2]]
    records = records_of(ROWS)
    records[1]["item"] = "Reading lamp with brass foot"
    cited = Cited(records, typed(pipe_table(NAMES, rows)))
    assert (cited.missing, cited.uncited) == ([], [])
    assert cited.of["[1].item"].box.height == pytest.approx(2 * STEP)


def test_an_address_beside_another_is_found_line_by_line():
    table = pipe_table(["Bill to", "Ship to"], [("12 Dock Road", "4 Mill Lane"), ("Leeds LS1", "York YO1")])
    cited = Cited({"billing": "12 Dock Road, Leeds LS1", "other": "12 Dock Road, Hull"}, typed(table))
    assert (cited.of["billing"].quote, cited.missing) == ("12 Dock Road Leeds LS1", ["other"])


@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_clause_of_many_lines_or_sentences_is_found_whole(separator):
    sentences = [f"Term {number} binds both parties." for number in range(100, 160)]
    clause = " ".join(sentences[5:50])
    cited = Cited(
        {"clause": clause, "wrong": clause.replace("130", "131")}, parsed(separator.join(sentences))
    )
    assert cited.missing == ["wrong"]
    assert cited.of["clause"].quote.split() == clause.rstrip(".").split()


def test_records_in_running_text_keep_to_their_sentence():
    rows = many_rows(40)
    text = " ".join("For {}, we shipped {} at {} each, in all {}.".format(*row) for row in rows)
    records = records_of(rows)
    records[7]["amount"] = records[8]["amount"]
    assert Cited(records, parsed(text)).missing == ["[7].amount"]


def test_records_in_blocks_of_lines_keep_to_their_block():
    parts = [("Desk", "Leeds", 5), ("Lamp", "Leeds", 5), ("Shelf", "York", 8), ("Stool", "York", 9)]
    text = "\n\n".join(f"City: {city}\nItem: {item}\nCount: {count}" for item, city, count in parts)
    records = [{"item": item, "city": city, "count": count} for item, city, count in parts]
    records[2]["count"] = 9
    cited = Cited(records, typed(text))
    assert cited.missing == ["[2].count"]
    assert [cited.line(f"[1].{key}") for key in ("city", "item", "count")] == [4, 5, 6]


def test_lines_of_a_receipt_are_rows_too():
    lines = [" ".join(map(str, row)) for row in ROWS]
    text = "\n".join(["Corner Store", *lines, "Total 6 0.00 122.00", "Cash 130.00"])
    records = records_of([ROWS[0], ROWS[2]])
    records[0]["amount"] = 25
    cited = Cited(records, typed(text))
    assert (cited.missing, cited.uncited) == (["[0].amount"], [lines[1]])


def test_chinese_records_and_fields():
    rows = [
        ("不锈钢螺丝", 200, "０.５０", "100.00"),
        ("铜质垫圈", 50, "1.20", "60.00"),
        ("橡胶密封圈", 9, "2.00", "18.00"),
    ]
    table = pipe_table(["名称", "数量", "单价", "金额"], rows)
    text = f"销售方：上海东方贸易有限公司 开票日期：2026年3月5日\n\n{table}"
    answer = {"seller": "上海东方贸易有限公司", "date": "2026-03-05", "items": records_of(rows[:2])}
    cited = Cited(answer, typed(f"{text}\n| 合计 | 259 |  | 178.00 |"))
    assert (cited.missing, cited.uncited) == ([], [pipe_row(*rows[2])])


def marked_up(kind, rows):
    escaped = [[str(cell).replace("&", "&amp;") for cell in row] for row in rows]
    if kind == "json":
        return json.dumps({"no": "A-7", "lines": records_of(rows)}, indent=2)
    if kind.startswith("xml"):
        line = "<Line><Item>{}</Item><Price qty='{}'>{}</Price><Amount>{}</Amount></Line>"
        text = (
            f"<?xml version='1.0'?><Bill><No>A-7</No>{''.join(line.format(*row) for row in escaped)}</Bill>"
        )
        return text.replace("><", ">\n  <") if kind == "xml" else text
    body = "".join(
        "<tr>\n" + "".join(f"<td><b>{cell}</b></td>" for cell in row) + "</tr>\n" for row in escaped
    )
    table = f"<table border='25'><tr>{''.join(f'<th>{name}</th>' for name in NAMES)}</tr>{body}</table>"
    return f"No A-7\n\n{table}"


@pytest.mark.parametrize("kind", ["xml", "xml on one line", "html in markdown", "json"])
def test_other_formats_have_rows_too(kind):
    rows = [*ROWS, ("Bänke & Tische", 4, "5.00", "20.00")]
    text = marked_up(kind, rows)
    records = records_of([rows[0], *rows[2:]])
    records[0]["amount"] = 25
    cited = Cited({"no": "A-7", "lines": records, "tag": "td"}, parsed(text))
    assert cited.missing == ["lines[0].amount", "tag"]
    assert cited.of["lines[2].item"].quote == "Bänke & Tische"
    assert ["Lamp" in row and "Shelf" not in row for row in cited.uncited] == [True]


def test_over_many_files_each_value_is_cited_in_its_own():
    texts = [f"Invoice N-{at}\nSeller Northline\n\n{TABLE}\n\nTotal {at}22.00" for at in range(1, 30)]
    invoices = [
        {"no": f"N-{at}", "seller": "Northline", "total": at * 100 + 22, "lines": records_of(ROWS)}
        for at in range(1, 30)
    ]
    invoices[3]["total"] = 722
    for answer in (invoices, [{**invoice, "lines": []} for invoice in invoices]):
        chunks = [(str(at), grounded([answer[at]], parsed(text))) for at, text in enumerate(texts)]
        moves = [((at,), at, (0,)) for at in range(len(texts))]
        for citation in merged_evidence(chunks, moves).citations:
            own = "" if citation.field == "[3].total" else re.search(r"\d+", citation.field)[0]
            assert citation.file == own, citation.field


def test_a_chunk_is_cited_alone_with_the_label_that_it_repeats():
    rows = many_rows(60)
    document = typed(f"# Unit 118\n\n{pipe_table(NAMES, rows[:20])}", pipe_table(NAMES, rows[20:]))
    own = rows[45:]
    chunk = RowsById(document.blocks).excerpt(row.id for row in document.blocks[-1].rows[-len(own) :])
    records = [{"unit": 118, **record} for record in records_of(own[1:-1])]
    cited = Cited({"first": rows[0][0], "parts": records}, document, chunk)
    assert cited.missing == ["first"]
    assert (cited.of["parts[0].unit"].page, cited.line("parts[0].unit"), cited.column("parts[0].unit")) == (
        1,
        0,
        7,
    )
    assert (cited.of["parts[0].item"].page, cited.line("parts[0].item")) == (2, rows.index(own[1]) - 18)
    assert cited.uncited == [pipe_row(*own[0]), pipe_row(*own[-1])]


def test_headers_sums_and_other_tables_are_not_skipped_rows():
    sums = [
        ("Subtotal", 6, "91.50", "122.00"),
        ("VAT 19%", "", "19", "23.18"),
        ("Thank you", "", "", ""),
        NAMES,
    ]
    others = [
        pipe_table(["", ""], [("Net", "70.00"), ("Freight", "25.00")]),
        pipe_table(["To", "From"], [("A", "B")]),
    ]
    text = "\n\n".join([pipe_table(NAMES, [*ROWS, *sums]), *others])
    assert not Cited({"net": 70, "places": ["A"], "items": records_of(ROWS)}, typed(text)).uncited


def test_a_skipped_page_and_a_product_named_total_are_reported():
    skipped = [("Total Care shampoo", 1, "4.00", "4.00"), ("Stool", 2, "3.00", "6.00")]
    cited = Cited({"items": records_of(ROWS), "total": 6}, typed(TABLE, pipe_table(NAMES, skipped)))
    assert [(row.file, row.page, row.text) for row in cited.uncited_rows] == [
        ("a.pdf", 2, pipe_row(*row)) for row in skipped
    ]
    assert cited.uncited_rows[1].box.y == pytest.approx(3 * STEP)


def test_a_row_taken_as_a_field_of_its_name_is_not_skipped():
    table = pipe_table(NAMES, [*ROWS, ("Shipping", 1, "4.00", "4.00")])
    assert not Cited({"items": records_of(ROWS), "shipping": 4}, typed(table)).uncited


@pytest.mark.parametrize("seed", range(25))
def test_any_answer_on_any_text_gets_one_citation_a_value(seed):
    chance = random.Random(seed)
    scalars = [
        "",
        "-",
        "€",
        "Desk",
        "Desk lamp",
        "12",
        12,
        -1.5,
        1e300,
        "2026-03-05",
        "東京",
        "\0",
        "1e99",
        "USD",
    ]
    scraps = [
        *'<>|||{}[],"\n\n\n ',
        "<table>",
        "<tr>",
        "<td>",
        "</a>",
        "<a>",
        "\n|---|\n",
        "&amp;",
        "\\u00e9",
        "5 Mar",
    ]
    count = 0

    def value(depth):
        nonlocal count
        if depth > 3 or chance.random() < 0.1 * depth:
            count += 1
            return chance.choice(scalars)
        items = [value(depth + 1) for _ in range(chance.randrange(5))]
        return items if chance.random() < 0.5 else dict(zip("abcd", items, strict=False))

    answer = value(0)
    text = " ".join(map(str, chance.choices(scraps + scalars, k=600)))
    for start in ('{"', "<a>", "# "):
        document = parsed(start + text)
        for chunk in cut(document, Budget(600, 600)):
            assert len(Cited(answer, document, Excerpt.unpack(chunk.excerpt)).of) == count


@pytest.mark.parametrize("kind", ["right", "alike", "invented"])
def test_work_grows_in_step_with_the_records(kind):
    def calls_per_record(count):
        rows = [ROWS[0]] * count if kind == "alike" else many_rows(count)
        records = records_of(rows)
        if kind == "invented":
            records = [{**record, "note": f"a fine part of lot {at}"} for at, record in enumerate(records)]
        document, calls = parsed(pipe_table(NAMES, rows)), 0

        def count_call(*_):
            nonlocal calls
            calls += 1

        sys.setprofile(count_call)
        try:
            Cited(records, document)
        finally:
            sys.setprofile(None)
        return calls / count

    assert calls_per_record(900) < 1.5 * calls_per_record(150)
