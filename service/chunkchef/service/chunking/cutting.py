"""Cuts a document to a budget, and a chunk in two."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from chunkchef.service.chunking.html import html_blocks
from chunkchef.service.chunking.json import is_json, scan_json
from chunkchef.service.chunking.markdown import markdown_blocks
from chunkchef.service.chunking.outline import outline
from chunkchef.service.chunking.packer import LEADS, SHORT_BLOCK_TOKENS, SHORTENINGS_CHARS, Packer, chunk_of
from chunkchef.service.chunking.prose import parse_text
from chunkchef.service.chunking.tokens import Scale
from chunkchef.service.chunking.trees import parse_tree
from chunkchef.service.chunking.units import Kind, Unit, render
from chunkchef.service.chunking.xml import scan_xml
from chunkchef.service.documents import Chunk, Document, TextFormat

# No token is shorter than a byte, and no character longer than this.
MAX_CHAR_BYTES = 4
# To find a chunk's middle, blocks larger than this share of it are split.
MAX_HALF_SHARE = 0.67


def cut(document: Document, budget_tokens: int) -> tuple[Chunk, ...]:
    text = document.text
    if not text or text.isspace():
        return ()
    if len(text) * (1 if text.isascii() else MAX_CHAR_BYTES) > budget_tokens:
        scale = Scale(text)
        if scale.tokens(0, len(text)) > budget_tokens:
            units = _parse(text, document.format, [start for start, _ in document.page_starts()])
            return tuple(Packer(text, scale, budget_tokens).pack(units))
    return (Chunk(text=text, start=0, end=len(text)),)


def halve(document: Document, chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    """Two chunks that share nothing, or None for a single row or short block.

    A chunk carries all that it stands under, so only its own text is parsed.
    """
    text = chunk.text
    start = text.rfind(document.text[chunk.start : chunk.end])
    shift = chunk.start - start
    end = chunk.end - shift
    scale = Scale(text)
    page_starts = [offset - shift for offset, _ in document.page_starts() if offset > chunk.start]
    most = max(scale.tokens(start, end) * MAX_HALF_SHARE, SHORT_BLOCK_TOKENS)
    units = _within(text, _parse(text, document.format, page_starts), start, end, scale, most)
    cuts = [
        (before, after)
        for before, after in pairwise(units)
        if before.kind not in LEADS and after.kind is not Kind.TAIL and before.end >= start + chunk.shared
    ]
    if not cuts:
        return None
    before, after = min(cuts, key=lambda pair: abs(2 * pair[0].end - start - end))
    first = chunk_of(text, replace(before, start=start), before, text[:start], chunk.shared)
    # What the second half repeats must not outweigh what it is rid of.
    prefixes = (render(after.context, max_chars) for max_chars in SHORTENINGS_CHARS)
    prefix = next((prefix for prefix in prefixes if len(prefix) < after.start), None)
    if prefix is None:
        return None
    second = Chunk(text=prefix + text[after.start :], start=after.start + shift, end=chunk.end)
    return replace(first, start=chunk.start, end=before.end + shift), second


def _parse(text: str, text_format: TextFormat, page_starts: Sequence[int]) -> Iterator[Unit]:
    if text_format is TextFormat.MARKDOWN:
        return outline(markdown_blocks(text), page_starts)
    if text_format is TextFormat.HTML:
        return outline(html_blocks(text, 0, len(text)), page_starts)
    if text_format is TextFormat.XML:
        return parse_tree(text, scan_xml)
    return parse_tree(text, scan_json) if is_json(text) else parse_text(text)


def _within(
    text: str, units: Iterable[Unit], start: int, end: int, scale: Scale, most: float
) -> Iterator[Unit]:
    """The units between `start` and `end`, split where they reach past those or are over `most` tokens."""
    for unit in units:
        if unit.end <= start or unit.start >= end:
            continue
        reaches_out = unit.start < start or unit.end > end
        if unit.split and (
            reaches_out or (unit.kind is Kind.BLOCK and scale.tokens(unit.start, unit.end) > most)
        ):
            yield from _within(text, unit.split(text, unit), start, end, scale, most)
        else:
            yield unit
