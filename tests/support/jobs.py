"""Inputs and checks for whole jobs."""

import io
import json

import grpc
import pytest
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from chunkchef.v1 import options_pb2
from chunkchef.v1.answer_pb2 import AnswerState, FindingKind
from chunkchef.v1.job_pb2 import JobStatus
from tests.support import archives

ROWS_SCHEMA = json.dumps({"type": "object", "properties": {"rows": {"type": "array"}}, "required": ["rows"]})


def asking(simulator, provider="OPENAI_COMPATIBLE", **neural):
    """The fields of a job that asks the simulator one prompt and merges the answers."""
    kind = options_pb2.NeuralClientType.Value(f"NEURAL_CLIENT_TYPE_{provider}")
    model = {"type": kind, "model": "simulated", "api_key": "sk-test", "base_url": simulator.base_url}
    return {"prompts": ["List the rows."], "neural": model | neural, "merge": {"enabled": True}}


def mistral_ocr(simulator, **fields):
    kind = options_pb2.NEURAL_CLIENT_TYPE_MISTRAL
    ocr = {
        "provider": kind,
        "model": "mistral-ocr-latest",
        "provider_key": "sk-ocr",
        "base_url": simulator.base_url,
    }
    return ocr | fields


def records(count, tag="row"):
    return [{"id": f"{tag}-{number}", "amount": f"{number * 7 % 1000}.50"} for number in range(count)]


def csv_of(rows):
    return "\n".join([",".join(rows[0]), *(",".join(row.values()) for row in rows)]) + "\n"


def table(count, tag="row"):
    return csv_of(records(count, tag))


def zip_of(files):
    return archives.zip_of(files.items())


def picture_of(text, size=(850, 1100)):
    picture = Image.new("L", size, 255)
    ImageDraw.Draw(picture).text((40, 40), text, font_size=36)
    return picture


def png_of(text, size=(850, 1100)):
    saved = io.BytesIO()
    picture_of(text, size).save(saved, "PNG")
    return saved.getvalue()


def pdf_of(*pages):
    """A page for each text or picture."""
    saved = io.BytesIO()
    canvas = Canvas(saved, pagesize=(612, 792))
    for page in pages:
        if isinstance(page, str):
            canvas.drawString(72, 700, page)
        else:
            canvas.drawImage(ImageReader(page), 0, 0, 612, 792)
        canvas.showPage()
    canvas.save()
    return saved.getvalue()


def status_of(job):
    return JobStatus.Name(job.status).removeprefix("JOB_STATUS_")


def verdict_of(answer):
    """Its state, then the kind of each finding."""
    kinds = [FindingKind.Name(each.kind).removeprefix("FINDING_KIND_") for each in answer.findings]
    return (AnswerState.Name(answer.state).removeprefix("ANSWER_STATE_"), *kinds)


def merged_rows(result, index=0):
    return json.loads(result.merged[index].merged_json)["rows"]


def refusal(code, call, *args, **fields):
    """The message with which the call is refused."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **fields)
    assert caught.value.code() == getattr(grpc.StatusCode, code), caught.value.details()
    return caught.value.details()
