"""PDFs drawn in code, and reading them back."""

import io

import pypdfium2
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from chunkchef.service.reading import ReadOptions, assemble
from chunkchef.service.reading.pdf import read_pdf

WIDTH, HEIGHT = 600, 800
RESOURCES = "/Resources << /Font << /F1 5 0 R >> >>"
SENTENCES = (
    "The delivery left the northern warehouse on Monday morning",
    "and reached the harbour terminal before the evening shift.",
    "Every pallet was weighed, sealed and entered in the register.",
    "Payment of 1,284.50 is due within thirty days of this notice.",
)


def drawn(*pages, **options):
    """A PDF with one page for each function, which is given the canvas."""
    saved = io.BytesIO()
    canvas = Canvas(saved, pagesize=(WIDTH, HEIGHT), **options)
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def sentences(canvas, top=700):
    for number, sentence in enumerate(SENTENCES):
        canvas.drawString(50, top - 13 * number, sentence)


def picture_of_sentences():
    page = pypdfium2.PdfDocument(drawn(sentences))[0]
    return page.render(scale=2).to_pil()


def scan(canvas):
    canvas.drawImage(ImageReader(picture_of_sentences()), 0, 0, WIDTH, HEIGHT)


def written(content, *, page="", catalog="", font="", face="Helvetica", resources="", objects=()):
    """A one-page PDF with more entries in its dictionaries. `objects` start at number 6."""
    page += f" /Resources << /Font << /F1 5 0 R >> {resources} >>"
    numbered = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {page} >>",
        stream(content),
        f"<< /Type /Font /Subtype /Type1 /BaseFont /{face} {font} >>",
        *objects,
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(numbered, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode()


def stream(data, entries=""):
    return f"<< /Length {len(data)} {entries} >>\nstream\n{data}\nendstream"


def shown(text, x=50, y=700):
    lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
    return f"BT /F1 10 Tf 13 TL {x} {y} Td {lines} ET"


def with_character_map(text, meanings, content=""):
    """A page that shows `text`, while its font claims that each code stands for `meanings[code]`."""
    pairs = "".join(
        f"1 beginbfchar <{code:02X}> <{meaning.encode('utf-16-be').hex()}> endbfchar\n"
        for code, meaning in meanings.items()
    )
    character_map = f"begincmap 1 begincodespacerange <00> <FF> endcodespacerange\n{pairs}endcmap"
    return written(content or shown(text), font="/ToUnicode 6 0 R", objects=[stream(character_map)])


def saved(folder, data):
    path = folder / "file"
    path.write_bytes(data)
    return path


def read(folder, data, **options):
    return read_pdf(saved(folder, data), ReadOptions(**options))


def text_of(folder, data):
    return assemble([read(folder, data)], {}).text
