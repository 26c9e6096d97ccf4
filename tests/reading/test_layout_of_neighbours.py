"""What stands over or beside a table, or is typed around it, is no part of its cells."""

import re

import pytest

from tests.support.drawings import at, markdown, rows, text_of, typed

HEADS = ["Item", "Description", "Qty", "Amount"]
ITEMS = """
Item        Description           Qty           Amount
AB-10       Oak trim                2             8.00
AB-20       Screws                  3            12.00
"""


@pytest.mark.parametrize(
    "letterhead",
    [
        "Invoice 4471                               Page 1 of 2",
        "*Invoice 4471                              *Acme Supply",
        "Bill to                                    Ship to\n"
        "Birch Motors                               Cobalt Labs",
    ],
)
def test_a_letterhead_one_line_above_a_table_is_not_in_its_heads(letterhead):
    text = markdown(f"{letterhead}\n{ITEMS}")

    assert rows(text)[0] == HEADS
    assert text.lstrip("# ").startswith(letterhead.lstrip("*")[:7])


def test_plain_lines_close_over_bold_heads_are_not_part_of_them():
    heads = "*Item       *Description          *Qty          *Amount"
    picture = "\n".join(
        ["Birch Motors                               Page 1 of 2", heads, *ITEMS.split("\n")[2:]]
    )

    assert rows(markdown(picture))[0] == HEADS


def test_captions_over_like_groups_of_heads_stay_in_the_header():
    picture = """
Total Charges                  Total Credits

Description     Total          Description     Total
Repairs         24.00          Refund          12.50
Parking         80.00          Deposit         40.00
"""
    assert rows(markdown(picture))[0][0] == "Total Charges Description"


def test_a_table_of_tax_rates_is_read_apart_from_the_totals_beside_it():
    foot = """
Rate        Net      Tax          Subtotal      140.00
20%      100.00    20.00          Tax            22.00
5%        40.00     2.00          Total         162.00
"""
    found = rows(text_of(at(20, ITEMS), at(70, foot)))

    assert found[3:6] == [["Rate", "Net", "Tax"], ["20%", "100.00", "20.00"], ["5%", "40.00", "2.00"]]
    assert found[-3:] == [["Subtotal", "140.00"], ["Tax", "22.00"], ["Total", "162.00"]]


@pytest.mark.parametrize(
    "first",
    [
        "Payee         Paid         Kind          Balance",
        "Acme         10.00         Cheque         990.00",
        "Opening      none          Card          1000.00",
    ],
)
def test_a_row_with_a_word_between_two_amounts_stays_whole(first):
    picture = f"""
{first}
Birch        20.00         Card           970.00
Cobalt       30.00         Cash           940.00
"""
    assert ["Cobalt", "30.00", "Cash", "940.00"] in rows(markdown(picture))


def test_cards_with_titles_of_their_own_are_read_one_after_the_other():
    picture = """
Arden Foods                  Birch Motors
Voucher V-17                 Voucher V-18
Issued 01/02/2026            Issued 02/02/2026
Amount $15.00                Amount $35.00
"""
    assert markdown(picture).split("\n\n") == [
        "Arden Foods\nVoucher V-17\nIssued 01/02/2026\nAmount $15.00",
        "Birch Motors\nVoucher V-18\nIssued 02/02/2026\nAmount $35.00",
    ]


def test_three_cards_under_bold_titles_are_no_table():
    picture = """
*Arden                    *Birch                    *Cobalt
Net           10.00       Net           20.00       Net           30.00
Gross         12.00       Gross         24.00       Gross         36.00
"""
    words = re.findall(r"[\w.]+", markdown(picture))

    assert " ".join(words) == (
        "Arden Net 10.00 Gross 12.00 Birch Net 20.00 Gross 24.00 Cobalt Net 30.00 Gross 36.00"
    )


@pytest.mark.parametrize(
    "picture",
    [
        """
Qty  Name         Amount
---  -----------  ------
  2  Red oak       25.00
 10  Screws      1041.00
""",
        """
+-----+---------+---------+
| Qty | Name    |  Amount |
+-----+---------+---------+
|   2 | Red oak |   25.00 |
|  10 | Screws  | 1041.00 |
+-----+---------+---------+
""",
        """
---------------------
|Qty|Name   | Amount|
|-------------------|
|  2|Red oak|  25.00|
| 10|Screws |1041.00|
---------------------
""",
        """
┌─────┬─────────┬─────────┐
│ Qty │ Name    │  Amount │
├─────┼─────────┼─────────┤
│   2 │ Red oak │   25.00 │
│  10 │ Screws  │ 1041.00 │
└─────┴─────────┴─────────┘
""",
    ],
)
def test_typed_borders_part_cells_and_are_no_text(picture):
    assert rows(typed(picture)) == [
        ["Qty", "Name", "Amount"],
        ["2", "Red oak", "25.00"],
        ["10", "Screws", "1041.00"],
    ]


def test_a_bar_or_a_dash_in_a_line_of_text_is_kept():
    assert typed("----------\nAcme | Leeds - UK") == "Acme | Leeds - UK"


def test_padded_tiers_of_heads_stay_one_header():
    heads = "Posting                   Amounts\n\ndate        Payee         Out       In"
    records = "\n\n01/03/26    Arden        4.00     1.00\n            Leeds" * 2

    assert rows(markdown(heads + records))[0][0] == "Posting date"


def test_an_item_with_a_hyphen_for_its_amount_does_not_join_the_one_above():
    picture = """
Item    Name        Amount
--------------------------
A-1     Red oak      25.00
        planed
A-2     Screws           -
--------------------------
        Total        25.00
"""
    assert rows(typed(picture))[1:3] == [["A-1", "Red oak planed", "25.00"], ["A-2", "Screws", "-"]]
