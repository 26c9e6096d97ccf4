"""The OpenAPI document, built from the descriptors."""

from importlib.metadata import version
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from chunkchef.gateway.api_types import PACKAGE, comment_on, types_used_by
from chunkchef.gateway.decoding import INT32
from chunkchef.gateway.errors import JSON
from chunkchef.gateway.routes import (
    HTTP_BODY,
    JSON_LINES,
    SERVICES,
    TIMESTAMP,
    UPLOAD_PATH,
    Route,
    all_routes,
    is_map,
    is_optional,
    routes_of,
)

Schema = dict[str, Any]

_STRING: Schema = {"type": "string"}
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.TYPE_STRING: _STRING,
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_INT32: {
        "type": "integer",
        "format": "int32",
        "minimum": INT32[0],
        "maximum": INT32[-1],
    },
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64", "pattern": "^-?[0-9]+$"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number", "format": "double"},
}
_ERROR_FIELDS = {
    "code": {"type": "integer", "description": "The gRPC status code."},
    "message": {"type": "string", "description": "The cause."},
}


def build_document() -> Schema:
    routes = list(all_routes())
    paths: dict[str, Schema] = {UPLOAD_PATH: {"post": _upload_operation()}}
    for route in routes:
        paths.setdefault(route.path, {})[route.verb.lower()] = _operation(route)
    paths["/healthz"] = {"get": _health_operation()}

    replies = types_used_by(*(route.method.output_type for route in routes))
    bodies = types_used_by(*(route.method.input_type for route in routes if route.has_body))
    parameter_enums = [field.enum_type for route in routes for field in route.query_fields if field.enum_type]
    schemas = {
        used.name: _message(used, is_reply=used in replies, is_body=used in bodies)
        if isinstance(used, Descriptor)
        else _enum(used)
        for used in (*bodies, *replies, *parameter_enums)
    }
    schemas["Error"] = _object(_ERROR_FIELDS | {"details": {"type": "array", "items": {"type": "object"}}})
    schemas["UploadError"] = _object(_ERROR_FIELDS)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "ChunkChef",
            "version": version("chunkchef"),
            "description": "Files and prompts in, checked answers out. Requests may also use snake_case.",
        },
        "tags": [{"name": service.name, "description": comment_on(service)} for service in SERVICES],
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> Schema:
    method = route.method
    binding = routes_of(method).index(route)
    operation = {
        "operationId": f"{method.containing_service.name}_{method.name}{binding + 1 if binding else ''}",
        "tags": [method.containing_service.name],
        "summary": comment_on(method),
        "parameters": [_parameter(field, "path") for field in route.path_fields]
        + [_parameter(field, "query") for field in route.query_fields],
        "responses": {"200": _success(route), "default": _failure("Error")},
    }
    if route.has_body:
        operation["requestBody"] = {"content": {JSON: {"schema": _reference(method.input_type.name)}}}
    return operation


def _success(route: Route) -> Schema:
    reply = route.method.output_type
    if reply.full_name == HTTP_BODY and route.method.server_streaming:
        return {"description": "The file.", "content": {"*/*": {}}}
    if reply.full_name == HTTP_BODY:
        return {"description": "The picture.", "content": {"image/png": {}, "image/jpeg": {}}}
    if reply.file.package != PACKAGE:
        return _response("Done.", _object({}))
    if route.method.server_streaming:
        line = _object({"result": _reference(reply.name), "error": _reference("Error")}, required=[])
        return _response(
            "One JSON object a line: `result`, or `error` if the stream breaks off.", line, JSON_LINES
        )
    return _response(comment_on(reply), _reference(reply.name))


def _upload_operation() -> Schema:
    form = _object({"file": {"type": "string", "format": "binary"}})
    stored = _object({"url": _STRING, "name": _STRING, "size_bytes": {"type": "integer", "format": "int64"}})
    return {
        "operationId": "JobService_Upload",
        "tags": ["JobService"],
        "summary": "Stores one file, sent under any field name, for use in `sourceUrls`.",
        "parameters": [
            {
                "name": "allowLarge",
                "in": "query",
                "description": "Raises the limit from 20 MiB to that of any file, 200 MiB.",
                "schema": {"type": "boolean"},
            }
        ],
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}},
        "responses": {"200": _response("A stored file.", stored), "default": _failure("UploadError")},
    }


def _health_operation() -> Schema:
    return {
        "operationId": "Health",
        "summary": "Answers 200 once the service can take jobs, and 503 otherwise.",
        "security": [],
        "responses": {"200": _response("Ready.", _object({"status": _STRING})), "default": _failure("Error")},
    }


def _parameter(field: FieldDescriptor, place: str) -> Schema:
    return {
        "name": field.name if place == "path" else field.json_name,
        "in": place,
        "required": place == "path",
        "description": comment_on(field),
        "schema": _value(field),
    }


def _message(message: Descriptor, *, is_reply: bool, is_body: bool) -> Schema:
    properties = {}
    for field in message.fields:
        schema = {"type": "array", "items": _value(field)} if field.is_repeated else _value(field)
        if is_map(field):
            schema = {"type": "object", "additionalProperties": _STRING}
        if is_reply and field.has_presence and not is_optional(field):
            schema = {"anyOf": [schema, {"type": "null"}]}
        properties[field.json_name] = schema | {"description": comment_on(field)}
    # A reply writes out every field that is not `optional`, and may gain fields; a request takes no others.
    required = [field.json_name for field in message.fields if not (is_body or is_optional(field))]
    closed = {"additionalProperties": False} if is_body else {}
    return {"description": comment_on(message)} | _object(properties, required) | closed


def _enum(enum: EnumDescriptor) -> Schema:
    meanings = "".join(f"\n- `{value.name}`: {comment_on(value)}" for value in enum.values)
    names = [value.name for value in enum.values]
    return {"type": "string", "enum": names, "description": f"{comment_on(enum)}\n{meanings}"}


def _value(field: FieldDescriptor) -> Schema:
    named = field.message_type or field.enum_type
    if named is None:
        return _SCALARS[field.type]
    return (
        {"type": "string", "format": "date-time"} if named.full_name == TIMESTAMP else _reference(named.name)
    )


def _object(properties: Schema, required: list[str] | None = None) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties] if required is None else required,
    }


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _response(description: str, schema: Schema, media_type: str = JSON) -> Schema:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _failure(name: str) -> Schema:
    return _response("An error, with the HTTP status of its gRPC code.", _reference(name))
