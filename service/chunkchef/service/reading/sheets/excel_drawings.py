"""What lies over the cells of an xlsx or xlsb sheet. Both keep it in the same XML parts."""

import re
from collections.abc import Iterator, Mapping

from lxml import etree

from chunkchef.service.reading.office import active_x, drawingml
from chunkchef.service.reading.office.package import Element, PackagePart, refuse_entities, whole_number
from chunkchef.service.reading.plain_blocks import plain_text
from chunkchef.service.reading.sheets.sheet_page import Sheet, TickBox

USUAL_ROW_PX = 20
# "Pict" is an ActiveX control.
_CONTROL = re.compile(rb"""ObjectType=["'](?:Checkbox|Radio|Pict)""")
_SHAPE_ID = "{urn:schemas-microsoft-com:office:office}spid"
_ANCHOR_NUMBERS = 8


def add_drawings(sheet: Sheet, part: PackagePart, controls: Mapping[str, str]) -> None:
    """`controls` give, by their shapes' numbers, the ids of the parts with the controls' settings."""
    boxes: list[TickBox] = []
    for vml in filter(_CONTROL.search, map(part.package.read, part.targets("vmlDrawing"))):
        for shape, kind, box in _shown_shapes(vml):
            number = (shape.get(_SHAPE_ID) or shape.get("id", "")).rpartition("_s")[2]
            if kind in ("Checkbox", "Radio"):
                boxes.append(box)
            elif kind == "Pict":
                sheet.add_to_cell(box.row, box.column, active_x.shown_by(part, controls.get(number)))
    ticks = [
        settings.get("checked") == "Checked"
        for settings in map(part.package.xml, filter(None, map(part.target, controls.values())))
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


def _shown_shapes(vml: bytes) -> Iterator[tuple[Element, str, TickBox]]:
    """Each with its kind, and what it would be as a tick box."""
    refuse_entities(vml)
    # Excel writes line breaks here as HTML does, which is not well-formed XML.
    root = etree.fromstring(vml.replace(b"<br>", b" "), etree.XMLParser(recover=True, resolve_entities=False))
    for shape in root.iter("{*}shape"):
        control = shape.find("{*}ClientData")
        if control is None or "visibility:hidden" in shape.get("style", "").replace(" ", ""):
            continue
        anchor = [*map(whole_number, control.findtext("{*}Anchor", "").split(",")), *[0] * _ANCHOR_NUMBERS]
        left, _, top, _, _, _, bottom, bottom_px = anchor[:_ANCHOR_NUMBERS]
        label = "".join(str(text) for box in shape.iterchildren("{*}textbox") for text in box.itertext())
        is_ticked = control.findtext("{*}Checked", "").strip() == "1"
        box = TickBox(
            top + 1, bottom + 1, bottom_px / USUAL_ROW_PX, left + 1, is_ticked, " ".join(label.split())
        )
        yield shape, control.get("ObjectType", ""), box
