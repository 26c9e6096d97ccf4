import io
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile

from chunkchef.service import filetypes
from chunkchef.service.documents import sheet_cell_of, write
from chunkchef.service.errors import LimitError, UnreadableError
from chunkchef.service.reading.office.number_formats import formatter
from chunkchef.service.reading.plain_blocks import plain_text
from chunkchef.service.reading.sheets.sheet_page import TickBox, printed_margin
from tests.support.formats import document_of, repacked, sample, saved, text_of, workbook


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
    assert hidden == "# Rates (hidden)\n\n| Currency | Rate |\n|---|---|\n| CHF | 0.95 |"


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
        ("#,##0;;0", -12.0, "-12"),
        ("#,##0;[Red]#,##0.00", -12.0, "-12.00"),
        ('0.00" CR";0.00" DR"', -12.0, "12.00 DR"),
        ('"-"@', 12.0, "12"),
        ("#,##0.00000000", 12345678.9, "12,345,678.90000000"),
        ("0.000000000000000", 1234.567, "1234.567000000000000"),
        ("0.00", 123456789012.125, "123456789012.13"),
        ("0", 4006381333931123.0, "4006381333931123"),
        ('#,##0,.0"K"', 45352.0, "45.4K"),
        ('# ?/?" kg"', 2.5, "2 1/2 kg"),
        ("$# ?/8", 2.5, "$2 4/8"),
        ("# ??/100", 2.5, "2 50/100"),
        ("0.00\\ E+00", 1234.0, "1.23E+03"),
        ("h:mm:ss", 40.5 / 86400, "0:00:41"),
        ("yyyy-mm-dd h:mm", 0.25, "1900-01-00 6:00"),
        ("yyyy-mm-dd", 1.0, "1900-01-01"),
        ('[$-411]ggge"年"m"月"d"日"(aaa)', 45352.0, "2024年3月1日(Fri)"),
        ("[$-404]e-m-d", 45352.0, "2024-3-1"),
        ("d/m/bbbb", 45352.0, "1/3/2024"),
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


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_cell_has_the_same_address_in_every_format(suffix):
    table = document_of(sample(f"orders.{suffix}")).pages[1].blocks[1]
    assert [sheet_cell_of(table, row, 1) for row in table.rows] == ["B1", "B2"]


def written_by_a_program(*cells, asks=True):
    """XlsxWriter stores 0 for every formula, and asks Excel to calculate when it opens the file."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.calc_on_load = asks
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Price", "Result"])
        book.add_worksheet("Rates").write(0, 0, 0.25)
        for row, (formula, code, stored) in enumerate(cells, 1):
            sheet.write(row, 0, 45352)
            sheet.write_formula(row, 1, formula, book.add_format({"num_format": code}), stored)
    return file.getvalue()


def results(document):
    return [row.cells[1] for row in document.blocks[1].rows[1:]]


@pytest.mark.parametrize("asks", [True, False])
def test_formulas_that_were_stored_with_a_zero_are_calculated(asks):
    cells = {
        ("=A2*Rates!A1", "#,##0.00"): "11,338.00",
        ("=A3+30", "dd.mm.yyyy"): "31.03.2024",
        ('=IF(A4>1,"due","")', ""): "due",
        ('=IF(A5<1,"due","")', ""): "",
        ("=A6-A6", ""): "0",
        ("=A7>1", ""): "TRUE",
        ("{=SUM(A2:A3*2)}", ""): "181408",
    }
    document = document_of(written_by_a_program(*((*cell, 0) for cell in cells), asks=asks))
    assert (results(document), document.warnings) == (list(cells.values()), ())


@pytest.mark.parametrize(("asks", "second"), [(True, "45353"), (False, "0")])
def test_a_stored_value_is_trusted_and_beside_it_a_zero_unless_the_file_doubts_it(asks, second):
    document = document_of(written_by_a_program(("=A2", "", 7), ("=A3+1", "", 0), asks=asks))
    assert results(document) == ["7", second]


def test_formulas_in_a_table_need_not_name_it():
    formulas = {
        "=[@Qty]*[@[Unit Price]]": "3",
        "=Items[@Qty]+SUM(Rates[Qty])": "42",
        "=SUM([@[Qty]:[Unit Price]])": "3.5",
        "=[@Qty]/SUM([Qty])": "0.25",
        '="[Qty] "&[@Item]': "[Qty] Bolt",
    }
    columns = [{"header": "Item"}, {"header": "Qty", "total_function": "sum"}, {"header": "Unit Price"}]
    columns += [{"header": name, "formula": formula} for name, formula in zip("VWXYZ", formulas, strict=True)]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Summary").write(0, 0, "=SUM(Items[V])")
        sheet, data = book.add_worksheet(), [["Bolt", 2, 1.5], ["Nut", 6, 2.5]]
        sheet.add_table("A1:H4", {"name": "Items", "columns": columns, "data": data, "total_row": True})
        rates = [{"header": "Kind"}, {"header": "Qty"}, {"header": "Twice", "formula": "=[@Qty]*2"}]
        sheet.add_table("A6:C7", {"name": "Rates", "columns": rates, "data": [["Bulk", 40]]})

    document = document_of(file.getvalue())

    assert write(document.pages[0].blocks) == "# Summary\n\n18"
    assert f"| Bolt | 2 | 1.5 | {' | '.join(formulas.values())} |" in document.text
    assert "\n|  | 8 |" in document.text
    assert "| Bulk | 40 | 80 |" in document.text
    assert document.warnings == ()


@pytest.mark.parametrize(
    ("upper", "lower", "merges", "header"),
    [
        (",Billed,,Paid,", "Item,Net,Tax,Cash,Card", "", "Item,Billed Net,Billed Tax,Paid Cash,Paid Card"),
        ("Q1,,Q2,", "Units,Sum,Units,Sum", "", "Q1 Units,Q1 Sum,Q2 Units,Q2 Sum"),
        ("Item,Price,,Units", ",Net,Gross,", "", "Item,Price Net,Price Gross,Units"),
        (",Actual,", "Item,Jan-24,Feb-24", "B1:C1", "Item,Actual Jan-24,Actual Feb-24"),
        ("Client,,Acme,", "Item,Size,Net,Gross", "", "Item,Size,Net,Gross"),
    ],
    ids=["beside a stub", "same names", "filled in", "over dates", "a label and its value"],
)
def test_group_heads_join_the_names_below_them(upper, lower, merges, header):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for cells in (upper.split(","), lower.split(","), *[["Bolt", *[2.5] * lower.count(",")]] * 3):
        book.active.append([cell or None for cell in cells])
    for cells in merges.split():
        book.active.merge_cells(cells)
    book.save(file)

    _, *above, table = document_of(file.getvalue()).blocks

    assert (",".join(table.header.cells), len(table.rows)) == (header, 4)
    assert len(above) == (header == lower)


def test_a_formula_without_a_value_is_calculated():
    assert text_of(workbook(["Price", "Twice"], [2, "=A2*2"])).endswith("| 2 | 4 |")


UNCALCULATED_ODS = (
    "<table:table-row><table:table-cell><text:p>2</text:p></table:table-cell>"
    '<table:table-cell table:formula="of:=SUM([.A1:.A1])"/></table:table-row>'
)


@pytest.mark.parametrize(
    ("data", "row"),
    [
        (written_by_a_program(("=OWN(A2)", "", 0)), "| 45352 | =OWN(A2) |"),
        (workbook(["Price", "Rate"], [2, "=[1]Rates!A1"]), "| 2 | =[1]Rates!A1 |"),
        (repacked(workbook([2, "=A1*2"]), {"xl/styles.xml": "<odd/>"}), "| 2 | =A1*2 |"),
        (sample("uncalculated.xls"), "| 4 | 32.5 | =A2*B2 |"),
        (open_sheet(UNCALCULATED_ODS), "| 2 | =SUM(A1:A1) |"),
    ],
    ids=["unknown function", "other file", "engine fails", "xls", "ods"],
)
def test_a_formula_that_cannot_be_calculated_is_given_as_written_with_a_warning(data, row):
    document = document_of(data)
    assert row in document.text
    assert "never been calculated" in document.warnings[0]


def test_a_hidden_row_at_the_top_is_not_the_header():
    book = openpyxl.Workbook()
    for row in (["f_item", "f_sum"], ["Item", "Sum"], ["Bolt", 2.5]):
        book.active.append(row)
    book.active.row_dimensions[1].hidden = True
    assert text_of(saved(book)).startswith(
        "# Sheet\n\n| Item | Sum |\n|---|---|\n| Bolt | 2.5 |\n\nHidden rows:"
    )


@pytest.mark.parametrize(
    ("top", "bottom", "share", "row"), [(3, 3, 0.9, 3), (3, 4, 0.4, 3), (2, 3, 0.6, 3), (2, 4, 0.1, 3)]
)
def test_a_tick_box_belongs_to_the_row_of_its_middle(top, bottom, share, row):
    assert TickBox(top, bottom, share, 1, True, "").row == row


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


@pytest.mark.parametrize(
    ("codes", "text"),
    [('&C&"Arial,Bold"&12Page &P of &N', ""), ("&L&8R&&D &K0000FFPage &P&R&BDraft &D", "R&D\nDraft")],
)
def test_the_codes_of_a_footer_leave_nothing_behind(codes, text):
    assert plain_text(printed_margin(codes)).split() == text.split()


def with_cells(cells):
    sheet = f'<worksheet><sheetData><row r="1"><c r="A1"><v>2</v></c>{cells}</row></sheetData></worksheet>'
    return repacked(workbook(), {"xl/worksheets/sheet1.xml": sheet})


def test_a_number_that_is_stored_beside_a_cells_text_is_not_joined_to_it():
    cell = '<c r="B1" t="inlineStr"><v>1.0</v><is><t>1.</t></is></c>'
    assert text_of(with_cells(cell)).endswith("| 2 | 1. |")


def test_a_text_formula_without_a_value_differs_from_one_whose_value_is_empty():
    cell = '<c r="B1" t="str"><f>A1&amp;" kg"</f>{}</c>'
    assert text_of(with_cells(cell.format(""))).endswith("| 2 | 2 kg |")
    assert "kg" not in text_of(with_cells(cell.format("<v/>")))


def encrypted(package, password):
    locked = io.BytesIO()
    OOXMLFile(io.BytesIO(package)).encrypt(password, locked)
    return locked.getvalue()


def test_a_workbook_that_excel_opens_without_a_prompt_is_read(monkeypatch):
    package = sample("orders.xlsx")
    locked = encrypted(package, filetypes.DEFAULT_PASSWORD)
    assert text_of(locked) == text_of(package)
    with pytest.raises(UnreadableError, match="password-protected"):
        text_of(encrypted(package, "secret"))
    # The file takes exactly as many rounds as are allowed.
    monkeypatch.setattr(filetypes, "MAX_KEY_ROUNDS", filetypes.MAX_KEY_ROUNDS - 1)
    with pytest.raises(UnreadableError, match="password-protected"):
        text_of(locked)


def test_a_workbooks_parts_may_have_any_folder():
    usual, moved = workbook(["Item", "Sum"], ["Bolt", 2.5]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(usual)) as old, zipfile.ZipFile(moved, "w") as new:
        for name in old.namelist():
            new.writestr(name.removeprefix("xl/"), old.read(name).replace(b"xl/", b""))
    assert text_of(moved.getvalue()) == text_of(usual)
