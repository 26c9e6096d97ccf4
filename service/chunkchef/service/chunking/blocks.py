"""What Markdown and HTML are made of."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Frame, Kind, Unit

MAX_LABEL_CHARS = 120

Splitter = Callable[[str, Unit], Iterable[Unit]]


class Heading(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    level: int
    frame: Frame


class Paragraph(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    # Its last lines without markup, one of which may label a table that follows.
    lines: Sequence[str] = ()
    split: Splitter = split_prose
    kind: Kind = Kind.BLOCK


class Row(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    kind: Kind = Kind.ROW
    first_cell: str = ""
    # The name of the group that may start here.
    label: str = ""
    split: Splitter | None = None


class Table(Struct, frozen=True, kw_only=True):
    start: int
    header_end: int
    end: int
    header: str
    # Equal for the parts of a table that runs over several pages.
    columns: str
    rows: Sequence[Row]
    closing: str = ""


Block = Heading | Paragraph | Table
