"""Ticks other than a form's check boxes: in a cell's format, in Wingdings, and ActiveX controls."""

import io
import struct
import uuid
import zipfile

import docx
import pytest
import xlsxwriter

from tests.support.formats import repacked, saved, text_of
from tests.support.outlook_files import compound_file

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
TEXT_BOX, CHECK_BOX, OPTION = (f"8BD21D{kind}-EC42-11CE-9E0D-00AA006002F3" for kind in (10, 40, 50))


def sheet_with(write):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("Service", "Wanted"), ("Express",), ("Insurance",)]):
            sheet.write_row(number, 0, row)
        write(book, sheet)
    return file.getvalue()


def test_a_cell_may_be_a_check_box():
    def write(_, sheet):
        sheet.insert_checkbox("B2", True)
        sheet.insert_checkbox("B3", False)

    assert text_of(sheet_with(write)).endswith("| Express | [x] |\n| Insurance | [ ] |")


@pytest.mark.parametrize(("font", "shown"), [("Wingdings", "☑☐"), ("Arial", "þo")])
def test_a_letter_in_wingdings_is_the_box_that_it_shows(font, shown):
    book = sheet_with(
        lambda book, sheet: sheet.write_column("B2", "þo", book.add_format({"font_name": font}))
    )
    assert text_of(book).endswith(f"| Express | {shown[0]} |\n| Insurance | {shown[1]} |")


def settings(value, caption):
    """With colours, a style and a size before the texts, as Office stores them."""
    texts = [text.encode() if text.isascii() else text.encode("utf-16-le") for text in (value, caption)]
    lengths = [len(data) | text.isascii() << 31 for data, text in zip(texts, (value, caption), strict=True)]
    body = struct.pack("<QIIB3xIIii", 0x80C00146, 0x80000005, 0x80000008, 4, *lengths, 3000, 500)
    body += b"".join(data + bytes(-len(data) % 4) for data in texts)
    font = struct.pack("<BBHI", 0, 2, 4, 0)
    return struct.pack("<BBH", 0, 2, len(body)) + body + font


def relations(*targets):
    entries = "".join(
        f'<Relationship Id="{id_}" Type="{OFFICE}/{kind}" Target="{to}"/>' for id_, kind, to in targets
    )
    names = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
    return f"<Relationships {names}>{entries}</Relationships>"


def control_parts(folder, name, class_id, data):
    return {
        f"{folder}/activeX/{name}.xml": (
            f'<ax:ocx xmlns:ax="http://schemas.microsoft.com/office/2006/activeX" xmlns:r="{OFFICE}" '
            f'ax:classid="{{{class_id}}}" ax:persistence="persistStreamInit" r:id="data"/>'
        ),
        f"{folder}/activeX/_rels/{name}.xml.rels": relations(("data", "activeXControlBinary", f"{name}.bin")),
        f"{folder}/activeX/{name}.bin": data,
    }


def sheet_with_controls(*controls):
    parts, shapes, entries, targets = {}, "", "", [("vml", "vmlDrawing", "../drawings/boxes.vml")]
    for row, (class_id, value, caption) in enumerate(controls, 1):
        name, number = f"Control{row}", 1024 + row
        parts |= control_parts("xl", name, class_id, uuid.UUID(class_id).bytes_le + settings(value, caption))
        targets.append((name, "control", f"../activeX/{name}.xml"))
        entries += f'<control shapeId="{number}" r:id="{name}" name="{name}"/>'
        shapes += (
            f'<v:shape id="{name}" o:spid="_x0000_s{number}" type="#_x0000_t201">'
            '<x:ClientData ObjectType="Pict">'
            f"<x:Anchor>1, 0, {row}, 1, 2, 0, {row + 1}, 0</x:Anchor></x:ClientData></v:shape>"
        )
    book = sheet_with(lambda *_: None)
    cells = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml").decode()
    spaces = {"v": "vml", "o": "office:office", "x": "office:excel"}
    names = " ".join(f'xmlns:{short}="urn:schemas-microsoft-com:{name}"' for short, name in spaces.items())
    parts |= {
        "xl/drawings/boxes.vml": f"<xml {names}>{shapes}</xml>",
        "xl/worksheets/_rels/sheet1.xml.rels": relations(*targets),
        "xl/worksheets/sheet1.xml": cells.replace(
            "</worksheet>", f'<legacyDrawing r:id="vml"/><controls>{entries}</controls></worksheet>'
        ),
    }
    return repacked(book, parts)


@pytest.mark.parametrize(
    ("controls", "shown"),
    [
        ([(CHECK_BOX, "1", "By air"), (CHECK_BOX, "0", "Полная")], ["[x] By air", "[ ] Полная"]),
        ([(OPTION, "0", "Yes"), (TEXT_BOX, "Up to 5,000", "")], ["[ ] Yes", "Up to 5,000"]),
    ],
)
def test_an_active_x_control_stands_in_the_cell_under_it(controls, shown):
    assert text_of(sheet_with_controls(*controls)).endswith(
        f"| Express | {shown[0]} |\n| Insurance | {shown[1]} |"
    )


def test_an_active_x_control_stands_in_its_sentence():
    names = f'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{OFFICE}"'
    runs = '<r><t>Ship </t></r><r><object><control r:id="box"/></object></r><r><t>today</t></r>'
    parts = control_parts("word", "box", CHECK_BOX, compound_file({"contents": settings("1", "by air")})) | {
        "word/document.xml": f"<document {names}><body><p>{runs}</p></body></document>",
        "word/_rels/document.xml.rels": relations(("box", "control", "activeX/box.xml")),
    }
    assert text_of(repacked(saved(docx.Document()), parts)) == "Ship [x] by air today"
