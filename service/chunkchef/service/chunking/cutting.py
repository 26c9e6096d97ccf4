"""Fills chunks with rows, whatever format they came from."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, compress
from operator import mul

from msgspec import Struct

from chunkchef.service.chunking.bonds import Bond, bonds_in
from chunkchef.service.chunking.tokens import estimate_tokens, tokens_of_each
from chunkchef.service.documents import Document, Excerpt, Role, RowsById, Table
from chunkchef.service.documents.serializer import text_and_starts

# A text has no more tokens than bytes, so a short one need not be estimated.
MAX_CHAR_BYTES = 4
# Headings are repeated whole while they leave this share of a chunk free; else shortened step by step.
MIN_FREE_SHARE = 0.25
REPEAT_CHARS = (None, 400, 200, 100, 50)
# Under a header of this many budgets, each row would be a huge chunk of its own. Such a chunk
# takes as many tokens of rows as the header has.
HOPELESS_HEADER_BUDGETS = 4
# To cut at a weaker bond, `halve` lets one half have up to this share of the tokens.
MAX_HALF_SHARE = 0.75


class Budget(Struct, frozen=True):
    tokens: int
    # How many of them may be records, which is what makes an answer long.
    record_tokens: int


class Chunk(Struct, frozen=True):
    """What a model is shown. It is stored as it is, so that an upgrade does not recut a running job."""

    text: str
    # From `Excerpt.pack`. Only workers unpack it, so a long table costs the event loop nothing.
    excerpt: bytes


def cut(document: Document, budget: Budget) -> tuple[Chunk, ...]:
    text, whole = document.text, Excerpt(document.blocks)
    if not document.has_text:
        return ()
    least = min(budget.tokens, budget.record_tokens)
    if len(text) * (1 if text.isascii() else MAX_CHAR_BYTES) > least:
        # In a file divided into documents, `Row.start` counts from the file's start and `text` does not.
        first = whole.blocks[0].rows[0].start
        tokens = tokens_of_each(text, [row.start - first for block in whole.blocks for row in block.rows])
        if sum(tokens) > least and len(chunks := tuple(_Cutter(whole, tokens).chunks(budget))) > 1:
            return chunks
    return (Chunk(text, whole.pack()),)


def cut_excerpt(excerpt: Excerpt, budget: Budget) -> tuple[Chunk, ...]:
    return tuple(_Cutter(excerpt).chunks(budget))


def halve(chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    """None for a single row, with or without the headings that lead to it."""
    halves = _Cutter(Excerpt.unpack(chunk.excerpt)).halves()
    # Under long repeated headings the second half could be longer than the whole, so they are shortened.
    for max_repeat_chars in REPEAT_CHARS if halves else ():
        first, second = (Chunk(half.text(max_repeat_chars), half.pack()) for half in halves)
        if max(len(first.text), len(second.text)) < len(chunk.text):
            return first, second
    return None


class _Cutter:
    """Counts an excerpt's own rows from 0. `start`, `end` and `at` are cuts: 3 is the one above row 3."""

    def __init__(self, excerpt: Excerpt, row_tokens: list[float] | None = None) -> None:
        self._index = RowsById(excerpt.blocks)
        blocks, repeated, record = excerpt.blocks, excerpt.repeated, Role.RECORD
        own = [row.id not in repeated for block in blocks for row in block.rows]
        self._ids = list(compress(self._index.rows, own))
        tokens = list(compress(row_tokens or tokens_of_each(*text_and_starts(blocks)), own))
        are_records = [row.role is record or type(block) is Table for block in blocks for row in block.rows]
        self._tokens_before = [0.0, *accumulate(tokens)]
        self._record_tokens_before = [0.0, *accumulate(map(mul, tokens, compress(are_records, own)))]
        places = bytes([Bond.NONE, *bonds_in(excerpt)[1:], Bond.NONE])
        # `_cuts[bond][at]` is 1 if the cut at `at` breaks nothing stronger than `bond`.
        self._cuts = {bond: places.translate(bytes(other <= bond for other in range(256))) for bond in Bond}

    def chunks(self, budget: Budget) -> Iterator[Chunk]:
        start = 0
        while start < len(self._ids):
            max_repeat_chars, repeats = self._repeats_at(start, budget.tokens)
            is_hopeless = repeats > budget.tokens * HOPELESS_HEADER_BUDGETS
            room, record_room = (
                (repeats, repeats) if is_hopeless else (budget.tokens - repeats, budget.record_tokens)
            )
            end = len(self._ids) + 1
            # Closing tags add tokens that depend on the end, so the text is written, weighed and cut shorter.
            while (fitting := self._end(start, room, record_room)) < end:
                end = fitting
                excerpt = self._index.excerpt(self._ids[start:end])
                text = excerpt.text(max_repeat_chars)
                excess = estimate_tokens(text) - budget.tokens
                if excess <= 0 or is_hopeless:
                    break
                room = min(room, self._tokens(start, end)) - excess
            yield Chunk(text, excerpt.pack())
            start = end

    def halves(self) -> list[Excerpt]:
        count = len(self._ids)
        total = self._tokens(0, count)
        middle = None
        for bond in (Bond.NONE, Bond.WEAK, Bond.FIRM):
            places = (at for at in range(1, count) if self._cuts[bond][at])
            middle = min(places, key=lambda at: abs(2 * self._tokens(0, at) - total), default=None)
            if middle and max(self._tokens(0, middle), self._tokens(middle, count)) <= total * MAX_HALF_SHARE:
                break
        return (
            [self._index.excerpt(ids) for ids in (self._ids[:middle], self._ids[middle:])] if middle else []
        )

    def _tokens(self, start: int, end: int) -> float:
        return self._tokens_before[end] - self._tokens_before[start]

    def _repeats_at(self, start: int, budget_tokens: int) -> tuple[int | None, float]:
        """How far a chunk that starts here shortens what it repeats, and the tokens that this then takes."""
        first_row = self._tokens(start, start + 1)
        most = min(budget_tokens - first_row, budget_tokens * (1 - MIN_FREE_SHARE))
        excerpt = self._index.excerpt(self._ids[start : start + 1])
        for max_repeat_chars in REPEAT_CHARS:
            repeats = estimate_tokens(excerpt.text(max_repeat_chars)) - first_row
            if repeats <= most:
                break
        return max_repeat_chars, repeats

    def _end(self, start: int, room: float, record_room: float) -> int:
        """The cut that does the least harm: what belongs together stays so, if any chunk can hold it."""
        full = self._reach(start, room, record_room)
        end = -1
        for bond in (Bond.NONE, Bond.WEAK, Bond.FIRM):
            end = self._cuts[bond].rfind(1, start + 1, full + 1)
            if end == full or (
                end > 0 and self._cuts[bond].find(1, full) <= self._reach(end, room, record_room)
            ):
                return end
        if end < 0 and self._tokens(start, full) > room / 2:
            # Headings alone fill half the chunk, so it ends among them and does not run on to a row.
            end = self._cuts[Bond.LEAD].rfind(1, start + 1, full + 1)
        # A row over the budget goes whole, with the headings that lead to it.
        return end if end > 0 else self._cuts[Bond.LEAD].find(1, full + 1)

    def _reach(self, start: int, room: float, record_room: float) -> int:
        """The last place up to which the rows from `start` fit."""
        limits = (self._tokens_before, room), (self._record_tokens_before, record_room)
        return min(bisect_right(before, before[start] + max(most, 0)) - 1 for before, most in limits)
