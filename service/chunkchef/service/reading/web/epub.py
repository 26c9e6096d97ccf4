"""EPUB books: a page for each file of the spine."""

from functools import partial

from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs
from chunkchef.service.reading.web import html

_ENCRYPTION = "META-INF/encryption.xml"


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        listing = next(package.xml("META-INF/container.xml").iter("{*}rootfile")).get("full-path", "")
        book = package.xml(listing)
        files = {
            item.get("id"): package.resolve(listing, item.get("href", "")) for item in book.iter("{*}item")
        }
        chapters = [
            files[entry.get("idref")] for entry in book.iter("{*}itemref") if entry.get("idref") in files
        ]
        opened.expect_pages(len(chapters))
        if _ENCRYPTION in package:
            # Many free books scramble their fonts, and nothing else.
            locked = package.xml(_ENCRYPTION).iter("{*}CipherReference")
            if any(package.resolve("", entry.get("URI", "")) in chapters for entry in locked):
                raise UnreadableError("the book is copy-protected (DRM)")
        credits = ", ".join(entry.text or "" for entry in book.iter("{*}title", "{*}creator"))
        for chapter in chapters:
            if chapter not in package:
                opened.add_page([], f"the chapter {chapter} is missing from the book")
                continue
            blocks = html.blocks_of(
                opened.decode(package.read(chapter)), opened, partial(_picture, package, chapter)
            )
            opened.add_page(paragraphs(credits.strip()) + blocks)
            credits = ""


def _picture(package: Package, chapter: str, source: str) -> str:
    return package.picture(package.resolve(chapter, source))
