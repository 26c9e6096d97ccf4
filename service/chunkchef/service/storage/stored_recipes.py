"""The recipes that accounts have made."""

from typing import Any

from sqlalchemy import Row, delete, select

from chunkchef.service.storage.database import Database
from chunkchef.service.storage.tables import recipes
from chunkchef.v1.recipe_pb2 import Recipe

_RECIPES = select(recipes.c.version, recipes.c.data)


class StoredRecipes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, account_id: str, name: str) -> Recipe | None:
        rows = await self._database.read(
            _RECIPES.where(recipes.c.account_id == account_id, recipes.c.name == name)
        )
        return _recipe_in(rows[0]) if rows else None

    async def after(self, account_id: str, name: str, count: int) -> list[Recipe]:
        query = _RECIPES.where(recipes.c.account_id == account_id, recipes.c.name > name)
        return [*map(_recipe_in, await self._database.read(query.order_by(recipes.c.name).limit(count)))]

    async def put(self, account_id: str, recipe: Recipe) -> Recipe:
        data = recipe.SerializeToString()
        statement = (
            self._database.insert(recipes)
            .values(account_id=account_id, name=recipe.name, version=1, data=data)
            .on_conflict_do_update(
                index_elements=[recipes.c.account_id, recipes.c.name],
                set_={"version": recipes.c.version + 1, "data": data},
            )
        )
        [row] = await self._database.write(statement.returning(recipes.c.version, recipes.c.data))
        return _recipe_in(row)

    async def delete(self, account_id: str, name: str) -> bool:
        """Returns whether there was one."""
        statement = delete(recipes).where(recipes.c.account_id == account_id, recipes.c.name == name)
        return bool(await self._database.write(statement.returning(recipes.c.name)))


def _recipe_in(row: Row[Any]) -> Recipe:
    recipe = Recipe.FromString(row.data)
    recipe.version = row.version
    return recipe
