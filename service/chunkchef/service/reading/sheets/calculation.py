"""Values for the formulas of an xlsx file that no spreadsheet has opened yet, as Excel would show them."""

from functools import cached_property
from typing import TYPE_CHECKING

from chunkchef.service.reading.office.package import Package

if TYPE_CHECKING:
    from ironcalc import Model

# What the engine gives for a function, a link to another file or a circle that it cannot follow.
_FAILURES = frozenset({"#NAME?", "#ERROR!", "#N/IMPL", "#N/IMPL!", "#CIRC!", "#REF!", "#VALUE!"})


class Calculator:
    def __init__(self, package: Package) -> None:
        self._package = package

    def value(self, sheet: str, row: int, column: int) -> str | float | bool | None:
        """None if it cannot be calculated."""
        if self._model is None or sheet not in self._sheets:
            return None
        value = self._model.get_cell_value(self._sheets[sheet], row, column)
        return None if value in _FAILURES else value

    @cached_property
    def _sheets(self) -> dict[str, int]:
        sheets = self._model.get_worksheets_properties() if self._model else []
        return {sheet["name"]: place for place, sheet in enumerate(sheets)}

    @cached_property
    def _model(self) -> "Model | None":
        import ironcalc

        self._package.check_sizes()
        try:
            model = ironcalc.load_from_xlsx(str(self._package.opened.path))
            model.evaluate()
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException:  # A panic in Rust is no `Exception`.
            return None
        return model
