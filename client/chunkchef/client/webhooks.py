"""Checks that a webhook came from the server."""

import hmac
import json
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from chunkchef.client.errors import InputError, WebhookError

TOLERANCE_SECONDS = 300
UNIX_SECONDS = re.compile(r"[0-9]{1,12}")


class Headers(Protocol):
    def items(self) -> Iterable[tuple[str, str]]: ...


@dataclass(frozen=True, kw_only=True)
class WebhookEvent:
    job_id: str
    account_id: str
    status: Literal["complete", "partial", "failed"]
    finished_at: datetime
    event: str = ""
    """Empty for the job's end, or `answer_approved`."""
    answer_id: str = ""


def verify_webhook(body: bytes, headers: Headers, secret: str) -> WebhookEvent:
    """The event, if `body`, as it was received, was signed with `secret` in the last five minutes."""
    if not secret:
        raise InputError("The webhook secret is empty, so anyone could sign. Pass the job's webhook_secret.")
    named = {name.lower(): value for name, value in headers.items()}
    timestamp, signature = named.get("x-chunkchef-timestamp", ""), named.get("x-chunkchef-signature", "")
    if not (UNIX_SECONDS.fullmatch(timestamp) and signature):
        raise WebhookError("The request is not signed. Create the job with a webhook_secret.")
    expected = "sha256=" + hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    if not (signature.isascii() and hmac.compare_digest(signature, expected)):
        raise WebhookError("The signature is wrong. Check the secret, and pass the body's raw bytes.")
    if abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise WebhookError("The timestamp is over five minutes off: a replay, or a wrong clock.")
    try:
        event = json.loads(body)
        return WebhookEvent(
            job_id=event["job_id"],
            account_id=event["account_id"],
            status=event["status"],
            finished_at=datetime.fromisoformat(event["finished_at"]),
            event=event.get("event", ""),
            answer_id=event.get("answer_id", ""),
        )
    except (ValueError, KeyError, TypeError):
        raise WebhookError("The body is signed, but it is not a job event.") from None
