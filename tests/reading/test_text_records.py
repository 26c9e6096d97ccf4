"""Records in text without columns become rows with cells, and the text stays as it was."""

import random

import pytest

from chunkchef.service.documents import Markup, Role, box_of, span_of, write
from chunkchef.service.reading.text.markdown import markdown_blocks
from tests.support import pdfs
from tests.support.texts import chunks_of, document_of, pipe_table, read_file, read_text

NAMES = [f"{wood} {thing}" for wood in ("Oak", "Elm", "Ash", "Fir") for thing in ("desk", "lamp", "shelf")]


def rows_of(document, role=Role.RECORD):
    return [row for it in document.blocks if isinstance(it, Markup) for row in it.rows if row.role is role]


def texts_of(text):
    return [row.verbatim.text for row in rows_of(read_text("a.txt", text))]


def form(at, name="Ann"):
    return f"Claim no.: {at}\nName: {name}\nPaid: {at}.50"


def priced(count):
    return [f"{name} {at}.50" for at, name in enumerate(NAMES[:count], 1)]


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n\nNorth\n\n"])
def test_each_record_of_a_form_is_a_row_whose_labels_name_its_cells(gap):
    rows = rows_of(read_text("a.txt", "Name: Alder Ltd\n\n" + gap.join(map(form, range(3)))))
    assert [row.verbatim.text for row in rows] == [*map(form, range(3))]
    named = [it for it in zip(rows[1].verbatim.names, rows[1].cells, strict=True) if it[0]]
    assert named == [("Claim no.", "1"), ("Name", "Ann"), ("Paid", "1.50")]


@pytest.mark.parametrize(
    "record",
    [
        "{name}\n2 x 3.50\n7.00",
        "{name}\nwith a second line\n2 @ $3.50 $7.00",
        "{name} 7.00 A\n2 x 3.50",
        "01.03. {name}\n-7.00 487.50\nCard payment",
        "**Item:** {name}\n**Amount:** 7.00",
    ],
)
def test_the_lines_of_a_receipt_or_statement_go_with_their_own_record(record):
    records = [record.format(name=name) for name in NAMES[:4]]
    document = document_of("Corner shop\n\n" + "\n".join(records) + "\nTotal 28.00\nCash 30.00\nChange 2.00")
    assert [row.verbatim.text for row in rows_of(document)] == records


def test_the_first_record_may_lack_a_line_that_the_others_have():
    records = ["Claim no.: 0\nPaid: 0.50", *map(form, range(1, 8))]
    assert texts_of("\n".join(records)) == records


@pytest.mark.parametrize(("foot", "count"), [("Celkem 3.00\nHotově 5.00", 2), ("Jam 3.00\nTotal 6.00", 3)])
def test_the_line_with_the_sum_of_those_above_is_no_item(foot, count):
    assert len(texts_of(f"Milk 4.50\nCoupon -1.50\n{foot}")) == count


def test_words_between_records_that_have_their_own_are_joined_to_neither():
    text = "Milk 2.40\nFRUIT\nBananas\n0.5 x 2.00 1.00\nTea 3.00\n2 x 1.50\nTotal 6.40"
    assert texts_of(text) == ["Milk 2.40", "Bananas\n0.5 x 2.00 1.00", "Tea 3.00\n2 x 1.50"]
    assert [it.verbatim.text for it in rows_of(read_text("a.txt", text), Role.FRAGMENT)] == ["FRUIT"]


@pytest.mark.parametrize(
    "records",
    [
        ["Milk 2.40", "Tea 3.00\n2 @ 1.50", "Jam 3.00", "Figs 1,51 B\n0,755 kg x 2,00 EUR/kg"],
        ["Milk 3.00", "2 x 1.50\nTea 3.00", "Jam 1.00", "3 x 0.33\nFigs 0.99"],
    ],
)
def test_a_count_and_a_price_go_with_the_line_that_has_their_product(records):
    assert texts_of("\n".join([*records, "Total 9.00"])) == records


@pytest.mark.parametrize(("amount", "is_joined"), [("1.51", True), ("1.52", False)])
def test_a_product_may_be_rounded_to_a_cent(amount, is_joined):
    assert ("\n" in texts_of(f"Figs {amount}\n0.752 x 2.00\nTea 3.00\nTotal 4.51")[0]) == is_joined


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_title_above_labelled_lines_goes_with_them(gap):
    records = [f"{name}\nQty: 2\nPrice: {at}.50" for at, name in enumerate(NAMES[:4])]
    assert texts_of("Order: 7\n\n" + gap.join(records)) == records
    pages = gap.join(records).split(f"{NAMES[2]}\n")
    assert rows_of(document_of(pages[0] + NAMES[2], pages[1]))[2].cells == [NAMES[2]]


def test_words_that_may_be_titles_or_the_rest_of_values_go_with_neither_record():
    records = [f"Qty: 2\nPrice: {at}.50" for at in range(4)]
    assert texts_of("Oak\n" + "\nElm\n".join(records) + "\nAsh") == records


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_groups_label_is_no_field_of_the_record_before(gap):
    parts = ["Team: North", form(1), form(2), "Team: South", form(3), form(4)]
    assert texts_of(gap.join(parts)) == [*map(form, range(1, 5))]


def test_a_line_that_two_pages_share_by_chance_stays_in_its_record():
    records = [f"Name: {name}\nCity: York\nPaid: {at}.50" for at, name in enumerate(NAMES)]
    foot = "\n\nAll rights reserved\nCity: London"
    document = document_of(*("\n\n".join(records[at : at + 4]) + foot for at in (0, 4, 8)))
    assert [row.verbatim.text for row in rows_of(document)] == records
    assert document.blocks[-1].rows[-1].role is Role.FURNITURE


def test_words_that_two_pages_share_between_their_items_are_no_running_line():
    lines = priced(12)
    document = document_of(*("\n".join([lines[at], "no onion", *lines[at + 1 : at + 6]]) for at in (0, 6)))
    assert [it.cells for it in rows_of(document, Role.FRAGMENT)] == [["no onion"]] * 2


def test_a_running_line_within_a_record_keeps_its_place():
    pages = [
        "\n\n".join(f"Name: {name}\n\nLeeds\n\nPaid: 1{len(name)}.50" for name in NAMES[at : at + 6])
        for at in (0, 6)
    ]
    assert document_of(*pages).text == "\n\n".join(pages)


def test_lines_that_each_have_a_description_and_an_amount_are_not_paired():
    lines = [
        line for at, it in enumerate(NAMES[:4], 1) for line in (f"0{at}.03. {it} 5.00", f"{NAMES[-at]} 5.00")
    ]
    assert texts_of("\n".join(lines)) == lines


def test_items_of_one_line_and_of_two_that_take_turns_are_not_paired():
    records = [f"{name}\n2 x 3.50 7.00" if at % 2 else f"{name} 4.00" for at, name in enumerate(NAMES)]
    assert texts_of("\n".join(records)) == records


@pytest.mark.parametrize(
    "pages",
    [
        [f"Invoice no.: {at}\nBuyer: Ann\n\n{pipe_table('AB', [(1, 2)])}" for at in range(3)],
        [f"Policy: {at}\n\n" + f"Clause {at}a says so.\n\n" * 4 + f"Form: {at}" for at in range(4)],
        ["Date  Payee  Amount\n" + "\n".join(priced(6))],
        ["\n\n".join(f"Claim: {at}\n" + "\n".join(priced(2)) + "\nAgent: Ann" for at in range(3))],
    ],
    ids=["the heads of invoices", "a page's foot and the next head", "columns", "inner lists"],
)
def test_what_is_no_flat_list_stays_lines(pages):
    assert rows_of(document_of(*pages)) == []


def card(at):
    return [("Claim no.", at), ("Name", f"{NAMES[at]} | old"), ("Paid", f"{at}.50")]


@pytest.mark.parametrize(
    "text",
    [
        "\n\n".join(pipe_table(("", ""), card(at)) for at in range(3)),
        "\n\n".join(f"## File\n\n{pipe_table(('Field', 'Value'), card(at))}" for at in range(3)),
        "\n\n".join(pipe_table(card(at)[0], card(at)[1:]) for at in range(3)),
        pipe_table(("", ""), [pair for at in range(3) for pair in card(at)]),
        "\n".join("- " + ", ".join(f"{label}: {value}" for label, value in card(at)) for at in range(3)),
    ],
)
def test_labels_and_values_in_small_tables_or_in_one_line_are_records(text):
    text = text.replace(" | old", " \\| old" if text[0] != "-" else " | old")
    document = document_of(text)
    assert document.text == write(markdown_blocks(text))
    named = [dict(zip(row.verbatim.names, row.cells, strict=True)) for row in rows_of(document)]
    assert [[(label, it[label]) for label, _ in card(0)] for it in named] == [
        [(label, str(value)) for label, value in card(at)] for at in range(3)
    ]
    last = rows_of(document)[-1]
    assert document.text[slice(*span_of(Markup([]), last, len(last.cells) - 1, 0, 4))] == "2.50"


@pytest.mark.parametrize(
    "rows",
    [
        lambda at: [("Ohio", 10 + at), ("Utah", "n/a" if at else 7), ("Iowa", 30 + at)],
        lambda at: [("Mon", NAMES[at], "Early", 6 + at), ("Tue", NAMES[at + 1], "Late", 8 + at)],
    ],
)
def test_tables_that_only_share_their_first_cells_stay_tables(rows):
    assert (
        rows_of(document_of("\n\n".join(pipe_table("ABCD"[: len(rows(0)[0])], rows(at)) for at in range(4))))
        == []
    )


def test_a_record_that_a_page_break_cuts_goes_on_in_a_fragment():
    lines = "\n".join(form(at, NAMES[at]) for at in range(8)).split("\n")
    document = document_of("\n".join(lines[:13]), "\n".join(lines[13:]))
    assert len(rows_of(document)) == 8
    assert [(it.page, it.cells[1]) for it in rows_of(document, Role.FRAGMENT)] == [(2, NAMES[4])]


def test_no_chunk_ends_within_a_record():
    records = [f"{NAMES[at % 12]}\n2 x {at}.50\n{2 * at + 1}.00" for at in range(200)]
    chunks = chunks_of(read_text("a.txt", "\n".join(records)), 256)
    assert len(chunks) > 5
    assert all(any(record in chunk.text for chunk in chunks) for record in records)


def test_each_cell_keeps_its_box(tmp_path):
    def page(canvas):
        for at, line in enumerate("\n".join(map(form, range(3))).split("\n")):
            canvas.drawString(50, 700 - 14 * at, line)

    row = rows_of(read_file(pdfs.saved(tmp_path, pdfs.drawn(page))))[1]
    boxes = [box_of(row, at, 0, len(cell)) for at, cell in enumerate(row.cells)]
    assert [round((it[1] - boxes[0][1]) * 842 / 14) for it in boxes] == [0, 0, 1, 1, 2, 2]
    assert all(label[2] <= value[0] for label, value in zip(boxes[::2], boxes[1::2], strict=True))


def test_the_text_is_unchanged_and_every_cell_has_its_place_in_it():
    lines = [
        *priced(3),
        *form(1).split("\n"),
        "",
        "2 x 3.50",
        "7.00",
        "01.03. Rent",
        "Total 9.00",
        "Oak",
        "A:  b  C: 5",
    ]
    found = 0
    for chance in map(random.Random, range(300)):
        record = chance.choices(lines, k=chance.randint(1, 4))
        text = "\n".join(
            it for _ in range(6) for it in [*record, *chance.choices(lines, k=chance.random() < 0.2)]
        )
        document = document_of(text)
        assert document.text == write(markdown_blocks(text))
        for row in [*rows_of(document), *rows_of(document, Role.FRAGMENT)]:
            spans = [span_of(Markup([]), row, at, 0, len(cell)) for at, cell in enumerate(row.cells)]
            assert [document.text[slice(*span)] for span in spans] == row.cells
            found += 1
    assert found > 300


@pytest.mark.parametrize(("count", "is_list"), [(5, True), (4, False)])
def test_a_few_amounts_without_dates_or_a_sum_are_a_summary(count, is_list):
    assert bool(texts_of("\n".join(priced(count)))) == is_list


@pytest.mark.parametrize(("count", "is_list"), [(5, True), (6, False)])
def test_a_list_of_amounts_ends_at_a_longer_text(count, is_list):
    assert bool(texts_of("\n".join([*priced(3), *NAMES[:count], *priced(3)]))) == is_list


@pytest.mark.parametrize(("count", "is_list"), [(3, True), (4, False)])
def test_the_records_of_a_form_follow_each_other(count, is_list):
    assert bool(texts_of(("\n\n" + "\n".join(NAMES[:count]) + "\n\n").join(map(form, range(3))))) == is_list


@pytest.mark.parametrize(("count", "is_list"), [(24, True), (25, False)])
def test_a_record_has_at_most_24_lines(count, is_list):
    record = "\n".join(f"Field {chr(97 + at)}: 5" for at in range(count))
    assert bool(texts_of("\n\n".join([record] * 3))) == is_list


@pytest.mark.parametrize(("count", "is_list"), [(7, True), (6, False)])
def test_seven_records_in_ten_make_a_line_regular(count, is_list):
    assert (
        bool(texts_of("\n".join(["Name: Ann\nCity: York"] * count + ["Name: Ann"] * (10 - count)))) == is_list
    )


@pytest.mark.parametrize(("count", "is_found"), [(5, True), (6, False)])
def test_only_the_six_most_frequent_kinds_of_line_are_tried(count, is_found):
    others = [f"Note {chr(97 + at)}: x" for at in range(count) for _ in range(9)]
    assert bool(texts_of("\n\n".join(["\n".join(others), form(1), form(2)]))) == is_found


@pytest.mark.parametrize("foot", ["", "\n\nPage 1"])
def test_no_chunk_ends_at_a_page_break_within_a_record(foot):
    lines = "\n".join(form(at, f"{NAMES[at % 12]} {at}") for at in range(200)).split("\n")
    document = document_of(*("\n".join(lines[at : at + 10]) + foot for at in range(0, len(lines), 10)))
    assert all(it.text.count("Claim no.") == it.text.count("Paid") for it in chunks_of(document, 256))


def test_no_chunk_begins_with_the_discount_on_an_earlier_item():
    items = [f"{NAMES[at % 12]} {at}.50" + "\nCoupon -0.50" * (at % 2) for at in range(400)]
    chunks = chunks_of(read_text("a.txt", "\n".join(items)), 256)
    assert len(chunks) > 10
    assert not any(it.text.startswith("Coupon") for it in chunks)
