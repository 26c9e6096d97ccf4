"""What jobs cost, or would cost, as a line for a person."""

from collections.abc import Sequence

from chunkchef.cli.terminal import counted
from chunkchef.models.chunkchef import v1


def cost_line(jobs: Sequence[v1.Job]) -> str:
    """Empty if nothing was used."""
    usages = [job.usage for job in jobs if job.usage and (job.usage.model_calls or job.usage.ocr_pages)]

    def total(name: str) -> int:
        return sum(getattr(usage, name) for usage in usages)

    parts = []
    if calls := total("model_calls"):
        follow_ups = f" ({counted(total('follow_ups'), 'follow-up')})" if total("follow_ups") else ""
        parts.append(counted(calls, "model call") + follow_ups)
        parts.append(f"{total('input_tokens'):,} tokens in, {total('output_tokens'):,} out")
    if rows := total("rows_copied"):
        parts.append(f"{counted(rows, 'row')} copied")
    if pages := total("ocr_pages"):
        parts.append(f"{counted(pages, 'page')} read by OCR")
    if any(usage.cost_usd is None for usage in usages):
        parts.append("cost unknown")
    elif calls or total("cost_usd"):
        parts.append(dollars(total("cost_usd")))
    if uncounted := total("uncounted_calls"):
        parts.append(f"plus {counted(uncounted, 'call')} that broke off uncounted")
    return ", ".join(parts) + "." if parts else ""


def estimate_line(estimates: Sequence[v1.Estimate]) -> str:
    def bounds(name: str) -> tuple[int, int]:
        ranges = [found for estimate in estimates if (found := getattr(estimate, name))]
        return sum(it.low for it in ranges), sum(it.high for it in ranges)

    nouns = {
        "model_calls": "model calls",
        "input_tokens": "tokens in",
        "output_tokens": "out",
        "ocr_pages": "pages read by OCR",
    }
    parts = ["{:,} to {:,} {}".format(*bounds(name), noun) for name, noun in nouns.items() if bounds(name)[1]]
    is_priced = all(estimate.cost_usd is not None for estimate in estimates)
    parts.append(" to ".join(map(dollars, bounds("cost_usd"))) if is_priced else "cost unknown")
    return f"Estimate: {', '.join(parts)}."


def dollars(amount: float) -> str:
    """One invoice costs a fraction of a cent."""
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${max(amount, 0.0001):.4f}"
