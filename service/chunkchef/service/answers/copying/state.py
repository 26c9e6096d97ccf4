"""What copying is given, and what it gives back."""

from collections.abc import Mapping

from msgspec import Struct

from chunkchef.service.documents import Excerpt


class CopySubject(Struct, frozen=True, kw_only=True):
    """One prompt, to be asked of one file."""

    prompt: str
    schema: str
    # Those of all its chunks, in order.
    packed_excerpts: tuple[bytes, ...]
    # The document's beginning, which shows how it writes numbers and dates.
    beginning: str = ""


class SampleAnswer(Struct, frozen=True, kw_only=True):
    """A model's mended answer to a sample or to leftover rows. Stored as it is: fields may only be added."""

    packed_excerpt: bytes
    # None if the call failed.
    content: str | None
    # The ids of the rows that follow-ups asked about.
    followed_up: frozenset[int] = frozenset()
    # The fields on which consensus runs disagreed.
    disputed: tuple[str, ...] = ()


class ComposedChunk(Struct, frozen=True, kw_only=True):
    """The answer to one chunk, made of copied records and of the model's own."""

    content: str
    rows_copied: int
    # For a sample's position and one of its disputed fields: where that field is in `content`.
    disputed: Mapping[tuple[int, str], str] = {}


class CopyStep(Struct, frozen=True, kw_only=True):
    # To be asked side by side before the next step. There are none after the last.
    samples: tuple[Excerpt, ...] = ()
    # The long tables' column names. Files that agree in them can learn from each other.
    tables: tuple[str, ...] = ()
    # After the last step, by the chunks' positions. The other chunks are asked as usual.
    composed: Mapping[int, ComposedChunk] = {}
