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
    groups = [root]
    # The open groups that are settings, or within one.
    settings = 0
    for token, word, _ in tokens:
        group = groups[-1]
        if token == OPEN:
            groups.append(etree.SubElement(group, "group"))
            settings += settings > 0
        elif token == CLOSE:
            groups.pop()
            settings -= settings > 0
            if not groups:
                break
            if group.tag == "group":
                # A group that only sets the font is no element.
                groups[-1][-1:] = list(group)
        elif token == TEXT:
            text = "".join(filter(str.isprintable, word))
            if settings:
                group.text = (group.text or "") + text.strip()
            else:
                etree.SubElement(group, f"{OFFICE_MATH}t").text = text
        elif word.startswith("m") and group.tag == "group":
            group.tag = OFFICE_MATH + word[1:]
            settings = settings or int(word.endswith(_NOT_TEXT))
    return office_math(root)
