"""DrawingML, which Word, Excel and PowerPoint share: shapes' text, tables, charts, diagrams and pictures."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation, plain_blocks
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.equations import OFFICE_MATH, office_math
from chunkchef.service.reading.office.number_formats import formatter
from chunkchef.service.reading.office.package import Element, PackagePart, local_name, whole_number
from chunkchef.service.reading.plain_blocks import joined, paragraphs
from chunkchef.service.reading.symbol_fonts import symbols

A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_RUN, _BREAK, _LINK = f"{A}r", f"{A}br", f"{A}hlinkClick"
_PARAGRAPH_SETTINGS, _RUN_SETTINGS = f"{A}pPr", f"{A}rPr"
MAX_FILE_NAME_CHARS = 260
_TRUE = ("1", "true")
# Programs fill in the description of a picture with the name of its file.
_FILE_NAME = re.compile(r"\.\w{3,4}$|[\\/]\S+[\\/]|^\S*$")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
_LETTERINGS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def shapes(elements: Iterable[Element], part: PackagePart) -> list[Block]:
    return joined(shape(element, part) for element in elements)


def shape(element: Element, part: PackagePart) -> list[Block]:
    """All that a drawing element and its descendants show."""
    if is_hidden(element):
        return []
    match local_name(element):
        case "txBody":
            return text_body(element, part)
        case "cNvPr" | "docPr":
            description = " ".join(element.get("descr", "").split())
            return [] if _FILE_NAME.search(description[-MAX_FILE_NAME_CHARS:]) else paragraphs(description)
        case "tbl":
            return _table(element, part)
        case "blip" | "imagedata":
            name = part.target(element.get(f"{R}embed") or element.get(f"{R}id"))
            return paragraphs(part.package.picture(name))
        case "chart" if name := part.target(element.get(f"{R}id")):
            return _chart(part.package.xml(name), part)
        case "relIds" if name := part.target(element.get(f"{R}dm")):
            return joined(text_body(body, part) for body in part.package.xml(name).iterfind(".//{*}pt/{*}t"))
        case "oleObj":
            return embedded(element, part) or shapes(element, part)
        case "AlternateContent":
            return next(filter(None, (shapes(choice, part) for choice in element)), [])
    return shapes(element, part)


def is_hidden(element: Element) -> bool:
    """A shape, picture or group has its settings in its first child."""
    settings = next(element[0].iterchildren("{*}cNvPr"), None) if len(element) else None
    return settings is not None and settings.get("hidden") in _TRUE


def embedded(element: Element, part: PackagePart) -> list[Block]:
    return embedded_part(part.target(element.get(f"{R}id")), part)


def embedded_part(name: str, part: PackagePart) -> list[Block]:
    return part.package.opened.embedded(part.package.read(name), posixpath.basename(name)) if name else []


def text_body(body: Element, part: PackagePart) -> list[Block]:
    blocks: list[Block] = []
    counts: Counter[int] = Counter()
    has_links = next(body.iter(_LINK), None) is not None
    for paragraph in body.iterchildren(f"{A}p"):
        depth, marker, text = 0, "", ""
        for child in paragraph:
            if child.tag != _PARAGRAPH_SETTINGS:
                text += _run(child)
                continue
            depth = whole_number(child.get("lvl"))
            for bullet in child:
                if bullet.tag == f"{A}buChar":
                    marker = notation.BULLET
                elif bullet.tag == f"{A}buAutoNum":
                    number = whole_number(bullet.get("startAt"), 1) + counts[depth]
                    marker = f"{notation.ordinal(number, _LETTERINGS.get(bullet.get('type', '')[:7], '1'))}."
                    counts = Counter({level: count for level, count in counts.items() if level <= depth})
                    counts[depth] += 1
        links = [part.address(link.get(f"{R}id")) for link in paragraph.iter(_LINK)] if has_links else []
        blocks += notation.paragraph(text, marker=marker, depth=depth, links=links)
    return blocks


def _run(run: Element) -> str:
    tag = run.tag
    if tag == _BREAK:
        return "\n"
    if tag != _RUN:
        if run.get("type") == "slidenum":
            return ""
        if (equation := next(run.iter(f"{OFFICE_MATH}oMathPara", f"{OFFICE_MATH}oMath"), None)) is not None:
            return office_math(equation)
    text, style = "", None
    for child in run.iter():
        if (tag := str(child.tag)) == _RUN_SETTINGS and child.getparent() is run:
            style = child
        elif tag.endswith("}t"):
            text += child.text or ""
    if style is None:
        return text
    # A run has one font for letters and one for private codes.
    if len(style) and (font := style.find(f"{A}latin" if text.isprintable() else f"{A}sym")) is not None:
        text = symbols(text, font.get("typeface", ""))
    if whole_number(style.get("baseline")) > 0:
        text = notation.raised(text)
    return text if style.get("strike", "noStrike") == "noStrike" else notation.struck(text)


def _table(table: Element, part: PackagePart) -> list[Block]:
    grid = CellGrid(part.package.opened)
    for number, row in enumerate(table.iterchildren(f"{A}tr")):
        for column, cell in enumerate(row.iterchildren(f"{A}tc")):
            if cell.get("hMerge") not in _TRUE and cell.get("vMerge") not in _TRUE:
                spans = whole_number(cell.get("rowSpan"), 1), whole_number(cell.get("gridSpan"), 1)
                grid.put_blocks(number, column, shapes(cell, part), *spans)
    return grid.as_table()


def _chart(chart: Element, part: PackagePart) -> list[Block]:
    """The chart's titles, and a table of the values that it last showed."""
    titles = [
        " ".join(text.text or "" for text in title.iter(f"{A}t", f"{_C}v"))
        for title in chart.iter(f"{_C}title")
    ]
    names: list[str] = []
    values: dict[tuple[int, str], dict[int, str]] = {}
    for column, series in enumerate(chart.iter(f"{_C}ser")):
        names.append(series.findtext(f"{_C}tx//{_C}v", "").strip())
        categories = _points(series, "cat") or _points(series, "xVal")
        for index, value in (_points(series, "val") or _points(series, "yVal")).items():
            values.setdefault((index, categories.get(index, "")), {})[column] = value
    part.package.opened.expect_text(len(values) * len(names))
    rows = [
        [key[1], *(values[key].get(column, "") for column in range(len(names)))] for key in sorted(values)
    ]
    return joined(map(paragraphs, titles)) + (plain_blocks.table(["", *names], rows) if rows else [])


def _points(series: Element, role: str) -> dict[int, str]:
    points: dict[int, str] = {}
    code = series.findtext(f"{_C}{role}//{_C}formatCode")
    for point in series.iterfind(f"{_C}{role}//{_C}pt"):
        index, text = whole_number(point.get("idx")), point.findtext(f"{_C}v") or ""
        if code and _NUMBER.fullmatch(text):
            text = formatter(code)(float(text))
        points[index] = f"{text} {points.get(index, '')}".strip()
    return points
