"""What every kind of archive and mail is turned into.

An opener yields entries in order, and raises UnreadableError once it can go no further.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from chunkchef.service.errors import ChunkChefError, UnreadableError
from chunkchef.service.limits import KIB, Limits

BLOCK_BYTES = 256 * KIB

LINK = "it is a link or a device, not a file"
PROTECTED = "it is password-protected"
DAMAGED = "it is damaged or cut short"
REST_IS_LOST = "the archive is damaged, cut short or one of several parts, so files may be missing from it"


class ArchiveEntry(Struct, frozen=True, kw_only=True):
    # As the archive spells it. A folder's ends in a slash.
    path: str
    # Valid until the next entry is asked for. Raises UnreadableError at the damage.
    blocks: Iterable[bytes] = ()
    error: str = ""
    # The next entry is reached only by inflating this one, wanted or not.
    is_in_the_way: bool = False
    # It says the same as the pages of the PDF that holds it.
    is_alternative: bool = False


@contextmanager
def failing_as(cause: str) -> Iterator[None]:
    """Decoders answer damaged input with nearly any exception, so all are taken to mean that."""
    try:
        yield
    except ChunkChefError:
        raise
    except Exception as error:
        raise UnreadableError(cause) from error


def oversized(limits: Limits) -> str:
    return str(limits.passed("max_file_bytes", "it has too many bytes"))
