import hashlib
import hmac
import re

import pytest

from chunkchef.v1 import job_pb2
from tests.support.server import eventually, free_port


def delivery(node, url, text="text", **fields):
    job = node.create(source_urls=[node.upload("a.txt", text)], webhook_url=url, **fields)
    return eventually(
        lambda: (now := node.get(job.id)).webhook.state != job_pb2.WEBHOOK_STATE_PENDING and now
    )


def test_the_event_is_signed_and_carries_no_result(node, web):
    job = delivery(node, f"{web.url}/hook", webhook_secret="sécret")
    [visit], [event] = web.visits, web.events()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", event.pop("finished_at"))
    assert event == {"job_id": job.id, "account_id": job.account_id, "status": "complete"}
    signed = visit.headers["X-Chunkchef-Timestamp"].encode() + b"." + visit.body
    expected = hmac.new("sécret".encode(), signed, hashlib.sha256).hexdigest()
    assert visit.headers["X-Chunkchef-Signature"] == f"sha256={expected}"
    assert visit.headers["Content-Type"] == "application/json"


def test_without_a_secret_nothing_is_signed(node, web):
    delivery(node, web.url, text="")
    assert web.events()[0]["status"] == "failed"
    assert not any(name.lower().startswith("x-chunkchef") for name in web.visits[0].headers)


@pytest.mark.parametrize(
    ("statuses", "state", "attempts"),
    [([500, 408, 429, 204], "DELIVERED", 4), ([503], "FAILED", 6), ([500, 404], "FAILED", 2)],
)
def test_which_replies_are_retried(node, web, statuses, state, attempts):
    webhook = delivery(node, web.statuses("/hook", *statuses)).webhook
    assert webhook.state == job_pb2.WebhookState.Value(f"WEBHOOK_STATE_{state}")
    assert webhook.attempts == len(web.visits) == attempts
    assert webhook.last_error == ("" if state == "DELIVERED" else f"HTTP {statuses[-1]}")


def test_a_redirect_is_not_followed(node, web):
    assert delivery(node, web.redirect("/hook", f"{web.url}/elsewhere")).webhook.last_error == "HTTP 302"
    assert {visit.path for visit in web.visits} == {"/hook"}


def test_a_receiver_that_is_down_is_retried(node):
    webhook = delivery(node, f"http://127.0.0.1:{free_port()}/hook").webhook
    assert (webhook.attempts, "refused" in webhook.last_error) == (6, True)


def test_an_event_survives_a_crash_during_its_delivery(deployment, web):
    [node] = deployment.start(node_timeout_seconds=2)
    job = node.create(source_urls=[node.upload("a.txt", "text")], webhook_url=web.stall("/hook"))
    eventually(lambda: web.visits)
    node.kill()
    del web.pages["/hook"]
    node.start()
    eventually(lambda: node.get(job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
    assert [visit.body for visit in web.visits] == [web.visits[0].body] * 2


def test_an_event_that_waits_in_the_one_lane_of_format_1_is_delivered(cluster, web):
    [node] = cluster.start(webhook_retry_seconds=3600)
    job = node.create(source_urls=[node.upload("a.txt", "text")], webhook_url=web.statuses("/hook", 500, 200))
    eventually(lambda: node.get(job.id).webhook.attempts)
    cluster.query("UPDATE pgqueuer SET entrypoint = 'webhooks', execute_after = now()")
    eventually(lambda: node.get(job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
