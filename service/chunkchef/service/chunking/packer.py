"""Fills chunks with units, whatever format they came from."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.chunking.tokens import Scale, estimate_tokens
from chunkchef.service.chunking.units import Context, Kind, Unit, render
from chunkchef.service.documents import Chunk

# Headings are repeated whole while they leave this share of a chunk free; else shortened step by step.
MIN_FREE_SHARE = 0.25
SHORTENINGS_CHARS = (None, 400, 200, 100, 50)
# No more leads than this are kept with what follows them.
MAX_LEADS = 32
SHORT_BLOCK_TOKENS = 60
MAX_SHARED_SHARE = 0.25
# A header of this many budgets would make one huge chunk of each row; it gets its own size in rows.
HOPELESS_HEADER_BUDGETS = 4
# Text costs a little more at the edge of a chunk than where it stood.
SEAM_TOKENS = 3
LEADS = (Kind.LEAD, Kind.HEADER)


class Run(Struct, frozen=True, kw_only=True):
    """A unit with the leads before it: what moves to the next chunk as one."""

    first: Unit
    last: Unit


def chunk_of(text: str, first: Unit, last: Unit, prefix: str, shared: int = 0) -> Chunk:
    suffix = f"\n{last.closing.lstrip()}" if last.closing else ""
    return Chunk(
        text=prefix + text[first.start : last.end] + suffix, start=first.start, end=last.end, shared=shared
    )


class Packer:
    def __init__(self, text: str, scale: Scale, budget_tokens: int) -> None:
        self._text = text
        self._scale = scale
        self._budget = budget_tokens - SEAM_TOKENS
        self._closings: dict[str, float] = {"": 0}
        self._context: Context = ()
        self._prefixes: dict[int | None, tuple[str, float]] = {}

    def pack(self, units: Iterable[Unit]) -> Iterator[Chunk]:
        first = last = None
        prefix, room, shared, runs = "", 0.0, 0, 0
        for run in self._runs(units):
            if first and last:
                added = self._scale.tokens(last.end, run.last.end)
                if added + self._closing_tokens(run.last) <= room or self._is_small_tail(run, added):
                    last, room, runs = run.last, room - added, runs + 1
                    continue
                yield chunk_of(self._text, first, last, prefix, shared)
            first, shared = run.first, 0
            if last and runs > 1 and self._can_share(last, run):
                first, shared = last, last.end - last.start
            last, runs = run.last, 1
            prefix, room = self._open(first, last)
            room += self._closing_tokens(last)
        if first and last:
            yield chunk_of(self._text, first, last, prefix, shared)

    def _runs(self, units: Iterable[Unit]) -> Iterator[Run]:
        """Splits units, and lets go of leads, until each run fits a chunk or is a lone row."""
        sources = [iter(units)]
        leads: list[Unit] = []
        while sources or leads:
            unit = next(sources[-1], None) if sources else replace(leads.pop(), kind=Kind.BLOCK)
            if unit is None:
                sources.pop()
            elif unit.kind is Kind.ROW and not leads:
                yield Run(first=unit, last=unit)
            elif unit.kind in LEADS and len(leads) < MAX_LEADS:
                leads.append(unit)
            elif unit.kind in LEADS:
                sources.append(
                    iter([*map(_released, leads[: MAX_LEADS // 2]), *leads[MAX_LEADS // 2 :], unit])
                )
                leads = []
            elif self._open(first := leads[0] if leads else unit, unit)[1] >= 0:
                yield Run(first=first, last=unit)
                leads = []
            elif unit.split and unit.kind is not Kind.ROW and self._is_to_blame(leads, unit):
                sources.append(iter(unit.split(self._text, unit)))
            elif self._can_release(leads, unit):
                sources.append(iter([_released(leads[0]), *leads[1:], unit]))
                leads = []
            else:
                yield Run(first=first, last=unit)
                leads = []

    def _is_to_blame(self, leads: Sequence[Unit], unit: Unit) -> bool:
        return not leads or self._tokens(unit) > self._budget * MIN_FREE_SHARE

    def _can_release(self, leads: Sequence[Unit], unit: Unit) -> bool:
        """Whether the first lead had better end the chunk before. A huge row keeps its leads, if small."""
        if not leads or leads[0].kind is Kind.HEADER:
            return False
        is_large = self._scale.tokens(leads[0].start, leads[-1].start) > self._budget / 2
        return is_large or unit.kind is not Kind.ROW or self._open(unit, unit)[1] >= 0

    def _can_share(self, last: Unit, run: Run) -> bool:
        """Only within one list or text: where a heading or header follows, nothing runs over the cut."""
        if run.first is not run.last or run.first.kind is Kind.TAIL:
            return False
        most = self._budget * MAX_SHARED_SHARE if last.kind is Kind.ROW else SHORT_BLOCK_TOKENS
        return (
            last.kind in (Kind.ROW, Kind.BLOCK)
            and last.context == run.first.context
            and self._tokens(last) <= most
            and (opened := self._open(last, run.last))[1] >= 0
            and opened[0] == self._open(run.last, run.last)[0]
        )

    def _is_small_tail(self, run: Run, added: float) -> bool:
        """A closing tag was paid for as the closing of the unit before it."""
        return run.first.kind is Kind.TAIL and added <= self._tokens(run.last) + 1 <= SHORT_BLOCK_TOKENS

    def _open(self, first: Unit, last: Unit) -> tuple[str, float]:
        """The prefix of a chunk that starts with these units, and the tokens that are then left."""
        room = self._budget - self._scale.tokens(first.start, last.end) - self._closing_tokens(last)
        if first.context is not self._context:
            self._context, self._prefixes = first.context, {}
        for max_chars in SHORTENINGS_CHARS:
            if max_chars not in self._prefixes:
                prefix = render(first.context, max_chars)
                self._prefixes[max_chars] = prefix, estimate_tokens(prefix) if prefix else 0
            prefix, tokens = self._prefixes[max_chars]
            if tokens <= min(room, self._budget * (1 - MIN_FREE_SHARE)):
                break
        is_hopeless = tokens > self._budget * HOPELESS_HEADER_BUDGETS
        return prefix, room + tokens if is_hopeless else room - tokens

    def _tokens(self, unit: Unit) -> float:
        return self._scale.tokens(unit.start, unit.end)

    def _closing_tokens(self, unit: Unit) -> float:
        if unit.closing not in self._closings:
            # Each closing tag may yet come on a line of its own, indented.
            self._closings[unit.closing] = estimate_tokens(unit.closing.replace("<", "\n  <")) + 2
        return self._closings[unit.closing]


def _released(lead: Unit) -> Unit:
    return lead if lead.kind is Kind.HEADER else replace(lead, kind=Kind.BLOCK)
