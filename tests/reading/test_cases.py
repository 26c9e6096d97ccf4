"""Every entry of cases/cases.json, through sources and reading."""

import json
from pathlib import Path

import pytest

from tests.support.expectations import documents_in, misses

CASES = Path(__file__).parent / "cases"
ENTRIES = json.loads((CASES / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("entry", ENTRIES, ids=[entry["file"] for entry in ENTRIES])
def test_a_hard_input_is_read_as_a_person_sees_it(entry):
    documents = documents_in(CASES / entry["file"])

    # Where the bytes are ambiguous, a doubt that names the remedy will do in place of the right text.
    is_doubted = any(document.doubts for document in documents)
    assert (entry.get("or_doubtful") and is_doubted) or misses(entry, documents) == [], entry["kind"]
