"""Walks through nested archives, mail and PDFs, writing their files out within the limits."""

import mmap
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from posixpath import basename, splitext

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import FileType, detect
from chunkchef.service.limits import Limits
from chunkchef.service.sources.entries import ArchiveEntry, oversized
from chunkchef.service.sources.names import clean_path, included, is_litter
from chunkchef.service.sources.zip_archives import directory_bytes, zip_entries

_MAIL = frozenset({FileType.EML, FileType.MSG, FileType.TNEF})
_STREAMS = frozenset({FileType.TAR, FileType.GZIP, FileType.BZIP2, FileType.XZ})
_ARCHIVES = _STREAMS | {FileType.ZIP, FileType.SEVEN_ZIP, FileType.RAR, FileType.SIGNED}
_PDF_OR_PICTURE = re.compile(
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|\0\0\0.ftyp", re.DOTALL
)
# Keys that an embedded file has. Those of its own stream are never compressed.
_EMBEDDED_FILE_KEY = re.compile(rb"/(?:EmbeddedFile|(?:EF|Params)[\s<]|DL \d)")
_TAR_MARK = slice(257, 262)
_NAME_OF_A_HOLDER = re.compile(
    r"\.(zip|7z|rar|tar|t?gz|t?bz2?|t?xz|eml|msg|p7m)$|^winmail\.dat$", re.IGNORECASE
)
# Folders and litter are not files of the job, but stepping over them takes time too.
_MOST_ENTRIES_LEFT_OUT = 50_000
_TOO_MANY_ENTRIES = "too many files and folders after unpacking"
# The bytes that one member with a long path takes in a zip's table of contents.
_ZIP_ENTRY_BYTES = 200


class UnpackedFile(Struct, frozen=True, kw_only=True):
    # "" for the source itself, else a path such as "b.zip/c.pdf". Unique within the source.
    inside: str
    name: str
    # None if the member is not in `include` or has an error.
    path: Path | None = None
    size: int = 0
    file_type: FileType = FileType.UNKNOWN
    error: str = ""
    # It is not in `include`, or is an alternative.
    skipped: bool = False
    # The `inside` of the nearest PDF that holds it; None if no PDF does.
    embedded_in: str | None = None
    # It says the same as that PDF's pages, as an e-invoice's XML does. It is skipped, but keeps its `path`.
    is_alternative: bool = False
    # Of a PDF: the files embedded in it are listed too.
    is_unpacked: bool = False
    # Of a mail: the files attached to it are listed too.
    has_attachments: bool = False


def may_hold_files(path: Path, head: bytes) -> bool:
    """Whether `unpack` is worth a trip to a worker. Nothing is parsed, but all of a PDF is searched."""
    return _may_be_archive_or_mail(head) or (head.startswith(b"%PDF-") and _may_embed_files(path))


def _may_embed_files(pdf: Path) -> bool:
    with pdf.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _EMBEDDED_FILE_KEY.search(data) is not None


def _may_be_archive_or_mail(head: bytes) -> bool:
    return not _PDF_OR_PICTURE.match(head) or head[_TAR_MARK] == b"ustar"


def unpack(path: Path, name: str, folder: Path, include: Sequence[str], limits: Limits) -> list[UnpackedFile]:
    """The files of a source, in its own order. Past a limit on the job, nothing is left in `folder`."""
    unpacker = _Unpacker(folder, include, limits)
    try:
        unpacker.take(path, path.stat().st_size, name, inside="", depth=0)
    except BaseException:
        for written in unpacker.written:
            written.unlink(missing_ok=True)
        raise
    return unpacker.members


def _most_entries(limits: Limits) -> int:
    return limits.max_job_files + _MOST_ENTRIES_LEFT_OUT


def _entries(path: Path, name: str, file_type: FileType, limits: Limits) -> Iterator[ArchiveEntry]:
    if file_type is FileType.ZIP:
        return zip_entries(path, _most_entries(limits))
    if file_type is FileType.SEVEN_ZIP:
        from chunkchef.service.sources.seven_zip_archives import seven_zip_entries

        return seven_zip_entries(path)
    if file_type is FileType.RAR:
        from chunkchef.service.sources.rar_archives import rar_entries

        return rar_entries(path, limits)
    if file_type is FileType.EML:
        from chunkchef.service.sources.mail import mail_entries

        return mail_entries(path)
    if file_type is FileType.MSG:
        from chunkchef.service.sources.outlook import outlook_entries

        return outlook_entries(path)
    if file_type is FileType.TNEF:
        from chunkchef.service.envelopes import tnef
        from chunkchef.service.sources.mail import winmail_entries

        return winmail_entries(tnef.parse(path.read_bytes()))
    if file_type is FileType.SIGNED:
        from chunkchef.service.sources.signed_files import signed_entries

        return signed_entries(path, name)
    if file_type is FileType.PDF:
        from chunkchef.service.sources.pdf_attachments import pdf_entries

        return pdf_entries(path)
    from chunkchef.service.sources.tar_archives import stream_entries

    return stream_entries(path, name, file_type)


class _Unpacker:
    def __init__(self, folder: Path, include: Sequence[str], limits: Limits) -> None:
        self.members: list[UnpackedFile] = []
        self.written: list[Path] = []
        self._folder = folder
        self._include = include
        self._limits = limits
        # Several sources may share the folder.
        self._file_prefix = os.urandom(8).hex()
        self._uses_of_inside: Counter[str] = Counter()
        self._inflated_bytes = 0
        self._entries_left_out = 0

    def take(self, path: Path, size: int, name: str, inside: str, depth: int) -> None:
        """Lists a file that is on disk, and whatever it holds."""
        # Even telling a zip from an Office file loads its whole table of contents.
        if directory_bytes(path) > _most_entries(self._limits) * _ZIP_ENTRY_BYTES:
            raise self._limits.passed("max_job_files", _TOO_MANY_ENTRIES)
        file_type = detect(path, name)
        is_kept = file_type not in _ARCHIVES and self._wants(inside, name)
        if file_type not in _ARCHIVES:
            kept = path if is_kept else None
            self._add(
                UnpackedFile(
                    inside=inside, name=name, path=kept, size=size, file_type=file_type, skipped=not is_kept
                )
            )
        if file_type in _ARCHIVES or file_type in _MAIL:
            first = len(self.members)
            self._open(path, name, file_type, inside, depth + 1)
            if file_type in _MAIL and len(self.members) > first:
                self.members[first - 1] = replace(self.members[first - 1], has_attachments=True)
        elif file_type is FileType.PDF and _may_embed_files(path):
            self._open_pdf(path, name, inside, depth + 1)
        if inside and not is_kept:
            path.unlink()

    def _open_pdf(self, path: Path, name: str, inside: str, depth: int) -> None:
        """The PDF itself is the last member so far."""
        first = len(self.members)
        self._open(path, name, FileType.PDF, inside, depth)
        pdf = self.members[first - 1]
        self.members[first - 1] = replace(pdf, is_unpacked=len(self.members) > first)
        for at, member in enumerate(self.members[first:], first):
            if member.embedded_in is None:
                # If `include` leaves the PDF out, its alternative is read in its place.
                skipped = member.skipped or (member.is_alternative and not pdf.skipped)
                self.members[at] = replace(member, embedded_in=inside, skipped=skipped)

    def _open(self, path: Path, name: str, file_type: FileType, inside: str, depth: int) -> None:
        count_before = len(self.members)
        try:
            for entry in _entries(path, name, file_type, self._limits):
                self._limits.check("max_archive_depth", depth, "archives are nested too deeply")
                self._take_entry(entry, inside, depth)
            if len(self.members) == count_before and file_type in _ARCHIVES:
                raise UnreadableError("the archive holds no files")
        except UnreadableError as error:
            # A mail or PDF has a row of its own already.
            place = inside if file_type in _ARCHIVES else self._unique(inside, "attachments")
            self._add(
                UnpackedFile(inside=place, name=name, file_type=file_type, error=f"{inside or name}: {error}")
            )

    def _take_entry(self, entry: ArchiveEntry, holder: str, depth: int) -> None:
        blocks = iter(entry.blocks)
        if is_litter(entry.path):
            self._entries_left_out += 1
            if self._entries_left_out > _MOST_ENTRIES_LEFT_OUT:
                raise self._limits.passed("max_job_files", _TOO_MANY_ENTRIES)
        else:
            path, first = clean_path(entry.path), len(self.members)
            self._take_file(blocks, entry.error, basename(path), self._unique(holder, path), depth)
            if entry.is_alternative:
                self.members[first:] = [
                    replace(it, is_alternative=not it.error) for it in self.members[first:]
                ]
        if entry.is_in_the_way:
            # Damage here shows in the entries that follow, if it touches them.
            with suppress(UnreadableError):
                for block in blocks:
                    self._count(block)

    def _take_file(self, blocks: Iterator[bytes], error: str, name: str, inside: str, depth: int) -> None:
        is_wanted = self._wants(inside, name)
        if not error:
            try:
                head = next(blocks, b"")
                if is_wanted or _may_be_archive_or_mail(head):
                    path, size = self._write(chain([head], blocks))
                    self.take(path, size, name, inside, depth)
                    return
                self._count(head)
            except UnreadableError as fault:
                error = str(fault)
        # With no content to go by, the name decides: a locked "a.zip" may hold wanted files.
        if error and (is_wanted or _NAME_OF_A_HOLDER.search(name)):
            self._add(UnpackedFile(inside=inside, name=name, error=f"{inside}: {error}"))
        else:
            self._add(UnpackedFile(inside=inside, name=name, skipped=True))

    def _write(self, blocks: Iterator[bytes]) -> tuple[Path, int]:
        if not self.written:
            self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{self._file_prefix}-{len(self.written)}"
        self.written.append(path)
        size = 0
        try:
            with path.open("xb") as file:
                for block in blocks:
                    self._count(block)
                    size += len(block)
                    if size > self._limits.max_file_bytes:
                        raise UnreadableError(oversized(self._limits))
                    file.write(block)
        except UnreadableError:
            path.unlink()
            raise
        return path, size

    def _wants(self, inside: str, name: str) -> bool:
        return included(name, self._include) or included(inside or name, self._include)

    def _count(self, block: bytes) -> None:
        self._inflated_bytes += len(block)
        self._limits.check("max_job_bytes", self._inflated_bytes, "too many bytes after unpacking")

    def _add(self, member: UnpackedFile) -> None:
        self.members.append(member)
        self._limits.check("max_job_files", len(self.members), "too many files after unpacking")

    def _unique(self, holder: str, path: str) -> str:
        inside = wanted = f"{holder}/{path}" if holder else path
        while self._uses_of_inside[inside]:
            self._uses_of_inside[wanted] += 1
            stem, suffix = splitext(wanted)
            inside = f"{stem} ({self._uses_of_inside[wanted]}){suffix}"
        self._uses_of_inside[inside] += 1
        return inside
