"""Fetches and unpacks all of a job's sources, before anything is paid for."""

import asyncio
import shutil
from pathlib import Path

from msgspec import structs

from chunkchef.service import sources
from chunkchef.service.errors import ChunkChefError, LimitError, UnreadableError
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import File
from chunkchef.service.jobs.running_job import RunningJob
from chunkchef.service.jobs.same_files import with_originals
from chunkchef.service.sources.download import download, name_in
from chunkchef.service.storage.blobs import job_prefix, scratch_name, upload_key
from chunkchef.service.storage.uploads import upload_id_of

_SOURCES_AT_ONCE = 16
_MAX_CAUSES = 3


class IntakeError(ChunkChefError):
    """The job has no files to work on, or too many."""


async def collect_files(running: RunningJob) -> list[File]:
    intake = _Intake(running)
    urls = list(dict.fromkeys(running.request.source_urls))
    try:
        groups = await for_each(urls, intake.files_of, at_once=_SOURCES_AT_ONCE)
    finally:
        await intake.clean_up()
    files = _with_unique_names([file for group in groups for file in group])
    if all(file.error for file in files):
        causes = "; ".join(file.about(file.error) for file in files[:_MAX_CAUSES])
        raise IntakeError(f"no source could be fetched or unpacked: {causes}")
    return await with_originals(running, files) if running.request.prompts else files


def printable(name: str) -> str:
    """Names come from archives and headers; PostgreSQL takes no NUL, and protobuf no lone surrogate."""
    return name.encode(errors="replace").decode().replace("\0", "\ufffd")


def _with_unique_names(files: list[File]) -> list[File]:
    """A source URL with a fragment may spell the same as a member of another source."""
    taken: set[str] = set()
    latest: dict[str, str] = {}
    unique = []
    for file in files:
        name = file.file
        while name in taken:
            name += "#"
        taken.add(name)
        latest[file.file] = name
        unique.append(structs.replace(file, file=name, embedded_in=latest.get(file.embedded_in, "")))
    return unique


class _Intake:
    def __init__(self, running: RunningJob) -> None:
        self._running = running
        self._resources = running.resources
        self._include = tuple(running.request.include)
        self._limits = running.resources.settings.limits
        # All sources share it. It is made when the first file is written.
        self._scratch = scratch_name(self._resources.store.scratch)
        self._files = self._bytes = 0

    async def files_of(self, url: str) -> list[File]:
        upload = self._running.claim.uploads.get(upload_id_of(url) or "")
        source = File(file=url, name=upload.name if upload else printable(name_in(url)))
        try:
            if upload is None:
                return await self._download(source)
            source = structs.replace(source, blob=upload_key(upload.id), size=upload.size)
            if not (upload.may_hold_files or "#" in url):
                return self._counted([self._as_included(source)])
            async with self._resources.store.blobs.local(source.blob) as path:
                return await self._unpack(source, path)
        except IntakeError:
            raise
        except Exception as error:
            return [File(file=url, name=source.name, error=cause_of(error))]

    async def _download(self, source: File) -> list[File]:
        self._scratch.mkdir(exist_ok=True)
        path = scratch_name(self._scratch)
        timeout = self._resources.settings.download_timeout_seconds
        async with self._resources.downloads.hold(self._running.owner):
            name, received = await download(self._resources.session, source.file, path, self._limits, timeout)
        source = structs.replace(source, name=printable(name), size=received.size)
        if received.may_hold_files:
            return await self._unpack(source, path)
        return await self._stored([(self._as_included(source), path)])

    async def _unpack(self, source: File, path: Path) -> list[File]:
        folder = self._scratch
        try:
            members = await self._resources.readers.run(
                self._running.owner, sources.unpack, path, source.name, folder, self._include, self._limits
            )
        except LimitError as error:
            raise IntakeError(f"{source.name}: {error}") from None

        # The `file` of a member, as an earlier job gave it, is a source for that member alone.
        url, _, wanted = source.file.partition("#")
        if named := [it for it in members if wanted and f"{printable(it.inside)}/".startswith(f"{wanted}/")]:
            members = named
        elif wanted and upload_id_of(url):
            raise UnreadableError(f"it holds no file {wanted}")
        else:
            url = source.file

        def file_at(inside: str) -> str:
            return f"{url}#{printable(inside)}" if inside else url

        files = [
            File(
                file=file_at(member.inside),
                name=printable(member.name),
                blob=source.blob if member.path == path else "",
                size=member.size,
                is_member=bool(member.inside),
                skipped=member.skipped,
                error=printable(member.error),
                embedded_in="" if member.embedded_in is None else file_at(member.embedded_in),
                is_alternative=member.is_alternative,
                is_unpacked=member.is_unpacked,
                has_attachments=member.has_attachments,
            )
            for member in members
        ]
        return await self._stored([(file, member.path) for file, member in zip(files, members, strict=True)])

    async def _stored(self, found: list[tuple[File, Path | None]]) -> list[File]:
        files = self._counted([file for file, _ in found])
        new: dict[str, Path] = {}
        for index, (file, path) in enumerate(found):
            if path and not (file.blob or file.error) and (file.is_alternative or not file.skipped):
                # A key of its own each time, so a node that has lost the job overwrites nothing.
                key = job_prefix(self._running.job.id) + scratch_name(path).name
                files[index], new[key] = structs.replace(file, blob=key), path
        if new:
            await self._resources.store.blobs.put(new)
        return files

    def _as_included(self, source: File) -> File:
        return structs.replace(source, skipped=not sources.included(source.name, self._include))

    def _counted(self, files: list[File]) -> list[File]:
        self._files += len(files)
        self._bytes += sum(file.size for file in files if not file.skipped)
        try:
            self._limits.check("max_job_files", self._files, "the job has too many files")
            self._limits.check("max_job_bytes", self._bytes, "the job's files have too many bytes")
        except LimitError as error:
            raise IntakeError(str(error)) from None
        return files

    async def clean_up(self) -> None:
        if self._scratch.exists():
            await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)
