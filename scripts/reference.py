"""Writes docs/reference.md from the comments in the protos. Run it after `make gen`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, MethodDescriptor

from chunkchef.gateway.api_types import PACKAGE, all_types, comment_on
from chunkchef.gateway.routes import SERVICES, UPLOAD_PATH, is_map, is_optional, routes_of

REFERENCE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
INTRODUCTION = f"""# API reference

Generated from the protos of `{PACKAGE}` by `python scripts/reference.py`. [api.md](api.md) has the rules
that all calls share. Fields are named as JSON writes them; the protos, and so the descriptions, spell them
in snake_case.
"""
SCALAR_NAMES = {
    number: name.removeprefix("TYPE_").lower()
    for name, number in vars(FieldDescriptor).items()
    if name.startswith("TYPE_")
}


def render() -> str:
    return "\n".join([INTRODUCTION, *_sections()])


def _sections() -> Iterator[str]:
    for service in SERVICES:
        yield f"## {service.name}\n\n{comment_on(service)}\n"
        yield _table(["Call", "HTTP", "Request", "Reply", "Description"], map(_call_row, service.methods))
    types = all_types()
    yield "## Messages\n"
    for message in (used for used in types if isinstance(used, Descriptor)):
        yield f"### {message.name}\n\n{comment_on(message)}\n"
        if message.fields:
            yield _table(["Field", "Type", "Description"], map(_field_row, message.fields))
    yield "## Enums\n"
    for enum in (used for used in types if isinstance(used, EnumDescriptor)):
        yield f"### {enum.name}\n\n{comment_on(enum)}\n"
        yield _table(["Value", "Meaning"], ([f"`{value.name}`", comment_on(value)] for value in enum.values))


def _call_row(method: MethodDescriptor) -> list[str]:
    return [
        f"`{method.name}`",
        ", ".join(f"`{route.verb} {route.path}`" for route in routes_of(method)) or f"`POST {UPLOAD_PATH}`",
        "stream of " * method.client_streaming + _link(method.input_type),
        "stream of " * method.server_streaming + _link(method.output_type),
        comment_on(method),
    ]


def _field_row(field: FieldDescriptor) -> list[str]:
    if is_map(field):
        return [f"`{field.json_name}`", "object of strings", comment_on(field)]
    named = field.message_type or field.enum_type
    label = "list of " if field.is_repeated else "optional " if is_optional(field) else ""
    kind = _link(named) if named else SCALAR_NAMES[field.type]
    return [f"`{field.json_name}`", label + kind, comment_on(field)]


def _link(named: Descriptor | EnumDescriptor) -> str:
    is_ours = named.file.package == PACKAGE
    return f"[{named.name}](#{named.name.lower()})" if is_ours else f"`{named.full_name}`"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


if __name__ == "__main__":
    REFERENCE.write_text(render(), encoding="utf-8")
