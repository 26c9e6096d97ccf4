"""Drops the working pieces that hold flattened text, so that their files are read and cut anew.

Paid OCR pages and replies stay. A reply is taken again if its chunk comes out with the same text.
"""

import sqlalchemy as sa
from alembic import op
from msgspec import msgpack

from chunkchef.v1.job_pb2 import Job

revision = "0002"
down_revision = "0001"

_KEY_MARK_BYTES = 8
_WHOLE_JOB = 2**31 - 1

jobs = sa.table("jobs", sa.column("id"), sa.column("finished_at"), sa.column("summary", sa.LargeBinary))
results = sa.table("results", sa.column("job_id"), sa.column("position"))
pieces = sa.table(
    "pieces",
    sa.column("job_id"),
    sa.column("position"),
    sa.column("key", sa.Text),
    sa.column("fingerprint", sa.LargeBinary),
    sa.column("data", sa.LargeBinary),
)


def upgrade() -> None:
    connection = op.get_bind()
    unfinished = sa.select(jobs.c.id, jobs.c.summary).where(jobs.c.finished_at.is_(None))
    for job_id, summary in connection.execute(unfinished).all():
        _restart_asking(connection, job_id, Job.FromString(summary))
        _mark_replies(connection, job_id)
    _drop_own_ocr(connection)
    connection.execute(
        pieces.delete().where(pieces.c.key.in_(["plan", "chunks"]) | pieces.c.key.like("halves/%"))
    )


def _restart_asking(connection: sa.Connection, job_id: str, job: Job) -> None:
    """A job-wide merge needs its files' chunks, so the files that wait for one are concluded again."""
    of_job = results.c.job_id == job_id
    if not connection.execute(sa.select(results).where(of_job, results.c.position == _WHOLE_JOB)).first():
        waiting = sa.select(pieces.c.position).where(pieces.c.job_id == job_id, pieces.c.key == "chunks")
        if count := connection.execute(
            results.delete().where(of_job, results.c.position.in_(waiting))
        ).rowcount:
            job.progress.files_done -= count
            job.review.Clear()
    job.progress.calls_total = job.progress.calls_done = 0
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(summary=job.SerializeToString()))


def _mark_replies(connection: sa.Connection, job_id: str) -> None:
    """A reply's key now ends in its fingerprint. A failed one has none, and is asked again."""
    replies = (pieces.c.job_id == job_id) & pieces.c.key.like("call/%")
    connection.execute(pieces.delete().where(replies, pieces.c.fingerprint.is_(None)))
    found = connection.execute(
        sa.select(pieces.c.position, pieces.c.key, pieces.c.fingerprint).where(replies)
    )
    for position, key, mark in found.all():
        marked = f"{key}/{mark[:_KEY_MARK_BYTES].hex()}"
        connection.execute(pieces.update().where(_piece(job_id, position, key)).values(key=marked))


def _drop_own_ocr(connection: sa.Connection) -> None:
    """The built-in engine's pages have boxes in flattened text. They cost nothing to make again."""
    pages = sa.select(pieces.c.job_id, pieces.c.position, pieces.c.key).where(pieces.c.key.like("ocr/%"))
    for place in connection.execute(pages).all():
        data = connection.execute(sa.select(pieces.c.data).where(_piece(*place))).scalar_one()
        if "boxes" in msgpack.decode(data):
            connection.execute(pieces.delete().where(_piece(*place)))


def _piece(job_id: str, position: int, key: str) -> sa.ColumnElement[bool]:
    return (pieces.c.job_id == job_id) & (pieces.c.position == position) & (pieces.c.key == key)
