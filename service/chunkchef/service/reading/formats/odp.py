"""OpenDocument presentations and drawings: a page for each slide, with its notes."""

from chunkchef.service.reading.markdown import heading, join_blocks

from chunkchef.service.reading.formats import prose
from chunkchef.service.reading.formats.draft import Draft
from chunkchef.service.reading.formats.opendocument import CONTENT, DRAW, PRESENTATION, Content
from chunkchef.service.reading.formats.package import Package

_MARGINS = ("header", "footer")


def read(draft: Draft) -> None:
    with Package(draft) as package:
        content = Content(package)
        root = package.xml(CONTENT)
        content.learn_styles(root)
        slides = list(root.iter(f"{DRAW}page"))
        draft.expect_pages(len(slides))
        margins = {
            entry.get(f"{PRESENTATION}name", ""): entry.text or ""
            for entry in root.iter(*(f"{PRESENTATION}{margin}-decl" for margin in _MARGINS))
        }
        for slide in slides:
            titles = [shape for shape in slide if shape.get(f"{PRESENTATION}class") == "title"]
            blocks = [
                heading(1, content.text(titles)),
                content.text(shape for shape in slide if shape not in titles),
                *(margins.get(slide.get(f"{PRESENTATION}use-{margin}-name", ""), "") for margin in _MARGINS),
                prose.speaker_notes(content.text(slide.iterfind(f"{PRESENTATION}notes/*"))),
            ]
            draft.add_page(join_blocks([*blocks, *content.remarks()]))
