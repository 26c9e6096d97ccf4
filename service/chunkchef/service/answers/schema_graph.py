"""A JSON Schema as a graph of subschemas: what it refers to, what it costs, and what it asks of a value."""

import re
from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias
from urllib.parse import unquote

from chunkchef.service.answers.values import dump, load
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import Path, Value, field_path, field_steps

Subschema: TypeAlias = dict[str, Any]

CACHED_SCHEMAS = 64
MAX_REFERENCE_DEPTH = 200
# Marks a value that the model works out, so that it is not looked for in the document.
DERIVED = "x-derived"

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Subschemas under these apply to the same value as their parent; under the next, to its members.
_IN_PLACE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
_FOR_MEMBERS = {
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
}
_SUBSCHEMAS = {*_IN_PLACE, *_FOR_MEMBERS, "$defs", "definitions", "contentSchema"}
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
# Of the subschemas under one of these, a member meets only one.
_ONE_EACH = {"properties", "prefixItems", "items"}
_STANDARD_DRAFT = re.compile(
    r"https?://json-schema\.org/(?:(draft-0[467]|draft/2019-09|draft/2020-12)/)?schema#?"
)
_REMOTE_ID = re.compile(r"\s*(?!urn:)(?:[a-z][a-z0-9+.-]*:|//)", re.IGNORECASE)


class SchemaGraph:
    """Raises `InvalidInputError` for a schema that is not self-contained or that refers to itself forever."""

    def __init__(self, root: Value) -> None:
        self.root = root
        self.nodes: list[Subschema] = []
        self.is_recursive = False
        # By a node's id: its subschemas and what it refers to, each with its keyword.
        self._edges: dict[int, list[tuple[str, Subschema]]] = {}
        self._places: dict[int, Path] = {}
        self._anchors: dict[tuple[int, str], Subschema] = {}
        self._unresolved: list[tuple[Subschema, str, Subschema]] = []
        self._checks: dict[int, int] = {}
        # An estimate, erring high, of how many subschemas and required keys one value can meet.
        self.checks_per_value = 1
        if isinstance(root, dict):
            self._add(root, (), root)
            while self._unresolved:
                self._resolve(*self._unresolved.pop())
            self._refuse_loops()
            self.checks_per_value = self._count_checks(root, [])

    @property
    def draft(self) -> str:
        """Such as `draft-07` or `draft/2020-12`."""
        named = isinstance(self.root, dict) and _STANDARD_DRAFT.fullmatch(self.root.get("$schema", ""))
        return (named and named[1]) or "draft/2020-12"

    def applying_with(self, nodes: list[Subschema]) -> list[Subschema]:
        """These subschemas and all that may apply to the same value through them."""
        found = {id(node): node for node in nodes}
        waiting = list(nodes)
        while waiting:
            for keyword, node in self._in_place(waiting.pop()):
                if keyword not in ("not", "if") and id(node) not in found:
                    found[id(node)] = node
                    waiting.append(node)
        return list(found.values())

    def _add(self, node: Subschema, place: Path, resource: Subschema) -> None:
        if id(node) in self._edges:
            return
        self.nodes.append(node)
        self._places[id(node)] = place
        edges = self._edges[id(node)] = []
        if "$schema" in node and not _STANDARD_DRAFT.fullmatch(str(node["$schema"])):
            raise self.refusal(node, "$schema", "must be the URI of draft 4, 6, 7, 2019-09 or 2020-12")
        id_keyword = "id" if self.draft == "draft-04" else "$id"
        if isinstance(name := node.get(id_keyword), str):
            if _REMOTE_ID.match(name):
                raise self.refusal(node, id_keyword, "is a remote address; a schema must be self-contained")
            if name.startswith("#"):
                self._anchors[id(resource), name[1:]] = node
            elif name:
                resource = node
        for keyword, held in node.items():
            if keyword in _REFERENCES:
                self._unresolved.append((node, keyword, resource))
            elif keyword in ("$anchor", "$dynamicAnchor"):
                self._anchors[id(resource), str(held)] = node
            elif keyword in _SUBSCHEMAS:
                for steps, child in _subschemas(keyword, held):
                    edges.append((keyword, child))
                    self._add(child, (*place, keyword, *steps), resource)

    def _resolve(self, node: Subschema, keyword: str, resource: Subschema) -> None:
        reference = node[keyword]
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise self.refusal(node, keyword, 'must point inside the schema, as "#/$defs/name" does')
        first, *steps = unquote(reference[1:]).split("/")
        target: Value = self._anchors.get((id(resource), first)) if first else resource
        for step in steps:
            if isinstance(target, dict):
                target = target.get(step.replace("~1", "/").replace("~0", "~"))
            elif isinstance(target, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(target):
                target = target[int(step)]
            else:
                target = None
        if isinstance(target, dict):
            self._edges[id(node)].append((keyword, target))
            self._add(target, tuple(steps), resource)
        elif not isinstance(target, bool):
            raise self.refusal(node, keyword, f"points to {reference[:200]}, where there is no schema")

    def _in_place(self, node: Subschema) -> list[tuple[str, Subschema]]:
        return [(keyword, child) for keyword, child in self._edges[id(node)] if _is_in_place(keyword)]

    def _refuse_loops(self) -> None:
        keywords = {id(node): {id(to): word for word, to in self._in_place(node)} for node in self.nodes}
        try:
            TopologicalSorter(keywords).prepare()
        except CycleError as error:
            target, source, *_ = error.args[1]
            node = next(node for node in self.nodes if id(node) == source)
            cause = "leads back to itself, so checking would never end"
            raise self.refusal(node, keywords[source][target], cause) from None

    def _count_checks(self, node: Subschema, trail: list[int]) -> int:
        if id(node) in self._checks:
            return self._checks[id(node)]
        if id(node) in trail:
            self.is_recursive = True
            return 1
        if len(trail) >= MAX_REFERENCE_DEPTH:
            raise InvalidInputError(f"responseSchema: references lead more than {MAX_REFERENCE_DEPTH} deep")
        trail.append(id(node))
        total = 1 + (len(required) if isinstance(required := node.get("required"), list) else 0)
        costliest: dict[str, int] = {}
        for keyword, child in self._edges[id(node)]:
            if keyword in _ONE_EACH:
                costliest[keyword] = max(costliest.get(keyword, 0), self._count_checks(child, trail))
            elif keyword in _FOR_MEMBERS or _is_in_place(keyword):
                total += self._count_checks(child, trail)
        # To learn what was evaluated, the validator goes through the other keywords again.
        if "unevaluatedProperties" in node or "unevaluatedItems" in node:
            total *= 2
        total += sum(costliest.values())
        self._checks[trail.pop()] = total
        return total

    def refusal(self, node: Subschema, keyword: str, cause: str) -> InvalidInputError:
        return InvalidInputError(f"responseSchema: {field_path((*self._places[id(node)], keyword))} {cause}")


class Shape:
    """What a schema may ask of the value at one place, whichever of its branches applies."""

    def __init__(self, graph: SchemaGraph, nodes: list[Value]) -> None:
        self._graph = graph
        self._nodes = graph.applying_with([node for node in nodes if isinstance(node, dict)])
        self._members: dict[str | None, Shape] = {}
        self.required = {
            key
            for node in self._nodes
            for keys in (node.get("required"), *node.get("dependentRequired", {}).values())
            if isinstance(keys, list)
            for key in keys
        }

    @property
    def allows_null(self) -> bool:
        return any("null" in node.get("type", ()) or None in node.get("enum", ()) for node in self._nodes)

    @property
    def types(self) -> set[str]:
        named = (node.get("type", ()) for node in self._nodes)
        return {name for names in named for name in ([names] if isinstance(names, str) else names)}

    @property
    def keys(self) -> list[str]:
        """The properties that it names."""
        return list(dict.fromkeys(key for node in self._nodes for key in node.get("properties", ())))

    @property
    def is_derived(self) -> bool:
        return any(node.get(DERIVED) is True for node in self._nodes)

    def derives(self, field: str, mark: bool | str = True) -> bool:
        """Whether the field itself has this `x-derived` mark."""
        shape = self
        for step in field_steps(field):
            shape = shape.member(step if isinstance(step, str) else None)
        return any(node.get(DERIVED) == mark for node in shape._nodes)

    @property
    def is_choice(self) -> bool:
        return any("enum" in node or "const" in node for node in self._nodes)

    @property
    def choice_count(self) -> int:
        """How many values its `enum` or `const` allows; 0 without one."""
        return sum(len(node.get("enum", ())) + ("const" in node) for node in self._nodes)

    def member(self, key: str | None) -> "Shape":
        """The shape of an object's value under `key`, or with None, of an array's elements."""
        if key not in self._members:
            nodes = [child for node in self._nodes for child in _member_schemas(node, key)]
            self._members[key] = Shape(self._graph, nodes)
        return self._members[key]


@lru_cache(maxsize=CACHED_SCHEMAS)
def graph_of(schema: str) -> SchemaGraph:
    return SchemaGraph(load(schema))


@lru_cache(maxsize=CACHED_SCHEMAS)
def without_derived_marks(schema: str) -> str:
    """The schema as providers get it: strict modes refuse keywords that they do not know."""
    if DERIVED not in schema:
        return schema
    graph = SchemaGraph(load(schema))
    marked = [node.pop(DERIVED) for node in graph.nodes if DERIVED in node]
    return dump(graph.root) if marked else schema


def shape_of(schema: str) -> Shape:
    graph = graph_of(schema or "true")
    return Shape(graph, [graph.root])


def _is_in_place(keyword: str) -> bool:
    return keyword in _IN_PLACE or keyword in _REFERENCES


def _subschemas(keyword: str, held: Value) -> Iterator[tuple[Path, Subschema]]:
    if isinstance(held, list):
        yield from (((index,), child) for index, child in enumerate(held) if isinstance(child, dict))
    elif isinstance(held, dict) and keyword in _BY_NAME:
        yield from (((name,), child) for name, child in held.items() if isinstance(child, dict))
    elif isinstance(held, dict):
        yield (), held


def _member_schemas(node: Subschema, key: str | None) -> list[Value]:
    if key is None:
        keywords = ("items", "prefixItems", "additionalItems")
        return [child for keyword in keywords for _, child in _subschemas(keyword, node.get(keyword))]
    if key in node.get("properties", ()):
        return [node["properties"][key]]
    return [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
