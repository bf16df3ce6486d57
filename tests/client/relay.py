"""A proxy on loopback before a test's Foldline: it records requests, and spoils the ones that it is told to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Passed(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class Relay(ThreadingHTTPServer):
    """`faults` holds, for the next requests: None, "lose" (the answer), a function to run first, or an answer."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.faults = [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def posted(self):
        """The messages of each POST /turns since the last look."""
        posts = [json.loads(r.body)["messages"] for r in self.requests if r.method == "POST" and "/turns" in r.path]
        self.requests.clear()
        return posts


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _relay(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        self.server.requests.append(Passed(self.command, self.path, headers, body))
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, tuple):
            return self._send(*fault)
        if callable(fault):
            fault()
        kept = {name: value for name, value in headers.items() if name in ("content-type", "idempotency-key")}
        answer = self.server.upstream.request(self.command, self.path, content=body, headers=kept)
        return None if fault == "lose" else self._send(answer.status_code, answer.content, {})

    do_GET = do_POST = do_PUT = do_DELETE = _relay

    def _send(self, status, content, headers):
        self.send_response(status)
        for name, value in {"content-length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
