"""Sources, reading and OCR, through the running service."""

import gzip
import io
import zlib
from email.message import EmailMessage

import docx
import grpc
import pytest
from PIL import Image

from chunkchef.v1 import account_service_pb2, options_pb2, result_pb2
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.pdf_attachments import CII, pdf_with
from tests.support.server import free_port
from tests.support.simulator import pages_read

ALWAYS = options_pb2.EXTRACTION_MODE_OCR_ALWAYS


def statuses(result):
    return [result_pb2.JobOcrStatus.Name(row.status).removeprefix("JOB_OCR_STATUS_") for row in result.ocr]


def methods(row):
    return ["ocr" if page.method == result_pb2.PAGE_METHOD_OCR else "text" for page in row.pages]


def test_a_download_follows_three_redirects_and_no_more(node, web):
    urls = [web.serve("/file.txt", "arrived")]
    for hop in range(4):
        urls.append(web.redirect(f"/hop{hop}", urls[-1]))
    result = node.run(source_urls=urls[3:])
    assert (jobs.status_of(result.job), result.ocr[0].content) == ("PARTIAL", "arrived")
    assert "more than 3 redirects" in result.ocr[1].error


def test_a_signed_url_is_sent_as_it_was_given(node, web):
    web.pages["/a%2Fb%7E.txt"] = lambda: (
        200,
        {"Content-Disposition": 'attachment; filename="real.txt"'},
        b"text",
    )
    result = node.run(source_urls=[f"{web.url}/a%2Fb%7E.txt?signature=x%2By%2F%3D"])
    assert (result.ocr[0].name, web.visits[0].path) == ("real.txt", "/a%2Fb%7E.txt?signature=x%2By%2F%3D")


def test_a_job_whose_sources_are_all_dead_fails_with_no_rows(node, web):
    result = node.run(
        source_urls=[f"http://127.0.0.1:{free_port()}/a.pdf?token=hidden", f"{web.url}/gone.pdf"]
    )
    assert (jobs.status_of(result.job), len(result.ocr), len(result.llm)) == ("FAILED", 0, 0)
    assert "connection refused" in result.job.error
    assert "HTTP 404" in result.job.error
    assert "hidden" not in result.job.error


def test_a_download_that_breaks_off_is_not_read(node, web):
    url = web.serve("/cut.txt", lambda: (200, {"Content-Length": "100"}, b"only a part"))
    assert "broke" in node.run(source_urls=[url]).job.error


def test_bad_files_fail_alone_and_no_model_is_asked_about_them(node, simulator, web):
    files = {"good.txt": "text", "broken.pdf": b"%PDF-1.4 no more", "empty.txt": b"", "blank.txt": " \n "}
    sources = [*(node.upload(name, data) for name, data in files.items()), f"{web.url}/gone"]
    result = node.run(source_urls=sources, **jobs.asking(simulator))
    assert (jobs.status_of(result.job), simulator.count) == ("PARTIAL", 1)
    assert statuses(result) == ["COMPLETE"] + ["FAILED"] * 4
    assert "PDF" in result.ocr[1].error
    assert all(row.error for row in result.ocr[1:])


def test_include_skips_files_without_touching_the_status(node):
    source = node.upload("all.zip", jobs.zip_of({"in/a.txt": "kept", "b.csv": "x,y\n1,2"}))
    other = node.upload("c.pdf", jobs.pdf_of("left out"))
    result = node.run(source_urls=[source, other], include=["*.TXT"])
    assert [row.file for row in result.ocr] == [f"{source}#in/a.txt", f"{source}#b.csv", other]
    assert (jobs.status_of(result.job), statuses(result)) == ("COMPLETE", ["COMPLETE", "SKIPPED", "SKIPPED"])
    nothing = node.run(source_urls=[source], include=["*.docx"]).job
    assert (jobs.status_of(nothing), "skipped" in nothing.error) == ("FAILED", True)


def test_a_mail_with_a_logo_and_two_attachments_of_one_name_is_complete(server, simulator):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "billing@example.com", "office@example.com", "Two invoices"
    mail.set_content("Both are attached.")
    logo = io.BytesIO()
    Image.new("RGB", (120, 60), "teal").save(logo, "PNG")
    mail.add_attachment(logo.getvalue(), "image", "png", filename="logo.png")
    for text in ("Invoice one", "Invoice two"):
        mail.add_attachment(jobs.pdf_of(text), "application", "pdf", filename="invoice.pdf")
    result = server.run(source_urls=[server.upload("mail.eml", bytes(mail))], **jobs.asking(simulator))
    assert (jobs.status_of(result.job), statuses(result)) == (
        "COMPLETE",
        ["COMPLETE", "SKIPPED", "COMPLETE", "COMPLETE"],
    )
    assert [row.content for row in result.ocr[2:]] == ["Invoice one", "Invoice two"]
    assert len({row.file for row in result.ocr}) == 4


@pytest.fixture(scope="module")
def mixed_pdf():
    return jobs.pdf_of(
        "A page of text", jobs.picture_of("First scan 4711"), jobs.picture_of("Second scan 0815")
    )


def test_only_scanned_pages_go_to_mistral_and_are_reused(node, simulator, mixed_pdf):
    fields = {"source_urls": [node.upload("mixed.pdf", mixed_pdf)], "ocr": jobs.mistral_ocr(simulator)}
    result = node.run(**fields)
    [call] = simulator.calls
    assert result.ocr[0].content.split("\n\n") == ["A page of text", *pages_read(call)]
    assert (methods(result.ocr[0]), result.job.usage.ocr_pages) == (["text", "ocr", "ocr"], 2)
    again = node.run(reuse_job_id=result.job.id, **fields)
    assert (again.ocr[0], again.job.usage.ocr_pages, simulator.count) == (result.ocr[0], 0, 1)


def test_a_page_missing_from_the_ocr_reply_is_an_error(node, simulator, mixed_pdf):
    simulator.ocr = lambda call: [None, "the last page"]
    sources = [node.upload("mixed.pdf", mixed_pdf)]
    result = node.run(source_urls=sources, ocr=jobs.mistral_ocr(simulator), **jobs.asking(simulator))
    [row] = result.ocr
    assert (jobs.status_of(result.job), statuses(result)) == ("PARTIAL", ["PARTIAL"])
    assert [bool(page.error) for page in row.pages] == [False, True, False]
    assert "page 2" in row.error
    assert row.content.endswith("the last page")
    assert result.merged[0].merge_incomplete


@pytest.mark.parametrize("provider", ["OPENAI", "ANTHROPIC", "GEMINI"])
def test_any_vision_model_reads_scans(server, simulator, mixed_pdf, provider):
    kind = options_pb2.NeuralClientType.Value(f"NEURAL_CLIENT_TYPE_{provider}")
    ocr = jobs.mistral_ocr(simulator, provider=kind, model="vision")
    [row] = server.run(source_urls=[server.upload("mixed.pdf", mixed_pdf)], ocr=ocr).ocr
    assert set(row.content.split("\n\n")) == {
        "A page of text",
        *(pages_read(call)[0] for call in simulator.calls),
    }
    assert simulator.count == 2


def test_a_refused_ocr_key_is_named_and_never_echoed(node, simulator, mixed_pdf):
    simulator.fault = lambda call: faults.bad_key(call.key)
    ocr = jobs.mistral_ocr(simulator, provider_key="sk-not-to-be-seen")
    result = node.run(source_urls=[node.upload("mixed.pdf", mixed_pdf)], ocr=ocr)
    assert "key" in result.ocr[0].pages[1].error
    assert "sk-not-to-be-seen" not in str(result) + node.log


def test_the_built_in_engine_reads_scans_and_pages_render(server, mixed_pdf):
    result = server.run(source_urls=[server.upload("mixed.pdf", mixed_pdf)])
    assert all(text in result.ocr[0].content for text in ("A page of text", "4711", "0815"))
    picture = server.jobs.RenderPage(pb.RenderPageRequest(id=result.job.id, page=2))
    opened = Image.open(io.BytesIO(picture.data))
    assert Image.MIME[opened.format] == picture.content_type
    assert opened.width / opened.height == pytest.approx(612 / 792, abs=0.01)
    jobs.refusal("NOT_FOUND", server.jobs.RenderPage, pb.RenderPageRequest(id=result.job.id, page=4))


def test_ocr_always_follows_the_account_unless_the_job_says(node, simulator):
    caller = node.caller("always")
    caller.accounts.UpdateAccount(account_service_pb2.UpdateAccountRequest(extraction_mode=ALWAYS))
    sources = [caller.upload("a.pdf", jobs.pdf_of("text")), caller.upload("b.csv", jobs.table(2))]
    pdf, table = caller.run(source_urls=sources, ocr=jobs.mistral_ocr(simulator)).ocr
    assert (methods(pdf), methods(table), len(table.warnings)) == (["ocr"], ["text"], 1)
    hybrid = options_pb2.EXTRACTION_MODE_HYBRID
    assert methods(caller.run(source_urls=sources, extraction_mode=hybrid).ocr[0]) == ["text"]


def test_ocr_always_sends_mistral_the_office_files_that_it_takes(node, simulator):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("A letter")
    document.save(saved)
    sources = [node.upload("letter.docx", saved.getvalue())]
    [row] = node.run(source_urls=sources, ocr=jobs.mistral_ocr(simulator), extraction_mode=ALWAYS).ocr
    assert simulator.calls[0].data == saved.getvalue()
    assert (methods(row), [row.content]) == (["ocr"], pages_read(simulator.calls[0]))


def test_a_signed_url_survives_a_redirect_and_an_unquoted_name_is_understood(node, web):
    signed = "/file?name=a%20b&signature=a%2Fb%3Ac%7Ed"
    web.pages["/file"] = lambda: (200, {"Content-Disposition": "attachment; filename=Note 12.txt"}, b"text")
    result = node.run(source_urls=[web.redirect("/get", signed.replace("%20", " "))], include=["*.txt"])
    assert (web.visits[-1].path, result.ocr[0].name, result.ocr[0].content) == (signed, "Note 12.txt", "text")


def test_a_compressed_reply_that_breaks_off_is_not_taken_for_whole(node, web):
    packed = gzip.compress(jobs.table(5000).encode())

    def read(body):
        return node.run(source_urls=[web.serve("/a.csv", lambda: (200, {"Content-Encoding": "gzip"}, body))])

    assert "row-4999" in read(packed).ocr[0].content
    assert jobs.status_of(read(packed[: len(packed) // 2]).job) != "COMPLETE"


def test_a_reply_compressed_unasked_is_never_read_as_text(server, web):
    url = web.serve("/a.csv", lambda: (200, {"Content-Encoding": "deflate"}, zlib.compress(b"a,b\n1,2")))
    assert "deflate" in server.run(source_urls=[url]).job.error


def test_a_downloads_encoded_name_wins_over_its_stand_in(server, web):
    names = {"Content-Disposition": "attachment; filename=\"M?rz.txt\"; filename*=UTF-8''M%C3%A4rz.txt"}
    assert (
        server.run(source_urls=[web.serve("/get", lambda: (200, names, b"text"))]).ocr[0].name == "März.txt"
    )


@pytest.mark.parametrize("is_upload", [True, False])
def test_a_pdfs_attachments_are_read_and_its_e_invoice_is_skipped(node, web, is_upload):
    pdf = pdf_with([("factur-x.xml", CII), ("hours.txt", b"Monday, 8 hours")])
    url = node.upload("a.pdf", pdf) if is_upload else web.serve("/a.pdf", pdf)
    result = node.run(source_urls=[url])
    assert [row.file for row in result.ocr] == [url, f"{url}#factur-x.xml", f"{url}#hours.txt"]
    assert (jobs.status_of(result.job), statuses(result)) == ("COMPLETE", ["COMPLETE", "SKIPPED", "COMPLETE"])
    assert "Invoice A-7" in result.ocr[0].content
    assert [len(row.warnings) for row in result.ocr] == [0, 1, 0]


def test_a_doubtful_encoding_is_a_warning_that_text_encoding_ends(node, web):
    urls = [web.serve("/a.txt", "Tea £3.20".encode("cp1252"))]
    (warning,) = node.run(source_urls=urls).ocr[0].warnings
    assert "textEncoding" in warning
    row = node.run(source_urls=urls, text_encoding="Windows-1252").ocr[0]
    assert (row.content, row.warnings) == ("Tea £3.20", [])


@pytest.mark.parametrize("name", ["klingon", "base64", "unicode_escape", "idna", "utf-8\0", " "])
def test_an_unknown_text_encoding_is_refused(node, web, name):
    with pytest.raises(grpc.RpcError, match="textEncoding: is not a known encoding"):
        node.run(source_urls=[web.serve("/a.txt", "Tea")], text_encoding=name)
