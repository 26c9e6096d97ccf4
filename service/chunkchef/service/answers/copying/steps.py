"""Takes one file from step to step: the sample, further ones if doubt remains, leftover rows, the answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from chunkchef.service.answers.copying.composing import Composer
from chunkchef.service.answers.copying.judgement import Reliance
from chunkchef.service.answers.copying.outside import given_fields, has_unused_list, lone_fields
from chunkchef.service.answers.copying.proof import Proof
from chunkchef.service.answers.copying.samples import Example, ListKeys, Placed, read_samples
from chunkchef.service.answers.copying.sampling import Excerpting, first_sample, held_out, spread, witnesses
from chunkchef.service.answers.copying.state import ComposedChunk, CopyStep, CopySubject, SampleAnswer
from chunkchef.service.answers.copying.tables import Survey, table_of, table_rows
from chunkchef.service.answers.copying.traits import WORD, TableTraits
from chunkchef.service.answers.schema_graph import shape_of
from chunkchef.service.documents import Excerpt, Role
from chunkchef.service.grounding.rows import rows_in

# A table is not sampled if that takes more than this share of its rows.
MAX_SAMPLE_SHARE = 1 / 3
# A chunk is asked whole if more than this share of its rows would be leftovers.
MAX_LEFTOVER_SHARE = 0.5
# The sample, up to two further ones, and the leftovers.
MAX_ROUNDS = 4
# A further sample is worth its round trip if it may settle this many times its own rows, and more than a few.
MIN_SETTLED_FACTOR = 3
FEW_LEFTOVERS = 16
# So many rows are asked about for each cause of doubt.
DOUBT_ROWS = 3
# A trait that is unproven after this many examples stays so.
MAX_TRAIT_EXAMPLES = 4


def next_step(
    subject: CopySubject,
    answers: Sequence[SampleAnswer] = (),
    rounds: int = 0,
    lesson: Sequence[SampleAnswer] = (),
) -> CopyStep:
    """`answers` are those of all `rounds` so far. `lesson` are another file's, which has the same tables."""
    survey = Survey(subject.packed_excerpts)
    traits = [TableTraits(table, f"{subject.prompt} {subject.schema}") for table in survey.tables]
    if not rounds:
        return _first_step(survey, traits, lesson)
    progress = _Progress(subject, survey, traits, answers, lesson)
    if not progress.may_copy:
        # A file that the lesson does not fit takes a full sample of its own.
        return _first_step(survey, traits, ()) if lesson and rounds == 1 else CopyStep()
    samples = progress.further_samples(is_last=rounds + 1 == MAX_ROUNDS) if rounds < MAX_ROUNDS else ()
    return CopyStep(samples=samples) if samples else CopyStep(composed=progress.composed())


def _first_step(survey: Survey, traits: Sequence[TableTraits], lesson: Sequence[SampleAnswer]) -> CopyStep:
    taught = [it for answer in lesson for it in table_rows(rows_in(Excerpt.unpack(answer.packed_excerpt)))]
    chosen: set[int] = set()
    for of_table in traits:
        rows = of_table.table.rows
        seen = [of_table.of(it.cells) for row, it in taught if table_of(row) == of_table.table.key]
        known = {trait for of_row in seen for trait in of_row if trait[1] == WORD} if seen else None
        if len(positions := first_sample(of_table, known)) <= len(rows) * MAX_SAMPLE_SHARE:
            chosen.update(rows[at].id for at in positions)
    if not chosen:
        return CopyStep()
    chunks = {survey.chunk_of[id_] for id_ in survey.rows}
    outside = {id_ for id_ in survey.outside if survey.chunk_of[id_] in chunks}
    # Some prompts want records of the sums too.
    sums = {id_ for id_ in outside if survey.index.rows[id_].role is Role.SUM}
    # A field that is worked out from the rows shows itself by differing between two excerpts.
    samples = Excerpting(survey, traits).excerpts(chosen | outside, chosen | sums, least=2)
    return CopyStep(samples=samples, tables=tuple(table.name for table in survey.tables))


class _Progress:
    """What the answers so far prove."""

    def __init__(
        self,
        subject: CopySubject,
        survey: Survey,
        traits: Sequence[TableTraits],
        answers: Sequence[SampleAnswer],
        lesson: Sequence[SampleAnswer],
    ) -> None:
        self._survey, self._traits, self._shape = survey, traits, shape_of(subject.schema)
        keys = [table.key for table in survey.tables]
        self._samples, routes = read_samples(subject, answers, keys)
        self._lesson = read_samples(subject, lesson, keys)[0]
        self._given = given_fields(self._samples)
        self._examples = {
            key: [it for sample in self._samples for it in sample.examples(key)] for key in keys
        }
        # A list that stayed empty may be for rows that stand out in some way.
        self._reliance = Reliance.WORDS if has_unused_list(self._samples) else Reliance.CELLS
        self._proofs: list[Proof] = []
        # The rows of the tables that give records, and those that are of no use out of their chunk.
        self._typed = {row.id for table in survey.tables if table.key in routes for row in table.rows}
        self._bound = set().union(*(of_table.needing_neighbours() for of_table in traits))
        for sample in (it for it in self._samples if it.before_strays):
            placed = {it.row for it in sample.placed}
            self._bound |= sample.before_strays | (sample.own & survey.rows.keys()) - placed
        for of_table in (it for it in traits if it.table.key in routes):
            proof = self._prove(of_table, routes[of_table.table.key])
            if proof.holds:
                self._proofs.append(proof)
            else:
                self._bound.update(row.id for row in of_table.table.rows)
        self._copies: dict[int, Placed] = {}
        self._undecided = {}
        for proof in self._proofs:
            copies, self._undecided[proof] = proof.copies()
            self._copies.update(copies)
        self._answered = self._answered_rows()
        recorded = {it.row for examples in self._examples.values() for it in examples if it.records}
        self._lone = lone_fields(survey, self._samples, recorded)

    @property
    def may_copy(self) -> bool:
        unasked = self._survey.index.rows.keys() - self._survey.outside - self._survey.rows.keys()
        # If a label or a header is a record, those that were not shown are too.
        has_hidden = any(
            it.row in unasked and not it.is_group for each in self._samples for it in each.placed
        )
        is_derived = self._lone is None or any(
            it.has_unprinted or it.is_reordered(self._typed) for it in self._samples
        )
        return bool(self._proofs) and not (has_hidden or is_derived)

    def further_samples(self, *, is_last: bool) -> tuple[Excerpt, ...]:
        """Rows that no answer could prove go to the model at once, beside those that may prove others."""
        chunk_of, whole = self._survey.chunk_of, self._whole_chunks()
        left = {id_ for id_ in self._open_rows() if chunk_of[id_] not in whole}
        provable = left & self._typed
        settling: set[int] = set()
        confirming: set[int] = set()
        for proof in self._proofs:
            rows = proof.traits.table.rows
            asked = {at for at, row in enumerate(rows) if row.id in self._answered or row.id in self._bound}
            provable.difference_update(rows[at].id for at in proof.set_apart)
            settling.update(rows[at].id for at in self._settling(proof, asked))
            doubted = dict.fromkeys(proof.doubted & proof.holders.keys(), 1)
            confirming.update(rows[at].id for at in witnesses(proof.holders, doubted, asked))
        if is_last or not settling or len(provable) < max(len(settling) * MIN_SETTLED_FACTOR, FEW_LEFTOVERS):
            settling, provable = set(), set()
        left -= provable
        sizes = Counter(chunk_of[id_] for id_ in self._typed)
        counts = Counter(chunk_of[id_] for id_ in left & self._typed)
        left = {id_ for id_ in left if counts[chunk_of[id_]] < sizes[chunk_of[id_]] * MAX_LEFTOVER_SHARE}
        if not (ids := left | settling | confirming):
            return ()
        carried = set().union(*(proof.carried for proof in self._proofs))
        return Excerpting(self._survey, self._traits).excerpts(ids, self._typed, carried)

    def composed(self) -> dict[int, ComposedChunk]:
        if any(proof.doubted for proof in self._proofs):
            return {}
        chunk_of = self._survey.chunk_of
        whole = self._whole_chunks().union(chunk_of[id_] for id_ in self._open_rows())
        placed: defaultdict[int, list[Placed]] = defaultdict(list)
        for id_, copy in self._copies.items():
            if id_ not in self._answered:
                placed[chunk_of[id_]].append(copy)
        for sample in self._samples:
            for each in sample.placed:
                if each.is_group or self._answered.get(each.row) == sample.position:
                    placed[chunk_of[each.row]].append(each)
        composer, composed = Composer(self._samples, self._shape, self._given), {}
        for at in sorted(placed.keys() - whole):
            lone = [it for it in self._lone or () if it.row is None or chunk_of[it.row] == at]
            if chunk := composer.compose(placed[at], lone):
                composed[at] = chunk
        return composed

    def _prove(self, traits: TableTraits, route: ListKeys) -> Proof:
        key, rows = traits.table.key, traits.table.rows
        testing = {rows[at].id for at in held_out(traits.table)}
        examples = [it for it in self._examples[key] if it.row not in self._bound]
        outside = self._survey.text_of(sorted(self._survey.outside))

        def proof(lesson: Sequence[Example]) -> Proof:
            return Proof(
                traits,
                route,
                self._shape,
                examples,
                held_out=testing,
                given=self._given,
                reliance=self._reliance,
                outside=outside,
                lesson=lesson,
            )

        if lesson := [it for sample in self._lesson for it in sample.examples(key)]:
            # Where the two files differ at all, this one stands alone.
            taught = proof(lesson)
            if taught.holds and set(taught.deviating).isdisjoint(examples):
                return taught
        return proof(())

    def _answered_rows(self) -> dict[int, int]:
        """For each row that the model has answered for, the position of the sample whose word counts."""
        answered: dict[int, int] = {}
        misled = {
            (example.row, example.beside)
            for proof in self._proofs
            for example in self._examples[proof.traits.table.key]
            if proof.was_misled(example)
        }
        with_records = [(it.row, each) for each in self._samples for it in each.placed if not it.is_group]
        for id_, sample in (*with_records, *((id_, each) for each in self._samples for id_ in each.own)):
            if (id_, sample.shown) not in misled:
                answered.setdefault(id_, sample.position)
        return answered

    def _open_rows(self) -> set[int]:
        return self._survey.rows.keys() - self._answered.keys() - self._copies.keys()

    def _whole_chunks(self) -> set[int]:
        """The positions of the chunks that must be asked as usual."""
        chunk_of = self._survey.chunk_of
        unseen = self._survey.outside - self._answered.keys()
        without_records = set(chunk_of.values()) - {chunk_of[id_] for id_ in self._typed}
        return without_records.union(chunk_of[id_] for id_ in self._bound | unseen)

    def _settling(self, proof: Proof, asked: set[int]) -> set[int]:
        """The positions of a few rows whose answers could prove the mapping for more."""
        lacking = {
            trait: count
            for trait, count in proof.lacking.items()
            if len(asked.intersection(proof.holders[trait]) - proof.set_apart) < MAX_TRAIT_EXAMPLES
        }
        useless = asked | proof.set_apart
        undecided = ([at for at in found if at not in useless] for found in self._undecided[proof].values())
        return witnesses(proof.holders, lacking, useless).union(*(spread(it, DOUBT_ROWS) for it in undecided))
