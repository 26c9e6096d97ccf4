"""Checks from Create and from recipes, on a real node."""

import json

from chunkchef.v1.recipe_pb2 import Recipe
from tests.support import jobs

ADDS_UP = {"name": "lines add up", "rule": "near(sum(answer.lines), answer.net)"}


def answer_to(node, simulator, given, **fields):
    simulator.answer = lambda call: given
    source = node.upload("a.txt", "Lines 10.50 and 20.25\nNet 30.75, or 31.75")
    job = node.run(source_urls=[source], **jobs.asking(simulator) | fields).job
    return job, node.answers_of(job.id)[0]


def test_a_false_check_is_a_finding_and_changes_nothing(node, simulator):
    wrong = {"lines": [10.5, 20.25], "net": 31.75}
    job, answer = answer_to(node, simulator, wrong, checks=[ADDS_UP])
    assert (jobs.status_of(job), job.review.answers_to_review) == ("COMPLETE", 1)
    assert jobs.verdict_of(answer) == ("NEEDS_REVIEW", "CHECK_FAILED")
    assert json.loads(answer.content) == wrong
    [finding] = answer.findings
    assert (finding.check, finding.field) == ("lines add up", "net")
    assert finding.message.endswith("sum(answer.lines) is 30.75, answer.net is 31.75")
    for net in (30.75, None):
        _, answer = answer_to(node, simulator, wrong | {"net": net}, checks=[ADDS_UP])
        assert jobs.verdict_of(answer) == ("READY",)


def test_a_recipes_checks_hold_unless_the_request_has_its_own(node, simulator):
    node.recipes.PutRecipe(Recipe(name="adding", prompt="Give lines and net.", checks=[ADDS_UP]))
    wrong, named = {"lines": [10.5], "net": 31.75}, {"prompts": [], "recipes": ["adding"]}
    assert jobs.verdict_of(answer_to(node, simulator, wrong, **named)[1]) == ("NEEDS_REVIEW", "CHECK_FAILED")
    own = [{"name": "positive", "rule": "answer.net > 0"}]
    assert jobs.verdict_of(answer_to(node, simulator, wrong, checks=own, **named)[1]) == ("READY",)


def test_bad_checks_are_refused_before_any_call(node, simulator):
    fields = {"source_urls": [node.upload("a.txt", "text")]}
    for checks, named in [
        ([ADDS_UP, {"rule": "answer.net >"}], "checks[1].rule: does not compile"),
        ([{"name": "empty"}], "checks[0].rule: is empty"),
        ([{"rule": "true" + " " * 4_093}], "checks[0].rule: longer than 4,096"),
        ([ADDS_UP] * 65, "checks: more than 64"),
    ]:
        asking = jobs.asking(simulator) | fields
        assert named in jobs.refusal("INVALID_ARGUMENT", node.create, checks=checks, **asking)
        recipe = Recipe(name="bad", prompt="p", checks=checks)
        assert named in jobs.refusal("INVALID_ARGUMENT", node.recipes.PutRecipe, recipe)
    assert "checks: need prompts" in jobs.refusal("INVALID_ARGUMENT", node.create, checks=[ADDS_UP], **fields)
    assert not simulator.calls
