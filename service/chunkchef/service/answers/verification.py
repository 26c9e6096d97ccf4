"""What verifying leaves for a person to look at. Stored as it is: fields may only be added."""

from msgspec import Struct

from chunkchef.service.documents import Spot


class Doubt(Struct, frozen=True, array_like=True):
    """A value that does not hold."""

    # Its dotted path in the chunk's answer.
    field: str
    # To follow the field's name in a message.
    reason: str
    spot: Spot = Spot()
    # The answer has no value there, so a merge may have no place for it.
    is_missing: bool = False


class RowLeftOut(Struct, frozen=True, array_like=True):
    text: str
    spot: Spot


class Verification(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Of one chunk's answer, when the last round is over."""

    doubts: tuple[Doubt, ...] = ()
    rows_left_out: tuple[RowLeftOut, ...] = ()
    # Why the answer could not be verified, if so.
    fault: str = ""
