"""Carries one file's OCR needs to the built-in engine, a vision model or Mistral's endpoint."""

import asyncio
import math
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from chunkchef.service import reading
from chunkchef.service.documents import Page
from chunkchef.service.filetypes import FileType
from chunkchef.service.jobs.calls import Call, ProviderAccess, count_usage
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import fingerprint
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.jobs.same_files import digest
from chunkchef.service.limits import MIB
from chunkchef.service.providers import has_ocr_endpoint
from chunkchef.service.reading import OcrNeed, Reading, Recognized
from chunkchef.v1.job_pb2 import Usage

_OFFICE = "application/vnd.openxmlformats-officedocument"
_FILES_THAT_MISTRAL_TAKES = {
    FileType.DOCX: f"{_OFFICE}.wordprocessingml.document",
    FileType.PPTX: f"{_OFFICE}.presentationml.presentation",
}
# Small requests run side by side, and a crash loses little of what was paid for.
_PAGES_PER_REQUEST = 16
_REQUESTS_AT_ONCE = 4
# A PDF holds its scans as they were compressed, so several pages take the memory of one drawn picture.
_PAGES_PER_PICTURE = 4
# Mistral takes 50 MB, and base64 adds a third.
_MAX_REQUEST_BYTES = 32 * MIB
_ONLY_LINKED = "the OCR provider gave a picture link in place of its text"
_LEFT = "[A dry run leaves this to the OCR provider.]"
_MISSING = "the OCR provider's reply left this page out"


class Recognition:
    def __init__(self, file_pieces: FilePieces, path: Path, line: ProviderAccess) -> None:
        self._file_pieces = file_pieces
        self._running = file_pieces.running
        self._resources = file_pieces.running.resources
        self._limits = file_pieces.running.resources.settings.limits
        self._path = path
        self._line = line
        self._content = b""
        self._done: dict[str, Recognized] = {}
        self._needs_at_once = 0
        # Pages that go to Mistral as pictures, though it takes PDFs.
        self._uncopyable: set[int] = set()
        # What a dry run would have sent to the provider.
        self.pages_left = 0
        self.takes_files = has_ocr_endpoint(line.endpoint)

    async def recognize(self, needs: Sequence[OcrNeed], file_type: FileType) -> dict[str, Recognized]:
        """Every need gets an entry: one page's failure never costs the others."""
        if not needs:
            return {}
        self._content = await asyncio.to_thread(digest, self._path)
        sends_pdf = self.takes_files and file_type is FileType.PDF
        if sends_pdf:
            self._uncopyable = await self._resources.readers.run(
                self._running.owner, reading.uncopyable_pages, self._path, [need.page for need in needs]
            )
        await for_each(needs, self._recall)
        left = [need for need in needs if need.key not in self._done]
        if self._running.request.dry_run and self._line.endpoint.provider:
            self.pages_left = len(left)
            # A page that keeps its text layer shows that instead.
            return self._done | {need.key: Recognized(text="" if need.keeps_text else _LEFT) for need in left}
        if sends_pdf:
            pages = [need for need in left if need.page not in self._uncopyable]
            groups = [pages[at : at + _PAGES_PER_REQUEST] for at in range(0, len(pages), _PAGES_PER_REQUEST)]
            await for_each(groups, self._send_pages, at_once=_REQUESTS_AT_ONCE)
            left = [need for need in left if need.key not in self._done]
        self._needs_at_once = len(left)
        await for_each(left, self._recognize_one, at_once=self._resources.settings.provider_concurrency)
        linked = [need for need in needs if self._done[need.key].has_picture_link]
        self._needs_at_once = len(linked)
        await for_each(linked, self._read_linked, at_once=self._resources.settings.provider_concurrency)
        return self._done

    def takes_whole(self, file_type: FileType) -> bool:
        return file_type in _FILES_THAT_MISTRAL_TAKES and self._path.stat().st_size <= _MAX_REQUEST_BYTES

    async def read_whole(
        self, file_type: FileType, likely_pages: int
    ) -> tuple[Reading, dict[str, Recognized]]:
        """The provider's reading of a file whose pages we cannot draw."""
        media_type = _FILES_THAT_MISTRAL_TAKES[file_type]
        self._content = await asyncio.to_thread(digest, self._path)
        key, mark = "ocr/file", self._fingerprint("file")
        texts = self._file_pieces.take(key, dict[int, str])
        if texts is None:
            texts = await self._file_pieces.borrow(mark, dict[int, str])
            if texts is None:
                texts = await self._send(
                    await asyncio.to_thread(self._path.read_bytes), media_type, likely_pages
                )
            self._file_pieces.put(key, texts, mark)
        count = max(texts, default=0) + 1
        self._limits.check("max_pages", count, "the file has too many pages")
        needs = tuple(OcrNeed(key=f"page-{at + 1}", page=at + 1) for at in range(count))
        recognized = {
            need.key: Recognized(text=texts[at]) if at in texts else Recognized(error=_MISSING)
            for at, need in enumerate(needs)
        }
        warnings = tuple(
            f"page {need.page} has a picture that the OCR provider did not read; hybrid mode reads it"
            for need in needs
            if recognized[need.key].has_picture_link
        )
        pages = tuple(Page(number=need.page) for need in needs)
        return Reading(file_type=file_type, pages=pages, needs=needs, warnings=warnings), recognized

    def _fingerprint(self, key: str) -> bytes:
        endpoint = self._line.endpoint
        # Only the built-in engine reads a page differently by mode: in hybrid it keeps the text layer.
        engine = (
            (endpoint.provider, endpoint.model)
            if endpoint.provider
            else self._running.request.extraction_mode
        )
        return fingerprint("ocr", self._content, key, engine)

    def _name_of(self, need: OcrNeed) -> str:
        """Says what is sent, so that an answer is reused only for the same."""
        return f"{need.key}-drawn" if need.page in self._uncopyable else need.key

    async def _recall(self, need: OcrNeed) -> None:
        name = self._name_of(need)
        if stored := self._file_pieces.take(f"ocr/{name}", Recognized):
            self._done[need.key] = stored
        elif borrowed := await self._file_pieces.borrow(self._fingerprint(name), Recognized):
            self._keep(need, borrowed)

    def _keep(self, need: OcrNeed, recognized: Recognized) -> None:
        self._done[need.key] = recognized
        name = self._name_of(need)
        self._file_pieces.put(
            f"ocr/{name}", recognized, None if recognized.error else self._fingerprint(name)
        )

    async def _read_built_in(self, need: OcrNeed) -> Recognized:
        pool = self._resources.recognizers
        cores = pool.cores_for_one_of(self._needs_at_once)
        return await pool.run(self._running.owner, reading.recognize, self._path, need, self._limits, cores)

    async def _read_linked(self, need: OcrNeed) -> None:
        """The built-in engine reads what a provider gave only a picture link for. That is not stored."""
        try:
            own = await self._read_built_in(need)
        except Exception as error:
            own = Recognized(error=cause_of(error))
        fault = own.error and f"{_ONLY_LINKED}, and the built-in OCR failed on it: {own.error}"
        self._done[need.key] = replace(own, text=self._done[need.key].text, error=fault)

    async def _recognize_one(self, need: OcrNeed) -> None:
        resources, owner = self._resources, self._running.owner
        try:
            if self._line.endpoint.provider:
                async with resources.pictures.hold(owner):
                    picture = await resources.readers.run(
                        owner, reading.picture_of, self._path, need, self._limits
                    )
                    text = await Call(self._line).make(
                        lambda to, call: resources.providers.read_picture(to, picture, call)
                    )
                recognized = Recognized(text=text)
            else:
                recognized = await self._read_built_in(need)
                count_usage(self._running, Usage(ocr_pages=1, cost_usd=0))
        except Exception as error:
            recognized = Recognized(error=cause_of(error))
        self._keep(need, recognized)

    async def _send_pages(self, needs: Sequence[OcrNeed]) -> None:
        """A lone page that is too large for a request is left to go as a picture."""
        numbers = [need.page for need in needs]
        try:
            async with self._resources.pictures.hold(
                self._running.owner, math.ceil(len(needs) / _PAGES_PER_PICTURE)
            ):
                pdf = await self._resources.readers.run(
                    self._running.owner, reading.pdf_of_pages, self._path, numbers
                )
                fits = len(pdf) <= _MAX_REQUEST_BYTES
                texts = await self._send(pdf, "application/pdf", len(needs)) if fits else None
            missing = _MISSING
        except Exception as error:
            texts, missing = {}, cause_of(error)
        if texts is not None:
            for at, need in enumerate(needs):
                self._keep(need, Recognized(text=texts[at]) if at in texts else Recognized(error=missing))
        elif middle := len(needs) // 2:
            await for_each([needs[:middle], needs[middle:]], self._send_pages, at_once=1)

    async def _send(self, data: bytes, media_type: str, pages: int) -> dict[int, str]:
        providers = self._resources.providers
        return await Call(self._line).make(
            lambda to, call: providers.read_pages(to, data, media_type, call, likely_pages=pages)
        )
