"""A month's post as printed pages, and a simulated model that sorts and reads it from what it is sent."""

import io
import re
from decimal import Decimal
from email.message import EmailMessage

import pypdfium2
from reportlab.pdfgen.canvas import Canvas

from tests.support.books import encode, statement
from tests.support.invoices import invoice_answer
from tests.support.simulator import table_rows

BLANK = []
TERMS = [
    "# Terms and conditions",
    *(
        f"{at}. Goods remain ours until they are paid for in full, as clause {at} says."
        for at in range(1, 30)
    ),
]
LETTER = [
    "Alder Ltd",
    "12 Mill Lane, Leeds",
    "Dear Sir or Madam,",
    "Please find our bills for March enclosed. They come to 1200.00 in all.",
    "Yours faithfully",
]
STATEMENT = [
    "# Bank statement",
    "Fenwick Bank",
    "Opening balance: 1200.00",
    ("Date", "Details", "Amount", "Balance"),
    ("2026-03-02", "Rent", "-950.00", "250.00"),
    ("2026-03-09", "Card fee", "-4.50", "245.50"),
    ("2026-03-17", "Adler KG", "2310.40", "2555.90"),
    ("2026-03-30", "Payroll", "-1480.15", "1075.75"),
    "Closing balance: 1075.75",
]
_GOODS = ["Bolts", "Nuts", "Oak desk", "Lamp", "Cable tray", "Paper", "Assembly"]


def invoice_pages(number, pages=1, lines=4, supplier="Alder Ltd", title="Invoice", marks=True):
    """A page is a list of lines, and a tuple is a table's row. Only the first page has the letterhead."""
    seed, total, made = sum(number.encode()), 0, []
    for page in range(pages):
        head = [
            supplier,
            "12 Mill Lane, Leeds",
            f"# {title} {number}",
            "Date: 2026-03-14",
            "Bill to: Quill & Co",
        ]
        rows = [("Item", "Qty", "Price", "Amount")]
        for at in range(page * lines, (page + 1) * lines):
            qty, price = 1 + (seed + at) % 4, Decimal(1000 + (seed * 37 + at * 113) % 9000) / 100
            rows.append((f"{_GOODS[at % 7]} {number}/{at}", str(qty), f"{price:.2f}", f"{qty * price:.2f}"))
            total += qty * price
        end = [f"Total: {total:.2f}"] * (page == pages - 1) + [f"Page {page + 1} of {pages}"] * marks
        made.append([*(head if not page else []), *rows, *end])
    return made


def stack(count, lengths, lines=8):
    """At least `count` pages of invoices, and of each its pages, number and state."""
    pages, expected = [], []
    while len(pages) < count:
        number = f"A-{len(expected)}"
        made = invoice_pages(number, pages=lengths[len(expected) % len(lengths)], lines=lines)
        expected.append((len(pages) + 1, len(pages) + len(made), number, "READY"))
        pages += made
    return pages, expected


def pdf_of(pages):
    saved = io.BytesIO()
    canvas = Canvas(saved, pagesize=(612, 792), invariant=True)
    for page in pages:
        y, was_row = 760, False
        for line in page:
            is_row = isinstance(line, tuple)
            y -= 15 if is_row and was_row else 22
            canvas.setFont("Helvetica-Bold" if is_row and not was_row else "Helvetica", 10)
            if is_row:
                for x, cell in zip((60, 230, 350, 470), line, strict=True):
                    canvas.drawString(x, y, cell)
            elif line.startswith("# "):
                canvas.setFont("Helvetica-Bold", 16)
                canvas.drawString(60, y, line[2:])
            else:
                canvas.drawString(60, 30 if line.startswith("Page ") else y, line)
            was_row = is_row
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def tiff_of(pages):
    first, *others = (
        page.render(scale=2, grayscale=True).to_pil() for page in pypdfium2.PdfDocument(pdf_of(pages))
    )
    first.save(saved := io.BytesIO(), "TIFF", save_all=True, append_images=others, compression="tiff_lzw")
    return saved.getvalue()


def mail_of(body, attachments):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "billing@alder.example", "books@quill.example", "March"
    mail.set_content(body)
    for name, data in attachments.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    return mail.as_bytes()


def is_dividing(call):
    return call.chunk.lstrip().startswith("# Page ")


def shown_pages(call):
    parts = re.split(r"^# Page (\d+)$", call.chunk, flags=re.MULTILINE)
    return dict(zip(map(int, parts[1::2]), parts[2::2], strict=True))


_TITLE = re.compile(r"^(?:#+ )?(Invoice|Credit note) ?([A-Z]+-\d+)$", re.MULTILINE)


def documents_in(call):
    """As told, it lists the first page shown, though it cannot tell what a page in the middle is."""
    found = []
    for number, text in shown_pages(call).items():
        kind = "invoice" if _TITLE.search(text) else "bank_statement" if "Bank statement" in text else ""
        if kind or "Dear " in text or not found:
            is_offered = kind and f"- {kind}:" in call.prompt
            found.append({"first_page": number, "recipe": kind if is_offered else "other"})
    return found


def _amount(label, text):
    found = re.search(rf"{label}: ?(-?[\d.]+\d)", text)
    return found and Decimal(found[1])


def read_invoice(text):
    """Like a real model, it gives the first of several invoices, and says nothing of the others."""
    title, total = _TITLE.search(text), re.search(r"Total: ?[\d.]+", text)
    rows = [row for row in table_rows(text[: total.end()] if total else text) if row.get("Qty")]
    if not (title or rows):
        return invoice_answer(doc_type="unknown")
    supplier, date = re.search(r"\w+ Ltd", text), re.search(r"Date: ([\d-]{10})", text)
    items = [
        {"name": row["Item"], **{name.lower(): Decimal(row[name]) for name in ("Qty", "Price", "Amount")}}
        for row in rows
    ]
    return invoice_answer(
        doc_type=title and title[1].lower().replace(" ", "_"),
        number=title and title[2],
        date=date and date[1],
        supplier={"name": supplier and supplier[0]},
        items=items,
        total=_amount("Total", text),
    )


def read_statement(text):
    transactions = [
        {"date": row["Date"], "description": row["Details"]}
        | {name.lower(): Decimal(row[name]) for name in ("Amount", "Balance")}
        for row in table_rows(text)
        if row.get("Details")
    ]
    balances = {f"{end.lower()}_balance": _amount(f"{end} balance", text) for end in ("Opening", "Closing")}
    return statement(encode({"transactions": transactions, **balances}))


def clerk(call):
    if is_dividing(call):
        return {"documents": documents_in(call)}
    read = read_statement if "bank or card statement" in call.prompt else read_invoice
    return encode(read(call.chunk)).decode()


def slipping(slip):
    """A clerk whose list of documents goes through `slip(documents, call)`."""

    def answer(call):
        if not is_dividing(call):
            return clerk(call)
        slipped = slip(documents_in(call), call)
        return slipped if isinstance(slipped, str) else {"documents": slipped}

    return answer
