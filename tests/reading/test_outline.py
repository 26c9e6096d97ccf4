"""The one definition of a label, a sum, a fragment, a running header and a table that goes on."""

import pytest

from chunkchef.service.documents import Role, RowsById, Table
from chunkchef.service.reading.outline.text_kinds import is_prose, may_be_label
from tests.support.texts import document_of, pipe_table, read_text, trips

NAMES = ["Route", "Miles", "Fuel"]
SENTENCE = "The goods remain our property until they are paid for in full."


def rows_of(document):
    return list(RowsById(document.blocks).rows.values())


def row_with(document, text):
    return [row for row in rows_of(document) if text in row.cells][-1]


def above(document, text):
    return [row.cells[0] for row in RowsById(document.blocks).above(row_with(document, text))]


def among_trips(*rows):
    return document_of(pipe_table(NAMES, [*trips(0, 8), *rows, *trips(8, 8)]))


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (("Total", "12.5", "4"), Role.SUM),
        (("Übertrag", "12.5", ""), Role.SUM),
        (("期末余额", "12.5", ""), Role.SUM),
        (("Ending balance on 8/11", "12.5", ""), Role.SUM),
        (("Unit 118 total", "12.5", ""), Role.SUM),
        (("Total Care shampoo", "12.5", "4"), Role.RECORD),
        (("Tax invoice", "12.5", "4"), Role.RECORD),
        (("Route 99", "12.5", ""), Role.RECORD),
        (("Northern fleet", "", ""), Role.LABEL),
        (("Route 99", "", ""), Role.FRAGMENT),
        (("by way of the coast", "", ""), Role.FRAGMENT),
        ((SENTENCE, "", ""), Role.FRAGMENT),
        (tuple(NAMES), Role.HEADER),
    ],
)
def test_a_rows_role_in_its_table(cells, role):
    assert rows_of(among_trips(cells))[9].role is role


@pytest.mark.parametrize(("count", "role"), [(3, Role.LABEL), (4, Role.FRAGMENT)])
def test_more_than_three_lone_cells_in_a_row_are_no_labels(count, role):
    assert row_with(among_trips(*[("North", "", "")] * count), "North").role is role


@pytest.mark.parametrize(("lines", "role"), [(3, Role.FRAGMENT), (4, Role.RECORD)])
def test_a_row_without_an_amount_is_a_fragment_unless_few_have_one(lines, role):
    record = [("Ref", "Details", "")] * (lines - 1) + [("", "More", "4.50")]
    assert row_with(document_of(pipe_table(["No", "Text", "Sum"], record * 10)), "Details").role is role


@pytest.mark.parametrize(
    ("dates", "has_day_groups"),
    [
        ([f"{day}.3." for day in range(1, 10)] + [""], True),
        ([f"{day}.3." for day in range(1, 11)] + [""], False),
        (["1.3.", "", "1.3.", "2.3.", "3.3.", "4.3."], True),
        (["1.3.", "", "1.3.", "2.3.", "3.3."], False),
        (["1041", "", "1042", ""], False),
    ],
)
def test_a_date_is_printed_once_a_day_if_enough_rows_lack_it_and_few_repeat_it(dates, has_day_groups):
    [table] = document_of(
        pipe_table(["Date", "Text", "Sum"], [(day, "Shop", "4.50") for day in dates])
    ).blocks
    assert (table.day_column == 0) == has_day_groups


@pytest.mark.parametrize(
    ("line", "expected"),
    [("word " * 5, False), ("word " * 6, True), ("word " * 13 + "7", False), ("word " * 14 + "7", True)],
)
def test_prose_has_many_words_and_few_figures(line, expected):
    assert is_prose(line) == expected


@pytest.mark.parametrize(("ending", "most"), [("x", 120), (".", 40)])
def test_a_label_is_short(ending, most):
    assert [may_be_label("X" * size + ending) for size in (most - 1, most)] == [True, False]


@pytest.mark.parametrize(("count", "role"), [(19, Role.TEXT), (20, Role.RECORD), (21, Role.RECORD)])
def test_twenty_short_lines_are_a_list(count, role):
    assert {row.role for row in rows_of(read_text("a.txt", "Taxi to town 12\n" * count))} == {role}


def test_a_running_header_is_furniture_from_its_second_page_and_a_page_number_always():
    pages = [f"# Report\n\n{pipe_table(NAMES, trips(at, 9))}\n\nPage {at}" for at in (1, 20)]
    roles = [row.role for row in rows_of(document_of(*pages)) if len(row.cells) == 1]
    assert roles == [Role.HEADING, Role.FURNITURE, Role.FURNITURE, Role.FURNITURE]


@pytest.mark.parametrize(("lines", "role"), [(11, Role.FURNITURE), (12, Role.LABEL)])
def test_only_the_first_twelve_lines_of_a_page_may_be_its_header(lines, role):
    pages = [f"{name}{SENTENCE}\n" * lines + f"Copy\n\n{pipe_table(NAMES, trips(0, 9))}" for name in "AB"]
    assert row_with(document_of(*pages), "Copy").role is role


@pytest.mark.parametrize(
    ("between", "names", "goes_on"),
    [
        ("", NAMES, True),
        ("", NAMES[::-1], True),
        (SENTENCE, NAMES, True),
        (pipe_table(["Firm", "Copy"], [("A", "B")] * 3), NAMES, True),
        (pipe_table(["Firm", "Copy"], [("A", "B")] * 4), NAMES, False),
        ("## Other fleet", NAMES, False),
        ("", ["Route", "Miles", "Toll"], False),
    ],
)
def test_a_table_goes_on_under_the_same_header_unless_something_else_has_begun(between, names, goes_on):
    document = document_of(pipe_table(NAMES, trips(0, 9)), f"{between}\n\n{pipe_table(names, trips(9, 9))}")
    first, *_, last = (block for block in document.blocks if isinstance(block, Table))
    assert (first.id == last.id) == goes_on


@pytest.mark.parametrize(("lines", "headings"), [(2, ["Acme"]), (3, [])])
def test_a_letterhead_ends_the_headings_of_the_pages_before(lines, headings):
    document = document_of(f"# Acme\n\n{SENTENCE}", "Globex\n" * lines + f"\nNow: {SENTENCE}")
    assert above(document, f"Now: {SENTENCE}") == headings


def bill(title, first):
    return f"{title}\n\n{pipe_table(NAMES, [*trips(first, 9), ('Total', '', '99')])}"


@pytest.mark.parametrize(
    ("first", "second", "titles"),
    [
        ("# Alder Ltd\n\nInvoice 31", "### Birch Ltd\n\nBill 7", ["Bill 7", "Birch Ltd"]),
        ("# Alder Ltd\n\nInvoice 31", "Birch Ltd\nBill 7", ["Bill 7", "Birch Ltd"]),
        ("Invoice 31", f"Bill 7\n\n{SENTENCE}", []),
        ("Invoice 31\nAlder Ltd", "Birch Ltd", ["Birch Ltd"]),
        ("# Fleet\n\nNorth", "South", ["South", "Fleet"]),
        ("# Fleet\n\nUnit 1", "Unit 2\nDiesel", ["Diesel", "Unit 2", "Fleet"]),
        ("# Fleet\n\n## North", "## South\n\nDiesel", ["Diesel", "South", "Fleet"]),
    ],
)
def test_titles_over_a_like_table_after_a_total_replace_the_earlier_ones(first, second, titles):
    assert above(document_of(bill(first, 0), bill(second, 20)), "Route 25") == titles


@pytest.mark.parametrize(
    ("total", "labels"), [("Total", []), ("Page total", ["North"]), ("Übertrag", ["North"])]
)
def test_a_total_ends_a_table_and_a_sum_that_is_carried_on_does_not(total, labels):
    pages = [bill("North", 0).replace("Total", total), bill(SENTENCE, 20)]
    assert above(document_of(*pages), "Route 25") == labels


def test_a_line_of_a_labels_kind_ends_it_though_it_stands_on_the_page_before():
    first = f"Invoice 31\nAlder Ltd\n\n{pipe_table(NAMES, trips(0, 9))}\n\nInvoice 32"
    assert above(document_of(first, bill("Birch Ltd", 20)), "Route 25") == ["Birch Ltd"]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([("Total North", "9.5", "")], ["Europe"]),
        ([("Total North", "9.5", ""), ("South", "", "")], ["South", "Europe"]),
        ([("Total North", "9.5", ""), ("Asia", "", ""), ("East", "", "")], ["East", "Asia"]),
        ([("Subtotal", "9.5", "")], ["North", "Europe"]),
        ([("North carried forward", "9.5", "")], ["North", "Europe"]),
        ([("eBay sales", "", "")], ["eBay sales", "Europe"]),
    ],
)
def test_a_group_ends_at_the_next_label_or_at_a_total_that_names_it(rows, labels):
    table = [("Europe", "", ""), ("North", "", ""), *trips(0, 9), *rows, *trips(20, 9)]
    assert above(document_of(pipe_table(NAMES, table)), "Route 25") == labels


@pytest.mark.parametrize("first_cell", ["Account 4000", ""])
@pytest.mark.parametrize(("total", "role"), [("Total", Role.LABEL), ("Route 9", Role.FRAGMENT)])
def test_rows_without_figures_that_open_each_summed_group_are_labels(first_cell, total, role):
    entries = [("1 May", "Shop", "3", "4.50")] * 9
    groups = [
        [(first_cell, name, "", ""), *entries, (total, "", "27", "40.50")] for name in ("Sales", "Rent")
    ]
    document = document_of(pipe_table(["Date", "Text", "Qty", "Sum"], groups[0] + groups[1]))
    assert row_with(document, "Rent").role is role


def test_a_line_above_the_column_names_of_a_plain_report_labels_its_lines():
    def account(number):
        lines = [f"01.03.26  Shop {number}-{at}    4.50" for at in range(30)]
        return "\n".join(
            [f"Account {number}\n", "DATE      TEXT        AMOUNT", "--------  ----------  ------", *lines]
        )

    document = read_text("a.txt", f"{account(1)}\n\n{account(2)}")
    assert above(document, "01.03.26  Shop 2-29    4.50")[2:] == ["Account 2"]


@pytest.mark.parametrize(
    ("before", "day_column"), [([], 0), (["17"], 1), (["Ann"], None), (["17", "18"], None)]
)
def test_only_a_running_number_may_stand_before_the_days_date(before, day_column):
    rows = [(*before, day, "Shop", "4.50") for day in ("1.3.", "", "", "2.3.", "")]
    [table] = document_of(pipe_table([*"ABCDE"][: len(rows[0])], rows)).blocks
    assert table.day_column == day_column


def test_groups_that_their_totals_have_ended_leave_the_outermost_in_force():
    def labels(*names):
        return [(name, "", "") for name in names]

    totals = [("Total North", "9.5", ""), ("Total Europe", "9.5", "")]
    rows = [
        *labels("World", "Europe", "North"),
        *trips(0, 9),
        *totals,
        *labels("Asia", "East"),
        *trips(20, 9),
    ]
    assert above(document_of(pipe_table(NAMES, rows)), "Route 25") == ["East", "Asia", "World"]


@pytest.mark.parametrize(("noted", "role"), [(4, Role.LABEL), (5, Role.FRAGMENT)])
def test_lone_cells_below_most_records_are_notes(noted, role):
    rows = [row for at in range(8) for row in (*trips(at, 1), *[("Note: late", "", "")] * (at < noted))]
    assert row_with(document_of(pipe_table(NAMES, rows)), "Note: late").role is role


@pytest.mark.parametrize(
    ("total", "label"), [("Total North", "North"), ("Total", "Late"), ("Total North and Late", "Late")]
)
def test_a_lone_cell_between_a_label_and_the_total_that_names_it_is_a_note(total, label):
    rows = [("North", "", ""), *trips(0, 9), ("Late", "", ""), *trips(20, 9), (total, "9.5", "")]
    assert above(document_of(pipe_table(NAMES, rows)), "Route 25") == [label]
