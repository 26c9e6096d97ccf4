"""The address rules as a pure function, and their wiring on two loopback servers of our own."""

from ipaddress import ip_address, ip_network

import pytest

from chunkchef.service.outbound import exact_url, is_allowed
from chunkchef.v1 import job_pb2
from tests.support import jobs
from tests.support.server import Server, eventually
from tests.support.web import Web


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 192.0.0.192 198.18.0.1 "  # noqa: SIM905
    "224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 "
    "64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1".split(),
)
def test_only_public_addresses_are_allowed(address):
    assert not is_allowed(ip_address(address), [])


@pytest.mark.parametrize(
    "address", ["93.184.215.14", "2606:4700::1111", "::ffff:93.184.215.14", "64:ff9b::808:808"]
)
def test_public_addresses_pass(address):
    assert is_allowed(ip_address(address), [])


def test_allowed_networks_open_just_themselves():
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    verdicts = [
        is_allowed(ip_address(each), allowed)
        for each in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.1")
    ]
    assert verdicts == [True, True, True, False]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded"), "service", allowed_networks="127.0.0.2/32") as server:
        yield server


def test_sources_are_guarded_by_literal_by_name_and_at_each_redirect(guarded, web):
    hidden = web.serve("/hidden.txt", "hidden")
    with Web("127.0.0.2") as allowed:
        blocked = [hidden, hidden.replace("127.0.0.1", "localhost"), allowed.redirect("/away", hidden)]
        first, *others = guarded.run(source_urls=[allowed.serve("/open.txt", "open"), *blocked]).ocr
    assert first.content == "open"
    assert all("CHUNKCHEF_ALLOWED_NETWORKS" in row.error for row in others)
    assert not web.visits


def test_base_urls_and_webhooks_are_guarded(guarded, web, simulator):
    job = guarded.run(
        source_urls=[guarded.upload("a.txt", "text")], webhook_url=web.url, **jobs.asking(simulator)
    ).job
    assert "CHUNKCHEF_ALLOWED_NETWORKS" in job.error
    webhook = eventually(lambda: (now := guarded.get(job.id).webhook).attempts and now)
    assert (webhook.state, webhook.attempts) == (job_pb2.WEBHOOK_STATE_FAILED, 1)
    assert (simulator.count, web.visits) == (0, [])


def test_only_what_a_url_cannot_hold_is_escaped():
    url = exact_url("https://bücher.example/März 1.pdf?signature=a%2Fb%7E")
    assert str(url) == "https://xn--bcher-kva.example/M%C3%A4rz%201.pdf?signature=a%2Fb%7E"
