"""Binds servicers to gRPC from the descriptors, with auth and our errors handled once for every method."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from chunkchef.service import metrics
from chunkchef.service.api.checks import check_known
from chunkchef.service.errors import (
    ChunkChefError,
    InvalidInputError,
    NotFoundError,
    StaleError,
    UnavailableError,
)
from chunkchef.service.storage.accounts import Accounts
from chunkchef.service.storage.admission import TooManyJobsError

Context = grpc.aio.ServicerContext[Any, Any]

# gRPC drops a status whose metadata passes 8 KiB, and each byte of a message may be escaped to three.
_MAX_MESSAGE_BYTES = 2_000

# Of the call that is being served.
key_name: ContextVar[str] = ContextVar("key_name")

log = structlog.get_logger()


class UnauthenticatedError(ChunkChefError):
    """The API key is missing or wrong."""


class TooLargeError(ChunkChefError):
    """An upload is over its limit, or an answer over what the client takes."""


# Tells the gateway that an UNAVAILABLE is ours, and not gRPC's own, whose words are for the operator.
_FOR_USERS = (("chunkchef-error", "1"),)
_CODES: dict[type[Exception], grpc.StatusCode] = {
    UnauthenticatedError: grpc.StatusCode.UNAUTHENTICATED,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    StaleError: grpc.StatusCode.ABORTED,
    TooManyJobsError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    TooLargeError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}


def service_handler(
    service: ServiceDescriptor, servicer: object, accounts: Accounts
) -> grpc.GenericRpcHandler:
    """Each method of `servicer` takes the caller's account id and the request, or the stream of requests."""
    methods = {
        method.name: _Method(method, getattr(servicer, method.name), accounts).handler()
        for method in service.methods
    }
    return grpc.method_handlers_generic_handler(service.full_name, methods)


def _encode(reply: Message | bytes) -> bytes:
    return reply if isinstance(reply, bytes) else reply.SerializeToString()


class _Method:
    def __init__(
        self, method: MethodDescriptor, serve: Callable[[str, Any], Any], accounts: Accounts
    ) -> None:
        self._method = method
        self._request_type = GetMessageClass(method.input_type)
        self._serve = serve
        self._accounts = accounts

    def handler(self) -> "grpc.RpcMethodHandler[Any, Any]":
        if self._method.client_streaming:
            return grpc.stream_unary_rpc_method_handler(self._stream_in, response_serializer=_encode)
        if self._method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(self._stream_out, response_serializer=_encode)
        return grpc.unary_unary_rpc_method_handler(self._unary, response_serializer=_encode)

    async def _unary(self, request: bytes, context: Context) -> Any:
        async with self._call(context) as account_id:
            return await self._serve(account_id, self._parse(request))

    async def _stream_in(self, requests: AsyncIterator[bytes], context: Context) -> Any:
        async def parsed() -> AsyncIterator[Message]:
            async for request in requests:
                yield self._parse(request)
            # A cancelled upload's stream ends like a whole one. This write fails for it, so it is not stored.
            await context.send_initial_metadata(())

        async with self._call(context) as account_id:
            return await self._serve(account_id, parsed())

    async def _stream_out(self, request: bytes, context: Context) -> None:
        async with (
            self._call(context) as account_id,
            aclosing(self._serve(account_id, self._parse(request))) as replies,
        ):
            async for reply in replies:
                await context.write(reply)

    def _parse(self, data: bytes) -> Message:
        try:
            request = self._request_type.FromString(data)
        except DecodeError:
            raise InvalidInputError(f"the request is not a valid {self._method.input_type.name}") from None
        check_known(request)
        return request

    @asynccontextmanager
    async def _call(self, context: Context) -> AsyncIterator[str]:
        code = grpc.StatusCode.CANCELLED
        try:
            yield await self._authenticate(context)
            code = grpc.StatusCode.OK
        except grpc.aio.BaseError:
            # The caller went away.
            return
        except ChunkChefError as error:
            codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
            code = next(codes, grpc.StatusCode.INVALID_ARGUMENT)
            await context.abort(
                code, str(error).encode()[:_MAX_MESSAGE_BYTES].decode(errors="ignore"), _FOR_USERS
            )
        except Exception as error:
            log.error("unexpected error", method=self._method.name, exc_info=error)
            code = grpc.StatusCode.INTERNAL
            await context.abort(code, "internal error; the service's log has the details")
        finally:
            metrics.RPCS.labels(self._method.name, code.name).inc()

    async def _authenticate(self, context: Context) -> str:
        header = next(
            (value for key, value in context.invocation_metadata() or () if key == "authorization"), ""
        )
        scheme, _, key = str(header).partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise UnauthenticatedError("the API key is missing: send `Authorization: Bearer KEY`")
        owner = await self._accounts.owner_of(key.strip())
        if owner is None:
            raise UnauthenticatedError("the API key is wrong or was revoked")
        key_name.set(owner.key_name)
        return owner.account_id
