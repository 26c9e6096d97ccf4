"""What lies over the cells of an xlsx or xlsb sheet. Both keep it in the same XML parts."""

import re
from collections.abc import Iterator, Sequence

from lxml import etree

from chunkchef.service.reading.building import plain_text
from chunkchef.service.reading.office import drawingml
from chunkchef.service.reading.office.package import PackagePart, refuse_entities, whole_number
from chunkchef.service.reading.sheets.sheet_page import Sheet, TickBox

USUAL_ROW_PX = 20
_TICK_BOX = re.compile(rb"""ObjectType=["'](?:Checkbox|Radio)""")
_ANCHOR_NUMBERS = 8


def add_drawings(sheet: Sheet, part: PackagePart, controls: Sequence[str] = ()) -> None:
    """`controls` are the names of the parts with the settings of the sheet's controls, in their order."""
    drawings = filter(_TICK_BOX.search, map(part.package.read, part.targets("vmlDrawing")))
    boxes = [box for vml in drawings for box in _tick_boxes(vml)]
    ticks = [
        settings.get("checked") == "Checked"
        for settings in map(part.package.xml, controls)
        if settings.get("objectType") in ("CheckBox", "Radio")
    ]
    # LibreOffice leaves the ticks out of the drawing.
    if len(ticks) == len(boxes) and not any(box.is_ticked for box in boxes):
        boxes = [box._replace(is_ticked=tick) for box, tick in zip(boxes, ticks, strict=True)]
    sheet.tick_boxes += boxes
    # Each box has a stand-in among the shapes.
    labels = {box.label for box in boxes}
    for drawing in part.parts("drawing"):
        blocks = drawingml.shape(drawing.xml(), drawing)
        sheet.extras += [block for block in blocks if plain_text([block]) not in labels]


def _tick_boxes(vml: bytes) -> Iterator[TickBox]:
    refuse_entities(vml)
    # Excel writes line breaks here as HTML does, which is not well-formed XML.
    root = etree.fromstring(vml.replace(b"<br>", b" "), etree.XMLParser(recover=True, resolve_entities=False))
    for shape in root.iter("{*}shape"):
        control = shape.find("{*}ClientData")
        if control is None or control.get("ObjectType") not in ("Checkbox", "Radio"):
            continue
        if "visibility:hidden" in shape.get("style", "").replace(" ", ""):
            continue
        anchor = [*map(whole_number, control.findtext("{*}Anchor", "").split(",")), *[0] * _ANCHOR_NUMBERS]
        left, _, top, _, _, _, bottom, bottom_px = anchor[:_ANCHOR_NUMBERS]
        label = "".join(str(text) for box in shape.iterchildren("{*}textbox") for text in box.itertext())
        is_ticked = control.findtext("{*}Checked", "").strip() == "1"
        yield TickBox(
            top + 1, bottom + 1, bottom_px / USUAL_ROW_PX, left + 1, is_ticked, " ".join(label.split())
        )
