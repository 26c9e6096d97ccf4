"""Runs steps side by side."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


async def for_each(
    items: Sequence[Item], step: Callable[[Item], Coroutine[Any, Any, T]], *, at_once: int | None = None
) -> list[T]:
    """Results are in the items' order. The first error stops the other steps and is raised as it is."""
    if len(items) == 1:
        return [await step(items[0])]
    results: dict[int, T] = {}
    waiting = enumerate(items)

    async def work() -> None:
        for index, item in waiting:
            results[index] = await step(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(items), at_once or len(items))):
                group.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(items))]
