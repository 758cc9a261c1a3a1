"""An HTTP server on loopback that answers as a test tells it to."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    body: Any = b"ok"
    """Bytes, or else it is sent as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Site:
    url: str = ""
    requests: list = field(default_factory=list)
    queued: list = field(default_factory=list)
    """Answers for the next requests. After them, `answer` is asked."""

    def answer(self, request):
        return Answer()


@contextlib.contextmanager
def web_server(tls=None):
    """With an SSL context as `tls`, it speaks HTTPS."""
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, sent = (
                urlsplit(self.path),
                self.rfile.read(int(self.headers["Content-Length"] or 0)),
            )
            request = Request(
                self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent
            )
            site.requests.append(request)
            answer = site.queued.pop(0) if site.queued else site.answer(request)
            is_json = not isinstance(answer.body, bytes)
            body = json.dumps(answer.body).encode() if is_json else answer.body
            kind = "application/json" if is_json else "application/octet-stream"
            self.send_response(answer.status)
            for header in (
                {"Content-Length": len(body), "Content-Type": kind} | answer.headers
            ).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()


@contextlib.contextmanager
def silent_server():
    """It takes each request, and answers none before the block ends."""
    over = threading.Event()
    with web_server() as site:
        site.answer = lambda request: over.wait() and Answer()
        try:
            yield site
        finally:
            over.set()
