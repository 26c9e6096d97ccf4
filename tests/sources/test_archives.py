import bz2
import gzip
import io
import lzma
import random
import stat
import tarfile
import tracemalloc
import zipfile

import docx
import py7zr
import pytest
import rars

from chunkchef.service.errors import LimitError
from chunkchef.service.filetypes import FileType
from chunkchef.service.limits import MIB
from chunkchef.service.sources import included
from chunkchef.service.sources.unpacking import may_hold_files
from tests.support.archives import (
    PACKERS,
    contents,
    errors,
    rar_of,
    seven_zip_of,
    tar_of,
    unpacked,
    zip_of,
)

PDF = b"%PDF-1.7 an invoice"
FILES = [("a.pdf", PDF), ("März/счёт.txt", b"total 12.50\n" * 30_000), ("empty.txt", b"")]
NOISE = [(f"{number}.bin", random.Random(number).randbytes(40_000)) for number in range(4)]
every_kind = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


def kinds(*names):
    return pytest.mark.parametrize("pack", [PACKERS[name] for name in names], ids=names)


def test_a_plain_file_is_its_own_member(tmp_path):
    (member,) = unpacked(tmp_path, PDF, "a.zip").values()
    assert (member.inside, member.path, member.file_type) == ("", tmp_path / "source", FileType.PDF)


def test_an_office_file_is_not_an_archive(tmp_path):
    docx.Document().save(buffer := io.BytesIO())
    members = unpacked(tmp_path, zip_of([("letter.zip", buffer.getvalue())]))
    assert [member.file_type for member in members.values()] == [FileType.DOCX]


@every_kind
def test_members_come_out_whole_and_in_order(tmp_path, pack):
    members = unpacked(tmp_path, pack(FILES))
    assert list(contents(members).items()) == FILES
    assert [(m.name, m.size) for m in members.values()][:2] == [("a.pdf", len(PDF)), ("счёт.txt", 360_000)]
    assert not errors(members)


@pytest.mark.parametrize(("compress", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "xz")])
def test_a_compressed_file_loses_its_suffix(tmp_path, compress, suffix):
    assert contents(unpacked(tmp_path, compress.compress(PDF), f"a.pdf.{suffix}")) == {"a.pdf": PDF}


def test_archives_nest_up_to_the_limit(tmp_path):
    data = zip_of([("b.7z", seven_zip_of([("c.rar", rar_of([("d.tgz", tar_of([("e.pdf", PDF)], "gz"))]))]))])
    with pytest.raises(LimitError, match="MAX_ARCHIVE_DEPTH"):
        unpacked(tmp_path, data, max_archive_depth=3)
    assert contents(unpacked(tmp_path, data, max_archive_depth=4)) == {"b.7z/c.rar/d.tgz/e.pdf": PDF}


@kinds("zip", "tar.gz", "7z", "rar-solid")
def test_litter_is_left_out(tmp_path, pack):
    litter = ["__MACOSX/d/a.pdf", "d/._a.pdf", ".DS_Store", "d/THUMBS.DB", "desktop.ini", "d/~$offer.docx"]
    members = unpacked(tmp_path, pack([*((name, b"litter") for name in litter), ("d/a.pdf", PDF)]))
    assert list(members) == ["d/a.pdf"]
    assert contents(members) == {"d/a.pdf": PDF}


@kinds("zip", "tar.gz", "7z", "rar-solid")
def test_include_skips_files_but_opens_archives(tmp_path, pack):
    files = [("logo.png", b"\x89PNG" + bytes(MIB)), ("notes.txt", b"x"), ("more", zip_of([("B.PDF", PDF)]))]
    members = unpacked(tmp_path, pack(files), include=["*.pdf"])
    assert [inside for inside, member in members.items() if member.skipped] == ["logo.png", "notes.txt"]
    assert contents(members) == {"more/B.PDF": PDF}


def test_a_skipped_source_stays_where_it_is(tmp_path):
    assert unpacked(tmp_path, PDF, "a.pdf", include=["*.csv"])[""].skipped
    assert (tmp_path / "source").exists()


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("*.PDF", True),
        ("inv*", True),
        ("märz/*", True),
        ("b.zip/*", True),
        ("voice.pdf", False),
        ("*.csv", False),
    ],
)
def test_a_pattern_fits_the_name_or_the_path(pattern, fits):
    assert included("b.zip/Ma\u0308rz/Invoice.pdf", [pattern]) is fits


def test_only_sure_leaves_skip_unpacking(tmp_path):
    def may_hold(data):
        (tmp_path / "source").write_bytes(data)
        return may_hold_files(tmp_path / "source", data)

    assert not may_hold(PDF)
    assert all(may_hold(pack(FILES[:1])) for pack in PACKERS.values())
    assert may_hold(b"From: billing@example.com\n")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Счёт.pdf"]),
        ("cp866", ["Счёт на оплату.pdf", "Договор.pdf"]),
        ("cp866", ["Акт.pdf"]),
        ("cp850", ["Rechnung März.pdf", "Größe.pdf"]),
        ("cp850", ["Facture février.pdf"]),
        ("cp932", ["請求書のコピー.pdf"]),
        ("gbk", ["增值税发票.pdf", "合同.pdf"]),
    ],
)
def test_zip_names_in_a_code_page_are_decoded(tmp_path, encoding, names):
    stand_ins = [chr(ord("Q") + index) * len(name.encode(encoding)) for index, name in enumerate(names)]
    data = zip_of([(stand_in, PDF) for stand_in in stand_ins])
    for stand_in, name in zip(stand_ins, names, strict=True):
        data = data.replace(stand_in.encode(), name.encode(encoding))
    assert list(unpacked(tmp_path, data)) == names


@pytest.mark.filterwarnings("ignore:Duplicate name")
@kinds("zip", "tar", "7z")
def test_members_of_one_name_stay_apart(tmp_path, pack):
    members = unpacked(tmp_path, pack([("a.txt", b"1"), ("a (2).txt", b"2"), ("a.txt", b"3")]))
    assert contents(members) == {"a.txt": b"1", "a (2).txt": b"2", "a (3).txt": b"3"}


@kinds("zip", "tar")
def test_paths_that_lead_outside_are_only_labels(tmp_path, pack):
    files = [("../up.txt", b"1"), (f"{tmp_path}/absolute.txt", b"2"), ("..\\back\nslash.txt", b"3")]
    members = unpacked(tmp_path, pack(files))
    assert list(contents(members)) == ["up.txt", f"{tmp_path}/absolute.txt"[1:], "back_slash.txt"]
    assert {path.name for path in tmp_path.iterdir()} == {"source", "members"}


def with_link(kind, folder):
    if kind == "zip":
        link = zipfile.ZipInfo("link")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        return zip_of([(link, b"a.pdf"), ("a.pdf", PDF)])
    if kind == "rar":
        builder = rars.RarBuilder()
        builder.add_unix_symlink("link", "a.pdf")
        builder.add_bytes(PDF, "a.pdf")
        return builder.to_bytes()
    if kind == "7z":
        (folder / "a.pdf").write_bytes(PDF)
        (folder / "link").symlink_to("a.pdf")
        with py7zr.SevenZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.write(folder / "link", "link")
            archive.write(folder / "a.pdf", "a.pdf")
        return buffer.getvalue()
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE if kind == "tar" else tarfile.LNKTYPE, "a.pdf"
    return tar_of([(link, b""), ("a.pdf", PDF)])


@pytest.mark.parametrize("kind", ["zip", "tar", "tar-hard", "7z", "rar"])
def test_a_link_is_an_error_and_the_rest_survives(tmp_path, kind):
    members = unpacked(tmp_path, with_link(kind, tmp_path))
    assert errors(members) == {"link": "link: it is a link or a device, not a file"}
    assert contents(members) == {"a.pdf": PDF}


def test_an_encrypted_zip_member_fails_alone(tmp_path):
    data = bytearray(zip_of([("locked.pdf", PDF), ("a.pdf", PDF)]))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    members = unpacked(tmp_path, data)
    assert errors(members) == {"locked.pdf": "locked.pdf: it is password-protected"}
    assert contents(members) == {"a.pdf": PDF}


@pytest.mark.parametrize(
    ("pack", "options"),
    [
        (rar_of, {}),
        (rar_of, {"encrypt_headers": True}),
        (seven_zip_of, {}),
        (seven_zip_of, {"header_encryption": True}),
    ],
)
def test_a_password_is_named_as_the_cause(tmp_path, pack, options):
    (member,) = unpacked(tmp_path, pack([("a.pdf", PDF)], password="secret", **options)).values()
    assert "password-protected" in member.error


@kinds("zip", "zip-stored", "zip-deflate64", "7z", "rar", "rar-old")
def test_a_damaged_member_fails_alone(tmp_path, pack):
    data = bytearray(pack(NOISE))
    data[60_000] ^= 0xFF
    members = unpacked(tmp_path, data)
    assert errors(members) == {"1.bin": "1.bin: it is damaged or cut short"}
    assert contents(members) == dict(NOISE[:1] + NOISE[2:])


def test_damage_that_only_the_gzip_checksum_shows_is_reported(tmp_path):
    data = bytearray(gzip.compress(tar_of(NOISE), compresslevel=0))
    data[60_000] ^= 0xFF
    assert "damaged" in unpacked(tmp_path, data)[""].error


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def streamed_zip_of(files):
    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return pipe.getvalue()


@pytest.mark.parametrize(
    "pack", [zip_of, streamed_zip_of, tar_of, PACKERS["tar.gz"], rar_of, PACKERS["rar-old"]]
)
def test_an_archive_cut_short_keeps_its_whole_members_and_says_so(tmp_path, pack):
    members = unpacked(tmp_path, pack(NOISE)[:100_000], "cut")
    assert contents(members) == dict(NOISE[:2])
    assert members[""].error.startswith("cut: the archive is damaged, cut short")


def test_the_first_part_of_a_split_zip_keeps_its_whole_members_and_says_so(tmp_path):
    members = unpacked(tmp_path, b"PK\x07\x08" + zip_of(NOISE)[:100_000])
    assert contents(members) == dict(NOISE[:2])
    assert "one of several parts" in members[""].error


def test_members_behind_the_end_of_a_tar_are_not_lost_silently(tmp_path):
    members = unpacked(tmp_path, tar_of(NOISE[:1]) + tar_of(NOISE[1:]))
    assert "files may be missing" in members[""].error


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_zip_of_countless_members_is_refused_in_little_memory(tmp_path, monkeypatch, is_whole):
    monkeypatch.setattr("chunkchef.service.sources.unpacking._MOST_ENTRIES_LEFT_OUT", 100)
    data = zip_of(
        [(f"{number}/", b"") for number in range(70_000 if is_whole else 10_000)], zipfile.ZIP_STORED
    )
    data = data if is_whole else data[:-100]
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="MAX_JOB_FILES"):
            unpacked(tmp_path, data, max_job_files=10)
        assert tracemalloc.get_traced_memory()[1] < MIB
    finally:
        tracemalloc.stop()


# Before RAR 5 an end marker is optional, so a cut exactly between two members cannot be told.
@kinds(*(kind for kind in PACKERS if kind != "rar-old"))
def test_no_cut_loses_a_member_silently(tmp_path, pack):
    files = [("a.txt", b"first"), ("b.zip", zip_of([("c.txt", b"second")])), ("d.txt", b"third")]
    whole = {"a.txt": b"first", "b.zip/c.txt": b"second", "d.txt": b"third"}
    data = pack(files)
    for size in range(512, 4096, 256) if pack is tar_of else range(16, len(data), 11):
        (folder := tmp_path / str(size)).mkdir()
        members = unpacked(folder, data[:size])
        assert contents(members).items() <= whole.items()
        assert errors(members) or contents(members) == whole


@pytest.mark.parametrize(
    "data",
    [zip_of([]), zip_of([("folder/", b"")]), tar_of([], "gz"), seven_zip_of([])],
    ids=["zip", "folder", "tar", "7z"],
)
def test_an_empty_archive_is_an_error(tmp_path, data):
    assert errors(unpacked(tmp_path, data, "none.tgz")) == {"": "none.tgz: the archive holds no files"}


@every_kind
def test_an_oversized_member_fails_alone(tmp_path, pack):
    members = unpacked(tmp_path, pack([("big", bytes(1001)), ("fits", bytes(1000))]), max_file_bytes=1000)
    assert "MAX_FILE_BYTES" in members["big"].error
    assert list(contents(members)) == ["fits"]


@kinds("zip", "tar.gz", "7z", "rar")
def test_too_many_files_fail_the_source_and_leave_nothing(tmp_path, pack):
    with pytest.raises(LimitError, match="MAX_JOB_FILES"):
        unpacked(tmp_path, pack(NOISE), max_job_files=3)
    assert len(unpacked(tmp_path, pack(NOISE), max_job_files=4)) == 4


@kinds("zip", "zip-deflate64", "zip-bzip2", "zip-lzma", "tar.gz", "7z", "rar")
def test_a_bomb_is_stopped_in_little_memory(tmp_path, pack):
    data = pack([("zeros", bytes(24 * MIB))])
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="MAX_JOB_BYTES"):
            unpacked(tmp_path, data, max_job_bytes=MIB)
        # LZMA's dictionary takes up to 16 MiB.
        assert tracemalloc.get_traced_memory()[1] < 20 * MIB
    finally:
        tracemalloc.stop()
    assert not list(tmp_path.glob("members/*"))


def test_bytes_count_as_written_not_as_declared(tmp_path):
    data = zip_of([("zeros", bytes(2 * MIB))]).replace((2 * MIB).to_bytes(4, "little"), b"\1\0\0\0")
    with pytest.raises(LimitError, match="MAX_JOB_BYTES"):
        unpacked(tmp_path, data, max_job_bytes=MIB)


def test_litter_that_must_be_inflated_counts_too(tmp_path):
    with pytest.raises(LimitError, match="MAX_JOB_BYTES"):
        unpacked(tmp_path, tar_of([(".DS_Store", bytes(2 * MIB))], "gz"), max_job_bytes=MIB)


def test_a_huge_tar_header_is_not_read(tmp_path):
    assert "damaged" in unpacked(tmp_path, tar_of([("n" * MIB, b"x")], "gz"))[""].error
