"""One made-up ledger, in the formats that people send."""

import io
import random
import re
from datetime import date, timedelta
from xml.sax.saxutils import escape, unescape

from tests.support.careless import table_records, typed
from tests.support.texts import pipe_table

PAYEES = [
    f"{name} {kind}"
    for name in ("Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple")
    for kind in ("Foods", "Freight", "Tools")
]
_LINE = re.compile(r"^(T\d+) +(\S+) +(\w+ \w+) +(\w+) +(\d+) +(\S+)$", re.MULTILINE)
_ENTRY = re.compile(r"<entry>(.*?)</entry>", re.DOTALL)
_ELEMENT = re.compile(r"<(\w+)>([^<]*)</")
FIELDS = ("id", "date", "payee", "status", "qty", "amount")


def ledger(count, seed=0):
    """In the order of its dates. One entry in 14 is void, and one in 7 negative."""
    chance = random.Random(seed)
    return [
        {
            "id": f"T{4100 + 3 * at}",
            "date": str(date(2026, 1, 2) + timedelta(days=at * 180 // count)),
            "payee": chance.choice(PAYEES),
            "status": "VOID" if at % 14 == 5 else chance.choice(("paid", "open")),
            "qty": chance.randint(1, 40),
            "amount": chance.randint(100, 400_000) / (-100 if at % 7 == 3 else 100),
        }
        for at in range(count)
    ]


def _cells(records):
    return [[f"{it:.2f}" if type(it) is float else str(it) for it in record.values()] for record in records]


def _titles(records):
    return [name.title() for name in records[0]]


def as_markdown(records):
    return pipe_table(_titles(records), _cells(records))


def as_csv(records):
    return "".join(",".join(row) + "\n" for row in [_titles(records), *_cells(records)])


def as_xlsx(records):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [_titles(records), *(list(record.values()) for record in records)]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def as_docx(records):
    import docx

    document = docx.Document()
    document.add_heading("Ledger")
    table = document.add_table(0, len(records[0]))
    for row in [_titles(records), *_cells(records)]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def as_xml(records):
    entries = (
        "".join(f"<{name}>{escape(cell)}</{name}>" for name, cell in zip(records[0], row, strict=True))
        for row in _cells(records)
    )
    return "<ledger>\n" + "".join(f"  <entry>{entry}</entry>\n" for entry in entries) + "</ledger>\n"


def as_text(records):
    rows = [_titles(records), *_cells(records)]
    return "Ledger\n\n" + "".join("{:<8}{:<12}{:<16}{:<7}{:>4}{:>11}\n".format(*row) for row in rows)


def xml_records(text):
    return [
        {name: typed(unescape(value)) for name, value in _ELEMENT.findall(entry)}
        for entry in _ENTRY.findall(text)
    ]


def line_records(text):
    return [dict(zip(FIELDS, map(typed, cells), strict=True)) for cells in _LINE.findall(text)]


# For each file name: how it is written, and how a model reads its text.
FORMATS = {
    "ledger.csv": (as_csv, table_records),
    "ledger.xlsx": (as_xlsx, table_records),
    "ledger.docx": (as_docx, table_records),
    "ledger.xml": (as_xml, xml_records),
    "ledger.txt": (as_text, line_records),
}


def monthly_sums(records):
    sums = {}
    for record in records:
        sums[record["date"][:7]] = round(sums.get(record["date"][:7], 0) + record["amount"], 2)
    return [{"month": month, "amount": amount} for month, amount in sums.items()]


_GERMAN = {"paid": "bezahlt", "open": "offen", "VOID": "storniert"}
# What a model makes of a chunk's records for prompts that do not want each row as it stands.
CHOICES = {
    "Only the voided rows.": lambda records: [it for it in records if it["status"] == "VOID"],
    "All but the cancelled rows.": lambda records: [it for it in records if it["status"] != "VOID"],
    "The three largest.": lambda records: sorted(records, key=lambda it: -it["amount"])[:3],
    "The sum for each month.": monthly_sums,
    "All rows, with the status in German.": lambda records: [
        it | {"status": _GERMAN[it["status"]]} for it in records
    ],
    "All rows, each with a category.": lambda records: [
        it | {"category": {"Foods": "meals", "Freight": "freight"}.get(it["payee"].split()[1], "other")}
        for it in records
    ],
}
