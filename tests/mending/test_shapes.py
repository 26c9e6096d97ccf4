import pytest

from tests.support.shapes import FORMATS, SHAPES, outcome_of

SEEDS = range(4)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_right_answer_about_equal_rows_is_neither_changed_nor_merged_wrongly(shape):
    assert {outcome_of(shape, name, seed) for name in FORMATS for seed in SEEDS} <= {"right", "flagged"}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_right_answer_about_a_table_with_equal_rows_is_ready(shape):
    assert {outcome_of(shape, "list.md", seed) for seed in SEEDS} == {"right"}
