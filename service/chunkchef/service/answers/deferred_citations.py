"""An answer's citations are worked out when someone asks for them.

They take several times the room of the answer and longer than verifying it, and most are never read.
"""

from collections.abc import Sequence

from msgspec import Struct, msgpack
from msgspec.structs import asdict

from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.merging import merge
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.options_pb2 import MergeOptions


class _CitedChunk(Struct, frozen=True, array_like=True):
    """The fields of a `ChunkAnswer` that citations need."""

    file: str
    chunk_index: int
    content: str | None
    packed_excerpt: bytes
    beginning: str


class _MergeInputs(Struct, frozen=True, array_like=True):
    """What an answer was merged from. Stored as it is: fields may only be added, at the end."""

    chunks: list[_CitedChunk]
    # A MergeOptions message.
    merge: bytes
    has_schema: bool


def pack_origins(answers: Sequence[ChunkAnswer], options: MergeOptions, schema: str) -> bytes:
    chunks = [
        _CitedChunk(it.file, it.chunk_index, it.content, it.packed_excerpt, it.beginning) for it in answers
    ]
    return msgpack.encode(_MergeInputs(chunks, options.SerializeToString(), bool(schema)))


def citations_from(packed_origins: bytes) -> bytes:
    """An Answer message with its citations alone."""
    origins = msgpack.decode(packed_origins, type=_MergeInputs)
    answers = [ChunkAnswer(**asdict(chunk)) for chunk in origins.chunks]
    # All that a schema changes in a merge's content is that its answers are taken for JSON.
    schema = "true" if origins.has_schema else ""
    merged = merge(answers, MergeOptions.FromString(origins.merge), schema, evidence=True)
    return Answer(citations=merged.evidence.citations).SerializeToString()
