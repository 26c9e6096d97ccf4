"""What mending is given, and what it carries from one round to the next."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from chunkchef.service.answers.mending.tallies import tallies_of
from chunkchef.service.answers.mending.titles import Titles
from chunkchef.service.answers.verification import Doubt
from chunkchef.service.documents import Excerpt, Role
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.paths import Path, Value
from chunkchef.service.grounding.records import ListPath

# A field of a list's records, such as ((".items",), ".qty").
FieldOfList = tuple[ListPath, str]


class Subject(Struct, frozen=True, kw_only=True):
    """What a model was asked about one chunk."""

    prompt: str
    schema: str
    packed_excerpt: bytes
    # The document's beginning, which shows how it writes numbers and dates.
    beginning: str = ""
    # False for a chunk of a split file.
    whole: bool = True
    # False if what does not hold is only to be reported.
    may_mend: bool = True
    # The user has said so, and then no row of a table that gave records is left out on purpose.
    wants_every_row: bool = False

    def index(self) -> ExcerptIndex:
        return ExcerptIndex(Excerpt.unpack(self.packed_excerpt), self.beginning)


class Source:
    """What an answer's records are read from and held against."""

    def __init__(self, answer: Value, subject: Subject, index: ExcerptIndex) -> None:
        self.answer, self.subject, self.index = answer, subject, index
        self.titles = Titles(index)

    @cached_property
    def tallies(self) -> set[str]:
        return tallies_of(row for row in self.index.rows if row.role is Role.RECORD)


class FollowUp(Struct, frozen=True, kw_only=True):
    # What follows the chunk in the message.
    text: str
    rows: frozenset[int] = frozenset()
    lone_fields: tuple[str, ...] = ()


class LoneValue(Struct, frozen=True):
    """A string or number outside any list."""

    json: str
    # The rows that print it, if any do, and the words before it there.
    rows: tuple[int, ...] = ()
    label: str = ""
    is_identifier: bool = False


class Coverage(Struct, frozen=True, kw_only=True):
    """What an answer took from its chunk. Rows are given by their ids."""

    # The rows that it accounts for, and among them the main rows of its records.
    cited: frozenset[int] = frozenset()
    taken: frozenset[int] = frozenset()
    # Whether any other row could be a record.
    has_uncited: bool = False
    # Each list that has records, with its fields if the records come from rows, as sums by month do not.
    lists: Mapping[ListPath, tuple[str, ...]] = {}
    # The dotted paths of its empty arrays; "" if it is one itself.
    empty_keys: tuple[str, ...] = ()
    looked_up: frozenset[FieldOfList] = frozenset()
    # By their dotted paths.
    lone_values: Mapping[str, LoneValue] = {}


class Mending(Struct, frozen=True, kw_only=True):
    """A chunk's answer on its way through the rounds. It is finished when it has no follow-up."""

    content: str
    follow_up: FollowUp | None = None
    # None if the answer is not JSON.
    coverage: Coverage | None = None
    doubts: tuple[Doubt, ...] = ()
    # The rows that should have a record and have none; of those, the ones that the model declined when
    # asked, and the ones that look like the records of a list which the whole file left empty.
    left_out: frozenset[int] = frozenset()
    declined: frozenset[int] = frozenset()
    unanswered: frozenset[int] = frozenset()
    # Places in `content`, kept up to date as records are added and removed.
    watched: tuple[Path, ...] = ()

    rounds: int = 0
    asked_rows: frozenset[int] = frozenset()
    # Set once a follow-up's reply was too long for the model.
    most_rows: int | None = None

    rows_added: int = 0
    values_replaced: int = 0
    records_removed: int = 0
