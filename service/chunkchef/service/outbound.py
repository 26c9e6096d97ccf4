"""The one guard on outbound requests: sources, webhooks and providers all use its session."""

import asyncio
import errno
import socket
from collections.abc import Sequence
from contextvars import ContextVar
from http import HTTPStatus
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from string import punctuation
from urllib.parse import quote

import aiohttp
from yarl import URL

from chunkchef.service.proxies import Proxies, is_listed, is_loopback

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
# All other IPv6 space is reserved or local, whatever `is_global` says in this Python release.
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Older Python releases count most of this protocol block as global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")
_DNS_CACHE_SECONDS = 30
# Routers and load balancers drop a connection that is quiet for a minute or more, as while a model thinks.
KEEP_ALIVE_SECONDS = 30
# macOS has another name for it.
_TCP_KEEPIDLE = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE")  # noqa: B009
# Set while a request's connection is made to the operator's proxy, which may have any address.
_is_proxied = ContextVar("is_proxied", default=False)


class BlockedAddressError(OSError):
    """An OSError, so that aiohttp moves on to a host's next address."""

    def __init__(self, address: Address) -> None:
        super().__init__(
            errno.EACCES,
            f"{address} is not a public address; the operator can allow it in CHUNKCHEF_ALLOWED_NETWORKS",
        )


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if address.sixtofour:
        return _is_public(address.sixtofour)
    return address.is_global and address in _GLOBAL_UNICAST


def is_allowed(address: Address, allowed: Sequence[Network]) -> bool:
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return _is_public(address) or any(address in network for network in allowed)


def guarded_session(allowed: Sequence[Network], trusted_hosts: Sequence[str] = ()) -> aiohttp.ClientSession:
    """A session that checks each address as its socket is made, so literals, DNS and redirects are alike.

    `trusted_hosts` are names that are left to a proxy to look up, unchecked.
    """

    def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, target = info
        try:
            address = ip_address(target[0])
        except ValueError:
            raise OSError(errno.EINVAL, f"{target[0]} is not a valid address") from None
        if not (_is_proxied.get() or is_allowed(address, allowed)):
            raise BlockedAddressError(address)
        made = socket.socket(family, kind, protocol)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        made.setsockopt(socket.IPPROTO_TCP, _TCP_KEEPIDLE, KEEP_ALIVE_SECONDS)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, KEEP_ALIVE_SECONDS)
        return made

    proxies = Proxies()
    connector = aiohttp.TCPConnector(limit=0, socket_factory=checked_socket, ttl_dns_cache=_DNS_CACHE_SECONDS)
    return aiohttp.ClientSession(
        connector=connector,
        # Accounts share the session, so it must keep no cookies.
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "ChunkChef"},
        middlewares=[_ProxyGuard(proxies, allowed, trusted_hosts)] if proxies else [],
    )


class _ProxyGuard:
    """Sends a request through its proxy. The proxy makes the socket then, so the target is checked first."""

    def __init__(self, proxies: Proxies, allowed: Sequence[Network], trusted_hosts: Sequence[str]) -> None:
        self._proxies = proxies
        self._allowed = allowed
        self._trusted_hosts = trusted_hosts

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        proxy = self._proxies.for_url(request.url)
        if proxy is None:
            return await send(request)
        try:
            addresses = await self._addresses(request.url)
            # This machine's loopback, where Ollama may be, is not that of a proxy on another one.
            is_direct = any(each.is_loopback for each in addresses) and not is_loopback(proxy.host or "")
            if not is_direct:
                request.url = self._checked(request.url, addresses)
                request.update_proxy(proxy, None, None)
        except OSError as error:
            raise aiohttp.ClientConnectorError(request.connection_key, error) from None
        token = _is_proxied.set(not is_direct)
        try:
            return await send(request)
        finally:
            _is_proxied.reset(token)

    async def _addresses(self, url: URL) -> list[Address]:
        """Empty for a trusted name. An address is always checked, however it is spelt, as is localhost."""
        host = url.raw_host or ""
        is_trusted = is_listed(url, self._trusted_hosts) and not is_loopback(host.rstrip("."))
        flags = socket.AI_NUMERICHOST if is_trusted else 0
        try:
            found = await asyncio.get_running_loop().getaddrinfo(
                host, None, type=socket.SOCK_STREAM, flags=flags
            )
        except (socket.gaierror, UnicodeError):
            if is_trusted:
                return []
            raise OSError(
                errno.EHOSTUNREACH,
                "its name is not found here, so its address cannot be checked; "
                "the operator can leave that to the proxy with CHUNKCHEF_PROXY_TRUSTED_HOSTS",
            ) from None
        return [ip_address(target[0]) for *_, target in found]

    def _checked(self, url: URL, addresses: Sequence[Address]) -> URL:
        """The URL to give to the proxy, which may find another address for a name than we did."""
        blocked = [each for each in addresses if not is_allowed(each, self._allowed)]
        passed = [each for each in addresses if each not in blocked]
        if url.scheme == "http" and passed:
            # So it gets the address. The name stays in the Host header.
            return url.with_host(str(passed[0]))
        if blocked:
            raise BlockedAddressError(blocked[0])
        # With https it gets the name, as a server at another address would fail the certificate check.
        return url


def exact_url(url: str) -> URL:
    """A signed URL breaks if its escapes are normalized, so only spaces and non-ASCII are escaped."""
    host = URL(url).raw_host
    exact = URL(quote(url, safe=punctuation, errors="surrogateescape"), encoded=True)
    return exact.with_host(host) if host and "%" in (exact.raw_host or "") else exact


def is_blocked(error: BaseException) -> bool:
    """Whether the guard or the proxy refused the connection, which no retry will change."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.PROXY_AUTHENTICATION_REQUIRED)
    return isinstance(error, aiohttp.ClientConnectorError) and error.errno == errno.EACCES


def describe(error: BaseException) -> str:
    """Why a request failed, without its URL, whose query may be a secret."""
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"the certificate of {error.host} is not trusted: {error.certificate_error}"
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = (
            "connection refused" if error.errno == errno.ECONNREFUSED else error.strerror or error.os_error
        )
        target = "the proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else error.host
        return f"cannot connect to {target}: {cause}"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}"
    if isinstance(error, ValueError | aiohttp.NonHttpUrlClientError):
        return "not a usable http(s) URL"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not valid HTTP"
    return "the connection broke before the reply was whole"
