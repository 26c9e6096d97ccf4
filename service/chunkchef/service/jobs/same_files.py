"""Finds the files of a job that have the same bytes, so that they are paid for once."""

import asyncio
import hashlib
from collections import Counter
from pathlib import Path

from msgspec import structs

from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import File
from chunkchef.service.jobs.running_job import RunningJob

_FILES_AT_ONCE = 8


async def with_originals(running: RunningJob, files: list[File]) -> list[File]:
    """Sets `same_as`. Only files of equal size are looked at."""
    read = [file for file in files if file.size and not (file.skipped or file.error)]
    sizes = Counter(file.size for file in read)
    alike = [file for file in read if sizes[file.size] > 1]

    async def digest_of(file: File) -> bytes:
        try:
            async with running.resources.store.blobs.local(file.blob) as path:
                return await asyncio.to_thread(digest, path)
        except Exception:
            # Reading it will say what is wrong.
            return file.file.encode()

    first: dict[bytes, str] = {}
    originals = {}
    for file, mark in zip(alike, await for_each(alike, digest_of, at_once=_FILES_AT_ONCE), strict=True):
        if first.setdefault(mark, file.file) != file.file:
            originals[file.file] = first[mark]
    return [structs.replace(it, same_as=originals[it.file]) if it.file in originals else it for it in files]


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
