"""A slice of the benchmark's sweep of single slips. The models are simulated."""

import pytest

from tests.support.sweep import FAULTS, SLIPS, sweep


@pytest.mark.parametrize(("suffix", "size"), [("csv", 3), ("txt", 2), ("txt", 8), ("xml", 1), ("xml", 2)])
def test_no_single_slip_is_ready_and_no_right_answer_is_asked_about(suffix, size):
    outcomes = list(sweep([suffix], [size]))
    assert [it for it in outcomes if it[2] in FAULTS] == []
    assert len({slip for slip, _, outcome in outcomes if outcome == "mended"}) > len(SLIPS) / 2
