"""An answer against its label, and the names that `labels` gives files."""

import json
import random
from collections import Counter

import pytest

from chunkchef.cli.accuracy.comparing import compare, parsed
from chunkchef.cli.accuracy.folders import file_names, read_labels
from chunkchef.client import InputError


def mistakes(expected, given):
    found = compare(*(parsed(it if isinstance(it, str) else json.dumps(it)) for it in (expected, given)))
    return [(it.kind, it.field) for it in found.mistakes]


def rows(count):
    return [{"id": f"R{at}", "amount": at + 0.5, "unit": "kg", "note": f"n{at}"} for at in range(count)]


def test_one_missed_row_is_one_miss_in_any_order():
    given = rows(50)[1:]
    given[9]["amount"] = 7
    random.Random(1).shuffle(given)
    assert mistakes({"rows": rows(50)}, {"rows": given}) == [
        ("missed", "rows[0]"),
        ("wrong", "rows[10].amount"),
    ]


def test_equal_rows_count_each():
    [row] = rows(1)
    assert mistakes([row] * 3, [row] * 2) == [("missed", "[2]")]
    assert mistakes([row], [row] * 2) == [("invented", "[1]")]


def test_records_are_one_from_half_of_their_values():
    record = dict.fromkeys("abcdefghij", 1)
    assert {kind for kind, _ in mistakes([record], [record | dict.fromkeys("abcde", 2)])} == {"wrong"}
    assert mistakes([record], [record | dict.fromkeys("abcdef", 2)]) == [
        ("missed", "[0]"),
        ("invented", "[0]"),
    ]


def test_a_long_table_with_a_wrong_column_stays_lined_up():
    given = [row | {"amount": 0} for row in rows(2000)[100:]]
    assert Counter(kind for kind, _ in mistakes(rows(2000), given)) == {"missed": 100, "wrong": 1900}


def test_a_missed_group_misses_its_rows():
    found = mistakes([{"name": "A", "rows": rows(2)}], [])
    assert found == [("missed", "[0]"), ("missed", "[0].rows[0]"), ("missed", "[0].rows[1]")]


@pytest.mark.parametrize(
    ("expected", "given", "is_same"),
    [
        ("10.50", "10.5", True),
        ('"a  b"', '"a\\nb "', True),
        ("null", "[]", True),
        ('{"b": null}', '""', True),
        ("0.1", "0.10000000000000000001", False),
        ('"42"', "42", False),
        ("true", "1", False),
        ("0", "null", False),
        ("false", "null", False),
        ("[1, 2]", "[2, 1]", False),
        ('[{"b": 1}]', '{"b": 1}', False),
    ],
)
def test_what_counts_as_the_same_value(expected, given, is_same):
    assert mistakes(f'{{"a": {expected}}}', f'{{"a": {given}}}') == ([] if is_same else [("wrong", "a")])


def test_names_are_plain_and_differ():
    names = {
        "../../up.pdf": "up.pdf",
        "/abs/UP.pdf": "abs_UP.pdf",
        "UP.docx": "UP-2.docx",
        "a.zip#..\\..\\b.pdf": "a_zip_b.pdf",
        "https://files.example/a%20b.pdf?***": "https_files_example_a_b.pdf",
        "..": "file",
        ".hidden.pdf": "hidden.pdf",
        "ü" * 300 + ".pdf": "ü" * 90 + ".pdf",
    }
    assert file_names(list(names)) == list(names.values())
    assert file_names(["in/jan/a.pdf", "in/feb/a.pdf"]) == ["jan_a.pdf", "feb_a.pdf"]


def test_labels_are_found_as_people_save_them(tmp_path):
    for name in ("A.PDF", "b.pdf", "b.docx", "c.json", "other.pdf"):
        (tmp_path / name).write_text("{}")
    for name, encoding in {"a.JSON": "utf-16", "b.pdf.json": "utf-8-sig", "c.json.json": "utf-8"}.items():
        (tmp_path / name).write_text('{"to": "Zoë"}', encoding=encoding)
    found = {file.name: [it.expected for it in labels] for file, labels in read_labels(tmp_path).items()}
    assert found == {name: [{"to": "Zoë"}] for name in ("A.PDF", "b.pdf", "c.json")}
    (tmp_path / "b.json").write_text("{}")
    with pytest.raises(InputError, match=r"b\.docx or of b\.pdf"):
        read_labels(tmp_path)
