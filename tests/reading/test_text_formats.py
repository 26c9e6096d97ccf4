import base64
import csv
import io
import struct
from email.message import EmailMessage

import pytest
from compressed_rtf import compress
from hypothesis import given
from hypothesis import strategies as st

from chunkchef.service.documents import TextFormat
from chunkchef.service.errors import LimitError, UnreadableError
from tests.support.formats import document_of, png, text_of
from tests.support.outlook_files import compound_file, outlook_message

ROWS = [["Code", "Description", "Price"], ["007", "Müller Schraube, verzinkt", "12,50"], ["008", "a\nb", ""]]
TABLE = """| Code | Description | Price |
|---|---|---|
| 007 | Müller Schraube, verzinkt | 12,50 |
| 008 | a b |  |"""


def separated(rows, separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.xls", "a"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_table_reads_the_same_however_it_is_saved(name, separator, encoding):
    assert text_of(separated(ROWS, separator).encode(encoding), name) == TABLE


@pytest.mark.parametrize(
    ("encoding", "values"),
    [
        ("cp1252", ["Büromöbel", "12,50 €"]),
        ("cp1252", ["Café", "12,50 €"]),
        ("cp1252", ["£12.50", "€40.00", "5 m²"]),
        ("cp1252", ["España", "São Paulo", "12,50 €"]),
        ("cp850", ["Büromöbel", "Straße"]),
        ("cp1250", ["Usługa", "Wartość", "Sprzedaż"]),
        ("cp1251", ["Бумага для принтера", "Количество"]),
        ("cp866", ["Бумага для принтера", "Количество"]),
        ("cp932", ["株式会社", "コピー用紙"]),
        ("gbk", ["有限公司", "复印纸"]),
    ],
)
def test_a_mostly_ascii_table_in_a_legacy_encoding(encoding, values):
    rows = [["No", "Name", "Total"], *([f"INV-{n}", "Toner", f"{n},50"] for n in range(10))]
    text = separated([*rows, *(["INV-0", value, "1,00"] for value in values * 2)], ";")
    assert text_of(text.encode(encoding), "a.csv") == text_of(text, "a.csv")


def test_a_declared_encoding_counts():
    xml = '<?xml version="1.0" encoding="ISO-8859-15"?><a>5 €</a>'
    assert text_of(xml.encode("iso8859-15")) == xml


def test_titles_empty_rows_and_a_declared_separator():
    text = "sep=^\n" + separated([["Orders", "", ""], [], *ROWS[:2], ["", "", ""], ROWS[2]], "^")
    assert text_of(text) == f"Orders\n\n{TABLE}"


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("Rent;800,00\nGas;50,00", "|  |  |\n|---|---|\n| Rent | 800,00 |\n| Gas | 50,00 |"),
        ("Item,2022,2023\nA,1,2.5", "| Item | 2022 | 2023 |\n|---|---|---|\n| A | 1 | 2.5 |"),
        ("a,b,c\n1,2\n1,2,3,4", "| a | b | c |  |\n|---|---|---|---|\n| 1 | 2 |  |  |\n| 1 | 2 | 3 | 4 |"),
        ('a,b,c\n1,"open,4\n3,ok,5', '| 1 | "open | 4 |\n| 3 | ok | 5 |'),
        ('a,b,c\n1,"open,4\n2,"x,6\n3,"two\nlines",5', '| 2 | "x | 6 |\n| 3 | two lines | 5 |'),
        (
            ",2023,,2024,\nItem,Units,Sum,Units,Sum\nA,1,2.5,3,4.5",
            "| Item | 2023 Units | 2023 Sum | 2024 Units | 2024 Sum |\n|---|---|---|---|---|\n"
            "| A | 1 | 2.5 | 3 | 4.5 |",
        ),
        (
            "Goods,,Price,\nItem,Size,Net,Gross\nA,L,1.5,2.5",
            "| Goods Item | Goods Size | Price Net | Price Gross |\n|---|---|---|---|\n| A | L | 1.5 | 2.5 |",
        ),
        (
            "Item,Price,,Units\n,Net,Gross,\nA,1.5,2.5,3",
            "| Item | Price Net | Price Gross | Units |\n|---|---|---|---|\n| A | 1.5 | 2.5 | 3 |",
        ),
        (
            "Client,Acme,\nItem,Net,Gross\nA,1.5,2.5",
            "| Item | Net | Gross |\n|---|---|---|\n| A | 1.5 | 2.5 |",
        ),
        (
            "Account,7\nDay,Text,Sum\n1,Rent,8.00",
            "\n\n| Day | Text | Sum |\n|---|---|---|\n| 1 | Rent | 8.00 |",
        ),
        ("Item,Sum\nA,2.5\n\nPaid,Fee\n3.5,1.5", "| A | 2.5 |\n\n| Paid | Fee |\n|---|---|\n| 3.5 | 1.5 |"),
    ],
)
def test_the_header_is_found_and_odd_rows_cost_nothing(text, ending):
    assert text_of(text, "a.csv").endswith(ending)


@given(st.lists(st.text('ab ,;"|\n\té', max_size=8), min_size=1, max_size=8))
def test_every_cell_stays_in_its_row_and_column(cells):
    text = separated([["Number", "Text", "Price"], *([n, cell, "1.50"] for n, cell in enumerate(cells))])
    (table,) = document_of(text, "a.csv").blocks
    assert [[value.split() for value in row.cells] for row in table.rows[1:]] == [
        [[str(n)], cell.split(), ["1.50"]] for n, cell in enumerate(cells)
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Dear customer, thank you.\nWe ship today, and bill tomorrow.", "a.csv"),
        ("Acme Ltd, Bern\nGlobex, Rome", "a.txt"),
        ("2024-01-01 12:00:00,123 started\n2024-01-01 12:00:01,456 stopped", "a.log"),
        ("Rent 1,200.00\nTax 1,300.00", "a"),
        ("Amount\n1,5\n2,5", "a.csv"),
        ("# List\n\n- a,b\n- c,d", "a.md"),
        ("From: Acme\nTo: Globex\n\nA memo", "a"),
        ('[{"a":1.50,"b":2},\n{"a":2,"b":3}]', "a.csv"),
    ],
)
def test_other_text_stays_as_it_is(text, name):
    assert text_of(text, name) == text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<header>Acme</header><script>a<b</script><p>a_b <s>9</s> 8</html>end", "Acme\n\na_b ~~9~~ 8end"),
        ("<font>" * 3000 + "deep", "deep"),
        (
            "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>x<td>1<td rowspan=2>9.50<tr><td>2"
            "<tr><td colspan=2>Total<td>9.50</table>",
            "| A | B | C |\n|---|---|---|\n| x | 1 | 9.50 |\n| x | 2 |  |\n| Total |  | 9.50 |",
        ),
        (
            "<table><tr><td>Menu<td><table><tr><th>A<th>B<tr><td>1<td>2</table></table>",
            "Menu\n\n| A | B |\n|---|---|\n| 1 | 2 |",
        ),
        ("<ol start=3><li>a</ol><input type=checkbox checked>Paid", "3. a\n\n[x] Paid"),
    ],
    ids=["chrome", "deep", "spans", "layout", "list and form"],
)
def test_html(page, text):
    assert text_of(f"<html>{page}") == text


def test_html_has_its_charset_and_inline_scans():
    scan = base64.b64encode(png(600, 400)).decode()
    page = f'<meta charset="windows-1251"><p>Счёт</p><img src="data:image/png;base64,{scan}">'
    assert text_of(page.encode("cp1251")) == "Счёт\n\nReceipt 4711"


def test_spans_cannot_blow_a_small_page_up():
    with pytest.raises(LimitError):
        text_of("<table>" + "<tr><td rowspan=65534 colspan=1000>x" * 3000, max_file_bytes=1_000_000)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_xml_stays_xml_and_its_entities_unexpanded(encoding):
    body = '<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><a>Müller &b;</a>'
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{body}'
    document = document_of(xml.encode(encoding))
    assert (document.format, document.text) == (TextFormat.XML, xml)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (bytes(range(256)), "unknown type"), (b"<a><b>1</b><b>2", "truncated")],
)
def test_unreadable_files_name_the_cause(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        text_of(data)


def test_a_mail_gives_its_headers_its_richest_body_and_the_names_of_attachments():
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Müller GmbH <billing@example.com>", "Счёт 7"
    mail.set_content("Item Price Bolt 2.50")
    mail.add_alternative("<table><tr><th>Item<th>Price<tr><td>Bolt<td>2.50</table>", subtype="html")
    mail.add_attachment("not body", filename="März.txt")
    assert text_of(mail.as_bytes()) == (
        "From: Müller GmbH <billing@example.com>\nSubject: Счёт 7\nAttachments: März.txt\n\n"
        "| Item | Price |\n|---|---|\n| Bolt | 2.50 |"
    )


def test_a_malformed_mail_keeps_its_body_and_names():
    head = "From: a@example.com\nContent-Type: multipart/mixed; boundary=b\n\n"
    assert text_of(f"{head}No boundary").endswith("\n\nNo boundary")
    assert "März.pdf" in text_of(f'{head}--b\nContent-Type: application/pdf; name="März.pdf"\n\nx\n--b--')


def test_half_a_surrogate_pair_is_replaced():
    assert text_of("Content-Type: text/plain; charset=utf-7\n\n+2AA- hi", "a.eml") == "\ufffd hi"


def test_an_outlook_meeting_has_its_time_and_place():
    # In tenths of a microsecond since 1601.
    start, hour = 133_537_572_000_000_000, 36_000_000_000
    times = struct.pack("<HHIQHHIQ", 0x40, 0x8002, 6, start, 0x40, 0x8000, 6, start + hour)
    keys = struct.pack("<IHHIHHIHH", 0x820E, 6, 0, 0x8208, 6, 1, 0x820D, 6, 2)
    message = {
        "__properties_version1.0": bytes(32) + times,
        "__nameid_version1.0": {"__substg1.0_00030102": keys},
        "__substg1.0_8001001F": "Room 4".encode("utf-16-le"),
    }
    assert text_of(compound_file(message)) == (
        "Start: Fri, 01 Mar 2024 09:00:00 +0000\nEnd: Fri, 01 Mar 2024 10:00:00 +0000\nLocation: Room 4"
    )


def test_a_name_in_an_outlook_message_has_the_encoding_of_its_body():
    body = "您好，附件是本月的發票，請於月底以前付款。如果有任何問題，請與我們的會計部門聯絡，謝謝。"
    message = {
        "__properties_version1.0": bytes(32),
        "__substg1.0_0C1A001E": "Chang (張文)".encode("big5"),
        "__substg1.0_1000001E": body.encode("big5"),
    }
    assert text_of(compound_file(message)) == f"From: Chang (張文)\n\n{body}"


def test_an_outlook_message_gives_the_html_inside_its_rtf():
    rtf = (
        rb"{\rtf1\fromhtml1{\*\htmltag <table><tr><th>}Item{\*\htmltag <th>}Price{\*\htmltag <tr><td>}"
        rb"\htmlrtf unseen\htmlrtf0 Bolt{\*\htmltag <td>}2.50{\*\htmltag </table>}}"
    )
    message = outlook_message("Счёт 7", "Item Price Bolt 2.50", [("a.txt", b"x")], embedded=True)
    assert text_of(compound_file(message | {"__substg1.0_10090102": compress(rtf)})) == (
        "Subject: Счёт 7\nAttachments: a.txt\n\n| Item | Price |\n|---|---|\n| Bolt | 2.50 |"
    )
