"""Accepts jobs: the checks that need the database, the rows and the ticket, in one transaction."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, Table, bindparam, func, insert, select, update

from chunkchef.service.errors import ChunkChefError, InvalidInputError, NotFoundError
from chunkchef.service.limits import Limits
from chunkchef.service.storage.accounts import lock_accounts
from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.database import Database, Transaction
from chunkchef.service.storage.kept_requests import kept_row
from chunkchef.service.storage.queue import Queue, Ticket
from chunkchef.service.storage.sealing import Sealer
from chunkchef.service.storage.tables import (
    job_uploads,
    jobs,
    kept_requests,
    now,
    requests,
    uploads,
    webhooks,
)
from chunkchef.service.storage.uploads import upload_id_of
from chunkchef.service.urls import last_name
from chunkchef.v1.job_pb2 import JOB_STATUS_NEW, WEBHOOK_STATE_PENDING, Job, Progress, Review, Usage
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import VERIFY_MODE_MEND, VERIFY_MODE_UNSPECIFIED
from chunkchef.v1.recipe_pb2 import Recipe

# Both databases take about 32,000 parameters in a statement.
_IDS_PER_QUERY = 10_000

_VALUES: Any = bindparam("values", expanding=True)
_UNFINISHED = (
    select(jobs.c.account_id, func.count())
    .where(jobs.c.account_id.in_(_VALUES), jobs.c.finished_at.is_(None))
    .group_by(jobs.c.account_id)
)
_EARLIER = (
    select(jobs.c.idempotency_digest, jobs.c.request_digest, jobs.c.summary, kept_requests.c.shown)
    .join_from(jobs, kept_requests)
    .where(jobs.c.idempotency_digest.in_(_VALUES), jobs.c.idempotency_digest.is_not(None))
)
_UPLOAD_OWNERS = select(uploads.c.id, uploads.c.account_id).where(uploads.c.id.in_(_VALUES))
_CLAIM_UPLOAD = (
    update(uploads)
    .where(uploads.c.id == bindparam("upload_id"), uploads.c.unclaimed > 0)
    .values(unclaimed=uploads.c.unclaimed - 1)
)
_INSERTS = {table: insert(table) for table in (jobs, requests, kept_requests, job_uploads, webhooks)}
_JOB_OWNERS = select(jobs.c.id, jobs.c.account_id).where(jobs.c.id.in_(_VALUES))


class TooManyJobsError(ChunkChefError):
    """The account has too many unfinished jobs. Trying again later may work."""


@dataclass(frozen=True, kw_only=True)
class _NewJob:
    account_id: str
    request: CreateJobRequest
    recipes: Sequence[Recipe]
    # The request with its recipe's parts, as the job runs it.
    filled_in: CreateJobRequest
    # Upload ids, each with its place in `source_urls`.
    uploads: dict[str, int]
    idempotency_digest: bytes | None
    request_digest: bytes | None


@dataclass(frozen=True, kw_only=True)
class _StoredFacts:
    accounts: dict[str, Row[Any]]
    unfinished: Counter[str]
    earlier: dict[bytes | None, tuple[bytes | None, bytes]]
    owners: dict[str, str]


class Admission:
    def __init__(self, database: Database, queue: Queue, sealer: Sealer, limits: Limits) -> None:
        self._database = database
        self._queue = queue
        self._sealer = sealer
        self._limits = limits
        self._batcher: Batcher[_NewJob, bytes] = Batcher(self._admit_all)

    async def admit(
        self,
        account_id: str,
        request: CreateJobRequest,
        recipes: Sequence[Recipe],
        filled_in: CreateJobRequest,
    ) -> Job:
        idempotency_digest, request_digest = self._digests(account_id, request)
        new_job = _NewJob(
            account_id=account_id,
            request=request,
            recipes=recipes,
            filled_in=filled_in,
            uploads={id_: at for at, url in enumerate(request.source_urls) if (id_ := upload_id_of(url))},
            idempotency_digest=idempotency_digest,
            request_digest=request_digest,
        )
        return Job.FromString(await self._batcher.submit(new_job))

    async def earlier_job(self, account_id: str, request: CreateJobRequest) -> Job | None:
        """The job that this very request made before, under its idempotency key."""
        idempotency_digest, request_digest = self._digests(account_id, request)
        rows = await self._database.read(_EARLIER, {"values": [idempotency_digest]}) if request_digest else []
        return next(
            (Job.FromString(row.summary + row.shown) for row in rows if row.request_digest == request_digest),
            None,
        )

    def _digests(self, account_id: str, request: CreateJobRequest) -> tuple[bytes | None, bytes | None]:
        key, digest = request.idempotency_key, self._sealer.digest
        if not key:
            return None, None
        return digest(f"{account_id}/{key}".encode()), digest(request.SerializeToString(deterministic=True))

    async def _admit_all(self, new_jobs: list[_NewJob]) -> list[bytes | Exception]:
        outcomes: list[bytes | Exception] = []
        rows: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        tickets: list[Ticket] = []
        claimed: list[dict[str, str]] = []
        async with self._database.transaction() as transaction:
            facts = await _look_up(transaction, new_jobs)
            for new_job in new_jobs:
                try:
                    outcomes.append(_repeat_of(new_job, facts) or self._accept(new_job, facts, rows, tickets))
                    claimed += [{"upload_id": id_} for id_ in new_job.uploads]
                except ChunkChefError as refusal:
                    outcomes.append(refusal)
            for table, statement in _INSERTS.items():
                await transaction.execute(statement, rows[table])
            await transaction.execute(_CLAIM_UPLOAD, claimed)
            await self._queue.put(transaction, tickets)
        return outcomes

    def _accept(
        self,
        new_job: _NewJob,
        facts: _StoredFacts,
        rows: dict[Table, list[dict[str, Any]]],
        tickets: list[Ticket],
    ) -> bytes:
        self._check(new_job, facts)
        account_id, created_at = new_job.account_id, now()
        request = CreateJobRequest()
        request.CopyFrom(new_job.filled_in)
        request.extraction_mode = request.extraction_mode or facts.accounts[account_id].extraction_mode
        job = Job(
            id=str(uuid.uuid4()),
            account_id=account_id,
            title=request.title,
            first_source=last_name(request.source_urls[0]),
            source_count=len(set(request.source_urls)),
            verify_mode=(request.verify.mode or VERIFY_MODE_MEND)
            if request.prompts
            else VERIFY_MODE_UNSPECIFIED,
            status=JOB_STATUS_NEW,
            progress=Progress(),
            usage=Usage(),
            review=Review(),
        )
        job.created_at.FromMicroseconds(created_at)
        sealed_webhook = None
        if request.webhook_url:
            job.webhook.state = WEBHOOK_STATE_PENDING
            target = CreateJobRequest(webhook_url=request.webhook_url, webhook_secret=request.webhook_secret)
            sealed_webhook = self._sealer.seal(target.SerializeToString(), job.id)
            rows[webhooks].append({"event_id": job.id, "sealed": sealed_webhook, "attempts": 0})
        summary = job.SerializeToString()
        rows[jobs].append(
            {
                "id": job.id,
                "account_id": account_id,
                "status": job.status,
                "created_at": created_at,
                "epoch": 0,
                "stalls": 0,
                "cancelled": False,
                "idempotency_digest": new_job.idempotency_digest,
                "request_digest": new_job.request_digest,
                "summary": summary,
            }
        )
        sealed = self._sealer.seal(request.SerializeToString(), job.id)
        rows[requests].append({"job_id": job.id, "sealed": sealed})
        kept = kept_row(job.id, new_job.request, new_job.recipes, self._sealer)
        rows[kept_requests].append(
            kept | {"sealed_webhook": sealed_webhook if request.webhook_events else None}
        )
        shown: bytes = summary + kept["shown"]
        rows[job_uploads] += [{"job_id": job.id, "upload_id": id_} for id_ in new_job.uploads]
        tickets.append(Ticket(lane=account_id, job_id=job.id, behind=facts.unfinished[account_id]))
        facts.unfinished[account_id] += 1
        if new_job.idempotency_digest:
            facts.earlier[new_job.idempotency_digest] = (new_job.request_digest, shown)
        return shown

    def _check(self, new_job: _NewJob, facts: _StoredFacts) -> None:
        account_id, reused = new_job.account_id, new_job.request.reuse_job_id
        for upload_id, place in new_job.uploads.items():
            if facts.owners.get(upload_id) != account_id:
                raise NotFoundError(f"sourceUrls[{place}]: no such upload")
        if reused and facts.owners.get(reused) != account_id:
            raise NotFoundError("reuseJobId: no such job")
        if facts.unfinished[account_id] >= self._limits.max_unfinished_jobs:
            raise TooManyJobsError(
                str(self._limits.passed("max_unfinished_jobs", "too many unfinished jobs"))
            )


def _repeat_of(new_job: _NewJob, facts: _StoredFacts) -> bytes | None:
    if new_job.idempotency_digest not in facts.earlier:
        return None
    request_digest, summary = facts.earlier[new_job.idempotency_digest]
    if request_digest != new_job.request_digest:
        raise InvalidInputError("idempotencyKey: already used for a job with other parameters")
    return summary


async def _look_up(transaction: Transaction, new_jobs: list[_NewJob]) -> _StoredFacts:
    async def rows(query: Any, values: set[Any]) -> list[Any]:
        wanted = [value for value in values if value]
        slices = [wanted[start : start + _IDS_PER_QUERY] for start in range(0, len(wanted), _IDS_PER_QUERY)]
        return [row for part in slices for row in await transaction.execute(query, {"values": part})]

    account_ids = {each.account_id for each in new_jobs}
    accounts = await lock_accounts(transaction, account_ids)
    earlier = await rows(_EARLIER, {each.idempotency_digest for each in new_jobs})
    owned = await rows(_UPLOAD_OWNERS, {id_ for each in new_jobs for id_ in each.uploads})
    owned += await rows(_JOB_OWNERS, {each.request.reuse_job_id for each in new_jobs})
    return _StoredFacts(
        accounts=accounts,
        unfinished=Counter(dict(await rows(_UNFINISHED, account_ids))),
        earlier={
            digest: (request_digest, summary + shown) for digest, request_digest, summary, shown in earlier
        },
        owners=dict(owned),
    )
