"""Every number that the layout decides by. Each has a scene in tests/reading/test_layout_tolerances.py.

An em is the height of a word. A gap between lines is the white space, so it is less than 0 if they overlap.
"""

# Lines and phrases

# Words whose middles are this close stand on one line.
SAME_LINE_EMS = 0.42
# Words whose middles are this close are level with each other. Lines that overlap by more are interleaved.
LEVEL_EMS = 0.15
# What a program measured out, such as a typewriter's pitch, is true to this.
EXACT_EMS = 0.03
# Wider than the space of any proportional face.
NARROW_GAP_EMS = 0.42
# A wider gap ends a phrase. This is just above the usual space of a typewriter face.
PHRASE_GAP_EMS = 0.68
# Justified text stretches its spaces up to this, and a bullet stands no further from its text.
WIDEST_SPACE_EMS = 2.5
# How many lines above and below may show that a gap is a gutter.
NEIGHBOUR_LINES = 3
# Fewer dots or dashes in a row are text, such as an ellipsis or the mark of an empty cell.
MIN_TYPED_RULE_CHARACTERS = 5

# Distances

# Edges this close are flush.
ALIGNED_EMS = 0.3
# The lines of one paragraph or cell are no further apart.
WRAP_GAP_EMS = 0.75
# About one empty line. The parts of one header, row or block are no further apart.
BLANK_LINE_EMS = 1.5
# Past a wider gap, only a full row goes on with a table.
TABLE_GAP_EMS = 4.5
# A gap that is this much narrower than the one between rows lies inside a row.
TIGHTER_EMS = 0.11
# A gap that is this much wider than the one before sets a line off.
SET_OFF_EMS = 0.45

# Tables

# With fewer cells, a line that looks like a row or a header may as well be a label and its value.
MIN_ROW_CELLS = 3
# A space that lines up in fewer rows may do so by chance. Without a header, twice as many are needed.
MIN_LINED_UP_ROWS = 3
# Such as "TX" or "USD".
MAX_CODE_LETTERS = 3
MAX_HEADER_LINES = 7
# A phrase with more is a sentence.
MAX_HEAD_WORDS = 7
MAX_LINES_BETWEEN_ROWS = 14
# More lines than this across the columns are a paragraph, not a note.
MAX_NOTE_LINES = 3
# A boxed cell over several rows is written in each of them, if it is no longer than a name.
MAX_REPEATED_CHARACTERS = 60

# Running text, and blocks side by side

MIN_PROSE_EMS = 8.0
MIN_PROSE_WORDS = 4
MIN_PROSE_LINES = 3
# A longer column is a table's, not an address or a list of fields.
MAX_BLOCK_LINES = 14

# Headings. Sizes are times that of the page's usual type.

HEADING_SIZE = 1.3
TITLE_SIZE = 1.6
MAX_HEADING_CHARACTERS = 100

# Drawn rules

MAX_RULE_THICKNESS_POINTS = 4.0
MIN_RULE_LENGTH_POINTS = 6.0
# Rules this close touch or are one: borders are often drawn double, or cell by cell.
SAME_RULE_POINTS = 3.5

# Page breaks

# What may stand between two parts of a table: this much of a footer, and as much of the next page's header.
MAX_FURNITURE_LINES = 10
# Columns on two pages are the same if they are this close, as a share of the page's width.
SAME_COLUMN_SHARE = 0.012

# Bounds on the work that one page can cause

MAX_NESTED_PANELS = 8
MAX_GUTTERS_TRIED = 6
# More crossings of rules than this are graph paper or a drawing.
MAX_CROSSINGS = 50_000
# How many rows are asked what a column holds.
SAMPLE_ROWS = 12


def some(part: float, whole: float) -> bool:
    """A quarter or more."""
    return 4 * part >= whole > 0


def most(part: float, whole: float) -> bool:
    """More than half."""
    return 2 * part > whole


def nearly_all(part: float, whole: float) -> bool:
    """Three quarters or more."""
    return 4 * part >= 3 * whole > 0
