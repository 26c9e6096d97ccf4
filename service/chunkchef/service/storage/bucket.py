"""Files in an S3 bucket. The endpoint and credentials come from the usual AWS_* variables."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from chunkchef.service.errors import UnavailableError, UnreadableError
from chunkchef.service.limits import MIB
from chunkchef.service.storage.blobs import MISSING, disk_faults, scratch_name

_TRANSFERS = 16
_PARTS_IN_FLIGHT = 2
_RETRY_FOR = timedelta(seconds=30)
_REQUEST_TIMEOUT = timedelta(minutes=5)


@contextmanager
def _bucket_faults() -> Iterator[None]:
    with disk_faults():
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            cause = type(error).__name__
            raise UnavailableError(
                f"the file store (CHUNKCHEF_STORAGE_URL) is unavailable: {cause}"
            ) from error


class BucketBlobs:
    def __init__(self, url: str, scratch: Path) -> None:
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
        self._store = S3Store.from_url(
            url,
            client_options={"allow_http": endpoint.startswith("http://"), "timeout": _REQUEST_TIMEOUT},
            retry_config={"retry_timeout": _RETRY_FOR},
        )
        self._scratch = scratch
        self._transfers = asyncio.Semaphore(_TRANSFERS)

    async def check(self) -> None:
        with _bucket_faults():
            await self._store.list_with_delimiter_async()

    async def put(self, files: Mapping[str, Path]) -> None:
        async def put_one(key: str, path: Path) -> None:
            async with self._transfers:
                await self._store.put_async(key, path, max_concurrency=_PARTS_IN_FLIGHT)

        with _bucket_faults():
            await asyncio.gather(*(put_one(key, path) for key, path in files.items()))

    @asynccontextmanager
    async def local(self, key: str) -> AsyncIterator[Path]:
        path = scratch_name(self._scratch)
        try:
            async with self._transfers:
                with _bucket_faults(), path.open("wb") as file:
                    try:
                        found = await self._store.get_async(key)
                    except FileNotFoundError:
                        raise UnreadableError(MISSING) from None
                    async for block in found.stream(min_chunk_size=MIB):
                        await asyncio.to_thread(file.write, block)
            yield path
        finally:
            path.unlink(missing_ok=True)

    async def remove(self, key: str) -> None:
        with _bucket_faults():
            if not key.endswith("/"):
                await self._store.delete_async(key)
                return
            async for listed in self._store.list(key):
                await self._store.delete_async([entry["path"] for entry in listed])
