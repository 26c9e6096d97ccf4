"""The one guard on outbound requests: sources, webhooks and providers all use its session."""

import errno
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from string import punctuation
from urllib.parse import quote

import aiohttp
from yarl import URL

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
# All other IPv6 space is reserved or local, whatever `is_global` says in this Python release.
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Older Python releases count most of this protocol block as global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")
_DNS_CACHE_SECONDS = 30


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


def guarded_session(allowed: Sequence[Network]) -> aiohttp.ClientSession:
    """A session that checks each address as its socket is made, so literals, DNS and redirects are alike."""

    def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, target = info
        try:
            address = ip_address(target[0])
        except ValueError:
            raise OSError(errno.EINVAL, f"{target[0]} is not a valid address") from None
        if not is_allowed(address, allowed):
            raise BlockedAddressError(address)
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(limit=0, socket_factory=checked_socket, ttl_dns_cache=_DNS_CACHE_SECONDS)
    # Accounts share the session, so it must keep no cookies.
    return aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), headers={"User-Agent": "ChunkChef"}
    )


def exact_url(url: str) -> URL:
    """A signed URL breaks if its escapes are normalized, so only spaces and non-ASCII are escaped."""
    host = URL(url).raw_host
    exact = URL(quote(url, safe=punctuation, errors="surrogateescape"), encoded=True)
    return exact.with_host(host) if host and "%" in (exact.raw_host or "") else exact


def is_blocked(error: BaseException) -> bool:
    """Whether the guard refused the connection, which no retry will change."""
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
        return f"cannot connect to {error.host}: {cause}"
    if isinstance(error, ValueError | aiohttp.NonHttpUrlClientError):
        return "not a usable http(s) URL"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not valid HTTP"
    return "the connection broke before the reply was whole"
