"""A page's rows and cells, read back with their places."""

import io

import openpyxl

from chunkchef.v1 import blocks_pb2
from chunkchef.v1.answer_service_pb2 import GetAnswerRequest
from chunkchef.v1.job_service_pb2 import ListBlocksRequest
from tests.support import jobs


def read(node, name, data, **fields):
    result = node.run(source_urls=[node.upload(name, data)], **fields)

    def blocks(**wanted):
        return node.jobs.ListBlocks(ListBlocksRequest(id=result.job.id, **wanted))

    return result, blocks


def printed(result, span):
    return result.ocr[0].content[span.start : span.end]


def workbook():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["note", "by"])
    book.active.append(["a|b", "c"])
    sheet = book.create_sheet("Ledger")
    for row in [["id", "amount"], *([f"row-{at}", at * 7] for at in range(1_200))]:
        sheet.append([None, *row])
    book.save(saved)
    return saved.getvalue()


def test_a_sheet_comes_in_pages_with_its_header_addresses_and_spans(node):
    result, blocks = read(node, "a.xlsx", workbook())
    assert printed(result, blocks().blocks[-1].rows[0].cells[0].span) == "a\\|b"
    rows, first = [], 0
    while True:
        page = blocks(page=2, first_row=first, row_limit=450)
        table = page.blocks[-1]
        assert (page.page, page.page_count, table.kind, table.row_count) == (
            2,
            2,
            blocks_pb2.BLOCK_KIND_TABLE,
            1_201,
        )
        assert [(cell.text, cell.cell) for cell in table.header.cells] == [("id", "B1"), ("amount", "C1")]
        rows += table.rows
        if not (first := page.next_row):
            break
    assert [(row.cells[0].text, row.cells[1].cell) for row in rows] == [
        (f"row-{at}", f"C{at + 2}") for at in range(1_200)
    ]
    assert [row.index for row in rows] == list(range(table.first_row + 1, page.row_count))
    assert all(printed(result, cell.span) == cell.text for row in rows for cell in row.cells)
    assert printed(result, rows[3].span) == "| row-3 | 21 |"
    assert (blocks(page=2).next_row, blocks(page=2, row_limit=5_000).next_row) == (200, 1_000)
    assert not blocks(first_row=9_999).blocks
    for row in (rows[0], rows[495], rows[496], rows[-1]):
        around = blocks(around=row.cells[1].span.start, row_limit=1)
        assert (around.page, list(around.blocks[0].rows)) == (2, [row])
    assert blocks(around=rows[600].span.start, row_limit=9).blocks[0].rows[4] == rows[600]


def test_a_citation_and_the_word_that_it_cites_have_one_place(node, simulator):
    simulator.answer = lambda call: {"total": 120.5}
    result, blocks = read(
        node, "a.pdf", jobs.pdf_of("An invoice", "Total due 120.50"), **jobs.asking(simulator)
    )
    [citation] = node.answers.GetAnswer(GetAnswerRequest(id=node.answers_of(result.job.id)[0].id)).citations
    page = blocks(around=citation.span.start)
    [row] = page.blocks[0].rows
    assert [word.text for word in row.cells[0].words] == ["Total", "due", "120.50"]
    assert (page.page, row.cells[0].words[2].box) == (citation.page, citation.box)
    assert row.box == row.cells[0].box
    assert row.box.x < citation.box.x


def test_markup_is_given_as_it_stands_with_its_values(node):
    result, blocks = read(node, "a.xml", "<a>\n<b>R&amp;D</b>\n</a>")
    rows = [row for block in blocks().blocks for row in block.rows]
    assert all(printed(result, row.span) == row.text for row in rows)
    assert [(cell.text, printed(result, cell.span)) for row in rows for cell in row.cells] == [
        ("R&D", "R&amp;D")
    ]


def test_long_rows_end_a_page_early(node):
    _, blocks = read(node, "a.csv", "id,text\n" + "".join(f"{at},{'x' * 100_000}\n" for at in range(50)))
    page = blocks()
    assert 0 < page.next_row < 50
    assert page.ByteSize() < 4 << 20
    assert blocks(first_row=page.next_row).blocks[0].rows[0].index == page.blocks[0].rows[-1].index + 1


def test_what_is_not_there_is_refused(node):
    result, blocks = read(node, "a.txt", "text")
    jobs.refusal("NOT_FOUND", node.caller("stranger").jobs.ListBlocks, ListBlocksRequest(id=result.job.id))
    assert "page" in jobs.refusal("NOT_FOUND", blocks, page=2)
    assert "file" in jobs.refusal("NOT_FOUND", blocks, file="other")
    assert "firstRow" in jobs.refusal("INVALID_ARGUMENT", blocks, first_row=-1)
    assert not read(node, "blank.txt", " ")[1](around=5).blocks
