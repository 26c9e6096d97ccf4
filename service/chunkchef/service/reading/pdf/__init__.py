"""PDF files, read with PDFium."""

from chunkchef.service.reading.pdf.files import pdf_of_pages, render, uncopyable_pages
from chunkchef.service.reading.pdf.reader import OwnWords, own_words, read_pdf

__all__ = ["OwnWords", "own_words", "pdf_of_pages", "read_pdf", "render", "uncopyable_pages"]
