"""What corrections do to an answer's content, findings and citations."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chunkchef.service.answers.correcting import moved_citations, revise
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import field_path, leaves, value_at
from chunkchef.v1.answer_pb2 import Answer, Correction, Finding
from chunkchef.v1.answer_service_pb2 import CorrectAnswerRequest
from chunkchef.v1.job_pb2 import CreateJobRequest
from tests.support.jobs import verdict_of

ITEMS = {"total": 9, "vendor": None, "items": [{"qty": 1}, {"qty": 2}, {"qty": 3}]}
ROW = "| 03.01.2026 | Café Nord | 1.204,50 |"
ITS_RECORD = {"date": "2026-01-03", "payee": "Café Nord", "amount": 1204.5}


class Desk:
    def __init__(self, content, *findings, job=None, **fields):
        text = content if isinstance(content, str) else json.dumps(content)
        self.answer = Answer(**{"content": text, "is_json": True, "findings": findings} | fields)
        self._first, self._job = None, CreateJobRequest(**job or {})

    def correct(self, *changes):
        stored, request = self.answer.SerializeToString(), CorrectAnswerRequest(changes=changes)
        revision = revise(stored, self._first, request, self._job, Correction(key_name="desk"))
        self._first, self.answer = revision.first_findings, Answer(state=revision.packed.state)
        self.answer.MergeFromString(revision.packed.head + revision.packed.body)
        return self.answer


def put(field, value):
    return {"field": field, "value": json.dumps(value)}


def insert(field, value):
    return {"field": field, "insert": json.dumps(value)}


def remove(field):
    return {"field": field, "remove": True}


def finding(kind, field="", **fields):
    return Finding(kind=f"FINDING_KIND_{kind}", field=field, message=f"{field}: doubtful", **fields)


def test_changes_are_made_in_order_and_keep_the_digits():
    answer = Desk('{"total": 9.50, "vendor": null, "items": [{"qty": 1}]}').correct(
        insert("items[0]", {"qty": 0}),
        {"field": "items[1].qty", "value": "12345678901234567890.10"},
        put("vendor.name", "Ünal"),
        insert("items[2]", {}),
        remove("items[0]"),
    )
    assert answer.content == (
        '{"total":9.50,"vendor":{"name":"Ünal"},"items":[{"qty":12345678901234567890.10},{}]}'
    )
    assert [(it.field, it.old_value, it.new_value, it.current_field) for it in answer.corrections] == [
        ("items[0]", "", '{"qty":0}', ""),
        ("items[1].qty", "1", "12345678901234567890.10", "items[0].qty"),
        ("vendor.name", "", '"Ünal"', "vendor.name"),
        ("items[2]", "", "{}", "items[1]"),
        ("items[0]", '{"qty":0}', "", ""),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"field": "total"}, "needs value, insert or remove"),
        ({"field": "total", "remove": False}, "needs value, insert or remove"),
        ({"field": "total", "value": "Acme"}, "value: is not JSON"),
        ({"field": "total", "value": "NaN"}, "value: is not JSON"),
        (put("items[-1].qty", 1), "is not a path"),
        (put("items..qty", 1), "is not a path"),
        (put('["\\x"]', 1), "is not a path"),
        (put('["\\ud800."]', 1), "is not a path"),
        (put("items[3]", 1), "items has 3 items"),
        (put("items[3].qty", 1), "the answer has no items[3]"),
        (put("total.net", 1), "the answer has no total.net"),
        (put("items.qty", 1), "the answer has no items.qty"),
        (put(".".join("a" * 101), 1), "nested"),
        (insert("items[4]", {}), "items has 3 items"),
        (insert("items", {}), "a place in a list"),
        (remove("tax"), "the answer has no tax"),
        (remove("vendor.name"), "the answer has no vendor.name"),
        (remove(""), "a place in a list"),
    ],
)
def test_a_bad_change_is_refused(change, cause):
    with pytest.raises(InvalidInputError, match="changes") as caught:
        Desk(ITEMS).correct(change)
    assert cause in str(caught.value)


def test_findings_move_with_their_records_and_go_when_a_person_decides():
    desk = Desk(
        ITEMS,
        finding("CONFLICT", "total"),
        *(finding("VALUE_NOT_FOUND", f"items[{at}].qty") for at in (0, 2)),
    )
    answer = desk.correct(insert("items[1]", {"qty": 7}))
    assert [each.message for each in answer.findings] == [
        "total: doubtful",
        "items[0].qty: doubtful",
        "items[3].qty: doubtful",
    ]
    assert [each.field for each in desk.correct(remove("items[0]")).findings] == ["total", "items[2].qty"]
    assert verdict_of(desk.correct(put("items[2].qty", 4))) == ("NEEDS_REVIEW", "CONFLICT")
    assert verdict_of(desk.correct(put("total", 9))) == ("READY",)


def test_a_disagreement_on_a_record_is_settled_by_choosing_one_of_its_versions():
    desk = Desk(ITEMS, finding("DISAGREEMENT", "items[1]", alternatives=['{"qty":2}', '{"qty":5}']))
    assert verdict_of(desk.correct(put("items[0].qty", 5))) == ("NEEDS_REVIEW", "DISAGREEMENT")
    assert verdict_of(desk.correct(put("items[1].qty", 5))) == ("READY",)


def test_an_outvoted_row_is_settled_by_adding_it():
    desk = Desk(ITEMS, *[finding("DISAGREEMENT", "items", alternatives=["null", '{"qty":1}'])] * 2)
    assert len(desk.correct(insert("items[3]", {"qty": 7})).findings) == 2
    assert len(desk.correct(insert("items[3]", {"qty": 1})).findings) == 1
    assert verdict_of(desk.correct(insert("items[0]", {"qty": 1}))) == ("READY",)
    assert len(desk.correct(remove("items[4]")).findings) == 1


@pytest.mark.parametrize(
    "same",
    [put("number", "A 42"), put("number", "a42"), put("number", None), put("", {"number": "A 42", "tax": 1})],
)
def test_a_duplicate_stays_one_while_it_has_no_other_number(same):
    desk = Desk({"number": "A 42"}, finding("DUPLICATE", "number"))
    assert verdict_of(desk.correct(same)) == ("NEEDS_REVIEW", "DUPLICATE")
    assert verdict_of(desk.correct(put("number", "A 43"), put("total", 1))) == ("READY",)
    assert verdict_of(desk.correct(put("number", "A 42"))) == ("NEEDS_REVIEW", "DUPLICATE")


def test_two_readings_of_a_row_are_settled_by_removing_either():
    twice = finding("DISAGREEMENT", "items[0]", alternatives=['{"qty":1}', '{"qty":2}'], both_kept=True)
    for change in (put("items[0].qty", 2), remove("items[2]")):
        assert Desk(ITEMS, twice).correct(change).findings
    for change in (remove("items[0]"), remove("items[1]")):
        assert not Desk(ITEMS, twice).correct(change).findings


def test_a_row_is_left_out_until_it_has_a_record_and_again_without_it():
    twins = [finding("ROW_LEFT_OUT", quote=ROW)] * 2
    desk = Desk({"rows": []}, *twins, finding("ROW_LEFT_OUT", quote="| 03.01.2026 | Café Nord | 7,00 |"))
    assert len(desk.correct(insert("rows[0]", ITS_RECORD | {"amount": 99})).findings) == 3
    assert [each.quote == ROW for each in desk.correct(put("rows[0].amount", 1204.5)).findings] == [
        True,
        False,
    ]
    labelled = ITS_RECORD | {"account": "Unit 118", "kind": "meals"}
    assert [each.quote == ROW for each in desk.correct(insert("rows[0]", labelled)).findings] == [False]
    assert len(desk.correct(remove("rows[0]"), remove("rows[0]")).findings) == 3


def test_in_a_list_that_is_set_whole_only_new_records_count_as_added():
    desk = Desk({"rows": [ITS_RECORD]}, finding("ROW_LEFT_OUT", quote=ROW))
    assert desk.correct(put("rows", [ITS_RECORD, {"payee": "Other"}])).findings
    assert not desk.correct(put("rows", [ITS_RECORD] * 2)).findings


@pytest.mark.parametrize("record", [None, {}, [], 1204.5, ["03.01.2026", "Café Nord"], {"a": {"b": [1]}}])
def test_any_value_may_be_added_beside_a_row_left_out(record):
    answer = Desk([], finding("ROW_LEFT_OUT", quote=ROW)).correct(insert("[0]", record))
    assert json.loads(answer.content) == [record]


def test_the_result_must_conform_and_then_is_no_longer_broken():
    job = {"response_schema": '{"required": ["tax"], "properties": {"total": {"type": "number"}}}'}
    desk = Desk(ITEMS, finding("SCHEMA_BROKEN"), job=job)
    with pytest.raises(InvalidInputError, match=r"would break the schema.*tax"):
        desk.correct(put("total", 1))
    assert verdict_of(desk.correct(put("tax", 1))) == ("READY",)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("PART_UNREAD", {}),
        ("SCHEMA_BROKEN", {}),
        ("SCHEMA_BROKEN", {"unmerged": "I cannot say.", "job": {"response_schema": "{}"}}),
    ],
)
def test_a_correction_does_not_make_up_for_a_missing_part_or_an_unknown_schema(kind, fields):
    assert verdict_of(Desk(ITEMS, finding(kind), **fields).correct(put("total", 1))) == ("INCOMPLETE", kind)


def test_checks_are_worked_out_again():
    checks = [{"name": "sum", "rule": "sum(answer.items.map(i, i.qty)) == answer.total"}]
    desk = Desk(ITEMS, finding("CHECK_FAILED", "total"), job={"checks": checks})
    assert verdict_of(desk.correct(put("total", 6))) == ("READY",)
    assert "is 5, answer.total is 6" in desk.correct(remove("items[0]")).findings[0].message


def test_plain_text_and_a_failed_answer_are_set_whole():
    answer = Desk("Invoice", is_json=False).correct(put("", "Credit note"))
    assert (answer.content, answer.is_json, answer.corrections[0].old_value) == (
        "Credit note",
        False,
        '"Invoice"',
    )
    answer = Desk("", finding("PART_FAILED"), is_json=False).correct(put("", {"total": 1}))
    assert (answer.content, answer.is_json) == ('{"total":1}', True)
    assert verdict_of(answer) == ("INCOMPLETE", "PART_FAILED")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_after_any_corrections_each_citation_and_finding_names_its_own_value(data):
    fresh = iter(range(1_000))

    def record():
        return {"id": next(fresh), "parts": [next(fresh), next(fresh)]}

    content = {"rows": [record() for _ in range(4)]}
    first = {field_path(path): value for path, value in leaves(content)}
    cited = Answer(citations=[{"field": field, "quote": str(value)} for field, value in first.items()])
    desk = Desk(
        content, *(finding("VALUE_NOT_FOUND", field, quote=str(value)) for field, value in first.items())
    )
    for _ in range(data.draw(st.integers(1, 8))):
        lists = [("rows",), *(("rows", at, "parts") for at in range(len(content["rows"])))]
        path = data.draw(st.sampled_from(lists))
        size = len(value_at(content, path))
        at, new = data.draw(st.integers(0, size)), record() if len(path) == 1 else next(fresh)
        field = field_path((*path, at))
        choices = [insert(field, new), *([put(field, new), remove(field)] if at < size else [])]
        content = json.loads(desk.correct(data.draw(st.sampled_from(choices))).content)
    left = {field_path(path): str(value) for path, value in leaves(content) if value in first.values()}
    moved = Answer.FromString(moved_citations(cited.SerializeToString(), desk.answer.corrections))
    assert {each.field: each.quote for each in moved.citations} == left
    assert {each.field: each.quote for each in desk.answer.findings} == left
