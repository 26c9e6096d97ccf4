"""Adds up the messages that hold only counts."""

from collections.abc import Iterable
from typing import TypeVar

from chunkchef.v1.job_pb2 import Review, Usage

Counts = TypeVar("Counts", Usage, Review)


def add_to(total: Counts, more: Counts) -> None:
    for field, amount in more.ListFields():
        setattr(total, field.name, getattr(total, field.name) + amount)


def total_of(kind: type[Counts], encoded: Iterable[bytes]) -> Counts:
    total = kind()
    for each in encoded:
        add_to(total, kind.FromString(each))
    return total
