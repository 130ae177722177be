"""Stand-ins that speak HTTP."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from wakeful.engine.demo.arrivals import Arrivals


class _Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


class Page(_Handler):
    """One document, at every path."""

    def __init__(self, content_type: str, text: Callable[[], str], *connection: Any) -> None:
        self._content_type, self._text = content_type, text
        super().__init__(*connection)

    def do_GET(self) -> None:
        self.reply(200, self._content_type, self._text())


class Api(_Handler):
    """Answers a GET from `reads`, by a pattern for its path, and takes any POST."""

    def __init__(self, host: str, reads: Mapping[str, Any], arrivals: Arrivals, *connection: Any) -> None:
        self._host, self._reads, self._arrivals = host, reads, arrivals
        super().__init__(*connection)

    def do_GET(self) -> None:
        match [body for path, body in self._reads.items() if fnmatchcase(urlsplit(self.path).path, path)]:
            case [str(text), *_]:
                self.reply(200, "text/plain", text)
            case [document, *_]:
                self.reply(200, "application/json", json.dumps(document))
            case _:
                self.reply(404, "text/plain", f"The stand-in for {self._host} has nothing there.")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        with suppress(ValueError):
            body = json.dumps(json.loads(body), indent=2, ensure_ascii=False)
        self._arrivals.add(self._host, f"POST {self.path}", body)
        self.reply(200, "application/json", json.dumps({"id": str(uuid4())}))
