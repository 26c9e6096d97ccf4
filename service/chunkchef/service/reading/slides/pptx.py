"""PowerPoint presentations: a page for each slide, with its notes and comments."""

from collections.abc import Iterator

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation
from chunkchef.service.reading.office import drawingml
from chunkchef.service.reading.office.drawingml import A, R
from chunkchef.service.reading.office.package import Element, Package, PackagePart, whole_number
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import heading, joined, paragraphs, plain_text

_P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_TITLES = ("title", "ctrTitle")
_FOOTERS = ("ftr", "dt")


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        presentation = package.main_part()
        slides = presentation.xml().findall(f"{_P}sldIdLst/{_P}sldId")
        opened.expect_pages(len(slides))
        seen_templates: set[str] = set()
        for number, slide in enumerate(slides, 1):
            if name := presentation.target(slide.get(f"{R}id")):
                part = PackagePart(package, name)
                root = part.xml()
                template = _template_text(part, root, seen_templates)
                opened.add_page(joined([*_slide(part, root), *template, *_remarks(part)]))
            else:
                opened.add_page([], f"slide {number} is missing from the file")


def _slide(part: PackagePart, root: Element) -> Iterator[list[Block]]:
    for shape in sorted(root.iterfind(f"{_P}cSld/{_P}spTree/*"), key=_reading_order):
        blocks = drawingml.shape(shape, part)
        yield heading(1, plain_text(blocks)) if _placeholder(shape) in _TITLES else blocks
    yield drawingml.shapes(root.iterfind(f"{_P}cSld/{_P}bg"), part)


def _template_text(part: PackagePart, root: Element, seen: set[str]) -> Iterator[list[Block]]:
    """What a layout or master prints on its slides, given with the first of them."""
    if root.get("showMasterSp") in ("0", "false"):
        return
    # A master refers to all of its layouts, used or not.
    for name in part.targets("slideLayout" if root.tag == f"{_P}sld" else "slideMaster"):
        if name not in seen:
            seen.add(name)
            template = PackagePart(part.package, name)
            own = template.xml()
            for shape in own.iter(f"{_P}sp"):
                if not _placeholder(shape) and not drawingml.is_hidden(shape):
                    yield drawingml.shapes(shape.iterchildren(f"{_P}txBody"), template)
            yield from _template_text(template, own, seen)


def _remarks(slide: PackagePart) -> Iterator[list[Block]]:
    for notes in slide.parts("notesSlide"):
        shapes = (shape for shape in notes.xml().iter(f"{_P}sp") if _placeholder(shape) not in _FOOTERS)
        yield notation.speaker_notes(drawingml.shapes(shapes, notes))
    for comments in slide.parts("comments"):
        for body in comments.xml().iter(f"{_P}text", "{*}txBody"):
            yield notation.comment(drawingml.text_body(body, comments) or paragraphs(body.text or ""))


def _placeholder(shape: Element) -> str:
    """A shape has its settings in its first child."""
    placeholder = next(shape[0].iter(f"{_P}ph"), None) if len(shape) else None
    return "" if placeholder is None else placeholder.get("type", "body")


def _reading_order(shape: Element) -> tuple[int, int, int]:
    """The title, then from the top down. A placeholder with no place of its own is the main text."""
    role = _placeholder(shape)
    rank = 0 if role in _TITLES else 2 if role in _FOOTERS else 1
    corner = next(shape.iter(f"{A}off"), None)
    return (
        (rank, 0, 0)
        if corner is None
        else (rank, whole_number(corner.get("y")), whole_number(corner.get("x")))
    )
