"""Statements, remittances, lab reports and the like: what stands beside, between and under their tables."""

from pathlib import Path

import pytest
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

from bench.layouts import listed
from tests.support import papers, pdfs
from tests.support.dashboards import chromium
from tests.support.drawings import at, markdown, rows, text_of, words_of
from tests.support.expectations import checks, document_at

# Made by `tests.support.office_papers`, and kept so that the tests need no LibreOffice.
PRINTED_BY_OFFICE = Path(__file__).with_name("files") / "printed-by-office"


def test_papers_that_a_browser_prints_are_read_right(tmp_path):
    results = []
    with chromium() as browser:
        tab = browser.new_page()
        for seed in range(len(papers.KINDS)):
            _, data, entry = papers.make(seed, tab)
            (path := tmp_path / "paper.pdf").write_bytes(data)
            results += checks(entry, [document_at(path)])

    # Where a line wraps depends on the browser's version and its fonts.
    assert len([strings for _, strings, holds in results if not holds]) < len(results) / 200


@pytest.mark.parametrize(("name", "path", "entry"), list(listed(PRINTED_BY_OFFICE)))
def test_papers_that_an_office_program_printed_are_read_right(name, path, entry):
    assert [strings for _, strings, holds in checks(entry, [document_at(path)]) if not holds] == []


def rules_under(*lines, pitch):
    """Halfway between these lines of a drawing and the next."""
    return [(0, y := 25 + (line + 0.5) * pitch, 400, y) for line in lines]


def test_a_line_of_detail_below_its_records_rule_joins_no_other_record():
    picture = """
*Line   *Item                 *Shipped
1       Hinges of brass          12.00
        Lot B59763
2       Latches                   4.00
3       Bolts                     9.00
"""
    text = text_of(words_of(picture, 16), rules=rules_under(0, 1, 3, 4, pitch=16))

    assert [row[1] for row in rows(text)[1:]] == ["Hinges of brass", "Lot B59763", "Latches", "Bolts"]


def test_a_groups_label_joins_no_record_that_has_its_shade():
    picture = """
*Test        *Unit     *Result
Sodium       mmol       140.00
*Lipids
Ferritin     ng          81.00
Urea         mg          14.00
Glucose      mg          92.00
"""
    text = text_of(words_of(picture, 16), rules=rules_under(0, 2, 3, 4, pitch=16))

    assert [row[0] for row in rows(text)[1:]] == ["Sodium", "Lipids", "Ferritin", "Urea", "Glucose"]


def test_a_row_of_words_after_a_groups_label_is_no_header():
    picture = """
*Test        *Result      *Range
Sodium       140.4        135 - 145
Urea         14.2         7 - 20
*Urine
Protein      Negative     Negative
Density      1.02         1 - 2
Acidity      6.5          5 - 8
"""
    assert markdown(picture, pitch=20).count("|---|---|---|") == 1


def test_a_note_under_a_record_is_not_put_in_the_cell_of_its_figure():
    picture = """
*Test        *Result    *Flag    *Unit
Sodium       140.40              mmol
Urea         14.20               mg
"""
    note = at(67, "             Taken after a meal, and to be repeated")
    after = at(85, "Glucose      92.00               mg")

    assert ["Urea", "14.20", "", "mg"] in rows(text_of(words_of(picture, 18), note, after))


def test_plain_heads_may_be_numbered():
    picture = """
Coverage       Car 1       Car 2
Collision      331.48      562.84
Towing         Included    Included
"""
    assert markdown(picture).startswith("| Coverage | Car 1 | Car 2 |")


def test_plain_words_between_two_rules_head_a_table_of_words():
    picture = """
Results of the day

Test         Result       Range
Protein      Negative     Negative
Nitrite      Negative     Negative
"""
    text = text_of(words_of(picture, 16), rules=rules_under(1, 2, pitch=16))

    assert rows(text)[0] == ["Test", "Result", "Range"]


def test_a_note_beside_the_totals_is_read_apart_from_them():
    picture = """
*Qty   *Description                              *Price        *Amount
2      Hinges                                    15.50           31.00
1      Latch                                      4.00            4.00

Goods stay ours until they are paid              Subtotal:       35.00
for in full, and may be taken back.              Tax:             7.00
                                                 Total:          42.00
"""
    assert "until they are paid\nfor in full" in markdown(picture)


def test_captions_over_two_blocks_make_no_table_of_them():
    picture = """
*Supply                       *Messages
Standing charge:    12.50     Your meter will be read in the first
Day units:          80.10     week of May.
Night units:        14.75     Please keep the way to it clear, and
Discount:            5.00     shut the dog in.
"""
    assert "in the first\nweek of May.\nPlease keep" in markdown(picture)


def test_a_gutter_beside_a_paragraph_tears_no_amounts_from_their_labels():
    picture = """
Day units:   80.10                            Your meter will be read in the first
Night units: 14.75                            week of May, so please keep the way
Discount:     5.00                            to it clear, and shut the dog in.
Transport:                         31.00
Metering:                           6.20
"""
    [line] = [line for line in markdown(picture).split("\n") if "Transport" in line]

    assert "31.00" in line


def test_fields_under_a_tables_total_are_not_its_rows():
    picture = """
*Date         *Code      *Units       *Paid
01/02/2026    99214      1           204.88
*Total                               204.88

Patient:      Ida Voss   Claim:       B81492
"""
    assert "Patient:  Ida Voss" in markdown(picture)


@pytest.mark.parametrize("rest", ["", "\n*EMPLOYEE STATUS"])
def test_a_justified_heading_is_no_table(rest):
    assert "|" not in markdown("*SECTION  *PRIOR  *KNOWLEDGE  *AND  *END" + rest)


def test_a_title_in_three_parts_does_not_head_the_fields_under_it():
    picture = """
*Invoice               *No. 471102      *of 01.10.2026
Currency:              EUR
Order:                 B123456789
"""
    assert "|" not in markdown(picture)


def test_a_value_is_not_bold_because_its_label_is(tmp_path):
    registerFont(TTFont("plain", "Vera.ttf"))
    registerFont(TTFont("bold", "VeraBd.ttf"))

    def draw(canvas):
        pdfs.sentences(canvas, 600)
        canvas.setFont("bold", 10)
        canvas.drawString(50, 700, "Insured:")
        canvas.setFont("plain", 10)
        canvas.drawString(99, 700, "Northwind")

    assert pdfs.text_of(tmp_path, pdfs.drawn(draw)).startswith("Insured:")
