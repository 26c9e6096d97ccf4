import random

import pytest

from chunkchef.service.documents import Page, Role, RowsById, Table, TextFormat, sheet_cell_of, span_of
from chunkchef.service.reading import outline, plain_blocks
from tests.support.texts import chunks_of, document_of, pipe_header, pipe_table, read_text

SCRAPS = ["a", "12.50", "|", "\\", "#", "<table>", "---", " ", "ü", "請"]


def document_from(blocks):
    return outline.document_of([Page(number=1, blocks=blocks)], TextFormat.MARKDOWN)


@pytest.mark.parametrize("seed", range(20))
def test_a_span_shows_just_its_part_of_the_cell(seed):
    rng = random.Random(seed)

    def text():
        return "".join(rng.choices(SCRAPS, k=rng.randint(1, 5))).strip() or "x"

    table = plain_blocks.table([text(), text(), text()], [[text(), "", text()] for _ in range(5)])
    document = document_from(
        [*plain_blocks.heading(2, text()), *table, *plain_blocks.paragraph(f"{text()}\n{text()}")]
    )
    for block in document.blocks:
        for row in block.rows:
            for cell, words in enumerate(row.cells):
                start, end = sorted(rng.choices(range(len(words) + 1), k=2))
                part = words[start:end].replace("|", "\\|") if isinstance(block, Table) else words[start:end]
                assert document.text[slice(*span_of(block, row, cell, start, end))] == part


def test_a_cell_that_looks_like_markup_stays_a_cell_in_every_chunk():
    lines = [f"Part {number},<table>,4.50" if number % 7 else "--,--,--" for number in range(1, 90)]
    document = read_text("parts.csv", "\n".join(["Item,Tag,Price", *lines]))
    [table] = document.blocks
    assert [",".join(row.cells) for row in table.rows[1:]] == lines
    chunks = chunks_of(document, 256)
    assert all(chunk.text.startswith(pipe_header("Item", "Tag", "Price")) for chunk in chunks)
    assert sum(chunk.text.count("\n") - 1 for chunk in chunks) == len(lines)


def test_a_paragraph_that_starts_like_a_heading_heads_nothing():
    page = "<html><p># of units sold is given below.</p>" + "<p>The goods remain our property.</p>" * 80
    document = read_text("note.html", page)
    assert document.blocks[0].rows[0].role is not Role.HEADING
    assert sum("# of units" in chunk.text for chunk in chunks_of(document, 256)) == 1


def test_any_set_of_rows_is_written_under_its_own_headings_labels_and_header():
    rows = [("Unit 1", ""), ("Iowa", 1), ("Ohio", 2), ("Unit 2", ""), ("Utah", 3), ("Maine", 4)]
    index = RowsById(
        document_of(f"# Miles\n\nA note.\n\n## March\n\n{pipe_table(['State', 'Km'], rows)}").blocks
    )
    excerpt = index.excerpt(row.id for row in index.rows.values() if row.cells[0] in ("Ohio", "Maine"))
    assert [row.cells[0] for _, row in excerpt.own_rows()] == ["Ohio", "Maine"]
    assert excerpt.text().split("\n\n") == [
        "# Miles",
        "## March",
        "Continued after: Unit 1",
        pipe_table(["State", "Km"], [("Ohio", 2)]),
        "Continued after: Unit 2",
        pipe_table(["State", "Km"], [("Maine", 4)]),
    ]


def test_distant_records_of_xml_are_each_written_inside_their_own_parents():
    units = "".join(f'<unit no="{no}">' + f"<trip><to>T{no}</to></trip>" * 3 + "</unit>" for no in (1, 2))
    index = RowsById(read_text("a.xml", f"<fleet>{units}</fleet>").blocks)
    trips = [row.id for row in index.rows.values() if row.role is Role.RECORD]
    assert index.excerpt([trips[1], trips[4]]).text().replace("\n", "") == (
        '<fleet><unit no="1"><trip><to>T1</to></trip></unit>'
        '<unit no="2"><trip><to>T2</to></trip></unit></fleet>'
    )


@pytest.mark.parametrize(("column", "name"), [(1, "A7"), (26, "Z7"), (27, "AA7"), (703, "AAA7")])
def test_a_sheets_cell_has_its_usual_name(column, name):
    [table] = plain_blocks.table(["Sum"], [])
    table.sheet_columns, table.header.sheet_row = [column], 7
    assert sheet_cell_of(table, table.header, 0) == name
