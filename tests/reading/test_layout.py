import random
from collections import Counter

import pytest

from chunkchef.service.documents import Page, unpack_boxes, write
from chunkchef.service.reading import plain_blocks
from chunkchef.service.reading.layout import Word, carry_headers, lay_out
from tests.support.drawings import EM, HEIGHT, WIDTH, markdown, rows, text_of, words_of


def pages(*pictures):
    laid_out = [lay_out(words_of(picture), WIDTH, HEIGHT) for picture in pictures]
    return [Page(number=number, blocks=blocks) for number, blocks in enumerate(laid_out, 1)]


def boxed_words(page):
    lines = [row for block in page.blocks for row in block.rows]
    return [
        (row.cells[box.cell][box.start : box.end], box[3:])
        for row in lines
        for box in unpack_boxes(row.boxes)
    ]


def test_empty_cells_stay_empty_and_a_column_may_be_wholly_empty():
    assert rows(
        markdown("""
Date         Details        Debit     Credit    Note      Balance
01/02/2025   Rent          900.00                        1,100.00
03/02/2025   Refund                    25.50             1,125.50
""")
    ) == [
        ["Date", "Details", "Debit", "Credit", "Note", "Balance"],
        ["01/02/2025", "Rent", "900.00", "", "", "1,100.00"],
        ["03/02/2025", "Refund", "", "25.50", "", "1,125.50"],
    ]


def test_debits_and_credits_stay_apart_under_headers_that_run_together():
    assert rows(
        markdown("""
Date          Debit Credit      Balance
01/02/2025     9.00               11.00
03/02/2025            2.50        13.50
""")
    ) == [
        ["Date", "Debit", "Credit", "Balance"],
        ["01/02/2025", "9.00", "", "11.00"],
        ["03/02/2025", "", "2.50", "13.50"],
    ]


def test_a_value_centred_beside_two_lines_of_text_stays_with_them():
    words = [*words_of("Hosting for the\nsecond quarter"), Word("90.00", 300, 26, 325, 36)]

    assert rows(text_of(words))[1:] == [["Hosting for the second quarter", "90.00"]]


def test_numbers_set_right_go_under_headers_set_left():
    assert rows(
        markdown("""
State     Paid miles               Free miles
Ohio                     1,200.5                     3.0
Iowa                        17.0                    12.5
""")
    ) == [["State", "Paid miles", "Free miles"], ["Ohio", "1,200.5", "3.0"], ["Iowa", "17.0", "12.5"]]


def test_wrapped_cells_and_a_header_of_two_lines_are_joined():
    assert rows(
        markdown("""
No    Description                    Unit      Line
                                    price     total
1     Stainless hinge with a         3.10     31.00
      spring, left hand
2     Latch                          2.00      4.00
      Serial AB-17
""")
    ) == [
        ["No", "Description", "Unit price", "Line total"],
        ["1", "Stainless hinge with a spring, left hand", "3.10", "31.00"],
        ["2", "Latch Serial AB-17", "2.00", "4.00"],
    ]


def test_a_statement_whose_amounts_stand_on_a_rows_last_line():
    assert rows(
        markdown("""
Date         Details               Paid out
01/02/2025   Card payment
             Harbour Cafe              4.20
             Direct debit
             City Water               31.00
""")
    )[1:] == [["01/02/2025", "Card payment Harbour Cafe", "4.20"], ["", "Direct debit City Water", "31.00"]]


@pytest.mark.parametrize("values_at", [0, 0.5, 1], ids=["top", "middle", "bottom"])
def test_rows_are_found_wherever_values_stand_beside_a_wrapped_cell(values_at):
    words, top = words_of("Code      Description          Amount"), 38
    expected = [["Code", "Description", "Amount"]]
    for number, lines in enumerate([2, 1, 3, 4, 1, 2]):
        texts = [f"Part{'ABCD'[line]}" for line in range(lines)]
        words += [
            Word(text, 50, top + 12 * line, 80, top + 12 * line + EM) for line, text in enumerate(texts)
        ]
        y = top + 12 * (lines - 1) * values_at
        words += [Word(f"K-{number}", 0, y, 15, y + EM), Word(f"{number}.50", 167, y, 187, y + EM)]
        expected.append([f"K-{number}", " ".join(texts), f"{number}.50"])
        top += 12 * lines + 4

    assert rows(text_of(words)) == expected


def test_a_currency_sign_at_the_far_left_of_its_cell_stays_with_its_amount():
    assert rows(
        markdown("""
Account          This year      Last year
Sales          $     1,200    $       900
Returns               (15)            (7)
""")
    )[1:] == [["Sales", "$ 1,200", "$ 900"], ["Returns", "(15)", "(7)"]]


def test_a_group_label_is_a_row_with_only_its_first_cell():
    assert [
        row[0]
        for row in rows(
            markdown("""
No    State        Paid     Total
Unit 118
1     Ohio          5.0       5.0
Unit 560                Continued
1     Iowa          7.0       9.0
""")
        )
        if not any(row[1:])
    ] == ["Unit 118", "Unit 560 Continued"]


def test_a_table_without_a_header_does_not_make_one_of_its_first_row():
    assert rows(markdown("Hinge     2     6.20\nLatch     1     2.00"))[0] == ["", "", ""]


def test_two_tables_one_under_the_other_keep_their_own_columns():
    text = markdown("""
Order       Customer       Placed
7731        Contoso        01/02/2025

Qty    Item                    Price      Total
2      Hinge                    3.10       6.20
""")

    assert [len(row) for row in rows(text)] == [3, 3, 4, 4]


def test_addresses_side_by_side_stay_apart_and_labels_keep_their_values():
    assert markdown("""
Bill to                    Ship to                Number:    INV-7
Northwind Traders          Fabrikam GmbH          Date:      01/02/2025
12 Harbour Road            Lindenstraße 4         Terms:     Net 30
Springfield, IL 62704      10969 Berlin
""").split("\n\n") == [
        "Bill to\nNorthwind Traders\n12 Harbour Road\nSpringfield, IL 62704",
        "Ship to\nFabrikam GmbH\nLindenstraße 4\n10969 Berlin",
        "Number:  INV-7\nDate:  01/02/2025\nTerms:  Net 30",
    ]


def test_a_table_of_addresses_is_not_taken_apart():
    assert rows(
        markdown("""
Company          Street               Town
Northwind        12 Harbour Road      10969 Berlin
Fabrikam         4 Mill Lane          20095 Hamburg
Contoso          77 Station Road      80331 München
""")
    )[2] == ["Fabrikam", "4 Mill Lane", "20095 Hamburg"]


def test_columns_of_prose_are_read_one_after_the_other():
    left = [
        "The ship left the harbour at",
        "dawn with a cargo of timber",
        "and reached the strait by the",
        "end of the second day at sea.",
    ]
    right = [
        "There it waited for the tide",
        "until the pilot came aboard",
        "and took it through the narrow",
        "channel to the inner docks.",
    ]
    title = "*A report on the voyage that runs across both of the columns"

    text = markdown(
        "\n".join([title, "", *[f"{one:<34}{other}" for one, other in zip(left, right, strict=True)]])
    )

    assert text.split("\n\n") == [f"### {title[1:]}", "\n".join(left), "\n".join(right)]


def test_a_numbered_list_is_not_a_table():
    assert markdown("1.   Weigh the pallet\n2.   Seal it") == "1.  Weigh the pallet\n2.  Seal it"


def test_large_type_is_a_heading():
    words = [Word("Statement", 0, 0, 90, 18), *words_of("\n\n\nThree plain words")]

    assert text_of(words) == "# Statement\n\nThree plain words"


def test_phrases_of_a_skewed_scan_are_levelled_and_keep_their_boxes():
    slope = 0.04
    cells = [["Item name", "Net | gross"], ["Brass hinge", "3.10"], ["Steel latch", "2.00"]]
    words = [
        Word(text, x, 20 + 14 * line + slope * x, x + 50, 30 + 14 * line + slope * x)
        for line, row in enumerate(cells)
        for x, text in zip((0, 400), row, strict=True)
    ]

    page = Page(number=1, blocks=lay_out(words, WIDTH, HEIGHT, slope=slope))

    assert (
        write(page.blocks)
        == "| Item name | Net \\| gross |\n|---|---|\n| Brass hinge | 3.10 |\n| Steel latch | 2.00 |"
    )
    assert [box[1] * HEIGHT for _, box in boxed_words(page)] == pytest.approx([word.top for word in words])


FIRST_PAGE = """
Date         Details        Debit     Credit     Balance
01/02/2025   Rent          900.00               1,100.00
03/02/2025   Refund                    25.50    1,125.50



Page 1
"""


@pytest.mark.parametrize("row_count", [1, 3])
def test_a_table_keeps_its_header_over_page_breaks_though_a_column_is_empty_there(row_count):
    later = "Statement\n\n\n\n" + "04/02/2025   Interest                   1.00    1,126.50\n" * row_count
    before = pages(FIRST_PAGE, later, later)

    after = carry_headers(before)

    for old, new in zip(before[1:], after[1:], strict=True):
        assert rows(write(new.blocks)) == [
            ["Date", "Details", "Debit", "Credit", "Balance"],
            *[["04/02/2025", "Interest", "", "1.00", "1,126.50"]] * row_count,
        ]
        assert boxed_words(new) == boxed_words(old)


def test_another_table_on_the_next_page_is_not_given_the_header():
    before = pages(FIRST_PAGE, "    Hinge            2           6.20\n    Latch            1           2.00")

    assert carry_headers(before) == before


def test_a_header_is_carried_in_text_without_positions():
    first = Page(
        number=1, blocks=plain_blocks.table(["Item", "Price"], [["Hinge", "3.10"], ["Bolt", "0.10"]])
    )
    second = Page(number=2, blocks=plain_blocks.table([], [["Latch", "2.00"]]))

    assert write(carry_headers([first, second])[1].blocks) == "| Item | Price |\n|---|---|\n| Latch | 2.00 |"


def random_words(chance):
    texts = [
        "Total",
        "and",
        "12.50",
        "7",
        "$",
        "•",
        "-",
        "---",
        "|",
        "#",
        "Date:",
        "שלום",
        "合計",
        "a long run of words",
        "\\",
    ]
    columns = [chance.randint(0, 550) for _ in range(chance.randint(1, 8))]
    jitter, filled = chance.choice([0, 1, 8]), chance.random()
    words, top = [], 0.0
    for _ in range(chance.randint(0, 30)):
        top += chance.choice([5, 12, 12, 16, 40])
        bold, em = chance.random() < 0.2, chance.choice([10, 10, 10, 18, 0])
        for column in columns:
            left = column + chance.randint(0, jitter)
            while chance.random() < 0.8 * filled:
                text, y = chance.choice(texts), top + chance.randint(0, jitter)
                words.append(
                    Word(text, left, y, left + len(text) * chance.choice([5, 5, 5, 0]), y + em, bold)
                )
                left = words[-1].right + chance.choice([3, 3, 5, 9])
    return words


@pytest.mark.parametrize("seed", range(10))
def test_every_word_is_placed_and_keeps_its_box(seed):
    chance = random.Random(seed)
    for _ in range(30):
        words = random_words(chance)
        rules = [(0, y, WIDTH, y) for y in chance.sample(range(HEIGHT), chance.choice([0, 20]))]
        rules += [(x, 0, x, HEIGHT) for x in chance.sample(range(WIDTH), chance.choice([0, 5]))]

        page = Page(number=1, blocks=lay_out(words, WIDTH, HEIGHT, rules))

        placed = sorted(
            (text, round(box[0] * WIDTH, 1), round(box[1] * HEIGHT, 1)) for text, box in boxed_words(page)
        )
        given = sorted((word.text, word.left, word.top) for word in words)
        # Only a cell that spans others is written more than once.
        assert set(placed) == set(given)
        assert not Counter(given) - Counter(placed)
        text = write(page.blocks)
        assert Counter(filter(str.isalnum, text)) == Counter(
            filter(str.isalnum, "".join(word for word, _, _ in placed))
        )
        assert sorted(word for each in carry_headers([page, page]) for word in boxed_words(each)) == sorted(
            boxed_words(page) * 2
        )
