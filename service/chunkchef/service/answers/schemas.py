"""Checks a schema when a job is made, and answers against it afterwards."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from chunkchef.service.answers.schema_graph import CACHED_SCHEMAS, graph_of
from chunkchef.service.answers.schema_mistakes import refuse_mistakes
from chunkchef.service.answers.unwrapping import parse
from chunkchef.service.answers.values import NotJsonError, TooDeepError, extent, load, storable
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import Path, Value, field_path
from chunkchef.service.limits import KIB, Limits

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

MAX_ERRORS = 10
MAX_ERROR_BYTES = 512
MAX_CHECKS_PER_VALUE = 50_000
MAX_BACKTRACK_STEPS = 100_000

QUICK_SCHEMA_BYTES = 8 * KIB
QUICK_CONTENT_BYTES = 4 * KIB
# Checks of one value times bytes of answer, which bounds the errors that the worst answer can cause.
QUICK_WORK = 6 * QUICK_CONTENT_BYTES
# An error carries a copy of its `enum` or `const`, so this many of their nodes cost one more check.
_NODES_PER_CHECK = 20

# Their cost depends on more than the sizes of the schema and the answer.
_SLOW_KEYWORDS = {
    *("pattern", "patternProperties", "multipleOf", "uniqueItems", "contentMediaType", "dependentRequired"),
    *("unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef", "dependencies", "not"),
}
# What is missing from one chunk's answer may stand in another's.
_MISSING = {"required", "minItems", "minProperties", "minContains", "contains"}


class Verdict(Struct, frozen=True, kw_only=True):
    # Unwrapped if it conforms, else as it came.
    content: str
    errors: tuple[str, ...]


@lru_cache(maxsize=CACHED_SCHEMAS)
def check_schema(schema: str, limits: Limits) -> None:
    """Raises `InvalidInputError` or `LimitError` unless it is valid, self-contained, affordable and meant."""
    _check_size(schema, limits)
    graph = graph_of(schema)
    if graph.checks_per_value > MAX_CHECKS_PER_VALUE:
        raise InvalidInputError(
            f"responseSchema: references multiply to over {MAX_CHECKS_PER_VALUE:,} checks of one value"
        )
    try:
        # Building it checks the schema against its draft.
        _validator(schema)
    except ValueError as error:
        cause = getattr(error, "message", str(error))
        raise _invalid(_located(getattr(error, "instance_path", []), cause)) from None
    refuse_mistakes(graph)


def judge(content: str, schema: str, whole: bool) -> Verdict:
    """`whole` is false for a chunk of a split file, which need not hold every field."""
    try:
        parsed = parse(content)
    except NotJsonError as error:
        return Verdict(content=content, errors=(_clipped(f"the answer is not JSON: {error}"),))
    errors = schema_errors(parsed.value, schema, whole)
    return Verdict(content=content if errors else parsed.text, errors=errors)


def is_quick(schema: str, content_size: int) -> bool:
    """Whether `judge` is sure to be brief. If not, run it where it can be killed."""
    if len(schema) > QUICK_SCHEMA_BYTES or content_size > QUICK_CONTENT_BYTES:
        return False
    checks = _bounded_checks(schema)
    return checks is not None and checks * content_size <= QUICK_WORK


def schema_errors(value: Value, schema: str, whole: bool) -> tuple[str, ...]:
    faults = _faults(list(_validator(schema).iter_errors(value)), whole)
    return tuple(_located(fault.instance_path, fault.message) for fault in islice(faults, MAX_ERRORS))


def broken_paths(value: Value, schema: str) -> list[Path]:
    """Where each of its errors is, taking it for a whole answer."""
    errors = list(_validator(schema).iter_errors(value)) if schema else []
    return [tuple(fault.instance_path) for fault in _faults(errors, whole=True)]


def _faults(errors: list["ValidationError"], whole: bool) -> Iterator["ValidationError"]:
    """The errors that count. A value that fits no branch has the faults of the branch meant for it."""
    lacking = None
    for error in errors:
        kind = error.kind
        if kind.name in ("anyOf", "oneOf") and all(branches := kind.as_dict()["context"]):
            faults = [list(islice(_faults(branch, whole), MAX_ERRORS)) for branch in branches]
            if all(faults):
                of_its_type = [
                    branch
                    for branch in faults
                    if branch[0].kind.name != "type" or branch[0].instance_path != error.instance_path
                ]
                yield from of_its_type[0] if len(of_its_type) == 1 else [error]
        elif whole:
            yield error
        elif kind.name == "unevaluatedProperties":
            # A branch that lacks a field has evaluated nothing, so its other fields seem unexpected.
            if lacking is None:
                kinds = ("required", "anyOf", "oneOf")
                lacking = {tuple(other.instance_path) for other in errors if other.kind.name in kinds}
            if tuple(error.instance_path) not in lacking:
                yield error
        elif kind.name not in _MISSING:
            yield error


def _check_size(schema: str, limits: Limits) -> None:
    limits.check("max_schema_bytes", len(storable(schema).encode()), "responseSchema has too many bytes")
    too_deep = "responseSchema is nested too deep"
    try:
        root = load(schema)
    except TooDeepError:
        raise limits.passed("max_schema_depth", too_deep) from None
    except NotJsonError as error:
        raise InvalidInputError(f"responseSchema is not JSON: {error}") from None
    if not isinstance(root, dict | bool):
        raise _invalid("it must be an object")
    depth, nodes = extent(root)
    limits.check("max_schema_depth", depth, too_deep)
    limits.check("max_schema_nodes", nodes, "responseSchema has too many nodes")


@lru_cache(maxsize=CACHED_SCHEMAS)
def _validator(schema: str) -> "Validator":
    import jsonschema_rs

    graph = graph_of(schema)
    root = graph.root
    if isinstance(root, dict):
        # Of the spellings that are accepted, the validator is given one that it need not look up.
        root = root | {"$schema": f"https://json-schema.org/{graph.draft}/schema"}
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=MAX_BACKTRACK_STEPS)
    return jsonschema_rs.validator_for(root, offline=True, validate_formats=False, pattern_options=patterns)


@lru_cache(maxsize=CACHED_SCHEMAS)
def _bounded_checks(schema: str) -> int | None:
    graph = graph_of(schema)
    if graph.is_recursive or any(not _SLOW_KEYWORDS.isdisjoint(node) for node in graph.nodes):
        return None
    largest = max((extent([node.get("enum"), node.get("const")]).nodes for node in graph.nodes), default=0)
    return graph.checks_per_value * (1 + largest // _NODES_PER_CHECK)


def _invalid(cause: str) -> InvalidInputError:
    return InvalidInputError(f"responseSchema is not a valid JSON Schema: {cause}")


def _located(path: list[str | int], message: str) -> str:
    return _clipped(f"{field_path(path) or '(root)'}: {message}")


def _clipped(message: str) -> str:
    """Drops the middle, since a message begins with the place and ends with the cause."""
    encoded = storable(message).encode()
    if len(encoded) > MAX_ERROR_BYTES:
        gap = " … ".encode()
        half = (MAX_ERROR_BYTES - len(gap)) // 2
        encoded = encoded[:half] + gap + encoded[-half:]
    return encoded.decode(errors="ignore")
