"""OpenDocument text."""

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.opendocument import CONTENT, OpenDocumentReader
from chunkchef.service.reading.office.opendocument_styles import OFFICE
from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.open_file import OpenFile


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        content = OpenDocumentReader(package)
        headers, footers = content.margins("header"), content.margins("footer")
        root = package.xml(CONTENT)
        content.learn_styles(root)
        body = content.blocks(root.iterchildren(f"{OFFICE}body"))
        opened.add_page(notation.between_margins(headers, body + content.remarks(), footers))
