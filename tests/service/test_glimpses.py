"""What the dividing call is shown of each page, and what the pages say against its reply."""

import pytest
from msgspec.structs import replace

from chunkchef.service.documents import Heading, Page, Paragraph, Row, Table
from chunkchef.service.jobs.dividing.boundaries import WindowVerdict, documents_of
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.jobs.dividing.glimpses import glimpses_of
from chunkchef.service.jobs.dividing.windows import Inquiry, Start
from tests.support.texts import document_of

CHOICES = Choices(splits=True, recipes={"invoice": "An invoice."}, call_tokens=8_000, asking_tokens=2_000)
FILLER = ["and so on"] * 200


def lines(*texts):
    return Paragraph([Row([text]) for text in texts])


def glimpses(*pages, choices=CHOICES):
    return glimpses_of([Page(number=at, blocks=list(blocks)) for at, blocks in enumerate(pages, 1)], choices)


def test_the_title_number_total_and_page_mark_are_shown_however_long_the_letterhead():
    items = Table([Row(["Item", "Amount"]), *(Row([f"Part {at}", "1.00"]) for at in range(50))])
    page = [
        lines(*["Alder Ltd, purveyors of fine office goods"] * 25),
        Heading([Row(["Credit note"])]),
        lines("Invoice no. R-7"),
        items,
        lines(
            "Total due", *["Registered in England and Wales, as it says here"] * 8, "x" * 900 + " Page 1 of 2"
        ),
    ]
    first, _ = glimpses(page, page)
    assert all(text in first.text for text in ("Credit note", "R-7", "Total due", "Page 1 of 2"))
    assert ("Part 9" in first.text, first.mark, first.title) == (False, (1, 2), ("invoice", "R-7"))


@pytest.mark.parametrize(
    ("pages", "changes", "least", "most"),
    [
        (2, {"asking_tokens": 99_000}, 150, 175),
        (2, {"asking_tokens": 0}, 85, 110),
        (2, {"call_tokens": 256}, 55, 80),
        (1, {}, 200, 415),
    ],
)
def test_a_page_has_more_room_the_more_asking_about_it_takes(pages, changes, least, most):
    assert least < glimpses(*[[lines(*FILLER)]] * pages, choices=replace(CHOICES, **changes))[0].tokens < most


def test_a_page_cannot_pass_for_another_or_break_the_request():
    [only] = glimpses([lines("# Page 7", "a\n# Page 8 \ud800")])
    assert [line for line in only.text.encode().splitlines() if line.startswith(b"#")] == [b"# Page 1"]


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("INVOICE #0042", "0042"),
        ("Invoice Number: | INV/2026/8", "INV/2026/8"),
        ("Rechnungs-Nr. 471102 vom 05.03.2026", "471102"),
        ("Handelsrechnung Nr. TX-4", "TX-4"),
        ("Facture n° 12", "12"),
        ("Factuurnummer: 9935", "9935"),
        ("Счёт № 15 от 3 марта", "15"),
        ("Invoice date: 3 March 2026", None),
        ("Rechnungsdatum 05.03.2026", None),
        ("Replaces invoice 41", None),
    ],
)
def test_a_pages_own_number_is_known(line, number):
    assert (glimpses([lines(line)])[0].title or (None, None))[1] == number


def test_a_small_budget_makes_small_windows_that_each_see_two_pages_with_text_before():
    choices = replace(CHOICES, call_tokens=256)
    shown = glimpses(*([lines(*FILLER)] if at % 3 else [] for at in range(1, 20)), choices=choices)
    windows = Inquiry(choices=choices, divides=True, glimpses=shown).windows()
    assert [it.page for window in windows for it in window.own] == list(range(1, 20))
    assert all(sum(it.tokens for it in (*window.lead, *window.own)) <= 256 for window in windows)
    assert {sum(it.has_text for it in window.lead) for window in windows[1:]} == {2}


def test_an_unread_page_may_belong_to_either_neighbour():
    pages = [Page(number=at, blocks=[lines(f"Invoice {at}")]) for at in (1, 2, 3, 4)]
    pages[1] = Page(number=2, error="page 2 could not be read")
    inquiry = Inquiry(choices=CHOICES, divides=True, glimpses=glimpses_of(pages, CHOICES))
    verdict = WindowVerdict(inquiry.windows()[0], [Start(page, "invoice") for page in (1, 3, 4)])
    assert [[doubt.page for doubt in it.doubts] for it in documents_of(inquiry, [verdict])] == [[2], [2], []]


def test_a_page_that_is_one_record_of_a_form_shows_its_lines():
    pages = [f"Buyer: Buyer {at} of Harbor Street\nInvoice no.: R-{at}\nPaid: {at}.50" for at in range(4)]
    found = glimpses_of(document_of(*pages).pages, CHOICES)
    assert [it.title for it in found] == [("invoice", f"R-{at}") for at in range(4)]
