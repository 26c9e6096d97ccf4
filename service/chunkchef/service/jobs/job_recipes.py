"""A running job's recipes: the request that each makes of it, and what they leave to choose."""

from collections.abc import Mapping
from dataclasses import dataclass

from chunkchef.service import recipes
from chunkchef.service.chunking import estimate_tokens
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.jobs.pieces import Plan
from chunkchef.service.jobs.planning import budget_of
from chunkchef.service.jobs.running_job import RunningJob
from chunkchef.service.storage.database import retry_outages
from chunkchef.v1.job_pb2 import CreateJobRequest, Job

# Without a description, a recipe is known by the beginning of its prompt.
_STAND_IN_CHARS = 300
# More of a prompt than this does not change how much of a page is shown.
_WEIGHED_CHARS = 16_000


@dataclass(frozen=True)
class JobRecipes:
    # By the recipe's name. A job with prompts of its own has one, under "".
    requests: Mapping[str, CreateJobRequest]
    choices: Choices

    def open_to(self, plan: Plan) -> list[CreateJobRequest]:
        """The requests that a dry run's file may be asked with."""
        known = [] if plan.undivided else [self.requests[it.recipe] for it in plan.documents]
        return known or list(self.requests.values())


async def recipes_of(running: RunningJob) -> JobRecipes:
    request, kept = running.request, Job(id=running.job.id)
    names = list(dict.fromkeys(request.recipes))
    requests = {next(iter(names), ""): request}
    if len(names) > 1 or (names and request.split):
        kept = await retry_outages(running.resources.store.kept_requests.with_request, kept)
    if len(names) > 1:
        requests = {recipe.name: recipes.filled_in(kept.request, recipe) for recipe in kept.recipes}
    described = {
        recipe.name: recipe.description or (recipe.prompt or recipe.response_schema)[:_STAND_IN_CHARS]
        for recipe in kept.recipes
    }
    budget = budget_of(request)
    asking = min(("".join(it.prompts) + it.response_schema for it in requests.values()), key=len)
    choices = Choices(
        splits=request.split,
        recipes=described or dict.fromkeys(names, ""),
        call_tokens=budget.tokens if budget else 0,
        asking_tokens=estimate_tokens(asking[:_WEIGHED_CHARS]) if request.split else 0,
    )
    return JobRecipes(requests, choices)
