"""Joins what was read with what OCR recognized."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from chunkchef.service.reading.markdown import cell_text
from msgspec.structs import replace

from chunkchef.service.documents import Document, Page
from chunkchef.service.filetypes import FileType
from chunkchef.service.reading.types import OcrNeed, Reading, Recognized

# Unicode sets these two aside for a program's own use. Between them stands the key of a picture's need.
_MARK_START, _MARK_END = "\ufdd0", "\ufdd1"
_MARK = re.compile(f"{_MARK_START}([\\w-]+){_MARK_END}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BLANK_LINES = re.compile(r"\n{3,}")


def picture_mark(key: str) -> str:
    """Holds a picture's place in a page's text until its own text is known."""
    return f"{_MARK_START}{key}{_MARK_END}"


def assemble(readings: Sequence[Reading], recognized: Mapping[str, Recognized]) -> Document:
    """The document of one file's readings. `recognized` has an entry for each of their needs."""
    needs: defaultdict[int, list[OcrNeed]] = defaultdict(list)
    for reading in readings:
        for need in reading.needs:
            needs[need.page].append(need)
    pages = [page for reading in readings for page in reading.pages]
    if needs:
        pages = [_completed(page, needs.get(page.number, ()), recognized) for page in pages]
    first = readings[0]
    if len(pages) > 1 and first.file_type in (FileType.PDF, FileType.PICTURE):
        from chunkchef.service.reading.layout import carry_headers

        pages = list(carry_headers(pages))
    return Document(
        format=first.format,
        pages=tuple(map(_storable, pages)),
        warnings=tuple(dict.fromkeys(warning for reading in readings for warning in reading.warnings)),
    )


def _storable(page: Page) -> Page:
    """Half a surrogate pair, which some encodings and escapes can give, has no form in UTF-8."""
    return page if page.text.isascii() else replace(page, text=_SURROGATE.sub("\ufffd", page.text))


def _completed(page: Page, needs: Sequence[OcrNeed], recognized: Mapping[str, Recognized]) -> Page:
    errors = [page.error] if page.error else []
    pictures = [need for need in needs if need.picture]
    for need in needs:
        result = recognized[need.key]
        if result.error:
            what = f"picture {pictures.index(need) + 1} on page" if need.picture else "page"
            errors.append(f"{what} {page.number} could not be read: {result.error}")
        if need.picture or (result.error and page.text):
            continue
        if result.text.strip():
            page = replace(page, text=result.text, boxes=result.boxes, turn=result.turn, by_ocr=True)
        elif not result.error:
            page = replace(page, by_ocr=not page.text)
    unmarked = [
        recognized[need.key].text.strip() for need in pictures if picture_mark(need.key) not in page.text
    ]
    text = _filled(page.text, recognized) if _MARK_START in page.text else page.text
    return replace(
        page,
        text="\n\n".join(filter(None, [text, *unmarked])),
        by_ocr=page.by_ocr or any(recognized[need.key].text.strip() for need in pictures),
        error="; ".join(errors),
    )


def _filled(text: str, recognized: Mapping[str, Recognized]) -> str:
    """Puts each picture's text in its place. From a table cell, more than a line goes below the table."""
    lines: list[str] = []
    below: list[str] = []

    def text_of(mark: re.Match[str]) -> str:
        found = recognized[mark[1]].text.strip() if mark[1] in recognized else ""
        if not mark.string.startswith("|"):
            return found and f"\n\n{found}\n\n"
        if "\n" not in found:
            return cell_text(found)
        below.append(found)
        return ""

    for line in [*text.split("\n"), ""]:
        if below and not line.startswith("|"):
            lines += [f"\n{found}\n" for found in below]
            below.clear()
        lines.append(_MARK.sub(text_of, line) if _MARK_START in line else line)
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()
