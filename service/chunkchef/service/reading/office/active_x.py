"""What an ActiveX check box, option button or text box shows (MS-OFORMS), in docx and xlsx."""

import io

import olefile

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.drawingml import R
from chunkchef.service.reading.office.package import PackagePart

_AX = "{http://schemas.microsoft.com/office/2006/activeX}"
# The class ids of text boxes and drop-down lists; of check boxes, option buttons and toggle buttons.
_TEXT_CLASSES, _TICK_CLASSES = ("{8BD21D10", "{8BD21D30"), ("{8BD21D40", "{8BD21D50", "{8BD21D60")
_CLASS_ID_BYTES, _HEADER_BYTES, _SIZE_BYTES = 16, 12, 8
# For each bit of the header's mask: the bytes of that setting, which is stored only if the bit is set.
_SETTING_BYTES = (
    4, 4, 4, 4, 1, 1, 1, 1, 0, 2, 4, 2, 2, 2, 2, 2, 1, 1, 1, 0, 1, 1, 4, 4, 4, 4, 4, 2, 2, 2, 0, 0, 4,
)  # fmt: skip
_SIZE, _PASSWORD_SIGN, _VALUE, _CAPTION = 8, 9, 22, 23
_ONE_BYTE_TEXT = 1 << 31


def shown_by(holder: PackagePart, relation_id: str | None) -> str:
    """Empty for any other kind of control."""
    if not (name := holder.target(relation_id)):
        return ""
    part = PackagePart(holder.package, name)
    root = part.xml()
    kind = root.get(f"{_AX}classid", "").upper()
    if not kind.startswith(_TEXT_CLASSES + _TICK_CLASSES):
        return ""
    named = {setting.get(f"{_AX}name"): setting.get(f"{_AX}value", "") for setting in root}
    value, caption = named.get("Value", ""), named.get("Caption", "")
    if binary := part.target(root.get(f"{R}id")):
        value, caption = _value_and_caption(_settings(part.package.read(binary)))
    return notation.checkbox(value == "1") + caption if kind.startswith(_TICK_CLASSES) else value


def _settings(data: bytes) -> bytes:
    """Word keeps them in a compound file, and Excel after the class id."""
    if not data.startswith(olefile.MAGIC):
        return data[_CLASS_ID_BYTES:]
    with olefile.OleFileIO(io.BytesIO(data)) as container:  # type: ignore[no-untyped-call]
        return bytes(container.openstream("contents").read()) if container.exists("contents") else b""


def _value_and_caption(data: bytes) -> tuple[str, str]:
    mask, position, numbers = int.from_bytes(data[4:_HEADER_BYTES], "little"), _HEADER_BYTES, {}
    for bit, size in enumerate(_SETTING_BYTES):
        if size and mask >> bit & 1:
            position += -position % size
            numbers[bit] = int.from_bytes(data[position : position + size], "little")
            position += size
    # The control's size and its texts follow. Among the numbers, a text has only its length.
    position += -position % 4 + _SIZE_BYTES * (mask >> _SIZE & 1)
    texts = []
    for length in (numbers.get(_VALUE, 0), numbers.get(_CAPTION, 0)):
        size, encoding = length % _ONE_BYTE_TEXT, "latin-1" if length & _ONE_BYTE_TEXT else "utf-16-le"
        texts.append(data[position : position + size].decode(encoding, "replace"))
        position += size + -size % 4
    return "" if numbers.get(_PASSWORD_SIGN) else texts[0], texts[1]
