r"""In RTF an equation has a group for each element of Office's markup: {\mf{\mnum 1}{\mden 2}}."""

from collections.abc import Iterator

from lxml import etree

from chunkchef.service.reading.office.equations import OFFICE_MATH, office_math
from chunkchef.service.reading.word.rtf_tokens import CLOSE, OPEN, TEXT

# These hold a setting as their text, or a picture of the equation for older programs.
_NOT_TEXT = ("Pr", "Pict")


def equation(tokens: Iterator[tuple[int, str, int | None]]) -> str:
    """Takes the tokens up to the end of the open group, and that too."""
    root = etree.Element(f"{OFFICE_MATH}oMath")
    # For each open group: its element, and whether that is a setting.
    # A group that only sets the font has its parent's.
    groups = [(root, False)]
    is_at_start = False
    for token, word, _ in tokens:
        element, is_setting = groups[-1]
        if token == OPEN:
            groups.append(groups[-1])
        elif token == CLOSE:
            groups.pop()
            if not groups:
                break
        elif token == TEXT:
            text = "".join(filter(str.isprintable, word))
            if is_setting:
                element.text = (element.text or "") + text.strip()
            else:
                etree.SubElement(element, f"{OFFICE_MATH}t").text = text
        elif is_at_start and word.startswith("m"):
            groups[-1] = (
                etree.SubElement(element, OFFICE_MATH + word[1:]),
                is_setting or word.endswith(_NOT_TEXT),
            )
        is_at_start = token == OPEN or (is_at_start and word == "*")
    return office_math(root)
