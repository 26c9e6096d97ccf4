"""What all jobs on a node share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

import aiohttp

from chunkchef.service.outbound import guarded_session
from chunkchef.service.pools import Pool
from chunkchef.service.providers import Providers
from chunkchef.service.settings import Settings
from chunkchef.service.storage.store import Store
from chunkchef.service.turns import Turns

# One account's files may wait on a silent provider for long, so they never get all the memory.
_ACCOUNT_MEMORY_SHARE = 0.75


@dataclass(frozen=True, kw_only=True)
class Tools:
    settings: Settings
    store: Store
    session: aiohttp.ClientSession
    providers: Providers
    # Three pools, so that a schema check never waits for a long file, nor a digital file for a scan.
    readers: Pool
    recognizers: Pool
    checkers: Pool
    memory: Turns
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    # Provider calls that a graceful stop waits for.
    calls_in_flight: set[object] = field(default_factory=set)


@asynccontextmanager
async def opened_tools(settings: Settings, store: Store) -> AsyncIterator[Tools]:
    async with AsyncExitStack() as stack:

        def pool(name: str, workers: int) -> Pool:
            made = Pool(
                name=name,
                workers=workers,
                timeout_seconds=settings.worker_timeout_seconds,
                memory_bytes=settings.worker_memory_bytes,
            )
            pools.append(made)
            return made

        async def close_pools() -> None:
            await asyncio.gather(*(each.close() for each in pools))

        pools: list[Pool] = []
        stack.push_async_callback(close_pools)
        session = await stack.enter_async_context(guarded_session(settings.allowed_networks))
        providers = Providers(
            session,
            concurrency=settings.provider_concurrency,
            local_models=settings.local_models,
            models_dir=settings.models_dir,
            timeout_seconds=settings.provider_timeout_seconds,
            retry_base_seconds=settings.provider_retry_seconds,
        )
        stack.push_async_callback(providers.close)
        tools = Tools(
            settings=settings,
            store=store,
            session=session,
            providers=providers,
            readers=pool("reader", settings.reader_workers),
            recognizers=pool("OCR engine", settings.ocr_workers),
            checkers=pool("answer check", settings.reader_workers),
            memory=Turns(settings.memory_budget_bytes, account_share=_ACCOUNT_MEMORY_SHARE),
        )
        await asyncio.gather(tools.readers.start(), tools.checkers.start())
        yield tools
