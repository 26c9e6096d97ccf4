"""Records that the answer has put into another group than the document does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.mending.fields import HABIT_SHARE
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import Claim, Record


def in_other_groups(parents: Sequence[Record], index: ExcerptIndex) -> Iterator[Record]:
    """The children whose rows, or the labels above them, name another parent and not their own."""
    names: defaultdict[str, list[tuple[Record, Claim]]] = defaultdict(list)
    for parent in parents:
        for claim in parent.claims if parent.children else ():
            if claim.hits and isinstance(claim.value, str):
                names[claim.name].append((parent, claim))
    # The field that tells the most groups apart names them.
    groups = max(names.values(), key=lambda values: len({claim.key for _, claim in values}), default=[])
    if len({claim.key for _, claim in groups}) <= 1:
        return
    count, strangers = 0, []
    for parent, claim in groups:
        own = index.holding(claim)
        for child in parent.children:
            if row := child.row:
                count += 1
                if row.at not in own and own.isdisjoint(places := {it.at for it in index.above(row)}):
                    strangers.append((child, places | {row.at}))
    if strangers and len(strangers) <= count * (1 - HABIT_SHARE):
        named = {claim.hits[0].row.at for _, claim in groups}
        named.update(at for _, claim in groups for at in index.holding(claim) if index.rows[at].table)
        yield from (child for child, places in strangers if not named.isdisjoint(places))
