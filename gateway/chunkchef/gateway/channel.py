"""The gateway's connection to the service."""

from pathlib import Path

import grpc
from aiohttp import hdrs, web

from chunkchef.gateway.errors import ApiError
from chunkchef.gateway.settings import GatewaySettings, split_address

_EVERY_INTERFACE = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_THIS_MACHINE = {"127.0.0.1", "::1", "localhost"}
_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # The default backoff grows to two minutes, all of them 503s although the service is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    # Despite its name, this is how long one attempt to connect may take.
    ("grpc.min_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.use_local_subchannel_pool", 1),
    # HTTPS_PROXY is meant for providers and sources, not for the gateway's calls to its own service.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def dial(settings: GatewaySettings) -> grpc.aio.Channel:
    host, port = split_address(settings.grpc_addr)
    host = _EVERY_INTERFACE.get(host, host)
    target = join_address(host, port)
    trusted = settings.tls_ca or settings.tls_cert
    if trusted is None:
        return grpc.aio.insecure_channel(target, _OPTIONS)
    options: list[tuple[str, int | str]] = list(_OPTIONS)
    # A service on this machine shows the gateway's own certificate, which names the site and not loopback.
    if settings.tls_cert and host in _THIS_MACHINE and (name := _certified_name(settings.tls_cert)):
        options.append(("grpc.ssl_target_name_override", name))
    return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(trusted.read_bytes()), options)


def _certified_name(certificate: Path) -> str | None:
    from cryptography import x509

    for extension in x509.load_pem_x509_certificate(certificate.read_bytes()).extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            names = extension.value.get_values_for_type(x509.DNSName)
            addresses = extension.value.get_values_for_type(x509.IPAddress)
            return next((str(name).replace("*", "service") for name in (*names, *addresses)), None)
    return None


def credentials_of(request: web.Request) -> tuple[tuple[str, str], ...]:
    """The metadata that passes the caller's key on; only the service judges it."""
    authorization = request.headers.get(hdrs.AUTHORIZATION)
    if authorization is None:
        return ()
    if not (authorization.isascii() and authorization.isprintable()):
        raise ApiError(grpc.StatusCode.UNAUTHENTICATED, "the API key holds characters that no key has")
    return (("authorization", authorization),)
