"""Scores how hard layouts are read: `python -m bench.layouts DIR`, or documents made by chance.

DIR/manifest.json lists each file with what a right reading holds; tests/support/expectations.py has the keys.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from bench import icdar
from bench.corpus import Score
from tests.support import layouts, office_papers, papers, reports
from tests.support.dashboards import chromium
from tests.support.expectations import checks, document_at

TARGET = 0.995

Sample = tuple[str, Path, dict[str, Any]]


def listed(folder: Path) -> Iterator[Sample]:
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        yield entry["file"], folder / entry["file"], entry


def labelled(folder: Path) -> Iterator[Sample]:
    for path in sorted(folder.rglob("*.pdf")):
        yield path.name, path, icdar.expectations_of(path)


def generated(seeds: range, make: Callable[[int], tuple[str, bytes, dict[str, Any]]]) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.pdf"
        for seed in seeds:
            kind, data, entry = make(seed)
            path.write_bytes(data)
            yield f"{kind}, seed {seed}", path, entry


def drawn(seeds: range) -> Iterator[Sample]:
    return generated(seeds, layouts.make)


def reported(seeds: range) -> Iterator[Sample]:
    return generated(seeds, reports.make)


def printed(seeds: range) -> Iterator[Sample]:
    with chromium() as browser:
        tab = browser.new_page()
        yield from generated(seeds, lambda seed: papers.make(seed, tab))


def from_office(seeds: range) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory() as folder:
        yield from office_papers.make(seeds, Path(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--icdar", type=Path, metavar="DIR", help="the ICDAR 2013 competition's tables")
    source.add_argument("--generated", type=int, metavar="COUNT", help="layouts drawn word by word")
    source.add_argument("--printed", type=int, metavar="COUNT", help="business papers that Chromium lays out")
    source.add_argument("--office", type=int, metavar="COUNT", help="papers that LibreOffice prints")
    source.add_argument("--reports", type=int, metavar="COUNT", help="reports that are set field by field")
    parser.add_argument("--seed", type=int, default=0, help="that of the first generated document")
    arguments = parser.parse_args()
    makers = {"generated": drawn, "printed": printed, "office": from_office, "reports": reported}
    count, make = max(
        [(vars(arguments)[name] or 0, make) for name, make in makers.items()], key=itemgetter(0)
    )
    made = (
        labelled(arguments.icdar) if arguments.icdar else make(range(arguments.seed, arguments.seed + count))
    )
    expectations, documents = Score("expectations", TARGET), Score("documents, no miss", 0)
    for name, path, entry in listed(arguments.folder) if arguments.folder else made:
        results = checks(entry, [document_at(path)])
        for key, strings, holds in results:
            expectations.count(holds, f"{name}: {key} {strings!r}")
        documents.count(all(holds for _, _, holds in results), name)
    for miss in expectations.misses:
        print(f"missed {miss}")
    print(expectations, documents, sep="\n")
    return 0 if expectations.total and expectations.is_met else 1


if __name__ == "__main__":
    sys.exit(main())
