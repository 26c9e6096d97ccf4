"""What all jobs on a node share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import aiohttp

from chunkchef.service.fair_semaphore import FairSemaphore
from chunkchef.service.jobs.tariffs import Tariffs
from chunkchef.service.outbound import guarded_session
from chunkchef.service.pools import WorkerPool
from chunkchef.service.providers import PROVIDER_HOSTS, Providers
from chunkchef.service.settings import Settings
from chunkchef.service.storage.store import Store

# Each download has its own deadline, which more of them at once would only make all miss.
_DOWNLOADS_AT_ONCE = 48
# One account alone gets half, which still keeps its provider's slots full.
_PICTURES_PER_CALL_SLOT = 6


@dataclass(frozen=True, kw_only=True)
class NodeResources:
    settings: Settings
    store: Store
    session: aiohttp.ClientSession
    providers: Providers
    tariffs: Tariffs
    # Three pools, so that a schema check never waits for a long file, nor a digital file for a scan.
    readers: WorkerPool
    recognizers: WorkerPool
    checkers: WorkerPool
    memory: FairSemaphore
    downloads: FairSemaphore
    # Pages are drawn before they wait for the provider's throttle, so their number is bounded here.
    pictures: FairSemaphore
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    # Provider calls that a graceful stop waits for.
    calls_in_flight: set[object] = field(default_factory=set)


@asynccontextmanager
async def opened_resources(settings: Settings, store: Store) -> AsyncIterator[NodeResources]:
    async with AsyncExitStack() as stack:

        def pool(name: str, workers: int, *, has_spares: bool) -> WorkerPool:
            made = WorkerPool(
                name=name,
                workers=workers,
                timeout_seconds=settings.worker_timeout_seconds,
                memory_bytes=settings.worker_memory_bytes,
                has_spares=has_spares,
            )
            stack.callback(made.close)
            return made

        trusted_hosts = (*PROVIDER_HOSTS, *settings.proxy_trusted_hosts)
        session = await stack.enter_async_context(guarded_session(settings.allowed_networks, trusted_hosts))
        providers = Providers(
            session,
            concurrency=settings.provider_concurrency,
            local_models=settings.local_models,
            models_dir=settings.models_dir,
            timeout_seconds=settings.provider_timeout_seconds,
            retry_base_seconds=settings.provider_retry_seconds,
        )
        stack.push_async_callback(providers.close)
        checkers = pool("answer check", settings.reader_workers, has_spares=True)
        resources = NodeResources(
            settings=settings,
            store=store,
            session=session,
            providers=providers,
            tariffs=Tariffs(checkers),
            readers=pool("reader", settings.reader_workers, has_spares=True),
            # An OCR worker is large, and its task is one page, so the next turn comes soon.
            recognizers=pool("OCR engine", settings.ocr_workers, has_spares=False),
            checkers=checkers,
            memory=FairSemaphore(settings.memory_budget_bytes),
            downloads=FairSemaphore(_DOWNLOADS_AT_ONCE),
            pictures=FairSemaphore(_PICTURES_PER_CALL_SLOT * settings.provider_concurrency),
        )
        await asyncio.gather(resources.readers.start(), resources.checkers.start())
        yield resources
