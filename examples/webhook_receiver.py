"""Receives signed webhooks, and prints each ended job's answers once.

CHUNKCHEF_API_KEY=... WEBHOOK_SECRET=... python examples/webhook_receiver.py 9000

A server on the same machine reaches it only with CHUNKCHEF_ALLOWED_NETWORKS=127.0.0.0/8.
"""

import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from chunkchef.client import ChunkChefError, Client, WebhookError, verify_webhook

MAX_BODY_BYTES = 4096
SECRET = os.environ["WEBHOOK_SECRET"]

client = Client()
handled: set[str] = set()  # Keep this in your database: an event can come again, also after a restart.


def handle(job_id: str) -> None:
    extraction = client.collect(job_id, allow_partial=True)
    for problem in extraction.problems:
        print(f"{job_id} failed: {problem}", flush=True)
    for answer in extraction.answers:
        if not answer.problems:
            print(f"{job_id} {answer.name}: {answer.data!r}", flush=True)


class Receiver(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.end_headers()

    def receive(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return HTTPStatus.BAD_REQUEST
        try:
            event = verify_webhook(self.rfile.read(int(length)), self.headers, SECRET)
            if event.job_id not in handled:
                handle(event.job_id)
                handled.add(event.job_id)
        except WebhookError:
            return HTTPStatus.UNAUTHORIZED
        except ChunkChefError:
            return HTTPStatus.SERVICE_UNAVAILABLE  # A 5xx has the event sent again later.
        return HTTPStatus.NO_CONTENT


with HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver) as server:
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
