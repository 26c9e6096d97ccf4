"""E-invoices (CII, UBL, FatturaPA), mapped to the `invoice` recipe's answer without a model."""

from chunkchef.service.reading.einvoice.mapping import HEAD_CHARS, EInvoice, may_be_e_invoice, read_e_invoices

__all__ = ["HEAD_CHARS", "EInvoice", "may_be_e_invoice", "read_e_invoices"]
