"""An answer in three parts, so that a list reads no citations, nor the content of one that is too large."""

from typing import Final

from msgspec import Struct

from chunkchef.v1.answer_pb2 import Answer

BODY_FIELDS: Final = ("content", "unmerged", "findings", "warnings", "corrections")


class PackedAnswer(Struct, frozen=True, kw_only=True):
    """Columns of the answers table. Each part is an Answer message, and joined they parse as the whole."""

    state: int
    # False for the text of a job that only reads, and for a file that never reached the model.
    was_asked: bool
    head: bytes
    body: bytes
    citations: bytes
    # Where `citations` is empty: what they can be worked out from, by `deferred_citations`.
    origins: bytes = b""


def pack(answer: Answer, *, was_asked: bool, origins: bytes = b"") -> PackedAnswer:
    fields = {field.name: value for field, value in answer.ListFields()}
    body = Answer(**{name: fields.pop(name, None) for name in BODY_FIELDS})
    citations = Answer(citations=fields.pop("citations", None))
    return PackedAnswer(
        state=fields.pop("state"),
        was_asked=was_asked,
        head=Answer(**fields).SerializeToString(),
        body=body.SerializeToString(),
        citations=citations.SerializeToString(),
        origins=origins,
    )
