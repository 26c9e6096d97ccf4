import chardet

from chunkchef.service.documents import TextFormat
from chunkchef.service.reading.formats.draft import Draft


def read(draft: Draft) -> None:
    data = draft.path.read_bytes()
    draft.format = TextFormat.TEXT
    draft.add_page(data.decode(chardet.detect(data)["encoding"] or "utf-8").strip())
