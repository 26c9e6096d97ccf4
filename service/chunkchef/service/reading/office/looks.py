"""The settings of a run of text that change what a person reads."""

from typing import TypedDict

from chunkchef.service.reading import notation
from chunkchef.service.reading.symbol_fonts import symbols


class Look(TypedDict, total=False):
    """Only what a style or run sets itself, so that `outer | inner` is what holds for the inner one."""

    hidden: bool
    struck: bool
    raised: bool
    white: bool
    symbol_font: str
    # Something may lie behind the text: shading, a table's cell, a text box or a shape.
    backdrop: bool


def is_unseen(look: Look) -> bool:
    return look.get("hidden", False) or (look.get("white", False) and not look.get("backdrop"))


def shown(text: str, look: Look) -> str:
    if is_unseen(look):
        # White text still takes room, so it keeps its neighbours apart.
        return "" if look.get("hidden") or not text else " "
    if font := look.get("symbol_font"):
        text = symbols(text, font)
    if look.get("raised"):
        text = notation.raised(text)
    return notation.struck(text) if look.get("struck") else text
