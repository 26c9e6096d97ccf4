"""Scores how hard layouts are read: `python -m bench.layouts DIR`, or `--generated 900` for new ones.

DIR/manifest.json lists each file with what a right reading holds; tests/support/expectations.py has the keys.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.corpus import Score
from tests.support import layouts
from tests.support.expectations import checks, document_at

TARGET = 0.995

Sample = tuple[str, Path, dict[str, Any]]


def listed(folder: Path) -> Iterator[Sample]:
    for entry in json.loads((folder / "manifest.json").read_text(encoding="utf-8")):
        yield entry["file"], folder / entry["file"], entry


def generated(seeds: range) -> Iterator[Sample]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.pdf"
        for seed in seeds:
            kind, data, entry = layouts.make(seed)
            path.write_bytes(data)
            yield f"{kind}, seed {seed}", path, entry


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", type=Path, nargs="?")
    source.add_argument("--generated", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=0, help="that of the first generated document")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + (arguments.generated or 0))
    expectations, documents = Score("expectations", TARGET), Score("documents, no miss", 0)
    for name, path, entry in listed(arguments.folder) if arguments.folder else generated(seeds):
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
