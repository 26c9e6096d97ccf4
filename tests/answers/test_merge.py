import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkchef.service.answers import duplicate_children, vote
from chunkchef.v1 import options_pb2
from tests.support.answers import conflicts_of, cut_table, merged, value_of, without_text

MAJORITY = options_pb2.MERGE_CONFLICT_POLICY_MAJORITY
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=8,
)


def incomplete(result):
    assert result.merge_incomplete == bool(result.incomplete_chunks)
    return [chunk.chunk_index for chunk in result.incomplete_chunks]


def test_objects_are_united_and_arrays_joined():
    result = merged(
        without_text(
            {"seller": {"name": "Acme", "vat": None}, "items": [1], "total": None},
            '<think>{"items": [9]}</think>```json\n{"seller": null, "items": null}\n```',
            {"seller": {"vat": "DE1"}, "items": [1, 2], "total": 4},
        )
    )
    assert value_of(result) == {"seller": {"name": "Acme", "vat": "DE1"}, "items": [1, 1, 2], "total": 4}
    assert (result.content, result.conflicts, incomplete(result)) == (result.merged_json, [], [])
    assert not result.HasField("schema_valid")


def test_numbers_keep_their_digits_and_true_is_not_one():
    result = merged(without_text('{"a": 1500.00, "b": true}', '{"a": 1500, "b": 1}'))
    assert result.content == '{"a":1500.00,"b":true}'
    assert conflicts_of(result) == {"b": [("true", 0), ("1", 1)]}


@pytest.mark.parametrize(
    ("values", "policy", "winner"),
    [
        ([None, 1, 2, 2], 0, 1),
        ([1, None, 2, 2, None], MAJORITY, 2),
        ([1, 2], MAJORITY, 1),
        ([1, 2, 2, 3], MAJORITY, 1),
        ([1, 1, 2, None], options_pb2.MERGE_CONFLICT_POLICY_LAST_NON_NULL, 2),
    ],
)
def test_the_policy_settles_a_conflict_and_every_origin_is_listed(values, policy, winner):
    result = merged(without_text(*({"a": {"b": value}} for value in values)), conflict_policy=policy)
    assert value_of(result) == {"a": {"b": winner}}
    assert conflicts_of(result) == {"a.b": [(str(value), at) for at, value in enumerate(values) if value]}


def test_the_merged_answer_is_validated():
    schema = {"required": ["a", "b"]}
    assert merged(without_text({"a": 1}, {"b": 1}), schema).schema_valid
    result = merged(without_text({"a": 1}, {}), schema)
    assert (result.HasField("schema_valid"), result.schema_valid, len(result.schema_errors)) == (
        True,
        False,
        1,
    )


def test_a_single_answer_is_only_unwrapped():
    assert merged(without_text('Here:\n```json\n{ "a": 1e3 }\n```')).content == '{ "a": 1e3 }'


@pytest.mark.parametrize(
    "odd", ["No items.", '{"items": "none"}', '{"items": {"a": 1}}', "[3]", '{"a": NaN}']
)
@pytest.mark.parametrize("place", [0, 1])
def test_an_answer_that_cannot_be_combined_follows_raw(odd, place):
    answers = [{"items": [1]}, {"items": [2]}]
    answers.insert(place, odd)
    result = merged(without_text(*answers))
    assert (result.merged_json, result.content) == ('{"items":[1,2]}', '{"items":[1,2]}\n\n' + odd)
    assert incomplete(result) == [place]


@pytest.mark.parametrize("nothing", ["[]", "{}", "null", '{"items": {}}'])
def test_an_empty_answer_of_any_kind_is_no_fault(nothing):
    result = merged(without_text(nothing, {"items": [1]}, nothing))
    assert (value_of(result), incomplete(result), result.conflicts) == ({"items": [1]}, [], [])


def test_failed_chunks_are_named():
    result = merged(without_text([1], None, [2]))
    assert (result.content, incomplete(result)) == ("[1,2]", [1])
    result = merged(without_text(None, None), {})
    assert (result.content, incomplete(result), result.HasField("schema_valid")) == ("", [0, 1], False)


def test_text_where_a_schema_asks_for_json_is_incomplete_and_invalid():
    result = merged(without_text("One.", "Two \ud800"), {"type": "object"})
    assert (result.content, result.merged_json, incomplete(result)) == ("One.\n\nTwo \\ud800", "", [0, 1])
    assert result.schema_errors


def test_dedupe_by_keeps_the_first_joins_children_and_reports_differences():
    result = merged(
        without_text(
            [{"id": 1, "n": "a", "note": None, "tags": ["x"]}, {"id": 2}],
            [{"id": 3}, {"id": 1.0, "n": "b", "note": "late", "tags": ["y"]}, {"id": True}],
            [{"id": 1, "n": "b"}],
        ),
        dedupe_by=["id"],
        conflict_policy=MAJORITY,
    )
    first = {"id": 1, "n": "a", "note": "late", "tags": ["x", "y"]}
    assert value_of(result) == [first, {"id": 2}, {"id": 3}, {"id": True}]
    assert result.dedupe_removed_content == 2
    assert conflicts_of(result) == {"[0].n": [('"a"', 0), ('"b"', 1), ('"b"', 2)]}


def test_records_with_a_missing_null_or_empty_key_all_survive():
    rows = [{"a": 1}, {"a": 1, "b": None}, {"a": 1, "b": ""}, {"a": 1, "b": " "}, {"a": 1, "b": []}, 7, None]
    zeros = [{"a": 0, "b": False}]
    result = merged(without_text(rows * 2 + zeros * 2), dedupe_by=["a", "b"])
    assert (value_of(result), result.dedupe_removed_content) == (rows * 2 + zeros, 1)


def test_dedupe_by_reaches_nested_records_but_not_those_that_repeat_their_parents_key():
    rows = [{"id": "A", "sum": 1}, {"id": "A", "sum": 2}, {"id": "t"}]
    result = merged(without_text([{"id": "A", "rows": [*rows, {"id": "t"}]}]), dedupe_by=["id"])
    assert value_of(result) == [{"id": "A", "rows": rows}]


def in_own_files(answers):
    for at, answer in enumerate(answers):
        answer.file, answer.chunk_index = f"file {at}", 0
    return answers


def test_across_files_only_dedupe_by_removes_or_unites():
    january, february = ({"id": "A", "rows": [{"name": name}]} for name in ("Bolt", "Nut"))
    answers = in_own_files(without_text([january], [february]))
    assert value_of(merged(answers)) == [january, february]
    assert value_of(merged(answers, dedupe_by=["id"])) == [
        {"id": "A", "rows": january["rows"] + february["rows"]}
    ]


LINES = [{"item": "Bolt", "sum": 4}, {"item": "Bolt", "sum": 4}, {"item": "Nut", "sum": 2}]


@pytest.mark.parametrize("again", [LINES, LINES[::-1]])
@pytest.mark.parametrize("in_one_answer", [False, True])
def test_a_second_copy_of_an_invoice_adds_no_line(again, in_one_answer):
    first, second = {"no": "7", "lines": LINES}, {"no": "7", "lines": again}
    answers = (
        without_text([first, second]) if in_one_answer else in_own_files(without_text([first], [second]))
    )
    result = merged(answers, dedupe_by=["no"])
    assert (value_of(result), result.dedupe_removed_content, result.conflicts) == ([first], 1, [])


def test_a_line_that_was_misread_in_the_copy_is_a_conflict_and_no_further_line():
    misread = [*LINES[:2], {"item": "Nut", "sum": 7}]
    answers = in_own_files(without_text(*([{"no": "7", "lines": lines}] for lines in (LINES, misread))))
    result = merged(answers, dedupe_by=["no"])
    assert value_of(result) == [{"no": "7", "lines": LINES}]
    assert list(conflicts_of(result)) == ["[0].lines[2].sum"]


@pytest.mark.parametrize(
    "more",
    [
        LINES[:1],
        LINES[:2],
        [LINES[0], {"item": "Pin"}, {"item": "Cap"}],
        [*LINES[:2], {"item": "Pin", "sum": 9}],
    ],
)
def test_parts_of_one_record_keep_the_lines_that_they_have_in_common(more):
    answers = in_own_files(without_text(*([{"no": "7", "lines": lines}] for lines in (LINES, more))))
    assert value_of(merged(answers, dedupe_by=["no"])) == [{"no": "7", "lines": LINES + more}]


@pytest.mark.parametrize(("common", "total", "joined"), [(3, 4, 4), (3, 5, 5), (3, 6, 9), (2, 3, 5)])
@pytest.mark.parametrize("step", [1, -1])
def test_a_copy_may_lack_lines_if_it_has_three_and_most_of_the_others(common, total, joined, step):
    lines = [{"item": f"Part {at}"} for at in range(total)]
    answers = without_text(*([{"no": "7", "lines": some}] for some in (lines, lines[:common])[::step]))
    assert len(value_of(merged(in_own_files(answers), dedupe_by=["no"]))[0]["lines"]) == joined


def test_a_copy_that_the_model_words_differently_is_known_by_its_printed_rows():
    rows = [["Bolt", 11], ["Nut", 12]]
    first, second = (
        [{"no": "7", "lines": [{"name": name, "qty": qty, "kind": kind} for name, qty in rows]}]
        for kind in ("hardware", "fixings")
    )
    result = merged(in_own_files(cut_table(["Name", "Qty"], [rows, rows], [first, second])), dedupe_by=["no"])
    assert (value_of(result), list(conflicts_of(result))) == (
        first,
        ["[0].lines[0].kind", "[0].lines[1].kind"],
    )


@pytest.mark.parametrize(("number", "times"), [("7", 1), ("8", 2), (None, 2)])
def test_files_whose_whole_answer_is_the_record_collapse_too(number, times):
    answers = in_own_files(without_text({"no": "7", "lines": LINES}, {"no": number, "lines": LINES}))
    result = merged(answers, dedupe_by=["no"])
    assert (value_of(result)["lines"], result.dedupe_removed_content) == (LINES * times, 2 - times)


def test_each_part_of_a_record_is_compared_with_one_other_at_most(monkeypatch):
    compared = []
    monkeypatch.setattr(duplicate_children, "_add_as_copy", lambda *lists: compared.append(lists))
    parts = [{"no": "7", "lines": ["Fee", f"Part {at}"]} for at in range(50)]
    assert len(value_of(merged(without_text(parts), dedupe_by=["no"]))[0]["lines"]) == 100
    assert len(compared) == 49


def test_disagreements_point_into_the_merged_answer():
    rows = [["Bolt", 1], ["Nut", 2], ["Pin", 3]]

    def answer(*pairs):
        return json.dumps([{"id": "A", "a.b": [{"name": name, "qty": qty} for name, qty in pairs]}])

    outcome = vote([answer(*rows[1:]), answer(*rows[1:]), answer(["Nut", 7], ["Pin", 8])], "{}")
    answers = cut_table(["Name", "Qty"], [rows[:1], rows[1:]], [answer(rows[0]), outcome.content])
    answers[1].disagreements = outcome.consensus.disagreements
    result = merged([*in_own_files(without_text([{"id": "Z"}])), *answers])
    assert [found.field for found in result.disagreements] == ['[1]["a.b"][1].qty', '[1]["a.b"][2].qty']
    assert [variant.value for variant in result.disagreements[1].variants] == ["3", "8"]


def test_citations_move_with_their_values_and_a_skipped_chunk_has_its_rows_listed():
    chunks = [[["Bolt", 11], ["Nut", 12]], [["Pin", 13]], [["Cap", 14]]]
    answers = [{"items": [{"name": name, "qty": qty} for name, qty in rows]} for rows in chunks]
    answers[1] = {"items": []}
    evidence = merged(cut_table(["Name", "Qty"], chunks, answers), evidence=True).evidence
    assert [(it.field, it.quote) for it in evidence.citations][-2:] == [
        ("items[2].name", "Cap"),
        ("items[2].qty", "14"),
    ]
    assert [row.text for row in evidence.uncited_rows] == ["| Pin | 13 |"]


@given(st.lists(JSON, min_size=3, max_size=3), st.sampled_from([[], ["x"]]))
def test_any_answers_leave_something_to_parse(answers, dedupe_by):
    parts = cut_table(["N"], [[[0]], [[1], [1]], [[2]]], [json.dumps(answer) for answer in answers])
    result = merged(parts, dedupe_by=dedupe_by, evidence=True)
    if len(incomplete(result)) < len(parts):
        value_of(result)
    assert all(parts[at].content in result.content for at in incomplete(result))
