"""The gateway's HTTP server."""

import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError

from chunkchef.gateway.assets import asset_routes
from chunkchef.gateway.calls import ForwardedCall, Health
from chunkchef.gateway.channel import dial, join_address
from chunkchef.gateway.errors import errors_as_json
from chunkchef.gateway.routes import UPLOAD_PATH, all_routes
from chunkchef.gateway.settings import GatewaySettings, split_address
from chunkchef.gateway.upload import ForwardedUpload

# Enough for a call that is under way; a Watch or a long wait would outlast any grace.
SHUTDOWN_GRACE_SECONDS = 1.0
CONNECTION_BACKLOG = 2048
SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def running_gateway(settings: GatewaySettings) -> AsyncIterator[str]:
    """Serves until the block ends, and yields the bound `host:port`. The service need not be up yet."""
    host, port = split_address(settings.http_addr)
    tls = _tls_context(settings)
    logger = logging.getLogger(__name__)
    logger.addFilter(_is_our_fault)
    async with dial(settings) as channel:
        runner = web.AppRunner(
            _application(channel, settings),
            access_log=None,
            logger=logger,
            handler_cancellation=True,
            shutdown_timeout=SHUTDOWN_GRACE_SECONDS,
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, host or None, port, ssl_context=tls, backlog=CONNECTION_BACKLOG).start()
            yield join_address(*runner.addresses[0][:2])
        finally:
            await runner.cleanup()


def _application(channel: grpc.aio.Channel, settings: GatewaySettings) -> web.Application:
    application = web.Application(middlewares=[errors_as_json], client_max_size=settings.max_recv_msg_bytes)
    application.on_response_prepare.append(_add_safety_headers)
    upload = ForwardedUpload(channel, settings)
    router = application.router
    router.add_post(UPLOAD_PATH, upload.handle, expect_handler=upload.hold_continue)
    router.add_route(hdrs.METH_ANY, UPLOAD_PATH, _only_post)
    for route in all_routes():
        router.add_route(route.verb, route.path, ForwardedCall(route, channel).handle)
    router.add_get("/healthz", Health(channel).handle)
    router.add_routes(asset_routes())
    return application


async def _only_post(request: web.Request) -> web.Response:
    """Keeps `upload` from being taken for a job's id."""
    raise web.HTTPMethodNotAllowed(request.method, [hdrs.METH_POST])


async def _add_safety_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SAFETY_HEADERS)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a malformed request with the offending line, which may hold a key."""
    return not (
        record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError)
    )


def _tls_context(settings: GatewaySettings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.tls_cert, settings.tls_key)
    return context
