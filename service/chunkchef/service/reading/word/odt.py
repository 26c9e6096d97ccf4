"""OpenDocument text."""

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.opendocument import CONTENT, OFFICE, Content
from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.open_file import OpenFile


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        content = Content(package)
        headers, footers = content.margins("header"), content.margins("footer")
        root = package.xml(CONTENT)
        content.learn_styles(root)
        body = content.text(root.iterchildren(f"{OFFICE}body"))
        opened.add_page(notation.framed(headers, [body, *content.remarks()], footers))
