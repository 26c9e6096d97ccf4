"""Rows that differ only in what the records do not take."""

import pytest

from tests.support.mendings import mended
from tests.support.texts import pipe_table, rows_in

NAMES = ["Type", "Item", "Price"]


def records(text, kinds):
    return [{"item": item, "price": float(price)} for kind, item, price in rows_in(text) if kind in kinds]


def rows_with_refunds(sales):
    sold = [["Sale", f"Part {at}", f"{at}.50"] for at in range(sales)]
    return [row for at, sale in enumerate(sold) for row in [sale, ["Refund", *sale[1:]]][: 1 + (at % 5 == 0)]]


@pytest.mark.parametrize("key", ["rows", "refunds"])
@pytest.mark.parametrize("sales", [1, 3, 20])
def test_a_chosen_record_is_not_doubled_because_an_earlier_row_has_the_same_values(sales, key):
    text = pipe_table(NAMES, rows_with_refunds(sales))
    right = {key: records(text, ["Refund"])}
    ending = mended(text, right, lambda asked: {key: records(asked, ["Refund"])}, prompt="List the refunds.")

    assert (ending.value, ending.is_ready) == (right, True)


def test_a_skipped_row_is_added_although_another_has_the_same_values():
    text, kinds = pipe_table(NAMES, rows_with_refunds(4)), ["Sale", "Refund"]
    right = records(text, kinds)
    ending = mended(text, {"rows": right[1:]}, lambda asked: {"rows": records(asked, kinds)})

    assert (ending.value, ending.is_ready) == ({"rows": right}, True)


@pytest.mark.parametrize("other", [["Cap", "blue", "large"], ["Shirt", "red", "large"]])
def test_equal_records_that_list_the_cells_of_their_rows_are_no_copies(other):
    rows = [["Shirt", "red", "small"], other] * 4
    right = [{"item": item, "options": options} for item, *options in rows]
    ending = mended(pipe_table(["Item", "Colour", "Size"], rows), right)

    assert (ending.value, ending.is_ready, ending.follow_ups) == (right, True, [])


def test_a_group_without_its_lines_is_no_twin_of_the_element_that_holds_both():
    line = "<line><date>2026-03-01</date><item>{}</item><price>{}</price></line>"
    lines = {"North": ("Frame", 216.54), "South": ("Shelf", 140.78)}
    groups = "".join(f'<lines region="{it}">\n{line.format(*own)}\n</lines>\n' for it, own in lines.items())
    right = [
        {"region": region, "items": [{"date": "2026-03-01", "item": item, "price": price}]}
        for region, (item, price) in lines.items()
    ]
    first = {"groups": [it | {"items": []} for it in right]}

    assert mended(f"<paper>\n{groups}</paper>", first, {"groups": right}).value == {"groups": right}
