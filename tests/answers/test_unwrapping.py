import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkchef.service.answers.unwrapping import MAX_ANSWER_CHARACTERS, parse
from chunkchef.service.answers.values import NotJsonError, dump, load, same
from chunkchef.service.grounding.paths import field_path, field_steps

FINAL = '{"total": 2}'


@pytest.mark.parametrize(
    "content",
    [
        FINAL,
        f"\ufeff  {FINAL}\n",
        f"```json\n{FINAL}\n```",
        f"```\r\n{FINAL}\r\n```\r\n",
        f"~~~JSON\n{FINAL}\n~~~",
        f"```json{FINAL}```",
        f"```json\n{FINAL}",
        f'<think>A draft: {{"total": 1}}</think>\n```json\n{FINAL}\n```',
        f'<thinking>\n```json\n{{"total": 1}}\n```\n</thinking>{FINAL}',
        f'[THINK]{{"total": 1}}[/THINK]{FINAL}',
        f'A draft: {{"total": 1}}\n</think>\n\n{FINAL}',
        f"Here it is [1]: {FINAL}. Anything else?",
        f'The field "total": as printed.\n```json\n{FINAL}\n```\nSee [1].',
        f"```json\n{FINAL}\n```\nOnce more:\n```json\n{FINAL}\n```",
    ],
)
def test_the_final_json_is_found_in_its_wrapping(content):
    assert parse(content).text == FINAL


@pytest.mark.parametrize("text", ['{"a": "<think>x</think>"}', '{"a": "```json\\n{}\\n```"}', "[1, 2]", "[]"])
@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "The answer: {}"])
def test_wrapping_inside_strings_and_plain_arrays_survive(text, wrapping):
    assert parse(wrapping.format(text)).text == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": NaN}', "NaN"),
        ("[-Infinity]", "Infinity"),
        ('{"a": 1, "a": 2}', '"a" stands twice'),
        ('{"a": 1, "a": true}', '"a" stands twice'),
        pytest.param("[" * 100_000, "nested", id="unclosed nesting"),
        pytest.param("[" * 101 + "]" * 101, "nested", id="closed nesting"),
        ("[1e999999999]", "digits"),
        ("[1e99999999999999999999999]", "digits"),
        pytest.param("[" + "9" * 100_000 + "]", "digits", id="long integer"),
        ('["\\ud800"]', "surrogate"),
        pytest.param('["\ud800"]', "surrogate", id="raw surrogate"),
        ('{"items": [{"a": 1}, {"a": ', "Expecting"),
        ('{items: [{"a": 1}], total: 3}', "Expecting"),
        ('"first": {"a": 1}, "total": 3', "more text"),
        ('{"a": 1}\n{"a": 2}', "more text"),
        ('```json\n{"a": 1}\n```\n```json\n{"a": 2}\n```', "several"),
        ('```json\n{"a": 1}\n```\n```json\n{"a": ', "several"),
        ('<think>{"a": 1}', "Expecting"),
        ("As [1] and [2] show, it is late.", "Expecting"),
        pytest.param("```a\n" * 50_000, "Expecting", id="unclosed fences"),
        pytest.param(": [ " * 50_000, "Expecting", id="unclosed brackets"),
    ],
)
def test_what_cannot_be_read_without_loss_is_refused_with_its_cause(content, cause):
    with pytest.raises(NotJsonError, match=cause):
        parse(content)


def test_a_too_large_answer_is_refused():
    with pytest.raises(NotJsonError, match="longer than"):
        parse(" " * MAX_ANSWER_CHARACTERS + "1")


def test_a_key_repeated_with_the_same_value_loses_nothing():
    assert parse('{"a": 1, "a": 1.0}').value == {"a": 1}


def test_numbers_keep_their_digits():
    text = '[1500,1500.00,0.10,0.00000012,12345678901234567890.123456789,-0.0,"1E-7","é😀"]'
    assert dump(load(text)) == text


def test_equality_is_that_of_json():
    assert same(load('{"a": [1500], "b": 1}'), load('{"b": 1, "a": [1500.0]}'))
    assert not same(load("[true]"), load("[1]"))
    assert not same(load('{"a": false}'), load('{"a": 0.0}'))


@given(st.lists(st.integers(0, 99) | st.text('a.[]"\\ 1\n', max_size=4), max_size=5))
def test_a_field_path_gives_its_steps_back(steps):
    assert field_steps(field_path(steps)) == tuple(steps)


def test_a_draft_before_a_lone_closing_tag_on_the_answers_line_is_dropped():
    assert parse('Perhaps {"a": 1}.</think>{"a": 2}').value == {"a": 2}
    assert parse('{"tag": "</think>{", "a": 2}').value == {"tag": "</think>{", "a": 2}
