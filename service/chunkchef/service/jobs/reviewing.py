"""Corrects and approves the answers of jobs that have ended."""

import asyncio
from typing import Any

from sqlalchemy import Row

from chunkchef.service import recipes
from chunkchef.service.answers.correcting import revise
from chunkchef.service.errors import InvalidInputError, StaleError
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.jobs.webhooks import approval_body
from chunkchef.service.storage.reviews import STALE
from chunkchef.service.storage.stored_answers import AnswerPlace, answer_in
from chunkchef.v1.answer_pb2 import ANSWER_STATE_APPROVED, ANSWER_STATE_FAILED, Answer, Correction
from chunkchef.v1.answer_service_pb2 import ApproveAnswerRequest, CorrectAnswerRequest
from chunkchef.v1.job_pb2 import WEBHOOK_EVENT_ANSWER_APPROVED, WEBHOOK_STATE_PENDING, Job


async def correct(
    resources: NodeResources, account_id: str, key_name: str, request: CorrectAnswerRequest
) -> Answer:
    row, job = await _to_change(resources, account_id, request.id, request.etag)
    name = Answer.FromString(row.head).recipe
    asked = recipes.filled_in(job.request, next((it for it in job.recipes if it.name == name), None))
    stamp = Correction(key_name=key_name)
    stamp.time.GetCurrentTime()
    revision = await resources.checkers.run(
        Owner(account_id), revise, row.head + row.body, row.first_findings, request, asked, stamp
    )
    new = revision.packed
    columns = {
        "state": new.state,
        "head": new.head,
        "body": new.body,
        "size": len(new.head) + len(new.body),
        "first_findings": revision.first_findings,
        # Exports show one answer for all prompts of an unread file, which would hide what was typed here.
        "was_asked": row.was_asked or row.state == ANSWER_STATE_FAILED,
    }
    return await _saved(resources, row, columns)


async def approve(
    resources: NodeResources, account_id: str, key_name: str, request: ApproveAnswerRequest
) -> Answer:
    row, job = await _to_change(resources, account_id, request.id, request.etag)
    if row.state == ANSWER_STATE_APPROVED:
        return answer_in(row)
    if row.state == ANSWER_STATE_FAILED:
        raise InvalidInputError(
            "id: the answer has no content to approve; retry its job, or correct it first"
        )
    head, event = Answer.FromString(row.head), None
    head.approved_by = key_name
    head.approved_at.GetCurrentTime()
    if WEBHOOK_EVENT_ANSWER_APPROVED in job.request.webhook_events:
        head.webhook.state = WEBHOOK_STATE_PENDING
        event = approval_body(job, AnswerPlace.of_row(row).answer_id)
    columns = {
        "state": ANSWER_STATE_APPROVED,
        "head": head.SerializeToString(),
        "size": head.ByteSize() + len(row.body),
    }
    return await _saved(resources, row, columns, event)


async def _to_change(
    resources: NodeResources, account_id: str, answer_id: str, etag: str
) -> tuple[Row[Any], Job]:
    store = resources.store
    row = await store.answers.to_change(account_id, answer_id)
    if not etag:
        raise InvalidInputError("etag: is required; give the one that the answer had when it was read")
    if etag != str(row.revision):
        raise StaleError(STALE)
    job = Job.FromString(await store.job_reader.summary(account_id, row.job_id))
    # The node that runs a job writes all of it, and would undo the count of answers to review.
    if not job.HasField("finished_at"):
        raise InvalidInputError("id: the answer's job has not ended; wait for it, or cancel it")
    return row, await store.kept_requests.with_request(job)


async def _saved(
    resources: NodeResources, row: Row[Any], columns: dict[str, Any], event: bytes | None = None
) -> Answer:
    # A caller that hangs up must not break the transaction off between its commit and its ticket.
    await asyncio.shield(resources.store.reviews.save(row, columns, event))
    answer = Answer.FromString(columns["head"] + columns.get("body", row.body))
    answer.id, answer.job_id = AnswerPlace.of_row(row).answer_id, row.job_id
    answer.state, answer.etag = columns["state"], str(row.revision + 1)
    return answer
