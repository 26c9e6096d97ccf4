"""The one file in a signed container, such as invoice.xml in invoice.xml.p7m."""

import re
from collections.abc import Iterator
from pathlib import Path

from chunkchef.service.envelopes.signed import signed_content
from chunkchef.service.sources.entries import ArchiveEntry

_SUFFIX = re.compile(r"\.p7[ms]$", re.IGNORECASE)


def signed_entries(path: Path, name: str) -> Iterator[ArchiveEntry]:
    inner_name = "message.eml" if name.lower() == "smime.p7m" else _SUFFIX.sub("", name)
    yield ArchiveEntry(path=inner_name, blocks=(signed_content(path.read_bytes()),))
