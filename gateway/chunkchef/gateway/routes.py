"""The HTTP routes, as the protos' `google.api.http` options give them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from google.api import annotations_pb2
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor

from chunkchef.v1 import account_service_pb2, job_service_pb2

SERVICES = (
    job_service_pb2.DESCRIPTOR.services_by_name["JobService"],
    account_service_pb2.DESCRIPTOR.services_by_name["AccountService"],
)
TIMESTAMP = "google.protobuf.Timestamp"
HTTP_BODY = "google.api.HttpBody"
JSON_LINES = "application/x-ndjson"
UPLOAD_PATH = "/v1/jobs/upload"


class Route(msgspec.Struct, frozen=True, kw_only=True):
    method: MethodDescriptor
    verb: str
    path: str
    has_body: bool
    path_fields: tuple[FieldDescriptor, ...]
    query_fields: tuple[FieldDescriptor, ...]


def route_of(method: MethodDescriptor) -> Route | None:
    extensions: Any = method.GetOptions().Extensions
    rule = extensions[annotations_pb2.http]
    verb = rule.WhichOneof("pattern")
    if verb is None:
        return None
    path = getattr(rule, verb)
    in_path = re.findall(r"{(\w+)}", path)
    fields = method.input_type.fields
    return Route(
        method=method,
        verb=verb.upper(),
        path=path,
        has_body=bool(rule.body),
        path_fields=tuple(field for field in fields if field.name in in_path),
        query_fields=() if rule.body else tuple(field for field in fields if field.name not in in_path),
    )


def all_routes() -> Iterator[Route]:
    return (route for service in SERVICES for method in service.methods if (route := route_of(method)))


def rpc_path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def is_optional(field: FieldDescriptor) -> bool:
    """Whether the proto marks the field `optional`, which makes it a oneof of its own."""
    return field.containing_oneof is not None
