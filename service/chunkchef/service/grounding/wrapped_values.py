"""Values that run over several cells or lines, also within one column of several."""

from collections.abc import Iterator, Sequence

from chunkchef.service.grounding.printed import Printed, Wanted
from chunkchef.service.grounding.printed.words import squeeze, unsqueezed_offsets
from chunkchef.service.grounding.rows import PIECE, Hit, IndexedRow

# A line of another column may stand between two lines of a value.
MAX_ROWS_APART = 2
MAX_CELL_CHARS = 2_000

# A cell or a piece of a line, and its squeezed text.
_Cell = tuple[Hit, str]


def find_wrapped(wanted: Wanted, cells: Sequence[list[_Cell]]) -> tuple[Hit, ...]:
    """The value as the end of a cell or line, whole ones below it, and the beginning of a last."""
    for at, row_cells in enumerate(cells):
        for column, (cell, squeezed) in enumerate(row_cells):
            for offset in _beginnings(squeezed, wanted.squeezed):
                first = Hit(cell.row, cell.cell, cell.start + unsqueezed_offsets(cell.text)[offset], cell.end)
                following = [row_cells[column + 1 :], *cells[at + 1 :]]
                pieces = (first, *_rest(wanted.squeezed[len(squeezed) - offset :], following))
                if _prints(pieces, wanted):
                    return pieces
    return ()


def pieces_of(row: IndexedRow) -> list[_Cell]:
    return [
        (Hit(row, column, *match.span()), squeezed)
        for column, cell in enumerate(row.cells)
        for match in PIECE.finditer(cell, 0, MAX_CELL_CHARS)
        if (squeezed := squeeze(match[0]))
    ]


def _beginnings(cell: str, value: str) -> Iterator[int]:
    """The offsets from which the rest of the cell is how the value begins."""
    at = cell.find(value[:1], max(len(cell) - len(value) + 1, 0))
    while 0 <= at < len(cell):
        if value.startswith(cell[at:]):
            yield at
        at = cell.find(value[:1], at + 1)


def _rest(rest: str, rows: Sequence[list[_Cell]]) -> Iterator[Hit]:
    passed = -1
    for cells in rows:
        passed += 1
        for cell, squeezed in cells:
            if squeezed.startswith(rest):
                yield Hit(
                    cell.row,
                    cell.cell,
                    cell.start,
                    cell.start + unsqueezed_offsets(cell.text)[len(rest) - 1] + 1,
                )
                return
            if rest.startswith(squeezed):
                yield cell
                rest, passed = rest[len(squeezed) :], 0
        if passed >= MAX_ROWS_APART:
            return


def _prints(pieces: Sequence[Hit], wanted: Wanted) -> bool:
    """Checked with what stands at each end, so that no word or number is taken in part."""
    first, last = pieces[0], pieces[-1]
    before = first.row.cells[first.cell][max(first.start - 2, 0) : first.start]
    after = last.row.cells[last.cell][last.end : last.end + 2]
    spans = Printed(before + " ".join(piece.text for piece in pieces) + after).find(wanted)
    return any(end > len(before) + len(first.text) for _, end in spans)
