"""Plain text, Markdown, JSON, and tables of separated values."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

import msgspec

from chunkchef.service.documents import TextFormat
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets import delimited
from chunkchef.service.reading.text.decoding import decode

SAMPLE_CHARS = 65_536
# JSON in longer lines is laid out anew, so that it can be cut between values.
MAX_JSON_LINE_CHARS = 1_000

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[\[{"\]]|[-\d.]+\s*,))')
_ESCAPED_LETTERS = re.compile(r"\\\\|(?:\\u(?!00[0-9]|202[89])[0-9a-fA-F]{4})+")
_PIPE_TABLE = re.compile(r"^ *\|? *:?-{3,}:? *\||^ *\|(?: *:?-+:? *\|)+ *$", re.MULTILINE)
_MARKDOWN_BLOCK = re.compile(r"^(?:#{1,6} \S.*\n\n|#{2,6} \S|```)", re.MULTILINE)
# DOS ends a file with Ctrl-Z; some programs fill it up with zeros.
_PADDING = "\ufeff\0\x1a\n"


def read(opened: OpenFile) -> None:
    text = decode(opened.path.read_bytes(), opened.warnings).strip(_PADDING)
    suffix = PurePosixPath(opened.name).suffix.lower()
    is_markdown = suffix in (".md", ".markdown")
    sample = text[:SAMPLE_CHARS]
    if _JSON_START.match(sample):
        opened.format, text = TextFormat.TEXT, _readable_json(text)
    elif not _PIPE_TABLE.search(sample) and not (is_markdown and _MARKDOWN_BLOCK.search(sample)):
        if table := delimited.as_tables(text, opened, named=suffix in (".csv", ".tsv", ".tab")):
            text = table
        elif not is_markdown and not _MARKDOWN_BLOCK.search(sample):
            opened.format = TextFormat.TEXT
    opened.add_page(text.rstrip())


def _readable_json(text: str) -> str:
    if len(text) > MAX_JSON_LINE_CHARS * (text.count("\n") + 1):
        # JSON Lines, and JSON with comments, stay as they are.
        with suppress(msgspec.DecodeError, RecursionError):
            text = msgspec.json.format(text, indent=1)
    return _ESCAPED_LETTERS.sub(_letters, text) if "\\u" in text else text


def _letters(escape: re.Match[str]) -> str:
    letters: str = json.loads(f'"{escape[0]}"')
    return letters if letters != "\\" and letters.isprintable() else escape[0]
