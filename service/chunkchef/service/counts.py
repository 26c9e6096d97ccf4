"""Adds up the messages that hold only counts."""

from collections.abc import Iterable
from typing import TypeVar

from chunkchef.v1.job_pb2 import Mended, Review, Usage

Counts = TypeVar("Counts", Usage, Review, Mended)
# Sums of dollars are rounded to this many places, so that 0.1 and 0.2 make 0.3.
COST_PLACES = 12


def add_to(total: Counts, more: Counts) -> None:
    """A cost that is unknown in any part is unknown in the sum."""
    is_priced = _is_priced(total) and _is_priced(more)
    for field, amount in more.ListFields():
        setattr(total, field.name, getattr(total, field.name) + amount)
    if isinstance(total, Usage):
        if is_priced:
            total.cost_usd = round(total.cost_usd, COST_PLACES)
        else:
            total.ClearField("cost_usd")


def _is_priced(counts: Counts) -> bool:
    """What used nothing, such as a reused reply, is known to cost nothing."""
    return isinstance(counts, Usage) and (
        counts.HasField("cost_usd")
        or not (counts.model_calls or counts.ocr_pages or counts.input_tokens or counts.uncounted_calls)
    )


def total_of(kind: type[Counts], encoded: Iterable[bytes]) -> Counts:
    total = kind()
    for each in encoded:
        add_to(total, kind.FromString(each))
    return total
