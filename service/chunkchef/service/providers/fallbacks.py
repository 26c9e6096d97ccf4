"""The options of a chat request that a model may refuse, and what is sent in their place."""

import re
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

from chunkchef.service.providers import faults, schemas
from chunkchef.service.providers.profiles import PROFILES, Profile, Wire, cache_style
from chunkchef.service.providers.recent_counts import RecentCounts
from chunkchef.service.providers.schemas import SchemaForm
from chunkchef.service.providers.transport import key_digest
from chunkchef.service.providers.types import Endpoint

T = TypeVar("T")

# Without an effort a model thinks at its default, which is far from what these ask for.
_NEXT_EFFORT = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}


class Option(Generic[T]):
    """Values for one option, best first. `named_by` matches an error that is about the option."""

    def __init__(self, values: Sequence[T], named_by: re.Pattern[str], scope: Hashable) -> None:
        self._values = values
        self._position = 0
        self._scope = scope
        self.named_by = named_by

    @property
    def value(self) -> T:
        return self._values[self._position]

    @property
    def key(self) -> Hashable:
        """What a refusal of the present value is remembered under."""
        return self._scope, self.value

    @property
    def was_refused(self) -> bool:
        return self._position > 0

    @property
    def has_fallback(self) -> bool:
        return self._position + 1 < len(self._values)

    def fall_back(self) -> None:
        self._position += 1


class ChatOptions:
    """The options of one call. `refusals` is shared by all calls, so a model refuses each value once."""

    def __init__(
        self, endpoint: Endpoint, refusals: RecentCounts, effort: str = "", schema: str = ""
    ) -> None:
        profile = PROFILES[endpoint.provider]
        self.model_key = model = key_digest(endpoint), endpoint.model
        self._model = endpoint.model
        # A gateway in front of Gemini may lack that path.
        self._streams_at_own_path = profile.wire is Wire.GEMINI
        self._refusals = refusals
        self._refused_now: list[Hashable] = []
        style = cache_style(profile, endpoint.model)
        forms: Sequence[SchemaForm | None] = schemas.forms(schema, profile.schemas) if schema else [None]
        self.effort = Option(_efforts(effort, profile), faults.NAMES_EFFORT, (model, "effort"))
        self.schema_form = Option(forms, faults.NAMES_FORMAT, (model, hash(schema)))
        self.cache_style = Option([style, None] if style else [None], faults.NAMES_CACHE, (model, "cache"))
        self.stream = Option([True, False], faults.NAMES_STREAM, (model, "stream"))
        self._all = self.cache_style, self.effort, self.schema_form, self.stream

    def skip_known_refusals(self) -> None:
        for option in self._all:
            while option.has_fallback and self._refusals.count(option.key):
                option.fall_back()

    def fall_back(self, fault: faults.Fault) -> bool:
        """Moves on from the option that the provider's error names. False if it names none."""
        # A model's own name may hold a word such as "thinking".
        clues = re.sub(rf"(?<!\w){re.escape(self._model)}(?!\w)", "", fault.clues)
        named = [option for option in self._all if option.named_by.search(clues)]
        if self._streams_at_own_path and fault.kind is faults.FaultKind.NOT_FOUND:
            named.append(self.stream)
        for option in named:
            if option.has_fallback:
                self._refused_now.append(option.key)
                option.fall_back()
                return True
        return False

    def remember_refusals(self) -> None:
        """Only an answer proves that the dropped values were what the provider objected to."""
        while self._refused_now:
            self._refusals.add(self._refused_now.pop())


def _efforts(effort: str, profile: Profile) -> list[str]:
    effort = effort.strip().lower()
    effort = profile.efforts.get(effort, effort)
    nearest = _NEXT_EFFORT.get(effort, "")
    has_nearest = profile.takes_effort and nearest not in profile.efforts
    return list(dict.fromkeys([effort, nearest if has_nearest else "", ""]))
