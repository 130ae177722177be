"""How the command line reaches a running server. It imports little, so that a call starts at once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request, UnknownHandler

from wakeful.engine.home import DEFAULT_HOME, Home

_CHUNK = 1 << 20


class CallFailed(Exception):
    pass


class Client:
    def __init__(self, home: Path | None, url: str | None, token: str | None) -> None:
        if url and not (token or home):
            # The default home's token is for its own server, and this may be anyone's.
            raise CallFailed("--url needs that server's --token, or its --home.")
        files = Home(home or DEFAULT_HOME)
        try:
            self._url = (url or files.server_url.read_text()).strip().rstrip("/")
            self._token = (token or files.owner_token.read_text()).strip()
        except OSError:
            raise CallFailed(
                f"No server has used the home {files.path}. Start one with `wakeful serve`, or name its --home."
            ) from None

    def get(self, path: str) -> Any:
        return self._call(path, None)

    def post(self, op: str, arguments: bytes) -> Any:
        return self._call(op, arguments)

    def download(self, path: str, file: IO[bytes]) -> None:
        # Written out here, so that a full disk is not taken for a server that does not answer.
        file.writelines(self._chunks(path))

    def _call(self, path: str, body: bytes | None) -> Any:
        with self._response(f"/api/{path}", body) as response:
            return json.load(response)

    def _chunks(self, path: str) -> Iterator[bytes]:
        with self._response(path, None) as response:
            yield from iter(partial(response.read, _CHUNK), b"")

    @contextmanager
    def _response(self, path: str, body: bytes | None) -> Iterator[HTTPResponse]:
        # No proxy and no redirect: the token goes to this server and nowhere else.
        opener = OpenerDirector()
        for handler in (HTTPHandler(), HTTPSHandler(), UnknownHandler()):
            opener.add_handler(handler)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with opener.open(Request(f"{self._url}/{quote(path.lstrip('/'))}", body, headers)) as response:
                if response.status != 200:
                    error = json.load(response)["error"]
                    raise CallFailed(f"{response.status} {error['code']}: {error['message']}")
                yield response
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            raise CallFailed(f"No Wakeful server answers at {self._url}. Start it with `wakeful serve`.") from None
