"""The outside world: an HTTP server on loopback that records what reaches it."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    status: int = 200
    body: object = field(default_factory=dict)
    """Bytes as they are; anything else as JSON."""
    headers: dict = field(default_factory=dict)
    after: threading.Event | None = None
    """Hold the answer until this is set."""
    hang_up: bool = False
    """Close the connection with no answer."""


class Outside(ThreadingHTTPServer):
    """Gives each of `answers` once, and then `default`. Any may be a function of the request."""

    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.received = []
        self.answers = deque()
        self.default = Answer()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A killed server resets its connections, which is no fault of ours."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answers.popleft() if self.server.answers else self.server.default
        self.server.received.append(request := Received(self.command, self.path, self.headers, body))
        if callable(answer):
            answer = answer(request)
        if answer.after:
            answer.after.wait(60)
        if answer.hang_up:
            self.close_connection = True
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer  # noqa: N815

    def log_message(self, *_):
        pass


class Turnstile:
    """An answer that holds every request until the test lets it through."""

    def __init__(self):
        self._passes = threading.Semaphore(0)

    def __call__(self, request):
        self._passes.acquire(timeout=60)
        return Answer()

    def let_through(self, count=1000):
        self._passes.release(count)
