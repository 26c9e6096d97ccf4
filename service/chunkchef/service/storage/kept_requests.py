"""What stays of a request after its job's end: enough to show it, to search for it and to send it again."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import bindparam, select

from chunkchef.service import urls
from chunkchef.service.errors import ChunkChefError, InvalidInputError, NotFoundError
from chunkchef.service.limits import KIB
from chunkchef.service.storage.batcher import Batcher
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.sealing import Sealer
from chunkchef.service.storage.tables import jobs, kept_requests
from chunkchef.v1.job_pb2 import JOB_STATUS_COMPLETE, CreateJobRequest, Job
from chunkchef.v1.job_service_pb2 import RetryJobRequest
from chunkchef.v1.recipe_pb2 import Recipe

# Each secret by its name in RetryJobRequest, with its path in CreateJobRequest.
_SECRETS = {
    "api_key": "neural.api_key",
    "ocr_provider_key": "ocr.provider_key",
    "webhook_secret": "webhook_secret",
    "headers": "neural.headers",
}
_SINGLE_URLS = ("neural.base_url", "ocr.base_url", "webhook_url")
_RECENT_JOBS = 256
_MAX_RECENT_BYTES = 32 * KIB
_SHOWN = select(kept_requests.c.job_id, kept_requests.c.shown).where(
    kept_requests.c.job_id.in_(bindparam("ids", expanding=True))
)
_REUSED = (
    select(jobs.c.status, kept_requests.c.shown)
    .join_from(jobs, kept_requests)
    .where(jobs.c.id == bindparam("id"))
)


def folded(text: str) -> str:
    """As search compares it. PostgreSQL takes no NUL."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")


def search_text(request: CreateJobRequest, file_names: Iterable[str] = ()) -> str:
    names = [request.title, *map(urls.last_name, request.source_urls), *file_names]
    return folded("\n".join(dict.fromkeys(filter(None, names))))


def kept_row(
    job_id: str, request: CreateJobRequest, recipes: Sequence[Recipe], sealer: Sealer
) -> dict[str, Any]:
    shown = Job(request=request, recipes=recipes)
    secret_names = [name for name, path in _SECRETS.items() if _value_at(request, path)]
    for name in secret_names:
        _set(shown.request, _SECRETS[name], None)
    _copy_urls(request, shown.request, urls.without_secrets)
    whole, hidden = CreateJobRequest(), CreateJobRequest()
    _copy_urls(request, whole)
    _copy_urls(shown.request, hidden)
    return {
        "job_id": job_id,
        "search_text": search_text(request),
        "secret_names": " ".join(secret_names),
        "sealed_urls": None if whole == hidden else sealer.seal(whole.SerializeToString(), job_id),
        "shown": shown.SerializeToString(),
    }


class KeptRequests:
    def __init__(self, database: Database, sealer: Sealer) -> None:
        self._database = database
        self._sealer = sealer
        self._shown: Batcher[str, bytes] = Batcher(self._read_shown)
        self._recent: dict[str, bytes] = {}

    async def with_request(self, job: Job) -> Job:
        if job.id in self._recent:
            job.MergeFromString(self._recent[job.id])
        else:
            job.MergeFromString(await self._shown.submit(job.id))
        return job

    def remember(self, job: Job) -> None:
        """A new job is soon asked for, often many times, and its request never changes."""
        if job.HasField("request") and job.ByteSize() <= _MAX_RECENT_BYTES:
            self._recent[job.id] = Job(request=job.request, recipes=job.recipes).SerializeToString()
            if len(self._recent) > _RECENT_JOBS:
                del self._recent[next(iter(self._recent))]

    async def _read_shown(self, ids: list[str]) -> list[bytes]:
        found = {row.job_id: row.shown for row in await self._database.read(_SHOWN, {"ids": ids})}
        return [found.get(job_id, b"") for job_id in ids]

    async def again(self, job_id: str, retry: RetryJobRequest) -> tuple[CreateJobRequest, Sequence[Recipe]]:
        """The request that retries the job, and the recipes that it had."""
        rows = await self._database.read(select(kept_requests).where(kept_requests.c.job_id == job_id))
        if not rows:
            raise NotFoundError("no such job")
        [row] = rows
        if not row.shown:
            raise InvalidInputError(
                "id: version 0.1.0 did not keep this job's request; send it to Create again, with reuseJobId"
            )
        shown = Job.FromString(row.shown)
        request = shown.request
        if row.sealed_urls:
            _copy_urls(self._unsealed(row.sealed_urls, job_id), request)
        for name, path in _SECRETS.items():
            if secret := getattr(retry, name):
                _set(request, path, secret)
            elif name in row.secret_names.split():
                field = retry.DESCRIPTOR.fields_by_name[name].json_name
                raise InvalidInputError(f"{field}: the job had one, which was not kept; give it again")
        if retry.HasField("spend_limit"):
            request.spend_limit.CopyFrom(retry.spend_limit)
        if retry.source_urls:
            request.source_urls[:] = retry.source_urls
        request.reuse_job_id, request.idempotency_key = job_id, retry.idempotency_key
        return request, shown.recipes

    async def reused_jobs(self, job_id: str) -> list[str]:
        """The job, and those that it reused in turn, as one that stopped short may not have copied all."""
        found = []
        while job_id and (rows := await self._database.read(_REUSED, {"id": job_id})):
            found.append(job_id)
            if rows[0].status == JOB_STATUS_COMPLETE:
                break
            job_id = Job.FromString(rows[0].shown).request.reuse_job_id
        return found

    def _unsealed(self, sealed: bytes, job_id: str) -> CreateJobRequest:
        try:
            return CreateJobRequest.FromString(self._sealer.open(sealed, job_id))
        except ChunkChefError:
            raise InvalidInputError(
                "id: the job's URLs were sealed with another CHUNKCHEF_SECRET_KEY; "
                "send its request to Create again, with whole URLs and reuseJobId"
            ) from None


def _copy_urls(
    source: CreateJobRequest, target: CreateJobRequest, change: Callable[[str], str] = str
) -> None:
    # A repeated source is read once, and so many repeats could make a Job too large for a default client.
    target.source_urls[:] = map(change, dict.fromkeys(source.source_urls))
    for path in _SINGLE_URLS:
        if url := _value_at(source, path):
            _set(target, path, change(url))


def _value_at(request: CreateJobRequest, path: str) -> str:
    value: str = attrgetter(path)(request)
    return value


def _set(request: CreateJobRequest, path: str, value: str | Mapping[str, str] | None) -> None:
    holder, _, name = path.rpartition(".")
    message: Any = getattr(request, holder) if holder else request
    message.ClearField(name)
    message.MergeFrom(type(message)(**{name: value}))
