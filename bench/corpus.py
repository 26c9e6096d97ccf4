"""Scores the text that the running service reads from a corpus: `python bench/corpus.py DIR`.

DIR/manifest.json lists each file with the strings that it must yield, and those that must share a row.
"""

import argparse
import html
import json
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from chunkchef.v1 import result_pb2
from tests.support.server import Server

WAIT_SECONDS = 1800
_HTML_ROW = re.compile(r"<tr\b.*?</tr>", re.DOTALL | re.IGNORECASE)


@dataclass
class Score:
    name: str
    target: float
    found: int = 0
    total: int = 0
    misses: list[str] = field(default_factory=list)

    def count(self, is_found: bool, what: str) -> None:
        self.total += 1
        self.found += is_found
        if not is_found:
            self.misses.append(what)

    @property
    def is_met(self) -> bool:
        return self.found >= self.target * self.total

    def __str__(self) -> str:
        share = f"{self.found / self.total:.1%}" if self.total else "-"
        target = (
            f"target {self.target:.1%}, {'met' if self.is_met else 'MISSED'}" if self.target else "no target"
        )
        return f"{self.name:<22}{self.found:>5} of {self.total:<5}{share:>7}  ({target})"


def squeezed(text: str) -> str:
    return " ".join(text.replace("\\|", "|").split())


def count_text(entry: dict[str, Any], text: str, strings: Score, rows: Score) -> None:
    whole = squeezed(text)
    lines = [squeezed(line) for line in text.split("\n")]
    lines += [squeezed(html.unescape(row)) for row in _HTML_ROW.findall(text)]
    for string in entry["must_contain"]:
        strings.count(squeezed(string) in whole, f"{entry['file']}: {string!r}")
    for row in entry["same_row"]:
        is_found = any(all(squeezed(string) in line for string in row) for line in lines)
        rows.count(is_found, f"{entry['file']}: {row!r}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the files to score, such as '*.pdf'")
    arguments = parser.parse_args()
    manifest = json.loads((arguments.folder / "manifest.json").read_text(encoding="utf-8"))
    entries = [entry for entry in manifest if Path(entry["file"]).match(arguments.only)]
    if not entries:
        parser.error(f"no file in the manifest matches {arguments.only}")
    without_ocr = Score("strings, without OCR", 0.995), Score("rows, without OCR", 0.98)
    with_ocr = Score("strings, with OCR", 0.95), Score("rows, with OCR", 0)
    refusals = Score("expected refusals", 1)

    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        paths = [arguments.folder / entry["file"] for entry in entries]
        jobs = [server.create(source_urls=[server.upload(path.name, path.read_bytes())]) for path in paths]
        for entry, job in zip(entries, jobs, strict=True):
            result = server.result(server.wait(job.id, WAIT_SECONDS).id)
            errors = "; ".join(filter(None, [result.job.error, *(row.error for row in result.ocr)]))
            if cause := entry.get("expect_error"):
                failed = all(row.status == result_pb2.JOB_OCR_STATUS_FAILED for row in result.ocr)
                refusals.count(failed and cause.lower() in errors.lower(), f"{entry['file']}: {errors!r}")
                continue
            if errors:
                print(f"error in {entry['file']}: {errors}")
            text = "\n".join(row.content for row in result.ocr)
            count_text(entry, text, *(with_ocr if entry["needs_ocr"] else without_ocr))

    scores = [*without_ocr, *with_ocr, refusals]
    for score in scores:
        for miss in score.misses:
            print(f"missed ({score.name}) {miss}")
    print(*scores, sep="\n")
    return 0 if all(score.is_met for score in scores) else 1


if __name__ == "__main__":
    sys.exit(main())
