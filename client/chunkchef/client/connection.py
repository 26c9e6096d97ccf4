"""The channel to the server: addresses, TLS, retries, and gRPC's errors turned into ours.

It awaits the futures of grpcio's plain API. A `grpc.aio` channel belongs to one event loop, while this one
serves any loop and thread, which lets the blocking client share all of the async one.
"""

import asyncio
import contextlib
import ipaddress
import os
import random
import re
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc

from chunkchef.client import errors
from chunkchef.client.files import read_text

T = TypeVar("T")

DEFAULT_PORT = 50051
DEFAULT_SERVER = f"127.0.0.1:{DEFAULT_PORT}"
# A server that has never answered is more often a wrong address than a restart.
FIRST_CONTACT_SECONDS = 2.0
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0
CALL_SECONDS = 120.0
TRANSFER_SECONDS = 3600.0
# A stream is reopened this often, which also uncovers a connection that died without a word.
STREAM_SECONDS = 60.0
TLS_OF_SCHEME = {"grpc": False, "http": False, "grpcs": True, "https": True}
# What gRPC puts before the cause of a failed connection, as in "last error: UNKNOWN: ipv4:127.0.0.1:50051: ".
CAUSE_PREFIX = re.compile(r".*last error: \w+: (ipv[46]:\S+: )?")
PASSING_FAULTS = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
}
ERROR_OF_CODE = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InputError,
    grpc.StatusCode.FAILED_PRECONDITION: errors.InputError,
    grpc.StatusCode.ALREADY_EXISTS: errors.InputError,
    grpc.StatusCode.ABORTED: errors.StaleError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitError,
}


class Connection:
    def __init__(
        self,
        server: str | None,
        api_key: str | None,
        tls_ca: str | os.PathLike[str] | None,
        retry_seconds: float,
    ) -> None:
        self._server = server or os.environ.get("CHUNKCHEF_SERVER") or DEFAULT_SERVER
        key = (api_key or os.environ.get("CHUNKCHEF_API_KEY", "")).strip()
        if not (key and key.isascii() and key.isprintable()):
            raise errors.AuthenticationError(
                "The server needs an API key. Set CHUNKCHEF_API_KEY to one made with "
                "`chunkchef keys create --account NAME`."
            )
        self._metadata = (("authorization", f"Bearer {key}"),)
        self._channel = _open_channel(self._server, tls_ca or os.environ.get("CHUNKCHEF_TLS_CA"))
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def close(self) -> None:
        self._channel.close()

    async def call(self, method: str, request: bytes, *, repeatable: bool = True) -> bytes:
        start: Any = self._channel.unary_unary(_path(method))
        return await self._retrying(
            lambda: _reply(start.future(request, timeout=CALL_SECONDS, metadata=self._metadata)), repeatable
        )

    async def send(self, method: str, requests: Callable[[], Iterator[bytes]]) -> bytes:
        """`requests` starts the stream anew for each attempt; gRPC runs it on a thread of its own."""
        start: Any = self._channel.stream_unary(_path(method))
        return await self._retrying(
            lambda: _reply(start.future(requests(), timeout=TRANSFER_SECONDS, metadata=self._metadata))
        )

    async def download(self, method: str, request: bytes) -> list[bytes]:
        """All of a stream's replies. One that breaks off starts again."""
        start: Any = self._channel.unary_stream(_path(method))

        async def attempt() -> list[bytes]:
            stream = start(request, timeout=TRANSFER_SECONDS, metadata=self._metadata)
            try:
                return await asyncio.to_thread(list, stream)
            finally:
                stream.cancel()

        return await self._retrying(attempt)

    async def follow(self, method: str, request: bytes, receive: Callable[[bytes], None]) -> None:
        """Passes on a stream's replies until it ends or is due to be reopened."""
        start: Any = self._channel.unary_stream(_path(method))

        async def attempt() -> None:
            stream = start(request, timeout=STREAM_SECONDS, metadata=self._metadata)
            replies = _queue_of(stream)
            answered = False
            try:
                while (reply := await replies.get()) is not None:
                    answered = self._has_answered = True
                    receive(reply)
            finally:
                stream.cancel()
            code = stream.code()
            if code != grpc.StatusCode.OK and not (answered and code in PASSING_FAULTS):
                raise stream

        await self._retrying(attempt)

    async def _retrying(self, attempt: Callable[[], Awaitable[T]], repeatable: bool = True) -> T:
        failing_since = None
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                reply = await attempt()
            except grpc.RpcError as fault:
                failing_since = failing_since or time.monotonic()
                patience = self._retry_seconds
                if not self._has_answered:
                    patience = min(patience, FIRST_CONTACT_SECONDS)
                in_time = time.monotonic() - failing_since < patience
                if not (repeatable and in_time and fault.code() in PASSING_FAULTS):
                    raise self._error(fault) from None
            else:
                self._has_answered = True
                return reply
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _error(self, fault: grpc.RpcError) -> errors.ChunkChefError:
        code, details = fault.code(), fault.details() or ""
        if code == grpc.StatusCode.UNAUTHENTICATED:
            return errors.AuthenticationError(
                f"The server at {self._server} refused the API key. Check CHUNKCHEF_API_KEY, or make a key "
                "there with `chunkchef keys create --account NAME`."
            )
        if code in PASSING_FAULTS:
            cause = "it speaks HTTP, not gRPC" if "http1.x" in details else CAUSE_PREFIX.sub("", details)
            return errors.UnavailableError(
                f"Cannot use the server at {self._server} ({cause}). "
                "Check that `chunkchef serve` is running, that this is its gRPC address (by default port "
                f"{DEFAULT_PORT}) and that it starts with grpcs:// for TLS or grpc:// for none."
            )
        if code == grpc.StatusCode.NOT_FOUND:
            return errors.NotFoundError(f"{details}. Check that it exists and belongs to this key's account.")
        if code in ERROR_OF_CODE:
            return ERROR_OF_CODE[code](details)
        return errors.ServerError(f"The server failed ({code.name}: {details}). Its log has the cause.")


def _path(method: str) -> str:
    return f"/chunkchef.v1.{method}"


def _open_channel(server: str, tls_ca: str | os.PathLike[str] | None) -> grpc.Channel:
    try:
        parts = urlsplit(server if "://" in server else f"//{server}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.path.strip("/") or (parts.scheme and parts.scheme not in TLS_OF_SCHEME):
        raise errors.InputError(f"'{server}' is not a server address. Write HOST:PORT or grpcs://HOST:PORT.")
    local = _is_this_machine(host)
    # Provider keys travel with each job, so they leave the machine unencrypted only when asked to.
    tls = TLS_OF_SCHEME.get(parts.scheme, bool(tls_ca) or not local)
    port = port or (443 if parts.scheme == "https" else DEFAULT_PORT)
    target = f"dns:///[{host}]:{port}" if ":" in host else f"dns:///{host}:{port}"
    options = [
        ("grpc.max_receive_message_length", -1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", int(LONGEST_PAUSE_SECONDS * 1000)),
        ("grpc.enable_http_proxy", int(not local)),
    ]
    if not tls:
        return grpc.insecure_channel(target, options)
    roots = read_text(Path(tls_ca)).encode() if tls_ca else None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), options)


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def _poster(queue: "asyncio.Queue[T]") -> Callable[[T], None]:
    """A function with which any thread can add to the running loop's queue."""
    loop = asyncio.get_running_loop()

    def post(item: T) -> None:
        with contextlib.suppress(RuntimeError):  # The caller gave up and its loop is closed.
            loop.call_soon_threadsafe(queue.put_nowait, item)

    return post


async def _reply(call: "grpc.Future[bytes]") -> bytes:
    done: asyncio.Queue[grpc.Future[bytes]] = asyncio.Queue()
    call.add_done_callback(_poster(done))
    try:
        return (await done.get()).result()
    finally:
        call.cancel()


def _queue_of(stream: Iterator[bytes]) -> "asyncio.Queue[bytes | None]":
    replies: asyncio.Queue[bytes | None] = asyncio.Queue()
    post = _poster(replies)

    def pump() -> None:
        with contextlib.suppress(grpc.RpcError):  # The stream keeps its status.
            for reply in stream:
                post(reply)
        post(None)

    threading.Thread(target=pump, daemon=True).start()
    return replies
