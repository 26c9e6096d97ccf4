"""Documents made of given page texts, for the stages that come after reading."""

from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from chunkchef.service import reading
from chunkchef.service.chunking import Budget, cut
from chunkchef.service.documents import Page, TextFormat
from chunkchef.service.reading import outline
from chunkchef.service.reading.text.markdown import markdown_blocks


def document_of(*pages):
    """Each page is Markdown, as an OCR provider gives it."""
    read = [Page(number=number, blocks=markdown_blocks(text)) for number, text in enumerate(pages, 1)]
    return outline.document_of(read, TextFormat.MARKDOWN, is_printed=len(pages) > 1)


def read_text(name, text):
    """The document of a file with this name and text."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8")
        return read_file(path)


def read_file(path):
    """For a file that needs no OCR and no second worker."""
    return reading.assemble([reading.read(path, path.name, reading.ReadOptions())], {})


def chunks_of(document, budget):
    return cut(document, budget if isinstance(budget, Budget) else Budget(budget, budget))


def holding(chunks, text):
    """The texts of the chunks that hold it. There must be one."""
    found = [chunk.text for chunk in chunks if text in chunk.text]
    assert found
    return found


def trips(first, count):
    return [(f"Route {number}", f"{number}.5", number * 3) for number in range(first, first + count)]


def pipe_row(*cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def pipe_header(*names):
    return pipe_row(*names) + "\n" + "|---" * len(names) + "|"


def pipe_table(names, rows):
    return "\n".join([pipe_header(*names), *(pipe_row(*row) for row in rows)])


def rows_in(text):
    lines = [*text.split("\n"), ""]
    return [
        row[2:-2].split(" | ")
        for row, after in pairwise(lines)
        if row.startswith("| ") and not after.startswith("|---")
    ]
