"""What report writers do: tables side by side, columns a space apart, and leaders of any length."""

import pytest

from chunkchef.service.documents import unpack_boxes
from chunkchef.service.reading.layout import Word, lay_out
from tests.support import reports
from tests.support.drawings import at, markdown, rows, text_of, typed
from tests.support.expectations import document_at, misses

PAY = """
Earnings      Current        YTD            Taxes          Current       YTD
Regular        800.00   4,000.00            Federal          90.00    450.00
Overtime        60.00     120.00            Medicare         12.00     60.00
                                            State            30.00    150.00
"""


def test_two_tables_side_by_side_are_read_one_after_the_other():
    assert rows(markdown(PAY)) == [
        ["Earnings", "Current", "YTD"],
        ["Regular", "800.00", "4,000.00"],
        ["Overtime", "60.00", "120.00"],
        ["Taxes", "Current", "YTD"],
        ["Federal", "90.00", "450.00"],
        ["Medicare", "12.00", "60.00"],
        ["State", "30.00", "150.00"],
    ]


def test_a_label_and_its_amount_under_two_tables_stay_together():
    text = markdown(PAY + "Net pay                                                               728.00")

    assert rows(text)[0] == ["Earnings", "Current", "YTD"]
    assert text.endswith("Net pay  728.00")


def test_each_of_two_tables_keeps_its_caption():
    text = text_of(at(20, "*This job                                   *Withheld"), at(40, PAY))

    assert text.index("This job") < text.index("Overtime") < text.index("Withheld") < text.index("Taxes")


CHARGES = """
Charge        Billed     Credit        Granted
Rent          900.00     Discount        50.00
Parking        40.00     Refund          10.00
"""


@pytest.mark.parametrize(
    ("rules", "heads"),
    [
        ([(0, 31, 100, 31), (125, 31, 230, 31)], ["Charge", "Billed"]),
        ([(0, 31, 230, 31)], ["Charge", "Billed", "Credit", "Granted"]),
        ([], ["Charge", "Billed", "Credit", "Granted"]),
    ],
)
def test_tables_of_one_length_with_heads_of_their_own_are_parted_only_by_their_rules(rules, heads):
    assert rows(text_of(at(20, CHARGES), rules=rules))[0] == heads


@pytest.mark.parametrize(
    "picture",
    [
        """
Invoice        Amount   Paid by       Received
Roofing        900.00   Northwind       900.00
Plumbing       400.00   Contoso         350.00
Painting       120.00
""",
        """
Item            Price           Unit       Amount
Nails            4.00           Box          8.00
Screws           6.00           Box          6.00
                                Total       14.00
""",
        """
Date      Debit account    Amount           Credit account    Amount
03/01     Rent             900.00           Bank              900.00
03/02     Power             80.00           Cash               50.00
                                            Card               30.00
""",
    ],
)
def test_one_table_with_a_text_between_its_amounts_stays_whole(picture):
    first = [cell.strip() for cell in picture.split("\n")[2].split("  ") if cell]

    assert rows(markdown(picture))[1] == first


def test_notes_beside_a_table_whose_rule_ends_before_them_are_no_column():
    picture = """
Earnings      Current        YTD        Notes
Regular        800.00   4,000.00        Your rate has changed
Overtime        60.00     120.00        See the new handbook
"""
    text = text_of(at(20, picture), rules=[(0, 31, 165, 31)])

    assert text.endswith("Notes\nYour rate has changed\nSee the new handbook")


def test_two_lists_of_amounts_without_heads_are_read_one_after_the_other():
    picture = """
Opening balance     100.00     Average balance     140.00
Deposits             90.00     Interest paid         0.20
Withdrawals          30.00
"""
    assert [row[0] for row in rows(markdown(picture)) if row[0]] == [
        "Opening balance",
        "Deposits",
        "Withdrawals",
        "Average balance",
        "Interest paid",
    ]


def test_a_paragraph_in_step_with_the_amounts_beside_it_is_read_whole():
    picture = """
Previous balance     100.00     If you pay only the least amount each month you
Payments              90.00     will pay more in interest and
Purchases             30.00     it will take you longer to pay off the
Fees                   5.00     balance of your account.
New balance           45.00
"""
    assert "each month you\nwill pay more" in markdown(picture)


def test_columns_one_space_apart_are_parted_under_their_heads():
    picture = """
ACCT T ACCOUNT NAME        DEBIT
4010 A Petty cash          80.00
4020 L Loans from banks   900.00
5100 E Rent                12.50
"""
    assert rows(typed(picture))[:2] == [
        ["ACCT", "T", "ACCOUNT NAME", "DEBIT"],
        ["4010", "A", "Petty cash", "80.00"],
    ]


@pytest.mark.parametrize(
    ("count", "cells"), [(6, ["03/01", "Shop A", "8.00"]), (5, ["03/01 Shop A", "8.00"])]
)
def test_a_long_table_without_heads_is_parted_after_its_dates(count, cells):
    lines = [f"03/0{day + 1} {name} A     8.00" for day, name in enumerate(["Shop", "Cafe"] * 3)]

    assert rows(typed("\n".join(lines[:count])))[1] == cells


@pytest.mark.parametrize(
    ("head", "cells"),
    [
        ("DUE DATE", ["MAR 12", "APR 03", "MAY 28"]),
        ("REF CODE", ["INV 1234", "INV 1235", "INV 1301"]),
        ("FULL NAME", ["JOHN KING", "MARY LEE", "PAUL ROSS"]),
        ("ADDRESS", ["120 Elm St", "455 Oak Ave", "310 Main St"]),
        ("Total due", ["80.00 CR", "12.50 DR", "44.10 CR"]),
    ],
)
def test_a_space_that_lines_up_within_one_column_parts_nothing(head, cells):
    lines = [f"{head:14}Amount", *[f"{cell:14}  8.00" for cell in cells]]

    assert [row[0] for row in rows(typed("\n".join(lines)))] == [head, *cells]


@pytest.mark.parametrize(
    "line", ["Nails....4.00", "Nails .... 4.00", "Nails . . . . 4.00", "Nails....   4.00"]
)
def test_four_dots_before_an_amount_are_a_leader(line):
    assert typed(line) == "Nails  4.00"


@pytest.mark.parametrize("line", ["and so on.... The end", "Card ....1234", "Hardware sto...   4.00"])
def test_a_few_dots_that_shorten_a_text_stay(line):
    assert typed(line).split() == line.split()


@pytest.mark.parametrize("short", ["Place of birth.. Leeds", "Place of birth . Leeds"])
def test_a_short_leader_is_known_by_the_long_ones_that_end_where_it_does(short):
    assert "." not in typed(f"Name............ Ida\n{short}")


def test_a_narrow_word_keeps_a_box_of_some_width_when_its_leader_is_cut_off():
    [paragraph] = lay_out([Word("I....", 10, 10, 19, 20), Word("4.00", 100, 10, 120, 20)], 200, 200)

    assert [box.left < box.right for box in unpack_boxes(paragraph.rows[0].boxes)] == [True, True]


def test_the_label_of_the_first_group_is_not_part_of_the_heads_that_it_runs_under():
    picture = """
*Claim      *Date         *Paid
*Policy of the year 2026

K-1001      03/01/2026    80.00
K-1002      03/02/2026    12.00
"""
    assert rows(markdown(picture))[:2] == [["Claim", "Date", "Paid"], ["Policy of the year 2026", "", ""]]


def test_the_first_words_of_two_heads_a_space_apart_are_no_head_over_both():
    picture = """
    Total Taxable     Net
    Gross   Gross     Pay
   841.02  354.89  196.04
"""
    assert rows(typed(picture))[0] == ["Total Gross", "Taxable Gross", "Net Pay"]


def test_a_currency_sign_close_after_a_figure_belongs_to_the_next():
    def line(top, *texts):
        return [Word(text, left, top, left + 5 * len(text), top + 10) for left, text in texts]

    first = line(20, (0, "Sales"), (100, "$"), (120, "1,200"), (150, "$"), (175, "950"))
    second = line(32, (0, "Costs"), (130, "700"), (175, "610"))

    assert rows(text_of(first, second))[1] == ["Sales", "$ 1,200", "$ 950"]


def test_a_currency_sign_that_follows_its_amounts_stays_with_them():
    assert rows(typed("Nails    4,20 $    19\nGlue     2,00 $     7"))[1] == ["Nails", "4,20 $", "19"]


def test_an_amount_one_space_from_a_text_is_a_cell_under_its_own_head():
    picture = """
Unit      Rent Code      Balance
A-1     900.00 rent        10.00
A-2     850.00 rent         0.00
"""
    assert rows(typed(picture))[1] == ["A-1", "900.00", "rent", "10.00"]


def test_the_label_of_a_total_is_not_cut_where_tight_columns_part():
    picture = """
ACCT NAME      QTY    DEBIT
4010 Cash        1    80.00
4020 Loans       2   900.00
5100 Rent        3    12.50
Paid to date         992.50
"""
    assert rows(typed(picture))[-1] == ["Paid to date", "", "", "992.50"]


def test_the_heads_of_a_text_and_of_an_amount_are_parted_a_space_apart():
    picture = """
Security    Symbol Quantity     Value
Northwind   NW          795     80.00
Contoso     CON         368     12.00
"""
    assert rows(typed(picture))[0] == ["Security", "Symbol", "Quantity", "Value"]


def test_the_marks_of_footnotes_under_heads_are_part_of_them():
    picture = """
            Shares      Average       Value left
Period      (1)         price         (2)
April       1,200       80.00         9,000
May           900       82.00         7,500
"""
    assert rows(markdown(picture))[0] == ["Period", "Shares (1)", "Average price", "Value left (2)"]


@pytest.mark.parametrize(("start", "heads"), [("", ["Car 1", "Over 90"]), ("Cover", ["Car", "Over"])])
def test_numbers_end_the_heads_above_if_the_first_columns_have_none_yet(start, heads):
    picture = f"""
{start:24}Car     Over
Fire        Full        1       90
Theft       Half        80.00   12.00
Glass       Half        10.00   9.00
"""
    assert rows(markdown(picture))[0][2:] == heads


def test_heads_a_space_apart_are_parted_where_the_amounts_under_them_end():
    picture = """
               Paid Outstanding Incurred
Medical      419.74    4,838.75   535.69
Indemnity    916.85      116.03   344.09
"""
    assert rows(typed(picture))[0] == ["", "Paid", "Outstanding", "Incurred"]


def test_a_bold_label_joins_no_record_though_it_lacks_their_padding():
    picture = "Account        Amount\nRent           250.71\nFees            58.19\n*Total income  *308.90"
    text = text_of(at(20, picture, 20), at(92, "*Costs"), at(108, "Repairs         87.85"))

    assert [row[0] for row in rows(text)[-3:]] == ["Total income", "Costs", "Repairs"]


def test_a_short_table_has_its_header_though_one_of_words_follows():
    picture = """
Pay date       Period start     Period end
01/01/2026     05/16/2026       10/01/2026

Time off
Kind       Accrued       Used      Available
Vacation     84.41      16.67          95.87

Bank           Type             Deposit
Northwind      Savings          Whole
Contoso        Checking         Rest
"""
    assert "\n\n| Kind | Accrued | Used | Available |" in markdown(picture, 13)


def test_two_addresses_beside_a_list_of_fields_are_three_blocks():
    addresses = """
Northwind Ltd         Contoso Inc
535 Elm Street        987 Oak Avenue
Dover, IL 61476       Salem, IL 90910
"""
    fields = [f"{'':45}{each}" for each in ("Invoice:   A-4443", "Order:     B-4112", "Buyer:     K-7241")]

    text = text_of(at(20, addresses), at(20, "\n".join(fields), 15.5))

    assert "Contoso Inc\n987 Oak Avenue\nSalem, IL 90910" in text


def test_each_strip_of_small_labels_over_bold_values_is_a_table():
    text = text_of(
        at(20, " CLAIM         CLAIMANT        CAUSE", em=8),
        at(30, "*K-10008      *Canyon Body    *Fire"),
        at(50, " STATUS        HANDLER         OFFICE", em=8),
        at(60, "*Open         *Ida Voss       *Leeds"),
    )

    assert [rows(table) for table in text.split("\n\n")] == [
        [["CLAIM", "CLAIMANT", "CAUSE"], ["K-10008", "Canyon Body", "Fire"]],
        [["STATUS", "HANDLER", "OFFICE"], ["Open", "Ida Voss", "Leeds"]],
    ]


def test_a_first_row_of_small_losses_is_no_line_of_heads():
    picture = """
Effect        Sales       Costs
Currency        (1)         (2)
Volume            8           7
"""
    assert rows(markdown(picture))[1] == ["Currency", "(1)", "(2)"]


def test_the_rows_after_a_card_holder_s_line_keep_their_header():
    heads = "*Date       *Description         *Amount in dollars\n*Ida Voss   *5488-2926"
    body = (
        "            Last balance                   412.16\n02/07       Payment                         12.00"
    )

    assert rows(text_of(at(20, heads), at(60, body)))[1:] == [
        ["Ida Voss", "5488-2926", ""],
        ["", "Last balance", "412.16"],
        ["02/07", "Payment", "12.00"],
    ]


def test_a_paragraph_between_two_tables_is_part_of_neither():
    picture = """
Segment          North        South
Sales           120.00        95.00
Costs            70.00        61.00

These figures are not audited, and they may
change before the end of the year.

Opening balance               10.00
Additions                      2.00
"""
    assert "\nThese figures are not audited, and they may\n" in markdown(picture, 13)


def test_heads_after_a_blank_line_start_a_table_though_they_are_fewer():
    picture = """
Date        Payee         City        State      Amount
03/01       Northwind     Leeds       NY          80.00
            Changed from euros

Balance     Rate          Charge
Purchases   15.99%        6.74
"""
    assert rows(markdown(picture, 13))[-2:] == [
        ["Balance", "Rate", "Charge"],
        ["Purchases", "15.99%", "6.74"],
    ]


def test_bold_codes_under_plain_labels_are_their_values():
    picture = """
Account       Customer      Order
*K78745       *ZX47927      *A66106

*Date         *Payee        *Amount
03/01         Northwind     80.00
"""
    assert rows(markdown(picture))[:2] == [["Account", "Customer", "Order"], ["K78745", "ZX47927", "A66106"]]


def test_a_group_s_label_with_a_colon_joins_neither_row():
    first = "Item                 Amount\nNet earnings         963.20"
    group = "Adjustments:"
    rest = "Interest              29.60\nTaxes                  8.10"
    rules = [(0, y, 200, y) for y in (31, 55, 67, 79)]

    found = rows(text_of(at(20, first), at(44, group), at(56, rest), rules=rules))

    assert [row[0] for row in found[1:]] == ["Net earnings", "Adjustments:", "Interest", "Taxes"]


HOLDINGS = """
Security                          Value
NORTHWIND TRADING COMPANY         80.00
CLASS A
CONTOSO                           12.00
{}         44.00
PREFERRED
FABRIKAM                           9.00
"""


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("TAILSPIN TOYS AND PUZZLES", "NORTHWIND TRADING COMPANY CLASS A"),
        ("TAILSPIN                 ", "NORTHWIND TRADING COMPANY"),
    ],
)
def test_short_lines_in_capitals_end_the_text_above_if_each_follows_a_full_line(name, first):
    assert rows(markdown(HOLDINGS.format(name)))[1][0] == first


# Each has a miss that docs/layout.md lists under its limits.
KNOWN_MISSES = {8, 11, 20, 32, 33, 36}


@pytest.mark.parametrize("seed", sorted({*range(len(reports.KINDS))} - KNOWN_MISSES))
def test_a_generated_report_is_read_right(seed, tmp_path):
    _, data, entry = reports.make(seed)
    (path := tmp_path / "report.pdf").write_bytes(data)

    assert misses(entry, [document_at(path)]) == []


@pytest.mark.parametrize(
    ("right", "heads"),
    [(165, ["Kind", "Account Number", "Sum"]), (130, ["Kind", "Account", "Number", "Sum"])],
)
def test_two_small_heads_are_one_if_the_cells_of_the_first_run_on_under_the_second(right, heads):
    header = [("Kind", 10, 30), ("Account", 100, 135), ("Number", 138, 171), ("Sum", 240, 260)]
    body = [[(kind, 10, 45), ("003525801", 100, right), ("5.47", 240, 260)] for kind in ("Cash", "Loan")]
    words = [
        Word(text, left, 11 * at, end, 11 * at + (10 if at else 6))
        for at, line in enumerate([header, *body])
        for text, left, end in line
    ]

    assert rows(text_of(words))[0] == heads
