"""Removes the reasoning that some models write ahead of their answer, as in `<think>…</think>answer`."""

import re

_TAGS = "think|thinking|thought|reasoning"
_START = re.compile(rf"\s*(?:<({_TAGS})>|\[(think)\])", re.IGNORECASE)
# Some servers put the opening tag in the prompt, so the reply has only the closing one. That must end its
# line or stand before JSON: inside a JSON string, as in {"tag": "</think>"}, it does neither.
_LONE_END = re.compile(r'</think(?:ing)?>[ \t\r]*(?:\n|(?=```|\[?\{ ?"\w))', re.IGNORECASE)
_INNER_START = re.compile(r"<think(?:ing)?>", re.IGNORECASE)


def without_thinking(content: str) -> str:
    """What follows the thinking blocks, stripped. Nothing follows one that never ends."""
    content = content.removeprefix("\ufeff")
    position = 0
    while opening := _START.match(content, position):
        tag = f"</{opening[1]}>" if opening[1] else r"\[/think\]"
        closing = re.compile(tag, re.IGNORECASE).search(content, opening.end())
        if closing is None:
            return ""
        position = closing.end()
    lone_end = None if position else _LONE_END.search(content)
    # A pair of tags further down is quoted text, such as a page of a manual about these models.
    if lone_end and not _INNER_START.search(content, 0, lone_end.start()):
        position = lone_end.end()
    return content[position:].strip()
