"""Starts the servers for the command line. They are imported only here, and only when needed."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager, suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from chunkchef.cli.installation import ServerError, require_installed

if TYPE_CHECKING:
    from chunkchef.service.settings import Settings

_MAX_OPEN_FILES = 65_536


@contextmanager
def _explained() -> Iterator[None]:
    from pydantic import ValidationError

    from chunkchef.service.errors import ChunkChefError

    try:
        yield
    except ValidationError as error:
        # Not the error's own text, which quotes the value.
        problem = error.errors()[0]
        setting = f"CHUNKCHEF_{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
        raise ServerError(setting + problem["msg"].removeprefix("Value error, ")) from None
    except (ChunkChefError, OSError) as error:
        raise ServerError(str(error)) from None


def _prepare_process(*, service: bool) -> None:
    require_installed()
    import resource

    # gRPC's own log lines are not JSON, and tell of nothing that we do not report.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Each call in flight holds a socket, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        wanted = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    if service:
        from chunkchef.service.workers import start_fork_server

        start_fork_server()


def run_servers(*, service: bool, gateway: bool) -> None:
    """Runs until SIGTERM or SIGINT. A second signal ends the process at once."""
    _prepare_process(service=service)
    import uvloop

    with _explained():
        uvloop.run(_serve(service=service, gateway=gateway))


async def _serve(*, service: bool, gateway: bool) -> None:
    from chunkchef.service.logs import configure_logs
    from chunkchef.service.settings import LogSettings, Settings

    configure_logs(LogSettings().log_level)
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: int) -> None:
        if stop.is_set():
            os._exit(128 + number)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, on_signal, number)
    # The node stops first, so the gateway can still pass on its last replies.
    async with AsyncExitStack() as gateway_stack, AsyncExitStack() as node_stack:
        grpc_address = None
        if service:
            from chunkchef.service.node import running_node

            grpc_address = (await node_stack.enter_async_context(running_node(Settings()))).grpc_address
        if gateway:
            await _start_gateway(gateway_stack, grpc_address)
        await stop.wait()


async def _start_gateway(stack: AsyncExitStack, grpc_address: str | None) -> None:
    import structlog

    from chunkchef.gateway.server import running_gateway
    from chunkchef.gateway.settings import GatewaySettings

    settings = GatewaySettings(grpc_addr=grpc_address) if grpc_address else GatewaySettings()
    address = await stack.enter_async_context(running_gateway(settings))
    structlog.get_logger().info(
        "gateway listening", url=f"{'https' if settings.tls_cert else 'http'}://{address}"
    )


def create_key(account: str) -> str:
    require_installed()
    from chunkchef.service.settings import Settings
    from chunkchef.service.storage import store

    with _explained():
        return asyncio.run(store.create_key(Settings(), account))


def draw_layout(file: Path, page: int) -> tuple[bytes, str]:
    """A PNG of what the service's reader finds on a page, and the page's error if it has one."""
    require_installed()
    from chunkchef.service.reading import page_drawing
    from chunkchef.service.settings import Settings

    with _explained():
        return page_drawing.draw_layout(file, page, Settings().limits)


@contextmanager
def embedded_server(*, trusted_urls: Sequence[str], local_model: str | None) -> Iterator[tuple[str, str]]:
    """A service for one command, with a temporary database and port. Yields its address and a key."""
    _prepare_process(service=True)
    import uvloop

    from chunkchef.service.logs import configure_logs
    from chunkchef.service.settings import Settings

    started: Future[tuple[str, str]] = Future()
    stop: Future[None] = Future()
    with TemporaryDirectory(prefix="chunkchef-") as folder:
        with _explained():
            # A server's settings may be in the environment; its data must not be touched.
            settings = Settings(
                data_dir=Path(folder),
                database_url=None,
                storage_url="",
                secret_key=None,
                grpc_addr="127.0.0.1:0",
                metrics_addr="",
                tls_cert=None,
                tls_key=None,
                stop_grace_seconds=0,
                local_models=(local_model,) if local_model else (),
            )
            # The user is the operator here, so what they typed may be on their own network.
            allowed = (*settings.allowed_networks, *_addresses_of(trusted_urls))
            hosts = (*settings.proxy_trusted_hosts, *_hosts_of(trusted_urls))
            settings = settings.model_copy(update={"allowed_networks": allowed, "proxy_trusted_hosts": hosts})
        configure_logs("error")
        thread = threading.Thread(target=lambda: uvloop.run(_embed(settings, started, stop)), daemon=True)
        thread.start()
        try:
            with _explained():
                address_and_key = started.result()
            yield address_and_key
        finally:
            stop.set_result(None)
            thread.join()


async def _embed(settings: "Settings", started: Future[tuple[str, str]], stop: Future[None]) -> None:
    try:
        from chunkchef.service.node import running_node

        async with running_node(settings) as node:
            key = await node.accounts.create_key(await node.accounts.ensure("local"), "")
            started.set_result((node.grpc_address, key.key))
            await asyncio.wrap_future(stop)
    except Exception as error:
        if started.done():
            raise
        started.set_exception(error)


def _hosts_of(urls: Sequence[str]) -> Iterator[str]:
    for url in urls:
        # A URL that is malformed, like a host that does not resolve, fails later with its cause.
        with suppress(ValueError):
            if host := urlsplit(url).hostname:
                yield host


def _addresses_of(urls: Sequence[str]) -> Iterator[IPv4Network | IPv6Network]:
    for host in _hosts_of(urls):
        with suppress(OSError, ValueError):
            for *_, address in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM):
                yield ip_network(address[0])
