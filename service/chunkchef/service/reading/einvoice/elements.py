"""An e-invoice's XML elements, found by their local names, and the values that they state."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from lxml import etree

from chunkchef.service.errors import UnreadableError

_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})")
# CII writes 20260131. UBL and FatturaPA write 2026-01-31, which a time or a zone may follow.
_DATE = re.compile(r"([0-9]{4})-?([0-9]{2})-?([0-9]{2})(?:[-+TZ].*|[0-9]{4,6})?")
_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]+")
_SHOWN_CHARS = 40


class Stated(NamedTuple):
    value: str | Decimal
    # None if the value was worked out from several.
    element: Any = None


# An answer, or a part of one, with a `Stated` or None for each value.
Fields = dict[str, Any]


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def parse(data: bytes) -> "XmlNode":
    # A large tree is allowed for attachments in base64. No entity is expanded, so none can inflate it.
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True, remove_pis=True,
        huge_tree=True,
    )  # fmt: skip
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"the e-invoice is not well-formed XML: {error.msg}") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise UnreadableError("the e-invoice uses XML entities, which are not expanded")
    return XmlNode(root)


class XmlNode:
    """A path is local names between slashes, and `A|B` is either name. A missing node has no values."""

    def __init__(self, element: Any = None) -> None:
        self.element = element

    def __bool__(self) -> bool:
        return self.element is not None

    def all(self, path: str) -> list["XmlNode"]:
        found = [self.element] if self else []
        for step in filter(None, path.split("/")):
            tags = ["{*}" + name for name in step.split("|")]
            found = [child for parent in found for child in parent.iterchildren(*tags)]
        return [XmlNode(element) for element in found]

    def one(self, path: str) -> "XmlNode":
        return next(iter(self.all(path)), XmlNode())

    def attribute(self, name: str) -> str:
        return str(self.element.get(name, "")).strip() if self else ""

    def code(self, path: str = "") -> str:
        stated = self.text(path)
        return str(stated.value).upper() if stated else ""

    def text(self, path: str = "") -> Stated | None:
        """Of the first such element that is not empty."""
        texts = (Stated((node.element.text or "").strip(), node.element) for node in self.all(path))
        return next((stated for stated in texts if stated.value), None)

    def number(self, path: str = "") -> Stated | None:
        if not (stated := self.text(path)):
            return None
        if not _DECIMAL.fullmatch(str(stated.value)):
            raise _not_a("number", stated)
        return Stated(Decimal(stated.value), stated.element)

    def date(self, path: str) -> Stated | None:
        if not (stated := self.text(path)):
            return None
        if parts := _DATE.fullmatch(str(stated.value)):
            with suppress(ValueError):
                return Stated(date(*map(int, parts.groups())).isoformat(), stated.element)
        raise _not_a("date", stated)

    def iban(self, path: str) -> Stated | None:
        """The first account that has an IBAN's form."""
        accounts = (Stated("".join(node.code().split()), node.element) for node in self.all(path))
        return next((account for account in accounts if _IBAN.fullmatch(str(account.value))), None)

    def is_true(self, path: str) -> bool:
        return self.code(path) in ("TRUE", "1")


def _not_a(kind: str, stated: Stated) -> UnreadableError:
    place = f"{local_name(stated.element)} in line {stated.element.sourceline}"
    return UnreadableError(f"the e-invoice's {place} is not a {kind}: {str(stated.value)[:_SHOWN_CHARS]!r}")


def amount_of(stated: Stated | None) -> Decimal:
    return Decimal(stated.value if stated else 0)


def sum_of(amounts: Iterable[Stated | None]) -> Stated | None:
    given = [each for each in amounts if each]
    return Stated(sum(map(amount_of, given), Decimal(0))) if len(given) > 1 else next(iter(given), None)


def negated(stated: Stated | None) -> Stated | None:
    return stated and Stated(-amount_of(stated), stated.element)
