"""Citations carry their place in every format, and keep it when answers are merged."""

import json

import pytest

from chunkchef.service.documents import Page, Role, Row, RowsById, Table, TextFormat
from chunkchef.service.grounding import evidence_of, merged_evidence
from chunkchef.service.reading.outline import document_of
from tests.support.groundings import evidence_for, grounded, parsed
from tests.support.texts import pipe_table

ROWS = [(f"Bänk 🪑 {chr(65 + at)}", 100 + at) for at in range(24)]
RECORDS = [{"item": item, "qty": qty} for item, qty in ROWS]
TEXTS = {
    "table": pipe_table(["Item", "Qty"], ROWS),
    "lines": "\n".join(f"{item}   {qty}" for item, qty in ROWS),
    "json": json.dumps({"all": RECORDS}, ensure_ascii=False, indent=1),
    "xml": "<all>" + "".join(f"<it qty='{qty}'><name>{item}</name></it>" for item, qty in ROWS) + "</all>",
}


def spanned(document, place):
    return document.text[place.span.start : place.span.end]


def thirds(document):
    index = RowsById(document.blocks)
    ids = [row.id for row in index.rows.values() if "🪑" in "".join(row.cells)]
    return [index.excerpt(ids[start : start + 8]) for start in (0, 8, 16)]


@pytest.mark.parametrize("kind", TEXTS)
def test_a_span_is_the_quotes_place_in_the_files_text(kind):
    document = parsed(TEXTS[kind])
    evidence = evidence_for(RECORDS[9:16], document, thirds(document)[1])
    assert [spanned(document, it) for it in evidence.citations] == [
        str(cell) for row in ROWS[9:16] for cell in row
    ]
    [uncited] = evidence.uncited_rows
    assert spanned(document, uncited).split() == uncited.text.split()
    assert ROWS[8][0] in uncited.text


def test_in_a_sheet_a_citation_names_its_cell():
    rows = [Row([item, str(qty)], Role.RECORD, sheet_row=7 + at) for at, (item, qty) in enumerate(ROWS[:3])]
    table = Table([Row(["Item", "Qty"], Role.HEADER, sheet_row=6), *rows], sheet_columns=[2, 28])
    evidence = evidence_for(RECORDS[:2], document_of([Page(number=1, blocks=[table])], TextFormat.MARKDOWN))
    assert [it.cell for it in (*evidence.citations, *evidence.uncited_rows)] == [
        "B7",
        "AB7",
        "B8",
        "AB8",
        "B9",
    ]


def test_merged_citations_are_those_of_the_chunks_under_their_new_paths():
    document = parsed(TEXTS["table"])
    first, second, _ = thirds(document)
    chunks = [
        ("a", grounded({"most": 107, "none": None, "1.5": RECORDS[:8]}, document, first)),
        ("a", grounded(RECORDS[8:16], document, second)),
    ]
    moves = [
        (("most",), 0, ("most",)),
        (("none",), 0, ("none",)),
        (("all", 0), 0, ("1.5", 7)),
        (("rest",), 1, ()),
    ]
    merged = merged_evidence(chunks, moves)
    fields = ["most", "all[0].item", "all[0].qty", "rest[0].item", "rest[0].qty"]
    assert [it.field for it in merged.citations[:5]] == fields
    own = [it for file, grounding in chunks for it in evidence_of(grounding, file).citations]
    assert [(it.quote, it.span) for it in merged.citations] == [
        (it.quote, it.span) for it in own[:1] + own[15:]
    ]
    assert own[15].field == '["1.5"][7].item'
    # The records that no move names were collapsed, not skipped.
    assert not merged.uncited_rows


@pytest.mark.parametrize("kind", TEXTS)
def test_a_chunk_answered_with_an_empty_list_has_its_rows_listed(kind):
    document = parsed(TEXTS[kind])
    answers = [RECORDS[:8], [], RECORDS[16:]]
    chunks = [
        ("a", grounded(answer, document, it)) for answer, it in zip(answers, thirds(document), strict=True)
    ]
    other_file = ("b", grounded([], document))
    uncited = merged_evidence([*chunks, other_file], []).uncited_rows
    assert [(row.file, item in row.text) for row, (item, _) in zip(uncited, ROWS[8:16], strict=True)] == [
        ("a", True)
    ] * 8
