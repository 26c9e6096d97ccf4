"""Builds a PDF of one page with files embedded in it."""

import io

import pikepdf
from pikepdf import Dictionary, Name
from reportlab.pdfgen.canvas import Canvas

CII = b'<?xml version="1.0"?><rsm:CrossIndustryInvoice xmlns:rsm="urn:cii">A-7</rsm:CrossIndustryInvoice>'


def pdf_with(files, place="list", relationship="Unspecified", is_portfolio=False, **saving):
    """`place`: in the list of attachments, pinned to the page, both, or only associated with it."""
    canvas = Canvas(page := io.BytesIO())
    canvas.drawString(72, 720, "Invoice A-7 for the hire of scaffolding")
    canvas.save()
    with pikepdf.open(page) as pdf:
        for name, content in files:
            file = pikepdf.AttachedFileSpec(
                pdf, content, filename=name, relationship=Name(f"/{relationship}")
            )
            if place in ("list", "both"):
                pdf.attachments[name] = file
            if place in ("page", "both"):
                pdf.pages[0].Annots = [
                    Dictionary(Subtype=Name.FileAttachment, Rect=[0, 0, 9, 9], FS=file.obj)
                ]
            if place == "associated":
                pdf.Root.AF = [file.obj]
        if is_portfolio:
            pdf.Root.Collection = Dictionary()
        pdf.save(saved := io.BytesIO(), **saving)
    return saved.getvalue()
