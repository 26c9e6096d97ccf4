"""What a tool returns: a head in JSON, then one page of its text."""

import json
from typing import Any

import msgspec

from chunkchef.client import Answer, InputError

# Agents refuse a reply of some 25,000 tokens, and a character may be one.
PAGE_CHARACTERS = 20_000


def page_of(text: str, offset: int, **head: object) -> list[str]:
    if not 0 <= offset <= len(text):
        raise InputError(f"offset is from 0 to {len(text)}.")
    end = offset + PAGE_CHARACTERS
    if end < len(text):
        end = text.rfind("\n", offset + PAGE_CHARACTERS // 2, end) + 1 or end
    head |= {"characters": len(text), "next_offset": end if end < len(text) else None}
    return [json.dumps(head, ensure_ascii=False), *filter(None, [text[offset:end]])]


def answer_line(answer: Answer[Any]) -> str:
    """The state comes before the content, which may go on for pages."""
    line = {
        "file": answer.name,
        "first_page": answer.first_page,
        "last_page": answer.last_page,
        "state": answer.state.name,
        "findings": [
            {"kind": it.kind.name, "field": it.field, "message": it.message} for it in answer.findings
        ],
        "warnings": answer.warnings,
        # A line break in JSON is only ever white space.
        "answer": msgspec.Raw(answer.json.replace("\n", " ")) if answer.json else answer.text or None,
    }
    return msgspec.json.encode(line).decode() + "\n"
