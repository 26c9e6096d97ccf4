import tracemalloc

import openpyxl
import pytest

from chunkchef.service.documents import write
from chunkchef.service.errors import LimitError
from chunkchef.service.reading.office.number_formats import formatter
from tests.support.formats import document_of, repacked, sample, saved, text_of


def workbook(*rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return saved(book)


def open_sheet(rows):
    names = (f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("table", "text"))
    content = f'<d {" ".join(names)}><table:table table:name="S">{rows}</table:table></d>'
    return repacked(sample("orders.ods"), {"content.xml": content})


def open_row(times, cell_times, text):
    text = text and f"<text:p>{text}</text:p>"
    return (
        f'<table:table-row table:number-rows-repeated="{times}">'
        f'<table:table-cell table:number-columns-repeated="{cell_times}">{text}'
        "</table:table-cell></table:table-row>"
    )


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_sheet_is_a_page_of_values_as_displayed(suffix):
    orders, hidden = (write(page.blocks) for page in document_of(sample(f"orders.{suffix}")).pages)
    assert orders.startswith(
        "# Orders\n\nNorthwind Traders Ltd\n\nOrders of March\n\n"
        "| Code | Date | Share | Price | Sum | Region |\n|---|---|---|---|---|---|\n"
        "| 000123 | 01.03.2024 | 12.5% | $1,234.50 | 2469 | North |\n"
        "| 000045 | 15.03.2024 | 50.0% | ($12.00) | -24 | North |\n\n"
    )
    assert set(orders.split("\n\n")[4:]) == {"Receipt 4711", 'Comment on "000123": Paid late', "Confidential"}
    assert hidden == "# Rates\n\n| Currency | Rate |\n|---|---|\n| CHF | 0.95 |"


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 4006381333931.0, "4006381333931"),
        ("0.00", 2.675, "2.68"),
        ("0", 0.5, "1"),
        ("0.00", -0.001, "0.00"),
        ("000-000", 1234.0, "001-234"),
        ("#,##0.00 [$€-407]", -1234.5, "-1,234.50 €"),
        ("#,##0.00;[Red]#,##0.00", -12.0, "-12.00"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', -12.0, "$(12.00)"),
        ('0.0,,"M"', 12345678.0, "12.3M"),
        ("0.00E+00", 1234.5, "1.23E+03"),
        ("# ?/?", 2.5, "2 1/2"),
        (";;;", 7.0, "7"),
        ("mmmm d, yyyy h:mm AM/PM", 45352.75, "March 1, 2024 6:00 PM"),
        ("[h]:mm", 1.5, "36:00"),
        ("dd/mm/yyyy", -5.0, "-5"),
    ],
)
def test_number_formats(code, value, shown):
    assert formatter(code)(value) == shown


def test_a_tiny_number_is_shown_with_a_capital_exponent():
    assert formatter("General")(3e-104) == "3E-104"


def test_a_cell_in_the_far_corner_takes_little_memory():
    data = workbook(["Item", "Price"], ["Bolt", 2], XFD1048575="far")
    text_of(sample("orders.xlsx"))
    tracemalloc.start()
    text = text_of(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.endswith("| Bolt | 2 |  |\n|  |  | far |")
    assert peak < 5_000_000


def test_a_formula_without_a_value_is_given_as_written_with_a_warning():
    document = document_of(workbook(["Price", "Twice"], [2, "=A2*2"]))
    assert document.text.endswith("| 2 | =A2*2 |")
    assert "never been calculated" in document.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_sheets_as_other_programs_write_them(encoding):
    sheet = (
        '<x:worksheet xmlns:x="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><x:sheetData><x:row>'
        '<x:c t="inlineStr"><x:is><x:r><x:t>R&amp;</x:t></x:r><x:r><x:t>D</x:t></x:r></x:is></x:c><x:c/>'
        '<x:c t="str"><x:v>Paid</x:v></x:c></x:row>\n<x:row spans="1:3" r="2">'
        '<x:c s="0" r="A2">\n<x:v>1.5</x:v></x:c>'
        '<x:c t="b" r="C2"><x:v>1</x:v></x:c></x:row></x:sheetData></x:worksheet>'
    )
    data = repacked(workbook(), {"xl/worksheets/sheet1.xml": sheet.encode(encoding)})
    assert text_of(data) == "# Sheet\n\n| R&D | Paid |\n|---|---|\n| 1.5 | TRUE |"


def test_repeated_rows_are_written_out_unless_empty_or_too_many():
    text = text_of(open_sheet(open_row(2, 2, "7") + open_row(1_000_000, 16_384, "")))
    assert text == "# S\n\n|  |  |\n|---|---|\n| 7 | 7 |\n| 7 | 7 |"
    with pytest.raises(LimitError, match="MAX_FILE_BYTES"):
        text_of(open_sheet(open_row(1_000_000, 16_384, "7")))
