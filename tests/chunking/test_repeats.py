"""What a chunk repeats is true of its rows, and they lack nothing that they stand under."""

import re
from pathlib import Path

import pytest

from chunkchef.service.chunking import halve
from chunkchef.service.jobs.planning import HOSTED_BUDGET
from tests.support.texts import (
    chunks_of,
    document_of,
    holding,
    pipe_header,
    pipe_table,
    read_file,
    rows_in,
    trips,
)

CASES = Path(__file__).parents[1] / "reading" / "cases"
NAMES = ["State", "Miles", "Fuel"]
HEADER = pipe_header(*NAMES)
SENTENCE = "The goods remain our property until they are paid for in full."


def quarters(chunks):
    for _ in range(2):
        chunks = [half for chunk in chunks for half in halve(chunk) or [chunk]]
    return chunks


def firms(count):
    return [(f"Firm {chr(97 + at // 26)}{chr(97 + at % 26)}", at, 5) for at in range(count)]


@pytest.mark.parametrize("label", ["Unit {}", "**Unit {}**", "### Unit {}"])
def test_a_line_above_a_table_follows_its_rows_and_no_others(label):
    groups = [f"{label.format(unit)}\n\n{pipe_table(NAMES, trips(unit, 50))}" for unit in (100, 200)]
    chunks = chunks_of(document_of("\n\n".join(groups)), 256)
    assert all("Unit 100" in text for text in holding(chunks, "Route 149"))
    assert all("Unit 200" in text and "Unit 100" not in text for text in holding(chunks, "Route 249"))


@pytest.mark.parametrize("line", ["Payments out 71,199.42", "Total", "and the rest", SENTENCE])
def test_a_stray_line_above_a_table_is_no_label(line):
    chunks = chunks_of(document_of(f"{line}\n\n{pipe_table(NAMES, trips(0, 60))}"), 256)
    assert chunks[-1].text.startswith(HEADER)


@pytest.mark.parametrize("budget", range(256, 700, 37))
@pytest.mark.parametrize("in_table", [True, False])
@pytest.mark.parametrize(
    "running", ["Fuel tax copy", pipe_table(["Northline", "Mileage"], [("A-7", "Copy")])]
)
def test_a_label_outlasts_page_breaks_and_running_headers(budget, in_table, running):
    def page(number, line, rows):
        return f"# Mileage\n\n{running}\n\n{line}{pipe_table(NAMES, rows)}\n\n{SENTENCE}\n\nPage {number}"

    label = [("Unit 118", "", "")] if in_table else []
    first = page(1, "" if in_table else "Unit 118\n\n", label + trips(0, 30))
    chunks = chunks_of(document_of(first, page(2, "", trips(30, 30)), page(3, "", trips(60, 30))), budget)
    for text in holding(chunks, "| Route"):
        assert "Unit 118" in text[: text.index("| Route")]
        assert f"{HEADER}\n{HEADER}" not in text
        assert not text.endswith(HEADER)


def test_a_group_and_its_subgroup_both_follow_their_rows():
    rows = [("North", "", ""), ("Unit 1", "", ""), *trips(0, 40), ("Unit 2", "", ""), *trips(40, 40)]
    last = chunks_of(document_of(pipe_table(NAMES, rows)), 256)[-1]
    assert last.text.startswith(f"Continued after: North\n\nContinued after: Unit 2\n\n{HEADER}\n")


@pytest.mark.parametrize("place", [0, 1, 7, 20])
@pytest.mark.parametrize(("rows", "lone"), [(trips(0, 90), "Route 999"), (firms(90), "Southway")])
def test_a_record_with_only_its_first_cell_filled_is_a_row_once_and_labels_nothing(rows, lone, place):
    document = document_of(pipe_table(NAMES, [*rows[:place], (lone, "", ""), *rows[place:]]))
    for chunks in (chunks_of(document, 256), quarters(chunks_of(document, 256))):
        assert len(holding(chunks, f"| {lone} |")) == 1
        # Words alone, right under the header, may as well name the first group.
        assert (lone in chunks[-1].text) == (place == 0 and lone == "Southway")


@pytest.mark.parametrize("above", [True, False])
def test_such_a_record_does_not_end_its_group_and_the_next_label_does(above):
    rows = firms(120)
    body = [*rows[:9], ("Southway", "", ""), *rows[9:60], ("Unit 560", "", ""), *rows[60:]]
    document = document_of(
        "Unit 118\n\n" * above + pipe_table(NAMES, [("Unit 118", "", "")] * (not above) + body)
    )
    for chunks in (chunks_of(document, 256), quarters(chunks_of(document, 500))):
        assert all("Unit 118" in text for text in holding(chunks, rows[59][0]))
        for text in holding(chunks, rows[-1][0]):
            assert [label in text for label in ("Unit 118", "Southway", "Unit 560")] == [False, False, True]


def test_a_list_with_only_its_first_column_filled_is_data_and_not_labels():
    document = document_of(pipe_table(NAMES, [(f"Route {number}", "", "") for number in range(200)]))
    assert sum(chunk.text.count("Route") for chunk in chunks_of(document, 256)) == 200


TITLES = {
    "smaller headings": lambda number: f"{'#' if number == 5 else '###'} Invoice INV-{number}",
    "plain lines": lambda number: f"{'# ' * (number == 5)}Invoice INV-{number}",
    "other suppliers": lambda number: (
        f"# Invoice INV-{number}" if number == 5 else f"Shop {number}x\nBill INV-{number}\n{number} May"
    ),
}


@pytest.mark.parametrize("budget", [256, 300, 420, 700])
@pytest.mark.parametrize("titles", TITLES)
def test_no_chunk_of_stacked_invoices_is_headed_by_an_earlier_invoice(titles, budget):
    def page(number):
        rows = [(f"Part of {number}x", at, "4.50") for at in range(25)]
        return (
            f"{TITLES[titles](number)}\n\n{pipe_table(['Item', 'Qty', 'Price'], rows)}\n\nTotal {number}.00"
        )

    for chunk in chunks_of(document_of(*map(page, range(1, 11))), budget):
        own = {*re.findall(r"Part of (\d+)x", chunk.text), *re.findall(r"Total (\d+)", chunk.text)}
        assert set(re.findall(r"INV-(\d+)", chunk.text)) <= own, chunk.text


def test_a_chapters_heading_holds_on_the_pages_that_go_on_from_it():
    pages = [
        f"# Chapter 3\n\n{SENTENCE}",
        *(f"### Part {name}\n\n" + f"{name}: {SENTENCE}\n" * 12 for name in "ABC"),
    ]
    assert all(chunk.text.startswith("# Chapter 3") for chunk in chunks_of(document_of(*pages), 256))


def filled_down(rows):
    first = ""
    return [[first := row[0] or first, *row[1:]] for row in rows]


@pytest.mark.parametrize("day", ["{:02}.03.2026", "{} Mar 26", "March {}", "2026-03-{:02}", "Mon {} Mar"])
def test_a_chunk_that_starts_in_mid_day_has_the_date_in_its_first_row(day):
    rows = [("" if at % 17 else day.format(at // 17 + 1), f"Shop {at}", "2.80") for at in range(120)]
    document = document_of(pipe_table(["Date", "Text", "Out"], rows))
    for chunks in (chunks_of(document, 256), quarters(chunks_of(document, 256))):
        assert [row for chunk in chunks for row in filled_down(rows_in(chunk.text))] == filled_down(rows)


def test_a_name_that_is_printed_once_is_named_above_the_table_since_a_blank_may_mean_none():
    rows = [("Ann" * (at == 0), "Leeds" * (at == 0) or "York" * (at == 3), at, "2.80") for at in range(60)]
    last = chunks_of(document_of(pipe_table(["Person", "Town", "Trip", "Fare"], rows)), 256)[-1]
    assert last.text.startswith("Continued after: Ann\n\nContinued after: York\n\n| Person")
    assert rows_in(last.text)[0][:2] == ["", ""]


@pytest.mark.parametrize("budget", [HOSTED_BUDGET, 700])
def test_every_transaction_of_a_printed_statement_has_its_date_and_no_stray_label(budget):
    document = read_file(CASES / "bank-13-pages.pdf")
    chunks = chunks_of(document, budget)

    def transactions(text):
        return [row for row in filled_down(rows_in(text)) if row[2] or row[3]]

    assert [row for chunk in chunks for row in transactions(chunk.text)] == transactions(document.text)
    assert len(holding(chunks, "Payments out")) == 1 < len(chunks)


def test_a_contract_of_22_pages_goes_whole():
    document = read_file(CASES / "contract-22-pages.pdf")
    assert [chunk.text for chunk in chunks_of(document, HOSTED_BUDGET)] == [document.text]


@pytest.mark.parametrize("first_text", ["Shop", "Opening balance"])
@pytest.mark.parametrize("is_numbered", [False, True])
def test_a_days_date_is_carried_also_from_a_balances_row_and_beside_a_running_number(first_text, is_numbered):
    rows = [
        *(("01.03.2026", first_text, "9.00"), *[("", "Monday's", "2.80")] * 40),
        *(("02.03.2026", "Balance brought forward", "7.00"), *[("", "Tuesday's", "2.80")] * 40),
    ]
    rows = [(at, *row) if is_numbered else row for at, row in enumerate(rows)]
    chunks = chunks_of(document_of(pipe_table(["No", "Date", "Text", "Sum"][-len(rows[0]) :], rows)), 256)
    dated = [row for chunk in chunks for row in filled_down(row[-3:] for row in rows_in(chunk.text))]
    assert (dated, len(chunks) > 3) == (filled_down(row[-3:] for row in rows), True)
