"""Counts the phrases that reading breaks: `python -m bench.phrases DIR`, for every PDF under DIR.

A phrase is a run of four or more words that `pdftotext -layout` prints with single spaces. It is broken if
its words are all in our text, but not together: a cell border or another text stands between them.

`-layout` also squeezes neighbouring cells into such a run, as in "Lease Start Lease End". To part those is
right, so a second count leaves out the runs in which pdftotext's own word boxes show a wide gap.
"""

import argparse
import re
import subprocess
import sys
import unicodedata
from collections import defaultdict
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from chunkchef.service.errors import UnreadableError
from tests.support.expectations import document_at, squeezed

# A little above what the outside documents give, so that a change for the worse fails.
MOST_BROKEN = 0.0078
# Of the type's height. A space is about a quarter of it.
WIDE_GAP = 0.5
# Typed rules and leaders, which reading leaves out.
_DOTS = re.compile(r"(?: ?[.…-]){5,}")
_WORD_LINE = re.compile(r"^5\t.*", re.MULTILINE)
_RUN = re.compile(r"\S+(?: \S+){3,}")


class Place(NamedTuple):
    page: float
    left: float
    top: float
    width: float
    height: float


def pdftotext(path: Path, option: str) -> str:
    return subprocess.run(["pdftotext", option, path, "-"], capture_output=True, check=True).stdout.decode()


def places_of_words(path: Path) -> dict[str, list[Place]]:
    places = defaultdict(list)
    for line in _WORD_LINE.findall(pdftotext(path, "-tsv")):
        _, page, *_, left, top, width, height, _, word = line.split("\t", 11)
        places[word].append(Place(*map(float, (page, left, top, width, height))))
    return places


def has_wide_gap(run: str, places: dict[str, list[Place]]) -> bool:
    """Between two of its words, wherever they follow each other on a line."""
    for first, second in pairwise(run.split()):
        gaps = [
            (other.left - one.left - one.width) / one.height
            for one, other in product(places[first], places[second])
            if one.page == other.page and abs(one.top - other.top) < one.height / 2 and one.left < other.left
        ]
        if min(gaps, default=0) > WIDE_GAP:
            return True
    return False


def plain(text: str) -> str:
    return squeezed(unicodedata.normalize("NFKC", text))


def is_broken(run: str, whole: str) -> bool:
    return plain(run) not in whole and all(plain(word) in whole for word in run.split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    total = broken = tight = 0
    for path in sorted(parser.parse_args().folder.rglob("*.pdf")):
        try:
            whole = plain(document_at(path).text)
        except UnreadableError as error:
            print(f"{path.name} is left out: {error}")
            continue
        runs = _RUN.findall(_DOTS.sub("  ", pdftotext(path, "-layout")))
        own = [run for run in runs if is_broken(run, whole)]
        total, broken = total + len(runs), broken + len(own)
        places = places_of_words(path) if own else {}
        for run in own:
            is_tight = not has_wide_gap(run, places)
            tight += is_tight
            print(f"broken in {path.name}{'' if is_tight else ', which has a wide gap'}: {run}")
    if not total:
        parser.error("no PDF in the folder has a phrase")
    print(f"{broken} of {total:,} phrases are broken: {broken / total:.2%} (fails above {MOST_BROKEN:.2%})")
    print(f"{tight} of them have no wide gap on the page: {tight / total:.2%}")
    return 0 if broken <= MOST_BROKEN * total else 1


if __name__ == "__main__":
    sys.exit(main())
