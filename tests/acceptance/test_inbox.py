"""A month's inbox becomes one workbook, by the README's command and with the rows that the README shows."""

import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import openpyxl

from tests.acceptance.test_readme import README, snippet
from tests.support import e_invoices, inbox
from tests.support.inbox import LETTER, STATEMENT, invoice_pages, pdf_of
from tests.support.simulator import Simulator, table_rows


def post():
    attached = pdf_of(invoice_pages("D-40", supplier="Dale Ltd"))
    three = [
        *invoice_pages("A-1"),
        *invoice_pages("A-2", pages=2),
        *invoice_pages("B-7", supplier="Birch Ltd"),
    ]
    return {
        "credit.pdf": pdf_of(invoice_pages("C-3", title="Credit note")),
        "factur-x.pdf": e_invoices.hybrid(e_invoices.PAGE, e_invoices.cii()),
        "letter.pdf": pdf_of([LETTER]),
        "mail.eml": inbox.mail_of(
            "Dear Quill,\n\nour bill is attached.\n\nTotal: 99.00", {"d.pdf": attached}
        ),
        "resent.pdf": attached,
        "scan.pdf": pdf_of(three),
        "statement.pdf": pdf_of([STATEMENT]),
        "xrechnung.xml": e_invoices.cii("R-78").encode(),
    }


def rows_of(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_a_mixed_folder_becomes_one_workbook(tmp_path):
    (tmp_path / "inbox").mkdir()
    for name, data in post().items():
        (tmp_path / "inbox" / name).write_bytes(data)
    with Simulator(answer=inbox.clerk) as simulator:
        environment = {name: value for name, value in os.environ.items() if "CHUNKCHEF" not in name} | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "OPENAI_BASE_URL": simulator.base_url,
            "OPENAI_API_KEY": "sk-test",
        }
        subprocess.run(["bash", "-ec", snippet("inbox/")], check=True, cwd=tmp_path, env=environment)
    book = openpyxl.load_workbook(tmp_path / "march.xlsx")
    invoices = rows_of(book["invoice"])
    assert [row["number"] for row in invoices] == ["C-3", "R-77", "D-40", "D-40", "A-1", "A-2", "B-7", "R-78"]
    assert [row["file"] for row in invoices if row["mark"] == "duplicate"] == ["inbox/resent.pdf"]
    assert all(isinstance(row["date"], datetime) for row in invoices)
    shown = [row for row in table_rows(README) if "first_page" in row]
    assert shown == [
        {name: f"{row[name]:.2f}" if name == "total" else row[name] and str(row[name]) for name in shown[0]}
        for row in invoices
    ]
    assert [(row["file"], row["mark"]) for row in rows_of(book["Other"])] == [
        ("inbox/letter.pdf", "no recipe"),
        ("inbox/mail.eml", "no recipe"),
    ]
    [statement], transactions = rows_of(book["bank_statement"]), rows_of(book["bank_statement.transactions"])
    moved = sum(row["amount"] for row in transactions)
    assert (statement["state"], round(statement["opening_balance"] + moved, 2)) == ("ready", 1075.75)
    # Six files are sorted, and six documents read. The e-invoices and the copy cost nothing.
    assert (sum(map(inbox.is_dividing, simulator.calls)), simulator.count) == (6, 12)
