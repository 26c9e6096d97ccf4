"""The files embedded in a PDF: its attachments, those pinned to a page, and a portfolio's members.

PDFium does not tell how an attachment relates to the pages, so pikepdf reads them.
"""

import re
import zlib
from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Stream

from chunkchef.service.errors import UnreadableError
from chunkchef.service.sources.entries import BLOCK_BYTES, DAMAGED, ArchiveEntry, failing_as

_LIST_IS_DAMAGED = "the PDF's list of embedded files is damaged, so some may be missing"
# The root of CII (ZUGFeRD, Factur-X, XRechnung), Order-X or FatturaPA, or the namespace of UBL.
_E_INVOICE = re.compile(
    rb"<(?:[\w.-]+:)?(?:CrossIndustry(?:Invoice|Document)|SCRDMCCBDACIOMessageStructure|FatturaElettronica)\s"
    rb"|<(?:[\w.-]+:)?(?:Invoice|CreditNote)\s[^<>]*urn:oasis:names:specification:ubl:"
)
# The document that a PDF was exported from, as LibreOffice's hybrid PDF holds it.
_EDITABLE_ORIGINAL = re.compile(r"\.(od[tspg]|docx?|pptx?)$", re.IGNORECASE)


def pdf_entries(path: Path) -> Iterator[ArchiveEntry]:
    try:
        pdf = pikepdf.open(path, inherit_page_attributes=False)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        # Reading it reports the cause.
        return
    with pdf, failing_as(_LIST_IS_DAMAGED):
        # A portfolio's page is only a cover, which no member repeats.
        is_portfolio = Name.Collection in pdf.Root
        seen: set[tuple[int, int]] = set()
        for listed_name, specification in _file_specifications(pdf):
            streams = specification.get(Name.EF)
            stream = streams.get(Name.UF, streams.get(Name.F)) if isinstance(streams, Dictionary) else None
            # Without a stream it only links to a file elsewhere. One file may be listed in several places.
            if isinstance(stream, Stream) and stream.objgen not in seen:
                seen.add(stream.objgen)
                yield from _entry(specification, stream, listed_name, is_portfolio)


def _file_specifications(pdf: pikepdf.Pdf) -> Iterator[tuple[str, Dictionary]]:
    names = pdf.Root.get(Name.Names)
    if isinstance(names, Dictionary) and isinstance(tree := names.get(Name.EmbeddedFiles), Dictionary):
        yield from _listed(tree)
    for holder in [pdf.Root, *(page.obj for page in pdf.pages)]:
        pinned = [annotation.get(Name.FS) for annotation in _dictionaries(holder.get(Name.Annots))]
        for found in [*_dictionaries(holder.get(Name.AF)), *pinned]:
            if isinstance(found, Dictionary):
                yield "", found


def _listed(tree: Dictionary) -> Iterator[tuple[str, Dictionary]]:
    """Unlike `pikepdf.NameTree`, this keeps both of two files that are listed under one name."""
    waiting, seen = [tree], set()
    while waiting:
        node = waiting.pop()
        if node.is_indirect and node.objgen in seen:
            continue
        seen.add(node.objgen)
        waiting += reversed(_dictionaries(node.get(Name.Kids)))
        if isinstance(names := node.get(Name.Names), Array):
            yield from [(str(name), file) for name, file in pairwise(names) if isinstance(file, Dictionary)]


def _dictionaries(array: Object | None) -> list[Dictionary]:
    return [item for item in array if isinstance(item, Dictionary)] if isinstance(array, Array) else []


def _entry(
    specification: Dictionary, stream: Stream, name: str, is_portfolio: bool
) -> Iterator[ArchiveEntry]:
    name = str(specification.get(Name.UF, "")) or str(specification.get(Name.F, "")) or name or "attachment"
    relationship = specification.get(Name.AFRelationship)
    # Content credentials and Distiller's settings are about the PDF, and nothing that a reader would miss.
    if relationship == Name.C2PA_Manifest or name.endswith(".joboptions"):
        return
    blocks = _content(stream)
    try:
        head = next(blocks, b"")
    except UnreadableError as error:
        yield ArchiveEntry(path=name, error=str(error))
        return
    is_original = relationship == Name.Source and _EDITABLE_ORIGINAL.search(name)
    is_e_invoice = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and _E_INVOICE.search(head)
    is_alternative = relationship == Name.Alternative or (
        bool(is_original or is_e_invoice) and not is_portfolio
    )
    yield ArchiveEntry(path=name, blocks=chain([head], blocks), is_alternative=is_alternative)


def _content(stream: Stream) -> Iterator[bytes]:
    with failing_as(DAMAGED):
        if (
            stream.get(Name.Filter) not in (Name.FlateDecode, [Name.FlateDecode])
            or Name.DecodeParms in stream
        ):
            yield stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
            return
        # In blocks, so that the limits stop a bomb before it fills the memory.
        inflater, packed = zlib.decompressobj(), stream.read_raw_bytes()
        for start in range(0, len(packed), BLOCK_BYTES):
            waiting = packed[start : start + BLOCK_BYTES]
            while block := inflater.decompress(waiting, BLOCK_BYTES):
                yield block
                waiting = inflater.unconsumed_tail
        if packed and not inflater.eof:
            raise UnreadableError(DAMAGED)
