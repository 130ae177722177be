"""The `wakeful` command. Only `serve` opens the store: the rest call a running server's API."""

import json
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from wakeful.engine.doors.client import CallFailed, Client
from wakeful.engine.refusals import CannotStart

commands = App(
    name="wakeful",
    help="A home for always-on agents that ask before anything leaves.",
    version=lambda: version("wakeful"),
)

Home = Annotated[Path | None, Parameter(env_var="WAKEFUL_HOME", help="The server's folder. Default: your data folder.")]
Url = Annotated[str | None, Parameter(env_var="WAKEFUL_URL", help="The server. Default: the one using the home.")]
Token = Annotated[str | None, Parameter(env_var="WAKEFUL_TOKEN", help="An API key. Default: the owner's token.")]


@commands.command
def serve(
    *,
    home: Home = None,
    host: str | None = None,
    port: int | None = None,
    database_url: str | None = None,
    public_url: str | None = None,
    max_body: str | None = None,
) -> None:
    """Run the engine, the hooks, the API and the console. Each flag is also a WAKEFUL_* variable.

    Parameters
    ----------
    host
        The address to listen on. Default: 127.0.0.1.
    port
        Default: 8501.
    database_url
        A postgresql:// URL. Default: a DuckDB file in the home.
    public_url
        Where senders and browsers reach the server, if that is through a proxy or tunnel.
    max_body
        The largest request. Default: 25MB.
    """
    flags = {f"WAKEFUL_{name.upper()}": str(value) for name, value in locals().items() if value is not None}
    import uvicorn

    from wakeful.engine.settings import read_settings

    os.environ.update(flags)
    try:
        settings = read_settings()
    except CannotStart as refusal:
        sys.exit(f"Wakeful cannot start. {refusal}")
    # The app learns its address from Streamlit's options, as it does under `streamlit run`.
    os.environ.update(STREAMLIT_SERVER_ADDRESS=settings.host, STREAMLIT_SERVER_PORT=str(settings.port))
    config = uvicorn.Config(
        "wakeful.app:app",
        host=settings.host,
        port=settings.port,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    # First, so that a port in use stops the server before any agent wakes, and an early webhook waits.
    listener = config.bind_socket()
    listener.listen(config.backlog)
    uvicorn.Server(config).run([listener])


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
            print(f"{path.removeprefix('/api/'):18} {methods['post']['summary']}")
    else:
        print(json.dumps(Client(home, url, token).post(name, _read(arguments)), indent=2, ensure_ascii=False))


@commands.command
def login(*, home: Home = None, url: Url = None, token: Token = None) -> None:
    """Print a one-time link that signs a browser in."""
    print(Client(home, url, token).post("login/create", b"{}")["url"])


def main() -> None:
    try:
        commands()
    except CallFailed as failure:
        sys.exit(str(failure))


def _read(arguments: str) -> bytes:
    if not arguments.startswith("@"):
        return os.fsencode(arguments)
    try:
        return sys.stdin.buffer.read() if arguments == "@-" else Path(arguments[1:]).read_bytes()
    except OSError as error:
        sys.exit(f"{arguments[1:]} cannot be read: {error.strerror}.")
