"""XML, which stays as it is: no entity is expanded and nothing is fetched."""

import re
from xml.parsers import expat

from chunkchef.service.documents import TextFormat
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.text.decoding import decode

_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&#(\d{1,7});|&#x([0-9a-fA-F]{1,6});", re.DOTALL)
_FIRST_LETTER_PAST_ASCII, _LAST_CHARACTER = 0xA1, 0x10FFFF


def read(opened: OpenFile) -> None:
    text = decode(opened.path.read_bytes(), opened.warnings).strip().strip("\ufeff\0\x1a")
    if _ends_early(text):
        raise UnreadableError("the XML file is truncated: it ends before its last element is closed")
    opened.format = TextFormat.XML
    opened.add_page(_REFERENCE.sub(_letter, text) if "&#" in text else text)


def _ends_early(text: str) -> bool:
    """Other faults, such as a bare ampersand, cost no data and do not trouble a model."""
    parser = expat.ParserCreate()
    if "<!ENTITY" in text:
        # With a default handler, expat leaves entities unexpanded.
        parser.DefaultHandler = len
    try:
        parser.Parse(text, False)
    except expat.ExpatError:
        return False
    try:
        parser.Parse("", True)
    except expat.ExpatError:
        return True
    return False


def _letter(reference: re.Match[str]) -> str:
    """Writes M&#252;ller as Müller, as it will stand in an answer."""
    code = int(reference[1] or 0) or int(reference[2] or "0", 16)
    is_letter = _FIRST_LETTER_PAST_ASCII <= code <= _LAST_CHARACTER and chr(code).isprintable()
    return chr(code) if is_letter else reference[0]
