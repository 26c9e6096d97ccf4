"""The dashboard in real Chromium, signed in to an account of its own."""

import json
import re
import uuid
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support import invoices
from tests.support.programs import need_program
from tests.support.simulator import table_rows

INVOICE = Path(__file__).resolve().parents[2] / "examples" / "invoice.pdf"
TABLE = b"item,qty\nflour,2\nsugar,3\nsalt,4\n"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}
PATIENCE_MILLISECONDS = 30_000
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@contextmanager
def chromium():
    program = need_program("chromium")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


def invoice_answer(call):
    items = [
        {"name": name, "qty": int(qty), "price": float(price), "amount": float(amount)}
        for name, qty, price, amount in (row.values() for row in table_rows(call.chunk))
    ]
    supplier = {"name": "Copperleaf Kitchen Supply Ltd", "tax_id": None}
    head = {"doc_type": "invoice", "number": "INV-2026-0142", "date": "2026-03-12", "supplier": supplier}
    return invoices.invoice_answer(**head, items=items, net=1035, tax=207, total=1242, currency="EUR")


class Dashboard:
    def __init__(self, page, server, simulator):
        self.page, self.url, self.simulator = page, server.http_url, simulator
        self.key = server.new_key(f"account-{uuid.uuid4().hex[:8]}")
        # Script errors, breaches of the Content-Security-Policy and requests to any other origin.
        self.faults = []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.url):
            self.faults.append(request.url)

    def sign_in(self, address=""):
        self.page.goto(f"{self.url}/{address}")
        self.page.get_by_label("API key").fill(self.key)
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fault(self, label):
        """What is said to be wrong, right under the field."""
        return self.field(label).locator("..").locator(".fault")

    def choose_simulator(self):
        self.field("Provider").select_option(label="OpenAI-compatible server")
        self.field("Model").fill("simulated")
        self.field("Base URL").fill(self.simulator.base_url)
        self.field("Provider key").fill("provider-secret")

    def pick(self, files):
        parts = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
        self.page.locator("input[type=file]").set_input_files(parts)

    def job(self):
        """The job whose page is open, or about to be, once it has ended."""
        expect(self.page).to_have_url(job_page := re.compile(r"#/jobs/([\w-]+)"))
        return self.api("GET", f"/v1/jobs/{job_page.search(self.page.url)[1]}?waitSeconds=60")

    def answers(self):
        return self.api("GET", "/v1/answers")["answers"]

    def fits_the_window(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def confirm(self, name):
        self.page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()

    def value(self, field):
        return self.page.locator(f".value[data-field={json.dumps(field)}]")

    def saved(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value.path().read_bytes()

    def download(self, name):
        return self.saved(name).decode("utf-8-sig")

    def export(self, format_name):
        """The API's export of the job that is open."""
        url = f"{self.url}/v1/jobs/{self.job()['id']}/export?format=EXPORT_FORMAT_{format_name}"
        return self.page.request.get(url, headers={"Authorization": f"Bearer {self.key}"}).body()

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.key}"}
        reply = self.page.request.fetch(self.url + path, method=method, headers=headers, **options)
        assert reply.ok, reply.text()
        return reply.json()

    def create_job(self, files, budget=0, verify="REPORT", wait=True, **fields):
        """Runs a job on {name: bytes}, and returns the address of its page."""
        parts = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
        neural = {"type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE", "model": "simulated"}
        request = {
            "sourceUrls": [self.api("POST", "/v1/jobs/upload", multipart={"file": p})["url"] for p in parts],
            "prompts": [] if "recipes" in fields else ["List the rows."],
            "verify": {"mode": f"VERIFY_MODE_{verify}"},
            **fields,
            "neural": neural
            | {"baseUrl": self.simulator.base_url, "chunkBudgetTokens": budget}
            | fields.get("neural", {}),
        }
        job_id = self.api("POST", "/v1/jobs", data=request)["id"]
        while wait and not self.api("GET", f"/v1/jobs/{job_id}?waitSeconds=20")["finishedAt"]:
            pass
        return f"#/jobs/{job_id}"
