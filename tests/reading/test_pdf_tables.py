from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, Table

from chunkchef.service.documents import unpack_boxes, write
from chunkchef.service.reading.layout import carry_headers
from tests.support.pdfs import HEIGHT, WIDTH, drawn, read

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")
BOLD_HEADER = ("FONT", (0, 0), (-1, 0), "Helvetica-Bold")
TIGHT = [(side, (0, 0), (-1, -1), 0) for side in ("TOPPADDING", "BOTTOMPADDING")]
JUSTIFIED = ParagraphStyle("justified", fontSize=10, leading=12, alignment=4)
STORY = (
    "the northern warehouse reported unexpectedly considerable transportation difficulties "
    "throughout 2024 and consequently renegotiated its 12 international forwarding agreements "
    "with representatives of the harbour administration before the winter"
)


def put(canvas, flowable, left=50, top=60, width=WIDTH):
    _, height = flowable.wrapOn(canvas, width, HEIGHT)
    flowable.drawOn(canvas, left, HEIGHT - top - height)


def table(cells, *style, widths=None):
    return lambda canvas: put(canvas, Table(cells, colWidths=widths, style=style))


def pages_of(folder, *pages):
    return carry_headers(read(folder, drawn(*pages)).pages)


def rows(page):
    lines = [line for line in write(page.blocks).split("\n") if line.startswith("| ")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def test_a_boxed_cell_is_whole_however_its_lines_fall(tmp_path):
    cells = [
        ["Depot", "Cases", "Report"],
        ["North", "19", Paragraph(STORY, JUSTIFIED)],
        ["South\nHarbour", "7", Paragraph(STORY, JUSTIFIED)],
    ]
    style = GRID, BOLD_HEADER, ("VALIGN", (0, 0), (-1, -1), "MIDDLE")

    [page] = pages_of(tmp_path, table(cells, *style, widths=[80, 50, 170]))

    assert rows(page) == [cells[0], ["North", "19", STORY], ["South Harbour", "7", STORY]]


def test_merged_heads_and_names_are_repeated_but_amounts_count_once(tmp_path):
    cells = [
        ["Region", "Depot", "Tonnes", "", "Fee"],
        ["", "", "Inbound", "Outbound", ""],
        ["Coast", "North", "10", "11", "250.00"],
        ["", "South", "20", "21", ""],
        ["Inland", "East", "30", "31", "90.00"],
    ]
    spans = [((0, 0), (0, 1)), ((1, 0), (1, 1)), ((2, 0), (3, 0)), ((4, 0), (4, 1))]
    spans += [((0, 2), (0, 3)), ((4, 2), (4, 3))]

    [page] = pages_of(tmp_path, table(cells, GRID, *[("SPAN", *span) for span in spans]))

    assert rows(page) == [
        ["Region", "Depot", "Tonnes Inbound", "Tonnes Outbound", "Fee"],
        ["Coast", "North", "10", "11", "250.00"],
        ["Coast", "South", "20", "21", ""],
        ["Inland", "East", "30", "31", "90.00"],
    ]


def test_items_that_share_one_box_stay_separate_rows(tmp_path):
    cells = [
        ["Item", "Qty", "Amount"],
        ["Bracket", "2", "10.00"],
        ["Valve", "1", "7.50"],
        ["Total", "", "17.50"],
    ]
    style = [(kind, (0, 0), (-1, -1), 0.5, "black") for kind in ("BOX", "LINEAFTER")]
    style += [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 2)]

    [page] = pages_of(tmp_path, table(cells, *style))

    assert rows(page) == cells


def test_a_head_is_written_in_each_column_that_its_underline_covers(tmp_path):
    cells = [
        ["", "", "Tonnes", ""],
        ["Depot", "Rail", "Road", "Sea"],
        ["North", "10", "11", "12"],
        ["South", "20", "21", "22"],
    ]
    underline = ("LINEBELOW", (1, 0), (3, 0), 0.5, "black")

    [page] = pages_of(tmp_path, table(cells, underline, widths=[70] * 4))

    assert rows(page)[0] == ["Depot", "Tonnes Rail", "Tonnes Road", "Tonnes Sea"]


def test_shading_parts_rows_whose_cells_wrap_upwards(tmp_path):
    cells = [
        ["Licence", "Address", "Expires"],
        ["648765", "7100 TERMINAL DRIVE", "2026/12/03"],
        ["648766", "7777 EAST APACHE\nSTREET", "2026/12/16"],
        ["509462", "12 HARBOUR ROAD", "2026/08/19"],
        ["509609", "44 CANAL STREET", "2026/08/20"],
    ]
    shading = ("ROWBACKGROUNDS", (0, 1), (-1, -1), [None, "lightgrey"])

    [page] = pages_of(tmp_path, table(cells, shading, BOLD_HEADER, *TIGHT, widths=[90, 180, 90]))

    assert rows(page) == [[cell.replace("\n", " ") for cell in row] for row in cells]


def test_a_code_wrapped_at_its_hyphen_is_whole_again(tmp_path):
    cells = [
        ["Order", "Work", "Amount"],
        ["PO-2025-\n0042", "Pre-\nand aftercare", "10.00"],
        ["PO-7", "Hire", "5.00"],
    ]

    [page] = pages_of(tmp_path, table(cells, GRID))

    assert rows(page)[1] == ["PO-2025-0042", "Pre- and aftercare", "10.00"]


def test_a_note_across_the_columns_is_not_part_of_the_cell_above_it(tmp_path):
    note = "Sold at auction after the second inspection of the year"
    cells = [
        ["Unit", "Make", "State", "Value"],
        ["101", "Volvo", "TX", "9,000.00"],
        ["", note, "", ""],
        ["102", "Mack", "NV", "7,500.00"],
    ]

    [page] = pages_of(tmp_path, table(cells, BOLD_HEADER, *TIGHT, widths=[50, 70, 70, 170]))

    assert rows(page) == cells


def test_narrow_justified_text_is_not_a_table(tmp_path):
    for width in range(150, 260, 10):
        text = Paragraph(STORY, JUSTIFIED)

        [page] = pages_of(tmp_path, lambda canvas, text=text, width=width: put(canvas, text, width=width))

        assert " ".join(write(page.blocks).split()) == STORY


def test_text_that_flows_around_a_table_is_read_apart_from_it(tmp_path):
    cells = [["Age", "Count"], *[[f"{age}-{age + 4}", f"{age},000"] for age in range(20, 55, 5)]]
    story = " ".join(["and it was not for us to say how the old ship had got so far out to sea"] * 5)

    def draw(canvas):
        put(canvas, Paragraph(story, ParagraphStyle("ragged", fontSize=10, leading=12)), width=210)
        put(canvas, Table(cells, style=[GRID, *TIGHT]), left=280)

    [page] = pages_of(tmp_path, draw)

    assert story in " ".join(write(page.blocks).split())
    assert rows(page) == cells


CLAIMS = [[f"CL{number}", "03/04/2025", f"{number}.00", f"1{number}.50"] for number in range(100, 104)]
HEADER = ["Claim", "Date", "Paid", "Reserve"]
WIDTHS = [80] * 4


def test_a_header_left_alone_at_the_foot_of_a_page_goes_with_its_rows(tmp_path):
    swapped = ["Claim", "Date", "Reserve", "Paid"]

    def first(canvas):
        table([HEADER, *CLAIMS], BOLD_HEADER, widths=WIDTHS)(canvas)
        put(canvas, Table([swapped], colWidths=WIDTHS, style=[BOLD_HEADER]), top=740)

    _, page = pages_of(tmp_path, first, table(CLAIMS, widths=WIDTHS))

    assert rows(page) == [swapped, *CLAIMS]


def test_rows_get_their_header_though_it_comes_again_further_down(tmp_path):
    def second(canvas):
        table(CLAIMS, widths=WIDTHS)(canvas)
        put(canvas, Table([HEADER, *CLAIMS], colWidths=WIDTHS, style=[BOLD_HEADER]), top=300)

    _, page = pages_of(tmp_path, table([HEADER, *CLAIMS], BOLD_HEADER, widths=WIDTHS), second)

    assert rows(page) == [HEADER, *CLAIMS] * 2


def test_a_repeated_header_in_plain_type_is_not_a_row(tmp_path):
    cells = [
        ["Carrier", "Make", "Body"],
        ["Acme Haulage", "Volvo", "Tractor"],
        ["Northwind", "Mack", "Reefer"],
    ]

    def second(canvas):
        table(cells, widths=[120] * 3)(canvas)
        canvas.drawString(50, 100, "Page two")

    _, page = pages_of(tmp_path, table(cells, BOLD_HEADER, widths=[120] * 3), second)

    assert rows(page) == cells
    assert [
        row.cells[box.cell][box.start : box.end]
        for block in page.blocks
        for row in block.rows
        for box in unpack_boxes(row.boxes)
    ] == [
        *" ".join(cell for row in cells for cell in row).split(),
        "Page",
        "two",
    ]


def test_a_boxed_head_set_on_end_in_several_lines_stays_over_its_column(tmp_path):
    cells = [["District", "", "Rice"], ["North", "23.65", "3.47"], ["South", "15.34", "2.25"]]

    def draw(canvas):
        put(canvas, Table(cells, colWidths=[80] * 3, rowHeights=[120, 18, 18], style=[GRID]))
        canvas.rotate(90)
        canvas.drawString(625, -150, "Projected population")
        canvas.drawString(625, -162, "in millions")

    [page] = pages_of(tmp_path, draw)

    assert rows(page) == [["District", "Projected population in millions", "Rice"], *cells[1:]]


def test_fields_that_stand_close_together_stay_on_rows_of_their_own(tmp_path):
    fields = [
        (712, "Invoice", "", "Page", "1"),
        (680, "Number", "30064443", "Customer", "47774"),
        (669, "Date", "7 May 2025", "", ""),
    ]

    def draw(canvas):
        for y, *texts in fields:
            for x, text in zip((50, 150, 300, 400), texts, strict=True):
                canvas.drawString(x, y, text)

    [page] = pages_of(tmp_path, draw)

    assert rows(page)[-2:] == [list(field[1:]) for field in fields[1:]]
