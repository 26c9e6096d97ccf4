"""Outbound requests through a proxy of our own on loopback, which records them and relays nothing."""

import asyncio
import base64
import os
import socket
import ssl
from contextlib import closing, suppress
from ipaddress import ip_network
from types import SimpleNamespace

import aiohttp
import pytest
from yarl import URL

from chunkchef.service import outbound
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.proxies import Proxies, is_listed
from tests.support import jobs
from tests.support.certificates import SITE, Certificate
from tests.support.server import Server
from tests.support.web import Web

# Stands for the public internet. 127.0.0.1 stands for the company's own network.
OUTSIDE = [ip_network("127.0.0.2/32")]


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def names(monkeypatch):
    """What this machine's DNS knows. No other name is found, and no query leaves the test."""
    known = {
        "outside.test": ["127.0.0.2"],
        "inside.test": ["127.0.0.1"],
        "both.test": ["127.0.0.1", "127.0.0.2"],
        "proxy.test": ["127.0.0.1"],
    }

    async def look_up(host, port, *, flags=0, **options):
        hosts = [host] if flags == socket.AI_NUMERICHOST else known.get(host, [host])
        options |= {"flags": socket.AI_NUMERICHOST}
        return [found for each in hosts for found in socket.getaddrinfo(each, port, **options)]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", look_up)


@pytest.fixture
async def proxy(monkeypatch, names):
    """Answers plain requests itself, and refuses tunnels."""
    requests = []

    async def serve(reader, writer):
        with closing(writer):
            requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
            status = b"403 Forbidden" if requests[-1].startswith("CONNECT") else b"200 OK"
            writer.write(b"HTTP/1.1 %b\r\nConnection: close\r\nContent-Length: 7\r\n\r\nproxied" % status)

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        monkeypatch.setenv("http_proxy", f"127.0.0.1:{port}")
        monkeypatch.setenv("HTTPS_PROXY", f"http://user:p%40ss@127.0.0.1:{port}")
        yield SimpleNamespace(requests=requests, port=port)


async def get(url, trusted=(), allowed=OUTSIDE):
    async with outbound.guarded_session(allowed, trusted) as session:
        try:
            async with session.get(outbound.exact_url(url)) as response:
                return await response.text()
        except aiohttp.ClientError as error:
            return outbound.describe(error)


@pytest.mark.parametrize("host", ["outside.test", "both.test"])
async def test_plain_http_reaches_the_proxy_with_the_address_that_was_checked(proxy, host):
    assert await get(f"http://{host}:81/a%2Fb?c=%7E") == "proxied"
    [request] = proxy.requests
    assert request.startswith("GET http://127.0.0.2:81/a%2Fb?c=%7E HTTP")
    assert f"Host: {host}:81\r\n" in request


async def test_https_is_tunnelled_by_name_and_a_refusal_hides_the_password(proxy):
    assert await get("https://outside.test/") == "the proxy answered HTTP 403"
    [request] = proxy.requests
    assert request.startswith("CONNECT outside.test:443 ")
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'user:p@ss').decode()}" in request


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("host", "trusted"), [("inside.test", []), ("127.0.0.1", ["*"]), ("2130706433", ["*"])]
)
async def test_the_guard_holds_through_the_proxy_and_for_the_proxys_own_address(proxy, scheme, host, trusted):
    assert "CHUNKCHEF_ALLOWED_NETWORKS" in await get(f"{scheme}://{host}:{proxy.port}/", trusted)
    assert not proxy.requests


async def test_a_tunnel_needs_every_address_of_the_name_to_be_allowed(proxy):
    assert "CHUNKCHEF_ALLOWED_NETWORKS" in await get("https://both.test/")
    assert not proxy.requests


async def test_a_name_that_only_the_proxy_knows_must_be_trusted(proxy):
    assert "CHUNKCHEF_PROXY_TRUSTED_HOSTS" in await get("http://files.partner.test/")
    assert await get("http://files.partner.test/", trusted=["partner.test"]) == "proxied"
    assert [request.split()[1] for request in proxy.requests] == ["http://files.partner.test/"]


async def test_no_proxy_goes_direct_and_is_guarded_there(proxy, monkeypatch, web):
    monkeypatch.setenv("NO_PROXY", "other.test, 127.0.0.0/8")
    with Web("127.0.0.2") as outside:
        assert await get(outside.serve("/a", "direct")) == "direct"
    assert "CHUNKCHEF_ALLOWED_NETWORKS" in await get(web.serve("/a", "hidden"))
    assert (proxy.requests, web.visits) == ([], [])


async def test_loopback_is_never_left_to_a_proxy_on_another_machine(proxy, monkeypatch, web):
    monkeypatch.setenv("http_proxy", f"http://proxy.test:{proxy.port}")
    url = web.serve("/a", "direct")
    assert await get(url, allowed=[ip_network("127.0.0.1")]) == "direct"
    assert "CHUNKCHEF_ALLOWED_NETWORKS" in await get(url)
    assert not proxy.requests


@pytest.mark.parametrize(
    ("entry", "listed"),
    [
        *[
            (each, True)
            for each in ("*", "example.test", ".Example.test", "*.example.test", "example.test:443")
        ],
        *[(each, False) for each in ("ample.test", "example.test:80", "a.files.example.test", "10.0.0.0/8")],
    ],
)
def test_hosts_are_listed_as_people_write_no_proxy(entry, listed):
    assert is_listed(URL("https://files.example.test/"), [entry]) is listed


def test_a_proxy_that_cannot_be_used_is_refused_and_not_passed_by(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://user:secret@proxy.test:1080")
    with pytest.raises(InvalidInputError, match=r"^HTTPS_PROXY must be an http\(s\) URL"):
        Proxies()


def test_a_jobs_source_and_its_hosted_provider_are_reached_through_the_proxy(tmp_path, web):
    web.serve("http://files.test/rows.csv", jobs.table(2))
    environment = {"HTTP_PROXY": web.url, "HTTPS_PROXY": web.url}
    with Server(
        tmp_path, "service", environment, proxy_trusted_hosts="files.test", allowed_networks=""
    ) as server:
        fields = jobs.asking(SimpleNamespace(base_url=""), "OPENAI")
        result = server.run(source_urls=["http://files.test/rows.csv"], **fields)
    assert "row-1" in result.ocr[0].content
    # This web server has no CONNECT method.
    assert "OpenAI was not reached: the proxy answered HTTP 501" in result.llm[0].error


async def test_a_tunnel_carries_a_download_only_from_the_host_that_was_named(tmp_path):
    certificate, tls = Certificate(tmp_path, "site"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.path, certificate.key_path)

    async def tunnel_to_the_site(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(tls)
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 9\r\n\r\ntunnelled")

    async with await asyncio.start_server(tunnel_to_the_site, "127.0.0.1") as proxy:
        environment = {
            "HTTPS_PROXY": f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}",
            "SSL_CERT_FILE": str(certificate.path),
        }
        with Server(tmp_path, "service", environment, proxy_trusted_hosts="test") as server:
            urls = [f"https://{SITE}/a.txt", "https://other.test/b.txt"]
            named, other = (await asyncio.to_thread(server.run, source_urls=urls)).ocr
    assert named.content == "tunnelled"
    assert "certificate of other.test is not trusted" in other.error


def test_the_s3_endpoint_may_have_a_variable_of_its_own(s3, web, tmp_path):
    s3.request("PUT", "own-endpoint")
    environment = s3.environment | {
        "AWS_ENDPOINT_URL_S3": s3.url,
        "AWS_ENDPOINT_URL": web.url.replace("http", "https"),
    }
    with Server(tmp_path, "service", environment, storage_url="s3://own-endpoint/files") as server:
        server.upload("a.txt", "text")
    assert "<Key>files/" in s3.request("GET", "own-endpoint")
