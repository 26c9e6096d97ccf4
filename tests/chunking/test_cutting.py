import pytest

from chunkchef.service.chunking import Budget, halve
from chunkchef.service.chunking.tokens import estimate_tokens
from chunkchef.service.jobs.planning import HOSTED_BUDGET, budget_of
from chunkchef.v1 import options_pb2
from chunkchef.v1.job_service_pb2 import CreateJobRequest
from tests.support.texts import (
    chunks_of,
    document_of,
    holding,
    pipe_header,
    pipe_row,
    pipe_table,
    read_text,
    trips,
)

NAMES = ["State", "Miles", "Fuel"]
HEADER = pipe_header(*NAMES)
PROSE = "The goods remain our property until they are paid for in full. " * 40


def test_a_document_that_fits_is_one_chunk_as_it_stands():
    document = document_of("# Invoice", "Total 12.00")
    assert [chunk.text for chunk in chunks_of(document, 256)] == [document.text]


@pytest.mark.parametrize("text", ["", " \n" * 1000])
def test_no_text_gives_no_chunks(text):
    assert chunks_of(document_of(text), 256) == ()


@pytest.mark.parametrize(
    ("provider", "wanted", "budget"),
    [
        ("OPENAI", 0, Budget(48_000, 8_000)),
        ("OPENAI_COMPATIBLE", 0, Budget(8_000, 8_000)),
        ("LOCAL", 0, Budget(8_000, 8_000)),
        ("OPENAI", 20_000, Budget(20_000, 20_000)),
        ("OPENAI", 255, Budget(256, 256)),
    ],
)
def test_the_budget_follows_the_provider_unless_one_is_given(provider, wanted, budget):
    neural = {"type": getattr(options_pb2, f"NEURAL_CLIENT_TYPE_{provider}"), "chunk_budget_tokens": wanted}
    assert budget_of(CreateJobRequest(prompts=["List."], neural=neural)) == budget


@pytest.mark.parametrize(
    ("name", "line", "is_list"),
    [
        ("a.txt", "The goods remain our property until they are paid for in full.", False),
        (
            "a.txt",
            "Clause {0} says that the goods remain our property until they are paid for in full.",
            False,
        ),
        ("a.txt", "Ann Lee took a taxi on day {0} for 12.50", True),
        ("a.txt", "Harbor Freight", True),
        ("a.csv", "Route {0},12.50,4", True),
        (
            "a.jsonl",
            '{{"route": {0}, "note": "The goods remain our property until they are paid for"}}',
            True,
        ),
    ],
)
def test_by_default_long_prose_goes_whole_and_a_long_list_does_not(name, line, is_list):
    count = int(30_000 / estimate_tokens(line))
    chunks = chunks_of(read_text(name, "\n".join(map(line.format, range(count)))), HOSTED_BUDGET)
    assert len(chunks) >= 4 if is_list else len(chunks) == 1


@pytest.mark.parametrize("name", ["c{}", "Quarterly amount of account {}"])
def test_a_table_of_60_columns_keeps_header_and_rows_whole_at_512_tokens(name):
    names = [name.format(column) for column in range(60)]
    rows = [[f"{row}.{column}" for column in range(60)] for row in range(12)]
    chunks = chunks_of(document_of(pipe_table(names, rows)), 512)
    assert [chunk.text for chunk in chunks] == [pipe_table(names, [row]) for row in rows]


def test_a_header_of_many_budgets_is_not_repeated_for_every_row():
    document = document_of(pipe_table([PROSE * 5, "Miles", "Fuel"], trips(0, 2000)))
    assert sum(len(chunk.text) for chunk in chunks_of(document, 256)) < 10 * len(document.text)


def test_a_long_heading_is_repeated_whole_and_counted():
    heading = "# " + PROSE[:700].strip()
    chunks = chunks_of(document_of(f"{heading}\n\n{pipe_table(NAMES, trips(0, 100))}"), 512)
    assert len(chunks) > 2
    for chunk in chunks:
        assert chunk.text.startswith(f"{heading}\n\n{HEADER}\n| Route")
        assert estimate_tokens(chunk.text) <= 512


def test_a_heading_over_the_budget_arrives_once_and_is_repeated_short():
    first, *others = chunks_of(document_of(f"# {PROSE}END\n\n{pipe_table(NAMES, trips(0, 100))}"), 256)
    assert first.text.endswith("END")
    for chunk in others:
        assert chunk.text.startswith(f"# {PROSE[:400]}…\n\n{HEADER}")
        assert estimate_tokens(chunk.text) <= 256


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.parametrize("after", ["", PROSE])
def test_tables_of_no_row_and_one_row_arrive_whole(count, after):
    table = pipe_table(NAMES, trips(0, count))
    assert holding(chunks_of(document_of(f"{PROSE}\n\n{table}\n\n{after}"), 256), table)


def test_a_row_over_the_budget_goes_alone_and_whole():
    huge = ("Route X", PROSE.strip(), 1)
    chunks = chunks_of(document_of(pipe_table(NAMES, [*trips(0, 3), huge, *trips(3, 3)])), 256)
    assert [chunk.text for chunk in chunks] == [
        pipe_table(NAMES, rows) for rows in (trips(0, 3), [huge], trips(3, 3))
    ]


@pytest.mark.parametrize("budget", range(256, 330, 9))
@pytest.mark.parametrize("amount_comes_last", [False, True])
def test_no_cut_falls_between_the_lines_of_one_record(budget, amount_comes_last):
    def lines(number):
        first, last = ("", f"{number}.50") if amount_comes_last else (f"{number}.50", "")
        return [(f"T{number}", f"Payee {number}x", first), ("", f"Detail {number}x", last)]

    rows = [row for number in range(60) for row in lines(number)]
    chunks = chunks_of(document_of(pipe_table(["Ref", "Text", "Amount"], rows)), budget)
    for chunk in (*chunks, *(half for whole in chunks for half in halve(whole) or ())):
        assert chunk.text.count("Payee") == chunk.text.count("Detail")
        assert chunk.text.splitlines()[2].startswith("| T")


def test_a_paragraph_that_fits_a_chunk_is_not_cut():
    paragraphs = ["\n".join([f"{word} {PROSE[:62]}"] * 7) for word in ("One", "Two", "Three")]
    assert [chunk.text for chunk in chunks_of(document_of("\n\n".join(paragraphs)), 256)] == paragraphs


def test_a_header_repeated_as_a_row_is_neither_doubled_nor_stranded():
    document = document_of(pipe_table(NAMES, [row for trip in trips(0, 80) for row in (trip, NAMES)][:-1]))
    for chunk in chunks_of(document, 256):
        assert not chunk.text.endswith(pipe_row(*NAMES))
        assert chunk.text.splitlines()[2] != pipe_row(*NAMES)


def test_an_html_table_in_markdown_is_cut_between_rows():
    rows = "".join(f"<tr><td>Route {number}</td><td>{number}</td></tr>" for number in range(80))
    chunks = chunks_of(document_of(f"## Trips\n\n<table><tr><td>State<td>Miles{rows}</table>"), 256)
    assert len(chunks) > 2
    assert all(
        chunk.text.startswith(f"## Trips\n\n{pipe_header('State', 'Miles')}\n| Route") for chunk in chunks
    )


def test_fenced_code_is_opened_and_closed_in_each_chunk():
    chunks = chunks_of(document_of("```sh\n# install\n" + "make all\n" * 300 + f"```\n\n{PROSE}"), 256)
    assert len(holding(chunks, "# install")) == 1
    assert all(text.startswith("```sh\n") and "\n```" in text for text in holding(chunks, "make all"))


def test_a_fixed_width_report_keeps_its_column_names():
    header = "STATE       MILES\n----------  -----"
    lines = "\n".join(f"Route {number:<5} {number:>5}" for number in range(200))
    chunks = chunks_of(read_text("report.txt", f"{header}\n{lines}"), 256)
    assert len(chunks) > 2
    assert all(chunk.text.startswith(header) for chunk in chunks)


def test_halves_are_even():
    first, second = halve(chunks_of(document_of(pipe_table(NAMES, trips(100, 200))), 1000)[1])
    assert abs(first.text.count("\n") - second.text.count("\n")) <= 1


@pytest.mark.parametrize(("lines", "is_kept_whole"), [(7, True), (8, False)])
def test_halves_may_be_three_to_one_to_keep_a_paragraph_whole(lines, is_kept_whole):
    long, short = (
        "\n".join([f"{word} {PROSE[:62]}"] * count) for word, count in (("A", lines), ("B", 10 - lines))
    )
    first, _ = halve(chunks_of(document_of(f"{long}\n\n{short}"), 8000)[0])
    assert (first.text == long) == is_kept_whole


def test_a_single_row_cannot_be_halved():
    document = document_of(f"# Trips\n\n{pipe_table(NAMES, [('Route X', PROSE, 1)])}")
    assert halve(chunks_of(document, 8000)[0]) is None


def test_a_short_text_of_costly_characters_is_cut_too():
    document = document_of("\n".join(["𓀀" * 10] * 7))
    assert len(document.text) * 3 < 256 < estimate_tokens(document.text)
    assert len(chunks_of(document, 256)) == 2


def repeats_of(heading, names, share):
    """The second chunk of a table, at the budget of which its repeats take this share."""
    budget = round(estimate_tokens(heading + pipe_header(*names)) / share)
    return chunks_of(document_of(heading + pipe_table(names, trips(0, 400))), budget)[1].text


@pytest.mark.parametrize(("share", "is_whole"), [(0.72, True), (0.78, False)])
def test_a_heading_is_repeated_whole_while_it_leaves_a_quarter_free(share, is_whole):
    assert ("…" not in repeats_of(f"# {PROSE}END\n\n", NAMES, share)) == is_whole


@pytest.mark.parametrize(("budgets", "has_one_row"), [(3.8, True), (4.2, False)])
def test_a_header_of_over_four_budgets_gets_many_rows(budgets, has_one_row):
    assert (repeats_of("", [PROSE * 3, "Miles", "Fuel"], budgets).count("Route") == 1) == has_one_row
