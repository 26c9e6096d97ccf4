"""Scores as tables for a person, or as JSON."""

from collections.abc import Iterator, Sequence

import msgspec

from chunkchef.cli.accuracy.comparing import Mistake
from chunkchef.cli.accuracy.scoring import FieldScore, Score
from chunkchef.cli.costs import dollars
from chunkchef.cli.terminal import one_line, write_columns, write_out

MISTAKES_A_DOCUMENT = 10
VALUE_CHARACTERS = 120
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def write_json(scores: Sequence[Score]) -> None:
    write_out(msgspec.json.format(_ENCODER.encode(scores)).decode() + "\n")


def write_tables(scores: Sequence[Score]) -> None:
    summaries = [_summary(score) for score in scores]
    rows = [("", *(score.model for score in scores))]
    rows += [(name, *(summary[name] for summary in summaries)) for name in summaries[0]]
    rows.append(("",) * len(rows[0]))
    for name in dict.fromkeys(name for score in scores for name in score.fields):
        fields = (score.fields.get(name, FieldScore(0, 0)) for score in scores)
        rows.append((name or "(the answer)", *(_share(it.right, it.compared) for it in fields)))
    write_columns(rows)
    for score in scores:
        if score.wrong:
            write_out("".join(one_line(line) + "\n" for line in ("", *_wrong_lines(score))))


def _summary(score: Score) -> dict[str, str]:
    fields = score.fields.values()
    return {
        "Exact documents": _share(score.exact, score.documents),
        "Right values": _share(sum(it.right for it in fields), sum(it.compared for it in fields)),
        "Records missed": _share(score.records_missed, score.records),
        "Records invented": f"{score.records_invented:,}",
        "Wrong but READY": _share(score.wrong_but_ready, score.ready),
        "Cost": "unknown" if score.cost_usd is None else dollars(score.cost_usd),
        "Time": f"{score.seconds:,.1f} s",
    }


def _share(part: int, whole: int) -> str:
    if not whole:
        return "-"
    # Only all is 100%, and only none is 0%.
    percent = min(max(100 * part / whole, 0.1), 99.9) if 0 < part < whole else 100 * part / whole
    return f"{percent:.1f}% ({part:,}/{whole:,})"


def _wrong_lines(score: Score) -> Iterator[str]:
    yield f"Wrong with {score.model}:"
    for document in score.wrong:
        yield f"  {document.name} ({document.state}; {document.label or 'a document too many'})"
        yield from (f"    {_told(mistake)}" for mistake in document.mistakes[:MISTAKES_A_DOCUMENT])
        if (more := len(document.mistakes) - MISTAKES_A_DOCUMENT) > 0:
            yield f"    and {more:,} more; --json lists all"


def _told(mistake: Mistake) -> str:
    expected, given = map(_shortened, (mistake.expected, mistake.given))
    told = {
        "wrong": f"{given}, not {expected}",
        "missed": f"missed {expected}",
        "invented": f"invented {given}",
    }
    return f"{mistake.field or '(the answer)'}: {told[mistake.kind]}"


def _shortened(value: object) -> str:
    text = _ENCODER.encode(value).decode()
    return text[:VALUE_CHARACTERS] + "..." * (len(text) > VALUE_CHARACTERS)
