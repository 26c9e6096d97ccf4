import csv
import io
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pytest

from chunkchef.service.errors import LimitError
from chunkchef.service.exports import Entries, Entry, write_csv, write_json_lines, write_xlsx
from chunkchef.service.exports.sheets import ExportSheet, FilesSheet


def answer(json_text, name="a.pdf"):
    return Entry(name=name, prompt=1, content=json_text, is_json=True)


def entries(answers):
    return Entries(lambda: answers)


def written(write, answers):
    with TemporaryDirectory() as folder:
        write(entries(answers), Path(folder, "export"))
        return Path(folder, "export").read_bytes()


def rows_of(*answers):
    records = csv.DictReader(io.StringIO(written(write_csv, answers).decode("utf-8-sig")))
    return [
        {key: cell for key, cell in row.items() if cell and key not in ("file", "status")} for row in records
    ]


def workbook(*answers):
    return openpyxl.load_workbook(io.BytesIO(written(write_xlsx, answers)))


def test_a_finding_stands_in_the_row_of_its_record():
    text = """{"id": 1, "taxes": [{"rate": 19}], "accounts": [
        {"iban": "A", "lines": [{"sum": 1}, {"sum": 2}]},
        {"iban": "B", "lines": [{"sum": 3}, {"sum": 4}]}]}"""
    fields = ["id", "", "accounts[0].lines[1].sum", "accounts[1].iban", "accounts[1].lines[0]", "accounts[7]"]
    entry = Entry(name="a", prompt=1, content=text, is_json=True, review=list("abcdef"), review_fields=fields)
    assert [row.get("review") for row in rows_of(entry)] == ["a; b; f", None, "c", "d; e", None]
    assert workbook(entry)["Files"]["D2"].value == "a; b; c; d; e; f"


def test_several_lists_stand_below_each_other_and_nested_ones_repeat_their_parent():
    text = """{"id": 1, "tags": ["x", "y"], "taxes": [{"rate": 19}],
        "accounts": [{"iban": "A", "lines": [{"sum": 1.50}, {"sum": -2}]}, {"iban": "B", "lines": []}]}"""
    head = {"id": "1", "tags": "x; y"}
    assert rows_of(answer(text)) == [
        head | {"taxes.rate": "19"},
        head | {"accounts.iban": "A", "accounts.lines.sum": "1.50"},
        head | {"accounts.iban": "A", "accounts.lines.sum": "-2"},
        head | {"accounts.iban": "B"},
    ]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('[{"a": true}, {"b": 1e-7}]', [{"a": "true"}, {"b": "1e-7"}]),
        ('["x", "y"]', [{"answer": "x"}, {"answer": "y"}]),
        ('{"rows": [["x", 1], ["y", 2]]}', [{"rows.1": "x", "rows.2": "1"}, {"rows.1": "y", "rows.2": "2"}]),
        (
            '{"status": "paid", "a.b": 1, "a": {"b": 2}}',
            [{"answer.status": "paid", "a.b": "1", "answer.a.b": "2"}],
        ),
        ('{"items": []}', [{}]),
    ],
)
def test_no_shape_of_answer_loses_a_value(text, rows):
    assert rows_of(answer(text)) == rows


def test_a_null_object_or_empty_list_adds_no_column():
    answers = [
        answer('{"supplier": null, "items": []}'),
        answer('{"supplier": {"name": "N"}, "items": [{"n": 1}]}'),
    ]
    assert ExportSheet(entries(answers)).header == ["file", "status", "supplier.name", "items.n"]
    assert FilesSheet(entries(answers)).header == ["file", "status", "supplier.name"]


def test_warnings_stand_beside_their_answer():
    warned = Entry(name="a.pdf", prompt=1, content="Yes", warnings=("a row may stand twice",))
    assert rows_of(warned) == [{"answer": "Yes", "warnings": "a row may stand twice"}]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('```csv\nname,sum\n"a, b",-1.50\n```', [{"name": "a, b", "sum": "-1.50"}]),
        ("| name | sum |\n|---|--:|\n| a \\| b | 007 |", [{"name": "a | b", "sum": "007"}]),
        ("| name |\n| --- |\n| a<br>b |", [{"name": "a\nb"}]),
        ("| name |\n|---|\n| a |\n\nOne was faint.", None),
        ("First, it sells.\nThen, it bills.", None),
        ("name,sum\na,1,2", None),
        ("name,name\na,b", None),
    ],
)
def test_a_text_answer_gives_rows_only_if_it_is_a_table(text, rows):
    assert rows_of(Entry(name="a.pdf", prompt=1, content=text)) == (rows or [{"answer": text}])


def test_csv_keeps_formulas_as_text_and_negative_numbers_as_numbers():
    text = '{"=h": "=1+1", "b": "+49 30", "c": "-x", "d": "@a", "e": -12.50, "f": "-3.10", "g": "\\t=2"}'
    assert rows_of(answer(text)) == [
        {"'=h": "'=1+1", "b": "'+49 30", "c": "'-x", "d": "'@a", "e": "-12.50", "f": "-3.10", "g": "'\t=2"}
    ]


@pytest.mark.parametrize(
    ("json_value", "value", "number_format"),
    [
        ("-12.50", -12.5, "0.00"),
        ("4006381333931", 4006381333931, "0"),
        ("1.5e3", 1500, "General"),
        ("12345678901234567890", "12345678901234567890", None),
        ("1e999", "1e999", None),
        ('"000123"', "000123", None),
        ('"=SUM(A1)"', "=SUM(A1)", None),
        ('"{=A1}"', "{=A1}", None),
        ('"<r>a & b</r>"', "<r>a & b</r>", None),
        ('"Счёт 发票 \\ud800"', "Счёт 发票 ?", None),
    ],
)
def test_a_workbook_keeps_numbers_and_text_as_they_are(json_value, value, number_format):
    cell = workbook(answer(f'{{"v": {json_value}}}')).active["C2"]
    assert (cell.value, cell.data_type) == (value, "n" if number_format else "s")
    assert cell.number_format == (number_format or "General")


def test_text_too_long_for_a_cell_goes_on_in_further_columns():
    text = "".join(f"{number}," for number in range(12_000))
    sheet = workbook(Entry(name="a.pdf", content=text), Entry(name="b.pdf", errors=("empty",))).active
    header, first, second = sheet.values
    assert "".join(first[2:-1]) == text
    assert (header[-1], second[-1]) == ("errors", "empty")


def test_a_second_sheet_has_each_total_once():
    book = workbook(answer('{"total": 3, "items": [{"n": 1}, {"n": 2}]}'))
    assert list(book["Files"].values) == [("file", "status", "total"), ("a.pdf", "complete", 3)]


def test_the_bytes_of_csv_and_json_lines():
    answers = [
        Entry(
            name="é.pdf", prompt=1, content='{"n":\n[{"a": 1.50}, {"a": 2}]}', is_json=True, review=["x", "y"]
        ),
        Entry(name="é.pdf", prompt=2, content="Yes", errors=["page 2: unread"]),
        Entry(name="b.pdf", errors=["empty"]),
    ]
    assert written(write_csv, answers).decode() == (
        "\ufefffile,prompt,status,answer,n.a,errors,review\r\n"
        "é.pdf,1,complete,,1.50,,x; y\r\n"
        "é.pdf,1,complete,,2,,\r\n"
        "é.pdf,2,partial,Yes,,page 2: unread,\r\n"
        "b.pdf,,failed,,,empty,\r\n"
    )
    assert written(write_json_lines, answers).decode().splitlines() == [
        '{"file": "é.pdf", "prompt": 1, "status": "complete", "answer": {"n":[{"a": 1.50}, {"a": 2}]}, '
        '"review": ["x", "y"]}',
        '{"file": "é.pdf", "prompt": 2, "status": "partial", "answer": "Yes", "errors": ["page 2: unread"]}',
        '{"file": "b.pdf", "prompt": null, "status": "failed", "answer": null, "errors": ["empty"]}',
    ]


def test_a_table_wider_than_a_sheet_is_refused():
    with pytest.raises(LimitError, match="export CSV"):
        workbook(answer("{" + ",".join(f'"k{number}": 1' for number in range(16_383)) + "}"))


@pytest.mark.parametrize("write", [write_csv, write_json_lines, write_xlsx])
def test_memory_does_not_grow_with_the_answers(tmp_path, write):
    def peak(count):
        def read():
            for file in range(count):
                yield answer("[" + ",".join(f'{{"a": "{file}-{row}{"x" * 500}"}}' for row in range(20)) + "]")

        tracemalloc.start()
        try:
            write(Entries(read), tmp_path / "export")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak(20)
    # The further answers hold 1.8 MB.
    assert peak(200) < few + 300_000
