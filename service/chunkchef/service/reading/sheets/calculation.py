"""Values for the formulas of an xlsx file that no spreadsheet has opened yet, as Excel would show them."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from chunkchef.service.reading.office.package import Package
from chunkchef.service.reading.sheets.xlsx_cells import OpenFormula

if TYPE_CHECKING:
    from ironcalc import Model

# What the engine gives for a function, a link to another file or a circle that it cannot follow.
_FAILURES = frozenset({"#NAME?", "#ERROR!", "#N/IMPL", "#N/IMPL!", "#CIRC!", "#REF!", "#VALUE!"})


class Calculator:
    def __init__(self, package: Package, respelt: Iterable[tuple[str, OpenFormula]]) -> None:
        """`respelt` take the place of the file's formulas, each on its sheet. They are read if needed."""
        self._package, self._respelt = package, respelt

    def value(self, sheet: str, row: int, column: int) -> str | float | bool | None:
        """None if it cannot be calculated."""
        if self._model is None or sheet not in self._sheets:
            return None
        value = self._model.get_cell_value(self._sheets[sheet], row, column)
        return None if value in _FAILURES else value

    @cached_property
    def _sheets(self) -> dict[str, int]:
        return _places_of_sheets(self._model) if self._model else {}

    @cached_property
    def _model(self) -> "Model | None":
        import ironcalc

        self._package.check_sizes()
        try:
            model = ironcalc.load_from_xlsx(str(self._package.opened.path))
            places = _places_of_sheets(model)
            for sheet, formula in self._respelt:
                model.update_cell_with_formula(places[sheet], formula.row, formula.column, f"={formula.text}")
            model.evaluate()
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException:  # A panic in Rust is no `Exception`.
            return None
        return model


def _places_of_sheets(model: "Model") -> dict[str, int]:
    return {sheet["name"]: place for place, sheet in enumerate(model.get_worksheets_properties())}
