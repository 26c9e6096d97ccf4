"""Sources become files: archives are unpacked, and mail and PDFs give up their attachments."""

from chunkchef.service.sources.names import included
from chunkchef.service.sources.unpacking import UnpackedFile, unpack

__all__ = ["UnpackedFile", "included", "unpack"]
