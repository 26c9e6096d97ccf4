"""Where to put cache breakpoints, for the models that cache only what is marked and charge for it."""

from collections.abc import Hashable

from chunkchef.service.providers.recent_counts import RecentCounts
from chunkchef.service.providers.types import Question
from chunkchef.service.providers.wire.common import Breakpoints

# Anthropic's. OpenAI keeps an entry longer.
_CACHE_SECONDS = 300
# About 512 tokens. No model caches less.
SHORTEST_CACHED_BYTES = 2000
# A write costs 25% more than plain input and a read 90% less, so a write pays if this share is read again.
BREAK_EVEN_SHARE = 0.25 / 0.9
# Calls sent side by side cannot read each other's writes. So of a first burst only this one writes, and the
# calls that wait behind the burst find the prompt cached. A job with fewer calls pays for no write.
EARLY_WRITER = 8


class PromptCache:
    """Judges by what each model was lately asked. `model` stands for the key and the model's name."""

    def __init__(self) -> None:
        self._recent = RecentCounts(_CACHE_SECONDS)

    def breakpoints(self, model: Hashable, question: Question) -> Breakpoints:
        """Called once for each question, when it is first sent."""
        recent, prompt = self._recent, _prompt_key(model, question)
        repeats_chunk = bool(question.follow_up or question.repair)
        recent.add((prompt, "repeated" if repeats_chunk else "asked"))
        asked = recent.count((prompt, "asked"))
        prompt_bytes = len(question.prompt.encode()) + len(question.schema)
        after_prompt = prompt_bytes >= SHORTEST_CACHED_BYTES and (
            asked == EARLY_WRITER or recent.count((prompt, "answered")) > 0
        )
        chunk = prompt, hash(question.chunk)
        repeats_pay = not repeats_chunk and recent.count((prompt, "repeated")) >= BREAK_EVEN_SHARE * asked
        after_chunk = recent.count(chunk) > 0 or (
            repeats_pay and prompt_bytes + len(question.chunk.encode()) >= SHORTEST_CACHED_BYTES
        )
        if after_chunk:
            recent.add(chunk)
        return Breakpoints(after_prompt=after_prompt, after_chunk=after_chunk)

    def note_answer(self, model: Hashable, question: Question) -> None:
        self._recent.add((_prompt_key(model, question), "answered"))


def _prompt_key(model: Hashable, question: Question) -> Hashable:
    return model, hash((question.prompt, question.schema, question.whole))
