"""Reads a provider's HTTP reply as a series of JSON documents, whether it is streamed or comes whole."""

from collections.abc import AsyncIterator
from contextlib import suppress
from http import HTTPStatus

import aiohttp

from chunkchef.service.limits import MIB
from chunkchef.service.providers.faults import Fault, FaultKind, http_fault
from chunkchef.service.providers.profiles import Profile

MAX_REPLY_BYTES = 64 * MIB
# A stream wraps each token in some 300 bytes, and a model may think for 400,000 tokens.
_STREAM_BYTES_PER_REPLY_BYTE = 4


class ReplyBody:
    """Yields each server-sent event's data, or else the whole body once. Raises a `Fault` unless HTTP 200."""

    def __init__(self, response: aiohttp.ClientResponse, profile: Profile) -> None:
        self._response = response
        self._profile = profile
        self._bytes_read = 0
        self.has_begun = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        response = self._response
        if response.status != HTTPStatus.OK:
            raise http_fault(response.status, response.headers, await self._whole(), self._profile)
        # Told by its first bytes: gateways mislabel streams, and some servers answer whole regardless.
        start = b""
        while len(start.lstrip()) < len(b"event:") and (piece := await self._read(MAX_REPLY_BYTES)):
            start = start.lstrip() + piece
        if start.lstrip().startswith((b"data:", b"event:", b"id:", b"retry:", b":")):
            async for line in self._lines(start.lstrip()):
                if line.startswith(b"data:") and (data := line[5:].strip()) and data != b"[DONE]":
                    self.has_begun = True
                    yield data
        elif start.strip():
            body = start + await self._whole()
            self.has_begun = True
            yield body
        if not self.has_begun:
            # DeepSeek ends its keep-alive padding this way when the model never began.
            raise Fault(FaultKind.PASSING, "sent an empty reply")

    async def _whole(self) -> bytes:
        pieces = []
        while piece := await self._read(MAX_REPLY_BYTES):
            pieces.append(piece)
        return b"".join(pieces)

    async def _lines(self, piece: bytes) -> AsyncIterator[bytes]:
        unfinished = bytearray()
        # An answer says itself whether it is whole, and a whole one is kept if the connection then breaks.
        with suppress(aiohttp.ClientPayloadError, aiohttp.ClientConnectionError):
            while piece:
                unfinished += piece
                if b"\n" in piece:
                    *lines, rest = bytes(unfinished).split(b"\n")
                    unfinished = bytearray(rest)
                    for line in lines:
                        yield line
                piece = await self._read(MAX_REPLY_BYTES * _STREAM_BYTES_PER_REPLY_BYTE)
            yield bytes(unfinished)

    async def _read(self, most_bytes: int) -> bytes:
        piece = await self._response.content.readany()
        self._bytes_read += len(piece)
        if self._bytes_read > most_bytes:
            raise Fault(FaultKind.FINAL, f"sent a reply of more than {most_bytes // MIB} MiB")
        return piece
