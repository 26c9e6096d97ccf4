"""One HTTP request as one call to the service."""

import asyncio
from typing import Any

import grpc
import msgspec
from aiohttp import hdrs, web
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2, health_pb2_grpc

from chunkchef.gateway.channel import credentials_of
from chunkchef.gateway.decoding import decode_body, decode_parameters
from chunkchef.gateway.encoding import encode, encode_in_pieces
from chunkchef.gateway.errors import JSON, ApiError, json_response, over_limit
from chunkchef.gateway.routes import HTTP_BODY, JSON_LINES, Route, rpc_path

# A message of this size takes a few milliseconds. Larger ones must let other requests through.
AT_ONCE_BYTES = 64 * 1024
HEALTH_TIMEOUT_SECONDS = 2
ALLOW_LARGE = "allow_large"


class ForwardedCall:
    """Handles one route. If the client goes away aiohttp cancels the handler, and with it the call."""

    def __init__(self, route: Route, channel: grpc.aio.Channel) -> None:
        self._route = route
        self._request_class = GetMessageClass(route.method.input_type)
        self._reply_class = GetMessageClass(route.method.output_type)
        open_call = channel.unary_stream if route.method.server_streaming else channel.unary_unary
        self._start: Any = open_call(rpc_path(route.method))

    async def handle(self, request: web.Request) -> web.StreamResponse:
        message = await self._read(request)
        call = self._start(message.SerializeToString(), metadata=credentials_of(request))
        try:
            if not self._route.method.server_streaming:
                return await self._send(request, await call)
            is_file = self._route.method.output_type.full_name == HTTP_BODY
            return await (self._send_file if is_file else self._send_lines)(request, call)
        finally:
            call.cancel()

    async def _read(self, request: web.Request) -> Message:
        fields = decode_parameters(request.query.items(), self._route.query_fields)
        if request.body_exists and request.method != hdrs.METH_GET:
            body = await _read_body(request)
            descriptor = self._route.method.input_type
            if len(body) <= AT_ONCE_BYTES:
                fields |= decode_body(body, descriptor)
            else:
                fields |= await asyncio.to_thread(decode_body, body, descriptor)
        fields |= decode_parameters(request.match_info.items(), self._route.path_fields)
        # Only gRPC clients have a limit on what they take.
        if ALLOW_LARGE in self._route.method.input_type.fields_by_name and fields.get(ALLOW_LARGE) is None:
            fields[ALLOW_LARGE] = True
        return self._request_class(**fields)

    async def _send(self, request: web.Request, wire: bytes) -> web.StreamResponse:
        reply: Any = self._reply_class.FromString(wire)
        if reply.DESCRIPTOR.full_name == HTTP_BODY:
            return web.Response(body=reply.data, headers={hdrs.CONTENT_TYPE: reply.content_type})
        if len(wire) <= AT_ONCE_BYTES:
            return web.Response(body=encode(reply), content_type=JSON)
        del wire
        response = await _begin_stream(request, JSON)
        waiting = bytearray()
        for piece in encode_in_pieces(reply):
            waiting += piece
            if len(waiting) >= AT_ONCE_BYTES:
                await response.write(waiting)
                waiting = bytearray()
                # With a fast reader a write never waits, and other requests would get no turn.
                await asyncio.sleep(0)
        await response.write_eof(bytes(waiting))
        return response

    async def _send_file(self, request: web.Request, call: Any) -> web.StreamResponse:
        first: Any = self._reply_class.FromString(await call.read())
        response = await _begin_stream(request, first.content_type)
        await response.write(first.data)
        try:
            while (wire := await call.read()) is not grpc.aio.EOF:
                piece: Any = self._reply_class.FromString(wire)
                await response.write(piece.data)
        except grpc.aio.AioRpcError:
            # Without the last chunk of the reply, the client knows that the file is not whole.
            if request.transport:
                request.transport.abort()
        return response

    async def _send_lines(self, request: web.Request, call: Any) -> web.StreamResponse:
        # Until the first message has come, an error can still have its own HTTP status.
        wire = await call.read()
        response = await _begin_stream(request, JSON_LINES)
        try:
            while wire is not grpc.aio.EOF:
                await response.write(b'{"result":%b}\n' % encode(self._reply_class.FromString(wire)))
                wire = await call.read()
        except grpc.aio.AioRpcError as error:
            await response.write(msgspec.json.encode({"error": ApiError.of_rpc(error).body()}) + b"\n")
        return response


async def _read_body(request: web.Request) -> bytes:
    too_large = over_limit("the request body", request.client_max_size)
    if (request.content_length or 0) > request.client_max_size:
        raise too_large
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None


async def _begin_stream(request: web.Request, media_type: str) -> web.StreamResponse:
    # Without the second header nginx holds lines back until its buffer is full.
    response = web.StreamResponse(headers={hdrs.CONTENT_TYPE: media_type, "X-Accel-Buffering": "no"})
    await response.prepare(request)
    return response


class Health:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub: Any = health_pb2_grpc.HealthStub(channel)

    async def handle(self, _request: web.Request) -> web.Response:
        try:
            reply = await self._stub.Check(health_pb2.HealthCheckRequest(), timeout=HEALTH_TIMEOUT_SECONDS)
        except grpc.aio.AioRpcError:
            raise ApiError(grpc.StatusCode.UNAVAILABLE, "the service does not answer") from None
        if reply.status != health_pb2.HealthCheckResponse.SERVING:
            raise ApiError(grpc.StatusCode.UNAVAILABLE, "the service is not taking jobs")
        return json_response({"status": "SERVING"})
