"""A reading while it is being written, with the rules that all these formats share."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path

from chunkchef.service.documents import Page, Picture, TextFormat
from chunkchef.service.errors import ChunkChefError, UnreadableError
from chunkchef.service.filetypes import FileType
from chunkchef.service.reading.assembly import picture_mark
from chunkchef.service.reading.types import OcrNeed, Reading, ReadOptions

# Smaller pictures are icons, bullets, rules and logos. A scan of a single line of text is larger.
MIN_PICTURE_PIXELS = 20_000
MIN_PICTURE_SIDE_PX = 24
MIN_PICTURE_LENGTH_PX = 260


class Draft:
    def __init__(self, path: Path, name: str, file_type: FileType, options: ReadOptions) -> None:
        self.path = path
        self.name = name
        self.limits = options.limits
        self.format = TextFormat.MARKDOWN
        self.warnings: list[str] = []
        self._file_type = file_type
        self._pages: list[Page] = []
        self._needs: dict[str, OcrNeed] = {}
        if options.ocr_always:
            self.warnings.append(
                f"a {file_type} file has no picture of its pages, so it was read without OCR"
            )

    def written_by(self, reader: Callable[["Draft"], None]) -> Reading:
        try:
            reader(self)
        except (ChunkChefError, MemoryError):
            raise
        except Exception as error:  # A damaged file can make a parser raise anything.
            cause = str(error) or type(error).__name__
            raise UnreadableError(f"the {self._file_type} file is truncated or damaged: {cause}") from error
        return Reading(
            file_type=self._file_type,
            pages=tuple(self._pages),
            needs=tuple(self._needs.values()),
            format=self.format,
            warnings=tuple(dict.fromkeys(self.warnings)),
        )

    def expect_pages(self, count: int) -> None:
        self.limits.check("max_pages", count, "too many pages")

    def add_page(self, text: str, error: str = "") -> None:
        self.expect_pages(len(self._pages) + 1)
        self._pages.append(Page(number=len(self._pages) + 1, text=text, error=error))

    def picture(self, data: bytes) -> str:
        """What stands for a picture in the page being written: its mark, or nothing if it cannot hold text."""
        key = f"picture-{hashlib.blake2b(data, digest_size=10).hexdigest()}"
        if key not in self._needs:
            media_type = _media_type_if_large(data)
            if not media_type:
                return ""
            picture = Picture(data=data, media_type=media_type)
            self._needs[key] = OcrNeed(key=key, page=len(self._pages) + 1, picture=picture)
        return picture_mark(key)


def _media_type_if_large(data: bytes) -> str:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as image:
            short, long = sorted(image.size)
            media_type = image.get_format_mimetype() or ""
    except Image.DecompressionBombError:
        return "application/octet-stream"  # OCR refuses it, naming the limit.
    except OSError:
        return ""
    large = (
        short >= MIN_PICTURE_SIDE_PX and long >= MIN_PICTURE_LENGTH_PX and short * long >= MIN_PICTURE_PIXELS
    )
    return media_type if large else ""
