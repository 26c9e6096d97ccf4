import io
import struct
import zipfile

import pytest

from chunkchef.service.errors import UnreadableError
from tests.support.formats import text_of

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def seven_bits(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + seven_bits(number >> 7)


def record(kind, *body):
    return seven_bits(kind) + seven_bits(len(b"".join(body))) + b"".join(body)


def string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def numbers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def row(number, *cells, hidden=False):
    start = record(0, numbers(number, 0), struct.pack("<HBBB", 300, 0, 0x10 * hidden, 0), numbers(0))
    return start + b"".join(
        record(kind, numbers(at, style), value) for at, (kind, style, value) in enumerate(cells)
    )


def text(words, style=0):
    return 6, style, string(words)


def relations(**targets):
    entries = (f'<Relationship Id="{k}" Type="{RELATION}/{k}" Target="{v}"/>' for k, v in targets.items())
    names = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{names}">{"".join(entries)}</Relationships>'


def styles():
    def font(flags):
        return record(43, struct.pack("<3H", 220, flags, 400), bytes(15), string("Arial"))

    def style(code, font=0):
        return record(47, struct.pack("<3H", 0, code, font), bytes(8), b"\x03\0")

    return b"".join([
        record(278), record(615, numbers(1)), record(44, struct.pack("<H", 164), string("000000")),
        record(616),
        record(611, numbers(2)), font(0), font(8), record(612),
        record(626, numbers(1)), style(0), record(627),
        record(617, numbers(5)), style(0), style(164), style(14), style(10), style(0, 1), record(618),
        record(279),
    ])  # fmt: skip


def binary_workbook(cut=0):
    formula = struct.pack("<H", 0) + numbers(3) + b"\x1e\x01\0" + numbers(0)
    sheet = b"".join([
        record(129), record(148, numbers(0, 3, 0, 4)), record(145),
        row(0, (7, 0, numbers(0)), *map(text, ["Code", "Day", "Share", "Sum"])),
        row(1, text("Nörd"), (2, 1, numbers(123 << 2 | 2)), (5, 2, struct.pack("<d", 45352)),
            (2, 3, numbers(12 << 2 | 3)), (9, 0, struct.pack("<d", -2.75) + formula)),
        row(2, (1, 0, b""), (4, 0, b"\1"), (3, 0, b"\7"), (2, 0, struct.pack("<d", 1.5)[4:]),
            text("9.99", 4)),
        row(3, text("Old"), hidden=True), record(17, numbers(0), string("x")),
        record(146), record(177, numbers(1)), record(176, numbers(1, 2, 0, 0)), record(178),
        record(479, b"\0\0", string("&LAcme"), numbers(-1, -1, -1, -1, -1)), record(480), record(130),
    ])  # fmt: skip
    parts = {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
        "</Types>",
        "_rels/.rels": relations(officeDocument="xl/workbook.bin"),
        "xl/workbook.bin": record(131) + record(143)
        + record(156, numbers(0, 1), string("worksheet"), string("Orders")) + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": relations(
            worksheet="worksheets/sheet1.bin", styles="styles.bin", sharedStrings="sharedStrings.bin"
        ),
        "xl/styles.bin": styles(),
        "xl/sharedStrings.bin": record(159, numbers(1, 1)) + record(19, b"\0", string("Region"))
        + record(160),
        "xl/worksheets/sheet1.bin": sheet[: len(sheet) - cut],
        "xl/worksheets/_rels/sheet1.bin.rels": relations(comments="../comments1.bin"),
        "xl/comments1.bin": record(628) + record(633) + record(635, numbers(0, 1, 1, 1, 1), bytes(16))
        + record(637, b"\0", string("Late")) + record(636) + record(634) + record(629),
    }  # fmt: skip
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for name, data in parts.items():
            package.writestr(name, data)
    return file.getvalue()


def test_values_are_read_as_displayed():
    header = "| Region | Code | Day | Share | Sum |\n|---|---|---|---|---|\n"
    assert text_of(binary_workbook()) == (
        f"# Orders\n\nAcme\n\n{header}| Nörd | 000123 | 2024-03-01 | 12.00% | -2.75 |\n"
        f"| Nörd | TRUE | #DIV/0! | 1.5 | ~~9.99~~ |\n\nHidden rows:\n\n{header}| Old | x |  |  |  |\n\n"
        'Comment on "Nörd" / "000123": Late'
    )


def test_a_sheet_that_is_cut_short_is_refused():
    with pytest.raises(UnreadableError, match="truncated"):
        text_of(binary_workbook(cut=20))
