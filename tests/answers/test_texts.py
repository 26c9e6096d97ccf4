import random

import pytest

from tests.support.answers import chunked, cut_table, merged, without_text
from tests.support.texts import pipe_table, rows_in

HEADER = ["Item", "2025", "2026"]
FORMATS = {
    "csv": lambda rows: "\n".join(",".join(row) for row in [HEADER, *rows]),
    "csv without a header": lambda rows: "\n".join(",".join(row) for row in rows),
    "semicolons": lambda rows: "\n".join(";".join(f'"{cell}"' for cell in row) for row in [HEADER, *rows]),
    "tabs": lambda rows: "\n".join("\t".join(row) for row in [HEADER, *rows]),
    "one column": lambda rows: "\n".join(row[0] for row in [HEADER, *rows]),
    "markdown": lambda rows: pipe_table(HEADER, rows),
}


@pytest.mark.parametrize("wrapping", ["{}", "```\n{}\n```", "<think>a,b</think>\n```csv\n{}\n```\n"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_table_gets_its_header_once(form, wrapping):
    rng = random.Random(1)
    rows = []
    for number in range(60):
        rows += [[f"Part {number}", str(rng.randint(100, 900)), "4.50"]] * rng.choice([1, 1, 1, 1, 30])
    parts = chunked(pipe_table(HEADER, rows), 256, lambda text: wrapping.format(FORMATS[form](rows_in(text))))
    result = merged(parts)
    assert result.content == FORMATS[form](rows)
    assert len(parts) > 5
    assert (result.merged_json, result.merge_incomplete) == ("", False)


@pytest.mark.parametrize(
    "answers",
    [
        ["invoice", "invoice"],
        ["invoice, paid", "invoice, paid"],
        ["No, nothing.\nReally.", "No, nothing.\nReally."],
        ["The year", "2024"],
        ["Run this:\n```python\nprint(1)\n```", "- a, b\n- c, d"],
        ["A long summary. " * 20 + 'It quotes {"a": 1} once.', "The end."],
        ['| a | b |\n|---|---|\n| 1 | {"x": 1} |', "| c | d |\n|---|---|\n| 3 | 4 |"],
        ["## North\n\n| a |\n|---|\n| 1 |", "## South\n\n| a |\n|---|\n| 2 |"],
        ["Parties, dates and sums\n\n\n    indented\n\nMore, and more\nof it", "Done."],
    ],
)
def test_other_texts_are_joined_as_they_are(answers):
    result = merged(without_text(*answers))
    assert (result.content, result.merge_incomplete) == ("\n\n".join(answers), False)


def test_remarks_do_not_break_the_table_and_are_not_lost():
    answers = ["Here it is:\n```csv\na,b\n1,2\n```\nOne was faint.", "a,b", None, "Sure:\n\nA, B\r\n3,4"]
    result = merged(without_text(*answers))
    assert result.content == "Here it is:\n\na,b\n1,2\n3,4\n\nOne was faint.\n\nSure:"
    assert [chunk.chunk_index for chunk in result.incomplete_chunks] == [2]


def test_a_quoted_cell_may_hold_lines_and_the_header():
    assert merged(without_text("a,b\n1,2", 'a,b\n3,"x\n\na,b"')).content == 'a,b\n1,2\n3,"x\n\na,b"'


def test_a_header_that_the_document_prints_as_a_row_comes_once():
    rows = [["Name", "Qty"], ["Bolt", 3], ["Nut", 12]]
    parts = cut_table(["", ""], [rows[:2], rows[2:]], ["Name,Qty\nBolt,3", "Name,Qty\nNut,12"])
    assert merged(parts).content == "Name,Qty\nBolt,3\nNut,12"


@pytest.mark.parametrize(("size", "merged_json"), [(200, "[1,2]"), (201, "[1]")])
def test_json_beside_a_long_remark_is_a_text(size, merged_json):
    assert merged(without_text("[1]", f"{'x' * size}\n```json\n[2]\n```")).merged_json == merged_json


@pytest.mark.parametrize(("skipped", "gap"), [(2, "\n"), (3, "\n\n")])
def test_a_first_line_is_data_if_one_of_the_chunks_first_three_records_prints_it(skipped, gap):
    rows = [[["Bolt", 3]], [["Pin", 1]] * skipped + [["Nut", 12]]]
    parts = cut_table(["Name", "Qty"], rows, ["Name,Qty\nBolt,3", "Nut,12"])
    assert merged(parts).content == f"Name,Qty\nBolt,3{gap}Nut,12"


def test_equal_lines_that_are_read_from_sentences_are_no_header():
    text = "\n\n".join(["On the way home the clerk took a taxi and paid in cash as usual."] * 60)
    answers = chunked(text, 256, lambda text: "\n".join(["taxi,cash"] * text.count("taxi")))

    assert (merged(answers).content.split(), len(answers) > 1) == (["taxi,cash"] * 60, True)
