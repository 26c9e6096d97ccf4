"""What the parsers hand to the packer: the stretches of text between which a cut may fall."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

from msgspec import Struct


class Kind(Enum):
    # A table row or a small record: never cut.
    ROW = auto()
    # Anything else that can be read on its own.
    BLOCK = auto()
    # A heading, label or opening tag, which belongs with what follows.
    LEAD = auto()
    # A table's header, which belongs with its first row whatever that costs.
    HEADER = auto()
    # A closing tag, which belongs with what came before.
    TAIL = auto()


class Frame(Struct, frozen=True, kw_only=True):
    """Something that a unit stands under, as it is repeated at the start of a chunk."""

    opening: str = ""
    # The part between `opening` and `ending`, which is shortened if the budget demands it.
    words: str = ""
    ending: str = "\n"


Context = tuple[Frame, ...]


class Unit(Struct, frozen=True, kw_only=True):
    kind: Kind
    start: int
    end: int
    # What goes before a chunk that starts with this unit, and after one that ends with it.
    context: Context = ()
    closing: str = ""
    # Gives the smaller units that this one is made of, should it be too large.
    split: "Callable[[str, Unit], Iterable[Unit]] | None" = None


def render(context: Context, max_chars: int | None = None) -> str:
    return "".join([frame.opening + _shortened(frame.words, max_chars) + frame.ending for frame in context])


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the white space at its ends."""
    part = text[start:end]
    return end - len(part.lstrip()), start + len(part.rstrip())


def _shortened(words: str, max_chars: int | None) -> str:
    return words if max_chars is None or len(words) <= max_chars else words[:max_chars] + "…"
