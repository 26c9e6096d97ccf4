"""A web server on loopback that serves sources and receives webhooks."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Visit:
    path: str
    headers: dict
    body: bytes


class Web:
    """`pages` maps a path to bytes, or to a function that gives (status, headers, body). A POST gets 200."""

    def __init__(self, host="127.0.0.1", port=0):
        self.pages, self.visits, self._host, self._port = {}, [], host, port

    def __enter__(self):
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                web.visits.append(Visit(self.path, dict(self.headers), body))
                page = web.pages.get(self.path.partition("?")[0])
                if page is None:
                    status, headers, reply = (200 if self.command == "POST" else 404), {}, b""
                else:
                    status, headers, reply = page() if callable(page) else (200, {}, page)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 1024

            def handle_error(self, *_):
                """Callers that hang up are part of the tests."""

        self._server = Listener((self._host, self._port), Handler)
        self.url = f"http://{self._host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, path, page):
        self.pages[path] = page.encode() if isinstance(page, str) else page
        return self.url + path

    def redirect(self, path, to):
        return self.serve(path, lambda: (302, {"Location": to}, b""))

    def statuses(self, path, *statuses):
        """Answers with these in turn, and then always with the last."""
        left = list(statuses)
        return self.serve(path, lambda: (left.pop(0) if len(left) > 1 else left[0], {}, b""))

    def stall(self, path, seconds=60):
        return self.serve(path, lambda: (time.sleep(seconds), (200, {}, b"late"))[1])

    def events(self):
        return [json.loads(visit.body) for visit in self.visits if visit.body]
