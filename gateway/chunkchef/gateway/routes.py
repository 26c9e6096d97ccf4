"""The HTTP routes, as the protos' `google.api.http` options give them."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from google.api import annotations_pb2
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor

from chunkchef.v1 import account_service_pb2, answer_service_pb2, job_service_pb2, recipe_service_pb2

SERVICES = (
    job_service_pb2.DESCRIPTOR.services_by_name["JobService"],
    answer_service_pb2.DESCRIPTOR.services_by_name["AnswerService"],
    recipe_service_pb2.DESCRIPTOR.services_by_name["RecipeService"],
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


def routes_of(method: MethodDescriptor) -> list[Route]:
    extensions: Any = method.GetOptions().Extensions
    rule = extensions[annotations_pb2.http]
    return [_route(method, each) for each in (rule, *rule.additional_bindings) if each.WhichOneof("pattern")]


def _route(method: MethodDescriptor, rule: Any) -> Route:
    verb = rule.WhichOneof("pattern")
    path = getattr(rule, verb)
    in_path = re.findall(r"{(\w+)}", path)
    fields = method.input_type.fields
    in_query = [field for field in fields if field.name not in in_path and not field.is_repeated]
    return Route(
        method=method,
        verb=verb.upper(),
        path=path,
        has_body=bool(rule.body),
        path_fields=tuple(field for field in fields if field.name in in_path),
        query_fields=() if rule.body else tuple(in_query),
    )


def all_routes() -> Iterator[Route]:
    return (route for service in SERVICES for method in service.methods for route in routes_of(method))


def rpc_path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def is_optional(field: FieldDescriptor) -> bool:
    """Whether the proto marks the field `optional`, which makes it a oneof of its own."""
    return field.containing_oneof is not None
