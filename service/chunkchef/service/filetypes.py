"""What kind of file this is. The content decides; the name only breaks ties among kinds of plain text."""

import base64
import codecs
import io
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path, PurePosixPath

HEAD_BYTES = 8192
# Excel encrypts a workbook whose structure is protected with this password (MS-OFFCRYPTO), and asks for none.
DEFAULT_PASSWORD = "VelvetSweatshop"
# How often Excel hashes a password. A file can ask for so many rounds that it would take hours.
MAX_KEY_ROUNDS = 100_000


class FileType(StrEnum):
    PDF = "pdf"
    PICTURE = "picture"
    DOCX = "docx"
    DOC = "doc"
    ODT = "odt"
    RTF = "rtf"
    EPUB = "epub"
    XLSX = "xlsx"
    XLS = "xls"
    ODS = "ods"
    PPTX = "pptx"
    PPT = "ppt"
    ODP = "odp"
    HTML = "html"
    XML = "xml"
    TEXT = "text"
    EML = "eml"
    MSG = "msg"
    TNEF = "winmail.dat"
    # A CMS container, as in a .p7m file. It may also be an encrypted one.
    SIGNED = "signed"
    ZIP = "zip"
    TAR = "tar"
    GZIP = "gzip"
    BZIP2 = "bzip2"
    XZ = "xz"
    SEVEN_ZIP = "7z"
    RAR = "rar"
    # An Office file that is wrapped in encryption, or too damaged to say which kind it is.
    LOCKED_OFFICE = "password-protected Office"
    DAMAGED_OFFICE = "damaged Office"
    EMPTY = "empty"
    UNKNOWN = "unknown"


_SIGNATURES = re.compile(
    rb"""(?P<PDF>%PDF-)
    |(?P<PICTURE>\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....WEBP|BM....\0\0\0\0|BM.{12}[\x0c\x28\x6c\x7c]\0\0\0
        |....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avi[fs])|\0\0\0\x0cjP\x20\x20)
    |(?P<RTF>(?:\xef\xbb\xbf)?\s*\{\\rtf)
    |(?P<XLS>\x09[\0\x02\x04\x08][\x04\x06\x08\x10]\0..[\x05\x10]\0)
    |(?P<TNEF>\x78\x9f\x3e\x22)
    |(?P<SIGNED>\x30(?:[\0-\x80]|\x81.|\x82..|\x83...|\x84....)
        \x06(?:\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07[\x02\x03]|\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x17))
    |(?P<GZIP>\x1f\x8b)
    |(?P<BZIP2>BZh[1-9](?:1AY&SY|\x17rE8P))
    |(?P<XZ>\xfd7zXZ\0)
    |(?P<SEVEN_ZIP>7z\xbc\xaf\x27\x1c)
    |(?P<RAR>Rar!\x1a\x07)
    |(?P<TAR>.{257}ustar(?:\0|\x20\x20\0))""",
    re.VERBOSE | re.DOTALL,
)
_BASE64_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:-----BEGIN [A-Z0-9 ]++-----\s*+)?(M[A-Za-z0-9+/]{31})")
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# Readers accept litter before a PDF's header, as some download scripts leave it.
_LATE_PDF = re.compile(rb"%PDF-[12]\.\d\s+(?:%[^\r\n]*\s+)*\d+ \d+ obj")
_PDF_HEADER_BYTES = 1024

_PACKAGE_MIMETYPES = {
    b"application/vnd.oasis.opendocument.text": FileType.ODT,
    b"application/vnd.oasis.opendocument.spreadsheet": FileType.ODS,
    b"application/vnd.oasis.opendocument.presentation": FileType.ODP,
    b"application/vnd.oasis.opendocument.graphics": FileType.ODP,
    b"application/epub+zip": FileType.EPUB,
}
_PACKAGE_FOLDERS = {"word": FileType.DOCX, "xl": FileType.XLSX, "ppt": FileType.PPTX}
_MAIN_PARTS = {
    b"wordprocessingml.document.main": FileType.DOCX,
    b"spreadsheetml.sheet.main": FileType.XLSX,
    b"presentationml.presentation.main": FileType.PPTX,
}
_PACKAGE_START = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|word/|xl/|ppt/|mimetype)", re.S
)
_OLE_STREAMS = {
    "encryptedpackage": FileType.LOCKED_OFFICE,
    "worddocument": FileType.DOC,
    "workbook": FileType.XLS,
    "book": FileType.XLS,
    "powerpoint document": FileType.PPT,
    "__properties_version1.0": FileType.MSG,
}

_CONTROL_BYTES = bytes([*range(7), *range(16, 26), *range(28, 32)])
_MAX_CONTROL_SHARE = 0.02
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PROLOG = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_FIRST_TAG = re.compile(r"<(!doctype\s+)?([^\W\d][\w.:-]*)(?=[\s/>\[])", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"html|head|body|meta|title|link|style|script|div|span|p|br|hr|h[1-6]|table|[uod]l|a|b|i|img|font|center|pre"
    r"|form|main|nav|header|section|article|strong|em|blockquote"
)
_SURE_HTML = re.compile(r"<(?:html|body|td|th|div|p|br|li|h[1-6]|span|a href|img)[\s/>=]", re.IGNORECASE)
_MAIL_FIELD = re.compile(r"([!-9;-~]+):[^\n]*\n(?:[ \t][^\n]*\n)*")
_TRANSPORT_FIELDS = frozenset({"received", "message-id", "mime-version", "return-path", "delivered-to"})
# In an msg file, Outlook keeps a signed mail's parts as smime.p7m.
_MAIL_SUFFIXES = (".eml", ".mht", ".mhtml", ".p7m")
_PLAIN_SUFFIXES = (".md", ".markdown", ".txt", ".csv", ".tsv")


def detect(path: Path, name: str) -> FileType:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head:
        return FileType.EMPTY
    if match := _SIGNATURES.match(head):
        return FileType[str(match.lastgroup)]
    if (encoded := _BASE64_START.match(head)) and _is_signed(base64.b64decode(encoded[1])):
        return FileType.SIGNED
    if head.startswith(_ZIP_SIGNATURES):
        return _zip_type(path, head)
    if head.startswith(OLE_SIGNATURE):
        file_type = _ole_type(path)
        if file_type is FileType.LOCKED_OFFICE and (package := unlocked(path)):
            inner = _zip_type(io.BytesIO(package), package[:HEAD_BYTES])
            return inner if inner in _PACKAGE_FOLDERS.values() else FileType.DAMAGED_OFFICE
        return file_type
    if (late := _LATE_PDF.search(head)) and late.start() < _PDF_HEADER_BYTES and b"MIME-" not in head:
        return FileType.PDF
    text = _head_text(head)
    if text is None:
        return FileType.UNKNOWN
    return _text_type(text, PurePosixPath(name).suffix.lower())


def unlocked(path: Path) -> bytes:
    """An encrypted Office file as it opens without a prompt. Empty if it needs a password."""
    import msoffcrypto

    plain = io.BytesIO()
    try:
        with path.open("rb") as file:
            locked = msoffcrypto.OfficeFile(file)
            if locked.format == "ooxml" and locked.info.get("spinValue", 0) > MAX_KEY_ROUNDS:
                return b""
            locked.load_key(password=DEFAULT_PASSWORD)
            locked.decrypt(plain)
    except Exception:  # A wrong key and an unknown cipher each show in several ways.
        return b""
    return plain.getvalue()


def _is_signed(head: bytes) -> bool:
    return bool((match := _SIGNATURES.match(head)) and match["SIGNED"])


def _zip_type(source: Path | io.BytesIO, head: bytes) -> FileType:
    import zipfile

    try:
        with zipfile.ZipFile(source) as archive:
            names = {name.replace("\\", "/").lower() for name in archive.namelist()}
            if "mimetype" in names:
                with archive.open("mimetype") as member:
                    mimetype = member.read(100)
                for start, file_type in _PACKAGE_MIMETYPES.items():
                    if mimetype.startswith(start):
                        return file_type
            if "[content_types].xml" in names:
                folders = {name.partition("/")[0] for name in names}
                for folder, file_type in _PACKAGE_FOLDERS.items():
                    if folder in folders:
                        return file_type
            # The folders are only a custom, which some exporters do not follow.
            if "[Content_Types].xml" in archive.namelist():
                with archive.open("[Content_Types].xml") as member:
                    listing = member.read(HEAD_BYTES)
                return next((kind for part, kind in _MAIN_PARTS.items() if part in listing), FileType.ZIP)
    except Exception:  # zipfile raises a dozen kinds; whoever opens the file next reports the cause.
        return FileType.DAMAGED_OFFICE if _PACKAGE_START.match(head) else FileType.ZIP
    return FileType.ZIP


def _ole_type(path: Path) -> FileType:
    import olefile

    try:
        with olefile.OleFileIO(str(path)) as container:  # type: ignore[no-untyped-call]
            streams = {entry.name.lower() for entry in container.root.kids}
    except Exception:  # As with zipfile.
        return FileType.DAMAGED_OFFICE
    return compound_type(streams.__contains__) if streams else FileType.DAMAGED_OFFICE


def compound_type(has_stream: Callable[[str], bool]) -> FileType:
    """The kind of a binary Office file, or of an object in one."""
    return next((kind for stream, kind in _OLE_STREAMS.items() if has_stream(stream)), FileType.UNKNOWN)


def _head_text(head: bytes) -> str | None:
    """The start of a text file, good enough to see its markup. None for a binary file."""
    for mark, encoding in _WIDE_MARKS:
        if head.startswith(mark):
            return head.decode(encoding, "replace")
    head = head.removeprefix(codecs.BOM_UTF8).rstrip(b"\0") or head
    if len(head) - len(head.translate(None, _CONTROL_BYTES)) <= len(head) * _MAX_CONTROL_SHARE:
        return head.decode("utf-8", "replace")
    import chardet

    encoding = chardet.detect(head + b"\0" * (-len(head) % 4))["encoding"] or ""
    return head.decode(encoding, "replace") if encoding.lower().startswith(("utf-16", "utf-32")) else None


def _text_type(text: str, suffix: str) -> FileType:
    if _is_mail(text, suffix):
        return FileType.EML
    prolog = _PROLOG.match(text)
    start = prolog.end() if prolog else 0
    tag = _FIRST_TAG.match(text, start)
    declared_xml = text.lstrip().startswith("<?xml")
    named_html = suffix in (".html", ".htm", ".xhtml")
    if tag is None:
        if declared_xml:
            return FileType.XML
        is_html = named_html and (_SURE_HTML.search(text) or text.startswith("<!--", start))
        return FileType.HTML if is_html else FileType.TEXT
    root = tag[2].lower()
    if root == "html":
        return FileType.HTML
    if declared_xml or tag[1] or suffix == ".xml":
        return FileType.XML
    if suffix in (".md", ".markdown"):
        return FileType.TEXT
    if named_html or (_HTML_TAG.fullmatch(root) and _SURE_HTML.search(text)):
        return FileType.HTML
    closed = f"</{tag[2]}>" in text or "/>" in text
    return FileType.XML if closed or (suffix not in _PLAIN_SUFFIXES and "</" in text) else FileType.TEXT


def _is_mail(text: str, suffix: str) -> bool:
    """A memo that starts with From and To is not a mail unless it has a field that only mail has."""
    text = text.lstrip()
    position = text.find("\n") + 1 if text.startswith("From ") else 0
    fields = set()
    while match := _MAIL_FIELD.match(text, position):
        fields.add(match[1].lower())
        position = match.end()
    if suffix in _MAIL_SUFFIXES and fields & {"from", "to", "subject", "date", "content-type"}:
        return True
    return len(fields) > 1 and (bool(fields & _TRANSPORT_FIELDS) or {"from", "content-type"} <= fields)
