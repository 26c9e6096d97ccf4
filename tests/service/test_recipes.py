"""Recipes, the general prompt and the combining step."""

import json

import grpc
import pytest

from chunkchef.service.recipes import GENERAL_PROMPT
from chunkchef.v1 import recipe_service_pb2 as pb
from chunkchef.v1.job_service_pb2 import RetryJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_JOB
from chunkchef.v1.recipe_pb2 import Recipe
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Caller, eventually

COMBINE = "Make one of these."


def model(simulator):
    return jobs.asking(simulator, chunk_budget_tokens=256)["neural"]


def put(caller, name, **fields):
    return caller.recipes.PutRecipe(Recipe(name=name, **fields))


def test_the_built_in_recipes_are_listed_pass_the_checks_and_cannot_be_changed(node):
    caller = node.caller("copier")
    built_in = caller.recipes.ListRecipes(pb.ListRecipesRequest()).recipes
    assert {"classify", "contract", "invoice", "summary"} <= {recipe.name for recipe in built_in}
    for recipe in built_in:
        assert (recipe.built_in, bool(recipe.description), bool(recipe.version)) == (True, True, True)
        assert "built in" in jobs.refusal("INVALID_ARGUMENT", caller.recipes.PutRecipe, recipe)
        jobs.refusal(
            "INVALID_ARGUMENT", caller.recipes.DeleteRecipe, pb.DeleteRecipeRequest(name=recipe.name)
        )
        recipe.name += "-copy"
        assert not caller.recipes.PutRecipe(recipe).built_in


def test_a_recipe_has_versions_and_is_its_accounts_alone(node, simulator):
    assert [put(node, "own", prompt=text, version=7).version for text in ("One", "Two")] == [1, 2]
    named = pb.GetRecipeRequest(name="own")
    assert node.recipes.GetRecipe(named) == Recipe(name="own", prompt="Two", version=2)
    stranger = node.caller("other cook")
    jobs.refusal("NOT_FOUND", stranger.recipes.GetRecipe, named)
    jobs.refusal("NOT_FOUND", stranger.recipes.DeleteRecipe, pb.DeleteRecipeRequest(name="own"))
    fields = {"source_urls": [stranger.upload("a.txt", "a")], "neural": model(simulator)}
    for name in ("own", "no name\0"):
        assert "recipes[0]" in jobs.refusal("NOT_FOUND", stranger.create, recipes=[name], **fields)
    assert all(recipe.built_in for recipe in stranger.recipes.ListRecipes(pb.ListRecipesRequest()).recipes)
    node.recipes.DeleteRecipe(pb.DeleteRecipeRequest(name="own"))
    jobs.refusal("NOT_FOUND", node.recipes.GetRecipe, named)


def test_pages_of_recipes_fit_a_default_client(node):
    caller, names = node.caller("wordy"), [f"r{number:02}" for number in range(40)]
    for name in names:
        put(caller, name, prompt="a" * 60_000, combine_prompt="b" * 60_000)
    with grpc.insecure_channel(node.grpc_address) as channel:
        default = Caller(channel, caller.key).recipes
        first = default.ListRecipes(pb.ListRecipesRequest())
        second = default.ListRecipes(pb.ListRecipesRequest(page_token=first.next_page_token))
    assert [recipe.name for recipe in (*first.recipes, *second.recipes) if not recipe.built_in] == names
    assert not second.next_page_token


@pytest.mark.parametrize(
    ("name", "fields", "named"),
    [
        ("a/b", {"prompt": "Ask"}, "name"),
        ("bad", {}, "prompt"),
        ("bad", {"prompt": " "}, "prompt"),
        ("bad", {"response_schema": '{"type": "thing"}'}, "responseSchema"),
        ("bad", {"prompt": "Ask", "dedupe_by": ["id"]}, "dedupeBy"),
        ("bad", {"response_schema": jobs.ROWS_SCHEMA, "combine_prompt": COMBINE}, "combinePrompt"),
    ],
)
def test_a_wrong_recipe_is_refused(node, name, fields, named):
    assert jobs.refusal("INVALID_ARGUMENT", put, node, name, **fields).startswith(named)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"recipes": ["invoice"], "prompts": ["Ask"]}, "recipes"),
        ({"recipes": ["invoice"], "response_schema": jobs.ROWS_SCHEMA}, "recipes"),
        ({"recipes": ["summary", "contract"]}, "neural.type"),
        ({"recipes": ["contract"]}, "neural.type"),
        ({"response_schema": jobs.ROWS_SCHEMA}, "neural.type"),
        ({"combine_prompt": COMBINE}, "combinePrompt"),
    ],
)
def test_a_wrong_use_of_a_recipe_is_refused(node, fields, named):
    source = node.upload("a.txt", "a")
    assert jobs.refusal("INVALID_ARGUMENT", node.create, source_urls=[source], **fields).startswith(named)


def test_a_schema_alone_is_asked_with_the_general_prompt(node, simulator):
    source = node.upload("a.csv", jobs.table(2))
    job = node.run(source_urls=[source], neural=model(simulator), response_schema=jobs.ROWS_SCHEMA).job
    assert [call.prompt for call in simulator.calls] == [GENERAL_PROMPT]
    assert json.loads(node.answers_of(job.id)[0].content) == {"rows": jobs.records(2)}


@pytest.mark.parametrize(("dedupe_by", "count"), [([], 2), (["amount"], 1)])
def test_a_requests_own_field_wins_over_the_recipes(node, simulator, dedupe_by, count):
    put(node, "by-id", response_schema=jobs.ROWS_SCHEMA, dedupe_by=["id"])
    source = node.upload("a.csv", "id,amount\na,1\na,1\nb,1\n")
    fields = {"recipes": ["by-id"], "neural": model(simulator), "merge": {"dedupe_by": dedupe_by}}
    [answer] = node.answers_of(node.run(source_urls=[source], **fields).job.id)
    assert (answer.recipe, len(json.loads(answer.content)["rows"])) == ("by-id", count)


def test_a_job_its_repeat_and_its_retry_keep_the_version_that_it_started_with(node, simulator):
    started_with = put(node, "changing", prompt="Old")
    simulator.fault = faults.first(1, faults.http_error(400))
    fields = {"recipes": ["changing"], "neural": model(simulator), "idempotency_key": "keeps its recipe"}
    fields["source_urls"] = [node.upload("a.txt", "a")]
    job = node.wait(node.create(**fields).id)
    put(node, "changing", prompt="New")
    assert node.create(**fields) == job
    node.recipes.DeleteRecipe(pb.DeleteRecipeRequest(name="changing"))
    assert node.create(**fields) == job
    retried = node.wait(node.jobs.Retry(RetryJobRequest(id=job.id, api_key="sk-test")).id)
    assert list(retried.recipes) == list(job.recipes) == [started_with]
    assert (list(job.request.recipes), list(job.request.prompts)) == (["changing"], [])
    assert [call.prompt for call in simulator.calls] == ["Old", "Old"]


def labels(call):
    return "receipt" if call.prompt == COMBINE else "letter" if "row-0 " in call.chunk else "other"


def combining(node, simulator, **fields):
    source = node.upload("a.csv", jobs.table(60))
    return {
        "source_urls": [source],
        "prompts": ["Label it."],
        "combine_prompt": COMBINE,
        "neural": model(simulator),
    } | fields


@pytest.mark.parametrize("merge", [{"enabled": True}, {"enabled": True, "scope": MERGE_SCOPE_JOB}])
def test_differing_texts_are_combined_by_one_call_that_is_counted_and_reused(node, simulator, merge):
    simulator.answer = labels
    result = node.run(**combining(node, simulator, merge=merge))
    [answer], calls = node.answers_of(result.job.id), len(result.llm) + 1
    assert (answer.content, *jobs.verdict_of(answer)) == ("receipt", "READY")
    assert result.merged[0].content.startswith("letter\n\nother")
    assert simulator.calls[-1].chunk.startswith("Part 1: letter\n\nPart 2: other")
    progress = result.job.progress
    assert {simulator.count, answer.usage.model_calls, progress.calls_done, progress.calls_total} == {calls}
    assert answer.usage == result.job.usage

    again = node.run(**combining(node, simulator, merge=merge, reuse_job_id=result.job.id))
    assert (node.answers_of(again.job.id)[0].content, simulator.count) == ("receipt", calls)


def test_texts_that_agree_need_no_further_call(node, simulator):
    simulator.answer = lambda call: f"<think>{call.number}</think>invoice"
    result = node.run(**combining(node, simulator))
    assert node.answers_of(result.job.id)[0].content == "invoice"
    assert simulator.count == len(result.llm) > 1


def test_texts_that_cannot_be_combined_are_kept_and_a_retry_pays_for_that_call_alone(node, simulator):
    simulator.answer = labels
    simulator.fault = lambda call: faults.http_error(400) if call.prompt == COMBINE else None
    job = node.run(**combining(node, simulator)).job
    [answer] = node.answers_of(job.id)
    assert (jobs.status_of(job), *jobs.verdict_of(answer)) == ("PARTIAL", "INCOMPLETE", "PART_FAILED")
    assert "could not be combined" in answer.findings[0].message
    assert answer.content.startswith("letter\n\nother")

    simulator.fault = None
    retried = node.wait(node.jobs.Retry(RetryJobRequest(id=job.id, api_key="sk-test")).id)
    assert (node.answers_of(retried.id)[0].content, retried.usage.model_calls) == ("receipt", 1)


@pytest.mark.parametrize(("shrinks", "state"), [(True, "READY"), (False, "INCOMPLETE")])
def test_texts_too_long_for_one_call_are_combined_in_rounds_that_end(node, simulator, shrinks, state):
    simulator.answer = lambda call: (
        f"Text {call.number}." + " word" * (0 if shrinks and call.prompt == COMBINE else 9_000)
    )
    result = node.run(**combining(node, simulator))
    assert jobs.verdict_of(node.answers_of(result.job.id)[0])[0] == state
    chunks = len(result.llm)
    assert simulator.count - chunks == (chunks + 1 if shrinks else 4 * chunks)


def test_a_crash_in_the_combining_step_repeats_only_the_call_in_flight(deployment, simulator):
    [node] = deployment.start(node_timeout_seconds=2)
    simulator.fault = lambda call: faults.never_answer() if call.chunk.endswith("stalls") else None
    simulator.answer = lambda call: (
        "stalls" if call.prompt == "Second" and "row-59" in call.chunk else labels(call)
    )
    job = node.create(**combining(node, simulator, prompts=["First", "Second"]))
    eventually(lambda: any(call.fault for call in simulator.calls))
    eventually(
        lambda: (
            (progress := node.get(job.id).progress).calls_total - progress.calls_done == 1
            and sum(call.prompt == COMBINE for call in simulator.calls) == 2
        )
    )
    node.kill()
    simulator.fault, before = None, simulator.count
    node.start()
    assert [answer.content for answer in node.answers_of(node.wait(job.id).id)] == ["receipt"] * 2
    assert simulator.count == before + 1
