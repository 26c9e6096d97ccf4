"""Makes one answer of the answers of many chunks."""

from collections.abc import Sequence

from chunkchef.service.answers.parts import Part
from chunkchef.service.answers.unwrapping import parse
from chunkchef.service.answers.values import NotJsonError, Value, dump
from chunkchef.v1 import options_pb2, result_pb2


def merge(parts: Sequence[Part], options: options_pb2.MergeOptions, schema: str) -> result_pb2.MergedResult:
    merged = None
    try:
        for part in parts:
            merged = _united(merged, parse(part.content or "null").value)
    except NotJsonError:
        return result_pb2.MergedResult(content="\n\n".join(part.content or "" for part in parts))
    return result_pb2.MergedResult(content=dump(merged), merged_json=dump(merged))


def _united(first: Value, second: Value) -> Value:
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _united(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    return second if first is None else first
