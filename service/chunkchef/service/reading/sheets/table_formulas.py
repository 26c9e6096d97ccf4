"""Within an Excel table a formula need not name it, but IronCalc knows only the full form."""

import re
from collections.abc import Iterator, Sequence

from chunkchef.service.reading.office.package import Element
from chunkchef.service.reading.sheets.xlsx_cells import OpenFormula, place_of

# Text in quotes, or a reference to a table's columns: [Qty], or Items[[#This Row],[Qty]]. Not [1]Sheet1!A1.
_REFERENCE = re.compile(
    r"\"[^\"]*+\"|'[^']*+'"
    r"|(?<![\w.])(?P<table>[\w.]*+)\[(?P<columns>(?:[^\[\]]++|\[[^\[\]]*+\])++)\](?![\w!])"
)
_BARE_COLUMN = re.compile(r"(?<=\],)[^\[\]]++$")


def formulas_in_full(table: Element, formulas: Sequence[OpenFormula]) -> Iterator[OpenFormula]:
    """Those of a sheet's formulas that stand in the table and refer to columns."""
    first, _, last = table.get("ref", "").partition(":")
    (top, left), (bottom, right) = place_of(first), place_of(last or first)
    for formula in formulas:
        if top <= formula.row <= bottom and left <= formula.column <= right and "[" in formula.text:
            yield formula._replace(text=_in_full(formula.text, table.get("displayName", "")))


def _in_full(formula: str, table: str) -> str:
    """XlsxWriter stores [@Qty] as [[#This Row],Qty], and in full it is Items[[#This Row],[Qty]]."""

    def full(found: re.Match[str]) -> str:
        if not found["columns"]:
            return found[0]
        columns = _BARE_COLUMN.sub(r"[\g<0>]", found["columns"])
        return f"{found['table'] or table}[{columns}]"

    return _REFERENCE.sub(full, formula)
