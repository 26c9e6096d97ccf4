"""Builds archives in memory from pairs of name and content, and unpacks them."""

import io
import tarfile
import zipfile
import zlib
from functools import partial

import inflate64
import py7zr
import rars

from chunkchef.service.limits import Limits
from chunkchef.service.sources import unpack


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


def deflate64_zip_of(files):
    """As Windows Explorer writes large files. zipfile stores the packed bytes, and is told what they are."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files:
            deflater, info = inflate64.Deflater(), zipfile.ZipInfo(name)
            archive.writestr(info, deflater.deflate(content) + deflater.flush())
            info.compress_type, info.CRC, info.file_size = 9, zlib.crc32(content), len(content)
            buffer.seek(info.header_offset)
            buffer.write(info.FileHeader())
    return buffer.getvalue()


def tar_of(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files:
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def seven_zip_of(files, **options):
    buffer = io.BytesIO()
    options.setdefault(
        "filters", None if "password" in options else [{"id": py7zr.FILTER_LZMA2, "preset": 1}]
    )
    with py7zr.SevenZipFile(buffer, "w", **options) as archive:
        for name, content in files:
            archive.writestr(content, name)
    return buffer.getvalue()


def rar_of(files, **options):
    builder = rars.RarBuilder(compression=1, **options)
    for name, content in files:
        builder.add_bytes(content, name)
    return builder.to_bytes()


PACKERS = {
    "zip": zip_of,
    "zip-stored": partial(zip_of, method=zipfile.ZIP_STORED),
    "zip-deflate64": deflate64_zip_of,
    "zip-bzip2": partial(zip_of, method=zipfile.ZIP_BZIP2),
    "zip-lzma": partial(zip_of, method=zipfile.ZIP_LZMA),
    "tar": tar_of,
    "tar.gz": partial(tar_of, compression="gz"),
    "tar.bz2": partial(tar_of, compression="bz2"),
    "tar.xz": partial(tar_of, compression="xz"),
    "7z": seven_zip_of,
    "rar": rar_of,
    "rar-solid": partial(rar_of, solid=True),
    "rar-old": partial(rar_of, format="rar29"),
}


def unpacked(folder, data, name="source", include=(), **limits):
    """Unpacks into `folder`/members, and gives the members by their `inside`."""
    (folder / "source").write_bytes(data)
    members = unpack(folder / "source", name, folder / "members", include, Limits(**limits))
    by_inside = {member.inside: member for member in members}
    assert len(by_inside) == len(members)
    assert set(folder.glob("members/*")) == {m.path for m in members if m.path and m.inside}
    return by_inside


def contents(members):
    return {inside: member.path.read_bytes() for inside, member in members.items() if member.path}


def errors(members):
    return {inside: member.error for inside, member in members.items() if member.error}
