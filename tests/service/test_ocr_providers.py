"""What a job sends to an OCR provider, and what it makes of the answer."""

from reportlab.lib.utils import ImageReader

from tests.support import jobs, pdfs


def test_a_filled_form_goes_to_mistral_as_it_looks_and_is_paid_for_once(node, simulator):
    data = pdfs.drawn(pdfs.sentences, lambda canvas: canvas.acroForm.textfield(value="19.90"))
    fields = {
        "source_urls": [node.upload("form.pdf", data)],
        "ocr": jobs.mistral_ocr(simulator),
        "extraction_mode": "EXTRACTION_MODE_OCR_ALWAYS",
    }
    first = node.run(**fields)
    again = node.run(**fields, reuse_job_id=first.job.id)
    assert [call.media_type for call in simulator.calls] == ["application/pdf", "image/jpeg"]
    assert again.ocr[0].content == first.ocr[0].content


def test_a_providers_heading_and_picture_link_cost_neither_the_layer_nor_the_picture(node, simulator):
    def draw(canvas):
        canvas.drawString(50, 750, "Invoice number 20417")
        clipping = pdfs.picture_of_sentences().crop((80, 170, 700, 300))
        canvas.drawImage(ImageReader(clipping), 50, 400, 310, 65)

    simulator.ocr = lambda call: ["# Invoice\n\n![img-0.jpeg](img-0.jpeg)"]
    result = node.run(source_urls=[node.upload("a.pdf", pdfs.drawn(draw))], ocr=jobs.mistral_ocr(simulator))
    assert jobs.status_of(result.job) == "COMPLETE"
    assert result.ocr[0].content.split() == " ".join(["Invoice number 20417", *pdfs.SENTENCES]).split()
