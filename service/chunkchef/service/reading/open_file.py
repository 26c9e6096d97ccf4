"""A file while it is being read: where it is, its limits, and the pages and pictures found so far."""

import hashlib
import io
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from chunkchef.service.documents import Block, EncodingDoubt, Page, Picture, TextFormat
from chunkchef.service.errors import ChunkChefError, UnreadableError
from chunkchef.service.filetypes import FileType, detect
from chunkchef.service.limits import Limits
from chunkchef.service.reading.decoding import decode, encoding_of_text
from chunkchef.service.reading.picture_text import picture_mark
from chunkchef.service.reading.plain_blocks import joined
from chunkchef.service.reading.types import OcrNeed, Reading

# Modules of `reading`, each with a `read(opened)`.
READERS = {
    FileType.DOCX: "word.docx",
    FileType.DOC: "word.doc",
    FileType.ODT: "word.odt",
    FileType.RTF: "word.rtf",
    FileType.EPUB: "web.epub",
    FileType.XLSX: "sheets.xlsx",
    FileType.XLS: "sheets.xls",
    FileType.ODS: "sheets.ods",
    FileType.PPTX: "slides.pptx",
    FileType.PPT: "slides.ppt",
    FileType.ODP: "slides.odp",
    FileType.HTML: "web.html",
    FileType.XML: "text.xml",
    FileType.TEXT: "text.plain",
    FileType.EML: "mail.eml",
    FileType.MSG: "mail.msg",
    FileType.TNEF: "mail.winmail",
}

# Smaller pictures are icons, bullets, rules and logos. A scan of a single line of text is larger.
MIN_PICTURE_PIXELS = 15_000
MIN_PICTURE_SIDE_PX = 24
MIN_PICTURE_LENGTH_PX = 260


class OpenFile:
    def __init__(
        self,
        path: Path,
        name: str,
        file_type: FileType,
        limits: Limits,
        text_encoding: str = "",
        depth: int = 0,
    ) -> None:
        self.path = path
        # Where the document is within a binary Office file that embeds it.
        self.folder = ""
        self.name = name
        self.limits = limits
        self.format = TextFormat.MARKDOWN
        self.warnings: list[str] = []
        self.doubts: list[EncodingDoubt] = []
        self._text_encoding = text_encoding
        self._file_type = file_type
        self._depth = depth
        self._pages: list[Page] = []
        self._needs: dict[str, OcrNeed] = {}
        self._pictures: dict[str, str] = {}
        # Of the documents around this one, and of as many pages as are counted.
        self._text_size = 0
        self._counted_pages = 0

    def read(self, *, ocr_always: bool = False) -> Reading:
        kind = self._file_type
        reader = import_module(f"{__package__}.{READERS[kind]}")
        if ocr_always:
            self.warnings.append(f"this format ({kind}) has no picture of its pages, so it was read directly")
        try:
            reader.read(self)
        except (ChunkChefError, MemoryError):
            raise
        except Exception as error:  # A damaged file can make a parser raise anything.
            cause = str(error) or type(error).__name__
            raise UnreadableError(f"the {kind} file is truncated or damaged: {cause}") from error
        return Reading(
            file_type=kind,
            pages=tuple(self._pages),
            needs=tuple(self._needs.values()),
            format=self.format,
            warnings=tuple(dict.fromkeys(self.warnings)),
            doubts=tuple(dict.fromkeys(self.doubts)),
        )

    def decode(self, data: bytes) -> str:
        """The text of bytes whose encoding the file's format does not fix."""
        text, doubt = decode(data, self._text_encoding)
        self.doubts += filter(None, [doubt])
        return text

    def encoding_of(self, data: bytes) -> str:
        """For text that is decoded piece by piece."""
        encoding, doubt = encoding_of_text(data, self._text_encoding)
        self.doubts += filter(None, [doubt])
        return encoding

    def expect_pages(self, count: int) -> None:
        self.limits.check("max_pages", count, "too many pages")

    def expect_text(self, size: int) -> None:
        """Call before writing out what a file only describes, such as a row repeated a million times."""
        self.limits.check(
            "max_file_bytes", self._written_size() + size, "too many bytes of text when written out"
        )

    def add_page(self, blocks: list[Block], error: str = "") -> None:
        self.expect_pages(len(self._pages) + 1)
        self._pages.append(Page(number=len(self._pages) + 1, blocks=blocks, error=error))

    def picture(self, data: bytes) -> str:
        """What stands for a picture in the page being written: its mark, or "" if it can hold no text."""
        key = f"picture-{hashlib.sha256(data).hexdigest()[:20]}"
        if key not in self._pictures:
            self._pictures[key] = self._new_picture(key, data)
        return self._pictures[key]

    def embedded(self, data: bytes, name: str) -> list[Block]:
        """The blocks of a document inside this one, such as a worksheet in a letter."""
        import tempfile

        with tempfile.NamedTemporaryFile() as file:
            file.write(data)
            file.flush()
            path = Path(file.name)
            return self.inner_blocks(path, name, detect(path, name))

    def inner_blocks(self, path: Path, name: str, file_type: FileType, folder: str = "") -> list[Block]:
        self.limits.check("max_archive_depth", self._depth + 1, "documents are nested too deeply")
        if file_type not in READERS:
            self.warnings.append(f"the embedded object {name} ({file_type}) was not read")
            return []
        inner = OpenFile(path, name, file_type, self.limits, self._text_encoding, self._depth + 1)
        inner.folder, inner._text_size = folder, self._written_size()
        try:
            reading = inner.read()
        except UnreadableError as error:
            self.warnings.append(f"the embedded object {name} was not read: {error}")
            return []
        self._text_size = inner._written_size()
        self.doubts += reading.doubts
        self.warnings += [
            *reading.warnings,
            *(f"in {name}: {page.error}" for page in reading.pages if page.error),
        ]
        for need in reading.needs:
            self._needs.setdefault(need.key, replace(need, page=len(self._pages) + 1))
        blocks = joined(page.blocks for page in reading.pages)
        for block in blocks:
            for row in block.rows:
                # A citation's "B7" would be taken for a cell of the outer file.
                row.sheet_row = 0
        return blocks

    def _written_size(self) -> int:
        """A page is counted only once it matters, so a file's last page never is."""
        for page in self._pages[self._counted_pages :]:
            self._text_size += sum([len("".join(row.cells)) for block in page.blocks for row in block.rows])
            self._counted_pages += 1
        return self._text_size

    def _new_picture(self, key: str, data: bytes) -> str:
        from chunkchef.service.reading import metafile

        if drawing := metafile.contents(data):
            return "\n\n".join(filter(None, [drawing.text, *map(self.picture, drawing.bitmaps)]))
        media_type = _media_type_if_large(data)
        if not media_type:
            return ""
        picture = Picture(data=data, media_type=media_type)
        self._needs.setdefault(key, OcrNeed(key=key, page=len(self._pages) + 1, picture=picture))
        return picture_mark(key)


def _media_type_if_large(data: bytes) -> str:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP")) as image:
            short, long = sorted(image.size)
            media_type = image.get_format_mimetype() or ""
    except Image.DecompressionBombError:
        return "application/octet-stream"  # OCR reads it or names the limit.
    except (OSError, ValueError):
        return ""
    large = (
        short >= MIN_PICTURE_SIDE_PX and long >= MIN_PICTURE_LENGTH_PX and short * long >= MIN_PICTURE_PIXELS
    )
    return media_type if large else ""
