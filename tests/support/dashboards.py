"""The dashboard in real Chromium, signed in to an account of its own."""

import json
import uuid
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need_program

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
        job_id = self.page.url.rpartition("/")[2]
        url = f"{self.url}/v1/jobs/{job_id}/export?format=EXPORT_FORMAT_{format_name}"
        return self.page.request.get(url, headers={"Authorization": f"Bearer {self.key}"}).body()

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.key}"}
        reply = self.page.request.fetch(self.url + path, method=method, headers=headers, **options)
        assert reply.ok, reply.text()
        return reply.json()

    def create_job(self, files, budget=0, **fields):
        """Starts a job on {name: bytes}, and returns the address of its page."""
        parts = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
        neural = {"type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE", "model": "simulated"}
        request = {
            "sourceUrls": [self.api("POST", "/v1/jobs/upload", multipart={"file": p})["url"] for p in parts],
            "prompts": ["List the rows."],
            "neural": neural | {"baseUrl": self.simulator.base_url, "chunkBudgetTokens": budget},
            "merge": {"enabled": True},
            "evidence": {"enabled": True},
        }
        return f"#/jobs/{self.api('POST', '/v1/jobs', data=request | fields)['id']}"
