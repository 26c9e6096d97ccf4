import csv
import io

import openpyxl
import pytest

from chunkchef.cli.spreadsheets import csv_text, xlsx_bytes
from chunkchef.cli.tables import table_of
from chunkchef.client import Answer


def answer(json_text, name="a.pdf"):
    return Answer(name=name, prompt_index=0, text=json_text, json=json_text)


def rows_of(*answers):
    records = csv.DictReader(io.StringIO(csv_text(table_of(answers))))
    return [
        {key: cell for key, cell in row.items() if cell and key not in ("file", "status")} for row in records
    ]


def workbook(*answers):
    return openpyxl.load_workbook(io.BytesIO(xlsx_bytes(answers)))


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
    assert table_of(answers).header == ["file", "status", "supplier.name", "items.n"]
    assert table_of(answers, with_records=False).header == ["file", "status", "supplier.name"]


def test_warnings_stand_beside_their_answer():
    warned = Answer(name="a.pdf", prompt_index=0, text="Yes", warnings=("a row may stand twice",))
    assert rows_of(warned) == [{"answer": "Yes", "warnings": "a row may stand twice"}]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('```csv\nname,sum\n"a, b",-1.50\n```', [{"name": "a, b", "sum": "-1.50"}]),
        ("| name | sum |\n|---|--:|\n| a \\| b | 007 |", [{"name": "a | b", "sum": "007"}]),
        ("First, it sells.\nThen, it bills.", None),
        ("name,sum\na,1,2", None),
        ("name,name\na,b", None),
    ],
)
def test_a_text_answer_gives_rows_only_if_it_is_a_table(text, rows):
    assert rows_of(Answer(name="a.pdf", prompt_index=0, text=text)) == (rows or [{"answer": text}])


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
    sheet = workbook(Answer(name="a.pdf", text=text), Answer(name="b.pdf", problems=("empty",))).active
    header, first, second = sheet.values
    assert "".join(first[2:-1]) == text
    assert (header[-1], second[-1]) == ("errors", "empty")


def test_a_second_sheet_has_each_total_once():
    book = workbook(answer('{"total": 3, "items": [{"n": 1}, {"n": 2}]}'))
    assert list(book["Files"].values) == [("file", "status", "total"), ("a.pdf", "complete", 3)]
