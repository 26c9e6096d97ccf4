"""A scene for each threshold of grounding, which turns out one way just inside it and another outside."""

from importlib import import_module
from pathlib import Path
from string import ascii_lowercase

import pytest

from chunkchef.service import grounding
from chunkchef.service.documents import Excerpt, Role
from chunkchef.service.grounding import alignment, columns, left_out, surroundings
from chunkchef.service.grounding.answer_grounding import ground_in
from chunkchef.service.grounding.citations import box_from, evidence_of
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, label_beside, label_fit, likeness
from chunkchef.service.grounding.lone_fields import hits_anywhere, place_lone_field
from chunkchef.service.grounding.other_rows import ClaimInRecord, OtherRows, has_words_at
from chunkchef.service.grounding.printed import Printed
from chunkchef.service.grounding.printed.conventions import conventions_of
from chunkchef.service.grounding.records import AnswerClaims
from chunkchef.service.grounding.transposed import place_transposed
from tests.support.groundings import parsed
from tests.support.texts import pipe_table

SCENES = {}
# Facts of the calendar, and the sizes of caches and of samples that only bound the work.
NO_THRESHOLDS = {
    *("MONTHS_A_YEAR", "_NOON", "_SIGN_REACH_CHARS"),
    *("CACHED_KEYS", "CACHED_NAMES", "CACHED_SPELLINGS", "CACHED_WORDS"),
    *("MAX_VOTERS", "MAX_ROWS_A_VOTER", "SAMPLED_RECORDS"),
}
WORDS = [f"w{first}{second}" for first in ascii_lowercase for second in ascii_lowercase]


def scene(name, *, holds, fails):
    def add(function):
        SCENES[name] = function, holds, fails
        return function

    return add


def table(rows):
    return pipe_table([word.upper() for word in WORDS[-len(rows[0]) :]], rows)


def index_of(text, beginning=""):
    return ExcerptIndex(Excerpt(parsed(text).blocks), beginning)


def entries(text):
    """Its rows but a header, all taken for records whatever they look like."""
    rows = [row for row in index_of(text).rows if row.role is not Role.HEADER]
    for row in rows:
        row.role = Role.RECORD
    return rows


def ids(rows):
    return {row.row.id for row in rows}


def claim_of(value, name="value"):
    return AnswerClaims({name: value}).claims[0]


def records_of(answer):
    return AnswerClaims(answer).root.children


def grounded(answer, text):
    return ground_in(answer, index_of(text))


def unfound(answer, text):
    return sum(not claim.hits for claim in grounded(answer, text).answer.claims)


def has_uncited(answer, text):
    return bool(evidence_of(grounded(answer, text), "a.pdf").uncited_rows)


def hit_of_seven(text):
    index = index_of(text)
    return index.hits(index.rows[-1], claim_of(7))[0], index.rows


# Which row a record gets


@scene("alignment.RARE_VALUES", holds=3, fails=4)
def the_row_is_found_despite_rarer_misread_values(count):
    answer = [[*WORDS[:count], "Oak", "Leeds"]]
    rows = [("Oak", "Leeds"), ("Oak", "York"), ("Elm", "Leeds"), *((word, "Hull") for word in WORDS[:count])]
    return grounded(answer, table(rows)).answer.root.children[0].row.cells == ["Oak", "Leeds"]


@scene("alignment.SURE_SHARE", holds=15, fails=14)
def whole_cells_beat_a_row_with_all_twenty_values_inside_its_cells(count):
    rows = [WORDS[:count] + ["none"] * (20 - count), [f"see {word}" for word in WORDS[:20]]]
    return grounded([WORDS[:20]], table(rows)).answer.root.children[0].row.at == 1


@scene("alignment.MAX_RECORD_LINES", holds=12, fails=13)
def a_paragraph_tells_equal_lines_apart(lines):
    text = "\n\n".join("\n".join(["Oak 5 70", *WORDS[: lines - 2], city]) for city in ("York", "Hull"))
    return grounded([["Oak", 5, 70, "Hull"]], text).answer.root.children[0].row.at == lines


@scene("multi_row_records.MAX_ROWS_TO_MAIN", holds=3, fails=4)
def the_row_with_the_amount_leads(distance):
    rows = [("Elm", "Hull", 5), ("Oak", "York", ""), *[("note", "", "")] * (distance - 1), ("", "Leeds", 7)]
    answer = [["Elm", "Hull", 5], ["Oak", "York", 7]]
    return grounded(answer, table(rows)).answer.root.children[1].row.cells[2] == "7"


@scene("alignment.MIN_RECORDS_FOR_CONSTANTS", holds=10, fails=9)
def a_list_has_constants(count, fields=3):
    return bool(alignment._constants_of(records_of([WORDS[:fields]] * count)))


@scene("alignment.MIN_CONSTANTS", holds=3, fails=2)
def constants_are_set_aside(fields):
    return a_list_has_constants(10, fields)


@scene("records.MIN_KEYED_RECORDS", holds=4, fails=3)
def an_object_is_a_list_by_name(count):
    return bool(records_of({word: {"qty": 1} for word in WORDS[:count]}))


@scene("surroundings.MIN_FIELDS_TO_JUDGE", holds=4, fails=3)
def one_number_does_not_tie_a_record_to_a_row(fields):
    rows = [[100 * at + column for column in range(fields)] for at in range(1, 8)]
    answer = [*rows[:5], [rows[5][0], *range(11, 10 + fields)]]
    return grounded(answer, table(rows)).answer.root.children[-1].row is None


# Columns


def with_strays(right, strays):
    rows = [(word, 1000 + at, 2000 + at) for at, word in enumerate(WORDS[: right + strays])]
    return unfound(
        [[word, own if at < right else other] for at, (word, own, other) in enumerate(rows)], table(rows)
    )


@scene("columns.MAX_STRAY_SHARE", holds=10, fails=11)
def numbers_from_another_column_are_wrong_among_a_hundred(strays):
    return with_strays(100 - strays, strays) == strays


@scene("columns.MIN_OWN_RECORDS", holds=3, fails=2)
def one_number_from_another_column_is_wrong_beside(right):
    return with_strays(right, 1) == 1


@scene("columns.MAX_OWN_COLUMNS", holds=2, fails=3)
def a_misreading_is_contradicted_by_the_column_of_rank(rank):
    ranks = [1] * 9 + [2] * 6 + [3] * 3 + [rank]
    rows = [(WORDS[at], *(100 + at if it == own else "" for it in (1, 2, 3))) for at, own in enumerate(ranks)]
    answer = [[WORDS[at], 100 + at] for at in range(len(ranks) - 1)] + [[rows[-1][0], 999]]
    return grounded(answer, table(rows)).answer.claims[-1].is_contradicted


@scene("columns.MIN_USUAL_SHARE", holds=10, fails=9)
def a_column_is_usual_for_twenty_values(whole):
    index = index_of(table([(word, 100 + at) for at, word in enumerate(WORDS[:20])]))
    values = [(row, claim_of(100 + at if at < whole else 7)) for at, row in enumerate(index.rows[1:])]
    return columns._Columns(index)._place_in_usual_column(values) == whole


@scene("debit_credit.MAX_MARK_CHARS", holds=11, fails=12)
def a_cell_marks_a_debit(length):
    return not unfound([["Rent", -900]], table([("Rent", 900, "Debit".ljust(length, "x"))]))


def years_and_rows(count, fields=3):
    """Records that are columns, and the rows that print them."""
    years = [[1000 * field + at for field in range(1, fields + 1)] for at in range(count)]
    return years, list(zip(*years, strict=True))


@scene("transposed.MAX_RECORDS", holds=60, fails=61)
def records_are_columns(count):
    years, rows = years_and_rows(count)
    return place_transposed(records_of(years), index_of(table(rows)))


@scene("transposed.MAX_IN_ROWS_SHARE", holds=66, fails=68)
def columns_are_tried_although_rows_hold_of_a_hundred_values(count):
    years, rows = years_and_rows(5, fields=20)
    answer, index = AnswerClaims(years), index_of(table(rows))
    for claim in answer.claims[:count]:
        claim.hits = tuple(hits_anywhere(claim, index))
    return place_transposed(answer.root.children, index)


@scene("transposed.MIN_SIDE_BY_SIDE_SHARE", holds=21, fails=20)
def forty_records_stand_side_by_side_in_columns(count):
    years, rows = years_and_rows(count)
    return place_transposed(records_of((years * 2)[:40]), index_of(table(rows)))


@scene("transposed.MIN_IN_COLUMNS_SHARE", holds=19, fails=20)
def a_note_counts_for_a_field_that_of_forty_columns_print(count):
    years, rows = years_and_rows(40)
    text = "In thousands\n\n" + table([*rows, ["millions"] * count + ["-"] * (40 - count)])
    records = records_of([[*it, "millions" if at < count else "thousands"] for at, it in enumerate(years)])
    return place_transposed(records, index_of(text)) and bool(records[-1].claims[-1].hits)


# Outside a record's row


@scene("surroundings.MOST_SHARE", holds=16, fails=15)
def a_field_is_held_to_the_row_if_of_twenty_rows_print_it(count):
    rows = [(word, 100 + at, "Oak" if at < count else "as usual") for at, word in enumerate(WORDS[:20])]
    answer = [[word, qty, wood.replace("as usual", "Pine")] for word, qty, wood in rows]
    return bool(unfound(answer, "We use pine, unless noted.\n\n" + table(rows)))


@scene("surroundings.MIN_FOUND_OUTSIDE", holds=2, fails=1)
def a_heading_settles_a_field_of_records(count):
    index = index_of("# Leeds\n\n" + table([(word, 5) for word in WORDS[:count]]))
    records = records_of([["Leeds"]] * count)
    values = [ClaimInRecord(it.claims[0], it, row) for it, row in zip(records, index.rows[2:], strict=True)]
    return surroundings._place_close_by(values, OtherRows(records, index))


@scene("other_rows.MAX_ROWS_APART", holds=40, fails=41)
def a_value_above_is_nearby(lines):
    index, [record] = index_of("\n".join(["Leeds", *WORDS[:lines]])), records_of([["Leeds"]])
    record.row = index.rows[-1]
    return bool(OtherRows([record], index).nearby(ClaimInRecord(record.claims[0], record, record.row)))


@scene("other_rows.MIN_RECORDS_TO_JUDGE", holds=3, fails=2)
def records_take_two_like_rows_each(count):
    answer = [[WORDS[at], 10 + at, WORDS[-at - 9], 90 + at] for at in range(count)]
    return not unfound(answer, table([half for record in answer for half in (record[:2], record[2:])]))


def is_about_record(*, values, printed, lines_apart):
    """Whether a distant fee counts, if `printed` of the record's other values stand that near to it."""
    passage = ["Fee 77", *WORDS[-4:]]
    passage[lines_apart] += " " + " ".join(WORDS[:printed])
    index = index_of("\n".join([" ".join(WORDS[:values]), *WORDS[50:60], *passage]))
    [record] = records_of([{"fee": 77, **{word: word for word in WORDS[:values]}}])
    record.row = row = index.rows[0]
    for claim in record.claims:
        claim.hits = tuple(index.hits(row, claim))
    return bool(OtherRows([record], index).in_other_passage(ClaimInRecord(record.claims[0], record, row), ()))


@scene("other_rows.PASSAGE_LINES", holds=2, fails=3)
def a_line_belongs_to_the_passage(lines_apart):
    return is_about_record(values=1, printed=1, lines_apart=lines_apart)


@scene("other_rows.MIN_PASSAGE_SHARE", holds=12, fails=13)
def four_values_make_a_passage_that_of_a_record_with(values):
    return is_about_record(values=values, printed=4, lines_apart=1)


@scene("other_rows.MIN_VALUES_BESIDE", holds=2, fails=1)
def values_in_the_same_line_do(printed):
    return is_about_record(values=12, printed=printed, lines_apart=0)


@scene("other_rows.MIN_WORD_LETTERS", holds=4, fails=3)
def a_row_has_a_word_of_its_own(letters):
    index, [record] = index_of(table([("Oak", 5), ("Larch"[:letters], 6)])), records_of([["Oak"]])
    record.row = index.rows[2]
    return has_words_at(record, index.hits(index.rows[1], record.claims[0])[0])


# Searching


@scene("index.MAX_FULL_SEARCHES", holds=399, fails=400)
def a_split_word_is_found_after_other_searches(count):
    index = index_of("North wind")
    assert not any(index.holding(claim_of(f"{word}x")) for word in WORDS[:count])
    return bool(index.holding(claim_of("Northwind")))


@scene("index.MAX_HITS_A_CELL", holds=16, fails=17)
def all_places_in_a_cell_are_weighed(count):
    return len(hits_anywhere(claim_of(7), index_of("7; " * count))) == count


@scene("lone_fields.MAX_ROWS_READ", holds=200, fails=201)
def all_rows_with_a_value_are_read(count):
    return len(hits_anywhere(claim_of("Oak"), index_of(table([("Oak", 5)] * count)))) == count


@scene("index.TITLE_CHARS", holds=1000, fails=1001)
def a_credit_note_is_known_by_a_title_that_ends_at(end):
    index = index_of("Total 7", beginning="\nCredit note".rjust(end, "x"))
    return bool(index.hits(index.rows[0], claim_of(-7)))


def is_wrapped(value, column):
    return bool(index_of(table([(cell, "zzz") for cell in column])).wrapped(claim_of(value)))


@scene("index.MAX_WRAPPED_PLACES", holds=2, fails=3)
def a_wrapped_value_is_found_after_other_places_with_its_words(count):
    return is_wrapped("Oak desk", ["desk", "Oak", *WORDS[:9]] * count + ["Oak", "desk"])


@scene("index.MIN_WRAPPED_ROWS", holds="b c d e", fails="b c d e f")
@scene("index.MIN_CHARS_A_LINE", holds="bb c d e f", fails="b c d e f")
def a_value_is_found_with_a_word_a_row(value):
    return is_wrapped(value, value.split())


@scene("wrapped_values.MAX_ROWS_APART", holds=2, fails=3)
def a_value_goes_on_rows_below(rows):
    return is_wrapped("Oak desk", ["Oak", *WORDS[: rows - 1], "desk"])


@scene("wrapped_values.MAX_CELL_CHARS", holds=2000, fails=2001)
def a_value_begins_at_the_end_of_a_cell_of(length):
    return is_wrapped("Oak desk", [" Oak".rjust(length, "x"), "desk"])


@scene("citations.BOX_STEPS", holds=0.000051, fails=0.000049)
def a_box_is_off_the_edge(left):
    return box_from((left, 0, 1, 1)).x > 0


# Labels


@scene("labels.LABEL_REACH_CHARS", holds=60, fails=61)
def a_label_reaches_its_value(chars):
    return "Total" in label_beside(hit_of_seven("Total".ljust(chars - 1, ".") + " 7")[0])


@scene("labels.MIN_STEM_LETTERS", holds=5, fails=4)
def a_word_counts_within_a_longer_one(letters):
    return likeness("miles"[:letters], "milestones") > 0


@scene("labels.EXTRA_WORD_COST", holds=19, fails=21)
def a_label_fits_by_half_with_further_words(count):
    return likeness("total", "Total" + " x" * count) > 0.5


@scene("labels.FULL_LIKENESS", holds=10, fails=9)
def a_label_may_lack_one_word_of(count):
    return likeness(" ".join(WORDS[:count]), " ".join(WORDS[1:count])) >= FULL_LIKENESS


def fit(place, further_words=0):
    label = "Total" + " x" * further_words
    texts = {
        "beside": f"{label} 7",
        "above": f"{label}\n7",
        "column": pipe_table([label, "Item"], [(5, "Elm"), (7, "Oak")]),
    }
    return label_fit("total", *hit_of_seven(texts[place]))


@scene("labels.BESIDE_SCORE", holds=3, fails=5)
def a_wordy_label_beside_beats_a_columns_name(count):
    return fit("beside", count) > fit("column")


@scene("labels.COLUMN_SCORE", holds=13, fails=14)
def a_wordy_columns_name_beats_a_label_above(count):
    return fit("column", count) > fit("above")


@scene("labels.ABOVE_SCORE", holds=21, fails=19)
def a_label_above_beats_a_wordy_one_beside(count):
    return fit("above") > fit("beside", count)


@scene("lone_fields.RECORD_ROW_COST", holds=9, fails=11)
def a_wordy_label_in_a_records_row_beats_no_label(count):
    index, claim = index_of("See 7\nTotal" + " x" * count + " 7"), claim_of(7, "total")
    place_lone_field(claim, index, index.rows[1:])
    return claim.hits[0].row.at == 1


# Rows left out


@scene("rows.MAX_LACKING_SHARE", holds=20, fails=21)
def a_row_is_like_one_of_fifty_cells_although_it_lacks(count):
    full, other = entries(table([WORDS[:50], WORDS[: 50 - count] + [""] * count]))
    return other.is_like(full)


@scene("left_out.MAX_SAMPLED_ROWS", holds=49, fails=50)
def a_row_is_compared_with_the_second_of(count):
    full, sparse = ["Oak", 1, 2, 3, 4], ["Elm", 1, "", "", ""]
    rows = entries(table([full, sparse, *[full] * (count - 2), sparse]))
    return bool(left_out.rows_left_out([rows], ids(rows[:-1]), ids(rows[:-1])))


@scene("left_out.MIN_PRINTED_SHARE", holds=12, fails=13)
def a_row_that_prints_four_values_is_the_source_of_a_record_with(values):
    return has_uncited([WORDS[:values]], table([WORDS[:4], WORDS[20:24]]))


@scene("left_out.MIN_LONE_VALUES", holds=3, fails=2)
def a_table_is_the_source_of_a_list_of_words(count):
    return has_uncited(WORDS[:count], table([(word, 5) for word in WORDS[:6]]))


def lines_are_a_list(taken, figures):
    lines = [[word, *range(10 * at, 10 * at + figures)] for at, word in enumerate(WORDS[:6], 1)]
    return has_uncited(lines[:taken], "\n".join(" ".join(map(str, line)) for line in lines))


@scene("left_out.MIN_ALIKE_LINES", holds=2, fails=1)
def lines_with_a_figure_are_a_list(taken):
    return lines_are_a_list(taken, figures=1)


@scene("left_out.MIN_ENDING_FIGURES", holds=2, fails=1)
def one_line_is_of_a_list(figures):
    return lines_are_a_list(1, figures)


@scene("left_out.MIN_ALIKE_SHARE", holds=8, fails=9)
def two_like_lines_are_a_list_among_others(count):
    rows = entries("\n".join([*WORDS[:count], "Oak 5", "Elm 6", "Fir 7"]))
    return bool(left_out.rows_left_out([rows], ids(rows[:-1]), ids(rows[:-1])))


def a_label_begins_records(lines, skipped):
    """`skipped` is a slice of the lines."""
    rows = entries("\n".join(f"Name: {word}" for word in WORDS[:lines]))
    taken = ids(rows) - ids(rows[skipped])
    return bool(left_out.rows_left_out([rows], taken, taken))


@scene("left_out.MIN_LABELLED_LINES", holds=3, fails=2)
def a_label_is_that_of_records(taken):
    return a_label_begins_records(taken + 1, slice(taken, None))


@scene("left_out.MIN_LABELLED_SHARE", holds=6, fails=7)
def a_label_stays_so_although_of_twenty_are_skipped(count):
    return a_label_begins_records(20, slice(1, 1 + count))


@scene("left_out.MIN_TITLE_REPEATS", holds=2, fails=1)
def words_are_titles(repeats, figured=20):
    taken = [(word, "Oak", 5 if at < figured else "none") for at, word in enumerate(WORDS[:20])]
    rows = entries(table([*taken, *[("Name", "Wood", "Size")] * repeats]))
    return not left_out.rows_left_out([rows], ids(rows[:20]), ids(rows[:20]))


@scene("left_out.MIN_FIGURED_SHARE", holds=11, fails=10)
def words_are_titles_if_of_twenty_records_have_figures(count):
    return words_are_titles(2, count)


# Spellings


@scene("printed.conventions.SAMPLE_CHARS", holds=20_000, fails=20_001)
def habits_are_seen_up_to(end):
    return conventions_of("1,50 2,50".rjust(end)).decimal_mark == ","


@scene("printed.conventions.MIN_SIGHTINGS", holds=2, fails=1)
def a_decimal_comma_is_a_habit(count):
    return conventions_of("1,50 " * count).decimal_mark == ","


@scene("printed.conventions.MIN_LEAD", holds=10, fails=9)
def it_is_one_despite_a_point(count):
    return conventions_of("1,50 " * count + "2.50").decimal_mark == ","


@scene("printed.conventions.MAX_YEARS", holds=4, fails=5)
def a_date_without_a_year_may_be_in_the_last_of(count):
    years = " ".join(str(2020 + at) for at in range(1, count + 1))
    return Printed("Mar 5", conventions_of(years)).holds(f"{2020 + count}-03-05")


@scene("printed.dates.MAX_DAY", holds=31, fails=32)
def a_day_makes_a_date(day):
    return bool(Printed(f"2026-03-{day}").dates())


@scene("printed.dates.DATE_REACH_CHARS", holds=26, fails=27)
def a_day_is_no_number_in_a_date_of(length):
    return not Printed("5th" + "day of September, 2026".rjust(length - 3)).holds(5)


@scene("printed.numbers.MAX_DIGITS", holds=60, fails=61)
def digits_are_a_number(count):
    return bool(Printed("1" * count).numbers())


@scene("printed.search.MAX_PERIOD_GAP_CHARS", holds=16, fails=17)
def two_dates_are_a_period(gap):
    return Printed(f"1 April 2026{'to'.center(gap)}31 March 2027").holds("2026-04-01 - 2027-03-31")


@scene("printed.wanted.MIN_REFERENCE_DIGITS", holds=6, fails=5)
def digits_may_be_printed_in_any_groups(count):
    digits = "123456"[:count]
    return Printed(" ".join(digits)).holds(digits)


def _thresholds():
    folder = Path(grounding.__file__).parent
    for path in sorted(folder.rglob("[a-z]*.py")):
        module = ".".join(path.relative_to(folder).with_suffix("").parts)
        for name, value in vars(import_module(f"{grounding.__name__}.{module}")).items():
            if (
                type(value) in (int, float)
                and f"\n{name} = " in path.read_text()
                and name not in NO_THRESHOLDS
            ):
                yield f"{module}.{name}"


@pytest.mark.parametrize("name", sorted({*_thresholds(), *SCENES}))
def test_a_threshold_is_where_its_scene_turns(name):
    function, holds, fails = SCENES[name]

    assert (function(holds), function(fails)) == (True, False)
