"""Takes one chunk's answer from round to round: each step gives the next follow-up, or none."""

from collections.abc import Sequence, Set

from msgspec.structs import replace

from chunkchef.service.answers.mending.edits import Edited
from chunkchef.service.answers.mending.inspection import Inspection
from chunkchef.service.answers.mending.offers import Offer, Offers, first_row
from chunkchef.service.answers.mending.record_lists import is_group
from chunkchef.service.answers.mending.selections import selections_in
from chunkchef.service.answers.mending.state import FieldOfList, FollowUp, Mending, Subject
from chunkchef.service.answers.mending.trials import removals, try_offers
from chunkchef.service.answers.mending.wanted_tables import wanted_rows
from chunkchef.service.answers.mending.wording import about_rows_and_fields
from chunkchef.service.answers.schemas import broken_paths
from chunkchef.service.answers.unwrapping import json_answer, parse
from chunkchef.service.answers.values import dump
from chunkchef.service.documents import Role
from chunkchef.service.grounding.alignment import MAX_RECORD_LINES
from chunkchef.service.grounding.left_out import rows_left_out
from chunkchef.service.grounding.paths import CONTAINERS, Path, leaves

# Enough for a small model that stops after 20 records of a full chunk.
MAX_ROUNDS = 16


def begin(
    subject: Subject, content: str, watched: Sequence[Path] = (), asked_rows: frozenset[int] | None = None
) -> Mending:
    """An answer that was composed of mended samples comes with the `asked_rows` of their follow-ups."""
    mending = Mending(content=content, watched=tuple(watched), asked_rows=asked_rows or frozenset())
    parsed = json_answer(content, subject.schema)
    if parsed is None or type(parsed.value) not in CONTAINERS:
        return mending
    inspection = Inspection(parsed.value, subject.index(), subject)
    if subject.whole and parsed.value == {}:
        # A follow-up could fill in a part of it, which would then pass for the whole.
        subject = replace(subject, may_mend=False)
    if inspection.coverage.has_uncited:
        wanted = wanted_rows(inspection.own_rows, [inspection.coverage], subject.schema, subject.whole)
        mending = replace(
            mending,
            left_out=frozenset(row.row.id for row in wanted.further + wanted.unanswered),
            unanswered=frozenset(row.row.id for row in wanted.unanswered),
        )
    return _next_round(subject, mending, inspection, asks_again=asked_rows is None)


def widen(subject: Subject, mending: Mending, rows: Set[int], looked_up: Set[FieldOfList]) -> Mending:
    """With what only the whole file shows: more rows that are left out, and fields that are printed."""
    inspection = _inspection_of(subject, mending, looked_up)
    return _next_round(
        subject, replace(mending, left_out=mending.left_out | rows), inspection, asks_again=False
    )


def take_reply(subject: Subject, mending: Mending, reply: str) -> Mending:
    follow_up, parsed = mending.follow_up, json_answer(reply, schema="true")
    if follow_up is None or parsed is None or type(parsed.value) not in CONTAINERS:
        return give_up(mending)
    missing = mending.left_out & follow_up.rows
    mending = replace(mending, rounds=mending.rounds + 1, asked_rows=mending.asked_rows | follow_up.rows)
    if mending.most_rows is None and next(leaves(parsed.value), None) is None:
        return replace(mending, follow_up=None, declined=mending.declined | missing)
    old = _inspection_of(subject, mending)
    offers = Offers(old, parsed.value, follow_up, missing)
    outcome = try_offers(old, _without_unchosen(offers.all, old, mending, subject.prompt))
    # A model that added records may have stopped before the others, so it has not declined those.
    has_added = outcome is not None and any(offer.rows for offer in outcome.kept)
    declined = mending.declined - missing | (set() if has_added else missing - offers.answered)
    mending = replace(mending, declined=declined)
    if outcome is None:
        return _next_round(subject, mending, old, asks_again=False)
    mending = replace(
        _with_edits(mending, outcome.edited),
        rows_added=mending.rows_added + sum(offer.rows_added for offer in outcome.kept),
        values_replaced=mending.values_replaced + sum(offer.values_replaced for offer in outcome.kept),
    )
    return _next_round(subject, mending, outcome.inspection, asks_again=True)


def ask_less(subject: Subject, mending: Mending) -> Mending:
    """After a follow-up, or its reply, was too long for the model."""
    most_rows = len(mending.follow_up.rows) // 2 if mending.follow_up else 0
    if not most_rows:
        return give_up(mending)
    mending = replace(mending, rounds=mending.rounds + 1, most_rows=most_rows)
    return _next_round(subject, mending, _inspection_of(subject, mending), asks_again=True)


def give_up(mending: Mending) -> Mending:
    """After a follow-up that failed. What it was about stays open."""
    return replace(mending, follow_up=None, rounds=mending.rounds + 1)


def with_content(mending: Mending, json: str) -> Mending:
    """What the model put around its JSON, such as a code fence, stays."""
    before, _, after = mending.content.rpartition(parse(mending.content).text)
    return replace(mending, content=before + json + after)


def _inspection_of(
    subject: Subject, mending: Mending, looked_up: Set[FieldOfList] = frozenset()
) -> Inspection:
    known = looked_up | mending.coverage.looked_up if mending.coverage else looked_up
    return Inspection(parse(mending.content).value, subject.index(), subject, known)


def _with_edits(mending: Mending, edited: Edited) -> Mending:
    return replace(
        with_content(mending, dump(edited.value)), watched=tuple(map(edited.path_of, mending.watched))
    )


def _without_unchosen(offers: list[Offer], old: Inspection, mending: Mending, prompt: str) -> list[Offer]:
    """An obliging model gives any row that it is shown, also one that it rightly passed over at first."""
    if not any(offer.rows for offer in offers):
        return offers
    selections = selections_in(old.own_rows, old.coverage.taken, mending.left_out, prompt)
    unchosen = set().union(*(selection.set_apart for selection in selections if selection.is_choice))
    return [offer for offer in offers if unchosen.isdisjoint(offer.rows)]


def _next_round(subject: Subject, mending: Mending, inspection: Inspection, *, asks_again: bool) -> Mending:
    """Unless `asks_again`, only rows that were never asked about make another round."""
    if subject.may_mend and (edits := removals(inspection)):
        edited = Edited(inspection.value, edits)
        errors = [len(broken_paths(value, subject.schema)) for value in (edited.value, inspection.value)]
        if errors[0] <= errors[1]:
            mending = replace(
                _with_edits(mending, edited), records_removed=mending.records_removed + len(edits)
            )
            inspection = inspection.inspect(edited.value)
    coverage = inspection.coverage
    left_out = mending.left_out - coverage.cited
    if coverage.has_uncited:
        rows = rows_left_out([inspection.own_rows], coverage.cited, coverage.taken)
        left_out = left_out.union(row.row.id for row in rows)
    mending = replace(mending, coverage=coverage, doubts=tuple(inspection.doubts()), left_out=left_out)
    may_ask = subject.may_mend and mending.rounds < MAX_ROUNDS and bool(mending.doubts or left_out)
    return replace(
        mending, follow_up=_follow_up(mending, inspection, asks_again, subject.whole) if may_ask else None
    )


def _rest_of_blocks(inspection: Inspection, left_out: Set[int]) -> list[int]:
    """A short paragraph from which nothing was taken may be one record."""
    cited = inspection.coverage.cited
    blocks = {
        id(it.block): it.block.rows for it in inspection.own_rows if not it.table and it.row.id in left_out
    }
    ids = ({row.id for row in rows} for rows in blocks.values() if len(rows) <= MAX_RECORD_LINES)
    return [id_ for block in ids if cited.isdisjoint(block) for id_ in block - inspection.index.repeated]


def _further_rows(inspection: Inspection, asked: Set[int]) -> list[int]:
    rows = [row for row in inspection.own_rows if row.row.id in asked]
    lists = inspection.lists.values()
    further = (it for of_list in lists for row in rows for it in of_list.further_rows.of(row))
    return [row.row.id for row in further if row.role is not Role.LABEL]


def _twins(inspection: Inspection, left_out: Set[int]) -> set[int]:
    """The rows whose records may as well be those of a row left out, which differs in what was not taken.

    {"item": "Tea"} may be "Sale | Tea" or "Refund | Tea". Asked about both, the model tells.
    """
    index, twins = inspection.index, set()
    asked = {row.at for row in inspection.own_rows if row.row.id in left_out}
    for of_list in inspection.lists.values() if asked else ():
        for record in of_list.explained:
            if (row := record.row) and not is_group(record) and record not in of_list.slips:
                holders = [index.holding(claim) for claim in record.claims if claim.hits]
                others = (index.rows[at] for at in asked.intersection(*holders))
                if holders and any(it.table == row.table and it.cells != row.cells for it in others):
                    twins.add(row.row.id)
    return twins


def _follow_up(mending: Mending, inspection: Inspection, asks_again: bool, whole: bool) -> FollowUp | None:
    misread = {first_row(record): record for _, record in inspection.misread()}
    open_rows = (mending.left_out | misread.keys()) - inspection.index.repeated
    fresh = open_rows - mending.asked_rows
    rows = [*sorted(fresh), *sorted(open_rows - fresh if asks_again else ())][: mending.most_rows]
    # What one chunk has no value for, another may give.
    passed_over = [it for it in inspection.lone.passed_over if whole or it not in inspection.lone.empty]
    fields = (*(it.field for it in inspection.lone.unprinted), *passed_over) if asks_again else ()
    if not (rows or fields):
        return None
    rows += _twins(inspection, mending.left_out.intersection(rows)).difference(rows)
    further = [row.row.id for id_ in rows if id_ in misread for row in misread[id_].further_rows]
    further += _rest_of_blocks(inspection, set(rows) - misread.keys())
    further += _further_rows(inspection, set(rows))
    text = about_rows_and_fields(inspection.index.excerpt, [*rows, *further], fields)
    return FollowUp(text=text, rows=frozenset(rows), lone_fields=fields)
