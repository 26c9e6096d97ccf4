"""Answers, recipes and export over plain HTTP."""

import asyncio
import io
import json
import shutil
import subprocess

import aiohttp
import grpc
import jsonschema
import openpyxl
import pytest
from google.api.httpbody_pb2 import HttpBody

from chunkchef.gateway.openapi import build_document
from tests.support import jobs
from tests.support.gateways import gateway_session, scripted_peer
from tests.support.invoices import invoice_answer
from tests.support.simulator import Simulator, table_rows


def invoice_read(call):
    items = [
        {"name": row["name"], "qty": None, "price": None, "amount": float(row["amount"])}
        for row in table_rows(call.chunk)
    ]
    return invoice_answer(items=items)


async def conforming(reply, schema_name):
    body = await reply.json()
    assert reply.status == 200, body
    jsonschema.validate(body, build_document() | {"$ref": f"#/components/schemas/{schema_name}"})
    return body


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
async def test_three_curl_calls_make_a_spreadsheet_of_an_invoice(server, tmp_path):
    (tmp_path / "invoice.csv").write_text("name,amount\nBolts,30.5\n=Nuts,4.25\n")
    async with gateway_session(server.grpc_address) as (_, address):

        async def curl(path, *options):
            command = ["curl", "-sf", "--noproxy", "*", "-H", f"Authorization: Bearer {server.key}", *options]
            return await asyncio.to_thread(
                subprocess.check_output, [*command, f"http://{address}{path}"], cwd=tmp_path
            )

        with Simulator(answer=invoice_read, latency=0.3) as simulator:
            url = json.loads(await curl("/v1/jobs/upload", "-F", "file=@invoice.csv"))["url"]
            request = {
                "sourceUrls": [url],
                "recipes": ["invoice"],
                "neural": jobs.asking(simulator)["neural"],
            }
            job_id = json.loads(await curl("/v1/jobs", "-d", json.dumps(request)))["id"]
            book = await curl(f"/v1/jobs/{job_id}/export?format=EXPORT_FORMAT_XLSX")
        assert await curl(f"/v1/jobs/{job_id}/export") == server.export(job_id)
        assert await curl(f"/v1/jobs/{job_id}/file") == (tmp_path / "invoice.csv").read_bytes()
    header, *rows = openpyxl.load_workbook(io.BytesIO(book))["Rows"].values
    found = [
        (row[0], row[1], row[header.index("items.name")], row[header.index("items.amount")]) for row in rows
    ]
    assert found == [("invoice.csv", "complete", "Bolts", 30.5), ("invoice.csv", "complete", "=Nuts", 4.25)]


async def test_recipes_and_retry_follow_the_openapi_document(server):
    job = server.run(source_urls=[server.upload("a.txt", "text")]).job
    async with gateway_session(server.grpc_address, server.key) as (http, _):
        copy = await conforming(await http.get("/v1/recipes/summary"), "Recipe")
        saved = await conforming(await http.put("/v1/recipes/my-summary", json=copy), "Recipe")
        assert saved == copy | {"name": "my-summary", "builtIn": False, "version": 1}
        assert saved in (await conforming(await http.get("/v1/recipes"), "ListRecipesResponse"))["recipes"]
        assert (await http.delete("/v1/recipes/my-summary")).status == 200

        retried = await conforming(await http.post(f"/v1/jobs/{job.id}/retry"), "Job")
        again = await conforming(await http.post("/v1/jobs", json=retried["request"]), "Job")
        assert again["request"] == retried["request"]


async def test_an_http_client_gets_an_answer_of_any_size(server):
    caller = server.caller("large over http")
    job = caller.run(source_urls=[caller.upload("a.txt", ("word " * 200 + "\n\n") * 4_500)]).job
    async with gateway_session(server.grpc_address, caller.key) as (http, _):
        page = await conforming(await http.get("/v1/answers?state=ANSWER_STATE_READY"), "ListAnswersResponse")
        [answer] = page["answers"]
        assert answer["content"].count("word") == 200 * 4_500
        assert await conforming(await http.get(f"/v1/answers/{answer['id']}"), "Answer") == answer
        small = await conforming(
            await http.get(f"/v1/jobs/{job.id}/answers?allowLarge=false"), "ListAnswersResponse"
        )
        assert small["answers"][0]["omitted"]
        assert (await http.get("/v1/answers?allowLarge=perhaps")).status == 400
        assert (await http.get("/v1/jobs/unknown/export")).status == 404


async def test_an_export_that_breaks_off_does_not_look_whole():
    async def export(request, context):
        yield HttpBody(content_type="text/csv", data=b"file,status\r\n")
        await context.abort(grpc.StatusCode.UNAVAILABLE, "stopping")

    async with scripted_peer(Export=export) as address, gateway_session(address) as (http, _):
        with pytest.raises(aiohttp.ClientError):
            await (await http.get("/v1/jobs/id/export")).read()
