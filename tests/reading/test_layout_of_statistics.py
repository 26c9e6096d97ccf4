"""What annual reports and statistics do: heads that are figures, tiers, footnotes, and tables beside text."""

from itertools import accumulate

import pytest
from msgspec.structs import replace

from chunkchef.service.reading.layout import Word
from tests.support.drawings import at, markdown, rows, text_of


def boxes(xs, ys):
    return [*((xs[0], y, xs[-1], y) for y in ys), *((x, ys[0], x, ys[-1]) for x in xs)]


def level(left, right, *ys):
    return [(left, y, right, y) for y in ys]


def starred(words):
    """In a drawing an asterisk marks bold type, so "§" stands for a printed one."""
    return [replace(word, text=word.text.replace("§", "*")) for word in words]


FIGURES = """
North             1,200         1,310         1,420         1,530
South               840           910           980         1,050
West                310           330           350           370
"""


@pytest.mark.parametrize(
    "heads",
    [
        ("2022–23", "2023–24", "2024–25", "2025–26"),
        ("2022*", "2023*", "2024**", "2025*"),
        ("7", "8", "9", "10"),
    ],
)
def test_years_and_counted_weeks_head_their_columns(heads):
    line = "Region   " + "".join(head.rjust(14) for head in heads)

    words = starred(at(20, "Sales\n" + line.replace("*", "§") + FIGURES))

    assert rows(text_of(words))[0][1:] == list(heads)


def test_periods_from_one_day_to_another_head_their_columns():
    picture = """
Region      1.1.2025 - 31.3.2025     1.4.2025 - 30.6.2025
North                      1,200                    1,310
South                        840                      910
"""

    assert rows(markdown(picture))[0] == ["Region", "1.1.2025 - 31.3.2025", "1.4.2025 - 30.6.2025"]


def test_a_first_row_that_happens_to_count_stays_a_row():
    picture = """
Region            First        Second         Third        Fourth
East                  1             2             3             4"""

    assert rows(markdown(picture + FIGURES))[1] == ["East", "1", "2", "3", "4"]


def test_a_hyphen_for_no_amount_heads_nothing():
    picture = """
*Result
Interest                -
Revaluation         3,990
Costs                 210
"""

    assert ["Interest", "-"] in rows(markdown(picture))[1:]


def test_a_count_that_looks_like_a_year_leaves_a_boxed_table_its_heads():
    picture = """
 Region     2024     2025
 North       120      310
 South      1990      910
 West        310      330
 East        450      470
 Isles        12       14
"""
    text = text_of(at(60, picture), rules=boxes([0, 50, 95, 140], range(59, 132, 12)))

    assert rows(text)[0] == ["Region", "2024", "2025"]


def test_heads_between_two_rules_go_on_in_a_line_with_figures():
    picture = """
                  Under          From        Others           All
Region            1,000         1,000         known         loans"""
    text = text_of(at(8, "Loans by size"), at(20, picture + FIGURES), rules=level(0, 330, 19, 43))

    assert rows(text)[0] == ["Region", "Under 1,000", "From 1,000", "Others known", "All loans"]


@pytest.mark.parametrize(
    ("stub", "first"),
    [
        ("Region", ["East", "1,000", "900", "800", "700"]),
        ("Region", ["East", "n/a", "n/a", "800", "700"]),
        ("", ["East", "1,000", "900", "800", "700"]),
        ("", ["East", "1,000", "n/a", "800", "700"]),
    ],
)
def test_a_row_above_the_rule_of_a_subtotal_is_no_part_of_the_header(stub, first):
    table = [[stub, "First", "Second", "Third", "Fourth"], first]
    picture = "\n".join(name.ljust(9) + "".join(cell.rjust(14) for cell in cells) for name, *cells in table)
    text = text_of(at(8, "Loans by size"), at(20, picture + FIGURES), rules=level(0, 330, 19, 43))

    assert rows(text)[:2] == table


def test_a_head_between_two_columns_of_figures_does_not_fuse_them():
    picture = """
Region            Revenue          Staff       Sites
North      47,824,589  9,967,837     120          14
South      12,241,609  1,107,549      80           9
West       14,874,821  2,554,197      45           3
"""

    assert rows(markdown(picture))[1] == ["North", "47,824,589", "9,967,837", "120", "14"]


def test_each_of_three_tiers_is_written_in_all_its_columns():
    picture = """
                      Retail                              Trade
              Home             Abroad            Home             Abroad
Region    Units   Sales    Units   Sales     Units   Sales    Units   Sales
North        12     310       14     530        16     700       18     900
South         8     210        9     250        10     300       11     350
"""

    assert rows(markdown(picture))[0][1:] == [
        f"{kind} {market} {head}"
        for kind in ("Retail", "Trade")
        for market in ("Home", "Abroad")
        for head in ("Units", "Sales")
    ]


def test_the_first_line_of_a_wrapped_head_spans_no_group():
    picture = """
              Occupied                    Occupied
Region           units         Share         units         Share"""

    assert rows(markdown(picture + FIGURES))[0] == ["Region", *["Occupied units", "Share"] * 2]


def test_the_first_head_may_be_centred_beside_the_tiers():
    words = (
        at(20, "                      Retail                      Trade"),
        at(32, "Sales"),
        at(37, "                   Home        Abroad          Home        Abroad"),
        at(44, "region"),
        at(58, FIGURES),
    )

    assert rows(text_of(*words))[0][:3] == ["Sales region", "Retail Home", "Retail Abroad"]


def test_a_rule_under_the_heads_of_groups_does_not_end_the_header():
    picture = """
                        Granted                     Repaid
                                                Early          Late
Region            Loans        Leases           loans         loans"""
    text = text_of(at(20, picture + FIGURES), rules=level(85, 340, 31))

    assert [row[0] for row in rows(text)] == ["Region", "North", "South", "West"]
    assert rows(text)[0][1:3] == ["Granted Loans", "Granted Leases"]


def test_years_above_a_boxed_table_are_written_in_their_columns():
    picture = """
              2024              2025
 Port     Tonnes   Share    Tonnes   Share
 Hull        663    2.5%       478    1.9%
 Leith       232    0.9%       241    0.9%
"""
    text = text_of(at(48, picture), rules=boxes([0, 45, 88, 130, 178, 220], range(59, 96, 12)))

    assert rows(text)[0] == ["Port", "2024 Tonnes", "2024 Share", "2025 Tonnes", "2025 Share"]


def test_two_groups_of_years_keep_the_names_at_their_left():
    picture = """
*Capacity
               2024      2025               2024      2025
Austria      60,000    61,000                  —         —
Brazil       50,000    52,000             43,000    44,000
China        70,000    73,000             45,000    46,000
"""

    assert ["Brazil", "50,000", "52,000", "43,000", "44,000"] in rows(markdown(picture))


def test_dots_that_stand_for_no_figure_are_kept():
    picture = """
Country       Shops      Staff      Sales
Austria          80        170      2,500
Finland          ..         ..         ..
France          500        510     30,000
"""

    assert rows(markdown(picture))[-2] == ["Finland", "..", "..", ".."]
    assert rows(markdown(picture))[0] == ["Country", "Shops", "Staff", "Sales"]


def test_footnotes_under_a_table_are_no_rows():
    heads = "Region            First        Second         Third        Fourth"
    notes = (
        "(1)   The figures of the north include the islands.\n(2)   All figures are rounded to whole tens."
    )

    assert [row[0] for row in rows(markdown(heads + FIGURES + notes))] == ["Region", "North", "South", "West"]


LEDGER = """
 Group      Cost       Paid
            Rent        900
 Office     Power       120{}
            Water        40
"""
LEDGER_RULES = [*boxes([0, 50, 100, 160], [59, 71, 107]), *level(50, 160, 83, 95)]


@pytest.mark.parametrize("mark", ["        *", "  (1)"])
def test_a_mark_in_or_beside_a_box_stays_with_its_figure(mark):
    found = rows(text_of(starred(at(60, LEDGER.format(mark.replace("*", "§")))), rules=LEDGER_RULES))

    assert found[1:3] == [["Office", "Rent", "900"], ["Office", "Power", f"120 {mark.strip()}"]]


def test_an_invoice_with_wide_spacing_keeps_the_lines_of_each_item():
    picture = """
Pos    Description              Amount
1      Mailbox                    3.89
       Basic fee
       Service: sales
2      Mailbox                    5.39
       Basic fee
       Service: support
"""

    assert rows(markdown(picture, pitch=18))[1:] == [
        ["1", "Mailbox Basic fee Service: sales", "3.89"],
        ["2", "Mailbox Basic fee Service: support", "5.39"],
    ]


def test_a_table_with_wide_spacing_keeps_the_lines_of_its_header():
    picture = """
*Sales            *First       *Second        *Third       *Fourth
*region         *quarter      *quarter      *quarter      *quarter"""

    assert rows(markdown(picture + FIGURES, pitch=18))[0][:2] == ["Sales region", "First quarter"]


def test_texts_that_are_set_flush_right_stay_with_their_labels():
    picture = """
*Rate of unemployment
Ages 18 and 19              Remains between 17.7% and 26.8%
Ages 20 to 24                Remains between 9.8% and 15.6%
Age 25 and over               Remains between 5.3% and 7.9%
"""

    assert any("Ages 20 to 24" in line and "9.8%" in line for line in markdown(picture).split("\n"))


PARTS = ("Engine", "Boom", "Arm", "Cab", "Track", "Blade", "Pump", "Tank")


def test_a_ruled_table_is_parted_from_a_text_beside_it_that_keeps_another_step():
    weights = [[part, f"{100 + 7 * at}.50"] for at, part in enumerate(PARTS)]
    table = "\n".join(f"{part:<14}{weight}" for part, weight in weights)
    notes = "\n".join(f"{'':<40}{part} Service Guide" for part in PARTS)
    text = text_of(at(20, table, pitch=14), at(22, notes, pitch=11), rules=level(0, 130, *range(32, 120, 14)))

    assert [row for row in rows(text) if any(row)] == weights


def test_values_typed_a_little_above_the_blanks_of_a_form_stay_with_their_labels():
    labels, values = "\n".join(PARTS), "\n".join(f"{'':<24}Works number {part[::-1]}" for part in PARTS)
    text = text_of(
        at(20, labels, pitch=16), at(17, values, pitch=16), rules=level(115, 300, *range(31, 150, 16))
    )

    assert any("Boom" in line and "mooB" in line for line in text.split("\n"))


def test_a_justified_sentence_beside_line_numbers_is_not_cut_under_a_running_header():
    sentence = ["the", "order", "may", "be", "reviewed", "after", "one", "full", "year"]
    starts = accumulate((5 * len(word) + 6 for word in sentence), initial=40)
    line = [Word(word, x, 0, x + 5 * len(word), 10) for word, x in zip(sentence, starts, strict=False)]
    lines = [replace(word, top=y, bottom=y + 10) for y in (32, 44, 56) for word in line]
    text = text_of(at(20, f"Bill    Text{'Draft':>43}\n1\n2\n3"), lines)

    assert text.count(" ".join(sentence)) == 3


def test_one_word_in_several_heads_is_no_justified_sentence():
    picture = """
Region     Loans   Loans   Loans   Loans
            from    from    from    from
           Banks   Funds   Firms   Homes
North        120     131     142     153
South        840     910     980     105
"""

    assert rows(markdown(picture))[0][1:3] == ["Loans from Banks", "Loans from Funds"]


def test_tildes_that_lead_to_an_amount_are_not_taken_for_a_strike():
    assert "~" not in markdown("Opening capital ~~~~~~~~~ 1,200\nWithdrawals ~~~~~~~~~~~~~~~ 300")


def test_one_tilde_after_a_leader_stays_with_its_amount():
    assert "~ 90.00" in markdown("Rent .............  900.00\nPower ...........  ~ 90.00")


def test_a_row_that_counts_stays_a_row_over_other_counts():
    picture = """
*Question      *Poor                  *Good
Delivery          1       2       3       4
Quality           1       2       3       4
Price             1       2       3       4
"""

    assert ["Delivery", "1", "2", "3", "4"] in rows(markdown(picture))[1:]


def test_a_minus_may_be_one_of_several_heads():
    picture = "Region          Opening             +             -       Closing"

    assert rows(markdown(picture + FIGURES))[0] == ["Region", "Opening", "+", "-", "Closing"]


def test_rows_of_words_with_wide_spacing_are_no_header():
    picture = """
Name          Role          Office
Ann Lee       Cook          Leeds
Bob Ray       Waiter        York
Total         2
"""

    assert ["Ann Lee", "Cook", "Leeds"] in rows(text_of(at(20, picture, pitch=18), rules=level(0, 200, 70)))


def test_numbered_sentences_under_two_heads_are_rows():
    picture = """
*No     *Work to be done
(1)     Supply and fit the new kitchen units
(2)     Remove the old units from the site
"""

    assert [row[0] for row in rows(markdown(picture))] == ["No", "(1)", "(2)"]


def test_a_dash_beside_a_box_is_not_the_sign_of_its_figure():
    picture = """
*Item       *Qty     *Amount
Desk           1      120.00
Lamp           2       20.00    -
Chair          2       80.00
"""
    text = text_of(at(60, picture), rules=boxes([-2, 50, 90, 145], range(59, 108, 12)))

    assert rows(text)[2][:3] == ["Lamp", "2", "20.00"]


def test_an_empty_column_keeps_its_head_where_no_rule_parts_it_from_the_one_before():
    picture = """
*Date     *Details     *Ref      *Debit      *Credit     *Balance
02/01     Rent         A1        900.00                    100.00
03/01     Power        A2         10.00                     90.00
"""
    text = text_of(at(20, picture), rules=[(x, 18, x, 58) for x in (40, 105, 150, 275)])

    assert rows(text)[0][3:5] == ["Debit", "Credit"]


def test_values_typed_unevenly_on_the_blanks_of_a_form_stay_with_their_labels():
    values = [
        at(20 + 24 * number - rise, f"{'':<24}Works number {part[::-1]}")
        for number, (part, rise) in enumerate(zip(PARTS, (0, 3, -2, 4, 1, -3, 2, 0), strict=True))
    ]
    labels = at(20, "\n".join(PARTS), pitch=24)
    text = text_of(labels, *values, rules=level(115, 300, *range(33, 210, 24)))

    assert any("Boom" in line and "mooB" in line for line in text.split("\n"))


def test_fields_above_a_boxed_table_head_no_groups():
    picture = """
 Name: Ida Voss     Period: March
 Item     Amount    Item     Amount
 Salary   900.00    Tax       90.00
 Bonus    100.00    Pension   40.00
"""
    text = text_of(at(48, picture), rules=boxes([0, 45, 90, 140, 185], range(59, 96, 12)))

    assert rows(text)[0] == ["Item", "Amount", "Item", "Amount"]


def test_a_centred_paragraph_is_parted_from_the_totals_beside_it():
    picture = """
Payment is due within thirty days of the              Subtotal      100.00
  date of this invoice and late payments              Tax            20.00
 carry interest at the statutory rate of              Total         120.00
   eight per cent above the base rate.
"""

    assert ["Tax", "20.00"] in rows(markdown(picture))


def test_fields_at_the_right_above_a_ruled_table_are_read_before_it():
    fields = "\n".join(f"{'':<40}{part} code     {at}-{part[::-1]}" for at, part in enumerate(PARTS))
    table = "\n".join(f"{part:<14}{100 + 7 * at}.50" for at, part in enumerate(PARTS))
    text = text_of(at(20, fields), at(170, table, pitch=14), rules=level(0, 130, *range(182, 270, 14)))

    assert text.index("Tank code") < text.index("100.50")
