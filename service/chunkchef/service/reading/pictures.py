"""Picture files, and the pictures of pages that OCR and people look at."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path

from PIL import Image, ImageOps, TiffImagePlugin

from chunkchef.service.documents import Page, Picture
from chunkchef.service.errors import ChunkChefError, UnreadableError
from chunkchef.service.filetypes import FileType, detect
from chunkchef.service.limits import Limits
from chunkchef.service.reading.types import OcrNeed, Reading, ReadOptions

# Some of Pillow's other formats run outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP", "HEIF", "AVIF", "JPEG2000", "DIB", "ICO")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
# Up to here an animation may be a slide show.
_MOST_FRAMES_READ = 12
_SUBFILE_TYPE_TAG, _THUMBNAIL_OR_MASK = 254, 0b101
_FAX_PIXEL_ASPECTS = (1.2, 4.5)
_LIGHT_INK = 200
_DAMAGED = "the picture is truncated or damaged"

_PAPER_ASPECT = math.sqrt(2)
_SHOWN_PIXELS = 3_000_000
_PROVIDER_PIXELS = 4_000_000
_LONGEST_SIDE_PX = 8_000
_SHORTEST_PROVIDER_SIDE_PX = 32
# The strictest provider takes 5 MB, counted in base64.
_MOST_JPEG_BYTES = 3_700_000
_JPEG_QUALITIES = (90, 70, 40)


def read_picture(path: Path, options: ReadOptions) -> Reading:
    """One need for each page. No pixel is decoded yet."""
    pages: list[Page] = []
    notes: tuple[str, ...] = ()
    try:
        with _opened(path) as image:
            for number in _turning_pages(image, options.limits):
                pages.append(Page(number=number))
            if _is_film(image):
                notes = ("the picture is an animation; only its first frame was read",)
    except UnreadableError:
        if not pages:
            raise
        number = len(pages) + 1
        pages.append(Page(number=number, error=f"page {number} and any after it are lost: {_DAMAGED}"))
    needs = tuple(OcrNeed(key=f"page-{page.number}", page=page.number) for page in pages if not page.error)
    return Reading(file_type=FileType.PICTURE, pages=tuple(pages), needs=needs, warnings=notes)


def picture_of(path: Path, need: OcrNeed, limits: Limits) -> Picture:
    """A need as a picture that every vision provider takes."""
    image = _at_most(image_of(path, need, limits, _PROVIDER_PIXELS), _LONGEST_SIDE_PX)
    across, down = (max(0, _SHORTEST_PROVIDER_SIDE_PX - side) for side in image.size)
    return _as_jpeg(ImageOps.expand(image, (0, 0, across, down), "white"))


def render_page(path: Path, page: int, turn: int, limits: Limits) -> Picture:
    """The upright page, to which evidence boxes refer."""
    image = _page_image(path, page, limits, _SHOWN_PIXELS)
    return _as_jpeg(_at_most(image, _LONGEST_SIDE_PX).rotate(-turn, expand=True))


def image_of(path: Path, need: OcrNeed, limits: Limits, most_pixels: int) -> Image.Image:
    """What a need shows, in RGB."""
    if need.picture:
        return _decoded(io.BytesIO(need.picture.data), 1, limits, most_pixels)
    return _page_image(path, need.page, limits, most_pixels)


def _page_image(path: Path, page: int, limits: Limits, most_pixels: int) -> Image.Image:
    file_type = detect(path, "")
    if file_type is FileType.PICTURE:
        return _decoded(path, page, limits, most_pixels)
    if file_type is not FileType.PDF:
        raise UnreadableError("only PDF and picture files have pictures of their pages")
    from chunkchef.service.reading.pdf import render

    image = render(path, page, int(math.sqrt(most_pixels * _PAPER_ASPECT)))
    aspect = max(image.size) / min(image.size)
    # A long receipt needs a longer side to be as sharp.
    return render(path, page, int(math.sqrt(most_pixels * aspect))) if aspect > 2 else image


@cache
def _prepare_pillow() -> None:
    from pi_heif.as_plugin import register_heif_opener

    register_heif_opener(thumbnails=False, decode_threads=1)
    # Our own limit takes its place.
    Image.MAX_IMAGE_PIXELS = None


@contextmanager
def _opened(source: Path | io.BytesIO) -> Iterator[Image.Image]:
    _prepare_pillow()
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(source, formats=_FORMATS) as image:
            yield image
    except (ChunkChefError, MemoryError):
        raise
    except Exception as error:  # Decoders answer damage with nearly any exception.
        raise UnreadableError(_DAMAGED) from error


def _is_film(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "n_frames", 1) > _MOST_FRAMES_READ


def _turning_pages(image: Image.Image, limits: Limits) -> Iterator[int]:
    """Yields each page's number while the image is turned to that page."""
    # A phone's JPEG may hold previews and depth maps as further frames.
    has_one_page = image.format == "MPO" or _is_film(image)
    number = 0
    for frame in range(1) if has_one_page else count():
        try:
            image.seek(frame)
        except EOFError:
            return
        is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
        if number and is_tiff and image.getexif().get(_SUBFILE_TYPE_TAG, 0) & _THUMBNAIL_OR_MASK:
            continue
        number += 1
        limits.check("max_pages", number, "the picture has too many pages")
        limits.check("max_pixels", image.width * image.height, "the picture has too many pixels")
        yield number


def _decoded(source: Path | io.BytesIO, page: int, limits: Limits, most_pixels: int) -> Image.Image:
    with _opened(source) as image:
        if page not in _turning_pages(image, limits):
            raise UnreadableError(f"the picture has no page {page}")
        # JPEG can be decoded at a fraction of its size for a fraction of the cost.
        image.draft(None, _fitted(image.size, most_pixels))
        ImageOps.exif_transpose(image, in_place=True)
        size = _fitted(_in_square_pixels(image), most_pixels)
        return _flattened(image).resize(size, Image.Resampling.BICUBIC, reducing_gap=2).convert("RGB")


def _in_square_pixels(image: Image.Image) -> tuple[int, int]:
    """A fax has half as many rows to the inch as columns."""
    across, down = map(float, image.info.get("dpi", (0, 0)))
    least, most = _FAX_PIXEL_ASPECTS
    if image.format in ("TIFF", "PNG") and least * min(across, down) < max(across, down) < most * min(
        across, down
    ):
        finest = max(across, down)
        return round(image.width * finest / across), round(image.height * finest / down)
    return image.size


def _flattened(image: Image.Image) -> Image.Image:
    """The image in 8-bit grey or RGB, without transparency."""
    if image.mode.startswith(("I", "F")):
        import numpy as np

        values = np.asarray(image, np.float32).clip(0)
        # Scanners often use only 10 or 12 of the 16 bits.
        return Image.fromarray((values * (255 / (values.max() or 1))).astype(np.uint8))
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(layer, mask=layer)
        # White writing on a clear ground would vanish.
        is_blank = not any(paper.convert("L").histogram()[:_LIGHT_INK])
        if is_blank and layer.getchannel("A").histogram()[0]:
            paper = Image.new("RGB", image.size, "black")
            paper.paste(layer, mask=layer)
        return paper
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _fitted(size: tuple[int, int], most_pixels: int) -> tuple[int, int]:
    scale = min(1.0, math.sqrt(most_pixels / (size[0] * size[1])))
    return max(1, int(size[0] * scale)), max(1, int(size[1] * scale))


def _at_most(image: Image.Image, side_px: int) -> Image.Image:
    image.thumbnail((side_px, side_px))
    return image


def _as_jpeg(image: Image.Image) -> Picture:
    for quality in _JPEG_QUALITIES:
        image.save(saved := io.BytesIO(), "JPEG", quality=quality, subsampling=0, comment=b"")
        if saved.tell() <= _MOST_JPEG_BYTES:
            break
    return Picture(data=saved.getvalue(), media_type="image/jpeg")
