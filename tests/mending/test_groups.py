"""Flat answers about a table with group labels. The models are simulated."""

import pytest

from tests.support.mendings import mended
from tests.support.texts import pipe_table

REGIONS = ("North", "South", "East")
SALES = [{"region": REGIONS[at // 12], "code": f"P{at + 100}", "revenue": 10.25 + at} for at in range(36)]


def report(has_totals=True):
    rows = []
    for region in REGIONS:
        own = [(it["code"], "sold", it["revenue"]) for it in SALES if it["region"] == region]
        rows += [(region, "", ""), *own[:5], *[("Delivered late", "", "")] * has_totals, *own[5:]]
        rows += [(f"Total {region}", "", sum(row[2] for row in own))] * has_totals
    return pipe_table(("Code", "State", "Revenue"), rows)


@pytest.mark.parametrize(("wrong", "has_totals"), [([24], False), ([24], True), (range(24, 36), True)])
def test_records_under_the_label_of_the_group_before_are_mended(wrong, has_totals):
    text = report(has_totals)
    assert mended(text, SALES).follow_ups == []
    first = [it | {"region": "South"} if at in wrong else it for at, it in enumerate(SALES)]
    assert mended(text, first).doubts == [f"[{at}].region" for at in wrong]
    assert mended(text, first, SALES).value == SALES


@pytest.mark.parametrize(
    ("prompt", "regions", "is_ready"),
    [
        ("Only the sales of the South.", ["South"], True),
        ("All sales but those of the East.", ["North", "South"], True),
        ("All sales.", ["North", "South"], False),
        ("All sales: North, South and East.", ["North", "South"], False),
    ],
)
def test_a_group_is_left_out_on_purpose_if_the_prompt_tells_it_from_those_taken(prompt, regions, is_ready):
    first = [it for it in SALES if it["region"] in regions]
    assert mended(report(), first, [], prompt=prompt).is_ready == is_ready
