"""The rows of answers, and how they are read back in pages."""

import re
from collections.abc import AsyncIterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, case, func, literal, select, tuple_

from chunkchef.service.errors import NotFoundError
from chunkchef.service.limits import KIB, MIB
from chunkchef.service.storage.database import Database, Rows
from chunkchef.service.storage.job_reader import WHOLE_JOB
from chunkchef.service.storage.tables import answers
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.job_pb2 import Job

# What a default gRPC client takes, less room for the fields that are columns.
DEFAULT_CLIENT_BYTES = 4 * MIB - KIB
PAGE_BYTES = 3 * MIB
MAX_PAGE_SIZE = 1_000
_ID = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.(all|[0-9]{1,9})\.([0-9]{1,9})"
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
    def of_row(cls, row: Row[Any]) -> "AnswerPlace":
        return cls(*row[: len(_ORDER)])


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


def answer_in(row: Row[Any], citations: bytes = b"") -> Answer:
    answer = Answer(
        id=AnswerPlace.of_row(row).answer_id, job_id=row.job_id, state=row.state, etag=str(row.revision)
    )
    for part in (row.head, row.body, citations):
        answer.MergeFromString(part)
    return answer


class StoredAnswers:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def one(
        self, account_id: str, answer_id: str, *, allow_large: bool, with_citations: bool = True
    ) -> Row[Any]:
        """With `whole_size`. If that is too large, `body`, `citations` and `origins` are empty."""
        place = AnswerPlace.of_token(f"0_{answer_id.lower()}")
        if place is None:
            raise NotFoundError("no such answer")
        citations, origins = (
            answers.c[name] if with_citations else literal(b"").label(name)
            for name in ("citations", "origins")
        )
        size = answers.c.size + func.length(citations)
        large = [_unless_large(column, size, allow_large) for column in (answers.c.body, citations, origins)]
        query = select(*_SMALL_COLUMNS, size.label("whole_size"), *large).where(
            answers.c.job_id == place.job_id,
            answers.c.position == place.position,
            answers.c.number == place.number,
            answers.c.account_id == account_id,
        )
        if not (rows := await self._database.read(query)):
            raise NotFoundError("no such answer")
        return rows[0]

    async def page(
        self,
        account_id: str,
        *,
        job: Job | None = None,
        state: int = 0,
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
