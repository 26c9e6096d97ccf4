"""PowerPoint 97-2003 presentations (MS-PPT), whose tables are just groups of rectangles."""

import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from chunkchef.service.documents import Block
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office import compound_file, officeart
from chunkchef.service.reading.office.officeart import SHAPE, BinaryRecord, records
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import heading, joined, paragraphs, plain_text
from chunkchef.service.reading.slides.ppt_text import styled
from chunkchef.service.reading.symbol_fonts import symbol_font
from chunkchef.service.reading.types import PASSWORD_PROTECTED

_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_SLIDE_ATOM, _SLIDE_ENTRY, _SLIDE_LIST = 0x3EF, 0x3F3, 0xFF0
_SLIDES, _MASTERS, _NOTES = range(3)
_DOCUMENT = "PowerPoint Document"
# A file that is saved for PowerPoint 95 too has its newer form in here.
_DUAL_FOLDER = "PP97_DUALSTORAGE/"
_OBJECT, _OBJECT_REFERENCE, _PLACEHOLDER = 0xFC3, 0xBC1, 0xBC3
_SAVE_HEADER = b"\0\0\xf5\x0f\x1c\0\0\0"
_MASTER_FOOTER = 9
_TEXT_REFERENCE, _TEXT_HEADER, _WIDE_TEXT, _NARROW_TEXT, _STRING = 0xF9E, 0xF9F, 0xFA0, 0xFA8, 0xFBA
_MARGINS, _TAGS, _TAG_DATA, _COMMENT = 0xFD9, 0x1388, 0x138B, 0x2EE0
_COMMENT_TEXT = _LINK_ADDRESS = 1
_TEXT_STYLES, _FONT = 0xFA1, 0xFB7
_ACTION, _ACTION_ATOM, _LINK, _LINK_ID = 0xFF2, 0xFF3, 0xFD7, 0xFD3
# The flags that switch on a typed date, a header and a footer, which are numbered in this order.
_MARGIN_SETTINGS, _MARGIN_SWITCHES = 0xFDA, {0: 0x05, 1: 0x10, 2: 0x20}
_GROUP, _TEXT_BOX, _CHILD_ANCHOR, _ANCHOR = 0xF003, 0xF00D, 0xF00F, 0xF010
_TABLE_OPTION = 0x39F
_TITLES = (0, 6)
# Stands for the slide's number or the date.
_FIELD = "*"


class _ShapeText(NamedTuple):
    text: str
    is_title: bool = False
    links: tuple[str, ...] = ()

    def blocks(self) -> list[Block]:
        text = _lines(self.text)
        text = "" if text == _FIELD else notation.with_links(text, self.links)
        return heading(1, text) if self.is_title else paragraphs(text)


class _SlideEntry(NamedTuple):
    """A slide or notes page, with the texts of its placeholders."""

    slide_id: int
    location: int
    texts: list[_ShapeText]


def read(opened: OpenFile) -> None:
    with compound_file.opened(opened.path, opened.folder) as container:
        folder = _DUAL_FOLDER if container.has(f"{_DUAL_FOLDER}{_DOCUMENT}") else ""
        user = container.stream(f"{folder}Current User")
        if user[12:16] == _ENCRYPTED_TOKEN:
            raise UnreadableError(PASSWORD_PROTECTED)
        if container.has("PersistentStorage Directory") and not folder:
            raise UnreadableError("files of PowerPoint 95 cannot be read; save the file as pptx")
        stream = container.stream(folder + _DOCUMENT)
        pictures = container.stream(f"{folder}Pictures")
    # An embedded presentation does not say where its last save is.
    last_save = int.from_bytes(user[16:20], "little") or stream.rfind(_SAVE_HEADER)
    _Presentation(stream, last_save, pictures, opened).write()


class _Presentation:
    def __init__(self, stream: bytes, last_save: int, pictures: bytes, opened: OpenFile) -> None:
        self._stream = stream
        self._opened = opened
        self._picture_stream = pictures
        self._offsets = self._directory(last_save)
        self._document = self._stored(self._at(last_save).number(16))
        shared: dict[int, list[BinaryRecord]] = {
            officeart.PICTURE_ENTRY: [],
            _OBJECT: [],
            _FONT: [],
            _LINK: [],
        }
        for record in self._document.descendants(*shared):
            shared[record.kind].append(record)
        self._pictures = shared[officeart.PICTURE_ENTRY]
        # By id, until it is written: where an embedded object is stored.
        self._objects = {entry.number(8): entry.number(16) for entry in shared[_OBJECT]}
        self._symbol_fonts = {
            font.instance: symbol_font(_letters(font).partition("\0")[0]) for font in shared[_FONT]
        }
        self._links = {
            link_id.number(): _text(string)
            for link in shared[_LINK]
            for link_id in link.children(_LINK_ID)
            for string in link.children(_STRING)
            if string.instance == _LINK_ADDRESS
        }

    def write(self) -> None:
        slides = self._entries(_SLIDES)
        self._opened.expect_pages(len(slides))
        notes = {entry.slide_id: entry for entry in self._entries(_NOTES)}
        masters = {entry.slide_id: entry for entry in self._entries(_MASTERS)}
        shared = _margins(self._document)
        for entry in slides:
            slide = self._stored(entry.location)
            settings = next(slide.children(_SLIDE_ATOM))
            parts = self._drawing(slide, entry.texts)
            if master := masters.pop(settings.number(12), None):
                has_footer = _has_footer(slide) or _has_footer(self._document)
                shared += self._master_texts(self._stored(master.location), has_footer)
            if margins := dict.fromkeys([*shared, *_margins(slide)]):
                shown = set(map(plain_text, parts))
                parts += [paragraphs(text) for text in margins if text not in shown]
            if page := notes.get(settings.number(16)):
                parts.append(
                    notation.speaker_notes(joined(self._drawing(self._stored(page.location), page.texts)))
                )
            self._opened.add_page(joined([*parts, *_comments(slide)]))
            shared = []

    def _at(self, offset: int) -> BinaryRecord:
        return next(records(memoryview(self._stream)[offset:]))

    def _stored(self, location: int) -> BinaryRecord:
        return self._at(self._offsets[location])

    def _directory(self, save_offset: int) -> dict[int, int]:
        """Each save appends what changed, so the latest place of an object counts."""
        offsets: dict[int, int] = {}
        while save_offset > 0:
            save = self._at(save_offset)
            numbers = (number for (number,) in struct.iter_unpack("<I", self._at(save.number(12)).body))
            for run in numbers:
                first, count = run & 0xFFFFF, run >> 20
                for location, offset in zip(range(first, first + count), numbers, strict=False):
                    offsets.setdefault(location, offset)
            # Some saves name themselves as the one before.
            previous = save.number(8)
            save_offset = (
                previous if previous < save_offset else self._stream.rfind(_SAVE_HEADER, 0, save_offset)
            )
        return offsets

    def _entries(self, instance: int) -> list[_SlideEntry]:
        entries: list[_SlideEntry] = []
        for listing in self._document.children(_SLIDE_LIST):
            for record in listing.children() if listing.instance == instance else ():
                if record.kind == _SLIDE_ENTRY:
                    entries.append(_SlideEntry(record.number(12), record.number(), []))
                elif entries:
                    self._add_text(entries[-1].texts, record)
        return entries

    def _drawing(self, page: BinaryRecord, texts: Sequence[_ShapeText]) -> list[list[Block]]:
        """The blocks of each shape."""
        shapes = [blocks for group in page.descendants(_GROUP) for blocks in self._group(group, texts)]
        # A placeholder's text need not be referred to by a shape.
        return [*(blocks for blocks in map(_ShapeText.blocks, texts) if blocks not in shapes), *shapes]

    def _group(self, group: BinaryRecord, texts: Sequence[_ShapeText]) -> Iterator[list[Block]]:
        members = list(group.children(_GROUP, SHAPE))
        if members and members[0].options().get(_TABLE_OPTION, 0) & 1:
            yield self._table(list(group.descendants(SHAPE))[1:], texts)
            return
        for member in sorted(filterfalse(officeart.is_hidden, members), key=_box):
            if member.kind == _GROUP:
                yield from self._group(member, texts)
                continue
            yield self._shape_blocks(member, texts)
            if blocks := self._object(member):
                yield blocks
            elif entry := officeart.picture_entry(member, self._pictures):
                yield officeart.picture(entry, self._opened, self._picture_stream)

    def _object(self, shape: BinaryRecord) -> list[Block]:
        reference = next(shape.descendants(_OBJECT_REFERENCE), None) if self._objects else None
        location = self._objects.pop(reference.number(), 0) if reference else 0
        if location not in self._offsets:
            return []
        stored = self._stored(location)
        is_packed, body = stored.instance, stored.body
        data = officeart.unpacked(body[4:], stored.number(), self._opened) if is_packed else bytes(body)
        return self._opened.embedded(data, f"number {location}") if data else []

    def _table(self, shapes: Sequence[BinaryRecord], texts: Sequence[_ShapeText]) -> list[Block]:
        # The table's lines are shapes too, with no area.
        cells = [(box, shape) for shape in shapes if (box := _box(shape))[2] > box[0] and box[3] > box[1]]
        tops, lefts = (sorted({box[side] for box, _ in cells}) for side in (0, 1))
        grid = CellGrid(self._opened)
        for (top, left, bottom, right), shape in cells:
            row, column = bisect_left(tops, top), bisect_left(lefts, left)
            # Edges are rounded, so a cell may seem to reach a little into the next.
            rows = bisect_left(tops, bottom - (bottom - top) // 50 - 1) - row
            columns = bisect_left(lefts, right - (right - left) // 50 - 1) - column
            grid.put_blocks(row, column, self._shape_blocks(shape, texts), rows, columns)
        return grid.as_table()

    def _shape_blocks(self, shape: BinaryRecord, placeholders: Sequence[_ShapeText]) -> list[Block]:
        texts: list[_ShapeText] = []
        for box in shape.children(_TEXT_BOX):
            for record in box.children():
                if record.kind == _TEXT_REFERENCE:
                    texts += placeholders[record.number() : record.number() + 1]
                self._add_text(texts, record)
        return joined(map(_ShapeText.blocks, texts)) + paragraphs(officeart.word_art(shape))

    def _add_text(self, texts: list[_ShapeText], record: BinaryRecord) -> None:
        """A header opens a text, and says whether it is a title; its letters, styles and links may follow."""
        if record.kind == _TEXT_HEADER:
            texts.append(_ShapeText("", is_title=record.number() in _TITLES))
        elif not texts:
            return
        elif record.kind in (_WIDE_TEXT, _NARROW_TEXT):
            texts[-1] = texts[-1]._replace(text=_letters(record))
        elif record.kind == _TEXT_STYLES:
            texts[-1] = texts[-1]._replace(text=styled(texts[-1].text, record.body, self._symbol_fonts))
        elif record.kind == _ACTION:
            links = (self._links.get(action.number(4), "") for action in record.children(_ACTION_ATOM))
            texts[-1] = texts[-1]._replace(links=(*texts[-1].links, *links))

    def _master_texts(self, master: BinaryRecord, has_footer: bool) -> Iterator[str]:
        """What a master prints on its slides. Its other placeholders only prompt the author."""
        for shape in master.descendants(SHAPE):
            if all(has_footer and it.body[4] == _MASTER_FOOTER for it in shape.descendants(_PLACEHOLDER)):
                yield "\n\n".join(plain_text([block]) for block in self._shape_blocks(shape, ()))


def _box(shape: BinaryRecord) -> tuple[int, int, int, int]:
    """Top, left, bottom and right. A group's are those of its first shape."""
    anchor = next(shape.descendants(_CHILD_ANCHOR, _ANCHOR), None)
    if anchor is None:
        return 0, 0, 0, 0
    if len(anchor.body) < 16:
        top, left, right, bottom = struct.unpack_from("<4h", anchor.body)
    else:
        left, top, right, bottom = struct.unpack_from("<4i", anchor.body)
    return top, left, bottom, right


def _text(record: BinaryRecord) -> str:
    return _lines(_letters(record))


def _letters(record: BinaryRecord) -> str:
    return str(record.body, "latin-1" if record.kind == _NARROW_TEXT else "utf-16-le", "replace")


def _lines(text: str) -> str:
    return text.replace("\v", "\n").replace("\r", "\n\n").strip()


def _margins(page: BinaryRecord) -> list[str]:
    """A footer that is switched off keeps its text."""
    return [
        _text(string)
        for margins in page.children(_MARGINS)
        for settings in margins.children(_MARGIN_SETTINGS)
        for string in margins.children(_STRING)
        if settings.number(2) & (switch := _MARGIN_SWITCHES.get(string.instance, 0)) == switch
    ]


def _has_footer(page: BinaryRecord) -> bool:
    settings = (it for margins in page.children(_MARGINS) for it in margins.children(_MARGIN_SETTINGS))
    return any(it.number(2) & _MARGIN_SWITCHES[2] for it in settings)


def _comments(slide: BinaryRecord) -> Iterator[list[Block]]:
    for data in (data for tags in slide.children(_TAGS) for data in tags.descendants(_TAG_DATA)):
        for comment in data.children(_COMMENT):
            strings = comment.children(_STRING)
            yield from (
                notation.comment(paragraphs(_text(text)))
                for text in strings
                if text.instance == _COMMENT_TEXT
            )
