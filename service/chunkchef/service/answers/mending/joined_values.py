"""Figures that records take from other passages, where a misread one may be printed by chance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.mending.fields import HABIT_SHARE, ListField
from chunkchef.service.answers.mending.near_misses import is_misreading
from chunkchef.service.documents import Role
from chunkchef.service.grounding.records import Claim, Record

# It takes this many records that agree to outvote one.
MIN_AGREEING = 2


def outvoted(fields: Sequence[ListField]) -> Iterator[tuple[Record, Claim]]:
    """Three clauses give a building's number, limit and deductible alike. A fourth is one digit off."""
    joined = {
        claim
        for field in fields
        for _, claim in field.elsewhere
        if claim.hits and not (row := claim.hits[0].row).table and row.role not in (Role.LABEL, Role.HEADING)
    }
    figures: defaultdict[Record, list[Claim]] = defaultdict(list)
    for field in fields if joined else ():
        for record, claim in field.values if field.has_figures else ():
            figures[record].append(claim)
    kinds: defaultdict[tuple[str, ...], dict[Record, list[Claim]]] = defaultdict(dict)
    for record, claims in figures.items():
        kinds[tuple([it.name for it in claims])][record] = claims
    for alike in kinds.values():
        yield from (it for it in _dissenters(alike) if it[1] in joined)


def _dissenters(figures: dict[Record, list[Claim]]) -> Iterator[tuple[Record, Claim]]:
    """None, unless it is the records' habit to share all their figures with others."""
    values = {record: tuple([it.value for it in claims]) for record, claims in figures.items()}
    counts = Counter(values.values())
    shared = [it for it, count in counts.items() if count >= MIN_AGREEING]
    if sum(counts[it] for it in shared) < len(values) * HABIT_SHARE:
        return
    # What the shared ones have at each place, by what they have at all the others.
    usual = {(*it[:at], None, *it[at + 1 :]): it[at] for it in shared for at in range(len(it))}
    for record, own in values.items():
        for at, claim in enumerate(figures[record]) if counts[own] == 1 else ():
            right = usual.get((*own[:at], None, *own[at + 1 :]))
            if right is not None and is_misreading(claim.value, right):
                yield record, claim
