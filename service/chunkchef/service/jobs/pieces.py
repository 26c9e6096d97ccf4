"""The finished steps that a job stores and resumes from. Stored as they are: fields may only be added."""

import hashlib
from typing import TypeVar

from msgspec import Struct, msgpack

from chunkchef.service.answers import PageDoubt
from chunkchef.service.chunking import Chunk
from chunkchef.service.documents import Document
from chunkchef.service.documents.slices import Slice

T = TypeVar("T")

MANIFEST = "manifest"
PLAN = "plan"
ASKED_CHUNKS = "chunks"
VERIFICATIONS = "verifications"
# A chunk's numbers and dates are read by its own habits and those of this much of the document's beginning.
BEGINNING_CHARS = 2_000

encode = msgpack.Encoder().encode


def decode(data: bytes, kind: type[T]) -> T:
    return msgpack.decode(data, type=kind)


def fingerprint(*parts: object) -> bytes:
    """Names a piece by all that went into it, so that another job can find it."""
    return hashlib.sha256(encode(parts)).digest()


class File(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One file of a job, after unpacking. The manifest is a list of these."""

    file: str
    name: str
    blob: str = ""
    size: int = 0
    is_member: bool = False
    skipped: bool = False
    error: str = ""
    # The `file` of the nearest PDF that holds it.
    embedded_in: str = ""
    # It says the same as that PDF's pages, as an e-invoice's XML does. Though skipped, it has its `blob`.
    is_alternative: bool = False
    # Of a PDF: the files embedded in it are files of the job.
    is_unpacked: bool = False
    # Of a mail: other files of the job are attached to it.
    has_attachments: bool = False
    # The `file` of the job's first file with the same bytes, whose replies it shares.
    same_as: str = ""

    def about(self, fault: str) -> str:
        return fault if f"{self.name}: " in fault else f"{self.name}: {fault}"


class PlannedDocument(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is asked about and answered as one: a whole file, or some of its pages."""

    chunks: tuple[Chunk, ...] = ()
    beginning: str = ""
    # Empty if the job has prompts of its own, or if no recipe fits.
    recipe: str = ""
    # Both 0 unless the job divides or routes its files.
    first_page: int = 0
    last_page: int = 0
    # Why these pages may not be one whole document, and why dividing them failed.
    doubts: tuple[PageDoubt, ...] = ()
    fault: str = ""


class Undivided(Struct, frozen=True, kw_only=True):
    """In a dry run: the calls that would divide or route a file."""

    # The prompt and schema, and each call's pages.
    asking: str
    windows: tuple[str, ...]
    most_documents: int
    # The file is only routed, or may be, and then perhaps to no recipe.
    may_be_unasked: bool


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored before any call, so that neither a crash nor an upgrade recuts a running job."""

    # Its pages are without their blocks, which the chunks hold.
    document: Document
    # None of them if nothing will be asked.
    documents: tuple[PlannedDocument, ...] = ()
    is_picture: bool = False
    # The pages and pictures that the built-in OCR read, and those that a dry run left for the OCR provider.
    pages_read: int = 0
    pages_left: int = 0
    # They are an Office file's, so their number is a guess and their text is already known.
    are_pages_guessed: bool = False
    # How many rows each page has. The rows are stored apart, for good, and then leave the plan.
    page_rows: tuple[int, ...] = ()
    slices: tuple[Slice, ...] = ()
    # The calls that divided it, and a Usage message of them.
    dividing_calls: int = 0
    dividing_usage: bytes = b""
    undivided: Undivided | None = None

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for document in self.documents for chunk in document.chunks]


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How one question to a model ended."""

    content: str = ""
    model: str = ""
    emulated: bool = False
    warnings: tuple[str, ...] = ()
    error: str = ""
    too_long: bool = False
    reused: bool = False
    # A Usage message.
    usage: bytes = b""


class Halving(Struct, frozen=True, kw_only=True, omit_defaults=True):
    halves: tuple[Chunk, Chunk]
    # A Usage message: what asking the uncut chunk cost.
    usage: bytes = b""


class InvoiceMark(Struct, frozen=True, kw_only=True):
    """What a duplicate is known by."""

    # The answer's, among those of its file.
    number: int
    # Invoices that share one of these are the same.
    keys: tuple[str, ...]
    # For a message.
    name: str
    is_ready: bool


class Tally(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a finished file adds to its job's status and counts, and what RenderPage and ListBlocks need."""

    has_text: bool = False
    is_whole: bool = True
    answers: int = 0
    # The first thing that went wrong, if any did.
    fault: str = ""
    calls: int = 0
    # A Review message.
    review: bytes = b""
    blob: str = ""
    page_turns: tuple[int, ...] = ()
    page_rows: tuple[int, ...] = ()
    # A Mended message.
    mended: bytes = b""
    invoices: tuple[InvoiceMark, ...] = ()
    rows_copied: int = 0
