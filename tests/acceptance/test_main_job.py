"""Upload, create, wait and result with nothing of ours on the client's side."""

import json
import urllib.request

from chunkchef.v1 import options_pb2
from tests.support import jobs
from tests.support.programs import need_openmp
from tests.support.server import Server
from tests.support.simulator import Simulator

LOCAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def http(server, path, body=None, content_type="application/json", key=None):
    headers = {"Authorization": f"Bearer {key or server.key}", "Content-Type": content_type}
    try:
        with urllib.request.urlopen(urllib.request.Request(server.http_url + path, body, headers)) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def http_job(server, data, **fields):
    head = b'--edge\r\nContent-Disposition: form-data; name="any"; filename="invoice.pdf"\r\n\r\n'
    _, upload = http(
        server, "/v1/jobs/upload", head + data + b"\r\n--edge--\r\n", "multipart/form-data; boundary=edge"
    )
    _, job = http(server, "/v1/jobs", json.dumps({"sourceUrls": [upload["url"]], **fields}).encode())
    assert "finishedAt" in http(server, f"/v1/jobs/{job['id']}?waitSeconds=60")[1]
    return http(server, f"/v1/jobs/{job['id']}/result")[1]


def test_over_plain_http_after_bad_requests(server):
    assert http(server, "/v1/jobs", b"{broken")[0] == 400
    status, error = http(server, "/v1/jobs", key="wrong")
    assert (status, error["code"], error["details"]) == (401, 16, [])
    corrupt = http_job(server, b"%PDF-1.7 broken")
    assert (corrupt["job"]["status"], "PDF" in corrupt["ocr"][0]["error"]) == ("JOB_STATUS_FAILED", True)
    assert http(server, f"/v1/jobs/{corrupt['job']['id']}", key=server.new_key("other"))[0] == 404

    with Simulator(answer=lambda call: call.chunk.upper()) as simulator:
        neural = {"type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE", "model": "m", "baseUrl": simulator.base_url}
        result = http_job(server, jobs.pdf_of("Total due 12.50"), prompts=["Shout."], neural=neural)
    assert (result["job"]["status"], result["llm"][0]["content"]) == (
        "JOB_STATUS_COMPLETE",
        "TOTAL DUE 12.50",
    )


def test_against_the_real_local_model(tmp_path):
    need_openmp()
    schema = {
        "type": "object",
        "properties": {"invoice_number": {"type": "integer"}},
        "required": ["invoice_number"],
        "additionalProperties": False,
    }
    with Server(tmp_path, "service", local_models=LOCAL_MODEL) as server:
        result = server.run(
            source_urls=[server.upload("invoice.pdf", jobs.pdf_of("Invoice number: 4711"))],
            prompts=["What is the invoice number?"],
            neural={"type": options_pb2.NEURAL_CLIENT_TYPE_LOCAL, "model": LOCAL_MODEL},
            response_schema=json.dumps(schema),
        )
    assert jobs.status_of(result.job) == "COMPLETE", result.job.error
    assert (json.loads(result.llm[0].content), result.llm[0].schema_valid) == ({"invoice_number": 4711}, True)
