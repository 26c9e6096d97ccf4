"""The built-in OCR beside RapidOCR at its defaults, a page at a time: `python -m bench.ocr CORPUS`.

Run it on an idle machine. Ours is timed through a server, from upload to result, with the CPU of all its
processes; RapidOCR is called in this process. Both have read a page before.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein
from rapidocr import RapidOCR

from bench.ocr_pages import Scan, made_scans
from bench.speed import cpu_seconds
from tests.support.server import Server

Score = dict[str, float]
COLUMNS = ["CPU s", "wall s", "strings", "found", "wrong characters", "wrong in numbers"]


def corpus_scans(folder: Path) -> Iterator[Scan]:
    """Those that RapidOCR can open whole."""
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        if entry["needs_ocr"] and entry["file"].endswith((".jpg", ".png")):
            yield Scan(entry["file"], (folder / entry["file"]).read_bytes(), entry["must_contain"])


def read_by_us(server: Server, data: bytes) -> str:
    return "\n".join(row.content for row in server.run(source_urls=[server.upload("scan", data)]).ocr)


def read_by_peer(peer: RapidOCR, data: bytes) -> str:
    return "\n".join(peer(data).txts or ())


def wrong_characters(string: str, text: str) -> int:
    nearest = fuzz.partial_ratio_alignment(string, text)
    return Levenshtein.distance(string, text[nearest.dest_start : nearest.dest_end])


def scored(scan: Scan, read: Callable[[bytes], str], cpu_clock: Callable[[], float]) -> Score:
    cpu, wall = cpu_clock(), time.perf_counter()
    text = read(scan.data)
    wall, cpu = time.perf_counter() - wall, cpu_clock() - cpu
    text = " ".join(text.replace("|", " ").split())
    wrong = [wrong_characters(string, text) for string in scan.strings]
    numbers = [word for string in scan.strings for word in string.split() if any(map(str.isdigit, word))]
    in_numbers = sum(wrong_characters(number, text) for number in numbers)
    return dict(zip(COLUMNS, [cpu, wall, len(wrong), wrong.count(0), sum(wrong), in_numbers], strict=True))


def show(name: str, ours: Score, theirs: Score) -> None:
    cells = [f"{round(ours[column], 1):g} / {round(theirs[column], 1):g}" for column in COLUMNS]
    print(f"{name:<30}", *(f"{cell:>17}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", type=int, default=6, help="how many pages to make beside the corpus's")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    first, *made = made_scans(1 + arguments.pages, arguments.seed)
    by_peer = partial(read_by_peer, RapidOCR(params={"Global.log_level": "error"}))
    totals: list[Counter[str]] = [Counter(), Counter()]
    waits = []
    with TemporaryDirectory() as folder, Server(folder) as server:
        engines = [(partial(read_by_us, server), partial(cpu_seconds, server)), (by_peer, time.process_time)]
        print(f"{'ours / RapidOCR':<30}", *(f"{column:>17}" for column in COLUMNS))
        show("first page, not counted", *(scored(first, *engine) for engine in engines))
        for scan in [*corpus_scans(arguments.corpus), *made]:
            ours, theirs = (scored(scan, *engine) for engine in engines)
            show(scan.name, ours, theirs)
            totals[0].update(ours)
            totals[1].update(theirs)
            waits.append(ours["wall s"] / theirs["wall s"])
    ours, theirs = map(dict, totals)
    show("all", ours, theirs)
    print(f"CPU: {ours['CPU s'] / theirs['CPU s']:.0%} of RapidOCR's")
    print(f"Time for a page: {median(waits):.0%} of RapidOCR's at the median, {max(waits):.0%} at worst")


if __name__ == "__main__":
    main()
