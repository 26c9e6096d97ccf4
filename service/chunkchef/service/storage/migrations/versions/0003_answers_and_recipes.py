"""Adds answers, recipes and kept requests, and gives the stored jobs their answers.

The answers are made by today's pure functions, so that they read like any other's.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op
from msgspec import structs

from chunkchef.service import answers as rules
from chunkchef.service.answers import AnswerParts, ChunkAnswer, PackedAnswer, ReadFile
from chunkchef.service.documents import Excerpt
from chunkchef.service.storage.kept_requests import folded
from chunkchef.v1 import answer_pb2
from chunkchef.v1.answer_pb2 import ANSWER_STATE_READY, Finding
from chunkchef.v1.job_pb2 import JOB_STATUS_FAILED, Job
from chunkchef.v1.options_pb2 import MergeOptions
from chunkchef.v1.result_pb2 import (
    EVIDENCE_MATCH_NOT_FOUND,
    JOB_OCR_STATUS_SKIPPED,
    JobResult,
    LlmResult,
    MergedResult,
    OcrResult,
)

revision = "0003"
down_revision = "0002"

_WHOLE_JOB = 2**31 - 1
_JOBS_PER_READ = 500
_MERGE_MISSING = "merge and evidence are missing"

jobs = sa.table("jobs", sa.column("id"), sa.column("summary", sa.LargeBinary))
results = sa.table(
    "results",
    sa.column("job_id"),
    sa.column("position"),
    *(sa.column(name, sa.LargeBinary) for name in ("ocr", "merged", "llm", "content")),
)


def _job_id() -> sa.Column[str]:
    return sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.add_column("uploads", sa.Column("digest", sa.LargeBinary))
    op.add_column("uploads", sa.Column("unclaimed", sa.Integer, nullable=False, server_default="0"))
    op.create_index("uploads_by_digest", "uploads", ["digest"], unique=True)
    op.create_table(
        "recipes",
        sa.Column("account_id", sa.Text, sa.ForeignKey("accounts.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    kept_requests = op.create_table(
        "kept_requests",
        _job_id(),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.Column("secret_names", sa.Text, nullable=False),
        sa.Column("sealed_urls", sa.LargeBinary),
        sa.Column("shown", sa.LargeBinary, nullable=False),
    )
    answers = op.create_table(
        "answers",
        _job_id(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("account_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("was_asked", sa.Boolean, nullable=False),
        sa.Column("head", sa.LargeBinary, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("citations", sa.LargeBinary, nullable=False),
        sa.Column("origins", sa.LargeBinary, nullable=False),
    )
    order = ["created_at", "job_id", "position", "number"]
    op.create_index("answers_by_age", "answers", ["account_id", *order])
    op.create_index("answers_by_state", "answers", ["account_id", "state", *order])

    connection, after = op.get_bind(), ""
    some = sa.select(jobs).order_by(jobs.c.id).limit(_JOBS_PER_READ)
    while rows := connection.execute(some.where(jobs.c.id > after)).all():
        for row in rows:
            _OldJob(connection, Job.FromString(row.summary)).store(answers, kept_requests)
        after = rows[-1].id


class _OldJob:
    """Its request is erased or sealed, so the rows alone must show what was asked."""

    def __init__(self, connection: sa.Connection, job: Job) -> None:
        self._connection = connection
        self._job = job
        self._of_job = results.c.job_id == job.id
        listed = sa.select(results.c.position, results.c.ocr, sa.func.length(results.c.llm).label("llm_size"))
        rows = connection.execute(listed.where(self._of_job).order_by(results.c.position)).all()
        self._files = {
            row.position: OcrResult.FromString(row.ocr) for row in rows if row.position != _WHOLE_JOB
        }
        self._asked = [row.position for row in rows if row.llm_size]
        self._over_the_job = self._merged(_WHOLE_JOB) if len(rows) > len(self._files) else []
        self._is_running = not job.HasField("finished_at") and len(rows) == len(self._files)

    def store(self, answers: sa.Table, kept_requests: sa.Table) -> None:
        job, execute = self._job, self._connection.execute
        names = [
            job.title,
            *(name for row in self._files.values() for name in (row.name, row.file.partition("#")[2])),
        ]
        text = folded("\n".join(dict.fromkeys(filter(None, names))))
        execute(
            kept_requests.insert(), {"job_id": job.id, "search_text": text, "secret_names": "", "shown": b""}
        )
        if self._is_running:
            # These files' answers depend on the request. Concluding them again repeats no paid call.
            unasked = self._files.keys() - self._asked
            execute(results.delete().where(self._of_job, results.c.position.in_(unasked)))
            job.progress.files_done -= len(unasked)
            self._files = {position: self._files[position] for position in self._asked}
        job.review.answers_to_review = 0
        for position, packed in self._answers():
            for number, answer in enumerate(packed):
                execute(answers.insert(), self._row(position, number, answer))
                job.review.answers_to_review += answer.state != ANSWER_STATE_READY
        execute(jobs.update().where(jobs.c.id == job.id).values(summary=job.SerializeToString()))

    def _row(self, position: int, number: int, answer: PackedAnswer) -> dict[str, Any]:
        return structs.asdict(answer) | {
            "job_id": self._job.id,
            "position": position,
            "number": number,
            "account_id": self._job.account_id,
            "created_at": self._job.created_at.ToMicroseconds(),
            "revision": 1,
            "size": len(answer.head) + len(answer.body),
        }

    def _answers(self) -> Iterator[tuple[int, list[PackedAnswer]]]:
        files = {at: row for at, row in self._files.items() if row.status != JOB_OCR_STATUS_SKIPPED}
        if self._over_the_job:
            chunks: Sequence[LlmResult] = [
                chunk for position in self._asked for chunk in self._chunks(position)
            ]
            yield _WHOLE_JOB, [_answer([*files.values()], chunks, merged) for merged in self._over_the_job]
            return
        prompt_count = self._chunks(self._asked[0])[-1].prompt_index + 1 if self._asked else 1
        for position, row in files.items():
            if chunks := self._chunks(position):
                stored = self._merged(position)
                merged = stored or [_merged_now(chunks, at) for at in range(prompt_count)]
                yield position, [_answer([row], chunks, each, was_merged=bool(stored)) for each in merged]
            else:
                yield position, [self._unasked(position, row, at) for at in range(prompt_count)]
        if not self._files and not self._is_running:
            yield 0, [rules.pack(rules.failed_answer("", self._job.error), was_asked=False)]

    def _unasked(self, position: int, row: OcrResult, prompt_index: int) -> PackedAnswer:
        only_reads = not self._asked and self._job.status != JOB_STATUS_FAILED
        text = OcrResult.FromString(self._cell("content", position)).content if only_reads else ""
        parts = AnswerParts(
            file=row.file,
            files=[ReadFile(row)],
            prompt_index=prompt_index,
            merged=MergedResult(content=text if text.strip() else ""),
            faults=[] if only_reads or row.error else [self._job.error or "the model was not asked"],
        )
        return rules.pack(rules.answer_of(parts), was_asked=False)

    def _chunks(self, position: int) -> Sequence[LlmResult]:
        return JobResult.FromString(self._cell("llm", position)).llm

    def _merged(self, position: int) -> Sequence[MergedResult]:
        return JobResult.FromString(self._cell("merged", position)).merged

    def _cell(self, column: str, position: int) -> bytes:
        query = sa.select(results.c[column]).where(self._of_job, results.c.position == position)
        return bytes(self._connection.execute(query).scalar_one())


def _merged_now(chunks: Sequence[LlmResult], prompt_index: int) -> MergedResult:
    chunks = [chunk for chunk in chunks if chunk.prompt_index == prompt_index]
    chunk_answers = [
        ChunkAnswer(
            file=chunk.file,
            chunk_index=chunk.chunk_index,
            content=None if chunk.error else chunk.content,
            packed_excerpt=Excerpt([]).pack(),
            disagreements=chunk.consensus.disagreements,
        )
        for chunk in chunks
    ]
    merged = rules.merge(chunk_answers, MergeOptions(), "")
    merged.file, merged.prompt_index = chunks[0].file, prompt_index
    if len(chunks) == 1:
        merged.evidence.CopyFrom(chunks[0].evidence)
    return merged


def _unproven(merged: MergedResult) -> Iterator[Finding]:
    """These jobs were not verified. Their evidence, if they have any, is all that is known."""
    for citation in merged.evidence.citations:
        if citation.match == EVIDENCE_MATCH_NOT_FOUND:
            yield Finding(
                kind=answer_pb2.FINDING_KIND_VALUE_NOT_FOUND,
                field=citation.field,
                message=f"{citation.field}: not found in the document",
                file=citation.file,
            )
    for row in merged.evidence.uncited_rows:
        yield Finding(
            kind=answer_pb2.FINDING_KIND_ROW_LEFT_OUT,
            message=f"page {row.page}: no record for the row {row.text}",
            quote=row.text,
            file=row.file,
            page=row.page,
            box=row.box if row.HasField("box") else None,
        )


def _answer(
    files: Sequence[OcrResult], chunks: Sequence[LlmResult], merged: MergedResult, *, was_merged: bool = True
) -> PackedAnswer:
    chunks = [chunk for chunk in chunks if chunk.prompt_index == merged.prompt_index]
    parts = AnswerParts(
        file=merged.file,
        files=[*map(ReadFile, files)],
        prompt_index=merged.prompt_index,
        chunks=chunks,
        merged=merged,
        mismatches=list(_unproven(merged)),
        differing=merged.evidence.citations,
        faults=[
            warning for chunk in chunks for warning in chunk.warnings if warning.startswith(_MERGE_MISSING)
        ],
        chunks_overlap=not was_merged and len(chunks) > 1,
    )
    return rules.pack(rules.answer_of(parts), was_asked=True)
