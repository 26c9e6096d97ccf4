"""Which lines make a record, and what must stay apart. The hard inputs in cases/ show each kind once more."""

import pytest

from chunkchef.service.documents import Page, TextFormat, box_of, page_of, write
from chunkchef.service.reading.layout import Word, carry_headers, lay_out
from chunkchef.service.reading.outline import document_of
from tests.support import layouts
from tests.support.drawings import HEIGHT, WIDTH, at, markdown, rows, text_of, words_of
from tests.support.expectations import document_at, misses


@pytest.mark.parametrize("seed", range(5 * len(layouts.KINDS)))
def test_a_generated_layout_is_read_right(tmp_path, seed):
    _, data, entry = layouts.make(seed)
    (path := tmp_path / "generated.pdf").write_bytes(data)

    assert entry
    assert misses(entry, [document_at(path)]) == []


def test_lines_stay_rows_of_their_own_where_nothing_shows_which_record_they_are_of():
    picture = """
Date         Details               Paid out
01/02/2025   Bus fare                  2.80
             Harbour Cafe
             Ref 4471                  4.20
             City Water
             Ref 9920                 31.00
"""
    details = [row[1] for row in rows(markdown(picture))[1:]]

    assert details == ["Bus fare", "Harbour Cafe", "Ref 4471", "City Water", "Ref 9920"]


def test_joined_lines_keep_their_break_in_the_cell():
    picture = """
No    Description          Total
1     Hinge with a         31.00
      spring
2     Latch                 4.00
"""
    [table] = lay_out(words_of(picture), WIDTH, HEIGHT)

    assert table.rows[1].cells == ["1", "Hinge with a\nspring", "31.00"]


@pytest.mark.parametrize(
    "leader", ["Nails.................4.00", "Nails . . . . . . . . 4.00", "Nails ……………………………… 4.00"]
)
def test_dots_that_lead_to_an_amount_are_no_text(leader):
    assert markdown(leader) == "Nails  4.00"


def test_dashes_beside_text_and_an_ellipsis_are_text():
    assert markdown("Name ________ and so... -----") == "Name ________ and so... -----"


@pytest.mark.parametrize("offset", [0, 6])
def test_an_address_at_the_right_is_read_apart_from_the_fields_beside_it(offset):
    fields = at(20, "Number:   4471\nDate:     04/03/2025\nTerms:    Net 30\nOrder:    K-17")
    address = at(
        20 + offset, "\n".join(" " * 50 + line for line in ["Acme Trading", "12 Mill Road", "10115 Berlin"])
    )

    assert text_of(fields, address).split("\n\n") == [
        "Number:  4471\nDate:  04/03/2025\nTerms:  Net 30\nOrder:  K-17",
        "Acme Trading\n12 Mill Road\n10115 Berlin",
    ]


def test_small_labels_are_not_torn_from_their_larger_values():
    pairs = [("Reference", "Blue folder"), ("Customer", "Acme Trading"), ("Amounts in", "Euro")]
    words = [Word(label, 0, 22 + 14 * line, 40, 28 + 14 * line) for line, (label, _) in enumerate(pairs)]
    words += [Word(value, 100, 20 + 14 * line, 160, 30 + 14 * line) for line, (_, value) in enumerate(pairs)]

    assert rows(text_of(words))[1:] == list(map(list, pairs))


def test_a_table_is_not_torn_where_two_columns_have_the_same_dashes():
    picture = """
Segment       North      South       East       West
Retail         12.5          —          —        3.0
Trade           7.0        1.5          —          —
Other           2.0          —          —        4.5
"""
    assert [len(row) for row in rows(markdown(picture))] == [5] * 4


FIRST_PAGE = """
*Pos   *Description          *Amount
1      Paint the hall         110.00
2      Paint the stairs       210.00
3      Replace the gutter     940.00
"""


def read_pages(*pictures):
    pages = [
        Page(number=number, blocks=lay_out(words_of(each), WIDTH, HEIGHT))
        for number, each in enumerate(pictures, 1)
    ]
    return document_of(carry_headers(pages), TextFormat.MARKDOWN, is_printed=True)


def test_a_row_that_a_page_break_cuts_is_whole_and_cited_on_the_page_of_each_word():
    second = """
*Pos   *Description          *Amount
       and its brackets
4      Final cleaning          85.00
"""
    document = read_pages(FIRST_PAGE, second)

    row = document.pages[0].blocks[0].rows[-1]
    assert row.cells == ["3", "Replace the gutter\nand its brackets", "940.00"]
    assert rows(write(document.pages[1].blocks))[1:] == [["4", "Final cleaning", "85.00"]]
    # The fourth line of the first page, and the second of the second.
    places = [
        (page_of(row, 1, start), round(box_of(row, 1, start, start + 3)[1] * HEIGHT)) for start in (0, 19)
    ]
    assert places == [(1, 56), (2, 32)]


@pytest.mark.parametrize(
    ("name", "rest", "is_returned"),
    [
        ("Balance brought forward", "REF 4471", True),
        ("Balance brought forward", "from last month", False),
        ("Parking at the harbour", "REF 4471", False),
    ],
)
def test_a_line_under_a_sum_brought_forward_is_the_rest_of_the_last_record(name, rest, is_returned):
    heads = "*Date        *Details                    *Amount\n"
    first = f"""{heads}01/02/2025   Bus fare                       2.80
             REF 1188
02/02/2025   City Water                    31.00
             {name.replace("brought", "carried"):<30}33.80"""
    second = f"""{heads}             {name:<30}33.80
             {rest}
03/02/2025   Harbour Cafe                   4.20
             REF 9920
04/02/2025   Keys                           9.00"""
    document = read_pages(first, second)

    record, brought = document.pages[0].blocks[0].rows[-2], document.pages[1].blocks[0].rows[1]
    assert (record.cells[1] == f"City Water\n{rest}", brought.cells[1] == name) == (is_returned, is_returned)
    assert page_of(record, 1, len("City Water\n")) == 1 + is_returned


def test_a_groups_label_at_the_top_of_a_page_is_not_the_rest_of_a_row():
    second = """
*Pos   *Description          *Amount
Roof
4      Final cleaning          85.00
"""
    assert rows(read_pages(FIRST_PAGE, second).text)[3] == ["3", "Replace the gutter", "940.00"]


def test_an_empty_cell_at_the_top_of_a_page_stays_empty_unless_its_column_has_merged_cells():
    second = """
*Pos   *Description          *Amount
       Final cleaning          85.00
5      Keys                     9.00
"""
    assert rows(read_pages(FIRST_PAGE, second).text)[5] == ["", "Final cleaning", "85.00"]


def test_a_line_at_the_top_of_a_page_joins_no_row_where_such_lines_were_left_apart():
    first = """
*Date        *Details              *Amount
01/02/2025   Bus fare                 2.80
             Harbour Cafe
             Ref 4471                 4.20
"""
    second = """
*Date        *Details              *Amount
             City Water
             Ref 9920                31.00
"""
    assert ["", "Ref 4471", "4.20"] in rows(read_pages(first, second).text)


def test_labels_that_recur_for_each_record_are_a_tables_column():
    record = "Ida Voss        Paid:     9.00\nVan hit gate    Due:      1.00\nIn the yard\n"

    assert "| Ida Voss | Paid: | 9.00 |" in markdown(record * 3)


@pytest.mark.parametrize(
    "total", ["", "Total" + " " * 29 + "93.00", " " * 10 + "*Total" + " " * 17 + "*93.00"]
)
def test_a_detail_line_does_not_join_the_next_record_for_standing_a_little_closer_to_it(total):
    lines = [at(20, "*Claim    *Insured                *Paid")]
    for number, name in enumerate(["Acme Foods", "Birch Cars", "Cole Sons"]):
        lines.append(at(36 + 26 * number, f"CL-10{number}    {name:24}31.00"))
        lines.append(at(50 + 26 * number, f"          Fire {name[0]}"))

    insured = [row[1] for row in rows(text_of(*lines, at(116, total)))[1:5]]

    assert insured == ["Acme Foods", "Fire A", "Birch Cars", "Fire B"]


def test_lines_stay_apart_where_dates_and_amounts_may_stand_on_last_lines():
    picture = "*Date        *Details              *Paid out\n" + "".join(
        f"             Card {name}\n01/02/2025   Shop {name}                    2.80\n" for name in "ABCDEF"
    )

    details = [row[1] for row in rows(markdown(picture))[1:]]

    assert details == [f"{kind} {name}" for name in "ABCDEF" for kind in ("Card", "Shop")]


def test_an_address_is_read_apart_from_a_shorter_block_at_its_right():
    picture = """
Ship to                      Invoice no. 4471
Birch Motors                 Dated in May
12 Dock Road                 Terms Net 30
Hull HU1 2CD
"""
    assert markdown(picture).split("\n\n") == [
        "Ship to\nBirch Motors\n12 Dock Road\nHull HU1 2CD",
        "Invoice no. 4471\nDated in May\nTerms Net 30",
    ]


def test_cards_whose_lines_start_with_the_same_words_are_read_one_after_the_other():
    picture = """
Claim K-17                   Claim K-18
Insured Acme                 Insured Birch
Status Open                  Status Closed
"""
    assert markdown(picture).split("\n\n") == [
        "Claim K-17\nInsured Acme\nStatus Open",
        "Claim K-18\nInsured Birch\nStatus Closed",
    ]


def test_a_sum_and_a_word_of_its_width_are_not_taken_for_typewriter_text():
    assert text_of([Word("$0", 100, 20, 108.9, 27), Word("AT", 114.9, 20, 123.6, 27)]) == "$0  AT"


def test_a_column_of_labels_without_a_head_stays_one_though_stray_texts_reach_into_it():
    lines = ["*Claim  *Description                                  *Paid"]
    for number in range(4):
        lines.append(f"K-1{number}    Shed{' ' * (18 - number)}Long Acre Lane East{'e' * 2 * number}")
        lines += [f"        Knee{label:>32}          10.00" for label in ("Reserves", "Payments")]
    lines.append("K-20    A long address that runs on under the labels")
    lines.append(f"        Knee{'Reserves':>32}          10.00")

    assert markdown("\n".join(lines)).count("| Payments |") == 4


def test_a_title_with_a_number_is_no_header_of_the_fields_under_it():
    picture = """
*Invoice        *No. 471102
Currency:       EUR
Delivered:      05.03.2018
"""
    assert markdown(picture) == "Invoice  No. 471102\nCurrency:  EUR\nDelivered:  05.03.2018"
