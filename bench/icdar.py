"""The tables of the ICDAR 2013 Table Competition, as expectations for `bench.layouts`.

Max Göbel, Tamir Hassan, Ermelinda Oro and Giorgio Orsi collected and labelled them. Each NAME.pdf has its
cells in NAME-str.xml.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from tests.support.expectations import squeezed

# A shorter text may stand in another row by chance.
MIN_TELLING_CHARACTERS = 4
_LEADER = re.compile(r"(?:\s*\.){5,}")


class LabelledCell(NamedTuple):
    rows: range
    columns: range
    text: str


def expectations_of(pdf: Path) -> dict[str, list]:
    tables = list(_tables(pdf.with_name(f"{pdf.stem}-str.xml")))
    counts = Counter(cell.text for table in tables for cell in table)
    whole = "\n".join(counts)
    found: defaultdict[str, list] = defaultdict(list)
    for table in tables:
        body = _first_body_row(table)
        rows = defaultdict(list)
        for cell in (it for it in table if len(it.rows) == 1 and it.rows.start >= body):
            rows[cell.rows.start].append(cell)
        telling = []
        for cells in (cells for _, cells in sorted(rows.items()) if len(cells) > 1):
            found["cells"].append([cell.text for cell in cells])
            long = [it for it in cells if len(it.text) >= MIN_TELLING_CHARACTERS]
            if unique := [it for it in long if counts[it.text] == whole.count(it.text) == 1]:
                telling.append(unique[-1])
        found["apart"] += [[first.text, second.text] for first, second in pairwise(telling)]
        for cell in telling:
            heads = [it for it in table if it.rows.start < body and cell.columns.start in it.columns]
            found["under"] += [[heads[-1].text, cell.text]] if heads else []
    return found


def _tables(path: Path) -> Iterator[list[LabelledCell]]:
    for region in etree.parse(path).iter("region"):
        cells = (
            LabelledCell(
                _span(it, "row"), _span(it, "col"), squeezed(_LEADER.sub("", it.findtext("content", "")))
            )
            for it in region.iter("cell")
        )
        if table := sorted((it for it in cells if it.text), key=lambda it: (it.rows.start, it.columns.start)):
            yield table


def _span(cell: etree._Element, axis: str) -> range:
    start = int(cell.attrib[f"start-{axis}"])
    return range(start, int(cell.get(f"end-{axis}", start)) + 1)


def _first_body_row(table: list[LabelledCell]) -> int:
    """The labels mark no header. It is the first row, and each row under a head of several columns."""
    end = max(it.rows.stop for it in table if it.rows.start == table[0].rows.start)
    while any(it.rows.stop == end and it.columns.start and len(it.columns) > 1 for it in table):
        end += 1
    return end
