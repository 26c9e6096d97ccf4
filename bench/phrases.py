"""Counts the phrases that reading breaks: `python -m bench.phrases DIR`, for every PDF under DIR.

A phrase is a run of four or more words that `pdftotext -layout` prints with single spaces. It is broken if
its words are all in our text, but not together: a cell border or another text stands between them.
"""

import argparse
import re
import subprocess
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from chunkchef.service.errors import UnreadableError
from tests.support.expectations import document_at, squeezed

MOST_BROKEN = 0.005
_RUN = re.compile(r"\S+(?: \S+){3,}")
_is_word = re.compile(r"[^\W\d]{2}").search


def runs_of(printed: str) -> list[str]:
    """Figures alone are no phrase: they are the cells of a tight table."""
    return [run for run in _RUN.findall(printed) if sum(bool(_is_word(word)) for word in run.split()) >= 4]


def _plain(text: str) -> str:
    return squeezed(unicodedata.normalize("NFKC", text))


def broken(runs: list[str], text: str) -> list[str]:
    whole = _plain(text)
    return [
        run for run in runs if _plain(run) not in whole and all(_plain(word) in whole for word in run.split())
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="print each broken phrase")
    arguments = parser.parse_args()
    total, found = 0, Counter[str]()
    for path in sorted(arguments.folder.rglob("*.pdf")):
        try:
            text = document_at(path).text
        except UnreadableError as error:
            print(f"{path.name} is left out: {error}")
            continue
        printed = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
        runs = runs_of(printed.stdout.decode())
        total += len(runs)
        for run in broken(runs, text):
            found[path.name] += 1
            if arguments.list:
                print(f"{path.name}: {run}")
    if not total:
        parser.error("no PDF in the folder has a phrase")
    for name, count in found.most_common():
        print(f"{count:>5} in {name}")
    print(
        f"broken: {found.total()} of {total}, {found.total() / total:.2%} (target {MOST_BROKEN:.1%} at most)"
    )
    return 0 if found.total() <= MOST_BROKEN * total else 1


if __name__ == "__main__":
    sys.exit(main())
