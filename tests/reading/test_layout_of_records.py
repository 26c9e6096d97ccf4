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
