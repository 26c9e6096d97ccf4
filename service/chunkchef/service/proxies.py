"""Which requests go through a proxy, by the usual variables HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

from yarl import URL

from chunkchef.service.errors import InvalidInputError


class Proxies:
    def __init__(self) -> None:
        variables = getproxies_environment()
        self._bypassed = variables.get("no", "").replace(",", " ").split()
        self._by_scheme: dict[str, URL] = {
            scheme: _proxy_url(variables[scheme], scheme)
            for scheme in ("http", "https")
            if scheme in variables
        }

    def __bool__(self) -> bool:
        return bool(self._by_scheme)

    def for_url(self, url: URL) -> URL | None:
        return None if is_listed(url, self._bypassed) else self._by_scheme.get(url.scheme)


def is_listed(url: URL, entries: Iterable[str]) -> bool:
    """An entry is `*`, a network, an address, or a domain with its subdomains. A name may have a port."""
    host = (url.raw_host or "").rstrip(".").lower()
    for entry in entries:
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip("[]"), strict=False):
                return True
        domain = "." + entry.lower().lstrip("*.")
        if entry == "*" or f".{host}".endswith(domain) or f".{host}:{url.port}".endswith(domain):
            return True
    return False


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _proxy_url(value: str, scheme: str) -> URL:
    with suppress(ValueError):
        url = URL(value if "://" in value else f"http://{value}")
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    # The value is not quoted, as it may hold a password.
    raise InvalidInputError(f"{scheme.upper()}_PROXY must be an http(s) URL, such as http://proxy:3128")
