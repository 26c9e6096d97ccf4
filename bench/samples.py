"""One table of any length, saved in each format that ChunkChef reads."""

import io
import json
import shutil
import subprocess
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdfium2
from reportlab.platypus import LongTable, SimpleDocTemplate

from tests.support import archives, jobs
from tests.support.outlook_files import outlook_message

ROWS_PER_SLIDE = 20
# Formats that no Python library writes, and what LibreOffice makes them from.
CONVERTED = {
    "doc": "docx",
    "odt": "docx",
    "rtf": "docx",
    "epub": "docx",
    "xls": "xlsx",
    "ods": "xlsx",
    "ppt": "pptx",
}


def records(count: int) -> list[dict[str, str]]:
    return [
        {
            "item": f"P-{at}",
            "name": f"Part of kind {at % 89}",
            "qty": str(at % 13 + 1),
            "amount": f"{at * 37 % 9000}.50",
        }
        for at in range(count)
    ]


def _table(count: int) -> list[list[str]]:
    rows = records(count)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def pdf(count: int) -> bytes:
    saved = io.BytesIO()
    SimpleDocTemplate(saved).build([LongTable(_table(count), repeatRows=1)])
    return saved.getvalue()


def scan(pages: int) -> bytes:
    drawn = pypdfium2.PdfDocument(pdf(40 * pages))
    return jobs.pdf_of(*(drawn[at].render(200 / 72, grayscale=True).to_pil() for at in range(pages)))


def _office(count: int, folder: Path) -> None:
    table = _table(count)
    book = openpyxl.Workbook(write_only=True)
    sheet, letter, deck = book.create_sheet(), docx.Document(), pptx.Presentation()
    grid = letter.add_table(0, len(table[0]))
    for row in table:
        sheet.append(row)
        for cell, text in zip(grid.add_row().cells, row, strict=True):
            cell.text = text
    for start in range(1, len(table), ROWS_PER_SLIDE):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.placeholders[1].text = "\n".join(map(" ".join, table[start : start + ROWS_PER_SLIDE]))
    for saved, suffix in ((book, "xlsx"), (letter, "docx"), (deck, "pptx")):
        saved.save(folder / f"table.{suffix}")
    for suffix, source in CONVERTED.items() if shutil.which("soffice") else ():
        command = ["soffice", "--headless", "--convert-to", suffix, f"table.{source}"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)


def write_samples(count: int, folder: Path) -> None:
    rows, table = records(count), _table(count)
    csv = jobs.csv_of(rows).encode()
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.com", "Parts"
    mail.add_attachment(csv, "text", "csv", filename="table.csv")
    elements = ("".join(f"<{name}>{cell}</{name}>" for name, cell in row.items()) for row in rows)
    samples = {
        "pdf": pdf(count),
        "csv": csv,
        "txt": "\n".join(map(" ".join, table)).encode(),
        "json": json.dumps(rows).encode(),
        "html": f"<html><table>{''.join('<tr><td>' + '<td>'.join(row) for row in table)}</table>".encode(),
        "xml": f"<?xml version='1.0'?><rows><row>{'</row><row>'.join(elements)}</row></rows>".encode(),
        "eml": bytes(mail),
        "msg": outlook_message("Parts", "\n".join(map(" ".join, table))),
        "zip": archives.zip_of([("table.csv", csv)]),
        "tar.gz": archives.tar_of([("table.csv", csv)], "gz"),
        "7z": archives.seven_zip_of([("table.csv", csv)]),
        "rar": archives.rar_of([("table.csv", csv)]),
    }
    folder.mkdir(parents=True)
    for suffix, data in samples.items():
        (folder / f"table.{suffix}").write_bytes(data)
    _office(count, folder)
