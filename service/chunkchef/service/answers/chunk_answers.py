"""What merge is given: each chunk's answer, with the excerpt that it was read from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from chunkchef.service.answers.unwrapping import Parsed, parse
from chunkchef.service.answers.values import NotJsonError
from chunkchef.service.answers.verification import Verification
from chunkchef.service.documents import Block, Excerpt, Row
from chunkchef.service.grounding import Grounding, ground
from chunkchef.service.grounding.paths import Path, Value
from chunkchef.v1 import result_pb2


@dataclass(kw_only=True, eq=False)
class ChunkAnswer:
    """It is parsed and grounded when that is first needed, and only once."""

    file: str
    chunk_index: int
    # None for a chunk that failed.
    content: str | None
    packed_excerpt: bytes
    # The document's beginning, which shows how it writes numbers and dates.
    beginning: str = ""
    disagreements: Sequence[result_pb2.Disagreement] = ()
    verification: Verification = field(default_factory=Verification)

    @cached_property
    def parsed(self) -> Parsed | None:
        """None if the chunk failed or its answer is not JSON."""
        try:
            return None if self.content is None else parse(self.content)
        except NotJsonError:
            return None

    def excerpt(self) -> Excerpt:
        """It is not kept, since it takes ten times the room of its text."""
        return Excerpt.unpack(self.packed_excerpt)

    @cached_property
    def repeated(self) -> dict[int, Row]:
        """By their ids, the headings, labels and headers that the chunk only repeats."""
        excerpt = self.excerpt()
        return {row.id: row for block in excerpt.blocks for row in block.rows if row.id in excerpt.repeated}

    @cached_property
    def grounding(self) -> Grounding:
        return ground(self.parsed.value if self.parsed else None, self.excerpt(), self.beginning)

    def forget(self) -> None:
        """Frees what was worked out, which takes many times the room of the content."""
        for name in ("parsed", "grounding"):
            vars(self).pop(name, None)

    def follows(self, other: "ChunkAnswer") -> bool:
        return self.file == other.file and self.chunk_index == other.chunk_index + 1


class Version(Struct, frozen=True, gc=False):
    """What one chunk's answer says at one path of it."""

    value: Value
    answer: ChunkAnswer
    path: Path = ()
    # 0 in the first copy of a record that `dedupeBy` collapsed, 1 in the second, and so on.
    duplicate: int = 0

    def child(self, step: str | int) -> "Version":
        return Version(self.value[step], self.answer, (*self.path, step), self.duplicate)

    def rows(self) -> list[tuple[Block, Row]]:
        """Of an array's element: the rows that print its own scalars, its main row first."""
        return self.answer.grounding.rows_of(self.path)


# The versions of one record, in the order of the chunks.
Versions = list[Version]
# In the merged answer's order: each of its paths whose value was taken whole from one chunk's answer.
Moves = list[tuple[Path, Version]]
