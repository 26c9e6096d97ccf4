"""Draws examples/invoice.pdf, the invoice that `make demo` reads. The companies are made up."""

from decimal import Decimal
from pathlib import Path

from reportlab.lib.colors import HexColor, white
from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas

TARGET = Path(__file__).resolve().parents[1] / "examples" / "invoice.pdf"
INK, ACCENT, MUTED, RULE = map(HexColor, ("#1f2933", "#1d5c63", "#616e7c", "#d9dee3"))
LEFT, RIGHT = 56, A4[0] - 56
QUANTITY_RIGHT, PRICE_RIGHT, AMOUNT_RIGHT = 350, 440, RIGHT - 10
ROW_HEIGHT = 26
TAX_PERCENT = 20
ITEMS = [
    ("Chef's knife, 20 cm", 6, Decimal("48.00")),
    ("Oak cutting board", 10, Decimal("22.50")),
    ("Copper saucepan, 2 l", 4, Decimal("86.25")),
    ("Linen apron", 12, Decimal("14.75")),
]
NET = sum(quantity * price for _, quantity, price in ITEMS)
TAX = NET * TAX_PERCENT / 100


def write(
    page: Canvas, y: float, text: str, *, size: int = 10, bold: bool = False, color: object = INK
) -> None:
    style(page, size, bold, color)
    page.drawString(LEFT, y, text)


def style(page: Canvas, size: int, bold: bool, color: object) -> None:
    page.setFont("Helvetica-Bold" if bold else "Helvetica", size)
    page.setFillColor(color)


def draw_heading(page: Canvas) -> None:
    page.setFillColor(ACCENT)
    page.rect(0, A4[1] - 14, A4[0], 14, stroke=0, fill=1)
    write(page, 760, "Invoice", size=28, bold=True, color=ACCENT)
    facts = [
        "Invoice number: INV-2026-0142",
        "Invoice date: 2026-03-12",
        "Currency: EUR",
        f"Total: {NET + TAX:.2f}",
    ]
    for index, line in enumerate(facts):
        write(page, 728 - 16 * index, line, size=11)
    write(page, 640, "Supplier: Copperleaf Kitchen Supply Ltd", size=11, bold=True)
    write(page, 624, "14 Foundry Lane, Cork, Ireland", color=MUTED)
    write(page, 592, "Customer: Harbour Light Bistro", size=11, bold=True)
    write(page, 576, "3 Quay Street, Galway, Ireland", color=MUTED)


def draw_row(page: Canvas, y: float, cells: tuple[str, str, str, str]) -> None:
    page.drawString(LEFT + 10, y, cells[0])
    for right, cell in zip((QUANTITY_RIGHT, PRICE_RIGHT, AMOUNT_RIGHT), cells[1:], strict=True):
        page.drawRightString(right, y, cell)


def draw_items(page: Canvas, y: float) -> float:
    page.setFillColor(ACCENT)
    page.rect(LEFT, y - 9, RIGHT - LEFT, ROW_HEIGHT, stroke=0, fill=1)
    style(page, 10, True, white)
    draw_row(page, y, ("Item", "Quantity", "Unit price", "Amount"))
    style(page, 10, False, INK)
    page.setStrokeColor(RULE)
    for name, quantity, price in ITEMS:
        y -= ROW_HEIGHT
        draw_row(page, y, (name, str(quantity), f"{price:.2f}", f"{quantity * price:.2f}"))
        page.line(LEFT, y - 9, RIGHT, y - 9)
    return y


def draw_totals(page: Canvas, y: float) -> None:
    page.drawRightString(AMOUNT_RIGHT, y, f"Net amount: {NET:.2f}")
    page.drawRightString(AMOUNT_RIGHT, y - 18, f"VAT {TAX_PERCENT}%: {TAX:.2f}")
    style(page, 12, True, ACCENT)
    page.drawRightString(AMOUNT_RIGHT, y - 42, f"Total: {NET + TAX:.2f}")


def main() -> None:
    page = Canvas(str(TARGET), pagesize=A4, invariant=True)
    page.setTitle("Invoice INV-2026-0142")
    page.setAuthor("Copperleaf Kitchen Supply Ltd")
    draw_heading(page)
    draw_totals(page, draw_items(page, 524) - 44)
    write(page, 72, "Payable within 30 days. Thank you for your order.", size=9, color=MUTED)
    page.save()


if __name__ == "__main__":
    main()
