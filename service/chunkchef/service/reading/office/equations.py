"""Writes an equation on one line, with the brackets that its layout stood for: (a+b)/2, x^(n+1)."""

import re
from collections.abc import Callable

from chunkchef.service.reading.office.package import Element, local_name

OFFICE_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_ONE_TERM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|\([^()]*\)|\[[^\[\]]*\]|\S")
_DIVISION_SIGNS = ("÷", "/", ":", "∶")
_MATHML_NOT_SHOWN = ("annotation", "annotation-xml", "mphantom")


def office_math(element: Element) -> str:
    """Office's own markup (OMML), as in docx, pptx and RTF."""
    name = local_name(element)

    def part(wanted: str) -> str:
        return "".join(map(office_math, element.iterchildren(OFFICE_MATH + wanted)))

    def parts(wanted: str, separator: str) -> str:
        return separator.join(map(office_math, element.iterchildren(OFFICE_MATH + wanted)))

    def setting(wanted: str, default: str) -> str:
        found = element.find(f"{OFFICE_MATH}{name}Pr/{OFFICE_MATH}{wanted}")
        return default if found is None else found.get(f"{OFFICE_MATH}val", found.text or "")

    match name:
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "d":
            return setting("begChr", "(") + parts("e", setting("sepChr", "|")) + setting("endChr", ")")
        case "f" if setting("type", "") != "noBar":
            return _fraction(part("num"), part("den"))
        case "f":
            return f"{part('num')}; {part('den')}"
        case "sSub" | "sSup" | "sSubSup":
            return _scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return f"{_scripted('', part('sub'), part('sup'))} {part('e')}"
        case "limLow":
            return _scripted(part("e"), part("lim"), "")
        case "limUpp":
            return _scripted(part("e"), "", part("lim"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "nary":
            return f"{_scripted(setting('chr', '∫'), part('sub'), part('sup'))} {_term(part('e'))}"
        case "func":
            return f"{part('fName')} {_term(part('e'))}"
        case "acc":
            return _term(part("e")) + setting("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return _term(part("e")) + "\N{COMBINING OVERLINE}"
        case "m":
            return parts("mr", "; ")
        case "mr":
            return parts("e", ", ")
        case "eqArr":
            return parts("e", "; ")
        case "oMathPara":
            return parts("oMath", "\n")
    return _in_a_row(element, office_math)


def mathml(element: Element) -> str:
    """MathML, as in OpenDocument, HTML and EPUB."""
    name = local_name(element).rpartition(":")[2]
    if name in _MATHML_NOT_SHOWN:
        return ""
    if not len(element):
        return (element.text or "").strip() if name != "mspace" else " "
    if name in ("math", "mrow", "mstyle", "semantics", "mtd"):
        return _in_a_row(element, mathml)
    parts = list(map(mathml, element))
    first, second, third, *_ = *parts, "", ""
    match name:
        case "mfrac":
            return _fraction(first, second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return _scripted(first, second, third)
        case "msup" | "mover":
            return _scripted(first, "", second)
        case "msqrt":
            return _root("".join(parts), "")
        case "mroot":
            return _root(first, second)
        case "mfenced":
            return element.get("open", "(") + ",".join(parts) + element.get("close", ")")
        case "mtable":
            return "; ".join(parts)
        case "mtr":
            return ", ".join(parts)
    return "".join(parts)


def _in_a_row(element: Element, text_of: Callable[[Element], str]) -> str:
    """A fraction or power keeps apart from what touches it: 2 and ½ must not become 21/2, nor 6÷¾ 6÷3/4."""
    text, was_built_up = "", False
    for child in element:
        if piece := text_of(child):
            is_built_up = len(child) > 0 and any(sign in piece for sign in "/^_√")
            if local_name(child).rpartition(":")[2] in ("f", "mfrac") and text.rstrip().endswith(
                _DIVISION_SIGNS
            ):
                piece = f"({piece})"
            if (is_built_up or was_built_up) and text[-1:].isalnum() and piece[0].isalnum():
                text += " "
            text, was_built_up = text + piece, is_built_up
    return text


def _term(text: str) -> str:
    return text if not text or _ONE_TERM.fullmatch(text) else f"({text})"


def _fraction(above: str, below: str) -> str:
    return f"{_term(above)}/{_term(below)}"


def _scripted(base: str, lowered: str, raised: str) -> str:
    return _term(base) + (lowered and f"_{_term(lowered)}") + (raised and f"^{_term(raised)}")


def _root(radicand: str, degree: str) -> str:
    return f"{_term(radicand)}^(1/{_term(degree)})" if degree else f"√{_term(radicand)}"
