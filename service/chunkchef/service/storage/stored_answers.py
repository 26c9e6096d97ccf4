"""The rows of answers, and how they are read back in pages."""

import re
from collections.abc import AsyncIterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, case, exists, func, literal, select, tuple_, update

from chunkchef.service.errors import NotFoundError
from chunkchef.service.limits import KIB, MIB
from chunkchef.service.storage.database import Database, Rows, Transaction
from chunkchef.service.storage.job_reader import WHOLE_JOB
from chunkchef.service.storage.tables import answers, requests
from chunkchef.v1.answer_pb2 import (
    ANSWER_STATE_FAILED,
    ANSWER_STATE_INCOMPLETE,
    ANSWER_STATE_NEEDS_REVIEW,
    ANSWER_STATE_READY,
    Answer,
    Finding,
)
from chunkchef.v1.job_pb2 import Job

# What a default gRPC client takes, less room for the fields that are columns.
DEFAULT_CLIENT_BYTES = 4 * MIB - KIB
PAGE_BYTES = 3 * MIB
MAX_PAGE_SIZE = 1_000
_ID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.(all|[0-9]{1,9})\.([0-9]{1,9})"
_TO_REVIEW = (ANSWER_STATE_NEEDS_REVIEW, ANSWER_STATE_INCOMPLETE, ANSWER_STATE_FAILED)
_ORDER = (answers.c.created_at, answers.c.job_id, answers.c.position, answers.c.number)
_SMALL_COLUMNS = (
    *_ORDER,
    answers.c.state,
    answers.c.revision,
    answers.c.size,
    answers.c.was_asked,
    answers.c.head,
)


class AnswerPlace(NamedTuple):
    """Answers are listed in the order of these."""

    created_at: int
    job_id: str
    position: int
    number: int

    @property
    def answer_id(self) -> str:
        return f"{self.job_id}.{'all' if self.position == WHOLE_JOB else self.position}.{self.number}"

    @property
    def token(self) -> str:
        return f"{self.created_at}_{self.answer_id}"

    @classmethod
    def of_token(cls, token: str) -> "AnswerPlace | None":
        if not (match := re.fullmatch(rf"([0-9]{{1,18}})_{_ID}", token)):
            return None
        return cls(int(match[1]), match[2], WHOLE_JOB if match[3] == "all" else int(match[3]), int(match[4]))

    @classmethod
    def of_id(cls, answer_id: str) -> "AnswerPlace | None":
        """Without its `created_at`."""
        return cls.of_token(f"0_{answer_id.lower()}")

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        return [column == value for column, value in zip(_ORDER[1:], self[1:], strict=True)]

    @classmethod
    def of_row(cls, row: Row[Any]) -> "AnswerPlace":
        return cls(*row[: len(_ORDER)])


def is_to_review(state: int) -> bool:
    return state in _TO_REVIEW


def new_answer_row(job: Job, position: int, number: int, packed: dict[str, Any]) -> dict[str, Any]:
    return packed | {
        "job_id": job.id,
        "position": position,
        "number": number,
        "account_id": job.account_id,
        "created_at": job.created_at.ToMicroseconds(),
        "revision": 1,
        "size": len(packed["head"]) + len(packed["body"]),
    }


class LateFinding(NamedTuple):
    """One that is known only after its answer was stored. It replaces any of its kind."""

    position: int
    number: int
    finding: Finding


async def add_finding(transaction: Transaction, job_id: str, late: LateFinding) -> None:
    place = AnswerPlace(0, job_id, late.position, late.number).conditions
    (row,) = await transaction.execute(select(answers.c.body, answers.c.state).where(*place))
    body = Answer.FromString(row.body)
    kept = [finding for finding in body.findings if finding.kind != late.finding.kind]
    body.ClearField("findings")
    body.findings.extend([*kept, late.finding])
    await transaction.execute(
        update(answers)
        .where(*place)
        .values(
            body=body.SerializeToString(),
            size=answers.c.size + (body.ByteSize() - len(row.body)),
            state=ANSWER_STATE_NEEDS_REVIEW if row.state == ANSWER_STATE_READY else row.state,
            revision=answers.c.revision + 1,
        )
    )


def answer_in(row: Row[Any]) -> Answer:
    answer = Answer(
        id=AnswerPlace.of_row(row).answer_id, job_id=row.job_id, state=row.state, etag=str(row.revision)
    )
    for part in (row.head, row.body):
        answer.MergeFromString(part)
    return answer


class StoredAnswers:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def one(
        self, account_id: str, answer_id: str, *, allow_large: bool, with_citations: bool = True
    ) -> Row[Any]:
        """With `whole_size`. If that is too large, `body`, `citations` and `origins` are empty."""
        citations, origins = (
            answers.c[name] if with_citations else literal(b"").label(name)
            for name in ("citations", "origins")
        )
        size = answers.c.size + func.length(citations)
        large = [_unless_large(column, size, allow_large) for column in (answers.c.body, citations, origins)]
        return await self._one(account_id, answer_id, size.label("whole_size"), *large)

    async def to_change(self, account_id: str, answer_id: str) -> Row[Any]:
        return await self._one(account_id, answer_id, answers.c.body, answers.c.first_findings)

    async def sources_of_citations(self, account_id: str, answer_id: str) -> Row[Any]:
        return await self._one(account_id, answer_id, answers.c.citations, answers.c.origins)

    async def _one(self, account_id: str, answer_id: str, *columns: ColumnElement[Any]) -> Row[Any]:
        query = select(*_SMALL_COLUMNS, *columns).where(answers.c.account_id == account_id)
        place = AnswerPlace.of_id(answer_id)
        if not (place and (rows := await self._database.read(query.where(*place.conditions)))):
            raise NotFoundError("no such answer")
        return rows[0]

    async def page(
        self,
        account_id: str,
        *,
        job: Job | None = None,
        state: int = 0,
        to_review: bool = False,
        after: AnswerPlace | None = None,
        count: int = MAX_PAGE_SIZE,
        allow_large: bool = True,
    ) -> tuple[Rows, AnswerPlace | None]:
        """The rows, and the place that the next page starts after. A `body` that is too large is empty."""
        wanted = [answers.c.account_id == account_id]
        order: Sequence[ColumnElement[Any]] = _ORDER
        if job:
            wanted += [answers.c.created_at == job.created_at.ToMicroseconds(), answers.c.job_id == job.id]
            order = _ORDER[2:]
        if state:
            wanted.append(answers.c.state == state)
        if to_review:
            wanted += [
                answers.c.state.in_(_TO_REVIEW),
                ~exists().where(requests.c.job_id == answers.c.job_id),
            ]
        if after:
            wanted.append(tuple_(*order) > after[-len(order) :])
        sizes = select(*_ORDER, answers.c.size).where(*wanted).order_by(*order).limit(count + 1)
        if not (found := await self._database.read(sizes)):
            return [], None
        fitting = _fitting(found, count)
        wanted.append(tuple_(*order) <= AnswerPlace.of_row(fitting[-1])[-len(order) :])
        body = _unless_large(answers.c.body, answers.c.size, allow_large)
        read = await self._database.read(select(*_SMALL_COLUMNS, body).where(*wanted).order_by(*order))
        # A running job may have stored more between the two reads.
        rows = _fitting(read, count)
        has_more = len(found) > len(fitting) or len(read) > len(rows)
        return rows, AnswerPlace.of_row((rows or fitting)[-1]) if has_more else None

    async def pages_of(self, job: Job) -> AsyncIterator[Rows]:
        rows, after = await self.page(job.account_id, job=job)
        yield rows
        while after:
            rows, after = await self.page(job.account_id, job=job, after=after)
            yield rows


def _fitting(rows: Rows, count: int) -> Rows:
    """As many as fit a page, and at least one."""
    within = sum(total <= PAGE_BYTES for total in accumulate(row.size for row in rows))
    return rows[: min(count, max(within, 1))]


def _unless_large(
    column: ColumnElement[Any], size: ColumnElement[Any], allow_large: bool
) -> ColumnElement[Any]:
    if allow_large:
        return column
    return case((size <= DEFAULT_CLIENT_BYTES, column), else_=literal(b"")).label(column.name)
