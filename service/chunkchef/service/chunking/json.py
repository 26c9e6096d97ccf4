"""The members of JSON or JSON Lines, found by their brackets and commas."""

import re

from chunkchef.service.chunking.trees import Node
from chunkchef.service.chunking.units import Frame, trimmed

_START = re.compile(r'\s*(?:\{\s*"|\[\s*(?:[\[{"]|-?[\d.]+\s*,))')
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|([\[\]{},])')
_KEY = re.compile(r'"(?:[^"\\]++|\\.)*+"(?=\s*:)')
_COMMA = re.compile(r"\s*,")
_CLOSERS = {"[": "]", "{": "}"}


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def scan_json(text: str, start: int, end: int) -> list[Node]:
    """The members directly in the span, each with its key and its comma."""
    nodes: list[Node] = []
    depth = height = opened = 0
    holds_list = False
    previous = ""
    for token in _TOKEN.finditer(text, start, end):
        mark = token[1]
        if mark in _CLOSERS:
            if not depth:
                opened, height, holds_list = token.end(), 0, False
            holds_list = holds_list or previous in ("},", "],")
            depth += 1
            height = max(height, depth)
        elif mark == "," and not depth and token.start() >= start:
            nodes += _member(text, start, token.end())
            start = token.end()
        elif mark in ("]", "}") and depth:
            depth -= 1
            if not depth:
                comma = _COMMA.match(text, token.end(), end)
                stop = comma.end() if comma else token.end()
                nodes += _member(text, start, stop, (opened, token.start()), height, holds_list)
                start = stop
        previous = previous[-1:] + (mark or '"') if depth else ""
    return nodes + _member(
        text, start, end, (opened, end) if depth else None, height * bool(depth), bool(depth)
    )


def _member(
    text: str,
    start: int,
    end: int,
    inside: tuple[int, int] | None = None,
    height: int = 0,
    holds_list: bool = False,
) -> list[Node]:
    start, end = trimmed(text, start, end)
    if start >= end:
        return []
    key = _KEY.match(text, start, end)
    name = key[0] if key else ""
    if not inside:
        return [Node(name=name, start=start, end=end)]
    bracket = text[inside[0] - 1]
    return [
        Node(
            name=name,
            start=start,
            end=end,
            inside=(inside[0], min(inside[1], end)),
            frame=Frame(words=text[start : inside[0] - 1], ending=bracket + "\n"),
            closing=_CLOSERS[bracket],
            height=height,
            holds_list=holds_list,
        )
    ]
