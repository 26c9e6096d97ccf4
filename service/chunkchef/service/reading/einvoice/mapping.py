"""From an e-invoice's bytes to the `invoice` recipe's answers, with the element behind each value."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from msgspec import Raw, Struct, json

from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.einvoice import cii, fatturapa, ubl
from chunkchef.service.reading.einvoice.elements import Fields, Stated, XmlNode, local_name, parse

_FORMATS: dict[str, Callable[[XmlNode], list[Fields]]] = {
    "CrossIndustryInvoice": cii.invoices_in,
    "CrossIndustryDocument": cii.invoices_in,
    "Invoice": ubl.invoices_in,
    "CreditNote": ubl.invoices_in,
    "FatturaElettronica": fatturapa.invoices_in,
    "FatturaElettronicaSemplificata": fatturapa.invoices_in,
}
_SIGNS = re.compile(
    r"<(?:[\w.-]+:)?(?:CrossIndustry(?:Invoice|Document)|FatturaElettronica(?:Semplificata)?)[\s>]"
    r"|=\s*[\"']urn:oasis:names:specification:ubl:schema:xsd:(?:Invoice|CreditNote)-2"
)
_UBL_NAMESPACE = "{urn:oasis:names:specification:ubl:"
# Peppol's envelope.
_ENVELOPE = "StandardBusinessDocument"
_MARKUP = re.compile(
    r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<(?:[\w.-]+:)?([\w.-]+)(?:[\s/][^<>]*)?>([^<]*)", re.DOTALL
)
# A comment of a few pages may come before the root.
HEAD_CHARS = 64_000


class XmlQuote(Struct, frozen=True):
    text: str
    # In the XML's text, if that was given.
    span: tuple[int, int] | None = None


class EInvoice(Struct, frozen=True, kw_only=True):
    number: str
    total: Decimal
    # Equal for one invoice in two formats. A number alone may be that of another supplier or type too.
    identity: tuple[object, ...]
    # JSON, with the signs that the XML has.
    content: str
    # By field, such as `items[3].qty`. A value that was worked out from several has none.
    quotes: dict[str, XmlQuote]
    has_lines: bool
    # Its format's own rules make its lines and its payments add up to the cent, as EN 16931's do.
    has_exact_sums: bool
    # Every short text of the XML, mapped or not.
    texts: frozenset[str]


def may_be_e_invoice(text: str) -> bool:
    """Quick, and never false for one."""
    head = text[:HEAD_CHARS]
    return head.lstrip("\ufeff \t\r\n").startswith("<") and bool(_SIGNS.search(head))


def read_e_invoices(data: bytes, text: str = "") -> list[EInvoice]:
    """Empty for other XML. `text` is the same XML as a document has it, and gives the quotes their spans."""
    outer = parse(data)
    root = outer.one("Invoice|CreditNote") if local_name(outer.element) == _ENVELOPE else outer
    invoices_in = _FORMATS.get(local_name(root.element)) if root else None
    if not invoices_in or (
        invoices_in is ubl.invoices_in and not root.element.tag.startswith(_UBL_NAMESPACE)
    ):
        return []
    invoices = invoices_in(root)
    for name in ("number", "total"):
        if not (invoices and all(invoice[name] for invoice in invoices)):
            raise UnreadableError(f"the e-invoice has no {name}")
    spans = _spans(outer, text)
    texts = frozenset(each.strip() for each in root.element.itertext() if len(each) < HEAD_CHARS)
    return [
        EInvoice(
            number=invoice["number"].value,
            total=invoice["total"].value,
            identity=tuple(
                it and it.value for it in map(invoice.get, ("doc_type", "number", "date", "total"))
            ),
            content=json.encode(_plain(invoice)).decode(),
            quotes={
                field: XmlQuote(element.text.strip(), spans.get(element))
                for field, element in _elements(invoice, "")
            },
            has_lines=bool(invoice["items"]),
            has_exact_sums=invoices_in is not fatturapa.invoices_in,
            texts=texts,
        )
        for invoice in invoices
    ]


def _plain(value: Any) -> object:
    if isinstance(value, Stated):
        return Raw(format(value.value, "f")) if isinstance(value.value, Decimal) else value.value
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return None if value is None else [*map(_plain, value)]


def _elements(value: Any, field: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Stated):
        if value.element is not None and value.element.text:
            yield field, value.element
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _elements(each, f"{field}.{name}" if field else name)
    else:
        for at, each in enumerate(value or ()):
            yield from _elements(each, f"{field}[{at}]")


def _spans(root: XmlNode, text: str) -> dict[Any, tuple[int, int]]:
    """lxml knows only an element's line, so the text's start tags are counted off against the elements."""
    spans = {}
    tags = (tag for tag in _MARKUP.finditer(text) if not tag[0].startswith("<!"))
    for element, tag in zip(root.element.iter(), tags, strict=False):
        if tag[1] != local_name(element):
            break
        if inner := tag[2].strip():
            start = tag.start(2) + tag[2].index(inner)
            spans[element] = (start, start + len(inner))
    return spans
