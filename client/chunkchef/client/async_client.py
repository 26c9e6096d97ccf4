"""From files to answers."""

import asyncio
import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from chunkchef.client.calls import Calls, OnProgress
from chunkchef.client.errors import ChunkChefError, InputError, NotFoundError
from chunkchef.client.extraction import Extraction, extraction_of
from chunkchef.client.files import Sources, expand
from chunkchef.client.options import JobOptions, RecipeName, listed
from chunkchef.client.recipes import is_recipe_folder, read_folder, spelt_out
from chunkchef.client.requests import Prompts, create_request
from chunkchef.client.schemas import JsonSchema
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import result_pb2

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")

FILES_A_PAGE = 200
CANCEL_SECONDS = 5


class AsyncClient(Calls):
    """A ChunkChef server, for asyncio."""

    @overload
    async def extract(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: type[Model],
        allow_partial: bool = False,
        on_progress: OnProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> Extraction[Model]: ...

    @overload
    async def extract(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: JsonSchema | None = None,
        allow_partial: bool = False,
        on_progress: OnProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> Extraction[Any]: ...

    async def extract(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: "JsonSchema | type[BaseModel] | None" = None,
        allow_partial: bool = False,
        on_progress: OnProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> Extraction[Any]:
        """Uploads, runs a job, waits and parses. With no prompt, recipe or schema the answer is the text.

        Raises IncompleteError unless the answer is whole or `allow_partial` is set.
        Interrupting the call cancels the job.
        """
        job = await self._run(await self._request(sources, prompt, schema, options), on_progress)
        return await self._read(job, schema if isinstance(schema, type) else None, allow_partial)

    async def submit(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: "JsonSchema | type[BaseModel] | None" = None,
        **options: Unpack[JobOptions],
    ) -> v1.Job:
        """Uploads and starts a job, without waiting for it."""
        return await self.create(await self._request(sources, prompt, schema, options))

    async def collect(
        self,
        job_id: str,
        *,
        schema: "type[BaseModel] | None" = None,
        allow_partial: bool = False,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Extraction[Any]:
        """Waits for a job and gives its answers as `extract` does."""
        job = await self.wait(job_id, timeout=timeout, on_progress=on_progress)
        return await self._read(job, schema, allow_partial)

    async def find_recipe(self, name_or_folder: RecipeName) -> v1.Recipe:
        """The recipe that `recipe=` means. A folder's has version 0."""
        kept = None
        if isinstance(name_or_folder, str):
            with contextlib.suppress(NotFoundError):
                kept = await self.get_recipe(name_or_folder)
        if is_recipe_folder(name_or_folder):
            if kept and kept.built_in:
                raise InputError(
                    f"'{name_or_folder}' is both a built-in recipe and a folder here. "
                    f"Write ./{name_or_folder} for the folder, or rename it."
                )
            return replace(await asyncio.to_thread(read_folder, name_or_folder), version=0)
        if kept:
            return kept
        names = ", ".join(recipe.name for recipe in await self.list_recipes())
        raise InputError(
            f"There is no recipe '{name_or_folder}'. Use one of {names}, or a folder that holds a prompt.md."
        )

    async def _request(
        self,
        sources: Sources,
        prompt: Prompts,
        schema: "JsonSchema | type[BaseModel] | None",
        options: JobOptions,
    ) -> v1.CreateJobRequest:
        request = create_request(prompt, schema, options)
        request = await self._with_recipes(request, listed(options.get("recipe")))
        found = await asyncio.to_thread(expand, sources)
        uploaded = iter(await self.upload_many([source for source in found if not isinstance(source, str)]))
        for source in found:
            outcome = source if isinstance(source, str) else next(uploaded)
            if isinstance(outcome, ChunkChefError):
                raise outcome
            request.source_urls.append(outcome if isinstance(outcome, str) else outcome.url)
        return request

    async def _with_recipes(
        self, request: v1.CreateJobRequest, given: list[RecipeName]
    ) -> v1.CreateJobRequest:
        if len(given) == 1:
            recipe = await self.find_recipe(given[0])
            if not recipe.version or request.response_schema:
                return spelt_out(request, recipe)
        elif given:
            kept = {recipe.name for recipe in await self.list_recipes()}
            if unknown := [name for name in given if name not in kept]:
                raise InputError(
                    f"The server has no recipe '{unknown[0]}'. Several recipes are given by name: "
                    "put a folder there with `chunkchef recipes save FOLDER`."
                )
        return replace(request, recipes=list(map(str, given)))

    async def _run(self, request: v1.CreateJobRequest, on_progress: OnProgress | None) -> v1.Job:
        creating = asyncio.create_task(self.create(request))
        try:
            job = await asyncio.shield(creating)
            return await self.wait(job.id, on_progress=on_progress)
        except ChunkChefError:
            raise
        except BaseException:
            # Nobody will read the answers, so they should not be paid for.
            with contextlib.suppress(ChunkChefError, TimeoutError):
                async with asyncio.timeout(CANCEL_SECONDS):
                    await self.cancel((await creating).id)
            raise

    async def _read(
        self, job: v1.Job, model: "type[BaseModel] | None", allow_partial: bool
    ) -> Extraction[Any]:
        answers, result = await asyncio.gather(self.list_answers(job.id), self._whole_result(job))
        extraction = await asyncio.to_thread(extraction_of, job, answers, result, model)
        if not allow_partial:
            extraction.raise_if_incomplete()
        return extraction

    async def _whole_result(self, job: v1.Job) -> result_pb2.JobResult:
        view = v1.ResultView.ANSWERS if job.progress and job.progress.calls_total else v1.ResultView.FULL
        request = v1.GetResultRequest(id=job.id, view=view, page_size=FILES_A_PAGE)
        result = result_pb2.JobResult()
        while True:
            result.MergeFromString(await self._call("JobService/Result", request))
            if not result.next_page_token:
                return result
            request.page_token, result.next_page_token = result.next_page_token, ""
