"""Counts the phrases that reading breaks: `python -m bench.phrases DIR`, for every PDF under DIR.

A phrase is a run of four or more words that `pdftotext -layout` prints with single spaces. It is broken if
its words are all in our text, but not together: a cell border or another text stands between them.

`-layout` also squeezes neighbouring cells into such a run, as in "Lease Start Lease End". To part those is
right, so the count cannot reach 0: read the list.
"""

import argparse
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

from chunkchef.service.errors import UnreadableError
from tests.support.expectations import document_at, squeezed

# A little above what the outside documents give, so that a change for the worse fails.
MOST_BROKEN = 0.0078
# Typed rules and leaders, which reading leaves out.
_DOTS = re.compile(r"(?: ?[.…-]){5,}")
_RUN = re.compile(r"\S+(?: \S+){3,}")


def plain(text: str) -> str:
    return squeezed(unicodedata.normalize("NFKC", text))


def is_broken(run: str, whole: str) -> bool:
    return plain(run) not in whole and all(plain(word) in whole for word in run.split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    total = broken = 0
    for path in sorted(parser.parse_args().folder.rglob("*.pdf")):
        try:
            whole = plain(document_at(path).text)
        except UnreadableError as error:
            print(f"{path.name} is left out: {error}")
            continue
        printed = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
        for run in _RUN.findall(_DOTS.sub("  ", printed.stdout.decode())):
            total += 1
            if is_broken(run, whole):
                broken += 1
                print(f"broken in {path.name}: {run}")
    if not total:
        parser.error("no PDF in the folder has a phrase")
    print(f"{broken} of {total:,} phrases are broken: {broken / total:.2%} (fails above {MOST_BROKEN:.2%})")
    return 0 if broken <= MOST_BROKEN * total else 1


if __name__ == "__main__":
    sys.exit(main())
