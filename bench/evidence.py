"""Measures evidence, with known right answers standing in for a model's.

    python bench/evidence.py DIR [--ocr] [--draw FOLDER]

DIR holds longlists/ (PDFs, each with its records as JSON) and corpus/ (with manifest.json).
"""

import argparse
import gc
import json
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from chunkchef.service import reading
from chunkchef.service.chunking import Budget, cut, halve
from chunkchef.service.documents import Document, Excerpt, Page, Role, Row, Table, TextFormat
from chunkchef.service.grounding import Grounding, ground, merged_evidence
from chunkchef.service.grounding import evidence_of as evidence_of_grounding
from chunkchef.service.limits import Limits
from chunkchef.service.reading.outline import document_of
from chunkchef.service.reading.types import PageRanges, ReadOptions, Recognized
from chunkchef.service.workers import OBJECTS_PER_COLLECTION
from chunkchef.v1.result_pb2 import EVIDENCE_MATCH_NOT_FOUND, Citation, Evidence

CHANGED_SHARE = 0.05
REMOVED_SHARE = 0.02
SEEDS = range(5)
TIMED_RUNS = 5
TIMED_ROWS = 10_000
MAX_TIMED_SECONDS = 0.7
MAX_TENFOLD_RATIO = 14
# The families in which each record is one row, so that its place can be told without the matcher.
ONE_ROW_FAMILIES = ("driver_schedule", "ifta_mileage", "vehicle_schedule")
# As a share of the page.
MAX_BOX_DRIFT = 0.002
# Goals that are missed. They are reported as such, and fail the run only below what is reached today.
FLOORS = {
    "right answers with no uncited row": 7 / 8,
    "multihop_bop_012_001: changed figures, NOT_FOUND": 0.94,
}

Records = list[dict[str, Any]]


class Tally:
    """Sums each figure over the files, and remembers whether any missed its goal."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, int, float]] = {}

    def add(self, figure: str, good: int, total: int, goal: float) -> None:
        good_before, total_before, _ = self._counts.get(figure, (0, 0, goal))
        self._counts[figure] = good_before + good, total_before + total, goal

    def report(self) -> bool:
        for figure, (good, total, goal) in self._counts.items():
            is_met = good >= max(total, 1) * goal
            print(
                f"{figure:<72}{good:>7,} of {total:<7,}{good / max(total, 1):>8.2%}",
                f"(goal {goal:.1%}{'' if is_met else ', MISSED'})" * bool(goal),
            )
        return all(
            good >= max(total, 1) * FLOORS.get(figure, goal)
            for figure, (good, total, goal) in self._counts.items()
        )


def read(path: Path, *, ocr: bool) -> Document:
    options = ReadOptions(ocr_always=False, limits=Limits(), workers=1)
    first = reading.read(path, path.name, options)
    ranges = first.ranges if isinstance(first, PageRanges) else ()
    read_parts = [first, *(reading.read(path, path.name, options, pages) for pages in ranges)]
    parts = [part for part in read_parts if not isinstance(part, PageRanges)]
    needs = [need for part in parts for need in part.needs]
    recognized = {
        need.key: reading.recognize(path, need, Limits()) if ocr else Recognized() for need in needs
    }
    return reading.assemble(parts, recognized)


def as_parsed(answer: Any) -> Any:
    return json.loads(json.dumps(answer), parse_float=Decimal)


def evidence_of(answer: Any, document: Document) -> Evidence:
    return evidence_of_grounding(ground(as_parsed(answer), Excerpt(document.blocks)), "file")


def true_rows(records: Records, document: Document) -> list[tuple[int, list[str]]]:
    """Each record's page and cells, without the matcher: the next row with its values as whole cells."""
    tables = [block for block in document.blocks if isinstance(block, Table)]
    rows = ((row.page, row.cells) for table in tables for row in table.rows)
    # One value may come from the label of the record's group.
    return [
        next(row for row in rows if len(not_in(record, row[1])) <= ("vehicle" in record))
        for record in records
    ]


def not_in(record: dict[str, Any], cells: list[str]) -> list[str]:
    spellings = {
        key: {str(value), f"{value:,.1f}"} if not isinstance(value, str) else {value}
        for key, value in record.items()
    }
    return [
        key for key, spelt in spellings.items() if record[key] not in ("", None) and not spelt & set(cells)
    ]


def by_record(evidence: Evidence) -> dict[int, dict[str, Citation]]:
    found: dict[int, dict[str, Citation]] = {}
    for citation in evidence.citations:
        index, _, key = citation.field[1:].partition("].")
        found.setdefault(int(index), {})[key] = citation
    return found


def measure_right_answer(tally: Tally, records: Records, document: Document, path: Path) -> None:
    import pypdfium2

    evidence = evidence_of(records, document)
    citations = by_record(evidence)
    pages = [(page.get_textpage(), *page.get_size()) for page in pypdfium2.PdfDocument(path)]

    def printed(page: int, left: float, top: float, right: float, bottom: float) -> str:
        """What another PDF library finds in that part of the page."""
        text, width, height = pages[page - 1]
        inset = (bottom - top) / 8
        bounds = left * width, (1 - bottom + inset) * height, right * width, (1 - top - inset) * height
        return "".join(text.get_text_bounded(*bounds).split())

    for index, (record, (page, cells)) in enumerate(zip(records, true_rows(records, document), strict=True)):
        for key in [key for key, value in record.items() if value not in ("", None)]:
            citation = citations[index][key]
            box, is_found = citation.box, citation.match != EVIDENCE_MATCH_NOT_FOUND
            tally.add("long lists: values found", is_found, 1, 0.99)
            under = is_found and printed(citation.page, box.x, box.y, box.x + box.width, box.y + box.height)
            tally.add(
                "long lists: box covers just the quote", under == "".join(citation.quote.split()), 1, 0.98
            )
            if key not in not_in(record, cells) and key != "vehicle":
                line = printed(page, 0, box.y, 1, box.y + box.height) if citation.page == page else ""
                is_own = all("".join(cell.split()) in line for cell in cells)
                tally.add("long lists: cells cited in their own row", is_own, 1, 0.98)
    tally.add("none removed: lists with no uncited row", not evidence.uncited_rows, 1, 1)


def measure_turned(
    tally: Tally, records: Records, document: Document, path: Path, folder: Path | None
) -> None:
    """With the pages lying on their side, each box must be where it was on the upright page."""
    import pypdfium2

    with TemporaryDirectory() as scratch, pypdfium2.PdfDocument(path) as pdf:
        for page in pdf:
            page.set_rotation(90)
        pdf.save(turned_path := Path(scratch, f"turned-{path.name}"))
        turned = read(turned_path, ocr=False)
        evidence = evidence_of(records, turned)
        if folder:
            draw(turned_path, turned, evidence, folder)
    for upright, citation in zip(evidence_of(records, document).citations, evidence.citations, strict=True):
        if upright.page:
            sides = ("x", "y", "width", "height")
            drift = max(abs(getattr(upright.box, side) - getattr(citation.box, side)) for side in sides)
            is_same = upright.page == citation.page and drift < MAX_BOX_DRIFT
            tally.add("turned pages: box as on the upright page", is_same, 1, 0.98)


def measure_false_alarms(tally: Tally, family: str, records: Records, document: Document) -> None:
    """A field that the document never prints, such as a record's type, raises none."""
    evidence = evidence_of(records, document)
    citations = by_record(evidence).values()
    printed = {key for record in citations for key, citation in record.items() if citation.page}
    clean = sum(
        all(record[key].match != EVIDENCE_MATCH_NOT_FOUND for key in printed & record.keys())
        for record in citations
    )
    tally.add(f"{family}: right records not flagged", clean, len(records), 0.995)
    tally.add("right answers with no uncited row", not evidence.uncited_rows, 1, 1)


def measure_wrong_amounts(
    tally: Tally, family: str, records: Records, document: Document, chance: random.Random
) -> None:
    amounts = [
        (at, key) for at, record in enumerate(records) for key in record if type(record[key]) in (int, float)
    ]
    for figure, change in (
        ("one digit changed", one_digit_changed),
        ("taken from another row", from_another_row),
    ):
        wrong = [dict(record) for record in records]
        chosen = chance.sample(amounts, round(len(amounts) * CHANGED_SHARE))
        for at, key in chosen:
            wrong[at][key] = change(records, at, key, chance)
        citations = by_record(evidence_of(wrong, document))
        caught = sum(citations[at][key].match == EVIDENCE_MATCH_NOT_FOUND for at, key in chosen)
        if chosen:
            tally.add(f"{family}: amounts {figure}, NOT_FOUND", caught, len(chosen), 0.95)


def measure_wrong_figures(
    tally: Tally, family: str, records: Records, document: Document, chance: random.Random
) -> None:
    """For records that give their figures as text, such as "$1,500"."""
    figures = [
        (at, key)
        for at, record in enumerate(records)
        for key, value in record.items()
        if type(value) is str and value.lstrip("$").replace(",", "").isdigit()
    ]
    wrong = [dict(record) for record in records]
    chosen = chance.sample(figures, round(len(records) * CHANGED_SHARE))
    for at, key in chosen:
        wrong[at][key] = with_other_digit(records[at][key], chance)
    citations = by_record(evidence_of(wrong, document))
    caught = sum(citations[at][key].match == EVIDENCE_MATCH_NOT_FOUND for at, key in chosen)
    tally.add(f"{family}: changed figures, NOT_FOUND", caught, len(chosen), 0.98)


def one_digit_changed(records: Records, at: int, key: str, chance: random.Random) -> float:
    return float(with_other_digit(str(records[at][key]), chance))


def with_other_digit(text: str, chance: random.Random) -> str:
    digit = chance.choice(list(re.finditer(r"\d", text)))
    other = chance.choice([other for other in "0123456789" if other != digit[0]])
    return text[: digit.start()] + other + text[digit.end() :]


def from_another_row(records: Records, at: int, key: str, chance: random.Random) -> Any:
    return chance.choice(
        [record[key] for record in records if record.get(key) not in (None, records[at][key])]
    )


def measure_removed_records(
    tally: Tally, records: Records, document: Document, chance: random.Random
) -> None:
    removed = set(chance.sample(range(len(records)), round(len(records) * REMOVED_SHARE)))
    rows = true_rows(records, document)
    expected = {(rows[at][0], f"| {' | '.join(rows[at][1])} |") for at in removed}
    evidence = evidence_of([record for at, record in enumerate(records) if at not in removed], document)
    reported = {(row.page, row.text) for row in evidence.uncited_rows}
    tally.add("2% removed: their rows are uncited", len(expected & reported), len(expected), 0.95)
    tally.add("2% removed: uncited rows are theirs", len(expected & reported), len(reported), 0.95)


def measure_chunks(tally: Tally, records: Records, document: Document) -> None:
    """Each record must stand in a chunk with its group's label."""
    halves = [half for chunk in cut(document, Budget(2_000, 2_000)) for half in halve(chunk) or [chunk]]
    cuts = {
        "of 1,000 tokens": cut(document, Budget(1_000, 1_000)),
        "of 8,000 tokens": cut(document, Budget(8_000, 8_000)),
        "halved": halves,
    }
    for name, chunks in cuts.items():
        lines = (
            (line, chunk.text[: chunk.text.index(line)])
            for chunk in chunks
            for line in chunk.text.splitlines()
        )
        for record, (_, cells) in zip(records, true_rows(records, document), strict=True):
            above = next((above for line, above in lines if line == f"| {' | '.join(cells)} |"), "")
            labels = re.findall(r"Unit (\d+)", above)
            is_whole = "|---" in above and ("vehicle" not in record or labels[-1:] == [record["vehicle"]])
            tally.add(f"chunks {name}: rows with header, label", is_whole, 1, 1)


def measure_fields(tally: Tally, corpus: Path, *, ocr: bool, folder: Path | None) -> None:
    for entry in json.loads((corpus / "manifest.json").read_text()):
        if entry.get("fields") and (ocr or not entry["needs_ocr"]):
            path = corpus / entry["file"]
            document = read(path, ocr=entry["needs_ocr"])
            evidence = evidence_of(entry["fields"], document)
            missed = [
                citation.field
                for citation in evidence.citations
                if citation.match == EVIDENCE_MATCH_NOT_FOUND
            ]
            for field in missed:
                print(f"not found in {entry['file']}: {field} = {entry['fields'][field]!r}")
            figure, goal = (
                ("scans: fields found", 0) if entry["needs_ocr"] else ("invoices: fields found", 0.99)
            )
            tally.add(figure, len(entry["fields"]) - len(missed), len(entry["fields"]), goal)
            if folder and entry["pages"]:
                draw(path, document, evidence, folder)


def draw(path: Path, document: Document, evidence: Evidence, folder: Path) -> None:
    """Saves the first cited page with its boxes."""
    from io import BytesIO

    from PIL import Image, ImageDraw

    number = min(citation.page for citation in evidence.citations if citation.page)
    picture = reading.render_page(path, number, document.pages[number - 1].turn, Limits())
    image = Image.open(BytesIO(picture.data)).convert("RGB")
    for box in (citation.box for citation in evidence.citations if citation.page == number):
        corners = box.x, box.y, box.x + box.width, box.y + box.height
        ImageDraw.Draw(image).rectangle(
            [at * size for at, size in zip(corners, image.size * 2, strict=True)], outline="red", width=2
        )
    folder.mkdir(parents=True, exist_ok=True)
    image.save(folder / f"{path.name}.png")


def cpu_seconds(work: Callable[[], object]) -> float:
    def runs() -> Iterator[float]:
        for _ in range(TIMED_RUNS):
            start = time.process_time()
            work()
            yield time.process_time() - start

    return sorted(runs())[TIMED_RUNS // 2]


def table_of(records: Records) -> Document:
    rows = [Row([str(value) for value in record.values()], Role.RECORD) for record in records]
    table = Table([Row(list(records[0]), Role.HEADER), *rows])
    return document_of([Page(number=1, blocks=[table])], TextFormat.MARKDOWN)


def measure_regrouped(tally: Tally, count: int) -> None:
    """No cell is unique, and the answer is sorted, or grouped by person."""
    chance = random.Random(count)
    records: Records = [
        {
            "person": f"Clerk {chance.choice('ABCDEFGH')}",
            "day": f"2026-03-{chance.randint(1, 28):02}",
            "qty": chance.randint(1, 9),
            "price": chance.randint(1, 12),
        }
        for _ in range(count)
    ]
    groups: dict[str, Records] = {}
    for record in records:
        groups.setdefault(record["person"], []).append({key: record[key] for key in ("day", "qty", "price")})
    grouped = [{"person": person, "sales": sales} for person, sales in groups.items()]
    for answer in (sorted(records, key=lambda record: record["price"]), grouped):
        evidence = evidence_of(answer, table_of(records))
        found = sum(citation.match != EVIDENCE_MATCH_NOT_FOUND for citation in evidence.citations)
        tally.add(f"{count:,} rows, sorted or grouped: values found", found, len(evidence.citations), 1)
        tally.add("sorted or grouped: answers with no uncited row", not evidence.uncited_rows, 1, 1)


def measure_speed(tally: Tally) -> None:
    # As in a worker, where the service does this.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    chance = random.Random(1)
    records: Records = [
        {
            "id": f"T{at:06}",
            "date": f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "payee": f"Firm {chance.randrange(500)} Ltd",
            "qty": chance.randint(1, 40),
            "amount": Decimal(chance.randrange(100, 999_999)).scaleb(-2),
        }
        for at in range(TIMED_ROWS)
    ]
    document = table_of(records)
    excerpts = [Excerpt.unpack(chunk.excerpt) for chunk in cut(document, Budget(8_000, 8_000))]
    answers = [[records[row.id - 1] for _, row in it.own_rows() if row.id] for it in excerpts]
    places = [(chunk, (at,)) for chunk, answer in enumerate(answers) for at in range(len(answer))]
    moves = [((at,), *place) for at, place in enumerate(places)]

    def ground_chunks() -> list[Grounding]:
        return [ground(*chunk, document.text[:2_000]) for chunk in zip(answers, excerpts, strict=True)]

    def cite_all() -> None:
        groundings = [("file", grounding) for grounding in ground_chunks()]
        for file, grounding in groundings:
            evidence_of_grounding(grounding, file)
        merged_evidence(groundings, moves)

    in_all, grounding = cpu_seconds(cite_all), cpu_seconds(ground_chunks)
    tenth, whole = Excerpt(table_of(records[: TIMED_ROWS // 10]).blocks), Excerpt(document.blocks)
    ratio = cpu_seconds(lambda: ground(records, whole)) / cpu_seconds(
        lambda: ground(records[: TIMED_ROWS // 10], tenth)
    )
    tally.add(f"{TIMED_ROWS:,} rows cited in under {MAX_TIMED_SECONDS} s", in_all < MAX_TIMED_SECONDS, 1, 1)
    tally.add("time grows in step", ratio < MAX_TENFOLD_RATIO, 1, 1)
    print(
        f"{TIMED_ROWS:,} rows in {len(excerpts)} chunks: grounded in {grounding:.2f} s, "
        f"cited in {in_all:.2f} s; in one chunk, {ratio:.1f} times as long as a tenth of them"
    )


def print_speed(family: str, records: Records, document: Document) -> None:
    answer, excerpt = as_parsed(records), Excerpt(document.blocks)
    seconds = cpu_seconds(lambda: ground(answer, excerpt))
    print(f"{family}: grounded in {seconds / len(records) * 1e6:.0f} ms per 1,000 records")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--ocr", action="store_true", help="also read the scans, with the built-in engine")
    parser.add_argument("--draw", type=Path, metavar="FOLDER", help="save cited pages with their boxes")
    parser.add_argument(
        "--untimed", action="store_true", help="leave out the speed goals, for a busy machine"
    )
    arguments = parser.parse_args()
    tally = Tally()
    paths = sorted((arguments.folder / "longlists").glob("*.pdf"))
    if not paths:
        parser.error(f"there is no PDF in {arguments.folder / 'longlists'}")
    for path in paths:
        records, document = json.loads(path.with_suffix(".json").read_text()), read(path, ocr=False)
        is_one_row = path.name.startswith(ONE_ROW_FAMILIES)
        measure_false_alarms(tally, path.stem, records, document)
        for chance in map(random.Random, SEEDS):
            measure_wrong_amounts(tally, "long lists" if is_one_row else path.stem, records, document, chance)
            if path.name.startswith("multihop"):
                measure_wrong_figures(tally, path.stem, records, document, chance)
            if is_one_row:
                measure_removed_records(tally, records, document, chance)
        if is_one_row:
            measure_right_answer(tally, records, document, path)
            measure_turned(tally, records, document, path, arguments.draw)
            measure_chunks(tally, records, document)
        if not arguments.untimed:
            print_speed(path.stem, records, document)
        if arguments.draw:
            draw(path, document, evidence_of(records, document), arguments.draw)
    measure_fields(tally, arguments.folder / "corpus", ocr=arguments.ocr, folder=arguments.draw)
    for count in (300, 30_000):
        measure_regrouped(tally, count)
    if not arguments.untimed:
        measure_speed(tally)
    return 0 if tally.report() else 1


if __name__ == "__main__":
    sys.exit(main())
