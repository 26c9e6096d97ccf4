import pytest

from chunkchef.service.chunking import cut, halve
from chunkchef.service.chunking.tokens import estimate_tokens
from chunkchef.service.documents import Chunk, TextFormat
from tests.support.texts import document_of, pipe_header, pipe_row, pipe_table

NAMES = ["State", "Miles", "Fuel"]
HEADER = pipe_header(*NAMES)
PROSE = "The goods remain our property until they are paid for in full. " * 40


def trips(first, count):
    return [(f"Route {number}", f"{number}.5", number * 3) for number in range(first, first + count)]


def holding(chunks, text):
    found = [chunk.text for chunk in chunks if text in chunk.text]
    assert found
    return found


def test_a_document_that_fits_is_one_chunk_as_it_stands():
    document = document_of("# Invoice", "Total 12.00")
    assert cut(document, 256) == (Chunk(text=document.text, start=0, end=len(document.text)),)


@pytest.mark.parametrize("text", ["", " \n" * 1000])
def test_no_text_gives_no_chunks(text):
    assert cut(document_of(text), 256) == ()


@pytest.mark.parametrize("name", ["c{}", "Quarterly amount of account {}"])
def test_a_table_of_60_columns_keeps_header_and_rows_whole_at_512_tokens(name):
    names = [name.format(column) for column in range(60)]
    rows = [[f"{row}.{column}" for column in range(60)] for row in range(12)]
    chunks = cut(document_of(pipe_table(names, rows)), 512)
    assert [chunk.text for chunk in chunks] == [pipe_table(names, [row]) for row in rows]


def test_a_header_of_many_budgets_is_not_repeated_for_every_row():
    document = document_of(pipe_table([PROSE * 5, "Miles", "Fuel"], trips(0, 2000)))
    assert sum(len(chunk.text) for chunk in cut(document, 256)) < 10 * len(document.text)


def test_a_long_heading_is_repeated_whole_and_counted():
    heading = "# " + PROSE[:700].strip()
    chunks = cut(document_of(f"{heading}\n\n{pipe_table(NAMES, trips(0, 100))}"), 512)
    assert len(chunks) > 2
    for chunk in chunks:
        assert chunk.text.startswith(f"{heading}\n\n{HEADER}\n| Route")
        assert estimate_tokens(chunk.text) <= 512


def test_a_heading_over_the_budget_arrives_once_and_is_repeated_short():
    document = document_of(f"# {PROSE}END\n\n{pipe_table(NAMES, trips(0, 100))}")
    chunks = cut(document, 256)
    assert holding(chunks, "END")
    assert all(estimate_tokens(chunk.text) <= 256 for chunk in chunks)
    assert all(text.startswith("# The goods") and HEADER in text for text in holding(chunks, "| Route"))
    assert len(chunks) < 30


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("after", ["", PROSE])
def test_tables_of_no_row_and_one_row_arrive_whole(count, after):
    table = pipe_table(NAMES, trips(0, count))
    assert holding(cut(document_of(f"{PROSE}\n\n{table}\n\n{after}"), 256), table)


def test_a_row_over_the_budget_goes_alone_and_whole():
    huge = ("Route X", PROSE, 1)
    chunks = cut(document_of(pipe_table(NAMES, [*trips(0, 3), huge, *trips(3, 3)])), 256)
    assert chunks[1].text == pipe_table(NAMES, [huge])
    assert [chunk.shared for chunk in chunks] == [0, 0, 0]


def test_neighbours_share_one_row():
    document = document_of(pipe_table(NAMES, trips(0, 100)))
    first, second, *_ = cut(document, 256)
    assert document.text[second.start : second.start + second.shared] == first.text.splitlines()[-1]


@pytest.mark.parametrize("label", ["Unit {}", "**Unit {}**", "### Unit {}"])
def test_a_line_above_a_table_follows_its_rows_and_no_others(label):
    groups = [f"{label.format(unit)}\n\n{pipe_table(NAMES, trips(unit, 50))}" for unit in (100, 200)]
    chunks = cut(document_of("\n\n".join(groups)), 256)
    assert all("Unit 100" in text for text in holding(chunks, "Route 149"))
    assert all("Unit 200" in text and "Unit 100" not in text for text in holding(chunks, "Route 249"))


@pytest.mark.parametrize("budget", range(256, 700, 37))
@pytest.mark.parametrize("in_table", [True, False])
@pytest.mark.parametrize(
    "running", ["Fuel tax copy", pipe_table(["Northline", "Mileage"], [("A-7", "Copy")])]
)
def test_a_label_outlasts_page_breaks_and_running_headers(budget, in_table, running):
    def page(number, line, rows):
        return f"# Mileage\n\n{running}\n\n{line}{pipe_table(NAMES, rows)}\n\n{PROSE[:125]}\n\nPage {number}"

    label = [("Unit 118", "", "")] if in_table else []
    first = page(1, "" if in_table else "Unit 118\n\n", label + trips(0, 30))
    chunks = cut(document_of(first, page(2, "", trips(30, 30)), page(3, "", trips(60, 30))), budget)
    for text in holding(chunks, "| Route"):
        assert "Unit 118" in text[: text.index("| Route")]
        assert f"{HEADER}\n{HEADER}" not in text
        assert not text.endswith(HEADER)


def test_a_group_and_its_subgroup_both_follow_their_rows():
    rows = [("North", "", ""), ("Unit 1", "", ""), *trips(0, 40), ("Unit 2", "", ""), *trips(40, 40)]
    last = cut(document_of(pipe_table(NAMES, rows)), 256)[-1]
    assert last.text.startswith(f"Continued after: North\n\nContinued after: Unit 2\n\n{HEADER}\n")


def quarters(document, chunks):
    for _ in range(2):
        chunks = [half for chunk in chunks for half in halve(document, chunk) or [chunk]]
    return chunks


def firms(count):
    return [(f"Firm {chr(97 + at // 26)}{chr(97 + at % 26)}", at, 5) for at in range(count)]


@pytest.mark.parametrize("place", [0, 1, 7, 20])
@pytest.mark.parametrize(("rows", "lone"), [(trips(0, 90), "Route 999"), (firms(90), "Southway")])
def test_a_record_with_only_its_first_cell_filled_is_a_row_once_and_labels_nothing(rows, lone, place):
    document = document_of(pipe_table(NAMES, [*rows[:place], (lone, "", ""), *rows[place:]]))
    for chunks in (cut(document, 256), quarters(document, cut(document, 256))):
        shared = sum(lone in document.text[chunk.start : chunk.start + chunk.shared] for chunk in chunks)
        assert len(holding(chunks, f"| {lone} |")) == 1 + shared
        # Words alone, right under the header, may as well name the first group.
        assert (lone in chunks[-1].text) == (place == 0 and lone == "Southway")


@pytest.mark.parametrize("above", [True, False])
def test_such_a_record_does_not_end_its_group_and_the_next_label_does(above):
    rows = firms(120)
    body = [*rows[:9], ("Southway", "", ""), *rows[9:60], ("Unit 560", "", ""), *rows[60:]]
    text = "Unit 118\n\n" * above + pipe_table(NAMES, [("Unit 118", "", "")] * (not above) + body)
    document = document_of(text)
    for chunks in (cut(document, 256), quarters(document, cut(document, 500))):
        assert all("Unit 118" in text for text in holding(chunks, rows[59][0]))
        for text in holding(chunks, rows[-1][0]):
            assert [label in text for label in ("Unit 118", "Southway", "Unit 560")] == [False, False, True]


def test_a_list_with_only_its_first_column_filled_is_data_and_not_labels():
    chunks = cut(document_of(pipe_table(NAMES, [(f"Route {number}", "", "") for number in range(200)])), 256)
    assert sum(chunk.text.count("Route") for chunk in chunks) == 200 + len(chunks) - 1


def test_a_header_repeated_as_a_row_is_neither_shared_nor_stranded():
    document = document_of(pipe_table(NAMES, [row for trip in trips(0, 80) for row in (trip, NAMES)][:-1]))
    for chunk in cut(document, 256):
        assert not chunk.text.endswith(pipe_row(*NAMES))
        assert chunk.text.splitlines()[2] != pipe_row(*NAMES)
        assert "State" not in document.text[chunk.start : chunk.start + chunk.shared]


@pytest.mark.parametrize(
    "header", ["<thead><tr><td>State</td><td>Miles</td></tr></thead>", "<tr><td>State<td>Miles"]
)
def test_an_html_table_in_markdown_is_cut_between_rows(header):
    rows = "".join(f"<tr><td>Route {number}</td><td>{number}</td></tr>" for number in range(80))
    chunks = cut(document_of(f"## Trips\n\n<table>{header}{rows}</table>"), 256)
    assert len(chunks) > 2
    for chunk in chunks:
        assert chunk.text.startswith("## Trips\n\n<table>")
        assert "State" in chunk.text
        assert chunk.text.replace("\n", "").endswith("</tr></table>")


def test_the_first_row_of_an_html_table_without_a_header_is_not_repeated():
    rows = "".join(f"<tr><td>Route {number}.</td><td>{number}</td></tr>" for number in range(80))
    assert (
        len(holding(cut(document_of(f"<table>{rows}</table>", text_format=TextFormat.HTML), 256), "Route 0."))
        == 1
    )


def test_a_cell_that_spans_rows_follows_them():
    rows = "".join(f"<tr><td>Route {number}</td><td>4</td></tr>" for number in range(80))
    table = f'<table><tr><th>Unit<th>Route<th>Miles<tr><td rowspan="81">U118<td>A<td>4{rows}</table>'
    assert all("U118" in chunk.text for chunk in cut(document_of(table, text_format=TextFormat.HTML), 256))


def test_a_comment_in_fenced_code_is_no_heading():
    chunks = cut(document_of("```sh\n# install\n" + "make all\n" * 300 + f"```\n\n{PROSE}"), 256)
    assert len(holding(chunks, "# install")) == 1
    assert all(text.startswith("```sh\n") for text in holding(chunks, "make all"))


def test_a_fixed_width_report_keeps_its_column_names():
    header = "STATE       MILES\n----------  -----"
    lines = "\n".join(f"Route {number:<5} {number:>5}" for number in range(200))
    chunks = cut(document_of(f"{header}\n{lines}", text_format=TextFormat.TEXT), 256)
    assert len(chunks) > 2
    assert all(chunk.text.startswith(header) for chunk in chunks)


@pytest.mark.parametrize("text_format", TextFormat)
@pytest.mark.parametrize("piece", ["x", "𠮷", "<a>", "[[", "<table><tr><td>", "# a\n", "|", "e\u0301"])
def test_one_thing_repeated_without_end_still_fits(piece, text_format):
    text = piece * 2000
    chunks = cut(document_of(text, text_format=text_format), 512)
    own = "".join(text[chunk.start + chunk.shared : chunk.end] for chunk in chunks)
    assert "".join(own.split()) == "".join(text.split())
    assert all(estimate_tokens(chunk.text) <= 512 for chunk in chunks)


def test_halves_are_even_and_the_first_keeps_the_shared_row():
    document = document_of(pipe_table(NAMES, trips(100, 200)))
    chunk = cut(document, 1000)[1]
    first, second = halve(document, chunk)
    assert (first.start, first.shared, second.shared, second.end) == (chunk.start, chunk.shared, 0, chunk.end)
    assert abs(first.text.count("\n") - second.text.count("\n")) <= 1


def test_a_single_row_cannot_be_halved():
    document = document_of(f"# Trips\n\n{pipe_table(NAMES, [('Route X', PROSE, 1)])}")
    assert halve(document, cut(document, 8000)[0]) is None
