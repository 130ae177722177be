"""Commands that call a running server's API."""

import json
import os
import sys
from pathlib import Path

from wakeful.engine.doors.cli.common import Home, Token, Url, commands
from wakeful.engine.doors.client import Client


@commands.command
def op(
    name: str | None = None, arguments: str = "{}", /, *, home: Home = None, url: Url = None, token: Token = None
) -> None:
    """Call an op and print its answer as JSON. With no op, list them all.

    Parameters
    ----------
    name
        NOUN/VERB, such as task/list.
    arguments
        A JSON object, or @FILE to read one; @- reads standard input.
    """
    if name is None:
        for path, methods in Client(home, url, token).get("openapi.json")["paths"].items():
            print(f"{path.removeprefix('/api/'):24} {methods['post']['summary']}")
    else:
        print(json.dumps(Client(home, url, token).post(name, _read(arguments)), indent=2, ensure_ascii=False))


@commands.command
def login(*, home: Home = None, url: Url = None, token: Token = None) -> None:
    """Print a one-time link that signs a browser in."""
    print(Client(home, url, token).post("login/create", b"{}")["url"])


def _read(arguments: str) -> bytes:
    if not arguments.startswith("@"):
        return os.fsencode(arguments)
    try:
        return sys.stdin.buffer.read() if arguments == "@-" else Path(arguments[1:]).read_bytes()
    except OSError as error:
        sys.exit(f"{arguments[1:]} cannot be read: {error.strerror}.")
