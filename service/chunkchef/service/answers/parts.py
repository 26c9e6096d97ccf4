"""What merge is given."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from chunkchef.service.grounding.paths import Value
from chunkchef.v1 import result_pb2


class Part(Struct, frozen=True, kw_only=True):
    """One chunk's answer."""

    file: str
    chunk_index: int
    # None for a chunk that failed.
    content: str | None
    # The text that this chunk shares with the one before it.
    shared_text: str = ""
    disagreements: Sequence[result_pb2.Disagreement] = ()
    # What the model saw.
    chunk_text: str = ""

    def follows(self, other: "Part") -> bool:
        return self.file == other.file and self.chunk_index == other.chunk_index + 1


class Version(NamedTuple):
    """What one part says at some place of the answer."""

    value: Value
    part: Part
