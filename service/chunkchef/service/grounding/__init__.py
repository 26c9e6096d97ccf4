"""Which rows of a document print the records of an answer, and the citations that follow from that.

`answer_grounding` runs these steps:

answer ─records→ claims ─┬─ in a list: alignment (which row) → columns (which cell) → surroundings ─┬→ hits
                         └─ outside any list: lone_fields ─────────────────────────────────────────┘

Most lists are in their table's order, and `columns.place_row_for_row` places them without alignment.
Among rows that print the same, `list_fit` chooses. `surroundings` finds the values that a record's main row
lacks, with the searches of `other_rows`.

Each looks values up in the excerpt's `index`, and `printed` knows their spellings: 1234.5 is "1.234,50".
`citations` then gives each hit its page, span and box, and `left_out` lists the rows without a record.
"""

from chunkchef.service.grounding.answer_grounding import Grounding, ground
from chunkchef.service.grounding.citations import evidence_of, merged_evidence

__all__ = ["Grounding", "evidence_of", "ground", "merged_evidence"]
