"""A gateway in the test's own loop, and a gRPC peer that fails on cue, as the real service cannot."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import grpc

from chunkchef.gateway.server import running_gateway
from chunkchef.gateway.settings import GatewaySettings
from chunkchef.v1 import (
    account_service_pb2,
    account_service_pb2_grpc,
    answer_service_pb2_grpc,
    job_service_pb2_grpc,
)


@asynccontextmanager
async def gateway_session(grpc_address, key="key", **settings):
    """An HTTP session whose base URL is a new gateway to that address, and the gateway's own address."""
    settings = GatewaySettings(http_addr="127.0.0.1:0", grpc_addr=grpc_address, **settings)
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        running_gateway(settings) as address,
        aiohttp.ClientSession(f"http://{address}", headers=headers) as session,
    ):
        yield session, address


class _Accounts(account_service_pb2_grpc.AccountServiceServicer):
    async def GetAccount(self, request, context):
        return account_service_pb2.Account(name="scripted")


@asynccontextmanager
async def scripted_peer(*, port=0, credentials=None, Export=None, **job_methods):
    """Yields the address of a gRPC server whose JobService methods, and Export, are the given functions."""
    jobs = job_service_pb2_grpc.JobServiceServicer()
    vars(jobs).update(job_methods)
    server = grpc.aio.server()
    job_service_pb2_grpc.add_JobServiceServicer_to_server(jobs, server)
    account_service_pb2_grpc.add_AccountServiceServicer_to_server(_Accounts(), server)
    answers = answer_service_pb2_grpc.AnswerServiceServicer()
    answers.Export = Export or answers.Export
    answer_service_pb2_grpc.add_AnswerServiceServicer_to_server(answers, server)
    address = f"127.0.0.1:{port}"
    port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    await server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        await server.stop(None)


@asynccontextmanager
async def raw_request(address, head, body=b""):
    """Sends a request just as it is given, whole or not, and yields the connection's reader and writer."""
    host, port = address.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, int(port))
    writer.write("\r\n".join([*head, f"Host: {host}", "", ""]).encode() + body)
    try:
        yield reader, writer
    finally:
        writer.close()
