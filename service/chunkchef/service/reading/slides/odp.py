"""OpenDocument presentations and drawings: a page for each slide, with its notes."""

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.opendocument import CONTENT, OpenDocumentReader
from chunkchef.service.reading.office.opendocument_styles import DRAW, PRESENTATION
from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import heading, joined, paragraphs, plain_text

_MARGINS = ("header", "footer")


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        content = OpenDocumentReader(package)
        root = package.xml(CONTENT)
        content.learn_styles(root)
        slides = list(root.iter(f"{DRAW}page"))
        opened.expect_pages(len(slides))
        margins = {
            entry.get(f"{PRESENTATION}name", ""): entry.text or ""
            for entry in root.iter(*(f"{PRESENTATION}{margin}-decl" for margin in _MARGINS))
        }
        seen_masters: set[str] = set()
        for slide in slides:
            master = slide.get(f"{DRAW}master-page-name", "")
            printed = [] if master in seen_masters else content.master_shapes(master)
            seen_masters.add(master)
            titles = [shape for shape in slide if shape.get(f"{PRESENTATION}class") == "title"]
            blocks = [
                heading(1, plain_text(content.blocks(titles))),
                content.blocks(shape for shape in slide if shape not in titles),
                content.blocks(shape for shape in printed if "".join(map(str, shape.itertext())).strip()),
                *(
                    paragraphs(margins.get(slide.get(f"{PRESENTATION}use-{margin}-name", ""), ""))
                    for margin in _MARGINS
                ),
                notation.speaker_notes(content.blocks(slide.iterfind(f"{PRESENTATION}notes/*"))),
            ]
            opened.add_page(joined(blocks) + content.remarks())
