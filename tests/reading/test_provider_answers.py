"""How an OCR provider's answer and a page's text layer become one page."""

import pytest

from chunkchef.service.documents import Page, Table
from chunkchef.service.filetypes import FileType
from chunkchef.service.reading import OcrNeed, Reading, Recognized, assemble, uncopyable_pages
from chunkchef.service.reading.text.markdown import markdown_blocks
from tests.support.pdfs import drawn, saved, sentences, shown, written

HEAD = "Invoice number 20417"
PROSE = "The goods left the ware-\nhouse on Monday, 12 pallets in all."
ITEMS = "| Item | Amount |\n|---|---|\n| Rope | 1,148.80 |"
LAYER = f"{HEAD}\n\n{PROSE}\n\n{ITEMS}"
RECEIPT = "| Item | Amount |\n|---|---|\n| Taxi | 31.00 |"
JOINED = "The goods left the **warehouse** on Monday, 12 pallets in all."


def document(answer, layer=LAYER, keeps_text=True, **more):
    page = Page(number=1, blocks=markdown_blocks(layer))
    need = OcrNeed(key="a", page=1, keeps_text=keeps_text)
    reading = Reading(file_type=FileType.PDF, pages=(page,), needs=(need,))
    return assemble([reading], {"a": Recognized(text=answer, **more)})


@pytest.mark.parametrize(
    "answer",
    [
        f"{LAYER}\n\n{RECEIPT}",
        RECEIPT,
        f"{JOINED}\n\n{ITEMS}\n\n{RECEIPT}",
        f"# Invoice number 2O417\n\n{JOINED}\n\nItem Amount\nRope 1148.80\n\n{RECEIPT}",
        f"{HEAD} {JOINED}\n\n<table><tr><th>Item<th>Amount"
        "<tr><td>Rope<td>1,148.80<tr><td>Taxi<td>31.00</table>",
    ],
    ids=["all", "only the picture", "omits the number", "misreads", "one table of two"],
)
def test_the_layer_is_kept_and_the_pictures_text_is_added_once(answer):
    assert document(answer).text == f"{LAYER}\n\n{RECEIPT}"


def test_the_pictures_text_stands_where_the_provider_has_it():
    assert document(f"{HEAD}\n\n12\n\n{JOINED}\n\n{ITEMS}").text == f"{HEAD}\n\n12\n\n{PROSE}\n\n{ITEMS}"


@pytest.mark.parametrize("answer", ["Invoice number 20418", f"{LAYER}\n\nInvoice number 20418"])
def test_a_like_line_in_the_picture_is_not_taken_for_a_misreading(answer):
    assert document(answer).text == f"{LAYER}\n\nInvoice number 20418"


def test_another_number_is_not_taken_for_a_misreading_of_one_that_was_omitted():
    assert "Invoice number 20533" in document(f"Invoice number 20533\n\n{JOINED}\n\n{ITEMS}").text


def test_a_value_typed_on_a_scanned_form_comes_once_with_its_label():
    text = document("Name: Ida Voss\n\nTown: Leith", layer="Ida Voss\n\nLeith\n\nRef 77").text
    assert sorted(text.split("\n\n")) == ["Name: Ida Voss", "Ref 77", "Town: Leith"]


def test_without_a_good_layer_the_answer_is_the_page():
    (table,) = document(RECEIPT, keeps_text=False).blocks
    assert isinstance(table, Table)


def test_what_a_provider_only_links_to_comes_from_the_built_in_engine():
    own = markdown_blocks(f"Expense clairn form\n\n{RECEIPT}")
    answer = "# Expense claim form\n\n![img-0.jpeg](img-0.jpeg)"
    assert document(answer, "", False, blocks=own).text == f"# Expense claim form\n\n{RECEIPT}"


def test_a_page_with_a_field_or_a_layer_cannot_be_copied(tmp_path):
    form = drawn(sentences, lambda canvas: canvas.acroForm.textfield(value="19.90"))
    assert uncopyable_pages(saved(tmp_path, form), [1, 2]) == {2}
    layered = written(
        f"/OC /Old BDC {shown('Draft')} EMC",
        catalog="/OCProperties << /OCGs [6 0 R] /D << /OFF [6 0 R] >> >>",
        resources="/Properties << /Old 6 0 R >>",
        objects=["<< /Type /OCG /Name (Old) >>"],
    )
    assert uncopyable_pages(saved(tmp_path, layered), [1]) == {1}
