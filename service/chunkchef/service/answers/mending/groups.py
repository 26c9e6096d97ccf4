"""Records that the answer has put into another group than the document does."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.mending.fields import HABIT_SHARE
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import Claim, Record


def in_other_groups(parents: Sequence[Record], index: ExcerptIndex) -> Iterator[Record]:
    """The children whose rows, or the labels above them, name another parent and not their own."""
    names: defaultdict[str, list[tuple[Record, Claim]]] = defaultdict(list)
    for parent in parents if any(parent.children for parent in parents) else ():
        for claim in parent.claims:
            if claim.hits and isinstance(claim.value, str):
                names[claim.name].append((parent, claim))
    # The field that tells the most groups apart names them.
    groups = max(names.values(), key=lambda values: len({claim.key for _, claim in values}), default=[])
    if len({claim.key for _, claim in groups}) <= 1:
        return
    named = {claim.hits[0].row.at for _, claim in groups}
    # In plain text nothing stands under a line, but a name on a line of its own begins its group.
    lines = sorted({at for _, it in groups for at in index.holding(it) if index.rows[at].cells == [it.key]})
    named.update(lines, (at for _, claim in groups for at in index.holding(claim) if index.rows[at].table))
    count, strangers = 0, []
    for parent, claim in groups:
        own = index.holding(claim)
        for child in parent.children:
            if row := child.row:
                count += 1
                places = {row.at, *(it.at for it in index.above(row)), *lines[: bisect(lines, row.at)][-1:]}
                if own.isdisjoint(places):
                    strangers.append((child, places))
    if len(strangers) <= max(count * (1 - HABIT_SHARE), 1):
        yield from (child for child, places in strangers if not named.isdisjoint(places))
