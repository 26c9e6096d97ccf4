"""Fetches a source URL into a scratch file."""

import asyncio
import hashlib
from collections.abc import AsyncIterable, Callable
from dataclasses import dataclass
from email.message import Message
from email.utils import collapse_rfc2231_value
from http import HTTPStatus
from pathlib import Path

import aiohttp
from yarl import URL

from chunkchef.service import outbound
from chunkchef.service.errors import UnavailableError, UnreadableError
from chunkchef.service.limits import KIB, MIB, Limits
from chunkchef.service.sources.unpacking import may_hold_files

MAX_REDIRECTS = 3
_REDIRECTS = (301, 302, 303, 307, 308)
# We ask for no compression. gzip is unpacked like any archive, but these could pass for text.
_UNASKED_ENCODINGS = ("deflate", "br", "zstd", "compress")
_HEAD_BYTES = 4 * KIB
_WRITE_BYTES = MIB


@dataclass(frozen=True, kw_only=True)
class ReceivedFile:
    size: int
    may_hold_files: bool
    digest: bytes


async def receive(blocks: AsyncIterable[bytes], path: Path, limits: Limits) -> ReceivedFile:
    """Writes a stream to a file, holding little of it, and stops as soon as it is too large."""
    size, head, waiting = 0, b"", bytearray()
    digest = hashlib.sha256()
    async for block in blocks:
        size += len(block)
        limits.check("max_file_bytes", size, "the file has too many bytes")
        head += block[: _HEAD_BYTES - len(head)]
        waiting += block
        if len(waiting) >= _WRITE_BYTES:
            await asyncio.to_thread(_append, path, waiting, digest.update)
            waiting = bytearray()

    def finish() -> ReceivedFile:
        _append(path, waiting, digest.update)
        return ReceivedFile(size=size, may_hold_files=may_hold_files(path, head), digest=digest.digest())

    return await asyncio.to_thread(finish)


def _append(path: Path, data: bytearray, add_to_digest: Callable[[bytearray], None]) -> None:
    add_to_digest(data)
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise UnavailableError(f"the file could not be stored: {error.strerror}") from error


def name_in(url: str) -> str:
    parsed = URL(url)
    return parsed.name or parsed.host or ""


def _attachment_name(disposition: str) -> str | None:
    headers = Message()
    headers["Content-Disposition"] = disposition
    # Servers send `filename*` after a plain `filename` that is only a stand-in for it.
    names = [value for key, value in headers.get_params([], "Content-Disposition") if key == "filename"]
    return collapse_rfc2231_value(names[-1]) if names else None


async def download(
    session: aiohttp.ClientSession, url: str, path: Path, limits: Limits, timeout_seconds: float
) -> tuple[str, ReceivedFile]:
    """Returns the file's name too. No error quotes the URL, whose query may be a secret."""
    try:
        async with asyncio.timeout(timeout_seconds), await _follow(session, url) as response:
            if response.status != HTTPStatus.OK:
                raise UnreadableError(f"the download failed: HTTP {response.status}")
            limits.check("max_file_bytes", response.content_length or 0, "the file has too many bytes")
            encoding = response.headers.get("Content-Encoding", "").lower()
            if encoding in _UNASKED_ENCODINGS:
                raise UnreadableError(f"the download failed: it came compressed with {encoding}, unasked")
            name = _attachment_name(response.headers.get("Content-Disposition", "")) or name_in(url)
            return name, await receive(response.content.iter_any(), path, limits)
    except TimeoutError:
        cause = f"timed out after {timeout_seconds:g} s (CHUNKCHEF_DOWNLOAD_TIMEOUT_SECONDS)"
    except (aiohttp.ClientError, ValueError) as error:
        cause = outbound.describe(error)
    raise UnreadableError(f"the download failed: {cause}")


async def _follow(session: aiohttp.ClientSession, url: str) -> aiohttp.ClientResponse:
    """Follows redirects itself, because aiohttp would rewrite the escapes of a signed URL."""
    target = outbound.exact_url(url)
    for _ in range(MAX_REDIRECTS + 1):
        # aiohttp would not notice a compressed reply that breaks off; unpacking does.
        response = await session.get(
            target,
            allow_redirects=False,
            auto_decompress=False,
            headers={"Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(),
        )
        if response.status not in _REDIRECTS or "Location" not in response.headers:
            return response
        response.release()
        target = target.join(outbound.exact_url(response.headers["Location"]))
    raise UnreadableError(f"the download failed: more than {MAX_REDIRECTS} redirects")
