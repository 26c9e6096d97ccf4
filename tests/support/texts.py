"""Documents made of given page texts, for the stages that come after reading."""

from chunkchef.service.documents import Document, Page, TextFormat


def document_of(*pages, text_format=TextFormat.MARKDOWN):
    return Document(
        format=text_format,
        pages=tuple(Page(number=number, text=text) for number, text in enumerate(pages, 1)),
    )


def pipe_row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def pipe_header(*names):
    return pipe_row(*names) + "\n" + "|---" * len(names) + "|"


def pipe_table(names, rows):
    return "\n".join([pipe_header(*names), *(pipe_row(*row) for row in rows)])
