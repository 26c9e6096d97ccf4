"""JobService. The protos document each method."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing

from google.api.httpbody_pb2 import HttpBody
from google.protobuf.empty_pb2 import Empty

from chunkchef.service import recipes
from chunkchef.service.api.checks import (
    BAD_TOKEN,
    check_create,
    check_model,
    check_name,
    check_recipe_names,
    checked_id,
    require,
)
from chunkchef.service.api.cost_checks import check_cost
from chunkchef.service.api.handlers import TooLargeError
from chunkchef.service.api.recipe_service import find_recipe
from chunkchef.service.api.schemas import SchemaChecks
from chunkchef.service.errors import InvalidInputError, LimitError, NotFoundError
from chunkchef.service.jobs import result_views
from chunkchef.service.jobs.control import JobControl
from chunkchef.service.jobs.exporting import pieces_of
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.sources.download import receive
from chunkchef.service.storage.blobs import scratch_name
from chunkchef.service.storage.kept_requests import folded
from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.job_pb2 import Job
from chunkchef.v1.recipe_pb2 import Recipe

MAX_WAIT_SECONDS = 60
_UPLOAD_STALL_SECONDS = 300
_DEFAULT_LIST_SIZE = 50
_MAX_LIST_SIZE = 1_000
_DEFAULT_ROW_LIMIT = 200
_MAX_ROW_LIMIT = 1_000
_LIST_TOKEN = re.compile(r"([0-9]{1,18})_([0-9a-f-]{36})")
_RESULT_TOKEN = re.compile(r"-1|[0-9]{1,9}")
_MAX_QUERY_WORDS = 32
# The years 1 to 9999, which is all that a Timestamp may hold.
_TIMESTAMP_SECONDS = range(-62_135_596_800, 253_402_300_800)


async def _next_block(requests: AsyncIterator[pb.UploadRequest]) -> pb.UploadRequest | None:
    try:
        async with asyncio.timeout(_UPLOAD_STALL_SECONDS):
            return await anext(requests, None)
    except TimeoutError:
        raise InvalidInputError(f"the upload sent nothing for {_UPLOAD_STALL_SECONDS} s") from None


class JobService:
    def __init__(self, resources: NodeResources, control: JobControl, schemas: SchemaChecks) -> None:
        self._resources = resources
        self._store = resources.store
        self._control = control
        self._schemas = schemas

    async def Create(self, account_id: str, request: pb.CreateJobRequest) -> Job:
        check_recipe_names(request)
        if not request.recipes:
            return await self._admit(account_id, request, [])
        try:
            found = {}
            for at, name in enumerate(request.recipes):
                if (recipe := await find_recipe(self._store.recipes, account_id, name)) is None:
                    raise NotFoundError(f"recipes[{at}]: no such recipe")
                found[name] = recipe
            return await self._admit(account_id, request, list(found.values()))
        except (NotFoundError, InvalidInputError):
            # A repeated Create gets its job, even if the recipe was changed or deleted since.
            if earlier := await self._store.admission.earlier_job(account_id, request):
                return earlier
            raise

    async def Retry(self, account_id: str, retry: pb.RetryJobRequest) -> Job:
        job = await self._control.get(account_id, checked_id(retry.id, "job"))
        require(job.HasField("finished_at"), "id", "the job has not ended; wait for it, or cancel it")
        request, kept_recipes = await self._store.kept_requests.again(job.id, retry)
        return await self._admit(account_id, request, kept_recipes)

    async def _admit(self, account_id: str, request: pb.CreateJobRequest, named: Sequence[Recipe]) -> Job:
        settings = self._resources.settings
        by_recipe = [recipes.filled_in(request, it) for it in named] or [recipes.filled_in(request, None)]
        for each in by_recipe:
            check_create(each, settings.limits, settings.local_models)
            await self._schemas.check(account_id, each.response_schema, each.checks)
        # What is the same for all recipes is read from the first one's request.
        filled_in = by_recipe[0]
        filled_in.recipes[:] = request.recipes
        if any(each.split for each in by_recipe):
            filled_in.split = True
        check_model(filled_in, settings.local_models)
        await check_cost(filled_in, self._resources.tariffs, account_id)
        job = await self._store.admission.admit(account_id, request, named, filled_in)
        self._store.kept_requests.remember(job)
        return job

    async def Get(self, account_id: str, request: pb.GetJobRequest) -> Job:
        seconds = request.wait_seconds
        require(0 <= seconds <= MAX_WAIT_SECONDS, "waitSeconds", f"must be from 0 to {MAX_WAIT_SECONDS}")
        job_id = checked_id(request.id, "job")
        job = await (
            self._control.wait(account_id, job_id, seconds)
            if seconds
            else self._control.get(account_id, job_id)
        )
        return await self._store.kept_requests.with_request(job)

    async def Result(self, account_id: str, request: pb.GetResultRequest) -> bytes:
        require(request.page_size >= 0, "pageSize", "must not be negative")
        require("\0" not in request.file, "file", "holds a NUL character")
        if request.page_token and not _RESULT_TOKEN.fullmatch(request.page_token):
            raise InvalidInputError(BAD_TOKEN)
        job = await self._control.get(account_id, checked_id(request.id, "job"))
        return await result_views.encoded_result(
            self._store.job_reader, job, request, int(request.page_token or -1)
        )

    async def Upload(self, account_id: str, requests: AsyncIterator[pb.UploadRequest]) -> pb.UploadResponse:
        first = await _next_block(requests) or pb.UploadRequest()
        require(first.name.strip(), "name", "is required in the first message")
        require("\0" not in first.name, "name", "holds a NUL character")
        check_name(first.name, "name")
        check_name(first.path, "path")

        async def blocks() -> AsyncIterator[bytes]:
            yield first.data
            while request := await _next_block(requests):
                require(request.name in ("", first.name), "name", "differs from that of the first message")
                yield request.data

        path = scratch_name(self._store.scratch)
        try:
            received = await receive(blocks(), path, self._resources.settings.limits)
            upload = await self._store.uploads.add(
                account_id,
                path,
                name=first.name,
                shown_name=first.path or first.name,
                size=received.size,
                digest=received.digest,
                may_hold_files=received.may_hold_files,
            )
        except LimitError as error:
            raise TooLargeError(str(error)) from None
        finally:
            path.unlink(missing_ok=True)
        return pb.UploadResponse(
            url=upload.url(first.path or first.name), name=upload.name, size_bytes=upload.size
        )

    def Watch(self, account_id: str, request: pb.WatchJobRequest) -> AsyncGenerator[Job]:
        return self._control.follow(account_id, checked_id(request.id, "job"), each_change=True)

    async def List(self, account_id: str, request: pb.ListJobsRequest) -> pb.ListJobsResponse:
        require(request.page_size >= 0, "pageSize", "must not be negative")
        after = request.finished_after
        require(
            after.seconds in _TIMESTAMP_SECONDS and 0 <= after.nanos < 10**9, "finishedAfter", "is not a time"
        )
        token = _LIST_TOKEN.fullmatch(request.page_token)
        if request.page_token and not token:
            raise InvalidInputError(BAD_TOKEN)
        check_name(request.query, "query")
        words = folded(request.query).split()
        require(len(words) <= _MAX_QUERY_WORDS, "query", f"more than {_MAX_QUERY_WORDS} words")
        size = min(request.page_size or _DEFAULT_LIST_SIZE, _MAX_LIST_SIZE)
        rows = await self._store.job_reader.list_jobs(
            account_id,
            status=request.status,
            finished_after=after.ToMicroseconds() if request.HasField("finished_after") else None,
            words=words,
            before=(int(token[1]), token[2]) if token else None,
            count=size + 1,
        )
        return pb.ListJobsResponse(
            jobs=[Job.FromString(row.summary) for row in rows[:size]],
            next_page_token=f"{rows[size - 1].created_at}_{rows[size - 1].id}" if len(rows) > size else "",
        )

    async def Cancel(self, account_id: str, request: pb.CancelJobRequest) -> Job:
        job = await self._control.cancel(account_id, checked_id(request.id, "job"))
        return await self._store.kept_requests.with_request(job)

    async def Delete(self, account_id: str, request: pb.DeleteJobRequest) -> Empty:
        await self._control.delete(account_id, checked_id(request.id, "job"))
        return Empty()

    async def RenderPage(self, account_id: str, request: pb.RenderPageRequest) -> HttpBody:
        require(request.page >= 0, "page", "must not be negative")
        require("\0" not in request.file, "file", "holds a NUL character")
        job = await self._control.get(account_id, checked_id(request.id, "job"))
        picture = await result_views.page_picture(self._resources, job, request.file, request.page or 1)
        return HttpBody(content_type=picture.media_type, data=picture.data)

    async def Download(self, account_id: str, request: pb.DownloadRequest) -> AsyncGenerator[HttpBody]:
        require("\0" not in request.file, "file", "holds a NUL character")
        job = await self._control.get(account_id, checked_id(request.id, "job"))
        async with (
            result_views.stored_file(self._resources, job, request.file) as path,
            # Not the file's own type: a browser would run an uploaded page's scripts.
            aclosing(pieces_of(path, "application/octet-stream")) as pieces,
        ):
            async for piece in pieces:
                yield piece

    async def ListBlocks(self, account_id: str, request: pb.ListBlocksRequest) -> bytes:
        for field, number in (
            ("page", request.page),
            ("firstRow", request.first_row),
            ("rowLimit", request.row_limit),
            ("around", request.around),
        ):
            require(number >= 0, field, "must not be negative")
        require("\0" not in request.file, "file", "holds a NUL character")
        job = await self._control.get(account_id, checked_id(request.id, "job"))
        limit = min(request.row_limit or _DEFAULT_ROW_LIMIT, _MAX_ROW_LIMIT)
        return await result_views.page_blocks(self._resources, job, request, limit)
