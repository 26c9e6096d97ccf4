"""Joins the windows' verdicts into documents, and notes where the pages themselves say otherwise."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.answers import PageDoubt
from chunkchef.service.documents import Page
from chunkchef.service.jobs.dividing.glimpses import Glimpse
from chunkchef.service.jobs.dividing.stray_pages import stray_pages
from chunkchef.service.jobs.dividing.windows import Inquiry, Start, Window
from chunkchef.service.jobs.pieces import PlannedDocument
from chunkchef.service.recipes import INVOICE

_MOST_STRAY_PAGES = 20


class WindowVerdict(Struct, frozen=True):
    window: Window
    starts: Sequence[Start] = ()
    # Why there are none.
    error: str = ""
    # No reply came, so a retry may well do better.
    has_failed: bool = False


def documents_of(inquiry: Inquiry, verdicts: Sequence[WindowVerdict]) -> list[PlannedDocument]:
    """Still without their chunks. Every page is in exactly one."""
    begun: list[PlannedDocument] = []
    for verdict in verdicts:
        begun += [PlannedDocument(first_page=it.first_page, recipe=it.recipe) for it in verdict.starts]
        if verdict.error:
            unknown = _undivided(inquiry, verdict)
            if begun:
                # It may go on in those pages.
                begun[-1] = _doubted(begun[-1], unknown.doubts)
            begun.append(unknown)
    begun[0] = replace(begun[0], first_page=1)
    ends = [*(document.first_page - 1 for document in begun[1:]), len(inquiry.glimpses)]
    documents = [replace(document, last_page=end) for document, end in zip(begun, ends, strict=True)]
    if not inquiry.divides:
        return documents
    return _checked(_without_blank_ones(documents, inquiry), inquiry)


def as_e_invoice(inquiry: Inquiry, pages: Sequence[Page]) -> PlannedDocument:
    invoices = inquiry.choices.e_invoices
    strays = stray_pages(pages, inquiry.glimpses, invoices) if invoices and inquiry.divides else ()
    return PlannedDocument(
        recipe=INVOICE, first_page=1, last_page=len(pages), doubts=tuple(islice(strays, _MOST_STRAY_PAGES))
    )


def _undivided(inquiry: Inquiry, verdict: WindowVerdict) -> PlannedDocument:
    """Its pages are asked about as one, if it is known with which recipe."""
    first, last = verdict.window.own[0].page, verdict.window.own[-1].page
    what = f"pages {first} to {last} could not be divided into documents"
    cause = verdict.error if verdict.has_failed else f"the model's reply is not sound: {verdict.error}"
    message = f"{what if inquiry.divides else 'no recipe could be chosen'}: {cause}"
    is_stuck = verdict.has_failed or len(inquiry.choices.recipes) > 1
    return PlannedDocument(
        first_page=first,
        recipe=inquiry.choices.only_recipe,
        doubts=(PageDoubt(first, message),),
        fault=message if is_stuck else "",
    )


def _without_blank_ones(documents: Sequence[PlannedDocument], inquiry: Inquiry) -> list[PlannedDocument]:
    """Blank pages that would be asked about go to the document before, or at the start to the one after."""
    kept: list[PlannedDocument] = []
    for document in documents:
        is_blank = not any(each.has_text or each.is_unread for each in _pages(document, inquiry))
        if not (is_blank and inquiry.choices.asks(document.recipe)):
            kept.append(document if kept else replace(document, first_page=1))
        elif kept:
            kept[-1] = replace(kept[-1], last_page=document.last_page)
    return kept


def _checked(documents: list[PlannedDocument], inquiry: Inquiry) -> list[PlannedDocument]:
    for at, document in enumerate(documents):
        pages = [each for each in _pages(document, inquiry) if each.has_text]
        if not (pages and inquiry.choices.asks(document.recipe)) or document.doubts:
            continue
        documents[at] = _doubted(document, list(_missed_starts(pages, inquiry))[:1])
        if at and (doubts := list(_false_starts(document, documents[at - 1], pages[0], inquiry))[:1]):
            documents[at - 1 : at + 1] = [_doubted(each, doubts) for each in documents[at - 1 : at + 1]]
    return documents


def _missed_starts(pages: Sequence[Glimpse], inquiry: Inquiry) -> Iterator[PageDoubt]:
    title = pages[0].title
    for before, each in pairwise(pages):
        taken = f"page {each.page} was taken to go on from page {before.page}"
        if title and each.title and each.title[0] == title[0] and each.title[1] != title[1]:
            yield PageDoubt(each.page, f"{taken}, but has the number {each.title[1]}, not {title[1]}")
        if (mark := _own_mark(each, inquiry)) and mark[0] == 1:
            yield PageDoubt(each.page, f"{taken}, but is marked as page 1 of {mark[1]}")


def _false_starts(
    document: PlannedDocument, before: PlannedDocument, first: Glimpse, inquiry: Inquiry
) -> Iterator[PageDoubt]:
    taken = f"page {document.first_page} was taken to begin a document"
    # An invoice may be "page 2 of 3" after its cover letter.
    if (mark := _own_mark(first, inquiry)) and mark[0] > 1 and before.recipe == document.recipe:
        yield PageDoubt(first.page, f"{taken}, but is marked as page {mark[0]} of {mark[1]}")
    if inquiry.glimpses[before.last_page - 1].is_unread:
        yield PageDoubt(before.last_page, f"{taken}, but the page before it could not be read")


def _own_mark(glimpse: Glimpse, inquiry: Inquiry) -> tuple[int, int] | None:
    """A print run may number its pages straight through."""
    return None if glimpse.mark == (glimpse.page, len(inquiry.glimpses)) else glimpse.mark


def _pages(document: PlannedDocument, inquiry: Inquiry) -> Sequence[Glimpse]:
    return inquiry.glimpses[document.first_page - 1 : document.last_page]


def _doubted(document: PlannedDocument, doubts: Sequence[PageDoubt]) -> PlannedDocument:
    return replace(document, doubts=(*document.doubts, *doubts))
