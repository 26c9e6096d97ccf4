"""The pages of a PDF that its embedded e-invoices do not account for.

A program that joins PDFs may keep the XML of one alone. Figures show that in any language.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from chunkchef.service.answers import PageDoubt
from chunkchef.service.documents import Page
from chunkchef.service.jobs.dividing.glimpses import Glimpse
from chunkchef.service.reading.einvoice import EInvoice

# With more words than this a cell is a sentence, such as a term that names a fee.
MAX_AMOUNT_CELL_WORDS = 8
# Any page may print a shorter invoice number by chance, as a quantity or a day.
MIN_NUMBER_CHARS = 4

# "1.234,50" and "1 234.50", but not a date or a rate.
_AMOUNT = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[.,'\u2019\s]\d{3}){1,4}|\d{1,15})[.,]\d\d(?![.,]?\d|\s?%)")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_FIGURES = re.compile(r"\d+")


def stray_pages(
    pages: Sequence[Page], glimpses: Sequence[Glimpse], invoices: Sequence[EInvoice]
) -> Iterator[PageDoubt]:
    texts = {text for invoice in invoices for text in invoice.texts}
    said = " ".join(texts).casefold()
    stated = {abs(Decimal(text)) for text in texts if _PLAIN_NUMBER.fullmatch(text)}
    totals = {abs(invoice.total) for invoice in invoices}
    numbers = {invoice.number.casefold() for invoice in invoices if len(invoice.number) >= MIN_NUMBER_CHARS}
    # Those of the supplier's other invoices differ only in their figures.
    alike = re.compile(rf"(?<![\w.,])(?:{'|'.join(map(_pattern_of, numbers)) or '(?!)'})(?![.,]?\w)")
    printed = [[cell for block in page.blocks for row in block.rows for cell in row.cells] for page in pages]
    has_total = [any(not totals.isdisjoint(it) for it in _amounts(cells).values()) for cells in printed]
    own_end, before = 0, None
    for at, (cells, glimpse) in enumerate(zip(printed, glimpses, strict=True)):
        codes = alike.findall(" ".join(cells).casefold())
        amounts = _amounts([cell for cell in cells if len(cell.split()) <= MAX_AMOUNT_CELL_WORDS])
        is_named = not numbers.isdisjoint(codes)
        goes_on, before = _follows(glimpse.mark, before), glimpse.mark
        sign = ""
        if not own_end and (is_named if numbers else has_total[at]):
            # Up to its total, an invoice may print sums that it carries forward.
            own_end = 1 + next((end for end in range(at, len(pages)) if has_total[end]), at)
        elif glimpse.title and glimpse.title[1].casefold() not in said:
            sign = f"has the number {glimpse.title[1]}"
        elif amounts and not (is_named or goes_on):
            largest = max(amounts, key=lambda text: max(amounts[text]))
            if own_end and glimpse.mark and glimpse.mark[0] == 1:
                sign = f"is marked as page 1 of {glimpse.mark[1]}"
            elif at >= own_end and amounts[largest].isdisjoint(stated | totals):
                sign = f"prints {largest}"
            elif at >= own_end and (other := next((code for code in codes if code not in said), "")):
                sign = f"prints {other.upper()}"
        if sign:
            message = f"page {at + 1} may be another invoice: it {sign}, unlike the embedded e-invoice"
            yield PageDoubt(at + 1, message)


def _follows(mark: tuple[int, int] | None, before: tuple[int, int] | None) -> bool:
    """A first page often has no mark."""
    return mark is not None and mark[0] == (before[0] if before else 1) + 1


def _pattern_of(number: str) -> str:
    return _FIGURES.sub(lambda figures: rf"\d{{{len(figures[0])}}}", re.escape(number))


def _amounts(cells: Sequence[str]) -> dict[str, set[Decimal]]:
    """Each with its readings: "2 119,00" may be a quantity and an amount."""
    return {
        text: {Decimal(re.sub(r"\D", "", part)) / 100 for part in (text, text.split()[-1])}
        for cell in cells
        for text in _AMOUNT.findall(cell)
    }
