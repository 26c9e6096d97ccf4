"""OpenDocument text."""

from chunkchef.service.reading.formats import prose
from chunkchef.service.reading.formats.draft import Draft
from chunkchef.service.reading.formats.opendocument import CONTENT, OFFICE, Content
from chunkchef.service.reading.formats.package import Package


def read(draft: Draft) -> None:
    with Package(draft) as package:
        content = Content(package)
        headers, footers = content.margins("header"), content.margins("footer")
        root = package.xml(CONTENT)
        content.learn_styles(root)
        body = content.text(root.iterchildren(f"{OFFICE}body"))
        draft.add_page(prose.framed(headers, [body, *content.remarks()], footers))
