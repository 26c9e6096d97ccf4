"""Finds the answer inside what models put around it: thinking blocks, code fences and remarks."""

import re

from msgspec import Struct

from chunkchef.service.answers.values import NotJsonError, load, load_at, same
from chunkchef.service.grounding.paths import Value
from chunkchef.service.limits import MIB
from chunkchef.service.thinking import without_thinking

MAX_ANSWER_CHARACTERS = 16 * MIB
# Where no schema asks for JSON, an answer that says more than this, and more than its JSON, is a text.
MAX_REMARK_CHARACTERS = 200

# A fence that is never closed runs to the end, so that no text is searched twice.
_FENCED = re.compile(
    r"""^[ \t]*+ (?P<fence>`{3,}+|~{3,}+) (?P<language>[^`\n]*+) (?P<body>(?:\n.*+)*?)
        (?: (?P<closing>\n[ \t]*+(?P=fence)[`~]*+[ \t\r]*+$) | \Z )""",
    re.MULTILINE | re.VERBOSE,
)
# An array of plain numbers counts only on a line of its own, since "[1]" in a sentence is a footnote.
_JSON_START = re.compile(
    r"""(?:(?<![^\s:`>*])|(?<=```json)) (?: \{\s*+" | \[\s*+["{\[] )
      | (?:^|(?<=:[ ])|(?<=```json)) (?: \{\s*+\} | \[[-+.,\deE\s]*+\] ) (?=[ \t\r.`]*+$)""",
    re.MULTILINE | re.VERBOSE,
)
_JSON_MEMBER = re.compile(r'"\s*+:')


class Parsed(Struct, frozen=True, kw_only=True):
    value: Value
    # The JSON alone, as the model wrote it.
    text: str
    # What else the model said, thinking aside.
    remarks: str = ""

    @property
    def is_aside(self) -> bool:
        """Whether the JSON is only a small part of a text."""
        return len(self.remarks) > max(MAX_REMARK_CHARACTERS, len(self.text))


def parse(content: str) -> Parsed:
    """The JSON of an answer. Raises `NotJsonError` if there is none, or if taking it would lose data."""
    if len(content) > MAX_ANSWER_CHARACTERS:
        raise NotJsonError(f"it is longer than {MAX_ANSWER_CHARACTERS:,} characters")
    text = without_thinking(content)
    try:
        return Parsed(value=load(text), text=text)
    except NotJsonError as error:
        parsed = _in_fences(text) or _in_prose(text)
        if parsed is None:
            raise error from None
        return parsed


def json_answer(content: str, schema: str) -> Parsed | None:
    """None if the answer is a text. `schema` may be empty."""
    try:
        parsed = parse(content)
    except NotJsonError:
        return None
    return parsed if schema or not parsed.is_aside else None


def fenced_blocks(text: str) -> list[re.Match[str]]:
    return [block for block in _FENCED.finditer(text) if block["closing"]]


def _in_fences(text: str) -> Parsed | None:
    blocks = [block for block in fenced_blocks(text) if _is_meant_as_json(block)]
    if not blocks:
        return None
    value, *others = [load(block["body"]) for block in blocks]
    remarks = text[: blocks[0].start()] + text[blocks[-1].end() :]
    # An opening with no end after the block is a second piece of JSON that was cut off.
    if not all(same(other, value) for other in others) or "```json" in remarks:
        raise NotJsonError("it holds several different pieces of JSON")
    return Parsed(value=value, text=blocks[0]["body"].strip(), remarks=remarks.strip())


def _is_meant_as_json(block: re.Match[str]) -> bool:
    is_named = block["language"].strip().lower().startswith("json")
    return is_named or block["body"].lstrip().startswith(("{", "["))


def _in_prose(text: str) -> Parsed | None:
    start = _JSON_START.search(text)
    if start is None:
        return None
    value, end = load_at(text, start.start())
    before, after = text[: start.start()], text[end:]
    is_table_cell = before.rpartition("\n")[2].startswith("|")
    if is_table_cell or _JSON_START.search(after) or _is_broken_json(before) or _is_broken_json(after):
        return None
    return Parsed(value=value, text=text[start.start() : end], remarks=(before + after).strip())


def _is_broken_json(remark: str) -> bool:
    """Whether what stands beside a good piece of JSON is the rest of a bad one."""
    return (
        remark.count("{") != remark.count("}")
        or remark.count("[") != remark.count("]")
        or _JSON_MEMBER.search(remark) is not None
    )
