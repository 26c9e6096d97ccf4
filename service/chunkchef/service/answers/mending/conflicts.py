"""Lone fields on which the chunks of a file differ. One holder of each value is shown all the places."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.answers.mending.fields import is_worked_out
from chunkchef.service.answers.mending.rounds import with_content
from chunkchef.service.answers.mending.state import LoneValue, Mending, Subject
from chunkchef.service.answers.mending.wording import about_conflicts, rows_as_shown
from chunkchef.service.answers.unwrapping import json_answer, parse
from chunkchef.service.answers.values import dump, identity, load
from chunkchef.service.documents import Excerpt
from chunkchef.service.grounding.paths import field_steps, value_at

# More are each chunk's own value, such as a running balance.
MAX_RIVALS = 3


class Rival(Struct, frozen=True):
    value: LoneValue
    # The positions of the chunks that gave it. The first is asked.
    holders: list[int]


# By the field's dotted path.
Rivals = Mapping[str, Sequence[Rival]]


def have_conflicts(mendings: Sequence[Mending]) -> bool:
    """A quick look, which may take 1500 and 1500.0 for two values."""
    lone = [mending.coverage.lone_values for mending in mendings if mending.coverage]
    given = {(field, value.json) for values in lone for field, value in values.items()}
    return len(given) > len({field for field, _ in given})


def _rivals_in(mendings: Sequence[Mending], schema: str) -> Rivals:
    """The conflicts that asking can settle."""
    fields: defaultdict[str, dict[Hashable, Rival]] = defaultdict(dict)
    for at, mending in enumerate(mendings):
        for field, value in mending.coverage.lone_values.items() if mending.coverage else ():
            mark = identity(load(value.json))
            rival = fields[field].setdefault(mark, Rival(value, []))
            if value.rows and not rival.value.rows:
                fields[field][mark] = Rival(value, [at, *rival.holders])
            else:
                rival.holders.append(at)
    conflicts = {field: list(rivals.values()) for field, rivals in fields.items() if len(rivals) > 1}
    if any(map(_name_several_documents, conflicts.values())):
        return {}
    return {
        field: rivals
        for field, rivals in conflicts.items()
        if len(rivals) <= MAX_RIVALS
        and any(rival.value.rows for rival in rivals)
        and not is_worked_out(schema, field)
    }


def conflict_follow_ups(
    subjects: Sequence[Subject], mendings: Sequence[Mending]
) -> tuple[Rivals, dict[int, str]]:
    """The conflicts, and the follow-ups about them by the position of the chunk to ask."""
    conflicts = _rivals_in(mendings, subjects[0].schema)
    asked: defaultdict[int, dict[str, list[str]]] = defaultdict(dict)
    for field, rivals in conflicts.items():
        places = [
            rows_as_shown(Excerpt.unpack(subjects[rival.holders[0]].packed_excerpt), rival.value.rows)
            for rival in rivals
            if rival.value.rows
        ]
        for rival in rivals:
            asked[rival.holders[0]][field] = places
    return conflicts, {at: about_conflicts(places) for at, places in asked.items()}


def settle_conflicts(
    mendings: Sequence[Mending], conflicts: Rivals, replies: Mapping[int, str]
) -> dict[int, Mending]:
    """The chunks that lose a field, because all that were asked agree on another's printed value."""
    answers = {at: parsed.value for at, reply in replies.items() if (parsed := json_answer(reply, "true"))}
    lost: defaultdict[int, list[str]] = defaultdict(list)
    for field, rivals in conflicts.items():
        choices = {identity(value_at(answers.get(rival.holders[0]), field_steps(field))) for rival in rivals}
        losers = [it for it in rivals if not (it.value.rows and choices == {identity(load(it.value.json))})]
        for rival in losers if len(losers) < len(rivals) else ():
            for at in rival.holders:
                lost[at].append(field)
    return {at: _without(mendings[at], fields) for at, fields in lost.items()}


def _name_several_documents(rivals: Sequence[Rival]) -> bool:
    """Two numbers that each stand behind "Invoice no." are two invoices, whatever a model may pick."""
    labels = [it.value.label for it in rivals if it.value.is_identifier and it.value.rows]
    return len(set(labels)) < len(labels)


def _without(mending: Mending, fields: Sequence[str]) -> Mending:
    value = parse(mending.content).value
    for *parent, key in map(field_steps, fields):
        del value_at(value, tuple(parent))[key]
    return replace(
        with_content(mending, dump(value)),
        doubts=tuple(doubt for doubt in mending.doubts if doubt.field not in fields),
        values_replaced=mending.values_replaced + len(fields),
    )
