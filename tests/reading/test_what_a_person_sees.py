"""Hidden, white and struck-out text, ticks and equations, in each format that can have them."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.shared import RGBColor

from chunkchef.service.documents import Role
from chunkchef.service.reading.web.html import html_blocks
from tests.support.formats import document_of, repacked, sample, saved, text_of

NAMES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)


def letter(body):
    document = f"<w:document {NAMES}><w:body>{body}</w:body></w:document>"
    return repacked(saved(docx.Document()), {"word/document.xml": document})


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
def test_hidden_and_white_text_is_left_out_whether_a_run_or_its_style_says_so(suffix):
    assert text_of(sample(f"unseen.{suffix}")).split("\n\n") == [
        "Fee 5,350 a year.",
        "Deposit 250.",
        "Shown after all.",
        "Delivery ~~30.00~~ 25.00",
        "Discount 5%",
        "White on blue",
        "| Item | Price |\n|---|---|\n| Bolt | 2.50 |",
        "End.",
    ]


def test_white_text_stays_where_a_shape_may_lie_behind_it():
    document = docx.Document()
    document.add_paragraph().add_run("INVOICE").font.color.rgb = RGBColor(255, 255, 255)
    banner = f'<w:r {NAMES}><w:drawing><anchor behindDoc="1"/></w:drawing></w:r>'
    document.sections[0].header.paragraphs[0]._p.append(parse_xml(banner))
    assert text_of(saved(document)) == "INVOICE"


@pytest.mark.parametrize(
    ("style", "fill", "expected"),
    [
        ("Table Grid", "auto", "5,350"),
        ("Table Grid", "000080", "net 5,350"),
        ("Dark List", "auto", "net 5,350"),
    ],
)
def test_white_text_in_a_table_stays_only_where_its_cell_or_the_style_is_shaded(style, fill, expected):
    document = docx.Document()
    cell = document.add_table(1, 1, style).cell(0, 0)
    cell._tc.get_or_add_tcPr().append(parse_xml(f'<w:shd {NAMES} w:val="clear" w:fill="{fill}"/>'))
    cell.paragraphs[0].add_run("net ").font.color.rgb = RGBColor(255, 255, 255)
    cell.paragraphs[0].add_run("5,350")
    assert text_of(saved(document)) == expected


@pytest.mark.parametrize("suffix", ["doc", "odt", "rtf"])
def test_white_text_stays_in_shaded_cells_and_goes_from_those_beside_them(suffix):
    assert text_of(sample(f"white-cells.{suffix}")).splitlines() == [
        "| Item | Qty | Price |",
        "|---|---|---|",
        "| Rope | 4 | 12.50 |",
        "| Chain |  | 30.00 |",
        "| Hook | 2 | 5.00 |",
    ]


@pytest.mark.parametrize(
    ("styles", "definition", "cells"),
    [
        ("", r"\cellx900\cellx1800", ["Rope", "12"]),
        ("", r"\clcbpat1\cellx900\clcbpat2\cellx1800", ["Rope", "12 net"]),
        ("", r"\clshdng10000\cellx900\cellx1800", ["Rope old", "12"]),
        ("", r"\trcbpat2\cellx900\cellx1800", ["Rope old", "12 net"]),
        (r"{\stylesheet{\*\ts15\tscellcbpat2 Dark;}}", r"\ts15\cellx900\cellx1800", ["Rope old", "12 net"]),
    ],
)
def test_an_rtf_row_may_say_only_at_its_end_which_cells_are_shaded(styles, definition, cells):
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}"
    row = rf"\pard\intbl Rope{{\cf1  old}}\cell 12{{\cf1  net}}\cell{{\trowd{definition}\row}}"
    assert document_of(rf"{{\rtf1{colours}{styles}{row}}}").blocks[0].rows[-1].cells == cells


@pytest.mark.parametrize(
    ("family", "expected"),
    [("", "5,350"), ("table", "net 5,350"), ("table-row", "net 5,350"), ("table-cell", "net 5,350")],
)
def test_white_text_in_odt_stays_on_a_shaded_table_row_or_column(family, expected):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name.replace("fo", "xsl-fo-compatible")}:1.0"'
        for name in ("office", "style", "text", "table", "fo")
    )
    styles = '<style:style style:name="white"><style:text-properties fo:color="#FFFFFF"/></style:style>'
    if family:
        shading = f'<style:{family}-properties fo:background-color="#000080"/>'
        styles += f'<style:style style:name="{family}">{shading}</style:style>'
    table = (
        '<table:table table:style-name="table">'
        '<table:table-column table:default-cell-style-name="table-cell"/>'
        '<table:table-row table:style-name="table-row"><table:table-cell>'
        '<text:p><text:span text:style-name="white">net </text:span>5,350</text:p>'
        "</table:table-cell></table:table-row></table:table>"
    )
    body = f"{styles}<office:body>{table}</office:body>"
    content = f"<office:document-content {names}>{body}</office:document-content>"
    assert text_of(repacked(sample("white-cells.odt"), {"content.xml": content})) == expected


def test_a_hidden_list_item_takes_no_number():
    document = docx.Document()
    document.add_paragraph("Deliver", "List Number")
    hidden = document.add_paragraph(style="List Number")
    hidden.add_run("Haggle").font.hidden = True
    hidden._p.pPr.append(parse_xml(f"<w:rPr {NAMES}><w:vanish/></w:rPr>"))
    document.add_paragraph("Assemble", "List Number")
    assert text_of(saved(document)) == "1. Deliver\n\n2. Assemble"


def test_hidden_text_in_rtf_ends_where_it_is_turned_off_and_takes_its_note_along():
    assert text_of(r"{\rtf1 Fee \v 4,800{\footnote Ask}\v0 5,350}") == "Fee 5,350"


def test_headers_and_footers_are_furniture():
    rows = [row for block in document_of(sample("letter.docx")).blocks for row in block.rows]
    furniture = [row.cells for row in rows if row.role is Role.FURNITURE]
    assert furniture == [["Northwind Traders Ltd"], ["IBAN DE02 1203 0000"]]


def slide_with_hidden_shape():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for text in ("Price 5,350", "Price 4,800"):
        shapes.add_textbox(0, 0, 1, 1).text = text
    shapes[1]._element.nvSpPr.cNvPr.set("hidden", "1")
    return saved(deck)


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_a_hidden_shape_is_left_out(suffix):
    data = slide_with_hidden_shape() if suffix == "pptx" else sample(f"unseen.{suffix}")
    assert text_of(data) == "Price 5,350"


@pytest.mark.parametrize("name", ["marked-as-excel.xlsx", "marked.xlsx", "marked.xls", "marked.ods"])
def test_a_sheet_keeps_ticks_in_their_rows_marks_what_is_struck_out_and_sets_hidden_cells_apart(name):
    header = "| Item | Cost (hidden) | Price |\n|---|---|---|\n"
    assert text_of(sample(name)).endswith(
        "| Certificates | [x] ISO 9001 |\n|  | [ ] ISO 14001 |\n|  | [x] FSC chain |\n\n# Prices\n\n"
        f"{header}| ~~Bolt~~ | 1 | ~~2.5~~ |\n| Pin | 3 | ~~19.99~~ 9.99 |\n| Rod | 4 | 7.5 |\n\n"
        f"Hidden rows:\n\n{header}| Nut | 2 | 3.5 |"
    )


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<p>Fee <span style="DISPLAY: none !important">4,800</span>5,350', "Fee 5,350"),
        ("<div hidden><p>Old<table><tr><td>1<td>2</table></div><p>New", "New"),
        ('<p>a<b style="font-size:0px">b</b><i style="color:#FFF">c</i><u style="opacity:0">d</u>e', "a e"),
        ('<div style="font-size:0"><p style="font-size:14px">Shown</div>', "Shown"),
        ('<div style="background:navy"><p style="color:white">Shown</div>', "Shown"),
        ('<p>5<b style="position:absolute;left:-9999px">9</b>', "5"),
        ('<div style="position:relative;left:-8000px"><p>Slide 9</div>', "Slide 9"),
        ('<body style="display:none"><p>Shown', "Shown"),
        ("<style>/* a */ .old, #x {display:none}</style><p class='a old'>1<p id=x>2<p>3", "3"),
        ("<style>td.old{display:none}</style><p class=old>Shown", "Shown"),
        ("<style>.tab{display:none} .tab.open{display:block}</style><p class='tab open'>Shown", "Shown"),
        ("<style>.a{display:none} @media (min-width:9px){.b{display:block}}</style><p class='a b'>S", "S"),
        (
            "<style>.phone{display:none} @media (max-width:600px){.phone{display:block} .desk{display:none}}"
            "</style><p class=phone>Small<p class=desk>Large",
            "Large",
        ),
        (
            "<table><tr><th>A<th hidden>Id<th>B<th>C<tr><td>x<td hidden>7"
            "<td style='visibility:hidden'>1<td>2",
            "| A | B | C |\n|---|---|---|\n| x |  | 2 |",
        ),
        (
            "<style>.was{text-decoration:line-through}</style>"
            "<table><tr><th>A<th>B<tr class=was><td>x<td><s>9</s><tr><td>y<td>8",
            "| A | B |\n|---|---|\n| ~~x~~ | ~~9~~ |\n| y | 8 |",
        ),
        ('<label><input type=checkbox checked style="opacity:0">Paid</label>', "[x] Paid"),
        ("<del><p>One</p><p>Two</p></del><p>Three", "~~One~~\n\n~~Two~~\n\nThree"),
        ("<p>Add <math><mn>2</mn><mfrac><mn>1</mn><mn>4</mn></mfrac></math> cups", "Add 2 1/4 cups"),
    ],
)
def test_a_page_reads_as_a_wide_screen_shows_it(page, text):
    assert text_of(f"<html>{page}") == text


@pytest.mark.parametrize(("hidden_chars", "warns"), [(300, False), (301, True)])
def test_a_large_hidden_part_that_a_script_may_show_is_mentioned(hidden_chars, warns):
    page = f"<html><script>tabs()</script><p>One<div hidden>{'x' * hidden_chars}</div>"
    assert bool(document_of(page).warnings) == warns


@pytest.mark.parametrize("span", [0, 5])
def test_a_cell_spans_no_further_than_its_group_of_rows(span):
    (table,) = html_blocks(
        f"<table><tr><th>Zone<th>Parcel<tbody><tr><td rowspan={span}>Isles<td>S<tr><td>L</tbody>"
        "<tr><td><td>Any<tbody><tr><td rowspan=2>Coast<td>S<tr><td>L</table>"
    )
    assert [row.cells[0] for row in table.rows] == ["Zone", "Isles", "Isles", "", "Coast", "Coast"]


@pytest.mark.parametrize("suffix", ["docx", "odt", "rtf"])
def test_an_equation_keeps_its_brackets(suffix):
    assert text_of(sample(f"equation.{suffix}")) == "The price:\n\nP=12×(a+b)+(c+1)/4+[1+r]^(n+1)+√(x+2)"


def math(tag, *parts):
    inner = "".join(part if part.startswith("<") else f"<m:r><m:t>{part}</m:t></m:r>" for part in parts)
    return f"<m:{tag}>{inner}</m:{tag}>"


SUM_SIGN = '<m:naryPr><m:chr m:val="∑"/></m:naryPr>'


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["2", math("f", math("num", "1"), math("den", "2")), "5"], "2 1/2 5"),
        ([math("f", math("num", "1"), math("den", "2n"))], "1/(2n)"),
        (["6÷", math("f", math("num", "3"), math("den", "4"))], "6÷(3/4)"),
        ([math("nary", SUM_SIGN, math("sub", "i=1"), math("sup", "n"), math("e", "a+b"))], "∑_(i=1)^n (a+b)"),
        ([math("rad", math("deg", "3"), math("e", "27"))], "27^(1/3)"),
        (
            [math("func", math("fName", "max"), math("e", math("d", math("e", "0"), math("e", "x"))))],
            "max (0|x)",
        ),
        ([math("m", *(math("mr", math("e", a), math("e", b)) for a, b in ("12", "34")))], "1, 2; 3, 4"),
    ],
)
def test_the_parts_of_an_equation_do_not_run_together(parts, text):
    assert text_of(letter(f"<w:p>{math('oMath', *parts)}</w:p>")) == text


def test_an_equation_may_stand_between_paragraphs():
    assert text_of(letter(math("oMathPara", math("oMath", "3×", math("d", math("e", "1+x")))))) == "3×(1+x)"


def test_an_equation_on_a_slide():
    deck = pptx.Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 1, 1)
    equation = math("oMath", "3×", math("d", math("e", "1+x")))
    box.text_frame.paragraphs[0]._p.append(parse_xml(f"<m {NAMES}>{equation}</m>"))
    assert text_of(saved(deck)) == "3×(1+x)"


@pytest.mark.parametrize(("has_even", "has_first"), [(True, False), (False, True)])
def test_the_header_of_first_or_even_pages_counts_only_if_it_is_switched_on(has_even, has_first):
    document = docx.Document()
    section = document.sections[0]
    section.even_page_header.add_paragraph("Even")
    section.first_page_header.add_paragraph("First")
    section.different_first_page_header_footer = has_first
    document.settings.odd_and_even_pages_header_footer = has_even
    document.add_paragraph("Body")
    # The first section's settings then stand in a paragraph.
    document.add_section().different_first_page_header_footer = False
    switch = r"\facingp" if has_even else r"\titlepg"
    rtf = rf"{{\rtf1{switch}{{\headerl Even}}{{\headerf First}}Body}}"
    assert text_of(saved(document)) == text_of(rtf) == ("Even" if has_even else "First") + "\n\nBody"


@pytest.mark.parametrize(("shows_master", "text"), [("1", "Used"), ("0", "")])
def test_a_slide_has_only_the_text_of_its_own_layout(shows_master, text):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for place, words in ((6, "Used"), (5, "Unused")):
        box = slide.shapes.add_textbox(0, 0, 99, 99)
        box.text_frame.text = words
        deck.slide_layouts[place].shapes.element.append(box.element)
    slide.element.set("showMasterSp", shows_master)
    assert text_of(saved(deck)) == text


def test_an_opendocument_masters_text_stands_once_and_its_prompts_never():
    kinds = {"office": "office", "style": "style", "text": "text", "draw": "drawing", "show": "presentation"}
    names = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{kind}:1.0"' for key, kind in kinds.items()
    )
    box = "<draw:frame {}><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    master = box.format("", "Prices are net") + box.format('show:class="title"', "Click to edit")
    slide = f'<draw:page draw:master-page-name="M">{box.format("", "Offer")}</draw:page>'
    parts = {
        "styles.xml": f'<d {names}><style:master-page style:name="M">{master}</style:master-page></d>',
        "content.xml": f"<d {names}><office:body>{slide * 2}</office:body></d>",
    }
    assert text_of(repacked(sample("unseen.odp"), parts)) == "Offer\n\nPrices are net\n\nOffer"
