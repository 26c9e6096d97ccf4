"""Finds the e-invoices that a file is or holds."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from chunkchef.service.errors import UnreadableError
from chunkchef.service.jobs.pieces import File, Plan
from chunkchef.service.jobs.running_job import RunningJob
from chunkchef.service.reading.einvoice import HEAD_CHARS, EInvoice, may_be_e_invoice, read_e_invoices
from chunkchef.service.recipes import INVOICE
from chunkchef.v1.job_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_CHUNK, MERGE_SCOPE_JOB

NO_MODEL = "this document needs a model, and the job has none: only whole e-invoices are read without"


class FileEInvoices(Struct, frozen=True):
    # Each with the `file` of its XML.
    invoices: Sequence[tuple[str, EInvoice]] = ()
    are_embedded: bool = False
    # Why an embedded one could not be used.
    warnings: Sequence[str] = ()

    @property
    def need_no_model(self) -> bool:
        """A PDF may print the lines that its XML's profile lacks."""
        lacks_lines = self.are_embedded and len(self.invoices) == 1 and not self.invoices[0][1].has_lines
        return bool(self.invoices) and not lacks_lines

    def left_to_ask(self, plan: Plan) -> Plan:
        document = structs.replace(plan.document, warnings=(*plan.document.warnings, *self.warnings))
        return structs.replace(
            plan, document=document, documents=() if self.need_no_model else plan.documents
        )


def _are_mapped(request: CreateJobRequest) -> bool:
    return INVOICE in request.recipes and request.merge.scope not in (MERGE_SCOPE_JOB, MERGE_SCOPE_CHUNK)


async def e_invoices_in(running: RunningJob, file: File, plan: Plan) -> FileEInvoices | None:
    """None unless the file itself may be an e-invoice's XML."""
    if not (_are_mapped(running.request) and may_be_e_invoice(plan.document.text)):
        return None
    return FileEInvoices([(file.file, it) for it in await _read(running, file, plan.document.text)])


async def e_invoices_among(running: RunningJob, alternatives: Sequence[File]) -> FileEInvoices:
    """`alternatives` are the files embedded in a PDF that say the same as its pages."""
    if not _are_mapped(running.request):
        return FileEInvoices()
    found: list[tuple[str, EInvoice]] = []
    warnings = []
    for xml in alternatives:
        try:
            invoices = await _read(running, xml, "")
        except UnreadableError as error:
            warnings.append(f"{xml.name} was not used: {error}")
        else:
            # One invoice may be embedded in two formats.
            known = {invoice.identity for _, invoice in found}
            found += [(xml.file, invoice) for invoice in invoices if invoice.identity not in known]
    return FileEInvoices(found, are_embedded=True, warnings=warnings)


async def _read(running: RunningJob, xml: File, text: str) -> list[EInvoice]:
    async with running.unless_halted(), running.resources.store.blobs.local(xml.blob) as path:
        return await running.resources.readers.run(running.owner, _read_path, path, text)


def _read_path(path: Path, text: str) -> list[EInvoice]:
    data = path.read_bytes()
    is_xml = text or may_be_e_invoice(data[:HEAD_CHARS].decode(errors="ignore").replace("\0", ""))
    return read_e_invoices(data, text) if is_xml else []
