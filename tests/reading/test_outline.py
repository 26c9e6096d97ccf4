"""The one definition of a label, a sum, a fragment, a running header and a table that goes on."""

import pytest

from chunkchef.service.documents import Role, RowIndex, Table
from chunkchef.service.reading.outline.phrases import is_prose, may_be_label
from tests.support.texts import document_of, pipe_table, read_text, trips

NAMES = ["Route", "Miles", "Fuel"]
SENTENCE = "The goods remain our property until they are paid for in full."


def rows_of(document):
    return list(RowIndex(document.blocks).rows.values())


def row_with(document, text):
    return [row for row in rows_of(document) if text in row.cells][-1]


def above(document, text):
    return [row.cells[0] for row in RowIndex(document.blocks).above(row_with(document, text))]


def among_trips(*rows):
    return document_of(pipe_table(NAMES, [*trips(0, 8), *rows, *trips(8, 8)]))


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (("Total", "12.5", "4"), Role.SUM),
        (("Übertrag", "12.5", ""), Role.SUM),
        (("期末余额", "12.5", ""), Role.SUM),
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
    assert table.has_day_groups == has_day_groups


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
    assert {row.role for row in rows_of(read_text("a.txt", "Taxi to town 12.50\n" * count))} == {role}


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
