"""Binary Office files in forms that no program of today writes, built record by record."""

import hashlib
import io
import struct
import zlib

import olefile
import pytest
from msoffcrypto.method.rc4 import DocumentRC4

from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import DEFAULT_PASSWORD
from tests.support.formats import document_of, sample, text_of
from tests.support.outlook_files import compound_file


def streams(name):
    container = olefile.OleFileIO(io.BytesIO(sample(name)))
    return {path[0]: container.openstream(path).read() for path in container.listdir() if len(path) == 1}


def property_page(runs, entry_bytes):
    """`runs` has the end of each run in the file, and its properties with their length."""
    page = struct.pack(f"<{len(runs) + 1}I", 0x300, *(end for end, _ in runs))
    page += b"".join(bytes([128 + 8 * n]).ljust(entry_bytes, b"\0") for n in range(len(runs)))
    page = page.ljust(256, b"\0") + b"".join(stored.ljust(16, b"\0") for _, stored in runs)
    return page.ljust(511, b"\0") + bytes([len(runs)])


def test_word_95_has_its_tables_and_no_deletions():
    plain, cell, row = b"\1\0\0", b"\2\0\0\x18\1", b"\3\0\0\x18\1\x19\1"
    paragraphs = [
        ("Rechnung für alte Büromöbel, Seite \x13PAGE\x141\x15\r", plain),
        ("Ware\x07Rabatt\x07Preis\x07", cell),
        ("\x07", row),
        ("Tisch\x07\x0712,50\x07", cell),
        ("\x07", row),
    ]
    text, runs = b"", []
    for words, stored in paragraphs:
        text += words.encode("cp1252")
        runs.append((0x300 + len(text), stored))
    deleted = 0x300 + text.index(b"alte")
    main = bytearray(0x300) + text.ljust(0x100, b"\0")
    struct.pack_into("<HH20xII", main, 0, 0xA5DC, 101, 0x300, 0x300 + len(text))
    struct.pack_into("<4I", main, 0xB8, 0x200, 10, 0x20A, 10)
    struct.pack_into("<8xH8xH", main, 0x200, 2, 3)
    main += property_page([(deleted, b""), (deleted + 5, b"\2\x41\1")], 1) + property_page(runs, 7)
    assert text_of(compound_file({"WordDocument": bytes(main)})) == (
        "Rechnung für Büromöbel, Seite 1\n\n| Ware | Rabatt | Preis |\n|---|---|---|\n| Tisch |  | 12,50 |"
    )


def biff(kind, body=b""):
    return struct.pack("<HH", kind, len(body)) + body


def with_last_sheet_records(records):
    workbook = streams("orders.xls")["Workbook"]
    end = workbook.rindex(biff(0x0A))
    return compound_file({"Workbook": workbook[:end] + records + workbook[end:]})


def test_a_flawed_comment_and_a_charts_title_are_read():
    box = biff(0x5D, struct.pack("<4H", 0x15, 18, 25, 77)) + biff(0x1B6, struct.pack("<10xH6x", 4))
    comment = box + biff(0x3C, b"\0Late") + biff(0x1C, struct.pack("<5H", 90, 0, 0, 77, 0) + bytes(9))
    chart = biff(0x809, struct.pack("<HH12x", 0x600, 0x20)) + biff(0x100D, b"\0\0\5\0Sales") + biff(0x0A)
    assert text_of(with_last_sheet_records(chart + comment)).endswith("Sales\n\nComment: Late")


def test_a_workbook_without_its_container():
    assert text_of(streams("orders.xls")["Workbook"]) == text_of(sample("orders.xls"))
    cells = biff(0x204, struct.pack("<4H", 0, 0, 0, 4) + b"Bolt") + biff(
        0x203, struct.pack("<3Hd", 0, 1, 0, 2.5)
    )
    sheet = biff(0x409, struct.pack("<3H", 0, 0x10, 0)) + cells
    assert text_of(sheet + biff(0x0A)).endswith("| Bolt | 2.5 |")
    with pytest.raises(UnreadableError, match="truncated"):
        text_of(sheet)


def test_password_protected_workbooks_and_presentations():
    start = biff(0x809, struct.pack("<HH12x", 0x600, 5))
    workbook = {"Workbook": start + biff(0x2F, bytes(6)) + biff(0x0A)}
    slides = streams("review.ppt") | {"Current User": bytes(12) + b"\xdf\xc4\xd1\xf3"}
    for tree in (workbook, slides):
        with pytest.raises(UnreadableError, match="password-protected"):
            text_of(compound_file(tree))


def encrypted_workbook(password):
    """The record with the author's name gives way to the password's, so that no sheet moves."""
    plain, salt, proof = streams("orders.xls")["Workbook"], b"s" * 16, b"p" * 16

    def cipher(data):
        return DocumentRC4.decrypt(password, salt, io.BytesIO(data), blocksize=1024).read()

    key = struct.pack("<3H", 1, 1, 1) + salt + cipher(proof + hashlib.md5(proof).digest())
    secret, stream = cipher(plain), b""
    while len(stream) + 4 <= len(plain):
        kind, size = struct.unpack_from("<HH", plain, len(stream))
        start, clear = len(stream) + 4, {0x809: size, 0xE1: size, 0x85: 4}.get(kind, 0)
        body = plain[start : start + clear] + secret[start + clear : start + size]
        stream += biff(0x2F, key.ljust(size, b"\0")) if kind == 0x5C else biff(kind, body)
    return compound_file({"Workbook": stream})


def test_a_workbook_that_excel_opens_without_a_prompt_is_read():
    assert text_of(encrypted_workbook(DEFAULT_PASSWORD)) == text_of(sample("orders.xls"))
    with pytest.raises(UnreadableError, match="password-protected"):
        text_of(encrypted_workbook("secret"))


def test_a_cell_of_a_workbook_has_its_link():
    address = "https://example.com/chf\0".encode("utf-16-le")
    moniker = bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b") + struct.pack("<I", len(address)) + address
    link = biff(0x1B8, struct.pack("<4H24x", 1, 1, 0, 0) + moniker)
    assert text_of(with_last_sheet_records(link)).endswith("| CHF <https://example.com/chf> | 0.95 |")


def test_a_presentation_that_is_saved_for_powerpoint_95_too():
    old = {"PowerPoint Document": bytes(64), "PersistentStorage Directory": bytes(8)}
    both = compound_file(old | {"PP97_DUALSTORAGE": streams("review.ppt")})
    assert text_of(both) == text_of(sample("review.ppt"))
    with pytest.raises(UnreadableError, match="PowerPoint 95"):
        text_of(compound_file(old))


def record(kind, *children, instance=0, body=None):
    data = b"".join(children) if body is None else body
    return struct.pack("<HHI", instance << 4 | (0xF if body is None else 0), kind, len(data)) + data


def numbers(kind, *values):
    return record(kind, body=struct.pack(f"<{len(values)}I", *values))


def string(words, instance):
    return record(0xFBA, instance=instance, body=words.encode("utf-16-le"))


def text(words, *more, after=b""):
    letters = record(0xFA0, body=words.encode("utf-16-le"))
    return record(0xF004, *more, record(0xF00D, numbers(0xF9F, 4), letters, after))


def presentation(packed_object=b"", shape=b"", settings=b""):
    """One slide with WordArt and an object, under a master with a notice and a prompt."""
    art = record(0xF00B, instance=1, body=struct.pack("<HI", 0x80C0, 8) + "PAID".encode("utf-16-le"))
    shapes = record(0xF003, record(0xF004, art), record(0xF004, record(0xF011, numbers(0xBC1, 7))), shape)
    prompt = text("Click to edit", record(0xF011, numbers(0xBC3, 0, 1)))
    footer = text("Spring fair", record(0xF011, numbers(0xBC3, 0, 9)))
    stored = [
        record(
            0x3E8,
            numbers(0xFC3, 0, 0, 7, 0, 4),
            settings,
            record(0xFF0, numbers(0x3F3, 2, 0, 0, 256)),
            record(0xFF0, numbers(0x3F3, 3, 0, 0, 900), instance=1),
        ),
        record(0x3EE, numbers(0x3EF, 0, 0, 0, 900, 0), shapes),
        record(0x3F8, record(0xF003, text("Confidential"), prompt, footer)),
        record(0x1011, instance=1, body=struct.pack("<I", 1_000_000) + packed_object),
    ]
    offsets = [sum(map(len, stored[:n])) for n in range(5)]
    save = numbers(0xFF5, 0, 0, 0, offsets[4], 1, 0, 0)
    stream = b"".join(stored) + numbers(0x1772, 4 << 20 | 1, *offsets[:4]) + save
    return compound_file({"PowerPoint Document": stream})


def test_a_slide_has_its_word_art_objects_and_masters_text():
    workbook = sample("orders.xls")
    assert text_of(presentation(zlib.compress(workbook))) == f"PAID\n\n{text_of(workbook)}\n\nConfidential"


def test_a_damaged_object_costs_nothing_else():
    document = document_of(presentation(b"damaged"))
    assert document.text == "PAID\n\nConfidential"
    assert "damaged" in document.warnings[0]


def test_a_chart_of_microsoft_graph_has_its_title_and_values():
    def cell(kind, row, column, code, value):
        return biff(kind, struct.pack("<HHxH", row, column, code) + value)

    records = [
        biff(0x809, struct.pack("<HH12x", 0x680, 5)),
        biff(0x41E, b"\xa4\0\4\0\0" + b"0.0%"),
        cell(4, 0, 1, 0, b"\5\0Share"),
        cell(4, 1, 0, 0, b"\3\1" + "Юг".encode("utf-16-le")),
        cell(3, 1, 1, 0xA4, struct.pack("<d", 0.39)),
        biff(0x1003) + biff(0x100D, b"\0\0\5\0Share"),
        biff(0x1025) + biff(0x100D, b"\0\0\5\0Sales"),
    ]
    document = document_of(presentation(zlib.compress(compound_file({"Workbook": b"".join(records)}))))
    assert "Sales\n\n|  | Share |\n|---|---|\n| Юг | 39.0% |" in document.text
    assert (document.text.count("Share"), document.warnings) == (1, ())


def test_a_slides_text_has_its_symbols_raised_digits_and_links():
    # A paragraph with a bullet's colour and one tab stop; then runs that are bold, in a font, and raised.
    styles = struct.pack("<IHI4xH4x", 14, 0, 0x100020, 1)
    styles += struct.pack("<IIH", 1, 0x800000, 1) + struct.pack("<IIH", 2, 1, 1)
    styles += struct.pack("<IIH", 1, 0x10000, 1) + struct.pack("<II", 7, 0)
    styles += struct.pack("<II4xh", 3, 0xC0000, 30)
    after = record(0xFA1, body=styles) + record(0xFF2, numbers(0xFF3, 0, 5))
    font = record(0xFB7, instance=1, body="Symbol".encode("utf-16-le").ljust(68, b"\0"))
    link = record(0xFD7, numbers(0xFD3, 5), string("Dose", 0), string("https://example.com/dose", 1))
    slides = presentation(shape=text("\uf0b35 mg in 1012", after=after), settings=font + link)
    assert "≥5 µg in 10¹² <https://example.com/dose>" in text_of(slides)


@pytest.mark.parametrize(("flags", "shown"), [(0x20, ["Acme"]), (0x05, ["May"]), (0x03, []), (0x10, ["Top"])])
def test_a_slides_footer_counts_only_if_it_is_switched_on(flags, shown):
    margins = record(0xFD9, numbers(0xFDA, flags << 16), *map(string, ("May", "Top", "Acme"), range(3)))
    of_master = ["Confidential", "Spring fair"] if "Acme" in shown else ["Confidential"]
    assert text_of(presentation(settings=margins)).split("\n\n") == ["PAID", *shown, *of_master]


@pytest.mark.parametrize(("has_even", "has_first"), [(True, False), (False, True)])
def test_a_letters_header_counts_only_if_it_is_switched_on(has_even, has_first):
    tree = streams("letter.doc")
    main, table = bytearray(tree["WordDocument"]), bytearray(tree["1Table"])
    sections, margins, settings = (struct.unpack_from("<I", main, 0x9A + 8 * n)[0] for n in (6, 11, 31))
    # The header becomes that of even pages, and the footer that of the first page.
    start, _, header_end, _, _, _, end = struct.unpack_from("<7I", table, margins + 24)
    struct.pack_into("<7I", table, margins + 24, start, *[header_end] * 5, end)
    table[settings] = has_even
    (section,) = struct.unpack_from("<I", table, sections + 10)
    struct.pack_into("<HHB", main, section, 3, 0x300A, has_first)
    header, *body, footer = text_of(sample("letter.doc")).split("\n\n")
    changed = compound_file(tree | {"WordDocument": bytes(main), "1Table": bytes(table)})
    assert text_of(changed).split("\n\n") == [header] * has_even + body + [footer] * has_first
