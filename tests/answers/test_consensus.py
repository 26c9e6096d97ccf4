import copy
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkchef.service.answers import judge, vote
from tests.support.answers import as_content

JSON = st.recursive(
    st.booleans() | st.integers(0, 3) | st.text("ab", max_size=1),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=12,
)


def voted(*runs, schema="{}"):
    outcome = vote([as_content(run) for run in runs], as_content(schema))
    return json.loads(outcome.content), outcome


def variants(outcome):
    return {
        found.field: [(variant.value, variant.runs, variant.included) for variant in found.variants]
        for found in outcome.consensus.disagreements
    }


def item(number):
    return {"name": f"Part {number}", "qty": number, "price": number + 0.5}


@given(JSON, st.sampled_from([2, 3, 5]))
def test_unanimous_runs_give_the_run_back(value, runs):
    outcome = vote([json.dumps(value, indent=run, sort_keys=run % 2) for run in range(runs)], "{}")
    assert outcome.content == json.dumps(value, separators=(",", ":"))
    assert (outcome.consensus.min_agreement, outcome.consensus.disagreements, outcome.warnings) == (1, [], ())


@given(JSON, JSON, st.integers(0, 2))
def test_two_equal_runs_outvote_any_third(value, other, place):
    runs = [json.dumps(value)] * 2
    runs.insert(place, json.dumps(other))
    assert voted(*runs)[0] == value


def test_the_most_frequent_value_wins_and_the_earliest_on_a_tie():
    agreed, outcome = voted({"a": 1, "b": "x"}, {"a": 2, "b": "y"}, {"a": 2, "b": "z"})
    assert agreed == {"a": 2, "b": "x"}
    assert list(variants(outcome).items()) == [
        ("b", [('"x"', 1, True), ('"y"', 1, False), ('"z"', 1, False)]),
        ("a", [("2", 2, True), ("1", 1, False)]),
    ]
    assert outcome.consensus.min_agreement == pytest.approx(1 / 3)


def test_numbers_vote_by_value_and_keep_their_digits():
    outcome = vote(['{"a":1500.00,"b":true}', '{"a":1500,"b":1}', '```\n{"a":1.5e3,"b":1}\n```'], "{}")
    assert outcome.content == '{"a":1500.00,"b":1}'
    assert list(variants(outcome)) == ["b"]


def test_a_winning_null_leaves_its_key_out_unless_it_is_required():
    row = {"properties": {"kept": {"type": ["integer", "null"]}}, "required": ["kept"]}
    schema = {"items": {"anyOf": [{"$ref": "#/$defs/row"}, {"type": "null"}]}, "$defs": {"row": row}}
    empty, full = {"a": 1, "b": 2, "kept": None, "gone": None}, {"a": 1, "b": 2, "kept": 1, "gone": 1}
    agreed, outcome = voted([full, empty], [empty, empty], [{"a": 1, "b": 2}, empty], schema=schema)
    assert agreed == [{"a": 1, "b": 2, "kept": None}] * 2
    assert variants(outcome)["[0].gone"] == [("null", 2, True), ("1", 1, False)]
    assert not judge(outcome.content, json.dumps(schema), True).errors


def test_a_missing_key_does_not_become_a_null_that_its_type_forbids():
    schema = {"properties": {"total": {"type": "number"}}, "required": ["total"]}
    assert voted({}, {"total": 5}, {}, schema=schema)[0] == {}


def test_failed_and_unreadable_runs_do_not_vote():
    agreed, outcome = voted(None, "Sorry.", {"a": 1}, '{"a": NaN}', {"a": 1})
    assert (agreed, outcome.consensus.runs, outcome.consensus.votable_runs) == ({"a": 1}, 5, 2)
    assert outcome.consensus.min_agreement == 1


@pytest.mark.parametrize(
    ("runs", "content", "votable"),
    [(["Sorry.", None, '{"a": null}'], '{"a": null}', 1), ([None, "No."], "No.", 0)],
)
def test_with_fewer_than_two_votes_the_best_answer_stands(runs, content, votable):
    outcome = vote(runs, "{}")
    assert (outcome.content, outcome.consensus.votable_runs) == (content, votable)
    assert outcome.consensus.min_agreement == 0


def test_two_runs_keep_every_element_and_warn_of_doubled_rows():
    misread = item(2) | {"qty": 7}
    agreed, outcome = voted({"items": [item(1), item(2), item(3)]}, {"items": [item(1), misread, item(3)]})
    assert agreed["items"] == [item(1), item(2), misread, item(3)]
    assert list(variants(outcome)) == ["items[1]", "items[2]"]
    assert "items" in outcome.warnings[0]


def test_two_runs_keep_elements_against_a_null_and_warn_of_nothing():
    agreed, outcome = voted({"items": None, "b": [1, 3]}, {"items": [1], "b": [1, 2, 3]})
    assert (agreed, outcome.warnings) == ({"items": [1], "b": [1, 2, 3]}, ())


def test_two_runs_do_not_double_an_account_for_one_transaction():
    agreed, _ = voted([{"id": "A", "rows": [1, 2]}], [{"id": "A", "rows": [1, 2, 3]}])
    assert agreed == [{"id": "A", "rows": [1, 2, 3]}]


def test_an_element_needs_a_majority_and_a_dropped_one_is_reported():
    agreed, outcome = voted({"a": [1, 9, 1, 2]}, {"a": [1, 1]}, {"a": [1, 2]})
    assert agreed == {"a": [1, 1, 2]}
    assert variants(outcome)["a"] == [("null", 2, True), ("9", 1, False)]


@pytest.mark.parametrize("as_row", [dict, lambda row: list(row.values())])
def test_three_runs_that_each_misread_another_cell_give_the_row_once_and_right(as_row):
    slips = [{"name": "Port 2"}, {"qty": 7}, {"price": 25}]
    agreed, outcome = voted(
        *({"items": [*map(as_row, [item(1), item(2) | slip, item(3)])]} for slip in slips)
    )
    assert agreed["items"] == [as_row(item(number)) for number in (1, 2, 3)]
    cells = (".name", ".qty", ".price") if as_row is dict else ("[0]", "[1]", "[2]")
    assert list(variants(outcome)) == [f"items[1]{cell}" for cell in cells]


def test_different_rows_that_share_one_cell_are_not_fused():
    assert voted(*([item(number) | {"qty": 1}] for number in (1, 2, 3)))[0] == []


def test_similar_rows_that_each_have_a_majority_both_survive():
    first, second = item(1), item(1) | {"qty": 2}
    assert voted([first], [second], [first, second])[0] == [first, second]


def test_a_run_in_another_order_is_still_lined_up():
    rows = [item(number) for number in range(30)]
    runs = [copy.deepcopy(rows) for _ in range(3)]
    for run, key in zip(runs, rows[0], strict=True):
        run[4][key] = -1
    assert voted(runs[0][::-1], runs[1], runs[2])[0] == rows


@pytest.mark.parametrize("variety", [2, 1000])
@pytest.mark.parametrize("count", [3, 5])
def test_a_minority_of_slips_never_changes_the_table(count, variety):
    for seed in range(60):
        rng = random.Random(seed)
        rows = [item(rng.randrange(variety)) | {"unit": "kg"} for _ in range(rng.randint(1, 25))]
        runs = [copy.deepcopy(rows) for _ in range(count)]
        for at in range(len(rows)):
            if rng.random() < 0.3:
                for run, key in zip(
                    rng.sample(runs, 3), rng.sample(list(rows[at]), rng.randint(1, 3)), strict=False
                ):
                    run[at][key] = f"slip {rng.random()}"
            # Which of many equal rows a run left out cannot be known.
            elif variety > 2 and rng.random() < 0.2:
                rng.choice(runs)[at] = None
        agreed, _ = voted(*([row for row in run if row] for run in runs))
        assert agreed == rows, seed


def test_rows_are_voted_inside_their_parents():
    truth = [{"account": name, "rows": [item(1), item(2)]} for name in "AB"]
    runs = [copy.deepcopy(truth) for _ in range(3)]
    for run, key in zip(runs, item(1), strict=True):
        run[0]["rows"][0][key] = run[1]["rows"][1][key] = 0
    assert voted(*runs)[0] == truth


def test_identical_rows_that_runs_misread_alike_in_different_places_keep_their_number():
    rows = [item(1)] * 12
    runs = [list(rows) for _ in range(3)]
    for run, places in zip(runs[:2], [(2, 5), (5, 9)], strict=True):
        for at, key in zip(places, ("qty", "price"), strict=True):
            run[at] = item(1) | {key: None}
    assert voted(*runs)[0] == rows
