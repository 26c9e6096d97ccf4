"""The gRPC server: our services, health and reflection."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from chunkchef.service.api.account_service import AccountService
from chunkchef.service.api.answer_service import AnswerService
from chunkchef.service.api.handlers import service_handler
from chunkchef.service.api.job_service import JobService
from chunkchef.service.api.recipe_service import RecipeService
from chunkchef.service.api.schemas import SchemaChecks
from chunkchef.service.errors import ChunkChefError
from chunkchef.service.jobs.control import JobControl
from chunkchef.service.jobs.dispatcher import Dispatcher
from chunkchef.service.jobs.resources import NodeResources
from chunkchef.service.settings import Settings
from chunkchef.v1 import account_service_pb2, answer_service_pb2, job_service_pb2, recipe_service_pb2

_JOBS = job_service_pb2.DESCRIPTOR.services_by_name["JobService"]
_ACCOUNTS = account_service_pb2.DESCRIPTOR.services_by_name["AccountService"]
_ANSWERS = answer_service_pb2.DESCRIPTOR.services_by_name["AnswerService"]
_RECIPES = recipe_service_pb2.DESCRIPTOR.services_by_name["RecipeService"]
_NAMES = [service.full_name for service in (_JOBS, _ANSWERS, _RECIPES, _ACCOUNTS)]
_HEALTH_POLL_SECONDS = 0.25
_STOP_GRACE_SECONDS = 5
# gRPC cancels calls that it has not yet handed to Python once about a thousand wait, or after 30 s.
_MAX_PENDING_SECONDS = 600
_MAX_PENDING_CALLS = 100_000


@asynccontextmanager
async def running_server(resources: NodeResources, dispatcher: Dispatcher) -> AsyncIterator[str]:
    """Yields the address that it is bound to."""
    settings, accounts = resources.settings, resources.store.accounts
    control, schemas = JobControl(resources, dispatcher), SchemaChecks(resources)
    servicers = {
        _JOBS: JobService(resources, control, schemas),
        _ANSWERS: AnswerService(resources, control),
        _RECIPES: RecipeService(resources, schemas),
        _ACCOUNTS: AccountService(accounts),
    }
    server = grpc.aio.server(
        options=[
            # Otherwise a second server binds the same port silently.
            ("grpc.so_reuseport", 0),
            ("grpc.max_receive_message_length", settings.max_recv_msg_bytes),
            ("grpc.server.max_pending_requests", _MAX_PENDING_CALLS),
            ("grpc.server.max_pending_requests_hard_limit", _MAX_PENDING_CALLS),
            ("grpc.server_max_unrequested_time_in_server", _MAX_PENDING_SECONDS),
            # Clients ping through a long Watch, to notice a node that froze.
            ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
            ("grpc.keepalive_permit_without_calls", 1),
        ],
        handlers=[service_handler(service, servicer, accounts) for service, servicer in servicers.items()],
    )
    _add_reflection(server)
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    port = _bind(server, settings)
    reporting = asyncio.create_task(_report_health(health_servicer, lambda: dispatcher.is_healthy))
    await server.start()
    try:
        yield f"{settings.grpc_addr.rpartition(':')[0]}:{port}"
    finally:
        reporting.cancel()
        await health_servicer.enter_graceful_shutdown()
        await server.stop(_STOP_GRACE_SECONDS)


def _bind(server: grpc.aio.Server, settings: Settings) -> int:
    try:
        if settings.tls_cert and settings.tls_key:
            pair = (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
            return server.add_secure_port(settings.grpc_addr, grpc.ssl_server_credentials([pair]))
        return server.add_insecure_port(settings.grpc_addr)
    except RuntimeError:
        cause = (
            "the port is taken or the certificate is unusable" if settings.tls_cert else "is the port taken?"
        )
        raise ChunkChefError(
            f"cannot listen on {settings.grpc_addr} (CHUNKCHEF_GRPC_ADDR): {cause}"
        ) from None


def _add_reflection(server: grpc.aio.Server) -> None:
    names = [*_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME]
    servicer = reflection.aio.ReflectionServicer(names)
    handler = grpc.stream_stream_rpc_method_handler(
        servicer.ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    # The library ships v1alpha alone; v1 has the same messages.
    server.add_generic_rpc_handlers(
        [
            grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": handler})
            for name in (reflection.SERVICE_NAME, "grpc.reflection.v1.ServerReflection")
        ]
    )


async def _report_health(servicer: Any, is_healthy: Callable[[], bool]) -> None:
    response, reported = health_pb2.HealthCheckResponse, None
    while True:
        if (healthy := is_healthy()) != reported:
            reported = healthy
            for name in ("", *_NAMES):
                await servicer.set(name, response.SERVING if healthy else response.NOT_SERVING)
        await asyncio.sleep(_HEALTH_POLL_SECONDS)
