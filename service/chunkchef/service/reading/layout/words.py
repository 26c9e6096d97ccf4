"""What a page is laid out from. Any unit will do; the origin is the top left of the upright page."""

from msgspec import Struct


class Word(Struct, frozen=True, gc=False):
    """A word, or a phrase that OCR found in one piece. Its height is taken for the size of its type."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    bold: bool = False

    @property
    def em(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


# Left, top, right and bottom.
Box = tuple[float, float, float, float]
