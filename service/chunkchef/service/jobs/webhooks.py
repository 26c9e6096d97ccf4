"""Delivers a job's end and its answers' approvals, each at least once."""

import hashlib
import hmac
import json
import time

import aiohttp
import structlog

from chunkchef.service import metrics, outbound
from chunkchef.service.errors import ChunkChefError
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.queue import Ticket
from chunkchef.v1 import job_pb2
from chunkchef.v1.job_pb2 import Job, JobStatus, WebhookDelivery, WebhookState
from chunkchef.v1.job_service_pb2 import CreateJobRequest

_RETRIED_4XX = (408, 429)

log = structlog.get_logger()


def status_word(job: Job) -> str:
    return JobStatus.Name(job.status).removeprefix("JOB_STATUS_").lower()


def event_body(job: Job, **more: str) -> bytes:
    event = {
        "job_id": job.id,
        "account_id": job.account_id,
        "status": status_word(job),
        "finished_at": job.finished_at.ToDatetime().strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    return json.dumps(event | more, separators=(",", ":")).encode()


def approval_body(job: Job, answer_id: str) -> bytes:
    return event_body(job, answer_id=answer_id, event="answer_approved")


def _job_id_in(event_id: str) -> str:
    return event_id.partition(".")[0]


def _headers(event_id: str, secret: str, body: bytes) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    if event_id != _job_id_in(event_id):
        # An answer that is corrected and approved again gives the same body.
        headers["X-Chunkchef-Event-Id"] = event_id
    if secret:
        timestamp = str(int(time.time()))
        signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
        headers |= {"X-Chunkchef-Timestamp": timestamp, "X-Chunkchef-Signature": f"sha256={signature}"}
    return headers


async def deliver(resources: NodeResources, ticket: Ticket) -> None:
    """Makes one attempt and records it."""
    outbox, waits = resources.store.outbox, resources.settings.webhook_retry_seconds
    event = await retry_outages(outbox.event, ticket)
    if event is None:
        return
    error, is_final = await _post(resources, ticket.job_id, event.sealed, event.body)
    if not error:
        state = job_pb2.WEBHOOK_STATE_DELIVERED
    elif is_final or event.attempts >= len(waits):
        state = job_pb2.WEBHOOK_STATE_FAILED
    else:
        state = job_pb2.WEBHOOK_STATE_PENDING
    delivery = WebhookDelivery(state=state, attempts=event.attempts + 1, last_error=error)
    wait = waits[event.attempts] if state == job_pb2.WEBHOOK_STATE_PENDING else 0
    await retry_outages(outbox.record, ticket, delivery, wait)
    name = WebhookState.Name(state).removeprefix("WEBHOOK_STATE_").lower()
    metrics.WEBHOOK_ATTEMPTS.labels(name).inc()
    log.info(
        "webhook attempt",
        job_id=_job_id_in(ticket.job_id),
        attempt=delivery.attempts,
        state=name,
        cause=error,
    )


async def _post(resources: NodeResources, event_id: str, sealed: bytes, body: bytes) -> tuple[str, bool]:
    """What went wrong, if anything, and whether another attempt would be pointless."""
    try:
        target = CreateJobRequest.FromString(resources.store.sealer.open(sealed, _job_id_in(event_id)))
        async with resources.session.post(
            outbound.exact_url(target.webhook_url),
            data=body,
            headers=_headers(event_id, target.webhook_secret, body),
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=resources.settings.webhook_timeout_seconds),
        ) as response:
            status = response.status
    except ChunkChefError as error:
        return str(error), True
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        is_unusable = isinstance(error, ValueError) and not isinstance(error, aiohttp.ClientConnectionError)
        return outbound.describe(error), is_unusable or outbound.is_blocked(error)
    if status // 100 == 2:
        return "", True
    return f"HTTP {status}", status // 100 == 4 and status not in _RETRIED_4XX
