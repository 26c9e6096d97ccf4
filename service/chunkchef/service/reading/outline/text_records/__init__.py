"""Records that are not the rows of a table, as in a form or on a till receipt. Each becomes one row.

`lines` tells the kinds of line apart. `repeating`, `labelled` and `priced` find records among them, and
`cards` among small tables. `widening` adds titles and optional lines to what `repeating` found. `rows` puts
the records in their place. The text stays as it was.
"""

from chunkchef.service.reading.outline.text_records.rows import with_text_records

__all__ = ["with_text_records"]
