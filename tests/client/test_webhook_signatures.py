import hashlib
import hmac
import time
from datetime import UTC, datetime

import pytest

from chunkchef.client import InputError, WebhookError, verify_webhook

BODY = b'{"job_id": "j", "account_id": "a", "status": "partial", "finished_at": "2026-06-24T12:34:56Z"}'


def signed(body=BODY, secret="sécret", age=0):
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), timestamp.encode() + b"." + body, hashlib.sha256).hexdigest()
    return {"X-Chunkchef-Timestamp": timestamp, "X-CHUNKCHEF-SIGNATURE": f"sha256={digest}"}


def test_a_signed_event_is_returned():
    event = verify_webhook(BODY, signed(age=200), "sécret")
    assert (event.job_id, event.status) == ("j", "partial")
    assert event.finished_at == datetime(2026, 6, 24, 12, 34, 56, tzinfo=UTC)


@pytest.mark.parametrize(
    ("signing", "changes", "message"),
    [
        ({"secret": "other"}, {}, "signature is wrong"),
        ({"body": BODY + b" "}, {}, "signature is wrong"),
        ({}, {"X-CHUNKCHEF-SIGNATURE": "sha256=é"}, "signature is wrong"),
        ({}, {"X-CHUNKCHEF-SIGNATURE": ""}, "not signed"),
        ({}, {"X-Chunkchef-Timestamp": "soon"}, "not signed"),
        ({"age": 400}, {}, "five minutes"),
        ({"age": -400}, {}, "five minutes"),
    ],
)
def test_anything_else_is_refused(signing, changes, message):
    with pytest.raises(WebhookError, match=message):
        verify_webhook(BODY, signed(**signing) | changes, "sécret")


def test_an_empty_secret_is_refused():
    with pytest.raises(InputError):
        verify_webhook(BODY, signed(secret=""), "")
