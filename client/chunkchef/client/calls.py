"""The API's calls, one method each."""

import asyncio
import os
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import betterproto2

from chunkchef.client import uploads
from chunkchef.client.changes import Changes, changes_of
from chunkchef.client.connection import FIRST_PAUSE_SECONDS, Connection
from chunkchef.client.errors import InputError, UnavailableError, WaitTimeoutError
from chunkchef.client.extraction import Answer
from chunkchef.client.files import File
from chunkchef.client.options import RecipeName, RetryOptions, listed
from chunkchef.client.recipes import read_folder
from chunkchef.client.requests import retry_request
from chunkchef.models.chunkchef import v1
from chunkchef.models.google.api import HttpBody
from chunkchef.v1 import answer_pb2

RETRY_SECONDS = 120.0
LONGEST_WAIT_SECONDS = 60
MOST_JOBS_A_PAGE = 1_000
MOST_ANSWERS_A_PAGE = 1_000
ENDED = {v1.JobStatus.COMPLETE, v1.JobStatus.PARTIAL, v1.JobStatus.FAILED}

OnProgress = Callable[[v1.Job], object]


class Calls:
    def __init__(
        self,
        server: str | None = None,
        api_key: str | None = None,
        *,
        tls_ca: str | os.PathLike[str] | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        """Unset arguments come from CHUNKCHEF_SERVER, CHUNKCHEF_API_KEY and CHUNKCHEF_TLS_CA."""
        self._connection = Connection(server, api_key, tls_ca, retry_seconds)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._connection.close()

    async def upload(self, file: str | os.PathLike[str] | File) -> v1.UploadResponse:
        """Streams a file to the server. The reply's `url` is a source for any number of jobs."""
        return await uploads.upload(self._connection, file if isinstance(file, File) else Path(file))

    async def upload_many(
        self, files: Sequence[Path | File], on_progress: Callable[[int], None] | None = None
    ) -> list[uploads.Uploaded]:
        """Uploads side by side. A file that is unreadable or too large has its error in its place."""
        return await uploads.upload_many(self._connection, files, on_progress)

    async def create(self, request: v1.CreateJobRequest) -> v1.Job:
        """Starts a job. It gets an idempotency key if it has none, so a retry never starts a second one."""
        request = replace(request, idempotency_key=request.idempotency_key or str(uuid.uuid4()))
        return v1.Job.parse(await self._call("JobService/Create", request))

    async def retry(self, job_id: str, **options: Unpack[RetryOptions]) -> v1.Job:
        """Starts a new job that pays only for what this ended one lacks. Keys are found as in `extract`."""
        request = retry_request(await self.get(job_id), options)
        request.idempotency_key = request.idempotency_key or str(uuid.uuid4())
        return v1.Job.parse(await self._call("JobService/Retry", request))

    async def get(self, job_id: str, *, wait_seconds: int = 0) -> v1.Job:
        request = v1.GetJobRequest(id=job_id, wait_seconds=wait_seconds)
        return v1.Job.parse(await self._call("JobService/Get", request))

    async def wait(
        self, job_id: str, *, timeout: float | None = None, on_progress: OnProgress | None = None
    ) -> v1.Job:
        """Returns the job as soon as it ends, however it ends. `on_progress` gets it on each change."""
        try:
            async with asyncio.timeout(timeout):
                while True:
                    if on_progress:
                        job = await self._watch(job_id, on_progress)
                    else:
                        job = await self.get(job_id, wait_seconds=LONGEST_WAIT_SECONDS)
                    if job.status in ENDED:
                        return job
                    await asyncio.sleep(FIRST_PAUSE_SECONDS)  # A server that is stopping answers at once.
        except TimeoutError:
            raise WaitTimeoutError(f"Job {job_id} is still running after {timeout} s.") from None
        except UnavailableError as error:
            raise UnavailableError(f"{error} Job {job_id} goes on when the server is back.") from None

    async def result(
        self,
        job_id: str,
        *,
        view: v1.ResultView = v1.ResultView.FULL,
        file: str = "",
        page_size: int = 0,
        page_token: str = "",
    ) -> v1.JobResult:
        """The result as it stands, whatever the job's status."""
        request = v1.GetResultRequest(
            id=job_id, view=view, file=file, page_size=page_size, page_token=page_token
        )
        return await asyncio.to_thread(v1.JobResult.parse, await self._call("JobService/Result", request))

    async def list_jobs(
        self,
        *,
        status: v1.JobStatus = v1.JobStatus.UNSPECIFIED,
        finished_after: datetime | None = None,
        query: str = "",
        limit: int | None = None,
    ) -> list[v1.Job]:
        """Newest first, through all pages. A time with no zone is local time."""
        request = v1.ListJobsRequest(
            status=status,
            query=query,
            finished_after=finished_after.astimezone(UTC) if finished_after else None,
            page_size=min(limit or MOST_JOBS_A_PAGE, MOST_JOBS_A_PAGE),
        )
        jobs: list[v1.Job] = []
        while True:
            page = v1.ListJobsResponse.parse(await self._call("JobService/List", request))
            jobs += page.jobs
            if not page.next_page_token or (limit is not None and len(jobs) >= limit):
                return jobs[:limit]
            request.page_token = page.next_page_token

    async def cancel(self, job_id: str) -> v1.Job:
        return v1.Job.parse(await self._call("JobService/Cancel", v1.CancelJobRequest(id=job_id)))

    async def delete(self, job_id: str) -> None:
        await self._call("JobService/Delete", v1.DeleteJobRequest(id=job_id))

    async def render_page(self, job_id: str, page: int = 1, *, file: str = "") -> HttpBody:
        request = v1.RenderPageRequest(id=job_id, file=file, page=page)
        return HttpBody.parse(await self._call("JobService/RenderPage", request))

    async def download(self, job_id: str, file: str = "") -> bytes:
        """The bytes of a job's file, which is named as in `Answer.file`."""
        return await self._fetch("JobService/Download", v1.DownloadRequest(id=job_id, file=file))

    async def list_blocks(self, request: v1.ListBlocksRequest) -> v1.ListBlocksResponse:
        return v1.ListBlocksResponse.parse(await self._call("JobService/ListBlocks", request))

    async def list_answers(
        self, job_id: str = "", *, state: v1.AnswerState = v1.AnswerState.UNSPECIFIED, to_review: bool = False
    ) -> list[v1.Answer]:
        """A job's answers so far, or the whole account's, through all pages."""
        request = v1.ListAnswersRequest(
            job_id=job_id, state=state, to_review=to_review, page_size=MOST_ANSWERS_A_PAGE, allow_large=True
        )
        answers: list[v1.Answer] = []
        while True:
            reply = await self._call("AnswerService/ListAnswers", request)
            page = await asyncio.to_thread(v1.ListAnswersResponse.parse, reply)
            answers += page.answers
            if not page.next_page_token:
                return answers
            request.page_token = page.next_page_token

    async def get_answer(self, answer_id: str) -> v1.Answer:
        """With its citations."""
        return await asyncio.to_thread(v1.Answer.parse, await self._encoded_answer(answer_id))

    async def get_answer_message(self, answer_id: str) -> answer_pb2.Answer:
        """The same as a protobuf message, which is far quicker for thousands of citations."""
        return answer_pb2.Answer.FromString(await self._encoded_answer(answer_id))

    async def _encoded_answer(self, answer_id: str) -> bytes:
        request = v1.GetAnswerRequest(id=answer_id, allow_large=True)
        return await self._call("AnswerService/GetAnswer", request)

    async def correct(self, answer: v1.Answer | Answer[Any], changes: Changes) -> v1.Answer:
        """`changes` are new values by field, or `Change`s. Raises `StaleError` if the answer has changed."""
        request = v1.CorrectAnswerRequest(
            id=answer.id, etag=answer.etag, changes=changes_of(changes), allow_large=True, omit_citations=True
        )
        return await self._change("AnswerService/Correct", request)

    async def approve(self, answer: v1.Answer | Answer[Any]) -> v1.Answer:
        """Raises `StaleError` if the answer has changed since it was read."""
        request = v1.ApproveAnswerRequest(
            id=answer.id, etag=answer.etag, allow_large=True, omit_citations=True
        )
        return await self._change("AnswerService/Approve", request)

    async def export(
        self,
        job_ids: str | Sequence[str],
        format: Literal["csv", "xlsx", "jsonl"] = "csv",
        *,
        unsent_files: Sequence[v1.UnsentFile] = (),
    ) -> bytes:
        """Waits for the jobs to end, and gives their answers as one file."""
        if format.upper() not in v1.ExportFormat.__members__:
            raise InputError(f"format is one of 'csv', 'xlsx', 'jsonl', not {format!r}.")
        first, *more = listed(job_ids) or [""]
        request = v1.ExportRequest(
            job_id=first,
            more_job_ids=more,
            format=v1.ExportFormat[format.upper()],
            unsent_files=list(unsent_files),
        )
        return await self._fetch("AnswerService/Export", request)

    async def list_recipes(self) -> list[v1.Recipe]:
        """The built-in ones, then the account's own."""
        request, recipes = v1.ListRecipesRequest(), []
        while True:
            page = v1.ListRecipesResponse.parse(await self._call("RecipeService/ListRecipes", request))
            recipes += page.recipes
            if not page.next_page_token:
                return recipes
            request.page_token = page.next_page_token

    async def get_recipe(self, name: str) -> v1.Recipe:
        return v1.Recipe.parse(await self._call("RecipeService/GetRecipe", v1.GetRecipeRequest(name=name)))

    async def save_recipe(self, recipe: v1.Recipe | RecipeName, *, name: str = "") -> v1.Recipe:
        """Puts a recipe, or a recipe folder, on the server. One of the same name is replaced."""
        recipe = recipe if isinstance(recipe, v1.Recipe) else await asyncio.to_thread(read_folder, recipe)
        request = replace(recipe, name=name or recipe.name)
        return v1.Recipe.parse(await self._call("RecipeService/PutRecipe", request))

    async def delete_recipe(self, name: str) -> None:
        await self._call("RecipeService/DeleteRecipe", v1.DeleteRecipeRequest(name=name))

    async def get_account(self) -> v1.Account:
        return v1.Account.parse(await self._call("AccountService/GetAccount", v1.GetAccountRequest()))

    async def update_account(
        self,
        *,
        name: str | None = None,
        extraction_mode: v1.ExtractionMode | None = None,
        retention_days: int | None = None,
    ) -> v1.Account:
        request = v1.UpdateAccountRequest(
            name=name, extraction_mode=extraction_mode, retention_days=retention_days
        )
        return v1.Account.parse(await self._call("AccountService/UpdateAccount", request))

    async def list_keys(self) -> list[v1.ApiKey]:
        return v1.ListKeysResponse.parse(
            await self._call("AccountService/ListKeys", v1.ListKeysRequest())
        ).keys

    async def create_key(self, name: str = "") -> v1.ApiKey:
        """Not retried: a lost reply would leave a second key behind."""
        request = bytes(v1.CreateKeyRequest(name=name))
        return v1.ApiKey.parse(
            await self._connection.call("AccountService/CreateKey", request, repeatable=False)
        )

    async def revoke_key(self, key_id: str) -> None:
        await self._call("AccountService/RevokeKey", v1.RevokeKeyRequest(id=key_id))

    async def _call(self, method: str, request: betterproto2.Message) -> bytes:
        return await self._connection.call(method, bytes(request))

    async def _fetch(self, method: str, request: betterproto2.Message) -> bytes:
        pieces = await self._connection.download(method, bytes(request))
        return b"".join(HttpBody.parse(piece).data for piece in pieces)

    async def _change(self, method: str, request: betterproto2.Message) -> v1.Answer:
        # After a lost reply, a repeat would blame someone else for the caller's own change.
        reply = await self._connection.call(method, bytes(request), repeatable=False)
        return await asyncio.to_thread(v1.Answer.parse, reply)

    async def _watch(self, job_id: str, on_progress: OnProgress) -> v1.Job:
        job = v1.Job()

        def receive(reply: bytes) -> None:
            nonlocal job
            job = v1.Job.parse(reply)
            on_progress(job)

        await self._connection.follow("JobService/Watch", bytes(v1.WatchJobRequest(id=job_id)), receive)
        return job
