import io

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin
from reportlab.pdfgen.canvas import Canvas

from chunkchef.service.documents import Picture
from chunkchef.service.errors import LimitError, UnreadableError
from chunkchef.service.limits import Limits
from chunkchef.service.reading import OcrNeed, ReadOptions, picture_of, read, recognize, render_page
from tests.support.scans import opened, saved

EXIF_ORIENTATION = 0x112


@pytest.fixture
def stored(tmp_path):
    def store(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return store


def marked(mode="RGB", paper="white", ink="black"):
    """Wider than high, with a mark in its top left corner."""
    image = Image.new(mode, (120, 80), paper)
    image.paste(Image.new(mode, (40, 40), ink))
    return image


def corners(picture):
    """The size, and whether each corner is dark, clockwise from the top left."""
    grey = opened(picture).convert("L")
    right, bottom = grey.width - 5, grey.height - 5
    return grey.size, [grey.getpixel(at) < 100 for at in ((5, 5), (right, 5), (right, bottom), (5, bottom))]


UPRIGHT = ((120, 80), [True, False, False, False])


def shown(path, page=1, turn=0):
    return render_page(path, page, turn, Limits())


def shades(count):
    return [Image.new("L", (60, 60), 10 * index) for index in range(count)]


def pages_of(images, kind="TIFF"):
    return saved(images[0], kind, save_all=True, append_images=images[1:])


@pytest.mark.parametrize(
    ("kind", "image"),
    [
        *((kind, marked()) for kind in ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")),
        ("TIFF", marked("1")),
        ("JPEG", marked().convert("CMYK")),
        ("PNG", marked("RGBA", (0, 0, 0, 0))),
        ("PNG", marked("LA", (0, 0), (0, 255))),
        ("GIF", marked("RGBA", (0, 0, 0, 0))),
        ("PNG", marked("I;16", 60_000, 9_000)),
        ("TIFF", marked("I;16", 4_000, 600)),
        ("TIFF", marked("F", 1.0, 0.1)),
    ],
)
def test_every_format_and_mode_is_dark_ink_on_light_paper(stored, kind, image):
    path = stored(saved(image, kind))
    (need,) = read(path, "file.txt", ReadOptions()).needs
    assert corners(picture_of(path, need, Limits())) == UPRIGHT


def test_white_ink_on_a_clear_ground_stays_visible(stored):
    picture = shown(stored(saved(marked("RGBA", (0, 0, 0, 0), "white"))))
    assert corners(picture)[1] == [False, True, True, True]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "PNG", "WEBP"])
@pytest.mark.parametrize(("orientation", "stored_turn"), [(3, 180), (6, 90), (8, 270)])
def test_exif_rotation_is_applied_once(stored, kind, orientation, stored_turn):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = orientation
    picture = shown(stored(saved(marked().rotate(stored_turn, expand=True), kind, exif=exif)))
    assert corners(picture) == UPRIGHT
    assert EXIF_ORIENTATION not in opened(picture).getexif()


@pytest.mark.shared_data
def test_heic_is_decoded(shared):
    assert opened(shown(shared / "corpus/scans/DA-1p.heic")).convert("L").getextrema()[0] < 100


def test_a_fax_gets_square_pixels(stored):
    fax = saved(marked("1").resize((120, 40)), "TIFF", compression="group3", dpi=(200, 100))
    assert corners(shown(stored(fax))) == UPRIGHT


def test_a_page_is_turned_clockwise(stored):
    assert corners(shown(stored(saved(marked())), turn=90)) == ((80, 120), [False, True, False, False])


@pytest.mark.parametrize("kind", ["TIFF", "GIF"])
def test_each_frame_is_a_page(stored, kind):
    path = stored(pages_of(shades(3), kind))
    needs = read(path, "", ReadOptions()).needs
    assert len({need.key for need in needs}) == 3
    assert [opened(picture_of(path, need, Limits())).getpixel((0, 0))[0] for need in needs] == [0, 10, 20]
    with pytest.raises(UnreadableError, match="no page 4"):
        shown(path, page=4)


def test_previews_are_not_pages(stored):
    assert len(read(stored(pages_of([marked(), marked()], "MPO")), "", ReadOptions()).pages) == 1
    with TiffImagePlugin.AppendingTiffWriter(buffer := io.BytesIO()) as writer:
        for image, subfile_type in zip(shades(3), (2, 1, 2), strict=True):
            image.save(writer, "TIFF", tiffinfo={254: subfile_type})
            writer.newFrame()
    path = stored(buffer.getvalue())
    assert len(read(path, "", ReadOptions()).pages) == 2
    assert opened(shown(path, page=2)).getpixel((0, 0))[0] == 20


def test_a_film_is_read_by_its_first_frame_and_says_so(stored):
    reading = read(stored(pages_of(shades(20), "GIF")), "", ReadOptions())
    assert len(reading.needs) == 1
    assert "animation" in reading.warnings[0]


@pytest.mark.parametrize(("limit", "fits"), [("max_pages", 3), ("max_pixels", 3600)])
def test_limits_are_named(stored, limit, fits):
    path = stored(pages_of(shades(3)))
    assert len(read(path, "", ReadOptions(limits=Limits(**{limit: fits}))).pages) == 3
    with pytest.raises(LimitError, match=limit.upper()):
        read(path, "", ReadOptions(limits=Limits(**{limit: fits - 1})))


def test_an_embedded_picture_past_the_limit_is_an_error(tmp_path):
    need = OcrNeed(key="a", page=1, picture=Picture(data=saved(marked()), media_type="image/png"))
    assert "MAX_PIXELS" in recognize(tmp_path, need, Limits(max_pixels=100)).error


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF", "TIFF"])
def test_a_truncated_picture_is_an_error(stored, kind):
    data = saved(noise(200, 200), kind)
    error = recognize(stored(data[: len(data) // 2]), OcrNeed(key="a", page=1), Limits()).error
    assert "truncated" in error


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_truncated_tiff_keeps_its_first_pages_and_names_the_loss(stored, compression):
    data = saved(
        noise(90, 90), "TIFF", save_all=True, append_images=[noise(90, 90)] * 3, compression=compression
    )
    path = stored(data[: len(data) * 5 // 8])
    pages = read(path, "", ReadOptions()).pages
    assert opened(shown(path, page=2)).size == (90, 90)
    assert "any after it are lost" in pages[-1].error


@pytest.mark.parametrize("size", [(2600, 2000), (30, 9000), (3, 2)])
def test_a_provider_gets_a_picture_within_its_limits(stored, size):
    picture = picture_of(stored(saved(noise(*size), "BMP")), OcrNeed(key="a", page=1), Limits())
    assert len(picture.data) * 4 / 3 < 5_000_000
    assert 32 <= min(opened(picture).size) <= max(opened(picture).size) <= 8000


def test_a_long_pdf_page_is_drawn_as_sharply_as_a_short_one(stored):
    canvas = Canvas(buffer := io.BytesIO(), pagesize=(200, 2000))
    canvas.showPage()
    canvas.save()
    assert opened(shown(stored(buffer.getvalue()))).width > 500


def test_a_text_file_has_no_page_picture(stored):
    with pytest.raises(UnreadableError, match="only PDF and picture"):
        shown(stored(b"a,b\n1,2\n"))
