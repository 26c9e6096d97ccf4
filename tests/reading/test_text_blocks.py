"""Text that reaches us as text, as blocks."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chunkchef.service.documents import (
    Heading,
    Markup,
    Paragraph,
    Role,
    Row,
    Table,
    pack_boxes,
    span_of,
    unpack_boxes,
    write,
)
from chunkchef.service.reading.long_lines import split_long_lines
from chunkchef.service.reading.text.json import json_blocks
from chunkchef.service.reading.text.lines import text_blocks
from chunkchef.service.reading.text.markdown import markdown_blocks
from chunkchef.service.reading.text.xml import xml_blocks
from tests.support.formats import document_of

PROSE = "The goods remain our property until they are paid for in full. " * 20
PIECES = [
    *("<a>", "</a>", "<b x='1' xmlns='u'>", "</b>", "<c/>", '<c y="&lt;"/>', "<d>5</d>", "<d></d>", "<", ">"),
    *("<!-- no -->", "<!--", "<![CDATA[<x>]]>", "<![CDATA[", "<?xml?>", "&amp;", "&"),
    *(
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        '"',
        '"k": ',
        '"v"',
        '{"n": 1}',
        "12.5",
        "null",
        "\\",
        "\\u00fc",
        "//",
        "/*",
    ),
    *(
        " ",
        "\n",
        "\n\n",
        "\t",
        "\f",
        "\xa0",
        "A  B",
        "----------",
        "word",
        "é",
        "𠮷" * 160,
        PROSE,
        "x" * 4001,
    ),
]
broken_texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join).filter(str.strip)


def rows_of(blocks, role=None):
    return [row for block in blocks for row in block.rows if role in (None, row.role)]


def cells_of(blocks, role=None):
    return [row.cells for row in rows_of(blocks, role)]


def pieces_of(line):
    return split_long_lines(Paragraph([Row([line])])).rows


@settings(max_examples=300)
@given(broken_texts)
def test_plain_text_is_written_back_as_it_came(text):
    blocks = text_blocks(text)
    assert write(blocks) == text
    assert write(map(split_long_lines, blocks)) == text
    assert all(len(row.cells[0].encode()) <= 600 for row in rows_of(blocks))


@pytest.mark.parametrize("parse", [xml_blocks, json_blocks])
@settings(max_examples=500)
@given(broken_texts)
def test_xml_and_json_are_written_back_as_they_came(parse, text):
    (block,) = parse(text)
    assert write([block], record_starts=True) == text
    assert len(rows_of([block], Role.OPENING)) == len(rows_of([block], Role.CLOSING))
    for row in block.rows:
        assert not (row.gap or "").replace(",", "").strip()
        assert len(row.cells) == len(row.verbatim.names) == len(row.verbatim.spans)
        for at, cell in enumerate(row.cells):
            source = text[slice(*span_of(block, row, at, 0, len(cell)))]
            assert source == cell or source == "null" or "&" in source or "\\" in source


@pytest.mark.parametrize("parse", [xml_blocks, json_blocks, text_blocks, markdown_blocks])
@pytest.mark.parametrize("piece", ["<a>", "[[", '{"a":', "|", "e\u0301", "# a\n", "```\n", "<a b='"])
def test_one_thing_repeated_without_end_is_kept(parse, piece):
    assert "".join(write(parse(piece * 3000)).split()) == "".join((piece * 3000).split())


def test_xml_records_stand_between_their_parent_and_its_labels():
    lines = "".join(
        f'<Line no="{n}"><Item><Name>R&amp;D {n}</Name></Item><Sum>5</Sum></Line>' for n in range(3)
    )
    blocks = xml_blocks(
        f'<?xml version="1.0"?>\n<Invoice xmlns="urn:x" kind="380"><ID>A-7</ID>'
        f"<Seller><Name>Ann</Name></Seller>{lines}<Note><![CDATA[a < b]]></Note></Invoice>"
    )
    _, opening, label, seller, record, _, _, note, closing = blocks[0].rows
    assert (opening.role, opening.cells, closing.role) == (Role.OPENING, ["380"], Role.CLOSING)
    assert (opening.verbatim.repeat, opening.verbatim.closing) == ('<Invoice kind="380">', "</Invoice>")
    assert [(row.role, row.cells) for row in (label, seller, record, note)] == [
        (Role.LABEL, ["A-7"]),
        (Role.TEXT, ["Ann"]),
        (Role.RECORD, ["0", "R&D 0", "5"]),
        (Role.TEXT, ["a < b"]),
    ]
    assert (record.verbatim.names, record.verbatim.path) == (["no", "Name", "Sum"], "Invoice/Line")


@pytest.mark.parametrize(("taxes", "path"), [(2, "a/line"), (3, "a/line/tax")])
def test_an_element_with_a_list_in_it_is_no_record(taxes, path):
    line = "<line><id>1</id>" + "<tax rate='7'/>" * taxes + "</line>"
    assert {row.verbatim.path for row in rows_of(xml_blocks(f"<a>{line * 2}</a>"), Role.RECORD)} == {path}


@pytest.mark.parametrize(("size", "records"), [(4000, 2), (4001, 0)])
def test_a_record_has_up_to_4000_characters(size, records):
    record = "<r><t>" + "x" * (size - 14) + "</t></r>"
    assert len(rows_of(xml_blocks(f"<a>{record * 2}</a>"), Role.RECORD)) == records


@pytest.mark.parametrize(("size", "openings"), [(400, 0), (401, 1)])
def test_a_lone_element_that_nests_others_is_opened_past_400_characters(size, openings):
    text = "<a><b><c>" + "x" * (size - 21) + "</c></b></a>"
    assert len(rows_of(xml_blocks(text), Role.OPENING)) == openings


@pytest.mark.parametrize(("count", "records"), [(2, 0), (3, 3)])
def test_three_like_leaves_are_a_list(count, records):
    assert len(rows_of(xml_blocks("<a>" + "<name>Ann</name>" * count + "</a>"), Role.RECORD)) == records


@pytest.mark.parametrize(("size", "labels"), [(120, 4), (121, 1)])
def test_the_first_four_short_fields_are_labels(size, labels):
    fields = {"a": 1, "b": "x" * (size - 7), "c": 3, "d": 4, "e": 5, "items": [{"n": 1}]}
    assert len(rows_of(json_blocks(json.dumps(fields)), Role.LABEL)) == labels


def test_the_only_line_of_one_invoice_is_a_record_like_those_of_the_others():
    line, note = "<line><id>1</id></line>", f"<note>{PROSE * 4}</note>"
    blocks = xml_blocks(f"<all><invoice>{line}{note}</invoice><invoice>{line * 3}</invoice></all>")
    assert [row.verbatim.path for row in rows_of(blocks, Role.RECORD)] == ["all/invoice/line"] * 4


def test_json_commas_belong_to_the_next_row():
    blocks = json_blocks('{"id": "A\\u00fc", "items": [\n{"n": 1, "tags": ["x"], "to": null},\n{"n": 2}\n]}')
    assert [(row.role, row.gap, row.cells) for row in blocks[0].rows] == [
        (Role.OPENING, None, []),
        (Role.LABEL, "", ["Aü"]),
        (Role.OPENING, ", ", []),
        (Role.RECORD, "\n", ["1", "x", ""]),
        (Role.RECORD, ",\n", ["2"]),
        (Role.CLOSING, "\n", []),
        (Role.CLOSING, "", []),
    ]
    assert blocks[0].rows[3].verbatim.names == ["n", "tags", "to"]


@pytest.mark.parametrize("around", ["// exported today\n{}", "/* all\nitems */ {}", "```json\n{}\n```"])
def test_json_after_a_comment_or_in_a_fence_has_its_records(around):
    text = around.format('{"items": [{"n": 1}, {"n": 2}]}')
    document = document_of(text, "a.json")
    assert (document.text, cells_of(document.blocks, Role.RECORD)) == (text, [["1"], ["2"]])


def test_each_of_json_lines_is_a_record():
    assert cells_of(json_blocks('{"a": 1, "b": 2}\n{"a": 3, "b": 4}'), Role.RECORD) == [
        ["1", "2"],
        ["3", "4"],
    ]


@pytest.mark.parametrize("value", [{"age": 30, "town": "Ulm"}, 30, "Sales", [{"n": 1}]])
@pytest.mark.parametrize("count", [2, 500])
def test_keys_that_are_data_are_cells(value, count):
    names = [f"Person {n}" for n in range(count)]
    blocks = json_blocks(json.dumps({"people": dict.fromkeys(names, value)}))
    assert [cell for cells in cells_of(blocks) for cell in cells if cell.startswith("Person")] == names


@pytest.mark.parametrize(
    ("value", "count", "records"),
    [({"n": 1, "s": "x"}, 2, 0), ({"n": 1, "s": "x"}, 3, 3), (1, 19, 0), (1, 20, 20)],
)
def test_the_entries_of_a_long_map_are_records(value, count, records):
    blocks = json_blocks(json.dumps({f"Person {n}": value for n in range(count)}))
    assert len(rows_of(blocks, Role.RECORD)) == records


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (xml_blocks, "<a><note>{}</note></a>".format("&amp;" * 900)),
        (json_blocks, '{"note": "%s"}' % ("\\u0026" * 900)),
    ],
)
def test_a_huge_leaf_is_split_between_its_escapes(parse, text):
    pieces = rows_of(parse(text), Role.TEXT)
    assert "".join(row.cells[0] for row in pieces) == "&" * 900
    assert all(row.verbatim.names == ["note"] and len(row.verbatim.text) <= 200 for row in pieces)


@pytest.mark.parametrize(
    ("text", "header_lines"),
    [
        ("STATE   MILES\n------  -----\nIowa     12.5\n-------------\nTotal    12.5", [0, 1]),
        ("Trips of 2026\nHOME    TOTAL\nSTATE   MILES\n=============\nIowa     12.5", [1, 2, 3]),
        ("A  B\nA  B\nA  B\nSTATE   MILES\n=============\nIowa     12.5", [1, 2, 3, 4]),
        ("+------+-----+\n| Name | Job |\n+------+-----+\n| Ann  | Vet |\n+------+-----+", [1, 2]),
        ("Terms of sale\n=============\nPay now.", []),
        ("Widget    5.00\n--------------\nTotal     5.00", []),
    ],
)
def test_column_names_over_a_rule_are_a_header(text, header_lines):
    assert [
        at for at, row in enumerate(rows_of(text_blocks(text))) if row.role is Role.HEADER
    ] == header_lines


def test_a_line_is_long_past_600_bytes():
    assert len(pieces_of("ü" * 300)) == 1
    assert [len(row.cells[0]) for row in pieces_of("ü" * 301)] == [100, 100, 100, 1]


def test_a_long_line_is_cut_at_sentence_ends_or_else_between_words():
    sentence = "Mr. Lee pays No. 5 in full."
    assert [(row.gap, *row.cells) for row in pieces_of(" ".join([sentence] * 30))][1:] == [
        (" ", sentence)
    ] * 29
    pieces = pieces_of("word, " * 200 + "end")
    assert {row.gap for row in pieces[1:]} == {" "}
    assert max(len(row.cells[0]) for row in pieces) == 197


def test_an_accent_stays_with_its_letter():
    assert all(row.cells[0].startswith("e") for row in pieces_of("e\u0301" * 400))


def test_word_boxes_go_with_their_piece():
    words = [f"w{n:03}" for n in range(200)]
    boxes = pack_boxes((0, n * 5, n * 5 + 4, n, 0, n + 1, 1) for n in range(200))
    rows = split_long_lines(Paragraph([Row([" ".join(words)], boxes=boxes)])).rows
    found = [(row.cells[0][box.start : box.end], box.left) for row in rows for box in unpack_boxes(row.boxes)]
    assert len(rows) > 1
    assert found == list(zip(words, range(200), strict=True))


@pytest.mark.parametrize(
    "rule", ["|---|---|", "| --- | --- |", "|:-|-:|", ":---: | ---", "----+----", "|===|===|"]
)
def test_a_pipe_table_is_one_whatever_its_rule(rule):
    (table,) = markdown_blocks(f"| A | B |\n{rule}\n| a \\| b | <table> |\n| - | - |\nc | d | e\n| f<br>g |")
    assert isinstance(table, Table)
    assert cells_of([table]) == [
        ["A", "B", ""],
        ["a | b", "<table>", ""],
        ["-", "-", ""],
        ["c", "d", "e"],
        ["f\ng", "", ""],
    ]


@pytest.mark.parametrize("rule", ["|---|---|", "| --- | --- |"])
def test_a_second_rule_starts_a_second_table(rule):
    blocks = markdown_blocks(f"| A | B |\n{rule}\n| 1 | 2 |\n| C | D |\n{rule}\n| 3 | 4 |")
    assert [block.header.cells for block in blocks] == [["A", "B"], ["C", "D"]]


def test_markdown_keeps_what_is_no_heading_or_table():
    rest = "  - **one**\n  - a `<table>` tag\n\n\n```sh\n# install\n\n  make\n```\n\n``` stray"
    blocks = markdown_blocks(f"Title\n=====\n## Part ##\n{rest}\n# End")
    assert list(map(type, blocks)) == [Heading, Heading, Paragraph, Markup, Paragraph, Heading]
    assert write(blocks) == f"# Title\n\n## Part\n\n{rest}\n\n# End".replace("\n\n\n", "\n\n")
    assert [row.role for row in blocks[3].rows] == [Role.OPENING, Role.TEXT, Role.TEXT, Role.CLOSING]


@pytest.mark.parametrize("end", ["</td></tr></table>", ""])
def test_an_html_table_in_markdown_is_a_table(end):
    blocks = markdown_blocks(f"Trips <table><tr><th>State<th>Miles<tr><td>Iowa<td>12{end}\n\n# After")
    assert list(map(type, blocks)) == [Paragraph, Table, Heading]
    assert cells_of(blocks[1:2]) == [["State", "Miles"], ["Iowa", "12"]]


def test_a_csv_file_in_a_fence_is_its_table():
    table = "Item,Price\nBolt,2.50\nNut,0.40"
    assert document_of(f"```csv\n{table}\n```\n", "a.csv").text == document_of(table, "a.csv").text


@pytest.mark.parametrize("value", ["12\xa0€", "می\u200cشود"])
def test_escaped_letters_are_written_out_also_beside_a_special_space_or_joiner(value):
    escaped = value.encode("unicode_escape").decode().replace("\\x", "\\u00")
    assert document_of(f'{{"a": "{escaped}"}}', "a.json").text == f'{{"a": "{value}"}}'


@pytest.mark.parametrize(("line", "is_heading"), [("# of pallets was 4.", False), ("# Pallets", True)])
def test_a_number_sign_before_a_small_letter_makes_no_text_markdown(line, is_heading):
    first = document_of(f"{line}\n\nAll came on time.").pages[0].blocks[0]
    assert isinstance(first, Heading) == is_heading
