"""Finds the records that are one line of labels and values: "Date: 2026-03-01, Payee: Ann, Paid: 12.50"."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from chunkchef.service.reading.outline.text_records.lines import TextLine, TextRecord, count_labels
from chunkchef.service.reading.outline.text_records.repeating import are_neighbours


def labelled_records(lines: Sequence[TextLine], taken: set[int]) -> Iterator[TextRecord]:
    """Those that begin with the same label as the labelled line before or after them."""
    labels = {
        at: it.kind.label for at, it in enumerate(lines) if it.kind and it.kind.label and at not in taken
    }
    listed = {
        at
        for first, second in pairwise(labels)
        if labels[first] == labels[second] and count_labels(lines[first]) > 1 < count_labels(lines[second])
        if are_neighbours(lines, range(first, first + 1), range(second, second + 1))
        for at in (first, second)
    }
    yield from (TextRecord(labels[at], [lines[at]]) for at in listed)
