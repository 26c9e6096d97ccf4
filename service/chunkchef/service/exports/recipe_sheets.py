"""A sheet for each recipe, with a row for each document, and beside it a sheet for each of its lists."""

from collections.abc import Iterator

from chunkchef.service.exports.cells import ExportRow, Keys, parts_of, rows_of_list
from chunkchef.service.exports.entries import Entries, Entry
from chunkchef.service.exports.sheets import ExportSheet, SheetRow, notes_of, own_cells
from chunkchef.v1.answer_pb2 import AnswerState

# For documents that fit no recipe, and files that never came to one.
OTHER = "Other"
# Without a schema, each answer may name its lists differently. The further ones are in the sheet `Rows`.
MAX_LISTS = 20


def recipe_sheets(entries: Entries) -> Iterator[tuple[str, ExportSheet]]:
    """Each with the name that it would like."""
    for recipe in filter(None, entries.recipes):
        documents = _DocumentsSheet(entries, recipe)
        yield recipe, documents
        for path in documents.lists:
            yield f"{recipe}.{'.'.join(path) or 'rows'}", _ListSheet(entries, recipe, path)
    if entries.recipes and (others := _DocumentsSheet(entries, "")).row_count:
        yield OTHER, others


class _DocumentsSheet(ExportSheet):
    def __init__(self, entries: Entries, recipe: str) -> None:
        self._recipe = recipe
        self.lists: dict[Keys, None] = {}
        super().__init__(entries)

    def _documents(self) -> Iterator[tuple[ExportRow, list[ExportRow], Iterator[SheetRow]]]:
        for entry, own in _documents_of(self._entries, self._recipe):
            head, lists = parts_of(entry)
            for path in lists:
                if len(self.lists) < MAX_LISTS:
                    self.lists[path] = None
            yield head, [], iter([own | head | notes_of(entry)])


class _ListSheet(ExportSheet):
    def __init__(self, entries: Entries, recipe: str, path: Keys) -> None:
        self._recipe, self._path = recipe, path
        super().__init__(entries)

    def _documents(self) -> Iterator[tuple[ExportRow, list[ExportRow], Iterator[SheetRow]]]:
        for entry, own in _documents_of(self._entries, self._recipe):
            head, lists = parts_of(entry)
            records = rows_of_list(lists.get(self._path, []))
            # People know a document by its own number, if it has one.
            named: ExportRow = {(self._recipe, "number"): head["number",]} if ("number",) in head else {}
            yield named, records, iter([own | named | record for record in records])


def _documents_of(entries: Entries, recipe: str) -> Iterator[tuple[Entry, SheetRow]]:
    """`document` counts through the workbook, and joins a list's rows to their document's."""
    for number, entry in enumerate(entries, 1):
        if entry.recipe == recipe:
            state = AnswerState.Name(entry.state).removeprefix("ANSWER_STATE_").replace("_", " ").lower()
            labels = {"document": number, **entries.labels(entry), "state": state, "mark": entry.mark or None}
            yield (
                entry,
                own_cells({name: it for name, it in labels.items() if name not in ("recipe", "status")}),
            )
