"""Bytes to text: detected, doubted, or as `textEncoding` says."""

import pytest

from chunkchef.service.documents import EncodingDoubt
from chunkchef.service.reading.encoding_doubts import doubt_about
from tests.support.formats import document_of

RUSSIAN = "Товар;Количество;Цена\nБумага для принтера;2;4500\nСтул офисный;8;1200\n"
GERMAN = "Artikel;Preis\nTürgriff;12,50 €\nSchlüssel;3,20 €\nBüromöbel;2,00 €\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (RUSSIAN * 3, name)
            for name in ("cp1251", "koi8-r", "cp866", "mac-cyrillic", "cp855", "utf-16-le")
        ),
        ("Sehr geehrte Frau Müller, für die Büromöbel berechnen wir die übliche Gebühr. Grüße", "cp1252"),
        ("請求書を送付いたします。ご確認をお願いします。", "iso2022_jp"),
        (GERMAN, "utf-8"),
    ],
)
def test_text_that_shows_its_encoding_is_read_without_a_doubt(text, encoding):
    document = document_of(text.encode(encoding), "a.txt")
    assert (document.text, document.doubts) == (document_of(text, "a.txt").text, ())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("item,price\nTea,£3.20\n", "cp1252"),
        ("item,price\nTea,¥320\n", "cp1252"),
        ("item;price\n" + "Toner;5,00 €\n" * 40, "cp1252"),
        ("item;price\n" + "Toner;5\n" * 5000 + "Łódź;5\n", "cp1250"),
        ("Ort;Preis\nKöln;5\n", "cp850"),
    ],
    ids=["pound", "yen", "euro", "late", "dos"],
)
def test_few_letters_past_ascii_are_read_right_or_doubted(text, encoding):
    document = document_of(text.encode(encoding), "a.csv")
    assert document.doubts or document.text == document_of(text, "a.csv").text
    given = document_of(text.encode(encoding), "a.csv", text_encoding=encoding)
    assert (given.text, given.doubts) == (document_of(text, "a.csv").text, ())


@pytest.mark.parametrize(
    "text", [GERMAN, GERMAN * 2000, RUSSIAN, "品名;金額\nコピー用紙;500\n" * 50], ids=len
)
def test_utf8_with_a_stray_byte_is_doubted_for_that_cause(text):
    data = text.encode() + b"Caf\xe9;2\n"
    (doubt,) = document_of(data, "a.csv").doubts
    assert doubt.other == "utf-8"
    given = document_of(data, "a.csv", text_encoding="utf-8")
    assert text.split(";")[-2].split("\n")[-1] in given.text
    assert given.doubts == (EncodingDoubt(read_as="utf-8", word="Caf\ufffd;2"),)


def test_a_doubt_names_its_cause_and_the_remedy():
    assert doubt_about(
        b"Tea,\xa33", [("cp1250", 0.015), ("iso8859-2", 0.015), ("cp1252", 0.014)]
    ).message == (
        'the encoding is in doubt: "Ł3" was read as cp1250, but is "£3" in cp1252; '
        "if the text is wrong, name the file's encoding in textEncoding"
    )


@pytest.mark.parametrize(
    ("word", "other", "confidences", "is_doubted"),
    [
        ("crème", "cp1250", (0.1, 0.081), True),
        ("crème", "cp1250", (0.1, 0.079), False),
        ("é", "cp1251", (0.05, 0.016), True),
        ("é", "cp1251", (0.05, 0.014), False),
        ("Büromöbel", "cp1250", (0.1, 0.1), False),
        ("Büromöbel", "mac-roman", (0.1, 0.1), False),
    ],
)
def test_only_a_close_encoding_with_other_sound_words_raises_a_doubt(word, other, confidences, is_doubted):
    ranked = list(zip(["cp1252", other], confidences, strict=True))
    assert bool(doubt_about(word.encode("cp1252"), ranked)) == is_doubted


@pytest.mark.parametrize(("letters", "is_doubted"), [(1, False), (2, True)])
def test_two_utf8_letters_to_a_bad_byte_are_no_chance(letters, is_doubted):
    assert bool(doubt_about("ü".encode() * letters + b" \xe9", [("cp1252", 1)])) == is_doubted


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Tea £3"),
        ("a.json", '{"tea": "£3"}'),
        ("a.xml", '<?xml version="1.0" encoding="windows-1250"?><tea>£3</tea>'),
        ("a.html", "<p>Tea £3</p>"),
        ("a.eml", "From: a@example.com\nSubject: Tea\n\nTea £3"),
        ("a.eml", "From: a@example.com\nSubject: Tea £3\n\nTea"),
    ],
)
def test_the_given_encoding_reaches_each_reader(name, text):
    assert "£3" in document_of(text.encode("cp850"), name, text_encoding="cp850").text


def test_the_given_encoding_spoils_no_other_file_of_the_job_unnoticed():
    for encoding in ("utf-8-sig", "utf-16"):
        assert document_of("Tür".encode(encoding), text_encoding="cp1252").text == "Tür"
    (doubt,) = document_of("Tür", text_encoding="cp1252").doubts
    assert (doubt.word, doubt.other_word) == ("TÃ¼r", "Tür")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "\x1b[1;38;5;208mPASS\x1b(B\x1b[m 40",
        "\x1b[?25l\x1b[2KPASS 40\x07",
        "\x1b]0;build\x07PASS \x1b]8;;https://example.com\x1b\\40\x1b]8;;\x1b\\",
        "PASS 40\n\x1a",
        "\x1b[1mPASS\x1b[m\x0f 40",
        "\x1bc\x1b7\x1b=PASS\x1b8 40\x1b>\x1b(B",
    ],
)
def test_terminal_codes_are_not_text_and_make_no_file_binary(text, encoding):
    assert document_of(text.encode(encoding), "build.log").text == "PASS 40"


@pytest.mark.parametrize("page_break", ["\f", "\v"])
def test_a_page_break_does_not_make_a_short_report_ebcdic(page_break):
    assert document_of(f"NAME   QTY\nBOLT   12\n{page_break}").text == "NAME   QTY\nBOLT   12"


def test_the_escapes_of_iso_2022_are_no_terminal_codes():
    assert document_of("請求書 No. 12 の合計".encode("iso2022_jp")).text == "請求書 No. 12 の合計"


def test_a_letter_that_is_typed_over_is_read_once():
    assert document_of(b"Total 1\b12\b20\b0 _\bE_\bU_\bR", "report.txt").text == "Total 120 EUR"
