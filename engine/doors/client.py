"""How the command line reaches a running server. It imports little, so that a call starts at once."""

import json
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request, UnknownHandler

from wakeful.engine.home import DEFAULT_HOME, Home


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

    def _call(self, path: str, body: bytes | None) -> Any:
        # No proxy and no redirect: the token goes to this server and nowhere else.
        opener = OpenerDirector()
        for handler in (HTTPHandler(), HTTPSHandler(), UnknownHandler()):
            opener.add_handler(handler)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with opener.open(Request(f"{self._url}/api/{quote(path)}", body, headers)) as response:
                status, answer = response.status, json.load(response)
            if status != 200:
                raise CallFailed(f"{status} {answer['error']['code']}: {answer['error']['message']}")
        except (OSError, HTTPException, ValueError, LookupError, TypeError):
            raise CallFailed(f"No Wakeful server answers at {self._url}. Start it with `wakeful serve`.") from None
        return answer
