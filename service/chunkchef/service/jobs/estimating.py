"""A dry run's estimate for one file: the least and the most that its calls would use. Pure."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from chunkchef.service.answers.copying import CopySubject
from chunkchef.service.chunking import Budget, estimate_tokens
from chunkchef.service.counts import COST_PLACES, add_to
from chunkchef.service.documents import Excerpt
from chunkchef.service.jobs.answer_sizes import Tokens, answer_size, shape_of
from chunkchef.service.jobs.asking import MAX_HALVINGS
from chunkchef.service.jobs.dividing.glimpses import LONE_PAGE_TOKENS, MAX_PAGE_TOKENS
from chunkchef.service.jobs.dividing.windows import LEAD_PAGES
from chunkchef.service.jobs.pieces import Plan, Undivided
from chunkchef.service.jobs.worker_steps import copy_step
from chunkchef.service.providers.prices import Tariff
from chunkchef.v1.cost_pb2 import Estimate
from chunkchef.v1.job_pb2 import Usage

# Our count of tokens errs high, and tokenizers differ: Mistral's takes up to 1.7 times o200k's for numbers.
_INPUT_FACTORS = Tokens(0.55, 1.3)
_MOST_CHARS_PER_TOKEN = 4.5
# Roles, separators and our own instructions.
_FRAME_TOKENS = 150
# The most that a model thinks in one call. Any other effort, or none given, is taken for medium.
THINKING_TOKENS = {
    "none": 0,
    "minimal": 300,
    "low": 1_000,
    "medium": 3_000,
    "high": 10_000,
    "xhigh": 20_000,
    "max": 20_000,
}
# The most of a chunk's rows that a follow-up shows and asks for again.
FOLLOW_UP_SHARE = 0.2
# A shorter table may not be what the prompt is about, and one follow-up mends it.
LONG_TABLE_RECORDS = 50
FOLLOW_UP_ROUNDS = 2
# With `copyRows`: the first sample, and as much again for further ones.
SAMPLE_ROUNDS = 2
# Of a page that the OCR provider has yet to read: its text, and its picture as a vision model counts it.
PAGE_TEXT_TOKENS = Tokens(20, 1_500)
PAGE_PICTURE_TOKENS = Tokens(250, 3_000)
_GUESSED_PAGES_FACTOR = 2
# One entry in the reply that divides a file.
_LISTED_DOCUMENT_TOKENS = 25
# Records as JSON against their rows.
_UNREAD_ANSWER_FACTOR = 2


class Supplier(Struct, frozen=True, kw_only=True):
    tariff: Tariff
    tier: str = ""


class EstimateOptions(Struct, frozen=True, kw_only=True):
    """The part of a request that an estimate needs; workers never see a key."""

    prompts: tuple[str, ...]
    schema: str
    runs: int
    effort: str
    cap_tokens: int
    record_tokens: int
    # Set if rows are to be copied.
    sample_budget: Budget | None = None
    mends: bool
    repairs: bool
    combines: bool
    reuses: bool
    model: Supplier
    ocr: Supplier
    is_ocr_by_page: bool


class _Size(NamedTuple):
    """Of one chunk."""

    text: Tokens
    answer: Tokens
    records: int = 0


def estimate_file(plan: Plan, options: EstimateOptions) -> Estimate:
    low, high = Usage(ocr_pages=plan.pages_read, cost_usd=0), Usage(ocr_pages=plan.pages_read, cost_usd=0)
    doubt = _GUESSED_PAGES_FACTOR if plan.are_pages_guessed else 1
    for _ in range(math.ceil(plan.pages_left / doubt)):
        add_to(low, _priced(_ocr_page(options, is_high=False), options.ocr))
    for _ in range(plan.pages_left * doubt):
        add_to(high, _priced(_ocr_page(options, is_high=True), options.ocr))
    least, most = _sizes(plan, options)
    if plan.undivided:
        for lowest, highest in _dividing_calls(plan.undivided, plan.pages_left, options):
            add_to(low, _priced(lowest, options.model))
            add_to(high, _priced(highest, options.model))
        least = [] if plan.undivided.may_be_unasked else least
        most = most + _further_documents(plan.undivided.most_documents, most, options)
    for prompt in options.prompts:
        samples = _sample_sizes(plan, prompt, options)
        # Another file's sample may leave one call to make; or all samples may be in vain.
        for usage in _least_calls(prompt, least and (sorted(samples)[:1] or least), options):
            add_to(low, _priced(usage, options.model))
        for usage in _most_calls(prompt, most + samples * SAMPLE_ROUNDS, options):
            add_to(high, _priced(usage, options.model))
    # The job to reuse may have all of it.
    return _between(Usage(cost_usd=0) if options.reuses else low, high)


def add_estimate(total: Estimate, more: Estimate) -> None:
    """`total` starts as `nothing()`."""
    is_priced = total.HasField("cost_usd") and more.HasField("cost_usd")
    for field, amount in more.ListFields():
        own = getattr(total, field.name)
        own.low, own.high = (
            round(own.low + amount.low, COST_PLACES),
            round(own.high + amount.high, COST_PLACES),
        )
    if not is_priced:
        total.ClearField("cost_usd")


def spanning(estimates: Sequence[Estimate]) -> Estimate:
    """From the lowest of their lows to the highest of their highs."""
    span, *others = estimates
    for other in others:
        for field, amount in other.ListFields():
            own = getattr(span, field.name)
            own.low, own.high = min(own.low, amount.low), max(own.high, amount.high)
    return span


def nothing() -> Estimate:
    return _between(Usage(cost_usd=0), Usage(cost_usd=0))


def _between(low: Usage, high: Usage) -> Estimate:
    estimate = Estimate()
    for name in Estimate.DESCRIPTOR.fields_by_name:
        if name != "cost_usd" or high.HasField("cost_usd"):
            span = getattr(estimate, name)
            span.SetInParent()
            span.low, span.high = getattr(low, name), getattr(high, name)
    return estimate


def _priced(usage: Usage, supplier: Supplier) -> Usage:
    if (cost := supplier.tariff.cost_of(usage, supplier.tier)) is not None:
        usage.cost_usd = cost
    return usage


def _ocr_page(options: EstimateOptions, *, is_high: bool) -> Usage:
    if options.is_ocr_by_page:
        return Usage(ocr_pages=1)
    returned = PAGE_TEXT_TOKENS[is_high] + is_high * THINKING_TOKENS["low"]
    return Usage(ocr_pages=1, input_tokens=round(PAGE_PICTURE_TOKENS[is_high]), output_tokens=round(returned))


def _tokens(text: str) -> Tokens:
    ours = estimate_tokens(text)
    return Tokens(
        min(ours * _INPUT_FACTORS.low, len(text) / _MOST_CHARS_PER_TOKEN), ours * _INPUT_FACTORS.high
    )


def _sizes(plan: Plan, options: EstimateOptions) -> tuple[list[_Size], list[_Size]]:
    """The chunks if the pages left for OCR hold nothing, and if they are full."""
    shape = shape_of(options.schema)
    answers = [answer_size(Excerpt.unpack(chunk.excerpt), shape) for chunk in plan.chunks]
    is_long = sum(answer.records for answer in answers) >= LONG_TABLE_RECORDS
    known = [
        _Size(_tokens(chunk.text), Tokens(max(tokens.low * is_long, 1), tokens.high), records)
        for chunk, (records, tokens) in zip(plan.chunks, answers, strict=True)
    ]
    if plan.are_pages_guessed or not (known and plan.pages_left):
        return known, known
    unread = plan.pages_left * PAGE_TEXT_TOKENS.high
    count = math.ceil(unread / options.record_tokens)
    full = _Size(Tokens(high=unread / count), Tokens(high=_UNREAD_ANSWER_FACTOR * unread / count))
    return known, known + [full] * count


def _dividing_calls(
    undivided: Undivided, pages_left: int, options: EstimateOptions
) -> Iterator[tuple[Usage, Usage]]:
    """Each at its least and at its most. The pages left for OCR are shared out among them."""
    asking, count = _tokens(undivided.asking), len(undivided.windows)
    unread = pages_left * (MAX_PAGE_TOKENS if pages_left > 1 else LONE_PAGE_TOKENS) / count
    listed = _LISTED_DOCUMENT_TOKENS * (undivided.most_documents / count + LEAD_PAGES)
    returned = _capped(listed + _thinking(options), options.cap_tokens)
    for text in map(_tokens, undivided.windows):
        yield _call(text.low, 1), _call(asking.high + _FRAME_TOKENS + text.high + unread, returned)


def _further_documents(count: int, sizes: Sequence[_Size], options: EstimateOptions) -> list[_Size]:
    """What asking takes on top if the same text is `count` documents, each with an answer of its own."""
    fields = answer_size(Excerpt([]), shape_of(options.schema)).tokens.high
    prose = sum(size.text.high for size in sizes) / count
    return [_Size(Tokens(), Tokens(high=fields + prose))] * (count - 1)


def _thinking(options: EstimateOptions) -> int:
    return THINKING_TOKENS.get(options.effort, THINKING_TOKENS["medium"])


def _sample_sizes(plan: Plan, prompt: str, options: EstimateOptions) -> list[_Size]:
    """The first samples that the real job would ask about."""
    if not (options.sample_budget and plan.chunks):
        return []
    excerpts = tuple(chunk.excerpt for chunk in plan.chunks)
    subject = CopySubject(prompt=prompt, schema=options.schema, packed_excerpts=excerpts)
    samples, shape = copy_step(subject, options.sample_budget).samples, shape_of(options.schema)
    return [_Size(_tokens(it.text), answer_size(Excerpt.unpack(it.excerpt), shape).tokens) for it in samples]


def _call(sent: float, returned: float, cached: float = 0) -> Usage:
    return Usage(
        model_calls=1, input_tokens=round(sent), output_tokens=round(returned), cached_tokens=round(cached)
    )


def _least_calls(prompt: str, sizes: Sequence[_Size], options: EstimateOptions) -> Iterator[Usage]:
    """No thinking, no second call, and all that is sent twice comes from the provider's cache."""
    asking = _tokens(prompt).low
    for size in sizes:
        sent = asking + size.text.low
        for run in range(options.runs):
            yield _call(sent, size.answer.low, cached=sent if run else asking)


def _most_calls(prompt: str, sizes: Sequence[_Size], options: EstimateOptions) -> Iterator[Usage]:
    asking = _tokens(prompt + options.schema).high + _FRAME_TOKENS
    thinking = _thinking(options)
    for size in sizes:
        for _ in range(options.runs):
            yield from _with_halvings(asking, size.text.high, size.answer.high, thinking, options.cap_tokens)
    if options.mends and (options.schema or "json" in prompt.lower()):
        for size in sizes:
            sent = asking + size.text.high * (1 + FOLLOW_UP_SHARE)
            returned = _capped(size.answer.high * FOLLOW_UP_SHARE + thinking, options.cap_tokens)
            for _ in range(FOLLOW_UP_ROUNDS if size.records >= LONG_TABLE_RECORDS else 1):
                yield _call(sent, returned)
    elif options.repairs and sizes:
        # Repairs are rare: one for the file. Where follow-ups are allowed for, it takes the place of one.
        text, answer, _ = max(sizes, key=lambda size: size.answer.high)
        yield _call(asking + text.high + answer.high, _capped(answer.high + thinking, options.cap_tokens))
    if options.combines and len(sizes) > 1:
        answers = [size.answer.high for size in sizes]
        yield _call(asking + sum(answers), _capped(max(answers) + thinking, options.cap_tokens))


def _capped(tokens: float, cap_tokens: int) -> float:
    return min(tokens, cap_tokens or tokens)


def _with_halvings(
    asking: float, text: float, answer: float, thinking: float, cap_tokens: int
) -> Iterator[Usage]:
    """An answer that passes the cap is paid for, and its chunk is asked again in halves."""
    parts = 1
    for _ in range(MAX_HALVINGS + 1):
        for _ in range(parts):
            yield _call(asking + text / parts, _capped(answer / parts + thinking, cap_tokens))
        if not cap_tokens or answer / parts <= cap_tokens:
            return
        parts *= 2
