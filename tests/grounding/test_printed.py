from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from chunkchef.service.grounding.printed import Printed, want
from chunkchef.service.grounding.printed.conventions import conventions_of

LOCALES = [
    "en_US",
    "en_GB",
    "en_IN",
    "de_DE",
    "de_CH",
    "es_ES",
    "pt_BR",
    "fr_FR",
    "ru_RU",
    "nl_NL",
    "it_IT",
    "ja_JP",
]


def quotes(value, text):
    return [text[start:end] for start, end in Printed(text, conventions_of(text)).find(want(value))]


@pytest.mark.parametrize(
    ("value", "text", "quote"),
    [
        (1234.5, "Summe 1.234,50 EUR", "1.234,50"),
        (1234.5, "Total 1 234,50 €", "1 234,50"),
        (150, "Chair 2 150.00", "150.00"),
        (-12, "Refund (12.00)", "(12.00)"),
        (-12, "Refund ($12.00)", "($12.00)"),
        (-12, "Refund -$12", "-$12"),
        (-12, "Refund $-12", "-12"),
        (-12, "Refund −12,00", "−12,00"),
        (-12, "Gutschrift 12,00-", "12,00-"),
        (-12, "Fee 12.00 DR", "12.00 DR"),
        (12, "pages 10-12", "12"),
        (12, "nur 12,- Euro", "12"),
        (12, "12kg", "12"),
        (3.9, "TOTAL RM3.90", "3.90"),
        (0.5, "rate .50", ".50"),
        (0.19, "VAT 19 %", "19"),
        (14.5, "3,14.5,7", "14.5"),
        (1500, "1.5e3", "1.5e3"),
        (1234, "合計１，２３４円", "１，２３４"),
        (1234.5, "المجموع ١٬٢٣٤٫٥٠", "١٬٢٣٤٫٥٠"),
        (Decimal("12345678901234567.89"), "12,345,678,901,234,567.89", "12,345,678,901,234,567.89"),
        ("$1,234.50", "| 1234.5 |", "1234.5"),
        ("4111111111111111", "card 4111 1111 1111 1111", "4111 1111 1111 1111"),
        ("DE89370400440532013000", "IBAN DE89 3704 0044 0532 0130 00", "DE89 3704 0044 0532 0130 00"),
        ("Strasse Muller", "STRAßE  MÜLLER", "STRAßE  MÜLLER"),
        ("O'Hare office", "O’Hare oﬃce", "O’Hare oﬃce"),
        ("12 Dock Road, Leeds", "12 Dock Road\nLeeds", "12 Dock Road\nLeeds"),
        ("東京商事", "株式会社東京 商事御中", "東京 商事"),
        ("서울상사", "서울상사에서", "서울상사"),
        ("2026-03-05", "due March 5th, 2026.", "March 5th, 2026"),
        ("2026-09-05", "05-SEPT-26", "05-SEPT-26"),
        ("2026-03-01", "le 1er mars 2026", "1er mars 2026"),
        ("2026-03-05", "<d>20260305</d>", "20260305"),
        ("2026-03-05", "Statement 2026: Mar 5 12.00", "Mar 5"),
        ("2026-03-05", "令和8年3月5日", "令和8年3月5日"),
        ("2026-04-24", "二〇二六年四月二十四日", "二〇二六年四月二十四日"),
        (150, "Chaise 2 150,00 300,00", "150,00"),
        (5, "5 Mar 2026: 5 boxes", "5"),
        ("$12.50", "12.50 USD", "12.50"),
        ("12.50 EUR", "€12.50 NET", "12.50"),
        ("2026-03", "Period: March 2026", "March 2026"),
        ("03/25/2026", "25. März 2026", "25. März 2026"),
        ("2026-03-05T14:30:00", "5 Mar 2026 2:30 PM", "5 Mar 2026"),
        ("USD", "$4.11", "$"),
        ("BRL", "R$ 4,11", "R$"),
        ("RUB", "100 руб.", "руб"),
        ("€", "4,11 EUR", "EUR"),
    ],
)
def test_a_value_is_found_however_it_is_spelt(value, text, quote):
    assert quotes(value, text) == [quote]


@pytest.mark.parametrize("value", [12, "12"])
@pytest.mark.parametrize(
    "text",
    ["112.50", "12.50", "0.12", "1,012", "-12", "(12.00)", "12.00-", "A12", "12/03/2026", "12:30", "120"],
)
def test_twelve_is_not_in_other_figures(value, text):
    assert quotes(value, f"see {text} here") == []


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-12, "pages 10-12"),
        (-12, "12.00"),
        (234.5, "1\u202f234,50"),
        (234.5, "Total 1 234,50 €"),
        (500, "| 1 500 |"),
        (5, "5. März 2026"),
        (5, "Emissão 05/mar/2026"),
        (3, "2026年3月5日"),
        ("12.50 EUR", "12.50 USD"),
        ("€12.50", "$12.50"),
        ("2026-03-05", "3-5 days in 2026"),
        ("2026-05-03", "03/05/2026, due 04/20/2026"),
        ("$800", "Call (800) 555-0147"),
        ("007", "7"),
        ("INV 100", "100"),
        ("Kansas", "Arkansas"),
        ("T", "T680"),
        ("Oil 15 l", "Oil 1.5 l"),
        ("USD", "R$ 4,11"),
        ("2026-03-05", "5 March 2025, not 2026"),
        ("2026-03-05T14:30:00", "2026-03-05 15:30"),
        ("", "anything"),
    ],
)
def test_a_near_miss_is_no_match(value, text):
    assert quotes(value, text) == []


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("number", ["1234567.89", "-1234.5", "0.07", "1000"])
def test_numbers_as_each_locale_prints_them(locale, number):
    value = Decimal(number)
    for text in (format_decimal(value, locale=locale), format_currency(value, "EUR", locale=locale)):
        assert quotes(value, text), text
        assert not quotes(-value, text), text


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("length", ["short", "medium", "long", "full"])
def test_dates_as_each_locale_prints_them(locale, length):
    for month in range(1, 13):
        text = format_date(date(2026, month, 7), length, locale=locale)
        assert quotes(f"2026-{month:02}-07", text), text
        assert not quotes(f"2026-{month:02}-08", text), text


def test_the_habits_of_a_document_settle_ambiguous_spellings():
    german, american = "1.234 zu 9,50 und 3,20", "03/04/2026 to 03/25/2026 or 04/30/2026"
    assert quotes(1234, german)
    assert not quotes(1.234, german)
    assert quotes("2026-03-04", american)
    assert not quotes("2026-04-03", american)


def test_without_habits_either_reading_matches():
    assert all(
        Printed("1.234 on 03/04/2026").holds(value) for value in (1234, 1.234, "2026-03-04", "2026-04-03")
    )


@pytest.mark.parametrize(
    ("text", "value", "is_printed"),
    [
        ("$76.28", Decimal("76.27999999999999"), True),
        ("$76.28", Decimal("76.279"), False),
        ("From 1 April 2026 to 31 March 2027", "2026-04-01 - 2027-03-31", True),
        ("Start: 04/01/2026 End date: 04/01/2027", "04/01/2026 - 04/01/2027", True),
        ("From 1 April 2026 to 30 March 2027", "2026-04-01 - 2027-03-31", False),
        ("Signed 1 April 2026, and due no later than 31 March 2027", "2026-04-01 - 2027-03-31", False),
    ],
)
def test_float_noise_and_periods(text, value, is_printed):
    assert Printed(text).holds(value) is is_printed
