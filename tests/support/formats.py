"""Reads files that are given as bytes, and builds variations of the sample documents."""

import gzip
import io
import tempfile
import zipfile
from pathlib import Path

import openpyxl
from PIL import Image

from chunkchef.service.limits import Limits
from chunkchef.service.reading import ReadOptions, Recognized, assemble, read
from chunkchef.service.reading.plain_blocks import paragraph

FILES = Path(__file__).parents[1] / "reading" / "files"


def sample(name):
    """A document of our own making, as LibreOffice saved it."""
    path = FILES / name
    return path.read_bytes() if path.exists() else gzip.decompress((FILES / f"{name}.gz").read_bytes())


def reading_of(data, name="upload", ocr_always=False, text_encoding="", **limits):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read(
            path,
            name,
            ReadOptions(ocr_always=ocr_always, text_encoding=text_encoding, limits=Limits(**limits)),
        )


def document_of(data, name="upload", **options):
    reading = reading_of(data, name, **options)
    return assemble(
        [reading], {need.key: Recognized(blocks=paragraph("Receipt 4711")) for need in reading.needs}
    )


def text_of(data, name="upload", **options):
    return document_of(data, name, **options).text


def repacked(package, parts):
    """The package with these parts replaced or added."""
    result = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(package)) as old,
        zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name, data in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, data)
    return result.getvalue()


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def workbook(*rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return saved(book)


def png(width, height):
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, "PNG")
    return file.getvalue()
