"""Every failure as grpc-gateway reports it: a gRPC code, a message and the HTTP status of that code."""

from typing import Any, Self

import msgspec
import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from grpc import StatusCode
from grpc.aio import AioRpcError

JSON = "application/json"
# The service sends this trailer with each error that it wrote itself.
_FROM_THE_SERVICE = "chunkchef-error"

HTTP_STATUS = {
    StatusCode.CANCELLED: 499,
    StatusCode.UNKNOWN: 500,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.DEADLINE_EXCEEDED: 504,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.ABORTED: 409,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DATA_LOSS: 500,
    StatusCode.UNAUTHENTICATED: 401,
}

log = structlog.get_logger()


class ApiError(Exception):
    def __init__(self, code: StatusCode, message: str, http_status: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.http_status = http_status or HTTP_STATUS[code]

    @classmethod
    def of_rpc(cls, error: AioRpcError) -> Self:
        if error.code() is StatusCode.UNAVAILABLE and _FROM_THE_SERVICE not in (
            error.trailing_metadata() or ()
        ):
            # gRPC's own wording holds inner addresses, which are for the operator alone.
            log.warning("The service is unavailable", action="service_unavailable", cause=error.details())
            return cls(error.code(), "the service is unavailable; try again shortly")
        return cls(error.code(), error.details() or error.code().name)

    def body(self, *, details: bool = True) -> dict[str, Any]:
        # A message may quote input that is not valid Unicode.
        status = {"code": self.code.value[0], "message": self.message.encode(errors="replace").decode()}
        return status | {"details": []} if details else status

    def response(self, *, details: bool = True) -> web.Response:
        response = json_response(self.body(details=details), self.http_status)
        if self.code is StatusCode.UNAUTHENTICATED:
            response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
        return response


def invalid(message: str) -> ApiError:
    return ApiError(StatusCode.INVALID_ARGUMENT, message)


def over_limit(what: str, limit_bytes: int, setting: str = "MAX_RECV_MSG_BYTES") -> ApiError:
    message = f"{what} is larger than the limit of {limit_bytes} bytes (CHUNKCHEF_{setting})"
    return ApiError(StatusCode.RESOURCE_EXHAUSTED, message)


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type=JSON)


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ApiError as error:
        return error.response()
    except AioRpcError as error:
        return ApiError.of_rpc(error).response()
    except web.HTTPNotFound:
        return ApiError(StatusCode.NOT_FOUND, f"no such route: {request.path}").response()
    except web.HTTPMethodNotAllowed as error:
        allowed = error.headers[hdrs.ALLOW]
        message = f"{request.path} takes {allowed}, not {request.method}"
        response = ApiError(StatusCode.UNIMPLEMENTED, message, error.status).response()
        response.headers[hdrs.ALLOW] = allowed
        return response
    except web.RequestPayloadError:
        return invalid("the request body is broken off, or is not encoded as its headers say").response()
    except ConnectionError:
        return ApiError(StatusCode.CANCELLED, "the client went away").response()
    except Exception:
        log.exception("A request failed", action="request_failed", method=request.method, path=request.path)
        return ApiError(StatusCode.INTERNAL, "internal error; the gateway's log has the cause").response()
