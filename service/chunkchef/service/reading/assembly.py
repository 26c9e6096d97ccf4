"""Joins what was read with what OCR recognized."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from chunkchef.service.documents import Block, Document, Page
from chunkchef.service.filetypes import FileType
from chunkchef.service.reading.outline import document_of, page_runs
from chunkchef.service.reading.picture_text import with_picture_text
from chunkchef.service.reading.text.markdown import markdown_blocks
from chunkchef.service.reading.types import PICTURE_LINK, OcrNeed, Reading, Recognized

# The built-in engine misreads more than a provider, so a line of its with fewer new words is no new line.
MIN_NEW_SHARE = 0.5
_SURROGATE = re.compile("[\ud800-\udfff]")


def assemble(
    readings: Sequence[Reading], recognized: Mapping[str, Recognized], first_pages: Sequence[int] = ()
) -> Document:
    """The document of one file's readings. No table or heading goes on into one of `first_pages`."""
    first = readings[0]
    is_printed = first.file_type in (FileType.PDF, FileType.PICTURE)
    pages = pages_of(readings, recognized)
    if is_printed and len(pages) > 1:
        from chunkchef.service.reading.layout import carry_headers

        pages = [page for run in page_runs(pages, first_pages) for page in carry_headers(run)]
    warnings = tuple(dict.fromkeys(warning for reading in readings for warning in reading.warnings))
    document = document_of(pages, first.format, warnings, is_printed=is_printed, first_pages=first_pages)
    return replace(document, text=_storable_text(document), doubts=first.doubts)


def pages_of(readings: Sequence[Reading], recognized: Mapping[str, Recognized]) -> list[Page]:
    """Each page by itself, with its OCR. `recognized` has an entry for each of the readings' needs."""
    needs: defaultdict[int, list[OcrNeed]] = defaultdict(list)
    for reading in readings:
        for need in reading.needs:
            needs[need.page].append(need)
    pages = [page for reading in readings for page in reading.pages]
    return [_completed(page, needs.get(page.number, ()), recognized) for page in pages] if needs else pages


def _storable_text(document: Document) -> str:
    """Half a surrogate pair, which some encodings and escapes can give, has no form in UTF-8."""
    is_in_text = not document.text.isascii() and _SURROGATE.search(document.text)
    # In JSON it is written as an escape, and only the cell holds it.
    if is_in_text or "\\ud" in document.text or "\\uD" in document.text:
        for row in (row for block in document.blocks for row in block.rows):
            row.cells = [_SURROGATE.sub("\ufffd", cell) for cell in row.cells]
            if row.verbatim:
                row.verbatim.text = _SURROGATE.sub("\ufffd", row.verbatim.text)
    return _SURROGATE.sub("\ufffd", document.text) if is_in_text else document.text


def _completed(page: Page, needs: Sequence[OcrNeed], recognized: Mapping[str, Recognized]) -> Page:
    errors = [page.error] if page.error else []
    pictures: dict[str, list[Block]] = {}
    for need in needs:
        result = recognized[need.key]
        if need.picture:
            pictures[need.key] = _blocks_of(result)
        else:
            page = _with_page_text(page, need, result)
        if result.error:
            what = f"picture {len(pictures)} on page" if need.picture else "page"
            errors.append(f"{what} {page.number} could not be read: {result.error}")
    return replace(
        page,
        blocks=with_picture_text(
            page.blocks, pictures, lambda key: pictures.get(key) or _blocks_of(recognized[key])
        ),
        by_ocr=page.by_ocr or any(pictures.values()),
        error="; ".join(errors),
    )


def _with_page_text(page: Page, need: OcrNeed, result: Recognized) -> Page:
    if result.error and page.blocks and not result.text:
        return page
    # The built-in engine has put the text layer among its own words already.
    adds_to_layer = need.keeps_text and bool(result.text)
    if blocks := _blocks_of(result, page.blocks if adds_to_layer else ()):
        return replace(page, blocks=blocks, turn=page.turn if adds_to_layer else result.turn, by_ocr=True)
    return page if result.error else replace(page, by_ocr=not page.blocks)


def _blocks_of(result: Recognized, layer: Sequence[Block] = ()) -> list[Block]:
    if not result.text:
        return result.blocks
    # A link's description, as in "![Acme Ltd](logo.png)", may be what the picture says.
    blocks = markdown_blocks(
        PICTURE_LINK.sub(lambda link: "" if link[1] == link[2] else link[1], result.text)
    )
    if layer or result.blocks:
        from chunkchef.service.reading.second_reading import with_additions

        blocks = with_additions(layer, blocks) if layer else blocks
        if result.blocks:
            blocks = with_additions(blocks, result.blocks, MIN_NEW_SHARE)
    return blocks
