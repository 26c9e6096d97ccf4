"""Counts the phrases that reading breaks: `python -m bench.phrases DIR`, for every PDF under DIR.

A phrase is a run of four or more words that `pdftotext -layout` prints with single spaces. It is broken if
its words are all in our text, but not together: a cell border or another text stands between them.

`-layout` also squeezes neighbouring cells into such a run, as in "Lease Start Lease End", and to part those
is right. So the target is for the phrases that plain `pdftotext` keeps on one line too. Both are reported.
"""

import argparse
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

from chunkchef.service.errors import UnreadableError
from tests.support.expectations import document_at, squeezed

MOST_BROKEN = 0.005
_RUN = re.compile(r"\S+(?: \S+){3,}")


def printed(path: Path, *options: str) -> str:
    return subprocess.run(["pdftotext", *options, path, "-"], capture_output=True, check=True).stdout.decode()


def plain(text: str) -> str:
    return squeezed(unicodedata.normalize("NFKC", text))


def is_broken(run: str, whole: str) -> bool:
    return plain(run) not in whole and all(plain(word) in whole for word in run.split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    # For each phrase, whether it is broken.
    all_runs: list[bool] = []
    on_one_line: list[bool] = []
    for path in sorted(parser.parse_args().folder.rglob("*.pdf")):
        try:
            whole = plain(document_at(path).text)
        except UnreadableError as error:
            print(f"{path.name} is left out: {error}")
            continue
        lines = "\n".join(map(plain, printed(path).split("\n")))
        for run in _RUN.findall(printed(path, "-layout")):
            all_runs.append(is_broken(run, whole))
            if plain(run) in lines:
                on_one_line.append(all_runs[-1])
                if all_runs[-1]:
                    print(f"broken in {path.name}: {run}")
    if not on_one_line:
        parser.error("no PDF in the folder has a phrase")
    for name, found in (("all runs of -layout", all_runs), ("on one line without it", on_one_line)):
        print(f"{name:<24}{sum(found):>4} of {len(found):,} broken, {sum(found) / len(found):.2%}")
    is_met = sum(on_one_line) <= MOST_BROKEN * len(on_one_line)
    print(f"target for the second: {MOST_BROKEN:.1%} at most, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
