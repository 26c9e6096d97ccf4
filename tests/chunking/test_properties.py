"""Random documents of every format, cut to random budgets and halved to the end."""

import json
import random
import re
import sys
from dataclasses import dataclass, field
from xml.etree import ElementTree

import pytest

from chunkchef.service.chunking import halve
from chunkchef.service.chunking.tokens import estimate_tokens
from chunkchef.service.documents import Excerpt, TextFormat
from chunkchef.service.documents.serializer import lines_of
from tests.support.texts import chunks_of, pipe_header, pipe_row, read_text

WORDS = ["freight", "invoice", "Lieferung", "счёт", "請求書", "due", "1,204.50", "net", "of", "the"]


@dataclass
class Sample:
    chance: random.Random
    pieces: list = field(default_factory=list)
    # Each row, with the texts that must stand before it in any chunk that holds it.
    rows: dict = field(default_factory=dict)
    leads: list = field(default_factory=list)
    serial: int = 0

    def name(self, kind):
        self.serial += 1
        return f"{kind}{self.serial}x"

    def words(self, most):
        return " ".join(self.chance.choices(WORDS, k=self.chance.randint(1, most)))

    def cells(self, count):
        return [
            self.name("r"),
            *(self.words(300 if self.chance.random() < 0.002 else 2) for _ in range(count - 1)),
        ]

    def lead(self, text):
        self.leads.append(text)
        self.pieces.append(text)
        return text

    def row(self, text, above):
        self.rows[text] = tuple(above)
        self.pieces.append(text)


def markdown(sample, sections):
    chance, headings = sample.chance, {}
    for _ in range(sections):
        level, title = chance.randint(1, 3), sample.name("Title")
        headings = {depth: text for depth, text in headings.items() if depth < level}
        headings[level] = sample.lead(f"{'#' * level} {title}")
        prose = ". ".join(sample.words(20) for _ in range(chance.randint(8, 30))) + "."
        sample.pieces += ["", prose, ""]
        names = [sample.name("Col") for _ in range(chance.randint(2, 6))]
        above = [*headings.values(), sample.lead(pipe_header(*names))]
        label = []
        for _ in range(chance.randint(1, 60)):
            if chance.random() < 0.06:
                label = [sample.name("Unit ")]
                sample.lead(pipe_row(*label, *[""] * (len(names) - 1)))
            sample.row(pipe_row(*sample.cells(len(names))), above + label)
        sample.pieces.append("")
    return "\n".join(sample.pieces)


def xml(sample, sections, separator):
    root = sample.lead('<fleet year="2026">')
    for _ in range(sections):
        above = [
            root,
            sample.lead(f'<unit id="{sample.name("u")}">'),
            sample.lead(f"<vin>{sample.name('v')}</vin>"),
        ]
        for _ in range(sample.chance.randint(3, 60)):
            sample.row("<trip><id>{}</id><to>{}</to><note>{}</note></trip>".format(*sample.cells(3)), above)
        sample.pieces.append("</unit>")
    return separator.join([*sample.pieces, "</fleet>"])


def json_text(sample, sections):
    units = []
    for _ in range(sections):
        unit = {"unit": sample.name("u"), "trips": []}
        for _ in range(sample.chance.randint(3, 60)):
            unit["trips"].append(trip := dict(zip("abc", sample.cells(3), strict=True)))
            sample.rows[json.dumps(trip, ensure_ascii=False)] = (unit["unit"], '"trips": [')
        units.append(unit)
    return json.dumps({"units": units}, ensure_ascii=False).replace("}, {", "},\n{")


def plain(sample, sections):
    for _ in range(sections):
        for _ in range(sample.chance.randint(1, 40)):
            sample.row(f"{sample.name('r')} {sample.words(4)}", ())
        sample.pieces += [sample.words(400), "", "請求書の金額" * sample.chance.randint(1, 200), ""]
    return "\n".join(sample.pieces)


FORMATS = {
    "a.md": markdown,
    "a.xml": lambda sample, size: xml(sample, size, "\n  "),
    "minified.xml": lambda sample, size: xml(sample, size, ""),
    "a.json": json_text,
    "a.txt": plain,
}


def build(kind, seed, sections=5):
    sample = Sample(random.Random(seed))
    return sample, read_text(kind, FORMATS[kind](sample, sections))


def rows_in(sample, text):
    return [row for row in sample.rows if row in text]


def check_nothing_is_lost(document, chunks):
    """Each row is one chunk's own, and that chunk shows it."""
    lines = lines_of(document.blocks)
    own = [(row.id, chunk) for chunk in chunks for _, row in Excerpt.unpack(chunk.excerpt).own_rows()]
    assert [row_id for row_id, _ in own] == list(range(len(lines)))
    assert all(lines[row_id] in chunk.text for row_id, chunk in own)


def check_structure(sample, document, chunks):
    assert [row for chunk in chunks for row in rows_in(sample, chunk.text)] == list(sample.rows)
    for chunk in chunks:
        for row in rows_in(sample, chunk.text):
            assert all(above in chunk.text[: chunk.text.index(row)] for above in sample.rows[row]), chunk.text
        assert not chunk.text.endswith(tuple(sample.leads)), chunk.text
        if document.format is TextFormat.XML:
            ElementTree.fromstring(chunk.text)
        elif document.text.startswith("{"):
            json.loads(chunk.text)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", FORMATS)
def test_chunks_fit_and_keep_every_row_under_its_headings(kind, seed):
    sample, document = build(kind, seed)
    budget = sample.chance.choice([256, 300, 512, 1000, 2500])
    chunks = chunks_of(document, budget)
    check_nothing_is_lost(document, chunks)
    check_structure(sample, document, chunks)
    for chunk in chunks:
        assert estimate_tokens(chunk.text) <= budget or len(rows_in(sample, chunk.text)) == 1, chunk.text


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", FORMATS)
def test_halving_again_and_again_keeps_the_same_promises(kind, seed):
    sample, document = build(kind, seed, sections=3)
    chunks, before = list(chunks_of(document, 1500)), 0
    while len(chunks) > before:
        before, halved = len(chunks), []
        for chunk in chunks:
            halves = halve(chunk)
            assert not halves or all(len(half.text) < len(chunk.text) for half in halves)
            halved += halves or [chunk]
        chunks = halved
        check_nothing_is_lost(document, chunks)
    check_structure(sample, document, chunks)
    if kind != "a.txt":
        assert max(len(rows_in(sample, chunk.text)) for chunk in chunks) == 1


@pytest.mark.parametrize("seed", range(15))
def test_broken_markup_loses_nothing(seed):
    chance = random.Random(seed)
    scraps = [
        *"<>|{}[],\"'\n\n\n #",
        "<table>",
        "</table>",
        "<tr>",
        "<td>",
        "</tr>",
        "<h1>",
        "</h2>",
        "<a>",
        "</a>",
    ]
    scraps += ["\n|---|---|\n", "\n```\n", "<!--", "-->", "\n# ", "\r\n", "<b/>", '{"a":', *WORDS]
    text = "".join(chance.choices(scraps, k=1500))
    for name, start in [("a.md", "# a\n\n"), ("a.json", '[{"a":'), ("a.xml", "<a>&"), ("a.txt", "a ")]:
        document = read_text(name, start + text)
        chunks = chunks_of(document, 256)
        check_nothing_is_lost(document, chunks)
        check_nothing_is_lost(document, [half for chunk in chunks for half in halve(chunk) or [chunk]])


@pytest.mark.parametrize("kind", FORMATS)
def test_work_grows_in_step_with_the_text(kind):
    def calls_per_char(sections):
        _, document = build(kind, 1, sections)
        calls = 0

        def count(*_):
            nonlocal calls
            calls += 1

        sys.setprofile(count)
        try:
            for chunk in chunks_of(document, 1000):
                halve(chunk)
        finally:
            sys.setprofile(None)
        return calls / len(document.text)

    assert calls_per_char(50) < 1.5 * calls_per_char(8)


def test_words_are_not_cut():
    sample = Sample(random.Random(3))
    text = re.sub("[.,]", "", sample.words(5000) + " " + sample.words(5000))
    chunks = chunks_of(read_text("a.txt", text), 256)
    assert len(chunks) > 1
    assert {word for chunk in chunks for word in chunk.text.split()} == set(text.split())


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
@pytest.mark.parametrize("piece", ["x", "𠮷", "x<a>", "x[[", "# a\n", "|", "e\u0301"])
def test_one_thing_repeated_without_end_still_fits(piece, name):
    document = read_text(name, piece * 2000)
    chunks = chunks_of(document, 512)
    check_nothing_is_lost(document, chunks)
    assert all(estimate_tokens(chunk.text) <= 512 for chunk in chunks)
