"""Invoices and statements as they are printed, each with the answer that the recipe's prompt asks for."""

import json
from decimal import Decimal

import msgspec

from chunkchef.service.recipes import built_in
from tests.support.invoices import filled

encode = msgspec.json.Encoder(decimal_format="number").encode


def answer_for(recipe, text):
    """`text` is JSON without the fields that are null or empty."""
    return filled(json.loads(built_in()[recipe].response_schema), json.loads(text, parse_float=Decimal))


def invoice(text):
    return answer_for("invoice", text)


def statement(text):
    return answer_for("bank_statement", text)


DISCOUNTS_AND_DEPOSIT = (
    """# Rechnung 2026-0117

Holzwerk Lenz GmbH, USt-IdNr. DE 811 223 344

An: Möbel Adler KG

Rechnungsdatum: 31.01.2026. Ihre Bestellung: B-7781. Zahlbar bis 28.02.2026.

| Artikel | Menge | Preis | Rabatt | USt | Betrag |
|---|---|---|---|---|---|
| Leimholz Buche | 12,5 m² | 48,90 | 10 % | A | 550,13 |
| Schrauben 4x40, Preis je 100 | 2.500 Stk | 3,20 | | A | 80,00 |
| Fachbuch Holzbau | 2 Stk | 43,61 | | B | 87,22 |
| Messerabatt | | 10 % | | B | -8,72 |

| | |
|---|---|
| Zwischensumme | 708,63 |
| Treuerabatt | -20,00 |
| Versand | 14,90 |
| Netto | 703,53 |
| A: USt 19 % auf 625,03 | 118,76 |
| B: USt 7 % auf 78,50 | 5,50 |
| Gesamt | 827,79 € |
| Anzahlung | -300,00 |
| Zu zahlen | 527,79 € |

IBAN DE89 3704 0044 0532 0130 00
""",
    invoice("""{"doc_type": "invoice", "number": "2026-0117", "date": "2026-01-31", "due_date": "2026-02-28",
    "order_reference": "B-7781", "supplier": {"name": "Holzwerk Lenz GmbH", "tax_id": "DE 811 223 344"},
    "buyer": {"name": "Möbel Adler KG"}, "items": [
    {"name": "Leimholz Buche", "qty": 12.5, "unit": "m²", "price": 48.90, "discount_percent": 10,
     "tax_rate": 19, "amount": 550.13},
    {"name": "Schrauben 4x40", "qty": 2500, "unit": "Stk", "price": 3.20, "base_qty": 100, "tax_rate": 19,
     "amount": 80.00},
    {"name": "Fachbuch Holzbau", "qty": 2, "unit": "Stk", "price": 43.61, "tax_rate": 7, "amount": 87.22},
    {"name": "Messerabatt", "tax_rate": 7, "amount": -8.72}],
    "allowances": [{"reason": "Treuerabatt", "amount": 20.00}],
    "charges": [{"reason": "Versand", "amount": 14.90}], "net": 703.53, "tax": 124.26,
    "tax_breakdown": [{"rate": 19, "taxable_amount": 625.03, "tax_amount": 118.76},
                      {"rate": 7, "taxable_amount": 78.50, "tax_amount": 5.50}],
    "total": 827.79, "prepaid_amount": 300.00, "amount_due": 527.79, "currency": "EUR",
    "iban": "DE89370400440532013000"}"""),
)

GROSS_PRICES_AND_ROUNDING = (
    """# Quittung 5521

Bäckerei Rüegg, CHE-116.281.710 MWST

3. März 2026

| Artikel | Anzahl | Preis | Total |
|---|---|---|---|
| Zopf | 3 | 6.45 | 19.35 |
| Bergkäse | 0.312 kg | 28.50 | 8.89 |
| Kaffee | 2 | 4.62 | 9.24 |

Rundung 0.02

Total Fr. 37.50

Inkl. 2.6% MWST 0.95
""",
    invoice("""{"doc_type": "receipt", "number": "5521", "date": "2026-03-03",
    "supplier": {"name": "Bäckerei Rüegg", "tax_id": "CHE-116.281.710"}, "items": [
    {"name": "Zopf", "qty": 3, "price": 6.45, "amount": 19.35},
    {"name": "Bergkäse", "qty": 0.312, "unit": "kg", "price": 28.50, "amount": 8.89},
    {"name": "Kaffee", "qty": 2, "price": 4.62, "amount": 9.24}], "tax": 0.95,
    "tax_breakdown": [{"rate": 2.6, "tax_amount": 0.95}], "total": 37.50, "rounding_amount": 0.02,
    "currency": "CHF"}"""),
)

MONTH_END = (
    """# Invoice 88-204

Harbour Cleaning Ltd, VAT GB 432 1098 76

Bill to: Quill & Co

Date: 28 February 2026. Terms: 30 days end of month.

| Day | Service | Hours | Rate | Amount |
|---|---|---|---|---|
| 06/02 | Office cleaning | 4 | 22.50 | 90.00 |
| 13/02 | Office cleaning | 4 | 22.50 | 90.00 |
| 20/02 | Office cleaning | 4 | 22.50 | 90.00 |
| 27/02 | Windows | 2.5 | 31.00 | 77.50 |
| | Subtotal | | | 347.50 |
| | VAT 20% | | | 69.50 |
| | Total | | | £417.00 |
| | Balance from January | | | 108.00 |
| | Please pay | | | £525.00 |
""",
    invoice("""{"doc_type": "invoice", "number": "88-204", "date": "2026-02-28",
    "supplier": {"name": "Harbour Cleaning Ltd", "tax_id": "GB 432 1098 76"}, "buyer": {"name": "Quill & Co"},
    "items": [
    {"name": "Office cleaning", "qty": 4, "unit": "Hours", "price": 22.50, "tax_rate": 20, "amount": 90.00},
    {"name": "Office cleaning", "qty": 4, "unit": "Hours", "price": 22.50, "tax_rate": 20, "amount": 90.00},
    {"name": "Office cleaning", "qty": 4, "unit": "Hours", "price": 22.50, "tax_rate": 20, "amount": 90.00},
    {"name": "Windows", "qty": 2.5, "unit": "Hours", "price": 31.00, "tax_rate": 20, "amount": 77.50}],
    "net": 347.50, "tax": 69.50,
    "tax_breakdown": [{"rate": 20, "taxable_amount": 347.50, "tax_amount": 69.50}],
    "total": 417.00, "previous_balance": 108.00, "amount_due": 525.00, "currency": "GBP"}"""),
)


def credit_note(line_sign, total_sign):
    """Two chairs are refunded, less a discount that was given on them."""
    return (
        f"""# Credit note CN-31

Northwind Ltd, 2 April 2026, for invoice 0042

| Item | Qty | Price | Amount |
|---|---|---|---|
| Chair, returned | {line_sign}2 | 60.00 | {line_sign}120.00 |
| Cushion, returned | {line_sign}4 | 7.50 | {line_sign}30.00 |

Discount given: 10.00

Net: {line_sign}140.00

VAT 20%: {line_sign}28.00

Total: {total_sign}168.00 GBP
""",
        invoice(f"""{{"doc_type": "credit_note", "number": "CN-31", "date": "2026-04-02",
        "supplier": {{"name": "Northwind Ltd"}}, "items": [
        {{"name": "Chair, returned", "qty": {line_sign}2, "price": 60.00, "amount": {line_sign}120.00}},
        {{"name": "Cushion, returned", "qty": {line_sign}4, "price": 7.50, "amount": {line_sign}30.00}}],
        "allowances": [{{"reason": "Discount given", "amount": 10.00}}],
        "net": {line_sign}140.00, "tax": {line_sign}28.00,
        "tax_breakdown": [{{"rate": 20, "tax_amount": {line_sign}28.00}}],
        "total": {total_sign}168.00, "currency": "GBP"}}"""),
    )


TWO_COLUMNS = (
    """# Fenwick Bank

Quill & Co, account GB29 NWBK 6016 1331 9268 19

Statement for 1 March 2026 to 31 March 2026

| Date | Details | Paid out | Paid in | Balance |
|---|---|---|---|---|
| 1 Mar | Opening balance | | | 1,200.00 |
| 2 Mar | Rent | 950.00 | | 250.00 |
| 9 Mar | Harbour Cleaning | 525.00 | | |
| | Card fee | 4.50 | | 279.50 OD |
| | Carried forward | | | 279.50 OD |

| Date | Details | Paid out | Paid in | Balance |
|---|---|---|---|---|
| | Brought forward | | | 279.50 OD |
| 17 Mar | Adler KG | | 2,310.40 | 2,030.90 |
| 30 Mar | Payroll | 1,480.15 | | 550.75 |
| 31 Mar | Closing balance | | | £550.75 |
""",
    statement("""{"bank": "Fenwick Bank", "holder": "Quill & Co", "account": "GB29NWBK60161331926819",
    "currency": "GBP", "period_start": "2026-03-01", "period_end": "2026-03-31", "opening_balance": 1200.00,
    "transactions": [{"date": "2026-03-02", "description": "Rent", "amount": -950.00, "balance": 250.00},
    {"date": "2026-03-09", "description": "Harbour Cleaning", "amount": -525.00},
    {"date": "2026-03-09", "description": "Card fee", "amount": -4.50, "balance": -279.50},
    {"date": "2026-03-17", "description": "Adler KG", "amount": 2310.40, "balance": 2030.90},
    {"date": "2026-03-30", "description": "Payroll", "amount": -1480.15, "balance": 550.75}],
    "closing_balance": 550.75}"""),
)

DEBIT_MARKS = (
    """# Kontoauszug 3/2026

Volksbank Aue, IBAN DE89 3704 0044 0532 0130 00

Alter Kontostand vom 27.02.2026: 120,00 S

| Tag | Vorgang | Betrag EUR |
|---|---|---|
| 02.03. | Gutschrift Möbel Adler | 827,79 H |
| 05.03. | Lastschrift Stadtwerke | 96,00 S |
| 12.03. | Überweisung Miete | 700,00 S |
| 31.03. | Entgelt | 7,90 S |

Neuer Kontostand vom 31.03.2026: 96,11 S
""",
    statement("""{"bank": "Volksbank Aue", "account": "DE89370400440532013000", "currency": "EUR",
    "period_start": "2026-02-28", "period_end": "2026-03-31", "opening_balance": -120.00, "transactions": [
    {"date": "2026-03-02", "description": "Gutschrift Möbel Adler", "amount": 827.79},
    {"date": "2026-03-05", "description": "Lastschrift Stadtwerke", "amount": -96.00},
    {"date": "2026-03-12", "description": "Überweisung Miete", "amount": -700.00},
    {"date": "2026-03-31", "description": "Entgelt", "amount": -7.90}], "closing_balance": -96.11}"""),
)

SECTIONS = (
    """# Prairie Savings

Account 0044-1187, December 15, 2025 through January 14, 2026

Beginning balance $3,410.22

Ending balance $3,866.87

## Deposits

| Date | Description | Amount |
|---|---|---|
| 12/19 | Payroll | 1,250.00 |
| 01/02 | Payroll | 1,250.00 |

## Checks paid

| Date | Description | Amount |
|---|---|---|
| 12/22 | Check 1041 | 1,800.00 |
| 12/29 | Check 1042 | 131.35 |
| 01/09 | Check 1043 | 112.00 |

## Daily balance

| Date | Amount |
|---|---|
| 12/19 | 4,660.22 |
| 12/22 | 2,860.22 |
| 12/29 | 2,728.87 |
""",
    statement("""{"bank": "Prairie Savings", "account": "0044-1187", "currency": "USD",
    "period_start": "2025-12-15", "period_end": "2026-01-14", "opening_balance": 3410.22, "transactions": [
    {"date": "2025-12-19", "description": "Payroll", "amount": 1250.00},
    {"date": "2026-01-02", "description": "Payroll", "amount": 1250.00},
    {"date": "2025-12-22", "description": "Check 1041", "amount": -1800.00},
    {"date": "2025-12-29", "description": "Check 1042", "amount": -131.35},
    {"date": "2026-01-09", "description": "Check 1043", "amount": -112.00}], "closing_balance": 3866.87}"""),
)

CONTRACT = (
    """# Service agreement

Between Harbour Cleaning Ltd ("Supplier") and Quill & Co ("Customer").

The Supplier cleans the Customer's office for twelve thousand pounds (£12,000).

It starts on the first of March 2026 and runs for two years. Either party may end it with ninety days' notice.
""",
    answer_for(
        "contract",
        """{"parties": [{"name": "Harbour Cleaning Ltd", "role": "Supplier"},
        {"name": "Quill & Co", "role": "Customer"}], "subject": "Office cleaning",
        "amount": {"value": 12000, "currency": "GBP"},
        "term": "2026-03-01, 24 months", "termination": "90 days"}""",
    ),
)

INVOICES = [DISCOUNTS_AND_DEPOSIT, GROSS_PRICES_AND_ROUNDING, MONTH_END]
STATEMENTS = [TWO_COLUMNS, DEBIT_MARKS, SECTIONS]
