"""What a job leaves open about a file, and whether there is anything to decide."""

from msgspec import Struct

from chunkchef.service.filetypes import FileType
from chunkchef.service.reading.einvoice import EInvoice
from chunkchef.service.recipes import INVOICE


class Choices(Struct, frozen=True, kw_only=True):
    splits: bool = False
    # The description of each of the job's recipes, by name.
    recipes: dict[str, str] = {}
    # It is a mail with attachments, so its body may be an invoice or only the note that covers one.
    may_be_cover: bool = False
    # The e-invoices that it has embedded. They decide in place of a model.
    e_invoices: tuple[EInvoice, ...] = ()
    # The most that one call shows of the file.
    call_tokens: int = 0
    # The prompt and schema that a document is asked with, which the calls that divide must stay well below.
    asking_tokens: float = 0

    @property
    def is_sorting(self) -> bool:
        return self.splits or len(self.recipes) > 1

    @property
    def only_recipe(self) -> str:
        if self.e_invoices:
            return INVOICE
        return next(iter(self.recipes)) if len(self.recipes) == 1 else ""

    def asks(self, recipe: str) -> bool:
        """Whether a document that was given this recipe, or none, is asked about."""
        return bool(recipe) or not self.recipes

    def divides(self, file_type: FileType, pages: int) -> bool:
        """Only print has pages that a document begins on. A sheet or a slide is none."""
        return self.splits and pages > 1 and file_type in (FileType.PDF, FileType.PICTURE)

    def are_open(self, file_type: FileType, pages: int) -> bool:
        """`pages` counts those that are not blank."""
        routes = len(self.recipes) > 1 or bool(self.recipes and self.splits and self.may_be_cover)
        return bool(pages) and (routes or self.divides(file_type, pages))
