"""Stores a correction or an approval, with its job's count and its webhook, in one transaction."""

from typing import Any

from sqlalchemy import Row, select, update

from chunkchef.service.errors import NotFoundError, StaleError
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.queue import Queue
from chunkchef.service.storage.stored_answers import AnswerPlace, is_to_review
from chunkchef.service.storage.tables import answers, jobs
from chunkchef.service.storage.webhook_outbox import queue_approval
from chunkchef.v1.job_pb2 import Job

STALE = (
    "etag: the answer has changed since it was read; get it again, and repeat the change if it still holds"
)


class Reviews:
    def __init__(self, database: Database, queue: Queue) -> None:
        self._database = database
        self._queue = queue

    async def save(self, old: Row[Any], columns: dict[str, Any], event_body: bytes | None = None) -> None:
        """`old` is the answer's row as it was read, and `columns` are what changes in it."""
        place, revision = AnswerPlace.of_row(old), old.revision + 1
        of_job = jobs.c.id == place.job_id
        change = update(answers).where(*place.conditions, answers.c.revision == old.revision)
        async with self._database.transaction() as transaction:
            if not (
                rows := await transaction.execute(select(jobs.c.summary).where(of_job).with_for_update())
            ):
                raise NotFoundError("no such answer")
            if not await transaction.execute(
                change.values(**columns, revision=revision).returning(answers.c.revision)
            ):
                raise StaleError(STALE)
            job = Job.FromString(rows[0].summary)
            if more := is_to_review(columns["state"]) - is_to_review(old.state):
                job.review.answers_to_review += more
                await transaction.execute(update(jobs).where(of_job).values(summary=job.SerializeToString()))
            if event_body:
                await queue_approval(transaction, self._queue, job, place.answer_id, revision, event_body)
