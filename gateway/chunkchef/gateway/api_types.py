"""The API's types and the protos' comments on them, for the OpenAPI document and the reference."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, EnumValueDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from chunkchef.gateway.routes import SERVICES, is_map

PACKAGE = "chunkchef.v1"


def comment_on(descriptor: Any) -> str:
    """The comment above a service, method, message, field, enum or enum value, on one line."""
    if isinstance(descriptor, EnumValueDescriptor):
        return _comments()[f"{descriptor.type.full_name}.{descriptor.name}"]
    return _comments()[descriptor.full_name]


def types_used_by(*messages: Descriptor) -> list[Descriptor | EnumDescriptor]:
    """These messages and every type that they hold, each once, in order of first use; ours only."""
    return list(dict.fromkeys(found for message in messages for found in _walk(message)))


def all_types() -> list[Descriptor | EnumDescriptor]:
    methods = [method for service in SERVICES for method in service.methods]
    return types_used_by(*(side for method in methods for side in (method.input_type, method.output_type)))


def _walk(message: Descriptor) -> Iterator[Descriptor | EnumDescriptor]:
    if message.file.package != PACKAGE:
        return
    yield message
    for field in message.fields:
        if field.enum_type:
            yield field.enum_type
        elif field.message_type and not is_map(field):
            yield from _walk(field.message_type)


@cache
def _comments() -> dict[str, str]:
    # The generated modules carry no comments; this descriptor set does.
    descriptors = FileDescriptorSet.FromString((files(PACKAGE) / "descriptors.binpb").read_bytes())
    return {
        _name_at(file, location.path): " ".join(location.leading_comments.split())
        for file in descriptors.file
        if file.package == PACKAGE
        for location in file.source_code_info.location
        if location.leading_comments and len(location.path) % 2 == 0
    }


def _name_at(file: Any, path: Any) -> str:
    """A location's path is pairs of a field number and an index, leading down from the file."""
    node, names = file, [file.package]
    for number, index in zip(path[::2], path[1::2], strict=True):
        node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
        names.append(node.name)
    return ".".join(names)
