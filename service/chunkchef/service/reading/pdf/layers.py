"""Whether a PDF has layers, which can be switched off. PDFium does not tell, so the bytes are searched."""

import mmap
import re
import zlib
from pathlib import Path

# A file whose packed objects are larger is taken to have layers.
MAX_UNPACKED_BYTES = 16_000_000
_LIST_OF_LAYERS = b"/OCProperties"
_LAYERS_OR_PACKED = re.compile(rb"/O(?:CProperties|bjStm)")
_STREAM = re.compile(rb"stream\r?\n")
_STEP_BYTES = 4096


def may_have_layers(path: Path) -> bool:
    """A wrong True costs only time."""
    unpacked = bytearray()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for start, name in [(found.start(), found[0]) for found in _LAYERS_OR_PACKED.finditer(data)]:
            keyword = _STREAM.search(data[start : start + _STEP_BYTES])
            if name == _LIST_OF_LAYERS or not keyword:
                return True
            stream = zlib.decompressobj()
            for at in range(start + keyword.end(), len(data), _STEP_BYTES):
                try:
                    unpacked += stream.decompress(data[at : at + _STEP_BYTES])
                except zlib.error:
                    # The file is encrypted, or packs them in another way.
                    return True
                if len(unpacked) > MAX_UNPACKED_BYTES:
                    return True
                if stream.eof:
                    break
    return _LIST_OF_LAYERS in unpacked
