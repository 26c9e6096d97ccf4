"""HTML pages, and HTML within mail, books and other text."""

import binascii
import re
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path

from lxml import etree

from chunkchef.service.documents import Block
from chunkchef.service.filetypes import FileType
from chunkchef.service.limits import Limits
from chunkchef.service.reading.office.equations import mathml
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.web import styles
from chunkchef.service.reading.web.html_events import HtmlReader

# More than a tooltip or a mail's preview line: it may be a tab that a click opens.
MAX_UNMENTIONED_HIDDEN_CHARS = 300

_DATA_PICTURE = re.compile(r"\s*data:image/[^,]*;base64,", re.IGNORECASE)
_EQUATION = re.compile(r"<((?:\w+:)?math)[\s>](?:[^<]++|<(?!/?\1[\s>]))*+</\1>")
_END_OF_PAGE = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)


def read(opened: OpenFile) -> None:
    opened.add_page(blocks_of(opened.decode(opened.path.read_bytes()), opened))


def blocks_of(
    html: str, opened: OpenFile, picture_beside: Callable[[str], str] = lambda _: ""
) -> list[Block]:
    """`picture_beside` gives what stands for a picture that is kept beside the page, as in a book."""

    def picture_at(source: str) -> str:
        if not (inline := _DATA_PICTURE.match(source)):
            return picture_beside(source)
        with suppress(ValueError):
            return opened.picture(binascii.a2b_base64(source[inline.end() :] + "=="))
        return ""

    return _parsed(html, opened, picture_at)


def html_blocks(html: str) -> list[Block]:
    """HTML within other text, such as a table in an OCR provider's Markdown. Pictures are left out."""
    return _parsed(html, OpenFile(Path(), "", FileType.HTML, Limits()), lambda _: "")


def _parsed(html: str, opened: OpenFile, picture_at: Callable[[str], str]) -> list[Block]:
    reader = HtmlReader(opened, picture_at, styles.PageStyles(html))
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    # Browsers show what follows the end of the page too.
    html = _END_OF_PAGE.sub("", html)
    if "math>" in html:
        html = _EQUATION.sub(_equation_text, html)
    if html.strip():
        etree.fromstring(html.encode(errors="replace"), parser)
    if reader.hidden_chars > MAX_UNMENTIONED_HIDDEN_CHARS and reader.has_script:
        opened.warnings.append(
            "hidden parts of the page were left out; its scripts may show them in a browser"
        )
    return reader.blocks


def _equation_text(markup: re.Match[str]) -> str:
    root = etree.fromstring(
        markup[0].encode(errors="replace"), etree.HTMLParser(encoding="utf-8", huge_tree=True)
    )
    return escape(mathml(root[0][0]))
