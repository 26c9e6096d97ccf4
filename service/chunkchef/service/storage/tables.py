"""The schema. Times are microseconds since 1970. Each change needs a migration."""

import time

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

SECOND = 1_000_000
DAY = 86_400 * SECOND


def now() -> int:
    return time.time_ns() // 1_000


def _job_id() -> Column[str]:
    return Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


def _account_id() -> Column[str]:
    return Column("account_id", Text, ForeignKey("accounts.id"), nullable=False)


metadata = MetaData()

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("extraction_mode", Integer, nullable=False),
    Column("retention_days", Integer, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _account_id(),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("prefix", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    _account_id(),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("may_hold_files", Boolean, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # Of the account, name and bytes, so that the same upload gets the same row. Version 0.1.0 stored none.
    Column("digest", LargeBinary),
    # Times that it was sent and no job has taken it since. While any is left, deleting a job spares it.
    Column("unclaimed", Integer, nullable=False, server_default="0"),
    Index("uploads_by_age", "account_id", "created_at"),
    Index("uploads_by_digest", "digest", unique=True),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _account_id(),
    Column("status", Integer, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
    # Rises each time a node takes the job. A write from an older epoch is refused.
    Column("epoch", Integer, nullable=False),
    # Times the job was taken since it last stored anything.
    Column("stalls", Integer, nullable=False),
    Column("cancelled", Boolean, nullable=False),
    Column("idempotency_digest", LargeBinary),
    Column("request_digest", LargeBinary),
    # The Job message as the API returns it.
    Column("summary", LargeBinary, nullable=False),
    Index("jobs_by_age", "account_id", "created_at", "id"),
    Index("jobs_by_status", "account_id", "status", "created_at", "id"),
    Index("jobs_by_end", "account_id", "finished_at"),
    Index(
        "jobs_by_idempotency",
        "idempotency_digest",
        unique=True,
        sqlite_where=text("idempotency_digest IS NOT NULL"),
        postgresql_where=text("idempotency_digest IS NOT NULL"),
    ),
)

# The sealed CreateJobRequest, provider keys and all. It is deleted with the job's end.
requests = Table("requests", metadata, _job_id(), Column("sealed", LargeBinary, nullable=False))

# What stays of the request for as long as the job does.
kept_requests = Table(
    "kept_requests",
    metadata,
    _job_id(),
    # The title and the files' names, folded for List's `query`.
    Column("search_text", Text, nullable=False),
    # The fields of RetryJobRequest whose secrets the job had, with spaces between them.
    Column("secret_names", Text, nullable=False),
    # A sealed CreateJobRequest with only its URLs, if `shown` hides a part of one.
    Column("sealed_urls", LargeBinary),
    # A Job with only `request` and `recipes`. Empty for a job of version 0.1.0.
    Column("shown", LargeBinary, nullable=False),
    # As in webhooks, if the job has `webhook_events`.
    Column("sealed_webhook", LargeBinary),
)

job_uploads = Table(
    "job_uploads",
    metadata,
    _job_id(),
    Column("upload_id", Text, ForeignKey("uploads.id"), primary_key=True),
    Index("job_uploads_by_upload", "upload_id"),
)

# Finished steps, from which a job resumes. Those with a fingerprint stay after its end, for reuse.
pieces = Table(
    "pieces",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", LargeBinary),
    Column("data", LargeBinary, nullable=False),
    Index("pieces_by_fingerprint", "job_id", "fingerprint"),
)

# One row per finished file, as encoded parts of JobResult. Large columns come last, so SQLite can skip them.
results = Table(
    "results",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("file", Text, nullable=False),
    Column("tally", LargeBinary, nullable=False),
    Column("ocr", LargeBinary, nullable=False),
    Column("merged", LargeBinary, nullable=False),
    Column("llm", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# A file's Document, as `documents.slices` cuts it.
slices = Table(
    "slices",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("first_row", Integer, primary_key=True),
    Column("start", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# `position` is the file's, as in results. `number` counts the file's answers from 0.
answers = Table(
    "answers",
    metadata,
    _job_id(),
    Column("position", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    # These two are the job's, so that an account's answers are listed from one index.
    Column("account_id", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("state", Integer, nullable=False),
    # Rises with each change, and is the etag.
    Column("revision", Integer, nullable=False),
    # The bytes of head and body. The rest is a PackedAnswer.
    Column("size", BigInteger, nullable=False),
    Column("was_asked", Boolean, nullable=False),
    Column("head", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("citations", LargeBinary, nullable=False),
    Column("origins", LargeBinary, nullable=False),
    # Once it is corrected: an Answer with the findings that the job gave it.
    Column("first_findings", LargeBinary),
    Index("answers_by_age", "account_id", "created_at", "job_id", "position", "number"),
    Index("answers_by_state", "account_id", "state", "created_at", "job_id", "position", "number"),
)

recipes = Table(
    "recipes",
    metadata,
    Column("account_id", Text, ForeignKey("accounts.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    # The Recipe message, without its version.
    Column("data", LargeBinary, nullable=False),
)

# It outlives a deleted job until its event is delivered. `body` and `due_at` are set with the job's end.
webhooks = Table(
    "webhooks",
    metadata,
    # The job's id, or for an approval `ANSWER_ID/REVISION`, which begins with the job's id too.
    Column("event_id", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("body", LargeBinary),
    Column("due_at", BigInteger),
    Column("attempts", Integer, nullable=False),
)

# One row, which tells whether a node has the secret key that the others have.
secret_key_check = Table(
    "secret_key_check",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("digest", LargeBinary, nullable=False),
)

# Files to remove, noted in the transaction that deletes their rows, so a crash leaves none behind.
trash = Table(
    "trash",
    metadata,
    Column("key", Text, primary_key=True),
    Column("due_at", BigInteger, nullable=False),
)
