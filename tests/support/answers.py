"""Parts for merge, made by the real chunker and by models that read only the chunk they are sent."""

import json
from itertools import pairwise

from chunkchef.service.answers import Part, merge
from chunkchef.service.chunking import cut
from chunkchef.service.documents import Document, Page, TextFormat
from chunkchef.v1 import options_pb2


def line(cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def table(header, rows):
    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def rows_in(text):
    lines = [*text.split("\n"), ""]
    return [
        row[2:-2].split(" | ")
        for row, after in pairwise(lines)
        if row.startswith("| ") and not after.startswith("|---")
    ]


def chunked(text, budget, model, text_format=TextFormat.MARKDOWN):
    """`model` is given each chunk and returns its answer."""
    document = Document(format=text_format, pages=(Page(number=1, text=text),))
    return [
        Part(
            file="a",
            chunk_index=index,
            content=as_content(model(chunk)),
            shared_text=text[chunk.start : chunk.start + chunk.shared],
            chunk_text=chunk.text,
        )
        for index, chunk in enumerate(cut(document, budget))
    ]


def cut_at(header, rows, cuts, answers):
    """Each of `cuts` is the index of a row that ends one chunk and begins the next."""
    spans = zip([0, *cuts], [*cuts, len(rows) - 1], answers, strict=True)
    return [
        Part(
            file="a",
            chunk_index=index,
            content=as_content(answer),
            shared_text=line(rows[first]) if index else "",
            chunk_text=table(header, rows[first : last + 1]),
        )
        for index, (first, last, answer) in enumerate(spans)
    ]


def parts_of(*answers):
    return [Part(file="a", chunk_index=at, content=as_content(answer)) for at, answer in enumerate(answers)]


def as_content(answer):
    return answer if answer is None or isinstance(answer, str) else json.dumps(answer)


def merged(parts, schema="", **options):
    return merge(parts, options_pb2.MergeOptions(enabled=True, **options), as_content(schema))


def value_of(result):
    return json.loads(result.merged_json)


def conflicts_of(result):
    return {
        conflict.field: [(value.value, value.chunk_index) for value in conflict.values]
        for conflict in result.conflicts
    }
