"""The zip container of Office, OpenDocument and EPUB files. Nothing is expanded unchecked or fetched."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, Self
from urllib.parse import unquote

from lxml import etree

from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import OLE_SIGNATURE, unlocked
from chunkchef.service.limits import MIB
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.types import PASSWORD_PROTECTED

Element = etree._Element

# Real documents pack up to about 300 to 1; deflate cannot do much better than 1,000.
MAX_PACKING_RATIO = 500
RATIO_FREE_BYTES = 16 * MIB
_ENCRYPTED_FLAG = 0x1
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMES = (b"wordprocessingml", b"spreadsheetml", b"presentationml", b"drawingml", b"officeDocument")
_ROOT_TAG_BYTES = 4096
_BLOCK_BYTES = 65_536
_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False, "remove_comments": True, "remove_pis": True, "huge_tree": True,
}  # fmt: skip


class Relation(NamedTuple):
    # The last word of the relationship's type, such as "image".
    kind: str
    # The name of a part, or an address if it is outside.
    target: str
    outside: bool


class Package:
    def __init__(self, opened: OpenFile) -> None:
        self.opened = opened
        with opened.path.open("rb") as file:
            is_encrypted = file.read(len(OLE_SIGNATURE)) == OLE_SIGNATURE
        self._archive = zipfile.ZipFile(io.BytesIO(unlocked(opened.path)) if is_encrypted else opened.path)
        self._members = {info.filename.replace("\\", "/").lower(): info for info in self._archive.infolist()}
        self._unpacked_bytes = 0
        self._pictures: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def open(self, name: str) -> IO[bytes]:
        """A part as a stream. zipfile never gives more than the declared size, which is checked here."""
        info = self._member(name)
        if info.flag_bits & _ENCRYPTED_FLAG:
            raise UnreadableError(PASSWORD_PROTECTED)
        self._unpacked_bytes += info.file_size
        self._check_size(info, self._unpacked_bytes)
        return self._archive.open(info)

    def check_sizes(self) -> None:
        """Call before handing the file to a library that unpacks it by itself."""
        total = sum(info.file_size for info in self._archive.infolist())
        for info in self._archive.infolist():
            self._check_size(info, total)

    def _check_size(self, info: zipfile.ZipInfo, total: int) -> None:
        self.opened.limits.check("max_job_bytes", total, "too many bytes when unpacked")
        if info.file_size > max(RATIO_FREE_BYTES, info.compress_size * MAX_PACKING_RATIO):
            raise UnreadableError(
                f"the file is a zip bomb: {info.filename} unpacks to over {MAX_PACKING_RATIO} times its size"
            )

    def read(self, name: str) -> bytes:
        self.opened.limits.check("max_file_bytes", self._member(name).file_size, f"too many bytes in {name}")
        with self.open(name) as stream:
            return stream.read()

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name))

    def elements(self, name: str, *tags: str) -> Iterator[Element]:
        """A large part's elements with these tags, each as it ends. The caller clears them."""
        parser = etree.XMLPullParser(tag=tags, **_PARSER_OPTIONS)
        with self.open(name) as stream:
            block = _plain(stream.read(_BLOCK_BYTES))
            while block:
                parser.feed(block)
                yield from (element for _, element in parser.read_events())
                block = stream.read(_BLOCK_BYTES)
        parser.close()

    def picture(self, name: str) -> str:
        if name not in self._pictures:
            self._pictures[name] = self.opened.picture(self.read(name)) if name in self else ""
        return self._pictures[name]

    def relations(self, part: str) -> dict[str, Relation]:
        """What an Office part refers to, by id. The part "" is the package itself."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        relations = {}
        for entry in self.xml(listing) if listing in self else ():
            target, outside = entry.get("Target", ""), entry.get("TargetMode") == "External"
            kind = entry.get("Type", "").rpartition("/")[2]
            relations[entry.get("Id", "")] = Relation(
                kind, target if outside else self.resolve(part, target), outside
            )
        return relations

    def main_part(self) -> "PackagePart":
        names = PackagePart(self, "").targets("officeDocument")
        if not names:
            raise ValueError("it names no main part")
        return PackagePart(self, names[0])

    def resolve(self, part: str, reference: str) -> str:
        path = posixpath.join("/", posixpath.dirname(part), reference.replace("\\", "/"))
        name = posixpath.normpath(path).lstrip("/")
        return name if name in self else unquote(name)

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self:
            raise ValueError(f"its part {name} is missing")
        return self._members[name.lower()]


class PackagePart:
    """A part of an Office package with what it refers to."""

    def __init__(self, package: Package, name: str) -> None:
        self.package = package
        self.name = name
        self.relations = package.relations(name)

    def xml(self) -> Element:
        return self.package.xml(self.name)

    def targets(self, *kinds: str) -> list[str]:
        inside = (relation for relation in self.relations.values() if not relation.outside)
        return [
            relation.target
            for relation in inside
            if relation.kind in kinds and relation.target in self.package
        ]

    def parts(self, *kinds: str) -> "list[PackagePart]":
        return [PackagePart(self.package, name) for name in self.targets(*kinds)]

    def target(self, relation_id: str | None) -> str:
        """The name of the part with this id, or "" if the package does not hold it."""
        relation = self.relations.get(relation_id or "")
        return (
            relation.target if relation and not relation.outside and relation.target in self.package else ""
        )

    def address(self, relation_id: str | None) -> str:
        relation = self.relations.get(relation_id or "")
        return relation.target if relation and relation.outside else ""


def parse_xml(data: bytes) -> Element:
    root: Element = etree.fromstring(_plain(data), etree.XMLParser(**_PARSER_OPTIONS))
    return root


def refuse_entities(data: bytes) -> None:
    if b"<!ENTITY" in data[:_BLOCK_BYTES].replace(b"\0", b""):
        raise UnreadableError("the file declares XML entities, which no document of its kind does")


def _plain(data: bytes) -> bytes:
    """The start of a part or all of it, with the usual namespaces for those of "strict" Office files."""
    refuse_entities(data)
    if _STRICT in data[:_ROOT_TAG_BYTES]:
        for name in _STRICT_NAMES:
            data = data.replace(_STRICT + name + b"/", b"http://schemas.openxmlformats.org/%s/2006/" % name)
    return data


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def whole_number(text: str | None, default: int = 0) -> int:
    try:
        return int(text) if text else default
    except ValueError:
        return default
