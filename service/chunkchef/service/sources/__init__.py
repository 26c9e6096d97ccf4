"""Sources become files: archives are unpacked and mail gives up its attachments."""

from chunkchef.service.sources.names import included
from chunkchef.service.sources.unpacking import UnpackedFile, may_hold_files, unpack

__all__ = ["UnpackedFile", "included", "may_hold_files", "unpack"]
