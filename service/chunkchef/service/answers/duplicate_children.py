"""Tells the parts of a record that `dedupeBy` collapsed, whose children are joined, from copies of it."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from msgspec.structs import replace

from chunkchef.service.answers.chunk_answers import Versions
from chunkchef.service.answers.values import identity, own_cells, same

# A copy may lack children if it has this many different ones, and all of them are the other's.
MIN_CHILDREN_OF_SHORT_COPY = 3

# The children of one of the collapsed records.
_Children = list[Versions]


def without_copies(lists: list[_Children]) -> _Children:
    """Joins the lists. One that is a copy of an earlier one adds no child."""
    if len(lists) == 1:
        return lists[0]
    kept: list[_Children] = []
    # Which of `kept` last had each child, and each whole set of children.
    holders: dict[Hashable, int] = {}
    for children in lists:
        marks = [*_values(children), *filter(None, _printed(children))]
        whole = frozenset(Counter(marks).items())
        votes = Counter(holders[mark] for mark in marks if mark in holders)
        likeliest = holders.get(whole, max(votes, key=votes.__getitem__, default=None))
        if likeliest is None or not _add_as_copy(children, kept[likeliest]):
            holders.update(dict.fromkeys([whole, *marks], len(kept)))
            kept.append(children)
    return [versions for children in kept for versions in children]


def add_duplicate(first: Versions, again: Versions) -> None:
    first.extend([replace(version, duplicate=first[-1].duplicate + 1) for version in again])


def _add_as_copy(later: _Children, earlier: _Children) -> bool:
    """If it is a copy, each of its children becomes a version of the one that it repeats."""
    if 2 * min(len(later), len(earlier)) <= max(len(later), len(earlier)):
        return False
    # A model may word or misread a line differently in a copy that prints it the same.
    places = _same_places(_values(later), _values(earlier)) or _same_places(
        _printed(later), _printed(earlier)
    )
    if not places and len(later) == len(earlier) and _is_misread_copy(later, earlier):
        places = {at: at for at in range(len(later))}
    for at, versions in enumerate(later if places else []):
        if at in places:
            add_duplicate(earlier[places[at]], versions)
        else:
            earlier.append(versions)
    return bool(places)


def _same_places(later: list[Hashable], earlier: list[Hashable]) -> dict[int, int]:
    """Where each later mark stands among the earlier. Empty unless one list has all of the other's."""
    free: defaultdict[Hashable, list[int]] = defaultdict(list)
    for at, mark in reversed(list(enumerate(earlier))):
        free[mark].append(at)
    places = {at: free[mark].pop() for at, mark in enumerate(later) if mark != () and free[mark]}
    is_enough = len(later) == len(earlier) or len({later[at] for at in places}) >= MIN_CHILDREN_OF_SHORT_COPY
    return places if is_enough and len(places) == min(len(later), len(earlier)) else {}


def _is_misread_copy(later: _Children, earlier: _Children) -> bool:
    """Most children are equal in their places, and each of the others has a value in common with its own."""
    pairs = [(one[0].value, other[0].value) for one, other in zip(later, earlier, strict=True)]
    differing = [(own_cells(one), own_cells(other)) for one, other in pairs if not same(one, other)]
    return 2 * len(differing) < len(pairs) and all(one.items() & other.items() for one, other in differing)


def _values(children: _Children) -> list[Hashable]:
    return [("value", identity(versions[0].value)) for versions in children]


def _printed(children: _Children) -> list[Hashable]:
    """The cells of the rows that print each child; empty where none is known."""
    return [tuple(tuple(row.cells) for _, row in versions[0].rows()) for versions in children]
