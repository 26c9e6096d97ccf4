"""Plain text, Markdown, JSON, and tables of separated values."""

import json
import re
from pathlib import PurePosixPath

from chunkchef.service.documents import Block, TextFormat
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.sheets import delimited
from chunkchef.service.reading.text.json import json_blocks
from chunkchef.service.reading.text.lines import text_blocks
from chunkchef.service.reading.text.markdown import markdown_blocks

SAMPLE_CHARS = 65_536

# Comments may come first.
_JSON_START = re.compile(r'(?:\s++|//.*+|/\*(?s:.*?)\*/)*+(?:\{\s*["}]|\[\s*(?:[\[{"\]]|[-\d.]+\s*,))')
_ESCAPED_LETTERS = re.compile(r"\\\\|(?:\\u(?!00[0-9]|202[89])[0-9a-fA-F]{4})+")
_HALF_A_LETTER = re.compile("[\ud800-\udfff]")
_FENCED_TABLE = re.compile(r"```(?:csv|tsv) *\n(.*)\n```\s*", re.DOTALL | re.IGNORECASE)
_PIPE_TABLE = re.compile(r"^ *\|? *:?-{3,}:? *\||^ *\|(?: *:?-+:? *\|)+ *$", re.MULTILINE)
# "# of pallets shipped" is no heading.
_MARKDOWN_BLOCK = re.compile(r"^(?:# [^\sa-z].*\n\n|#{2,6} \S|```)", re.MULTILINE)
# DOS ends a file with Ctrl-Z; some programs fill it up with zeros.
_PADDING = "\ufeff\0\x1a\n"


def read(opened: OpenFile) -> None:
    text = opened.decode(opened.path.read_bytes())
    opened.format, blocks = _parse(text, opened)
    opened.add_page(blocks)


def _parse(padded: str, opened: OpenFile) -> tuple[TextFormat, list[Block]]:
    text = padded.strip(_PADDING)
    first_line = padded.count("\n", 0, padded.find(text[:1])) + 1
    suffix = PurePosixPath(opened.name).suffix.lower()
    is_named_markdown = suffix in (".md", ".markdown")
    sample = text[:SAMPLE_CHARS]
    # A chat program's answer is often saved with the code fence around it.
    is_fenced = text.startswith("```") and text.rstrip().endswith("```") and text.count("```") == 2
    if _JSON_START.match(sample, sample.find("\n") if is_fenced else 0):
        readable = _ESCAPED_LETTERS.sub(_letters, text) if "\\u" in text else text
        return TextFormat.TEXT, json_blocks(readable.strip())
    fenced = _FENCED_TABLE.fullmatch(text) if is_fenced else None
    if fenced and (tables := delimited.as_tables(fenced[1], opened, first_line + 1, named=True)):
        return TextFormat.MARKDOWN, tables
    has_markdown = ("#" in sample or "`" in sample) and bool(_MARKDOWN_BLOCK.search(sample))
    if ("|" in sample and _PIPE_TABLE.search(sample)) or (is_named_markdown and has_markdown):
        return TextFormat.MARKDOWN, markdown_blocks(text)
    if tables := delimited.as_tables(text, opened, first_line, named=suffix in (".csv", ".tsv", ".tab")):
        return TextFormat.MARKDOWN, tables
    if is_named_markdown or has_markdown:
        return TextFormat.MARKDOWN, markdown_blocks(text)
    return TextFormat.TEXT, text_blocks(text.rstrip())


def _letters(escape: re.Match[str]) -> str:
    letters: str = json.loads(f'"{escape[0]}"')
    return escape[0] if letters == "\\" or _HALF_A_LETTER.search(letters) else letters
