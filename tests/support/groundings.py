"""Documents typed as text, and the evidence for an answer about one."""

import json
import re
from decimal import Decimal

from chunkchef.service.documents import Excerpt, Page, Paragraph, TextFormat, pack_boxes, span_of
from chunkchef.service.grounding import evidence_of, ground
from chunkchef.service.reading.long_lines import split_long_lines
from chunkchef.service.reading.outline import document_of
from chunkchef.service.reading.text.json import json_blocks
from chunkchef.service.reading.text.markdown import markdown_blocks
from chunkchef.service.reading.text.xml import xml_blocks

# Each character of a typed page is this wide and high.
STEP = 1 / 200


def parsed(*texts):
    """One page for each text, which is XML, JSON or Markdown."""
    pages = [Page(number=number, blocks=_blocks(text)) for number, text in enumerate(texts, 1)]
    return document_of(pages, TextFormat.MARKDOWN, is_printed=len(pages) > 1)


def _blocks(text):
    blocks = {"<": xml_blocks, "{": json_blocks}.get(text[:1], markdown_blocks)(text)
    return [split_long_lines(block) if isinstance(block, Paragraph) else block for block in blocks]


def typed(*texts):
    """A document whose word boxes tell line and column."""
    document = parsed(*texts)
    for page in document.pages:
        for block in page.blocks:
            for row in block.rows:
                row.boxes = pack_boxes(_boxes(document.text, page.blocks[0].rows[0].start, block, row))
    return document


def _boxes(text, page_start, block, row):
    for cell, words in enumerate(row.cells):
        for word in re.finditer(r"\S+", words):
            start, end = span_of(block, row, cell, *word.span())
            line, column = text.count("\n", page_start, start), start - text.rfind("\n", 0, start) - 1
            yield (
                cell,
                *word.span(),
                column * STEP,
                line * STEP,
                (column + end - start) * STEP,
                (line + 1) * STEP,
            )


def grounded(answer, document, excerpt=None):
    value = json.loads(json.dumps(answer), parse_float=Decimal)
    return ground(value, excerpt or Excerpt(document.blocks), document.text[:2000])


def evidence_for(answer, document, excerpt=None):
    return evidence_of(grounded(answer, document, excerpt), "a.pdf")
