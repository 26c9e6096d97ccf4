"""Answers about receipts and forms, in the shapes that users ask for. The models are simulated."""

import random

import pytest

from tests.support.groundings import evidence_for
from tests.support.mendings import mended
from tests.support.sweep import GOODS
from tests.support.texts import chunks_of, document_of, pipe_table

NAMES = GOODS[::10]
ITEMS = [{"name": name, "amount": at + 1.25} for at, name in enumerate(NAMES)]
PEOPLE = [
    {"Name": name, "City": ("York", "Bath")[at % 2], "Born": f"197{at}-03-01", "Paid": f"{at}1.50"}
    for at, name in enumerate(NAMES)
]


def priced(items):
    return "\n".join(f"{it['name']} {it['amount']:.2f}" for it in items)


def forms(records):
    return "\n\n".join("\n".join(f"{label}: {value}" for label, value in it.items()) for it in records)


def pages_of(text, size):
    lines = text.split("\n")
    return document_of(*("\n".join(lines[at : at + size]) for at in range(0, len(lines), size)))


def passes(text, answer):
    ending = mended(text, answer)
    return ending.is_ready and not ending.follow_ups and ending.value == answer


@pytest.mark.parametrize(
    "foot",
    [
        "Gross pay 47.25\n\nNet pay 40.00",
        "TO PAY 47.25\nCash 50.00\nChange 2.75",
        "Total goods 47.25",
        "Total 47.25\n\nSuggested tip\n" + "\n".join(f"1{at}% 5.{at}0 52.{at}5" for at in range(5)),
    ],
)
def test_what_follows_the_items_is_not_asked_about(foot):
    assert passes(f"{priced(ITEMS)}\n{foot}", {"items": ITEMS})


def test_a_statements_summary_and_daily_balances_are_not_its_transactions():
    items = [{"date": f"2026-03-0{at + 1}", **it} for at, it in enumerate(ITEMS)]
    summary = "\n".join(f"{it} 0.00" for it in ("Deposits", "Withdrawals", "Fees", "Interest", "Checks"))
    lines = "\n".join(f"{it['date']} {priced([it])}" for it in items)
    days = "\n".join(f"{it['date']} 90{at}.00" for at, it in enumerate(items))
    assert passes(f"{summary}\n\n## Activity\n\n{lines}\n\n## Days\n\n{days}", {"items": items})


def test_an_item_may_have_a_list_of_the_lines_below_it():
    text = "\n".join(f"{priced([it])}\n- no onion" for it in ITEMS)
    assert passes(text, {"items": [it | {"extras": ["no onion"]} for it in ITEMS]})


@pytest.mark.parametrize("size", [3, 4, 99])
@pytest.mark.parametrize("step", [1, -1])
def test_a_price_is_cited_in_the_line_that_explains_its_amount(step, size):
    items = [it | {"price": it["amount"] / (5 if at % 4 == 1 else 1)} for at, it in enumerate(ITEMS)]
    lines = ([priced([it]), *[f"5 @ {it['price']:.2f}"] * (it["price"] != it["amount"])] for it in items)
    document = pages_of("\n".join(line for own in lines for line in own[::step]), size)
    cited = [it.span for it in evidence_for({"items": items}, document).citations if "price" in it.field]
    assert [float(document.text[it.start : it.end]) for it in cited] == [it["price"] for it in items]


@pytest.mark.parametrize("size", range(6, 15))
def test_records_pass_wherever_the_pages_end(size):
    document = pages_of(forms(PEOPLE), size)
    assert passes(document, {"items": PEOPLE})
    assert mended(document, {"items": PEOPLE[:3] + PEOPLE[4:]}).follow_ups


def test_each_label_and_value_may_be_a_record():
    pairs = [{"label": label, "value": value} for it in PEOPLE for label, value in it.items()]
    assert passes(forms(PEOPLE), pairs)
    assert not mended(forms(PEOPLE), pairs[:7] + pairs[8:]).is_ready
    assert mended(forms(PEOPLE), [*pairs, pairs[-1]]).value == pairs


@pytest.mark.parametrize(("count", "is_ready"), [(3, False), (2, True)])
def test_it_takes_two_records_to_show_that_a_label_is_wanted(count, is_ready):
    pairs = [{"label": label, "value": value} for it in PEOPLE[:count] for label, value in it.items()]
    assert mended(forms(PEOPLE[:count]), pairs[:-1]).is_ready == is_ready


def test_an_amount_of_the_group_before_is_noticed():
    groups = {"Starters": ITEMS[:2], "Mains": ITEMS[2:4], "Desserts": ITEMS[4:6]}
    text = "\n\n".join(f"## {name}\n\n{priced(own)}\nTotal 9{len(name)}.00" for name, own in groups.items())
    wrong = [{"group": name, **it} for name, own in groups.items() for it in own]
    wrong[4]["amount"] = wrong[3]["amount"]
    assert mended(text, wrong).doubts == ["[4].amount"]


def test_the_total_of_the_record_before_is_noticed():
    bills = [{"phone": f"0770 11{at}", "total": 90.5 + at} for at in range(4)]
    text = "\n\n".join(f"Number: {it['phone']}\n{priced(ITEMS[:3])}\nTotal {it['total']}0" for it in bills)
    assert passes(text, bills)
    assert not mended(text, [bills[0], bills[1] | {"total": 90.5}, *bills[2:]]).is_ready


@pytest.mark.parametrize("title", ["{}\n", "**{}**\n\n", "## {}\n\n"])
def test_a_prompt_may_choose_a_group_by_the_line_above_it(title):
    items = [{"name": name, "amount": at + 1.25} for at, name in enumerate(GOODS[:36])]
    random.Random(0).shuffle(items)
    groups = {"Starters": items[:12], "Mains": items[12:24], "Desserts": items[24:]}
    text = "\n\n".join(title.format(name) + priced(own) for name, own in groups.items())
    assert mended(text, groups["Mains"], prompt="List the mains.").is_ready
    assert not mended(text, groups["Mains"]).is_ready


def test_a_small_table_keeps_its_caption_in_chunks_and_follow_ups():
    people = [it | {"Name": name} for name, it in zip(GOODS, PEOPLE * 5, strict=False)]
    cards = [f"Member {it['Name']}\n\n{pipe_table(('', ''), [*it.items()][1:])}" for it in people]
    document = document_of("\n\n".join(cards))
    chunks = chunks_of(document, 256)
    assert len(chunks) > 3
    assert all(it.text.count("Member") == it.text.count("City") for it in chunks)
    assert (
        f"Member {GOODS[3]}\n"
        in mended(document_of("\n\n".join(cards[:9])), people[:3] + people[4:9]).follow_ups[0]
    )


def test_a_discount_in_the_next_line_may_be_a_field_of_its_item():
    items = [it | {"discount": at / 10 + 0.05 if at % 3 == 1 else None} for at, it in enumerate(ITEMS)]
    lines = [
        priced([it]) + (f"\nMember saving -{off:.2f}" if (off := it["discount"]) else "") for it in items
    ]
    items = [it | {"discount": it["discount"] and round(it["discount"], 2)} for it in items]
    assert passes("\n".join(lines), items)


@pytest.mark.parametrize("head", ["", "Page 2 of 2\n\n"])
def test_a_follow_up_shows_the_rest_of_a_record_from_the_next_page(head):
    document = document_of(priced(ITEMS[:5]), f"{head}no onion\n{priced(ITEMS[5:])}")
    assert mended(document, ITEMS[:4] + ITEMS[5:]).follow_ups[0].endswith("no onion")
