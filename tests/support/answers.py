"""Answers for merge, from the real chunker and from models that read only the chunk they are sent."""

import json
from itertools import pairwise

from chunkchef.service.answers import ChunkAnswer, merge
from chunkchef.service.chunking import Chunk
from chunkchef.service.documents import Excerpt, RowsById
from chunkchef.v1 import options_pb2
from tests.support.texts import chunks_of, document_of, pipe_table


def answers_of(chunks, model):
    """`model` is given each chunk's text and returns its answer."""
    return [
        ChunkAnswer(
            file="a", chunk_index=at, content=as_content(model(chunk.text)), packed_excerpt=chunk.excerpt
        )
        for at, chunk in enumerate(chunks)
    ]


def chunked(text, budget, model):
    return answers_of(chunks_of(document_of(text), budget), model)


def cut_before(text, starts, answers):
    """Each of `starts` is the text of a cell or line with which a chunk begins."""
    index = RowsById(document_of(text).blocks)
    cuts = [0]
    for start in starts:
        cuts.append(next(row.id for row in index.rows.values() if row.id > cuts[-1] and start in row.cells))
    excerpts = [index.excerpt(range(*span)) for span in pairwise([*cuts, len(index.rows)])]
    given = iter(answers)
    return answers_of([Chunk(it.text(), it.pack()) for it in excerpts], lambda _: next(given))


def cut_table(header, chunks_rows, answers):
    """One table, of which each chunk has the given rows."""
    index = RowsById(document_of(pipe_table(header, [row for rows in chunks_rows for row in rows])).blocks)
    cuts = [1]
    for rows in chunks_rows:
        cuts.append(cuts[-1] + len(rows))
    excerpts = [index.excerpt(range(*span)) for span in pairwise(cuts)]
    given = iter(answers)
    return answers_of([Chunk(it.text(), it.pack()) for it in excerpts], lambda _: next(given))


def without_text(*answers):
    given = iter(answers)
    return answers_of([Chunk("", Excerpt([]).pack())] * len(answers), lambda _: next(given))


def as_content(answer):
    return answer if answer is None or isinstance(answer, str) else json.dumps(answer)


def merged(answers, schema="", evidence=False, **options):
    return merge(
        answers, options_pb2.MergeOptions(enabled=True, **options), as_content(schema), evidence=evidence
    )


def value_of(result):
    return json.loads(result.merged_json)


def conflicts_of(result):
    return {
        conflict.field: [(value.value, value.chunk_index) for value in conflict.values]
        for conflict in result.conflicts
    }
