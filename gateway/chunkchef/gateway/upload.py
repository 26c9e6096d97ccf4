"""The multipart upload, passed on to the Upload stream piece by piece."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from http import HTTPStatus
from typing import Any

import grpc
from aiohttp import BodyPartReader, HttpVersion11, hdrs, web
from aiohttp.http import HttpProcessingError

from chunkchef.gateway.calls import ALLOW_LARGE
from chunkchef.gateway.channel import credentials_of
from chunkchef.gateway.decoding import decode_parameters
from chunkchef.gateway.errors import ApiError, invalid, json_response, over_limit
from chunkchef.gateway.settings import GatewaySettings
from chunkchef.v1.account_service_pb2 import GetAccountRequest
from chunkchef.v1.account_service_pb2_grpc import AccountServiceStub
from chunkchef.v1.answer_service_pb2 import GetAnswerRequest
from chunkchef.v1.job_service_pb2 import UploadRequest
from chunkchef.v1.job_service_pb2_grpc import JobServiceStub

PIECE_BYTES = 256 * 1024
# Room for boundaries, part headers and form fields beside the file.
ENVELOPE_BYTES = 64 * 1024
# No request message stands behind this route, so its one parameter is described by its namesake.
_PARAMETERS = (GetAnswerRequest.DESCRIPTOR.fields_by_name[ALLOW_LARGE],)


class ForwardedUpload:
    def __init__(self, channel: grpc.aio.Channel, settings: GatewaySettings) -> None:
        self._jobs = JobServiceStub(channel)
        self._accounts = AccountServiceStub(channel)
        self._settings = settings
        # A piece and the file's name must fit in one message.
        self._piece_bytes = max(1, min(PIECE_BYTES, settings.max_recv_msg_bytes // 2))

    async def hold_continue(self, _request: web.Request) -> None:
        """Leaves `Expect: 100-continue` to `handle`, so that a refused client never sends its file."""

    async def handle(self, request: web.Request) -> web.Response:
        try:
            stored = await self._admit_and_store(request)
        except grpc.aio.AioRpcError as error:
            return _refusal(ApiError.of_rpc(error))
        except ApiError as error:
            return _refusal(error)
        return json_response({"url": stored.url, "name": stored.name, "size_bytes": stored.size_bytes})

    async def _admit_and_store(self, request: web.Request) -> Any:
        if request.content.is_eof():
            # The body is here already, so asking about the key first would save nothing and cost a call.
            try:
                return await self._store(request)
            except ApiError:
                await self._check_key(request)
                raise
        await self._check_key(request)
        return await self._store(request)

    async def _check_key(self, request: web.Request) -> None:
        await self._accounts.GetAccount(GetAccountRequest(), metadata=credentials_of(request))

    async def _store(self, request: web.Request) -> Any:
        # `request.content_type` would run the mail parser, as each upload has another boundary.
        if not request.headers.get(hdrs.CONTENT_TYPE, "").lower().startswith("multipart/"):
            raise invalid("send the file as multipart/form-data, as `curl -F file=@invoice.pdf` does")
        self._check_size(request, (request.content_length or 0) - ENVELOPE_BYTES)
        if (
            request.version >= HttpVersion11
            and request.headers.get(hdrs.EXPECT, "").lower() == "100-continue"
        ):
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        messages = self._messages(request)
        first = await anext(messages)
        call: Any = self._jobs.Upload(metadata=credentials_of(request))
        sending = asyncio.create_task(_send(call, first, messages))
        # A write that fails after the service has refused would replace the refusal with INTERNAL.
        call.add_done_callback(lambda _: sending.cancel())
        try:
            await asyncio.wait([sending])
            if not sending.cancelled():
                sending.result()
            return await call
        finally:
            # Only a stream that is closed in good order is stored; this discards any other.
            call.cancel()

    async def _messages(self, request: web.Request) -> AsyncIterator[UploadRequest]:
        """Ends without an error only once the closing boundary is read and there was exactly one file."""
        message: UploadRequest | None = None
        try:
            reader = await request.multipart()
            while (part := await reader.next()) is not None:
                if not isinstance(part, BodyPartReader):
                    raise invalid("the upload holds a nested multipart body; send one file")
                name = _file_name(part)
                is_file = name is not None
                if is_file and message is not None:
                    raise invalid("the upload holds more than one file; send each in a request of its own")
                if name is not None:
                    message = UploadRequest(name=name)
                async for piece in self._pieces(request, part):
                    if is_file and message is not None:
                        # Holding a piece back lets a small file go as one message, after all checks.
                        if message.data:
                            yield message
                            message = UploadRequest()
                        message.data = piece
        except (
            ValueError,
            RuntimeError,
            AssertionError,
            HttpProcessingError,
            web.RequestPayloadError,
        ) as error:
            raise invalid(f"the multipart body is malformed or broken off: {error}") from None
        if message is None:
            raise invalid("the upload holds no file: no part has a filename")
        yield message

    async def _pieces(self, request: web.Request, part: BodyPartReader) -> AsyncIterator[bytes]:
        size = 0
        while not part.at_eof():
            data = await part.read_chunk(PIECE_BYTES)
            size += len(data)
            self._check_size(request, max(size, request.content.total_bytes - ENVELOPE_BYTES))
            for start in range(0, len(data), self._piece_bytes):
                yield bytes(data[start : start + self._piece_bytes])

    def _check_size(self, request: web.Request, size: int) -> None:
        is_large = decode_parameters(request.query.items(), _PARAMETERS).get(ALLOW_LARGE)
        setting = "max_file_bytes" if is_large else "max_recv_msg_bytes"
        if size > (limit := getattr(self._settings, setting)):
            raise over_limit("the file", limit, setting.upper())


async def _send(call: Any, first: UploadRequest, rest: AsyncIterator[UploadRequest]) -> None:
    # Once the service has ended the call a write fails, but only awaiting the call says why.
    with suppress(asyncio.InvalidStateError, grpc.aio.AioRpcError):
        await call.write(first)
        async for message in rest:
            await call.write(message)
        await call.done_writing()


def _file_name(part: BodyPartReader) -> str | None:
    """Not `part.filename`: it takes a file with two semicolons in its name for a form field."""
    headers = Message()
    disposition = part.headers.get(hdrs.CONTENT_DISPOSITION, "")
    headers[hdrs.CONTENT_DISPOSITION] = disposition.encode(errors="replace").decode()
    name = dict(headers.get_params([], hdrs.CONTENT_DISPOSITION)).get("filename")
    return collapse_rfc2231_value(name) if isinstance(name, tuple) else name


def _refusal(error: ApiError) -> web.Response:
    response = error.response(details=False)
    if error.code is grpc.StatusCode.RESOURCE_EXHAUSTED:
        # 413, not RESOURCE_EXHAUSTED's usual 429, after which clients would send the file again.
        response.set_status(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    return response
