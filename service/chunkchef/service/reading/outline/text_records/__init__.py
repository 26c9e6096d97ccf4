"""Records in text that has no columns, as in a form or on a till receipt. Each becomes one row with cells.

`lines` tells the kinds of line apart. `repeating` finds the records that repeat the same kinds, `priced`
those that just end in an amount, and `rows` puts them in their lines' place. The text stays as it was.
"""

from chunkchef.service.reading.outline.text_records.rows import with_text_records

__all__ = ["with_text_records"]
