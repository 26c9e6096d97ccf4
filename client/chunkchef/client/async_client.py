"""From files to answers."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

from chunkchef.client.calls import Calls, OnProgress
from chunkchef.client.combining import combine
from chunkchef.client.errors import ChunkChefError
from chunkchef.client.extraction import Extraction, read_result
from chunkchef.client.files import Sources, expand
from chunkchef.client.options import JobOptions, plan_job
from chunkchef.client.schemas import JsonSchema
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import result_pb2

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")
Prompts = str | Sequence[str] | None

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
        plan = plan_job(prompt, schema, options)

        async def run(sources: Sources, request: v1.CreateJobRequest) -> Extraction[Any]:
            names = await self._urls(sources)
            job = await self._run(replace(request, source_urls=list(names)), on_progress)
            return await self._read(job, names, schema if isinstance(schema, type) else None)

        extraction = await run(sources, plan.request)
        if plan.combine_prompt:
            extraction = await combine(extraction, plan, run)
        if not allow_partial:
            extraction.raise_if_incomplete()
        return extraction

    async def submit(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: "JsonSchema | type[BaseModel] | None" = None,
        **options: Unpack[JobOptions],
    ) -> v1.Job:
        """Uploads and starts a job, without waiting for it."""
        request = plan_job(prompt, schema, options).request
        return await self.create(replace(request, source_urls=list(await self._urls(sources))))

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
        extraction = await self._read(job, {}, schema)
        if not allow_partial:
            extraction.raise_if_incomplete()
        return extraction

    async def _urls(self, sources: Sources) -> dict[str, str]:
        """Each source's URL, with what the user calls it."""
        found = await asyncio.to_thread(expand, sources)
        uploaded = iter(await self.upload_many([source for source in found if not isinstance(source, str)]))
        names = {}
        for source in found:
            if isinstance(source, str):
                names[source] = source
            elif isinstance(outcome := next(uploaded), ChunkChefError):
                raise outcome
            else:
                names[outcome.url] = str(source)
        return names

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
        self, job: v1.Job, names: Mapping[str, str], model: "type[BaseModel] | None"
    ) -> Extraction[Any]:
        asked = job.progress and job.progress.calls_total
        view = v1.ResultView.ANSWERS if asked else v1.ResultView.FULL
        request = v1.GetResultRequest(id=job.id, view=view, page_size=FILES_A_PAGE)
        result = result_pb2.JobResult()
        while True:
            result.MergeFromString(await self._call("JobService/Result", request))
            if not result.next_page_token:
                return await asyncio.to_thread(read_result, result, names, model)
            request.page_token, result.next_page_token = result.next_page_token, ""
