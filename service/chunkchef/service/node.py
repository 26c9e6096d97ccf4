"""One running service: its storage, workers and gRPC server, started and stopped in order."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import prometheus_client
import structlog

from chunkchef.service.api.server import running_server
from chunkchef.service.jobs.dispatcher import Dispatcher
from chunkchef.service.jobs.housekeeping import clean_up_forever
from chunkchef.service.jobs.resources import opened_resources
from chunkchef.service.settings import Settings
from chunkchef.service.storage.accounts import Accounts
from chunkchef.service.storage.store import opened_store

# Requests make many short-lived objects and few cycles; the default of 700 collects several times a file.
_OBJECTS_PER_COLLECTION = 10_000

log = structlog.get_logger()


@dataclass(frozen=True, kw_only=True)
class ServiceNode:
    grpc_address: str
    accounts: Accounts


@asynccontextmanager
async def running_node(settings: Settings) -> AsyncIterator[ServiceNode]:
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(opened_store(settings))
        resources = await stack.enter_async_context(opened_resources(settings, store))
        dispatcher = Dispatcher(resources)
        address = await stack.enter_async_context(running_server(resources, dispatcher))
        if settings.metrics_addr:
            host, _, port = settings.metrics_addr.rpartition(":")
            metrics_server, _ = prometheus_client.start_http_server(int(port), host.strip("[]"))
            stack.push_async_callback(asyncio.to_thread, metrics_server.shutdown)
            log.info("metrics listening", address=f"{host}:{metrics_server.server_port}")
        stack.callback(asyncio.create_task(clean_up_forever(store, settings.housekeeping_seconds)).cancel)
        dispatcher.start()
        stack.push_async_callback(dispatcher.stop)
        # What the imports made lives forever, and walking it would stall the loop at each full collection.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        log.info("service listening", address=address)
        yield ServiceNode(grpc_address=address, accounts=store.accounts)
        log.info("service stopping")
