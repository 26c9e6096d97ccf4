"""A scene for each tolerance of the layout, which turns out one way just inside it and another just outside.

Type is 10 points high, so a distance of 4.2 is 0.42 ems.
"""

import re
from string import ascii_uppercase

import pytest

from chunkchef.service.documents import Heading, Page, Table, write
from chunkchef.service.reading.layout import Rules, Word, carry_headers, find_lattices, lay_out, tolerances
from chunkchef.service.reading.layout.headers import count_header_lines
from chunkchef.service.reading.layout.lines import words_to_lines
from chunkchef.service.reading.layout.phrases import is_typed_space, phrase_of

SCENES = {}


def scene(name, *, holds, fails):
    def add(function):
        SCENES[name] = function, holds, fails
        return function

    return add


def word(text, x=0, y=0, *, width=None, em=10, bold=False):
    return Word(text, x, y, x + (width or 4 * len(text) + 3), y + em, bold)


def row(y, *texts, bold=False):
    return [word(text, 150 * column, y, bold=bold) for column, text in enumerate(texts) if text]


def lines(*words):
    return words_to_lines(words, Rules([]))


def blocks(*words, rules=()):
    return lay_out(words, 1000, 1000, rules)


def table_rows(*words, rules=()):
    return [
        each.cells
        for each in next(block for block in blocks(*words, rules=rules) if isinstance(block, Table)).rows
    ]


def is_one_phrase(first, gap, second):
    return len(lines(word(first, width=20), word(second, 20 + gap, width=31))[0].phrases) == 1


HEADER = row(0, "Item", "Count", "Amount", bold=True)
FIRST_ROW = row(14, "Nails", "2", "4.00")
SENTENCE = "and so the ship went out to sea"
BODY = [word("Plain words", 0, 100 + 12 * line) for line in range(5)]


@scene("SAME_LINE_EMS", holds=4.0, fails=4.4)
def share_a_line(lower):
    return len(lines(word("Name"), word("Ida", 100, lower))) == 1


@scene("LEVEL_EMS", holds=1.7, fails=1.3)
def are_interleaved(overlap):
    return not lines(word("Name"), word("Ida", 100, 10 - overlap))[0].is_lone


@scene("EXACT_EMS", holds=0.55, fails=0.65)
def are_typewritten(too_wide):
    return is_typed_space(word("ROOF", width=24), word("TILE", 30, width=24 + too_wide))


@scene("NARROW_GAP_EMS", holds=4.0, fails=4.4)
def numbers_are_one_phrase(gap):
    return is_one_phrase("12", gap, "500")


@scene("PHRASE_GAP_EMS", holds=6.6, fails=7.0)
def words_are_one_phrase(gap):
    return is_one_phrase("Nails", gap, "Glue")


@scene("WIDEST_SPACE_EMS", holds=24, fails=26)
def a_bullet_leads_its_text(gap):
    return is_one_phrase("•", gap, "Glue")


@scene("NEIGHBOUR_LINES", holds=3, fails=4)
def a_gap_is_borne_out(lines_away):
    pairs = [
        word(text, x, y, width=40) for y in (0, 12 * lines_away) for text, x in (("Nails", 0), ("Tar", 55))
    ]
    return (
        len(lines(*pairs, *[word(SENTENCE, 0, 12 * line) for line in range(1, lines_away)])[0].phrases) == 2
    )


@scene("MIN_TYPED_RULE_CHARACTERS", holds=5, fails=4)
def dashes_are_a_rule(count):
    return blocks(word("-" * count)) == []


@scene("ALIGNED_EMS", holds=2.8, fails=3.2)
def are_flush(off):
    return phrase_of([word("Nails")]).is_aligned_with(phrase_of([word(SENTENCE, off)]))


@scene("WRAP_GAP_EMS", holds=7.3, fails=7.7)
def a_last_line_is_in_its_cell(gap):
    return table_rows(*HEADER, *FIRST_ROW, word("of brass", 0, 24 + gap))[1][0] == "Nails\nof brass"


@scene("BLANK_LINE_EMS", holds=14, fails=16)
def a_unit_is_part_of_the_header(gap):
    return (
        table_rows(*HEADER, *row(10 + gap, "", "", "EUR"), *row(24 + gap, "Nails", "2", "4.00"))[0][2]
        != "Amount"
    )


@scene("TABLE_GAP_EMS", holds=44, fails=46)
def a_total_is_in_the_table(gap):
    return len(table_rows(*HEADER, *FIRST_ROW, *row(24 + gap, "", "Total", "4.00"))) == 3


@scene("TIGHTER_EMS", holds=1.2, fails=1.0)
def a_line_joins_the_record_below(closer):
    words = [
        *row(14, "K-1", "Long nails", "4.00"),
        *row(28, "", "Wood"),
        *row(42 - closer, "K-2", "Glue", "2.00"),
    ]
    return table_rows(*HEADER, *words)[-1][1] == "Wood\nGlue"


@scene("SET_OFF_EMS", holds=4.7, fails=4.3)
def bold_type_is_a_block_of_its_own(gap):
    return len(blocks(word("Terms", 0, 90 - gap, bold=True), *BODY)) == 2


@scene("MIN_ROW_CELLS", holds=3, fails=2)
def plain_words_are_a_header(cells):
    words = [*row(0, *["Head"] * cells), *row(14, *["Cell"] * cells), *row(28, *["Cell"] * cells)]
    return count_header_lines(lines(*words), may_be_plain=True) == 1


def typewritten(*texts):
    return [
        word(each[0], 6 * each.start(), 12 * line, width=6 * len(each[0]))
        for line, text in enumerate(texts)
        for each in re.finditer(r"\S+", text)
    ]


@scene("MIN_LINED_UP_ROWS", holds=3, fails=2)
def a_space_parts_columns(count):
    rows = ["4010 Rent     8.00", "4020 Power    2.00", "4030 Gas      1.00"][:count]
    return table_rows(*typewritten("Acct Name   Amount", *rows))[1][0] == "4010"


@scene("MAX_CODE_LETTERS", holds=3, fails=4)
def letters_are_a_column(count):
    rows = [f"{letter * count} Town{letter}     8.00" for letter in "ABC"]
    return len(table_rows(*typewritten(f"{'S' * count} Place   Amount", *rows))[1]) == 3


@scene("MAX_HEADER_LINES", holds=7, fails=8)
def all_bold_lines_are_the_header(count):
    heads = [each for line in range(count) for each in row(12 * line, "Item", "Amount", bold=True)]
    return count_header_lines(lines(*heads, *row(12 * count, "Nails", "4.00")), may_be_plain=False) == count


@scene("MAX_HEAD_WORDS", holds=7, fails=8)
def a_long_head_is_one(count):
    head = [word("Item", 18 * at, width=15, bold=True) for at in range(count)]
    return (
        count_header_lines(lines(*head, *row(0, "", "", "Sum", bold=True), *FIRST_ROW), may_be_plain=False)
        == 1
    )


@scene("MAX_LINES_BETWEEN_ROWS", holds=13, fails=14)
def a_table_goes_on_after_a_tall_cell(count):
    cell = [word("more", 0, 26 + 12 * line) for line in range(count)]
    return table_rows(*HEADER, *FIRST_ROW, *cell, *row(28 + 12 * count, "Glue", "1", "2.00"))[-1][0] == "Glue"


@scene("MAX_NOTE_LINES", holds=3, fails=4)
def a_total_is_in_the_table_after_notes(count):
    notes = [word(SENTENCE, 0, 26 + 12 * line, width=250) for line in range(count)]
    return (
        table_rows(*HEADER, *FIRST_ROW, *notes, *row(28 + 12 * count, "", "Total", "9.00"))[-1][2] == "9.00"
    )


@scene("MAX_REPEATED_CHARACTERS", holds=60, fails=61)
def a_merged_cell_is_written_in_each_row(length):
    rules = (
        [(-5, y, 400, y) for y in (-2, 12, 40)]
        + [(145, 26, 400, 26)]
        + [(x, -2, x, 40) for x in (-5, 145, 295, 400)]
    )
    words = [
        *HEADER,
        word("N" * length, 0, 14, width=100),
        *row(14, "", "2", "4.00"),
        *row(28, "", "1", "2.00"),
    ]
    return table_rows(*words, rules=rules)[2][0] != ""


@scene("MIN_PROSE_EMS", holds=82, fails=78)
def a_wide_text_is_prose(width):
    return phrase_of([word(SENTENCE, width=width)]).is_prose


@scene("MIN_PROSE_WORDS", holds=4, fails=3)
def many_words_are_prose(count):
    return phrase_of([word(" ".join(["ship"] * count), width=200)]).is_prose


@scene("MIN_PROSE_LINES", holds=3, fails=2)
def staggered_texts_are_two_blocks(count):
    words = [
        word(text, x, top + 12 * line)
        for text, x, top in (("Left", 0, 0), ("Right", 200, 6))
        for line in range(count)
    ]
    return write(blocks(*words)).startswith("Left\nLeft")


def lists_of_fields(count, length):
    return [
        word(f"{ascii_uppercase[block]}{'x' * (line + 1)}: Ida", 200 * block, 12 * line)
        for block in range(count)
        for line in range(length)
    ]


@scene("MAX_BLOCK_LINES", holds=28, fails=29)
def long_lists_are_two_blocks(length):
    return len(blocks(*lists_of_fields(2, length))) == 2


@scene("MAX_NESTED_PANELS", holds=9, fails=10)
def all_lists_are_blocks(count):
    return (
        len(blocks(*[word(each.text, each.left, each.top, width=40) for each in lists_of_fields(count, 2)]))
        == count
    )


@scene("MAX_GUTTERS_TRIED", holds=5, fails=6)
def columns_are_found_after_other_edges(edges):
    indented = [
        word(SENTENCE, 100 + 20 * at, 70 * at + 12 * line, width=500 - 20 * at)
        for at in range(edges)
        for line in range(5)
    ]
    left = [word(SENTENCE, 0, 600 + 20 * line, width=300 + 10 * line) for line in range(3)]
    right = [word(SENTENCE.replace("ship", "boat"), 400, 600 + 20 * line, width=200) for line in range(3)]
    return not any(
        "ship" in line and "boat" in line for line in write(blocks(*indented, *left, *right)).split("\n")
    )


@scene("MAX_CROSSINGS", holds=250, fails=251)
def rules_make_a_grid(level):
    rules = [(0, 10 * at, 2000, 10 * at) for at in range(level)] + [
        (10 * at, 0, 10 * at, 30) for at in range(200)
    ]
    return bool(find_lattices(Rules(rules)))


@scene("SAMPLE_ROWS", holds=17, fails=18)
def a_header_sees_its_first_row(labels):
    between = [word("Group", 0, 20 + 20 * line) for line in range(labels)]
    words = [*row(0, "Item", "Amount", bold=True), *between, *row(20 + 20 * labels, "Nails", "4.00")]
    return count_header_lines(lines(*words), may_be_plain=False) == 1


def heading_level(text="Statement", em=14):
    first = blocks(word(text, em=em), *BODY)[0]
    return first.level if isinstance(first, Heading) else 0


@scene("HEADING_SIZE", holds=13.2, fails=12.8)
def large_type_is_a_heading(em):
    return heading_level(em=em) == 2


@scene("TITLE_SIZE", holds=16.2, fails=15.8)
def larger_type_is_a_title(em):
    return heading_level(em=em) == 1


@scene("MAX_HEADING_CHARACTERS", holds=100, fails=101)
def a_long_line_is_a_heading(length):
    return heading_level("a" * length) == 2


@scene("MAX_RULE_THICKNESS_POINTS", holds=3.9, fails=4.1)
def a_bar_is_a_rule(thickness):
    return bool(Rules([(0, 0, 100, thickness)]).level)


@scene("MIN_RULE_LENGTH_POINTS", holds=6.1, fails=5.9)
def a_dash_is_a_rule(length):
    return bool(Rules([(0, 0, length, 0)]).level)


@scene("SAME_RULE_POINTS", holds=3.4, fails=3.6)
def two_pieces_are_one_rule(gap):
    return len(Rules([(0, 0, 100, 0), (100 + gap, 0, 200, 0)]).level) == 1


def is_header_carried(footer_lines=0, shift=0):
    footer = [word("Small print", 0, 500 + 12 * line) for line in range(footer_lines)]
    later = [word(each.text, each.left + shift, each.top + y) for y in (0, 14) for each in FIRST_ROW]
    pages = [
        Page(number=1, blocks=blocks(*HEADER, *FIRST_ROW, *footer)),
        Page(number=2, blocks=blocks(*later)),
    ]
    return carry_headers(pages)[1].blocks[0].rows[0].cells == ["Item", "Count", "Amount"]


@scene("MAX_FURNITURE_LINES", holds=10, fails=11)
def a_table_goes_on_past_a_footer(length):
    return is_header_carried(footer_lines=length)


@scene("SAME_COLUMN_SHARE", holds=11, fails=13)
def a_table_goes_on_a_little_aside(shift):
    return is_header_carried(shift=shift)


@pytest.mark.parametrize("name", [name for name in vars(tolerances) if name.isupper()])
def test_a_tolerance_is_where_its_scene_turns(name):
    function, holds, fails = SCENES[name]

    assert (function(holds), function(fails)) == (True, False)


@pytest.mark.parametrize(
    ("share", "least"), [(tolerances.some, 25), (tolerances.most, 51), (tolerances.nearly_all, 75)]
)
def test_a_share_starts_at(share, least):
    assert (share(least, 100), share(least - 1, 100), share(0, 0)) == (True, False, False)
