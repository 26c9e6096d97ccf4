"""AnswerService. The protos document each method."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from google.api.httpbody_pb2 import HttpBody
from sqlalchemy import Row

from chunkchef.service.answers import citations_from
from chunkchef.service.answers.correcting import moved_citations
from chunkchef.service.answers.stored_answer import BODY_FIELDS
from chunkchef.service.api.checks import BAD_TOKEN, checked_id, require
from chunkchef.service.api.handlers import TooLargeError, key_name
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.exports import records_json
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs import reviewing
from chunkchef.service.jobs.control import JobControl
from chunkchef.service.jobs.exporting import exported
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.pools import WorkerError
from chunkchef.service.storage.stored_answers import (
    DEFAULT_CLIENT_BYTES,
    MAX_PAGE_SIZE,
    AnswerPlace,
    answer_in,
)
from chunkchef.v1 import answer_service_pb2 as pb
from chunkchef.v1.answer_pb2 import Answer

_DEFAULT_PAGE_SIZE = 100
_MAX_MORE_JOBS = 1_000
MAX_CHANGES = 10_000
# Citing a longer answer takes many times as long as changing it.
MAX_CITED_REPLY_CHARS = 100_000


def _too_large(size: int) -> str:
    return (
        f"the answer has {size:,} bytes, and a default gRPC client takes 4 MiB: use Export, or raise the "
        "client's max_receive_message_length and set allowLarge"
    )


class AnswerService:
    def __init__(self, resources: NodeResources, control: JobControl) -> None:
        self._resources = resources
        self._answers = resources.store.answers
        self._control = control

    async def ListAnswers(self, account_id: str, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
        require(request.page_size >= 0, "pageSize", "must not be negative")
        job = (
            await self._control.get(account_id, checked_id(request.job_id, "job")) if request.job_id else None
        )
        after = AnswerPlace.of_token(request.page_token)
        if request.page_token and (not after or (job and after.job_id != job.id)):
            raise InvalidInputError(BAD_TOKEN)
        rows, last = await self._answers.page(
            account_id,
            job=job,
            state=request.state,
            to_review=request.to_review,
            after=after,
            count=min(request.page_size or _DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE),
            allow_large=request.allow_large,
        )
        reply = pb.ListAnswersResponse(
            answers=map(answer_in, rows),
            next_page_token=last.token if last else "",
            job_running=job is not None and not job.HasField("finished_at"),
        )
        for answer, row in zip(reply.answers, rows, strict=True):
            if row.size > DEFAULT_CLIENT_BYTES and not request.allow_large:
                answer.omitted = _too_large(row.size)
            if request.omit_content:
                answer.content = answer.unmerged = ""
                del answer.corrections[:]
        return reply

    async def GetAnswer(self, account_id: str, request: pb.GetAnswerRequest) -> Answer:
        row = await self._answers.one(
            account_id, request.id, allow_large=request.allow_large, with_citations=not request.omit_citations
        )
        size = row.size if request.omit_citations else row.whole_size
        if size > DEFAULT_CLIENT_BYTES and not request.allow_large:
            raise TooLargeError(_too_large(size))
        answer, owner = answer_in(row), Owner(account_id, row.job_id)
        await self._cite(account_id, answer, row, request.allow_large)
        if request.with_records and row.was_asked and not answer.is_json:
            answer.records = await self._resources.checkers.run(owner, records_json, answer.content)
        return answer

    async def Correct(self, account_id: str, request: pb.CorrectAnswerRequest) -> Answer:
        require(request.changes, "changes", "at least one is required")
        require(len(request.changes) <= MAX_CHANGES, "changes", f"more than {MAX_CHANGES:,}")
        answer = await reviewing.correct(self._resources, account_id, key_name.get(), request)
        return await self._as_reply(account_id, answer, request)

    async def Approve(self, account_id: str, request: pb.ApproveAnswerRequest) -> Answer:
        answer = await reviewing.approve(self._resources, account_id, key_name.get(), request)
        return await self._as_reply(account_id, answer, request)

    async def _as_reply(
        self, account_id: str, answer: Answer, request: pb.CorrectAnswerRequest | pb.ApproveAnswerRequest
    ) -> Answer:
        """The change is stored, so the reply's size must not make an error of it."""
        if (size := answer.ByteSize()) > DEFAULT_CLIENT_BYTES and not request.allow_large:
            for name in BODY_FIELDS:
                answer.ClearField(name)
            answer.omitted = _too_large(size)
        elif not request.omit_citations and len(answer.content) <= MAX_CITED_REPLY_CHARS:
            row = await self._answers.sources_of_citations(account_id, answer.id)
            await self._cite(account_id, answer, row, request.allow_large)
        return answer

    async def _cite(self, account_id: str, answer: Answer, row: Row[Any], allow_large: bool) -> None:
        """The request did not ask for these citations, so a fault of theirs does not cost the answer."""
        citations, owner, checkers = row.citations, Owner(account_id, row.job_id), self._resources.checkers
        try:
            if row.origins:
                citations = await checkers.run(owner, citations_from, row.origins)
            if citations and answer.corrections:
                citations = await checkers.run(owner, moved_citations, citations, list(answer.corrections))
        except WorkerError as error:
            answer.warnings.append(f"the citations are left out: {error}")
            return
        if (size := answer.ByteSize() + len(citations)) > DEFAULT_CLIENT_BYTES and not allow_large:
            answer.warnings.append(f"the citations are left out: with them {_too_large(size)}")
        else:
            answer.MergeFromString(citations)

    async def Export(self, account_id: str, request: pb.ExportRequest) -> AsyncGenerator[HttpBody]:
        require(len(request.more_job_ids) <= _MAX_MORE_JOBS, "moreJobIds", f"more than {_MAX_MORE_JOBS:,}")
        for index, file in enumerate(request.unsent_files):
            require(file.error, f"unsentFiles[{index}].error", "is required")
        first = [request.job_id] if request.job_id or not request.unsent_files else []
        ids = dict.fromkeys(checked_id(each, "job") for each in (*first, *request.more_job_ids))
        jobs = [await self._control.wait(account_id, job_id, None) for job_id in ids]
        async with aclosing(exported(self._resources, account_id, jobs, request)) as pieces:
            async for piece in pieces:
                yield piece
