"""The rules of checks: what passes, what is skipped, and what a failure says."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chunkchef.service.answers.rules import check_rules, failed_checks
from chunkchef.service.errors import InvalidInputError
from chunkchef.v1.recipe_pb2 import Check

INVOICE = """{"net": 30.30, "vat": null, "rate": 19, "tax": 5.76, "iban": "DE89 3704 0044 0532 0130 00",
"date": "2026-01-31", "due": "2026-03-02", "paid": false, "tags": ["a", "b"], "none": [],
"by rate": {"19": 5.76}, "items": [{"qty": 2, "price": 5.05, "amount": 10.10, "off": null},
{"qty": 4, "price": 5, "amount": 20.20, "off": 1}]}"""


def failure(rule, answer=INVOICE):
    check_rules([rule])
    text = answer if isinstance(answer, str) else json.dumps(answer)
    found = [(each.field, each.message) for each in failed_checks([Check(name="c", rule=rule)], text)]
    return (found[0][0], found[0][1].removeprefix('the check "c" ')) if found else None


@pytest.mark.parametrize(
    "rule",
    [
        "near(sum(answer.items.map(i, i.amount)), answer.net)",
        "sum(answer.items.map(i, i.amount)) == answer.net && 0.1 + 0.2 == 0.3",
        "near(answer.net * answer.rate / 100, answer.tax)",
        "near(30.31, answer.net) && !near(30.311, answer.net) && near(31, answer.net, 0.7)",
        "answer.items[0].qty * answer.items[0].price -10.1 == 0 && -answer.net < 0 && 7 % 4 == 3",
        "sum(answer.none) == 0 && answer.none.all(x, false) && !answer.none.exists(x, true)",
        "isIban(answer.iban) && isIban('gb82west12345698765432') && !isIban('DE88370400440532013000')",
        "answer.date <= answer.due && timestamp(answer.due) - timestamp(answer.date) == duration('720h')",
        "answer.date.matches(r'^\\d{4}-') && answer.date.startsWith('2026') && answer.date.contains('-01-')",
        "'a' in answer.tags && !('c' in answer.tags) && 'net' in answer && answer.rate in [7, 19.0]",
        "answer.vat == null && null != answer.net && has(answer.net) && !has(answer.vat) && !has(answer.x.y)",
        "answer.items.filter(i, i.off != null).map(i, i.off) == [1] && answer.items.exists_one(i, i.qty > 3)",
        "answer['by rate'][string(answer.rate)] == answer.tax && answer['by rate'].all(k, int(k) == 19)",
        "answer.paid ? false : size(answer.tags) == 2 && answer.date.size() == 10 && true != 1",
        "cel.bind(s, runningSums(answer.items.map(i, i.qty)), s == [2, 6] && max(s) == 6)",
        "min([3, 2]) == abs(-2)",
        "{'a': 1}.a == 1 && double(' 1.50') == 1.5 && ' Ab'.trim().upperAscii().substring(1) == \"\\x42\"",
        "answer.vat > 0 || answer.net > 0 // a remark",
    ],
)
def test_a_true_rule_passes_and_its_opposite_fails(rule):
    assert failure(rule) is None
    assert failure(f"!({rule}\n)")[1].startswith("fails")


@pytest.mark.parametrize(
    "rule",
    [
        "answer.vat > 0",
        "answer.vat == 1",
        "near(answer.net + answer.vat, 1)",
        "answer.missing.deeper[3] == 'x'",
        "sum(answer.items.map(i, i.off)) == 5",
        "answer.items.all(i, i.off > 0)",
        "answer.none[0].amount == 1",
        "size(answer.items.filter(i, i.off > 0)) == 9",
        "isIban(answer.vat) && answer.net > 0",
        "answer.vat > 1 ? false : false",
    ],
)
def test_a_rule_that_meets_a_null_is_skipped(rule):
    assert failure(rule) is failure(f"!({rule})") is None


def test_a_null_does_not_hide_what_is_false_without_it():
    assert failure("answer.vat > 0 && answer.net > 99") == ("net", "fails: answer.net is 30.30")
    assert failure("answer.items.all(i, i.off > 1)") == ("items[1]", "fails at items[1]: i.off is 1")
    assert failure("answer.vat != null") == ("vat", "fails: answer.vat is null")


def test_a_failure_gives_the_figures_and_the_first_record_that_breaks():
    assert failure("near(sum(answer.items.map(i, i.price)), answer.net)") == (
        "net",
        "fails: sum(answer.items.map(i, i.price)) is 10.05, answer.net is 30.30",
    )
    assert failure("answer.items.filter(i, i.qty > 2).all(i, near(i.qty * i.price, i.amount))") == (
        "items[1]",
        "fails at items[1]: i.qty * i.price is 20, i.amount is 20.20",
    )
    assert failure("answer.all(g, g.all(n, n < 3))", [[1], [2, 3, 4]])[0] == "[1][1]"


@pytest.mark.parametrize(
    "rule",
    [
        "answer.rows.all(k, r,"
        " near((k == 0 ? answer.opening : answer.rows[k - 1].balance) + r.amount, r.balance))",
        "cel.bind(sums, runningSums(answer.rows.map(r, r.amount)),"
        " answer.rows.all(k, r, near(answer.opening + sums[k], r.balance)))",
    ],
)
def test_a_running_balance_is_followed_through_ten_thousand_rows(rule):
    rows = [{"amount": 2, "balance": 102 + 2 * at} for at in range(10_000)]
    assert failure(rule, {"opening": 100, "rows": rows}) is None
    rows[9_998]["amount"] = 7
    assert failure(rule, {"opening": 100, "rows": rows})[0] == "rows[9998]"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("answer.date + 1 > 0", 'answer.date + 1 has no value for "2026-01-31" and 1'),
        ("answer.net / 0 > 1", "has no value for 30.30 and 0"),
        ("answer.net", "it gives 30.30, not true or false"),
        ("answer.net.all(x, true)", "wrong type"),
        ("answer.date.matches('(')", "has no value"),
        ("1e900 * 1e900 > 0", "has no value"),
    ],
)
def test_a_rule_that_cannot_be_worked_out_has_not_passed(rule, cause):
    _, message = failure(rule)
    assert message.startswith("could not be worked out")
    assert cause in message


def test_plain_text_passes_no_check():
    assert "not JSON" in failure("true", "")[1]


@pytest.mark.parametrize(
    "rule",
    [
        "[0,1,2,3,4,5,6,7,8,9].all(x, " * 12 + "true" + ")" * 12,
        "size(['ab']" + ".map(s, s + s)" * 60 + ") > 0",
        "[[1]]" + ".map(l, [l, l])" * 60 + " == [[1]]" + ".map(l, [l, l])" * 60,
    ],
)
def test_no_rule_runs_for_ever(rule):
    assert failure(rule) == ("", "could not be worked out: it takes too many steps")


def test_a_pattern_that_backtracks_elsewhere_ends():
    assert failure("answer.matches('^(a+)+$')", f'"{"a" * 5_000}b"')[1].startswith("fails")


@pytest.mark.parametrize(("pattern", "is_refused"), [("c{900}d{900}", True), ("c{500}", False)])
def test_a_large_pattern_costs_more_steps(pattern, is_refused):
    rule = f"answer.rows.all(row, !answer.text.matches('{pattern}'))"
    outcome = failure(rule, {"text": "ab" * 1_000, "rows": [0] * 200})
    assert (outcome is not None and "too many steps" in outcome[1]) == is_refused


def test_a_short_answer_may_compare_every_record_with_every_other():
    rule = "answer.all(a, answer.exists_one(b, a.id == b.id))"
    assert failure(rule, [{"id": at} for at in range(150)]) is None
    assert "too many steps" in failure(rule, [{"id": at} for at in range(220)])[1]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("answer.net >", "syntax error at line 1"),
        ("net > 0", "unknown name net"),
        ("answer.items.all(i, true) && i.qty > 0", "unknown name i"),
        ("total(answer.items) > 0", "unknown function total"),
        ("near(answer.net)", "wrong number of arguments"),
        ("answer.items.all(true)", "list.all(name, expression)"),
        ("answer.items.all(1, true)", "plain name"),
        ("answer.net + 1", "true or false"),
        ("answer.rows[-1].balance == answer.closing", "the last is answer.rows[size(answer.rows) - 1]"),
        ("1e999999999 > 0", "no number"),
        ("b'a' == b'a'", "no number or text"),
        ("!" * 101 + "true", "nested"),
    ],
)
def test_a_rule_that_does_not_compile_is_refused(rule, cause):
    with pytest.raises(InvalidInputError, match=r"checks\[1\].rule") as caught:
        check_rules(["!" * 100 + "true", rule])
    assert cause in str(caught.value)


ATOMS = [
    "answer",
    "answer.items",
    "answer.net",
    "answer.vat",
    "answer.date",
    "0",
    "-1.5",
    "'a'",
    "true",
    "[]",
    "{}",
]
SHAPES = [
    *(f"(%s {sign} %s)" for sign in ("+", "-", "/", "%%", "<", "==", "in", "&&", "||")),
    *(f"{name}([%s, %s])" for name in ("sum", "max", "size")),
    *(
        f"{name}(%s) == %s"
        for name in ("sum", "min", "isIban", "int", "string", "timestamp", "duration", "trim")
    ),
    *(f"(%s).{name}(%s)" for name in ("near", "matches", "substring", "startsWith")),
    *(f"(%s).{name}(x, %s)" for name in ("all", "filter", "map")),
    "(%s)[%s]",
    "{%s: %s}",
    "(%s ? %s : false)",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.recursive(
        st.sampled_from(ATOMS),
        lambda inner: st.builds(lambda s, a, b: s % (a, b), st.sampled_from(SHAPES), inner, inner),
        max_leaves=6,
    )
)
def test_any_rule_gives_a_verdict_and_never_raises(rule):
    for whole in (f"({rule}) == 1", f"!({rule})"):
        found = failure(whole)
        assert found is None or found[1].startswith(("fails", "could not be worked out"))
