"""Foresees what a call will use, from its size and from what the job's calls have used so far. Pure."""

from msgspec import Struct

from chunkchef.service.chunking import estimate_tokens
from chunkchef.service.providers import Load
from chunkchef.v1.job_pb2 import Usage

# A page as a vision model counts its picture, and as it writes it out.
PAGE_INPUT_TOKENS = 1_500
PAGE_OUTPUT_TOKENS = 700
# Until a reply shows how long the model thinks, a call may write this much.
UNSEEN_OUTPUT_TOKENS = 32_000
# Short answers come back first, so however short they were, a table may yet be written out as JSON.
MOST_OUTPUT_PER_CHUNK_TOKEN = 2
# A call may use this much more than any before it.
HEADROOM = 1.5
_LEAST_OUTPUT_TOKENS = 50


class Guess(Struct, frozen=True, kw_only=True):
    """A call's size before anything is learned: its answer is taken to be as long as its chunk."""

    input_tokens: float
    output_tokens: float
    load_pages: int
    cap_tokens: int
    is_follow_up: bool


def guess_of(load: Load, *, is_charged_by_page: bool) -> Guess:
    chunk = estimate_tokens(load.chunk)
    sent = estimate_tokens(load.instructions) + chunk + load.pages * PAGE_INPUT_TOKENS
    returned = _LEAST_OUTPUT_TOKENS + chunk + load.pages * PAGE_OUTPUT_TOKENS
    return Guess(
        input_tokens=0 if is_charged_by_page else sent,
        output_tokens=0 if is_charged_by_page else returned,
        load_pages=load.pages,
        cap_tokens=load.cap_tokens,
        is_follow_up=load.is_follow_up,
    )


class _Errors:
    """How far guesses were off. Thinking adds to an answer, and a wordy schema multiplies it."""

    def __init__(self) -> None:
        self.count = 0
        self._guessed = self._real = self._worst_factor = self._worst_excess = 0.0

    def add(self, guessed: float, real: int) -> None:
        if guessed:
            self.count += 1
            self._guessed += guessed
            self._real += real
            self._worst_factor = max(self._worst_factor, real / guessed)
            self._worst_excess = max(self._worst_excess, real - guessed)

    def likely(self, guessed: float) -> float:
        if not (self.count and guessed):
            return guessed
        excess = max(self._real - self._guessed, 0) / self.count
        return min(guessed * self._real / self._guessed, guessed + excess)

    def most(self, guessed: float) -> float:
        return guessed and HEADROOM * max(guessed * self._worst_factor, guessed + self._worst_excess)


class Forecast:
    """Of one job's calls to one provider."""

    def __init__(self) -> None:
        self._input = _Errors()
        # By whether they were follow-ups, whose answers are far shorter.
        self._output = {False: _Errors(), True: _Errors()}

    def learn(self, guess: Guess, usage: Usage) -> None:
        self._input.add(guess.input_tokens, usage.input_tokens)
        # Ollama's token count, with its cap of 1, says nothing about answers.
        if guess.cap_tokens != 1:
            self._output[guess.is_follow_up].add(guess.output_tokens, usage.output_tokens)

    def likely(self, guess: Guess) -> Usage:
        output = self._outputs_like(guess).likely(guess.output_tokens)
        return _usage(guess, self._input.likely(guess.input_tokens), output)

    def most(self, guess: Guess) -> Usage:
        errors = self._outputs_like(guess)
        seen = errors.most(guess.output_tokens) if errors.count else UNSEEN_OUTPUT_TOKENS
        output = guess.output_tokens and max(seen, MOST_OUTPUT_PER_CHUNK_TOKEN * guess.output_tokens)
        return _usage(guess, self._input.most(guess.input_tokens), output)

    def _outputs_like(self, guess: Guess) -> _Errors:
        own = self._output[guess.is_follow_up]
        return own if own.count else self._output[False]


def _usage(guess: Guess, sent: float, returned: float) -> Usage:
    return Usage(
        input_tokens=round(sent),
        output_tokens=round(min(returned, guess.cap_tokens or returned)),
        ocr_pages=guess.load_pages,
    )
