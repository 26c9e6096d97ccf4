"""RecipeService. The protos document each method."""

import re

from google.protobuf.empty_pb2 import Empty

from chunkchef.service import recipes
from chunkchef.service.api.checks import BAD_TOKEN, check_recipe, require
from chunkchef.service.api.schemas import SchemaChecks
from chunkchef.service.errors import InvalidInputError, NotFoundError
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.storage.stored_answers import PAGE_BYTES
from chunkchef.service.storage.stored_recipes import StoredRecipes
from chunkchef.v1 import recipe_service_pb2 as pb
from chunkchef.v1.recipe_pb2 import Recipe

_RECIPES_PER_READ = 50
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


async def find_recipe(stored: StoredRecipes, account_id: str, name: str) -> Recipe | None:
    return recipes.built_in().get(name) or (
        await stored.get(account_id, name) if _NAME.fullmatch(name) else None
    )


def _require_own(name: str) -> None:
    problem = f'"{name}" is built in and cannot be changed; save a copy under another name'
    require(name not in recipes.built_in(), "name", problem)


class RecipeService:
    def __init__(self, resources: NodeResources, schemas: SchemaChecks) -> None:
        self._stored = resources.store.recipes
        self._limits = resources.settings.limits
        self._schemas = schemas

    async def ListRecipes(self, account_id: str, request: pb.ListRecipesRequest) -> pb.ListRecipesResponse:
        after = request.page_token
        if after and not _NAME.fullmatch(after):
            raise InvalidInputError(BAD_TOKEN)
        reply = pb.ListRecipesResponse(recipes=() if after else recipes.built_in().values())
        size = 0
        while found := await self._stored.after(account_id, after, _RECIPES_PER_READ):
            for recipe in found:
                if size and size + recipe.ByteSize() > PAGE_BYTES:
                    reply.next_page_token = after
                    return reply
                reply.recipes.append(recipe)
                size, after = size + recipe.ByteSize(), recipe.name
        return reply

    async def GetRecipe(self, account_id: str, request: pb.GetRecipeRequest) -> Recipe:
        if recipe := await find_recipe(self._stored, account_id, request.name):
            return recipe
        raise NotFoundError("no such recipe")

    async def PutRecipe(self, account_id: str, recipe: Recipe) -> Recipe:
        require(_NAME.fullmatch(recipe.name), "name", "must be 1 to 64 of A-Z, a-z, 0-9, _ and -")
        _require_own(recipe.name)
        require(
            recipe.name.lower() != recipes.OTHER, "name", '"other" stands for a document that fits no recipe'
        )
        check_recipe(recipe, self._limits)
        await self._schemas.check(account_id, recipe.response_schema, recipe.checks)
        recipe.version, recipe.built_in = 0, False
        return await self._stored.put(account_id, recipe)

    async def DeleteRecipe(self, account_id: str, request: pb.DeleteRecipeRequest) -> Empty:
        _require_own(request.name)
        if not (_NAME.fullmatch(request.name) and await self._stored.delete(account_id, request.name)):
            raise NotFoundError("no such recipe")
        return Empty()
