import base64
import io
import random

import pytest
from reportlab.pdfgen.canvas import Canvas

from chunkchef.service.documents import Picture
from chunkchef.service.providers import ProviderError, TooLongError
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import ONE_PER_PROTOCOL, REMOTE, TABLE, endpoint_at

PICTURE = Picture(data=random.Random(0).randbytes(900), media_type="image/png")
PDF = "application/pdf"
LINK = "![img-0.jpeg](img-0.jpeg)"


def picture_of_size(width, height):
    corners = {"top_left_x": 0, "top_left_y": 0, "bottom_right_x": width, "bottom_right_y": height}
    return {"id": "img-0.jpeg", **corners}


@pytest.fixture
def read_pages(sim, providers, ledger):
    return lambda data=PICTURE.data, kind=PDF: providers.read_pages(
        endpoint_at(sim, "MISTRAL", ""), data, kind, ledger
    )


@pytest.fixture
def read_picture(sim, providers, ledger):
    return lambda provider="OPENAI", model="sees": providers.read_picture(
        endpoint_at(sim, provider, model), PICTURE, ledger
    )


async def test_mistral_reads_each_page_of_a_pdf(sim, read_pages, ledger):
    file = io.BytesIO()
    canvas = Canvas(file)
    for text in ("First page", "Second page"):
        canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    sim.fault = faults.first(1, faults.unavailable())
    assert await read_pages(file.getvalue()) == {0: "First page", 1: "Second page"}
    assert sim.calls[0].model == "mistral-ocr-latest"
    assert [(usage.ocr_pages, usage.model_calls) for usage in ledger.usages] == [(0, 0), (2, 0)]


async def test_a_large_document_arrives_whole(sim, read_pages):
    data = random.Random(0).randbytes(3_000_000)
    sim.ocr = lambda call: ["text"]
    await read_pages(data)
    assert sim.calls[0].data == data
    assert "content-length" in sim.calls[0].headers


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (
            {
                "markdown": "Before\n[tbl-0.md](tbl-0.md)\nAfter",
                "tables": [{"id": "tbl-0.md", "content": TABLE}],
            },
            f"Before\n\n{TABLE}\n\nAfter",
        ),
        (
            {
                "markdown": "[tbl-3.html](tbl-3.html)",
                "tables": [{"id": "tbl-3.html", "content": r"<td>C:\1</td>"}],
            },
            r"<td>C:\1</td>",
        ),
        ({"markdown": "Text", "tables": [{"id": "tbl-0.md", "content": TABLE}]}, f"Text\n\n{TABLE}"),
        ({"markdown": "Body", "header": "Top", "footer": "IBAN"}, "Top\n\nBody\n\nIBAN"),
        ({"markdown": f"A\n\n{LINK}\n\nB", "images": [picture_of_size(400, 150)]}, "A\n\nB"),
        ({"markdown": f"# A\n\n{LINK}", "images": [picture_of_size(400, 250)]}, f"# A\n\n{LINK}"),
        ({"markdown": LINK}, LINK),
        ({"markdown": "See [shop.example](shop.example)"}, "See [shop.example](shop.example)"),
    ],
)
async def test_mistrals_page_is_put_together_whole(sim, read_pages, page, text):
    sim.ocr = lambda call: [page]
    assert await read_pages() == {0: text}


async def test_a_page_that_is_missing_or_lacks_its_table_is_not_passed_on(sim, read_pages, read_picture):
    sim.ocr = lambda call: [None, "[tbl-0.md](tbl-0.md)", "Third"]
    assert await read_pages() == {2: "Third"}
    with pytest.raises(ProviderError, match="lacks the page"):
        await read_picture("MISTRAL", "mistral-ocr-latest")
    assert sim.calls[1].body["document"]["type"] == "image_url"


async def test_an_error_inside_mistrals_200_is_no_success(sim, read_pages):
    sim.fault = faults.always(faults.error_in_200())
    with pytest.raises(ProviderError, match="upstream provider failed"):
        await read_pages()


@pytest.mark.parametrize(
    "echo",
    [
        lambda document: {"detail": [{"msg": "Not valid", "input": document}]},
        lambda document: {
            "object": "error",
            "message": {"detail": [{"msg": "Not valid", "input": document}]},
        },
        lambda document: {"object": "error", "message": f"Not valid: {document}"},
    ],
)
async def test_an_error_never_echoes_the_document(sim, read_pages, echo):
    sim.fault = lambda call: faults.raw(422, echo(call.body["document"]))
    with pytest.raises(ProviderError, match="Not valid") as raised:
        await read_pages()
    assert base64.b64encode(PICTURE.data)[:12].decode() not in str(raised.value)


@pytest.mark.parametrize("provider", REMOTE)
async def test_any_providers_vision_model_reads_a_picture(sim, read_picture, ledger, provider):
    sim.ocr = lambda call: [TABLE]
    assert await read_picture(provider) == TABLE
    (call,) = sim.calls
    assert (call.data, call.media_type) == (PICTURE.data, PICTURE.media_type)
    assert "pipe table" in call.message
    (usage,) = ledger.usages
    assert (usage.ocr_pages, usage.model_calls, usage.input_tokens) == (1, 0, call.input_tokens)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("[NO TEXT]", ""),
        ("**No text.**\n", ""),
        ("", ""),
        (f"```markdown\n{TABLE}\n```", TABLE),
        ("<think>A receipt.</think>\nTotal 5", "Total 5"),
        ("<thinking>A receipt.</thinking>Total 5", "Total 5"),
        ("[THINK]A receipt.[/THINK]```\nTotal 5\n```", "Total 5"),
        ("A receipt.\n</think>\nTotal 5", "Total 5"),
        ("Models write <think>this</think>\nfirst.", "Models write <think>this</think>\nfirst."),
        ("```\na\n```\nand\n```\nb\n```", "```\na\n```\nand\n```\nb\n```"),
        ("No text may be copied.", "No text may be copied."),
    ],
)
async def test_a_transcription_comes_without_the_models_wrapping(sim, read_picture, reply, text):
    sim.ocr = lambda call: [reply]
    assert await read_picture() == text


@pytest.mark.parametrize("reply", ["<think>A receipt.</think>", "<thinking>A receipt, whose"])
async def test_thinking_alone_does_not_make_a_page_blank(sim, read_picture, reply):
    sim.ocr = lambda call: [reply]
    with pytest.raises(ProviderError, match="empty"):
        await read_picture()


async def test_one_empty_reply_does_not_make_a_page_blank(sim, read_picture):
    sim.ocr, sim.fault = lambda call: [TABLE], faults.first(1, faults.empty_answer())
    assert await read_picture() == TABLE


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize(
    ("fault", "error"), [(faults.cut_off(), TooLongError), (faults.refusal(), ProviderError)]
)
async def test_a_cut_off_or_refused_transcription_is_an_error(sim, read_picture, provider, fault, error):
    sim.fault = faults.always(fault)
    with pytest.raises(error):
        await read_picture(provider)
